"""What would make the exit 0 of `worker --until-empty` misleading. With --strict, each fails it."""

from collections.abc import Callable

from reliq_cli.output.changes import close_match
from reliq_store.features.workers.scope import Scope
from reliq_store.model.errors import NotFound, ReliqError
from reliq_store.model.rows import CALLER_ROUTE
from reliq_store.model.text import plural, quoted
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

Warn = Callable[[str], None]


def check_names(database: Database, scope: Scope, warn: Warn, *, strict: bool) -> None:
    """Call it before the work."""
    if strict and not database.backend.exists:
        raise NotFound("there is no store to work on", remedy="check --db and RELIQ_DB")
    known = [queue.name for queue in database.read(Snapshot.all_queues)]
    for name in sorted(set(scope.queues).difference(known)):
        missing = NotFound(f"there is no queue {quoted(name)}", remedy=close_match(name, known))
        if strict:
            raise missing
        warn(str(missing))


def check_earlier_deaths(database: Database, scope: Scope, warn: Warn, *, strict: bool) -> None:
    """Call it after work in which nothing died."""
    if dead := database.read(_count_dead, scope):
        remaining = ReliqError(
            f"{plural(dead, 'dead message')} from before {'remains' if dead == 1 else 'remain'}",
            remedy="see reliq status",
        )
        if strict:
            raise remaining
        warn(str(remaining))


def _count_dead(view: Snapshot, scope: Scope) -> int:
    """Those of `retry` and `map` were never a worker's to run."""
    names = scope.queues or [q.name for q in view.all_queues() if scope.serves(view, q.name)]
    query = """SELECT count(*) FROM reliq_messages
               WHERE state = 'dead' AND queue = ANY(?) AND route <> ?"""
    return int(view.sql.value(query, (list(names), CALLER_ROUTE)))
