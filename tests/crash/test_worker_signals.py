"""What signals, a stepped clock and a locked store do to a worker and its messages."""

import signal
import sqlite3
from contextlib import closing

import pytest

from support.command import is_alive, wait_until

HOLDS = "sleep 600 & echo $$ $! >> pids; until [ -e go ]; do sleep 0.02; done; echo x >> finished"
STEPPED_CLOCK = """
import pathlib, time
real = time.time_ns
time.time_ns = lambda: real() + int(pathlib.Path({path!r}).read_text() or 0) * 10**9
"""


def words(reliq, name):
    path = reliq.folder / name
    return path.read_text().split() if path.exists() else []


def start_holding(reliq, *options, env=None):
    worker = reliq.start("worker", "q", "--handler", HOLDS, *options, env=env)
    return worker, wait_until(lambda: words(reliq, "pids"))


def wait_for_renewals(reliq, message, count):
    for _ in range(count):
        before = reliq.store.get(message).due_at
        wait_until(lambda before=before: reliq.store.get(message).due_at != before)


def test_sigkill_takes_the_handlers_tree_along_and_the_policy_applies(reliq_on_each):
    reliq = reliq_on_each
    message = reliq.store.enqueue("q", "x", interval=0)
    worker, pids = start_holding(reliq, "--lease", "2s")

    worker.kill()

    wait_until(lambda: not any(map(is_alive, pids)))
    reliq("worker", "q", "--handler", "true", "--until-empty")
    history = reliq.json("inspect", message)["history"]
    assert [attempt["fault"] for attempt in history] == ["crash", None]


def test_a_handler_that_outlasts_its_lease_many_times_runs_once(reliq):
    message = reliq.store.enqueue("q", "x", interval=0)
    first, _ = start_holding(reliq, "--lease", "2s", "--until-empty")
    second = reliq.start("worker", "q", "--handler", HOLDS, "--lease", "2s", "--until-empty")

    wait_for_renewals(reliq, message, 7)
    (reliq.folder / "go").touch()

    assert (first.wait(), second.wait()) == (0, 0)
    assert (reliq.store.get(message).attempts, words(reliq, "finished")) == (1, ["x"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_handler_finish_and_claims_no_more(reliq, number):
    first, second = reliq.store.enqueue_many("q", ["a", "b"])
    worker, _ = start_holding(reliq)

    worker.send_signal(number)
    assert b"stopping" in worker.stderr.readline()
    (reliq.folder / "go").touch()

    assert worker.wait() == 0
    assert [reliq.store.get(each).state for each in (first, second)] == ["done", "ready"]


@pytest.mark.parametrize(("grace", "signals"), [("100ms", 1), ("1h", 2)])
def test_after_the_grace_or_a_second_signal_the_message_goes_back_for_free(reliq, grace, signals):
    message = reliq.store.enqueue("q", "x", retries=0)
    worker, pids = start_holding(reliq, "--grace", grace)

    worker.terminate()
    assert b"stopping" in worker.stderr.readline()
    if signals == 2:
        worker.terminate()

    assert worker.wait() == 0
    assert not any(map(is_alive, pids))
    assert reliq.store.get(message).state == "ready"


def test_a_suspended_workers_handler_dies_by_the_leases_end_and_the_worker_resumes(reliq):
    message = reliq.store.enqueue("q", "x", interval=0)
    worker, pids = start_holding(reliq, "--lease", "2s", "--until-empty")

    worker.send_signal(signal.SIGSTOP)
    wait_until(lambda: not any(map(is_alive, pids)))
    (reliq.folder / "go").touch()
    worker.send_signal(signal.SIGCONT)

    assert worker.wait() == 0
    history = reliq.json("inspect", message)["history"]
    assert [attempt["fault"] for attempt in history] == ["crash", None]
    assert words(reliq, "finished") == ["x"]


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_clock_step_makes_no_worker_reclaim_what_it_is_running(reliq, step):
    offset = reliq.folder / "offset"
    offset.touch()
    (reliq.folder / "sitecustomize.py").write_text(STEPPED_CLOCK.format(path=str(offset)))
    message = reliq.store.enqueue("q", "x", interval=0)
    worker, _ = start_holding(reliq, "-j", 2, "--drain", env={"PYTHONPATH": str(reliq.folder)})

    offset.write_text(str(step))
    after_step = reliq.store.enqueue("q", "y")
    wait_until(lambda: reliq.store.get(after_step).state == "running")
    (reliq.folder / "go").touch()

    assert worker.wait() == 0
    assert [reliq.store.get(each).attempts for each in (message, after_step)] == [1, 1]
    assert reliq.store.count(state="done") == 2


def test_a_worker_carries_on_after_another_program_lets_go_of_the_lock(reliq):
    first, second = reliq.store.enqueue_many("q", ["a", "b"])
    worker, _ = start_holding(reliq, "--until-empty")

    with closing(sqlite3.connect(reliq.location, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        (reliq.folder / "go").touch()
        assert b"locked" in worker.stderr.readline()
        assert words(reliq, "finished") == ["x"]

    assert worker.wait() == 0
    assert [reliq.store.get(each).attempts for each in (first, second)] == [1, 1]
    assert reliq.store.count(state="done") == 2


def test_open_questions_do_not_hold_up_a_worker_that_was_told_to_stop(reliq):
    reliq.store.set_queue("q", handler="false", policy=f"echo x >> {reliq.folder}/asked; sleep 600")
    reliq.store.enqueue_many("q", ["x"] * 12)
    worker = reliq.start("worker", "--grace", 0)
    wait_until(lambda: reliq.store.count(state="scheduled") == 12 and words(reliq, "asked")[3:])
    asked = words(reliq, "asked")
    worker.terminate()
    assert worker.wait() == 0
    assert words(reliq, "asked") == asked


@pytest.mark.parametrize("name", ["TSTP", "TTIN"])
def test_a_job_control_stop_does_not_hang_a_handler(reliq, name):
    message = reliq.store.enqueue("q", "x", timeout=20)
    reliq("worker", "q", "--drain", "--handler", f"kill -{name} 0; echo x >> finished")
    assert words(reliq, "finished") == ["x"]
    assert reliq.store.get(message).state == "done"
