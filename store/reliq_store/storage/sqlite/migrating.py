"""Running SQLite's migrations through sqlite-utils, which is too slow to import on every start."""

from collections.abc import Callable

from sqlite_utils import Database, Migrations

from reliq_store.storage import migrations
from reliq_store.storage.sqlite.library import sqlite3


def wrap(connection: sqlite3.Connection) -> Database:
    """sqlite-utils over our own connection: a second copy of SQLite would drop our locks."""
    return Database(connection, execute_plugins=False, recursive_triggers=False)


def run_pending(connection: sqlite3.Connection) -> None:
    """Call it inside a write."""
    runner = Migrations("reliq")
    runner.migrations_table = "reliq_migrations"
    for name, statements in migrations.scripts("sqlite").items():
        runner(name=name)(_migration(statements))
    runner.apply(wrap(connection))


def _migration(statements: list[str]) -> Callable[[Database], None]:
    def run(db: Database) -> None:
        for statement in statements:
            db.execute(statement)

    return run
