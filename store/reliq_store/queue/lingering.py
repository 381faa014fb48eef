"""Handlers that still run after an ack, a nack, a cancel or a suspension has ended their attempt.

Until one has gone, it keeps its message, its group and its share of the queue's concurrency. Its
worker renews it like a lease, and removes it on reporting how the handler ended.
"""

from collections.abc import Sequence
from typing import NamedTuple

from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import RUNNING
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork


class Lingering(NamedTuple):
    """One row of `reliq_lingering`."""

    message_id: int
    token: int | None
    queue: str
    group_id: str | None
    is_cancelled: int
    due_at: int


def add(
    change: UnitOfWork, endings: Sequence[tuple[MessageRow, Outcome]], *, kills: bool = False
) -> None:
    """Call it before settling attempts that someone other than their worker has ended."""
    running = [(m, outcome) for m, outcome in endings if m.state == RUNNING and m.handler]
    if not running:
        return
    rows = [
        Lingering(m.id, m.token, m.queue, m.line, int(must_stop), m.due_at or 0)
        for m, must_stop in ((m, kills or o.kind == outcomes.WITHDRAWN) for m, o in running)
    ]
    remove(change, [message for message, _ in running])
    change.sql.insert("reliq_lingering", Lingering._fields, rows)


def remove(change: UnitOfWork, claimed: Sequence[MessageRow]) -> None:
    query = "DELETE FROM reliq_lingering WHERE message_id = ? AND token = ?"
    for message in claimed:
        if change.sql.run(query, (message.id, message.token)):
            change.sql.notify()


def renew(change: UnitOfWork, tokens: list[int], due_at: int) -> None:
    query = "UPDATE reliq_lingering SET due_at = ? WHERE token = ANY(?) AND due_at < ?"
    change.sql.run(query, (due_at, tokens, due_at))


def current(view: Snapshot) -> list[Lingering]:
    """There are never more than there are running handlers, and nearly always none."""
    query = f"SELECT {', '.join(Lingering._fields)} FROM reliq_lingering WHERE due_at > ?"
    return [Lingering(*row) for row in view.sql.rows(query, (view.now,))]


def undo_group(message_id: int) -> str:
    return f"the undos of message {message_id}"


def holding_up(message: MessageRow, handlers: Sequence[Lingering]) -> Lingering | None:
    for each in handlers:
        if each.message_id == message.id or (each.group_id and each.group_id == message.line):
            return each
        if message.group_name and message.group_name == undo_group(each.message_id):
            return each
    return None


def forget_lapsed(change: UnitOfWork) -> None:
    change.sql.run("DELETE FROM reliq_lingering WHERE due_at <= ?", (change.now,))
