"""One-time tasks."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from reliq_store import Conflict, InvalidInput, NotFound, Store, TaskFailed, Unavailable
from reliq_store.features.tasks import admin as task_admin
from reliq_store.features.tasks import lock as task_lock
from reliq_store.features.tasks import reports as task_reports
from reliq_store.features.tasks import task_rows
from reliq_store.features.tasks.lock import TaskRequest
from reliq_store.queue.drafts import make_envelope
from support.rig import COMMAND, holder_of


def acquire(rig, version="1", wait=0, on_wait=None):
    """The request, if it now holds the task."""
    request = TaskRequest("t", version, None, holder_of(rig.database))
    return request if task_lock.acquire(rig.database, request, wait, on_wait).is_own else None


def renews(rig, request):
    rig.database.write(request.holder.renew)
    return rig.database.write(task_lock.is_own, request)


def summary(rig):
    report = rig.database.read(task_reports.report, "t")
    return report.state, report.task.version, [run.outcome for run in report.history]


def test_a_task_runs_once_for_each_higher_version(store):
    last_versions = []
    versions = [1, "1.0", "1.9", "1,10", "1.9", 1, 2]
    ran = [store.once("t", last_versions.append, version=version) for version in versions]
    assert ran == [True, False, True, True, False, False, True]
    assert last_versions == [None, "1", "1.9", "1.10"]
    for version in ("r1", "1.x", "", 1.5):
        with pytest.raises(InvalidInput, match="is not a version"):
            store.once("t", pytest.fail, version=version)


def test_a_failure_or_an_interrupt_leaves_the_task_runnable(rig, store):
    for error, outcome in ((ValueError, "failed"), (KeyboardInterrupt, "interrupted")):

        def fail(_, error=error):
            raise error

        with pytest.raises(error):
            store.once("t", fail)
        assert summary(rig)[:2] == (outcome, None)
    assert store.once("t", lambda last: None, wait=0)
    assert summary(rig) == ("done", "1", ["failed", "interrupted", "succeeded"])


def test_racing_callers_never_overlap_and_the_version_never_goes_down(store, location):
    barrier, events = Barrier(12), []

    def call(version):
        def action(last):
            events.append(("start", version))
            own.count()  # lets the other threads in
            events.append(("end", version))

        with Store.open(location) as own:
            barrier.wait(60)
            own.once("t", action, version=version)
        return any(event == "end" and done >= version for event, done in list(events))

    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(call, [1, 2, 3] * 4))
    ran = sorted({version for _, version in events})
    assert events == [(event, version) for version in ran for event in ("start", "end")]


def test_a_waiter_that_gives_up_leaves_the_lock_and_a_dead_holder_loses_it(rig):
    first = acquire(rig)
    for _ in range(3):
        rig.advance(20)
        assert renews(rig, first)
        with pytest.raises(Unavailable):
            acquire(rig, "2")
    assert summary(rig) == ("running", None, ["running"])
    rig.advance(30)
    assert summary(rig) == ("interrupted", None, ["interrupted"])
    successor = acquire(rig, "2")
    rig.database.write(task_lock.finish, "t", successor.holder.token, task_rows.SUCCEEDED)
    assert not renews(rig, first)
    with pytest.raises(Conflict, match="taken over"):
        rig.database.write(task_lock.finish, "t", first.holder.token, task_rows.SUCCEEDED)
    assert summary(rig) == ("done", "2", ["interrupted", "succeeded"])


def test_a_waiter_shares_the_result_of_its_own_version_alone(rig):
    def ends(request, outcome):
        return lambda _: rig.database.write(
            task_lock.finish, "t", request.holder.token, outcome, "exit:3"
        )

    with pytest.raises(TaskFailed, match="exit:3"):
        acquire(rig, "1.0", 60, ends(acquire(rig), task_rows.FAILED))
    after_other_version = acquire(rig, "1", 60, ends(acquire(rig, "2"), task_rows.FAILED))
    after_interrupt = acquire(rig, "1", 60, ends(after_other_version, task_rows.INTERRUPTED))
    after_crash = acquire(rig, "1", 60, lambda _: rig.advance(30))
    assert None not in (after_other_version, after_interrupt, after_crash)
    done = acquire(rig, "1", 60, ends(after_crash, task_rows.SUCCEEDED))
    assert (done, summary(rig)[:2]) == (None, ("done", "1"))


def test_once_renews_its_lease_while_the_action_runs(rig, store):
    asked_the_time = Event()

    def outlast_the_lease(_):
        rig.advance(3600)
        rig.database.clock = lambda: asked_the_time.set() or rig.now
        assert asked_the_time.wait(60)
        with pytest.raises(Unavailable):
            acquire(rig)

    assert store.once("t", outlast_the_lease, lease=0.1)


def test_mark_reset_and_register(rig, store):
    write, envelope = rig.database.write, make_envelope("tasks", command=COMMAND)
    with pytest.raises(NotFound):
        write(task_admin.reset, "t")
    store.set_defaults(key_for="forever")
    write(task_admin.mark, "t", "2")
    assert not store.once("t", pytest.fail, version=2)
    with pytest.raises(Conflict, match="already done at version 2"):
        write(task_admin.mark, "t", "1")
    assert write(task_admin.register, "t", "2", envelope).message_id is None
    assert len({write(task_admin.register, "t", v, envelope).message_id for v in ("3", "3.0")}) == 1
    assert (summary(rig)[0], store.count()) == ("pending", 1)
    rig.fail(rig.claim_one(), final=True)
    write(task_admin.register, "t", "3", envelope)
    store.cancel(rig.claim_one().message.id)
    write(task_admin.reset, "t")
    assert summary(rig) == ("new", None, ["marked", "reset"])
    acquire(rig)
    for amend in (lambda: write(task_admin.reset, "t"), lambda: write(task_admin.mark, "t", "9")):
        with pytest.raises(Conflict, match="is running"):
            amend()


def test_a_success_is_recorded_though_the_store_is_busy_at_first(store, database, monkeypatch):
    write = database.backend.write

    def refuse_once(work, patience):
        monkeypatch.setattr(database.backend, "write", write)
        raise Unavailable("busy")

    assert store.once("t", lambda _: monkeypatch.setattr(database.backend, "write", refuse_once))
    assert not store.once("t", pytest.fail)
