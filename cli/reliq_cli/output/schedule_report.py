"""Schedules, for people and as JSON."""

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from reliq_cli.output import reports
from reliq_cli.output.documents import body_fields, record_document
from reliq_cli.output.safety import cell_len, one_line, padded, shorten
from reliq_cli.output.spans import Line
from reliq_cli.output.tables import Listing, field
from reliq_store.features.schedules.model import (
    PINGS,
    Definition,
    RunOutcome,
    RunRow,
    ScheduleState,
)
from reliq_store.features.schedules.reports import Report
from reliq_store.model.dates import format_time, parse_time, to_datetime
from reliq_store.model.times import SECOND, format_duration, relative, roughly
from reliq_store.policy.hiding import Hiding
from reliq_store.policy.recurrence import Recurrence, recurrence
from reliq_store.policy.settings import SETTINGS, flag_of, show_setting
from reliq_store.reports import hidden
from reliq_store.reports.schedules import Schedule, to_schedule

_FIELDS = ("name", "when", "tz", "state", "last_success_at", "next_at")
SCHEDULES = Listing([*map(field, _FIELDS)], _FIELDS, "there are no schedules")

_STYLES: dict[ScheduleState, str] = {
    "ok": "green",
    "running": "cyan",
    "failing": "bold red",
    "late": "bold yellow",
    "paused": "dim",
}
_MARKS: dict[RunOutcome, tuple[str, str]] = {
    "succeeded": (".", "green"),
    "failed": ("X", "bold red"),
    "cancelled": ("c", "dim"),
    "skipped": ("s", "yellow"),
    "missed": ("m", "yellow"),
}
LEGEND = "runs, oldest first: " + "  ".join(f"{mark} {name}" for name, (mark, _) in _MARKS.items())
_HEADINGS = ("STATE", "LAST OK", "NEXT", "RUNS")
_FIXED_WIDTHS = (7, 10, 10, 10)
_WHEN_WIDTH = 16
_SHOWN_RUNS = 10


def table(schedules: Sequence[Schedule], now: int, width: int) -> Iterator[Line]:
    """A `!` in the margin marks those that need attention."""
    names = [one_line(schedule.name) for schedule in schedules]
    when_width = min(max(len("WHEN"), *(len(each.when) for each in schedules)), _WHEN_WIDTH)
    room = width - 2 - (when_width + 2) - sum(each + 2 for each in _FIXED_WIDTHS)
    name_width = max(len("NAME"), min(max(map(cell_len, names)), room))
    widths = (name_width, when_width, *_FIXED_WIDTHS)
    yield [("  " + "  ".join(map(str.ljust, ("NAME", "WHEN", *_HEADINGS), widths)), "bold")]
    for schedule, name in zip(schedules, names, strict=True):
        style = _STYLES.get(schedule.state, "")
        margin = ("! " if schedule.state in ("failing", "late") else "  ", style)
        if cell_len(name) > name_width:  # It gets a line to itself, as its end may be what differs.
            yield [margin, (name, "")]
            margin, name = ("  ", ""), ""
        times = (_ago(schedule.last_success_at, now), _ago(schedule.next_at, now))
        yield [
            margin,
            (
                f"{padded(name, name_width)}  {shorten(schedule.when, when_width):{when_width}}  ",
                "",
            ),
            (f"{schedule.state:9}", style),
            (f"{times[0]:12}{times[1]:12}", ""),
            *(_MARKS[outcome] for outcome in schedule.recent),
        ]


def _ago(moment: datetime | None, now: int) -> str:
    if moment is None:
        return "-"
    at = parse_time(moment)
    if (days := abs(at - now) // (86400 * SECOND)) >= 10:
        return f"in {days}d" if at > now else f"{days}d ago"
    return relative(now + (at - now) // SECOND * SECOND + (SECOND if at > now else 0), now)


def without_secrets(report: Report) -> Report:
    whole = report.summary.schedule
    shown = replace(whole, definition=hidden.schedule(whole.definition, Hiding()))
    return report._replace(summary=report.summary._replace(schedule=shown))


def document(report: Report) -> dict[str, Any]:
    definition = report.summary.schedule.definition
    rule, command = _rule(definition), definition.stored_command()
    return record_document(to_schedule(report.summary)) | {
        "in_words": rule.in_words(),
        "overlap": definition.overlap,
        "missed": definition.missed,
        "spread": definition.spread / SECOND,
        "late_after": definition.late_after / SECOND,
        "alert_to": definition.alert_to,
        **{option: getattr(definition, option) for option in PINGS},
        "command": command and command.argv,
        "folder": command and command.folder,
        "host": command and command.host,
        **body_fields(report.body),
        "options": _options(definition),
        "next": [format_time(at) for at in report.next_times],
        "runs": [
            {
                "scheduled_at": format_time(run.scheduled_at),
                "id": run.message_id,
                "outcome": run.outcome,
                "seconds": None if run.duration is None else run.duration / SECOND,
                "detail": run.detail,
            }
            for run in report.runs
        ],
    }


def _rule(definition: Definition) -> Recurrence:
    return recurrence(definition.recurrence, definition.tz)


def _pings(definition: Definition) -> str | None:
    urls = {
        "start": definition.ping_start,
        "success": definition.ping,
        "death": definition.ping_fail,
    }
    return "; ".join(f"{url} at a {event}" for event, url in urls.items() if url) or None


def _options(definition: Definition) -> dict[str, Any]:
    stored = json.loads(definition.options)
    return {name: show_setting(name, stored[name]) for name in SETTINGS if name in stored}


def write_plan(report: Report) -> None:
    """What will run, where and when."""
    reports.write_report([*_heading(report), *_what_runs(report), *_next_times(report)])


def write_whole(report: Report) -> None:
    schedule = report.summary.schedule
    definition = schedule.definition
    flags = [
        f"{flag_of(name)} {shlex.quote(str(item))}".removesuffix(" True")
        for name, value in _options(definition).items()
        for item in (value if isinstance(value, list) else [value])
    ]
    is_paused_for = to_schedule(report.summary).paused_until is not None
    details = [
        ("overlap", definition.overlap),
        ("missed", definition.missed),
        ("late", f"after {format_duration(definition.late_after / SECOND)}"),
        ("alerts", definition.alert_to and f"to the queue {definition.alert_to}"),
        ("ping", _pings(definition)),
        ("options", " ".join(flags) or None),
        ("last ok", reports.moment(schedule.last_success_at, report.now) or "never"),
        ("due", reports.moment(report.summary.due_since, report.now)),
        ("resumes", reports.moment(schedule.paused_until, report.now) if is_paused_for else None),
    ]
    # One that hangs is older than all the ticks that it has had skipped.
    hidden = [run for run in report.runs[_SHOWN_RUNS:] if run.outcome in ("running", "waiting")]
    reports.write_report(
        [*_heading(report), *_what_runs(report), *reports.fields(details), *_next_times(report)],
        _runs([*report.runs[:_SHOWN_RUNS], *hidden[-1:]], _rule(definition)),
    )


def _heading(report: Report) -> Iterator[str]:
    schedule = report.summary.schedule
    definition = schedule.definition
    yield one_line(f"Schedule {schedule.name}: {report.summary.state}")
    written, words = definition.recurrence, _rule(definition).in_words()
    gloss = "" if words.lower() == written else f" ({words})"
    rule = f"{written}{gloss}, in {definition.tz}"
    spread = format_duration(definition.spread / SECOND) if definition.spread else None
    yield from reports.fields([("when", rule), ("spread", spread)])


def _what_runs(report: Report) -> Iterator[str]:
    schedule = report.summary.schedule
    if command := schedule.definition.stored_command():
        where = f"{command.folder}, on {command.host or 'any host'}"
        return reports.fields([("command", shlex.join(command.argv)), ("folder", where)])
    return reports.fields([("sends", f"{reports.size(len(report.body))} to {schedule.queue}")])


def _next_times(report: Report) -> Iterator[str]:
    zone = _rule(report.summary.schedule.definition).zone
    for position, at in enumerate(report.next_times):
        local = to_datetime(at).astimezone(zone)
        text = f"{local:%a} {local.isoformat(timespec='seconds')} ({relative(at, report.now)})"
        yield from reports.fields([("" if position else "next", text)])


def _runs(runs: Sequence[RunRow], rule: Recurrence) -> Iterator[str]:
    if runs:
        yield f"  {'SCHEDULED':27}{'OUTCOME':11}{'ID':9}{'TOOK':8}DETAIL"
    for run in runs:
        took = "-" if run.duration is None else roughly(run.duration / SECOND)
        lead = f"  {rule.format_tick(run.scheduled_at):26} {run.outcome:11}"
        lead += f"{run.message_id or '-':<8} {took:8}"
        yield from reports.paragraph(run.detail or "", lead, " " * len(lead)) or [lead.rstrip()]
