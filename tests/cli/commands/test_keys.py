"""A key drops only what is a duplicate, and lets no work come twice that must not."""

import pytest

from reliq_store.model import limits


@pytest.fixture
def send(location, inside, tmp_path):
    def enqueue(rows, *options, status=0):
        (tmp_path / "rows.csv").write_text(f"id,v\n{rows}")
        call = ("enqueue", "q", "--each", "csv", "--file", "rows.csv", "--key-field", "id")
        return inside("--db", location, *call, *options, status=status)

    return enqueue


def test_a_changed_row_is_refused_by_its_line(store, send):
    send("1,old\n2,same\n2,same\n")
    assert "line 5: message 1 has the key '1'" in send("3,x\n\n2,same\n1,new\n", status=4).err
    assert "line 3: an earlier item" in send("4,a\n4,b\n", status=4).err
    many = "".join(f"k{n},x\n" for n in range(limits.BATCH))
    assert f"line {limits.BATCH + 2}: an earlier item" in send(f"{many}k0,y\n", status=4).err
    assert store.count() == 2
    store.cancel(1)
    assert send("2,same\n1,new\n").out.split()[0] == "2"
    assert store.count(state="ready", body_grep="new") == 1


def test_a_stream_and_a_transaction_refuse_a_changed_row_too(store, send):
    send("1,old\n")
    assert "line 4: " in send("2,x\n1,old\n1,new\n3,x\n", "--stream", status=4).err
    store.open_session("s")
    assert "line 2: message 1" in send("1,new\n", "--tx", "s", status=4).err
    assert "line 3: an earlier" in send("5,a\n5,b\n", "--tx", "s", status=4).err
    assert [message.key for message in store.list()] == ["1", "2"]


def test_a_row_whose_message_was_mended_is_still_a_duplicate(store, send, inside, location):
    send("1,old\n")
    store.cancel(1)
    inside("--db", location, "replay", 1, "--transform", "sed s/old/new/")
    assert send("1,old\n").out == "1\n"


@pytest.mark.parametrize(
    ("options", "succeeds", "is_held"),
    [
        ({}, True, False),
        ({"delivery": "at-most-once"}, True, True),
        ({"delivery": "at-most-once"}, False, True),
        ({"delivery": "at-most-once", "key_for": 0}, True, False),
        ({"delivery": "exactly-once"}, True, True),
        ({"delivery": "exactly-once"}, False, False),
    ],
)
def test_work_that_must_not_come_twice_holds_its_key(store, options, succeeds, is_held):
    store.set_queue("q", **options)
    first = store.enqueue("q", "x", key="k")
    with store.transaction() as tx:
        if succeeds:
            tx.receive("q")
    if not succeeds:
        store.nack(store.receive("q")[0], dead=True)
    assert (store.enqueue("q", "x", key="k") == first) == is_held


def test_a_successor_takes_over_the_key_of_exactly_once_work(store):
    store.set_queue("q", delivery="exactly-once")
    store.enqueue("q", "first", key="k")
    with store.transaction() as tx:
        tx.receive("q")
        tx.enqueue("q", "next", key="k")
    assert [message.state for message in store.list()] == ["done", "ready"]


def test_a_worker_and_run_hold_the_key_until_the_message_is_pruned(reliq_on_each):
    reliq, store = reliq_on_each, reliq_on_each.store
    reliq("queue", "set", "q", "--handler", "echo worker >> paid", "--delivery", "at-most-once")
    pay = ("run", "--key", "k", "--delivery", "at-most-once", "--", "sh", "-c", "echo run >> paid")
    first = store.enqueue("q", "x", key="k")
    reliq("worker", "--drain")
    assert store.enqueue("q", "x", key="k") == first
    reliq(*pay)
    reliq(*pay)
    assert (reliq.folder / "paid").read_text() == "worker\nrun\n"
    store.prune(all=True)
    assert store.enqueue("q", "x", key="k") != first
