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
    columns, rows = _run(database, statement, parameters)
    for name in columns:
        if columns.count(name) > 1:
            raise InvalidInput(
                f"two columns are called {quoted(name)}", remedy="rename one with AS"
            )
    return columns, rows


def _run(
    database: Database, statement: str, parameters: Sequence[str]
) -> tuple[list[str], Iterable[Sequence[Any]]]:
    sql = database.backend.readable()
    if isinstance(sql, SqliteBackend):
        return sqlite_query.run(sql, statement, parameters)

    assert isinstance(sql, backend.PostgresBackend)
    return postgres_query.run(sql, statement, parameters)
