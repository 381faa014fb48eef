"""The console's rows of `scale.py`."""

import os
import statistics
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from reliq_store import Store
from reliq_store.features.history import runs
from reliq_store.model.limits import STEPS_PER_MESSAGE

RELIQ = Path(sys.executable).with_name("reliq")
MOST_MEGABYTES, MOST_GROWTH = 150, 5
LEAST_RATE = 0.9
RUNS = 5
JOBS = 20
DRAINED = 150_000
PAGES = (
    "/",
    "/messages",
    "/messages?state=dead&queue=work",
    "/messages?state=dead&before=5000",
    "/messages?fault=exit:7&error=order+1:+could+not+connect+to+the+server",
    "/messages?since=1h&key=none",
    "/messages/1",
    "/jobs",
    "/job?name=job-0",
    "/confirm/replay?queue=work",
    "/confirm/replay?error=order+1:+could+not+connect+to+the+server",
    "/confirm/replay?grep=nowhere",
)
# Each with the seconds between its refreshes, as in the templates.
TABS = (
    *[("/", 2)] * 6,
    *((path, 3) for path in PAGES[1:6]),
    *((f"/messages/{n}", 1) for n in range(1, 7)),
    *((path, 5) for path in ("/jobs", "/job?name=job-0", "/job?name=job-1")),
)


def reliq(store, *arguments):
    environment = os.environ | {"PATH": f"{RELIQ.parent}:{os.environ['PATH']}"}
    argv = [RELIQ, "--db", store, "--quiet", *arguments]
    return subprocess.check_output(argv, env=environment, cwd=Path(__file__).parent)


class Console:
    def __init__(self, process):
        self.process, self.cookie = process, ""
        url = urlsplit(process.stdout.readline().decode().strip())
        self.address = url.netloc
        self.cookie = self.get(f"/?{url.query}").headers["set-cookie"].partition(";")[0]

    def get(self, path, **headers):
        with closing(HTTPConnection(self.address)) as connection:
            connection.request("GET", path, headers={"Cookie": self.cookie, **headers})
            response = connection.getresponse()
            response.read()
        assert response.status < 400, (path, response.status)
        return response

    def seconds(self, path):
        """It is drawn afresh each time, as it is not asked for as a refresh."""
        times = []
        for _ in range(RUNS):
            started = time.monotonic()
            self.get(path)
            times.append(time.monotonic() - started)
        return statistics.median(times)

    def megabytes(self):
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.process.pid)])) / 977


@contextmanager
def serving(store):
    with subprocess.Popen([RELIQ, "--db", store, "console"], stdout=subprocess.PIPE) as process:
        try:
            yield Console(process)
        finally:
            process.terminate()


@contextmanager
def open_tabs(console):
    closed = threading.Event()

    def refresh(path, seconds):
        tag = "nothing"
        while not closed.is_set():
            tag = console.get(path, **{"Reliq-Seen": tag}).headers["reliq-tag"]
            closed.wait(seconds)

    threads = [threading.Thread(target=refresh, args=tab) for tab in TABS]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        closed.set()
        for thread in threads:
            thread.join()


def add_jobs(store):
    def add(change, job):
        for n in range(runs.KEPT_RUNS):
            run = runs.Run(change.now + n, "succeeded" if n % 9 else "failed", duration=n * 1000)
            runs.append(change, job, runs.begin(change, job), run)

    with Store.open(store) as opened:
        for number in range(JOBS):
            opened._database.write(add, f"job-{number}")


def slowest_page(store, count, most):
    with serving(store) as console:
        seconds, path = max((console.seconds(path), path) for path in PAGES)
    label = f"console, {count:,} dead: the slowest of {len(PAGES)} pages"
    return (
        label,
        f"{seconds * 1000:.0f} ms, `{path}`",
        f"under {most * 1000:.0f} ms",
        seconds < most,
    )


def large_messages(store):
    def copy_step(change):
        numbers = f"""WITH RECURSIVE up (n) AS
            (SELECT 2 UNION ALL SELECT n + 1 FROM up WHERE n < {STEPS_PER_MESSAGE})"""
        own = {"position": "n", "occurrence": "n", "name": "name || '#' || n", "id": "NULL"}
        for table, which in (("reliq_steps", "TRUE"), ("reliq_journal", "event = 'step'")):
            columns = [row[1] for row in change.sql.rows(f"PRAGMA table_info({table})")]
            values = ", ".join(own.get(column, column) for column in columns)
            copies = f"SELECT {values} FROM {table}, up WHERE {which}"
            change.sql.run(f"INSERT INTO {table} {numbers} {copies}")

    loud = "yes \"$(printf '\\033[32mok\\033[0m a line of output')\" | head -c 16777216"
    reliq(store, "run", "--later", "--", "reliq", "step", "one", "--", "true")
    reliq(store, "run", "--later", "--output-limit", "16MiB", "--", "sh", "-c", loud)
    reliq(store, "worker", "--drain")
    with Store.open(store) as opened:
        opened._database.write(copy_step)
    with serving(store) as console:
        for number, what in enumerate((f"{STEPS_PER_MESSAGE:,} steps", "16 MiB of output"), 1):
            seconds = console.seconds(f"/messages/{number}")
            label = f"console: a message with {what}"
            yield label, f"{seconds * 1000:.0f} ms", "under 1 s", seconds < 1


def beside_tabs(store):
    def drain():
        with Store.open(store) as opened:
            opened.set_queue("drained", handler="python:operator:truth")
            opened.enqueue_many("drained", [b"x"] * DRAINED)
        started = time.monotonic()
        reliq(store, "worker", "--drain", "drained")
        return time.monotonic() - started

    rates, sizes = [], []
    with serving(store) as console:
        for path, _ in TABS:
            console.get(path, **{"Reliq-Seen": "nothing"})
        for _ in range(RUNS):
            alone = drain()
            with open_tabs(console):
                rates.append(alone / drain())
            for path in PAGES * 4:
                console.get(path)
            sizes.append(console.megabytes())
    rate, growth = statistics.median(rates), sizes[-1] - sizes[RUNS // 2]
    label = f"console: a worker's rate beside {len(TABS)} tabs"
    yield label, f"{rate:.2f}x", f"at least {LEAST_RATE}x", rate >= LEAST_RATE
    yield (
        "console: memory, and growth in the second half of that",
        f"{max(sizes):.0f} MB, {growth:+.1f} MB",
        f"under {MOST_MEGABYTES} MB, and {MOST_GROWTH} MB",
        max(sizes) < MOST_MEGABYTES and growth < MOST_GROWTH,
    )
