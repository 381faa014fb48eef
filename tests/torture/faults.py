"""Runs the command, and kills or suspends it at a random moment of its work."""

import os
import select
import signal
import statistics
import subprocess
import threading
import time
from collections import Counter, defaultdict

from support import pidfd
from support.command import BIN
from torture import processes
from torture.evidence import Told

LEASE = 2
PAST_A_LEASE = LEASE + 0.5
_WORKER_LIFE = 3.0
_LONGEST_CALL = 150


class Launcher:
    def __init__(self, store, folder, evidence):
        self._store, self._folder, self._evidence = store, folder, evidence
        self.ledger = folder / "ledger"
        self.mark = f"TORTURE_LEDGER={self.ledger}"
        self._env = {name: v for name, v in os.environ.items() if not name.startswith("RELIQ_")} | {
            "RELIQ_DB": store.location,
            "TORTURE_LEDGER": str(self.ledger),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        }
        self._spans = defaultdict(lambda: [0.05])  # by verb: seconds from opening the store to exit
        self._tallying = threading.Lock()
        self.running = set()
        self.kills = Counter()  # by victim
        self.other_faults = Counter()

    def __call__(self, *args, input="", rng=None, danger=0.0):
        """With the chance `danger`, something is killed."""
        verb = args[0]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        argv = self._store.wrap([BIN / "reliq", *args])
        options = {"cwd": self._folder, "env": self._env, "pipesize": 1 << 20, "bufsize": 0}
        with subprocess.Popen(argv, **pipes, **options) as process:
            self.running.add(process)
            try:
                process.stdin.write(input.encode())
                process.stdin.close()
                if danger:
                    self._torment(process, verb, rng, danger)
                assert not _lives_for(process, _LONGEST_CALL), f"reliq {args} hangs"
            finally:
                process.kill()
                self.running.remove(process)
            told = Told(process.returncode, _written(process.stdout), _written(process.stderr))
        if told.status == -signal.SIGKILL:
            self.count(self.kills, verb)
        self._evidence.calls.append((verb, told))
        return told

    def count(self, tally, name):
        with self._tallying:
            tally[name] += 1

    def _torment(self, process, verb, rng, danger):
        # A kill while Python is still starting would prove nothing.
        while process.poll() is None and not processes.has_open(process.pid, self._store.open_file):
            time.sleep(0.004)
        if verb == "worker":
            self._torment_worker(process, rng)
            return
        opened_at, fate = time.monotonic(), rng.random()
        moment = rng.uniform(0, statistics.median(self._spans[verb][-9:]))
        if fate < danger:
            if _lives_for(process, moment) and not (
                verb in ("atomic", "once", "run")
                and rng.random() < 0.3
                and self._kill_a_command(process, rng)
            ):
                process.kill()
        elif fate < danger + 0.02:
            if _lives_for(process, moment):
                self._suspend(process, rng.choice((0.1, PAST_A_LEASE)))
        else:
            _lives_for(process, _LONGEST_CALL)
            self._spans[verb].append(time.monotonic() - opened_at)

    def _torment_worker(self, process, rng):
        ends_at = time.monotonic() + rng.uniform(0, _WORKER_LIFE)
        while _lives_for(process, rng.uniform(0, 0.4)) and time.monotonic() < ends_at:
            fate = rng.random()
            if fate < 0.03:
                self._suspend(process, rng.choice((0.1, PAST_A_LEASE)))
                ends_at += PAST_A_LEASE  # What it does on waking is the point.
            elif fate < 0.4:
                self._kill_a_command(process, rng)
        process.kill()

    def _kill_a_command(self, process, rng):
        commands = processes.commands_under(process.pid)
        hit = bool(commands) and processes.kill_marked(rng.choice(commands), self.mark)
        if hit:
            self.count(self.kills, "handler or command")
        return hit

    def _suspend(self, process, seconds):
        process.send_signal(signal.SIGSTOP)
        if _lives_for(process, seconds):
            self.count(self.other_faults, "SIGSTOP")
        process.send_signal(signal.SIGCONT)


def _lives_for(process, seconds):
    """Popen's own timed wait polls, which costs time and blurs the moment."""
    if process.poll() is None:
        with pidfd.open_handle(process.pid) as handle:
            select.select([handle], [], [], seconds)
    return process.poll() is None


def _written(pipe):
    """Without waiting for its end, which a process left behind would put off."""
    os.set_blocking(pipe.fileno(), False)
    return (pipe.read() or b"").decode(errors="replace")
