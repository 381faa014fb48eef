"""What an outcome means for a message, under its policy."""

from typing import NamedTuple

from reliq_store.model import rows as model
from reliq_store.model.rows import Outcome, Record
from reliq_store.model.states import CANCELLED, DEAD, DONE, HELD, READY, SCHEDULED, WAITING
from reliq_store.model.times import SECOND, micros
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import AT_MOST_ONCE

# How long a failure is held for its policy service's answer, before the plain decision applies.
QUESTION_HOLD = 15 * SECOND


class Verdict(NamedTuple):
    """A transition, and the columns that it sets. Messages with equal verdicts move together."""

    event: str
    state: str
    failures: int
    fault: str | None = None
    reason: str | None = None
    due_at: int | None = None
    question: str | None = None
    plain_due_at: int | None = None
    earliest_at: int | None = None


def is_at_most_once(record: Record, policy: Policy) -> bool:
    """A promise made at the start of an attempt outlasts a change of policy."""
    return AT_MOST_ONCE in (record.delivery, policy.delivery)


def judge(record: Record, policy: Policy, outcome: Outcome, now: int, chance: float) -> Verdict:
    kind, failures = outcome.kind, record.failures
    if kind == model.SUCCEEDED:
        if policy.await_ack and policy.ack_timeout:
            return Verdict("succeed", WAITING, failures, due_at=now + micros(policy.ack_timeout))
        return Verdict("succeed", DONE, failures)
    if kind == model.ACKNOWLEDGED:
        return Verdict("ack", DONE, failures)
    if kind == model.WITHDRAWN:
        return Verdict("cancel", CANCELLED, failures, record.fault, outcome.reason)
    if kind == model.REJECTED:
        return Verdict("reject", DEAD, failures, outcome.fault, outcome.reason)
    if kind == model.UNSTARTED:
        return Verdict("release", READY, failures, record.fault, due_at=now)
    if is_at_most_once(record, policy):
        return Verdict("fail", DEAD, failures + 1, outcome.fault or kind, retry.AT_MOST_ONCE_REASON)
    if kind == model.INTERRUPTED:
        return Verdict("release", READY, failures, record.fault, due_at=now)
    if kind == model.SNOOZED:
        due_at = now + micros(outcome.delay or 0)
        return timed(
            Verdict("snooze", READY, failures, record.fault, "it was snoozed"), due_at, now
        )
    return _judge_failure(record, policy, outcome, now, chance)


def _judge_failure(
    record: Record, policy: Policy, outcome: Outcome, now: int, chance: float
) -> Verdict:
    fault = str(outcome.fault)
    verdict = Verdict("fail", DEAD, record.failures + 1, fault)
    if outcome.final:
        return verdict._replace(reason=outcome.reason or "it was declared dead by nack --dead")
    if (expiry := policy.expiry(record.queued_at)) is not None and expiry <= now:
        return verdict._replace(fault="expired", reason=retry.EXPIRED_REASON)
    if record.state == HELD:  # A list of the handler's faults to retry does not mean to drop these.
        policy = policy._replace(retry_on=())
    plain = retry.decide(
        policy, fault, verdict.failures, now, chance, delay=outcome.delay, floor=outcome.floor
    )
    if policy.policy and not plain.final:
        return verdict._replace(
            state=SCHEDULED,
            due_at=now + QUESTION_HOLD,
            question="open",
            plain_due_at=plain.due_at,
            earliest_at=now + micros(max(outcome.floor, outcome.delay or 0)),
        )
    return timed(verdict._replace(reason=plain.reason), plain.due_at, now)


def timed(verdict: Verdict, due_at: int | None, now: int) -> Verdict:
    """The verdict for a message that is next due then, or with None, never."""
    state = DEAD if due_at is None else SCHEDULED if due_at > now else READY
    return verdict._replace(state=state, due_at=due_at)
