"""`lock`: free, passing from one caller to the next, and with a crowd in line."""

import resource
import statistics
import subprocess
import time
from contextlib import ExitStack

from bench.measuring import Result, milliseconds, output_of, reliq, require, seconds_of, verdict
from reliq_store import Store

MOST_BEHIND_ENQUEUE = 1.5
SLOWEST_HANDOVER = 0.02
CROWD = 200
# Of the CPU time for each caller, between a tenth of the crowd and all of it.
MOST_GROWTH = 1.2


def free(run):
    path = run.new_path()
    calls = {"lock": ("lock", "db", "--", "/bin/true"), "enqueue": ("enqueue", "q", "x")}
    output_of(reliq(path, *calls["lock"]))
    contenders = {
        verb: lambda words=words: seconds_of(lambda: output_of(reliq(path, *words)))
        for verb, words in calls.items()
    }
    ours, theirs = run.in_turn(contenders, 30).values()
    yield Result(
        "A free `lock` around /bin/true",
        milliseconds(ours),
        f"`enqueue`: {milliseconds(theirs)}",
        f"{ours / theirs:.2f}",
        f"at most {MOST_BEHIND_ENQUEUE:g}",
        verdict(ours <= MOST_BEHIND_ENQUEUE * theirs),
    )


def _line(run, count, script, after_arrival=lambda number: None):
    """Callers that arrive one by one behind a holder. Returns the lines that they wrote."""
    path = run.new_path()
    with ExitStack() as stack, Store.open(path) as store:
        noted = stack.enter_context(open(path.with_name("noted"), "a+"))

        def start(*command, **options):
            argv = reliq(path, "lock", "db", "--", *command)
            return stack.enter_context(subprocess.Popen(argv, **options))

        holder = start("cat", stdin=subprocess.PIPE)
        while not store.status().locks:
            time.sleep(0.01)
        waiters = []
        for number in range(count):
            words = ("bash", "-c", script, str(number))
            waiters.append(start(*words, stdout=noted, stderr=subprocess.PIPE))
            waiters[-1].stderr.readline()  # It says who holds the lock, once it is in line.
            after_arrival(number)
        holder.stdin.close()
        require("statuses", {waiter.wait() for waiter in waiters}, {0})
        noted.seek(0)
        return noted.read().splitlines()


def handover(run):
    script = "echo $EPOCHREALTIME; sleep 0.1; echo $EPOCHREALTIME"
    times = [float(line.replace(",", ".")) for line in _line(run, max(10, run.scaled(40)), script)]
    gap = statistics.median(b - a for a, b in zip(times[1:-1:2], times[2::2], strict=True))
    yield Result(
        "A lock passes on: from one command's end to the next one's start",
        milliseconds(gap),
        target=f"under {milliseconds(SLOWEST_HANDOVER)}",
        met=verdict(gap < SLOWEST_HANDOVER),
    )


def crowd(run):
    """The small crowds come and go while the large one gathers, as a machine's speed drifts."""
    many, small = max(50, run.scaled(CROWD)), []

    def cpu_of(count, **options):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        written = _line(run, count, "echo $0", **options)
        require("the order", written, list(map(str, range(count))))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def take_turns(number):
        if number % (many // 5) == many // 10:
            small.append(cpu_of(many // 10))

    ours = (cpu_of(many, after_arrival=take_turns) - sum(small)) / (many + 1)
    theirs = statistics.mean(small) / (many // 10 + 1)
    yield Result(
        f"{many} callers of one lock, in order of arrival: CPU time for each",
        milliseconds(ours),
        f"{many // 10} callers: {milliseconds(theirs)}",
        f"{ours / theirs:.2f}",
        f"at most {MOST_GROWTH:g}",
        verdict(ours <= MOST_GROWTH * theirs),
    )
