"""The backend for PostgreSQL: finding the store, and reading and writing it.

Every setting and lock lasts for one transaction, so a pooler may share the connection.
"""

import os
import zlib
from _thread import get_ident
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import psycopg
from psycopg.pq.abc import PGresult

from reliq_store import lazy
from reliq_store.model.errors import StoreFailure
from reliq_store.storage import topics
from reliq_store.storage.backend import (
    FORMAT,
    PATIENCE_SECONDS,
    Backend,
    Busy,
    Notifier,
    Patience,
    T,
    warn,
)
from reliq_store.storage.postgres import locks, privileges, user_sql
from reliq_store.storage.postgres.connection import Connection
from reliq_store.storage.postgres.notifier import ListeningNotifier, Subscription
from reliq_store.storage.postgres.server import Server
from reliq_store.storage.postgres.session import Session

with lazy.imports():
    from reliq_store.storage.migrations import runner

_OLDEST_SERVER = 13
# Statistics are always stale on a queue, so the planner is left no way but the partial indexes.
# A plain index scan also marks dead entries as it passes, which a bitmap scan does not.
_PLANNER = {"enable_seqscan": "off", "enable_bitmapscan": "off", "jit": "off"}
_WRITE_PLANNER = _PLANNER | {"enable_sort": "off", "plan_cache_mode": "force_generic_plan"}
# Any other value syncs, and may be what the operator's replicas need.
_SYNC = """CASE current_setting('synchronous_commit')
           WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"""
# It sets the store apart from others in its database. A restore changes it, so each transaction
# looks it up afresh.
_IDENTITY = "to_regclass('reliq_meta')::oid::int"
# The server leaves out of the search path, without a word, any schema that the role may not use.
_FORBIDDEN_STORE = """
    SELECT nspname::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace,
        regexp_split_to_table(current_setting('search_path'), ' *, *') AS entry
    WHERE relname = 'reliq_meta' AND NOT has_schema_privilege(relnamespace, 'USAGE')
    AND (nspname = lower(entry) OR entry = '"' || nspname || '"'
         OR nspname = current_user AND btrim(entry, '"') = '$user')"""
_TIMEOUTS = ("idle_in_transaction_session_timeout", "statement_timeout", "transaction_timeout")
_FEWEST_TRIES = 5
# A migration that waits for a table holds up everyone behind it, so it soon gives way.
_MIGRATION_WAIT_SECONDS = 0.2
# A row that pg_restore wrote has an `xact` from another server, which says nothing here.
# The two also differ under a savepoint, so no entry may be written under one.
_WRITTEN_HERE = "reliq_journal.xact::xid = reliq_journal.xmin"


class PostgresBackend(Backend):
    kind = "postgres"
    spans_hosts = True
    _session: Session

    def __init__(self, url: str) -> None:
        self._server = Server(url)
        self.name = self._server.name
        self._identity = 0
        self._own_name = os.urandom(8).hex()
        self._locks: set[int] = set()
        self._planner = _PLANNER
        self._meta: dict[str, str] | None = None  # as the current write found it

    @property
    def connection(self) -> Connection:
        return self._session.connection

    def open(self, *, create: bool) -> bool:
        self._session = Session(self._server)
        try:
            self._check_server()
            self.read(self.identify)
            if not self.format:
                self.read(lambda: self._check_for_forbidden_store(create))
            if create and not self.format:
                self.migrate(PATIENCE_SECONDS)
        except BaseException:
            self.close()
            raise
        if not self.format:
            self.close()
        return bool(self.format)

    def identify(self) -> None:
        # Not _IDENTITY, whose cache can miss a table that was made during this transaction.
        table = "FROM pg_class WHERE relname = 'reliq_meta' AND pg_table_is_visible(oid)"
        self._identity = self.value(f"SELECT oid::int {table}") or 0
        self.format, self.meta = 0, {}
        if self._identity:
            self.check_format()

    def _check_for_forbidden_store(self, create: bool) -> None:
        if (name := self.value(_FORBIDDEN_STORE)) is None:
            return
        cause = f"{self.name} has a store in the schema {name}, which this role may not use"
        failure = StoreFailure(cause, remedy="grant it USAGE on that schema")
        if not (create and self.value("SELECT current_schema()::text")):
            raise failure
        warn(f"{cause}, so another store is made; to share that one, {failure.remedy}")

    def write_migration(self, then: Callable[[], None], patience: Patience) -> bool:
        def work() -> bool:
            lock = "SELECT pg_advisory_xact_lock(?::int, hashtext(current_schema()))"
            self.run(lock, (zlib.crc32(b"reliq migrations") >> 1,))
            self._meta = None
            self.identify()
            if self.format == FORMAT:
                return False
            if self.format:
                self.lock_format()
            self._lift_timeouts()
            execute = self._session.control
            with self.usual_planner(), privileges.kept_private(self, execute):
                runner.run(self, lambda _, script: execute(";\n".join(script)))
            self.identify()
            then()
            return True

        try:
            return self.write(work, _MIGRATION_WAIT_SECONDS)
        except Busy:
            patience.note_progress()
            raise

    def readable(self) -> "PostgresBackend":
        if self.is_outdated():
            raise StoreFailure(
                f"{self.name} has format {self.format}, and this reliq reads format {FORMAT}",
                remedy="run reliq migrate; pg_dump it first, as older releases then can't open it",
            )
        return self

    def _check_server(self) -> None:
        if self.connection.info.server_version < _OLDEST_SERVER * 10000:
            raise StoreFailure(
                f"{self.name} is too old", remedy=f"use PostgreSQL {_OLDEST_SERVER} or later"
            )
        if self.connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            raise StoreFailure(f"{self.name} can't hold all text", remedy="use a database in UTF8")

    def close(self) -> None:
        self._session.close()

    def read(self, work: Callable[[], T]) -> T:
        try:
            setup = self._plan_with(_PLANNER, PATIENCE_SECONDS)
            (identity,) = self._session.begin_read(setup, _IDENTITY)
            self._identity = identity or self._identity
            result = work()
            self._session.control("COMMIT")
            return result
        except psycopg.Error as error:
            raise self._server.explain(error) from None
        finally:
            self._session.abandon()

    def write(self, work: Callable[[], T], patience: float) -> T:
        waiting = Patience(patience)
        for tries in count(1):
            try:
                return self._write_once(work, patience)
            except psycopg.errors.LockNotAvailable:
                if not self._may_wait_again(waiting):
                    break
            except psycopg.Error as error:
                may_repeat = tries < _FEWEST_TRIES or waiting.left() > 0
                if not (isinstance(error, psycopg.errors.DeadlockDetected) and may_repeat):
                    raise self._server.explain(error) from None
        raise waiting.exhausted(self.name)

    def _may_wait_again(self, patience: Patience) -> bool:
        """Call it when a wait for a lock has run out."""
        lately = patience.seconds / 2
        if self.read(lambda: self.value(locks.LONG_WRITE, (self._identity, lately, lately))):
            patience.note_progress()
        return patience.left() > 0

    def _write_once(self, work: Callable[[], T], patience: float) -> T:
        self._concerned = topics.NONE
        self._locks.clear()
        setup = self._plan_with(_WRITE_PLANNER, patience)
        setup += f"; SET LOCAL idle_in_transaction_session_timeout = '{locks.IDLE_LIMIT}'"
        try:
            if self.format == FORMAT:
                lock = f"SELECT pg_advisory_xact_lock_shared({_IDENTITY}, {locks.FORMAT})"
                columns = f"{_SYNC}, {_IDENTITY}, json_object_agg(name, value) FROM reliq_meta"
                _, self._identity, self._meta = self._session.begin_write(setup, [lock], columns)
            else:
                self._session.begin_write(setup, [], _SYNC)
            result = work()
            self._session.commit()
        finally:
            self._meta = None
            self._session.abandon()
        if self._concerned:
            self._session.notify(self._channel(), topics.label(self._sender(), self._concerned))
        return result

    def _plan_with(self, planner: dict[str, str], patience: float) -> str:
        self._planner = planner
        return _set(planner | {"lock_timeout": str(max(1, int(1000 * patience)))})

    @contextmanager
    def usual_planner(self) -> Iterator[None]:
        """For users' SQL, which should be planned as it would be anywhere else."""
        self._session.control(_set(dict.fromkeys(self._planner, "DEFAULT")))
        yield
        self._session.control(_set(self._planner))

    def _channel(self) -> str:
        return f"reliq_{self._identity & 0xFFFFFFFF}"

    def _sender(self) -> str:
        return f"{self._own_name}-{get_ident()}"

    def notifier(self, wanted: int = topics.ALL) -> Notifier:
        return self._listener("", wanted)

    def bell(self, token: int) -> Notifier:
        return self._listener(f"_{token:x}", topics.ALL)

    def ring(self, token: int) -> None:
        self._session.notify(f"{self._channel()}_{token:x}", "")

    def _listener(self, suffix: str, wanted: int) -> Notifier:
        def subscription() -> Subscription:
            channel = self._channel() + suffix
            return Subscription(self._session.conninfo, channel, self.connection.is_direct)

        return ListeningNotifier(subscription, self._sender(), wanted)

    def now(self) -> int:
        return self._session.now()

    def _execute(self, statement: str, parameters: Sequence[Any]) -> PGresult:
        self._session.inserts.send()
        return self._session.statements.run(statement, parameters)

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._session.statements.rows(self._execute(statement, parameters))

    def raw_rows(
        self, texts: Sequence[str], rest: str, parameters: Sequence[Any] = ()
    ) -> list[Any]:
        # To this encoding nothing is converted, and from it nothing is checked.
        raw = ", ".join(f"convert_to({text}, 'SQL_ASCII')" for text in texts)
        return self.rows(f"SELECT {raw}{rest}", parameters)

    def run(self, statement: str, parameters: Sequence[Any] = (), *, is_plain: bool = False) -> int:
        return self._execute(statement, parameters).command_tuples or 0

    def insert(
        self,
        table: str,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any] | None = None,
    ) -> None:
        if rows:
            self._session.inserts.add(table, columns, rows, shared or {})

    def new_ids(self, table: str, count: int) -> Sequence[int]:
        query = f"SELECT ARRAY(SELECT nextval('{table}_id_seq') FROM generate_series(1, ?))"
        return list(self.value(query, (count,)))

    def last_id(self, table: str) -> int:
        return int(self.value(f"SELECT last_value - (NOT is_called)::int FROM {table}_id_seq"))

    def skip_ids(self, table: str, last: int) -> None:
        if last > self.last_id(table):
            self.run(f"SELECT setval('{table}_id_seq', ?)", (last,))

    def lock(self, names: Iterable[str], *, shared: bool = False) -> None:
        if wanted := sorted({locks.number(name) for name in names} - self._locks):
            function = "pg_advisory_xact_lock" + ("_shared" if shared else "")
            query = f"SELECT count({function}(?::int, n)) FROM unnest(?::int[]) AS n"
            self.run(query, (self._identity, wanted))
            self._locks.update(() if shared else wanted)

    def try_lock(self, name: str) -> bool:
        query = "SELECT pg_try_advisory_xact_lock(?::int, ?::int)"
        return bool(self.value(query, (self._identity, locks.number(name))))

    def check_format(self) -> None:
        if self._meta is None:
            super().check_format()
        else:
            self._note_meta(self._meta)

    def lock_format(self) -> None:
        self.run("SELECT pg_advisory_xact_lock(?::int, ?::int)", (self._identity, locks.FORMAT))

    def lock_store(self) -> None:
        self._lift_timeouts()
        self._session.control(f"LOCK TABLE {self._tables()} IN EXCLUSIVE MODE")

    def _tables(self) -> str:
        return ", ".join(name for name, is_table in privileges.relations(self).items() if is_table)

    def _lift_timeouts(self) -> None:
        """Those that this server has."""
        query = "SELECT set_config(name, '0', true) FROM pg_settings WHERE name = ANY(?)"
        self.run(query, (list(_TIMEOUTS),))

    def vacuum(self) -> None:
        tables = self.read(self._tables)
        try:
            self._session.control(f"VACUUM (ANALYZE) {tables}")
        except psycopg.Error as error:
            raise self._server.explain(error) from None

    def journal_mark(self) -> str:
        # Ids are not in order of commit, but a snapshot says exactly which commits it has seen.
        # It is cut back to the newest entry's, as a server that crashes gives out again the numbers
        # of later transactions that it had not synced, such as a NOTIFY's.
        newest = f"SELECT xact FROM reliq_journal WHERE {_WRITTEN_HERE} ORDER BY xact DESC LIMIT 1"
        end = int(self.value(f"SELECT ({newest})::text") or 0) + 1
        earlier = sorted(xact for xact in self._unfinished_transactions(end) if xact < end)
        return f"{min(earlier, default=end)}:{end}:{','.join(map(str, earlier))}"

    def _unfinished_transactions(self, end: int) -> set[int]:
        """A standby's snapshot lists none, so there it is each recent one that has no entry."""
        query = "SELECT pg_current_snapshot()::text, pg_is_in_recovery()"
        [(snapshot, is_standby)] = self.rows(query)
        oldest, _, running = snapshot.split(":")
        if not is_standby:
            return {int(xact) for xact in running.split(",") if xact}
        seen = f"SELECT xact::text FROM reliq_journal WHERE xact >= ?::xid8 AND {_WRITTEN_HERE}"
        return set(range(int(oldest), end)) - {int(xact) for (xact,) in self.rows(seen, (oldest,))}

    def incarnation(self) -> str:
        return f"{self._identity} {self.value('SELECT pg_postmaster_start_time()::text')}"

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
        self._session.inserts.send()
        user_sql.check(self.connection, statement, parameters)

    def run_user_sql(self, statements: Iterable[tuple[str, Sequence[Any]]]) -> None:
        with self.usual_planner():
            user_sql.run(self.connection, statements)


def _set(settings: Mapping[str, str]) -> str:
    return "; ".join(f"SET LOCAL {name} = {value}" for name, value in settings.items())
