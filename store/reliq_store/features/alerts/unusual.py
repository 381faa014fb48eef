"""The notice of a success that took far more or less time than its job's usually do."""

from collections.abc import Sequence

from reliq_store import lazy
from reliq_store.features.history import recording, runs
from reliq_store.model.rows import MessageRow
from reliq_store.model.times import SECOND, roughly
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.features.alerts import notices, wording
    from reliq_store.model import findings


def is_latest(view: Snapshot, job: str) -> bool:
    """Whether the job's latest run is unusual."""
    query = "SELECT is_unusual FROM reliq_runs WHERE job = ? ORDER BY number DESC LIMIT 1"
    return bool(view.sql.value(query, (job,)))


def note_successes(change: UnitOfWork, done: Sequence[MessageRow]) -> None:
    for message in done:
        job = str(recording.job_of(change, message))
        post(change, job, message.queue, change.policy(message).notify)


def post(
    change: UnitOfWork, job: str, queue: str, urls: Sequence[str], *, is_callers: bool = False
) -> list[int]:
    """Of the run that this commit has recorded. Only the first since a usual one is news."""
    tell = "UPDATE reliq_jobs SET is_told = 1 WHERE name = ? AND is_told = 0"
    if not (urls and is_latest(change, job) and change.sql.run(tell, (job,))):
        return []
    number = change.sql.value("SELECT last_number FROM reliq_jobs WHERE name = ?", (job,))
    (run,) = runs.select(change, job, "number = ?", number)
    duration, usual = run.duration or 0, runs.usual_duration(change, job, number) or 0
    how = "slow" if duration > usual else "quick"
    took = f"{roughly(duration / SECOND)}, and usually {roughly(usual / SECOND)}"
    notice = wording.compose(
        "warning",
        f"{wording.name(job)} was unusually {how} on {run.host}: {took}",
        [
            ("Outcome", "it succeeded"),
            ("Host", run.host),
            ("Commit", run.git_commit),
            ("Later ones", "are not told of until a run is usual again"),
        ],
        [("Look", wording.command(change, f"history --runs {findings.as_argument(job)}"))],
    )
    return notices.post(change, queue, urls, notice, is_callers=is_callers)
