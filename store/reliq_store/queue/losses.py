"""Messages that were deleted without having succeeded.

Each is remembered for a while. So one that has gone since a recent look, and is not among them, is
known to have succeeded, and a success need leave nothing behind.
"""

from reliq_store.model import limits
from reliq_store.model.states import Failure
from reliq_store.model.times import SECOND
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

KEPT_FOR = 24 * 3600 * SECOND


def record(change: UnitOfWork, ids: list[int]) -> None:
    """Call it just before deleting the messages."""
    query = """INSERT INTO reliq_losses SELECT id, CASE state WHEN 'staged' THEN 1 ELSE 0 END, ?
               FROM reliq_messages WHERE id = ANY(?) AND state || '' <> 'done'"""
    if change.sql.run(query, (change.now, ids)):
        forget_old(change)  # A store that only `retry` uses has no worker to do it.


def forget_old(change: UnitOfWork) -> bool:
    """True if there may be more."""
    query = """DELETE FROM reliq_losses WHERE id IN
               (SELECT id FROM reliq_losses WHERE at <= ?
                ORDER BY at LIMIT ? FOR UPDATE SKIP LOCKED)"""
    return change.sql.run(query, (change.now - KEPT_FOR, limits.BATCH)) == limits.BATCH


def among(view: Snapshot, ids: list[int]) -> dict[int, Failure]:
    query = "SELECT id, was_staged FROM reliq_losses WHERE id = ANY(?) ORDER BY id"
    rows = view.sql.rows(query, (ids,)) if ids else []
    return {lost: "rolled back" if was_staged else "discarded" for lost, was_staged in rows}
