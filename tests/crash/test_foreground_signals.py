"""`run`, `once` and `atomic` when they are signalled, killed, suspended or not read from."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.attempts import faults, state
from support.command import is_alive, wait_until
from support.trees import STUBBORN_TREE, TREE, wait_for_death, wait_for_tree

SLEEPER = "echo $$ > pids.new; mv pids.new pids; exec sleep 600"


def with_interrupt(disposition):
    return {"preexec_fn": lambda: signal.signal(signal.SIGINT, disposition)}


@pytest.mark.parametrize("verb", [["run"], ["once", "t"], ["atomic"]], ids=lambda verb: verb[0])
def test_the_tree_dies_with_sigkill(reliq, verb):
    process = reliq.start(*verb, "--", "sh", "-c", STUBBORN_TREE, start_new_session=True)
    pids = wait_for_tree(reliq)
    os.killpg(process.pid, signal.SIGKILL)
    wait_for_death(pids)
    process.communicate()  # Nothing still holds its output open.


def test_the_tree_dies_if_only_the_guardian_is_killed(reliq):
    script = f"echo $PPID > guardian; echo started; {STUBBORN_TREE}"
    process = reliq.start("run", "--stream", "sh", "-c", script)
    process.stdout.readline()
    pids = wait_for_tree(reliq)
    guardian = int((reliq.folder / "guardian").read_text())
    assert sys.platform != "linux" or Path(f"/proc/{guardian}/comm").read_text() == "guardian\n"
    os.kill(guardian, signal.SIGKILL)
    assert process.wait() == 1
    assert b"guardian process was killed" in process.stderr.read()
    wait_for_death(pids)


def test_a_killed_run_is_retried_as_a_crash(reliq):
    script = f"[ $RELIQ_ATTEMPT = 2 ] || {{ {TREE}; }}"
    process = reliq.start("run", "--lease", "2s", "--interval", 0, "--", "sh", "-c", script)
    wait_for_tree(reliq)
    process.kill()
    reliq("worker", "--until-empty")
    assert faults(reliq, 1) == ["crash", None]


@pytest.mark.parametrize(
    ("number", "kept"), [(signal.SIGINT, "cancelled"), (signal.SIGTERM, "ready")]
)
def test_ctrl_c_cancels_and_sigterm_leaves_it_for_a_worker(reliq, number, kept):
    process = reliq.start("run", "--", "sh", "-c", TREE, **with_interrupt(signal.SIG_DFL))
    pids = wait_for_tree(reliq)
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert state(reliq, 1) == kept
    wait_for_death(pids)


def test_a_second_signal_kills_what_ignored_the_first(reliq):
    script = "trap 'touch asked' TERM; touch pids; while :; do sleep 0.05; done"
    process = reliq.start("run", "--", "sh", "-c", script)
    wait_for_tree(reliq)
    process.terminate()
    wait_until((reliq.folder / "asked").exists)
    assert process.poll() is None
    process.terminate()
    assert process.wait() == 143


def test_an_interrupt_that_the_caller_ignores_cancels_nothing(reliq):
    script = "touch pids; until [ -e go ]; do sleep 0.05; done; exit 7"
    process = reliq.start("run", "--", "sh", "-c", script, **with_interrupt(signal.SIG_IGN))
    wait_for_tree(reliq)
    process.send_signal(signal.SIGINT)
    (reliq.folder / "go").touch()
    assert (process.wait(), state(reliq, 1)) == (0, "scheduled")


def test_cancel_stops_a_running_command(reliq_on_each):
    reliq = reliq_on_each
    process = reliq.start("run", "--lease", "1h", "--", "sh", "-c", TREE)
    pids = wait_for_tree(reliq)
    reliq.store.cancel(1)
    assert process.wait(60) == 143
    assert b"cancelled" in process.stderr.read()
    wait_for_death(pids)


def test_a_timeout_leaves_nothing_of_a_tree_that_ignores_sigterm(reliq):
    reliq("run", "--strict", "--timeout", "1s", "--", "sh", "-c", STUBBORN_TREE, status=124)
    wait_for_death(wait_for_tree(reliq))


def test_a_suspended_holders_command_is_dead_before_another_takes_over(reliq):
    holder = reliq.start("once", "t", "--lease", "2s", "--", "sh", "-c", SLEEPER)
    (pid,) = wait_for_tree(reliq)
    holder.send_signal(signal.SIGSTOP)
    overlapped = []
    assert reliq.store.once("t", lambda _: overlapped.append(is_alive(pid)))
    assert overlapped == [False]
    holder.send_signal(signal.SIGCONT)
    assert holder.wait() == 137


def test_a_reader_that_has_stalled_holds_up_neither_a_kill_nor_a_request_to_end(reliq):
    for number, status in [(signal.SIGKILL, -9), (signal.SIGTERM, 143)]:
        unread, full = os.pipe()
        script = f"yes & yes >&2 & {SLEEPER}"
        options = {"stdout": full, "stderr": subprocess.STDOUT}
        process = reliq.start("run", "--quiet", "--", "sh", "-c", script, **options)
        pids = wait_for_tree(reliq)
        wait_until(lambda full=full: not select.select([], [full], [], 0)[1])
        process.send_signal(number)
        wait_for_death(pids)
        assert process.wait(60) == status
        os.close(unread)
        os.close(full)
