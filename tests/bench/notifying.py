"""`--notify`: what a flood of deaths costs, and how soon a notice arrives."""

import statistics
import subprocess
import time

from bench.measuring import (
    BODY,
    QUEUE,
    Result,
    milliseconds,
    rates,
    reliq,
    require,
    running,
    seconds_of,
    verdict,
)
from reliq_store import Store
from reliq_store.model.rows import NOTICES
from support.server import Server

LEAST_RATE = 0.8
MOST_NOTICES = 2
SLOWEST_NOTICE = 2.0


def _url(server):
    return server.url.replace("http", "json")


def deaths(run):
    count, notices = run.scaled(100_000), []

    def rate(**options):
        with Store.open(path := run.new_path()) as store:
            store.set_queue(QUEUE, handler="python:bench.handlers:fail", retries=0, **options)
            store.enqueue_many(QUEUE, [BODY] * count)
            argv = reliq(path, "worker", "--drain")
            seconds = seconds_of(lambda: subprocess.run(argv, stderr=subprocess.DEVNULL))
            require("dead", store.count(QUEUE, state="dead"), count)
            if options:
                digests = "SELECT count(*) FROM reliq_digests WHERE deaths IS NOT NULL"
                owed = store._database.read(lambda view: view.sql.value(digests))
                notices.append(store.count(NOTICES) + owed)
        return count / seconds

    with Server() as server:
        url = _url(server.start())
        ours, theirs = run.in_turn({"with": lambda: rate(notify=url), "without": rate}, 3).values()
    yield rates(f"{count:,} deaths under `--notify`", ours, "without", theirs, LEAST_RATE)
    yield Result(
        "Their notices, sent or owed",
        str(max(notices)),
        target=f"at most {MOST_NOTICES}",
        met=verdict(0 < max(notices) <= MOST_NOTICES),
    )


def latency(run):
    waits = []
    with Server() as server, Store.open(path := run.new_path()) as store:
        store.set_defaults(notify=_url(server.start()), retries=0)
        with running(reliq(path, "worker"), stderr=subprocess.DEVNULL):
            for number in range(max(3, run.scaled(10))):  # Only a queue's first is told at once.
                store.set_queue(f"q{number}", handler="false")
                failing = store.enqueue(f"q{number}", BODY)
                while len(server.requests) <= number:
                    time.sleep(0.01)
                waits.append(
                    server.requests[number].at - store.get(failing).finished_at.timestamp()
                )
    yield Result(
        "From a death to its notice at a server: the slowest",
        milliseconds(max(waits)),
        f"median: {milliseconds(statistics.median(waits))}",
        target=f"under {SLOWEST_NOTICE:g} s",
        met=verdict(max(waits) < SLOWEST_NOTICE),
    )
