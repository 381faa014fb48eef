"""What an outcome means for a message, under its policy."""

from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import Columns, MessageRow
from reliq_store.model.states import (
    CANCELLED,
    DEAD,
    DEPENDENCY_FAULT,
    DONE,
    HELD,
    READY,
    SCHEDULED,
    SUSPENDED,
    WAITING,
    State,
    Transition,
)
from reliq_store.model.times import END_OF_TIME, SECOND, micros
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import AT_MOST_ONCE
from reliq_store.tuples import NamedTuple

# How long a failure is held for its policy service's answer, before the plain decision applies.
POLICY_REQUEST_HOLD = 15 * SECOND


class NextState(NamedTuple):
    """A transition, and the columns that it sets. Messages with equal ones move together."""

    event: Transition
    state: State
    failures: int
    fault: str | None = None
    reason: str | None = None
    due_at: int | None = None
    policy_request: str | None = None
    plain_due_at: int | None = None
    earliest_at: int | None = None

    def columns(self) -> Columns:
        return {
            "failures": self.failures,
            "fault": self.fault,
            "reason": self.reason,
            "due_at": self.due_at,
            "policy_request": self.policy_request,
            "plain_due_at": self.plain_due_at,
            "earliest_at": self.earliest_at,
        }


def is_at_most_once(message: MessageRow, policy: Policy) -> bool:
    """A promise made at the start of an attempt outlasts a change of policy."""
    return AT_MOST_ONCE in (message.delivery, policy.delivery)


def next_state_of(
    message: MessageRow, policy: Policy, outcome: Outcome, now: int, chance: float
) -> NextState:
    kind, failures = outcome.kind, message.failures
    if kind == outcomes.SUCCEEDED:
        if policy.await_ack and policy.ack_timeout:
            return NextState("succeed", WAITING, failures, due_at=now + micros(policy.ack_timeout))
        return NextState("succeed", DONE, failures)
    if kind == outcomes.ACKNOWLEDGED:
        return NextState("ack", DONE, failures)
    if kind == outcomes.WITHDRAWN:
        return NextState("cancel", CANCELLED, failures, message.fault, outcome.reason)
    if kind == outcomes.REJECTED:
        rejected = NextState("reject", DEAD, failures, outcome.fault, outcome.reason)
        if outcome.fault == DEPENDENCY_FAULT and (message.earliest_at or 0) > now:
            return rejected._replace(earliest_at=message.earliest_at)  # for when it is revived
        return rejected
    if kind == outcomes.UNSTARTED:
        return NextState("release", READY, failures, message.fault, due_at=now)
    if kind == outcomes.SUSPENDED:
        due_at = END_OF_TIME if outcome.delay is None else now + micros(outcome.delay)
        return NextState("suspend", SCHEDULED, failures, message.fault, SUSPENDED, due_at)
    if is_at_most_once(message, policy):
        return NextState(
            "fail", DEAD, failures + 1, outcome.fault or kind, retry.AT_MOST_ONCE_REASON
        )
    if kind == outcomes.INTERRUPTED:
        if message.schedule and message.command and not policy.retries:
            reason = (
                "its worker was stopped, and a scheduled command with no retries runs only once"
            )
            return NextState("fail", DEAD, failures + 1, kind, reason)
        return NextState("release", READY, failures, message.fault, due_at=now)
    if kind == outcomes.SNOOZED:
        due_at = now + micros(outcome.delay or 0)
        return timed(
            NextState("snooze", READY, failures, message.fault, "it was snoozed"), due_at, now
        )
    return _after_failure(message, policy, outcome, now, chance)


def _after_failure(
    message: MessageRow, policy: Policy, outcome: Outcome, now: int, chance: float
) -> NextState:
    fault = str(outcome.fault)
    next_state = NextState("fail", DEAD, message.failures + 1, fault)
    if outcome.final:
        return next_state._replace(reason=outcome.reason or "it was declared dead by nack --dead")
    if (expiry := policy.expiry(message.queued_at)) is not None and expiry <= now:
        return next_state._replace(fault="expired", reason=retry.EXPIRED_REASON)
    if (
        message.state == HELD
    ):  # A list of the handler's faults to retry does not mean to drop these.
        policy = policy._replace(retry_on=())
    plain = retry.decide(
        policy, fault, next_state.failures, now, chance, delay=outcome.delay, floor=outcome.floor
    )
    if policy.policy and not plain.final:
        return next_state._replace(
            state=SCHEDULED,
            due_at=now + POLICY_REQUEST_HOLD,
            policy_request="open",
            plain_due_at=plain.due_at,
            earliest_at=now + micros(max(outcome.floor, outcome.delay or 0)),
        )
    return timed(next_state._replace(reason=plain.reason), plain.due_at, now)


def timed(next_state: NextState, due_at: int | None, now: int) -> NextState:
    """The next state of a message that is next due then, or with None, never."""
    state: State = DEAD if due_at is None else SCHEDULED if due_at > now else READY
    return next_state._replace(state=state, due_at=due_at)
