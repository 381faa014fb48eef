"""A small message that is enqueued alone is one row, and nothing shows that."""

import pytest

from reliq_store import Store
from reliq_store.model import limits
from reliq_store.queue.bodies import IN_ROW_BYTES


def test_a_small_enqueue_writes_one_row(tmp_path):
    with Store.open(tmp_path / "reliq.db") as store:
        store.enqueue("q", "the first makes the queue")
        connection = store._database.backend.connection
        before = connection.total_changes
        store.enqueue("q", b"x" * IN_ROW_BYTES)
        assert connection.total_changes - before == 1


def test_the_log_reads_the_same_before_and_after_its_entries_reach_the_journal(rig, store):
    def view():
        return rig.rows("SELECT seq, message_id, queue, state FROM reliq_view_log ORDER BY seq")

    count = 2 * limits.LOGGED_IN_ROWS + 7
    ids = [store.enqueue("q", "x", delay=n % 2) for n in range(count)]
    before = list(store.log())
    assert [(e.id, e.state) for e in before] == [(i, store.get(i).state) for i in ids]
    assert view() == [(e.seq, e.id, e.queue, e.state) for e in before]
    assert [e.event for e in store.log(id=ids[-1])] == ["enqueue"]
    store.cancel(ids[-1])
    *earlier, cancel = store.log()
    assert earlier == before
    assert sorted({e.seq for e in before} | {cancel.seq}) == [*(e.seq for e in before), cancel.seq]


def test_a_follower_sees_each_enqueue_once(store, location):
    store.enqueue("q", "x")
    with Store.open(location) as reader:
        entries = reader.log(follow=True)
        assert next(entries).id == 1
        store.enqueue("q", "x")
        assert next(entries).id == 2
        store.enqueue("q", "x")
        store.cancel(1)
        store.enqueue("q", "x")
        seen = [(e.id, e.event) for e in (next(entries) for _ in range(3))]
    assert seen == [(3, "enqueue"), (1, "cancel"), (4, "enqueue")]


def test_no_id_is_given_twice_though_the_newest_are_deleted(store, location):
    ids = store.enqueue_many("q", ["x"] * 3)
    for message_id in reversed(ids):
        store.cancel(message_id)
        store.prune(message_id)
    assert store.enqueue("q", "x") == 4
    tx = store.transaction()
    tx.enqueue("q", "x")
    tx.rollback()
    with Store.open(location) as other:
        assert other.enqueue("q", "x") == 6
    assert store.enqueue("q", "x") == 7


@pytest.mark.parametrize("sizes", [(0, IN_ROW_BYTES + 1, IN_ROW_BYTES), (5000, 1, 5000)])
def test_bodies_in_and_out_of_the_row_are_read_alike(rig, store, sizes):
    store.set_queue("q", handler="true")
    bodies = [bytes([n]) * size for n, size in enumerate(sizes, 65)]
    ids = store.enqueue_many("q", bodies)
    assert [store.get(each).body for each in ids] == bodies
    assert rig.rows("SELECT body FROM reliq_view_messages ORDER BY id") == [(b,) for b in bodies]
    assert [m.id for m in store.list(body_grep="B")] == [ids[1]]
    assert [claim.body for claim in rig.claim(3)] == bodies
