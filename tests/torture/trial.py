"""One trial: set a store up, storm it, let it settle, and gather the evidence."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random

from support.command import wait_until
from torture import processes
from torture.checker import check
from torture.evidence import Evidence, Note, Stored
from torture.faults import PAST_A_LEASE, Launcher
from torture.workload import WORKER, Caller

_CALLERS, _WORKERS = 4, 2
_DANGER = 0.65
_KILLS_BETWEEN_OUTAGES = 120
_OPEN = "SELECT tx FROM reliq_view_transactions WHERE finished_at IS NULL"
_COMMANDS_LEFT = "SELECT 1 FROM reliq_view_messages WHERE queue = 'default' AND finished_at IS NULL"


class Trial:
    """The seed fixes each caller's choices and delays; how they interleave is up to the machine."""

    def __init__(self, store, folder, seed):
        self._store, self._folder, self._seed = store, folder, seed
        self.evidence = Evidence()
        self.launcher = Launcher(store, folder, self.evidence)

    def __enter__(self):
        shutil.copytree(Path(__file__).with_name("handlers"), self._folder, dirs_exist_ok=True)
        self.launcher.ledger.touch()
        self._must("apply", "queues.toml")
        self._store.rows("CREATE TABLE books (name TEXT)")
        return self

    def __exit__(self, *_):
        for pid in processes.marked(self.launcher.mark):
            processes.kill_marked(pid, self.launcher.mark)

    def _must(self, *args):
        told = self.launcher(*args)
        assert told.status == 0, (args, told)

    def caller(self, name, danger=0.0):
        return Caller(self.launcher, self.evidence, Random(f"{self._seed} {name}"), danger)

    def storm(self, kills):
        """Until so many SIGKILLs have hit, with every kind of outage on the way."""
        for queue in ("source", "manual", "exact-python"):
            self.caller(queue).send(queue, ["fine"] * (10 + kills // 5))
        is_over = threading.Event()

        def repeat(act):
            try:
                while not is_over.is_set():
                    act()
            finally:
                is_over.set()

        def wait_for(count):
            while self.launcher.kills.total() < count and not is_over.wait(0.05):
                pass

        acts = [self.caller(f"caller {n}", _DANGER).act for n in range(_CALLERS)]
        acts += [self.caller(f"worker {n}", _DANGER).work for n in range(_WORKERS)]
        outages = list(self._store.outages) * max(1, kills // _KILLS_BETWEEN_OUTAGES // 2)
        with ThreadPoolExecutor(len(acts)) as pool:
            threads = [pool.submit(repeat, act) for act in acts]
            try:
                for number, outage in enumerate(outages, 1):
                    wait_for(kills * number / (len(outages) + 1))
                    self._suffer(outage)
                wait_for(kills)
            finally:
                is_over.set()
        for thread in threads:
            thread.result()

    def _suffer(self, outage):
        with self._store.outages[outage](self.launcher.running):
            self.launcher.count(self.launcher.other_faults, outage)
            time.sleep(PAST_A_LEASE)

    def verdict(self, exit_patience=30):
        """Lets a worker finish what is left, in peace, and returns the breaches."""
        seen, rows, mark = self.evidence, self._store.rows, self.launcher.mark

        def has_settled():
            # It exits 1 if a message dies meanwhile, as the at-most-once ones may.
            told = self.launcher(*WORKER, "-j", "8", "--until-empty")
            assert told.status in (0, 1), told
            return not (rows(_OPEN) or rows(_COMMANDS_LEFT))

        for (abandoned,) in rows(_OPEN):
            self.launcher("rollback", abandoned)  # Refused if it has an owner: then it expires.
        wait_until(has_settled)
        with suppress(AssertionError):
            wait_until(lambda: not processes.marked(mark), exit_patience)
        seen.left_behind = [processes.command_line(pid) for pid in processes.marked(mark)]
        seen.doctor = self.launcher("doctor")
        seen.notes = [Note(*line.split()) for line in self.launcher.ledger.read_text().splitlines()]
        messages = rows("SELECT id, queue, state, body, headers FROM reliq_view_messages")
        seen.messages = [
            Stored(id, queue, state, (body or "").partition(" ")[0], headers)
            for id, queue, state, body, headers in messages
        ]
        seen.books = [name for (name,) in rows("SELECT name FROM books")]
        successes = rows("SELECT task FROM reliq_view_task_runs WHERE outcome = 'succeeded'")
        seen.task_successes = [task for (task,) in successes]
        return check(seen)
