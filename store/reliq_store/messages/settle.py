"""The one way in which attempts end and messages finish."""

from collections.abc import Sequence
from typing import Any

from reliq_store.messages import breakers, history, keys, replies
from reliq_store.messages.next_state import NextState, next_state_of
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE, FINISHED, RUNNING, STAGED, WAITING
from reliq_store.policy.effective import Policy
from reliq_store.storage.unit_of_work import UnitOfWork

_TELLS_OF_HANDLER = (outcomes.SUCCEEDED, outcomes.ACKNOWLEDGED, outcomes.FAILED)


def settle(change: UnitOfWork, endings: Sequence[tuple[MessageRow, Outcome]]) -> None:
    """Ends each locked message's attempt or wait with its outcome, and applies its policy."""
    decided = []
    for message, outcome in endings:
        policy = change.policy(message)
        chance = change.chance() if outcome.kind == outcomes.FAILED else 0
        next_state = next_state_of(message, policy, outcome, change.now, chance)
        decided.append((message, policy, outcome, next_state))
        if message.state == RUNNING:
            _end_attempt(change, message, policy, outcome)
    history.write_endings(
        change, [(r, outcome, next_state.state) for r, _, outcome, next_state in decided]
    )
    carry_out(change, decided)


def _end_attempt(change: UnitOfWork, message: MessageRow, policy: Policy, outcome: Outcome) -> None:
    if policy.breaker and message.handler and outcome.kind in _TELLS_OF_HANDLER:
        breakers.observe(change, message, policy.breaker, failed=outcome.kind == outcomes.FAILED)
    if message.tx_id and outcome.kind != outcomes.SUCCEEDED:
        reason = f"its attempt at message {message.id} ended: {outcome.fault or outcome.kind}"
        change.abandoned_transactions[message.tx_id] = reason


def carry_out(
    change: UnitOfWork, decided: Sequence[tuple[MessageRow, Policy, Outcome, NextState]]
) -> None:
    """Makes each transition, and with it releases the key and the group, and posts any reply."""
    alike: dict[tuple[NextState, tuple[tuple[str, Any], ...]], list[MessageRow]] = {}
    to_notify = []
    for message, policy, outcome, next_state in decided:
        if next_state.state in FINISHED:
            if message.key or message.line:
                _release_key_and_group(change, message, policy, next_state)
            if (policy.reply_to or policy.dead_to) and not message.notice:
                to_notify.append((message, policy, outcome))
            extra: tuple[tuple[str, Any], ...] = ()
        else:
            extra = (("expires_at", policy.expiry(message.queued_at)),)
            if outcome.kind == outcomes.UNSTARTED:
                extra += (("attempts", message.attempts - 1), ("delivery", None))
            if next_state.question:
                change.policy_requests.append(message.id)
        alike.setdefault((next_state, extra), []).append(message)
    for (next_state, extra), messages in alike.items():
        columns: dict[str, Any] = next_state._asdict() | dict(extra) | {"tx_id": None}
        if next_state.state in FINISHED:
            columns |= {"finished_at": change.now, "expires_at": None, "place": None, "blocked": 0}
        # A receipt outlasts only a success, so that it can acknowledge, and do so twice.
        if next_state.state not in (DONE, WAITING):
            columns["token"] = None
        is_news = next_state.event in ("fail", "reject", "decide")
        change.move(messages, detail=next_state.fault if is_news else next_state.reason, **columns)
    if to_notify:
        replies.post(change, [ended for ended in to_notify if ended[0].state in (DONE, DEAD)])


def _release_key_and_group(
    change: UnitOfWork, message: MessageRow, policy: Policy, next_state: NextState
) -> None:
    if message.line and message.place is not None:
        change.shortened_groups.add(message.line)
    if message.key and message.state != STAGED:
        if next_state.state == CANCELLED:
            keys.release_key(change, message)
        elif policy.key_for:
            keys.hold_key(change, message, policy.key_for)
