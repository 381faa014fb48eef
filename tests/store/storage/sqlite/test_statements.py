"""What a write keeps for the next is never stale."""

import pytest

from reliq_store import Store
from reliq_store.queue.drafts import Envelope, make_draft
from reliq_store.queue.enqueue import enqueue


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "reliq.db")


def expires(store, message_id):
    return store._database.read(lambda view: view.message(message_id)).expires_at is not None


@pytest.mark.parametrize("is_own", [True, False], ids=["its own", "another's"])
def test_changes_between_enqueues_are_seen(store, location, is_own):
    with Store.open(location) as other:
        changer = store if is_own else other
        assert [store.enqueue("q", "x") for _ in range(3)] == [1, 2, 3]
        assert changer.enqueue_many("q", ["x", "x"]) == [4, 5]
        assert [store.enqueue("q", "x") for _ in range(2)] == [6, 7]
        changer.set_defaults(ttl="1h")
        assert (expires(store, 7), expires(store, store.enqueue("q", "x"))) == (False, True)


def test_nothing_is_kept_from_a_write_that_was_undone(store, database):
    def two_enqueues(change):
        for _ in range(2):
            enqueue(change, Envelope("new"), [[make_draft("x")]])

    database.dry_run(two_enqueues)
    assert store.enqueue("new", "x") == 1
    assert [queue.name for queue in store.status().queues] == ["new"]


@pytest.mark.parametrize("is_own", [True, False], ids=["its own", "another's"])
def test_changes_between_ticks_are_seen(rig, store, location, is_own):
    store.set_queue("q", handler="true")
    store.enqueue_many("q", ["x"] * 3)
    rig.succeed(rig.claim_one())
    with Store.open(location) as other:
        (store if is_own else other).pause("q")
    assert rig.claim() == []


def test_a_setting_that_a_trigger_changes_is_seen(rig, store, database):
    store.set_queue("q", handler="true")
    store.enqueue_many("q", ["x"] * 2)
    database.backend.connection.execute(
        """CREATE TRIGGER one_only AFTER INSERT ON reliq_attempts
           BEGIN UPDATE reliq_queues SET settings = '{}'; END"""
    )
    rig.succeed(rig.claim_one())
    assert rig.claim() == []


@pytest.mark.parametrize("is_own", [True, False], ids=["its own", "another's"])
def test_a_timer_that_is_set_between_plain_ticks_is_seen(rig, store, location, is_own):
    store.set_queue("q", handler="true", interval="1m", jitter=0)
    first, *_ = store.enqueue_many("q", ["x"] * 3)
    rig.fail(rig.claim_one())
    rig.succeed(rig.claim_one())
    with Store.open(location) as other:
        delayed = (store if is_own else other).enqueue("q", "later", delay="10s")
    rig.succeed(rig.claim_one())
    rig.elapse(20)
    assert rig.succeed(rig.claim_one()).id == delayed
    rig.elapse(60)
    assert rig.claim_one().message.id == first
