"""The full run: PYTHONPATH=tests python -m torture. It exits 1 if a guarantee was breached."""

import argparse
import math
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

from support.disk import small_disk
from support.postgres import Cluster
from torture import shim
from torture.processes import missing_support
from torture.stores import Postgres, Sqlite
from torture.trial import Trial
from torture.workload import HANDLED

# A call costs several times as much on PostgreSQL, whose driver is slow to import.
SHARES = {"sqlite": 9, "postgres": 1}
_FAULTS_PER_TRIAL = 1000
_KINDS = {"SIGKILL", "SIGTERM", "SIGSTOP", "killed guardian", "no descriptors", "no processes"}
_KINDS |= {"cancel", "replay", "outage"}
_QUEUES = {*HANDLED, "children", "scripts", "answers", "schedule/every-tick"}


def main():
    parser = argparse.ArgumentParser(prog="torture", description=__doc__)
    parser.add_argument("--faults", type=int, default=10_000, help="in total (default 10,000)")
    parser.add_argument("--seed", type=int, default=1, help="of the first trial (default 1)")
    parser.add_argument("--backend", choices=SHARES, nargs="+", default=list(SHARES))
    options = parser.parse_args()
    if reason := missing_support():
        parser.exit(2, f"torture: {reason}\n")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    per_share = options.faults / sum(SHARES[backend] for backend in options.backend)
    started, totals = time.monotonic(), []
    with tempfile.TemporaryDirectory(prefix="reliq-torture-") as tools:
        shim_library = shim.build(Path(tools))
        for backend in options.backend:
            total, wanted = Total(backend), math.ceil(per_share * SHARES[backend])
            trials = math.ceil(wanted / _FAULTS_PER_TRIAL)
            for seed in range(options.seed, options.seed + trials):
                total.add(*run(backend, math.ceil(wanted / trials), seed, shim_library))
            totals.append(total)
    for total in totals:
        total.report()
    faults, breached = sum(t.faults.total() for t in totals), sum(t.breached for t in totals)
    ending = f"{breached} trials BREACHED a guarantee" if breached else "every guarantee held"
    print(f"{faults:,} faults in {time.monotonic() - started:.0f} s: {ending}")
    return 1 if breached or any(total.untried() for total in totals) else 0


def run(backend, faults, seed, shim_library):
    folder, started = Path(tempfile.mkdtemp(prefix="reliq-torture-")).resolve(), time.monotonic()
    with ExitStack() as stack:
        if backend == "sqlite":
            store = Sqlite(stack.enter_context(small_disk(folder / "disk")))
        else:
            store = Postgres(stack.enter_context(Cluster()))
        trial = stack.enter_context(Trial(store, folder, seed, shim_library))
        trial.storm(faults)
        breaches = trial.verdict()
        if breaches:
            log = store.rows("SELECT * FROM reliq_view_log ORDER BY seq")
            (folder / "log").write_text("".join(f"{entry}\n" for entry in log))
            (folder / "calls").write_text("".join(f"{call}\n" for call in trial.evidence.calls))
    took = f"{trial.launcher.delivered():,} faults in {time.monotonic() - started:.0f} s"
    print(f"{backend}, seed {seed}: {took}", flush=True)
    for guarantee, seen in breaches.items():
        print(f"  BREACHED {len(seen)} times: {guarantee}", *seen[:5], sep="\n    ")
    if breaches:
        print(f"  the ledger, the calls and the store's log are in {folder}", flush=True)
    else:
        shutil.rmtree(folder)
    return trial, breaches


class Total:
    """Of one backend's trials."""

    def __init__(self, backend):
        self._backend, self.breached = backend, 0
        self.faults, self._tallies = Counter(), defaultdict(Counter)
        self._verbs, self._succeeded = set(), set()

    def add(self, trial, breaches):
        seen, tallies = trial.evidence, self._tallies
        self.breached += bool(breaches)
        self.faults += trial.launcher.faults
        outcomes = {True: "committed", False: "rolled back", None: "unknown"}
        tallies["calls"].update(f"exit {told.status}" for _, told in seen.calls)
        tallies["messages"].update(m.queue.partition("/")[0] for m in seen.messages)
        tallies["failed attempts"].update(fault for _, fault, _ in seen.failures)
        tallies["ledger lines"].update(note.event for note in seen.notes)
        tallies["transactions"].update(outcomes[tx.committed] for tx in seen.transactions)
        tallies["outbox transactions"].update(outcomes[tx.committed] for tx in seen.inserted)
        tallies["scripts"].update(script.kind for script in seen.scripts)
        self._verbs |= {verb for verb, _ in seen.calls}
        self._succeeded |= {verb for verb, told in seen.calls if told.status == 0}
        self._succeeded |= {m.queue for m in seen.messages if m.state == "done"}

    def untried(self):
        """What never happened or never succeeded. Its guarantees hold only for want of a trial."""
        kinds = _KINDS | ({"power loss"} if self._backend == "sqlite" else set())
        kinds -= {kind for kind, _ in self.faults}
        return sorted(kinds | (self._verbs | _QUEUES) - self._succeeded - {"doctor"})

    def report(self):
        print(f"{self._backend}: {self.faults.total():,} faults")
        by_kind = defaultdict(Counter)
        for (kind, victim), count in self.faults.most_common():
            by_kind[kind][victim] = count
        for heading, tallies in (("faults", by_kind), ("work", self._tallies)):
            print(f"  {heading}")
            for title, tally in tallies.items():
                parts = ", ".join(f"{name}: {count:,}" for name, count in tally.most_common())
                print(f"    {tally.total():,} {title} ({parts})")
        if untried := self.untried():
            print(f"  TOO SHORT to try: {', '.join(untried)}")


sys.exit(main())
