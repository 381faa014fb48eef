"""reliq's side of the guardian, which starts its commands and outlives it to kill them."""

import os
import signal
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import IO, Any, NoReturn, Self

from reliq_cli.output.streams import complain
from reliq_cli.process import pipes, spawning
from reliq_cli.process.channel import Channel
from reliq_cli.process.groups import kill_session, signal_group
from reliq_cli.process.spawning import Cause, EventKind, Exit, Spawn
from reliq_cli.process.spool import Packed, Spool
from reliq_store import lazy
from reliq_store.model.errors import ReliqError
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_cli.process.guardian import server

_EVENTS_AT_ONCE = 64  # Output can come as fast as it is read.


class Event(NamedTuple):
    kind: EventKind
    job: int
    detail: Any  # the pid, the signal, the arguments of `LiveOutput.add`, or the Exit


class Guardian:
    def __init__(self, *, in_foreground: bool = False) -> None:
        """Raises OSError if the host can't spare a process or two descriptors."""
        self._channel, theirs = Channel.pair()
        # Until it has left reliq's process group, it would get the signals that are meant for that.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.Signals)
        try:
            self.pid = os.fork()
            if self.pid == 0:
                self._become_server(theirs, in_foreground, mask)
        except OSError as error:
            self._channel.close()
            cause = f"can't start the guardian: the host is short of {spawning.lacking(error)}"
            raise OSError(error.errno, cause) from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
        self._last_job = self._exits = 0
        self.unrecorded_since = spawning.NEVER  # the first end of a command since `note_recorded`
        self._groups: dict[int, int] = {}
        self._lent: dict[int, list[int]] = {}

    def _become_server(
        self, channel: Channel, in_foreground: bool, mask: Iterable[int]
    ) -> NoReturn:
        try:
            self._channel.close()  # This also frees the one descriptor that importing takes.
            # Its module is loaded only here, while reliq goes on to its first commit.
            server.guard(channel, in_foreground, mask)
        except Exception as error:
            resource = spawning.lacking(error)
            cause = f"the host is short of {resource}" if resource else repr(error)
            channel.close()  # reliq must hear of it even if stderr is blocked.
            complain(f"the guardian process failed: {cause}")
        finally:
            os._exit(0)

    def fileno(self) -> int:
        return self._channel.fileno()

    def start(self, spawn: Spawn, lease_ends: float, lend: Mapping[int, int] | None = None) -> int:
        """Returns the job's number. Its group is killed at `lease_ends`, on the monotonic clock.

        Raises OSError or MemoryError, with nothing sent, if this process is short of something.
        `lend` maps descriptors of the command's to ours, which the caller may close at once.
        A spawn with `slots` lends none, and is sent only with the next order, or by `flush`.
        """
        job = self._last_job + 1
        lend = lend or {}
        try:
            for ours in lend.values():  # macOS can lose one that is closed before it is received.
                self._lent.setdefault(job, []).append(os.dup(ours))
            order = ("start", job, tuple(spawn), lease_ends, list(lend))
            (self._channel.post if spawn.slots else self._channel.send)(
                order, self._lent.get(job, ())
            )
        except BaseException:
            self._close_lent(job)
            raise
        self._last_job = job
        return job

    def flush(self) -> None:
        self._channel.send_posted()

    def note_recorded(self) -> None:
        """Every exit so far is in the store, so more of the spawns with `slots` may start."""
        self._channel.send(("recorded", self._exits))
        self.unrecorded_since = spawning.NEVER

    def _close_lent(self, job: int) -> None:
        for descriptor in self._lent.pop(job, ()):
            os.close(descriptor)

    def renew(self, job: int, lease_ends: float) -> None:
        self._channel.send(("renew", job, lease_ends))

    def stop(self, job: int, cause: Cause = spawning.STOPPED, *, at_once: bool = False) -> None:
        """SIGTERM to its group, and SIGKILL soon after. All that wait for slots are recalled."""
        self._channel.send(("stop", job, cause, 0) if at_once else ("stop", job, cause))

    def relay_signal(self, job: int, number: int) -> None:
        self._channel.send(("signal", job, int(number)))

    def events(self) -> list[Event]:
        events = []
        for kind, job, detail in self._channel.receive(most=_EVENTS_AT_ONCE):
            self._close_lent(job)
            if kind == "unstoppable" and pipes.has_room(2):  # To block would cost a lease.
                complain(f"can't stop process group {detail}: it is another user's, as under sudo")
            elif kind == "started":
                self._groups[job] = detail
            elif kind == "exited":
                self._exits += 1
                self._groups.pop(job, None)
                detail = self._unpack(job, *detail)
                if detail.span:
                    self.unrecorded_since = min(self.unrecorded_since, detail.span[1])
            events.append(Event(kind, job, detail))
        if not events and not self._channel.is_open:
            self._kill_all()
            fate = "stopped answering and was killed" if self._channel.has_stalled else "was killed"
            raise ReliqError(
                f"reliq's guardian process {fate}, so its commands were too",
                remedy="their work is taken up again when their leases end",
            )
        return events

    def _unpack(
        self,
        job: int,
        fields: tuple[Any, ...],
        spools: Mapping[int, Packed],
        attached: list[tuple[str, int]],
    ) -> Exit:
        if not (spools or attached):
            return Exit(*fields)
        files: dict[str, dict[int, IO[bytes]]] = {"spool": {}, "pipe": {}}
        if attached:
            for (kind, number), ours in zip(
                attached, self._channel.descriptors.pop(0), strict=False
            ):
                files[kind][number] = open(ours, "rb", buffering=0)  # noqa: SIM115 (goes with its Exit)
            self._channel.send(("received", job))
        unpacked = {n: Spool.unpack(each, files["spool"].get(n)) for n, each in spools.items()}
        return Exit(*fields)._replace(spools=unpacked, open_pipes=files["pipe"])

    def _kill_all(self) -> None:
        if self._channel.has_stalled:
            signal_group(self.pid, signal.SIGKILL)
        for group in self._groups.values():
            signal_group(group, signal.SIGKILL)
        kill_session(self.pid)  # It may have started a command and not yet said so.

    def dismiss(self) -> None:
        """It kills whatever still runs, and exits."""
        self._channel.close()
        for job in list(self._lent):
            self._close_lent(job)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()
        with suppress(ChildProcessError, ProcessLookupError):  # if SIGCHLD was left ignored
            os.kill(self.pid, signal.SIGCONT)  # A stopped one would never exit.
            os.waitpid(self.pid, 0)
