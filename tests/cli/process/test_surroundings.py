"""A command sees what it would have seen without reliq, and reliq names what went wrong."""

import os
import signal
import subprocess
import sys

import pytest

from reliq_cli import main
from support.command import BIN, wait_until
from support.trees import children

ALTERNATING = "for n in $(seq 40); do echo $n; echo $n.5 >&2; done"
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize("joined", ["> log 2>&1", "2>&1 | cat > log"])
def test_joined_outputs_keep_their_order_and_their_history(reliq, joined):
    reliq.shell(f"reliq run -- sh -c '{ALTERNATING}; echo broke >&2; exit 1' {joined}")
    lines = [line for n in range(1, 41) for line in (f"{n}", f"{n}.5")]
    assert (reliq.folder / "log").read_text().split()[:81] == [*lines, "broke"]
    assert reliq("list", "--grep", "broke", "--count").out == "1\n"


def test_a_reply_holds_stdout_alone_even_if_the_outputs_are_joined(reliq):
    reliq.shell("reliq run --reply-to answers -- sh -c 'echo 42; echo noise >&2' > log 2>&1")
    assert reliq("receive", "answers", "--raw", "--ack").out == "42\n"


def test_a_reader_that_leaves_is_named_as_the_cause(reliq):
    assert "dead: nobody reads" in reliq.shell("reliq run -- yes | head -n 1").err


@pytest.mark.parametrize("verb", ["run --later", "once t --later", "run"])
def test_the_callers_umask_is_stored_beside_the_command(reliq, verb):
    reliq.shell(f"umask 027; reliq {verb} -- false")
    (message,) = reliq.store._database.read(lambda view: view.messages("id = ?", (1,)))
    assert message.umask == 0o027
    assert '"umask"' not in message.command


def test_text_reaches_a_command_under_an_ascii_locale(reliq):
    (reliq.folder / "vars").write_bytes("A=Zoë\n".encode())
    script = 'echo "$A $B $0" > got'
    stored = ("--env-file", "vars", "--env", "B=é".encode(), "--", "sh", "-c", script, "ü".encode())
    reliq("run", "--later", *stored, env={"PYTHONUTF8": "1"})
    reliq("worker", "--drain", env=ASCII)
    assert (reliq.folder / "got").read_bytes() == "Zoë é ü\n".encode()


@pytest.mark.parametrize(
    ("setup", "status", "cause"),
    [
        (r"printf '#!/bin/sh\r\n' > job; chmod +x job", 127, "CRLF"),
        ("echo '#! /no/python -u' > job; chmod +x job", 127, "interpreter /no/python is missing"),
        ("echo '#!/etc/passwd' > job; chmod +x job", 126, "interpreter /etc/passwd can't be run"),
        ("echo true > job", 126, "chmod +x"),
        ("mkdir job", 126, "a directory"),
        ("ln -s gone job", 127, "a link"),
        ("true", 127, "No such file"),
    ],
)
def test_a_failed_start_names_its_cause(reliq, setup, status, cause):
    on_path = "PATH=$PATH:$PWD reliq once t -- job"
    done = reliq.shell(f"{setup}; reliq once t -- ./job; {on_path}", status=status)
    assert done.err.count(cause) == 2


def test_a_missing_folder_is_not_blamed_on_the_command(reliq):
    reliq.shell("mkdir gone; (cd gone; reliq run --later -- true); rmdir gone")
    reliq("worker", "--drain")
    assert "its folder" in reliq("inspect", 1, "--json").out


def test_the_leftovers_of_a_failure_are_not_killed_in_silence(reliq):
    done = reliq("once", "t", "--", "sh", "-c", "nohup sleep 60 > /dev/null 2>&1 & false", status=1)
    assert "left processes running" in done.err


def test_a_leftover_that_ends_in_time_goes_unremarked(reliq):
    assert reliq("once", "t", "--", "sh", "-c", "true &").err == ""


def test_a_blocked_stderr_does_not_delay_the_record(reliq):
    readable, writable = os.pipe2(os.O_NONBLOCK)
    with pytest.raises(BlockingIOError):  # noqa: PT012
        while True:
            os.write(writable, b"x" * 4096)
    os.set_blocking(writable, True)
    reliq.store.enqueue("q", b"")
    reliq.start("once", "t", "--", "sh", "-c", "sleep 60 & false", stderr=writable)
    wait_until(lambda: "failed" in reliq("task", "show", "t", "--json", status=None).out)
    os.close(readable)
    os.close(writable)


@pytest.mark.parametrize(
    "inner", ["once a", "once b -- reliq atomic -- env -u RELIQ_TX reliq once a --version 2"]
)
def test_a_task_does_not_wait_for_itself(reliq, inner):
    done = reliq("once", "a", "--", "reliq", *inner.split(), "--", "true", status=4)
    assert "wait for itself" in done.err


def test_a_task_that_a_worker_runs_does_not_wait_for_itself(reliq):
    reliq("once", "a", "--later", "--retries", 0, "--", "reliq", "once", "a", "--", "true")
    assert "exit:4" in reliq("worker", "--drain").err


def test_a_task_may_start_its_next_version_in_the_background(reliq):
    inner = "reliq once a --version 2 --async --retries 0 -- true"
    script = f"{inner}; until reliq list --state running --count | grep -q 1; do :; done; sleep 1"
    reliq("once", "a", "--", "sh", "-c", script)
    reliq("wait", 1)


@pytest.mark.parametrize(
    ("call", "warning"),
    [
        ("run --later --strict --lease 5s", "--strict and --lease have no effect with --later"),
        ("run --later --no-auto-retry", "--no-auto-retry has no effect with --later"),
        ("once t --later --wait 0 --lease 5s", "--wait and --lease have no effect with --later"),
        ("once t -q x --keep-env --any-host", "--queue and --keep-env and --any-host have no"),
        ("atomic --new --tx other", "--tx has no effect with --new"),
    ],
)
def test_an_option_that_does_nothing_gets_a_warning(reliq, call, warning):
    assert warning in reliq(*call.split(), "--", "true").err


@pytest.mark.parametrize(
    ("error", "said"),
    [(MemoryError(), "out of memory"), (RuntimeError("can't start new thread"), "short of")],
)
def test_a_shortage_anywhere_is_one_line(inside, monkeypatch, error, said):
    def fail(_):
        raise error

    monkeypatch.setattr(main, "_dispatch", fail)
    (line,) = inside("status", status=1).err.splitlines()
    assert said in line


def test_a_shortage_while_reliq_is_being_imported_is_one_line(reliq):
    (reliq.folder / "json.py").write_text("raise MemoryError")
    (line,) = reliq.shell("PYTHONPATH=$PWD reliq status", status=1).err.splitlines()
    assert "out of memory" in line


@pytest.fixture
def as_pid_1(reliq):
    """Starts reliq as the first process of a namespace. Returns unshare's process, and that pid."""
    unshare = ["unshare", "-rpf", "--mount-proc", "--kill-child"]
    if reliq.shell(" ".join([*unshare, "true"]), status=None).returncode:
        pytest.skip("this host allows no new pid namespace")
    started = []

    def start(*args):
        argv = [*unshare, BIN / "reliq", *args]
        options = {"env": reliq.environment(), "cwd": reliq.folder, "start_new_session": True}
        started.append(subprocess.Popen(argv, **options))
        return started[-1], wait_until(lambda: children(started[-1].pid))[0]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize(
    "place",
    [
        "main._dispatch = lambda argv: print(type(Interrupted()), 'went on')",
        "main._dispatch = lambda argv: type('Call', (), {'option': KEPT})",
        "main._run = KEPT.__del__",
    ],
    ids=["a finalizer", "the making of a class", "the first imports"],
)
def test_an_interrupt_ends_the_call_wherever_it_lands(place):
    program = f"""
import signal
from reliq_cli import main

class Interrupted:
    def __del__(self, *_):
        signal.raise_signal(signal.SIGINT)

    __set_name__ = __del__

KEPT = Interrupted()
signal.signal(signal.SIGINT, signal.default_int_handler)
{place}
main.main()
"""
    ended = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, start_new_session=True
    )
    assert (ended.returncode, ended.stdout, ended.stderr) == (130, b"", b"")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("call", ["receive q --wait 1h", "log --follow"])
def test_as_pid_1_it_ends_on_a_signal(reliq, as_pid_1, call, number):
    reliq.store.enqueue("other", b"")
    process, first = as_pid_1(*call.split())
    wait_until(lambda: children(first))
    os.kill(first, number)
    assert process.wait(30) in (0, 128 + number)


def test_as_pid_1_it_reaps_orphans_and_passes_the_status_on(as_pid_1):
    script = "(true & echo $! > pid); while [ -e /proc/$(cat pid) ]; do sleep 0.02; done; exit 7"
    process, _ = as_pid_1("once", "t", "--", "sh", "-c", script)
    assert process.wait(30) == 7
