"""Kills a migration at each of its statements in turn, and opens the store after each.

Given a SQLite file, it works on copies. Prints how many statements there were.
"""

import itertools
import os
import shutil
import signal
import sys
from contextlib import suppress
from functools import partial

from reliq_store import ReliqError, Store
from reliq_store.admin.doctor.checks import examine
from reliq_store.opening import open_database
from reliq_store.storage import migrations
from reliq_store.storage.postgres import backend as postgres
from reliq_store.storage.sqlite import migrating  # noqa: F401 (once, rather than in every fork)
from reliq_store.storage.sqlite.backend import SqliteBackend


def check(location, bodies):
    with Store.open(location) as store:
        assert [store.get(n).body for n in range(1, store.count() + 1)] == bodies
        store.enqueue("q", "after")
    assert [finding for finding in examine(location) if finding.level == "damage"] == []


def die_at_statement(number):
    connect, seen = SqliteBackend._connect, itertools.count()

    def traced(backend, *args, **options):
        connect(backend, *args, **options)
        backend.connection.set_trace_callback(
            lambda _: next(seen) == number and os.kill(os.getpid(), signal.SIGKILL)
        )

    SqliteBackend._connect = traced


def on_sqlite(path):
    for number in range(1000):
        copy = f"{path}.{number}"
        if exists := os.path.exists(path):
            shutil.copy(path, copy)
        if (child := os.fork()) == 0:
            die_at_statement(number)
            open_database(copy).write(lambda change: None)
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        check(copy, [b"before"] if exists else [])
        if status == 0:
            return number
        assert status == signal.SIGKILL
    raise AssertionError("the migration never ended")


def on_postgres(url):
    """A migration goes to the server as one script, so it is the session that is killed."""
    read_scripts, scripts = migrations.scripts, migrations.scripts("postgres")
    postgres.PATIENCE_SECONDS = 0  # or creating the store would try again

    def with_script(name, statements, kind):
        return scripts | {name: statements} if kind == "postgres" else read_scripts(kind)

    with open_database(url, create=False) as before:
        exists = before.backend.exists
    pending = list(scripts)[exists:]
    places = [(name, n) for name in pending for n in range(len(scripts[name]) + 1)]
    for name, n in places:
        killing = [*scripts[name][:n], "SELECT pg_terminate_backend(pg_backend_pid())"]
        migrations.scripts = partial(with_script, name, killing)
        with suppress(ReliqError), open_database(url) as database:
            database.commit(lambda change: None, patience=0)
            raise AssertionError("the migration was not killed")
        with open_database(url, create=False) as database:
            assert database.read(lambda view: len(view.messages("TRUE"))) == exists
    migrations.scripts = read_scripts
    check(url, [b"before"] if exists else [])
    return len(places)


print((on_postgres if "://" in sys.argv[1] else on_sqlite)(sys.argv[1]))
