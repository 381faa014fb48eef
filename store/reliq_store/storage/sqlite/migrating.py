"""Running SQLite's migrations through sqlite-utils, which is too slow to import on every start."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sqlite_utils import Database, Migrations

from reliq_store.model.errors import StoreFailure
from reliq_store.storage.backend import FORMAT, warn
from reliq_store.storage.migrations import runner
from reliq_store.storage.sqlite.library import sqlite3
from reliq_store.storage.sqlite.statements import SqliteStatements

_ATTACHMENTS = """SELECT type, name, tbl_name, sql FROM sqlite_master
                  WHERE tbl_name LIKE 'reliq%' AND name NOT LIKE 'reliq%' AND sql IS NOT NULL"""
_OWN_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'reliq_[a-z]*'"
_COLUMNS = "SELECT name FROM pragma_table_info(?)"


def wrap(connection: sqlite3.Connection) -> Database:
    """sqlite-utils over our own connection: a second copy of SQLite would drop our locks."""
    return Database(connection, execute_plugins=False, recursive_triggers=False)


def run(sql: SqliteStatements) -> None:
    """Call it inside a write. The table `reliq_migrations` records when each one ran."""
    migrations = Migrations("reliq")
    migrations.migrations_table = "reliq_migrations"

    def execute(number: int, statements: list[str]) -> None:
        if number == FORMAT and sql.format and sql.exists:
            _refuse_if_damaged(sql)

        # A savepoint would keep a second copy of every page that changes.
        @migrations(name=f"format_{number}", transactional=False)
        def _(db: Database) -> None:
            for statement in statements:
                db.execute(statement)

        migrations.apply(wrap(sql.connection))

    # Otherwise renaming a table rewrites an application's views and triggers, or fails on them.
    sql.run("PRAGMA legacy_alter_table = ON")
    try:
        with sql.showing_progress(), _keeping_attachments(sql):
            runner.run(sql, execute)
    finally:
        sql.run("PRAGMA legacy_alter_table = OFF")


def _refuse_if_damaged(sql: SqliteStatements) -> None:
    """Building its tables anew could spread the damage, or hide it."""
    for (table,) in sql.rows(_OWN_TABLES):
        if sql.value(f"PRAGMA quick_check({table})") != "ok":
            raise StoreFailure(
                f"{sql.name} is damaged", remedy="run reliq doctor, or restore a backup"
            )


@contextmanager
def _keeping_attachments(sql: SqliteStatements) -> Iterator[None]:
    """An application's own indexes and triggers go with a table that is built anew."""
    had = {row: set(sql.rows(_COLUMNS, (row[2],))) for row in sql.rows(_ATTACHMENTS)}
    yield
    for row in sorted(had.keys() - set(sql.rows(_ATTACHMENTS))):
        kind, name, table, definition = row
        columns = set(sql.rows(_COLUMNS, (table,)))
        words = {(word,) for word in re.findall(r"\w+", definition.lower())}
        if columns and words.isdisjoint(had[row] - columns):
            sql.connection.execute(definition)
        elif sql.exists:
            warn(f"the {kind} {name} is dropped, as {table} no longer has all that it uses")
