"""What a health check reports."""

import shlex
from typing import NamedTuple

OK = "ok"
WARNING = "warning"
DAMAGE = "damage"

RESTORE = "stop the workers, keep a copy of the store, and restore a backup"


class Finding(NamedTuple):
    level: str
    check: str
    summary: str
    remedy: str | None = None


def as_argument(name: str) -> str:
    """A name as the last word of a command that is offered as a remedy."""
    return ("-- " if name.startswith("-") else "") + shlex.quote(name)
