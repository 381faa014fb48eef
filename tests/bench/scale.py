"""How a large store behaves.

Prints a Markdown table of each figure beside its target, and exits 1 if one is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

from tabulate import tabulate

from bench import serving
from reliq_store import Store
from reliq_store.model.outcomes import FAILED, Outcome
from reliq_store.queue.settle import settle

RELIQ = Path(sys.executable).with_name("reliq")
BODY = {"to": "someone@example.com", "text": "x" * 60}
MOST_MEGABYTES = 150
MOST_SLOWDOWN = 2
LONGEST_WAIT_SECONDS = 1
RUNS = 5
SMALL = 10_000
# A child's peak starts at its parent's, so a small parent goes between.
REPORT_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def argv_of(store, *arguments):
    return [RELIQ, "--db", store, "--quiet", *arguments]


def start(store, *arguments):
    return subprocess.Popen(argv_of(store, *arguments), stdout=subprocess.DEVNULL)


def seconds_of(store, *arguments):
    started = time.monotonic()
    subprocess.run(argv_of(store, *arguments), stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


def run(store, *arguments):
    """Seconds, and the peak resident megabytes."""
    started = time.monotonic()
    peak = subprocess.check_output([sys.executable, "-c", REPORT_PEAK, *argv_of(store, *arguments)])
    unit = 1 if sys.platform == "darwin" else 1024
    return time.monotonic() - started, int(peak) * unit / 1e6


def memory(label, store, *arguments):
    seconds, peak = run(store, *arguments)
    figure = f"{peak:.0f} MB, in {seconds:.1f} s"
    return f"{label}: peak memory", figure, f"under {MOST_MEGABYTES} MB", peak < MOST_MEGABYTES


def slowdown(state, full, empty, *arguments):
    pairs = [(seconds_of(full, *arguments), seconds_of(empty, *arguments)) for _ in range(RUNS)]
    slow, quick = map(statistics.median, zip(*pairs, strict=True))
    figure = f"{slow / quick:.2f}x ({slow * 1000:.0f} ms against {quick * 1000:.0f})"
    label = f"`{' '.join(arguments)}`, all {state}: against an empty store"
    return label, figure, f"at most {MOST_SLOWDOWN}x", slow <= MOST_SLOWDOWN * quick


def longest_wait(store, *arguments):
    longest, started = 0, time.monotonic()
    with Store.open(store) as writer, start(store, *arguments) as process:
        while process.poll() is None:
            before = time.monotonic()
            writer.enqueue("bystander", b"x")
            longest = max(longest, time.monotonic() - before)
            time.sleep(0.01)
    if process.returncode:
        sys.exit(f"reliq {arguments[0]} failed")
    figure = f"{longest:.2f} s, in {time.monotonic() - started:.1f} s"
    label = f"`{arguments[0]}` of all: another writer's longest wait"
    return label, figure, f"at most {LONGEST_WAIT_SECONDS} s", longest <= LONGEST_WAIT_SECONDS


def fail_all(store, count):
    """Leaves each dead, with an attempt and its log, as an outage would."""

    def outcome(message):
        stderr = f"order {message.id}: could not connect to the server\n".encode()
        return Outcome(FAILED, "exit:7", stderr=stderr, final=True)

    def fail(change, ids):
        settle(change, [(message, outcome(message)) for message in change.locked(ids)])

    with Store.open(store) as opened:
        while messages := opened.receive("work", limit=1000):
            opened._database.write(fail, [message.id for message in messages])
        require(opened, count, "dead")


def require(store, count, state):
    if store.count("work", state=state) != count:
        sys.exit(f"not all {count} messages are {state}")


def write_inputs(folder, count):
    item, row = json.dumps(BODY), ",".join(BODY.values())
    layouts = {
        "jsonl": ("", item + "\n", item),
        "json": ("[", item + ",", item + "]"),
        "csv": (",".join(BODY) + "\n", row + "\n", row),
    }
    for form, (opening, each, last) in layouts.items():
        with open(folder / f"input.{form}", "w") as file:
            file.write(opening)
            file.writelines(each for _ in range(count - 1))
            file.write(last)
    return list(layouts)


def measure(folder, count):
    full, empty, export = folder / "full.db", folder / "empty.db", folder / "export.jsonl"
    Store.open(empty).close()
    for form in write_inputs(folder, count):
        full.unlink(missing_ok=True)
        source = ("--each", form, "--file", folder / f"input.{form}")
        yield memory(f"`enqueue --each {form}`", full, "enqueue", "work", *source)
    for state in ("ready", "dead"):
        if state == "dead":
            fail_all(full, count)
        yield slowdown(state, full, empty, "status")
        yield slowdown(state, full, empty, "list", "--limit", "20")
    for form in ("table", "json"):
        yield memory(f"`list --format {form}`", full, "list", "--format", form)
    yield memory("`export`", full, "export", export)
    yield memory("`import`", folder / "copy.db", "import", export)
    with Store.open(full) as store, Store.open(folder / "copy.db") as copy:
        yield longest_wait(full, "replay", "--all")
        require(store, count, "ready")
        require(copy, count, "dead")
        yield longest_wait(folder / "copy.db", "prune", "--state", "dead")
        require(copy, 0, "dead")


def make_dead(store, count):
    with Store.open(store) as opened:
        opened.enqueue_many("work", [json.dumps(BODY)] * count)
    fail_all(store, count)
    serving.add_jobs(store)
    return store


def measure_console(folder, count):
    yield serving.slowest_page(make_dead(folder / "small.db", SMALL), SMALL, 0.1)
    large = make_dead(folder / "large.db", count)
    yield serving.slowest_page(large, count, 0.5)
    yield from serving.large_messages(folder / "messages.db")
    yield from serving.beside_tabs(large)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    count = parser.parse_args().messages
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for result in chain(measure(Path(folder), count), measure_console(Path(folder), count)):
            print(*result[:2], sep=": ", file=sys.stderr)
            results.append(result)
    rows = [(*result[:3], "yes" if result[3] else "NO") for result in results]
    print(tabulate(rows, (f"With {count:,} messages", "Measured", "Target", "Met"), "github"))
    sys.exit(not all(result[3] for result in results))


if __name__ == "__main__":
    main()
