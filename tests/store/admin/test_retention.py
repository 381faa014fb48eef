import pytest

from reliq_store import InvalidInput, NotFound, RolledBack
from reliq_store.admin.prune import prune
from reliq_store.admin.retention import apply_retention
from reliq_store.features.transactions import rollback, sessions
from reliq_store.model import limits
from reliq_store.model.times import micros
from reliq_store.queue import removal
from reliq_store.reports.selection import Selector
from support.contents import contents

DAY = 86400


def let_pass(database, seconds):
    clock = database.clock
    database.clock = lambda: clock() + micros(seconds)


def retain(database):
    while database.write(apply_retention):
        pass


def finish(store, queue, count=1, body=b"x", **options):
    ids = store.enqueue_many(queue, [body] * count, **options)
    store.ack(*store.receive(queue, limit=count))
    return ids


def kill(store, queue):
    message_id = store.enqueue(queue, b"x")
    store.nack(*store.receive(queue), dead=True)
    return message_id


def column(database, query):
    return [row[0] for row in database.read(lambda view: view.sql.rows(query))]


def remaining(database):
    return column(database, "SELECT id FROM reliq_messages ORDER BY id")


def pruned(database, *, dry_run=False, **selector):
    batches = list(prune(database, Selector(**selector), dry_run=dry_run))
    return [i for b in batches for i in b.changed], [i for b in batches for i, _ in b.skipped]


def test_each_queue_keeps_finished_messages_for_its_own_time(store, database):
    store.set_queue("brief", keep="1h")
    store.set_queue("archive", keep="forever")
    finish(store, "brief")
    store.cancel(store.enqueue("brief", b"x"))
    (usual,), (archived,) = finish(store, "usual"), finish(store, "archive")
    dead, ready = kill(store, "brief"), store.enqueue("brief", b"x")

    retain(database)
    assert store.count() == 6
    let_pass(database, 6.9 * DAY)
    retain(database)
    assert remaining(database) == [usual, archived, dead, ready]
    let_pass(database, 0.2 * DAY)
    retain(database)
    assert remaining(database) == [archived, dead, ready]
    assert set(column(database, "SELECT first_id FROM reliq_journal")) == {archived, dead, ready}


def test_a_commit_deletes_a_bounded_number_of_rows_and_bytes(store, database, monkeypatch):
    store.set_queue("small", keep=0)
    store.set_queue("large", keep=0)
    finish(store, "small", limits.BATCH + 5)
    assert database.write(apply_retention)
    assert store.count() == 5
    assert not database.write(apply_retention)

    monkeypatch.setattr(removal, "BYTES_PER_COMMIT", 250)
    finish(store, "large", 5, b"x" * 100)
    assert database.write(apply_retention)
    assert store.count() == 3
    assert [len(batch.changed) for batch in prune(database, Selector())] == [2, 1]


def test_in_the_end_nothing_is_left_but_queues_and_tasks(store, database):
    store.set_queue("q", key_for="1d")
    store.enqueue("q", b"x", key="k")
    with store.transaction() as tx:
        tx.receive("q")
    with store.transaction() as tx:
        tx.enqueue("q", b"dropped")
        tx.rollback()
    store.once("task", lambda last: None)

    let_pass(database, 6.9 * DAY)
    retain(database)
    assert len(column(database, "SELECT id FROM reliq_transactions")) == 2
    assert column(database, "SELECT key FROM reliq_keys") == []
    let_pass(database, 0.2 * DAY)
    retain(database)
    left = {table for table, rows in contents(database).items() if rows}
    assert left == {"reliq_queues", "reliq_tasks", "reliq_task_runs", "reliq_journal", "last ids"}
    assert set(column(database, "SELECT task FROM reliq_journal")) == {"task"}


def test_what_is_still_needed_outlasts_retention(store, database):
    keyed = store.enqueue("q", b"x", key="k", key_for="forever")
    store.ack(*store.receive("q"))
    with store.transaction() as committed:
        sent = committed.enqueue("q", b"x")
    open_one = store.transaction(timeout=None)
    database.write(sessions.open_session, "expired", 1)
    store.join("expired").enqueue("q", b"x")
    let_pass(database, 2)
    database.write(rollback.roll_back_idle)

    let_pass(database, 30 * DAY)
    retain(database)
    assert store.enqueue("q", b"again", key="k") == keyed
    events = column(
        database, f"SELECT event FROM reliq_journal WHERE first_id = {sent} ORDER BY id"
    )
    assert events == ["stage", "publish"]
    open_one.commit()
    with pytest.raises(RolledBack, match="idle"):
        store.join("expired").commit()
    with pytest.raises(NotFound):
        committed.commit()


def test_prune_spares_dead_and_unfinished_messages(store, database):
    (done,), (other,) = finish(store, "a"), finish(store, "b")
    dead, ready = kill(store, "a"), store.enqueue("a", b"x" * 1000)
    before = contents(database)

    assert pruned(database, dry_run=True) == ([done, other], [])
    assert pruned(database, ids=[dead, ready]) == ([], [dead, ready])
    with pytest.raises(InvalidInput, match="only finished"):
        pruned(database, states=["done", "ready"])
    with pytest.raises(NotFound):
        pruned(database, ids=[done, 99])
    assert contents(database) == before

    assert pruned(database, queues=["a"]) == ([done], [])
    assert pruned(database, states=["dead"]) == ([dead], [])
    assert remaining(database) == [other, ready]
    assert column(database, "SELECT id FROM reliq_bodies") == [ready]
    assert column(database, "SELECT message_id FROM reliq_attempts") == [other]
    assert set(column(database, "SELECT first_id FROM reliq_journal")) == {other, ready, None}
    store.cancel(ready)
    assert pruned(database, ids=[ready]) == ([ready], [])
    assert column(database, "SELECT id FROM reliq_bodies") == []


def test_prune_leaves_a_message_that_was_replayed_meanwhile(store, database, monkeypatch):
    monkeypatch.setattr(removal, "BYTES_PER_COMMIT", 1)
    first, second = finish(store, "q", 2)
    batches = prune(database, Selector())
    assert next(batches).changed == [first]
    store.replay(second, force=True)
    assert [batch.changed for batch in batches] == [[]]
    assert store.get(second).state == "ready"
    assert "enqueue" in column(database, "SELECT event FROM reliq_journal")


def test_pruning_its_neighbours_keeps_the_log_of_a_dropped_message(rig):
    rig.store.enqueue("a", "x")
    tx = rig.store.transaction()
    tx.enqueue("a", "dropped")
    tx.rollback()
    rig.store.enqueue("a", "y")
    rig.drain("a")
    list(prune(rig.database, Selector(ids=(1, 3))))
    assert [[event for event, _ in rig.journal(n)] for n in (1, 2, 3)] == [
        [],
        ["stage", "drop"],
        [],
    ]


def test_pruning_a_dead_message_frees_its_key_but_a_done_one_keeps_it(store, database):
    store.set_queue("q", key_for="forever")
    done, dead = (store.enqueue("q", "x", key=key) for key in ("done", "dead"))
    store.ack(*store.receive("q"))
    store.nack(*store.receive("q"), dead=True)
    assert store.enqueue("q", "x", key="dead") == dead
    list(prune(database, Selector(states=("done", "dead"))))
    assert store.enqueue("q", "x", key="done") == done
    assert store.enqueue("q", "x", key="dead") > dead


def test_prune_forgets_old_transactions_where_no_worker_does(store, database):
    store.transaction().commit()
    finish(store, "unselected")
    let_pass(database, 8 * DAY)
    list(prune(database, Selector(queues=["other"]), dry_run=True))
    assert column(database, "SELECT id FROM reliq_transactions") == [1]
    list(prune(database, Selector(queues=["other"])))
    assert (column(database, "SELECT id FROM reliq_transactions"), store.count()) == ([], 1)
