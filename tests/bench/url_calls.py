"""Many URL calls at once, to a loopback server that keeps them all waiting."""

import threading

import psutil

from bench.measuring import BODY, QUEUE, Result, reliq, require, running, verdict
from reliq_store import Store
from support.command import wait_until
from support.server import Server, held_until

MOST_MEGABYTES = 150


def waiting_calls(run):
    count, path, answer = run.scaled(1000), run.new_path(), threading.Event()
    with Store.open(path) as store, Server().start() as server:
        server.answer(held_until(answer))
        store.set_queue(QUEUE, handler=server.url, timeout="5m")
        store.enqueue_many(QUEUE, [BODY] * count)
        with running(reliq(path, "worker", QUEUE, "--drain", "-j", str(count))) as process:
            try:
                wait_until(lambda: len(server.requests) == count)
                worker = psutil.Process(process.pid)
                family = [worker, *worker.children(recursive=True)]
                megabytes = sum(each.memory_info().rss for each in family) / 1e6
            finally:
                answer.set()
            process.wait()
        require("done", store.count(QUEUE, state="done"), count)
    yield Result(
        f"Worker's memory with {count:,} URL calls at once, all its processes",
        f"{megabytes:.0f} MB",
        target=f"under {MOST_MEGABYTES} MB",
        met=verdict(megabytes < MOST_MEGABYTES),
    )
