import json
from contextlib import closing

import psycopg
import pytest

from reliq_store.reports import log
from support.command import wait_until
from support.stores import open_store


@pytest.mark.direct("PgBouncer refuses clients for a while after its server was down")
def test_watchers_ride_out_a_restart(reliq_on_each, postgres_cluster):
    reliq = reliq_on_each
    first = reliq.store.enqueue("a", "x")
    follower = reliq.start("log", "--follow", "--format", "ids")
    watcher = reliq.start("status", "--watch", "--json", "--interval", "200ms")
    assert int(follower.stdout.readline()) == first
    assert watcher.stdout.readline()
    postgres_cluster.stop()
    try:
        for process in (follower, watcher):
            assert b"waiting for it" in process.stderr.readline()
    finally:
        postgres_cluster.start()
    second = reliq.store.enqueue("a", "y")
    assert int(follower.stdout.readline()) == second
    wait_until(lambda: json.loads(watcher.stdout.readline())["totals"]["ready"] == 2)


@pytest.mark.direct("PgBouncer refuses clients for a while after its server was down")
def test_a_follower_misses_no_commit_whose_number_was_used_before_a_crash(
    postgres_url, postgres_cluster
):
    with open_store(postgres_url) as store:
        first = store.enqueue("a", "x")
        with psycopg.connect(postgres_cluster.url, autocommit=True) as other:
            other.execute("SELECT pg_current_xact_id()")  # A commit that wrote nothing is unsynced.
        with closing(log.pages(store._database, log.Filter(), follow=True)) as pages:
            postgres_cluster.stop()
            postgres_cluster.start()
            assert [entry.id for entry in next(pages)] == [first]
            later = [store.enqueue("a", "y") for _ in range(5)]
            assert [entry.id for entry in next(pages)] == later


@pytest.mark.direct("a pooler gets no LISTEN")
def test_waits_outlast_an_outage_until_their_own_timeout(reliq_on_each, postgres_cluster):
    reliq = reliq_on_each
    sent = reliq.store.enqueue("a", "x")
    calls = [("wait", sent, "--timeout"), ("receive", "b", "--raw", "--ack", "--wait")]
    waiting = [reliq.start(*call, "2m") for call in calls]
    listeners = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"
    wait_until(lambda: reliq.store._database.read(lambda view: view.sql.value(listeners)) >= 2)
    postgres_cluster.stop()
    try:
        waiting.append(reliq.start(*calls[0], "2m"))
        for process in waiting:
            assert b"waiting for it" in process.stderr.readline()
        for call in calls:
            reliq(*call, "200ms", status=75)
    finally:
        postgres_cluster.start()
    reliq.store.ack(*reliq.store.receive("a"))
    reliq.store.enqueue("b", "y")
    assert [process.wait() for process in waiting] == [0, 0, 0]
    assert waiting[1].stdout.read() == b"y"
