"""The SQLite connection: opening it, and reading and writing through the gate."""

import os
import time
from _thread import get_ident
from collections.abc import Callable
from contextlib import suppress

from reliq_store import lazy
from reliq_store.model.errors import OutcomeUnknown, ReliqError, StoreGone, Unavailable
from reliq_store.storage import topics
from reliq_store.storage.backend import FORMAT, PATIENCE_SECONDS, Notifier, Patience, T
from reliq_store.storage.sqlite import checkpoints, copies, files, library
from reliq_store.storage.sqlite.fifos import FifoNotifier, bell_name, notify, wake
from reliq_store.storage.sqlite.files import OpenFiles
from reliq_store.storage.sqlite.gate import Gate
from reliq_store.storage.sqlite.library import sqlite3
from reliq_store.storage.sqlite.statements import SqliteStatements, WriteCache

with lazy.imports():
    from reliq_store.storage.sqlite import migrating

# SQLite's own wait is kept short and repeated, as it can't be interrupted.
_BUSY_SECONDS = 0.1
# A copy that took longer than this serves for several times as long, even if the store changes.
_CHEAP_COPY_SECONDS, _COPY_LIFETIMES = 0.3, 5


class SqliteBackend(SqliteStatements):
    kind = "sqlite"
    spans_hosts = False

    def __init__(self, path: str) -> None:
        self.name = path
        self._gate = Gate(path)
        self._files = OpenFiles(path)
        self._checkpointer = checkpoints.Checkpointer(path)
        self._notifier_of_thread: dict[int, str] = {}
        self._in_wal_mode = False
        self._syncs: bool | None = None  # whether the connection is set to; None if unknown
        self._has_synced_log = False
        self._copy: SqliteBackend | None = None
        self._copied_version, self._copy_lasts_until = 0, 0.0
        self._refusal: ReliqError | None = None  # of every write

    @classmethod
    def stand_in(cls, name: str, source: "SqliteBackend | None" = None) -> "SqliteBackend":
        """A private store, in memory until it grows large: empty, or a migrated copy."""
        backend = cls(name)
        backend.exists = backend._is_on_disk = False
        backend._connect("")
        try:
            if source:
                source.read(lambda: source.copy_to(backend.connection))
            backend.migrate(0)
        except BaseException:
            backend.close()
            raise
        return backend

    @classmethod
    def immutable(cls, path: str) -> "SqliteBackend":
        """Reads a file in a read-only folder. It takes no locks, and ignores any -wal file."""
        backend = cls(path)
        try:
            backend._connect(files.uri(path, "immutable=1"), uri=True)
        except sqlite3.Error as error:
            raise backend.explain(error) from error
        backend._find_or_create_tables(create=False)
        return backend

    def open(self, *, create: bool) -> bool:
        self._refusal = files.check_file_system(self.name)
        try:
            if not files.exists(self.name):
                if not create:
                    return False
                if self._refusal:
                    raise self._refusal
                files.make_private_folders(os.path.dirname(self.name))
                self.exclusively(lambda: files.make_private_file(self.name))
            elif create and not self._refusal:
                files.make_private_if_empty(self.name)
            copies.check_before_connecting(self.name)
            files.free_read_only_companions(self.name)
            self._connect(self.name)
        except (OSError, sqlite3.Error) as error:
            raise self.explain(error) from error
        if not self._find_or_create_tables(create):
            self._disconnect()
        return bool(self.format)

    def _connect(self, path: str, *, uri: bool = False) -> None:
        library.check()
        self.connection = sqlite3.connect(
            path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=uri
        )
        self._cursor = self.connection.cursor()  # quicker than one for each statement
        self._cache = WriteCache(self.connection)
        # For macOS. A reader needs it too, as the last connection to close checkpoints.
        self.connection.execute("PRAGMA fullfsync = ON")

    def _find_or_create_tables(self, create: bool) -> bool:
        def look() -> None:
            self.identify()
            self._check_copies()
            self._files.note()

        try:
            self.read(look)
            if create and not self.format:
                self.migrate(PATIENCE_SECONDS)
        except BaseException:
            self._disconnect()
            raise
        return bool(self.format)

    def write_migration(self, then: Callable[[], None], patience: Patience) -> bool:
        run = migrating.run  # Loading it takes longer than most migrations, so nobody waits for it.

        def work() -> bool:
            self.identify()
            if self.format == FORMAT:
                return False
            run(self)
            then()
            return True

        self._drop_copy()
        return self.write(work, patience.seconds)

    def readable(self) -> "SqliteBackend":
        if not self.is_outdated():
            self._drop_copy()
            return self
        version = self.read(lambda: self.value("PRAGMA data_version"))
        is_stale = version != self._copied_version and time.monotonic() >= self._copy_lasts_until
        if self._copy is None or is_stale:
            self._drop_copy()
            _ = migrating.run  # Loading it is no part of the cost.
            began_at = time.thread_time()
            self._copy = self.stand_in(f"the temporary copy of {self.name}", self)
            self._copy.name, self._copy.exists, self._copied_version = self.name, True, version
            if (cost := time.thread_time() - began_at) > _CHEAP_COPY_SECONDS:
                self._copy_lasts_until = time.monotonic() + _COPY_LIFETIMES * cost
        return self._copy

    def _drop_copy(self) -> None:
        if self._copy:
            self._copy.close()
            self._copy = None

    def close(self) -> None:
        self._drop_copy()
        self._checkpointer.close()
        # The last connection to close checkpoints. If the gate is taken, this one is not the last.
        with suppress(Unavailable, StoreGone, OSError):
            self._check_copies()
            if self._files.changed():
                self._files.abandon(self.connection)
            else:
                self._gated(self.connection.close, Patience(_BUSY_SECONDS))
        self._disconnect()

    def _disconnect(self) -> None:
        with suppress(StoreGone, OSError):  # What was committed must not be reported as failed.
            self._check_copies()
            self.connection.close()

    def __del__(self) -> None:
        """Python is about to close the connection of a store that was dropped while open."""
        with suppress(Exception):
            self._check_copies()

    def _check_copies(self) -> None:
        if self._is_on_disk:
            copies.check(self.name, self.connection)

    def read(self, work: Callable[[], T]) -> T:
        def in_snapshot() -> T:
            self.connection.execute("BEGIN")
            try:
                return work()
            finally:
                self.connection.rollback()

        try:
            self._check_copies()
            self._files.check()
            return self._while_busy(in_snapshot, Patience(PATIENCE_SECONDS))
        except (PermissionError, sqlite3.Error) as error:
            raise self.explain(error) from error

    def write_unsynced(self, work: Callable[[], T], patience: float) -> T:
        return self.write(work, patience, syncs=False)

    def write(self, work: Callable[[], T], patience: float, *, syncs: bool = True) -> T:
        waiting = Patience(patience)

        def in_transaction() -> T:
            self._check_copies()
            has_committed = False
            try:
                if syncs is not self._syncs:
                    self._while_busy(lambda: self._set_syncing(syncs), waiting)
                self._while_busy(self._begin, waiting)
                self._cache.begin(self._cursor.execute("PRAGMA data_version").fetchall()[0][0])
                changes = self.connection.total_changes
                result = work()
                self._files.check()
                self._checkpointer.before_commit()
                self._commit()
                has_committed = True
            finally:
                self._cache.end(has_committed=has_committed)
                self.connection.rollback()
            if self._is_on_disk:
                if syncs and not self._has_synced_log:
                    if self.connection.total_changes == changes:
                        self._sync_recovered_log()
                    self._has_synced_log = True
                self._checkpointer.after_commit(self.connection)
            return result

        self._concerned = topics.NONE
        result = self.exclusively(in_transaction, waiting)
        if self._concerned and (listed := self._gate.fifos_at_leaving):
            own = self._notifier_of_thread.get(get_ident())
            notify(self.name, listed, self._concerned, but=own)
        return result

    def exclusively(self, work: Callable[[], T], patience: Patience | None = None) -> T:
        """Runs `work` under the gate, outside any transaction."""
        if self._refusal:
            raise self._refusal
        try:
            return self._gated(work, patience or Patience(PATIENCE_SECONDS))
        except (OSError, sqlite3.Error) as error:
            raise self.explain(error) from error

    def _gated(self, work: Callable[[], T], patience: Patience) -> T:
        if not self._is_on_disk:
            return work()
        ticket = self._gate.enter(patience)
        if ticket is None:
            raise patience.exhausted(self.name)
        try:
            return work()
        finally:
            self._gate.leave(ticket)

    def _set_syncing(self, syncs: bool) -> None:
        """NORMAL still syncs around a checkpoint, so a power cut can't corrupt the store."""
        self._syncs = None
        self._cursor.execute(f"PRAGMA synchronous = {'FULL' if syncs else 'NORMAL'}")
        self._syncs = syncs

    def _begin(self) -> None:
        if self._in_wal_mode:
            self._cursor.execute("BEGIN IMMEDIATE")
            return
        self.connection.executescript(
            f"PRAGMA journal_mode = WAL; {checkpoints.SETTINGS}; BEGIN IMMEDIATE"
        )
        self._in_wal_mode = True
        if self._is_on_disk:
            self._files.note()

    def _commit(self) -> None:
        try:
            self._cursor.execute("COMMIT")
        except sqlite3.OperationalError as error:
            # After a failed sync the whole commit is in the log, where recovery may yet find it.
            if library.may_be_failed_sync(error):
                raise OutcomeUnknown(
                    f"{self.name} could not be synced, so the write may be lost",
                    remedy="check the disk",
                ) from error
            raise

    def _sync_recovered_log(self) -> None:
        """For a write that found its work done, as a repeat with a key does, and so synced nothing.

        What it found may never have been synced: the first connection to open a store recovers
        the commit of a writer that was killed just before its sync.
        """
        log = f"{self.name}-wal"
        if os.path.getsize(log):
            files.sync_path(log)

    def _while_busy(self, work: Callable[[], T], patience: Patience) -> T:
        while True:
            try:
                return work()
            except sqlite3.OperationalError as error:
                if library.code(error) not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
                    raise
                if patience.left() <= 0:
                    raise patience.exhausted(self.name) from error
                time.sleep(0.005)

    def explain(self, error: OSError | sqlite3.Error) -> ReliqError:
        with suppress(OSError):
            self._files.check()
        return library.explain(error, self.name)

    def vacuum(self) -> None:
        def rewrite() -> None:
            self._files.check()
            self._set_syncing(True)
            with self.showing_progress():
                self.connection.executescript(f"{checkpoints.SETTINGS}; VACUUM")
            if self._is_on_disk:
                checkpoints.empty_log(self.connection, self.name)

        patience = Patience(PATIENCE_SECONDS)
        self.exclusively(lambda: self._while_busy(rewrite, patience), patience)

    def notifier(self, wanted: int = topics.ALL) -> Notifier:
        name = topics.label(os.urandom(8).hex(), wanted)
        notifier = FifoNotifier(self.name if self._is_on_disk else None, name)
        self._notifier_of_thread[get_ident()] = notifier.name
        return notifier

    def bell(self, token: int) -> Notifier:
        return FifoNotifier(self.name if self._is_on_disk else None, bell_name(token))

    def ring(self, token: int) -> None:
        wake(self.name, bell_name(token))
