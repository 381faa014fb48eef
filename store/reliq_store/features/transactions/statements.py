"""Staging users' SQL. Its parameters are kept as JSON until the commit."""

import json
from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence

from reliq_store.features.transactions import tx_rows, using
from reliq_store.features.transactions.tx_rows import Operation
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import storable, to_json
from reliq_store.storage.unit_of_work import UnitOfWork

Parameter = str | bytes | int | float | None
_INT64 = range(-(2**63), 2**63)


def stage(
    change: UnitOfWork, reference: str, statement: str, parameters: Sequence[Parameter]
) -> None:
    if not isinstance(statement, str) or storable(statement) != statement or not statement.strip():
        raise InvalidInput("give one statement, in UTF-8 without NUL")
    stored = encode_parameters(parameters)
    if len(statement) + len(stored) > limits.BODY_BYTES:
        raise InvalidInput("the statement and its parameters are larger than 16 MiB")
    tx = using.use(change, reference)
    change.sql.check_user_sql(statement, parameters)
    tx_rows.add_operations(change, tx, [Operation("sql", statement=statement, parameters=stored)])
    change.log("stage", "sql", tx_id=tx.id)


def encode_parameters(parameters: Sequence[Parameter]) -> str:
    for value in parameters:
        if not isinstance(value, Parameter) or (type(value) is int and value not in _INT64):
            raise InvalidInput("a parameter must be text, bytes, a 64-bit integer, a float or None")
        if isinstance(value, str) and storable(value) != value:
            raise InvalidInput("a parameter that is text must be UTF-8 without NUL")
    return to_json([_wrapped(value) if isinstance(value, bytes) else value for value in parameters])


def _wrapped(value: bytes) -> dict[str, str]:
    return {"base64": b2a_base64(value, newline=False).decode()}


def decode_parameters(stored: str) -> list[Parameter]:
    return [a2b_base64(v["base64"]) if isinstance(v, dict) else v for v in json.loads(stored)]
