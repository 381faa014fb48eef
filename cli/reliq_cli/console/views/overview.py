"""The overview: what needs a person, what is under way, and each queue."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import takewhile

from reliq_cli.console.views import jobs
from reliq_store.features.schedules.model import QUEUE_PREFIX
from reliq_store.model.dates import parse_time
from reliq_store.model.states import DEAD
from reliq_store.queue import throttling
from reliq_store.reports import browsing
from reliq_store.reports.activity import Activity, Counts
from reliq_store.reports.status import look
from reliq_store.reports.status_records import FaultStatus, LockStatus, QueueStatus, Status
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

_HOURS = 6
_SPANS = 36
_SPAN_SECONDS = _HOURS * 3600 / _SPANS
_MOST_FAULTS = 8
_MOST_QUEUES = 100
_FAILURES_IN_A_ROW = 3  # Fewer are what retries are for.
_STUCK_AFTER = timedelta(minutes=5)
_BUSY_FOR_SECONDS = 300  # Behind an open breaker, work that is due for less is only delayed.


class Overview(NamedTuple):
    patterns: Sequence[str]  # of the queues that it is about; none means all
    status: Status
    now: int
    failing: list[jobs.Job]
    dead_runs: dict[str, int]  # of those, by queue
    deaths: list[FaultStatus]
    other_deaths: int
    outages: list[FaultStatus]  # retrying, in a queue where nothing succeeds any more
    undos: list[FaultStatus]  # retrying, where the example is an undo
    retrying: list[FaultStatus]  # the rest
    unserved: list[QueueStatus]  # which any worker would serve, if there were one
    stalled: list[QueueStatus]  # for any other reason
    stuck: list[LockStatus]
    lacks_worker: bool  # for those queues, or for its schedules
    queues: list[QueueStatus]
    activity: dict[str, list[Counts]]
    hours: int = _HOURS

    @property
    def troubles(self) -> int:
        things = [*self.status.questions, *self.failing, *self.deaths, *self.stalled, *self.stuck]
        things += [*self.outages, *self.undos]
        return len(things) + self.lacks_worker + bool(self.other_deaths)


def new_activity() -> Activity:
    return Activity(_SPAN_SECONDS, _SPANS - 1)


def read(database: Database, activity: Activity, patterns: Sequence[str] = ()) -> Overview:
    status = database.read(look, patterns, _MOST_FAULTS)
    deaths = [fault for fault in status.faults if fault.state == DEAD]
    failing = database.read(jobs.in_trouble, status.schedules, with_labels=not patterns)
    # A failing schedule and its dead runs are one thing.
    told = {QUEUE_PREFIX + job.name for job in failing if job.schedule and job.state == "failing"}
    dead_runs = {queue.name: queue.dead for queue in status.queues if queue.name in told}
    deaths = [fault for fault in deaths if fault.queue not in dead_runs]
    listed = sum(fault.messages for fault in deaths) + sum(dead_runs.values())
    counts = database.read(activity.by_queue)
    stalled = database.read(_stalled, status.queues, counts)
    unserved = [q for q in stalled if q.unattended and not (q.paused or status.workers)]
    retrying = [fault for fault in status.faults if fault.state != DEAD]
    examples = database.read(browsing.listed, [f.example_id for f in retrying], with_bodies=False)
    undo_ids = {each.message.id for each in examples if each.message.undo_of}
    undos = [fault for fault in retrying if fault.example_id in undo_ids]
    outages = [f for f in retrying if f not in undos and _only_fails(counts.get(f.queue, []))]
    is_late = any(schedule.state == "late" for schedule in status.schedules)
    busiest = sorted(status.queues, key=lambda q: (-q.dead, -q.running - q.ready - q.scheduled))
    return Overview(
        patterns=patterns,
        status=status,
        now=parse_time(status.at),
        failing=failing,
        dead_runs=dead_runs,
        deaths=deaths,
        other_deaths=status.totals[DEAD] - listed,
        outages=outages,
        undos=undos,
        retrying=[fault for fault in retrying if fault not in outages + undos],
        unserved=unserved,
        stalled=[q for q in stalled if not unserved or q.paused or not q.unattended],
        stuck=[
            lock
            for lock in status.locks
            if any(status.at - waiter.since > _STUCK_AFTER for waiter in lock.waiters)
        ],
        lacks_worker=bool(unserved) or (is_late and not status.workers),
        queues=sorted(busiest[:_MOST_QUEUES], key=lambda queue: queue.name),
        activity=counts,
    )


def _only_fails(counts: list[Counts]) -> bool:
    since_a_success = takewhile(lambda span: not span[0], reversed(counts))
    return sum(failed for _, failed in since_a_success) >= _FAILURES_IN_A_ROW


def _stalled(
    view: Snapshot, queues: list[QueueStatus], counts: dict[str, list[Counts]]
) -> list[QueueStatus]:
    """The longest overdue comes first."""
    found = [queue for queue in queues if _is_stalled(view, queue, counts.get(queue.name, []))]
    return sorted(found, key=lambda queue: -(queue.overdue or 0))


def _is_stalled(view: Snapshot, queue: QueueStatus, counts: list[Counts]) -> bool:
    if queue.overdue is None:
        return False
    if queue.paused:
        return queue.paused_until is None
    if queue.unattended or (queue.open_breakers and queue.overdue > _BUSY_FOR_SECONDS):
        return True
    # Whatever the cause: it has no handler, its receiver has stopped, or it needs another host.
    if queue.overdue < _SPAN_SECONDS or queue.running or queue.held or any(map(any, counts[-2:])):
        return False
    return throttling.allowance(view, queue.name, 1)[1] is None
