"""The full run: PYTHONPATH=tests python -m torture. It exits 1 if a guarantee was breached."""

import argparse
import json
import math
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from string import digits

from support.disk import small_disk
from support.postgres import Cluster
from torture import shim, upgrade
from torture.processes import missing_support
from torture.spawner import Spawner
from torture.stores import Postgres, Sqlite
from torture.trial import Trial
from torture.workload import HANDLED

# On PostgreSQL each call in a handler costs several times as much, as its driver is slow to import.
SHARES = {"sqlite": 4, "postgres": 1}
_FAULTS_PER_TRIAL = 1000
_KINDS = {"SIGKILL", "SIGTERM", "SIGSTOP", "killed guardian", "no descriptors", "no processes"}
_KINDS |= {"cancel", "replay", "outage", "power loss"}
_QUEUES = {*HANDLED, "children", "scripts", "answers", "schedule/every-tick", "reliq/notices"}


def main():
    parser = argparse.ArgumentParser(prog="torture", description=__doc__)
    parser.add_argument("--faults", type=int, default=10_000, help="in total (default 10,000)")
    parser.add_argument("--seed", type=int, default=1, help="of the first trial (default 1)")
    parser.add_argument("--backend", choices=SHARES, nargs="+", default=list(SHARES))
    parser.add_argument(
        "--jobs", type=int, default=3, help="trials at once, as each mostly waits (default 3)"
    )
    options = parser.parse_args()
    if reason := missing_support():
        parser.exit(2, f"torture: {reason}\n")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    per_share = options.faults / sum(SHARES[backend] for backend in options.backend)
    started, totals = time.monotonic(), {backend: Total(backend) for backend in options.backend}
    with tempfile.TemporaryDirectory(prefix="reliq-torture-") as tools:
        shim_library, release = shim.build(Path(tools)), upgrade.unpack(Path(tools))
        if not release:
            parser.exit(2, f"torture: it needs the git history, back to {upgrade.RELEASE}\n")
        plan = []
        for backend in options.backend:
            wanted = math.ceil(per_share * SHARES[backend])
            trials = math.ceil(wanted / _FAULTS_PER_TRIAL)
            plan += [
                (number / trials, backend, math.ceil(wanted / trials), options.seed + number)
                for number in range(trials)
            ]
        with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
            # The backends take turns, so that a run which is cut short has tried both.
            trials = [(*trial, shim_library, release) for _, *trial in sorted(plan)]
            for (backend, *_), result in zip(trials, pool.imap(_run, trials), strict=True):
                totals[backend].add(*result)
    totals = totals.values()
    for total in totals:
        total.report()
    faults, breached = sum(t.faults.total() for t in totals), sum(t.breached for t in totals)
    ending = f"{breached} trials BREACHED a guarantee" if breached else "every guarantee held"
    print(f"{faults:,} faults in {time.monotonic() - started:.0f} s: {ending}")
    return 1 if breached or any(total.untried() for total in totals) else 0


def _run(plan):
    backend, faults, seed, shim_library, release = plan
    folder = Path(tempfile.mkdtemp(prefix="reliq-torture-")).resolve()
    started, cpu_before = time.monotonic(), _cpu_seconds()
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk(folder / "disk"))
        is_sqlite = backend == "sqlite"
        store = Sqlite(disk) if is_sqlite else Postgres(disk, stack.enter_context(Cluster()))
        spawner = stack.enter_context(Spawner(store, folder, shim_library))
        trial = stack.enter_context(Trial(spawner, seed))
        try:
            if not (breaches := trial.upgrade_from(release)):
                trial.storm(faults)
                breaches = trial.verdict()
        except Exception:  # A call that hangs or never succeeds, or a fault of the harness.
            breaches = {"the trial runs to its end": [traceback.format_exc()]}
        if breaches:
            keep_evidence(trial, breaches, folder)
    took = f"{time.monotonic() - started:.0f} s, and {_cpu_seconds() - cpu_before:.0f} s of CPU"
    print(f"{backend}, seed {seed}: {trial.launcher.delivered():,} faults in {took}", flush=True)
    for guarantee, seen in breaches.items():
        print(f"  BREACHED {len(seen)} times: {guarantee}", *seen[:5], sep="\n    ")
    if breaches:
        print(f"  the ledger, the calls and the store are in {folder}", flush=True)
    else:
        shutil.rmtree(folder)
    return trial.evidence, trial.launcher.faults, trial.launcher.lost, breaches


def _cpu_seconds():
    """Less that of processes which outlived their parents."""
    return sum(os.times()[:4])


def keep_evidence(trial, breaches, folder):
    """`torture.checker.check` can judge the pickle again."""
    (folder / "breaches.json").write_text(json.dumps(breaches, indent=1))
    (folder / "evidence.pickle").write_bytes(pickle.dumps(trial.evidence))
    (folder / "calls").write_text("".join(f"{line}\n" for line in trial.launcher.diary))
    trial.launcher.kill_all()
    trial.store.save(folder / "store")
    with suppress(*trial.store.ERRORS):
        log = trial.store.rows("SELECT * FROM reliq_view_log ORDER BY seq")
        (folder / "log").write_text("".join(f"{entry}\n" for entry in log))


class Total:
    """Of one backend's trials."""

    def __init__(self, backend):
        self._backend, self.breached = backend, 0
        self.faults, self._tallies = Counter(), defaultdict(Counter)
        self._verbs, self._succeeded = set(), set()

    def add(self, seen, faults, lost, breaches):
        tallies = self._tallies
        self.breached += bool(breaches)
        self.faults += faults
        outcomes = {True: "committed", False: "rolled back", None: "unknown"}
        tallies["calls"].update(f"exit {told.status}" for _, told in seen.calls)
        tallies["messages"].update(m.queue.partition("/")[0].rstrip(digits) for m in seen.messages)
        tallies["failed attempts"].update(fault for _, fault, _ in seen.failures)
        tallies["ledger lines"].update(note.event for note in seen.notes)
        tallies["transactions"].update(outcomes[tx.committed] for tx in seen.transactions)
        tallies["outbox transactions"].update(outcomes[tx.committed] for tx in seen.inserted)
        tallies["scripts"].update(script.kind for script in seen.scripts)
        tallies["notices"].update(work.cause for work in seen.alerting)
        tallies["answers"].update(f"exit {answer.told.status}" for answer in seen.answers)
        tallies["losses in power cuts"].update(lost)
        self._verbs |= {verb for verb, _ in seen.calls}
        self._succeeded |= {verb for verb, told in seen.calls if told.status == 0}
        self._succeeded |= {m.queue for m in seen.messages if m.state == "done"}

    def untried(self):
        """What never happened or never succeeded. Its guarantees hold only for want of a trial."""
        kinds = _KINDS - {kind for kind, _ in self.faults}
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
