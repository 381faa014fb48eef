"""reliq's side of the guardian, which starts its commands and outlives it to kill them."""

import os
import signal
from contextlib import suppress
from typing import Any, NamedTuple, Self

from reliq_cli.output.streams import complain
from reliq_cli.process import spawning
from reliq_cli.process.channel import Channel
from reliq_cli.process.guardian.job import signal_group
from reliq_cli.process.guardian.server import guard
from reliq_cli.process.spawning import Exit, Spawn
from reliq_store.model.errors import ReliqError


class Event(NamedTuple):
    kind: str  # started, suspended or exited
    job: int
    detail: Any  # the pid, the signal, or the Exit


class Guardian:
    def __init__(self, *, in_foreground: bool = False) -> None:
        self._channel, theirs = Channel.pair()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                guard(theirs, in_foreground)
            except Exception as error:
                complain(f"the guardian process failed: {error!r}")
            finally:
                os._exit(0)
        # Here too, so that it is out of reliq's process group before any command starts.
        os.setpgid(self._pid, self._pid)
        theirs.close()
        self._last_job = 0
        self._groups: dict[int, int] = {}

    def fileno(self) -> int:
        return self._channel.fileno()

    def start(self, spawn: Spawn, lease_ends: float, lend: Channel | None = None) -> int:
        """Returns the job's number. Its group is killed at `lease_ends`, on the monotonic clock."""
        self._last_job += 1
        order = ("start", self._last_job, tuple(spawn), lease_ends, lend is not None)
        self._channel.send(order, lend.fileno() if lend else None)
        return self._last_job

    def renew(self, job: int, lease_ends: float) -> None:
        self._channel.send(("renew", job, lease_ends))

    def stop(self, job: int, cause: str = spawning.STOPPED, *, at_once: bool = False) -> None:
        """SIGTERM to its group, and SIGKILL soon after."""
        self._channel.send(("stop", job, cause, 0) if at_once else ("stop", job, cause))

    def relay_signal(self, job: int, number: int) -> None:
        self._channel.send(("signal", job, int(number)))

    def events(self) -> list[Event]:
        events = []
        for kind, job, detail in self._channel.receive():
            if kind == "started":
                self._groups[job] = detail
            elif kind == "exited":
                self._groups.pop(job, None)
            events.append(Event(kind, job, Exit(*detail) if kind == "exited" else detail))
        if not events and not self._channel.is_open:
            for group in self._groups.values():
                signal_group(group, signal.SIGKILL)
            raise ReliqError(
                "reliq's guardian process was killed, so its commands were too",
                remedy="their work is taken up again when their leases end",
            )
        return events

    def dismiss(self) -> None:
        """It kills whatever still runs, and exits."""
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()
        with suppress(ChildProcessError):  # reliq's caller left SIGCHLD ignored.
            os.waitpid(self._pid, 0)
