"""Summing up a run, in the commit that ends it."""

import json
from collections.abc import Iterable
from typing import Any

from reliq_store import lazy
from reliq_store.features.history import runs
from reliq_store.features.history.runs import Run, RunOutcome
from reliq_store.model import outcomes
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE
from reliq_store.model.text import to_json
from reliq_store.model.times import SECOND
from reliq_store.queue import history
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.features.history import failures

# What is known of an attempt, by the names in `failures.COMPARED`.
Facts = dict[str, Any]

_OUTCOMES: dict[str, RunOutcome] = {DONE: "succeeded", DEAD: "failed", CANCELLED: "cancelled"}
_NOTABLE = 10 * SECOND
# Those since it was enqueued or replayed.
_ATTEMPTS = """SELECT count(*), sum(finished_at - started_at), sum(cpu), max(peak_memory),
                      max(CASE WHEN fault IS NOT NULL THEN attempt END)
               FROM reliq_attempts WHERE message_id = ? AND started_at >= ?"""


def job_of(view: Snapshot, message: MessageRow) -> str | None:
    """That of which the message is a run. An item of a `map` is only part of one."""
    if not message.is_run:
        return None
    return message.schedule or view.policy(message).label


def record_labelled(change: UnitOfWork, finished: Iterable[MessageRow]) -> None:
    for job, message in sorted(((str(job_of(change, m)), m) for m in finished), key=lambda p: p[0]):
        record_message(change, job, message)


def record_message(
    change: UnitOfWork, job: str, message: MessageRow, tick: int | None = None
) -> bool:
    """False if its ending was not that of a run."""
    if message.state not in _OUTCOMES:  # The same commit has replayed it.
        return False
    if message.state == CANCELLED and runs.of_message(change, job, message):
        return False  # Clearing a dead run away doesn't change how it went.
    run, facts = _summary(change, message, tick)
    if run.outcome == "succeeded" and not run.failures:
        run = _with_retried_steps(change, message, run)
    is_resumed = message.attempts > run.attempts and _has_earlier_steps(change, message)
    record(change, job, run, facts, is_partial=is_resumed)
    return True


def _with_retried_steps(view: Snapshot, message: MessageRow, run: Run) -> Run:
    query = """SELECT retried_fault, name FROM reliq_steps
               WHERE message_id = ? AND retried_at >= ? AND state || '' = 'done'
               ORDER BY retried_at DESC LIMIT 1"""
    for fault, name in view.sql.rows(query, (message.id, message.queued_at)):
        detail = _without_arguments(f"in step {name}".encode(), message)
        return run._replace(failures=1, fault=fault, detail=detail)
    return run


def _error_of(view: Snapshot, message: MessageRow, failure: history.AttemptRow) -> str | None:
    """Test runners tell their failures on stdout. Unless that was a log, it is data."""
    error = _without_arguments(failure.stderr or b"", message)
    if not error and facts_of(view, message.id, failure.attempt).get("stdout") == "log":
        return _without_arguments(failure.stdout or b"", message)
    return error


def _without_arguments(stderr: bytes, message: MessageRow) -> str | None:
    command = None if message.schedule else message.stored_command()
    return failures.error_in(stderr, command.argv if command else ())


def _has_earlier_steps(view: Snapshot, message: MessageRow) -> bool:
    """That were done before this run, as none are after --fresh."""
    query = """SELECT 1 FROM reliq_steps WHERE message_id = ? AND state || '' = 'done'
               AND coalesce(first_done_at, finished_at) < ? LIMIT 1"""
    return bool(view.sql.value(query, (message.id, message.queued_at)))


def _summary(view: Snapshot, message: MessageRow, tick: int | None) -> tuple[Run, Facts]:
    [(attempts, duration, cpu, memory, failed)] = view.sql.rows(
        _ATTEMPTS, (message.id, message.queued_at)
    )
    outcome, fault, detail = _OUTCOMES[message.state], message.fault, message.reason
    failure = history.find_attempt(view, message.id, failed) if failed else None
    if failure and failure.outcome == outcomes.WITHDRAWN:  # `run` kept nothing of its failure.
        outcome = "failed"
    if failure and outcome != "cancelled":
        fault, detail = fault or failure.fault, _error_of(view, message, failure)
    run = Run(
        at=view.now,
        outcome=outcome,
        message_id=message.id,
        scheduled_at=tick,
        attempts=attempts,
        failures=message.failures or int(outcome == "failed" and bool(failure)),
        duration=duration and max(0, duration),
        cpu=cpu,
        peak_memory=memory,
        fault=None if outcome == "cancelled" else fault,
        detail=detail,
    )
    return run, facts_of(view, message.id, message.attempts) if attempts else {}


def facts_of(view: Snapshot, message_id: int, attempt: int) -> Facts:
    query = """SELECT actor, surroundings, finished_at - started_at, peak_memory
               FROM reliq_attempts WHERE message_id = ? AND attempt = ?"""
    return next((as_facts(*row) for row in view.sql.rows(query, (message_id, attempt))), {})


def as_facts(
    actor: str | None, surroundings: str | None, duration: int, memory: int | None
) -> Facts:
    user, _, process = (actor or "").rpartition("@")
    known = {"host": process.rpartition(":")[0], "user": user, "memory": memory}
    facts: Facts = {what: value for what, value in known.items() if value}
    facts |= json.loads(surroundings or "{}")
    return facts | {"duration": max(0, duration) / SECOND}


def record(
    change: UnitOfWork, job: str, run: Run, facts: Facts, *, is_partial: bool = False
) -> "list[failures.Change]":
    """Returns what differs, for a failure. One that `is_partial` skipped work that was done."""
    changes = []
    number = runs.begin(change, job)
    run = run._replace(host=facts.get("host"), git_commit=facts.get("commit"))
    if run.outcome == "succeeded":
        usual = runs.usual_duration(change, job, number)
        is_unusual = not is_partial and _is_unusual(run.duration, usual)
        run = run._replace(is_unusual=int(is_unusual))
        change.sql.run(
            "UPDATE reliq_jobs SET last_success = ?, is_told = is_told * ? WHERE name = ?",
            (to_json(facts), int(is_unusual or is_partial), job),
        )
    elif run.outcome == "failed" and (changes := failures.since_success(change, job, facts)):
        run = run._replace(changes=to_json(changes))
    runs.append(change, job, number, run)
    if number == 1:  # There may be no worker to do it, and only new labels make them many.
        runs.forget_unused(change)
    return changes


def _is_unusual(duration: int | None, usual: int | None) -> bool:
    if duration is None or usual is None:
        return False
    return abs(duration - usual) >= _NOTABLE and not usual / 10 <= duration <= 5 * usual
