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


class Sqlite:
    """In another process each time, as only those can see the disk."""

    def __init__(self, disk):
        self.location = self.open_file = str(disk.folder / "reliq.db")
        self.wrap = disk.wrap
        self.outages = {"held lock": self._held_lock, "full disk": disk.full}

    def _argv(self, statement):
        return self.wrap([sys.executable, "-I", "-c", _RUN_SQL, self.location, statement])

    def rows(self, statement):
        return json.loads(subprocess.check_output(self._argv(statement), input=b""))

    @contextmanager
    def _held_lock(self, running):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(self._argv("BEGIN IMMEDIATE"), **pipes) as holder:
            assert holder.stdout.readline(), "the lock could not be taken"
            yield


class Postgres:
    open_file = "socket:"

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
