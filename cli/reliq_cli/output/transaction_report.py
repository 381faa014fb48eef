"""Transactions and sessions, as they are shown."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from reliq_cli.output import reports, streams
from reliq_cli.output.reports import fields, moment, paragraph
from reliq_cli.output.tables import Column, Listing, field
from reliq_store.features.transactions.tx_rows import Operation, TransactionRow
from reliq_store.model.dates import format_time
from reliq_store.model.times import SECOND, format_duration, relative

_FIELDS = ("state", "operations", "timeout", "created_at", "expires_at", "finished_at", "reason")
_EXPIRES = Column("expires", lambda row: row["_expires"])
_REASON = field("reason", flexible=True)

TRANSACTIONS = Listing(
    [
        *map(field, ("id", "state", "session", "operations")),
        Column("begun", lambda row: row["_begun"]),
        _EXPIRES,
        _REASON,
    ],
    ("id", "session", *_FIELDS, "actor"),
    "there are no transactions",
)
SESSIONS = Listing(
    [*map(field, ("name", "tx", "state", "operations")), _EXPIRES, _REASON],
    ("name", "tx", *_FIELDS, "actor"),
    "no session is open",
)


def _expiry(tx: TransactionRow) -> int | None:
    return tx.expires_at if tx.finished_at is None else None


def _document(tx: TransactionRow) -> dict[str, Any]:
    return {
        "id": tx.name,
        "state": tx.state,
        "reason": tx.reason,
        "session": tx.session,
        "actor": tx.actor,
        "timeout": tx.timeout and tx.timeout / SECOND,
        "created_at": format_time(tx.created_at),
        "expires_at": format_time(_expiry(tx)),
        "finished_at": format_time(tx.finished_at),
        "operations": tx.operations,
    }


def transaction_row(tx: TransactionRow, now: int) -> dict[str, Any]:
    expiry = _expiry(tx)
    return _document(tx) | {
        "_begun": relative(tx.created_at, now),
        "_expires": expiry and relative(expiry, now),
    }


def session_row(tx: TransactionRow, now: int) -> dict[str, Any]:
    row = transaction_row(tx, now)
    return {"name": row.pop("session"), "tx": row.pop("id"), **row}


def _operation_document(operation: Operation) -> dict[str, Any]:
    if operation.parameters is None:
        return {"kind": operation.kind, "queue": operation.queue, "id": operation.message_id}
    parameters = json.loads(operation.parameters)
    return {"kind": operation.kind, "statement": operation.statement, "parameters": parameters}


def write_transaction(
    tx: TransactionRow, operations: Sequence[Operation], now: int, *, as_json: bool
) -> None:
    if as_json:
        streams.write_json(_document(tx) | {"operations": [*map(_operation_document, operations)]})
        return
    reason = paragraph(f"Because {tx.reason}.", "  ") if tx.reason else []
    facts = [
        ("session", tx.session),
        ("begun", moment(tx.created_at, now)),
        ("owner" if tx.owner else "by", tx.actor),
        ("timeout", format_duration(tx.timeout / SECOND) if tx.timeout else None),
        ("expires", moment(_expiry(tx), now)),
        ("ended", moment(tx.finished_at, now)),
    ]
    reports.write_report(
        [f"Transaction {tx.name}: {tx.state}", *reason], fields(facts), _operations(operations)
    )


def _operations(operations: Sequence[Operation]) -> Iterator[str]:
    yield f"Operations: {len(operations):,}"
    yield from fields((operation.kind, _describe(operation)) for operation in operations)


def _describe(operation: Operation) -> str:
    if operation.parameters is None:
        return f"message {operation.message_id} in {operation.queue}"
    parameters = json.loads(operation.parameters)
    statement = " ".join(str(operation.statement).split())
    return f"{statement} with {streams.json_text(parameters)}" if parameters else statement
