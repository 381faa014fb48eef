"""Each backend as the harness reaches it, without reliq, and the outages that it can suffer."""

import json
import subprocess
import sys
from contextlib import contextmanager

import psycopg

_RUN_SQL = """
import json, sqlite3, sys
connection = sqlite3.connect(sys.argv[1], timeout=120, isolation_level=None)
print(json.dumps(connection.execute(sys.argv[2]).fetchall(), default=bytes.decode), flush=True)
sys.stdin.read()
"""
# With the settings that the outbox's manual asks of an application.
_TRANSACT = """
import _sqlite3, sys
connection = _sqlite3.connect(sys.argv[1], timeout=120, isolation_level=None)
connection.executescript("PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0")
connection.executescript("BEGIN IMMEDIATE;" + sys.argv[2])
"""


class Sqlite:
    """In another process each time, as only those can see the disk."""

    can_lose_power = True

    def __init__(self, disk):
        self.folder = disk.from_outside
        self.location = self.open_file = str(disk.folder / "reliq.db")
        self.wrap = disk.wrap
        self.outages = {"held lock": self._held_lock, "full disk": disk.full}

    def _argv(self, statement):
        return self.wrap([sys.executable, "-IS", "-c", _RUN_SQL, self.location, statement])

    def rows(self, statement):
        return json.loads(subprocess.check_output(self._argv(statement), input=b""))

    def transact(self, statements, run):
        """True if the last of them, which ends the transaction, is known to have done so."""
        argv = [sys.executable, "-IS", "-c", _TRANSACT, self.location, ";".join(statements)]
        return run(argv).status == 0

    def _held_lock(self, running):
        return self.kept_open("BEGIN IMMEDIATE")

    @contextmanager
    def kept_open(self, statement):
        """It is killed at the end, as closing could write to the store without the shim."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(self._argv(statement), **pipes) as holder:
            try:
                assert holder.stdout.readline(), f"{statement} failed"
                yield
            finally:
                holder.kill()


class Postgres:
    open_file = "socket:"
    can_lose_power = False

    def __init__(self, cluster):
        self._cluster = cluster
        self.location = cluster.new_store()
        self.outages = {"held lock": self._held_lock, "server crash": self._crash}

    def wrap(self, argv):
        return argv

    def rows(self, statement):
        with psycopg.connect(self.location) as connection:
            cursor = connection.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
        return [[v.decode() if isinstance(v, bytes) else v for v in row] for row in rows]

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
