"""Runs users' own queries, which may only read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from reliq_store.model.errors import InvalidInput
from reliq_store.storage.query_rows import Keep, Rows, spooled
from reliq_store.storage.sqlite import library, number_parameters
from reliq_store.storage.sqlite.backend import SqliteBackend
from reliq_store.storage.sqlite.library import sqlite3

_READS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_RULE = "a query may only read; write a SELECT, or stage a write with reliq tx sql"
_STATEMENT_ERRORS = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG)


def run(
    backend: SqliteBackend, statement: str, parameters: Sequence[Any]
) -> tuple[list[str], Rows]:
    """The names of the columns, and the rows."""

    def fetch(keep: Keep) -> list[str]:
        with _read_only(backend) as connection:
            cursor = connection.execute(
                number_parameters.rewritten(statement, parameters), parameters
            )
            if cursor.description is None:
                raise InvalidInput(_RULE)
            keep(cursor)
        return [column[0] for column in cursor.description]

    return spooled(fetch)


@contextmanager
def _read_only(backend: SqliteBackend) -> Iterator[sqlite3.Connection]:
    connection = backend.connection
    refused = []

    def authorize(action: int, *_: str | None) -> int:
        if action in _READS:
            return sqlite3.SQLITE_OK
        refused.append(action)
        return sqlite3.SQLITE_DENY

    try:
        # The first use of each declares its table, which an authorizer would take for a write.
        connection.execute("SELECT * FROM json_each('[]'), json_tree('[]')").fetchall()
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.create_collation(number_parameters.COLLATION, number_parameters.collate)
        connection.set_authorizer(authorize)
        # Python must get a turn now and then, or Ctrl-C would have to wait for the last row.
        connection.set_progress_handler(lambda: False, 100_000)
        yield connection
    except sqlite3.Error as error:
        code = library.code(error)
        if refused:
            raise InvalidInput(_RULE) from None
        if code == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        if code in _STATEMENT_ERRORS:
            raise InvalidInput(f"the query failed: {error}") from None
        raise backend.explain(error) from error
    finally:
        connection.set_progress_handler(None, 0)
        connection.set_authorizer(None)
        connection.text_factory = str
