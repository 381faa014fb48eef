"""Schedules: how soon a tick starts, and what many of them cost."""

import statistics
import time
from datetime import datetime
from functools import partial

from bench.draining import worker_rate
from bench.idling import IDLE_SECONDS, MOST_OF_A_CORE, _cpu_seconds
from bench.measuring import (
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
from reliq_store.features.schedules import admin
from reliq_store.features.schedules.definitions import ScheduleChange
from support.command import wait_until

MANY = 10_000
TICKS = 30
MESSAGES = 50_000
MOST_DELAY = 0.05


def _with_schedules(run, count):
    """None is due for months."""
    month = (time.gmtime().tm_mon + 5) % 12 + 1
    options = {"tz": "UTC", "command": ["true"]}
    changes = [
        ScheduleChange(f"job-{n}", options | {"when": f"{n % 60} {n % 24} 1 {month} *"})
        for n in range(count)
    ]
    with Store.open(path := run.new_path()) as store:
        store._database.write(lambda change: [admin.configure(change, each) for each in changes])
    return path


def _delay(run):
    path, count = run.new_path(), max(run.scaled(TICKS), 5)
    starts = path.with_name("starts")
    output_of(reliq(path, "run", "--later", "--", "sleep", "600"))
    with Store.open(path) as store, running(reliq(path, "worker", "--grace", "0")):
        wait_until(lambda: store.count(state="running"))
        # The file's time is the kernel's, so no other program's start-up is counted.
        note = f': > "{starts}-$RELIQ_SCHEDULED_AT"'
        store.set_schedule("tick", "every 1s", command=["sh", "-c", note])
        time.sleep(count + 0.5)
    noted = {
        datetime.fromisoformat(file.name.removeprefix("starts-")).timestamp(): file.stat().st_mtime
        for file in path.parent.glob("starts-*")
    }
    require("most ticks started", len(noted) >= count - 1, True)
    return statistics.median(start - tick for tick, start in noted.items())


def _idle_share(run, path):
    with Store.open(path) as store, running(reliq(path, "worker")) as process:
        wait_until(lambda: store.status("none").workers)
        time.sleep(1)
        before = _cpu_seconds(process)
        time.sleep(run.scaled(IDLE_SECONDS))
        return (_cpu_seconds(process) - before) / run.scaled(IDLE_SECONDS)


def schedules(run):
    delay = _delay(run)
    yield Result(
        "Tick to command start, every slot busy",
        milliseconds(delay),
        target=f"under {milliseconds(MOST_DELAY)}",
        met=verdict(delay < MOST_DELAY),
    )
    paths = {count: _with_schedules(run, count) for count in (0, MANY // 10, MANY)}
    share = _idle_share(run, paths[MANY])
    yield Result(
        f"Idle worker's share of a core, {MANY:,} schedules",
        f"{share:.2%}",
        target=f"under {MOST_OF_A_CORE:.1%}",
        met=verdict(share < MOST_OF_A_CORE),
    )
    rate = run.in_turn({n: partial(worker_rate, paths[n], run.scaled(MESSAGES)) for n in (0, MANY)})
    yield rates(f"Worker beside {MANY:,} schedules", rate[MANY], "with none", rate[0], 0.9)

    def listing(count):
        return seconds_of(lambda: output_of(reliq(paths[count], "schedule", "list")))

    took = run.in_turn({n: partial(listing, n) for n in (MANY // 10, MANY)})
    ratio = took[MANY] / took[MANY // 10]
    yield Result(
        f"`schedule list` of {MANY:,}",
        milliseconds(took[MANY]),
        f"of {MANY // 10:,}: {milliseconds(took[MANY // 10])}",
        f"{ratio:.2f}",
        "at most 12",
        verdict(ratio <= 12),
    )
