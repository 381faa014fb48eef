"""One-time tasks, as they are shown."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from reliq_cli.output import reports
from reliq_cli.output.reports import fields, paragraph
from reliq_cli.output.tables import Column, Listing, field
from reliq_store.features.tasks.reports import Report as TaskReport
from reliq_store.features.tasks.task_rows import MARKED, RESET
from reliq_store.features.tasks.task_rows import Run as TaskRun
from reliq_store.features.tasks.versions import bare, describe, is_revision, kind_of
from reliq_store.model.dates import format_time
from reliq_store.model.times import relative

TASKS = Listing(
    [
        field("id", flexible=True),
        field("state"),
        Column("version", lambda row: row["version"] or row["revision"]),
        *map(field, ("runs", "fault")),
        Column("last run", lambda row: row["_last_run"]),
    ],
    ("id", "state", "version", "runs", "fault", "last_run_at", "message_id", "revision"),
    "there are no tasks",
)


def _version_fields(recorded: str | None) -> dict[str, str | None]:
    if recorded and is_revision(recorded):
        return {"version": None, "revision": bare(recorded)}
    return {"version": recorded, "revision": None}


def _document(report: TaskReport) -> dict[str, Any]:
    task, last = report.task, report.history[-1] if report.history else None
    return {
        "id": task.id,
        "state": report.state,
        **_version_fields(task.version),
        "runs": task.runs,
        "fault": last and last.fault,
        "last_run_at": last and format_time(last.started_at),
        "message_id": task.message_id if report.state == "pending" else None,
    }


def task_row(report: TaskReport, now: int) -> dict[str, Any]:
    last_run = relative(report.history[-1].started_at, now) if report.history else None
    return _document(report) | {"_last_run": last_run}


def task_document(report: TaskReport) -> dict[str, Any]:
    return _document(report) | {"history": [_run_document(run) for run in report.history]}


def _run_document(run: TaskRun) -> dict[str, Any]:
    return run._asdict() | {
        **_version_fields(run.version),
        "command": run.command and json.loads(run.command),
        "started_at": format_time(run.started_at),
        "finished_at": format_time(run.finished_at),
    }


def write_task(report: TaskReport, now: int, reliq: str) -> None:
    task = report.task
    summary = f"It is done at {describe(task.version)}." if task.version else "No version is done."
    if report.state == "pending":
        summary += f" A worker is to run it; see {reliq} inspect {task.message_id}."
    reports.write_report(
        [*paragraph(f"Task {task.id}: {report.state}"), *paragraph(summary, "  ")],
        *(_run(run, now, reliq) for run in report.history),
    )


def _run(run: TaskRun, now: int, reliq: str) -> Iterator[str]:
    fault = f" with {run.fault}" if run.fault else ""
    finished_at = None if run.outcome in (MARKED, RESET) else run.finished_at
    yield from paragraph(f"Run {run.run}: {run.outcome}{fault}")
    yield from fields(
        [
            (kind_of(run.version or ""), run.version and bare(run.version)),
            ("when", reports.span(run.started_at, finished_at, now)),
            ("command", run.command and shlex.join(json.loads(run.command))),
            ("by", run.actor),
            ("output", run.message_id and f"{reliq} inspect {run.message_id}"),
        ]
    )
