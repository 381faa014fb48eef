"""What is left for a worker to do, and what died on its watch."""

from reliq_store.dispatch.claim import routes
from reliq_store.dispatch.tick import Scope, served_queues
from reliq_store.storage.unit_of_work import Snapshot

_UNFINISHED = (
    "state = 'ready' AND blocked = 0",
    "state = 'running'",
    "state = 'scheduled'",
    "state = 'waiting'",
    "state = 'held'",
    "blocked = 1",
)


def _has_unfinished(view: Snapshot, scope: Scope, queue: str) -> bool:
    probes = " OR ".join(
        f"EXISTS (SELECT 1 FROM reliq_messages WHERE {states} AND queue = ? AND lane = ?)"
        for states in _UNFINISHED
    )
    return any(
        view.sql.value(f"SELECT {probes}", (queue, route) * len(_UNFINISHED))
        for route in routes(view, queue, scope.claimant())
    )


def has_unfinished(view: Snapshot, scope: Scope) -> bool:
    """Whether anything is left that this worker could run, now or later."""
    return any(
        _has_unfinished(view, scope, name)
        for name in served_queues(view, scope)
        if not scope.lacks(view.queue_policy(name))
    )


def out_of_reach(view: Snapshot, scope: Scope) -> dict[str, list[str]]:
    """The queues with unfinished messages that this worker skips, and the variables it lacks."""
    lacking = {name: scope.lacks(view.queue_policy(name)) for name in served_queues(view, scope)}
    return {n: lacking[n] for n in lacking if lacking[n] and _has_unfinished(view, scope, n)}


def without_handler(view: Snapshot, scope: Scope) -> list[str]:
    """The named queues that hold ready messages which this worker has no handler for."""
    query = """SELECT 1 FROM reliq_messages
               WHERE state = 'ready' AND blocked = 0 AND queue = ? AND lane = '' LIMIT 1"""
    bare = [n for n in scope.queues if not scope.handler and not view.queue_policy(n).handler]
    return [name for name in bare if view.sql.value(query, (name,))]


def count_deaths(view: Snapshot, scope: Scope, since: int) -> int:
    query = """SELECT count(*) FROM reliq_messages
               WHERE state = 'dead' AND queue = ? AND finished_at >= ?"""
    return sum(view.sql.value(query, (name, since)) for name in served_queues(view, scope))


def count_ready(view: Snapshot, scope: Scope) -> int:
    query = """SELECT (SELECT count(*) FROM reliq_messages
                       WHERE state = 'ready' AND blocked = 0 AND queue = ?)
                    + (SELECT count(*) FROM reliq_messages WHERE blocked = 1 AND queue = ?)"""
    return sum(view.sql.value(query, (name, name)) for name in served_queues(view, scope))
