"""How each schedule is doing, as it is shown and as the library hands it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from reliq_store.features.schedules.model import RunOutcome, ScheduleState
from reliq_store.features.schedules.reports import Summary, summaries
from reliq_store.model.dates import optional_datetime
from reliq_store.model.times import END_OF_TIME
from reliq_store.storage.unit_of_work import Snapshot


@dataclass(kw_only=True)
class Schedule:
    """How a schedule is doing. Fields are named as the keys of `reliq schedule list --json` are."""

    name: str
    when: str
    tz: str
    state: ScheduleState
    last_success_at: datetime | None
    next_at: datetime | None  # in the past if no worker has fired it
    due_since: datetime | None  # for the oldest due tick that has not started, or is outlasted
    overrun: bool  # A run that has started is unfinished, and a later tick has come.
    paused_until: datetime | None  # None while paused: until it is resumed
    queue: str  # where its runs go
    recent: Sequence[RunOutcome]  # oldest first


def matching(view: Snapshot, patterns: Sequence[str] = ()) -> list[Schedule]:
    return [to_schedule(summary) for summary in summaries(view, patterns)]


def to_schedule(summary: Summary) -> Schedule:
    row = summary.schedule
    resumes = summary.state == "paused" and row.paused_until != END_OF_TIME
    return Schedule(
        name=row.name,
        when=row.definition.recurrence,
        tz=row.definition.tz,
        state=summary.state,
        last_success_at=optional_datetime(row.last_success_at),
        next_at=optional_datetime(summary.next_at),
        due_since=optional_datetime(summary.due_since),
        overrun=summary.is_overrun,
        paused_until=optional_datetime(row.paused_until if resumes else None),
        queue=row.queue,
        recent=summary.recent,
    )
