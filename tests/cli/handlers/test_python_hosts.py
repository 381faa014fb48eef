"""`--in-flight` for `async def` handlers, and `--python`."""

import json
import subprocess
import venv

import pytest

from support.attempts import faults, history, state

HANDLERS = """
import asyncio, os, time

arrived = []

async def meet(message):
    print("in", message.id)
    arrived.append(message.id)
    while len(arrived) < int(message.headers["party"]):
        await asyncio.sleep(0.01)
    print("out", message.id)
    return eval(message.body)

async def hang(message):
    await asyncio.sleep(600 if message.attempt == 1 else 0)

def plain(message):
    open(f"here.{message.id}", "w")
    while not (os.path.exists("here.1") and os.path.exists("here.2")):
        time.sleep(0.01)
    return os.environ.get("RELIQ_SHARED", "alone")
"""
ELSEWHERE = """
import http.client, importlib.util, only_here

def run(message):
    if message.body == b"tx":
        return message.tx
    return [only_here.NAME, importlib.util.find_spec("typer")]
"""


@pytest.fixture
def queue(reliq, monkeypatch):
    (reliq.folder / "jobs.py").write_text(HANDLERS)
    monkeypatch.chdir(reliq.folder)
    return lambda **settings: reliq.store.set_queue("jobs", retries=0, **settings)


def test_async_calls_share_a_process_but_not_their_output_or_failures(reliq, queue):
    queue(handler="python:jobs:meet", in_flight=50, timeout=30)
    bodies = ["os.environ['RELIQ_SHARED']"] * 48 + ["int('x')", "exit(3)"]
    *ids, failed, exited = reliq.store.enqueue_many("jobs", bodies, headers={"party": "50"})
    reliq("worker", "--drain", "-j", 50)
    assert [history(reliq, n)[0].stdout for n in ids] == [b"in %d\nout %d\n1" % (n, n) for n in ids]
    assert faults(reliq, failed) + faults(reliq, exited) == [
        "python:ValueError",
        "python:SystemExit",
    ]
    assert b"jobs.py" in history(reliq, failed)[0].stderr


def test_async_calls_still_count_against_the_slots(reliq, queue):
    queue(handler="python:jobs:meet", in_flight=50, timeout="1s")
    reliq.store.enqueue_many("jobs", ["1"] * 3, headers={"party": "3"})
    reliq("worker", "--drain", "-j", 2)
    assert reliq.store.count(fault="timeout") == 3


def test_a_timeout_costs_the_other_calls_no_retry(reliq, queue):
    queue(handler="python:jobs:hang", in_flight=2)
    bystander, culprit = (reliq.store.enqueue("jobs", "x", timeout=t) for t in (None, "1s"))
    reliq("worker", "--drain", "-j", 2)
    assert (state(reliq, bystander), faults(reliq, culprit)) == ("done", ["timeout"])


def test_a_plain_function_gets_a_process_for_each_slot_whatever_is_allowed(reliq, queue):
    queue(handler="python:jobs:plain", in_flight=8, timeout=30)
    ids = reliq.store.enqueue_many("jobs", ["x"] * 2)
    reliq("worker", "--drain", "-j", 2)
    assert [a.stdout for n in ids for a in history(reliq, n)] == [b"alone"] * 2


def test_a_handler_runs_in_an_environment_without_reliq(reliq, queue):
    venv.create(reliq.folder / "env", symlinks=True)
    python = reliq.folder / "env/bin/python"
    assert subprocess.run([python, "-Ic", "import reliq_store"], capture_output=True).returncode
    [packages] = (reliq.folder / "env").glob("lib/*/site-packages")
    (packages / "only_here.py").write_text("NAME = 'its own'\n")
    (reliq.folder / "elsewhere.py").write_text(ELSEWHERE)
    queue(handler="python:elsewhere:run", python="env/bin/python")
    plain = reliq.store.enqueue("jobs", "x")
    joining = reliq.store.enqueue("jobs", "tx", delivery="exactly-once")
    reliq("worker", "--drain", cwd="/", env={"PYTHONPATH": ""})

    assert json.loads(history(reliq, plain)[0].stdout) == ["its own", None]
    assert b"need reliq to be installed" in history(reliq, joining)[0].stderr.splitlines()[-1]


@pytest.mark.parametrize(("python", "fault"), [("env/absent", "spawn"), ("false", "exit:1")])
def test_an_interpreter_that_does_not_work_fails_the_message(reliq, queue, python, fault):
    queue(handler="python:jobs:plain", python=python)
    message = reliq.store.enqueue("jobs", "x")
    reliq("worker", "--drain")
    assert faults(reliq, message) == [fault]
