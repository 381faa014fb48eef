import json

from support.command import wait_until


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
