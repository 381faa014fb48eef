"""A remembered success stands only for the same work: for steps, names and items."""

import json
import os
import random
import shutil

import pytest

from support.command import wait_until
from support.samples import SAMPLES


def attempt(reliq, text, *options, status=0, **how):
    script = reliq.script("job", text)
    call = ("retry", "--name", "job", "--retries", 0, *options, "--", "bash", script)
    return reliq(*call, status=status, **how)


def ran(reliq):
    """What was noted since the last look."""
    path = reliq.folder / "ran"
    words = path.read_text().split() if path.exists() else []
    path.unlink(missing_ok=True)
    return words


def states(reliq):
    return [(step["name"], step["state"]) for step in reliq.json("inspect", "job")["steps"]]


def write(reliq, **files):
    for name, text in files.items():
        (reliq.folder / name).write_text(text)


def age(reliq, seconds):
    """Moves what has finished into the past."""
    query = "UPDATE reliq_messages SET finished_at = finished_at - ? WHERE finished_at IS NOT NULL"
    reliq.store._database.write(lambda change: change.sql.run(query, (seconds * 10**6,)))


NOTE = "sh -c 'echo $RELIQ_STEP >> ran'"


class TestSteps:
    def test_other_input_runs_it_again_and_supersedes_what_followed(self, reliq_on_each):
        reliq = reliq_on_each
        text = f"""set -e; reliq step before -- {NOTE}
            reliq step build --input src -- {NOTE}; test ! -e stop
            reliq await answers >> ran; reliq step upload -- {NOTE}; false"""
        write(reliq, src="v1")
        reliq.store.enqueue_many("answers", ["first\n", "second\n"])
        attempt(reliq, text, status=1)
        assert ran(reliq) == ["before", "build", "first", "upload"]
        write(reliq, src="v2", stop="")
        assert "its input 'src' has changed" in attempt(reliq, text, status=1).err
        assert states(reliq)[2:] == [("await/answers", "superseded"), ("upload", "superseded")]
        (reliq.folder / "stop").unlink()
        attempt(reliq, text, status=1)
        assert ran(reliq) == ["build", "second", "upload"]
        reliq("doctor")

    def test_a_superseded_at_most_once_step_is_refused(self, reliq):
        text = f"""set -e; reliq step build --input src -- true
            reliq step pay --at-most-once -- {NOTE}; false"""
        write(reliq, src="v1")
        attempt(reliq, text, status=1)
        write(reliq, src="v2")
        assert "--from-step pay" in attempt(reliq, text, status=4).err
        assert ran(reliq) == ["pay"]

    def test_a_skip_reads_what_the_step_did_and_a_change_gets_all_of_it(self, reliq):
        text = """set -eo pipefail
            seq "$(cat n)" | reliq step sum -- sh -c 'echo sum >> ran; cksum'
            seq "$(cat n)" | cksum; false"""
        for n, runs in (200_000, ["sum"]), (200_000, []), (200_001, ["sum"]), (7, ["sum"]):
            write(reliq, n=str(n))
            ours, theirs = attempt(reliq, text, status=1).out.splitlines()
            assert (ours, ran(reliq)) == (theirs, runs)

    @pytest.mark.parametrize("form", ["cat list | {}", "{} < list"])
    def test_a_loop_keeps_its_list_which_may_grow(self, reliq, form):
        body = f"""reliq step "$a" -- {NOTE}; reliq step "$a-" -- sh -c 'read b; echo $b >> ran'
            read c; reliq step "$c" -- {NOTE}"""
        text = form.format(f"while read a; do {body}; done") + "; false"
        write(reliq, list="1\n2\n3\n")
        attempt(reliq, text, status=1)
        write(reliq, list="1\n2\n3\n4\n5\n6\n")
        attempt(reliq, text, status=1)
        assert [word for word in ran(reliq) if word not in ("2", "5")] == ["1", "3", "4", "6"]

    def test_an_upload_of_nothing_does_not_stand_for_a_dump(self, reliq):
        text = "set -eo pipefail; reliq step dump -- cat data | reliq step up -- sh -c 'cat > up'"
        attempt(reliq, text, status=1)
        write(reliq, data="rows")
        attempt(reliq, text)
        assert (reliq.folder / "up").read_text() == "rows"
        assert states(reliq) in (
            [(a, "done"), (b, "done")] for a, b in [("dump", "up"), ("up", "dump")]
        )

    def test_its_folder_is_relative_to_its_scripts_and_a_mended_script_stays_done(self, reliq):
        for path in ("a", "b", "moved/a"):
            (reliq.folder / path).mkdir(parents=True)
        tool = reliq.script("tool", "true")
        text = f"cd $WHERE; reliq step x $HOW -- {tool} || exit; false"
        attempt(reliq, text, status=1, env={"WHERE": "a"})
        assert "another folder" in attempt(reliq, text, status=4, env={"WHERE": "b"}).err
        attempt(reliq, text, status=1, env={"WHERE": "b", "HOW": "--assume-same"})
        reliq.script("tool", "exit 9")
        moved = {"env": {"WHERE": "a"}, "cwd": reliq.folder / "moved"}
        said = attempt(reliq, text, "--assume-same", status=1, **moved).err
        assert "tool' has changed, and reliq replay 1 --from-step x" in said

    def test_steps_under_an_unnamed_retry_resume_and_count_as_the_scripts(self, reliq):
        reliq.script("sub", f"reliq step a -- {NOTE}; test -e warm || {{ touch warm; exit 1; }}")
        text = "reliq retry --interval 0 ./sub; reliq retry ./sub; seq 2 | reliq map ./sub; false"
        attempt(reliq, text, status=1)
        assert ran(reliq) == ["a", "a#2", "a", "a"]
        attempt(reliq, text, status=1)
        assert (ran(reliq), len(states(reliq))) == ([], 4)

    def test_a_map_step_with_a_new_item_supersedes_what_followed(self, reliq):
        text = f"""set -e; reliq map --step m --file list -- sh -c 'echo $1 >> ran' _
            reliq step merge -- {NOTE}; false"""
        for items, runs in ("a", ["a", "merge"]), ("a", []), ("a\nb", ["b", "merge"]):
            write(reliq, list=items)
            attempt(reliq, text, status=1)
            assert ran(reliq) == runs


class TestNames:
    def test_a_done_one_refuses_other_work_and_stores_only_digests(self, reliq_on_each):
        reliq = reliq_on_each
        write(reliq, **{"push.sh": "cat > /dev/null; echo push >> ran", "src": "the contents"})

        def call(target="prod", stdin="the input", status=0):
            words = ("--name", "n", "--input", "src", "--env", f"T={target}", "sh", "push.sh")
            return reliq("retry", *words, input=stdin, status=status).err

        call()
        assert "already done" in call()
        assert "--env T has changed" in call(target="staging", status=4)
        assert "its stdin has changed" in call(stdin="the input, and more", status=4)
        write(reliq, **{"push.sh": "echo mended >> ran"})
        assert "its script 'push.sh' has changed" in call(status=4)
        write(reliq, src="other contents")
        assert "afresh, as its input 'src' has changed" in call()
        assert ran(reliq) == ["push", "mended"]
        exported = reliq("export").out
        assert "contents" not in exported
        assert "the input" not in exported

    def test_at_most_once_work_is_not_started_afresh(self, reliq):
        call = ("retry", "--name", "n", "--input", "src", "--delivery", "at-most-once", "true")
        write(reliq, src="1")
        reliq(*call)
        write(reliq, src="2")
        assert "at-most-once" in reliq(*call, status=4).err

    def test_a_script_that_was_mended_for_a_replay_is_the_same_work(self, reliq):
        attempt(reliq, "false", status=1)
        reliq.script("job", "true")
        reliq("replay", "job", "--run")
        assert "already done" in attempt(reliq, "true").err

    def test_they_expire_with_no_worker_and_a_skip_does_not_renew(self, reliq_on_each):
        reliq = reliq_on_each
        call = ("retry", "--keep", "1h", "--name", "n", "sh", "-c", "echo n >> ran")
        reliq("retry", "--keep", "1h", "--name", "other", "true")
        reliq("retry", "--keep", "forever", "--name", "lasting", "true")
        for seconds, runs in (0, ["n"]), (2000, []), (2000, ["n"]), (10**7, ["n"]):
            age(reliq, seconds)
            reliq(*call)
            assert ran(reliq) == runs
        assert reliq.store.count() == 2

    def test_a_name_serves_as_an_id(self, reliq, inside):
        reliq("retry", "--name", "v6", "--retries", 0, "sh", "-c", "echo out; false", status=1)
        assert inside.json("inspect", "v6")["id"] == 1
        assert inside("output", "v6").out == "out\n"
        assert "enqueue" in inside("log", "--id", "v6").out
        child = inside("enqueue", "q", "x", "--needs-finished", "v6").out
        assert inside("list", "--child-of", "v6", "--format", "ids").out == child
        inside("wait", "v6", status=1)
        assert inside("cancel", "v6").out == "1\n"
        assert "no retry, named 'v7'" in inside("replay", "v7", status=3).err

    def test_the_input_of_a_task_is_its_revision(self, reliq):
        for text, runs in ("1", ["t"]), ("1", []), ("2", ["t"]):
            write(reliq, src=text)
            reliq("once", "t", "--input", "src", "--", "sh", "-c", "echo t >> ran")
            assert ran(reliq) == runs


def test_a_script_of_format_2_goes_on_past_its_implicit_checkpoints(reliq_on_each):
    reliq = reliq_on_each
    text = f"""set -e; reliq step a --input src -- {NOTE}; reliq retry sh -c 'echo inner >> ran'
        echo x | reliq map sh -c 'echo $1 >> ran' _; test -e fixed"""
    write(reliq, src="1")
    reliq("import", SAMPLES / "implicit-2.jsonl")
    reliq.script("job", text)
    call = ("retry", "--name", "job", "--retries", 0, "./job")
    assert "resuming" in reliq(*call, status=1).err
    assert ran(reliq) == ["inner", "x"]
    write(reliq, src="2", fixed="")
    reliq(*call)
    assert ran(reliq) == ["a", "inner", "x"]
    reliq("worker", "--drain")
    assert reliq.store.count() == 1
    reliq("doctor")


def test_what_a_user_named_or_may_still_undo_outlasts_the_implicit_checkpoints(reliq):
    header, *records, end = map(json.loads, (SAMPLES / "implicit-2.jsonl").read_text().splitlines())
    first, of_map = [each for each in records if each["type"] == "step"][0:3:2]
    of_map["nonce"] = "0" * 16  # So the map's name only looks like a step's uid.
    undo = next(each for each in records if each["type"] == "message")["command"]
    records.append(first | {"message": 4, "undo": undo})
    lines = map(json.dumps, [header | {"records": len(records)}, *records, end])
    reliq("import", "-", input="\n".join(lines) + "\n")
    reliq("worker", "--drain")
    assert [message.id for message in reliq.store.list()] == [1, 3, 4]


class TestItems:
    @staticmethod
    def call(reliq, *options, items="a\nb\n", status=0, command='echo "$1" >> ran'):
        words = ("--name", "m", "-j1", *options, "--", "sh", "-c", command, "_")
        return reliq("map", *words, input=items, status=status).err

    def test_one_whose_file_has_changed_is_refused_until_told_what_to_do(self, reliq_on_each):
        reliq = reliq_on_each
        write(reliq, a="1", b="1")
        self.call(reliq)
        write(reliq, a="22")
        (reliq.folder / "b").unlink()
        said = self.call(reliq, status=4)
        assert all(words in said for words in ("file 'a' has changed", "--redo", "--input {}"))
        self.call(reliq, "--assume-same")
        assert ran(reliq) == ["a", "b"]
        self.call(reliq, "--input", "{}")
        assert ran(reliq) == ["a"]
        before = (reliq.folder / "a").stat()
        write(reliq, a="33")
        os.utime(reliq.folder / "a", ns=(before.st_atime_ns, before.st_mtime_ns))
        self.call(reliq, "--input", "{}")
        self.call(reliq, "--redo", "[b-z]")
        assert ran(reliq) == ["a", "b"]

    def test_an_input_that_is_first_named_when_it_is_skipped_counts_from_then(self, reliq):
        write(reliq, **{"a.csv": "1", "b.csv": "1"})
        self.call(reliq)
        self.call(reliq, "--input", "{}.csv")
        write(reliq, **{"a.csv": "2"})
        self.call(reliq, "--input", "{}.csv")
        assert ran(reliq) == ["a", "b", "a"]

    def test_one_that_edits_its_own_file_is_done(self, reliq):
        write(reliq, a="", b="")
        for _ in range(2):
            self.call(reliq, "--input", "{}", command='echo more >> "$1"')
        assert (reliq.folder / "a").read_text() == "more\n"

    def test_a_shared_input_runs_all_again_and_other_variables_are_refused(self, reliq):
        for text, runs in ("1", ["a", "b"]), ("1", []), ("2", ["a", "b"]):
            write(reliq, conf=text)
            self.call(reliq, "--input", "conf")
            assert ran(reliq) == runs
        assert "--env T" in self.call(reliq, "--input", "conf", "--env", "T=1", status=4)

    def test_a_mended_script_goes_on_but_does_not_pass_for_a_finished_map(self, reliq):
        call = ("map", "--name", "m", reliq.script("tool", "test $1 = a"))
        reliq(*call, input="a\nb\n", status=1)
        reliq.script("tool", "true")
        assert "has changed since the skipped items" in reliq(*call, input="a\nb\n").err
        reliq(*call, input="a\nb\n")
        reliq.script("tool", "echo new")
        assert "every item is done, but" in reliq(*call, input="a\nb\n", status=4).err

    def test_those_of_the_last_input_outlast_their_keep_while_one_has_failed(self, reliq_on_each):
        reliq, how = reliq_on_each, {"command": 'echo "$1" >> ran; test "$1" != bad'}
        self.call(reliq, "--keep", "1h", items="old\na\n", **how)
        self.call(reliq, "--keep", "1h", items="a\nbad\n", status=1, **how)
        age(reliq, 4000)
        self.call(reliq, "--keep", "1h", items="old\na\n", **how)
        self.call(reliq, "--keep", "1h", items="old\na\n", **how)
        assert ran(reliq) == ["old", "a", "bad", "old", "a"]


class TestUndos:
    def test_each_run_of_other_work_is_undone_last_first(self, reliq_on_each):
        reliq = reliq_on_each
        text = """reliq step first --undo 'echo first >> ran' -- true
            for h in h1 h2 h3; do reliq step s --undo "echo $h >> ran" -- test $h = h3; done
            for v in v1 v2; do V=$v reliq step t --undo 'echo $V >> ran' -- false; done"""
        attempt(reliq, text, "--undo-on-death", status=1)
        assert ran(reliq) == ["v2", "v1", "h3", "h2", "h1", "first"]
        assert {state for _, state in states(reliq)} == {"undone"}

    def test_a_failure_outlasts_its_message_and_is_run_again(self, reliq_on_each):
        reliq = reliq_on_each
        reliq("queue", "set", "default", "--retries", 0)
        attempt(reliq, "reliq step a --undo 'echo try >> ran; test -e up' -- true")
        for _ in range(2):
            reliq("cancel", "job", "--undo", status=1)
        assert reliq.store.count("default", state="dead") == 1
        reliq("prune", "-q", "default", "--state", "dead")
        assert states(reliq) == [("a", "undo-failed")]
        write(reliq, up="")
        for _ in range(2):
            reliq("cancel", "job", "--undo")
        assert (ran(reliq), states(reliq)) == (["try"] * 3, [("a", "undone")])
        assert "resuming" in attempt(reliq, "true").err

    def test_one_that_waits_for_its_retry_is_run_at_once(self, reliq):
        attempt(reliq, "reliq step a --undo 'test -e up' -- false", status=1)
        reliq("cancel", "job", "--undo", status=1)
        write(reliq, up="")
        reliq("cancel", "job", "--undo")

    def test_a_skip_moves_it_to_this_attempts_variables(self, reliq):
        for token in ("old", "new"):
            text = "reliq step a --undo 'echo $T >> ran' -- true; false"
            attempt(reliq, text, status=1, env={"T": token})
        reliq("cancel", "job", "--undo")
        assert ran(reliq) == ["new"]

    def test_an_undone_step_of_an_item_runs_again(self, reliq):
        text = f"echo x | reliq map --step m -- reliq step a --undo true -- {NOTE} && false"
        attempt(reliq, text, "--undo-on-death", status=1)
        attempt(reliq, text, status=1)
        assert ran(reliq) == ["m/a", "m/a"]


# Each command may be told to fail, or to hang until it is killed, once it has done half its work.
PIPELINE = r"""set -eo pipefail
    trap='if [ "$RELIQ_STEP" = "$(cat $TOP/at)" ]; then . $TOP/trouble; fi'
    cd "$(cat folder)"
    reliq step build --input ../src -- sh -c ": > built; $trap; cat ../src/* > built"
    reliq step dump --input built -- sh -c "echo head; $trap; cat built" |
        reliq step load -- sh -c "head -c 3 > loaded; $trap; cat >> loaded"
    reliq step tag -- sh -c "$trap; (cat loaded; echo \$0) > tagged" "$(cat ../label)"
    test "$(cat $TOP/at)" != end
"""


@pytest.mark.parametrize("seed", range(3))
def test_exit_0_means_the_files_of_one_clean_run_on_todays_inputs(reliq, seed):
    chance, top = random.Random(seed), reliq.folder
    for name in ("src", "x", "y"):
        (top / name).mkdir()
    write(reliq, label="l", folder="x", job=PIPELINE, **{"src/a": "a\n"})
    call = ("retry", "--name", "job", "--retries", 0, "--", "bash", "job")
    env = {"TOP": str(top)}

    def edit():
        name = chance.choice(["src/a", "src/b"] * 5 + ["label", "folder"])
        write(reliq, **{name: chance.choice("xy") if name == "folder" else f"{chance.random()}\n"})

    def check():
        built = "".join(path.read_text() for path in sorted((top / "src").iterdir()))
        tagged = f"head\n{built}{(top / 'label').read_text().strip()}\n"
        found = {p.name: p.read_text() for p in (top / (top / "folder").read_text()).iterdir()}
        assert found == {"built": built, "loaded": f"head\n{built}", "tagged": tagged}

    def break_down():
        """The exit status, which is 0 if the step that was to break is skipped."""
        write(reliq, at=chance.choice(["build", "dump", "load", "tag", "end", "end"]))
        if chance.random() < 0.6:
            write(reliq, trouble="exit 7")
            return reliq(*call, env=env, status=None).returncode
        write(reliq, trouble="touch $TOP/hung; exec sleep 600")
        caller = reliq.start(*call, env=env)
        wait_until(lambda: caller.poll() is not None or (top / "hung").exists())
        caller.kill()
        caller.wait()
        (top / "hung").unlink(missing_ok=True)
        return caller.returncode

    for _ in range(3):
        if break_down() == 0:
            check()
            reliq("prune", "job")  # The name has no --input, so it would stay done.
        edit()
    write(reliq, at="")
    done = reliq(*call, env=env, status=None)
    if done.returncode:
        assert done.returncode == 4, done.err
        assert "other arguments" in done.err or "another folder" in done.err
        reliq(*call[:3], "--fresh", *call[3:], env=env)
    check()


def test_what_followed_a_lost_result_does_not_stand_for_other_arguments(reliq):
    text = """reliq step build --creates out -- sh -c 'echo $0 > out' $(cat version)
              reliq step upload -- sh -c 'cat out >> ran'; false"""
    for version, uploads, why in ("v1", ["v1"], ""), ("v1", [], "is gone"), ("v2", ["v2"], "other"):
        write(reliq, version=version)
        assert why in attempt(reliq, text, status=1).err
        assert ran(reliq) == uploads
        (reliq.folder / "out").unlink()


def test_a_step_that_runs_again_keeps_the_undos_and_guards_of_those_inside_it(reliq_on_each):
    reliq = reliq_on_each
    inner = "reliq step pay --at-most-once --undo 'echo refund >> ran' -- sh -c 'echo pay >> ran'"
    text = f"reliq step outer --creates out -- {reliq.script('inner', inner)} && false"
    attempt(reliq, text, status=1)
    assert "is at-most-once" in attempt(reliq, text, status=4).err
    reliq("cancel", "job", "--undo")
    assert ran(reliq) == ["pay", "refund"]


def test_an_approval_does_not_stand_for_a_call_with_other_arguments(reliq):
    script = reliq.script("job", "reliq step a -- true; reliq ask Go? --timeout $1 && false")
    call = ("retry", "--name", "job", "--retries", 0, script)
    first = reliq.start(*call, "1h")
    wait_until(lambda: reliq.store.status().questions)
    reliq("approve", "job")
    assert first.wait() == 1
    assert "it has other arguments" in reliq(*call, "1ms", status=75).err
    assert states(reliq) == [("a", "done"), ("ask", "failed")]


def test_a_name_that_is_done_says_that_the_inputs_of_its_steps_were_not_compared(reliq):
    write(reliq, source="1")
    text = "reliq step a -- true; reliq step build --input source -- true"
    attempt(reliq, text)
    assert "--input of step 'build' is not compared" in attempt(reliq, text).err


@pytest.mark.parametrize(
    ("options", "end", "is_told"),
    [((), "false", True), ((), "true", False), (("--undo-on-death",), "false", False)],
)
def test_a_retry_that_keeps_nothing_says_when_undos_go_with_it(reliq, options, end, is_told):
    call = ("retry", "--retries", 0, *options, "sh", "-c", f"reliq step a --undo : -- true; {end}")
    assert ("were not undone" in reliq(*call, status=int(end == "false")).err) == is_told


def test_the_undos_of_a_killed_caller_do_not_wait_for_its_lease(reliq):
    step = ("reliq", "step", "a", "--undo", "echo undone >> ran", "--")
    call = ("retry", "--name", "job", "--lease", "1h", *step, "sh", "-c", "touch up; sleep 600")
    caller = reliq.start(*call)
    wait_until((reliq.folder / "up").exists)
    caller.kill()
    caller.communicate()
    reliq("cancel", "job", "--undo")
    assert ran(reliq) == ["undone"]


def test_starting_over_after_a_failure_says_that_undos_are_forgotten(reliq):
    text = "reliq step a --undo : -- true; false"
    assert "forgotten" not in attempt(reliq, text, "--fresh", status=1).err
    assert "undos are now forgotten" in attempt(reliq, text, "--fresh", status=1).err


class TestMapsAsSteps:
    PAY = "reliq map --step pay {} sh -c 'echo $1 >> ran' _ ::: ann"

    def test_at_most_once_items_hold_when_their_script_starts_afresh(self, reliq):
        text = self.PAY.format("--delivery at-most-once")
        write(reliq, src="1")
        attempt(reliq, text, "--input", "src")
        write(reliq, src="2")
        assert "at-most-once" in attempt(reliq, text, "--input", "src", status=4).err
        assert ran(reliq) == ["ann"]

    def test_at_most_once_items_hold_when_a_step_around_them_runs_again(self, reliq):
        pay = self.PAY.format("--delivery at-most-once")
        text = f"reliq step all --creates gone -- {pay} || exit 9"
        attempt(reliq, f"{text}; false", status=1)
        attempt(reliq, f"{text}; false", status=9)
        assert ran(reliq) == ["ann"]

    def test_its_items_are_pruned_only_with_their_script(self, reliq_on_each):
        reliq, text = reliq_on_each, f"{self.PAY.format('')}; false"
        attempt(reliq, text, status=1)
        reliq("prune", "--all", status=None)
        attempt(reliq, text, status=1)
        assert ran(reliq) == ["ann"]
        reliq("prune", "--state", "done", "--state", "dead")
        assert reliq.store.count() == 0

    def test_an_item_that_runs_again_runs_its_steps_again(self, reliq):
        item = "reliq step copy -- sh -c 'cat src >> ran' --"
        for contents, options in (("a", ""), ("b", ""), ("a", ""), ("a", "--redo src")):
            write(reliq, src=f"{contents}\n")
            attempt(
                reliq, f"reliq map --step m --input {{}} {options} {item} ::: src; false", status=1
            )
            assert ran(reliq) == [contents]

    def test_an_at_most_once_step_holds_when_its_item_changes(self, reliq):
        item = "reliq step --at-most-once pay -- sh -c 'cat src >> ran' --"
        for contents, status in (("a", 1), ("b", 4)):
            write(reliq, src=f"{contents}\n")
            attempt(
                reliq, f"reliq map --step m --input {{}} {item} ::: src && false", status=status
            )
        assert ran(reliq) == ["a"]
        attempt(reliq, f"reliq map --step m --input {{}} --redo src {item} ::: src")
        assert ran(reliq) == ["b"]

    def test_an_item_that_has_moved_its_file_goes_on_from_its_steps(self, reliq):
        write(reliq, src="a")
        reliq.script(
            "item", "reliq step --at-most-once pay -- sh -c 'echo pay >> ran; rm src'; false"
        )
        for _ in range(2):
            attempt(reliq, "reliq map --step m --input {} ./item ::: src", status=1)
        assert ran(reliq) == ["pay"]

    def test_a_row_that_is_edited_after_an_undo_runs_its_steps_again(self, reliq):
        note = "V=$1 reliq step note -- sh -c 'echo $V >> ran'"
        reliq.script("item", f"{note}; reliq step publish --undo true -- true")
        for value in ("old", "new"):
            write(reliq, rows=f"id,v\n1,{value}\n")
            attempt(reliq, "reliq map --step m --each csv --key-field id -a rows ./item {v}")
            reliq("cancel", "job", "--undo")
        assert ran(reliq) == ["old", "new"]

    @pytest.mark.parametrize("memory", ["--step", "--name"])
    def test_a_batch_has_no_at_most_once_step(self, reliq, memory):
        text = f"reliq map {memory} m -n 2 reliq step --at-most-once pay -- touch ::: a b"
        assert "could start twice" in attempt(reliq, text, status=1).err
        assert not (reliq.folder / "a").exists()

    def test_going_back_to_a_step_of_one_item_repeats_no_other(self, reliq):
        steps = (f"reliq step {name} -- sh -c 'echo {name} >> ran'" for name in ("pay", "mail"))
        reliq.script("item", " && ".join(steps).replace("step mail", "step mail-$1"))
        text = "reliq map --step m -j 1 ./item ::: a b; false"
        attempt(reliq, text, status=1)
        assert ran(reliq) == ["pay", "mail"] * 2
        attempt(reliq, text, "--from-step", "m/mail-b", status=1)
        assert ran(reliq) == ["mail"]

    def test_other_arguments_are_refused_after_a_later_item_has_failed(self, reliq):
        text = "reliq map --step m sh -c 'echo $1 >> ran; test $1 = a' {} ::: {} && false"
        attempt(reliq, text.format("one", "a"), status=1)
        attempt(reliq, text.format("one", "a b"), status=1)
        attempt(reliq, text.format("two", "a b"), status=4)
        assert ran(reliq) == ["a", "b"]

    def test_the_undo_of_a_skipped_item_gets_no_other_variables_than_its_own(self, reliq):
        step = "reliq step s --undo 'echo undone$TARGET >> ran' -- true"
        text = f"reliq map --step m env TARGET={{}} {step} ::: a; false"
        for runner in ("one", "two"):
            (temporary := reliq.folder / runner).mkdir()
            attempt(reliq, text, status=1, env={"CI": "true", "TMPDIR": str(temporary)})
            shutil.rmtree(temporary)
        reliq("cancel", "job", "--undo", status=None)
        assert ran(reliq) == []
        reliq("cancel", "job", "--undo", "--worker-env", env={"TARGET": "a"})
        assert ran(reliq) == ["undonea"]


def test_a_step_that_is_skipped_says_that_an_inner_input_is_not_compared(reliq):
    write(reliq, src="1")
    text = "reliq step all -- reliq step build --input src -- true; false"
    attempt(reliq, text, status=1)
    assert "the --input of 'all/build' is not compared" in attempt(reliq, text, status=1).err


class TestInputsThatChangeUnderACall:
    CALL = ("retry", "--name", "n", "--input", "src", "--lock", "db")
    COPY = ("sh", "-c", "cat src >> ran; test -e up")

    def test_a_name_stands_for_what_it_found_once_it_had_its_lock(self, reliq):
        write(reliq, src="a\n", up="")
        holder = reliq.start("lock", "db", "--", "sh", "-c", "echo; exec sleep 600")
        holder.stdout.readline()
        waiter = reliq.start(*self.CALL, *self.COPY)
        wait_until(lambda: b"waiting" in waiter.stderr.readline())
        write(reliq, src="b\n")
        holder.terminate()
        assert (waiter.wait(), ran(reliq)) == (0, ["b"])
        assert "already done" in reliq(*self.CALL, *self.COPY).err
        write(reliq, src="a\n")
        reliq(*self.CALL, *self.COPY)
        assert ran(reliq) == ["a"]

    def test_a_replay_stands_for_no_contents(self, reliq):
        write(reliq, src="a\n")
        reliq(*self.CALL, "--retries", 0, *self.COPY, status=1)
        write(reliq, src="b\n", up="")
        reliq("replay", "n", "--run")
        write(reliq, src="a\n")
        assert "may have changed" in reliq(*self.CALL, *self.COPY).err
        assert ran(reliq) == ["a", "b", "a"]

    def test_a_task_stands_for_what_it_found_once_its_rival_had_gone(self, reliq):
        write(reliq, src="a\n", up="")
        rival = reliq.start("once", "t", "--", "sh", "-c", "echo; exec sleep 600")
        rival.stdout.readline()
        call = ("once", "t", "--input", "src", "--", *self.COPY)
        waiter = reliq.start(*call)
        wait_until(lambda: b"waiting" in waiter.stderr.readline())
        write(reliq, src="b\n")
        rival.terminate()
        assert (waiter.wait(), ran(reliq)) == (0, ["b"])
        assert "already done" in reliq(*call).err

    def test_a_task_for_later_is_given_its_input_by_its_worker(self, reliq):
        write(reliq, src="a\n", up="")
        call = ("once", "t", "--input", "src", "--", *self.COPY)
        assert "reliq run --later" in reliq(*call[:2], "--later", *call[2:], status=2).err
        reliq("run", "--later", "reliq", *call)
        write(reliq, src="b\n")
        reliq("worker", "--drain")
        assert ("already done" in reliq(*call).err, ran(reliq)) == (True, ["b"])


def test_after_an_undo_it_names_a_later_step_that_stays_done(reliq_on_each):
    steps = ("switch --undo true", "mail", "check --undo true")
    text = "; ".join(f"reliq step {step} -- sh -c 'echo $RELIQ_STEP >> ran'" for step in steps)
    attempt(reliq_on_each, text)
    reliq_on_each("cancel", "job", "--undo")
    assert "'mail' has no undo, so it stays done" in attempt(reliq_on_each, text).err
    assert ran(reliq_on_each) == ["switch", "mail", "check", "switch", "check"]
