"""Runs a user's query, in a transaction that can't write."""

from collections.abc import Callable, Sequence
from typing import Any

import psycopg
from psycopg.postgres import types

from reliq_store.backends.postgres import user_sql
from reliq_store.backends.postgres.backend import PostgresBackend
from reliq_store.backends.postgres.dialect import to_number
from reliq_store.backends.postgres.server import describe
from reliq_store.errors import InvalidInput

_READS = ("select", "with", "values", "table", "explain", "show")
_RULE = "a query can only read; write to your own tables with reliq tx sql"
# Any other type is given as the server prints it.
_DECODERS: dict[int, Callable[[bytes], Any]] = {
    **{types[name].oid: int for name in ("int2", "int4", "int8")},
    **{types[name].oid: float for name in ("float4", "float8")},
    types["numeric"].oid: to_number,
    types["bool"].oid: lambda text: text == b"t",
    types["bytea"].oid: psycopg.pq.Escaping().unescape_bytea,
}


def run(
    backend: PostgresBackend, statement: str, parameters: Sequence[Any]
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The names of the columns, and the rows."""
    text, words = user_sql.parse(statement, parameters)
    if not words or words[0] not in _READS:
        raise InvalidInput(_RULE)

    def fetch() -> psycopg.Cursor[Any]:
        try:
            with backend.usual_planner():
                return user_sql.execute_one(backend.connection, text, parameters)
        except psycopg.errors.ReadOnlySqlTransaction:
            raise InvalidInput(_RULE) from None
        except psycopg.Error as error:
            if user_sql.is_own_fault(error):
                raise InvalidInput(f"the query failed: {describe(error)}") from None
            raise

    cursor = backend.read(fetch)
    columns, result = cursor.description or [], cursor.pgresult
    assert result is not None
    decoders = [_DECODERS.get(column.type_code, bytes.decode) for column in columns]

    def cell(row: int, column: int) -> Any:
        value = result.get_value(row, column)
        return None if value is None else decoders[column](bytes(value))

    rows = [tuple(cell(row, n) for n in range(len(columns))) for row in range(result.ntuples)]
    return [column.name for column in columns], rows
