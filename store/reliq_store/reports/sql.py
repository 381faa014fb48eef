"""Users' read-only SQL."""

from collections.abc import Iterable, Sequence
from typing import Any

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted, storable
from reliq_store.storage.database import Database
from reliq_store.storage.sqlite import query as sqlite_query
from reliq_store.storage.sqlite.backend import SqliteBackend

with lazy.imports():
    from reliq_store.storage.postgres import backend
    from reliq_store.storage.postgres import query as postgres_query


def run(
    database: Database, statement: str, parameters: Sequence[str] = ()
) -> tuple[list[str], Iterable[Sequence[Any]]]:
    """The names of the columns, which are distinct, and the rows."""
    for text in (statement, *parameters):
        if storable(text) != text:
            raise InvalidInput(f"{quoted(text)} must be UTF-8 text without NUL")
    sql = database.backend.readable()
    if isinstance(sql, SqliteBackend):
        columns, rows = sqlite_query.run(sql, statement, parameters)
    else:
        assert isinstance(sql, backend.PostgresBackend)
        columns, rows = postgres_query.run(sql, statement, parameters)
    for name in columns:
        if columns.count(name) > 1:
            raise InvalidInput(
                f"two columns are called {quoted(name)}", remedy="rename one with AS"
            )
    return columns, rows
