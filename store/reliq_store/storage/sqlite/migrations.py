"""Brings a SQLite store up to the current format."""

import sqlite3

from sqlite_utils import Database, Migrations

from reliq_store.storage import schema, views

_TYPES = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "int": "INTEGER", "bytes": "BLOB"}

migrations = Migrations("reliq")
migrations.migrations_table = "reliq_migrations"


@migrations()
def format_1(db: Database) -> None:
    for statement in schema.statements(schema.FORMAT_1, _TYPES):
        db.execute(statement)
    selects = views.definitions(TIME=_time_as_text, HEX="printf('%016x', {})".format)
    for name, select in selects.items():
        db.create_view(name, select)


def _time_as_text(column: str) -> str:
    seconds = f"strftime('%Y-%m-%dT%H:%M:%S', {column} / 1000000, 'unixepoch')"
    return f"{seconds} || printf('.%06dZ', {column} % 1000000)"


def wrap(connection: sqlite3.Connection) -> Database:
    """sqlite-utils over our own connection: a second copy of SQLite would drop our locks."""
    return Database(connection, execute_plugins=False, recursive_triggers=False)


def migrate(connection: sqlite3.Connection) -> None:
    """Call it inside a write."""
    migrations.apply(wrap(connection))
