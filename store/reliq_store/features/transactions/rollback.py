"""Rolling back: sends are dropped, receives return, and compensations are queued."""

from collections.abc import Sequence
from itertools import groupby

from reliq_store.features.transactions import tx_rows
from reliq_store.features.transactions.tx_rows import (
    COMMITTED,
    ROLLED_BACK,
    Operation,
    TransactionRow,
)
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.queue import admission
from reliq_store.queue.removal import remove
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import UnitOfWork, batches

EXPIRED = "finished_at IS NULL AND expires_at <= ? ORDER BY expires_at LIMIT 20"


def rollback(
    change: UnitOfWork,
    reference: str,
    *,
    after: float = 0,
    if_active: bool = False,
    owner: int | None = None,
    reason: str = "rollback was called",
) -> list[int]:
    """Returns the ids of its compensations, in the order in which they run."""
    tx = tx_rows.find(change, reference, "FOR UPDATE")
    if tx.state == COMMITTED:
        if if_active:
            return []
        raise Conflict(f"{tx.name} is already committed, so it can't be rolled back")
    if tx.finished_at is None:
        lapsed = tx.has_lapsed(change.now) and owner is None
        if not lapsed:
            tx_rows.require_owner(tx, owner)
        undo(change, tx, tx.why_lapsed() if lapsed else tx.reason or reason, after)
    tx_rows.continue_session(change, tx)
    return tx_rows.message_ids(tx_rows.operations_of(change, tx), "on-rollback")[::-1]


def undo(change: UnitOfWork, tx: TransactionRow, reason: str, after: float = 0) -> None:
    """Rolls back a locked, open transaction."""
    operations = tx_rows.operations_of(change, tx)
    drop_staged(change, tx, operations, "enqueue")
    outcome = Outcome(outcomes.FAILED, "rollback", delay=after, reason=reason)
    for ids in batches(tx_rows.message_ids(operations, "receive")):
        settle(change, [(message, outcome) for message in change.locked(ids)])
    for ids in batches(tx_rows.message_ids(operations, "on-rollback")[::-1]):
        group_id = f"the compensations of {tx.name}"
        change.sql.run("UPDATE reliq_messages SET group_id = ? WHERE id = ANY(?)", (group_id, ids))
        admission.admit(change, change.locked(ids)[::-1], "publish")
    tx_rows.close(change, tx, ROLLED_BACK, reason)


def drop_staged(
    change: UnitOfWork,
    tx: TransactionRow,
    operations: Sequence[Operation],
    kind: tx_rows.OperationKind,
) -> None:
    for queue, same_queue in groupby(
        (op for op in operations if op.kind == kind), lambda o: o.queue
    ):
        for ids in batches(tx_rows.message_ids(list(same_queue), kind)):
            remove(change, ids, keep_journal=True)
            change.log_messages("drop", str(queue), ids, "dropped", None, tx.id)


def roll_back_if_open(change: UnitOfWork, ids_and_reasons: list[tuple[int, str]]) -> None:
    for tx_id, reason in ids_and_reasons:
        for tx in tx_rows.select(change, "id = ? AND finished_at + 0 IS NULL FOR UPDATE", (tx_id,)):
            undo(change, tx, reason)


def roll_back_idle(change: UnitOfWork) -> list[MessageRow] | None:
    """As a timer, which names no message that it fails."""
    idle = tx_rows.select(change, f"{EXPIRED} FOR UPDATE SKIP LOCKED", (change.now,))
    for tx in idle:
        undo(change, tx, tx.why_lapsed())
    return [] if idle else None


def roll_back_held(change: UnitOfWork, holder: int) -> bool:
    """False if another commit has one locked, which must hold up no sweep."""
    held = "finished_at IS NULL AND holder = ?"
    for tx in tx_rows.select(change, f"{held} FOR UPDATE SKIP LOCKED", (holder,)):
        undo(change, tx, tx.why_lapsed())
    return not tx_rows.select(change, held, (holder,))
