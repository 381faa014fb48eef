"""Stream handlers, and many `async def` calls in one process. Times include the start-up."""

import shlex
import sys
import time
from contextlib import suppress

import psutil

from bench.measuring import (
    BODY,
    QUEUE,
    Result,
    output_of,
    rates,
    reliq,
    require,
    running,
    seconds_of,
    verdict,
)
from reliq_store import Store

STREAM = f"stream:exec {shlex.quote(sys.executable)} -m bench.stream_handler"
MOST_MEGABYTES, MOST_SECONDS = 150, 3


def _prepare(path, count, jobs, **settings):
    with Store.open(path) as store:
        store.set_queue(QUEUE, **settings)
        store.enqueue_many(QUEUE, [BODY] * count)
    return reliq(path, "worker", QUEUE, "--drain", "-j", str(jobs))


def _require_done(path, count):
    with Store.open(path) as store:
        require("done", store.count(QUEUE, state="done"), count)


def _rate(run, count, jobs=1, **settings):
    path, count = run.new_path(), run.scaled(count)
    argv = _prepare(path, count, jobs, **settings)
    seconds = seconds_of(lambda: output_of(argv))
    _require_done(path, count)
    return count / seconds


def stream_handler(run):
    found = run.in_turn(
        {
            "shared": lambda: _rate(run, 50_000, 512, handler=STREAM, in_flight=512),
            "python": lambda: _rate(run, 50_000, handler="python:bench.handlers:nothing"),
            "alone": lambda: _rate(run, 5000, handler=STREAM),
            "true": lambda: _rate(run, 2000, handler="/bin/true"),
        },
        rounds=3,
    )
    work = "No-op `stream:` handler"
    shared, python = f"{work}, `--in-flight 512 -j 512`", "no-op `python:`"
    yield rates(shared, found["shared"], python, found["python"], least=0.5)
    yield rates(f"{work}, one at a time", found["alone"], "`/bin/true`", found["true"], least=3)


def async_calls(run):
    path, count = run.new_path(), run.scaled(1000)
    handler = "python:bench.handlers:sleep_a_second"
    argv = _prepare(path, count, count, handler=handler, in_flight=count)
    started, megabytes, hosts = time.perf_counter(), 0, set()
    with running(argv) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                worker = psutil.Process(process.pid)
                family = [worker, *worker.children(recursive=True)]
                megabytes = max(megabytes, sum(each.memory_info().rss for each in family) / 1e6)
                hosts |= {each.pid for each in family if handler in each.cmdline()}
            time.sleep(0.05)
    seconds = time.perf_counter() - started
    _require_done(path, count)
    require("handler processes", len(hosts), 1)
    yield Result(
        f"{count:,} `async def` calls at once in one process, each sleeping 1 s",
        f"{seconds:.1f} s, {megabytes:.0f} MB in all",
        target=f"{MOST_SECONDS} s, under {MOST_MEGABYTES} MB",
        met=verdict(seconds <= MOST_SECONDS and megabytes < MOST_MEGABYTES),
    )
