"""What a health check reports."""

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
