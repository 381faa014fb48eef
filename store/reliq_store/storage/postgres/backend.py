"""The PostgreSQL connection: transactions, locks and the server's clock.

Every setting and lock lasts for one transaction, so a pooler may share the connection.
"""

import os
import select
import time
import zlib
from _thread import get_ident
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from reliq_store.model.errors import OutcomeUnknown, StoreFailure, Unavailable
from reliq_store.storage import migrations, schema
from reliq_store.storage.backend import PATIENCE_SECONDS, Backend, Notifier, T
from reliq_store.storage.postgres import dialect, user_sql
from reliq_store.storage.postgres.inserts import Inserts
from reliq_store.storage.postgres.notifier import ListeningNotifier
from reliq_store.storage.postgres.server import Connection, Server

_OLDEST_SERVER = 13
# Statistics are always stale on a queue, so the planner is left no way but the partial indexes.
# A plain index scan also marks dead entries as it passes, which a bitmap scan does not.
_PLANNER = {"enable_seqscan": "off", "enable_bitmapscan": "off", "jit": "off"}
_WRITE_PLANNER = _PLANNER | {"enable_sort": "off", "plan_cache_mode": "force_generic_plan"}
# A host that freezes or vanishes inside a write loses its locks before others lose patience.
_SILENCE = "SET LOCAL idle_in_transaction_session_timeout = '20s'"
# Any other value syncs, and may be what the operator's replicas need.
_SYNC = """CASE current_setting('synchronous_commit')
           WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"""
_CLOCK = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
# The server's table of locks is small, so names of one kind share this many.
_LOCKS_PER_KIND = 256
_FEWEST_TRIES = 5
# No name's lock has this number, as those are never negative.
_FORMAT_LOCK = -1
# A migration that waits for a table holds up everyone behind it, so it soon gives way.
_MIGRATION_WAIT_SECONDS = 0.2
# A row that pg_restore wrote has an `xact` from another server, which says nothing here.
# The two also differ under a savepoint, so no entry may be written under one.
_WRITTEN_HERE = "reliq_journal.xact::xid = reliq_journal.xmin"


class PostgresBackend(Backend):
    kind = "postgres"
    spans_hosts = True
    connection: Connection

    def __init__(self, url: str) -> None:
        self._server = Server(url)
        self.name = self._server.name
        self._identity = 0
        self._own_name = os.urandom(8).hex()
        self._is_open = self._notifies = False
        self._locks: set[int] = set()
        self._planner = _PLANNER
        self._clock_offset = 0
        self._meta: dict[str, str] | None = None  # as the current write found it

    def open(self, *, create: bool) -> bool:
        self._connect()
        self._is_open = True
        try:
            self._check_server()
            self.read(self._identify)
            if create and not self.format:
                self.migrate(PATIENCE_SECONDS)
        except BaseException:
            self.close()
            raise
        if not self.format:
            self.close()
        return bool(self.format)

    def _identify(self) -> None:
        """Finds the store's format, and a number that sets it apart from others in its database."""
        table = "FROM pg_class WHERE relname = 'reliq_meta' AND pg_table_is_visible(oid)"
        self._identity = self.value(f"SELECT oid::int {table}") or 0
        self.format = self.migrations = 0
        if self._identity:
            self.check_format()

    def migrate(self, patience: float) -> None:
        give_up_at = time.monotonic() + patience
        before = self.format, self.migrations

        def work() -> None:
            try:
                self.run_migrations()
            finally:  # They may yet be undone.
                self.format, self.migrations = before

        while True:
            try:
                self.write(work, _MIGRATION_WAIT_SECONDS)
                return self.read(self._identify)
            except Unavailable as error:
                if time.monotonic() >= give_up_at:
                    cause = f"{self.name} can't be migrated yet: {error.cause}"
                    raise Unavailable(cause, remedy=error.remedy) from None
                time.sleep(_MIGRATION_WAIT_SECONDS)

    def _connect(self) -> None:
        self.connection = self._server.connect()
        self._cursor = dialect.cursor(self.connection)
        self._inserts = Inserts(self._cursor)

    def _check_server(self) -> None:
        if self.connection.info.server_version < _OLDEST_SERVER * 10000:
            raise StoreFailure(
                f"{self.name} is too old", remedy=f"use PostgreSQL {_OLDEST_SERVER} or later"
            )
        if self.connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            raise StoreFailure(f"{self.name} can't hold all text", remedy="use a database in UTF8")

    def close(self) -> None:
        self._is_open = False
        self._finish_notifying()
        self.connection.close()

    def read(self, work: Callable[[], T]) -> T:
        try:
            self._begin("REPEATABLE READ READ ONLY", _PLANNER, PATIENCE_SECONDS, f"SELECT {_CLOCK}")
            result = work()
            # Not ROLLBACK, at which psycopg forgets its prepared statements.
            self._control("COMMIT")
            return result
        except psycopg.Error as error:
            raise self._server.explain(error, PATIENCE_SECONDS) from None
        finally:
            self._abandon()

    def write(self, work: Callable[[], T], patience: float) -> T:
        deadline = time.monotonic() + patience
        tries = 0
        while True:
            tries += 1
            try:
                return self._write_once(work, patience)
            except psycopg.Error as error:
                may_repeat = tries < _FEWEST_TRIES or time.monotonic() < deadline
                if not (isinstance(error, psycopg.errors.DeadlockDetected) and may_repeat):
                    raise self._server.explain(error, patience) from None

    def _write_once(self, work: Callable[[], T], patience: float) -> T:
        self._notifies = False
        self._locks.clear()
        try:
            opening = f"{_SILENCE}; SELECT {_CLOCK}, {_SYNC}, NULL"
            if self.format:
                lock = f"SELECT pg_advisory_xact_lock_shared({self._identity}, {_FORMAT_LOCK})"
                meta = "json_object_agg(name, value) FROM reliq_meta"
                opening = f"{_SILENCE}; {lock}; SELECT {_CLOCK}, {_SYNC}, {meta}"
            self._meta = self._begin("READ COMMITTED READ WRITE", _WRITE_PLANNER, patience, opening)
            result = work()
            self._inserts.send()
            self._commit()
        finally:
            self._abandon()
        if self._notifies:
            self._notify()
        return result

    def _notify(self) -> None:
        """After the commit, as inside it NOTIFY holds a server-wide lock throughout the sync.

        The answer changes nothing, so it is left unread until the connection is next needed.
        """
        with suppress(psycopg.Error):
            notify = f"NOTIFY {self._channel()}, '{self._sender()}'"
            self.connection.pgconn.send_query(notify.encode())

    def _finish_notifying(self) -> None:
        wire = self.connection.pgconn
        with suppress(psycopg.Error):  # A lost connection is the next statement's to find.
            while wire.transaction_status == TransactionStatus.ACTIVE:
                if wire.is_busy():
                    arrival = select.poll()
                    arrival.register(wire.socket, select.POLLIN)
                    arrival.poll()
                    wire.consume_input()
                else:
                    wire.get_result()

    def _begin(self, mode: str, planner: dict[str, str], patience: float, opening: str) -> Any:
        """One round trip. `opening` ends with a query for the time; returns its last column."""
        if not self._is_open:
            raise StoreFailure(f"{self.name} was closed", remedy="open it again")
        self._planner = planner
        settings = _set(planner | {"lock_timeout": str(max(1, int(1000 * patience)))})
        script = f"BEGIN ISOLATION LEVEL {mode}; {settings}; {opening}"
        try:
            self._control(script)
        except psycopg.Error:
            if not self.connection.closed:
                raise
            self._connect()
            self._control(script)
        while self._cursor.nextset():
            pass
        (row,) = self._cursor.fetchall()
        self._clock_offset = row[0] - time.monotonic_ns() // 1000
        return row[-1]

    def _commit(self) -> None:
        if self.connection.pgconn.transaction_status != TransactionStatus.INTRANS:
            raise psycopg.OperationalError("the transaction ended before its commit")
        try:
            self._control("COMMIT")
        except psycopg.Error:
            if not self.connection.closed:
                raise
            raise OutcomeUnknown(
                f"the connection to {self.name} was lost during a commit, "
                "which may or may not have happened"
            ) from None

    def _abandon(self) -> None:
        """Leaves no transaction open. Should that take closing, the next one reconnects."""
        self._inserts.forget()
        self._meta = None
        if self.connection.pgconn.transaction_status != TransactionStatus.IDLE:
            try:
                self.connection.rollback()
            except psycopg.Error:
                self.connection.close()

    def _control(self, script: str) -> None:
        self._finish_notifying()
        self._inserts.send()
        self._cursor.execute(script, prepare=False)

    @contextmanager
    def usual_planner(self) -> Iterator[None]:
        """For users' SQL, which should be planned as it would be anywhere else."""
        self._control(_set(dict.fromkeys(self._planner, "DEFAULT")))
        yield
        self._control(_set(self._planner))

    def _channel(self) -> str:
        return f"reliq_{self._identity & 0xFFFFFFFF}"

    def _sender(self) -> str:
        return f"{self._own_name}-{get_ident()}"

    def notifier(self) -> Notifier:
        return ListeningNotifier(self._server, self._channel(), self._sender())

    def now(self) -> int:
        """The server's time when the transaction began, plus what has passed here since."""
        return self._clock_offset + time.monotonic_ns() // 1000

    def _execute(self, statement: str, parameters: Sequence[Any]) -> psycopg.Cursor[Any]:
        self._inserts.send()
        statement = self._adapt(statement) if self._adapt else statement
        return self._cursor.execute(*dialect.translate(statement, parameters))

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._execute(statement, parameters).fetchall()

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        return self._execute(statement, parameters).rowcount

    def insert(
        self,
        table: str,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any] | None = None,
    ) -> None:
        if rows:
            self._inserts.add(table, columns, rows, shared or {})

    def new_ids(self, table: str, count: int) -> Sequence[int]:
        query = f"SELECT ARRAY(SELECT nextval('{table}_id_seq') FROM generate_series(1, ?))"
        return list(self.value(query, (count,)))

    def last_id(self, table: str) -> int:
        return int(self.value(f"SELECT last_value - (NOT is_called)::int FROM {table}_id_seq"))

    def skip_ids(self, table: str, last: int) -> None:
        if last > self.last_id(table):
            self.run(f"SELECT setval('{table}_id_seq', ?)", (last,))

    def lock(self, names: Iterable[str]) -> None:
        if wanted := sorted({_lock_number(name) for name in names} - self._locks):
            query = "SELECT count(pg_advisory_xact_lock(?::int, n)) FROM unnest(?::int[]) AS n"
            self.run(query, (self._identity, wanted))
            self._locks.update(wanted)

    def check_format(self) -> None:
        if self._meta is None:
            super().check_format()
        else:
            self._note_meta(self._meta)

    def run_migrations(self) -> None:
        self._adapt = self._meta = None
        lock = "SELECT pg_advisory_xact_lock(?::int, hashtext(current_schema()))"
        self.run(lock, (zlib.crc32(b"reliq migrations") >> 1,))
        self._identify()
        for statements in list(migrations.scripts(self.kind).values())[self.migrations :]:
            self._control(";\n".join(statements))
        self._identify()

    def as_if_migrated(self) -> Callable[[str], str]:
        from reliq_store.storage.migrations.pending import AsIfMigrated

        columns = """SELECT attname::text FROM pg_attribute
                     WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped"""
        present = {t: [name for (name,) in self.rows(columns, (t,))] for t in schema.tables()}
        return AsIfMigrated(present, dialect.TYPES, ["xmin"])

    def lock_format(self) -> None:
        self.run("SELECT pg_advisory_xact_lock(?::int, ?::int)", (self._identity, _FORMAT_LOCK))

    def lock_store(self) -> None:
        self._control(
            "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0;"
            f"LOCK TABLE {', '.join(schema.tables())} IN EXCLUSIVE MODE"
        )

    def vacuum(self) -> None:
        try:
            self._control(f"VACUUM (ANALYZE) {', '.join(schema.tables())}")
        except psycopg.Error as error:
            raise self._server.explain(error, PATIENCE_SECONDS) from None

    def notify(self) -> None:
        self._notifies = True

    def journal_mark(self) -> str:
        # Ids are not in order of commit, but a snapshot says exactly which commits it has seen.
        return str(self.value("SELECT pg_current_snapshot()::text"))

    def journal_until(self, mark: str) -> tuple[str, list[Any]]:
        seen = "pg_visible_in_snapshot(reliq_journal.xact, ?::pg_snapshot)"
        return f"({seen} OR NOT {_WRITTEN_HERE})", [mark]

    def journal_since(self, mark: str) -> list[int]:
        entries = f"SELECT id FROM reliq_journal WHERE {_WRITTEN_HERE}"
        begun_later = "xact >= pg_snapshot_xmax(?::pg_snapshot)"
        under_way = "xact = ANY(ARRAY(SELECT pg_snapshot_xip(?::pg_snapshot)))"
        query = f"{entries} AND {begun_later} UNION ALL {entries} AND {under_way}"
        return sorted(entry_id for (entry_id,) in self.rows(query, (mark, mark)))

    def check_user_sql(self, statement: str, parameters: Sequence[Any]) -> None:
        self._inserts.send()
        user_sql.check(self.connection, statement, parameters)

    def run_user_sql(self, statements: Iterable[tuple[str, Sequence[Any]]]) -> None:
        with self.usual_planner():
            user_sql.run(self.connection, statements)


def _set(settings: Mapping[str, str]) -> str:
    return "; ".join(f"SET LOCAL {name} = {value}" for name, value in settings.items())


def _lock_number(name: str) -> int:
    """Kinds ("key", "line" and so on) are kept apart, as each has its place in a write's order."""
    kind = zlib.crc32(name.partition(" ")[0].encode()) & 0xFFFF
    return kind * _LOCKS_PER_KIND + zlib.crc32(name.encode()) % _LOCKS_PER_KIND
