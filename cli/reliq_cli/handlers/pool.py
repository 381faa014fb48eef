"""The processes that run calls: a command for each shell call, and hosts for the rest."""

import os
import select
import time
from collections.abc import Container, Iterable, Sequence
from typing import Any

from reliq_cli.handlers import shell
from reliq_cli.handlers.batch import Batch, HandlerProcess
from reliq_cli.handlers.call import Call
from reliq_cli.handlers.host_client import EXIT_SECONDS, HostClient
from reliq_cli.handlers.host_kinds import HostKind, kind_for
from reliq_cli.process import shortage, spawning
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.masking import Masking
from reliq_cli.process.signals import poll_timeout
from reliq_cli.process.spawning import Exit, Spawn
from reliq_store import lazy
from reliq_store.features.variables.files import Gone
from reliq_store.model.errors import InvalidInput
from reliq_store.model.outcomes import FAILED, Outcome

with lazy.imports():
    from reliq_cli.process import surroundings

# By how long they have been idle, in seconds: how many hosts may stay, beyond one for each slot.
_SPARE_HOSTS = ((0.0, 64), (2.0, 8))
_LONGEST_IDLE_SECONDS = 600.0
_EVICTION_SECONDS = 0.5
_UNPOLLED_SECONDS = 0.01
# Waking the worker for each answer would cost a quick handler more than its call does.
_GATHER_SECONDS = 0.0002
_GATHER_ABOVE_CALLS = 48


class Commands:
    """How a shell call becomes a command, and the command's exit an outcome."""

    def __init__(self, location: str) -> None:
        self._location = location

    def spawn(self, call: Call) -> Spawn:
        return shell.spawn_for_call(call, self._location)

    def outcome(self, call: Call, ended: Exit) -> Outcome:
        return ended.outcome()


class _Command:
    def __init__(self, guardian: Guardian, commands: Commands, batch: Batch) -> None:
        self._guardian, self._commands, self._batch = guardian, commands, batch
        spawn = commands.spawn(batch.pending[0])
        batch.masking = Masking(spawn.env, spawn.argv)
        self._is_log = spawn.stdout_is_log
        message = batch.pending[0].message
        self._surroundings = surroundings.of_spawn(spawn, message) if message.is_run else None
        self.job = guardian.start(spawn, batch.lease_ends)

    def add_output(self, *news: Any) -> None:
        self._batch.add_output(*news)

    def renew(self) -> None:
        self._guardian.renew(self.job, self._batch.lease_ends)

    def stop(self, batch: Batch, *, at_once: bool) -> None:
        self._guardian.stop(self.job, at_once=at_once)

    def exited(self, ended: Exit) -> None:
        outcome = self._commands.outcome(self._batch.pending[0], ended)
        if self._surroundings:
            outcome = outcome._replace(surroundings=self._surroundings)
        self._batch.end_next(outcome, ended.secrets, is_log=self._is_log)


class HandlerPool:
    def __init__(
        self, guardian: Guardian, location: str, slots: int, commands: Commands | None = None
    ) -> None:
        self._commands = commands or Commands(location)
        self.guardian, self._location, self._slots = guardian, location, slots
        self._processes: dict[int, HandlerProcess] = {}  # by job, as are the hosts
        self._hosts: dict[int, HostClient] = {}
        self._actual_kinds: dict[HostKind, HostKind] = {}  # where a host was not as planned
        self._evict_at = 0.0

    def start(self, calls: Sequence[Call], lease_ends: float) -> Batch:
        """Calls that can't be started have ended by the time it returns."""
        batch = Batch(calls, lease_ends, self._location)
        try:
            if kind := kind_for(batch.handler, calls[0].in_flight, calls[0].python):
                host = self._host(self._actual_kinds.get(kind, kind))
                batch.job = host.job
                host.begin(batch)
            else:
                command = _Command(self.guardian, self._commands, batch)
                batch.job, self._processes[command.job] = command.job, command
        except (InvalidInput, OSError, MemoryError) as error:
            if lack := shortage.behind(error):
                batch.give_back(outcome=shortage.outcome(lack))
            elif isinstance(error, Gone):
                batch.end_next(Outcome(FAILED, "config", stderr=os.fsencode(f"{error}\n")))
            elif isinstance(error, InvalidInput):
                batch.end_next(spawning.not_started(error, "the command").outcome())
            else:
                raise
        return batch

    def _host(self, kind: HostKind) -> HostClient:
        for host in self._hosts.values():
            if host.has_room and host.kind == kind:
                return host
        host = HostClient(self.guardian, kind, self._location)
        self._hosts[host.job] = self._processes[host.job] = host
        return host

    def renew(self, batches: Sequence[Batch], lease_ends: float) -> None:
        for batch in batches:
            batch.lease_ends = lease_ends
        for job in {batch.job for batch in batches if batch.pending}:
            assert job
            self._processes[job].renew()

    def stop(self, batch: Batch, *, at_once: bool = False) -> None:
        if batch.pending:
            assert batch.job
            self._processes[batch.job].stop(batch, at_once=at_once)

    def wait(self, deadline: float, also: Iterable[int | None] = ()) -> Container[int]:
        """Returns when there may be a batch to collect, one of `also` is readable, or at the
        deadline. The result has the descriptors that may be ready."""
        self._evict()
        guardian = self.guardian.fileno()
        wanted = {guardian: select.POLLIN}
        for descriptor in also:
            if descriptor is not None:
                wanted[descriptor] = select.POLLIN
        busy = []
        readers: dict[int, HostClient] = {}
        for host in self._hosts.values():
            if host.is_idle:
                host.rest()
                if not host.link.speaks_when_idle:
                    continue
            busy.append(host)
            deadline = min(deadline, host.next_deadline())
            for descriptor, events in host.link.flush():
                readers[descriptor], wanted[descriptor] = host, events
        ready = _poll(wanted, readers, deadline)
        if guardian in ready:
            for event, job, detail in self.guardian.events():
                if event == "exited":
                    self._hosts.pop(job, None)
                    self._processes.pop(job).exited(detail)
                elif event == "output" and isinstance(command := self._processes[job], _Command):
                    command.add_output(*detail)
        # Second, as an exit explains a host's silence better than a deadline does.
        for host in busy:
            if host.job in self._hosts:
                host.attend()
                if host.kind is not host.planned_kind:
                    self._actual_kinds[host.planned_kind] = host.kind
        return ready

    def _idle_hosts(self) -> list[HostClient]:
        return [host for host in self._hosts.values() if host.is_idle]

    def _evict(self) -> None:
        now = time.monotonic()
        if now < self._evict_at:
            return
        self._evict_at = now + _EVICTION_SECONDS
        latest_first = sorted(self._idle_hosts(), key=lambda host: -host.active_at)
        for rank, host in enumerate(latest_first):
            idle = now - host.active_at
            is_surplus = any(
                idle >= seconds and rank >= self._slots + spare for seconds, spare in _SPARE_HOSTS
            )
            if is_surplus or idle >= _LONGEST_IDLE_SECONDS:
                host.retire()

    def retire_idle_hosts(self) -> None:
        for host in self._idle_hosts():
            host.retire()

    def close(self) -> None:
        """Waits for the hosts to exit, so that handlers' files are flushed and atexit runs."""
        self.retire_idle_hosts()
        give_up_at = time.monotonic() + EXIT_SECONDS
        while self._hosts and time.monotonic() < give_up_at:
            self.wait(give_up_at)


def _poll(
    wanted: dict[int, int], readers: dict[int, HostClient], deadline: float
) -> Container[int]:
    """Stays through answers from the middle of a batch, which are most, and need nothing done."""
    poller = select.poll()
    for descriptor, events in wanted.items():
        poller.register(descriptor, events)
    while True:
        try:
            ready = dict(poller.poll(poll_timeout(deadline)))
        except OSError:  # poll refuses more descriptors than a limit that was lowered since.
            time.sleep(_UNPOLLED_SECONDS)
            return wanted  # None of them blocks.
        for descriptor, events in ready.items():
            host = readers.get(descriptor)
            if host is None or events != select.POLLIN or host.take_events():
                return ready
        if time.monotonic() >= deadline:
            return ready
        if ready and all(host.queued_calls > _GATHER_ABOVE_CALLS for host in readers.values()):
            time.sleep(_GATHER_SECONDS)
