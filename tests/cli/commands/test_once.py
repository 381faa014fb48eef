"""`once`, with real callers."""

import os

import pytest

from reliq_store.features.tasks import reports as task_reports
from support.attempts import faults
from support.command import wait_until
from support.trees import TREE, children, wait_for_death, wait_for_tree

GATE = "until [ -e go ]; do sleep 0.05; done"
VARIABLES = 'echo "$RELIQ_TASK $RELIQ_TASK_VERSION ${RELIQ_LAST_VERSION-unset}"'


def once(*options, script):
    return ("once", "t", *options, "--", "sh", "-c", script)


def report(reliq):
    return reliq.store._database.read(task_reports.report, "t")


def outcomes(reliq):
    return [(run.outcome, run.fault) for run in report(reliq).history]


def test_twenty_callers_run_it_once_and_none_returns_before_it_has_succeeded(reliq_on_each):
    reliq = reliq_on_each
    words = once(script=f"echo running >&2; echo x >> runs; {GATE}")
    callers = [reliq.start(*words) for _ in range(20)]
    first_lines = [caller.stderr.readline() for caller in callers]
    assert sum(b"waiting for it" in line for line in first_lines) == 19
    assert [caller.poll() for caller in callers] == [None] * 20
    (reliq.folder / "go").touch()
    assert [caller.wait() for caller in callers] == [0] * 20
    assert (reliq.folder / "runs").read_text() == "x\n"


def test_versions_never_overlap_and_never_go_down(reliq_on_each):
    reliq = reliq_on_each
    script = "mkdir inside || exit; echo $RELIQ_TASK_VERSION >> runs; sleep 0.2; rmdir inside"
    versions = ["1.2", "1.9", "1.10", "2"]
    callers = [reliq.start(*once("--version", v, script=script)) for v in versions]
    assert [caller.wait() for caller in callers] == [0] * 4
    ran = (reliq.folder / "runs").read_text().split()
    assert ran == [version for version in versions if version in ran]
    assert report(reliq).task.version == ran[-1] == "2"


def test_the_command_gets_the_last_version_and_a_skip_explains_itself(reliq):
    outer = {"RELIQ_LAST_VERSION": "an enclosing task's"}
    assert reliq(*once(script=VARIABLES), env=outer).out == "t 1 unset\n"
    assert reliq(*once("--version", "1.10", script=VARIABLES)).out == "t 1.10 1\n"
    same = reliq(*once("--version", "1,9", script=VARIABLES))
    assert (same.out, same.err) == ("", "reliq: task t is already done, at version 1.10\n")
    hook = "echo $RELIQ_LAST_VERSION; cat; exit 9"
    other = reliq(*once("--if-done", hook, script="echo ran"), input="typed", status=9)
    assert (other.out, "differs" in other.err) == ("1.10\ntyped", True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *[(["--version", version], "1.2") for version in ("v", "1.x", "")],
        (["--retries", 3], "add --later"),
    ],
)
def test_bad_usage_runs_and_stores_nothing(reliq, options, cause):
    assert cause in reliq(*once(*options, script="touch ran"), status=2).err
    assert os.listdir(reliq.folder) == []


def test_a_failure_or_a_timeout_passes_its_status_on_and_leaves_it_runnable(reliq):
    reliq(*once(script="exit 7"), status=7)
    reliq(*once("--timeout", "50ms", script="sleep 600"), status=124)
    reliq("once", "t", "--", "no-such-command", status=127)
    assert reliq(*once("--env", "A=a", script="echo $A; cat"), input="typed").out == "a\ntyped"
    failures = [("failed", fault) for fault in ("exit:7", "timeout", "spawn")]
    assert outcomes(reliq) == [*failures, ("succeeded", None)]


def test_waiters_share_a_failure_and_one_that_gives_up_leaves_the_lock(reliq_on_each):
    reliq = reliq_on_each
    holder = reliq.start(*once(script=f"echo; {GATE}; exit 7"))
    holder.stdout.readline()
    waiter = reliq.start(*once(script="touch ran"))
    assert b"waiting" in waiter.stderr.readline()
    reliq(*once("--wait", "50ms", script="touch ran"), status=75)
    assert report(reliq).state == "running"
    (reliq.folder / "go").touch()
    assert (holder.wait(), waiter.wait()) == (7, 1)
    assert not (reliq.folder / "ran").exists()


def test_a_waiter_takes_over_from_a_killed_holder(reliq_on_each):
    reliq = reliq_on_each
    holder = reliq.start(*once("--lease", "2s", script=TREE))
    pids = wait_for_tree(reliq)
    waiter = reliq.start(*once(script="echo took over"))
    assert b"waiting" in waiter.stderr.readline()
    assert not children(waiter.pid)
    holder.kill()
    wait_for_death(pids)
    assert (waiter.wait(), waiter.stdout.read()) == (0, b"took over\n")
    killed, second = reliq.json("task", "show", "t")["history"]
    assert (killed["outcome"], second["outcome"]) == ("interrupted", "succeeded")
    assert killed["actor"].endswith(f"@{os.uname().nodename}:{holder.pid}")
    assert killed["started_at"] < killed["finished_at"] <= second["started_at"]


def test_a_worker_retries_a_registered_task_whatever_the_stores_delivery(reliq_on_each):
    reliq = reliq_on_each
    reliq.store.set_defaults(delivery="exactly-once", interval=0, retries=1)
    script = f"{VARIABLES} $A >> runs; [ $RELIQ_ATTEMPT = 2 ]"
    later = once("--later", "--version", 3, "--env", "A=a", "--timeout", "1m", script=script)
    assert reliq(*later).out == reliq(*later).out == "1\n"
    assert report(reliq).state == "pending"
    reliq("worker", "--until-empty", cwd="/")
    assert (reliq.folder / "runs").read_text() == "t 3 unset a\n" * 2
    assert (faults(reliq, 1), report(reliq).state) == (["exit:1", None], "done")
    assert "already done" in reliq(*later).err


def test_async_returns_at_once_even_when_its_output_is_captured(reliq_on_each):
    reliq = reliq_on_each
    try:
        call = f"reliq once t --async -- sh -c '{GATE}' 2>&1 3>&1"
        assert reliq.shell(f"echo $({call})").out == "1\n"
        wait_until(lambda: report(reliq).state == "running")
    finally:
        (reliq.folder / "go").touch()
    wait_until(lambda: report(reliq).state == "done")


def test_the_already_done_path_imports_nothing_heavy(reliq):
    reliq.store.once("t", lambda _: None)
    done = reliq(*once("--version", 1, script="false"), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "reliq_store.features.tasks.lock" in imported
    heavy = {"typer", "rich", "tabulate", "sqlite_utils", "subprocess", "dataclasses", "psycopg"}
    assert not imported & {*heavy, "reliq_cli.process.guardian.client"}


def test_a_task_done_by_a_direct_call_is_no_longer_pending(reliq):
    reliq("once", "a", "--later", "--", "true")
    reliq("once", "a", "--", "true")
    assert reliq.json("task", "show", "a")["state"] == "done"


def test_async_cuts_a_retry_wait_short_and_says_that_the_first_command_stands(reliq):
    first = int(reliq("once", "a", "--later", "--interval", "1h", "--", "test", "-e", "ok").out)
    reliq("worker", "--drain")
    (reliq.folder / "ok").touch()
    assert "another command" in reliq("once", "a", "--async", "--", "false").err
    reliq("wait", first, "--timeout", 60)
    assert reliq.store.get(first).attempts == 2


def test_a_workers_run_that_times_out_shows_as_a_timeout(reliq):
    reliq("once", "a", "--later", "--timeout", "100ms", "--", "sleep", "600")
    reliq("worker", "--drain")
    assert reliq.json("task", "show", "a")["history"][0]["fault"] == "timeout"
