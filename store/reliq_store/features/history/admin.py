"""Forgetting and renaming jobs."""

from reliq_store.features.history import reports
from reliq_store.model.errors import Conflict, NotFound
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

JOBS_PER_COMMIT = 20


def matching(view: Snapshot, pattern: str) -> list[str]:
    """A job with that very name is the only match."""
    if not (names := reports.names(view, [pattern])):
        raise NotFound(f"no job matches {quoted(pattern)}", remedy="reliq history shows them all")
    return [pattern] if pattern in names else names


def forget(change: UnitOfWork, jobs: list[str]) -> None:
    for job in jobs:
        if change.sql.run("DELETE FROM reliq_jobs WHERE name = ?", (job,)):
            change.sql.run("DELETE FROM reliq_runs WHERE job = ?", (job,))
            change.log("prune", f"the history of {job}")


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
