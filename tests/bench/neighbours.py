"""A worker beside other work in its store: thousands of idle queues, or the largest enqueue."""

import subprocess

from bench.draining import worker_rate
from bench.measuring import (
    QUEUE,
    TEXT,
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
from reliq_store.model import limits
from support.command import wait_until

SLOTS = 2
# They run until they are released, so the whole enqueue falls within their attempts.
HELD = "while [ ! -e released ]; do sleep 0.1; done"


def idle_queues(run):
    count, idle, crowded = run.scaled(50_000), run.scaled(5000), run.new_path()
    with Store.open(crowded) as store:
        for number in range(idle):
            store.set_queue(f"idle-{number}", handler="true")

    def rate(path):
        """The worker names no queue, so it serves them all."""
        with Store.open(path) as store:
            store.set_queue(QUEUE, handler="python:bench.handlers:nothing")
        return worker_rate(path, count, (), queues=())

    found = run.in_turn({"idle": lambda: rate(crowded), "none": lambda: rate(run.new_path())}, 3)
    work = f"Worker, no-op `python:` handler, beside {idle:,} idle queues"
    yield rates(work, found["idle"], "without them", found["none"], 0.8)


def largest_enqueue(run):
    count, path = run.scaled(limits.MESSAGES_PER_ENQUEUE), run.new_path()
    items = path.parent / "items.jsonl"
    # Keys make an enqueue slower, as each is looked up.
    items.write_text("".join(f'{{"key": "{n}", "text": "{TEXT}"}}\n' for n in range(count)))
    bulk = reliq(path, "enqueue", "bulk", "--each", "jsonl", "--key-field", "key", "--file", items)
    worker = reliq(path, "worker", QUEUE, "--drain", "--lease", "2s", "-j", str(SLOTS))
    statuses = []

    def enqueue_beside_a_writer():
        with running(bulk, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                other = subprocess.run(reliq(path, "enqueue", "other", TEXT), capture_output=True)
                statuses.append(other.returncode)

    output_of(reliq(path, "queue", "set", QUEUE, "--handler", HELD), cwd=path.parent)
    with Store.open(path) as store:
        ids = store.enqueue_many(QUEUE, [TEXT] * SLOTS)
        with running(worker) as process:
            try:
                wait_until(lambda: store.count(QUEUE, state="running") == SLOTS)
                seconds = seconds_of(enqueue_beside_a_writer)
            finally:
                (path.parent / "released").touch()
            process.wait()
        require("enqueued", store.count("bulk"), count)
        killed = sum(bool(attempt.fault) for id in ids for attempt in store.history(id))
        require("done", store.count(QUEUE, state="done") if not killed else SLOTS, SLOTS)
    refused = sum(map(bool, statuses))
    yield Result(
        f"`enqueue --each` of {count:,} with keys, beside a busy worker with a 2 s lease",
        f"{seconds:.0f} s; {killed} handlers killed, {refused} of {len(statuses)} writers refused",
        target="none killed or refused",
        met=verdict(not killed and not refused),
    )
