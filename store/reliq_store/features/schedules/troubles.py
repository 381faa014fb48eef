"""When a schedule's trouble is news, and the alert and the notices that tell of it."""

import json
from typing import Literal

from reliq_store import lazy
from reliq_store.features.schedules import schedule_rows
from reliq_store.features.schedules.model import ScheduleRow, Trouble
from reliq_store.model.findings import as_argument
from reliq_store.model.rows import SCHEDULED_AT, MessageRow
from reliq_store.model.stderr import last_error_line
from reliq_store.model.text import to_json
from reliq_store.model.times import SECOND, roughly
from reliq_store.queue import history
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.features.alerts import notices, wording

Event = Trouble | Literal["recovered"]

_HEADLINES = {
    "failed": "failed",
    "late": "is late",
    "skipped": "skipped a run",
    "recovered": "has recovered",
}


def note_failure(
    change: UnitOfWork, schedule: ScheduleRow, tick: int, what: str, run: MessageRow | None = None
) -> None:
    """The first since a success is news, even if skips or lateness have kept it from recovering."""
    if schedule.has_alerted("failed") and not schedule.is_failing:
        _post(change, schedule, "failed", tick, what, run)
    else:
        alert(change, schedule, "failed", tick, what, run)
    schedule.is_failing = 1


def alert(
    change: UnitOfWork,
    schedule: ScheduleRow,
    trouble: Trouble,
    tick: int,
    what: str,
    run: MessageRow | None = None,
) -> None:
    """Tells of a trouble, unless that has been done since the schedule last recovered."""
    if not schedule.has_alerted(trouble) and schedule_rows.is_heard(change, schedule):
        schedule.alerted = f"{schedule.alerted or ''} {trouble}".lstrip()
        _post(change, schedule, trouble, tick, what, run)


def note_success(change: UnitOfWork, schedule: ScheduleRow, tick: int, success: MessageRow) -> None:
    """One that itself caused a skip or lateness is none, or a slow job would alert for ever."""
    if not schedule.alerted or success.queued_at < (schedule.last_skip_at or 0):
        return
    since = schedule_rows.earliest(
        schedule_rows.behind_since(change, schedule),
        schedule_rows.overrun_since(schedule, success.queued_at),
    )
    if not schedule_rows.is_late(schedule, since, change.now):
        schedule.alerted = None
        _post(change, schedule, "recovered", tick, "has recovered", success)


def remind(change: UnitOfWork, schedule: ScheduleRow) -> None:
    """If that is due. Only people need one, so `--alert-to` gets none."""
    due_at = schedule_rows.reminds_at(change, schedule)
    if due_at is None or due_at > change.now:
        return
    schedule.alerted_at = change.now
    if schedule.is_failing:
        query = """SELECT message_id FROM reliq_runs WHERE job = ? AND scheduled_at IS NOT NULL
                   AND outcome = 'failed' ORDER BY number DESC LIMIT 1"""
        latest = change.sql.value(query, (schedule.name,))
        run = next(iter(change.messages("id = ? AND state || '' = 'dead'", (latest or 0,))), None)
        _notify(change, schedule, "failed", "is still failing", None, run)
    elif schedule_rows.is_late(schedule, schedule_rows.behind_since(change, schedule), change.now):
        _notify(change, schedule, "late", "is still late", None, None)
    else:
        _notify(change, schedule, "skipped", "has not yet recovered", None, None)


def _post(
    change: UnitOfWork,
    schedule: ScheduleRow,
    event: Event,
    tick: int,
    what: str,
    run: MessageRow | None,
) -> None:
    schedule.alerted_at = change.now
    if queue := schedule.definition.alert_to:
        _post_to_queue(change, schedule, queue, event, tick, what, run)
    if schedule_rows.policy_of(change, schedule).notify:
        is_plain = event == "recovered" or (event == "failed" and run)
        _notify(change, schedule, event, _HEADLINES[event], None if is_plain else f"it {what}", run)


def _notify(
    change: UnitOfWork,
    schedule: ScheduleRow,
    event: Event,
    headline: str,
    why: str | None,
    run: MessageRow | None,
) -> None:
    dead = run if event == "failed" else None
    host, output = wording.host_of(run), wording.output_of(change, dead) if dead else None
    title = f"Schedule {wording.name(schedule.name)} {headline} on {host}"
    succeeded_at = schedule.last_success_at
    ago = f"{roughly((change.now - succeeded_at) / SECOND)} ago" if succeeded_at else "never"
    look = f"inspect {dead.id}" if dead else f"schedule show {as_argument(schedule.name)}"
    notice = wording.compose(
        "failure" if event == "failed" else "success" if event == "recovered" else "warning",
        f"{title}: {dead.fault}" if dead else title,
        [
            ("Error", wording.error_of(dead, output) if dead and output else why),
            ("Host", host),
            ("Program", wording.program_of(run) if run else None),
            ("Run for", run.header_values().get(SCHEDULED_AT) if run else None),
            ("Last success", None if event == "recovered" else ago),
        ],
        [("Look", wording.command(change, look))],
        output,
        wording.changes_of(change, dead) if dead else (),
    )
    urls = schedule_rows.policy_of(change, schedule).notify
    notices.post(
        change, schedule.queue, urls, notice, in_order_of=schedule.first_name or schedule.name
    )


def _post_to_queue(
    change: UnitOfWork,
    schedule: ScheduleRow,
    queue: str,
    event: Event,
    tick: int,
    what: str,
    run: MessageRow | None,
) -> None:
    scheduled_at = (run and run.header_values().get(SCHEDULED_AT)) or schedule_rows.recurrence_of(
        schedule
    ).format_tick(tick)
    stderr = history.last_stderr(change, run) if run and event == "failed" else b""
    text = f"schedule {schedule.name} {what}" + (f" (message {run.id})" if run else "")
    notice = {
        "event": event,
        "schedule": schedule.name,
        "scheduled_at": scheduled_at,
        "id": run and run.id,
        "fault": run and run.fault,
        "stderr": stderr.decode(errors="replace"),
        "text": ": ".join(filter(None, [text, last_error_line(stderr)])),
    }
    headers = to_json({"reliq-schedule": schedule.name, SCHEDULED_AT: scheduled_at})
    envelope = Envelope(queue, headers=headers, is_reply=True, schedule=schedule.name)
    body = json.dumps(notice, ensure_ascii=False).encode()
    # Alerts start at once, so `recovered` could overtake the one that it ends. A group would only
    # hold them up where they are received, or where each waits for an acknowledgement.
    policy = change.queue_policy(queue)
    group = f"alerts/{schedule.name}" if policy.handler and not policy.await_ack else None
    enqueue(change, envelope, [[(body, None, group, None)]])
