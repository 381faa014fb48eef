from collections import Counter

import pytest

from reliq_store.features.tasks import reports as task_reports
from reliq_store.model.dates import to_datetime
from reliq_store.model.states import STATES
from reliq_store.model.times import SECOND
from reliq_store.queue import queues
from reliq_store.reports import status
from reliq_store.reports.activity import Activity
from reliq_store.storage.sqlite.backend import SqliteBackend
from support.rig import check_in


@pytest.fixture
def advance(database):
    """Stops the store's clock, and returns a way to move it on."""
    now = [database.read(lambda view: view.now) // SECOND * SECOND]
    database.clock = lambda: now[0]

    def by(seconds):
        now[0] += seconds * SECOND

    return by


@pytest.mark.parametrize("few_queues", [0, 50])
def test_counts_agree_with_the_messages(store, database, monkeypatch, few_queues):
    monkeypatch.setattr(status, "_FEW_QUEUES", few_queues)
    store.enqueue_many("a", list("123456"))
    done, dead, later, _ = store.receive("a", limit=4)
    store.ack(done)
    store.nack(dead, dead=True)
    store.nack(later, after="1h")
    store.cancel(6)
    tx = store.transaction()
    tx.receive("a")
    tx.enqueue("b", "staged")
    store.enqueue_many("b", list("123"), group="g")
    store.once("task", lambda _: None)
    seen = database.read(status.look)
    for queue in seen.queues:
        for state in STATES:
            assert getattr(queue, state) == store.count(queue.name, state=state)
    assert [running.id for running in seen.running] == [4]
    assert ([t.id for t in seen.transactions], seen.tasks) == ([tx.id], {"done": 1})
    only_b = database.read(status.look, ["b*"])
    assert ([q.name for q in only_b.queues], only_b.faults, only_b.running) == (["b"], [], [])


def test_overdue_work_includes_every_kind_of_timer(store, database, advance):
    store.enqueue("ready", "x")
    store.enqueue("delayed", "x", delay=10)
    store.enqueue("future", "x", delay=1000)
    store.enqueue("expired", "x", delay=1000, ttl=20)
    store.enqueue("leased", "x")
    store.receive("leased", lease=30)
    store.enqueue("held", "x")
    store.transaction(timeout=40).receive("held")
    advance(100)
    overdue = {queue.name: queue.overdue for queue in database.read(status.look).queues}
    assert overdue == {
        "ready": 100,
        "delayed": 90,
        "future": None,
        "expired": 80,
        "leased": 70,
        "held": 60,
    }


def test_faults_say_what_broke_and_since_when(store, database, advance):
    store.set_queue("mail", handler="true")
    store.enqueue_many("mail", list("123456"))
    began = to_datetime(database.clock())
    for message, fault in zip(store.receive("mail", limit=6), "abbbcc", strict=True):
        store.nack(message, fault=fault, dead=fault != "c", after="1h")
        advance(10)
    database.write(queues.pause, "mail", None)
    check_in(database, 30)
    seen = database.read(status.look)
    assert [
        (f.state, f.fault, f.messages, (f.first_at - began).total_seconds(), f.example_id)
        for f in seen.faults
    ] == [("dead", "b", 3, 10, 4), ("dead", "a", 1, 0, 1), ("scheduled", "c", 2, 40, 6)]
    assert seen.queues[0].paused
    assert seen.queues[0].workers == 1


def test_activity_counts_each_message_once(store, database, advance):
    activity = Activity(1, 10)
    assert database.read(activity.read, ["a"]) == [(0, 0)] * 10
    store.enqueue_many("a", list("12345"))
    store.ack(*store.receive("a", limit=3))
    advance(8)
    store.nack(store.receive("a")[0])
    assert database.read(activity.read, ["a"]) == [(0, 0)] * 2 + [(3, 0)] + [(0, 0)] * 7
    advance(1)
    expected = [(0, 0), (3, 0), *[(0, 0)] * 7, (0, 1)]
    assert database.read(activity.read, ["a"]) == expected
    assert database.read(Activity(1, 10).read, ["a"]) == expected


def test_counting_never_scans_or_sorts_messages():
    backend = SqliteBackend.stand_in("none")
    for query in (*status.TALLIES, *status.GROUPED_TALLIES, status.DEATHS):
        queues = ["a"] if "ANY" in query else "a"
        plan, *rest = [row[3] for row in backend.rows(f"EXPLAIN QUERY PLAN {query}", (queues,))]
        assert "INDEX reliq_" in plan, query
        assert "(queue=?" in plan, query
        assert not any("B-TREE" in step for step in rest), query


def test_running_messages_are_counted_in_every_queue(store):
    for queue, count in (("a", 1), ("b", 3), ("c", 2)):
        store.enqueue_many(queue, ["x"] * count)
        store.receive(queue, limit=count)
    assert [queue.running for queue in store.status().queues] == [1, 3, 2]


def test_tasks_are_counted_as_they_are_listed(rig):
    def counts():
        listed = Counter(report.state for report in rig.database.read(task_reports.report_all))
        assert rig.database.read(task_reports.count_by_state) == listed
        return listed

    for name in ("done", "also done", "pending", "failed", "held"):
        rig.store.once(name, lambda _: None)
    waiting = rig.store.enqueue("a", "x")
    for statement in (
        "INSERT INTO reliq_tasks (id) VALUES ('new')",
        f"UPDATE reliq_tasks SET message_id = {waiting} WHERE id = 'pending'",
        "UPDATE reliq_task_runs SET outcome = 'failed' WHERE task = 'failed'",
        "UPDATE reliq_task_runs SET outcome = 'running' WHERE task = 'held'",
        f"INSERT INTO reliq_holders VALUES (1, 'me', '', 0, '', {rig.now + 1}, NULL)",
        "UPDATE reliq_tasks SET holder = 1 WHERE id = 'held'",
    ):
        rig.execute(statement)
    assert counts() == {"done": 2, "new": 1, "pending": 1, "failed": 1, "running": 1}
    rig.advance(1)
    rig.drain("a")
    assert counts() == {"done": 3, "new": 1, "failed": 1, "interrupted": 1}
