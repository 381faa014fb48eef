"""Runs a user's query, in a transaction that can't write."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any, cast

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.postgres import types

from reliq_store.model.errors import InvalidInput
from reliq_store.storage.postgres import user_sql
from reliq_store.storage.postgres.backend import PostgresBackend
from reliq_store.storage.postgres.connection import Connection
from reliq_store.storage.postgres.dialect import to_number
from reliq_store.storage.postgres.server import describe
from reliq_store.storage.query_rows import Keep, Rows, spooled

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


class _PlainLoader(Loader):
    def load(self, data: Buffer) -> Any:
        return _DECODERS.get(self.oid, bytes.decode)(bytes(data))


def run(
    backend: PostgresBackend, statement: str, parameters: Sequence[Any]
) -> tuple[list[str], Rows]:
    """The names of the columns, and the rows."""
    text, words = user_sql.parse(statement, parameters)
    if not words or words[0] not in _READS:
        raise InvalidInput(_RULE)

    def fetch(keep: Keep) -> list[str]:
        try:
            with backend.usual_planner():
                return _stream(backend.connection, text, parameters, keep)
        except psycopg.errors.ReadOnlySqlTransaction:
            raise InvalidInput(_RULE) from None
        except psycopg.Error as error:
            if user_sql.is_own_fault(error):
                raise InvalidInput(f"the query failed: {describe(error)}") from None
            raise

    return spooled(lambda keep: backend.read(lambda: fetch(keep)))


def _stream(connection: Connection, text: str, parameters: Sequence[Any], keep: Keep) -> list[str]:
    """A stream is one prepared statement, so the server refuses a second in the text."""
    cursor = connection.cursor()
    for oid in (0, *(oid for known in types for oid in (known.oid, known.array_oid))):
        cursor.adapters.register_loader(oid, _PlainLoader)
    with closing(cast(Generator[Any, None, None], cursor.stream(text, parameters))) as rows:
        keep(rows)
    # The cursor learns of its columns only from a row, and there may have been none.
    connection.pgconn.send_describe_prepared(b"")
    (shape,) = connection.results()
    return [(shape.fname(column) or b"").decode() for column in range(shape.nfields)]
