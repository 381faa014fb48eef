"""What the end of a run means for its schedule."""

from reliq_store.features.history import recording
from reliq_store.features.schedules import schedule_rows, troubles
from reliq_store.features.schedules.model import REPLACED, ScheduleRow
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DEAD, DONE, FINISHED
from reliq_store.storage.unit_of_work import UnitOfWork


def record_finished(change: UnitOfWork, finished: list[MessageRow]) -> None:
    """For runs that finished in this commit. Those of a schedule that is gone leave no record."""
    by_name: dict[str | None, list[MessageRow]] = {}
    for run in finished:
        if run.state in FINISHED:  # Unless the same commit has replayed it.
            by_name.setdefault(run.schedule, []).append(run)
    condition = "name = ANY(?) ORDER BY name FOR UPDATE"
    for schedule in schedule_rows.select(change, condition, (list(by_name),)):
        for run in by_name[schedule.name]:
            tick = schedule_rows.tick_of(run)
            if recording.record_message(change, schedule.name, run, tick):
                _note(change, schedule, run, tick)
        schedule_rows.save(change, schedule)


def _note(change: UnitOfWork, schedule: ScheduleRow, run: MessageRow, tick: int) -> None:
    first = schedule_rows.earliest(schedule.replaced_queued_at, run.queued_at)
    schedule.replaced_queued_at = first if run.reason == REPLACED else None
    if run.state == DEAD:
        schedule.ping_fail_for = run.id if schedule.definition.ping_fail else None
        troubles.note_failure(change, schedule, tick, f"failed with {run.fault}", run)
    elif run.state == DONE:
        schedule.is_failing, schedule.last_success_at = 0, change.now
        schedule.ping_for = run.id if schedule.definition.ping else None
        troubles.note_success(change, schedule, tick, run)
