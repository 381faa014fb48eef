"""Whether schedules are being fired, and could run here."""

from collections.abc import Iterator

from reliq_store.features.schedules import reports
from reliq_store.features.schedules.admin import LONGEST_STEP_BACK
from reliq_store.features.schedules.reports import Summary
from reliq_store.model.findings import OK, WARNING, Finding, as_argument
from reliq_store.model.programs import why_command_fails
from reliq_store.model.rows import this_host
from reliq_store.model.text import plural, quoted
from reliq_store.model.times import SECOND, relative, roughly
from reliq_store.policy.cron import is_known_zone
from reliq_store.storage.unit_of_work import Snapshot


def check(view: Snapshot, reliq: str, *, has_worker: bool) -> Iterator[Finding]:
    summaries = reports.summaries(view)
    findings = [
        Finding(WARNING, "schedules", f"schedule {quoted(each.schedule.name)} {what}", remedy)
        for each in summaries
        for what, remedy in _troubles(view, each, reliq, has_worker=has_worker)
    ]
    yield from findings
    if summaries and not findings:
        yield Finding(OK, "schedules", f"{plural(len(summaries), 'schedule')}, none in trouble")


def _troubles(
    view: Snapshot, summary: Summary, reliq: str, *, has_worker: bool
) -> Iterator[tuple[str, str]]:
    schedule = summary.schedule
    definition, name = schedule.definition, as_argument(schedule.name)
    show = f"see {reliq} schedule show {name}"
    if summary.state == "late":
        late_by = roughly((view.now - (summary.due_since or 0)) / SECOND)
        start = f"keep a worker running, as {reliq} service install does"
        yield f"is late by {late_by}", show if has_worker else start
    elif summary.state == "failing":
        yield "is failing", show
    last = schedule.last_tick_at
    if last and last - view.now > LONGEST_STEP_BACK and last < (schedule.next_tick_at or 0):
        yield (
            f"has fired a tick that is {relative(last, view.now)}, so a clock was or is wrong",
            f"once it is right, {reliq} schedule pause {name}, and resume it",
        )
    if not is_known_zone(definition.tz):
        yield f"has the time zone {definition.tz}, unknown here", "upgrade the time zone data"
    command = definition.stored_command()
    is_elsewhere = command and view.sql.spans_hosts and command.host not in (None, this_host())
    if command and not is_elsewhere and (why := why_command_fails(command)):
        yield f"can't start: {why}", f"put that right, or give it again with {reliq} schedule set"
    alert_to = definition.alert_to
    if alert_to and not view.queue_policy(alert_to).handler:
        yield (
            f"sends alerts to the queue {quoted(alert_to)}, which has no handler",
            f"unless something receives them, {reliq} queue set --handler COMMAND "
            + as_argument(alert_to),
        )
