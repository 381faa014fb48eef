"""Failures that await a policy service. The service is asked between two commits."""

from collections.abc import Callable, Collection

from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import SCHEDULED
from reliq_store.model.text import quoted
from reliq_store.model.times import format_duration
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy, find_conflict
from reliq_store.policy.handlers import OWN_COMMAND, Handler
from reliq_store.queue import history
from reliq_store.queue.next_state import POLICY_REQUEST_HOLD, NextState, timed
from reliq_store.queue.settle import carry_out
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.tuples import NamedTuple


class PolicyRequest(NamedTuple):
    message: MessageRow
    policy: Policy
    stderr: bytes


class PolicyAnswer(NamedTuple):
    retry: bool
    interval: float | None = None
    handler: str | None = None


def take(
    change: UnitOfWork,
    queues: list[str],
    ids: Collection[int],
    most: int,
    can_ask: Callable[[Policy], bool],
) -> list[PolicyRequest]:
    """Open requests about these queues or these messages, held anew for the caller to ask."""
    condition = """policy_request = 'open' AND (queue || '' = ANY(?) OR id + 0 = ANY(?))
                   ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED"""
    taken = []
    for message in change.messages(condition, (queues, list(ids), min(most, limits.BATCH))):
        policy = change.policy(message)
        if policy.policy is None or not can_ask(policy):
            fall_back(change, message, "could not be asked")
            continue
        change.sql.run(
            "UPDATE reliq_messages SET policy_request = 'taken', due_at = ? WHERE id = ?",
            (change.now + POLICY_REQUEST_HOLD, message.id),
        )
        taken.append(PolicyRequest(message, policy, history.last_stderr(change, message)))
    return taken


def keep_open(change: UnitOfWork, ids: Collection[int]) -> None:
    """Renews the hold on requests that wait their turn with a live worker."""
    if ids:
        change.sql.run(
            """UPDATE reliq_messages SET due_at = ?
               WHERE id = ANY(?) AND policy_request || '' = 'open' AND due_at + 0 < ?""",
            (change.now + POLICY_REQUEST_HOLD, list(ids), change.now + POLICY_REQUEST_HOLD // 2),
        )


def answer(
    change: UnitOfWork, asked: MessageRow, reply: PolicyAnswer | str, primary: Handler | None = None
) -> MessageRow | None:
    """Applies the service's answer, or the plain decision if `reply` says why there is none."""
    found = change.locked([asked.id])
    if not found or (found[0].policy_request, found[0].attempts) != ("taken", asked.attempts):
        return None
    message = found[0]
    if isinstance(reply, str):
        fall_back(change, message, reply)
    elif not reply.retry:
        reason = "its policy service said not to retry"
        _decide(change, message, None, "the policy service said not to retry", reason)
    else:
        _retry(change, message, reply, primary)
    return message


def _retry(
    change: UnitOfWork, message: MessageRow, reply: PolicyAnswer, primary: Handler | None
) -> None:
    policy = change.policy(message)
    interval = reply.interval
    if interval is None:
        interval = retry.jittered_delay(policy, message.failures, change.chance())
    note = f"the policy service said to retry in {format_duration(interval)}"
    if reply.handler is not None:
        primary = OWN_COMMAND if message.command else primary or policy.handler
        chosen = retry.find_alternate(policy, primary, reply.handler)
        if chosen is None or find_conflict(policy, [chosen]):
            fall_back(change, message, f"named {quoted(reply.handler)}, which is not allowed here")
            return
        query = "UPDATE reliq_messages SET alternate = ? WHERE id = ?"
        change.sql.run(query, (reply.handler, message.id))
        note += f" with {reply.handler}"
    earliest = (message.earliest_at or 0) - change.now
    _decide(
        change, message, retry.due_after(policy, change.now, max(interval, earliest / 1e6)), note
    )


def fall_back(change: UnitOfWork, message: MessageRow, trouble: str) -> None:
    reason = None if message.plain_due_at else retry.out_of_retries(change.policy(message))
    note = f"the policy service {trouble}, so the plain policy decided"
    _decide(change, message, message.plain_due_at, note, reason)


def _decide(
    change: UnitOfWork,
    message: MessageRow,
    due_at: int | None,
    note: str,
    reason: str | None = None,
) -> None:
    history.add_note(change, message, note)
    next_state = NextState("decide", SCHEDULED, message.failures, message.fault, reason)
    next_state = timed(next_state, due_at, change.now)
    carry_out(change, [(message, change.policy(message), Outcome(outcomes.FAILED), next_state)])
