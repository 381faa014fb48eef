"""What the `schedule` commands need beyond the public interface."""

from reliq_store.admin.doctor.handler_checks import why_command_fails
from reliq_store.api.admin import AdminStore
from reliq_store.api.schedules import Schedule, to_schedule
from reliq_store.features.schedules import admin, reports
from reliq_store.features.schedules.definitions import (
    QUEUE_OPTIONS,
    ScheduleChange,
    check_schedule_name,
)
from reliq_store.features.schedules.reports import Report
from reliq_store.features.workers import workers
from reliq_store.model.secrets import start_of

__all__ = [
    "QUEUE_OPTIONS",
    "Report",
    "Schedule",
    "ScheduleChange",
    "add_paused",
    "check_schedule_name",
    "configure",
    "has_worker",
    "report",
    "run_now",
    "start_of",
    "to_schedule",
    "try_out",
    "why_command_fails",
]


def configure(store: AdminStore, change: ScheduleChange) -> None:
    store.database.write(admin.configure, change)


def try_out(store: AdminStore, change: ScheduleChange) -> None:
    store.database.dry_run(lambda work: admin.configure(work, change))


def add_paused(
    store: AdminStore, changes: list[ScheduleChange], *, dry_run: bool
) -> list[admin.Imported]:
    """All or nothing."""
    if dry_run:
        return store.database.read(admin.plan_import, changes)
    return store.database.write(admin.add_paused, changes)


def run_now(store: AdminStore, name: str, at: str | None, *, force: bool) -> int:
    return store.database.write(admin.run_now, name, at, force)


def report(store: AdminStore, name: str, start: str | None, count: int) -> Report:
    return store.database.read(reports.report, name, start, count)


def has_worker(store: AdminStore) -> bool:
    return bool(store.database.read(workers.alive))
