"""What is left for a worker to do, and what died on its watch."""

from collections.abc import Iterator

from reliq_store import lazy
from reliq_store.features.outbox import outbox
from reliq_store.features.workers.scope import Scope
from reliq_store.model.rows import LOCKS_IN_USE, NOTICES, MessageRow
from reliq_store.queue.claim import first_candidate, routes
from reliq_store.queue.queues import CLAIMABLE, PARKED, with_messages
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    from reliq_store.features.locks import messages as locking

# Each can be looked up by queue and route. A staged message is not yet work for anybody.
_WORKABLE = (
    CLAIMABLE,
    "state = 'running'",
    "state = 'scheduled'",
    "state = 'waiting'",
    "state = 'held'",
    "blocked = 1",
)


def _unfinished_queues(view: Snapshot, scope: Scope) -> Iterator[str]:
    """The served queues that have unfinished messages, some of them more than once."""
    probes = " OR ".join(
        f"EXISTS (SELECT 1 FROM reliq_messages WHERE {states} AND queue = ? AND route = ?)"
        for states in _WORKABLE
    )
    # Notices may be retried for days, which must keep no worker from ending.
    for name in scope.queues or (each for each in _queues_in_use(view) if each != NOTICES):
        for route in routes(view, name, scope.claimant()):
            if view.sql.value(f"SELECT {probes}", (name, route) * len(_WORKABLE)):
                yield name


def _queues_in_use(view: Snapshot) -> Iterator[str]:
    for indexed in (CLAIMABLE, PARKED, "blocked = 1"):
        yield from with_messages(view, indexed)
    running = "SELECT DISTINCT queue || '' FROM reliq_messages WHERE state = 'running'"
    yield from (name for (name,) in view.sql.rows(running))


def _lacking(view: Snapshot, scope: Scope, queue: str) -> list[str]:
    if missing := scope.lacks(view.queue_policy(queue)):
        return missing
    head = first_candidate(view, queue, scope.claimant())
    return scope.lacks(view.policy(head)) if head else []


def has_unfinished(view: Snapshot, scope: Scope) -> bool:
    """Whether anything is left that this worker could run, now or later."""
    if any(scope.serves(view, name) for name in outbox.waiting(view)):
        return True
    return any(not _lacking(view, scope, name) for name in _unfinished_queues(view, scope))


def awaited_lock(view: Snapshot, scope: Scope) -> str | None:
    """Who has a lock that this worker's work waits for, if they are at work on it."""

    def is_served(message: MessageRow) -> bool:
        is_routed = message.route in routes(view, message.queue, scope.claimant())
        is_chosen = scope.only is None or message.id in scope.only
        return is_chosen and is_routed and scope.serves(view, message.queue)

    return locking.worth_waiting_for(view, is_served) if LOCKS_IN_USE in view.sql.meta else None


def out_of_reach(view: Snapshot, scope: Scope) -> dict[str, list[str]]:
    """The queues with unfinished messages that this worker skips, and what it lacks for each."""
    lacking = {name: _lacking(view, scope, name) for name in set(_unfinished_queues(view, scope))}
    return {name: lacking[name] for name in sorted(lacking) if lacking[name]}


def without_handler(view: Snapshot, scope: Scope) -> list[str]:
    """The named queues that hold ready messages which this worker has no handler for."""
    query = f"SELECT 1 FROM reliq_messages WHERE {CLAIMABLE} AND queue = ? AND route = '' LIMIT 1"
    bare = [n for n in scope.queues if not scope.handler and not view.queue_policy(n).handler]
    return [name for name in bare if view.sql.value(query, (name,))]


def serves_any(view: Snapshot, scope: Scope) -> bool:
    """Of the named queues."""
    return any(scope.serves(view, name) for name in scope.queues)


def log_position(view: Snapshot) -> int:
    """Where `count_deaths` can count from. Unlike a time, it never steps back."""
    return view.sql.last_id("reliq_journal")


def count_deaths(view: Snapshot, scope: Scope, position: int) -> int:
    """Of messages that are still dead."""
    query = """SELECT message.queue, count(DISTINCT message.id) FROM reliq_journal AS entry
               CROSS JOIN reliq_messages AS message
               WHERE entry.id > ? AND entry.state = 'dead' AND event NOT IN ('move', 'transform')
               AND message.id BETWEEN first_id AND last_id AND message.state || '' = 'dead'
               GROUP BY 1"""
    return sum(n for name, n in view.sql.rows(query, (position,)) if scope.serves(view, name))


def count_ready(view: Snapshot, scope: Scope) -> int:
    return sum(
        view.sql.value(f"SELECT count(*) FROM reliq_messages WHERE {states} AND queue = ?", (name,))
        for states in (CLAIMABLE, "blocked = 1")
        for name in with_messages(view, states)
        if scope.serves(view, name)
    )
