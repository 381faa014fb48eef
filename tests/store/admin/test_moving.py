import pytest

from reliq_store.admin.doctor import invariants
from reliq_store.admin.moving import move_selected
from reliq_store.features.calls import maps
from reliq_store.model import limits
from reliq_store.model.errors import Conflict
from reliq_store.model.selectors import to_selector
from support.deaths import kill
from support.rig import holder_of


@pytest.fixture
def move(database):
    def run(*ids, to="b", **selectors):
        batches = list(move_selected(database, to_selector(ids, selectors), to))
        assert database.read(invariants.breaches) == []
        return [n for b in batches for n in b.changed], {
            n: r for b in batches for n, r in b.skipped
        }

    return run


def test_messages_move_as_they_are_unless_they_are_in_progress(store, move):
    kill(store, "a", "exit:7", b"boom")
    store.enqueue_many("a", ["running", "ready"])
    store.receive("a")
    store.enqueue("a", "later", delay="1h")
    store.transaction().enqueue("a", "staged")
    before = [vars(message) for message in store.list()]
    assert move(queue="a") == ([1, 3, 4], {2: "it is running", 5: "it is in tx-1"})
    assert [vars(message) | {"queue": "a"} for message in store.list()] == before
    assert [attempt.stderr for attempt in store.history(1)] == [b"boom"]
    assert [e.id for e in store.log(queue="a", event="move")] == [1, 3, 4]
    assert [message.id for message in store.receive("b", limit=9)] == [3]
    assert move(1) == ([], {})


def test_groups_keep_their_order_on_both_sides(store, move):
    store.enqueue_many("a", ["1", "2", "3"], group="g")
    store.enqueue("b", "4", group="g")
    move(1, 2)
    assert [message.id for message in store.receive("a", limit=9)] == [3]
    for expected in (4, 1, 2):
        (message,) = store.receive("b", limit=9)
        assert message.id == expected
        store.ack(message)


def test_a_key_goes_with_its_message(store, move):
    kill(store, "a", "exit:1", key="held", key_for="forever")
    store.enqueue("a", "x", key="taken")
    store.enqueue("b", "x", key="taken")
    assert move(queue="a") == ([1], {2: "message 3 has its key 'taken'"})
    assert store.enqueue("b", "x", key="held") == 1
    assert store.enqueue("a", "x", key="held") != 1


def test_a_callers_messages_and_queue_are_its_own(store, database, move):
    request = maps.MapRequest(holder_of(store._database, 1, 600), ["true"], {}, "m")
    database.write(maps.start, request)
    database.write(maps.add, request, [b"a"], ["a"])
    assert move(1) == ([], {1: "the call that made it is still at work on it"})
    with pytest.raises(Conflict, match="belongs to reliq map"):
        move(store.enqueue("a", "x"), to="map/m")


def received_in_turn(store, queue):
    while messages := store.receive(queue):
        store.ack(*messages)
        yield messages[0].id


@pytest.mark.parametrize("limit", [None, 2])
def test_a_group_keeps_its_order_across_batches(store, database, monkeypatch, limit):
    store.enqueue_many("a", [*"12345"], group="g")
    store.cancel(1)
    store.replay(1)
    monkeypatch.setattr(limits, "BATCH", 2)
    while any([*move_selected(database, to_selector((), {"queue": "a"}), "b", limit=limit)]):
        pass
    assert list(received_in_turn(store, "b")) == [2, 3, 4, 5, 1]


def test_no_member_overtakes_one_that_cannot_move(store, move, monkeypatch):
    monkeypatch.setattr(limits, "BATCH", 2)
    store.enqueue_many("a", ["1", "2"], group="busy")
    store.receive("a")
    for key in (None, "taken", None, None):
        store.enqueue("a", "x", group="g", key=key)
    store.enqueue("b", "x", key="taken")
    moved, skipped = move(queue="a", state="ready")
    assert (moved, sorted(skipped)) == ([3], [2, 4, 5, 6])
    assert skipped[2].startswith("message 1 is ahead")
    assert skipped[6].startswith("message 4 is ahead")
