"""How transactions are written in an export."""

from typing import Any, get_args

from reliq_store.features.transactions.statements import decode_parameters, encode_parameters
from reliq_store.features.transactions.tx_rows import TransactionState
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind


def _parameters(value: Any) -> Any:
    """Kept as text, since a statement's parameters may be numbers that JSON lacks."""
    try:
        if not v.TEXT.load(value).startswith("["):
            raise ValueError
        return encode_parameters(decode_parameters(value))
    except (ValueError, TypeError, LookupError, RecursionError):
        raise InvalidInput(f"{quoted(value)} is not the JSON text of a list of values") from None


TRANSACTION = Kind(
    "transaction",
    "reliq_transactions",
    """id state reason? session? holder? claim? actor operations timeout? created_at
       expires_at? finished_at? nested?""",
    {
        "state": v.choice(*get_args(TransactionState)),
        "session": v.NAME,
        "claim": v.TOKEN,
        "operations": v.COUNT,
        "timeout": v.SECONDS,
        "nested": v.TEXT,
    },
)

OPERATION = Kind(
    "operation",
    "reliq_operations",
    "tx position kind queue? message? token? statement? parameters?",
    {
        "kind": v.choice("enqueue", "receive", "ack", "sql", "on-rollback"),
        "statement": v.TEXT,
        "parameters": v.Type(_parameters),
    },
    key_length=2,
)

SESSION = Kind("session", "reliq_sessions", "name tx opened_at")

KINDS = (TRANSACTION, OPERATION, SESSION)
