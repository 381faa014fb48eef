"""Logs and results, and output that finds no room."""

import sys

import pytest

from support.attempts import state

FLAKY = 'echo "try $RELIQ_ATTEMPT"; [ "$RELIQ_ATTEMPT" = 2 ]'
RETRY = "reliq retry --quiet --interval 0"
# More than a file may hold here, which stands in for a full TMPDIR.
NO_ROOM, LARGE = "ulimit -f 4000", "head -c 6000000 /dev/zero"
JOB = {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_RUN_ID": "the test's own"}

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.mark.parametrize(
    ("line", "env", "is_log"),
    [
        (f"{RETRY} --stream ./flaky", {}, True),
        (f"{RETRY} ./flaky 2>&1", {}, True),
        (f"reliq run --record {RETRY} ./flaky 2>&1", {}, True),
        (f"reliq run --record {RETRY} ./flaky", {}, False),
        (f"reliq run --record sh -c '{RETRY} ./flaky 2> /dev/null | cat' 2>&1", {}, False),
        pytest.param(f"{RETRY} ./flaky; :", JOB, True, marks=on_linux),
        (f"{RETRY} ./flaky | cat", JOB, False),
        (f"echo $({RETRY} ./flaky 2> /dev/null)", JOB, False),
    ],
)
def test_a_log_gets_every_attempt_and_a_result_the_last(reliq, line, env, is_log):
    reliq.script("flaky", FLAKY)
    assert reliq.shell(line, env=env).out == "try 1\n" * is_log + "try 2\n"


def test_a_schedules_stdout_is_a_log(reliq):
    reliq("schedule", "set", "s", "@daily", "--", *RETRY.split(), reliq.script("flaky", FLAKY))
    done = reliq.shell("id=$(reliq schedule run s); reliq worker --drain; reliq output $id")
    assert done.out == "try 1\ntry 2\n"


def test_past_the_limit_a_pipe_gets_one_attempt_and_a_file_is_cut_back(reliq):
    reliq.script("big", f'[ "$RELIQ_ATTEMPT" = 2 ] || head -c 68000000 /dev/zero; {FLAKY}')
    piped = reliq.shell(f"{RETRY} ./big | wc -c")
    assert (int(piped.out), "over 64 MiB" in piped.err) == (68_000_006, True)
    assert reliq.shell(f"{{ echo before; {RETRY} ./big; }} > out; cat out").out == "before\ntry 2\n"


@pytest.mark.parametrize(
    ("call", "printed", "status"),
    [
        (f"{RETRY} {LARGE}", 6_000_000, 0),
        (f"{RETRY} sh -c '{LARGE}; exit 3'", 6_000_000, 3),
        (f"reliq run sh -c '{LARGE}; exit 3'", 6_000_000, 3),
        (f"{RETRY} --capture {LARGE}", 0, 1),
        (f"echo 1 | reliq map --retries 2 sh -c 'echo >> ran; {LARGE}'", 0, 1),
    ],
)
def test_with_no_room_a_result_is_whole_or_empty(reliq, call, printed, status):
    done = reliq.shell(f"{NO_ROOM}; {call}", status=status)
    assert (len(done.stdout), "TMPDIR" in done.err) == (printed, bool(status))
    assert "map" not in call or (reliq.folder / "ran").read_text() == "\n"


def test_map_names_tmpdir_when_output_cannot_wait_for_its_turn(reliq):
    item = "sh -c 'sleep $1; head -c 1500000 /dev/zero' _"
    done = reliq.shell(
        f"{NO_ROOM}; printf '600\\n0\\n0\\n0\\n0\\n' | reliq map -k -j2 {item}", status=1
    )
    assert "until its turn: TMPDIR" in done.err


def test_a_held_command_loses_its_reader_at_once(reliq):
    reliq.shell(f"{RETRY} sh -c 'while echo y; do sleep 0.02; done' | true")
    assert reliq.store.count() == 0


def test_a_failure_with_stdout_closed_is_not_retried(reliq):
    done = reliq.shell("reliq retry seq 3 >&-", status=1)
    assert ("retrying" in done.err, "stdout is closed" in done.err) == (False, True)


def test_capture_and_stream_contradict(inside):
    assert "contradicts" in inside("retry", "--capture", "--stream", "true", status=2).err


def test_the_stdout_that_another_message_needs_is_kept_whole(reliq_on_each):
    reliq = reliq_on_each
    for needs in [(), (), ("--needs", 1)]:
        reliq("run", "--later", *needs, "seq", 30_000)
    reliq("worker", "--until-empty")
    assert (reliq("output", 1).out.count("\n"), state(reliq, 3)) == (30_000, "done")
    reliq("output", 2, status=1)


def test_a_run_that_awaits_an_ack_keeps_its_stdout_apart_in_a_log(reliq):
    reliq.shell("reliq run --await-ack --ack-timeout 1h echo result 2>&1")
    assert reliq("output", 1).out == "result\n"


def test_a_run_that_leaves_its_result_empty_says_where_it_will_be(reliq):
    assert "reliq output 1" in reliq.shell("reliq run sh -c 'echo half; false' > result").err
