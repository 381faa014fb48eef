"""Turning due ticks into messages, under the rules for missed and overlapping ones.

Locks are taken in this order: a queue with limits, runs, their schedule, and groups.
"""

from collections.abc import Sequence

from reliq_store.features.history import runs as job_runs
from reliq_store.features.schedules import schedule_rows, troubles
from reliq_store.features.schedules.model import QUEUE_PREFIX, REPLACED, ScheduleRow
from reliq_store.features.schedules.schedule_rows import delay_of, fires_at, recurrence_of
from reliq_store.model import limits, outcomes
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import SCHEDULED_AT, TURN_LOCK_PREFIX, MessageRow
from reliq_store.model.states import HELD, QUEUED, WAITS_FOR_LOCK
from reliq_store.model.text import plural, to_json
from reliq_store.model.times import SECOND, roughly
from reliq_store.policy.cron import is_known_zone
from reliq_store.queue import history, queues, throttling
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.settle import interrupt
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

MOST_MADE_UP = 1000
# A drain that cron starts every minute fires each tick within this.
ON_TIME = 90 * SECOND

_PER_COMMIT = 100
_LEFT_TO_OTHER_HOSTS = 60 * SECOND


class _Contended(Exception):
    """Another commit has one of the schedule's runs, and may be waiting for the schedule."""


def fire_due(change: UnitOfWork, until: int) -> dict[str, list[str]]:
    """Fires a batch of schedules. Returns what this host lacks for any, by its queue."""
    change.run_deferred()
    lacking, enqueued = {}, 0
    due = f"due_at <= ? ORDER BY due_at LIMIT {_PER_COMMIT}"
    if change.sql.spans_hosts:  # This commit goes on to claim the runs.
        names = {schedule.queue for schedule in schedule_rows.select(change, due, (until,))}
        change.sql.lock(
            f"queue {n}" for n in names if throttling.is_limited(change.queue_policy(n))
        )
    for schedule in schedule_rows.select(change, f"{due} FOR UPDATE SKIP LOCKED", (until,)):
        if not is_known_zone(schedule.definition.tz):
            lacking[schedule.queue] = [f"the time zone {schedule.definition.tz}"]
            query = "UPDATE reliq_schedules SET due_at = ? WHERE name = ?"
            change.sql.run(query, (change.now + _LEFT_TO_OTHER_HOSTS, schedule.name))
            continue
        try:
            runs = _lock_unfinished(change, schedule)
        except _Contended:
            continue
        _alert_if_late(change, schedule, runs)
        if (at := fires_at(schedule)) is not None and at <= change.now:
            enqueued += _fire(change, schedule, runs)
        troubles.remind(change, schedule)
        schedule_rows.save(change, schedule)
        if enqueued >= limits.BATCH:
            break
    change.run_deferred()
    return lacking


def _lock_unfinished(change: UnitOfWork, schedule: ScheduleRow) -> list[MessageRow]:
    """Only those that a tick may end need their lock."""
    runs = schedule_rows.unfinished(change, schedule.name)
    overlap = schedule.definition.overlap
    if not runs or not (overlap == "replace" or (overlap == "skip" and runs[0].failures)):
        return runs
    condition = "id = ANY(?) ORDER BY id FOR UPDATE SKIP LOCKED"
    locked = change.messages(condition, ([run.id for run in runs],))
    if len(locked) < len(runs):
        raise _Contended
    return [run for run in locked if run.finished_at is None]


def _alert_if_late(change: UnitOfWork, schedule: ScheduleRow, runs: list[MessageRow]) -> None:
    if not schedule_rows.awaits_lateness(change, schedule):
        return
    waiting = [
        (r.queued_at if r.reason == WAITS_FOR_LOCK else r.due_at, schedule_rows.tick_of(r), r)
        for r in runs
        if not r.attempts
    ]
    for since, tick, run in [*waiting, (fires_at(schedule), schedule.next_tick_at, None)]:
        if since and tick and schedule_rows.is_late(schedule, since, change.now):
            what = f"is late: a run that was due {roughly((change.now - since) / SECOND)} ago"
            troubles.alert(change, schedule, "late", tick, f"{what} has not started", run)
    oldest = min(runs, key=lambda run: run.queued_at, default=None)
    since = schedule_rows.overrun_since(schedule, oldest.queued_at if oldest else None)
    if since and schedule_rows.is_late(schedule, since, change.now):
        late_by = roughly((change.now - since) / SECOND)
        what = f"is late: a run is unfinished {late_by} after the next was due"
        troubles.alert(change, schedule, "late", since - delay_of(schedule), what, oldest)


def _fire(change: UnitOfWork, schedule: ScheduleRow, runs: list[MessageRow]) -> int:
    """Moves the cursor past now. Returns how many ticks it kept."""
    missed, rule = schedule.definition.missed, recurrence_of(schedule)
    until = change.now - delay_of(schedule)
    assert schedule.next_tick_at is not None
    room = max(0, MOST_MADE_UP - len(runs)) if missed == "all" else 1
    ticks = rule.last_ticks(schedule.next_tick_at - 1, until, room).ticks
    is_overdue = bool(ticks) and until - ticks[-1] > ON_TIME
    if missed == "skip" and is_overdue:
        ticks = ()
    last_dropped = drop_missed(change, schedule, ticks[0] - 1 if ticks else until)
    if last_dropped and not ticks:
        cause = "no worker fired it in time" if room else f"{len(runs):,} runs are waiting"
        _note_skip(change, schedule, last_dropped, cause)
    schedule.last_tick_at = ticks[-1] if ticks else last_dropped or schedule.last_tick_at
    schedule.next_tick_at = rule.next_tick(until)
    if not ticks:
        return 0
    if missed == "all" and (is_overdue or len(ticks) > 1):
        ids = _start(change, schedule, ticks, in_turn=True)
        schedule.last_missed_id = max(ids, default=None)
    elif missed == "all" and runs and runs[0].id <= (schedule.last_missed_id or 0):
        _start(change, schedule, ticks, in_turn=True)
    elif why := _make_way(change, schedule, runs):
        _log_unrun(change, schedule, ticks[0], "skipped", why)
        if schedule.has_alerted("late"):  # That alert has told of the run that is in the way.
            schedule.last_skip_at = change.now
        else:
            _note_skip(change, schedule, ticks[0], why)
    else:
        _start(change, schedule, ticks, in_turn=schedule.definition.overlap != "allow")
    return len(ticks)


def drop_missed(change: UnitOfWork, schedule: ScheduleRow, until: int) -> int | None:
    """Logs the ticks from the cursor up to then as missed. Returns the last of them."""
    if schedule.next_tick_at is None or schedule.next_tick_at > until:
        return None
    rule = recurrence_of(schedule)
    span = rule.last_ticks(schedule.next_tick_at - 1, until, 1)
    if not span.ticks:  # The zone's rules have changed since the cursor was stored.
        return None
    count = ("" if span.exact else "over ") + plural(span.dropped + 1, "tick")
    since = f"{count} since {rule.format_tick(schedule.next_tick_at)}" if span.dropped else None
    _log_unrun(change, schedule, span.ticks[0], "missed", since)
    return span.ticks[0]


def _log_unrun(
    change: UnitOfWork,
    schedule: ScheduleRow,
    tick: int,
    outcome: job_runs.RunOutcome,
    why: str | None,
) -> None:
    run = job_runs.Run(change.now, outcome, scheduled_at=tick, detail=why)
    job_runs.append(change, schedule.name, job_runs.begin(change, schedule.name), run)
    text = f"schedule {schedule.name} {outcome} {recurrence_of(schedule).format_tick(tick)}"
    change.log("skip", f"{text}: {why}" if why else text, queue=schedule.queue)


def _note_skip(change: UnitOfWork, schedule: ScheduleRow, tick: int, why: str) -> None:
    schedule.last_skip_at = change.now
    troubles.alert(change, schedule, "skipped", tick, f"skipped a run, as {why}")


def _make_way(change: UnitOfWork, schedule: ScheduleRow, runs: list[MessageRow]) -> str | None:
    """Applies the overlap rule. Returns why the tick must be skipped, if it must."""
    overlap = schedule.definition.overlap
    if not runs:
        return None
    if overlap == "allow":
        unserved = _find_unserved(change, schedule, runs)
        return f"no worker has started message {unserved.id}" if unserved else None
    if overlap == "queue":
        return f"message {runs[-1].id} is already waiting" if len(runs) > 1 else None
    active = [run for run in runs if not _only_waits_to_retry(change, run)]
    if overlap == "skip" and active:
        return f"message {active[0].id} is unfinished"
    endings = [
        (run, Outcome(outcomes.WITHDRAWN, reason=REPLACED))
        if run in active
        else (run, Outcome(outcomes.REJECTED, run.fault, reason="its schedule's next run was due"))
        for run in runs
        if run.state != HELD  # Only its transaction can let go of it.
    ]
    interrupt(change, endings)
    return None


def _find_unserved(
    view: Snapshot, schedule: ScheduleRow, runs: list[MessageRow]
) -> MessageRow | None:
    """A command that should have started, but for its worker or its host being down.

    Other workers go on firing meanwhile, and all those runs would later start at once.
    """
    definition = schedule.definition
    if not definition.command or definition.missed == "all":
        return None
    if throttling.is_limited(view.queue_policy(schedule.queue)):  # Its runs are meant to wait.
        return None
    unstarted = (run for run in runs if not run.attempts and not run.blocked)
    return next((run for run in unstarted if view.now - (run.due_at or view.now) > ON_TIME), None)


def _only_waits_to_retry(view: Snapshot, run: MessageRow) -> bool:
    if run.state not in QUEUED or not run.failures:
        return False
    attempt = history.find_attempt(view, run.id, run.attempts)
    return attempt is not None and attempt.outcome == outcomes.FAILED


def _start(
    change: UnitOfWork, schedule: ScheduleRow, ticks: Sequence[int], *, in_turn: bool
) -> list[int]:
    """A queue that refuses the runs fails this schedule, and not the worker's whole commit."""
    ids = []
    body, delay = schedule_rows.body_of(change, schedule.name), delay_of(schedule)
    try:
        for tick in ticks:
            ids.append(enqueue_run(change, schedule, body, tick, in_turn=in_turn))
            # Lateness counts from the tick, and not from when a worker noticed it.
            query = "UPDATE reliq_messages SET due_at = ? WHERE id = ?"
            change.sql.run(query, (tick + delay, ids[-1]))
    except (Conflict, InvalidInput) as refusal:
        _log_unrun(change, schedule, ticks[-1], "failed", refusal.cause)
        troubles.note_failure(change, schedule, ticks[-1], f"failed: {refusal.cause}")
    return ids


def enqueue_run(
    change: UnitOfWork, schedule: ScheduleRow, body: bytes, tick: int, *, in_turn: bool
) -> int:
    """Runs that go `in_turn` share a group, so each also waits for a stopped one to exit."""
    definition = schedule.definition
    if definition.queue:
        queues.refuse_if_callers(change, definition.queue)
    scheduled_at = recurrence_of(schedule).format_tick(tick)
    _, options = definition.split_options()
    if in_turn and definition.command and change.queue_policy(schedule.queue).undo_on_death:
        # Or a dead run's undos could come after the next run, and undo its work.
        options.setdefault("lock", TURN_LOCK_PREFIX + (schedule.first_name or schedule.name))
    envelope = Envelope(
        schedule.queue,
        headers=to_json({"reliq-schedule": schedule.name, SCHEDULED_AT: scheduled_at}),
        options=to_json(options) if options else None,
        command=definition.stored_command(),
        umask=definition.umask,
        schedule=schedule.name,
    )
    group = QUEUE_PREFIX + schedule.name if in_turn else None
    return enqueue(change, envelope, [[(body, None, group, None)]]).ids[0]
