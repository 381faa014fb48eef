"""Strikes a running command at a random moment of its work. Only a blow that lands is counted."""

import re
import resource
import signal
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager, suppress

from torture import processes

LEASE = 2
PAST_A_LEASE = LEASE + 0.5
_WORKER_LIFE = 6.0
_MOST_ON_COMMANDS = 0.4
_RUN_COMMANDS = ("atomic", "once", "run", "retry", "map", "lock")
_LACKS_DESCRIPTORS = re.compile("short of file descriptors|Too many open files")
_spans = defaultdict(lambda: [0.02])  # by store and verb: seconds from opening the store to exit


class Tormentor:
    def __init__(self, launcher, rng):
        self._launcher, self._rng = launcher, rng

    def __call__(self, *args, input="", danger=0.0):
        """Runs the command, and with the chance `danger` strikes it."""
        with self._launcher.started(*args, input=input) as call:
            # A blow while Python is still starting would prove nothing.
            while danger and call.lives_for(0.004):
                if processes.has_open(call.pid, self._launcher.store.open_file):
                    (self._torment_worker if call.verb == "worker" else self._torment)(call, danger)
                    break
            call.wait()
        return call.told

    def _torment(self, call, danger):
        spans, opened_at = _spans[self._launcher.store.location, call.verb], time.monotonic()
        if self._rng.random() >= danger:
            call.wait()
            spans.append(time.monotonic() - opened_at)
            return
        blows = {self.kill: 70, self.terminate: 20, self.suspend: 2, self.starve_of_descriptors: 8}
        if call.verb in _RUN_COMMANDS:
            blows[self.kill_a_command] = 25
            blows |= {self.kill_the_guardian: 25, self.starve_of_processes: 10}
        if call.lives_for(self._rng.uniform(0, statistics.median(spans[-9:]))):
            self._strike(call, blows)

    def _torment_worker(self, call, danger):
        blows = {self.kill_a_command: 75, self.suspend: 2}
        blows |= {
            self.kill_the_guardian: 5,
            self.starve_of_descriptors: 5,
            self.starve_of_processes: 5,
        }
        left = self._rng.uniform(0, _WORKER_LIFE)
        while left > 0:
            pause = self._rng.uniform(0, 0.25)
            left -= pause
            if not call.lives_for(pause):
                return
            self._strike(call, blows)
        if call.lives_for(self._rng.uniform(0, 0.25)):
            self._strike(call, {self.kill: 70, self.terminate: 30})

    def _strike(self, call, blows):
        self._rng.choices(list(blows), list(blows.values()))[0](call)

    def kill(self, call):
        call.process.kill()
        if call.process.wait() == -signal.SIGKILL:
            self._launcher.count("SIGKILL", call.verb)

    def terminate(self, call):
        call.process.terminate()
        call.wait()
        # A worker ends for no other reason, and exits 0.
        if call.process.returncode in (-signal.SIGTERM, 143, *[0] * (call.verb == "worker")):
            self._launcher.count("SIGTERM", call.verb)

    def suspend(self, call):
        with suspended(call):
            if call.lives_for(self._rng.choice((0.1, PAST_A_LEASE))):
                self._launcher.count("SIGSTOP", call.verb)

    def kill_a_command(self, call):
        # These are so cheap that on a slow machine they would crowd out the other faults.
        if self._launcher.share_of("SIGKILL", "handler or command") > _MOST_ON_COMMANDS:
            return
        _, commands = processes.family(call.pid)
        if commands and processes.kill_marked(self._rng.choice(commands), self._launcher.mark):
            self._launcher.count("SIGKILL", "handler or command")

    def kill_the_guardian(self, call):
        """Not in the instant that it starts a command, which the guarantees leave out."""
        guardians, _ = processes.family(call.pid)
        for pid in guardians:
            if processes.is_asleep(pid) and processes.kill_marked(pid, self._launcher.mark):
                self._launcher.count("killed guardian", call.verb)

    def starve_of_descriptors(self, call):
        pid = self._rng.choice([call.pid, *processes.family(call.pid)[0]])
        call.new_errors()
        with suppress(ProcessLookupError):
            usual, most = resource.prlimit(pid, resource.RLIMIT_NOFILE)
            few = max(3, processes.descriptors(pid) + self._rng.randint(-3, 1))
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (few, most))
            if call.lives_for(self._rng.uniform(0.1, 0.5)):
                resource.prlimit(pid, resource.RLIMIT_NOFILE, (usual, most))
        if _LACKS_DESCRIPTORS.search(call.new_errors()):
            self._launcher.count("no descriptors", call.verb)

    def starve_of_processes(self, call):
        pids = [call.pid, *processes.family(call.pid)[0]]
        with self._launcher.shim.no_new_processes(pids) as was_refused:
            call.lives_for(self._rng.uniform(0.1, 0.5))
            if was_refused():
                self._launcher.count("no processes", call.verb)


@contextmanager
def suspended(call):
    call.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        call.process.send_signal(signal.SIGCONT)


def lose_power(launcher, rng, share):
    """Ends every process, and loses this share of what they had not synced."""
    with launcher.starting:
        launcher.kill_all()
        if launcher.shim.lose_unsynced(launcher.store.folder, rng, share):
            launcher.count("power loss", "all lost" if share == 1 else "torn")


def fail_power(launcher, rng):
    """Syncs fail for a moment first. Whatever is acknowledged meanwhile must have needed none."""
    with launcher.shim.failing_syncs():
        give_up_at = time.monotonic() + 2
        while not launcher.shim.has_unsynced() and time.monotonic() < give_up_at:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.2))
        lose_power(launcher, rng, rng.choice((1, 1, 0.5, 0.05)))
