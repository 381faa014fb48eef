"""Keeping an earlier script from going on, or being undone, on top of later work.

For each lock of one slot, `reliq_lock_turns` has the work that last started under it, and the
scripts that have been allowed to go out of order since.
"""

from collections.abc import Sequence

from reliq_store.features.locks import line, tickets
from reliq_store.features.locks.tickets import Ticket
from reliq_store.features.steps import step_rows
from reliq_store.model.rows import MessageRow
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

_LAST = "SELECT work_id, label, excused FROM reliq_lock_turns WHERE name = ?"


def note_start(change: UnitOfWork, ticket: Ticket) -> None:
    own, excused = str(ticket.work_id), []
    for _, _, ids in change.sql.rows(_LAST, (ticket.name,)):
        # Those that were excused together stay so. Any other work is news to them.
        excused = [each for each in ids.split() if each != own] if own in ids.split() else []
    change.sql.run(
        """INSERT INTO reliq_lock_turns VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE
           SET work_id = excluded.work_id, label = excluded.label, excused = excluded.excused""",
        (ticket.name, ticket.work_id, ticket.label, " ".join(excused)),
    )


def is_inside_work(view: Snapshot, name: str) -> bool:
    """What a message does under its lock is part of its turn. A `lock` has no turn of its own."""
    return any(ticket.work_id for ticket in tickets.around_this_process(view, name))


def why_too_late(view: Snapshot, message: MessageRow) -> str | None:
    """For a script that is to be resumed or undone, or for one of its undos."""
    policy, own = view.policy(message), message.undo_of or message.id
    if not policy.lock or policy.lock_slots > 1:
        return None
    for last, label, excused in view.sql.rows(_LAST, (policy.lock,)):
        if last == own or str(own) in excused.split():
            return None
        has_begun = message.undo_of or step_rows.select(view, "message_id = ? LIMIT 1", own)
        if has_begun and not is_inside_work(view, policy.lock):
            since = f"{label} has started under lock {quoted(policy.lock)} since"
            return f"{since}; --out-of-order goes ahead anyway"
    return None


def excuse(change: UnitOfWork, messages: Sequence[MessageRow]) -> None:
    """They may follow the work that has started so far, but none that starts later."""
    for message in (each for each in messages if each.has_lock):
        if why_too_late(change, message):
            line.guard(change)
            query = "UPDATE reliq_lock_turns SET excused = excused || ? WHERE name = ?"
            own = message.undo_of or message.id
            change.sql.run(query, (f" {own}", change.policy(message).lock))
