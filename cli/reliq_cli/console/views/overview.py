"""The overview: what needs a person, what is under way, and each queue."""

from collections.abc import Sequence
from datetime import timedelta

from reliq_cli.console.views import jobs
from reliq_store.features.schedules.model import QUEUE_PREFIX
from reliq_store.model.dates import parse_time
from reliq_store.model.states import DEAD
from reliq_store.reports.activity import Activity, Counts
from reliq_store.reports.status import look
from reliq_store.reports.status_records import FaultStatus, LockStatus, QueueStatus, Status
from reliq_store.storage.database import Database
from reliq_store.tuples import NamedTuple

_HOURS = 6
_SPANS = 36
_MOST_FAULTS = 8
_MOST_QUEUES = 100
_STUCK_AFTER = timedelta(minutes=5)
_BUSY_FOR_SECONDS = 300  # Behind an open breaker, work that is due for less is only delayed.


class Overview(NamedTuple):
    status: Status
    now: int
    failing: list[jobs.Job]
    dead_runs: dict[str, int]  # of those, by queue
    deaths: list[FaultStatus]
    other_deaths: int
    retrying: list[FaultStatus]
    stalled: list[QueueStatus]
    stuck: list[LockStatus]
    lacks_worker: bool  # for its schedules
    queues: list[QueueStatus]
    activity: dict[str, list[Counts]]
    hours: int = _HOURS

    @property
    def troubles(self) -> int:
        things = [*self.status.questions, *self.failing, *self.deaths, *self.stalled, *self.stuck]
        return len(things) + self.lacks_worker


def new_activity() -> Activity:
    return Activity(_HOURS * 3600 / _SPANS, _SPANS - 1)


def read(database: Database, activity: Activity, patterns: Sequence[str] = ()) -> Overview:
    status = database.read(look, patterns, _MOST_FAULTS)
    deaths = [fault for fault in status.faults if fault.state == DEAD]
    failing = database.read(jobs.in_trouble, status.schedules, with_labels=not patterns)
    # A failing schedule and its dead runs are one thing.
    told = {QUEUE_PREFIX + job.name for job in failing if job.schedule and job.state == "failing"}
    dead_runs = {queue.name: queue.dead for queue in status.queues if queue.name in told}
    deaths = [fault for fault in deaths if fault.queue not in dead_runs]
    listed = sum(fault.messages for fault in deaths) + sum(dead_runs.values())
    stalled = sorted(filter(_is_stalled, status.queues), key=lambda queue: -(queue.overdue or 0))
    busiest = sorted(status.queues, key=lambda q: (-q.dead, -q.running - q.ready - q.scheduled))
    return Overview(
        status=status,
        now=parse_time(status.at),
        failing=failing,
        dead_runs=dead_runs,
        deaths=deaths,
        other_deaths=status.totals[DEAD] - listed,
        retrying=[fault for fault in status.faults if fault.state != DEAD],
        stalled=stalled,
        stuck=[
            lock
            for lock in status.locks
            if any(status.at - waiter.since > _STUCK_AFTER for waiter in lock.waiters)
        ],
        lacks_worker=not status.workers and any(s.state == "late" for s in status.schedules),
        queues=sorted(busiest[:_MOST_QUEUES], key=lambda queue: queue.name),
        activity=database.read(activity.by_queue),
    )


def _is_stalled(queue: QueueStatus) -> bool:
    if queue.overdue is None:
        return False
    if queue.paused:
        return queue.paused_until is None
    return queue.unattended or (bool(queue.open_breakers) and queue.overdue > _BUSY_FOR_SECONDS)
