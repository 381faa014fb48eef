import json
import os
import signal
import subprocess

import pytest

from reliq_store.admin.retention import apply_retention
from support.attempts import faults, state
from support.command import is_alive, wait_until
from support.memory import measured

AT_ONCE = ("--interval", "0")
# Prints its number on both streams, and passes once that reaches $1.
FLAKY = 'echo >> tries; n=$(wc -l < tries); echo out $n; echo err $n >&2; [ $n -ge "$1" ] || exit 7'
HELD = "echo $$ > pid; until [ -e go ]; do sleep 0.02; done; echo result; exit $(cat go)"


def tries(reliq):
    return len((reliq.folder / "tries").read_text())


def start_held(reliq, *options):
    """A call whose command runs until `let_go`."""
    held, pid = reliq.script("held", HELD), reliq.folder / "pid"
    call = reliq.start("retry", *options, "--", held)
    return call, int(wait_until(lambda: pid.exists() and pid.read_text()))


def let_go(reliq, status):
    reliq.shell(f"echo {status} > soon; mv soon go")


def read_until(process, text):
    assert any(text.encode() in line for line in process.stderr)


def test_it_retries_until_a_success_and_keeps_nothing(reliq_on_each):
    reliq = reliq_on_each
    done = reliq("retry", *AT_ONCE, "--", reliq.script("flaky", FLAKY), 3)
    assert done.out == "out 3\n"
    assert done.err.splitlines() == [
        "err 1",
        "out 1",
        "reliq: attempt 1 of 4 failed with exit:7; retrying at once",
        "err 2",
        "out 2",
        "reliq: attempt 2 of 4 failed with exit:7; retrying at once",
        "err 3",
    ]
    assert (reliq.store.count(), reliq.json("queue", "list"), reliq("log").out) == (0, [], "")


def test_no_argument_is_left_in_the_stores_files(reliq):
    reliq("retry", "--retries", 1, *AT_ONCE, "--", "false", "hunter2-secret", status=1)
    files = [path for path in reliq.folder.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"hunter2-secret" in path.read_bytes()] == []


@pytest.mark.parametrize(("inner", "status"), [("true", 0), ("false", 1)])
def test_one_inside_another_call_is_not_kept_either(reliq_on_each, inner, status):
    reliq = reliq_on_each
    reliq("map", "--", "reliq", "retry", "--retries", 0, "--", inner, input="x\n", status=status)
    assert (reliq.store.count(), reliq.json("queue", "list")) == (0, [])


def test_its_defaults_beat_the_stores_and_a_queues_beat_both(reliq):
    flaky = reliq.script("flaky", FLAKY)
    reliq("defaults", "set", "--retries", 9)
    reliq("retry", *AT_ONCE, "--", flaky, 99, status=7)
    assert tries(reliq) == 4
    reliq.store.set_queue("q", retries=1, interval=0)
    reliq("retry", "-q", "q", "--", flaky, 99, status=7)
    assert tries(reliq) == 6
    reliq("retry", "-q", "q", "--retries", 0, "--", flaky, 99, status=7)
    assert tries(reliq) == 7
    assert reliq.store.count("q", state="dead") == 2


@pytest.mark.parametrize(
    ("command", "status"),
    [(["no-such-command"], 127), (["/"], 126), (["sh", "-c", "kill -USR1 $$"], 138)],
)
def test_the_status_is_a_shells_and_what_cannot_start_is_not_retried(reliq, command, status):
    done = reliq("retry", *AT_ONCE, "--", *command, status=status)
    assert done.err.count("retrying") == (3 if status == 138 else 0)


@pytest.mark.parametrize(
    ("pattern", "attempts"), [("^out [12]$", 3), ("err 1", 2), ("(?i)OUT", 4), ("other", 1)]
)
def test_retry_if_looks_at_both_streams_of_the_failed_attempt(reliq, pattern, attempts):
    flaky = reliq.script("flaky", FLAKY)
    done = reliq("retry", *AT_ONCE, "--retry-if", pattern, "--", flaky, 99, status=7)
    assert (tries(reliq), done.out) == (attempts, f"out {attempts}\n")


def test_retry_if_finds_a_match_far_from_the_end(reliq):
    script = "seq 300000; echo connection reset; seq 500000; false"
    options = ("--retries", 1, *AT_ONCE, "--retry-if", "^connection reset$")
    assert "retrying" in reliq("retry", *options, "--", "sh", "-c", script, status=1).err


def test_capture_prints_only_the_success(reliq):
    flaky = reliq.script("flaky", FLAKY)
    done = reliq("retry", "--capture", *AT_ONCE, "--", flaky, 2)
    assert done.out == "out 2\n"
    assert "out 1\n" in done.err
    assert reliq("retry", "--capture", *AT_ONCE, "--", flaky, 99, status=7).out == ""


def test_capture_withholds_an_attempt_whose_transaction_was_refused(reliq):
    script = "echo >> tries; wc -l < tries; [ $(wc -l < tries) = 2 ] || reliq atomic -- false; :"
    done = reliq(
        "retry", "--capture", "--delivery", "exactly-once", *AT_ONCE, "--", "sh", "-c", script
    )
    assert done.out.split() == ["2"]
    assert "attempt 1 of 4 failed with rollback" in done.err


def test_a_signal_ends_a_capture_that_waits_for_its_reader(reliq):
    call = reliq.start("retry", "--capture", "--", "head", "-c", 2_000_000, "/dev/zero")
    call.stdout.read(1)
    call.terminate()
    assert call.wait(30) == -signal.SIGTERM


def test_capture_is_whole_in_little_memory_and_a_failed_write_is_a_failure(reliq):
    done = measured(reliq, "reliq retry --capture -- head -c 150000000 /dev/zero | wc -c")
    assert (int(done.out), done.peak < 100) == (150_000_000, True)
    if os.path.exists("/dev/full"):
        reliq.shell("reliq retry --capture -- echo x > /dev/full", status=1)


def test_the_ttl_stops_an_attempt_and_allows_no_wait_beyond_it(reliq_on_each):
    reliq = reliq_on_each
    reliq("retry", "--ttl", "0.5s", "--", "sleep", 600, status=124)
    late = reliq("retry", "--ttl", "1m", "--interval", "1h", "--", "sh", "-c", "exit 7", status=7)
    assert "TTL" in late.err


def test_a_pause_is_waited_for_within_the_ttl(reliq_on_each):
    reliq = reliq_on_each
    reliq.store.set_queue("q", retries=0)
    reliq("queue", "pause", "q")
    assert reliq("retry", "-q", "q", "--ttl", "0.3s", "--", "echo", status=124).out == ""
    call = reliq.start("retry", "-q", "q", "--", "echo", "ran")
    read_until(call, "waiting to start")
    reliq("queue", "resume", "q")
    assert (call.stdout.read(), call.wait()) == (b"ran\n", 0)


def test_a_queues_concurrency_is_waited_for(reliq_on_each):
    reliq = reliq_on_each
    reliq.store.set_queue("q", concurrency=1)
    first, _ = start_held(reliq, "-q", "q")
    second = reliq.start("retry", "-q", "q", "--retries", 0, "--", "test", "-e", "go")
    read_until(second, "waiting to start")
    let_go(reliq, 0)
    assert (first.wait(), second.wait()) == (0, 0)


@pytest.mark.parametrize(
    "limit", [{"rate": "1/1h"}, {"breaker": 1}, {"downtime": ["* * * * * for 5m"]}], ids=str
)
def test_a_queues_other_limits_hold_the_next_attempt_back(reliq, limit):
    reliq.store.set_queue("q", interval=0, **limit)
    flaky = reliq.script("flaky", FLAKY)
    done = reliq("retry", "-q", "q", "--ttl", "1s", "--", flaky, 2, status=None)
    assert done.returncode in (7, 124)
    assert "out 2" not in done.out
    assert "TTL" in done.err


@pytest.mark.parametrize("interval", ["0", "50ms"])
def test_an_ack_that_never_comes_is_announced_as_a_failure(reliq, interval):
    policy = ("--await-ack", "--ack-timeout", "50ms", "--retries", 1, "--interval", interval)
    done = reliq("retry", *policy, "--", "true", status=1)
    first, last = done.err.splitlines()
    assert "attempt 1 of 2 failed with ack-timeout; retrying " in first
    assert "gave up after 2 attempts with ack-timeout" in last


def test_replay_passes_over_it_by_selector_and_gives_it_to_a_worker_by_id(reliq_on_each):
    reliq = reliq_on_each
    reliq("retry", "--record", "--retries", 0, "--", reliq.script("flaky", FLAKY), 2, status=7)
    assert "replay 1" in reliq("replay", "--all", status=None).err
    assert state(reliq, 1) == "dead"
    reliq("replay", 1)
    reliq("worker", "--drain")
    assert faults(reliq, 1) == ["exit:7", None]


@pytest.mark.parametrize("kept", [["--record"], []], ids=["kept", "not kept"])
@pytest.mark.parametrize("when", ["running", "waiting"])
def test_no_worker_takes_over_from_a_killed_caller(reliq_on_each, kept, when):
    reliq = reliq_on_each
    call, pid = start_held(reliq, *kept, "--lease", "2s", "--interval", "1s")
    if when == "waiting":
        let_go(reliq, 7)
        read_until(call, "retrying")
    call.kill()
    wait_until(lambda: not is_alive(pid))
    (reliq.folder / "pid").unlink()
    reliq.start("worker")
    wait_until(lambda: state(reliq, 1) == "cancelled" if kept else not reliq.store.count())
    assert not (reliq.folder / "pid").exists()


def test_it_keeps_out_of_the_queue_of_a_map(reliq):
    reliq("map", "--name", "n", "--", "true", input="a\n")
    assert "belongs to reliq map" in reliq("retry", "-q", "map/n", "--", "true", status=4).err


def test_a_signal_between_attempts_cancels_it(reliq):
    call = reliq.start("retry", "--record", "--interval", "1h", "--", "false")
    read_until(call, "retrying")
    call.terminate()
    assert call.wait() in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert state(reliq, 1) == "cancelled"


def test_cancel_stops_it_from_another_terminal(reliq_on_each):
    call, pid = start_held(reliq_on_each)
    reliq_on_each("cancel", 1)
    assert call.wait() != 0
    assert b"cancelled" in call.stderr.read()
    assert not is_alive(pid)


def test_without_a_usable_default_store_only_what_keeps_nothing_runs(reliq):
    flaky = reliq.script("flaky", FLAKY)
    retry = f"unset RELIQ_DB XDG_STATE_HOME; HOME={flaky} reliq retry --interval 0"
    done = reliq.shell(f"{retry} -- {flaky} 2")
    assert "without a store" in done.err
    assert done.out == "out 2\n"
    assert reliq.shell(f"{retry} --record -- echo ran", status=1).out == ""
    assert reliq.shell(f"{retry} --db {flaky}/named.db -- echo ran", status=1).out == ""


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["17"], "reliq replay 17"),
        (["--retry-if", "(", "--", "true"], "not a regular expression"),
        (["--retry-if", "[[:digit:]]", "--", "true"], "Python's syntax"),
        (["--fresh", "--", "true"], "add --name"),
        (["--", ""], "empty"),
    ],
)
def test_misuse_gets_one_line(reliq, words, advice):
    (line,) = reliq("retry", *words, status=2).err.splitlines()
    assert advice in line


class TestNames:
    def test_an_at_most_once_call_does_not_repeat_what_may_have_run(self, reliq):
        call, command = ("retry", "--name", "n"), ("--", reliq.script("flaky", FLAKY), 2)
        reliq(*call, "--delivery", "at-most-once", *command, status=7)
        assert "may have run" in reliq(*call, "--delivery", "at-most-once", *command, status=4).err
        assert reliq(*call, "--delivery", "at-least-once", *command).out == "out 2\n"

    def test_a_call_that_lost_its_lease_does_not_claim_anothers_success(self, reliq_on_each):
        reliq = reliq_on_each
        first, pid = start_held(reliq, "--name", "n", "--capture", "--lease", "2s")
        first.send_signal(signal.SIGSTOP)
        wait_until(lambda: not is_alive(pid))
        reliq("retry", "--name", "n", "--", "true")
        first.send_signal(signal.SIGCONT)
        stdout, stderr = first.communicate()
        assert (first.returncode, stdout, b"past its lease" in stderr) == (4, b"", True)

    def test_a_dead_one_goes_on_with_this_calls_command_folder_and_retries(self, reliq_on_each):
        reliq = reliq_on_each
        named = ("retry", "--name", "n", "--retries", 1, *AT_ONCE, "--")
        assert "starting 'n' as message 1 in " in reliq(*named, "false", status=1).err
        (other := reliq.folder / "other").mkdir()
        assert "another folder" in reliq(*named, "true", cwd=other, status=4).err
        done = reliq(
            "retry", "--assume-same", *named[1:], reliq.script("flaky", FLAKY), 2, cwd=other
        )
        assert "resuming 'n' as message 1 in " in done.err
        assert (other / "tries").exists()
        assert faults(reliq, 1) == ["exit:1", "exit:1", "exit:7", None]

    @pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
    def test_one_whose_caller_was_stopped_goes_on_at_once(self, reliq_on_each, number):
        call, _ = start_held(reliq_on_each, "--name", "n", "--lease", "1h")
        call.send_signal(number)
        call.wait()
        done = reliq_on_each("retry", "--name", "n", "--", "echo", "ran")
        assert (done.out, "resuming" in done.err) == ("ran\n", True)

    def test_a_done_one_is_not_run_again_unless_fresh(self, reliq_on_each):
        reliq = reliq_on_each
        named, flaky = ("retry", "--name", "n"), reliq.script("flaky", FLAKY)
        reliq(*named, "--", flaky, 1)
        again = reliq(*named, "--", flaky, 1)
        assert (again.out, "already done" in again.err) == ("out 1\n", True)
        assert "out 1" not in reliq.shell(f"reliq retry --name n {flaky} 1 2>&1").out
        assert "--fresh" in reliq(*named, "--", flaky, 0, status=4).err
        assert reliq(*named, "--fresh", "--", flaky, 0).out == "out 2\n"

    @pytest.mark.parametrize(("size", "status"), [(16 << 20, 0), ((16 << 20) + 1, 1)])
    def test_its_output_is_printed_again_whole_or_not_at_all(self, reliq, size, status):
        call = ("retry", "--name", "n", "head", "-c", size, "/dev/zero")
        assert reliq(*call).stdout == bytes(size)
        again = reliq(*call, status=status)
        assert (len(again.stdout), "--fresh" in again.err) == (
            (0, True) if status else (size, False)
        )

    def test_output_that_was_masked_is_never_a_result(self, reliq):
        call, env = "reliq retry --name n printenv API_TOKEN", {"API_TOKEN": "hunter2-hunter2"}
        assert "hunter2" in reliq.shell(f"{call} 2>&1", env=env).out
        again = reliq.shell(call, env=env, status=1)
        assert (again.out, "masked" in again.err) == ("", True)

    @pytest.mark.parametrize(("status", "shared"), [(0, (b"result\n", 0)), (7, (b"", 1))])
    def test_one_that_is_running_is_waited_for_and_shared(self, reliq_on_each, status, shared):
        reliq = reliq_on_each
        first, pid = start_held(reliq, "--name", "n", "--retries", 0)
        second = reliq.start("retry", "--name", "n", "--capture", "--", reliq.folder / "held")
        read_until(second, "waiting for it")
        let_go(reliq, status)
        assert (first.wait(), (second.stdout.read(), second.wait())) == (status, shared)
        assert int((reliq.folder / "pid").read_text()) == pid

    def test_the_ttl_bounds_that_wait_and_a_waiter_takes_over_from_a_kill(self, reliq):
        first, _ = start_held(reliq, "--name", "n", "--lease", "1h")
        reliq("retry", "--name", "n", "--ttl", "0.3s", "--", "true", status=124)
        second = reliq.start("retry", "--name", "n", "--ttl", "1h", "--", "echo", "ran")
        read_until(second, "waiting for it")
        first.kill()
        first.wait()
        assert (second.stdout.read(), second.wait()) == (b"ran\n", 0)

    def test_racing_calls_run_it_once(self, reliq_on_each):
        reliq = reliq_on_each
        flaky = reliq.script("flaky", FLAKY)
        calls = [reliq.start("retry", "--name", "n", "--", flaky, 1) for _ in range(4)]
        assert ([call.wait() for call in calls], tries(reliq)) == ([0] * 4, 1)

    def test_a_call_does_not_wait_for_one_that_encloses_it(self, reliq):
        retry = "reliq retry --retries 0"
        reliq.shell(f"{retry} --name n -- {retry} -- {retry} --name n -- true", status=4)

    def test_it_lasts_until_it_has_succeeded_and_keep_has_passed(self, reliq_on_each):
        reliq = reliq_on_each
        reliq.store.set_queue("retry/calls", keep=0)
        call, _ = start_held(reliq, "--name", "n")
        call.terminate()
        call.wait()
        for says in ("resuming", "starting"):
            reliq.store._database.write(apply_retention)
            assert says in reliq("retry", "--name", "n", "--", "true").err


def test_joined_outputs_keep_their_order_under_retry_if(reliq):
    script = "for n in 1 2 3 4 5 6; do echo $n; echo $n >&2; done"
    words = ("retry", "--retry-if", "x", "--", "sh", "-c", script)
    call = reliq.start(*words, stderr=subprocess.STDOUT)
    assert b"".join(call.stdout.read().split()) == b"112233445566"


def test_its_queues_show_the_retries_that_its_calls_get(reliq):
    def retries(*options):
        done = reliq("retry", *options, "--", "reliq", "queue", "list", "--json")
        return [queue["retries"] for queue in json.loads(done.out)]

    assert (retries("--retries", 7), retries("--record")) == ([7], [3])
    reliq.store.set_queue("retry/calls", retries=1)
    assert reliq.json("queue", "list")[0]["retries"] == 1


@pytest.mark.parametrize("outer", ["retry", "map"])
def test_a_map_inside_a_call_that_keeps_nothing_goes_with_it(reliq, outer):
    done = reliq(outer, "--", "sh", "-c", "seq 2 | reliq map -k -- echo", input="_")
    assert (done.out, reliq.store.status().queues) == ("1\n2\n", [])
