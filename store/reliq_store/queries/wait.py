"""Waiting for selected messages to finish."""

from collections.abc import Callable
from typing import NamedTuple

from reliq_store.dispatch import timers
from reliq_store.model.states import DONE, FINISHED
from reliq_store.queries import selection
from reliq_store.queries.selection import Selector
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches
from reliq_store.storage.waiter import Waiter
from reliq_store.transactions.rollback import dropped_between


class Tally(NamedTuple):
    unfinished: list[int]
    failed: list[tuple[int, str]]  # with the state that each ended in


def wait(
    database: Database,
    selector: Selector,
    timeout: float | None,
    on_look: Callable[[int, int], None] = lambda finished, total: None,
) -> Tally:
    """Blocks until all that match now are finished, or the time is up."""
    database.read(selection.require_all, selector.ids)
    ids = [r.id for page in selection.pages(database, selector) for r in page if r.state != DONE]
    tally = Tally(ids, [])
    with Waiter(database, timeout) as waiter:
        while True:
            tally, idle_seconds = database.read(_check, tally)
            on_look(len(ids) - len(tally.unfinished), len(ids))
            if tally.unfinished and not idle_seconds:
                idle_seconds = database.write(_sweep)
                if not idle_seconds:
                    continue
            if not tally.unfinished or not waiter.pause(idle_seconds):
                return database.read(_check, tally, thorough=True)[0]


def _sweep(change: UnitOfWork) -> float:
    """How long to pause, if what is still due is locked by another writer; else zero."""
    swept = timers.sweep(change)
    return timers.seconds_until(change, swept.next_at) if swept.more_is_due else 0


def _check(view: Snapshot, before: Tally, thorough: bool = False) -> tuple[Tally, float]:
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
                # It was staged and dropped, or else was a `run` that succeeded.
                if dropped_between(view, message_id, message_id):
                    failed.append((message_id, "rolled back"))
            elif states[message_id] not in FINISHED:
                unfinished.append(message_id)
            elif states[message_id] != DONE:
                failed.append((message_id, states[message_id]))
    return Tally(unfinished, failed), timers.seconds_until(view, timers.next_timer(view))
