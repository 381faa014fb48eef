"""Forgetting and renaming jobs."""

from reliq_store.features.history import reports, runs
from reliq_store.model.errors import Conflict, NotFound
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork


def matching(view: Snapshot, pattern: str) -> list[str]:
    """A job with that very name is the only match."""
    if not (names := reports.names(view, [pattern])):
        raise NotFound(f"no job matches {quoted(pattern)}", remedy="reliq history shows them all")
    return [pattern] if pattern in names else names


def forget(change: UnitOfWork, jobs: list[str]) -> None:
    """A schedule is left with how far its successes went, so that none is repeated unasked."""
    locking = "SELECT name FROM reliq_schedules WHERE name = ANY(?) ORDER BY name FOR UPDATE"
    latest = "SELECT max(scheduled_at) FROM reliq_runs WHERE job = ? AND outcome = 'succeeded'"
    for (name,) in change.sql.rows(locking, (jobs,)):
        if tick := change.sql.value(latest, (name,)):
            change.sql.run(
                """UPDATE reliq_schedules SET forgotten_tick_at = ?
                   WHERE name = ? AND coalesce(forgotten_tick_at, 0) < ?""",
                (tick, name, tick),
            )
    for job in jobs:
        runs.forget(change, job)


def forget_ticks(change: UnitOfWork, job: str) -> None:
    """For a schedule that is removed. The runs of a label of the same name stay."""
    change.sql.rows("SELECT 1 FROM reliq_jobs WHERE name = ? FOR UPDATE", (job,))
    change.sql.run("DELETE FROM reliq_runs WHERE job = ? AND scheduled_at IS NOT NULL", (job,))
    if not change.sql.value("SELECT 1 FROM reliq_runs WHERE job = ? LIMIT 1", (job,)):
        change.sql.run("DELETE FROM reliq_jobs WHERE name = ?", (job,))


def rename(change: UnitOfWork, old: str, new: str) -> None:
    if change.sql.value("SELECT 1 FROM reliq_jobs WHERE name = ?", (new,)):
        remedy = "choose another name, or use reliq history --forget"
        raise Conflict(f"the label {quoted(new)} has a history of its own", remedy=remedy)
    change.sql.run("UPDATE reliq_jobs SET name = ? WHERE name = ?", (new, old))
    change.sql.run("UPDATE reliq_runs SET job = ? WHERE job = ?", (new, old))
