"""The last release and this one on one store."""

import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from reliq_store import Store
from reliq_store.admin.doctor import invariants
from reliq_store.storage.database import Database

LEFT_BY_THE_RELEASE = """
import sys
from reliq_store import Store
with Store.open() as store:
    store.enqueue_many("mail", ["dead", "leased", "held", "ready"], retries=0)
    store.nack(store.receive("mail")[0], fault="smtp")
    print(store.receive("mail", lease="1h")[0].receipt)
    tx = store.transaction("1h")
    tx.enqueue("out", tx.receive("mail")[0].body)
    store.once("index", lambda _: None, version="1.2")
"""
READS = [
    "status",
    "list --json --body",
    "list --count-by fault",
    "inspect 1",
    "inspect tx-1",
    "log",
    "wait 1",
    "task list",
    "task show index",
    "queue list",
    "queue show mail",
    "session list",
    "config",
    "doctor",
    "export",
    "replay --all --dry-run",
    "cancel --all --dry-run",
    "prune --all --dry-run",
    "once index -- false",
]


@pytest.fixture
def new(reliq_on_each):
    return reliq_on_each


@pytest.fixture
def receipt(old):
    """Fills the store, and returns the receipt of its leased message."""
    return old.shell("python -", input=LEFT_BY_THE_RELEASE).out.strip()


def meta(location):
    connect = psycopg.connect if "://" in location else sqlite3.connect
    with closing(connect(location)) as connection:
        return dict(connection.execute("SELECT name, value FROM reliq_meta").fetchall())


def check_whole(store, receipt):
    assert [store.get(n).state for n in range(1, 6)] == [
        "dead",
        "running",
        "held",
        "ready",
        "staged",
    ]
    assert not store.once("index", pytest.fail, version="1.2")
    store.ack(receipt)
    store.join("tx-1").commit()
    store.replay(1)
    assert [m.body for m in store.receive("mail", limit=9)] == [b"dead", b"ready"]
    assert [m.body for m in store.receive("out")] == [b"held"]
    assert store._database.read(invariants.breaches) == []


def test_what_the_release_left_opens_whole(new, receipt):
    check_whole(new.store, receipt)


def test_the_releases_export_imports_whole(old, new, receipt, postgres_cluster):
    export = old("export").stdout
    for copy in (str(new.folder / "copy.db"), postgres_cluster.new_store()):
        new("--db", copy, "import", "-", input=export)
        with Store.open(copy) as store:
            check_whole(store, receipt)


def test_reading_changes_nothing_and_agrees_with_the_release(old, new, receipt, inside):
    is_file = "://" not in new.location
    before = Path(new.location).read_bytes() if is_file else None
    for words in READS + ["backup copy.db"] * is_file:
        if words.startswith("once"):
            new(*words.split())
        else:
            inside("--db", new.location, *words.split(), status=int(words == "wait 1"))
    listed, earlier = (each.json("list", "--body") for each in (new, old))
    assert [{key: m[key] for key in earlier[0]} for m in listed] == earlier
    assert meta(new.location) == {"format": "1"}
    assert not is_file or Path(new.location).read_bytes() == before


def test_a_reader_sees_the_migration_that_another_process_makes(new, receipt):
    with Database.open(new.location) as reader:
        assert reader.read(lambda view: view.message(1)).umask is None
        new.store._database.write(lambda c: c.sql.run("UPDATE reliq_messages SET umask = 18"))
        assert reader.read(lambda view: view.message(1)).umask == 18


def is_stopped_while_idle(worker, url):
    worker.send_signal(signal.SIGSTOP)
    held = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'reliq' AND state <> 'idle'"
    with psycopg.connect(url) as connection:
        if connection.execute(held).fetchone():
            worker.send_signal(signal.SIGCONT)
            return False
    return True
