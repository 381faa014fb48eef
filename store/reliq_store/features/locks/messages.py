"""A lock that a message holds: from its first claim until it and its undos have finished.

An undo works under its script's ticket, so the lock is not free in between.
"""

from collections.abc import Callable, Iterable

from reliq_store.features.locks import line, order, tickets
from reliq_store.features.locks.tickets import Ticket
from reliq_store.features.steps import step_rows, undos
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.states import (
    DEADLOCK,
    IN_PROGRESS,
    LOCK_TIMEOUT,
    OUT_OF_ORDER,
    SCHEDULED,
    WAITS_FOR_LOCK,
)
from reliq_store.model.times import END_OF_TIME, micros
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches


def take(
    change: UnitOfWork, message: MessageRow, holder: int | None, *, stays: bool
) -> Outcome | bool:
    """For a message about to be claimed. False if it was put aside to wait; or else how it ends.

    If its claimant `stays` to wait for it, it needs no worker.
    """
    line.guard(change)
    wanted = _ticket_for(change, message, holder, stays=stays)
    own = tickets.select(change, "work_id = ? AND name = ?", wanted.work_id, wanted.name)
    try:
        ticket = _take_over(change, own[0], wanted) if own else line.join(change, wanted)
    except Conflict as deadlock:
        return _refusal(DEADLOCK, str(deadlock))
    if not ticket.is_held:
        return _put_aside(change, message, ticket)
    kept = ticket.name if own and own[0].is_held else None
    takes_turn = ticket.slots == 1 and not kept
    # Others were ahead of it in the line, or have had another of its script's locks.
    if (takes_turn or message.undo_of) and (why := order.why_too_late(change, message, kept)):
        line.leave(change, [ticket])  # Or its next undo would hold the lock, and go unchecked.
        return _refusal(OUT_OF_ORDER, why)
    if takes_turn:
        order.note_start(change, ticket.name, message)
    return True


def _ticket_for(view: Snapshot, message: MessageRow, holder: int | None, *, stays: bool) -> Ticket:
    policy, has_caller = view.policy(message), message.route == CALLER_ROUTE
    return Ticket(
        str(policy.lock),
        policy.lock_slots,
        message.uid,
        tickets.label_of(message),
        within=" ".join(tickets.enclosing()) if has_caller else "",
        holder=holder if has_caller else None,
        message_id=message.id,
        work_id=message.undo_of or message.id,
        lane=None if stays else _lane_of(message),
    )


def _lane_of(message: MessageRow) -> str:
    return f"{message.route} {message.queue}"


def _take_over(change: UnitOfWork, ticket: Ticket, wanted: Ticket) -> Ticket:
    """The ticket keeps its standing, for whichever message and process now use it."""
    standing = Ticket._fields[Ticket._fields.index("place") :]
    wanted = wanted._replace(**{field: getattr(ticket, field) for field in standing})
    return line.ask_again(change, ticket if wanted == ticket else tickets.save(change, wanted))


def _put_aside(change: UnitOfWork, message: MessageRow, ticket: Ticket) -> Outcome | bool:
    wait = change.policy(message).lock_wait
    due_at = END_OF_TIME if wait is None else ticket.since + micros(wait)
    why = tickets.why_busy(change, ticket.name)
    if due_at <= change.now:
        return _refusal(LOCK_TIMEOUT, f"{why}, and --lock-wait ran out")
    change.move([message], "defer", SCHEDULED, why, due_at=due_at, reason=WAITS_FOR_LOCK)
    return False


def _refusal(fault: str, reason: str) -> Outcome:
    return Outcome(outcomes.REJECTED, fault, reason=reason)


def review_later(change: UnitOfWork, ids: Iterable[int]) -> None:
    """Frees, before the commit, what these messages no longer need."""
    for message_id in ids:
        change.before_commit(_review, message_id)


def _review(change: UnitOfWork, ids: list[int]) -> None:
    line.guard(change)
    for batch in batches(ids):
        own = "message_id = ANY(?) OR work_id = ANY(?) ORDER BY name, place"
        found = tickets.select(change, own, batch, batch)
        line.leave(change, [ticket for ticket in found if not _is_needed(change, ticket)])
        # One that has moved must no longer stand for the others of its old queue.
        for ticket in tickets.select(change, own, batch, batch):
            if ticket.lane and not ticket.is_held:
                line.change_lane(change, ticket, _lane_of(change.message(ticket.message_id or 0)))


def _is_needed(change: UnitOfWork, ticket: Ticket) -> bool:
    assert ticket.work_id
    unfinished = "id = ? AND finished_at IS NULL"
    found = change.messages(unfinished, (ticket.message_id,))
    # A call by the same name may have resumed it with another lock.
    message = next((m for m in found if change.policy(m).lock == ticket.name), None)
    if not ticket.is_held:
        return message is not None
    # A command that was cancelled has yet to stop.
    if change.sql.value("SELECT 1 FROM reliq_lingering WHERE message_id = ?", (ticket.message_id,)):
        return True
    if message is None:
        return undos.are_under_way(change, ticket.work_id)
    if message.blocked and not message.undo_of:  # Those ahead in its group may need the lock.
        return False
    if message.state in IN_PROGRESS or message.route == CALLER_ROUTE:
        return True
    if message.undo_of:  # The call that tried it will not try again.
        return not message.attempts or change.features.has_worker(change, message)
    return bool(step_rows.with_steps(change, [message]))


def worth_waiting_for(view: Snapshot, is_served: Callable[[MessageRow], bool]) -> str | None:
    """Why a served message waits, if its lock is in hands that are at work on it.

    On PostgreSQL the lock can pass on between two statements, even to a message that this tick
    has just missed. So one that is called counts too, and each question is a single statement.
    """
    firsts = """SELECT min(message_id) FROM reliq_locks WHERE state = 'waiting'
                AND holder + 0 IS NULL GROUP BY name, coalesce(lane, owner)
                UNION ALL SELECT message_id FROM reliq_locks
                WHERE due_at IS NOT NULL AND holder + 0 IS NULL"""
    is_at_work = f"""SELECT 1 FROM reliq_locks WHERE name = ? AND {tickets.NOT_WAITING} AND (
        state = 'called' OR state = 'held'
        AND EXISTS (SELECT 1 FROM reliq_holders WHERE token = {line.AT_WORK})) LIMIT 1"""
    ids = [message_id for (message_id,) in view.sql.rows(firsts)]
    waiting = [m for batch in batches(ids) for m in view.messages("id = ANY(?)", (batch,))]
    for name in sorted({str(view.policy(m).lock) for m in waiting if is_served(m)}):
        if view.sql.value(is_at_work, (name,)):
            return tickets.why_busy(view, name)
    return None
