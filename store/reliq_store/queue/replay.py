"""Making locked messages ready to run again."""

from itertools import groupby

from reliq_store import lazy
from reliq_store.model.rows import CALLER_ROUTE, DATA_ROUTE, Columns, MessageRow
from reliq_store.model.selectors import Batch
from reliq_store.model.states import (
    DEPENDENCY_FAULT,
    DONE,
    FINISHED,
    READY,
    SCHEDULED,
    SUSPENDED,
    WAITING,
    WAITS_FOR_PARENTS,
    Replay,
)
from reliq_store.queue import admission, keys, queues
from reliq_store.queue.next_state import is_at_most_once
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.model import fingerprints

_RELEASED_BY_WAITS = (WAITS_FOR_PARENTS, SUSPENDED)
_NOT_WAITING: Columns = {
    "token": None,
    "reason": None,
    "policy_request": None,
    "plain_due_at": None,
    "earliest_at": None,
}
_FRESH_START: Columns = {
    **_NOT_WAITING,
    "failures": 0,
    "fault": None,
    "alternate": None,
    "delivery": None,
}


def replay(
    change: UnitOfWork,
    messages: list[MessageRow],
    *,
    force: bool = False,
    to: str | None = None,
    by_caller: bool = False,
    fresh: bool = False,
    from_step: str | None = None,
    out_of_order: bool = False,
) -> Batch:
    """A finished message of a `retry` goes to the workers, unless it is replayed `by_caller`."""
    reasons = {r.id: why for r in messages if (why := _why_not_replay(change, r, force))}
    how = Replay(force, fresh, from_step, out_of_order)
    reasons = change.features.why_not_replay(change, messages, how, reasons)
    if not by_caller:
        reasons |= {m.id: why for m in messages if (why := _why_left_to_caller(change, m, to))}
        if to:
            queues.refuse_if_callers(change, to)
    for queue, same_queue in groupby(messages, lambda message: to or message.queue):
        willing = [message for message in same_queue if message.id not in reasons]
        reasons |= {r.message.id: r.reason for r in admission.screen(change, willing, queue)}
        willing = [message for message in willing if message.id not in reasons]
        for_workers = not by_caller and any(message.command for message in willing)
        if willing:
            queues.ensure(change, queue, has_commands=for_workers)
        for message in (each for each in willing if each.state in FINISHED):
            set_route(change, message, to_caller=by_caller)
        change.features.on_replay(change, willing, how)
        _make_ready(change, willing, queue, force)
    return Batch([r.id for r in messages if r.id not in reasons], sorted(reasons.items()))


def _why_left_to_caller(change: UnitOfWork, message: MessageRow, to: str | None) -> str | None:
    if message.route != CALLER_ROUTE:
        return None
    if message.finished_at is None:
        return "the call that made it is still at work on it" if to else None
    if to is None and (owner := change.queue(message.queue).owner):
        return f"it belongs to reliq {owner}; call that again, or replay it --to another queue"
    return None


def set_route(change: UnitOfWork, message: MessageRow, *, to_caller: bool) -> None:
    if to_caller == (message.route == CALLER_ROUTE):
        return
    command = message.stored_command()
    message.route = command.route(change.sql.spans_hosts) if command else DATA_ROUTE
    if to_caller:
        message.route = CALLER_ROUTE
    elif not command:  # An item that leaves its map is no longer known to it.
        message.name = None
    query = "UPDATE reliq_messages SET route = ?, name = ? WHERE id = ?"
    change.sql.run(query, (message.route, message.name, message.id))
    if message.name and not to_caller:  # It will run whichever script and files are there by then.
        stored = change.sql.value(
            "SELECT fingerprint FROM reliq_messages WHERE id = ?", (message.id,)
        )
        work = fingerprints.Fingerprint.from_json(stored)._replace(script=None)
        work_json = stored and work.with_unknown_inputs().to_json()
        query = "UPDATE reliq_messages SET fingerprint = ? WHERE id = ?"
        change.sql.run(query, (work_json, message.id))


def _why_not_replay(change: UnitOfWork, message: MessageRow, force: bool) -> str | None:
    if message.state not in (SCHEDULED, WAITING, *FINISHED):
        return f"it is {'already ' if message.state == READY else ''}{message.state}"
    if not force and message.state == SCHEDULED and message.reason in _RELEASED_BY_WAITS:
        return f"{message.reason}; --force makes it due now"
    if force or message.state == SCHEDULED:
        return None
    if message.state == DONE:
        return "it is done; --force runs it again"
    never_started = message.fault == DEPENDENCY_FAULT and not message.attempts
    if is_at_most_once(message, change.policy(message)) and not never_started:
        return "it is at-most-once and may have run; --force runs it again"
    return None


def _make_ready(change: UnitOfWork, messages: list[MessageRow], queue: str, force: bool) -> None:
    def is_arriving(message: MessageRow) -> bool:
        has_no_place = message.state in FINISHED or message.reason == WAITS_FOR_PARENTS
        return has_no_place or message.queue != queue

    arriving = list(filter(is_arriving, messages))
    hurried = [message for message in messages if not is_arriving(message)]
    for message in arriving:
        if message.key:
            keys.release_key(change, message)
    change.move(hurried, "replay", READY, **(_NOT_WAITING | {"due_at": change.now}))
    admission.admit(
        change, arriving, "replay", waives_needs=force, **(_FRESH_START | {"queue": queue})
    )
