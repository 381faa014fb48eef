"""What a release does with a store that a later one has written to."""

import pytest

from reliq_store import StoreFailure
from reliq_store.storage.backend import FORMAT
from support.command import wait_until


def execute(store, statement, *parameters):
    store._database.write(lambda change: change.sql.run(statement, parameters))


def raise_beyond_this_release(store):
    execute(store, "UPDATE reliq_meta SET value = ? WHERE name = 'format'", str(FORMAT + 1))


def test_a_store_that_is_open_refuses_every_write_once_it_is_too_old(store):
    store.enqueue("q", "x")
    raise_beyond_this_release(store)
    for write in (lambda: store.enqueue("q", "y"), lambda: store.receive("q"), store.transaction):
        with pytest.raises(StoreFailure, match=f"has format {FORMAT + 1}.*upgrade reliq"):
            write()


def test_a_worker_that_has_become_too_old_stops_with_one_line(reliq_on_each):
    reliq = reliq_on_each
    store = reliq.store
    worker = reliq.start("worker", "--lease", "1s")
    wait_until(lambda: reliq.json("status")["workers"])
    raise_beyond_this_release(store)
    assert worker.wait() == 1
    (line,) = worker.stderr.read().decode().splitlines()
    assert line.endswith("upgrade reliq")


@pytest.mark.parametrize(
    "planting",
    [
        """UPDATE reliq_queues SET settings = '{"handler":["true","/"],"warp":9}'
           WHERE name = 'a'""",
        """UPDATE reliq_messages SET options = '{"warp":9}' WHERE queue = 'a'""",
        """UPDATE reliq_queues SET settings = '{"handler":["true","/"],"tz":"Warp/Nine",
           "downtime":["0 0 1 1 * for 1m"]}' WHERE name = 'a'""",
    ],
    ids=["a queue's option", "a message's option", "a time zone"],
)
def test_what_a_worker_does_not_know_stops_that_queue_alone(reliq_on_each, planting):
    reliq, store = reliq_on_each, reliq_on_each.store
    for queue in "ab":
        store.set_queue(queue, handler="true")
        store.enqueue_many(queue, ["x"] * 3)
    execute(store, planting)
    line, _ = reliq("worker", "--drain", status=75).err.splitlines()
    assert "queue a" in line
    assert "warp" in line.lower()
    assert (store.count("a", state="ready"), store.count("b", state="done")) == (3, 3)
    assert "queue a is unfinished" in reliq("worker", "--until-empty", status=75).err
    assert "warp" in reliq.json("inspect", 1)["why"].lower()
    reliq("status")
