"""The rows of jobs and of their runs. Times are microseconds, and memory is bytes."""

from typing import Literal

from reliq_store.model.rows import MessageRow
from reliq_store.model.times import SECOND
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

KEPT_RUNS = 500
_KEEP_UNUSED = 400 * 86400 * SECOND  # A label that is used once a year keeps its history.
JOBS_PER_COMMIT = 20

# Only a schedule's tick can be skipped or missed, and that counts as no run.
RunOutcome = Literal["succeeded", "failed", "cancelled", "skipped", "missed"]


class Run(NamedTuple):
    """One row of `reliq_runs`, less its key."""

    at: int  # when it ended
    outcome: RunOutcome
    message_id: int | None = None
    scheduled_at: int | None = None  # for a schedule's
    attempts: int = 0
    failures: int = 0  # of those
    duration: int | None = None  # of its attempts, without the waits between them
    cpu: int | None = None
    peak_memory: int | None = None
    fault: str | None = None  # of its last failure, even if it then succeeded
    detail: str | None = None  # that failure's masked error, or why it did not run to its end
    host: str | None = None
    git_commit: str | None = None
    is_unusual: int = 0
    changes: str | None = None  # JSON: for a failure, what differed from the last success

    @property
    def is_flaky(self) -> bool:
        return self.outcome == "succeeded" and self.failures > 0

    @property
    def error(self) -> str | None:
        return ": ".join(filter(None, [self.fault, self.detail])) or None


COLUMNS = ", ".join(Run._fields)


def select(view: Snapshot, job: str, condition: str = "TRUE", *parameters: object) -> list[Run]:
    """Newest first."""
    query = f"SELECT {COLUMNS} FROM reliq_runs WHERE job = ? AND {condition} ORDER BY number DESC"
    return list(map(Run._make, view.sql.rows(query, (job, *parameters))))


def of_message(view: Snapshot, job: str, message: MessageRow) -> list[Run]:
    """Since it was enqueued or replayed. A run whose end is unknown has its tick as its time."""
    condition = "message_id = ? AND (at >= ? OR at = scheduled_at)"
    return select(view, job, condition, message.id, message.queued_at)


def begin(change: UnitOfWork, job: str) -> int:
    """Locks the job, which may be new. Returns the number of its next run."""
    change.sql.run(
        """INSERT INTO reliq_jobs (name, last_number, is_told) VALUES (?, 1, 0)
           ON CONFLICT (name) DO UPDATE SET last_number = reliq_jobs.last_number + 1""",
        (job,),
    )
    return int(change.sql.value("SELECT last_number FROM reliq_jobs WHERE name = ?", (job,)))


def append(change: UnitOfWork, job: str, number: int, run: Run) -> None:
    change.sql.insert("reliq_runs", ("job", "number", *Run._fields), [(job, number, *run)])
    if number > KEPT_RUNS:
        query = "DELETE FROM reliq_runs WHERE job = ? AND number <= ?"
        change.sql.run(query, (job, number - KEPT_RUNS))


def forget(change: UnitOfWork, job: str) -> None:
    if change.sql.run("DELETE FROM reliq_jobs WHERE name = ?", (job,)):
        change.sql.run("DELETE FROM reliq_runs WHERE job = ?", (job,))
        change.log("prune", f"the history of {job}")


def forget_unused(change: UnitOfWork) -> bool:
    """A batch of the labels that have long had no run. True if there may be more."""
    unused = change.sql.rows(
        """SELECT name FROM reliq_jobs
           WHERE (SELECT at FROM reliq_runs WHERE job = name ORDER BY number DESC LIMIT 1) < ?
           AND name NOT IN (SELECT name FROM reliq_schedules) LIMIT ? FOR UPDATE SKIP LOCKED""",
        (change.now - _KEEP_UNUSED, JOBS_PER_COMMIT),
    )
    for (job,) in unused:
        forget(change, job)
    return len(unused) == JOBS_PER_COMMIT


def median(ordered: list[int]) -> int:
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) // 2


def usual_duration(view: Snapshot, job: str, before: int) -> int | None:
    """The median of the successes before that number, if there are ten or more."""
    query = """SELECT duration FROM reliq_runs
               WHERE job = ? AND number < ? AND outcome = 'succeeded' AND duration IS NOT NULL"""
    durations = sorted([duration for (duration,) in view.sql.rows(query, (job, before))])
    return median(durations) if len(durations) >= 10 else None
