"""Runs reliq beside its peers, and prints a Markdown table of medians and ratios."""

import argparse
import os
import platform
import sqlite3
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from tabulate import tabulate

from bench import (
    draining,
    enqueueing,
    foreground,
    histories,
    idling,
    inputs,
    locking,
    long_lived,
    migrating,
    neighbours,
    notifying,
    outbox,
    repairing,
    scheduling,
    scripting,
    scripts,
    url_calls,
    variables,
)
from bench.measuring import Run

ROWS = {
    "start": scripting.start,
    "reading": scripting.reading,
    "enqueue": enqueueing.one_at_a_time,
    "bulk": enqueueing.in_bulk,
    "outbox": outbox.to_messages,
    "worker": draining.python_handler,
    "crowded": draining.crowded,
    "commands": draining.commands,
    "retry": foreground.retry,
    "variables": variables.sharing,
    "prefix": foreground.beside_the_release,
    "pipe": foreground.through_retry,
    "map": foreground.map_rate,
    "map-batches": foreground.map_batches,
    "map-results": foreground.map_results,
    "map-memory": foreground.map_memory,
    "stream": long_lived.stream_handler,
    "async": long_lived.async_calls,
    "selecting": repairing.selecting,
    "triage": repairing.triage,
    "step": scripts.step_command,
    "steps": scripts.python_steps,
    "resume": scripts.resuming,
    "input": inputs.many_files,
    "graphs": scripts.large_changes,
    "suspended": scripts.suspended,
    "lock": locking.free,
    "handover": locking.handover,
    "lock-crowd": locking.crowd,
    "idle": idling.idle,
    "schedules": scheduling.schedules,
    "deaths": notifying.deaths,
    "notice": notifying.latency,
    "label": histories.label,
    "history": histories.overview,
    "queues": neighbours.idle_queues,
    "largest": neighbours.largest_enqueue,
    "migrating": migrating.growth,
    "url": url_calls.waiting_calls,
}
HEADERS = ("Work", "reliq", "Beside", "Ratio", "Target", "Met")
PEERS = ("simplebroker", "huey", "persist-queue", "dbos")


def parse_arguments():
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--quick", action="store_true", help="a tenth of the work, in one round")
    parser.add_argument("--folder", help="on the disk to measure (default: here)", default=".")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)}")
    return options


def setting():
    peers = ", ".join(f"{peer} {version(peer)}" for peer in PEERS)
    return (
        f"{platform.system()} on {os.cpu_count()} {platform.machine()} cores, Python "
        f"{platform.python_version()}, SQLite {sqlite3.sqlite_version}; {peers}."
    )


def main():
    options = parse_arguments()
    results = []
    for name in options.rows or ROWS:
        # Not in TMPDIR, which may be in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(prefix=".bench-", dir=options.folder) as folder:
            for result in ROWS[name](Run(Path(folder).resolve(), options.quick)):
                print(*filter(None, result), sep=" | ", file=sys.stderr)
                results.append(result)
    print(tabulate(results, HEADERS, "github", disable_numparse=True), setting(), sep="\n\n")


main()
