"""A caller's commit of a transaction, which takes more than one write if it is refused."""

from reliq_store.model.errors import OutcomeUnknown, RolledBack
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.transactions import tx_rows
from reliq_store.transactions.commit import apply_operations
from reliq_store.transactions.tx_rows import COMMITTED, TransactionRow


def commit(database: Database, reference: str, owner: int | None = None) -> None:
    # A session moves on, so the id is pinned first: it is what settles an unknown result.
    tx = database.read(tx_rows.find, reference)
    try:
        try:
            database.write(_commit, tx, owner)
        except RolledBack:
            if not database.write(_move_on, tx):
                raise
    except OutcomeUnknown as error:
        raise OutcomeUnknown(f"{error}; reliq commit {tx.name} finds out") from error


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


def _move_on(change: UnitOfWork, pinned: TransactionRow) -> bool:
    """After a refusal. True if another caller's commit went through before the rollback could."""
    tx = _lock(change, pinned)
    tx_rows.continue_session(change, tx)
    return tx.state == COMMITTED
