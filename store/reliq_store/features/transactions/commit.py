"""Committing: everything that was staged takes effect at once, or nothing does."""

import os
from collections.abc import Sequence
from itertools import groupby

from reliq_store.features.transactions import tx_rows, using
from reliq_store.features.transactions.rollback import drop_staged
from reliq_store.features.transactions.statements import decode_parameters
from reliq_store.features.transactions.tx_rows import (
    COMMITTED,
    MARKED_ROLLBACK,
    NESTED_VARIABLE,
    Operation,
    TransactionRow,
)
from reliq_store.features.transactions.using import doomed
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict, NotFound, OutcomeUnknown, RolledBack
from reliq_store.model.outcomes import Outcome
from reliq_store.model.states import DONE
from reliq_store.model.text import storable
from reliq_store.queue import admission, receipts
from reliq_store.queue.receipts import Target
from reliq_store.queue.settle import interrupt, settle
from reliq_store.storage.backend import StatementFailed
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork, batches


def stage_acks(
    change: UnitOfWork, reference: str, targets: Sequence[Target], missing_ok: bool
) -> None:
    tx = using.use(change, reference)
    found = receipts.acknowledgeable(change, targets, missing_ok, tx.id)
    acks = [Operation("ack", message.queue, message.id, target.token) for message, target in found]
    tx_rows.add_operations(change, tx, acks)


def apply_operations(change: UnitOfWork, tx: TransactionRow) -> None:
    """Commits a locked transaction, or raises RolledBack, which undoes the whole write."""
    using.require_open(change, tx)
    if tx.state == MARKED_ROLLBACK:
        raise doomed(tx, str(tx.reason))
    # A nested atomic that the caller itself runs inside does not count as unfinished.
    if set((tx.nested or "").split()) - set(os.environ.get(NESTED_VARIABLE, "").split()):
        raise doomed(tx, "a nested atomic was killed, or is still running")
    operations = tx_rows.operations_of(change, tx)
    _run_sql(change, tx, [op for op in operations if op.kind == "sql"])
    # What was received finishes first, so that a successor can take over its key or ack id.
    acknowledged = Outcome(outcomes.ACKNOWLEDGED)
    for ids in batches(tx_rows.message_ids(operations, "receive")):
        settle(change, [(message, acknowledged) for message in change.locked(ids)])
    _apply_acks(change, tx, [op for op in operations if op.kind == "ack"])
    for ids in batches(tx_rows.message_ids(operations, "enqueue")):
        _publish(change, tx, ids)
    drop_staged(change, tx, operations, "on-rollback")
    tx_rows.close(change, tx, COMMITTED)


def _apply_acks(change: UnitOfWork, tx: TransactionRow, acks: list[Operation]) -> None:
    acknowledged = Outcome(outcomes.ACKNOWLEDGED)
    targets = list(dict.fromkeys(Target(op.message_id or 0, op.token) for op in acks))
    for batch in batches(targets):
        change.write_journal()  # It tells which transaction finished a message.
        try:
            found = [m for m, _ in receipts.acknowledgeable(change, batch, False, tx.id)]
        except (Conflict, NotFound) as error:
            raise doomed(tx, f"a staged ack no longer holds: {error}") from None
        for done in (message for message in found if message.state == DONE):
            if (other := receipts.finishing_transaction(change, done)) != tx.id:
                raise doomed(tx, f"tx-{other} has already acknowledged message {done.id}")
        change.acting_for = tx.id
        interrupt(change, [(m, acknowledged) for m in found if m.state != DONE])
        change.acting_for = None


def _run_sql(change: UnitOfWork, tx: TransactionRow, operations: list[Operation]) -> None:
    if not operations:
        return
    statements = [(str(op.statement), decode_parameters(str(op.parameters))) for op in operations]
    try:
        change.sql.run_user_sql(statements)
    except StatementFailed as failure:
        raise doomed(tx, storable(f"a staged statement failed: {failure}")) from None


def _publish(change: UnitOfWork, tx: TransactionRow, ids: list[int]) -> None:
    for queue, same_queue in groupby(change.locked(ids), lambda message: message.queue):
        staged = list(same_queue)
        refusals = admission.screen(change, staged, queue)
        for message, reason, is_duplicate in refusals:
            if not is_duplicate:
                raise doomed(tx, f"message {message.id} can't be sent: {reason}")
        settle(
            change, [(r.message, Outcome(outcomes.WITHDRAWN, reason=r.reason)) for r in refusals]
        )
        admission.admit(change, [m for m in staged if m.finished_at is None], "publish")


def commit(database: Database, reference: str, owner: int | None = None) -> None:
    # A session moves on, so the id is pinned first: it is what settles an unknown result.
    tx = database.read(tx_rows.find, reference)
    try:
        try:
            database.write(_commit, tx, owner)
        except RolledBack:
            if not database.write(_continue_after_refusal, tx):
                raise
    except OutcomeUnknown as error:
        raise OutcomeUnknown(str(error), remedy=f"reliq commit {tx.name} finds out") from error


def _lock(change: UnitOfWork, tx: TransactionRow) -> TransactionRow:
    """Its session first, as those who stage work in it do, or the two would deadlock."""
    if tx.session is not None:
        change.sql.value("SELECT 1 FROM reliq_sessions WHERE name = ? FOR UPDATE", (tx.session,))
    return tx_rows.load(change, tx.id, "FOR UPDATE")


def _commit(change: UnitOfWork, pinned: TransactionRow, owner: int | None) -> None:
    tx = _lock(change, pinned)
    if tx.state != COMMITTED:
        if tx.finished_at is None and not tx.has_lapsed(change.now):
            tx_rows.require_owner(tx, owner)
        apply_operations(change, tx._replace(expires_at=None) if owner else tx)
        tx_rows.continue_session(change, tx)


def _continue_after_refusal(change: UnitOfWork, pinned: TransactionRow) -> bool:
    """True if another caller's commit went through before the rollback could."""
    tx = _lock(change, pinned)
    tx_rows.continue_session(change, tx)
    return tx.state == COMMITTED
