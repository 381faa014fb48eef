"""Starts the processes of a trial, and keeps what they were told."""

import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager

from support.command import BIN, wait_until
from torture import processes
from torture.evidence import Note
from torture.shim import Shim
from torture.spawner import LONGEST_CALL

_NOT_CALLERS = ("worker", "handler or command")


class Launcher:
    def __init__(self, spawner, evidence, lease, env):
        self._spawner, self._env = spawner, env
        self.store, self.folder = spawner.store, spawner.folder
        self.shim = Shim(self.folder / "shim", self.store)
        self.notify_url = None  # of the trial's own receiver
        self.leased = ("--lease", str(lease))
        self._evidence = evidence
        self._ledger = Ledger(self.folder / "ledger")
        self.note, self.notes, self.noted = self._ledger.add, self._ledger.notes, self._ledger.noted
        self._command = self.folder / "bin" / "reliq"
        self._command.parent.mkdir()
        self.install(BIN / "reliq")
        self.mark = f"TORTURE_LEDGER={self._ledger.path}"
        self.starting = threading.Lock()  # Nothing starts while another thread holds it.
        self._counting = threading.Lock()
        self.running = {self._spawner}
        self.faults = Counter()  # those that were delivered, by kind and victim
        self.lost = Counter()  # what power losses took
        self.outage_ends_at = 0.0
        self.diary = []  # each call and fault with its time, for whoever looks into a breach

    def install(self, command):
        """In place of the last, as stored commands keep their PATH."""
        self._command.unlink(missing_ok=True)
        self._command.symlink_to(command)
        self._is_todays = command == BIN / "reliq"

    def __call__(self, *args, **options):
        """Runs the command to its end, in peace."""
        with self.started(*args, **options) as call:
            call.wait()
        return call.told

    @contextmanager
    def started(self, *args, warm=True, **options):
        """The command runs until it ends or the block does."""
        is_warm = warm and self._is_todays
        began_at = time.time()
        with self.program([self._command, *args], is_warm=is_warm, **options) as call:
            yield call
        self._evidence.calls.append((call.verb, call.told))
        self.diary.append((began_at, time.time(), call.pid, args, options.get("fuse"), call.told))

    def application(self, argv):
        """Runs another program that uses the store's database."""
        with self.program(argv) as call:
            call.wait()
        return call.told

    @contextmanager
    def program(self, argv, input="", env=None, is_warm=False, fuse=None):
        """A `fuse` is a signal, and at which of its writes, syncs and the like it gets it."""
        with self.starting:
            call = self._spawner.spawn(argv, input, self._env | (env or {}), is_warm, fuse)
            self.running.add(call)
        try:
            yield call
        finally:
            self.running.remove(call)
            call.end()

    def survivors(self):
        return [pid for pid in processes.marked(self.mark) if pid != self._spawner.pid]

    def kill_all(self):
        def are_gone():
            alive = self.survivors()
            for pid in alive:
                processes.kill_marked(pid, self.mark)
            time.sleep(0.01)
            return not alive

        # Thrice, as a process shows no environment in the midst of an exec.
        wait_until(lambda: all(are_gone() for _ in range(3)), LONGEST_CALL)

    def count(self, kind, victim):
        with self._counting:
            self.faults[kind, victim] += 1
            self.diary.append((time.time(), kind, victim))

    def delivered(self):
        with self._counting:
            return self.faults.total()

    def share_of(self, kind, victim):
        with self._counting:
            return self.faults[kind, victim] / max(1, self.faults.total())

    def share_of_callers(self):
        with self._counting:
            others = sum(n for (_, victim), n in self.faults.items() if victim in _NOT_CALLERS)
            return 1 - others / max(1, self.faults.total())


class Ledger:
    def __init__(self, path):
        self.path, self._reading = path, threading.Lock()
        self._notes, self._counts, self._read_to = [], defaultdict(int), 0
        path.touch()

    def add(self, event, name, detail="-"):
        with open(self.path, "a") as ledger:
            ledger.write(f"{event} {name} {detail}\n")

    def _catch_up(self):
        with self._reading, open(self.path, "rb") as ledger:
            ledger.seek(self._read_to)
            for line in ledger.read().split(b"\n")[:-1]:
                self._read_to += len(line) + 1
                self._notes.append(note := Note(*line.decode().split(" ", 2)))
                self._counts[note[:2]] += 1

    def noted(self, event, name):
        """How many times."""
        self._catch_up()
        return self._counts[event, name]

    def notes(self):
        self._catch_up()
        return list(self._notes)
