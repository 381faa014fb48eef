"""The part of `Store` that is about schedules, and what it hands out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reliq_store.api.messaging import Duration, Messaging
from reliq_store.api.results import optional_datetime
from reliq_store.api.selecting import to_names
from reliq_store.model.schedules import RunOutcome, ScheduleState
from reliq_store.model.selectors import Names
from reliq_store.model.text import check_name
from reliq_store.model.times import END_OF_TIME, parse_positive_duration
from reliq_store.schedules import admin, reports
from reliq_store.schedules.definitions import ScheduleChange
from reliq_store.schedules.reports import Summary
from reliq_store.storage.unit_of_work import noted


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How a schedule is doing. Fields are named as the keys of `reliq schedule list --json` are."""

    name: str
    when: str
    tz: str
    state: ScheduleState
    last_success_at: datetime | None
    next_at: datetime | None  # in the past if no worker has fired it
    due_since: datetime | None  # for the oldest tick that is due and has not started
    paused_until: datetime | None  # None while paused: until it is resumed
    queue: str  # where its runs go
    recent: Sequence[RunOutcome]  # oldest first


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
        paused_until=optional_datetime(row.paused_until if resumes else None),
        queue=row.queue,
        recent=summary.recent,
    )


class Scheduling(Messaging):
    def set_schedule(self, name: str, when: str | None = None, **options: Any) -> None:
        """Creates a schedule, or changes the options that are given. None removes one.

        It runs `command`, a list of words, or sends `body` to `queue`. The other options are those
        of `reliq schedule set`.
        """
        given = {o: value for o, value in {**options, "when": when}.items() if value is not None}
        unset = [option for option, value in options.items() if value is None]
        self._database.write(admin.configure, ScheduleChange(name, given, unset))

    def schedules(self, name: Names | None = None) -> list[Schedule]:
        """Those that match, by name."""
        found = self._database.read(reports.summaries, to_names(name, "schedule"))
        return [to_schedule(summary) for summary in found]

    def run_schedule(
        self, name: str, *, at: datetime | str | None = None, force: bool = False
    ) -> int:
        """Enqueues one run, for now or for a past tick, and returns its id."""
        return self._database.write(admin.run_now, check_name(name), at, force)

    def pause_schedule(
        self, pattern: str, duration: Duration | None = None, *, note: str | None = None
    ) -> list[str]:
        """Fires no tick of those that match, for `duration` or until resumed. Returns the names."""
        seconds = None if duration is None else parse_positive_duration(duration)
        return self._database.write(noted(admin.pause, note), check_name(pattern), seconds)

    def resume_schedule(self, pattern: str) -> list[str]:
        """Returns the names of those that were paused. Ticks from the pause are never fired."""
        return self._database.write(admin.resume, check_name(pattern))

    def remove_schedule(self, pattern: str) -> list[str]:
        """Cancels their runs that wait, leaves running ones to finish, and returns the names."""
        return self._database.write(admin.remove, check_name(pattern))
