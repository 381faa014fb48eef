"""Jobs: what a label adds to a call, and `history` over a full store."""

import json
import os
import random
import subprocess
import time

from bench.measuring import Result, milliseconds, output_of, reliq, require, seconds_of, verdict
from reliq_store import Store
from reliq_store.features.history import runs

MOST_BEHIND = 1.1
MOST_SECONDS = 1.0
MOST_MEGABYTES = 100


def fill(store, jobs, each):
    chance = random.Random(1)

    def add(change, job):
        rows = []
        for number in range(1, each + 1):
            failures = chance.choices((0, 1, 2), (90, 7, 3))[0]
            run = runs.Run(
                at=change.now - (each - number) * 3600 * 10**6,
                outcome="failed" if failures == 2 else "succeeded",
                message_id=number,
                attempts=min(2, failures + 1),
                failures=failures,
                duration=chance.randrange(10**7, 10**8),
                cpu=chance.randrange(10**7),
                peak_memory=chance.randrange(10**7, 10**9),
                fault="exit:1" if failures else None,
                detail="connect to # timed out" if failures else None,
                host="build-runner-17",
                git_commit=f"{chance.getrandbits(160):040x}",
            )
            rows.append((job, number, *run))
        change.sql.insert("reliq_jobs", ("name", "last_number", "is_told"), [(job, each, 0)])
        change.sql.insert("reliq_runs", ("job", "number", *runs.Run._fields), rows)

    for number in range(jobs):
        store._database.write(add, f"job-{number}")


def label(run):
    """With a full history, which each call reads and trims."""
    with Store.open(path := run.new_path()) as store:
        fill(store, 1, runs.KEPT_RUNS)

    def call(*options):
        return lambda: seconds_of(lambda: output_of(reliq(path, "retry", *options, "true")))

    ours, plain = run.in_turn({"label": call("--label", "job-0"), "plain": call()}, 100).values()
    (latest, *_) = json.loads(output_of(reliq(path, "history", "job-0", "--runs", "--json")))
    require("the host of the latest run", latest["host"], os.uname().nodename)
    yield Result(
        "`retry --label`",
        milliseconds(ours),
        f"`retry`: {milliseconds(plain)}",
        f"{ours / plain:.2f}",
        f"at most {MOST_BEHIND:g}",
        verdict(ours <= MOST_BEHIND * plain),
    )


def overview(run):
    jobs, peaks = run.scaled(1000), []
    with Store.open(path := run.new_path()) as store:
        fill(store, jobs, runs.KEPT_RUNS)

    def seconds():
        started = time.perf_counter()
        with subprocess.Popen(reliq(path, "history"), stdout=subprocess.PIPE) as process:
            require("lines", len(process.stdout.readlines()), jobs + 1)
            peaks.append(os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6)
        return time.perf_counter() - started

    (took,) = run.in_turn({"history": seconds}).values()
    yield Result(
        f"`history` over {jobs:,} jobs of {runs.KEPT_RUNS} runs",
        f"{took:.2f} s, {max(peaks):.0f} MB",
        target=f"under {MOST_SECONDS:g} s and {MOST_MEGABYTES} MB",
        met=verdict(took < MOST_SECONDS and max(peaks) < MOST_MEGABYTES),
    )
