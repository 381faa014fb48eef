"""A caller's commit of a transaction, which takes more than one write if it is refused."""

from reliq_store.model.errors import OutcomeUnknown, RolledBack
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Change
from reliq_store.transactions import tx_rows as records
from reliq_store.transactions.commit import apply_operations
from reliq_store.transactions.tx_rows import COMMITTED, Transaction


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
