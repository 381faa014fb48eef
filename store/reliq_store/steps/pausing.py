"""Waiting in a script: in place, or by suspending its message."""

import time

from reliq_store.dispatch import timers
from reliq_store.model.steps import StepRow
from reliq_store.steps import checkpoints, waiting
from reliq_store.steps.checkpoints import Place, Reached, Suspended
from reliq_store.steps.waiting import Wait
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.storage.waiter import POLL_SECONDS, Waiter

LONGEST_SLEEP_IN_PLACE = 60.0
LONGEST_AWAIT_IN_PLACE = 5.0
# A script's other branches get this long to start their next step.
_QUIET_SECONDS = 1.0
_LOOK_SECONDS = 0.1  # while it wants to suspend, as the end of a step notifies nobody


def pause(
    database: Database,
    place: Place,
    wait: Wait,
    name: str | None = None,
    *,
    in_place: bool,
    in_process: bool = False,
) -> Reached:
    """Returns once the wait is over, or raises Suspended."""
    reached = database.write(waiting.begin, place, wait, name)
    step = reached.step

    def look(view: Snapshot) -> tuple[bool, bool | None, float, float]:
        message = checkpoints.current_message(view, place)
        is_busy = None
        if not (in_place or place.parent) and _is_long(view, step):
            may_suspend = waiting.may_suspend(view, message, in_process=in_process)
            is_busy = waiting.is_busy(view, message) if may_suspend else None
        left = POLL_SECONDS if step.wake_at is None else timers.seconds_until(view, step.wake_at)
        until_timer = timers.seconds_until(view, timers.next_timer(view))
        return waiting.is_over(view, step), is_busy, left, until_timer

    def suspend() -> bool:
        return database.write(waiting.suspend, place, in_process=in_process)

    quiet = 0 if in_process else _QUIET_SECONDS
    suspend_at = time.monotonic() + (LONGEST_AWAIT_IN_PLACE if step.kind == "await" else quiet)
    with Waiter(database, None) as waiter:
        while reached.stdout is None:
            is_over, is_busy, left, until_timer = waiter.outlast(lambda: database.read(look))
            now = time.monotonic()
            if is_over:
                reached = waiter.outlast(lambda: database.write(waiting.look, place, step))
                continue
            if is_busy:
                suspend_at = max(suspend_at, now + quiet)
            elif is_busy is False and now >= suspend_at and waiter.outlast(suspend):
                raise Suspended
            if step.kind == "await":  # What it awaits may be behind a timer, with no worker there.
                if not until_timer:
                    waiter.outlast(lambda: database.write(timers.sweep))
                left = min(left, until_timer)
            waiter.pause(left if is_busy is None else min(left, _LOOK_SECONDS))
    return reached


def _is_long(view: Snapshot, step: StepRow) -> bool:
    if step.kind == "await":
        return True
    return timers.seconds_until(view, step.wake_at or 0) > LONGEST_SLEEP_IN_PLACE
