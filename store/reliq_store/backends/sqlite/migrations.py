"""Brings a SQLite store up to the current format."""

import sqlite3

from sqlite_utils import Database, Migrations

from reliq_store.backends import schema

_TYPES = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "int": "INTEGER", "bytes": "BLOB"}

migrations = Migrations("reliq")
migrations.migrations_table = "reliq_migrations"


@migrations()
def format_1(db: Database) -> None:
    for statement in schema.statements(schema.FORMAT_1, _TYPES):
        db.execute(statement)


def wrap(connection: sqlite3.Connection) -> Database:
    """sqlite-utils over our own connection: a second copy of SQLite would drop our locks."""
    return Database(connection, execute_plugins=False, recursive_triggers=False)


def migrate(connection: sqlite3.Connection) -> None:
    """Call it inside a write."""
    migrations.apply(wrap(connection))
