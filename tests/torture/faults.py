"""Strikes a running command at a random moment of its work. Only a blow that lands is counted."""

import re
import resource
import signal
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import partial

from support.command import wait_until
from torture import processes
from torture.shim import BURNT

LEASE = 2
PAST_A_LEASE = LEASE + 0.5
_WORKER_LIFE = 6.0
_MOST_ON_COMMANDS = 0.4
_RUN_COMMANDS = ("atomic", "once", "run", "retry", "map", "lock")
_LACKS_DESCRIPTORS = re.compile("short of file descriptors|Too many open files")
# These start afresh, and load modules as they go, which a shortage can spoil.
_COLD_SHARE = 0.08
_MOMENTS_OF_A_WORKER = 1500
# By store and verb: seconds from opening the store to exit, and about how many moments a call has.
_spans = defaultdict(lambda: [0.02])
_moments = defaultdict(lambda: 16)


class Tormentor:
    def __init__(self, launcher, rng):
        self._launcher, self._rng = launcher, rng

    def __call__(self, *args, danger=0.0, **options):
        """Runs the command, and with the chance `danger` strikes it."""
        rng, verb = self._rng, args[0]
        options["warm"] = not danger or rng.random() > _COLD_SHARE
        is_struck = rng.random() < danger
        if is_struck and rng.random() < (0.4 if verb in _RUN_COMMANDS else 0.9):
            return self._with_fuse(args, options)
        with self._launcher.started(*args, **options) as call:
            if danger and self._has_opened_the_store(call):
                self._torment(call, is_struck)
            call.wait()
        return call.told

    def work(self, *args):
        """Runs a worker, and strikes it again and again, until one blow ends it."""
        rng = self._rng
        fuse = self._fuse(rng.randint(1, _MOMENTS_OF_A_WORKER)) if rng.random() < 0.4 else None
        with self._launcher.started(*args, fuse=fuse, warm=rng.random() > _COLD_SHARE) as call:
            if self._has_opened_the_store(call):
                self._torment_worker(call)
            call.wait()
        if fuse and BURNT in call.told.err:
            self._count_ending(call, fuse[0])

    def _has_opened_the_store(self, call):
        """A blow while Python is still starting would prove nothing."""
        while call.lives_for(0.002 if call.is_warm else 0.01):
            if processes.has_open(call.pid, self._launcher.store.open_file, but=call.their_link):
                return True
        return False

    def _fuse(self, moment):
        return self._rng.choices((signal.SIGKILL, signal.SIGTERM), (78, 22))[0], moment

    def _with_fuse(self, args, options):
        """Fuses grow longer until some outlast the call, so that its last moments are hit too."""
        key = self._launcher.store.location, args[0]
        number, moment = fuse = self._fuse(self._rng.randint(1, round(_moments[key])))
        with self._launcher.started(*args, fuse=fuse, **options) as call:
            call.wait()
        if BURNT in call.told.err:
            _moments[key] *= 1.05
            self._count_ending(call, number)
        else:
            _moments[key] = max(4, moment, 0.85 * _moments[key])
        return call.told

    def _count_ending(self, call, number):
        # A worker ends for no other reason, and exits 0.
        graceful = (143, *[0] * (call.verb == "worker")) if number == signal.SIGTERM else ()
        if call.status in (-number, *graceful):
            self._launcher.count(number.name, call.verb)

    def _torment(self, call, is_struck):
        spans = _spans[self._launcher.store.location, call.verb, call.is_warm]
        if not is_struck:
            opened_at = time.monotonic()
            call.wait()
            spans.append(time.monotonic() - opened_at)
            return
        blows = {self.kill: 20, self.terminate: 6, self.suspend: 4, self.starve_of_descriptors: 16}
        if call.verb in _RUN_COMMANDS:
            blows |= {self.kill: 40, self.terminate: 12, self.kill_a_command: 40}
            blows |= {self.kill_the_guardian: 40, self.starve_of_processes: 16}
        if call.lives_for(self._rng.uniform(0, statistics.median(spans[-9:]))):
            self._strike(call, blows)

    def _torment_worker(self, call):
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

    def kill(self, call, number=signal.SIGKILL):
        call.send(number)
        call.wait()
        self._count_ending(call, number)

    def terminate(self, call):
        self.kill(call, signal.SIGTERM)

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
        is_ours = partial(processes.is_marked, pid, self._launcher.mark)
        call.new_errors()
        with suppress(ProcessLookupError):
            usual, most = resource.prlimit(pid, resource.RLIMIT_NOFILE)
            few = max(3, processes.descriptors(pid) + self._rng.randint(-3, 1))
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (few, most))
            if call.lives_for(self._rng.uniform(0.1, 0.5)) and is_ours():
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
    call.send(signal.SIGSTOP)
    try:
        yield
    finally:
        call.send(signal.SIGCONT)


@contextmanager
def suspended_between_writes(call):
    """Within one, it would keep every other writer out."""
    while True:
        with suspended(call):
            wait_until(lambda: processes.is_stopped(call.pid))
            if not processes.has_write_lock(call.pid):
                yield
                return
        time.sleep(0.01)


def lose_power(launcher, rng, share):
    """Ends every process, and loses this share of what they had not synced."""
    with launcher.starting:
        was_at_work = bool(launcher.survivors())
        launcher.kill_all()
        has_lost_sectors = launcher.shim.lose_sectors(rng, share)
        launcher.lost += (lost := launcher.shim.folders.lose_unsynced(rng, share))
        launcher.lost["sectors"] += has_lost_sectors
        if has_lost_sectors or lost:
            launcher.count("power loss", "all lost" if share == 1 else "torn")
        elif was_at_work:
            launcher.count("power loss", "only processes")


def fail_power(launcher, rng):
    """Syncs fail for a moment first. Whatever is acknowledged meanwhile must have needed none.

    A PostgreSQL server is as if on another host, and keeps its power.
    """
    with launcher.shim.failing_syncs():
        give_up_at = time.monotonic() + 2 * (launcher.store.kind == "sqlite")
        while not launcher.shim.has_unsynced() and time.monotonic() < give_up_at:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.2))
        lose_power(launcher, rng, rng.choice((1, 1, 0.5, 0.05)))
