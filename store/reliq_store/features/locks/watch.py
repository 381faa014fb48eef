"""How a process waits in a lock's line.

It sleeps until its own bell is rung. A holder that is killed rings none, so the first waiter
watches the holders' processes, and each of the others the process before it.
"""

import select
import time
from collections.abc import Callable
from contextlib import suppress

from reliq_store.features.locks import line, tickets
from reliq_store.features.locks.tickets import NOT_WAITING, WAITING
from reliq_store.model.errors import STORE_TROUBLE
from reliq_store.model.times import END_OF_TIME
from reliq_store.queue import holders, timers
from reliq_store.queue.holders import Holder, Process
from reliq_store.storage.backend import Notifier
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.storage.waiter import POLL_SECONDS
from reliq_store.tuples import NamedTuple

_WATCH_SECONDS = 0.1
# A step has a guardian of its own, which kills its command a moment after the holder's has gone.
_SETTLE_SECONDS = 0.1


class _Ahead(NamedTuple):
    is_first: bool
    processes: list[Process]
    seconds: float  # until a lease or a call among them runs out


def _look(view: Snapshot, token: int) -> _Ahead:
    own = tickets.select(view, "holder = ?", token)
    if not own or own[0].state != "waiting":
        return _Ahead(True, [], 0)
    name, place = own[0].name, own[0].place
    earlier = f"""name = ? AND {WAITING} AND place < ? AND holder + 0 IS NOT NULL
                  ORDER BY place DESC LIMIT 1"""
    before = line.processes(view, earlier, name, place)
    watched = before or line.processes(view, f"name = ? AND {NOT_WAITING}", name)
    times = [process.expires_at for process in watched]
    times += [] if before else [t.due_at for t in tickets.under_way(view, name) if t.due_at]
    return _Ahead(not before, watched, timers.seconds_until(view, min(times, default=END_OF_TIME)))


class Watch:
    def __init__(self, database: Database, holder: Holder) -> None:
        self._database, self._holder = database, holder
        self._bell: Notifier | None = None

    def pause(
        self, seconds: float, also: int, on_place: Callable[[bool], None] = lambda is_first: None
    ) -> None:
        """Until it is worth asking again, `also` can be read, or the holder must be renewed."""
        # Before the look, so that no ring is missed.
        bell = self._bell = self._bell or self._database.backend.bell(self._holder.token)
        ahead = _Ahead(False, [], POLL_SECONDS)
        with suppress(*STORE_TROUBLE):
            ahead = self._database.read(_look, self._holder.token)
        on_place(ahead.is_first)
        poller = select.poll()
        poller.register(also, select.POLLIN)
        if (descriptor := bell.fileno()) is None:
            seconds = min(seconds, POLL_SECONDS)
        else:
            poller.register(descriptor, select.POLLIN)
        ends = min(time.monotonic() + min(seconds, ahead.seconds), self._holder.renew_at)
        interval = _WATCH_SECONDS if ahead.is_first else POLL_SECONDS
        while not poller.poll(1000 * max(0.001, min(interval, ends - time.monotonic()))):
            if gone := [process.token for process in ahead.processes if process.is_gone()]:
                time.sleep(_SETTLE_SECONDS)
                with suppress(*STORE_TROUBLE):
                    self._database.write(holders.expire, gone)
            if gone or time.monotonic() >= ends:
                break
        bell.clear()

    def close(self) -> None:
        if self._bell:
            self._bell.close()
            self._bell = None
