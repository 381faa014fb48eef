"""The full run: PYTHONPATH=tests python -m torture. It exits 1 if a guarantee was breached."""

import argparse
import math
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from support.disk import small_disk
from support.postgres import Cluster
from torture.checker import unexercised
from torture.processes import missing_support
from torture.stores import Postgres, Sqlite
from torture.trial import Trial
from torture.workload import HANDLED

# A call costs several times as much on PostgreSQL, whose driver is slow to import.
SHARES = {"sqlite": 3, "postgres": 1}


def main():
    parser = argparse.ArgumentParser(prog="torture", description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="in total (default 1000)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--backend", choices=SHARES, nargs="+", default=list(SHARES))
    options = parser.parse_args()
    if reason := missing_support():
        parser.exit(2, f"torture: {reason}\n")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    per_share = options.kills / sum(SHARES[backend] for backend in options.backend)
    held = [
        run(each, math.ceil(per_share * SHARES[each]), options.seed) for each in options.backend
    ]
    return 0 if all(held) else 1


def run(backend, kills, seed):
    print(f"{backend}: {kills} kills, seed {seed}", flush=True)
    folder, started = Path(tempfile.mkdtemp(prefix="reliq-torture-")).resolve(), time.monotonic()
    with ExitStack() as stack:
        if backend == "sqlite":
            disk = stack.enter_context(small_disk(folder / "disk"))
            print(f"  the full disk is {disk.description}", flush=True)
            store = Sqlite(disk)
        else:
            store = Postgres(stack.enter_context(Cluster()))
        trial = stack.enter_context(Trial(store, folder, seed))
        trial.storm(kills)
        breaches = trial.verdict()
        if untried := unexercised(trial.evidence, HANDLED):
            breaches["every verb and queue succeeds at times"] = untried
        if breaches:
            log = store.rows("SELECT * FROM reliq_view_log ORDER BY seq")
            (folder / "log").write_text("".join(f"{entry}\n" for entry in log))
    report(trial)
    for guarantee, seen in breaches.items():
        print(f"  BREACHED {len(seen)} times: {guarantee}", *seen[:5], sep="\n    ")
    if breaches:
        print(f"  the ledger and the store's log are in {folder}")
    else:
        print(f"  every guarantee held ({time.monotonic() - started:.0f} s)", flush=True)
        shutil.rmtree(folder)
    return not breaches


def report(trial):
    seen = trial.evidence
    outcomes = {True: "committed", False: "rolled back", None: "unknown"}
    tallies = {
        "SIGKILLs": trial.launcher.kills,
        "other faults": trial.launcher.other_faults,
        "calls": Counter(f"exit {told.status}" for _, told in seen.calls),
        "messages": Counter(message.queue for message in seen.messages),
        "ledger lines": Counter(note.event for note in seen.notes),
        "transactions": Counter(outcomes[tx.committed] for tx in seen.transactions),
    }
    for title, tally in tallies.items():
        parts = ", ".join(f"{name}: {count}" for name, count in tally.most_common())
        print(f"  {tally.total()} {title} ({parts})")
    print(f"  {len(seen.task_successes)} tasks done")


sys.exit(main())
