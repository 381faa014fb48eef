"""Setting, running, pausing, renaming and removing schedules."""

from dataclasses import replace
from datetime import datetime

from reliq_store import lazy
from reliq_store.features.schedules import firing, schedule_rows
from reliq_store.features.schedules.definitions import ScheduleChange, Stored
from reliq_store.features.schedules.model import QUEUE_PREFIX, Definition, ScheduleRow
from reliq_store.features.schedules.schedule_rows import OPEN_RUNS, delay_of, recurrence_of
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict, InvalidInput, NotFound
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import QUEUED
from reliq_store.model.text import quoted
from reliq_store.model.times import END_OF_TIME, SECOND, format_duration, micros
from reliq_store.policy.cron import is_known_zone
from reliq_store.policy.effective import find_conflict
from reliq_store.policy.recurrence import first_tick
from reliq_store.policy.retry import matches
from reliq_store.queue import groups, lingering, queues
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches

with lazy.imports():
    from reliq_store.features.history import admin as jobs

# As for cron, a larger step back is a correction of the clock, and ticks may come again.
LONGEST_STEP_BACK = 3 * 3600 * SECOND

# The log shows the values of these. The others may hold a secret.
_LOGGED = ("recurrence", "tz", "overlap", "missed", "spread", "late_after", "alert_to", "queue")
_REDEFINE = f"UPDATE reliq_schedules SET {' = ?, '.join(Definition._fields)} = ? WHERE name = ?"


def stored(view: Snapshot, schedule: ScheduleRow) -> Stored:
    return Stored(schedule.definition, schedule_rows.body_of(view, schedule.name))


def configure(change: UnitOfWork, wanted: ScheduleChange, *, paused: bool = False) -> bool:
    """Returns whether anything changed. A call that changes nothing leaves a due tick due."""
    change.sql.lock(["settings"])
    found = schedule_rows.select(change, "name = ? FOR UPDATE", (wanted.name,))
    change.catch_up()
    before = stored(change, found[0]) if found else None
    after = wanted.applied_to(before)
    if after == before:
        return False
    definition = after.definition
    first_tick(definition.recurrence, definition.tz, change.now)
    if found:
        (schedule,) = found
        _redefine(change, schedule, definition)
    else:
        schedule = ScheduleRow(
            wanted.name, definition, paused_until=END_OF_TIME if paused else None
        )
        columns = ("name", *Definition._fields, "is_failing")
        change.sql.insert("reliq_schedules", columns, [(wanted.name, *definition, 0)])
        _restart(change, schedule)
    _prepare_queues(change, schedule)
    if after.body != (before.body if before else b""):
        change.sql.run("DELETE FROM reliq_schedule_bodies WHERE schedule = ?", (wanted.name,))
        change.sql.insert(
            "reliq_schedule_bodies", ("schedule", "body"), [(wanted.name, after.body)]
        )
    schedule_rows.save(change, schedule)
    change.log("configure", _about(schedule, _differences(before, after)), queue=schedule.queue)
    return True


def _redefine(change: UnitOfWork, schedule: ScheduleRow, definition: Definition) -> None:
    before = schedule.definition
    is_same_rule = (before.recurrence, before.tz) == (definition.recurrence, definition.tz)
    # A tick that only waits out its spread, both the old and the new, is still to come.
    delays = delay_of(schedule), delay_of(replace(schedule, definition=definition))
    _drop_ticks(change, schedule, change.now - (min(delays) if is_same_rule else 0))
    schedule.definition = definition
    change.sql.run(_REDEFINE, (*definition, schedule.name))
    if not is_same_rule:
        _restart(change, schedule)
    if definition.alert_to != before.alert_to:
        schedule.alerted = None


def _drop_ticks(change: UnitOfWork, schedule: ScheduleRow, until: int) -> None:
    """Logs those up to then as missed, and moves the cursor past them."""
    is_passed = schedule.next_tick_at is not None and schedule.next_tick_at <= until
    # Without the second test, nobody here could give it a zone that is known.
    if is_passed and is_known_zone(schedule.definition.tz):
        firing.drop_missed(change, schedule, until)
        schedule.next_tick_at = recurrence_of(schedule).next_tick(until)


def _restart(change: UnitOfWork, schedule: ScheduleRow) -> None:
    """Puts the cursor after now, any pause, and any tick that has fired."""
    last = schedule.last_tick_at or 0
    after = max(
        change.now,
        schedule.paused_until or 0,
        last if last <= change.now + LONGEST_STEP_BACK else 0,
    )
    schedule.next_tick_at = (
        None if after == END_OF_TIME else recurrence_of(schedule).next_tick(after)
    )


def _prepare_queues(change: UnitOfWork, schedule: ScheduleRow) -> None:
    definition = schedule.definition
    if definition.command:
        settings = {"retries": 0} | definition.split_options()[0]
        settings |= {"tz": definition.tz} if "downtime" in settings else {}
        queues.create_owned(change, schedule.queue, "schedule", settings)
        queues.ensure(change, schedule.queue, has_commands=True)
    else:
        queues.refuse_if_callers(change, schedule.queue)
        queues.ensure(change, schedule.queue)
        policy = change.queue_policy(schedule.queue, definition.options)
        conflict = find_conflict(policy, policy.handlers())
        if conflict and conflict != queues.conflict_in(change, schedule.queue):
            raise InvalidInput(conflict)
    if definition.alert_to:
        queues.refuse_if_callers(change, definition.alert_to)


def _about(schedule: ScheduleRow, detail: str | None = None) -> str:
    return f"schedule {schedule.name}" + (f": {detail}" if detail else "")


def _differences(before: Stored | None, after: Stored) -> str:
    if before is None:
        return f"created, for {after.definition.recurrence} in {after.definition.tz}"

    def shown(value: object) -> str:
        return format_duration(value / SECOND) if isinstance(value, int) else str(value or "unset")

    parts = [] if before.body == after.body else ["body changed"]
    for field, old, new in zip(
        Definition._fields, before.definition, after.definition, strict=True
    ):
        if old != new:
            name = "when" if field == "recurrence" else field.replace("_", "-")
            parts.append(
                f"{name} {shown(old)} -> {shown(new)}" if field in _LOGGED else f"{name} changed"
            )
    return ", ".join(parts)


def run_now(change: UnitOfWork, name: str, at: str | datetime | None, force: bool = False) -> int:
    schedule = schedule_rows.require(change, name, "FOR UPDATE")
    change.catch_up()
    tick = change.now - change.now % SECOND
    if at is not None:
        tick = schedule_rows.moment_in(schedule, at)
        _take_tick(change, schedule, tick)
        if not force:
            _refuse_if_succeeded(change, schedule, tick)
    body, in_turn = schedule_rows.body_of(change, name), schedule.definition.overlap != "allow"
    message_id = firing.enqueue_run(change, schedule, body, tick, in_turn=in_turn)
    schedule_rows.save(change, schedule)
    return message_id


def _take_tick(change: UnitOfWork, schedule: ScheduleRow, tick: int) -> None:
    """Checks that it may be run by hand, and sees to it that no worker fires it as well."""
    rule = recurrence_of(schedule)
    if tick > change.now or not rule.is_tick(tick):
        latest = rule.latest_tick(min(tick, change.now))
        raise InvalidInput(
            f"{rule.format_tick(tick)} is not a past tick of {quoted(schedule.name)}",
            remedy=None if latest is None else f"the last before it is {rule.format_tick(latest)}",
        )
    for run in change.messages(f"{OPEN_RUNS} AND schedule = ?", (schedule.name,)):
        if schedule_rows.tick_of(run) != tick:
            continue
        if run.finished_at is None:
            cause = f"that tick has an unfinished run, message {run.id}"
            raise Conflict(cause, remedy="wait for it, or cancel it")
        cause = f"that tick has a dead run, message {run.id}"
        raise Conflict(cause, remedy=f"use reliq replay {run.id}")
    if schedule.next_tick_at is None or tick < schedule.next_tick_at:
        return
    if tick > schedule.next_tick_at and schedule.definition.missed == "all":
        raise Conflict(
            "that tick and earlier ones are still to be fired", remedy="reliq worker runs them all"
        )
    firing.drop_missed(change, schedule, tick - 1)
    schedule.last_tick_at, schedule.next_tick_at = tick, rule.next_tick(tick)


def _refuse_if_succeeded(view: Snapshot, schedule: ScheduleRow, tick: int) -> None:
    query = "SELECT message_id, outcome FROM reliq_runs WHERE job = ? AND scheduled_at = ?"
    # One may have been replayed.
    latest = dict(view.sql.rows(f"{query} ORDER BY number", (schedule.name, tick)))
    if message_id := max((i for i in latest if latest[i] == "succeeded"), default=None):
        cause = f"that tick has already succeeded, as message {message_id}"
        raise Conflict(cause, remedy="--force runs it again")
    if schedule.forgotten_tick_at and tick <= schedule.forgotten_tick_at:
        cause = "that tick may have succeeded, as its history was forgotten"
        raise Conflict(cause, remedy="--force runs it anyway")


def _matching(view: Snapshot, pattern: str) -> list[str]:
    """A schedule with that very name is the only match."""
    if schedule_rows.exists(view, pattern):
        return [pattern]
    every = view.sql.rows("SELECT name FROM reliq_schedules ORDER BY name")
    return [name for (name,) in every if matches(name, pattern)]


def _lock_matching(change: UnitOfWork, pattern: str) -> list[ScheduleRow]:
    found = []
    for names in batches(_matching(change, pattern)):
        found += schedule_rows.select(change, "name = ANY(?) ORDER BY name FOR UPDATE", (names,))
    if not found:
        raise NotFound(
            f"no schedule matches {quoted(pattern)}",
            remedy="reliq schedule list shows what there is",
        )
    change.catch_up()
    return found


def pause(change: UnitOfWork, pattern: str, seconds: float | None) -> list[str]:
    found = _lock_matching(change, pattern)
    for schedule in found:
        _drop_ticks(change, schedule, change.now)
        schedule.paused_until = END_OF_TIME if seconds is None else change.now + micros(seconds)
        _restart(change, schedule)
        schedule_rows.save(change, schedule)
        length = None if seconds is None else f"for {format_duration(seconds)}"
        change.log("pause", _about(schedule, length), queue=schedule.queue)
    return [schedule.name for schedule in found]


def resume(change: UnitOfWork, pattern: str) -> list[str]:
    """Returns those that were paused."""
    found = [each for each in _lock_matching(change, pattern) if each.is_paused(change.now)]
    for schedule in found:
        schedule.paused_until = None
        _restart(change, schedule)
        schedule_rows.save(change, schedule)
        change.log("resume", _about(schedule), queue=schedule.queue)
    return [schedule.name for schedule in found]


def rename(change: UnitOfWork, old: str, new: str) -> None:
    """Its history, its finished runs and its times stay with it."""
    change.sql.lock(["settings"])
    before = schedule_rows.require(change, old, "FOR UPDATE")
    if schedule_rows.exists(change, new):
        raise Conflict(f"there is already a schedule {quoted(new)}", remedy="choose another name")
    after = replace(before, name=new, first_name=before.first_name or old)
    change.sql.run("UPDATE reliq_schedules SET name = ? WHERE name = ?", (new, old))
    change.sql.run("UPDATE reliq_schedule_bodies SET schedule = ? WHERE schedule = ?", (new, old))
    jobs.rename(change, old, new)
    schedule_rows.save(change, after)
    _hand_over_finished(change, before, after)
    # A worker knows a run by the names that it had when it was claimed.
    stopping = (h for h in lingering.current(change) if h.group_id == _group_id(before))
    busy = [run.id for run in schedule_rows.unfinished(change, old)]
    for message_id in [*busy, *(handler.message_id for handler in stopping)]:
        raise Conflict(
            f"{quoted(old)} has an unfinished run, message {message_id}",
            remedy="wait for it, or cancel it",
        )
    if after.definition.command:
        _prepare_queues(change, after)
        query = "UPDATE reliq_queues SET paused_until = ? WHERE name = ?"
        change.sql.run(query, (change.queue(before.queue).paused_until, after.queue))
        change.forget_queues()
        _drop_if_empty(change, before.queue)
    change.log("configure", _about(after, f"renamed from {old}"), queue=after.queue)


def _group_id(schedule: ScheduleRow) -> str:
    return groups.group_id(schedule.queue, QUEUE_PREFIX + schedule.name)


def _hand_over_finished(change: UnitOfWork, before: ScheduleRow, after: ScheduleRow) -> None:
    """So that one which is replayed counts as a run of the new name, and waits its turn."""
    for indexed in queues.FINISHED:
        change.sql.run(
            f"""UPDATE reliq_messages SET schedule = ?, queue = ?,
                    group_name = CASE WHEN group_name IS NOT NULL THEN ? END,
                    group_id = CASE WHEN group_name IS NOT NULL THEN ? END
                WHERE {indexed} AND queue = ? AND schedule = ? AND is_reply = 0""",
            (
                *(after.name, after.queue, QUEUE_PREFIX + after.name, _group_id(after)),
                *(before.queue, before.name),
            ),
        )
    moved = f"{schedule_rows.OPEN_RUNS} AND schedule = ? AND finished_at IS NOT NULL"
    change.sql.run(
        f"UPDATE reliq_messages SET schedule = ? WHERE {moved}", (after.name, before.name)
    )


def remove(change: UnitOfWork, pattern: str) -> list[str]:
    """Cancels the runs that wait for an attempt. Finished ones stay until they are pruned."""
    change.sql.lock(["settings"])
    for name in _matching(change, pattern):  # Runs are locked before their schedule.
        _lock_waiting(change, name)
    found = _lock_matching(change, pattern)
    outcome = Outcome(outcomes.WITHDRAWN, reason="its schedule was removed")
    for schedule in found:
        change.sql.run("DELETE FROM reliq_schedules WHERE name = ?", (schedule.name,))
        change.sql.run("DELETE FROM reliq_schedule_bodies WHERE schedule = ?", (schedule.name,))
        jobs.forget_ticks(change, schedule.name)
        settle(change, [(run, outcome) for run in _lock_waiting(change, schedule.name)])
        change.log("unschedule", _about(schedule), queue=schedule.queue)
        if schedule.definition.command:
            _drop_if_empty(change, schedule.queue)
    return [schedule.name for schedule in found]


def _lock_waiting(change: UnitOfWork, name: str) -> list[MessageRow]:
    ids = [run.id for run in schedule_rows.unfinished(change, name) if run.state in QUEUED]
    return [run for run in change.locked(ids) if run.state in QUEUED]


def drop_unused_queues(change: UnitOfWork) -> None:
    """Those of schedules that are gone, once their last message is."""
    unused = f"""SELECT name FROM reliq_queues WHERE owner = 'schedule' AND NOT EXISTS
                 (SELECT 1 FROM reliq_schedules WHERE command IS NOT NULL
                  AND reliq_schedules.name = substr(reliq_queues.name, {len(QUEUE_PREFIX) + 1}))"""
    if change.sql.value(f"{unused} LIMIT 1"):
        change.sql.lock(["settings"])
        for (name,) in change.sql.rows(unused):
            _drop_if_empty(change, name)


def _drop_if_empty(change: UnitOfWork, queue: str) -> None:
    if queues.is_empty(change, queue):
        queues.drop(change, queue)
