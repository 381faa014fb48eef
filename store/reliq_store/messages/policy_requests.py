"""Failures that await a policy service. The service is asked between two commits."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from reliq_store.messages import history
from reliq_store.messages.next_state import QUESTION_HOLD, Verdict, timed
from reliq_store.messages.settle import carry_out
from reliq_store.model import limits
from reliq_store.model import rows as model
from reliq_store.model.rows import Outcome, Record
from reliq_store.model.states import SCHEDULED
from reliq_store.model.text import quoted
from reliq_store.model.times import format_duration
from reliq_store.policy import fallbacks as routing
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy, find_conflict
from reliq_store.policy.handlers import OWN_COMMAND, Handler
from reliq_store.storage.unit_of_work import Change


class Question(NamedTuple):
    record: Record
    policy: Policy
    stderr: bytes


class Answer(NamedTuple):
    retry: bool
    interval: float | None = None
    handler: str | None = None


def take(
    change: Change,
    queues: list[str],
    ids: Collection[int],
    most: int,
    can_ask: Callable[[Policy], bool],
) -> list[Question]:
    """Open questions about these queues or these messages, held anew for the caller to ask."""
    condition = """question = 'open' AND (queue || '' = ANY(?) OR id + 0 = ANY(?))
                   ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED"""
    taken = []
    for record in change.records(condition, (queues, list(ids), min(most, limits.BATCH))):
        policy = change.policy(record)
        if policy.policy is None or not can_ask(policy):
            fall_back(change, record, "could not be asked")
            continue
        change.sql.run(
            "UPDATE reliq_messages SET question = 'taken', due_at = ? WHERE id = ?",
            (change.now + QUESTION_HOLD, record.id),
        )
        taken.append(Question(record, policy, history.last_stderr(change, record)))
    return taken


def keep_open(change: Change, ids: Collection[int]) -> None:
    """Renews the hold on questions that wait their turn with a live worker."""
    if ids:
        change.sql.run(
            """UPDATE reliq_messages SET due_at = ?
               WHERE id = ANY(?) AND question || '' = 'open' AND due_at + 0 < ?""",
            (change.now + QUESTION_HOLD, list(ids), change.now + QUESTION_HOLD // 2),
        )


def answer(
    change: Change, asked: Record, reply: Answer | str, primary: Handler | None = None
) -> Record | None:
    """Applies the service's answer, or the plain decision if `reply` says why there is none."""
    found = change.locked([asked.id])
    if not found or (found[0].question, found[0].attempts) != ("taken", asked.attempts):
        return None
    record = found[0]
    if isinstance(reply, str):
        fall_back(change, record, reply)
    elif not reply.retry:
        reason = "its policy service said not to retry"
        _decide(change, record, None, "the policy service said not to retry", reason)
    else:
        _retry(change, record, reply, primary)
    return record


def _retry(change: Change, record: Record, reply: Answer, primary: Handler | None) -> None:
    policy = change.policy(record)
    interval = reply.interval
    if interval is None:
        interval = retry.jittered_delay(policy, record.failures, change.chance())
    note = f"the policy service said to retry in {format_duration(interval)}"
    if reply.handler is not None:
        primary = OWN_COMMAND if record.command else primary or policy.handler
        chosen = routing.find_alternate(policy, primary, reply.handler)
        if chosen is None or find_conflict(policy, [chosen]):
            fall_back(change, record, f"named {quoted(reply.handler)}, which is not allowed here")
            return
        query = "UPDATE reliq_messages SET alternate = ? WHERE id = ?"
        change.sql.run(query, (reply.handler, record.id))
        note += f" with {reply.handler}"
    earliest = (record.earliest_at or 0) - change.now
    _decide(
        change, record, retry.due_after(policy, change.now, max(interval, earliest / 1e6)), note
    )


def fall_back(change: Change, record: Record, trouble: str) -> None:
    reason = None if record.plain_due_at else retry.out_of_retries(change.policy(record))
    note = f"the policy service {trouble}, so the plain policy decided"
    _decide(change, record, record.plain_due_at, note, reason)


def _decide(
    change: Change, record: Record, due_at: int | None, note: str, reason: str | None = None
) -> None:
    history.add_note(change, record, note)
    verdict = Verdict("decide", SCHEDULED, record.failures, record.fault, reason)
    judged = (
        record,
        change.policy(record),
        Outcome(model.FAILED),
        timed(verdict, due_at, change.now),
    )
    carry_out(change, [judged])
