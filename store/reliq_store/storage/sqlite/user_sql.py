"""Runs users' own writes, while keeping them from reliq's tables and from its commit."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from reliq_store.model.errors import InvalidInput
from reliq_store.storage.backend import USER_SQL_RULE, USER_SQL_SECONDS, StatementFailed
from reliq_store.storage.sqlite import library
from reliq_store.storage.sqlite.library import sqlite3

_HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_ON_ROWS = (
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_UPDATE,
    sqlite3.SQLITE_DELETE,
)
_ON_SCHEMA = (sqlite3.SQLITE_CREATE_TABLE, sqlite3.SQLITE_CREATE_INDEX, sqlite3.SQLITE_REINDEX)
# These are the statement's own fault; a full disk, say, is not.
_STATEMENT_ERRORS = (
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    sqlite3.SQLITE_TOOBIG,
)


class _Guard:
    def __init__(self) -> None:
        self.denied = False
        self.saw_write = False

    def __call__(
        self, action: int, first: str | None, second: str | None, _: str | None, trigger: str | None
    ) -> int:
        if trigger and (action, first) == (sqlite3.SQLITE_INSERT, "reliq_outbox"):
            return sqlite3.SQLITE_OK
        # Full-text tables read this pragma as they are written.
        if action in _HARMLESS or (action, first) == (sqlite3.SQLITE_PRAGMA, "data_version"):
            return sqlite3.SQLITE_OK
        names = [first] if action in _ON_ROWS else [first, second]
        if action in _ON_ROWS + _ON_SCHEMA and not any(_is_reserved(name) for name in names):
            self.saw_write |= action != sqlite3.SQLITE_READ
            return sqlite3.SQLITE_OK
        self.denied = True
        return sqlite3.SQLITE_DENY


def _is_reserved(name: str | None) -> bool:
    # sqlite_sequence holds the next message id; sqlite_dbpage is the raw file.
    return (name or "").lower().startswith(("reliq_", "sqlite_sequence", "sqlite_dbpage"))


@contextmanager
def _guarded(connection: sqlite3.Connection) -> Iterator[_Guard]:
    guard = _Guard()
    deadline = time.monotonic() + USER_SQL_SECONDS
    # Setting an authorizer also expires the prepared statements, so none slips by from the cache.
    connection.set_authorizer(guard)
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    try:
        yield guard
    finally:
        connection.set_progress_handler(None, 0)
        connection.set_authorizer(None)


def check(connection: sqlite3.Connection, statement: str, parameters: Sequence[Any]) -> None:
    with _guarded(connection) as guard:
        try:
            connection.execute(f"EXPLAIN {statement}", parameters).fetchall()
        except sqlite3.Error as error:
            if guard.denied:
                raise InvalidInput(USER_SQL_RULE) from None
            # What it lacks may be made before the commit, even by an earlier staged statement.
            if "no such" not in str(error) and "has no column" not in str(error):
                raise InvalidInput(f"the statement is not valid: {error}") from None
        else:
            if not guard.saw_write and statement.lower().split()[0] != "create":
                raise InvalidInput(USER_SQL_RULE)


def run(connection: sqlite3.Connection, statements: Iterable[tuple[str, Sequence[Any]]]) -> None:
    with _guarded(connection) as guard:
        try:
            for statement, parameters in statements:
                for _ in connection.execute(statement, parameters):
                    pass
        except sqlite3.Error as error:
            code = library.code(error)
            if guard.denied:
                raise StatementFailed(USER_SQL_RULE) from None
            if code == sqlite3.SQLITE_INTERRUPT:
                raise StatementFailed(f"it took over {USER_SQL_SECONDS:g}s") from None
            if code in _STATEMENT_ERRORS:
                raise StatementFailed(str(error)) from None
            raise
