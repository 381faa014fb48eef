"""How schedules are doing. This only reads, so it holds with no worker running."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from reliq_store.features.schedules import schedule_rows
from reliq_store.features.schedules.model import RunOutcome, RunRow, ScheduleRow, ScheduleState
from reliq_store.features.schedules.schedule_rows import (
    UNFINISHED_RUNS,
    fires_at,
    moment_in,
    recurrence_of,
)
from reliq_store.model.states import RUNNING
from reliq_store.policy.retry import matches_any
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

RECENT_RUNS = 10
SHOWN_RUNS = 20

_UNFINISHED = f"""SELECT schedule, max(attempts), {schedule_rows.OLDEST_TIMES}
                  FROM reliq_messages WHERE {UNFINISHED_RUNS} {{}} GROUP BY schedule"""
_RECENT = f"""SELECT job, number, message_id, outcome FROM reliq_jobs CROSS JOIN reliq_runs
              WHERE job = name AND number > last_number - {RECENT_RUNS}
              AND scheduled_at IS NOT NULL {{}}"""


class Summary(NamedTuple):
    schedule: ScheduleRow
    state: ScheduleState
    next_at: int | None  # with its spread
    due_since: int | None  # for the oldest tick that has not started, or that a run has outlasted
    is_overrun: bool  # A run that has started has outlasted a tick.
    recent: list[RunOutcome]  # oldest first


class Report(NamedTuple):
    summary: Summary
    body: bytes
    next_times: list[int]
    runs: list[RunRow]  # newest first
    now: int


def summaries(view: Snapshot, patterns: Sequence[str] = ()) -> list[Summary]:
    every = schedule_rows.select(view, "TRUE ORDER BY name")
    chosen = [each for each in every if not patterns or matches_any(each.name, patterns)]
    return _summarize(view, chosen) if chosen else []


def _summarize(view: Snapshot, schedules: list[ScheduleRow]) -> list[Summary]:
    only, name = ("AND schedule = ?", [schedules[0].name]) if len(schedules) == 1 else ("", [])
    unfinished = {row[0]: row[1:] for row in view.sql.rows(_UNFINISHED.format(only), name)}
    recent: dict[str, dict[int, RunOutcome]] = {}  # A message that was replayed counts once.
    rows = view.sql.rows(_RECENT.format(only and "AND name = ?"), name)
    for job, number, message_id, outcome in sorted(rows, reverse=True):
        recent.setdefault(job, {}).setdefault(message_id or -number, outcome)
    found = []
    for schedule in schedules:
        attempts, waiting_since, queued_at = unfinished.get(schedule.name, (0, None, None))
        next_at = fires_at(schedule)
        overrun_since = schedule_rows.overrun_since(schedule, queued_at)
        times = (waiting_since, overrun_since, next_at)
        due_since = min((at for at in times if at is not None and at <= view.now), default=None)
        state = _state(schedule, due_since, view.now, has_started=attempts > 0)
        is_overrun = attempts > 0 and overrun_since is not None
        outcomes = list(recent.get(schedule.name, {}).values())[::-1]
        found.append(Summary(schedule, state, next_at, due_since, is_overrun, outcomes))
    return found


def _state(
    schedule: ScheduleRow, due_since: int | None, now: int, *, has_started: bool
) -> ScheduleState:
    if schedule.is_paused(now):
        return "paused"
    if schedule_rows.is_late(schedule, due_since, now):
        return "late"
    if schedule.is_failing:
        return "failing"
    if has_started:
        return "running"
    return "new" if schedule.last_success_at is None else "ok"


def report(view: Snapshot, name: str, start: str | datetime | None, count: int) -> Report:
    """The next times are those after `start`, whether or not the schedule is paused."""
    schedule = schedule_rows.require(view, name)
    delay = schedule_rows.delay_of(schedule)
    after = (view.now if start is None else moment_in(schedule, start)) - delay
    if start is None and schedule.next_tick_at:
        after = max(after, schedule.next_tick_at - 1)
    next_times = [at + delay for at in islice(recurrence_of(schedule).ticks_after(after), count)]
    (summary,) = _summarize(view, [schedule])
    body = schedule_rows.body_of(view, name)
    return Report(summary, body, next_times, _runs(view, name), view.now)


def _runs(view: Snapshot, name: str) -> list[RunRow]:
    latest = {
        run.id: RunRow(
            schedule_rows.tick_of(run),
            "running" if run.state == RUNNING else "waiting",
            run.id,
            detail=run.fault,
        )
        for run in schedule_rows.unfinished(view, name)[:SHOWN_RUNS]
    }
    query = """SELECT coalesce(message_id, -number), scheduled_at, outcome, message_id, duration,
                      CASE WHEN outcome <> 'succeeded' THEN coalesce(fault, detail) END
               FROM reliq_runs WHERE job = ? AND scheduled_at IS NOT NULL ORDER BY number DESC"""
    for key, *run in view.sql.rows(query, (name,)):
        latest.setdefault(key, RunRow(*run))
    return sorted(latest.values(), key=lambda run: -run.scheduled_at)
