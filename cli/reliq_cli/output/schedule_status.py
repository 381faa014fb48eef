"""Schedules' part of `status`: its screen, its check and its metrics."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from reliq_cli.output.safety import one_line, shorten
from reliq_cli.output.spans import Line, advice
from reliq_store.features.schedules.model import QUEUE_PREFIX, ScheduleState
from reliq_store.model.findings import as_argument
from reliq_store.model.states import DEAD
from reliq_store.model.text import quoted
from reliq_store.model.times import roughly
from reliq_store.reports.schedules import Schedule
from reliq_store.reports.status_records import FaultStatus, Status

Samples = list[tuple[dict[str, str], float]]

_MOST_SHOWN = 5


def _in_trouble(status: Status) -> list[Schedule]:
    return [each for each in status.schedules if each.state in ("failing", "late")]


def _trouble(schedule: Schedule, now: datetime) -> str:
    if schedule.state == "late" and schedule.due_since:
        late_by = roughly((now - schedule.due_since).total_seconds())
        if schedule.overrun:
            return f"a run is unfinished {late_by} after the next was due"
        return f"a run has been due for {late_by}"
    if schedule.last_success_at is None:
        return "it has never succeeded"
    return f"it last succeeded {roughly((now - schedule.last_success_at).total_seconds())} ago"


def owner_of(fault: FaultStatus, status: Status) -> Schedule | None:
    """The schedule whose commands have died so."""
    owners = (each for each in status.schedules if fault.queue == QUEUE_PREFIX + each.name)
    return next(owners, None) if fault.state == DEAD else None


def summary(status: Status) -> str:
    counts = Counter(schedule.state for schedule in status.schedules)
    return ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items()))


def troubles(status: Status, reliq: str, width: int) -> Iterator[Line]:
    found = _in_trouble(status)
    for schedule in found[:_MOST_SHOWN]:
        is_late = schedule.state == "late"
        name = shorten(one_line(schedule.name), max(width - 50, 10))
        yield []
        yield [
            (f"Schedule {schedule.state}", "bold yellow" if is_late else "bold red"),
            (f": {name}; {_trouble(schedule, status.at)}", ""),
        ]
        yield advice("look", f"{reliq} schedule show {as_argument(schedule.name)}")
        if is_late and not status.workers:
            yield advice("work", f"{reliq} worker --drain")
    if unshown := len(found[_MOST_SHOWN:]):
        yield []
        yield [(f"{unshown:,} more", "bold red"), (" failing or late", "")]
        yield advice("list", f"{reliq} schedule list")


def alarms(status: Status, reliq: str) -> Iterator[str]:
    for schedule in _in_trouble(status):
        yield (
            f"schedule {quoted(schedule.name)} is {schedule.state}: "
            f"{_trouble(schedule, status.at)}; "
            f"see {reliq} schedule show {as_argument(schedule.name)}"
        )


def gauges(status: Status) -> Iterator[tuple[str, str, Samples]]:
    """Each with its name and meaning. A time that a schedule lacks is 0."""

    def times(field: str) -> Samples:
        moments = ((each.name, getattr(each, field)) for each in status.schedules)
        return [({"schedule": name}, at.timestamp() if at else 0) for name, at in moments]

    states: Samples = [
        ({"schedule": schedule.name, "state": state}, int(schedule.state == state))
        for schedule in status.schedules
        for state in get_args(ScheduleState)
    ]
    yield "schedule_state", "1 for the state that the schedule is in.", states
    yield "schedule_last_success_timestamp_seconds", "0 if never.", times("last_success_at")
    yield "schedule_next_timestamp_seconds", "0 while paused without an end.", times("next_at")
