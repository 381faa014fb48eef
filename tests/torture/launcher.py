"""Starts the processes of a trial, and keeps what they were told."""

import os
import select
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

from support import pidfd
from support.command import BIN, wait_until
from torture import processes
from torture.evidence import Note, Told

LONGEST_CALL = 240


class Call:
    def __init__(self, process, verb):
        self.process, self.pid, self.verb = process, process.pid, verb
        self.told = None
        self._errors = ""

    def lives_for(self, seconds):
        """Popen's own timed wait polls, which costs time and blurs the moment."""
        if self.process.poll() is None:
            # A power loss, in another thread, may have killed and reaped it since.
            with suppress(ProcessLookupError), pidfd.open_handle(self.pid) as handle:
                select.select([handle], [], [], seconds)
        return self.process.poll() is None

    def new_errors(self):
        news = _written(self.process.stderr)
        self._errors += news
        return news

    def wait(self):
        assert not self.lives_for(LONGEST_CALL), f"{self.process.args} hangs: {self.new_errors()}"

    def end(self):
        self.process.kill()
        self.process.wait()
        self.new_errors()
        self.told = Told(self.process.returncode, _written(self.process.stdout), self._errors)


def _written(pipe):
    """Without waiting for its end, which a process left behind would put off."""
    os.set_blocking(pipe.fileno(), False)
    return (pipe.read() or b"").decode(errors="replace")


class Launcher:
    def __init__(self, store, folder, evidence, shim, lease):
        self.store, self.shim = store, shim
        self.leased = ("--lease", str(lease))
        self._folder, self._evidence = folder, evidence
        self._ledger = folder / "ledger"
        self._ledger.touch()
        self.mark = f"TORTURE_LEDGER={self._ledger}"
        self._env = {name: v for name, v in os.environ.items() if not name.startswith("RELIQ_")}
        self._env |= shim.env | {"RELIQ_DB": store.location, "TORTURE_LEDGER": str(self._ledger)}
        self.starting = threading.Lock()  # Nothing starts while another thread holds it.
        self._counting = threading.Lock()
        self.running = set()
        self.faults = Counter()  # those that were delivered, by kind and victim

    def __call__(self, *args, **options):
        """Runs the command to its end, in peace."""
        with self.started(*args, **options) as call:
            call.wait()
        return call.told

    @contextmanager
    def started(self, *args, input=""):
        """The command runs until it ends or the block does."""
        argv = [BIN / "reliq", *args]
        with self.program(argv, input, {}, args[0]) as call:
            yield call
        self._evidence.calls.append((call.verb, call.told))

    def application(self, argv):
        """Runs another program that uses the store's database."""
        with self.program(argv, "", {}) as call:
            call.wait()
        return call.told

    @contextmanager
    def program(self, argv, input, env, verb=None):
        env = env | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self._folder, "env": self._env | env, "pipesize": 1 << 20, "bufsize": 0}
        with self.starting:
            process = subprocess.Popen(self.store.wrap(argv), **pipes, **options)
            self.running.add(process)
        with process:
            call = Call(process, verb)
            try:
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(input.encode())
                yield call
            finally:
                call.end()
                self.running.remove(process)

    def kill_all(self):
        def are_gone():
            time.sleep(0.01)
            alive = processes.marked(self.mark)
            for pid in alive:
                processes.kill_marked(pid, self.mark)
            return not alive

        for process in list(self.running):
            process.kill()
        # Thrice, as a process shows no environment in the midst of an exec.
        wait_until(lambda: all(are_gone() for _ in range(3)))

    def count(self, kind, victim):
        with self._counting:
            self.faults[kind, victim] += 1

    def delivered(self):
        with self._counting:
            return self.faults.total()

    def share_of(self, kind, victim):
        with self._counting:
            return self.faults[kind, victim] / max(1, self.faults.total())

    def note(self, event, name, detail="-"):
        with open(self._ledger, "a") as ledger:
            ledger.write(f"{event} {name} {detail}\n")

    def has_noted(self, event, name):
        return f"{event} {name} ".encode() in self._ledger.read_bytes()

    def notes(self):
        return [Note(*line.split()) for line in self._ledger.read_text().splitlines()]
