"""Jobs and their runs, as `history` shows them."""

import sys
from collections.abc import Sequence

from reliq_cli.output import job_changes, streams
from reliq_cli.output.tables import Column, Listing, Row, field, write_list
from reliq_store.features.history import failures
from reliq_store.features.history.reports import Job
from reliq_store.features.history.runs import Run
from reliq_store.model.dates import format_time, to_datetime
from reliq_store.model.times import SECOND, roughly

_MARKS = {"failed": "X", "cancelled": "c", "skipped": "s", "missed": "m"}
_LEGEND = {
    ".": "succeeded",
    "r": "passed on a retry",
    "?": "unusual",
    **{mark: outcome for outcome, mark in _MARKS.items()},
}
_BARS, _ASCII_BARS = "▁▂▃▄▅▆▇█", "_.:=#"
_JOB_FIELDS = (
    *("job", "runs", "failed", "flaky", "median_seconds", "p95_seconds", "peak_memory"),
    *("last_at", "last_outcome"),
)


def _seconds(micros: int | None) -> float | None:
    return None if micros is None else micros / SECOND


def _span(seconds: float | None) -> str:
    return "-" if seconds is None else roughly(seconds)


def _mark(run: Run) -> str:
    return _MARKS.get(run.outcome) or ("r" if run.is_flaky else "?" if run.is_unusual else ".")


def _strip(row: Row) -> str:
    return "".join(map(_mark, row["_recent"]))


def _sparkline(row: Row) -> str:
    """From zero, so that a steady job is flat. A tick that never ran is a dash."""
    bars = _BARS if streams.has_unicode() else _ASCII_BARS
    durations = [run.duration for run in row["_recent"]]
    longest = max(filter(None, durations), default=1)
    return "".join(
        "-" if each is None else bars[round(each / longest * (len(bars) - 1))] for each in durations
    )


def _job_row(job: Job, now: int) -> Row:
    last = job.recent[-1] if job.recent else None
    return {
        "job": job.name,
        "runs": job.runs,
        "failed": job.failed,
        "flaky": job.flaky,
        "median_seconds": _seconds(job.median),
        "p95_seconds": _seconds(job.p95),
        "peak_memory": job.peak_memory,
        "last_at": last and format_time(last.at),
        "last_outcome": last and last.outcome,
        "_recent": job.recent,
        "_age": last and max(1, (now - last.at) // SECOND),
    }


_JOBS = Listing(
    [
        field("job", flexible=True),
        *map(field, ("runs", "failed", "flaky")),
        Column("outcomes", _strip),
        Column("times", _sparkline),
        Column("median", lambda row: _span(row["median_seconds"])),
        Column("ago", lambda row: _span(row["_age"])),
    ],
    _JOB_FIELDS,
    "no job has run; a job is a schedule, or a --label on retry, run or map",
)
_FLAKY = Listing(
    [
        field("job", flexible=True),
        Column("flaky", lambda row: f"{row['flaky']} of {row['runs']}"),
        Column("outcomes", _strip),
        Column(
            "commonest errors",
            lambda row: "; ".join(f"{each['count']}x {each['error']}" for each in row["errors"]),
            flexible=True,
        ),
    ],
    (*_JOB_FIELDS, "errors"),
    "no job has passed on a retry",
)
_RUNS = Listing(
    [
        Column("ended", lambda row: f"{to_datetime(row['_at']).astimezone():%b %d %H:%M}"),
        field("outcome"),
        Column("tries", lambda row: row["attempts"] or "-"),
        Column("took", lambda row: _span(row["seconds"]) + "?" * row["unusual"]),
        Column(
            "memory", lambda row: f"{row['peak_memory'] >> 20}MiB" if row["peak_memory"] else "-"
        ),
        Column("commit", lambda row: (row["commit"] or "-")[:7]),
        field("error", flexible=True),
    ],
    (
        *("at", "outcome", "attempts", "seconds", "cpu_seconds", "peak_memory", "error"),
        *("commit", "unusual", "host", "id"),
    ),
    "",
)


def write_jobs(jobs: Sequence[Job], now: int, form: str) -> None:
    _write_with_legend(_JOBS, [_job_row(job, now) for job in jobs], form)


def write_flaky(found: Sequence[tuple[Job, list[tuple[str, int]]]], now: int, form: str) -> None:
    rows: list[Row] = [
        {**_job_row(job, now), "errors": [{"error": e, "count": count} for e, count in errors]}
        for job, errors in found
    ]
    _write_with_legend(_FLAKY, rows, form)


def _write_with_legend(listing: Listing, rows: list[Row], form: str) -> None:
    write_list(listing, rows, form)
    if rows and form == "table" and sys.stdout.isatty():
        used = set("".join(map(_strip, rows)))
        streams.say("  ".join(f"{mark} {name}" for mark, name in _LEGEND.items() if mark in used))


def write_runs(runs: Sequence[Run], form: str) -> None:
    write_list(_RUNS, map(_run_row, runs), form)
    if form == "table":
        job_changes.tell_of(failures.from_json(runs[0].changes), streams.say)


def _run_row(run: Run) -> Row:
    return {
        "at": format_time(run.at),
        "outcome": run.outcome,
        "attempts": run.attempts or None,
        "seconds": _seconds(run.duration),
        "cpu_seconds": _seconds(run.cpu),
        "peak_memory": run.peak_memory,
        "error": run.error,
        "commit": run.git_commit,
        "unusual": bool(run.is_unusual),
        "host": run.host,
        "id": run.message_id,
        "since_last_success": [change._asdict() for change in failures.from_json(run.changes)],
        "_at": run.at,
    }
