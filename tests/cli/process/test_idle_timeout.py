"""`--idle-timeout`, wherever a command or a handler runs."""

import pytest

IDLE = ("--idle-timeout", "0.3s")
HANDLER = """
import time

def hang(message):
    print("begun", flush=True)
    time.sleep(600)

def talk(message):
    for _ in range(30):
        print(".", flush=True)
        time.sleep(0.1)
"""


def test_a_silent_command_is_stopped(reliq):
    ran = reliq("retry", "--retries", "0", *IDLE, "sleep", "600", status=124)
    assert "with idle" in ran.err
    step = ("reliq", "step", "s", "--no-output", *IDLE, "--", "sleep", "600")
    assert "printed nothing" in reliq("retry", "--retries", "0", *step, status=124).err


@pytest.mark.parametrize("inner", ["retry", "map -j 1 sh ::: "])
def test_output_that_an_inner_call_holds_keeps_it_going(reliq, inner):
    reliq.script("talk", "for n in $(seq 40); do echo $n; sleep 0.1; done")
    call = f"reliq retry --retries 0 --idle-timeout 3s reliq {inner} ./talk"
    assert reliq.shell(f"{call} | wc -l").out.strip() == "40"


def test_output_that_an_inner_call_sends_elsewhere_does_not(reliq):
    reliq.script("talk", "while echo .; do sleep 0.05; done")
    reliq.script("job", "reliq retry --name server ./talk > log 2>&1 & sleep 600")
    ran = reliq("retry", "--retries", 0, "--idle-timeout", 2, "./job", status=124)
    assert "with idle" in ran.err


def test_output_on_either_stream_and_a_slow_reader_keep_it_going(reliq):
    reliq.script("talk", "for n in $(seq 25); do echo . >&2; sleep 0.1; done; seq 100000")
    call = "reliq retry --retries 0 --idle-timeout 2s ./talk"
    assert reliq.shell(f"{call} | (sleep 6; wc -l)").out.strip() == "100000"


@pytest.mark.parametrize(
    ("handler", "seconds", "fault"),
    [
        ("sleep 600", 0.3, "idle"),
        ("stream:sleep 600", 0.3, "idle"),
        ("python:work:hang", 0.3, "idle"),
        ("python:work:talk", 2, None),
    ],
)
def test_handlers(reliq, monkeypatch, handler, seconds, fault):
    monkeypatch.chdir(reliq.folder)
    (reliq.folder / "work.py").write_text(HANDLER)
    reliq.store.set_queue("q", handler=handler, idle_timeout=seconds, timeout="1h", retries=0)
    reliq.store.enqueue("q", "x")
    reliq("worker", "--drain", status=None)
    assert (reliq.store.get(1).state, reliq.store.get(1).fault) == (
        "dead" if fault else "done",
        fault,
    )
