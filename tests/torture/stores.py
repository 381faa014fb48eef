"""Each backend as the harness reaches it, without reliq, and the outages that it can suffer."""

import marshal
import shutil
import sqlite3
import subprocess
import sys
from contextlib import contextmanager, nullcontext, suppress
from subprocess import PIPE

import psycopg

# It has the store open only while it answers.
_SERVE_SQL = """
import _sqlite3, marshal, sys
while sys.stdin.buffer.peek():
    statements = marshal.load(sys.stdin.buffer)
    connection = _sqlite3.connect(sys.argv[1], timeout=600, isolation_level=None)
    try:
        answer = [connection.execute(each).fetchall() for each in statements]
    except _sqlite3.Error as error:
        answer = str(error)
    connection.close()
    sys.stdout.buffer.write(marshal.dumps(answer))
    sys.stdout.flush()
"""
_KEEP_OPEN = """
import _sqlite3, sys
connection = _sqlite3.connect(sys.argv[1], timeout=600, isolation_level=None)
connection.execute(sys.argv[2]).fetchall()
print(flush=True)
sys.stdin.read()
"""
# With the settings that the outbox's manual asks of an application.
_TRANSACT = """
import _sqlite3, sys
connection = _sqlite3.connect(sys.argv[1], timeout=120, isolation_level=None)
connection.executescript("PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0")
connection.executescript("BEGIN IMMEDIATE;" + sys.argv[2])
"""


class _Store:
    """Its disk has the home folder, and what calls write."""

    def __init__(self, disk):
        self.disk, self.folder, self.wrap = str(disk.folder), disk.from_outside, disk.wrap

    def reached(self):
        """`rows` and `results` work within this block, for one thread."""
        return nullcontext()

    def rows(self, statement):
        return self.results(statement)[0]

    def results(self, *statements):
        def as_text(row):
            return [v.decode(errors="replace") if isinstance(v, bytes) else v for v in row]

        return [list(map(as_text, rows)) for rows in self._results(statements)]

    def save(self, folder):
        """For whoever looks into a breach."""
        ignore = shutil.ignore_patterns("*-wake", "*-gate*", "filler")
        with suppress(shutil.Error):  # It can't copy a FIFO.
            shutil.copytree(self.folder, folder, ignore=ignore)


class Sqlite(_Store):
    """In other processes, as only those can see the disk."""

    kind = "sqlite"
    ERRORS = (sqlite3.Error,)
    TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1"

    def __init__(self, disk):
        super().__init__(disk)
        self.location = self.open_file = str(disk.folder / "reliq.db")
        self.outages = {"held lock": self._held_lock, "full disk": disk.full}
        self.env = {}  # the shim's, as closing the store can write to it

    @contextmanager
    def _running(self, script, *args, env=None):
        argv = self.wrap([sys.executable, "-IS", "-c", script, self.location, *args])
        with subprocess.Popen(argv, stdin=PIPE, stdout=PIPE, env=env) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def reached(self):
        with self._running(_SERVE_SQL, env=self.env) as self._server:
            yield

    def _results(self, statements):
        self._server.stdin.write(marshal.dumps(statements))
        self._server.stdin.flush()
        if isinstance(answer := marshal.load(self._server.stdout), str):
            raise sqlite3.Error(answer)
        return answer

    def contains(self, text):
        return any(
            text.encode() in file.read_bytes()
            for file in self.folder.glob("reliq.db*")
            if file.is_file()
        )

    def transact(self, statements, run):
        """True if the last of them, which ends the transaction, is known to have done so."""
        argv = [sys.executable, "-IS", "-c", _TRANSACT, self.location, ";".join(statements)]
        return run(argv).status == 0

    def _held_lock(self, running):
        return self.kept_open("BEGIN IMMEDIATE")

    @contextmanager
    def kept_open(self, statement):
        """It is killed at the end, as closing could write to the store without the shim."""
        with self._running(_KEEP_OPEN, statement) as holder:
            assert holder.stdout.read(1), f"{statement} failed"
            yield


class Postgres(_Store):
    kind = "postgres"
    open_file = "socket:"
    ERRORS = (psycopg.Error,)
    TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1"

    def __init__(self, disk, cluster):
        super().__init__(disk)
        self._cluster = cluster
        self.location = cluster.new_store()
        self.outages = {"held lock": self._held_lock, "server crash": self._crash}

    def _results(self, statements):
        with psycopg.connect(self.location) as connection:
            cursors = map(connection.execute, statements)
            return [cursor.fetchall() if cursor.description else [] for cursor in cursors]

    def contains(self, text):
        return text in str(self.results(*(f"TABLE {name}" for (name,) in self.rows(self.TABLES))))

    def save(self, folder):
        super().save(folder)
        dump = [self._cluster.programs / "pg_dump", "--file", folder / "store.sql"]
        subprocess.run([*dump, self._cluster.url], check=False)
        shutil.copy(self._cluster.folder / "log", folder / "server.log")

    def transact(self, statements, run):
        try:
            with psycopg.connect(self.location, autocommit=True) as connection:
                for statement in ("BEGIN", *statements):
                    connection.execute(statement)
        except psycopg.OperationalError:
            return False
        return True

    @contextmanager
    def _held_lock(self, running):
        with psycopg.connect(self.location) as connection:
            connection.execute("LOCK TABLE reliq_journal IN EXCLUSIVE MODE")
            yield

    @contextmanager
    def _crash(self, running):
        self._cluster.stop()
        try:
            yield
        finally:
            self._cluster.start()
