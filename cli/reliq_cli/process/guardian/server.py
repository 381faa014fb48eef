"""The guardian's own loop.

It starts every command, so there is no moment at which one runs without its knowing. It kills
their process groups when its channel closes, which is how it learns that reliq died, even by
SIGKILL. And it enforces timeouts and leases, so they hold while reliq is blocked or suspended.
"""

import gc
import os
import select
import signal
import time
from contextlib import suppress
from typing import Any

from reliq_cli.process import spawning, terminal
from reliq_cli.process.channel import Channel
from reliq_cli.process.guardian.job import NEVER, Job, signal_group
from reliq_cli.process.signals import Signals, poll_timeout
from reliq_cli.process.spawning import Spawn

_MEANT_FOR_RELIQ = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGTSTP,
    signal.SIGTTOU,
)
_JOB_CONTROL_STOPS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


def guard(channel: Channel, in_foreground: bool) -> None:
    """Call it in a fresh fork, and leave by `os._exit`."""
    gc.disable()  # Collecting reliq's objects here would close what reliq is using.
    os.setpgid(0, 0)
    if not in_foreground:
        terminal.give_up()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])  # A caller's mask is inherited.
    # So that killing reliq by name leaves the guardian to clean up. Only Linux has this.
    with suppress(OSError), open("/proc/self/comm", "w") as name:
        name.write("guardian")
    # Inheritable descriptors are the caller's, meant for the command. The rest hold reliq's locks.
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if descriptor != channel.fileno() and not os.get_inheritable(descriptor):
                os.close(descriptor)
    guard = _Server(channel, in_foreground)
    try:
        with Signals(signal.SIGCHLD) as children:
            while channel.is_open:
                guard.step(children)
    finally:
        guard.kill_all()


class _Server:
    def __init__(self, channel: Channel, in_foreground: bool) -> None:
        self._channel = channel
        self._in_foreground = in_foreground
        self._jobs: dict[int, Job] = {}
        self._env = dict(os.environb)
        # What reliq's caller ignores, as under nohup, the commands ignore too.
        heeded = [n for n in _MEANT_FOR_RELIQ if signal.signal(n, signal.SIG_IGN) != signal.SIG_IGN]
        self._defaults = [*heeded, signal.SIGPIPE, signal.SIGXFSZ]

    def step(self, children: Signals) -> None:
        poller = select.poll()
        poller.register(children.fileno(), select.POLLIN)
        writing = 0 if self._channel.flush() else select.POLLOUT
        poller.register(self._channel.fileno(), select.POLLIN | writing)
        actions: dict[int, Any] = {
            children.fileno(): lambda: self._reap(children),
            self._channel.fileno(): self._obey,
        }
        for job in self._jobs.values():
            for descriptor, events, action in job.interests():
                poller.register(descriptor, events)
                actions[descriptor] = action
        deadline = min((job.next_deadline() for job in self._jobs.values()), default=NEVER)
        for descriptor, _ in poller.poll(poll_timeout(deadline)):
            actions[descriptor]()
        now = time.monotonic()
        for number, job in list(self._jobs.items()):
            if ended := job.check(now):
                del self._jobs[number]
                self._channel.post(("exited", number, tuple(ended)))

    def _obey(self) -> None:
        for order, number, *details in self._channel.receive():
            if order == "start":
                self._start(number, Spawn(*details[0]), *details[1:])
            elif job := self._jobs.get(number):
                if order == "renew":
                    job.lease_ends = details[0]
                elif order == "signal":
                    job.relay_signal(*details)
                else:
                    job.stop(*details)

    def _start(self, number: int, spawn: Spawn, lease_ends: float, lends: bool) -> None:
        lent = self._channel.descriptors.pop(0) if lends else None
        env = self._env.copy()
        subject = f"in {spawn.folder}"
        try:
            for name, value in spawn.env.items():
                if value is None:
                    env.pop(os.fsencode(name), None)
                else:
                    env[os.fsencode(name)] = os.fsencode(value)
            if spawn.folder is not None:
                os.chdir(spawn.folder)
                env[b"PWD"] = os.fsencode(spawn.folder)
            subject = spawn.argv[0]
            if lent is not None:
                os.set_inheritable(lent, lent == spawning.LENT_DESCRIPTOR)
            if time.monotonic() >= lease_ends:  # reliq was suspended since it took the lease.
                late = spawning.Exit(-signal.SIGKILL.value, spawning.LEASE_LOST)
                self._channel.post(("exited", number, tuple(late)))
                return
            self._jobs[number] = Job(spawn, lease_ends, env, self._defaults, lent)
            self._channel.post(("started", number, self._jobs[number].pid))
        except (OSError, ValueError) as error:
            self._channel.post(("exited", number, tuple(spawning.not_started(error, subject))))
        finally:
            if lent is not None:
                os.close(lent)

    def _reap(self, children: Signals) -> None:
        children.take()
        numbers = {job.pid: number for number, job in self._jobs.items()}
        with suppress(ChildProcessError):
            while (changed := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
                number, status = numbers.get(changed[0]), changed[1]
                if number is None:  # an interrupt probe
                    continue
                if os.WIFSTOPPED(status):
                    self._on_suspended(number, os.WSTOPSIG(status))
                else:
                    self._jobs[number].leader_exited(os.waitstatus_to_exitcode(status))

    def _on_suspended(self, number: int, stop: int) -> None:
        if self._in_foreground:
            self._channel.post(("suspended", number, stop))
        elif stop in _JOB_CONTROL_STOPS:  # No shell is there to resume a handler.
            signal_group(self._jobs[number].pid, signal.SIGCONT)

    def kill_all(self) -> None:
        for job in self._jobs.values():
            job.kill()
        for job in self._jobs.values():
            job.reap()
