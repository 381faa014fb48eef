"""Working a queue off, in messages a second. reliq's times include its worker's start-up."""

import shutil
import time
from contextlib import suppress
from functools import partial

import psutil

from bench import peers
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

NOTHING = ("--handler", "python:bench.handlers:nothing")
SIMPLEBROKER_BATCH = 500
LEAST_RATIOS = {"persist-queue": 10, "simplebroker": 0.7}
MOST_MEGABYTES = 60
MOST_GROWTH = 1.1


def _fill(path, count, **options):
    with Store.open(path) as store:
        store.enqueue_many(QUEUE, [BODY] * count, **options)
    return path


def _done(path):
    with Store.open(path) as store:
        return store.count(QUEUE, state="done")


def worker_rate(path, count, options=NOTHING, queues=(QUEUE,), **policy):
    """Adds `count` messages to whatever the store holds, and has a worker do as many."""
    before = _done(_fill(path, count, **policy))
    argv = reliq(path, "worker", *queues, "--drain", "--max-messages", str(count), *options)
    seconds = seconds_of(lambda: output_of(argv))
    require("done", _done(path) - before, count)
    return count / seconds


def _persist_queue_rate(path, count):
    queue = peers.open_persist_queue(path)
    for _ in range(count):
        queue.put(BODY)
    seconds = seconds_of(lambda: [queue.ack(queue.get()) for _ in range(count)])
    require("acknowledged in persist-queue", queue.acked_count(), count)
    return count / seconds


def _huey_rate(path, count):
    app, seen = peers.open_huey(path), []
    task = app.task(name="nothing")(lambda body: seen.append(body))
    for _ in range(count):
        task(BODY)
    seconds = seconds_of(lambda: [app.execute(app.dequeue()) for _ in range(count)])
    require("run by huey", len(seen), count)
    return count / seconds


def _simplebroker_rate(path, count):
    def move_and_delete():
        deleted = 0
        while moved := queue.move_many(taken, SIMPLEBROKER_BATCH, with_timestamps=True):
            deleted += taken.delete_many([message_id for _, message_id in moved])
        require("deleted by simplebroker", deleted, count)

    with peers.open_simplebroker(path) as queue, peers.open_simplebroker(path, "taken") as taken:
        queue.insert_messages(peers.simplebroker_records(queue, count))
        return count / seconds_of(move_and_delete)


def python_handler(run):
    # persist-queue slows down as acknowledged rows gather, so a short queue shows it at its best.
    count, few = run.scaled(50_000), run.scaled(2000)
    found = run.in_turn(
        {
            "reliq": lambda: worker_rate(run.new_path(), count),
            # A message that a crash would not retry is never claimed ahead.
            "unbatched": lambda: worker_rate(run.new_path(), count // 10, retries=0),
            "persist-queue get and ack": lambda: _persist_queue_rate(run.new_path(), few),
            "huey, which has no ack": lambda: _huey_rate(run.new_path(), few),
            "simplebroker batched move and delete": lambda: _simplebroker_rate(
                run.new_path(), count
            ),
        }
    )
    ours, unbatched = found.pop("reliq"), found.pop("unbatched")
    for peer, theirs in found.items():
        least = LEAST_RATIOS.get(peer.split()[0])
        yield rates(f"Worker, no-op `python:` handler, {count:,}", ours, peer, theirs, least)
    peer = "persist-queue get and ack"
    yield rates("The same worker, one message a commit", unbatched, peer, found[peer], 0.6)


def _memory_while_draining(path, count):
    """Samples of the resident megabytes of the worker, its guardian and its handler together."""
    samples = []
    with running(reliq(path, "worker", QUEUE, "--drain", *NOTHING)) as process:
        worker = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [worker, *worker.children(recursive=True)]
                samples.append(sum(each.memory_info().rss for each in family) / 1e6)
            time.sleep(0.1)
    require("done", _done(path), count)
    return samples


def crowded(run):
    count, crowd = run.scaled(50_000), run.scaled(1_000_000)
    stores = {
        "ready": _fill(run.new_path(), crowd),
        "delayed": _fill(run.new_path(), crowd, delay="1d"),
        "finished": _fill(run.new_path(), crowd),
    }
    memory = _memory_while_draining(stores["finished"], crowd)
    contenders = {state: partial(worker_rate, path, count) for state, path in stores.items()}
    found = run.in_turn(contenders | {"none": lambda: worker_rate(run.new_path(), count)}, 3)
    for state in stores:
        work = f"The same worker, with {crowd:,} {state}"
        yield rates(work, found[state], "a new store", found["none"], 0.8)
    peak, early = max(memory), max(memory[: len(memory) // 4 + 1])
    yield Result(
        f"Worker's memory over {crowd:,}, all its processes",
        f"{peak:.0f} MB",
        f"its first quarter: {early:.0f} MB",
        f"{peak / early:.2f}",
        f"under {MOST_MEGABYTES} MB, and flat",
        verdict(peak < MOST_MEGABYTES and peak <= MOST_GROWTH * early),
    )


def commands(run):
    count, true = run.scaled(3000), shutil.which("true")

    def spawner_rate(argv, calls):
        return calls / seconds_of(lambda: output_of(argv, input=f"{BODY.decode()}\n" * calls))

    contenders = {
        "reliq": lambda: worker_rate(run.new_path(), count, ("-j", "2", "--handler", true)),
        "`xargs -P2 -n1`, not durable": partial(spawner_rate, ["xargs", "-P2", "-n1", true], count),
    }
    if shutil.which("parallel") and "GNU" in output_of(["parallel", "--version"]):
        contenders["GNU parallel"] = partial(spawner_rate, ["parallel", "-j2", true], count // 10)
    found = run.in_turn(contenders, 3)
    ours = found.pop("reliq")
    for peer, theirs in found.items():
        least = 0.55 if "xargs" in peer else None
        yield rates("Worker, `-j 2 --handler /bin/true`", ours, peer, theirs, least)
