"""Enqueuing in the caller's own transaction, by inserting into the outbox."""

import os
import sqlite3

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.queue.drafts import Draft, Envelope
from reliq_store.storage.backend import FORMAT
from reliq_store.storage.database import Database

with lazy.imports():
    import psycopg

OPTIONS = ("priority", "delay", "headers")

_COLUMNS = "queue, body_bytes, key, group_name, headers, priority, delay"
_SQLITE_TABLE = "SELECT 1 FROM sqlite_master WHERE name = 'reliq_outbox'"
_POSTGRES_TABLE = """SELECT relnamespace::regnamespace::text || '.reliq_outbox', current_database()
                     FROM pg_class WHERE oid = to_regclass('reliq_outbox')"""


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._on_postgres: tuple[str, str] | None = None  # the table's full name, and its database

    def insert(self, connection: object, envelope: Envelope, draft: Draft) -> None:
        """The driver's errors pass through, as they are about the caller's transaction."""
        body, key, group, _ = draft
        delay = envelope.delay or None
        row = (envelope.queue, body, key, group, envelope.headers, envelope.priority, delay)
        self._database.require_open()
        if self._database.backend.kind == "sqlite":
            self._into_sqlite(connection, row)
        else:
            self._into_postgres(connection, row)

    def _into_sqlite(self, connection: object, row: tuple[object, ...]) -> None:
        if not isinstance(connection, sqlite3.Connection):
            raise self._wrong_driver(connection, "sqlite3")
        cursor = sqlite3.Cursor(connection)  # Unlike `connection.cursor`, it has no row factory.
        path = self._database.backend.name
        for _, name, file in cursor.execute("PRAGMA database_list").fetchall():
            if file and os.path.realpath(os.fsdecode(file)) == os.path.realpath(path):
                self._require_table(may_wait=not connection.in_transaction)
                schema = os.fsdecode(name).replace('"', '""')
                into = f'INSERT INTO "{schema}".reliq_outbox ({_COLUMNS})'
                cursor.execute(f"{into} VALUES (?, ?, ?, ?, ?, ?, ?)", row)
                return
        raise self._wrong_database()

    def _into_postgres(self, connection: object, row: tuple[object, ...]) -> None:
        if not isinstance(connection, psycopg.Connection):
            raise self._wrong_driver(connection, "psycopg")
        if self._on_postgres is None:
            self._require_table(may_wait=True)
            self._on_postgres = self._database.read_as_it_is(
                lambda sql: sql.rows(_POSTGRES_TABLE)[0]
            )
        table, database = self._on_postgres
        # Asked of the server, as a pooler may know the database by another name.
        statement = f"""INSERT INTO {table} ({_COLUMNS})
                        SELECT $1, $2, $3, $4, $5, $6, $7 WHERE current_database() = $8
                        RETURNING 1"""
        with psycopg.RawCursor(connection) as cursor:
            try:
                # In a pipeline, only fetching waits for the answer.
                if not cursor.execute(statement, (*row, database)).fetchall():
                    raise self._wrong_database()
            except psycopg.errors.UndefinedTable:
                raise self._wrong_database() from None

    def _require_table(self, *, may_wait: bool) -> None:
        """An older store that has an outbox takes rows as it is."""
        sql = self._database.backend
        query = _SQLITE_TABLE if sql.kind == "sqlite" else _POSTGRES_TABLE
        if sql.format == FORMAT or self._database.read_as_it_is(lambda _: sql.rows(query)):
            return
        if not may_wait:  # The caller may hold the very lock that a migration needs.
            raise StoreFailure(f"{sql.name} has no outbox yet", remedy="run reliq migrate")
        self._database.migrate()

    def _wrong_driver(self, connection: object, driver: str) -> InvalidInput:
        given = f"{type(connection).__module__}.{type(connection).__name__}"
        return InvalidInput(
            f"this store needs a {driver}.Connection, not a {given}",
            remedy="from SQLAlchemy, give connection.connection.driver_connection",
        )

    def _wrong_database(self) -> InvalidInput:
        return InvalidInput(
            f"the connection is not to the store's database, {self._database.backend.name}"
        )
