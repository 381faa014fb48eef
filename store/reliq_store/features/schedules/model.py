"""The rows of schedules, and of their runs. Durations here are microseconds."""

import json
from dataclasses import dataclass
from typing import Literal

from reliq_store.model.rows import StoredCommand
from reliq_store.model.times import SECOND
from reliq_store.policy.settings import MESSAGE_SETTINGS, Settings
from reliq_store.tuples import NamedTuple

Overlap = Literal["skip", "queue", "replace", "allow"]
Missed = Literal["latest", "skip", "all"]
Trouble = Literal["failed", "late", "skipped"]
ScheduleState = Literal["new", "ok", "running", "failing", "late", "paused"]
# The last two are those of a run that is unfinished, and are never stored.
RunOutcome = Literal["succeeded", "failed", "cancelled", "skipped", "missed", "running", "waiting"]

QUEUE_PREFIX = "schedule/"
REPLACED = "its schedule's next run replaced it"
PINGS = ("ping_start", "ping", "ping_fail")  # the options that are URLs


class Definition(NamedTuple):
    """What a user sets, less the body. It has either a `queue` or a `command`."""

    recurrence: str
    tz: str
    overlap: Overlap = "skip"
    missed: Missed = "latest"
    spread: int = 0
    late_after: int = 600 * SECOND
    alert_to: str | None = None
    ping: str | None = None
    ping_start: str | None = None
    ping_fail: str | None = None
    queue: str | None = None
    command: str | None = None  # JSON, as the options are
    umask: int | None = None
    options: str = "{}"

    def split_options(self) -> tuple[Settings, Settings]:
        """Those of its own queue, and those of each run. No queue can have a lock."""
        given: Settings = json.loads(self.options)
        of_runs = {name: given[name] for name in given if self.queue or name in MESSAGE_SETTINGS}
        return {name: given[name] for name in given if name not in of_runs}, of_runs

    def stored_command(self) -> StoredCommand | None:
        return StoredCommand.from_json(self.command) if self.command else None


@dataclass
class ScheduleRow:
    """One row of `reliq_schedules`."""

    name: str
    definition: Definition
    next_tick_at: int | None = None  # the cursor; None while it is paused without an end
    last_tick_at: int | None = None  # the latest that the cursor has passed
    due_at: int | None = None  # when a worker must next fire it, or see whether it is late
    paused_until: int | None = None
    is_failing: int = 0
    last_success_at: int | None = None
    last_skip_at: int | None = None
    last_missed_id: int | None = None  # the last run that `--missed all` made up for
    alerted: str | None = None  # the troubles told of since it last recovered, between spaces
    alerted_at: int | None = None  # when one was last told of, or reminded of
    replaced_queued_at: int | None = None  # of the first of the runs replaced since one last ended
    ping_for: int | None = None  # the success that no worker has yet pinged for
    ping_start_for: int | None = None  # likewise, the run that has started
    ping_fail_for: int | None = None  # and the one that has died
    forgotten_tick_at: int | None = None  # the latest success that `history --forget` deleted
    first_name: str | None = None  # if it was renamed
    imported_variables: str | None = None  # JSON: the names of those that its crontab gave it

    @property
    def queue(self) -> str:
        """Where its runs go."""
        return self.definition.queue or QUEUE_PREFIX + self.name

    def is_paused(self, now: int) -> bool:
        return self.paused_until is not None and self.paused_until > now

    def has_alerted(self, trouble: Trouble) -> bool:
        return trouble in (self.alerted or "").split()


class RunRow(NamedTuple):
    """What became of a tick."""

    scheduled_at: int
    outcome: RunOutcome
    message_id: int | None = None
    duration: int | None = None
    detail: str | None = None  # its fault, or why it did not run
