"""Real workers on one PostgreSQL store: many at once, and through crashes of the server."""

import json
import random
from collections import Counter

import psycopg
import pytest

from reliq_store import OutcomeUnknown, Store, Unavailable
from reliq_store.reports import log as journal
from support.command import Reliq, wait_until
from support.postgres import Cluster
from support.proxy import AFTER, BEFORE

HANDLERS = """
import os, time

def note(message):
    with open("notes", "a", buffering=1) as notes:
        print(message.body.decode(), message.id, "start", file=notes)
        time.sleep(0.005)
        print(message.body.decode(), message.id, "end", file=notes)

def record_effect(message):
    message.tx.sql("INSERT INTO effects VALUES (?)", message.id)
"""


@pytest.fixture(autouse=True)
def _handlers(tmp_path, monkeypatch):
    (tmp_path / "handlers.py").write_text(HANDLERS)
    monkeypatch.chdir(tmp_path)


def stop_all(workers):
    assert [worker.poll() for worker in workers] == [None] * len(workers)
    for worker in workers:
        worker.terminate()
    for worker in workers:
        errors = worker.communicate()[1].decode()
        assert worker.returncode == 0, errors
        assert "Traceback" not in errors
        assert "hunter2" not in errors


def test_eight_workers_share_the_work_and_a_follower_misses_none_of_it(
    reliq_on_each, database, outsider, tmp_path
):
    reliq, store = reliq_on_each, reliq_on_each.store
    store.set_queue("q", handler="python:handlers:note", key_for="1h")
    with open(tmp_path / "log", "wb") as log:
        reliq.start("log", "--follow", "--format", "jsonl", stdout=log)
    workers = [reliq.start("worker", "q") for _ in range(8)]
    wait_until(lambda: outsider.execute("SELECT count(*) FROM reliq_workers").fetchone() == (8,))
    ids = set(store.enqueue_many("q", [f"loose-{n}" for n in range(100)]))
    for n in range(96):
        group = f"group-{n % 8}"
        ids.add(store.enqueue("q", group, group=group, key=f"key-{n % 48}"))
    assert len(ids) == 148
    wait_until(lambda: store.count("q", state="done") == 148)
    stop_all(workers)

    notes = {}
    for line in (tmp_path / "notes").read_text().splitlines():
        group, message_id, moment = line.split()
        notes.setdefault(group, []).append((int(message_id), moment))
    for steps in notes.values():
        in_order = sorted({message_id for message_id, _ in steps})
        assert steps == [(each, moment) for each in in_order for moment in ("start", "end")]
    assert sum(map(len, notes.values())) == 2 * 148
    query = "SELECT count(*), count(DISTINCT actor) > 1 FROM reliq_attempts"
    assert outsider.execute(query).fetchone() == (148, True)

    whole = Counter(
        entry.seq for page in journal.pages(database, journal.Filter()) for entry in page
    )
    wait_until(lambda: (tmp_path / "log").read_bytes().count(b"\n") >= whole.total())
    followed = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert Counter(entry["seq"] for entry in followed) == whole


def set_up_effects(url):
    with Store.open(url) as store, store.transaction() as tx:
        tx.sql("CREATE TABLE effects (id bigint)")
        store.set_queue(
            "q",
            handler="python:handlers:record_effect",
            delivery="exactly-once",
            reply_to="replies",
            retries=100,
            interval="1ms",
            backoff="fixed",
        )


def assert_each_took_effect_once(reliq, acknowledged):
    store = reliq.store
    wait_until(lambda: store.count("q", state="done") == store.count("q"), timeout=120)
    with psycopg.connect(reliq.location) as connection:
        effects = Counter(n for (n,) in connection.execute("SELECT id FROM effects"))
    assert set(effects.values()) == {1}
    assert set(effects) >= set(acknowledged)
    assert len(effects) == store.count("q") == store.count("replies")


@pytest.mark.slow
def test_a_crash_of_the_server_under_load_loses_and_doubles_nothing(tmp_path, threads):
    with Cluster() as cluster, Reliq(cluster.url, tmp_path) as reliq:
        set_up_effects(cluster.url)
        workers = [reliq.start("worker", "q", "--lease", "3") for _ in range(3)]
        store, acknowledged = reliq.store, []
        wait_until(lambda: len(store.status().workers) == 3)  # One that can't start exits.

        def produce():
            try:
                acknowledged.append(store.enqueue("q", "body"))
            except (Unavailable, OutcomeUnknown):
                return False
            return True

        for _ in range(2):
            done = store.count("q", state="done")
            acknowledged += store.enqueue_many("q", ["body"] * 20)
            wait_until(lambda n=done: store.count("q", state="done") > n + 5)
            stopping = threads.submit(cluster.stop)
            wait_until(lambda: not produce())
            stopping.result()
            assert "can't reach" in reliq("enqueue", "q", "body", status=75).err
            cluster.start()
        assert_each_took_effect_once(reliq, acknowledged)
        stop_all(workers)


@pytest.mark.direct("the proxy stands before the server")
def test_workers_whose_commits_are_dropped_double_nothing(reliq_on_each, location, proxy):
    reliq, through_proxy = reliq_on_each, {"RELIQ_DB": proxy.url_for(location)}
    set_up_effects(location)
    reliq.store.set_queue("once", handler="python:handlers:note", delivery="at-most-once")
    proxy.drop_next(AFTER)
    assert "may or may not" in reliq("enqueue", "q", "body", status=6, env=through_proxy).err
    workers = [reliq.start("worker", "--lease", "3", env=through_proxy) for _ in range(2)]
    wait_until(lambda: reliq.store.count("q", state="done"))

    chance = random.Random(7)
    proxy.decide = lambda: chance.choice([BEFORE, AFTER, *[None] * 8])
    acknowledged = reliq.store.enqueue_many("q", ["body"] * 20)
    unrepeatable = reliq.store.enqueue_many("once", ["body"] * 20)
    assert_each_took_effect_once(reliq, acknowledged)
    wait_until(lambda: reliq.store.count("once", state="done") == 20)
    proxy.decide = lambda: None
    stop_all(workers)
    notes = [line.split() for line in (reliq.folder / "notes").read_text().splitlines()]
    assert sorted(int(n) for _, n, moment in notes if moment == "start") == unrepeatable
    assert min(proxy.drops.count(BEFORE), proxy.drops.count(AFTER)) > 1
