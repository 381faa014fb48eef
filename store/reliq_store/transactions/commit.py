"""Committing: everything that was staged takes effect at once, or nothing does."""

import json
from collections.abc import Sequence
from itertools import groupby

from reliq_store import model
from reliq_store.backends.base import StatementFailed
from reliq_store.change import Change, batches
from reliq_store.database import Database
from reliq_store.errors import Conflict, NotFound, OutcomeUnknown, RolledBack
from reliq_store.messages import admission, receipts
from reliq_store.messages.receipts import Target
from reliq_store.messages.settle import settle
from reliq_store.model import Outcome
from reliq_store.text import storable
from reliq_store.transactions import records
from reliq_store.transactions.records import (
    COMMITTED,
    MARKED_ROLLBACK,
    Doomed,
    Operation,
    Transaction,
)
from reliq_store.transactions.rollback import drop_staged


def stage_acks(change: Change, reference: str, targets: Sequence[Target], missing_ok: bool) -> None:
    tx = records.use(change, reference)
    found = receipts.acknowledgeable(change, targets, missing_ok, tx.id)
    acks = [Operation("ack", record.queue, record.id, target.token) for record, target in found]
    records.add_operations(change, tx, acks)


def commit(database: Database, reference: str, owner: int | None = None) -> None:
    # A session moves on, so the id is pinned first: it is what settles an unknown result.
    tx = database.read(records.find, reference)
    try:
        try:
            database.write(_commit, tx, owner)
        except RolledBack:
            if not database.write(_move_on, tx):
                raise
    except OutcomeUnknown as error:
        raise OutcomeUnknown(f"{error}; reliq commit {tx.name} finds out") from error


def _lock(change: Change, tx: Transaction) -> Transaction:
    """Its session first, as those who stage work in it do, or the two would deadlock."""
    if tx.session is not None:
        change.sql.value("SELECT 1 FROM reliq_sessions WHERE name = ? FOR UPDATE", (tx.session,))
    return records.load(change, tx.id, "FOR UPDATE")


def _commit(change: Change, pinned: Transaction, owner: int | None) -> None:
    tx = _lock(change, pinned)
    if tx.state != COMMITTED:
        if tx.finished_at is None and not tx.has_lapsed(change.now):
            records.require_owner(tx, owner)
        apply_operations(change, tx._replace(expires_at=None) if owner else tx)
        records.continue_session(change, tx)


def _move_on(change: Change, pinned: Transaction) -> bool:
    """After a refusal. True if another caller's commit went through before the rollback could."""
    tx = _lock(change, pinned)
    records.continue_session(change, tx)
    return tx.state == COMMITTED


def apply_operations(change: Change, tx: Transaction) -> None:
    """Commits a locked transaction, or raises RolledBack, which undoes the whole write."""
    records.require_open(change, tx)
    if tx.state == MARKED_ROLLBACK:
        raise Doomed(tx, str(tx.reason))
    operations = records.operations_of(change, tx)
    _run_sql(change, tx, [op for op in operations if op.kind == "sql"])
    # What was received finishes first, so that a successor can take over its key or ack id.
    acknowledged = Outcome(model.ACKNOWLEDGED)
    for ids in batches(records.message_ids(operations, "receive")):
        settle(change, [(record, acknowledged) for record in change.locked(ids)])
    acks = [Target(op.message_id or 0, op.token) for op in operations if op.kind == "ack"]
    try:
        for targets in batches(acks):
            found = receipts.acknowledgeable(change, targets, False, tx.id)
            settle(change, [(record, acknowledged) for record, _ in found])
    except (Conflict, NotFound) as error:
        raise Doomed(tx, f"a staged ack no longer holds: {error}") from None
    for ids in batches(records.message_ids(operations, "enqueue")):
        _publish(change, tx, ids)
    drop_staged(change, tx, operations, "on-rollback")
    records.close(change, tx, COMMITTED)


def _run_sql(change: Change, tx: Transaction, operations: list[Operation]) -> None:
    if not operations:
        return
    statements = [(str(op.statement), json.loads(str(op.parameters))) for op in operations]
    try:
        change.sql.run_user_sql(statements)
    except StatementFailed as failure:
        raise Doomed(tx, storable(f"a staged statement failed: {failure}")) from None


def _publish(change: Change, tx: Transaction, ids: list[int]) -> None:
    for queue, same_queue in groupby(change.locked(ids), lambda record: record.queue):
        staged = list(same_queue)
        refusals = admission.screen(change, staged, queue)
        for record, reason, is_duplicate in refusals:
            if not is_duplicate:
                raise Doomed(tx, f"message {record.id} can't be sent: {reason}")
        settle(change, [(r.record, Outcome(model.WITHDRAWN, reason=r.reason)) for r in refusals])
        admission.admit(change, [r for r in staged if r.finished_at is None], "publish")
