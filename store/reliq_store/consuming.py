"""The operations that can block: receiving messages, and waiting for them to finish."""

from collections.abc import Callable
from typing import NamedTuple

from reliq_store import limits, timers
from reliq_store.change import Change, Snapshot, batches
from reliq_store.database import Database
from reliq_store.errors import NotFound, RolledBack
from reliq_store.lifecycle import DONE, FINISHED
from reliq_store.messages import selection
from reliq_store.messages.claim import Taker, claim
from reliq_store.messages.selection import Selector
from reliq_store.model import Message, new_token, to_message
from reliq_store.text import quoted
from reliq_store.times import END_OF_TIME
from reliq_store.transactions import records as transactions
from reliq_store.transactions.records import Operation
from reliq_store.waiting import Waiter

DEFAULT_LEASE = 300.0


class _Look(NamedTuple):
    messages: list[Message]
    idle_seconds: float  # zero: the store may hold more than one look could reach


def receive(
    database: Database,
    queue: str,
    *,
    limit: int = 1,
    lease: float = DEFAULT_LEASE,
    wait: float | None = 0,
    tx: str | None = None,
) -> list[Message]:
    """Leases up to `limit` messages, or holds them in `tx`. Waits only for the first."""
    with Waiter(database, wait) as waiter:
        look = database.write(_look, queue, limit, lease, tx)
        while not look.messages and (not look.idle_seconds or waiter.pause(look.idle_seconds)):
            try:
                look = database.write(_look, queue, limit, lease, tx)
            except NotFound:  # Only a session can have gone since the first look.
                raise RolledBack(f"session {quoted(tx)} was closed, and rolled back") from None
        return look.messages


def _look(change: Change, queue: str, limit: int, lease: float, reference: str | None) -> _Look:
    wake_at = timers.sweep(change).next_at
    tx = transactions.use(change, reference) if reference is not None else None
    taker = Taker(new_token(), lease, runs_handlers=False, tx_id=tx.id if tx else None)
    claimed = claim(change, queue, taker, min(limit, limits.OPERATIONS_PER_TRANSACTION + 1))
    claims = [first for first, *_ in claimed.batches]
    if tx:
        received = [Operation("receive", queue, each.record.id) for each in claims]
        transactions.add_operations(change, tx, received)
        # A blocked receive is not idle: it comes back in time to keep its transaction alive.
        wake_at = min(wake_at, change.now + tx.timeout // 3 if tx.timeout else END_OF_TIME)
    if claimed.obstacle and claimed.obstacle.until:
        wake_at = min(wake_at, claimed.obstacle.until)
    return _Look(
        [to_message(each.record, each.body, each.record.receipt) for each in claims],
        0 if claimed.look_again else timers.seconds_until(change, wake_at),
    )


class Progress(NamedTuple):
    unfinished: list[int]
    failed: list[tuple[int, str]]  # with the state that each ended in


def wait(
    database: Database,
    selector: Selector,
    timeout: float | None,
    on_look: Callable[[int, int], None] = lambda finished, total: None,
) -> Progress:
    """Blocks until all that match now are finished, or the time is up."""
    database.read(selection.require_all, selector.ids)
    ids = [r.id for page in selection.pages(database, selector) for r in page if r.state != DONE]
    progress = Progress(ids, [])
    with Waiter(database, timeout) as waiter:
        while True:
            progress, idle_seconds = database.read(_check, progress)
            on_look(len(ids) - len(progress.unfinished), len(ids))
            if progress.unfinished and not idle_seconds:
                idle_seconds = database.write(_sweep)
                if not idle_seconds:
                    continue
            if not progress.unfinished or not waiter.pause(idle_seconds):
                return database.read(_check, progress, thorough=True)[0]


def _sweep(change: Change) -> float:
    """How long to pause, if what is still due is locked by another writer; else zero."""
    swept = timers.sweep(change)
    return timers.seconds_until(change, swept.next_at) if swept.more_is_due else 0


def _check(view: Snapshot, before: Progress, thorough: bool = False) -> tuple[Progress, float]:
    """Unless it is thorough, it stops at the first batch with something left to wait for."""
    unfinished: list[int] = []
    failed = list(before.failed)
    for batch in batches(before.unfinished):
        if unfinished and not thorough:
            unfinished += batch
            continue
        query = "SELECT id, state FROM reliq_messages WHERE id = ANY(?)"
        states = dict(view.sql.rows(query, (batch,)))
        for message_id in batch:
            if message_id not in states:
                failed += [(message_id, "rolled back")] if _was_dropped(view, message_id) else []
            elif states[message_id] not in FINISHED:
                unfinished.append(message_id)
            elif states[message_id] != DONE:
                failed.append((message_id, states[message_id]))
    return Progress(unfinished, failed), timers.seconds_until(view, timers.next_timer(view))


def _was_dropped(view: Snapshot, message_id: int) -> bool:
    """A message that vanishes was staged and dropped, or else was a `run` that succeeded."""
    query = """SELECT 1 FROM reliq_journal
               WHERE first_id BETWEEN ? AND ? AND last_id >= ? AND event = 'drop'"""
    return bool(view.sql.value(query, (message_id - limits.BATCH, message_id, message_id)))
