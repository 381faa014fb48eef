"""Ending or extending an attempt from outside it: ack, nack, extend and cancel."""

from collections.abc import Sequence

from reliq_store import lazy
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Batch
from reliq_store.model.states import CANCELLED, DONE, IN_TRANSACTION, RUNNING, WAITING
from reliq_store.model.times import micros
from reliq_store.queue.next_state import is_at_most_once
from reliq_store.queue.receipts import Target, acknowledgeable, find, refuse_if_in_transaction
from reliq_store.queue.settle import interrupt
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.features.locks import order
    from reliq_store.features.steps import undos


def ack(change: UnitOfWork, targets: Sequence[Target], missing_ok: bool = False) -> None:
    outcome = Outcome(outcomes.ACKNOWLEDGED)
    interrupt(change, [(r, outcome) for r, _ in acknowledgeable(change, targets, missing_ok)])


def nack(change: UnitOfWork, target: Target, outcome: Outcome) -> MessageRow:
    """Ends the attempt with a failure or a snooze."""
    message = find(change, target)
    if message.state not in (RUNNING, WAITING):
        refuse_if_in_transaction(message)
        raise Conflict(f"message {message.id} is {message.state}, so it has no attempt to fail")
    if outcome.kind == outcomes.SNOOZED and is_at_most_once(message, change.policy(message)):
        raise Conflict(f"message {message.id} is at-most-once, so it can't be snoozed to run again")
    interrupt(change, [(message, outcome)])
    return message


def extend(change: UnitOfWork, target: Target, seconds: float) -> None:
    message = find(change, target)
    if message.state != RUNNING:
        refuse_if_in_transaction(message)
        raise Conflict(f"message {message.id} is {message.state}, so it has no lease to extend")
    change.catch_up()
    due_at = change.now + micros(seconds)
    change.sql.run("UPDATE reliq_messages SET due_at = ? WHERE id = ?", (due_at, message.id))


def cancel(
    change: UnitOfWork,
    messages: list[MessageRow],
    *,
    undo: bool = False,
    out_of_order: bool = False,
) -> Batch:
    locked = order.under_locks(change, [m for m in messages if undo and not m.undo_of])
    if out_of_order:
        order.excuse(change, locked)
    too_late = {m.id: why for m in locked if (why := order.why_too_late(change, m))}
    messages = [message for message in messages if message.id not in too_late]
    done = {
        r.id for r in messages if r.state == DONE and not (undo and undos.has_any(change, r.id))
    }
    why = "it is already done" + (", and has no step to undo" if undo else "")
    messages, skipped = [r for r in messages if r.id not in done], [(i, why) for i in done]
    skipped += [(r.id, f"it is in tx-{r.tx_id}") for r in messages if r.state in IN_TRANSACTION]
    willing = [r for r in messages if r.state not in (CANCELLED, *IN_TRANSACTION)]
    interrupt(change, [(message, Outcome(outcomes.WITHDRAWN)) for message in willing])
    if undo:
        willing = [message for message in messages if message.state == CANCELLED]
        undos.undo(change, willing)
    return Batch([message.id for message in willing], sorted([*skipped, *too_late.items()]))
