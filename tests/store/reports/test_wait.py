"""What `wait` makes of a message that is deleted between two of its looks."""

import pytest

from reliq_store.model import limits
from reliq_store.model.times import SECOND
from reliq_store.queue import losses


def wait_through(store, *ids, meanwhile):
    events = iter(meanwhile)
    return store.wait(*ids, timeout=60, on_progress=lambda _: next(events, lambda: None)())


@pytest.fixture
def advance(database):
    def by(span):
        now = database.read(lambda view: view.now) + span
        database.clock = lambda: now

    return by


def test_only_a_message_that_was_done_counts_as_a_success_once_it_has_gone(store):
    done, dead, cancelled = store.enqueue_many("q", ["done", "dead", "cancelled"])
    tx = store.transaction()
    staged = tx.enqueue("q", "staged")

    def end_and_prune():
        first, second = store.receive("q", limit=2)
        store.ack(first)
        store.nack(second, dead=True)
        store.cancel(cancelled)
        tx.rollback()
        assert store.prune(state=["done", "dead", "cancelled"]).messages == 3

    result = wait_through(store, done, dead, cancelled, staged, meanwhile=[end_and_prune])
    assert result.failed == {dead: "discarded", cancelled: "discarded", staged: "rolled back"}


def test_after_a_long_absence_it_says_that_it_does_not_know(store, database, advance):
    def lose_and_forget():
        store.cancel(1)
        store.prune(all=True)
        advance(losses.KEPT_FOR + SECOND)
        store.prune(all=True)
        assert database.read(losses.among, [1]) == {}

    result = wait_through(store, store.enqueue("q", "x"), meanwhile=[lose_and_forget])
    assert (result.ok, result.failed) == (False, {1: "unknown"})


def test_a_long_wait_keeps_track_of_messages_behind_a_slow_one(store, advance):
    slow = store.enqueue("slow", "x")
    quick = store.enqueue_many("quick", ["x"] * limits.BATCH)

    def finish(queue):
        store.ack(*store.receive(queue, limit=limits.BATCH))
        store.prune(all=True)
        advance(losses.KEPT_FOR * 2 // 3)

    meanwhile = [lambda: finish("quick"), lambda: finish("slow")]
    assert wait_through(store, slow, *quick, meanwhile=meanwhile).ok
