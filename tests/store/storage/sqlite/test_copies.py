"""Beside another copy of SQLite in the same process. Each program gets a process of its own."""

import subprocess
import sys

import pytest

from support.samples import outside

pytestmark = pytest.mark.slow

BESIDE = """
import os, sys, {module} as other
from reliq_store import Store, StoreFailure
path, order = sys.argv[1:]
store = Store.open(path) if order != "application first" else None
app = other.Connection(path)
app.execute("CREATE TABLE orders (n INTEGER)")
if order != "dropped":
    try:
        with store or Store.open(path) as store:
            store.enqueue("q", "x")
    except StoreFailure as refusal:
        print(refusal, flush=True)
del store
for n in range(10):
    app.execute("BEGIN"); app.execute("INSERT INTO orders VALUES (1)"); app.execute("COMMIT")
os._exit(0)  # as in a crash
"""
ELSEWHERE = """
import sqlite3, sys, apsw
from reliq_store import Store
unrelated, app = apsw.Connection(sys.argv[1] + ".other"), sqlite3.connect(sys.argv[1])
app.execute("CREATE TABLE orders (n INTEGER)")
with Store.open(sys.argv[1]) as store, Store.open(sys.argv[1]) as second:
    print(store.enqueue("q", "x"), second.enqueue("q", "y"))
"""
OUT_OF_DESCRIPTORS = """
import resource, sys, apsw
from reliq_store import Store
with Store.open(sys.argv[1]) as store:
    print(store.enqueue("q", "x"))
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
"""
IN_ITS_PLACE = """
import resource, sys, threading, pysqlite3
sys.modules["sqlite3"] = pysqlite3
from reliq_store import Store, ReliqError
app = pysqlite3.connect(sys.argv[1], check_same_thread=False)
app.execute("CREATE TABLE orders (n INTEGER)")
with Store.open(sys.argv[1]) as store:
    store.enqueue("q", "in the outbox", connection=app)
    threading.Timer(0.3, app.commit).start()
    store.enqueue("q", "behind its lock")
    assert len(store.receive("q", limit=9)) == 2
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
    try:
        while True:
            print(store.enqueue("big", "x" * 200_000))
    except ReliqError as error:
        print(error)
"""


def run(program, *arguments):
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


@pytest.fixture
def path(reliq, inside):
    inside("queue", "set", "q", "--retries", 1)
    return reliq.location


@pytest.mark.parametrize("module", ["apsw", "pysqlite3"])
@pytest.mark.parametrize("order", ["application first", "store first", "dropped"])
def test_a_second_copy_on_the_same_file_is_refused_and_loses_nothing(path, module, order):
    said = run(BESIDE.format(module=module), path, order)
    assert ("second copy of SQLite" in said) == (order != "dropped")
    assert outside(path, "SELECT count(*) FROM orders") == [(10,)]


def test_a_second_copy_on_another_file_is_no_trouble(path):
    assert run(ELSEWHERE, path) == "1 2\n"


def test_a_store_closes_without_error_when_it_cannot_look_for_a_second_copy(path):
    assert run(OUT_OF_DESCRIPTORS, path) == "1\n"


def test_pysqlite3_works_in_the_place_of_sqlite3_even_when_a_commit_fails(path, reliq):
    *ids, error = run(IN_ITS_PLACE, path).splitlines()
    assert "disk" in error
    assert [str(message.id) for message in reliq.store.list("big")] == ids
