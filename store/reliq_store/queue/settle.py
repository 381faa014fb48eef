"""The one way in which attempts end and messages finish."""

from collections.abc import Sequence

from reliq_store import lazy
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import Columns, MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE, FINISHED, RUNNING, STAGED, WAITING
from reliq_store.policy.effective import Policy
from reliq_store.queue import breakers, history, keys, lingering
from reliq_store.queue.next_state import NextState, next_state_of
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.queue import groups, replies

_TELLS_OF_HANDLER = (outcomes.SUCCEEDED, outcomes.ACKNOWLEDGED, outcomes.FAILED)


def settle(change: UnitOfWork, endings: Sequence[tuple[MessageRow, Outcome]]) -> None:
    """Ends each locked message's attempt or wait with its outcome, and applies its policy.

    If a success has a transaction, which is then refused, it raises RolledBack.
    """
    decided, transactions = [], []
    for message, outcome in endings:
        policy = change.policy(message)
        chance = change.chance() if outcome.kind == outcomes.FAILED else 0
        next_state = next_state_of(message, policy, outcome, change.now, chance)
        decided.append((message, policy, outcome, next_state))
        if message.tx_id and message.state == RUNNING:
            failure = f"its attempt at message {message.id} ended: {outcome.fault or outcome.kind}"
            has_succeeded = outcome.kind == outcomes.SUCCEEDED
            transactions.append((message.tx_id, None if has_succeeded else failure))
        was_called = message.state == RUNNING and message.handler
        if policy.breaker and was_called and outcome.kind in _TELLS_OF_HANDLER:
            breakers.observe(
                change, message, policy.breaker, failed=outcome.kind == outcomes.FAILED
            )
    history.write_endings(
        change, [(m, policy, outcome, following.state) for m, policy, outcome, following in decided]
    )
    carry_out(change, decided)
    # The message has finished first, so that a successor which it staged can take over its key.
    for tx_id, why in transactions:
        change.features.end_for_attempt(change, tx_id, why)


def interrupt(change: UnitOfWork, endings: Sequence[tuple[MessageRow, Outcome]]) -> None:
    """As `settle`, by someone other than their holder, whose handlers may run on."""
    lingering.add(change, endings)
    settle(change, endings)


def carry_out(
    change: UnitOfWork, decided: Sequence[tuple[MessageRow, Policy, Outcome, NextState]]
) -> None:
    """Makes each transition, and with it releases the key and the group, and posts any reply."""
    # By next state, expiry, and for a claim that is given back, the attempts before it.
    alike: dict[tuple[NextState, int | None, int | None], list[MessageRow]] = {}
    to_notify, holding_keys = [], []
    for message, policy, outcome, next_state in decided:
        expires_at = attempts = None
        if next_state.state in FINISHED:
            change.before_commit(change.features.on_finished, message)
            if message.key or message.group_id:  # Second, as a schedule is locked before its group.
                _release_key_and_group(change, message, policy, next_state)
                if keys.is_held_while_kept(message, policy, next_state.state):
                    holding_keys.append((message, next_state.state))
            if (policy.reply_to or policy.dead_to) and not message.is_reply:
                to_notify.append((message, policy, outcome))
        else:
            expires_at = policy.expiry(message.queued_at)
            if outcome.kind == outcomes.UNSTARTED:
                attempts = message.attempts - 1
            if next_state.policy_request:
                change.policy_requests.append(message.id)
        alike.setdefault((next_state, expires_at, attempts), []).append(message)
    if holding_keys:
        keys.hold_while_kept(change, holding_keys)
    for (next_state, expires_at, attempts), messages in alike.items():
        event, state = next_state.event, next_state.state
        columns = columns_after(next_state, change.now, expires_at)
        if attempts is not None:
            columns.update({"attempts": attempts, "delivery": None})
        detail = next_state.fault if event in ("fail", "reject", "decide") else next_state.reason
        change.move(messages, event, state, detail, **columns)
    if to_notify:
        replies.post(change, [ended for ended in to_notify if ended[0].state in (DONE, DEAD)])


def columns_after(next_state: NextState, now: int, expires_at: int | None = None) -> Columns:
    """All that an ending sets, besides the state."""
    columns = next_state.columns()
    columns.update({"expires_at": expires_at, "tx_id": None, "holder": None})
    if next_state.state in FINISHED:
        columns.update({"finished_at": now, "place": None, "blocked": 0})
    # A receipt outlasts only a success, so that it can acknowledge, and do so twice.
    if next_state.state not in (DONE, WAITING):
        columns["token"] = None
    return columns


def _release_key_and_group(
    change: UnitOfWork, message: MessageRow, policy: Policy, next_state: NextState
) -> None:
    if message.group_id:
        groups.leave(change, message)
    if message.key and message.state != STAGED:
        if next_state.state == CANCELLED:
            keys.release_key(change, message)
        elif policy.key_for:
            keys.hold_key(change, message, policy.key_for)
