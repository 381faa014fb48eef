"""`python:` handlers, and what one message's trouble costs the others."""

import json
import signal
from collections import Counter

import pytest

from reliq_cli.handlers import host_client, pool
from reliq_cli.handlers.line_link import PythonLink
from support.attempts import faults, history, state
from support.command import is_alive, wait_until

HANDLERS = """
import os, signal, sys, time

def describe(message):
    names = ("id", "uid", "queue", "headers", "attempt", "tx")
    return {"json": message.json(), "pid": os.getpid()} | {n: getattr(message, n) for n in names}

def evaluate(message):
    with open("runs", "a") as runs:
        print(message.id, file=runs)
    return eval(message.body)

def chatter():
    print("printed")
    print("warned", file=sys.stderr)
    os.write(1, b"written\\n")
    os.system("echo spawned")
    return sys.stdin.read() or "result"

def hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with open("pid", "w") as pid:
        print(os.getpid(), file=pid)
    time.sleep(600)
"""


@pytest.fixture
def jobs(reliq, monkeypatch):
    """Enqueues Python expressions for a handler that evaluates them."""
    (reliq.folder / "jobs.py").write_text(HANDLERS)
    monkeypatch.chdir(reliq.folder)
    reliq.store.set_queue("jobs", handler="python:jobs:evaluate", interval="1h")
    return lambda *expressions, **options: reliq.store.enqueue_many("jobs", expressions, **options)


def results(reliq):
    return [reply.body for reply in reliq.store.receive("results", limit=100)]


def runs(reliq):
    return Counter(map(int, (reliq.folder / "runs").read_text().split()))


def test_one_child_gets_each_message_and_runs_where_the_handler_was_set(reliq, jobs):
    reliq.store.set_queue("jobs", handler="python:jobs:describe", reply_to="results")
    first, _ = jobs("[1]", "[2]", headers={"to": "ops"})
    worker = reliq.start("worker", "--drain", cwd="/")
    assert (worker.communicate(), worker.returncode) == ((b"", b""), 0)

    one, two = map(json.loads, results(reliq))
    assert one.pop("pid") == two["pid"] != worker.pid
    assert one == {
        "json": [1],
        "id": first,
        "uid": reliq.store.get(first).uid,
        "queue": "jobs",
        "headers": {"to": "ops"},
        "attempt": 1,
        "tx": None,
    }


def test_the_result_is_what_it_returns_not_what_it_prints(reliq, jobs):
    ids = jobs("chatter()", "bytes(range(256))", "'é'", "None", "[1]", reply_to="results")
    [flood] = jobs("print('x' * 5_000_000)")
    worker = reliq("worker", "--drain")

    assert results(reliq) == [b"result", bytes(range(256)), "é".encode(), b"", b"[1]"]
    [chatty], [quiet] = history(reliq, ids[0]), history(reliq, ids[3])
    assert (chatty.stdout, chatty.stderr) == (b"printed\nresult", b"warned\n")
    assert not quiet.stdout
    assert not quiet.stderr
    assert state(reliq, flood) == "done"
    assert worker.stdout == b""


def test_each_way_of_failing_harms_only_its_own_message(reliq, jobs):
    troubles = {
        "int('x')": "python:ValueError",
        "sys.exit(3)": "python:SystemExit",
        "os._exit(3)": "exit:3",
        "os.kill(os.getpid(), signal.SIGKILL)": "signal:KILL",
    }
    ids = jobs(*(expression for trouble in troubles for expression in (trouble, "1")))
    reliq("worker", "--drain")

    assert [faults(reliq, n) for n in ids[::2]] == [[fault] for fault in troubles.values()]
    assert [faults(reliq, n) for n in ids[1::2]] == [[None]] * len(troubles)
    assert b"jobs.py" in history(reliq, ids[0])[0].stderr


def test_a_handler_that_cannot_be_imported_fails_its_message(reliq, jobs):
    (reliq.folder / "unfinished.py").write_text("def run(:\n")
    broken = {
        "absent:run": "python:ModuleNotFoundError",
        "jobs:absent": "python:AttributeError",
        "unfinished:run": "python:SyntaxError",
    }
    for name in broken:
        reliq.store.set_queue(name, handler=f"python:{name}", interval="1h")
    ids = [reliq.store.enqueue(name, "x") for name in broken]
    reliq("worker", "--drain")
    assert [faults(reliq, n) for n in ids] == [[fault] for fault in broken.values()]


def test_modules_of_one_name_in_two_folders_stay_apart(reliq, monkeypatch):
    for name in ("a", "b"):
        (reliq.folder / name).mkdir()
        (reliq.folder / name / "jobs.py").write_text(f"def run(message): return {name!r}\n")
        monkeypatch.chdir(reliq.folder / name)
        reliq.store.set_queue(name, handler="python:jobs:run", reply_to="results")
        reliq.store.enqueue(name, "x")
    reliq("worker", "--drain")
    assert sorted(results(reliq)) == [b"a", b"b"]


@pytest.mark.parametrize(
    ("trouble", "timeout", "fault"), [("os._exit(1)", None, "exit:1"), ("hang()", "1s", "timeout")]
)
def test_bystanders_in_a_batch_run_once_and_spend_no_retry(reliq, jobs, trouble, timeout, fault):
    ids = jobs(*["1"] * 300)
    [culprit] = jobs(trouble, timeout=timeout)
    ids += jobs(*["1"] * 300)
    reliq("worker", "--drain")

    assert runs(reliq) == Counter([*ids, culprit])
    assert faults(reliq, culprit) == [fault]
    assert reliq.store.count(state="done") == len(ids)
    assert {reliq.store.get(n).attempts for n in ids} == {1}


def test_what_waited_behind_a_slow_call_runs_once(reliq, jobs):
    ids = jobs(*["1"] * 400, "time.sleep(0.4)", *["1"] * 300)
    reliq("worker", "--drain")
    assert runs(reliq) == Counter(ids)


def test_a_batch_that_is_cut_short_by_a_lack_of_memory_runs_once(reliq, jobs, inside, monkeypatch):
    post, refused = PythonLink.post, []

    def refuse_one_piece(link, number, calls, start_by, *, is_continued):
        if is_continued and not refused:
            refused.extend(calls)
            raise MemoryError
        post(link, number, calls, start_by, is_continued=is_continued)

    monkeypatch.setattr(host_client, "_CALLS_AT_ONCE", 2)
    monkeypatch.setattr(PythonLink, "post", refuse_one_piece)
    ids = jobs(*["1"] * 300)
    inside("worker", "--drain")
    assert refused
    assert runs(reliq) == Counter(ids)
    assert {reliq.store.get(n).attempts for n in ids} == {1}


def test_a_killed_worker_takes_its_child_and_costs_bystanders_one_attempt(reliq, jobs):
    ids = jobs(*["1"] * 300, "message.attempt > 1 or hang()", *["1"] * 100, interval=0, retries=1)
    worker = reliq.start("worker", "--lease", "2s")
    pid_file = reliq.folder / "pid"
    child = int(wait_until(lambda: pid_file.exists() and pid_file.read_text()))
    worker.kill()
    wait_until(lambda: not is_alive(child))
    reliq("worker", "--until-empty")

    assert faults(reliq, ids[300]) == ["crash", None]
    assert reliq.store.count(state="done") == len(ids)
    assert all(runs(reliq)[n] == 1 for n in ids[301:])


def test_what_it_printed_before_a_timeout_is_kept_with_where_it_hung(reliq, jobs):
    [message] = jobs("print('step') or time.sleep(600)", timeout="1s")
    reliq("worker", "--drain")
    first = history(reliq, message)[0]
    assert (first.fault, first.stdout) == ("timeout", b"step\n")
    assert b"Stopped at" in first.stderr


def test_it_can_settle_its_own_message(reliq, jobs):
    nack = "__import__('reliq_store').Store.open().nack(message.receipt, fault='{urn:x}Busy')"
    settled, other = jobs(nack, "1")
    reliq("worker", "--drain")
    assert (state(reliq, settled), faults(reliq, settled)) == ("scheduled", ["{urn:x}Busy"])
    assert state(reliq, other) == "done"


def test_a_generator_has_not_run_and_so_has_not_succeeded(reliq, jobs):
    [message] = jobs("(print(n) for n in range(3))")
    reliq("worker", "--drain")
    assert faults(reliq, message) == ["python:TypeError"]


def test_what_a_failed_call_started_is_gone_before_its_retry(reliq, jobs):
    leave = "os.system('sleep 600 & echo $! > pid') or int('x')"
    check = "os.popen('ps -o stat= -p $(cat pid)').read().strip()[:1].strip('Z')"
    [message] = jobs(f"({leave}) if message.attempt == 1 else {check}", interval=0)
    reliq("worker", "--until-empty")
    failed, retried = history(reliq, message)
    assert (failed.fault, retried.fault) == ("python:ValueError", None)
    assert b"left processes running" in failed.stderr
    assert not retried.stdout


def test_a_failure_that_leaves_nothing_running_keeps_its_host(reliq, jobs):
    before, _, after = jobs("os.getpid()", "os.system('true') or int('x')", "os.getpid()")
    reliq("worker", "--drain")
    assert history(reliq, before)[0].stdout == history(reliq, after)[0].stdout


def test_a_timeout_holds_while_the_worker_is_suspended(reliq, jobs):
    [message] = jobs("hang()", timeout="1s")
    worker = reliq.start("worker", "--drain", "--lease", "1h")
    pid_file = reliq.folder / "pid"
    host = int(wait_until(lambda: pid_file.exists() and pid_file.read_text()))
    worker.send_signal(signal.SIGSTOP)
    wait_until(lambda: not is_alive(host))
    worker.send_signal(signal.SIGCONT)
    assert (worker.wait(), faults(reliq, message)) == (0, ["timeout"])


def test_surplus_idle_hosts_exit_in_good_order(reliq, inside, monkeypatch):
    monkeypatch.setattr(pool, "_SPARE_HOSTS", [(0, 0)])
    monkeypatch.setattr(pool, "_EVICTION_SECONDS", 0)
    for name in "ab":
        farewell = f"import atexit\natexit.register(open, '{name}.exited', 'w')\n"
        (reliq.folder / f"{name}.py").write_text(farewell + "def run(message): pass\n")
        reliq.store.set_queue(name, handler=f"python:{name}:run")
    reliq.store.set_queue("c", handler="until [ -e a.exited ]; do sleep 0.02; done; ls *.exited")
    *_, last = (reliq.store.enqueue(name, "x", timeout=20) for name in "abc")
    inside("worker", "--drain")
    assert history(reliq, last)[0].stdout == b"a.exited\n"
