"""`step`, inside real scripts."""

import os
import re
import shlex
import signal

import pytest

from support.command import is_alive, wait_until


def attempt(reliq, text, *options, status=0):
    """One attempt at the script, by a name that the next call resumes."""
    script = reliq.script("job", text)
    return reliq("retry", "--name", "job", "--retries", 0, *options, "--", script, status=status)


def lines(reliq, name="ran"):
    path = reliq.folder / name
    return path.read_text().split() if path.exists() else []


def steps(reliq, message_id=1):
    return [(s["name"], s["state"], s["runs"]) for s in reliq.json("inspect", message_id)["steps"]]


def test_a_script_goes_on_from_the_step_that_failed(reliq_on_each):
    reliq = reliq_on_each
    text = r"""set -e
        reliq step build -- sh -c 'echo build >> ran; printf "v\0\377\n\n"'
        reliq step publish -- sh -c 'echo $RELIQ_STEP_UID >> uids; echo no key >&2; test -e fixed'
    """
    first = attempt(reliq, text, status=1)
    assert steps(reliq) == [("build", "done", 1), ("publish", "failed", 1)]
    report = reliq("inspect", 1).out
    assert "publish" in report.split("Steps")[1]
    assert "no key" in report.split("Steps")[1]
    assert reliq("output", 1, "--step", "build").stdout == b"v\0\xff\n\n"
    (reliq.folder / "fixed").touch()
    second = attempt(reliq, text)
    assert first.stdout == second.stdout == b"v\0\xff\n\n"
    assert "'build' is already done" in second.err
    assert lines(reliq) == ["build"]
    assert len(lines(reliq, "uids")) == 2
    assert len(set(lines(reliq, "uids"))) == 1
    assert steps(reliq) == [("build", "done", 1), ("publish", "done", 2)]
    reliq("doctor")


def test_names_count_successes_and_nest(reliq):
    text = """
        reliq step a -- false
        reliq step a -- sh -c 'echo $RELIQ_STEP >> ran'
        reliq step a -- sh -c 'reliq step b -- true; reliq step b -- true; test -e fixed'
    """
    attempt(reliq, text, status=1)
    (reliq.folder / "fixed").touch()
    attempt(reliq, text.replace("reliq step a -- false", ""))
    assert lines(reliq) == ["a"]
    assert steps(reliq) == [
        ("a", "done", 2),
        ("a#2", "done", 2),
        ("a#2/b", "done", 1),
        ("a#2/b#2", "done", 1),
    ]


def test_other_arguments_are_refused_without_being_shown(reliq):
    attempt(reliq, "reliq step a -- echo one hunter2; false", status=1)
    refused = attempt(reliq, "reliq step a -- echo one swordfish", status=4)
    assert "number 2 differs" in refused.err
    assert "swordfish" not in refused.err
    assert attempt(reliq, "reliq step a --any-args -- echo two").out == "one hunter2\n"


def test_two_of_one_name_at_once_are_refused(reliq):
    text = """mkfifo started go
        reliq step a -- sh -c 'echo > started; cat go' &
        cat started; reliq step b -- true; reliq step a -- true; status=$?
        echo > go; wait; exit $status"""
    assert "already running" in attempt(reliq, text, status=4).err
    assert steps(reliq) == [("a", "done", 1), ("b", "done", 1)]


def test_at_most_once_holds_until_from_step(reliq):
    text = """set -e; reliq step a -- sh -c 'echo a >> ran'
        reliq step pay --at-most-once -- sh -c 'echo $RELIQ_STEP_UID >> uids; false'"""
    attempt(reliq, text, status=1)
    assert "$ reliq replay 1 --run --from-step=pay\n" in reliq("inspect", 1).out
    assert "--from-step pay" in attempt(reliq, text, status=4).err
    attempt(reliq, text, "--from-step", "pay", status=1)
    assert lines(reliq) == ["a"]
    assert len(set(lines(reliq, "uids"))) == len(lines(reliq, "uids")) == 2
    attempt(reliq, text, "--fresh", status=1)
    assert lines(reliq) == ["a", "a"]
    assert "no step 'nope'" in attempt(reliq, text, "--from-step", "nope", status=4).err


def test_an_undo_does_not_free_an_at_most_once_step(reliq):
    text = "set -e; reliq step pay --at-most-once --undo true -- sh -c 'echo pay >> ran'; false"
    attempt(reliq, text, status=1)
    reliq("cancel", 1, "--undo")
    assert "--from-step pay" in attempt(reliq, text, status=4).err
    assert lines(reliq) == ["pay"]
    attempt(reliq, text, "--from-step", "pay", status=1)
    assert lines(reliq) == ["pay", "pay"]


def test_creates_reruns_with_a_new_uid(reliq):
    text = "reliq step a --creates out -- sh -c 'echo $RELIQ_STEP_UID >> uids; touch out'; false"
    attempt(reliq, text, status=1)
    attempt(reliq, text, status=1)
    (reliq.folder / "out").unlink()
    attempt(reliq, text, status=1)
    assert len(set(lines(reliq, "uids"))) == len(lines(reliq, "uids")) == 2


def test_retries_in_place_get_the_same_stdin_and_print_only_the_success(reliq):
    text = """echo given | reliq step a --stdin --retries 2 --interval 1ms -- \
        sh -c 'cat; echo x >> ran; test $(wc -l < ran) = 3'"""
    done = attempt(reliq, text)
    assert done.out == "given\n"
    assert done.err.count("given") == 2
    assert steps(reliq) == [("a", "done", 3)]
    attempt(reliq, "reliq step slow --timeout 50ms -- sleep 60", "--fresh", status=124)


@pytest.mark.parametrize(("option", "status", "runs"), [("", 1, 2), ("--at-most-once", 9, 1)])
def test_a_step_whose_output_was_cut_runs_again_if_that_is_safe(reliq, option, status, runs):
    big = "sh -c 'echo $RELIQ_STEP_UID >> ran; head -c 16777217 /dev/zero'"
    text = f"reliq step big {option} -- {big} > out || exit 9; false"
    attempt(reliq, text, status=1)
    again = attempt(reliq, text, status=status)
    assert (reliq.folder / "out").stat().st_size == (0 if option else (16 << 20) + 1)
    assert (len(lines(reliq)), len(set(lines(reliq)))) == (runs, 1)
    assert ("--from-step" in again.err) == bool(option)


@pytest.mark.parametrize("words", ["step a -- sh -c 'touch began; sleep 600'", "await q"])
def test_what_is_left_running_exits_4_once_the_attempt_is_over(reliq, words):
    has_begun = "reliq inspect 1 --json | grep -q '\"runs\": 1'"
    left = f"(reliq {words}; echo $? > status) > /dev/null 2>&1 &"
    attempt(reliq, f"{left} until {has_begun}; do sleep 0.05; done")
    reliq.store.enqueue("q", "x")
    assert wait_until(lambda: lines(reliq, "status")) == ["4"]
    assert reliq.store.count("q", state="ready") == 1


def test_the_hint_for_a_shell_function_works(reliq):
    define = "#!/bin/bash\ngreet() { echo hello $1; }\n"
    path = reliq.script("job", "")
    path.write_text(f"{define}reliq step a -- greet Ada")
    hint = reliq("retry", "--retries", 0, path, status=127).err
    export, call = re.search(r"use (.*) and: (.*) \.\.\.", hint).groups()
    path.write_text(f"{define}{export}; reliq step a -- {call} Ada")
    assert reliq("retry", "--retries", 0, path).out == "hello Ada\n"


def test_a_step_that_succeeds_after_its_reader_has_gone_keeps_its_output(reliq):
    """As when the script of a `$(reliq step ...)` is killed."""
    step = "reliq step a -- sh -c 'until test -e gone; do sleep 0.01; done; echo one; echo two'"
    attempt(reliq, f"{step} | (exec <&-; touch gone); false", status=1)
    assert attempt(reliq, step).out == "one\ntwo\n"
    assert steps(reliq) == [("a", "done", 1)]


@pytest.mark.parametrize("writer", ["yes", "while echo y; do sleep 0.1; done"])
def test_a_step_that_writes_on_without_a_reader_gets_a_closed_pipe(reliq, writer):
    step = f"reliq step a --at-most-once -- sh -c '({writer}); true'"
    attempt(reliq, f"{step} | head -n 1; false", status=1)
    assert "not kept whole" in attempt(reliq, step, status=1).err


@pytest.mark.parametrize("words", ["step a -- touch ran", "sleep 1s", "await q"])
def test_outside_a_live_attempt_nothing_starts(reliq, words):
    assert "reliq retry" in reliq(*words.split(), status=2).err
    reliq.store.enqueue("q", "x")
    (message,) = reliq.store.receive("q")
    env = {"RELIQ_RECEIPT": message.receipt}
    reliq(*words.split(), env=env | {"RELIQ_TX": reliq("begin").out.strip()}, status=2)
    reliq(*words.split(), env=env | {"RELIQ_DB": "other.db"}, status=4)
    reliq.store.nack(message)
    reliq(*words.split(), env=env, status=4)
    assert not (reliq.folder / "ran").exists()
    assert not (reliq.folder / "other.db").exists()


def test_a_stale_attempt_records_nothing(reliq):
    reliq.store.enqueue("q", "x")
    env = {"RELIQ_RECEIPT": reliq.store.receive("q")[0].receipt}
    reliq("step", "a", "--", "reliq", "cancel", 1, env=env, status=4)
    assert steps(reliq) == [("a", "interrupted", 1)]


def test_a_script_finds_reliq_and_inherits_no_step(reliq):
    inner = 'echo "${RELIQ_STEP-none}"; reliq step b -- true'
    reliq("run", "--later", "--env", "PATH=/usr/bin:/bin", "--", "sh", "-c", inner)
    attempt(reliq, "reliq step a -- reliq worker --drain default")
    assert steps(reliq) == [("b", "done", 1)]
    assert reliq("output", 1).out == "none\n"


UNDOABLE = """set -e
    reliq step a --undo 'echo undo-$RELIQ_STEP >> ran' -- sh -c 'echo a >> ran'
    reliq step b -- sh -c 'echo b >> ran'
    reliq step c --undo 'echo undo-c >> ran' -- sh -c 'echo c >> ran; test -e fixed'"""


def test_cancel_undoes_last_first_and_a_replay_runs_them_again(reliq_on_each):
    reliq = reliq_on_each
    attempt(reliq, UNDOABLE, status=1)
    reliq("cancel", 1, "--undo")
    reliq("cancel", 1, "--undo")
    assert lines(reliq) == ["a", "b", "c", "undo-c", "undo-a"]
    (reliq.folder / "fixed").touch()
    attempt(reliq, UNDOABLE)
    assert lines(reliq)[5:] == ["a", "c"]


def test_undo_on_death_under_retry_and_under_a_worker(reliq):
    script = reliq.script("job", UNDOABLE)
    reliq("retry", "--retries", 0, "--undo-on-death", "--", script, status=1)
    assert lines(reliq)[3:] == ["undo-c", "undo-a"]
    options = ("-q", "deploys", "--retries", 0, "--undo-on-death")
    message_id = reliq("run", "--later", *options, "--", script).out.strip()
    reliq("worker", "deploys", "--max-messages", 1)
    assert "undos have not ended" in reliq("replay", message_id, "--force", status=4).err
    reliq("worker", "deploys", "--drain")
    assert lines(reliq)[8:] == ["undo-c", "undo-a"]
    reliq("replay", message_id)


def test_undos_wait_for_the_processes_of_the_attempt(reliq):
    slow = "trap 'sleep 0.5; echo stopped >> ran; exit 1' TERM; echo up >> ran; sleep 60 & wait"
    reliq(
        "run",
        "--later",
        "--",
        "reliq",
        "step",
        "a",
        "--undo",
        "echo undo >> ran",
        "--",
        "sh",
        "-c",
        slow,
    )
    reliq.start("worker")
    wait_until(lambda: lines(reliq))
    reliq("cancel", 1, "--undo")
    assert lines(reliq) == ["up", "stopped", "undo"]


# Before and after each step, and at the start and the end of its command.
KILLABLE = """set -e
    die='if [ "$1" = "$(cat at)" ]; then echo > at; echo $$ > victim; sleep 60; fi'
    sh -c "$die" _ before
    work='echo a-$RELIQ_STEP_UID >> ran'
    reliq step a -- sh -c "set -- a-start; $die; $work; set -- a-end; $die"
    sh -c "$die" _ a-after
    answer=$(reliq await answers)
    sh -c "$die" _ await-after
    reliq step b --at-most-once -- sh -c "echo b >> ran; set -- b-end; $die"
    sh -c "$die" _ b-after
    echo "$answer"
"""
POINTS = ["before", "a-start", "a-end", "a-after", "await-after", "b-end", "b-after"]


@pytest.mark.parametrize(
    ("location", "shell"), [("sqlite", "bash"), ("postgres", "dash")], indirect=["location"]
)
def test_a_script_killed_at_every_point_repeats_nothing_finished(reliq_on_each, shell):
    reliq = reliq_on_each
    script = reliq.script("job", KILLABLE)
    reliq.store.enqueue_many("answers", ["first", "second"])
    call = ("retry", "--name", "job", "--retries", 0, "--", shell, script)
    victim = reliq.folder / "victim"
    for point in POINTS[:-1]:
        (reliq.folder / "at").write_text(point)
        victim.write_text("")
        caller = reliq.start(*call)
        pid = int(wait_until(victim.read_text))
        os.kill(caller.pid, signal.SIGKILL)
        caller.wait()
        wait_until(lambda pid=pid: not is_alive(pid))
    reliq(*call, status=4)
    assert lines(reliq)[0] == lines(reliq)[1] != lines(reliq)[2] == "b"
    assert len(lines(reliq)) == 3
    (reliq.folder / "at").write_text("b-after")
    victim.write_text("")
    caller = reliq.start(*call[:3], "--from-step", "b", *call[3:])
    wait_until(victim.read_text)
    caller.kill()
    caller.wait()
    assert reliq(*call).out == "first\n"
    assert lines(reliq)[2:] == ["b", "b"]
    assert reliq.store.count("answers", state="ready") == 1


def test_only_a_map_with_a_step_remembers_inside_a_script(reliq_on_each):
    reliq = reliq_on_each
    text = """set -e
        token=$(reliq retry -- sh -c 'echo token >> ran; echo t0k')
        echo plain | reliq map -- sh -c 'echo $1 >> ran' _
        item='echo $1 >> ran; test $1 != 2 -o -e fixed && echo $1'
        seq 3 | reliq map --step m -j1 -k -- sh -c "$item" _
        echo $token; test -e fixed-too"""
    attempt(reliq, text, status=1)
    assert steps(reliq) == [("m", "failed", 1)]
    assert "map/" not in reliq("status").out + reliq("queue", "list").out
    assert "t0k" not in reliq("export").out.replace("echo t0k", "")
    (reliq.folder / "fixed").touch()
    assert attempt(reliq, text, status=1).out == "1\n2\n3\nt0k\n"
    assert lines(reliq) == ["token", "plain", "1", "2", "3", "token", "plain", "2"]
    attempt(reliq, text, "--from-step", "m", status=1)
    assert lines(reliq)[8:] == ["token", "plain", "1", "2", "3"]
    assert reliq.store.count(state="done") == 3


def test_a_half_finished_script_goes_on_after_export_and_import(reliq, location):
    text = "set -e; reliq step a -- sh -c 'echo a >> ran'; reliq await q; test -e fixed"
    reliq.store.enqueue("q", "yes")
    attempt(reliq, text, status=1)
    exported = reliq("export").stdout
    reliq.location = location.replace("reliq.db", "new.db")
    reliq("import", "-", input=exported)
    (reliq.folder / "fixed").touch()
    assert attempt(reliq, text).out == "yes"
    assert lines(reliq) == ["a"]


def test_inspect_offers_the_other_ways_on_and_tells_of_an_undo_that_failed(reliq):
    reliq.store.enqueue("approvals", "no")
    text = """reliq step a --undo 'exit 3' -- true; test "$(reliq await approvals)" = yes"""
    attempt(reliq, text, status=1)
    attempt(reliq, text, status=1)
    assert reliq.store.status().faults[0].stderr == ""
    report = reliq("inspect", 2).out
    assert "reliq replay 2 --from-step=await/approvals --run\n" in report
    assert "reliq cancel 2 --undo\n" in report
    reliq("cancel", 2, "--undo", status=1)
    assert steps(reliq, 2)[0] == ("a", "undoing", 1)
    reliq("cancel", 3)
    assert steps(reliq, 2)[0] == ("a", "undo-failed", 1)


def test_giving_up_names_the_step_that_failed(reliq_on_each):
    failed = attempt(reliq_on_each, UNDOABLE, status=1)
    assert "gave up after 1 attempt with exit:1 at step 'c':" in failed.err
    between_steps = attempt(reliq_on_each, "reliq step a -- true; false", "--fresh", status=1)
    assert "with exit:1:" in between_steps.err


def test_undos_are_named_and_inspect_points_to_the_one_that_holds_up_a_replay(reliq_on_each):
    reliq = reliq_on_each
    text = "reliq step a --undo false -- true; reliq step b --undo true -- false"
    died = attempt(reliq, text, "--undo-on-death", status=1)
    assert "undoing 2 steps, starting with message 2" in died.err
    assert "$ reliq inspect 3" in reliq("inspect", 1).out
    assert "undoing 1 step, as message 3" in reliq("cancel", 1, "--undo", status=1).err


@pytest.mark.parametrize("report", [["status"], ["inspect", 1]], ids=["status", "inspect"])
def test_the_suggested_replay_of_a_retry_needs_no_worker(reliq, report):
    attempt(reliq, "test -e fixed", status=1)
    (reliq.folder / "fixed").touch()
    reliq.shell(re.search("reliq replay .*", reliq(*report).out)[0])
    assert reliq.store.get(1).state == "done"


def test_a_mistyped_step_to_go_back_to_is_pointed_to_inspect(reliq):
    attempt(reliq, UNDOABLE, status=1)
    assert "reliq inspect lists" in reliq("replay", 1, "--from-step", "d", status=4).err


def test_a_wait_says_how_to_answer_it_and_is_not_taken_for_an_error(reliq_on_each):
    reliq = reliq_on_each
    text = """echo "the cause" >&2; reliq sleep 1ms
        test "$(reliq await approvals --key 'v 1' --timeout 1h)" = yes"""
    call = ("retry", "--name", "job", "--retries", 0, "--", reliq.script("job", text))
    caller = reliq.start(*call)
    said = next(line for line in caller.stderr if b"waiting at" in line).decode()
    assert "'await/approvals/v 1', which ends in " in said
    reliq.shell(said.partition("answer with: ")[2])
    assert caller.wait() == 1
    assert reliq.store.status().faults[0].stderr == "the cause"
    assert "waiting at" not in reliq(*call, status=1).err


def test_a_long_sleep_says_when_it_ends(reliq):
    caller = reliq.start("retry", "--", "reliq", "sleep", "--until", "2100-01-01T00:00Z")
    assert b"(2100-01-01T00:00:00Z)" in next(line for line in caller.stderr if b"waiting" in line)


def test_a_failed_step_that_a_pipe_hides_is_named(reliq):
    script = ("sh", "-ec", "reliq step 'add index' -- test -e up | cat")
    assert "though its step 'add index' failed" in reliq("retry", *script).err
    named = ("retry", "--name", "n")
    assert "'add index' failed" in reliq(*named, *script).err
    way_back = re.search("failed; (.*) goes back", reliq(*named, *script).err)[1]
    (reliq.folder / "up").touch()
    assert "though" not in reliq(*named, *shlex.split(way_back), *script).err
    assert [step["state"] for step in reliq.json("inspect", "n")["steps"]] == ["done"]
