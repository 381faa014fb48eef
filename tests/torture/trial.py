"""One trial: set a store up, storm it, let it settle, and gather the evidence."""

import itertools
import math
import shlex
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from random import Random
from string import Template

from support.command import wait_until
from torture import faults, processes
from torture.checker import check
from torture.evidence import Evidence, Stored
from torture.launcher import Launcher
from torture.receiver import receiver
from torture.shim import Shim
from torture.workload import Caller

_CALLERS, _WORKERS = 5, 2
_DANGER = 0.8
_FAULTS_BETWEEN_OUTAGES = 400
_FAULTS_BETWEEN_POWER_LOSSES = 50
_SCHEDULES = {
    "every-tick": (
        "--missed",
        "all",
        "--overlap",
        "allow",
        "--retries",
        "forever",
        "--",
        "./tick.sh",
    ),
    "one-at-a-time": ("--overlap", "skip", "--", "./tick.sh", "1.2"),
}
_OPEN = "SELECT tx, session FROM reliq_view_transactions WHERE finished_at IS NULL"
_UNFINISHED = f"""
    SELECT 'message ' || id || ' of ' || queue || ' is ' || state FROM reliq_view_messages
    WHERE finished_at IS NULL AND queue NOT IN ('source', 'manual', 'sent', 'replies', 'answers')
    UNION ALL SELECT 'row ' || id || ' is in the outbox' FROM reliq_outbox
    UNION ALL SELECT tx || ' is open' FROM ({_OPEN}) AS open"""


class Trial:
    """The seed fixes each caller's choices and delays; how they interleave is up to the machine."""

    def __init__(self, store, folder, seed, shim_library, lease=faults.LEASE):
        self.store, self._folder, self._seed = store, folder, seed
        self.evidence, self.rng = Evidence(), Random(seed)
        shim = Shim(shim_library, folder / "shim")
        self.launcher = Launcher(store, folder, self.evidence, shim, lease)
        self._has_schedules = False
        self._stack = ExitStack()

    def __enter__(self):
        shutil.copytree(Path(__file__).with_name("handlers"), self._folder, dirs_exist_ok=True)
        url = self._stack.enter_context(receiver(self.launcher.note))
        queues = self._folder / "queues.toml"
        template = Template(queues.read_text())
        queues.write_text(template.substitute(URL=url, PYTHON=shlex.quote(sys.executable)))
        self._must("apply", "queues.toml")
        self.store.rows("CREATE TABLE books (name TEXT)")
        return self

    def __exit__(self, *_):
        with self._stack:
            self.launcher.kill_all()

    def _must(self, *args, **options):
        told = self.launcher(*args, **options)
        assert told.status == 0, (args, told)

    def caller(self, name, danger=0.0):
        return Caller(self.launcher, self.evidence, Random(f"{self._seed} {name}"), danger)

    def start_schedule(self, name):
        self._must("schedule", "set", name, "every 1s", *_SCHEDULES[name])
        self._has_schedules = True

    def storm(self, count):
        """Until so many faults have been delivered, with every kind of outage on the way."""
        for queue in ("source", "manual", "exact-python"):
            self.caller(queue).send(queue, ["fine"] * (10 + count // 10))
        is_over = threading.Event()

        def repeat(act):
            try:
                while not is_over.is_set():
                    act()
            finally:
                is_over.set()

        def wait_for(count):
            while self.launcher.delivered() < count and not is_over.wait(0.05):
                pass

        acts = [self.caller(f"caller {n}", _DANGER).act for n in range(_CALLERS)]
        acts += [self.caller(f"worker {n}", _DANGER).work for n in range(_WORKERS)]
        with ThreadPoolExecutor(len(acts)) as pool:
            threads = [pool.submit(repeat, act) for act in acts]
            try:
                for due, event in sorted(self._events(count), key=lambda each: each[0]):
                    wait_for(due)
                    if not is_over.is_set():
                        event()
                wait_for(count)
            finally:
                is_over.set()
        for thread in threads:
            thread.result()

    def _events(self, count):
        """What befalls the whole store, each with the number of faults after which it is due."""
        for name in _SCHEDULES:
            yield 0, partial(self.start_schedule, name)
        outages = max(len(self.store.outages), count // _FAULTS_BETWEEN_OUTAGES)
        for number, outage in zip(range(1, outages + 1), itertools.cycle(self.store.outages)):
            yield count * number / (outages + 1), partial(self._suffer, outage)
        if self.store.can_lose_power:
            for due in range(
                _FAULTS_BETWEEN_POWER_LOSSES // 2, count, _FAULTS_BETWEEN_POWER_LOSSES
            ):
                yield due, partial(faults.fail_power, self.launcher, self.rng)

    def _suffer(self, outage):
        with self.store.outages[outage](self.launcher.running):
            self.launcher.count("outage", outage)
            time.sleep(faults.PAST_A_LEASE)

    def verdict(self, exit_patience=30, asks_doctor=True):
        """Lets a worker finish what is left, in peace, and returns the breaches."""
        self._settle()
        seen, rows, mark = self.evidence, self.store.rows, self.launcher.mark
        with suppress(AssertionError):
            wait_until(lambda: not processes.marked(mark), exit_patience)
        seen.left_behind = [processes.command_line(pid) for pid in processes.marked(mark)]
        seen.doctor = self.launcher("doctor") if asks_doctor else None
        seen.notes = self.launcher.notes()
        messages = rows("SELECT id, queue, state, body, headers, attempts FROM reliq_view_messages")
        seen.messages = [
            Stored(id, queue, state, (body or "").partition(" ")[0], *rest)
            for id, queue, state, body, *rest in messages
        ]
        failed = "FROM reliq_view_attempts WHERE fault IS NOT NULL"
        seen.failures = rows(f"SELECT message_id, fault, stderr {failed}")
        seen.books = [name for (name,) in rows("SELECT name FROM books")]
        successes = rows("SELECT task FROM reliq_view_task_runs WHERE outcome = 'succeeded'")
        seen.task_successes = [task for (task,) in successes]
        return check(seen)

    def _fire_a_last_tick(self):
        """So that a schedule which has stopped firing leaves a gap."""
        due = math.ceil(time.time())
        wait_until(lambda: time.time() > due)
        told = self.launcher("worker", "schedule/every-tick", "--drain", *self.launcher.leased)
        assert told.status in (0, 1), told
        self.launcher.note("due", "every-tick", due)

    def _settle(self):
        options = ("-j", "8", "--until-empty", "--max-time", "120")

        def has_settled():
            # It exits 1 if a message dies meanwhile, as the at-most-once ones may.
            told = self.launcher("worker", *options, *self.launcher.leased)
            assert told.status in (0, 1, 75), told
            self.evidence.unfinished = [what for (what,) in self.store.rows(_UNFINISHED)]
            return not self.evidence.unfinished

        if self._has_schedules:
            self._fire_a_last_tick()
            self._must("schedule", "pause", "*")
        for tx, session in self.store.rows(_OPEN):
            # Refused if it has an owner: then it expires.
            self.launcher(*(("session", "close", session) if session else ("rollback", tx)))
        give_up_at = time.monotonic() + 120
        while not has_settled() and time.monotonic() < give_up_at:
            time.sleep(0.2)
