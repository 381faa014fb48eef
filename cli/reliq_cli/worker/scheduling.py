"""A worker's part in schedules: until when it fires them, and what it runs outside its slots."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection

from reliq_cli.handlers.batch import Batch
from reliq_cli.handlers.call import Call, HttpOptions
from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.process.spawning import NEVER
from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.shutdown import Shutdown
from reliq_store.features.schedules.pings import Ping
from reliq_store.features.workers import punctual
from reliq_store.features.workers.punctual import Duties
from reliq_store.features.workers.scope import Scope
from reliq_store.features.workers.tick import Tick
from reliq_store.model import outcomes
from reliq_store.model.rows import MessageRow
from reliq_store.model.times import END_OF_TIME
from reliq_store.policy.handlers import Handler
from reliq_store.policy.settings import flag_of
from reliq_store.storage.database import Database
from reliq_store.tuples import NamedTuple

_MOST_OUTSIDE_SLOTS = 256
_STARTS_PER_TICK = 32
_PINGS_AT_ONCE = 16
_PING_SECONDS = 10.0
_PING_PAUSES = (0.5, 2.0)


class Scheduler:
    def __init__(self, database: Database, shutdown: Shutdown, *, ends_when_idle: bool) -> None:
        self._database, self._shutdown, self._ends_when_idle = database, shutdown, ends_when_idle
        self._began_at: int | None = None
        self._fire_until = END_OF_TIME
        self._outside: set[int] = set()

    def outside_slots(self, held: Collection[MessageRow]) -> int:
        """How many of these take no slot."""
        if self._outside:
            self._outside.intersection_update(message.id for message in held)
        return len(self._outside)

    def duties(self, pinger: Pinger, *, is_short: bool) -> Duties:
        """While the host is short of something, punctual messages wait for a slot too."""
        if not self._shutdown.is_claiming:
            return Duties(pings=pinger.room, unmade_pings=pinger.unmade)
        room = _MOST_OUTSIDE_SLOTS - len(self._outside)
        starts = 0 if is_short else int(min(room, _STARTS_PER_TICK, self._shutdown.claims_left))
        return Duties(self._fire_until, starts, pinger.room)

    def has_stopped_firing(
        self, tick: Tick, held: Callable[[], Collection[MessageRow]], scope: Scope
    ) -> bool:
        """True after the one tick that ends it.

        A worker that exits when idle fires only while it has work from before it began. Later
        ticks could keep it busy for ever.
        """
        self._outside.update(tick.punctual)
        since = self._began_at = self._began_at or tick.now
        if not self._ends_when_idle or self._fire_until != END_OF_TIME:
            return False
        if any(punctual.is_earlier_work(message, since) for message in held()) or (
            tick.limited
            and self._database.read(punctual.has_earlier_work, scope, tick.limited, since)
        ):
            return False
        self._fire_until = tick.now
        return True


class _Pinging(NamedTuple):
    ping: Ping
    batch: Batch | None  # None between tries
    tries: int
    retry_at: float = NEVER


class Pinger:
    """Makes the GETs of schedules' pings, with a few quick tries for each.

    One schedule's go one at a time, as a start that came after its success would look like a hang.
    """

    def __init__(self, pool: HandlerPool, log: WorkerLog) -> None:
        self._pool, self._log = pool, log
        self._pinging: list[_Pinging] = []
        self._waiting: list[Ping] = []  # for an earlier one of their schedule
        self._is_stopping = False
        self.unmade: list[Ping] = []  # for the next tick to give back

    @property
    def is_busy(self) -> bool:
        return bool(self._pinging)

    @property
    def room(self) -> int:
        return 0 if self._is_stopping else max(0, _PINGS_AT_ONCE - len(self._pinging))

    def follow(self, tick: Tick) -> None:
        """The tick has given back those that were unmade."""
        self.unmade = []
        for ping in tick.pings:  # While a monitor is down, only the latest of each kind waits.
            kind = ping.option, ping.run.schedule
            self._waiting = [w for w in self._waiting if (w.option, w.run.schedule) != kind]
            self._waiting.append(ping)
            self._start_waiting()

    def _start_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        for ping in waiting:
            if any(each.ping.run.schedule == ping.run.schedule for each in self._pinging):
                self._waiting.append(ping)
            else:
                self._start(ping)

    def _start(self, ping: Ping, tries: int = 0) -> None:
        options = HttpOptions(ping.run.uid, proxy=ping.proxy, method="GET")
        call = Call(Handler(ping.url, "/"), ping.run, b"", _PING_SECONDS, 0, http=options)
        self._pinging.append(_Pinging(ping, self._pool.start([call], NEVER), tries + 1))

    def stop(self, *, at_once: bool) -> None:
        self._is_stopping = True
        self.unmade += [each.ping for each in self._pinging if not each.batch] + self._waiting
        self._waiting = []
        self._pinging = [each for each in self._pinging if each.batch]
        for each in self._pinging:
            assert each.batch
            self._pool.stop(each.batch, at_once=at_once)

    def next_deadline(self) -> float:
        return min((each.retry_at for each in self._pinging), default=NEVER)

    def collect(self) -> bool:
        """True if that made room for another."""
        pinging, self._pinging = self._pinging, []
        for each in pinging:
            if each.batch and each.batch.ended:
                self._ended(each, each.batch.ended[0][1])
            elif each.retry_at <= time.monotonic():
                self._start(each.ping, each.tries)
            else:
                self._pinging.append(each)
        self._start_waiting()
        return len(self._pinging) < len(pinging)

    def _ended(self, each: _Pinging, outcome: outcomes.Outcome) -> None:
        if outcome.kind == outcomes.SUCCEEDED:
            return
        if self._is_stopping:
            self.unmade.append(each.ping)
        elif each.tries <= len(_PING_PAUSES):
            retry_at = time.monotonic() + _PING_PAUSES[each.tries - 1]
            self._pinging.append(each._replace(batch=None, retry_at=retry_at))
        else:  # The URL is not repeated, as its path is the monitor's secret.
            name, fault = each.ping.run.schedule, outcome.fault or outcome.kind
            self._log.warn_once(
                f"the {flag_of(each.ping.option)} of schedule {name} failed: {fault}"
            )
