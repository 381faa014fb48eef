"""`run`: what is kept, what is stored with it, and what each attempt gets."""

import json
import os
import shutil
import signal

import pytest

from support.attempts import faults, history, inspected, state
from support.command import BIN
from support.memory import measured

NOW = ("--interval", 0)
DRAIN = ("worker", "--drain")


def test_a_success_passes_its_output_through_and_keeps_nothing(reliq_on_each):
    reliq = reliq_on_each
    done = reliq("run", "--id-file", "id", "--", "sh", "-c", "echo out; echo err >&2")
    assert (done.out, done.err) == ("out\n", "err\n")
    assert reliq.store.count() == 0
    assert not (reliq.folder / "id").exists()


def test_a_failure_is_kept_and_retried_and_never_goes_to_the_queues_handler(reliq_on_each):
    reliq = reliq_on_each
    reliq.store.set_queue("jobs", handler=f"touch {reliq.folder}/handled")
    script = "echo attempt $RELIQ_ATTEMPT; [ $RELIQ_ATTEMPT = 2 ] || exit 7"
    done = reliq("run", "-q", "jobs", *NOW, "--id-file", "id", "--", "sh", "-c", script)
    assert (done.out, "attempt 1\n" in done.err) == ("", True)
    assert "message 1" in done.err
    assert (reliq.folder / "id").read_text() == "1\n"
    reliq(*DRAIN)
    attempts = [(attempt.fault, attempt.stdout) for attempt in history(reliq, 1)]
    assert attempts == [("exit:7", b"attempt 1\n"), (None, b"attempt 2\n")]
    assert not (reliq.folder / "handled").exists()


@pytest.mark.parametrize(
    ("words", "status", "kept", "fault"),
    [
        (["--strict", "--", "sh", "-c", "exit 7"], 7, "scheduled", "exit:7"),
        (["--strict", "--", "sh", "-c", "kill -9 $$"], 137, "scheduled", "signal:KILL"),
        (["--strict", "--timeout", "50ms", "--", "sleep", 600], 124, "scheduled", "timeout"),
        (["--retries", 0, "--", "sh", "-c", "exit 7"], 7, "dead", "exit:7"),
        (["--no-retry-on", "exit:*", "--", "false"], 1, "dead", "exit:1"),
        (["--delivery", "at-most-once", "--", "false"], 1, "dead", "exit:1"),
    ],
)
def test_the_status_is_passed_on_if_asked_or_if_no_retry_follows(reliq, words, status, kept, fault):
    assert "message 1" in reliq("run", *words, status=status).err
    assert (state(reliq, 1), faults(reliq, 1)) == (kept, [fault])


@pytest.mark.parametrize(("program", "status"), [("no-such-command", 127), ("/", 126)])
def test_a_program_that_cannot_start_is_not_kept(reliq, program, status):
    assert "can't start" in reliq("run", "--quiet", program, status=status).err
    assert reliq.store.count() == 0


def test_quiet_does_not_hide_a_failure(reliq):
    assert "failed with exit:1" in reliq("run", "--quiet", "false").err


def test_what_cannot_start_now_is_stored_and_says_why(reliq):
    mark = ("--", "touch", "ran")
    assert reliq("run", "--later", "--key", "k", "--group", "g", *mark).out == "1\n"
    duplicate = reliq("run", "--key", "k", *mark)
    assert (duplicate.out, "has this key" in duplicate.err) == ("1\n", True)
    assert "group" in reliq("run", "--group", "g", *mark).err
    assert reliq("run", "--strict", "--delay", "1h", "--id-file", "id", *mark, status=75).err
    assert (reliq.folder / "id").read_text() == "3\n"
    reliq.store.set_queue("shut", downtime=["* * * * * for 1h"])
    assert "not run now" in reliq("run", "-q", "shut", *mark).err
    assert reliq.store.count() == 4
    assert not (reliq.folder / "ran").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--on-rollback"], "needs a transaction"),
        (["--tx", "tx-1"], "add --later"),
        (["--env", "NOT_SET_ANYWHERE"], "is not set"),
        (["--env", "a b=c"], "not the name"),
        (["--env-file", "missing"], "can't read"),
        (["--id-file", "/bin/sh/id"], "can't write"),
        (["--lease", "1ms"], "100ms"),
    ],
)
def test_bad_usage_runs_and_stores_nothing(reliq, words, cause):
    assert cause in reliq("run", *words, "--", "touch", "ran", status=2).err
    assert os.listdir(reliq.folder) == []


def test_an_ack_id_in_use_is_refused_before_anything_is_sent(reliq):
    reliq.store.enqueue("q", "x", ack_id="order-1")
    reliq("run", "--ack-id", "order-1", "--", "touch", "ran", status=4)
    assert reliq.store.count() == 1
    assert not (reliq.folder / "ran").exists()


def test_odd_arguments_stdin_and_stderr_are_exact_on_every_attempt(reliq_on_each):
    reliq, every_byte = reliq_on_each, bytes(range(256))
    words = [b"a b", b"'\"", b"one\ntwo", b"$(touch pwned)", b"-n", b"", b"--", b"*", b"\xff\xfe"]
    script = reliq.script("echo.sh", "printf '%s\\0' \"$@\"; cat >&2; exit 1")
    options = ("--stdin", "--retries", 1, *NOW, "--env", b"ODD=\xff")
    done = reliq("run", *options, "--strict", "--", script, *words, input=every_byte, status=1)
    sent = (b"".join(word + b"\0" for word in words), every_byte)
    assert (done.stdout, done.stderr[:256]) == sent
    reliq(*DRAIN)
    assert [(attempt.stdout, attempt.stderr) for attempt in history(reliq, 1)] == [sent, sent]
    assert len(reliq.json("inspect", 1)["history"]) == 2
    assert not (reliq.folder / "pwned").exists()


def test_a_retry_from_cron_gets_the_folder_and_path_and_a_missing_folder_fails_alone(reliq):
    for name in ("gone", "home", "tools"):
        (reliq.folder / name).mkdir()
    tool = reliq.folder / "tools" / "tool"
    tool.write_text('pwd; echo "$WANTED $GIVEN ${UNASKED-unset}"')  # and no #! line
    tool.chmod(0o755)
    env = {"PATH": f"{tool.parent}:/bin", "WANTED": "w", "UNASKED": "u"}
    later = ("run", "--later", "--env", "WANTED", "--env", "GIVEN=g=1", "--", "tool")
    for name in ("gone", "home"):
        reliq(*later, env=env, cwd=reliq.folder / name)
    shutil.rmtree(reliq.folder / "gone")
    reliq.shell(f'env -i {BIN}/reliq --db "$RELIQ_DB" worker --drain', cwd="/")
    assert (faults(reliq, 1), faults(reliq, 2)) == (["spawn"], [None])
    assert b"gone" in history(reliq, 1)[0].stderr
    assert history(reliq, 2)[0].stdout.decode() == f"{reliq.folder.resolve()}/home\nw g=1 u\n"


def test_no_secret_is_stored_unasked_and_the_env_file_is_read_at_each_attempt(reliq):
    secrets = reliq.folder / "secrets.env"
    secrets.write_text("FILED=first-secret\n")
    script = 'echo "$FILED $AMBIENT" >> seen; exit 1'
    ambient = {"AMBIENT": "ambient-secret"}
    options = ("--env-file", secrets.name, "--retries", 1, *NOW)
    reliq("run", *options, "--", "sh", "-c", script, env=ambient)
    secrets.write_text("FILED=second-secret\n")
    reliq(*DRAIN, cwd="/")
    assert (
        reliq.folder / "seen"
    ).read_text() == "first-secret ambient-secret\nsecond-secret ambient-secret\n"
    for path in reliq.folder.glob("reliq.db*"):
        assert not path.is_file() or b"-secret" not in path.read_bytes()
    reliq(
        "run", "--later", "--keep-env", "--env", "RELIQ_DB", "--any-host", "--", "true", env=ambient
    )
    kept = json.loads(inspected(reliq, 2).message.command)
    assert (kept["env"]["AMBIENT"], kept["host"]) == ("ambient-secret", None)
    assert "RELIQ_DB" not in kept["env"]


def test_a_gigabyte_of_output_passes_in_bounded_memory(reliq):
    script = "head -c 1000000000 /dev/zero; echo end; exit 1"
    done = measured(reliq, f"reliq run --strict -- sh -c '{script}' > /dev/null", status=1)
    assert done.peak < 80
    kept = history(reliq, 1)[0].stdout
    assert kept.startswith(b"[reliq: earlier output was cut]")
    assert kept.endswith(bytes(60_000) + b"end\n")


def test_output_reaches_a_pipe_whole_and_head_ends_it(reliq):
    numbers = "".join(f"{n}\n" for n in range(1, 200_001))
    assert reliq("run", "--", "seq", 200_000).out == numbers
    assert reliq.shell("reliq run -- yes | head -n 1").out == "y\n"
    assert faults(reliq, 2) == ["signal:PIPE"]


def test_output_that_cannot_be_written_is_an_error_but_the_work_is_not_repeated(reliq):
    assert "could not be written" in reliq.shell("reliq run -- echo lost >&-", status=1).err
    assert reliq.store.count() == 0


def test_the_command_gets_the_callers_descriptors_and_none_of_reliqs(reliq):
    probe = "for n in 3 4 5 6 7 8 9; do (echo $n >&$n) 2>/dev/null && echo open $n; done; true"
    done = reliq.shell(f"reliq run -- sh -c '{probe}' 5> five")
    assert (done.out, (reliq.folder / "five").read_text()) == ("open 5\n", "5\n")


def test_an_empty_command_is_refused_rather_than_retried(reliq):
    assert "empty" in reliq("run", "--", "", status=2).err
    assert reliq.store.count() == 0


def test_a_caller_that_blocks_sigchld_does_not_hang_it(reliq):
    def block():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])

    assert reliq.start("run", "--strict", "--", "false", preexec_fn=block).wait() == 1


def test_record_keeps_a_success_with_its_streams_apart(reliq_on_each):
    reliq = reliq_on_each
    reliq.shell("reliq run --record --id-file id -- sh -c 'echo out; echo err >&2' > log 2>&1")
    [attempt] = history(reliq, int((reliq.folder / "id").read_text()))
    assert (state(reliq, 1), attempt.stdout, attempt.stderr) == ("done", b"out\n", b"err\n")


@pytest.mark.parametrize("interval", [0, "1h"])
def test_a_failure_is_named_and_so_are_the_ways_to_get_its_status(reliq, interval):
    said = reliq("run", "--interval", interval, "--", "false").err
    assert said.count("failed with exit:1") == 1
    assert "--strict" in said
    assert "reliq retry" in said
    strict = reliq("run", "--strict", "--interval", interval, "--", "false", status=1).err
    assert "failed with exit:1" in strict
    assert "--strict" not in strict
