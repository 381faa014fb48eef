"""A worker with nothing to do: what it costs, and how soon it starts on a new message."""

import os
import random
import statistics
import sys
import time

import psutil

from bench import huey_peer
from bench.measuring import BODY, QUEUE, Result, milliseconds, reliq, require, running, verdict
from reliq_store import Store
from support.command import wait_until

MESSAGES = 100
IDLE_SECONDS = 15
MOST_OF_A_CORE = 0.003
PEER = "huey polling every 10 ms"


def _cpu_seconds(process):
    worker = psutil.Process(process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in [worker, *worker.children(recursive=True)])


def _observe(run, argv, send):
    """The median seconds from the call of `send` to the handler, and the idle share of a core."""
    starts = run.new_path().with_name("starts")
    starts.touch()
    pauses, sent = random.Random(0), []

    def started():
        return list(map(float, starts.read_text().split()))

    with running(argv, env=os.environ | {"BENCH_STARTS": str(starts)}) as process:
        send()
        wait_until(started)
        for _ in range(run.scaled(MESSAGES)):
            time.sleep(pauses.uniform(0.03, 0.07))  # Uneven, so as not to keep step with a poll.
            sent.append(time.monotonic())
            send()
        wait_until(lambda: len(started()) > len(sent))
        before = _cpu_seconds(process)
        time.sleep(run.scaled(IDLE_SECONDS))
        share = (_cpu_seconds(process) - before) / run.scaled(IDLE_SECONDS)
    require("started", len(started()), len(sent) + 1)
    delays = [start - at for at, start in zip(sent, started()[1:], strict=True)]
    return statistics.median(delays), share


def idle(run):
    path, peer_path = run.new_path(), run.new_path()
    with Store.open(path) as store:
        argv = reliq(path, "worker", QUEUE, "--handler", "python:bench.handlers:report_start")
        delay, share = _observe(run, argv, lambda: store.enqueue(QUEUE, BODY))
    _, task = huey_peer.open_with_task(peer_path)
    argv = [sys.executable, "-m", huey_peer.__name__, peer_path]
    peer_delay, peer_share = _observe(run, argv, lambda: task(BODY))
    yield Result(
        "Enqueue to handler start, idle worker",
        milliseconds(delay),
        f"{PEER}: {milliseconds(peer_delay)}",
        f"{peer_delay / delay:.2f}",
        "at least 1",
        verdict(delay <= peer_delay),
    )
    yield Result(
        "Idle worker's share of a core",
        f"{share:.2%}",
        f"{PEER}: {peer_share:.2%}",
        target=f"under {MOST_OF_A_CORE:.1%}",
        met=verdict(share < MOST_OF_A_CORE),
    )
