"""Handlers that still run after an ack, a nack, a cancel or a suspension has ended their attempt.

Until one has gone, it keeps its message, its group and its share of the queue's concurrency. It
lasts until its holder reports how the handler ended, or lapses.
"""

from collections.abc import Sequence

from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import HOLDER_EXPIRY, MessageRow
from reliq_store.model.states import RUNNING
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple


class Lingering(NamedTuple):
    """One row of `reliq_lingering`."""

    message_id: int
    token: int | None
    queue: str
    group_id: str | None
    is_cancelled: int
    holder: int | None


def add(
    change: UnitOfWork, endings: Sequence[tuple[MessageRow, Outcome]], *, kills: bool = False
) -> None:
    """Call it before settling attempts that someone other than their holder has ended."""
    running = [(m, outcome) for m, outcome in endings if m.state == RUNNING and m.holder]
    if not running:
        return
    rows = [
        Lingering(m.id, m.token, m.queue, m.group_id, int(must_stop), m.holder)
        for m, must_stop in ((m, kills or o.kind == outcomes.WITHDRAWN) for m, o in running)
    ]
    remove(change, [message for message, _ in running])
    change.sql.insert("reliq_lingering", Lingering._fields, rows)


def remove(change: UnitOfWork, claimed: Sequence[MessageRow]) -> None:
    query = "DELETE FROM reliq_lingering WHERE message_id = ? AND token = ?"
    for message in claimed:
        if change.sql.run(query, (message.id, message.token)):
            change.sql.notify()
            change.features.on_handlers_gone(change, [message.id])


def current(view: Snapshot) -> list[Lingering]:
    """There are never more than there are running handlers, and nearly always none."""
    query = f"SELECT {', '.join(Lingering._fields)} FROM reliq_lingering WHERE {HOLDER_EXPIRY} > ?"
    return [Lingering(*row) for row in view.sql.rows(query, (view.now,))]


def holding_up(message: MessageRow, handlers: Sequence[Lingering]) -> Lingering | None:
    for each in handlers:
        is_same_group = each.group_id and each.group_id == message.group_id
        if is_same_group or each.message_id in (message.id, message.undo_of):
            return each
    return None


def forget(change: UnitOfWork, holder: int) -> None:
    if rows := change.sql.rows(
        "SELECT message_id FROM reliq_lingering WHERE holder = ?", (holder,)
    ):
        change.sql.run("DELETE FROM reliq_lingering WHERE holder = ?", (holder,))
        change.sql.notify()
        change.features.on_handlers_gone(change, [message_id for (message_id,) in rows])
