"""The part of `Store` that is about schedules."""

from typing import Any

from reliq_store.api.messaging import Messaging
from reliq_store.api.schedules import Schedule, to_schedule
from reliq_store.api.selecting import to_names
from reliq_store.features.schedules import admin, reports
from reliq_store.features.schedules.definitions import ScheduleChange
from reliq_store.model.dates import Duration
from reliq_store.model.selectors import Names
from reliq_store.model.text import check_name
from reliq_store.model.times import parse_positive_duration
from reliq_store.storage.unit_of_work import noted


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
