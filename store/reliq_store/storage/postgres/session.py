"""Beginning and ending transactions, on a connection that is made again when it is lost."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.pq.abc import PGresult

from reliq_store.model.errors import OutcomeUnknown, StoreFailure
from reliq_store.storage.postgres.connection import Connection, NoAnswer
from reliq_store.storage.postgres.inserts import Inserts
from reliq_store.storage.postgres.server import Server
from reliq_store.storage.postgres.statements import Statements

_CLOCK = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_CLOSE_SECONDS = 0.5


class Session:
    connection: Connection

    def __init__(self, server: Server) -> None:
        self._server = server
        self._is_open = True
        self._clock_offset = 0
        self._connect(primary=False)

    def _connect(self, *, primary: bool) -> None:
        self.connection = self._server.connect(primary=primary)
        self.conninfo = self._server.conninfo_of(self.connection)
        self.statements = Statements(self.connection)
        self.inserts = Inserts(self.statements)

    def close(self) -> None:
        self._is_open = False
        self.connection.silence, self.connection.diagnose = _CLOSE_SECONDS, NoAnswer
        with suppress(NoAnswer):
            self._finish_notifying()
        self.connection.close()

    def begin_read(self, setup: str, columns: str) -> tuple[Any, ...]:
        """One round trip, which runs `setup` and then selects `columns`."""
        return self._begin("REPEATABLE READ READ ONLY", setup, [], columns, primary=False)

    def begin_write(self, setup: str, queries: Sequence[str], columns: str) -> tuple[Any, ...]:
        """Likewise, with `queries` in between.

        It leaves a server that takes no writes, if the URL leads to one that does.
        """
        mode = "READ COMMITTED READ WRITE"
        try:
            row = self._begin(mode, setup, queries, columns, primary=True)
            if not self._server.is_demoted(self.connection):
                return row
        except (psycopg.errors.FeatureNotSupported, psycopg.errors.ReadOnlySqlTransaction):
            pass  # A standby refuses to begin it.
        self.connection.close()
        return self._begin(mode, setup, queries, columns, primary=True)

    def _begin(
        self, mode: str, setup: str, queries: Sequence[str], columns: str, *, primary: bool
    ) -> tuple[Any, ...]:
        if not self._is_open:
            raise StoreFailure(f"{self._server.name} was closed", remedy="open it again")
        script = f"BEGIN ISOLATION LEVEL {mode}; {setup}"
        queries = [*queries, f"SELECT {_CLOCK}, {columns}"]
        try:
            result = self.control(script, queries)
        except psycopg.Error as error:
            # Connecting to a frozen server would double the wait. The next call will try.
            if not self.connection.closed or type(error) is NoAnswer:
                raise
            self._connect(primary=primary)
            result = self.control(script, queries)
        (row,) = self.statements.rows(result)
        self._clock_offset = row[0] - time.monotonic_ns() // 1000
        return tuple(row[1:])

    def now(self) -> int:
        """The server's time when the transaction began, plus what has passed here since."""
        return self._clock_offset + time.monotonic_ns() // 1000

    def control(self, script: str, queries: Sequence[str] = ()) -> PGresult:
        self._finish_notifying()
        self.inserts.send()
        return self.statements.run_script(script, queries)

    def commit(self) -> None:
        self.inserts.send()
        if self.connection.pgconn.transaction_status != TransactionStatus.INTRANS:
            raise psycopg.OperationalError("the transaction ended before its commit")
        try:
            self.control("COMMIT")
        except psycopg.Error:
            if not self.connection.closed:
                raise
            raise OutcomeUnknown(
                f"the connection to {self._server.name} was lost during a commit, "
                "which may or may not have happened"
            ) from None

    def abandon(self) -> None:
        """Leaves no transaction open. Should that take closing, the next one reconnects."""
        self.inserts.forget()
        if self.connection.pgconn.transaction_status != TransactionStatus.IDLE:
            try:
                self.connection.rollback()
            except psycopg.Error:
                self.connection.close()

    def notify(self, channel: str, sender: str) -> None:
        """After the commit, as inside it NOTIFY holds a server-wide lock throughout the sync.

        The answer changes nothing, so it is left unread until the connection is next needed.
        """
        with suppress(psycopg.Error):
            self._finish_notifying()
            self.connection.pgconn.send_query(f"NOTIFY {channel}, '{sender}'".encode())

    def _finish_notifying(self) -> None:
        if self.connection.pgconn.transaction_status == TransactionStatus.ACTIVE:
            try:
                self.connection.results()
            except NoAnswer:
                raise
            except psycopg.Error:
                pass  # A lost connection is the next statement's to find.
