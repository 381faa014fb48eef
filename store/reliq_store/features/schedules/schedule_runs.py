"""What became of each schedule's ticks, and the alerts that tell when that changes."""

import json
from typing import Literal

from reliq_store.features.schedules import schedule_rows
from reliq_store.features.schedules.model import RunOutcome, RunRow, ScheduleRow, Trouble
from reliq_store.model.rows import SCHEDULED_AT, MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE
from reliq_store.model.stderr import last_error_line
from reliq_store.model.text import to_json
from reliq_store.queue import history
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.storage.unit_of_work import UnitOfWork

KEPT_RUNS = 100

_OUTCOMES: dict[str, RunOutcome] = {DONE: "succeeded", DEAD: "failed", CANCELLED: "cancelled"}


def record_finished(change: UnitOfWork, finished: list[MessageRow]) -> None:
    """For runs that finished in this commit. Those of a schedule that is gone leave no record."""
    by_name: dict[str | None, list[MessageRow]] = {}
    for run in finished:
        if run.state in _OUTCOMES:  # Unless the same commit has replayed it.
            by_name.setdefault(run.schedule, []).append(run)
    condition = "name = ANY(?) ORDER BY name FOR UPDATE"
    for schedule in schedule_rows.select(change, condition, (list(by_name),)):
        for run in by_name[schedule.name]:
            _record(change, schedule, run)
        schedule_rows.save(change, schedule)


def _record(change: UnitOfWork, schedule: ScheduleRow, run: MessageRow) -> None:
    earlier = "FROM reliq_schedule_runs WHERE schedule = ? AND message_id = ?"
    if run.state == CANCELLED and change.sql.value(f"SELECT 1 {earlier}", (schedule.name, run.id)):
        return  # Clearing a dead run away doesn't change how it went.
    change.sql.run(f"DELETE {earlier}", (schedule.name, run.id))
    tick = schedule_rows.tick_of(run)
    attempt = history.find_attempt(change, run.id, run.attempts)
    duration = attempt and max(0, (attempt.finished_at or change.now) - attempt.started_at)
    detail = run.fault if run.state == DEAD else run.reason
    append(change, schedule, RunRow(tick, _OUTCOMES[run.state], run.id, duration or None, detail))
    if run.state == DEAD:
        schedule.ping_fail_for = run.id if schedule.definition.ping_fail else None
        note_failure(change, schedule, tick, f"failed with {run.fault}", run)
    elif run.state == DONE:
        schedule.is_failing, schedule.last_success_at = 0, change.now
        schedule.ping_for = run.id if schedule.definition.ping else None
        _recover(change, schedule, tick, run)


def append(change: UnitOfWork, schedule: ScheduleRow, run: RunRow) -> None:
    schedule.runs += 1
    columns = ("schedule", "number", *RunRow._fields)
    change.sql.insert("reliq_schedule_runs", columns, [(schedule.name, schedule.runs, *run)])
    if schedule.runs > KEPT_RUNS:
        query = "DELETE FROM reliq_schedule_runs WHERE schedule = ? AND number <= ?"
        change.sql.run(query, (schedule.name, schedule.runs - KEPT_RUNS))


def note_failure(
    change: UnitOfWork, schedule: ScheduleRow, tick: int, what: str, run: MessageRow | None = None
) -> None:
    """The first since a success is news, even if skips or lateness have kept it from recovering."""
    if schedule.has_alerted("failed") and not schedule.is_failing:
        _post(change, schedule, "failed", tick, what, run)
    else:
        alert(change, schedule, "failed", tick, what, run)
    schedule.is_failing = 1


def alert(
    change: UnitOfWork,
    schedule: ScheduleRow,
    trouble: Trouble,
    tick: int,
    what: str,
    run: MessageRow | None = None,
) -> None:
    """Tells of a trouble, unless that has been done since the schedule last recovered."""
    if schedule.definition.alert_to and not schedule.has_alerted(trouble):
        schedule.alerted = f"{schedule.alerted or ''} {trouble}".lstrip()
        _post(change, schedule, trouble, tick, what, run)


def _recover(change: UnitOfWork, schedule: ScheduleRow, tick: int, success: MessageRow) -> None:
    """One that itself caused a skip or lateness is none, or a slow job would alert for ever."""
    if not schedule.alerted or success.queued_at < (schedule.last_skip_at or 0):
        return
    since = schedule_rows.earliest(
        schedule_rows.behind_since(change, schedule),
        schedule_rows.overrun_since(schedule, success.queued_at),
    )
    if not schedule_rows.is_late(schedule, since, change.now):
        schedule.alerted = None
        _post(change, schedule, "recovered", tick, "has recovered", success)


def _post(
    change: UnitOfWork,
    schedule: ScheduleRow,
    event: Trouble | Literal["recovered"],
    tick: int,
    what: str,
    run: MessageRow | None,
) -> None:
    if (queue := schedule.definition.alert_to) is None:
        return
    scheduled_at = (run and run.header_values().get(SCHEDULED_AT)) or schedule_rows.recurrence_of(
        schedule
    ).format_tick(tick)
    stderr = history.last_stderr(change, run) if run and event == "failed" else b""
    text = f"schedule {schedule.name} {what}" + (f" (message {run.id})" if run else "")
    notice = {
        "event": event,
        "schedule": schedule.name,
        "scheduled_at": scheduled_at,
        "id": run and run.id,
        "fault": run and run.fault,
        "stderr": stderr.decode(errors="replace"),
        "text": ": ".join(filter(None, [text, last_error_line(stderr)])),
    }
    headers = to_json({"reliq-schedule": schedule.name, SCHEDULED_AT: scheduled_at})
    envelope = Envelope(queue, headers=headers, is_reply=True, schedule=schedule.name)
    body = json.dumps(notice, ensure_ascii=False).encode()
    # Alerts start at once, so `recovered` could overtake the one that it ends. A group would only
    # hold them up where they are received, or where each waits for an acknowledgement.
    policy = change.queue_policy(queue)
    group = f"alerts/{schedule.name}" if policy.handler and not policy.await_ack else None
    enqueue(change, envelope, [[(body, None, group, None)]])
