"""Waiting in a script: in place, or by suspending its message."""

import time
from collections.abc import Callable
from contextlib import suppress

from reliq_store import lazy
from reliq_store.features.steps import checkpoints, waiting
from reliq_store.features.steps.checkpoints import Place, Reached, Suspended
from reliq_store.features.steps.model import StepRow
from reliq_store.features.steps.waiting import Wait
from reliq_store.model.errors import ReliqError, Unavailable
from reliq_store.queue import timers
from reliq_store.storage.database import Database
from reliq_store.storage.outages import Outage
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.storage.waiter import POLL_SECONDS, Waiter

with lazy.imports():
    import asyncio

LONGEST_SLEEP_IN_PLACE = 60.0
LONGEST_AWAIT_IN_PLACE = 5.0
# A script's other branches get this long to start their next step.
_QUIET_SECONDS = 1.0
_LOOK_SECONDS = 0.1  # while it wants to suspend, as the end of a step notifies nobody
# An await with no key reads past keyed messages that are new, and any commit may prompt a look.
_REST_PER_LOOK = 10
_ASYNC_LOOK_SECONDS = 0.25  # for an await in an event loop, which listens for no notifications


class Pause:
    """One call of a sleep, an await or an ask. Making it begins the wait."""

    def __init__(
        self,
        database: Database,
        place: Place,
        wait: Wait,
        name: str | None = None,
        *,
        in_place: bool,
        in_process: bool = False,
    ) -> None:
        self._database, self._place = database, place
        self._in_place, self._in_process = in_place or place.is_nested, in_process
        self._reached = checkpoints.until_reached(
            lambda: database.write(waiting.begin, place, wait, name)
        )
        self._step = self._reached.step
        self._quiet = 0 if in_process else _QUIET_SECONDS
        patience = LONGEST_AWAIT_IN_PLACE if self._step.kind != "sleep" else self._quiet
        self._suspend_at = time.monotonic() + patience
        self._rest = 0.0

    @property
    def pending(self) -> StepRow | None:
        """Its step, until the wait is over."""
        return self._step if self._reached.stdout is None else None

    def until_over(self, attend: Callable[[], int | None] = lambda: None) -> Reached:
        """Returns once the wait is over, or raises Suspended.

        `attend` is called before each look, and may give a descriptor that prompts the next.
        """
        with Waiter(self._database, None) as waiter:
            while True:
                also = attend()
                if (seconds := waiter.outlast(self._advance)) is None:
                    return self._reached
                time.sleep(rest := min(seconds, self._rest))
                waiter.pause(seconds - rest, also)

    async def until_over_async(self) -> Reached:
        """The same, but other tasks run meanwhile."""
        longest = _ASYNC_LOOK_SECONDS if self._step.kind != "sleep" else POLL_SECONDS
        outage = None
        while True:
            try:
                if (seconds := self._advance()) is None:
                    return self._reached
                outage = None
            except Unavailable as error:
                outage = outage or Outage(error)
                seconds = outage.pause()
            try:
                await asyncio.sleep(min(seconds, max(longest, self._rest)))
            except asyncio.CancelledError:
                with suppress(ReliqError, Suspended):  # The attempt may be over.
                    self._database.write(waiting.give_up, self._place, self._step)
                raise

    def _advance(self) -> float | None:
        """Does what is due. Returns how long to wait before the next call; None if it is over."""
        database, place, step = self._database, self._place, self._step
        while self._reached.stdout is None:
            began_at = time.monotonic()
            is_over, is_busy, left, until_timer = database.read(self._look)
            now = time.monotonic()
            self._rest = min(POLL_SECONDS, _REST_PER_LOOK * (now - began_at))
            if is_over:
                self._reached = database.write(waiting.look, place, step)
                continue
            if is_busy:
                self._suspend_at = max(self._suspend_at, now + self._quiet)
            elif is_busy is False and now >= self._suspend_at:
                self._suspend()
            if step.kind == "await":  # What it awaits may be behind a timer, with no worker there.
                if not until_timer:
                    database.write(timers.sweep)
                left = min(left, until_timer)
            return left if is_busy is None else min(left, _LOOK_SECONDS)
        return None

    def _look(self, view: Snapshot) -> tuple[bool, bool | None, float, float]:
        step, message = self._step, checkpoints.current_message(view, self._place)
        is_busy = None
        if not self._in_place and _is_long(view, step):
            may_suspend = waiting.may_suspend(view, message, in_process=self._in_process)
            is_busy = waiting.is_busy(view, message) if may_suspend else None
        left = POLL_SECONDS if step.wake_at is None else timers.seconds_until(view, step.wake_at)
        until_timer = timers.seconds_until(view, timers.next_timer(view))
        return waiting.is_over(view, step), is_busy, left, until_timer

    def _suspend(self) -> None:
        if self._database.write(waiting.suspend, self._place, in_process=self._in_process):
            raise Suspended


def _is_long(view: Snapshot, step: StepRow) -> bool:
    if step.kind != "sleep":
        return True
    return timers.seconds_until(view, step.wake_at or 0) > LONGEST_SLEEP_IN_PLACE
