"""Running SQLite's migrations through sqlite-utils, which is too slow to import on every start."""

from sqlite_utils import Database, Migrations

from reliq_store.storage.migrations import runner
from reliq_store.storage.sqlite.library import sqlite3
from reliq_store.storage.sqlite.statements import SqliteStatements


def wrap(connection: sqlite3.Connection) -> Database:
    """sqlite-utils over our own connection: a second copy of SQLite would drop our locks."""
    return Database(connection, execute_plugins=False, recursive_triggers=False)


def run(sql: SqliteStatements) -> None:
    """Call it inside a write. The table `reliq_migrations` records when each one ran."""
    migrations = Migrations("reliq")
    migrations.migrations_table = "reliq_migrations"

    def execute(number: int, statements: list[str]) -> None:
        # A savepoint would keep a second copy of every page that changes.
        @migrations(name=f"format_{number}", transactional=False)
        def _(db: Database) -> None:
            for statement in statements:
                db.execute(statement)

        migrations.apply(wrap(sql.connection))

    # Otherwise renaming a table rewrites an application's views and triggers, or fails on them.
    sql.run("PRAGMA legacy_alter_table = ON")
    try:
        runner.run(sql, execute)
    finally:
        sql.run("PRAGMA legacy_alter_table = OFF")
