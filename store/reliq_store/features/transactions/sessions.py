"""Sessions: names that always stand for one active transaction."""

from reliq_store.features.transactions import tx_rows
from reliq_store.features.transactions.rollback import undo
from reliq_store.features.transactions.tx_rows import TransactionRow
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.text import check_name, quoted
from reliq_store.storage.unit_of_work import UnitOfWork


def check_session_name(name: str) -> str:
    if tx_rows.parse_tx_id(check_name(name, "session name")) is not None:
        raise InvalidInput(
            f"{quoted(name)} looks like a transaction's id", remedy="choose another name"
        )
    return name


def open_session(change: UnitOfWork, name: str, timeout: float | None) -> TransactionRow:
    change.sql.lock([f"session {name}"])
    if change.sql.value("SELECT 1 FROM reliq_sessions WHERE name = ?", (name,)):
        raise Conflict(
            f"session {quoted(name)} is already open", remedy="close it, or choose another name"
        )
    tx = tx_rows.begin(change, timeout, session=name)
    change.sql.insert("reliq_sessions", ("name", "tx_id", "opened_at"), [(name, tx.id, change.now)])
    return tx


def close_session(change: UnitOfWork, name: str) -> None:
    tx = tx_rows.find(change, check_session_name(name), "FOR UPDATE")
    if tx.finished_at is None:
        undo(change, tx, "its session was closed")
    change.sql.run("DELETE FROM reliq_sessions WHERE name = ?", (name,))
    change.log("close", f"session {name}", tx_id=tx.id)
