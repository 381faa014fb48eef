"""Finding, beginning and adding to transactions."""

import re
from collections.abc import Sequence
from typing import Final, Literal

from reliq_store.model import limits
from reliq_store.model.errors import Conflict, InvalidInput, NotFound
from reliq_store.model.rows import HOLDER_EXPIRY
from reliq_store.model.text import quoted
from reliq_store.model.times import SECOND, format_duration, micros
from reliq_store.queue import holders
from reliq_store.queue.holders import Holder
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

TransactionState = Literal["active", "marked-rollback", "committed", "rolled-back"]
OperationKind = Literal["enqueue", "receive", "ack", "sql", "on-rollback"]

ACTIVE: Final = "active"
MARKED_ROLLBACK: Final = "marked-rollback"
COMMITTED: Final = "committed"
ROLLED_BACK: Final = "rolled-back"
NESTED_VARIABLE = "RELIQ_NESTED"  # the tokens of the joined atomics that a process is inside
DEFAULT_TIMEOUT = 300.0


class TransactionRow(NamedTuple):
    """One row of `reliq_transactions`."""

    id: int
    state: TransactionState
    reason: str | None
    session: str | None
    holder: int | None  # of the `atomic` that began it
    claim: int | None  # the token of the exactly-once attempt that it is for
    actor: str
    operations: int
    timeout: int | None
    created_at: int
    expires_at: int | None  # its holder's, if it has one
    finished_at: int | None
    nested: str | None = None  # a token for each `atomic` that has joined it and not yet ended

    @property
    def name(self) -> str:
        return f"tx-{self.id}"

    @property
    def owner(self) -> int | None:
        """The token of whoever alone may end it."""
        return self.holder or self.claim

    def has_lapsed(self, now: int) -> bool:
        return self.finished_at is None and self.expires_at is not None and self.expires_at <= now

    def why_lapsed(self) -> str:
        if self.owner is not None:
            return f"its owner, {self.actor}, stopped renewing it"
        return f"it was idle past its timeout of {format_duration((self.timeout or 0) / SECOND)}"


_COLUMNS = ", ".join(TransactionRow._fields).replace(
    "expires_at", f"coalesce(expires_at, {HOLDER_EXPIRY})"
)


class Operation(NamedTuple):
    kind: OperationKind
    queue: str | None = None
    message_id: int | None = None
    token: int | None = None  # of an ack's receipt
    statement: str | None = None
    parameters: str | None = None


def parse_tx_id(reference: str) -> int | None:
    """None for anything else, such as a session's name."""
    match = re.fullmatch(r"tx-([0-9]{1,18})", reference)
    return int(match[1]) if match else None


def select(
    view: Snapshot, condition: str, parameters: Sequence[object] = ()
) -> list[TransactionRow]:
    query = f"SELECT {_COLUMNS} FROM reliq_transactions WHERE {condition}"
    return [TransactionRow(*row) for row in view.sql.rows(query, parameters)]


def load(view: Snapshot, tx_id: int, locking: str = "") -> TransactionRow:
    found = select(view, f"id = ? {locking}", (tx_id,))
    if not found:
        raise NotFound(
            f"there is no transaction tx-{tx_id}", remedy="reliq tx list shows what there is"
        )
    return found[0]


def find(view: Snapshot, reference: str, locking: str = "") -> TransactionRow:
    """By its id, or as a session's current one."""
    tx_id = parse_tx_id(reference)
    if tx_id is None:
        query = f"SELECT tx_id FROM reliq_sessions WHERE name = ? {locking}"
        tx_id = view.sql.value(query, (reference,))
    if tx_id is None:
        raise NotFound(
            f"{quoted(reference)} is not a transaction or an open session",
            remedy="check --tx and RELIQ_TX, or see reliq session list",
        )
    return load(view, tx_id, locking)


def begin(
    change: UnitOfWork,
    timeout: float | None,
    *,
    holder: Holder | None = None,
    claim: int | None = None,
    session: str | None = None,
) -> TransactionRow:
    (tx_id,) = change.sql.new_ids("reliq_transactions", 1)
    limit = None if timeout is None else micros(timeout)
    # A session's clock starts with its first operation.
    expires_at = None if limit is None or session or holder else change.now + limit
    if holder:
        holder.hold(change)
    owners = (holder.token if holder else None, claim)
    tx = TransactionRow(
        tx_id, ACTIVE, None, session, *owners, change.actor, 0, limit, change.now, expires_at, None
    )
    change.sql.insert("reliq_transactions", TransactionRow._fields, [tx])
    change.log("begin", session and f"session {session}", state=ACTIVE, tx_id=tx_id)
    return tx


def require_owner(tx: TransactionRow, owner: int | None) -> None:
    if tx.owner is not None and tx.owner != owner:
        raise Conflict(
            f"{tx.name} belongs to {tx.actor}, which ends it by its command's exit status"
        )


def add_operations(change: UnitOfWork, tx: TransactionRow, operations: Sequence[Operation]) -> None:
    """Also counts as activity, which puts off the timeout."""
    total = tx.operations + len(operations)
    check_size(total)
    if operations:
        rows = [(tx.id, n, *operation) for n, operation in enumerate(operations, tx.operations + 1)]
        change.sql.insert("reliq_operations", ("tx_id", "position", *Operation._fields), rows)
    expires_at = before = None if tx.holder else tx.expires_at
    if tx.timeout is not None and not tx.holder and (total or not tx.session):
        expires_at = max(expires_at or 0, change.now + tx.timeout)
    if operations or expires_at != before:
        change.sql.run(
            "UPDATE reliq_transactions SET operations = ?, expires_at = ? WHERE id = ?",
            (total, expires_at, tx.id),
        )


def check_size(operations: int) -> None:
    if operations > limits.OPERATIONS_PER_TRANSACTION:
        raise InvalidInput(
            "a transaction holds at most 100,000 operations", remedy="commit it in parts"
        )


def operations_of(view: Snapshot, tx: TransactionRow) -> list[Operation]:
    if not tx.operations:
        return []
    query = f"SELECT {', '.join(Operation._fields)} FROM reliq_operations WHERE tx_id = ?"
    return [Operation(*row) for row in view.sql.rows(f"{query} ORDER BY position", (tx.id,))]


def message_ids(operations: Sequence[Operation], kind: OperationKind) -> list[int]:
    return [op.message_id for op in operations if op.kind == kind and op.message_id is not None]


def close(
    change: UnitOfWork, tx: TransactionRow, state: TransactionState, reason: str | None = None
) -> None:
    change.sql.run(
        "UPDATE reliq_transactions SET state = ?, reason = ?, finished_at = ? WHERE id = ?",
        (state, reason, change.now, tx.id),
    )
    change.log("commit" if state == COMMITTED else "rollback", reason, state=state, tx_id=tx.id)
    if tx.holder:
        holders.release(change, tx.holder)


def continue_session(change: UnitOfWork, tx: TransactionRow) -> None:
    """Gives the session its next transaction, if this one, which has ended, was its current one."""
    if tx.session is None:
        return
    query = "SELECT 1 FROM reliq_sessions WHERE name = ? AND tx_id = ? FOR UPDATE"
    if change.sql.value(query, (tx.session, tx.id)):
        successor = begin(change, tx.timeout and tx.timeout / SECOND, session=tx.session)
        query = "UPDATE reliq_sessions SET tx_id = ? WHERE name = ?"
        change.sql.run(query, (successor.id, tx.session))
