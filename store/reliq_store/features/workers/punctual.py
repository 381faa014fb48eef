"""A worker's duties to schedules: firing them, and starting their commands, alerts and pings.

Those commands and alerts are punctual, as are all notices: they start outside a worker's slots, so
no long job delays them.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple  # Its constructor is the quicker, and every tick calls it.

from reliq_store import lazy
from reliq_store.features.schedules import pings
from reliq_store.features.schedules.pings import Ping
from reliq_store.features.workers import workers
from reliq_store.features.workers.scope import Scope
from reliq_store.model.rows import NOTICES, MessageRow
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.queue import throttling
from reliq_store.queue.claim import Claimant, Claimed, claim, first_candidate, routes
from reliq_store.queue.queues import CLAIMABLE, with_messages
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.features.schedules import firing

_OF_SCHEDULE = "schedule IS NOT NULL AND (is_reply = 1 OR command IS NOT NULL)"
# With a bare `queue` in the index, SQLite would compile each `queue = ?` anew for every call.
PUNCTUAL = f"({_OF_SCHEDULE} OR queue || '' = '{NOTICES}') AND {CLAIMABLE}"
NEXT_DUE = "SELECT due_at FROM reliq_schedules WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1"
DUTIES = f"""SELECT ({NEXT_DUE}),
    (SELECT name FROM reliq_schedules WHERE {pings.OWED} ORDER BY name LIMIT 1),
    (SELECT queue FROM reliq_messages WHERE {PUNCTUAL} ORDER BY queue LIMIT 1)"""
_LEFT_TO_OTHERS = SECOND // 20


class Duties(NamedTuple):
    """What a worker will take on in one tick. By default, nothing."""

    fire_until: int = 0  # it fires the schedules that are due by then; END_OF_TIME: all
    starts: int = 0
    pings: int = 0
    unmade_pings: Collection[Ping] = ()  # which it gives back, for another worker


class Attended(NamedTuple):
    has_fired: bool = False
    has_ready: bool = False  # There may be punctual messages to claim.
    pings: Collection[Ping] = ()
    lacking: Collection[tuple[str, list[str]]] = ()
    wake_at: int = END_OF_TIME
    more_is_due: bool = False


def attend(change: UnitOfWork, scope: Scope, duties: Duties) -> Attended:
    """With nothing to do, it costs one statement, however many schedules there are."""
    if not scope.is_listed:
        return Attended()
    pings.give_back(change, duties.unmade_pings)
    ((due_at, owed_ping, ready_queue),) = change.sql.outlook(DUTIES)
    taken = pings.take(change, duties.pings) if owed_ping else []
    attended = Attended(has_ready=ready_queue is not None, pings=taken)
    if due_at is None:
        return attended
    if duties.fire_until != END_OF_TIME:
        workers.note_stopped_firing(change, scope.holder.token)
    until = min(duties.fire_until, change.now)
    if due_at > until:
        return attended._replace(wake_at=due_at if due_at <= duties.fire_until else END_OF_TIME)

    lacking = firing.fire_due(change, until)
    next_at: int = change.sql.value(NEXT_DUE) or END_OF_TIME
    more_is_due = next_at <= until
    if more_is_due and change.sql.spans_hosts:  # Others may hold them, so don't spin.
        next_at = change.now + _LEFT_TO_OTHERS
    wake_at = next_at if more_is_due or next_at <= duties.fire_until else END_OF_TIME
    return Attended(True, True, taken, lacking.items(), wake_at, more_is_due)


def claims(
    change: UnitOfWork, scope: Scope, claimant: Claimant, most: int
) -> Iterator[tuple[str, Claimed]]:
    """Up to `most` punctual messages, by queue."""
    query = f"""SELECT id FROM reliq_messages WHERE {PUNCTUAL} AND queue = ? AND route = ?
                ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED"""
    for name in with_messages(change, PUNCTUAL):
        if most <= 0:
            return
        policy = change.queue_policy(name)
        # Every worker sends notices, or one that serves a single queue would tell of no death.
        if not (name == NOTICES or scope.serves(change, name)) or scope.lacks(policy):
            continue
        own = claimant._replace(handler=None) if name == NOTICES else claimant
        if throttling.is_limited(policy):  # Before the rows, as every claim takes it.
            change.sql.lock([f"queue {name}"])
        ids = [
            message_id
            for route in routes(change, name, own)
            for (message_id,) in change.sql.rows(query, (name, route, most))
        ]
        if ids:
            claimed = claim(change, name, own._replace(only=ids), min(most, len(ids)))
            most -= len(claimed.batches)
            yield name, claimed


def is_earlier_work(message: MessageRow, since: int) -> bool:
    """There is only so much of it, unlike the work that schedules and their commands can make."""
    return message.schedule is None and message.queue != NOTICES and message.created_at <= since


def has_earlier_work(view: Snapshot, scope: Scope, names: Collection[str], since: int) -> bool:
    heads = (first_candidate(view, name, scope.claimant()) for name in names)
    return any(head and is_earlier_work(head, since) for head in heads)
