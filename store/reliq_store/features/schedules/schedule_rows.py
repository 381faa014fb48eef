"""Reading and writing schedules, and finding their messages."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from reliq_store.features.schedules.model import Definition, ScheduleRow
from reliq_store.model.dates import parse_time
from reliq_store.model.errors import NotFound
from reliq_store.model.rows import SCHEDULED_AT, MessageRow
from reliq_store.model.states import WAITS_FOR_LOCK
from reliq_store.model.text import quoted
from reliq_store.model.times import END_OF_TIME, SECOND, micros
from reliq_store.policy.cron import is_known_zone
from reliq_store.policy.effective import Policy
from reliq_store.policy.recurrence import Recurrence, recurrence, spread_delay
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

# The conditions of partial indexes. Open runs are those that are unfinished or dead.
OPEN_RUNS = "schedule IS NOT NULL AND is_reply = 0 AND state <> 'done' AND state <> 'cancelled'"
UNFINISHED_RUNS = f"{OPEN_RUNS} AND finished_at IS NULL"
# Of some runs: since when one has waited for its first attempt, and when the oldest was queued.
OLDEST_TIMES = f"""min(CASE WHEN attempts > 0 THEN NULL WHEN reason = '{WAITS_FOR_LOCK}'
                            THEN queued_at ELSE due_at END), min(queued_at)"""

_PROGRESS = [field.name for field in fields(ScheduleRow)[2:]]
_SELECT = f"SELECT name, {', '.join([*Definition._fields, *_PROGRESS])} FROM reliq_schedules WHERE "
_SAVE = f"UPDATE reliq_schedules SET {' = ?, '.join(_PROGRESS)} = ? WHERE name = ?"


def select(view: Snapshot, condition: str, parameters: Sequence[Any] = ()) -> list[ScheduleRow]:
    split = 1 + len(Definition._fields)
    return [
        ScheduleRow(row[0], Definition(*row[1:split]), *row[split:])
        for row in view.sql.rows(_SELECT + condition, parameters)
    ]


def exists(view: Snapshot, name: str) -> bool:
    return bool(view.sql.value("SELECT 1 FROM reliq_schedules WHERE name = ?", (name,)))


def require(view: Snapshot, name: str, locking: str = "") -> ScheduleRow:
    for schedule in select(view, f"name = ? {locking}", (name,)):
        return schedule
    raise NotFound(
        f"there is no schedule {quoted(name)}", remedy="reliq schedule list shows what there is"
    )


def body_of(view: Snapshot, name: str) -> bytes:
    query = "SELECT body FROM reliq_schedule_bodies WHERE schedule = ?"
    return view.sql.value(query, (name,)) or b""


def save(change: UnitOfWork, schedule: ScheduleRow) -> None:
    """Stores all but the definition of a locked schedule, and sets its timer."""
    times = [fires_at(schedule)]
    times.append(reminds_at(change, schedule))
    if awaits_lateness(change, schedule) and (waiting_since := behind_since(change, schedule)):
        times.append(
            max(waiting_since + schedule.definition.late_after, schedule.paused_until or 0)
        )
    schedule.due_at = min((at for at in times if at and at < END_OF_TIME), default=None)
    change.sql.run(_SAVE, (*(getattr(schedule, column) for column in _PROGRESS), schedule.name))


def policy_of(view: Snapshot, schedule: ScheduleRow) -> Policy:
    """That of its runs."""
    definition = schedule.definition
    return view.queue_policy(schedule.queue, definition.options if definition.queue else None)


def is_heard(view: Snapshot, schedule: ScheduleRow) -> bool:
    return bool(schedule.definition.alert_to or policy_of(view, schedule).notify)


def reminds_at(view: Snapshot, schedule: ScheduleRow) -> int | None:
    if (
        not schedule.alerted
        or not (policy := policy_of(view, schedule)).notify
        or not policy.remind
    ):
        return None
    return max((schedule.alerted_at or 0) + micros(policy.remind), schedule.paused_until or 0)


def awaits_lateness(view: Snapshot, schedule: ScheduleRow) -> bool:
    """Only an alert needs a worker to notice lateness. Readers work it out for themselves."""
    return not schedule.has_alerted("late") and is_heard(view, schedule)


def recurrence_of(schedule: ScheduleRow) -> Recurrence:
    return recurrence(schedule.definition.recurrence, schedule.definition.tz)


def delay_of(schedule: ScheduleRow) -> int:
    return spread_delay(schedule.first_name or schedule.name, schedule.definition.spread / SECOND)


def fires_at(schedule: ScheduleRow) -> int | None:
    return schedule.next_tick_at and schedule.next_tick_at + delay_of(schedule)


def behind_since(view: Snapshot, schedule: ScheduleRow) -> int | None:
    """When the oldest fired tick was due that has not started, or that a run has outlasted."""
    query = f"SELECT {OLDEST_TIMES} FROM reliq_messages WHERE {UNFINISHED_RUNS} AND schedule = ?"
    ((waiting_since, queued_at),) = view.sql.rows(query, (schedule.name,))
    return earliest(waiting_since, overrun_since(schedule, queued_at))


def overrun_since(schedule: ScheduleRow, queued_at: int | None) -> int | None:
    """When the first tick was due that has been fired since an unfinished run was queued.

    A run is as old as those that it replaced, or a job that always hangs would never be late.
    """
    queued_at = queued_at and earliest(queued_at, schedule.replaced_queued_at)
    delay = delay_of(schedule)
    last = (schedule.last_tick_at or 0) + delay
    if queued_at is None or last <= queued_at:
        return None
    if not is_known_zone(schedule.definition.tz):
        return last
    first = recurrence_of(schedule).next_tick(queued_at - delay)
    return earliest(first and first + delay, last)


def earliest(*times: int | None) -> int | None:
    return min((at for at in times if at is not None), default=None)


def is_late(schedule: ScheduleRow, due_since: int | None, now: int) -> bool:
    is_overdue = due_since is not None and due_since + schedule.definition.late_after <= now
    return is_overdue and not schedule.is_paused(now)


def unfinished(view: Snapshot, name: str) -> list[MessageRow]:
    runs = view.messages(f"{UNFINISHED_RUNS} AND schedule = ?", (name,))
    return sorted(runs, key=lambda run: run.id)


def tick_of(run: MessageRow) -> int:
    written = run.header_values().get(SCHEDULED_AT)
    return parse_time(written) if written else run.created_at


def moment_in(schedule: ScheduleRow, written: str | datetime) -> int:
    """A time without an offset is in the schedule's zone."""
    parse_time(written)
    moment = written if isinstance(written, datetime) else datetime.fromisoformat(written)
    return parse_time(moment.replace(tzinfo=moment.tzinfo or recurrence_of(schedule).zone))
