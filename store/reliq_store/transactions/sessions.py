"""Sessions: names that always stand for one active transaction."""

from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.text import check_name, quoted
from reliq_store.storage.unit_of_work import Change, Snapshot
from reliq_store.transactions import tx_rows as records
from reliq_store.transactions.rollback import undo
from reliq_store.transactions.tx_rows import Transaction


def check_session_name(name: str) -> str:
    if records.parse_tx_id(check_name(name, "session name")) is not None:
        raise InvalidInput(f"{quoted(name)} looks like a transaction's id; choose another name")
    return name


def open_session(change: Change, name: str, timeout: float | None) -> Transaction:
    change.sql.lock([f"session {name}"])
    if change.sql.value("SELECT 1 FROM reliq_sessions WHERE name = ?", (name,)):
        raise Conflict(f"session {quoted(name)} is already open; close it, or choose another name")
    tx = records.begin(change, timeout, session=name)
    change.sql.insert("reliq_sessions", ("name", "tx_id", "opened_at"), [(name, tx.id, change.now)])
    return tx


def close_session(change: Change, name: str) -> None:
    tx = records.find(change, check_session_name(name), "FOR UPDATE")
    if tx.finished_at is None:
        undo(change, tx, "its session was closed")
    change.sql.run("DELETE FROM reliq_sessions WHERE name = ?", (name,))
    change.log("close", f"session {name}", tx_id=tx.id)


def current_transactions(view: Snapshot) -> list[Transaction]:
    return records.select(view, "id IN (SELECT tx_id FROM reliq_sessions) ORDER BY session")
