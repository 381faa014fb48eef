"""Waiting for selected messages to finish."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from reliq_store import lazy
from reliq_store.features.outbox import outbox
from reliq_store.model.errors import Unavailable
from reliq_store.model.rows import NOTICES
from reliq_store.model.selectors import Selector
from reliq_store.model.states import DONE, FINISHED, Failure
from reliq_store.model.text import plural
from reliq_store.model.times import END_OF_TIME, format_duration
from reliq_store.queue import lingering, losses, timers
from reliq_store.reports import selection
from reliq_store.storage.backend import FORMAT, PATIENCE_SECONDS
from reliq_store.storage.database import Database, T
from reliq_store.storage.outages import Deadline
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches
from reliq_store.storage.waiter import POLL_SECONDS, Waiter
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.steps import undos

_LEAST_WRITE_SECONDS = 1.0  # so that a timeout of 0 still gets its turn on a busy store
_LEFT_TO_OTHERS_SECONDS = 0.05


class Tally(NamedTuple):
    messages: int  # how many are waited for
    unfinished: list[int]
    failed: list[tuple[int, Failure]]
    seen_at: int  # all the unfinished were there at this time, or later
    incarnation: str  # of the store at that time

    def timed_out(self, timeout: float | None, reliq: str = "reliq") -> Unavailable:
        return Unavailable(
            f"gave up after {format_duration(timeout or 0)} with "
            f"{plural(len(self.unfinished), 'message')} unfinished",
            remedy=f"see {reliq} inspect {self.unfinished[0]}",
        )


def wait(
    database: Database,
    selector: Selector,
    timeout: float | None,
    on_look: Callable[[Tally], object] = lambda tally: None,
    look_every: float = POLL_SECONDS,
) -> Tally:
    """Blocks until all that match now are finished, or the time is up. It outlasts outages."""
    with Waiter(database, timeout) as waiter:
        writes = Deadline(None if timeout is None else max(timeout, _LEAST_WRITE_SECONDS))
        if not (selector.ids and _is_older(database)):
            waiter.outlast(partial(_collect_outbox, database, writes))
        tally = waiter.outlast(partial(_first_look, database, selector))
        while True:
            tally, idle_seconds = waiter.outlast(partial(_look, database, tally))
            on_look(tally)
            if not tally.unfinished:
                return tally
            if not idle_seconds:
                idle_seconds = waiter.outlast(partial(_write, database, _sweep, writes))
            if idle_seconds and not waiter.pause(min(idle_seconds, look_every)):
                tally = _look(database, tally, thorough=True)[0]
                on_look(tally)
                return tally


def _is_older(database: Database) -> bool:
    """Whether the store had an older format when it was last read."""
    return database.backend.format < FORMAT


def _write(database: Database, operation: Callable[[UnitOfWork], T], deadline: Deadline) -> T:
    """As `Database.write`, but it waits for no lock past the deadline."""
    patience = max(deadline.at_most(PATIENCE_SECONDS), _LEAST_WRITE_SECONDS)
    done = database.commit(operation, patience=round(patience, 2))
    if done.policy_requests:
        database.listener.on_policy_requests(database, done.policy_requests)
    return done.result


def _collect_outbox(database: Database, deadline: Deadline) -> None:
    """Takes the rows that have committed by now, waiting for any that another process has."""
    last = database.read(outbox.last_id)
    while last is not None and database.read(outbox.has_rows_until, last):
        if deadline.left() == 0:
            cause = "gave up while rows were still in the outbox"
            raise Unavailable(cause, remedy="try again; another process may be collecting them")
        # A write would migrate an older store, under the worker that is waited for.
        if _is_older(database) or _write(database, outbox.on_due, deadline) is None:
            time.sleep(deadline.at_most(_LEFT_TO_OTHERS_SECONDS))


def _first_look(database: Database, selector: Selector) -> Tally:
    now, incarnation = database.read(lambda view: (view.now, view.sql.incarnation()))
    seen_at = 0 if _is_older(database) else now
    database.read(selection.require_all, selector.ids)
    ids, total = [], 0
    for page in selection.pages(database, selector):
        if not (selector.ids or selector.queues):  # A notice is no part of the work.
            page = [message for message in page if message.queue != NOTICES]
        ids += [message.id for message in page if message.state != DONE]
        total += len(page)
    if selector == Selector(selector.ids):  # One may have been deleted since it was required.
        ids = sorted(set(selector.ids)) or ids
    return Tally(max(total, len(ids)), ids, [], seen_at, incarnation)


def _sweep(change: UnitOfWork) -> float:
    """How long to pause, if what is still due is locked by another writer; else zero."""
    swept = timers.sweep(change)
    return timers.seconds_until(change, swept.next_at) if swept.more_is_due else 0


def _look(database: Database, before: Tally, *, thorough: bool = False) -> tuple[Tally, float]:
    """With how long it is until a timer is due."""
    was_older = _is_older(database)
    tally, idle_seconds = database.read(_check, before, thorough)
    if was_older:  # An older release records no losses, and the timers are left to it.
        return tally._replace(seen_at=0), idle_seconds or POLL_SECONDS
    return tally, idle_seconds


def _check(view: Snapshot, before: Tally, thorough: bool) -> tuple[Tally, float]:
    """Unless it is thorough, it stops at the first batch with something left to wait for."""
    unseen_for = view.now - before.seen_at
    # A restore removes messages without a trace, and gives their ids to later ones.
    incarnation = view.sql.incarnation()
    may_be_restored = incarnation != before.incarnation
    thorough = thorough or may_be_restored or unseen_for > losses.KEPT_FOR // 100
    made_by = before.seen_at if may_be_restored and before.seen_at else END_OF_TIME
    unfinished: list[int] = []
    failed = list(before.failed)
    for batch in batches(before.unfinished):
        if unfinished and not thorough:
            unfinished += batch
            continue
        query = "SELECT id, state FROM reliq_messages WHERE id = ANY(?) AND created_at <= ?"
        states = dict(view.sql.rows(query, (batch, made_by)))
        lost = losses.among(view, [message_id for message_id in batch if message_id not in states])
        for message_id in batch:
            if message_id in lost:
                failed.append((message_id, lost[message_id]))
            elif message_id not in states:
                if may_be_restored or unseen_for >= losses.KEPT_FOR:
                    failed.append((message_id, "unknown"))
            elif states[message_id] not in FINISHED:
                unfinished.append(message_id)
            elif states[message_id] != DONE:
                failed.append((message_id, states[message_id]))
    seen_at = view.now if thorough else before.seen_at
    tally = Tally(before.messages, unfinished, failed, seen_at, incarnation)
    return tally, timers.seconds_until(view, timers.next_timer(view))


def for_undos(database: Database, ids: Sequence[int]) -> list[int]:
    """The undos of these messages that have not ended, once their attempts' processes have."""
    found = []
    with Waiter(database, None) as waiter:
        for batch in batches(ids):
            pending = database.read(undos.unfinished, batch)
            while any(h.message_id in pending for h in database.read(lingering.current)):
                waiter.pause()
            found += [undo_id for undo_ids in pending.values() for undo_id in undo_ids]
    return found
