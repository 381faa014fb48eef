"""Steps, suspended scripts and dependencies."""

import os
import sys
import time
from functools import partial
from itertools import count
from threading import Event, Thread

from bench.measuring import (
    QUEUE,
    Result,
    milliseconds,
    output_of,
    rates,
    reliq,
    require,
    running,
    seconds_of,
    verdict,
)
from reliq_store import Store
from reliq_store.features.steps import checkpoints, waiting
from reliq_store.features.steps.checkpoints import Ending, Place, StepRequest
from reliq_store.features.steps.script import Script
from reliq_store.model.rows import StoredCommand
from reliq_store.queue import chores
from reliq_store.queue.receipts import parse_receipt
from reliq_store.storage.unit_of_work import batches


def _attempt(store):
    (message,) = store.receive(QUEUE, lease="1h")
    return message.receipt


def step_command(run):
    path, names = run.new_path(), count()
    with Store.open(path) as store:
        message_id = store.enqueue(QUEUE, b"")

        def environment():
            return os.environ | {"RELIQ_RECEIPT": _attempt(store)}

        def step(name, env):
            argv = reliq(path, "--quiet", "step", name, "--", "true")
            return seconds_of(lambda: output_of(argv, env=env))

        def in_a_new_attempt(name):
            seconds = step(name, env := environment())
            store.nack(env["RELIQ_RECEIPT"], dead=True)
            store.replay(message_id)
            return seconds

        in_a_new_attempt("done")
        contenders = {
            "enqueue": lambda: seconds_of(lambda: output_of(reliq(path, "enqueue", "q", "x"))),
            "run": lambda: in_a_new_attempt(f"new {next(names)}"),
            "skip": lambda: in_a_new_attempt("done"),
        }
        found = run.in_turn(contenders, rounds=40)
    for work, name, most in (("`step -- true`", "run", 1.4), ("A skipped step", "skip", 1.1)):
        ratio = found[name] / found["enqueue"]
        beside = f"`enqueue`: {milliseconds(found['enqueue'])}"
        goal = (f"at most {most}", verdict(ratio <= most))
        yield Result(
            f"{work}, whole process", milliseconds(found[name]), beside, f"{ratio:.2f}", *goal
        )


def _run_script(path, steps):
    """One attempt, which takes those of the steps that no earlier one has."""
    with Store.open(path) as store:
        (message,) = store.receive(QUEUE, lease="1h")
        script = Script(store._database, message.receipt, is_shared=False)
        started = time.perf_counter()
        total = sum(script.step("add", int, n) for n in range(steps))
        seconds = time.perf_counter() - started
        require("the sum", total, sum(range(steps)))
        store.nack(message, dead=True)
        store.replay(message.id)
    return seconds


def _new_script(run):
    with Store.open(path := run.new_path()) as store:
        store.enqueue(QUEUE, b"")
    return path


def python_steps(run):
    steps = run.scaled(2000)
    peer = [sys.executable, "-m", "bench.dbos_steps"]
    contenders = {
        "ours": lambda: steps / _run_script(_new_script(run), steps),
        "theirs": lambda: float(output_of([*peer, run.new_path(), str(steps)])),
    }
    found = run.in_turn(contenders)
    work = "`message.step`, each success synced"
    yield rates(work, found["ours"], "DBOS on SQLite", found["theirs"], 3)


def resuming(run):
    few, many = run.scaled(10_000), run.scaled(100_000)
    attempts = {steps: partial(_run_script, _new_script(run), steps) for steps in (few, many)}
    for take_them in attempts.values():
        take_them()
    short, long = run.in_turn(attempts, rounds=3).values()
    beside, goal = f"{few:,}: {short:.1f} s", ("at most 12", verdict(long <= 12 * short))
    yield Result(
        f"Resuming past {many:,} steps", f"{long:.1f} s", beside, f"{long / short:.1f}", *goal
    )


def _fan_in(store, size):
    parents = store.enqueue_many(QUEUE, [b""] * size)
    yield
    child = store.enqueue("child", b"", needs=parents)
    while messages := store.receive(QUEUE, limit=1000):
        store.ack(*messages)
    require("the child", store.get(child).state, "ready")


def _chain(store, size):
    first = last = store.enqueue(QUEUE, b"")
    for _ in range(size - 1):
        last = store.enqueue(QUEUE, b"", needs=[last])
    yield
    store.cancel(first)
    require("dead", store.count(QUEUE, state="dead"), size - 1)
    store.replay(first)
    require("revived", store.count(QUEUE, state="scheduled"), size - 1)


def _undoing(store, size):
    message_id = store.enqueue(QUEUE, b"", undo_on_death=True)
    place = Place(parse_receipt(receipt := _attempt(store)))
    request = StepRequest(place, "step", undo=StoredCommand(["true"], "/", {}))

    def take_steps(change, batch):
        for _ in batch:
            checkpoints.finish(change, place, checkpoints.reach(change, request).step, Ending())

    for batch in batches(range(size)):
        store._database.write(take_steps, batch)
    yield
    store.nack(receipt, dead=True)
    chores.do_all(store._database)
    require("undos", store.count(QUEUE, state="ready"), size)
    require("pruned", store.prune(message_id, state="dead").messages, 1)


# Each prepares a store, yields, and then does what is measured.
LARGE_CHANGES = {
    "A fan-in of {:,}": _fan_in,
    "Death and revival of a chain of {:,}": _chain,
    "Queueing the undos of {:,} steps, and deleting the steps": _undoing,
}


def _beside_a_writer(work, location, size):
    """In a process of its own, so that its peak memory is its own."""
    longest, is_over = [0.0], Event()

    def write_beside():
        with Store.open(location) as other:
            while not is_over.wait(0.05):
                longest[0] = max(longest[0], seconds_of(lambda: other.enqueue("other", b"")))

    with Store.open(location) as store:
        next(change := LARGE_CHANGES[work](store, size))
        (writer := Thread(target=write_beside, daemon=True)).start()
        seconds = seconds_of(lambda: next(change, None))
        is_over.set()
        writer.join()
    with open("/proc/self/status") as status:  # getrusage would count the parent's peak too.
        kilobytes = int(status.read().split("VmHWM:")[1].split()[0])
    print(seconds, kilobytes / 1024, longest[0])


def large_changes(run):
    def measure(work, size):
        argv = [sys.executable, "-m", __name__, work, run.new_path(), str(size)]
        return map(float, output_of(argv).split())

    size = run.scaled(100_000)
    for work in LARGE_CHANGES:
        (short, *_), (long, megabytes, wait) = measure(work, size // 10), measure(work, size)
        ours = f"{long:.1f} s, {megabytes:.0f} MB; others wait up to {wait:.2f} s"
        holds = long <= 12 * short and megabytes < 150 and wait < 1
        beside, goal = f"{size // 10:,}: {short:.1f} s", ("linear, 150 MB, 1 s", verdict(holds))
        yield Result(work.format(size), ours, beside, f"{long / short:.1f}", *goal)


def suspended(run):
    path, size, seconds = run.new_path(), run.scaled(100_000), run.scaled(30)

    def suspend(change, messages):
        for message in messages:
            place = Place(parse_receipt(message.receipt))
            wait = waiting.Wait(86400, queue="answers", key=str(message.id))
            waiting.begin(change, place, wait, None)
            waiting.suspend(change, place, in_process=True)

    def cpu_seconds(pid):
        with open(f"/proc/{pid}/schedstat") as file:
            return int(file.read().split()[0]) / 1e9

    with Store.open(path) as store:
        store.enqueue_many(QUEUE, [b""] * size)
        while messages := store.receive(QUEUE, limit=1000, lease="1h"):
            store._database.write(suspend, messages)
        require("suspended", store.count(QUEUE, state="scheduled"), size)
    with running(reliq(path, "--quiet", "worker", QUEUE, "--handler", "true")) as worker:
        time.sleep(3)
        before = cpu_seconds(worker.pid)
        time.sleep(seconds)
        share = 100 * (cpu_seconds(worker.pid) - before) / seconds
    goal = ("under 0.3%", verdict(share < 0.3))
    yield Result(
        f"An idle worker beside {size:,} suspended scripts",
        f"{share:.2f}% of a core",
        "",
        "",
        *goal,
    )


if __name__ == "__main__":
    _beside_a_writer(sys.argv[1], sys.argv[2], int(sys.argv[3]))
