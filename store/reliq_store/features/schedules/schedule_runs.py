"""What became of each schedule's ticks."""

from reliq_store.features.schedules import schedule_rows, troubles
from reliq_store.features.schedules.model import REPLACED, RunOutcome, RunRow, ScheduleRow
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE
from reliq_store.queue import history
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
    first = schedule_rows.earliest(schedule.replaced_queued_at, run.queued_at)
    schedule.replaced_queued_at = first if run.reason == REPLACED else None
    if run.state == DEAD:
        schedule.ping_fail_for = run.id if schedule.definition.ping_fail else None
        troubles.note_failure(change, schedule, tick, f"failed with {run.fault}", run)
    elif run.state == DONE:
        schedule.is_failing, schedule.last_success_at = 0, change.now
        schedule.ping_for = run.id if schedule.definition.ping else None
        troubles.note_success(change, schedule, tick, run)


def append(change: UnitOfWork, schedule: ScheduleRow, run: RunRow) -> None:
    schedule.runs += 1
    columns = ("schedule", "number", *RunRow._fields)
    change.sql.insert("reliq_schedule_runs", columns, [(schedule.name, schedule.runs, *run)])
    if schedule.runs > KEPT_RUNS:
        query = "DELETE FROM reliq_schedule_runs WHERE schedule = ? AND number <= ?"
        change.sql.run(query, (schedule.name, schedule.runs - KEPT_RUNS))
