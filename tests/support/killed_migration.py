"""Kills the migration of a SQLite store at one statement after another, each time in a copy.

With no store there, it is the creation that is killed. Prints how many statements there were.
"""

import itertools
import os
import shutil
import signal
import sys

from reliq_store.admin.doctor.checks import examine
from reliq_store.opening import open_database
from reliq_store.storage.sqlite import migrating  # noqa: F401 (once, rather than in every fork)
from reliq_store.storage.sqlite.backend import SqliteBackend
from support.samples import snapshot

STRIDE = 7


def migrate(path, on_statement):
    connect = SqliteBackend._connect

    def traced(backend, *args, **options):
        connect(backend, *args, **options)
        backend.connection.set_trace_callback(on_statement)

    SqliteBackend._connect = traced
    with open_database(path) as database:
        database.migrate()
    SqliteBackend._connect = connect


def copy_of(path, number):
    copy = f"{path}.{number}"
    return shutil.copy(path, copy) if os.path.exists(path) else copy


def killed_copy(path, number):
    copy, seen = copy_of(path, number), itertools.count()
    if (child := os.fork()) == 0:
        migrate(copy, lambda _: next(seen) == number and os.kill(os.getpid(), signal.SIGKILL))
        os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    return copy


def main(path):
    statements = []
    before = snapshot(path) if os.path.exists(path) else {}
    migrate(copy_of(path, "whole"), statements.append)
    commit = statements.index("COMMIT")
    for number in range(commit, 0, -STRIDE):
        copy = killed_copy(path, number)
        assert snapshot(copy) == before, statements[number]
        with open_database(copy) as database:
            database.migrate()
    assert [finding for finding in examine(copy) if finding.level == "damage"] == []
    print(commit)


main(sys.argv[1])
