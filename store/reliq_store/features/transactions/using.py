"""Taking up a transaction. One that turns out to be over, or doomed, is rolled back and refused."""

from reliq_store import lazy
from reliq_store.features.transactions.tx_rows import COMMITTED, ROLLED_BACK, TransactionRow, find
from reliq_store.model.errors import Conflict, RolledBack
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Abort, Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.features.transactions import rollback


def doomed(tx: TransactionRow, reason: str) -> Abort:
    """Undoes the write that found this out, so the rollback gets a commit of its own."""
    cause = f"{tx.name} was rolled back: {reason}"
    if tx.session is not None:
        cause = f"in session {quoted(tx.session)}, {cause}"
    return Abort(
        RolledBack(cause), lambda change: rollback.roll_back_if_open(change, [(tx.id, reason)])
    )


def require_open(view: Snapshot, tx: TransactionRow) -> TransactionRow:
    if tx.state == COMMITTED:
        raise Conflict(f"{tx.name} is already committed", remedy="begin another, or unset RELIQ_TX")
    if tx.state == ROLLED_BACK:
        # Perhaps by this very write, which the error undoes.
        raise doomed(tx, str(tx.reason))
    if tx.has_lapsed(view.now):
        raise doomed(tx, tx.why_lapsed())
    return tx


def use(change: UnitOfWork, reference: str) -> TransactionRow:
    """The open transaction, locked, to add operations to."""
    return require_open(change, find(change, reference, "FOR UPDATE"))
