"""The guardian's own loop.

It starts every command, so there is no moment at which one runs without its knowing. It kills
their process groups when its channel closes, which is how it learns that reliq died, even by
SIGKILL. And it enforces timeouts and leases, so they hold while reliq is blocked or suspended.
"""

import errno
import gc
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

from reliq_cli.process import spawning
from reliq_cli.process.channel import Channel
from reliq_cli.process.groups import signal_group
from reliq_cli.process.guardian.backlog import Backlog
from reliq_cli.process.guardian.feed import Source
from reliq_cli.process.guardian.job import Job
from reliq_cli.process.guardian.launcher import Launcher
from reliq_cli.process.guardian.relay import unshare_output
from reliq_cli.process.signals import Signals, poll_timeout
from reliq_cli.process.spawning import NEVER, Exit, Spawn
from reliq_cli.process.spool import Spool

_UNPOLLED_SECONDS = 0.01
# A worker needs a command's pid only to kill it if the guardian dies, and on Linux the tether does
# that. So it is not woken to hear of a quick command's start.
_ANNOUNCE_SECONDS = 0.05
_GATHER_SECONDS = 0.008  # While the backlog has plenty, reliq is woken no more often than this.
_PLAIN_FIELDS = Exit._fields.index("spools")  # Those after them hold files.
_READ_OR_WRITE = select.POLLIN | select.POLLOUT
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_JOB_CONTROL_STOPS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


def guard(channel: Channel, in_foreground: bool, mask: Iterable[int]) -> None:
    """Call it in a fresh fork with signals blocked, and leave by `os._exit`.

    `mask` holds the signals that reliq's caller blocks.
    """
    gc.disable()  # Collecting reliq's objects here would close what reliq is using.
    signal.set_wakeup_fd(-1)  # reliq's is closed below.
    # Only here: on macOS, setpgid can fail when parent and child both call it.
    if in_foreground:
        os.setpgid(0, 0)
    else:
        os.setsid()  # Without a terminal, a handler's prompt fails rather than hangs.
    defaults = _ignore_signals(in_foreground)
    signal.pthread_sigmask(signal.SIG_SETMASK, set(mask) - {signal.SIGCHLD, signal.SIGIO})
    # So that killing reliq by name leaves the guardian to clean up. Only Linux has this.
    with suppress(OSError), open("/proc/self/comm", "w") as name:
        name.write("guardian")
    # Inheritable descriptors are the caller's, meant for the command. The rest hold reliq's locks.
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if descriptor not in (0, 1, 2, channel.fileno()) and not os.get_inheritable(descriptor):
                os.close(descriptor)
    with Signals(signal.SIGCHLD, signal.SIGIO) as children:  # SIGIO: a command has read input.
        server = _Server(channel, children, Launcher(defaults), in_foreground)
        try:
            while channel.is_open:
                server.step()
        finally:
            server.kill_all()


def _ignore_signals(in_foreground: bool) -> list[int]:
    """Returns those that commands must get back. What reliq's caller ignores, they ignore too."""
    numbers = (*_ENDINGS, *_JOB_CONTROL_STOPS)
    heeded = [n for n in numbers if signal.signal(n, signal.SIG_IGN) != signal.SIG_IGN]
    # Nobody would resume a handler's child, as the guardian is not told when one stops.
    restored = [number for number in heeded if in_foreground or number in _ENDINGS]
    if in_foreground:  # Even if ignored, as under tmux: they tell when to lend the terminal.
        restored += [signal.SIGTTIN, signal.SIGTTOU]
    return [*restored, signal.SIGPIPE, signal.SIGXFSZ]


def _read_ahead(spawn: Spawn, descriptor: int | None) -> Spool:
    file = None if descriptor is None else os.fdopen(os.dup(descriptor), "rb", buffering=0)
    return Spool.unpack(spawn.read_ahead, file) if spawn.read_ahead else Spool()


class _Server:
    def __init__(
        self, channel: Channel, children: Signals, launcher: Launcher, in_foreground: bool
    ) -> None:
        self._channel, self._children = channel, children
        self._launcher = launcher
        self._in_foreground = in_foreground
        self._shown_on = {n: unshare_output(n) if in_foreground else n for n in (1, 2)}
        self._jobs: dict[int, Job] = {}
        self._backlog = Backlog()
        self._flushed_at = 0.0
        self._stdin: Source | None = None
        # By job, until reliq has them: macOS can lose a descriptor that is closed sooner.
        self._sent_files: dict[int, list[IO[bytes]]] = {}
        self._last_job = 0
        self._unannounced: list[int] = []
        self._announce_at = NEVER
        self._own_actions: dict[int, Callable[[], object]] = {
            children.fileno(): self._reap,
            channel.fileno(): self._obey,
        }

    def step(self) -> None:
        flush_at = self._flushed_at + _GATHER_SECONDS
        if time.monotonic() < flush_at and self._backlog.has_plenty:
            is_heard = True
        else:
            is_heard, self._flushed_at, flush_at = self._channel.flush(), time.monotonic(), NEVER
        poller, actions = select.poll(), self._own_actions.copy()
        poller.register(self._children.fileno(), select.POLLIN)
        poller.register(self._channel.fileno(), select.POLLIN if is_heard else _READ_OR_WRITE)
        deadline = min(self._announce_at, self._backlog.stale_at, flush_at)
        for job in self._jobs.values():
            for descriptor, events, action in job.interests():
                poller.register(descriptor, events)
                actions[descriptor] = action
            # While reliq is busy, news would only pile up here.
            deadline = min(deadline, job.next_deadline(), job.report_at if is_heard else NEVER)
        try:
            ready = poller.poll(poll_timeout(deadline))
        except OSError:  # poll refuses more descriptors than a limit that was lowered since.
            time.sleep(_UNPOLLED_SECONDS)
            ready = [(descriptor, 0) for descriptor in actions]  # None of them blocks.
        now = time.monotonic()  # If an action is slow, the renewals since then are still unread.
        for descriptor, _ in ready:
            actions[descriptor]()
        for number, job in list(self._jobs.items()):
            self._attend(number, job, now, is_heard)
        if now >= self._backlog.stale_at:
            self._recall()
        for number, spawn, lease_ends in self._backlog.startable() if self._channel.is_open else ():
            self._start(number, spawn, lease_ends, [])
        if now >= self._announce_at:
            self._announce()

    def _attend(self, number: int, job: Job, now: float, is_heard: bool) -> None:
        ended = job.check(now)
        while job.events:
            self._channel.post((job.events.pop(0), number, job.pid))
        if ended:
            del self._jobs[number]
            self._report_exit(number, ended)
        elif is_heard and job.has_output:
            for news in job.take_news(now):
                self._channel.post(("output", number, news))

    def _announce(self) -> None:
        for number in self._unannounced:
            if number in self._jobs:
                self._channel.post(("started", number, self._jobs[number].pid))
        self._unannounced, self._announce_at = [], NEVER

    def _recall(self) -> None:
        for number in self._backlog.clear():
            self._report_exit(number, spawning.recalled())

    def _report_exit(self, number: int, ended: Exit) -> None:
        self._backlog.note_exit(number)
        spools = {n: spool.pack() for n, spool in ended.spools.items()}
        files = {("spool", n): spool.file for n, spool in ended.spools.items() if spool.file}
        files |= {("pipe", n): pipe for n, pipe in ended.open_pipes.items()}
        if files:
            self._sent_files[number] = list(files.values())
        fields = ended[:_PLAIN_FIELDS]
        descriptors = [file.fileno() for file in files.values()]
        self._channel.post(("exited", number, (fields, spools, list(files))), descriptors)

    def _obey(self) -> None:
        for order in self._channel.receive(too_large=("too large",)):
            match order:
                case ("start", number, fields, lease_ends, lends):
                    self._last_job, spawn = number, Spawn._make(fields)
                    if spawn.slots:
                        self._backlog.add(number, spawn, lease_ends)
                    else:
                        self._start(number, spawn, lease_ends, lends)
                case ("recorded", exits):
                    self._backlog.note_recorded(exits)
                case ("too large",):  # Only a start has any size, and they are numbered in order.
                    self._last_job += 1
                    ended = spawning.not_started(MemoryError(), "the command")
                    self._report_exit(self._last_job, ended)
                case ("received", number):
                    del self._sent_files[number]
                case ("renew", number, lease_ends) if number in self._jobs:
                    self._jobs[number].lease_ends = lease_ends
                case ("renew", number, lease_ends) if number in self._backlog.lease_ends:
                    self._backlog.lease_ends[number] = lease_ends
                case ("signal", number, signal_number) if number in self._jobs:
                    self._jobs[number].relay_signal(signal_number)
                case ("stop", number, cause, *grace):
                    self._recall()  # All of it, as the next orders may be to stop those too.
                    if number in self._jobs:
                        self._jobs[number].stop(cause, *grace)

    def _start(self, number: int, spawn: Spawn, lease_ends: float, lends: list[int]) -> None:
        lent = self._channel.descriptors.pop(0) if lends else []
        try:
            if len(lent) < len(lends):
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            if time.monotonic() >= lease_ends:  # reliq was suspended since it took the lease.
                self._report_exit(number, Exit(-signal.SIGKILL.value, spawning.LEASE_LOST))
                return
            lending = dict(zip(lends, lent, strict=True))
            if spawn.spools_stdin is not None and not self._stdin:
                ahead = _read_ahead(spawn, lending.pop(0, None))
                self._stdin = Source(ahead, is_digested=spawn.digests_stdin)
            job = Job(spawn, lease_ends, self._launcher, lending, self._shown_on, self._stdin)
        except (OSError, ValueError, MemoryError) as error:
            self._report_exit(number, self._launcher.explain(spawn, error))
        else:
            self._jobs[number] = job
            if self._in_foreground or lends or sys.platform != "linux":
                self._channel.post(("started", number, job.pid))
            else:
                self._unannounced.append(number)
                self._announce_at = min(self._announce_at, time.monotonic() + _ANNOUNCE_SECONDS)
        finally:
            for descriptor in lent:
                os.close(descriptor)

    def _reap(self) -> None:
        self._children.take()
        numbers = {job.pid: number for number, job in self._jobs.items()}
        with suppress(ChildProcessError):
            while (changed := os.wait4(-1, os.WNOHANG | os.WUNTRACED))[0]:
                number, status = numbers.get(changed[0]), changed[1]
                if number is None:  # an interrupt probe
                    continue
                if os.WIFSTOPPED(status):
                    self._on_suspended(number, os.WSTOPSIG(status))
                else:
                    self._jobs[number].leader_exited(os.waitstatus_to_exitcode(status), changed[2])

    def _on_suspended(self, number: int, stop: int) -> None:
        if self._in_foreground:
            self._channel.post(("suspended", number, stop))
        elif stop in _JOB_CONTROL_STOPS:  # It undid the ignoring, and no shell will resume it.
            signal_group(self._jobs[number].pid, signal.SIGCONT)

    def kill_all(self) -> None:
        for job in self._jobs.values():
            job.kill()
        for job in self._jobs.values():
            job.reap()
