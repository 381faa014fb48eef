"""One row holds all of a process's work, and what happens to that work when the row lapses."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import psycopg
import pytest

from reliq_store import Conflict, InvalidInput, Store
from reliq_store.features.tasks import lock as task_lock
from reliq_store.features.tasks import reports as task_reports
from reliq_store.features.transactions import tx_rows
from reliq_store.features.workers import workers
from reliq_store.features.workers.tick import TickRequest, run_tick
from reliq_store.model.rows import has_exited, pid_space
from reliq_store.model.times import SECOND
from reliq_store.queue import holders, timers
from support.command import wait_until
from support.rig import LEASE, Rig, check_in, holder_of, scope_of


def take_task(rig, holder):
    request = task_lock.TaskRequest("t", "1", None, holder)
    return task_lock.acquire(rig.database, request, 0, print).task


def test_one_renewal_keeps_a_claim_a_task_and_a_transaction_and_one_lapse_ends_them(rig):
    message_id = rig.enqueue_command("q", interval="1h")
    holder = holder_of(rig.database, rig.claim_one().message.holder)
    take_task(rig, holder)
    tx = rig.database.write(tx_rows.begin, LEASE, holder=holder)

    def states():
        task = rig.database.read(task_reports.report, "t")
        return rig.state(message_id), task.state, rig.database.read(tx_rows.load, tx.id).state

    for _ in range(3):
        rig.elapse(LEASE - 1)
        rig.database.write(holder.renew)
        assert states() == ("running", "running", "active")
        assert rig.due_in(message_id) == LEASE
    lapses_at = rig.now + LEASE * SECOND
    rig.elapse(600)
    assert states() == ("scheduled", "interrupted", "rolled-back")
    assert rig.database.read(task_reports.report, "t").history[-1].finished_at == lapses_at
    assert rig.rows("SELECT token FROM reliq_holders") == []


@pytest.mark.parametrize(("extension", "lasts"), [(5, LEASE), (100, 100)])
def test_a_claim_lasts_as_long_as_its_holder_or_its_extension(rig, store, extension, lasts):
    message_id = rig.enqueue_command("q")
    store.extend(rig.claim_one().message.receipt, extension)
    rig.elapse(lasts - 1)
    assert rig.state(message_id) == "running"
    rig.elapse(1)
    assert rig.message(message_id).fault == "crash"


def test_a_claim_that_its_live_worker_has_lost_track_of_lapses(rig):
    ids = [rig.enqueue_command("q", interval="1h") for _ in range(2)]
    kept, _ = rig.claim(2)
    for _ in range(4):
        rig.advance(LEASE / 2)
        rig.tick(held=[kept.message])
    assert [rig.ending(each) for each in ids] == [("running", None), ("scheduled", "crash")]


def test_a_worker_that_was_swept_unawares_comes_back_before_it_claims(rig):
    scope = scope_of(rig.database)
    rig.database.write(run_tick, scope, TickRequest(1))
    rig.elapse(LEASE)  # by the store's clock alone, as when the machine sleeps
    message_id = rig.enqueue_command("q")
    rig.database.write(run_tick, scope, TickRequest(2, free_slots=1))
    assert len(rig.database.read(workers.alive)) == 1
    rig.elapse(LEASE)
    assert rig.message(message_id).fault == "crash"


def test_a_commit_that_outlasts_its_own_lease_leaves_no_claim_without_a_holder(rig):
    message_id, scope = rig.enqueue_command("q"), scope_of(rig.database)

    def slow_tick(change):
        hold = scope.holder.hold

        def hold_then_wait_for_a_lock(change):
            has_renewed = hold(change)
            rig.advance(LEASE + 1)
            change.catch_up()
            return has_renewed

        scope.holder.hold = hold_then_wait_for_a_lock
        return run_tick(change, scope, TickRequest(1, free_slots=1))

    assert rig.database.write(slow_tick).batches
    rig.elapse(LEASE - 1)
    assert rig.state(message_id) == "running"
    rig.elapse(1)
    assert rig.message(message_id).fault == "crash"


def test_a_holder_that_leaves_stays_for_the_claims_of_its_commit_in_doubt(postgres_url):
    with Store.open(postgres_url) as store, Store.open(postgres_url) as reconnected:
        rig = Rig(store)
        message_id, scope = rig.enqueue_command("q"), scope_of(rig.database)
        rig.database.write(scope.holder.hold)
        leave = (holders.release, scope.holder.token)
        leaving = threading.Thread(target=reconnected._database.write, args=leave)

        def slow_tick(change):
            run_tick(change, scope, TickRequest(1, free_slots=1))
            leaving.start()
            wait_until(lambda: change.sql.value("SELECT 1 FROM pg_locks WHERE NOT granted"))

        rig.database.write(slow_tick)
        leaving.join()
        rig.elapse(LEASE)
        assert rig.message(message_id).fault == "crash"


def test_a_locked_transaction_of_a_lapsed_holder_holds_up_no_sweep(postgres_url):
    with Store.open(postgres_url) as store, psycopg.connect(postgres_url) as other:
        rig = Rig(store)
        tx = rig.database.write(tx_rows.begin, LEASE, holder=holder_of(rig.database))
        other.execute("SELECT 1 FROM reliq_transactions FOR UPDATE")
        rig.advance(LEASE)
        assert rig.database.commit(timers.sweep, patience=1).result.next_at > rig.now
        other.rollback()
        rig.elapse(0)
        assert rig.database.read(tx_rows.load, tx.id).state == "rolled-back"


def test_a_task_whose_holder_was_swept_is_still_recorded_if_nobody_took_it(rig, store):
    holder = holder_of(rig.database)
    taken = take_task(rig, holder)
    rig.elapse(LEASE)
    rig.database.write(task_lock.finish_run, taken, holder.token, "succeeded", None)
    assert not store.once("t", pytest.fail)


def test_the_library_refuses_the_leases_that_the_command_does(store):
    with pytest.raises(InvalidInput, match="under 100ms"):
        store.once("t", pytest.fail, lease="1ms")


def test_an_action_whose_task_was_taken_over_is_told_and_not_recorded(store, location, caplog):
    def overtaken(_):
        def end_lease_and_take(change):
            change.sql.run("UPDATE reliq_holders SET expires_at = 0")
            task_lock._take(change, task_lock.TaskRequest("t", "1", None, holder_of(None)), None)

        with Store.open(location) as other:
            other._database.write(end_lease_and_take)
        wait_until(lambda: "taken over" in caplog.text)

    with pytest.raises(Conflict, match="taken over"):
        store.once("t", overtaken, lease=0.3)


def test_a_pid_of_another_namespace_says_nothing_of_a_process(database):
    with subprocess.Popen(["true"]) as gone:
        pass
    assert has_exited(gone.pid, pid_space())
    assert not has_exited(os.getpid(), pid_space())
    check_in(database)
    move = "UPDATE reliq_holders SET pid = ?, pid_space = ?"
    for space, listed in (("another container's", 1), (pid_space(), 0)):
        database.write(lambda change, space=space: change.sql.run(move, (gone.pid, space)))
        assert len(database.read(workers.alive)) == listed


def test_a_worker_in_a_container_with_this_hosts_name_is_seen_alive(reliq):
    contain = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*contain, "true"]).returncode:
        pytest.skip("this needs a pid namespace")
    reliq.store.set_queue("q", handler="true")
    # It gets a pid that no process has outside.
    unused = next(pid for pid in range(30_000, 300, -1) if not os.path.exists(f"/proc/{pid}"))
    script = f'echo {unused - 1} > /proc/sys/kernel/ns_last_pid; "$0" -m reliq_cli worker; :'
    argv = [*contain, "sh", "-c", script, sys.executable]
    with subprocess.Popen(argv, env=reliq.environment()) as container:
        try:
            wait_until(lambda: reliq.store.status().workers)
        finally:
            container.kill()


@pytest.mark.parametrize("verb", [["retry"], ["run"], ["once", "t"], ["atomic"]], ids=str)
def test_a_call_keeps_its_lease_while_it_waits_to_record_a_success(reliq, verb):
    script = "touch started; until [ -e locked ]; do sleep 0.02; done"
    call = reliq.start(*verb, "--lease", "2s", "--", "sh", "-c", script)
    wait_until((reliq.folder / "started").exists)
    database = reliq.store._database
    with closing(sqlite3.connect(reliq.location, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        ((expires_at,),) = other.execute("SELECT expires_at FROM reliq_holders")
        (reliq.folder / "locked").touch()
        wait_until(lambda: database.backend.now() > expires_at + SECOND)
        # It sweeps as soon as the lock is free, which the call tries only now and then.
        sweeper = threading.Thread(target=reliq.store.receive, args=["elsewhere"])
        sweeper.start()
    sweeper.join()
    assert (call.wait(), reliq.store.count()) == (0, 0), call.stderr.read()
