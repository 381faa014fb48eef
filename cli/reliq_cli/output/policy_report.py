"""Policies: each value, where it comes from, and the retries that result."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from reliq_cli.output import reports, safety, streams
from reliq_cli.output.policy_summary import label_of, shown_values
from reliq_cli.output.tables import Column, Listing, field
from reliq_store.model.dates import format_time, when
from reliq_store.model.text import plural
from reliq_store.model.times import END_OF_TIME, format_duration, relative, roughly
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import FOREVER, MESSAGE_SETTINGS, SETTINGS, show_setting
from reliq_store.reports.queue_reports import QueueReport
from reliq_store.storage.unit_of_work import DEFAULTS

_TIMETABLE_RETRIES = 100
_TIMETABLE_LINES = 15

QUEUES = Listing(
    [
        field("name"),
        Column("paused", lambda row: row["_paused"]),
        Column("retries", lambda row: show_setting("retries", row["retries"])),
        field("delivery"),
        field("handler", flexible=True),
    ],
    ("name", "paused", "paused_until", "retries", "delivery", "handler"),
    "there are no queues",
)


def queue_document(report: QueueReport) -> dict[str, Any]:
    until = report.paused_until
    return {
        "name": report.name,
        "paused": until is not None,
        "paused_until": None if until == END_OF_TIME else format_time(until),
        "policy": report.policy.describe(),
    }


def queue_row(report: QueueReport) -> dict[str, Any]:
    row = queue_document(report)
    until = report.paused_until
    paused = "yes" if until == END_OF_TIME else until and f"ends {relative(until, report.now)}"
    shown = {name: row["policy"][name] for name in ("retries", "delivery", "handler")}
    return row | shown | {"_paused": paused}


def policy_document(report: QueueReport) -> dict[str, Any]:
    retries = retry.timetable(report.policy, _TIMETABLE_RETRIES)
    head = queue_document(report)
    return (head if report.name != DEFAULTS else {"policy": head["policy"]}) | {
        "sources": {name: origin.level for name, origin in report.origins.items()},
        "timetable": [
            {"retry": n, "delay": delay, "elapsed": total} for n, delay, total in retries
        ],
    }


def write_policy(report: QueueReport, *, as_json: bool) -> None:
    if as_json:
        streams.write_json(policy_document(report))
        return
    title = "Defaults" if report.name == DEFAULTS else f"Queue {report.name}"
    if report.paused_until == END_OF_TIME:
        title += ": paused until reliq queue resume"
    elif report.paused_until:
        title += f": paused, and resumes {when(report.paused_until, report.now)}"
    reports.write_report(reports.paragraph(title), _options(report), _timetable(report.policy))


def _options(report: QueueReport) -> Iterator[str]:
    policy = report.policy
    names = [n for n in SETTINGS if report.name != DEFAULTS or not SETTINGS[n].queues_only]
    names = [name for name in names if name not in MESSAGE_SETTINGS]
    rows = [("OPTION", "FROM      VALUE")]
    for name in names:
        level = report.origins[name].level
        rows += [(label_of(name), f"{level:10}{value}") for value in shown_values(policy, name)]
        if name == "handler" and policy.handler and not policy.handler.is_url:
            rows.append(("", f"{'':10}in {policy.handler.folder}"))
    width = max(len(label) for label, _ in rows)
    yield from (f"  {label:{width}}  {safety.one_line(text)}" for label, text in rows)
    if unset := [label_of(name) for name in names if not shown_values(policy, name)]:
        yield ""
        yield from reports.paragraph(f"Not set: {', '.join(unset)}.", "  ")


def _timetable(policy: Policy) -> Iterator[str]:
    retries = retry.timetable(policy, _TIMETABLE_RETRIES)
    yield "Retry timetable"
    runs = [list(run) for _, run in groupby(retries, lambda each: each.delay)][:_TIMETABLE_LINES]
    if runs:
        yield f"  {'RETRY':9}{'WAITS':14}SINCE THE FIRST FAILURE"
    for run in runs:
        first, last = run[0], run[-1]
        numbers = f"{first.number}-{last.number}" if len(run) > 1 else str(first.number)
        wait = format_duration(last.delay) + (" each" if len(run) > 1 else "")
        yield f"  {numbers:9}{wait:13} {roughly(last.elapsed)}"
    yield from reports.paragraph(_ending(policy, runs[-1][-1].number if runs else 0), "  ")


def _ending(policy: Policy, shown: int) -> str:
    if len(retry.timetable(policy, shown + 1)) > shown:
        limit = "for ever" if policy.retries == FOREVER else f"to retry {policy.retries:,}"
        ttl = f", within the TTL of {format_duration(policy.ttl)}" if policy.ttl else ""
        text = f"And so on {limit}{ttl}."
    elif shown:
        text = f"Then it is dead, after {plural(shown + 1, 'attempt')}."
    else:
        text = "A message that fails is dead, with no retry."
    if shown and policy.jitter:
        text += f" Each wait varies by up to {policy.jitter:.0%}."
    return text + (" The policy service may decide otherwise." if policy.policy else "")
