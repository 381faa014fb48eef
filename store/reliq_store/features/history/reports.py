"""How jobs are doing. Times are microseconds, and memory is bytes."""

from collections import Counter
from collections.abc import Sequence

from reliq_store.features.history import failures, recording, runs
from reliq_store.features.history.failures import Change
from reliq_store.features.history.runs import Run
from reliq_store.model.errors import NotFound
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DONE, FINISHED, IN_PROGRESS
from reliq_store.model.text import quoted
from reliq_store.policy.retry import matches_any
from reliq_store.storage.unit_of_work import Snapshot, batches
from reliq_store.tuples import NamedTuple

RECENT_RUNS = 10
_COMMONEST = 3
# One pass in the database, as a row for each run would take several times as long.
_TOTALS = """SELECT job, count(CASE WHEN outcome <> 'skipped' AND outcome <> 'missed' THEN 1 END),
                    count(CASE WHEN outcome = 'failed' THEN 1 END),
                    count(CASE WHEN failures > 0 AND outcome = 'succeeded' THEN 1 END),
                    max(peak_memory), {}(CASE WHEN outcome = 'succeeded' THEN {} END, ' ')
             FROM reliq_runs WHERE job = ANY(?) GROUP BY job"""
_JOINING = {"sqlite": ("group_concat", "duration"), "postgres": ("string_agg", "duration::text")}


class Job(NamedTuple):
    name: str
    runs: int
    failed: int
    flaky: int  # successes that followed a failed attempt
    peak_memory: int | None
    median: int | None  # of the durations of its successes, as is the next
    p95: int | None
    recent: list[Run]  # oldest first


def names(view: Snapshot, patterns: Sequence[str] = ()) -> list[str]:
    every = [name for (name,) in view.sql.rows("SELECT name FROM reliq_jobs ORDER BY name")]
    return [name for name in every if not patterns or matches_any(name, patterns)]


def jobs(view: Snapshot, patterns: Sequence[str] = (), recent: int = RECENT_RUNS) -> list[Job]:
    """By name."""
    latest = f"""SELECT job, number, {runs.COLUMNS} FROM reliq_jobs CROSS JOIN reliq_runs
                 WHERE job = name AND number > last_number - ? AND name = ANY(?)"""
    totals, found = _TOTALS.format(*_JOINING[view.sql.kind]), {}
    for batch in batches(names(view, patterns)):
        for name, count, failed, flaky, memory, durations in view.sql.rows(totals, (batch,)):
            ordered = sorted(map(int, (durations or "").split()))
            median = runs.median(ordered) if ordered else None
            p95 = ordered[(95 * len(ordered) - 1) // 100] if ordered else None
            found[name] = Job(name, count, failed, flaky, memory, median, p95, [])
        for row in sorted(view.sql.rows(latest, (recent, batch))):
            found[row[0]].recent.append(Run._make(row[2:]))
    return [found[name] for name in sorted(found)]


def flaky(view: Snapshot, patterns: Sequence[str] = ()) -> list[tuple[Job, list[tuple[str, int]]]]:
    """The worst first, each with the commonest errors that a retry got past, and their counts."""
    query = """SELECT fault, detail FROM reliq_runs
               WHERE job = ? AND failures > 0 AND outcome = 'succeeded' ORDER BY number DESC"""
    found = []
    for job in filter(lambda job: job.flaky, jobs(view, patterns)):
        errors = Counter(": ".join(filter(None, row)) for row in view.sql.rows(query, (job.name,)))
        found.append((job, errors.most_common(_COMMONEST)))
    return sorted(found, key=lambda each: (-each[0].flaky / each[0].runs, -each[0].flaky))


def runs_of(view: Snapshot, job: str) -> list[Run]:
    """Newest first."""
    if found := runs.select(view, job):
        return found
    raise NotFound(f"no job has the name {quoted(job)}", remedy="reliq history shows them all")


def since_last_success(view: Snapshot, message: MessageRow) -> list[Change]:
    """What differs between a job's failure and the success before it. Empty for other messages."""
    job = recording.job_of(view, message)
    if job is None or not message.fault or message.state == DONE:
        return []
    if message.state in FINISHED:  # The job may have succeeded since.
        return recorded_changes(view, job, message)
    attempt = message.attempts - (message.state in IN_PROGRESS)
    return failures.since_success(view, job, recording.facts_of(view, message.id, attempt))


def recorded_changes(view: Snapshot, job: str, message: MessageRow) -> list[Change]:
    """Those of its run, which has ended. The message may be gone."""
    own = runs.of_message(view, job, message)
    return failures.from_json(own[0].changes) if own else []
