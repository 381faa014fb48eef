"""What a health check reports."""

import shlex
from typing import Final, Literal

from reliq_store.tuples import NamedTuple

Level = Literal["ok", "warning", "damage"]

OK: Final = "ok"
WARNING: Final = "warning"
DAMAGE: Final = "damage"

RESTORE = "stop the workers, keep a copy of the store, and restore a backup"


class Finding(NamedTuple):
    level: Level
    check: str
    summary: str
    remedy: str | None = None


def as_argument(name: str) -> str:
    """A name as the last word of a command that is offered as a remedy."""
    return ("-- " if name.startswith("-") else "") + shlex.quote(name)


def restarter(queue: str, is_paused: bool, has_open_breaker: bool) -> str:
    """The words after `reliq` that get a queue's due work going."""
    # A drain would leave at once, without waiting for the breaker's next probe.
    work = "worker --until-empty" if has_open_breaker else "worker --drain"
    return f"{'queue resume' if is_paused else work} {as_argument(queue)}"
