"""Labelled calls as real processes, and what `history` makes of them."""

import csv
import json
import shutil
import sys
from pathlib import Path

import pytest

from reliq_store.features.history import recording
from reliq_store.features.history.runs import Run
from support.command import wait_until
from support.contents import exported
from support.server import Server

SECOND = 10**6
VERBS = {
    "retry": ("retry", "--retries", 0),
    "run": ("run", "--retries", 0),
    "run, keeping nothing": ("run", "--no-auto-retry"),
    "map": ("map",),
}
on_each_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)


@pytest.fixture
def hook():
    with Server() as server:
        server.notify = server.start().url.replace("http", "json")
        yield server


def seed(store, job, *runs):
    def add(change):
        for outcome, seconds, failures in runs:
            error = {"fault": "exit:1", "detail": "a|b " + "reset " * 20} if failures else {}
            run = Run(change.now, outcome, None, None, 1, failures, seconds * SECOND, **error)
            recording.record(change, job, run._replace(peak_memory=1 << 30), {"commit": "a" * 40})

    store._database.write(add)


@on_each_verb
def test_a_call_that_gives_up_says_what_has_changed(reliq_on_each, hook, verb):
    reliq = reliq_on_each
    call = (*verb, "--label", "sync", "--notify", hook.notify, "sh", "job")
    reliq.script("job", "true")
    reliq(*call, input="x\n")
    reliq.script("job", "echo 'no route to 10.1.2.3' >&2; exit 3")
    said = reliq(*call, input="x\n", status=None, env={"PATH": f"{reliq.bin}:/bin:/new"}).err
    assert "since the last success:\nreliq:   script    it has other contents\n" in said
    assert "/new\n" in said
    failure, success = reliq.json("history", "sync", "--runs")
    assert (failure["outcome"], success["outcome"]) == ("failed", "succeeded")
    assert (failure["error"], failure["attempts"]) == ("exit:3: no route to #", 1)
    assert success["peak_memory"] > 1 << 20
    assert [change["what"] for change in failure["since_last_success"]][:2] == ["script", "PATH"]
    if "--no-auto-retry" not in verb:
        (request,) = hook.requests
        assert "- script: it has other contents" in json.loads(request.body)["message"]


@pytest.mark.parametrize("verb", ["retry", "run", "map"])
def test_a_call_sends_the_notice_of_its_unusual_run(reliq, hook, verb):
    seed(reliq.store, "backup", *[("succeeded", 3600, 0)] * 10)
    for _ in range(2):
        reliq(verb, "--label", "backup", "--notify", hook.notify, "true", input="x\n")
    (request,) = hook.requests
    assert json.loads(request.body)["title"].startswith("backup was unusually quick")
    assert reliq.json("history", "backup", "--runs")[0]["unusual"] is True


@pytest.mark.parametrize("verb", [v for v in VERBS.values() if v != VERBS["run"]])
def test_a_label_keeps_no_argument_output_or_secret(reliq, verb):
    reliq.script("job", 'echo plain-out; echo earlier >&2; echo "no: $API_TOKEN $*" >&2; exit 1')
    call = (*verb, "--label", "sync", "./job", "--user=someone", "password")
    reliq(*call, input="private-item\n", env={"API_TOKEN": "opensesame"}, status=1)
    kept = exported(reliq.store._database).decode()
    assert '"no: *** *** ***' in kept
    private = ("plain-out", "earlier", "opensesame", "someone", "password", "private-item")
    assert [word for word in private if word in kept] == []


@pytest.mark.parametrize("verb", ["retry", "map"])
def test_a_pass_on_a_retry_is_flaky_and_a_skip_is_no_run(reliq, verb):
    reliq.script("job", "test -e up || { touch up; echo reset >&2; exit 1; }")
    options = ("--label", "unit", "--name", "once", "--retries", 1, "--interval", 0)
    for _ in range(2):
        reliq(verb, *options, "./job", input="x\n" * (verb == "map"))
    (job,) = reliq.json("history", "--flaky")
    assert (job["runs"], job["flaky"]) == (1, 1)
    assert job["errors"] == [{"error": "exit:1: reset", "count": 1}]
    assert reliq.json("history", "unit", "--runs")[0]["attempts"] == 2


@pytest.mark.parametrize("verb", ["retry", "map"])
def test_an_interrupted_call_is_cancelled(reliq, verb):
    job = reliq.script("job", "touch started; sleep 60")
    call = reliq.start(verb, "--label", "slow", job, *[":::", "x"] * (verb == "map"))
    wait_until((reliq.folder / "started").exists)
    call.terminate()
    call.terminate()
    call.wait()
    assert [run["outcome"] for run in reliq.json("history", "slow", "--runs")] == ["cancelled"]


@pytest.mark.parametrize("verb", ["retry", "map"])
def test_a_killed_call_is_one_cancelled_run(reliq_on_each, verb):
    reliq, items = reliq_on_each, [":::", "x"] * (verb == "map")
    call = reliq.start(verb, "--label", "slow", reliq.script("job", "touch on; sleep 60"), *items)
    wait_until((reliq.folder / "on").exists)
    call.kill()
    call.wait()

    def swept():
        reliq("map", "true", ":::", "x")
        return reliq.json("history")

    wait_until(swept)
    reliq(verb, "--label", "slow", "true", *items)
    after, killed = reliq.json("history", "slow", "--runs")
    assert (after["outcome"], killed["outcome"]) == ("succeeded", "cancelled")
    assert (killed["host"], "killed" in killed["error"]) == (after["host"], True)


@pytest.mark.parametrize("verb", [("retry",), ("run", "--later")])
def test_an_env_file_that_has_been_written_is_a_change(reliq, verb):
    for value in "up", "down":
        (reliq.folder / "env").write_text(f"LINK={value}\n")
        options = ("--label", "sync", "--retries", 0, "--env-file", "env")
        reliq(*verb, *options, "sh", "-c", "test $LINK = up", status=None)
        reliq("worker", "--drain", status=None)
    assert "env-file  it has been written since" in reliq("history", "sync", "--runs").err


def test_status_names_a_label_until_it_succeeds(reliq, inside):
    for job in "abcd":
        seed(reliq.store, job, ("failed", 1, 1), ("cancelled", 1, 0))
    seed(reliq.store, "mended", ("failed", 1, 1), ("succeeded", 1, 0))
    assert [label["name"] for label in inside.json("status")["failing_labels"]] == list("dcba")
    screen = inside("status", "--check").out
    assert "Job failing: d; it last failed" in screen
    assert "1 more failing" in screen
    assert "history --runs d\n" in screen


def test_inspect_has_usage_and_what_differs_for_a_schedule(reliq):
    work = "import time\nx = b'x' * (160 << 20)\nwhile time.process_time() < 0.1: pass"
    (reliq.folder / "job.py").write_text(work)
    reliq("schedule", "set", "nightly", "0 0 1 1 *", "--", sys.executable, "job.py")
    reliq.store.set_queue("plain", handler="true")
    plain, first = reliq.store.enqueue("plain", "x"), int(reliq("schedule", "run", "nightly").out)
    reliq("worker", "--drain")
    assert reliq.json("inspect", plain)["history"][0]["peak_memory"] > 1 << 20
    (attempt,) = reliq.json("inspect", first)["history"]
    assert 0.1 <= attempt["cpu_seconds"] < 30
    assert 160 << 20 < attempt["peak_memory"] < 240 << 20
    (reliq.folder / "job.py").write_text("exit(1)")
    second = int(reliq("schedule", "run", "nightly").out)
    reliq("worker", "--drain")
    changes = {each["what"]: each for each in reliq.json("inspect", second)["since_last_success"]}
    assert changes.keys() - {"duration"} == {"script", "memory"}
    assert changes["memory"]["before"] == attempt["peak_memory"]
    assert "Since the last success\n  script    it has other" in reliq("inspect", second).out


@pytest.mark.skipif(sys.platform != "linux", reason="only there does a command inherit a peak")
def test_a_large_body_adds_nothing_to_the_memory_of_later_commands(reliq):
    reliq.store.set_queue("work", handler="cat > /dev/null")
    ids = [reliq.store.enqueue("work", body) for body in (b"x", bytes(16 << 20), b"x")]
    reliq("worker", "--drain", "-j", 1)
    before, _, after = (reliq.json("inspect", n)["history"][0]["peak_memory"] for n in ids)
    assert after < before + (8 << 20)


def test_the_tables(reliq, inside, monkeypatch):
    seed(reliq.store, "backup", ("succeeded", 80, 0), ("failed", 1, 1), ("succeeded", 40, 1))
    seed(reliq.store, "=unit", ("succeeded", 5, 2))
    seed(reliq.store, "steady", ("succeeded", 5, 0))
    monkeypatch.setenv("LC_ALL", "C")
    heading, _, backup, _ = inside("history").out.splitlines()
    assert len(heading) <= 80
    assert backup.split()[:-1] == ["backup", "3", "1", "1", ".Xr", "#_:", "1m"]
    monkeypatch.setenv("LC_ALL", "en_GB.UTF-8")
    assert " █▁▅ " in inside("history", "b*").out
    assert inside("history", "--flaky", "--format", "ids").out == "=unit\nbackup\n"
    assert r"1x exit:1: a\|b" in inside("history", "--flaky", "--format", "markdown").out
    first, *_ = csv.DictReader(inside("history", "--format", "csv").out.splitlines())
    assert (first["job"], first["median_seconds"]) == ("'=unit", "5.0")
    assert "1024MiB" in inside("history", "backup", "--runs").out


def test_forgetting(reliq, inside):
    for job in ("a*", "ab", "ac", "b"):
        seed(reliq.store, job, ("succeeded", 1, 0))
    assert inside("history", "--forget", "a*").out == "a*\n"
    assert inside("history", "--forget", "a*", "--note", "gone").out == "ab\nac\n"
    assert [job["job"] for job in inside.json("history")] == ["b"]
    assert "the history of ac" in inside("log").out
    inside("history", "--forget", "a*", status=3)
    inside("history", "ab", "--runs", status=3)
    for words in (["--forget"], ["--forget", ""], ["--runs"], ["b", "--runs", "--forget"]):
        assert len(inside("history", *words, status=2).err.splitlines()) == 1


@pytest.mark.parametrize("kind", ["db", "jsonl"])
def test_the_outcomes_of_a_released_schedule_are_its_history(reliq, inside, kind):
    sample = Path(__file__).parents[2] / "stores" / f"format-2.{kind}"
    shutil.copy(sample, reliq.location) if kind == "db" else inside("import", sample)
    runs = inside.json("history", "sync", "--runs")
    assert [(run["outcome"], run["seconds"], run["attempts"]) for run in runs] == [
        ("missed", None, None),
        ("failed", None, None),
        ("succeeded", 1.0, None),
    ]
    assert runs[1]["error"] == "exit:1"
    (job,) = inside.json("history", "sync")
    assert (job["runs"], job["failed"], job["median_seconds"]) == (2, 1, 1.0)
    inside("cancel", runs[1]["id"])  # It is dead.
    assert inside.json("history", "sync", "--runs") == runs


def test_the_error_of_a_job_that_is_silent_on_stderr_is_from_its_log(reliq):
    reliq("schedule", "set", "unit", "0 0 1 1 *", "--", "sh", "-c", "echo FAILED a; exit 1")
    reliq("schedule", "run", "unit", status=None)
    reliq("worker", "--drain", status=None)
    assert reliq.json("history", "unit", "--runs")[0]["error"] == "exit:1: FAILED a"
    reliq.shell("reliq map --label items sh -c 'echo FAILED b; exit 1' ::: x 2>&1", status=1)
    assert reliq.json("history", "items", "--runs")[0]["error"] == "exit:1: FAILED b"
    reliq("retry", "--retries", 0, "--label", "data", "sh", "-c", "echo x; exit 1", status=1)
    assert reliq.json("history", "data", "--runs")[0]["error"] == "exit:1"


def test_a_script_that_starts_over_can_be_unusual_and_one_that_resumes_cannot(reliq):
    seed(reliq.store, "job", *[("succeeded", 600, 0)] * 10)
    script = ("sh", "-c", "reliq step a -- true && test -e up")
    call = ("retry", "--label", "job", "--name", "n", "--retries", 0)
    reliq(*call, *script, status=1)
    (reliq.folder / "up").touch()
    reliq(*call, *script), reliq(*call, "--fresh", *script)
    assert [run["unusual"] for run in reliq.json("history", "job", "--runs")[:2]] == [True, False]
