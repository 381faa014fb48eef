import json
import os
import signal
import subprocess
from contextlib import closing

import pytest

from reliq_store.admin.retention import apply_retention
from reliq_store.features.calls import callers
from support.attempts import history
from support.command import is_alive, wait_until
from support.memory import measured
from support.terminal import CTRL_C, Shell

# Notes its item, prints it, and fails if a file says so.
WORK = 'echo "$1" >> ran; echo "out $1"; [ ! -e "fail-$1" ]'
HELD = 'echo $$ >> pids; until [ -e go ]; do sleep 0.02; done; echo "$1"'


def sh(script):
    return "--", "sh", "-c", script, "_"


def lines(*items):
    return "".join(f"{item}\n" for item in items)


def noted(reliq, name="ran"):
    path = reliq.folder / name
    return path.read_text().split() if path.exists() else []


def start(reliq, items, *words, **options):
    (reliq.folder / "items").write_text(lines(*items))
    return reliq.start("map", "--file", "items", *words, **options)


def test_it_runs_each_line_and_leaves_nothing(reliq_on_each):
    reliq = reliq_on_each
    done = reliq("map", "--", "echo", input=lines(*range(300)))
    assert (sorted(map(int, done.out.split())), done.err) == (list(range(300)), "")
    assert (reliq.store.count(), reliq.json("queue", "list"), reliq("log").out) == (0, [], "")


@pytest.mark.parametrize(
    ("options", "given", "items"),
    [
        ([], b"\xef\xbb\xbfa b \r\n\n \n'\xff\"", [b"a b ", b"'\xff\""]),
        (["-0"], b"a\nb\0 \0\0$(x)\r", [b"a\nb", b" ", b"$(x)\r"]),
        ([], b"", []),
    ],
)
def test_what_an_item_is(reliq, options, given, items):
    done = reliq("map", "-k", *options, "--", "printf", r"%s\0", input=given)
    assert done.stdout.split(b"\0")[:-1] == items


def test_bad_input_ends_it_after_the_items_before(reliq):
    done = reliq("map", "--", "echo", input="a\nb\0c\nd\n", status=2)
    assert (done.out, "line 2: it has a NUL" in done.err) == ("a\n", True)
    assert "--each" not in reliq("map", "--", "echo", input="a" * (17 << 20), status=2).err
    assert "can't read" in reliq("map", "--file", "missing", "--", "echo", status=2).err


def test_commands_get_the_callers_environment_and_no_input(reliq):
    done = reliq("map", *sh('cat; echo "$MINE"'), input="a\nb\n", env={"MINE": "yes"})
    assert done.out == "yes\nyes\n"


def test_work_starts_and_is_printed_before_the_input_ends(reliq_on_each):
    call = reliq_on_each.start("map", "--", "echo", stdin=subprocess.PIPE, bufsize=0)
    for item in (b"a\n", b"b\n"):
        call.stdin.write(item)
        assert call.stdout.readline() == item
    call.stdin.close()
    assert call.wait() == 0


def test_a_dry_run_prints_what_bash_would_run_and_makes_no_store(reliq):
    items = b"it's\0a\nb\x1b[2J'\"\\\0\xff $(x)\0"
    shown = reliq("map", "-0", "--dry-run", "--", "printf", r"%s\0", input=items).stdout
    assert shown.count(b"\n") == 3
    assert b"\x1b" not in shown
    assert reliq.shell("bash", input=shown).stdout == items
    assert not os.path.exists(reliq.location)


def test_an_item_in_a_shells_script_is_refused(reliq):
    done = reliq("map", "--", "sh", "-c", "touch {}", input="made\n", status=2)
    assert """sh -c '... "$1"' _ {}""" in done.err
    assert not (reliq.folder / "made").exists()


def test_output_is_whole_and_tagged_and_in_order(reliq):
    # Each waits for the next to end, so they all run at once and end in reverse.
    script = """echo a; echo e >&2; until [ $1 = 3 ] || [ -e $(($1 + 1)) ]; do sleep 0.02; done
                printf b; touch $1"""
    done = reliq("map", "-j", 3, "--keep-order", "--tag", *sh(script), input=lines(1, 2, 3))
    assert done.out == "".join(f"{n}\ta\n{n}\tb\n" for n in (1, 2, 3))
    assert done.err == "1\te\n2\te\n3\te\n"


def test_large_outputs_are_never_interleaved(reliq):
    done = reliq("map", "-j", 4, *sh("yes $1 | head -n 200000"), input=lines(*"abcd"))
    assert sorted(done.out[n : n + 400_000] for n in range(0, len(done.out), 400_000)) == [
        f"{item}\n" * 200_000 for item in "abcd"
    ]


def test_a_huge_output_takes_little_memory(reliq):
    done = measured(reliq, "printf '150000000\n1\n' | reliq map -k -- head -c {} /dev/zero | wc -c")
    assert (int(done.out), done.peak < 100) == (150_000_001, True)


def test_a_failure_goes_to_stderr_is_named_and_is_not_retried_by_default(reliq_on_each):
    reliq = reliq_on_each
    (reliq.folder / "fail-b").touch()
    done = reliq("map", "-k", *sh(WORK), input=lines(*"abc"), status=1)
    assert done.out == "out a\nout c\n"
    assert done.err.splitlines()[:2] == ["out b", "reliq: failed: 'b': exit:1"]
    assert "2 of 3 items done, 1 failed; with --name" in done.err
    assert sorted(noted(reliq)) == ["a", "b", "c"]


def test_a_retried_item_keeps_its_place(reliq):
    script = 'echo "$1 $RELIQ_ATTEMPT"; [ "$1 $RELIQ_ATTEMPT" != "a 1" ]'
    done = reliq("map", "-k", "--retries", 1, "--interval", "0.1s", *sh(script), input="a\nb\n")
    assert done.out == "a 2\nb 1\n"
    assert done.err.startswith("a 1\nreliq: 'a' failed with exit:1; retrying")


def test_a_command_that_cannot_start_says_why_and_is_not_retried(reliq):
    items = lines(*["true"] * 40, "no-such-command", "a/", "x" * 200_000, *["true"] * 40)
    done = reliq("map", "--quiet", "--retries", 5, "--", "{/}", input=items, status=1)
    assert done.err.count("reliq: can't start no-such-command: ") == 1
    assert "80 of 83 items done, 3 failed" in done.err


def test_a_timeout_fails_only_its_item(reliq):
    done = reliq("map", "--timeout", "1s", "--", "sleep", input=lines(600, 0), status=1)
    assert "failed: '600': timeout\nreliq: 1 of 2 items done" in done.err


@pytest.mark.parametrize("retries", [0, 1])
def test_fail_fast_starts_nothing_after_the_first_death(reliq_on_each, retries):
    reliq = reliq_on_each
    (reliq.folder / "fail-30").touch()
    options = ("-j", 1, "--fail-fast", "--retries", retries, "--interval", 0)
    done = reliq("map", *options, *sh(WORK), input=lines(*range(200)), status=1)
    assert (noted(reliq)[-1], noted(reliq).count("30")) == ("30", retries + 1)
    assert "cancelled" in done.err


def test_the_rate_holds_starts_back(reliq_on_each):
    reliq = reliq_on_each
    call = start(reliq, range(50), "--rate", "1/1h", "--", "echo")
    assert call.stdout.readline() == b"0\n"
    assert reliq.store.count(state="ready") == 49
    call.terminate()
    assert call.stdout.read() == b""


@pytest.mark.parametrize("slots", [1, 2])
def test_quick_items_run_once_and_their_times_leave_out_the_wait_for_a_slot(reliq, slots):
    script = "echo $1 >> ran; case $1 in 199|200) sleep 0.2; esac"
    reliq("map", "-j", slots, "--results", "out.jsonl", *sh(script), input=lines(*range(300)))
    ran = list(map(int, noted(reliq)))
    assert (ran if slots == 1 else sorted(ran)) == list(range(300))
    results = map(json.loads, (reliq.folder / "out.jsonl").read_text().splitlines())
    spent = {int(each["item"]): each["seconds"] for each in results}
    assert spent[200] >= 0.2 > min(spent[201], spent[202])


SHORT_ONCE = """
import errno, os
spawn, unlucky = os.posix_spawnp, {"100", "150", "200", "250"}
def spawn_unless_short(program, argv, *others, **named):
    if (item := os.fsdecode(argv[-1])) in unlucky:
        unlucky.remove(item)
        raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
    return spawn(program, argv, *others, **named)
os.posix_spawnp = spawn_unless_short
"""


def test_with_one_slot_no_item_overtakes_one_that_could_not_start(reliq):
    (reliq.folder / "sitecustomize.py").write_text(SHORT_ONCE)
    env = {"PYTHONPATH": str(reliq.folder)}
    done = reliq("map", "-j", 1, *sh("echo $1 >> ran"), input=lines(*range(300)), env=env)
    assert "short of" in done.err
    assert noted(reliq) == list(map(str, range(300)))


def test_slow_items_after_quick_ones_still_run_j_at_a_time_and_delay_no_output(reliq):
    script = f"[ $1 -lt 300 ] && exec echo $1; {HELD}"
    call = start(reliq, range(400), "-j", 2, "-k", *sh(script))
    assert [int(call.stdout.readline()) for _ in range(300)] == list(range(300))
    wait_until(lambda: len(noted(reliq, "pids")) >= 2)
    call.terminate()
    assert call.wait() in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert len(noted(reliq, "pids")) == 2
    assert b"300 of 400 items done, 100 cancelled" in call.stderr.read()
    assert reliq.store.count() == 0


def test_a_terminal_gets_a_bar_that_erases_no_output_and_ctrl_c_ends_it(reliq):
    reliq.script("work", '[ "$1" = 1 ] && exec printf unended; exec sleep 600')
    with closing(Shell(reliq)) as shell:
        shell.type("seq 2 | TERM=xterm reliq map -j 1 -- ./work\n")
        shell.expect("unended\r\n")
        shell.expect("1/2")
        shell.type(CTRL_C)
        shell.expect("1 of 2 items done, 1 cancelled")
        assert shell.status() == 130


def test_the_bar_counts_failures(reliq):
    reliq.script("work", '[ "$1" = 1 ] && exit 1; exec sleep 600')
    with closing(Shell(reliq)) as shell:
        shell.type("seq 2 | TERM=xterm reliq map -j 1 -- ./work\n")
        shell.expect("1 failed")
        shell.type(CTRL_C)
        shell.expect("1 cancelled")
        assert shell.status() == 130


def test_a_closed_pipe_ends_it_quietly(reliq):
    done = reliq.shell("{ yes | reliq map -- echo; echo $? >&2; } | head -n 1")
    assert (done.out, done.err, reliq.store.count()) == ("y\n", "141\n", 0)


def test_a_slow_reader_costs_no_lease(reliq):
    done = reliq.shell(
        "yes 100000 | head -n 100 | reliq map --lease 1s -- head -c {} /dev/zero"
        " | { sleep 2.5; wc -c; }"
    )
    assert (int(done.out), done.err) == (10_000_000, "")


def test_an_item_that_is_cancelled_from_outside_counts_as_failed(reliq):
    call = start(reliq, "abc", "-j", 1, "-k", *sh(HELD))
    wait_until(lambda: noted(reliq, "pids"))
    reliq("cancel", 1, 2)
    wait_until(lambda: len(noted(reliq, "pids")) == 2)
    (reliq.folder / "go").touch()
    assert (call.stdout.read(), call.wait()) == (b"c\n", 1)
    assert b"1 of 3 items done, 2 failed" in call.stderr.read()


@pytest.mark.parametrize("named", [["--name", "n"], []], ids=["named", "not named"])
def test_no_worker_takes_the_items_of_a_killed_map(reliq_on_each, named):
    reliq = reliq_on_each
    call = start(reliq, "abc", *named, "-j", 1, "--lease", "2s", *sh(HELD))
    (pid,) = wait_until(lambda: noted(reliq, "pids"))
    queue = reliq.store.get(1).queue
    call.kill()
    wait_until(lambda: not is_alive(pid))
    reliq.start("worker", "--handler", "touch taken", queue)
    wait_until(lambda: reliq.store.count(state="cancelled") == reliq.store.count())
    assert reliq.store.count() == (3 if named else 0)
    assert not (reliq.folder / "taken").exists()


class TestNames:
    def test_a_later_call_runs_only_what_has_not_succeeded(self, reliq_on_each):
        reliq = reliq_on_each
        call = ("map", "--name", "n", "-k", *sh(WORK))
        (reliq.folder / "fail-b").touch()
        assert "call it again" in reliq(*call, input=lines(*"abac"), status=1).err
        reliq.shell("rm fail-b ran")
        done = reliq(*call, input=lines(*"caabad"))
        assert done.out == lines(*(f"out {item}" for item in "caabad"))
        assert sorted(noted(reliq)) == ["a", "b", "d"]
        assert "resuming the queue map/n" in done.err
        assert "skipped 3 items" in done.err

    def test_under_at_most_once_it_runs_only_what_never_started(self, reliq_on_each):
        reliq = reliq_on_each
        call, once = ("map", "--name", "n", "-k", "-j", 1), ("--delivery", "at-most-once")
        (reliq.folder / "fail-a").touch()
        reliq(*call, *once, "--fail-fast", *sh(WORK), input="a\nb\n", status=1)
        (reliq.folder / "fail-a").unlink()
        done = reliq(*call, *once, *sh(WORK), input="a\nb\n", status=1)
        assert (done.out, "'a': it is at-most-once" in done.err) == ("out b\n", True)
        assert reliq(*call, *sh(WORK), input="a\nb\n").out == "out a\nout b\n"
        assert noted(reliq) == ["a", "b", "a"]

    def test_another_command_exits_4_unless_fresh(self, reliq_on_each):
        reliq = reliq_on_each
        reliq("map", "--name", "n", "--", "echo", input="a\n")
        assert "--fresh" in reliq("map", "--name", "n", *sh(WORK), input="a\n", status=4).err
        assert reliq("map", "--name", "n", "--fresh", *sh(WORK), input="a\n").out == "out a\n"
        assert len(history(reliq, 2)) == reliq.store.count() == 1

    def test_a_second_live_caller_exits_4_but_a_killed_one_is_no_obstacle(self, reliq_on_each):
        reliq = reliq_on_each
        words = ("--name", "n", "--lease", "1h", *sh(HELD))
        first = start(reliq, "a", *words)
        wait_until(lambda: noted(reliq, "pids"))
        reliq("map", "--fresh", *words, input="a\n", status=4)
        first.kill()
        first.wait()
        (reliq.folder / "go").touch()
        assert reliq("map", *words, input="a\n").out == "a\n"

    def test_a_call_waits_for_the_guardian_of_one_that_was_killed(self, reliq):
        words = ("--name", "n", "--lease", "1h", *sh(HELD))
        first = start(reliq, "a", *words)
        wait_until(lambda: noted(reliq, "pids"))
        [caller] = reliq.store._database.read(callers.select, "TRUE")
        os.kill(caller.guardian, signal.SIGSTOP)
        try:
            first.kill()
            first.wait()
            second = start(reliq, "a", *words)
            with pytest.raises(subprocess.TimeoutExpired):
                second.wait(1)
            assert len(noted(reliq, "pids")) == 1
        finally:
            os.kill(caller.guardian, signal.SIGCONT)
        (reliq.folder / "go").touch()
        assert (second.stdout.read(), second.wait()) == (b"a\n", 0)

    def test_quick_items_are_recorded_before_they_are_printed_and_while_slow_ones_run(self, reliq):
        script = f"echo $1 >> ran; [ $1 -lt 300 ] && exec echo $1; {HELD}"
        words = ("--name", "n", "-j", 2, "-k", *sh(script))
        call = start(reliq, range(310), *words)
        assert [int(call.stdout.readline()) for _ in range(300)] == list(range(300))
        wait_until(lambda: reliq.store.count(state="ready") == 8)  # None stays claimed ahead.
        call.kill()
        call.wait()
        reliq.shell("rm ran; touch go")
        assert reliq("map", *words, input=lines(*range(310))).out == lines(*range(310))
        assert set(map(int, noted(reliq))) == set(range(300, 310))

    def test_an_ordinary_queue_of_that_name_is_left_alone(self, reliq):
        reliq.store.enqueue("map/n", "mine")
        reliq("map", "--name", "n", "--fresh", "--", "echo", input="a\n", status=4)
        assert reliq.store.count("map/n", state="ready") == 1

    @pytest.mark.parametrize(
        ("size", "delivery", "runs", "status"),
        [
            (16 << 20, "least", 1, 0),
            ((16 << 20) + 1, "least", 2, 0),
            ((16 << 20) + 1, "most", 1, 1),
        ],
    )
    def test_an_item_whose_output_was_cut_runs_again(self, reliq, size, delivery, runs, status):
        script = reliq.script("big", 'echo >> ran; head -c "$1" /dev/zero')
        call = ("map", "--name", "n", "--delivery", f"at-{delivery}-once", script)
        assert reliq(*call, input=lines(size)).stdout == bytes(size)
        again = reliq(*call, input=lines(size), status=status)
        assert again.stdout == (b"" if status else bytes(size))
        assert ((reliq.folder / "ran").stat().st_size, "--fresh" in again.err) == (
            runs,
            bool(status),
        )

    def test_a_skipped_item_that_is_deleted_before_its_turn_is_not_taken_for_empty(self, reliq):
        sizes, words = (2_000_000, 1), ("--name", "n", "--", "head", "-c", "{}", "/dev/zero")
        reliq("map", *words, input=lines(*sizes))
        call = start(reliq, sizes, *words)
        os.read(call.stdout.fileno(), 1)
        wait_until(lambda: not reliq.store._database.read(callers.select, "TRUE"))
        reliq("prune", 2)
        assert len(call.stdout.read()) == sizes[0] - 1
        assert (call.wait(), b"not whole" in call.stderr.read()) == (1, True)

    def test_it_lasts_until_it_has_succeeded_and_keep_has_passed(self, reliq_on_each):
        reliq = reliq_on_each
        call = ("map", "--name", "n", "--keep", 0, *sh(WORK))
        (reliq.folder / "fail-b").touch()
        for status in (1, 0):
            reliq(*call, input="a\nb\n", status=status)
            reliq.shell("rm -f fail-b")
            while reliq.store._database.write(apply_retention):
                pass
        assert sorted(noted(reliq)) == ["a", "b", "b"]
        assert (reliq.store.count(), reliq.json("queue", "list")) == (0, [])
