"""Making locked messages ready to run again."""

from itertools import groupby

from reliq_store.features.steps import step_rows, undos
from reliq_store.features.waits import waits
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
)
from reliq_store.model.text import quoted
from reliq_store.queue import admission, keys, queues
from reliq_store.queue.next_state import is_at_most_once
from reliq_store.storage.unit_of_work import UnitOfWork

_RELEASED_BY_WAITS = (WAITS_FOR_PARENTS, SUSPENDED)
_NOT_WAITING: Columns = {
    "token": None,
    "reason": None,
    "question": None,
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
) -> Batch:
    """A finished message of a `retry` goes to the workers, unless it is replayed `by_caller`."""
    reasons = {r.id: why for r in messages if (why := _why_not_replay(change, r, force))}
    reasons = _why_steps_forbid(change, messages, from_step) | reasons
    reasons |= _why_undos_clash(change, [m for m in messages if m.id not in reasons], force)
    if not force:
        reasons |= _why_parents_forbid(change, [m for m in messages if m.id not in reasons])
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
        step_rows.prepare_replay(change, willing, fresh=fresh, from_step=from_step)
        _make_ready(change, willing, queue, force)
    return Batch([r.id for r in messages if r.id not in reasons], sorted(reasons.items()))


def _why_left_to_caller(change: UnitOfWork, message: MessageRow, to: str | None) -> str | None:
    if message.lane != CALLER_ROUTE:
        return None
    if message.finished_at is None:
        return "the call that made it is still at work on it" if to else None
    if to is None and (owner := change.queue(message.queue).owner):
        return f"it belongs to reliq {owner}; call that again, or replay it --to another queue"
    return None


def set_route(change: UnitOfWork, message: MessageRow, *, to_caller: bool) -> None:
    if to_caller == (message.lane == CALLER_ROUTE):
        return
    command = message.stored_command()
    message.lane = command.route(change.sql.spans_hosts) if command else DATA_ROUTE
    if to_caller:
        message.lane = CALLER_ROUTE
    elif not command:  # An item that leaves its map is no longer known to it.
        message.name = None
    query = "UPDATE reliq_messages SET lane = ?, name = ? WHERE id = ?"
    change.sql.run(query, (message.lane, message.name, message.id))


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


def _why_steps_forbid(
    change: UnitOfWork, messages: list[MessageRow], from_step: str | None
) -> dict[int, str]:
    ids = [message.id for message in messages]
    reasons = dict.fromkeys(undos.unqueued(change, ids), "its undos are still being queued")
    reasons |= {
        message_id: f"its undos have not ended; message {undo_ids[0]} is the next"
        for message_id, undo_ids in undos.unfinished(change, ids).items()
    }
    if from_step is not None:
        without = (m.id for m in messages if not step_rows.named(change, m.id, from_step))
        reasons |= dict.fromkeys(
            without, f"it has no step {quoted(from_step)}; reliq inspect lists its steps"
        )
    return reasons


def _why_undos_clash(change: UnitOfWork, messages: list[MessageRow], force: bool) -> dict[int, str]:
    """An undo that ran beside or after its script's next attempt would undo the new work."""
    reasons = {}
    for undo in messages:
        if undo.state in FINISHED and (script := undos.script_of(change, undo)):
            if force or undos.is_current(change, undo, script):
                reasons[script.id] = f"its undo, message {undo.id}, must end first"
            else:
                since = f"it undoes a step of message {script.id}, which has been replayed since"
                reasons[undo.id] = f"{since}; --force runs it anyway"
    return {m.id: reasons[m.id] for m in messages if m.id in reasons}


def _why_parents_forbid(change: UnitOfWork, messages: list[MessageRow]) -> dict[int, str]:
    """A message may go with the failed parents that it needs, but not without them."""
    going, reasons = {message.id for message in messages}, {}
    query = (
        "SELECT parent_id FROM reliq_waits WHERE message_id = ? AND state = 'broken' AND step = 0"
    )
    for child in sorted(waits.in_state(change, sorted(going), "broken")):
        if failed := [i for (i,) in change.sql.rows(query, (child,)) if i not in going]:
            going.remove(child)
            reasons[child] = f"it needs message {failed[0]}; replay that, or --force runs it anyway"
    return reasons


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
    waits.on_moved(change, hurried)
    admission.admit(
        change, arriving, "replay", waives_needs=force, **(_FRESH_START | {"queue": queue})
    )
