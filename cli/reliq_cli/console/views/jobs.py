"""Jobs: the schedules, and the labels that have run."""

import glob
from collections import Counter
from collections.abc import Sequence

from reliq_store.features.history import reports, runs
from reliq_store.features.history.runs import Run
from reliq_store.features.schedules import reports as schedule_reports
from reliq_store.model.errors import NotFound
from reliq_store.model.selectors import Selector
from reliq_store.model.text import quoted
from reliq_store.policy.hiding import Hiding
from reliq_store.policy.retry import matches_any
from reliq_store.reports import browsing, hidden, latest_runs, schedules
from reliq_store.reports.schedules import Schedule
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

PAGE = 50
_RECENT_RUNS = 20
_NEXT_TIMES = 5
_COMMONEST = 5
_IN_TROUBLE = ("failing", "late")


class Job(NamedTuple):
    name: str
    schedule: Schedule | None
    latest: Run | None  # that succeeded or failed
    totals: reports.Job | None = None  # None if it has not run, or they were not asked for

    @property
    def state(self) -> str:
        if self.schedule:
            return self.schedule.state
        outcome = self.latest.outcome if self.latest else "new"
        return {"failed": "failing", "succeeded": "ok"}.get(outcome, outcome)


class Detail(NamedTuple):
    job: Job
    runs: list[Run]  # newest first
    kept: set[int]  # the ids of those whose messages are still there
    errors: list[tuple[str, int]]  # the commonest
    next_times: list[int]
    command: list[str] | None


def every(view: Snapshot, scheduled: Sequence[Schedule] | None = None) -> list[Job]:
    """Those in trouble come first."""
    by_name = {s.name: s for s in (schedules.matching(view) if scheduled is None else scheduled)}
    latest = latest_runs.by_job(view)
    found = [
        Job(name, by_name.get(name), latest.get(name)) for name in {*by_name, *reports.names(view)}
    ]
    return sorted(found, key=lambda job: (job.state not in _IN_TROUBLE, job.name))


def in_trouble(view: Snapshot, scheduled: Sequence[Schedule], *, with_labels: bool) -> list[Job]:
    found = every(view, scheduled)
    return [job for job in found if job.state in _IN_TROUBLE and (job.schedule or with_labels)]


def matching(view: Snapshot, patterns: Sequence[str]) -> list[Job]:
    return [job for job in every(view) if not patterns or matches_any(job.name, patterns)]


def with_totals(view: Snapshot, jobs: list[Job]) -> list[Job]:
    patterns = [glob.escape(job.name) for job in jobs]
    totals = (
        {each.name: each for each in reports.jobs(view, patterns, _RECENT_RUNS)} if jobs else {}
    )
    return [job._replace(totals=totals.get(job.name)) for job in jobs]


def named(view: Snapshot, name: str, hiding: Hiding) -> Detail:
    past = runs.select(view, name)
    schedule = next((s for s in schedules.matching(view, [name]) if s.name == name), None)
    if not (past or schedule):
        raise NotFound(f"there is no job {quoted(name)}", remedy="Jobs shows what there is")
    next_times, command = [], None
    if schedule:
        report = schedule_reports.report(view, name, None, _NEXT_TIMES)
        next_times = [] if schedule.state == "paused" else report.next_times
        command = hidden.schedule(report.summary.schedule.definition, hiding).stored_command()
    latest = next((run for run in past if run.outcome in ("succeeded", "failed")), None)
    (job,) = with_totals(view, [Job(name, schedule, latest)])
    ids = [run.message_id for run in past if run.message_id]
    errors = Counter(run.error for run in past if run.error and run.fault)
    return Detail(
        job,
        past,
        {match.id for match in browsing.among(view, Selector(), ids)},
        errors.most_common(_COMMONEST),
        next_times,
        command.argv if command else None,
    )
