"""Everything about one message, and why it is not running."""

from typing import NamedTuple

from reliq_store.dispatch import workers
from reliq_store.messages import breakers, groups, history, throttling
from reliq_store.messages.next_state import is_at_most_once
from reliq_store.model.rows import ANY_HOST_ROUTE, DATA_ROUTE, AttemptRow, MessageRow
from reliq_store.model.states import (
    CANCELLED,
    DEAD,
    DONE,
    HELD,
    RUNNING,
    SCHEDULED,
    STAGED,
    WAITING,
)
from reliq_store.model.text import quoted
from reliq_store.model.times import when
from reliq_store.policy.effective import Policy
from reliq_store.policy.fallbacks import handler_chain
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.policy.retry import EXPIRED_REASON
from reliq_store.storage.unit_of_work import Snapshot


class Inspection(NamedTuple):
    message: MessageRow
    body: bytes
    policy: Policy
    why: str
    history: list[AttemptRow]
    now: int


def inspect(view: Snapshot, message_id: int) -> Inspection:
    message = view.message(message_id)
    body = view.bodies([message_id])[message_id]
    attempts = history.all_attempts(view, message)
    return Inspection(
        message, body, view.policy(message), explain(view, message), attempts, view.now
    )


def explain(view: Snapshot, message: MessageRow) -> str:
    """Why it is not running, and when it will."""
    policy, state = view.policy(message), message.state
    if state == DONE:
        return "it is done"
    if state == CANCELLED:
        return "it was cancelled" + (f": {message.reason}" if message.reason else "")
    if state == DEAD:
        force = " --force" if is_at_most_once(message, policy) else ""
        return f"it is dead: {message.reason}; reliq replay {message.id}{force} runs it again"
    if state == STAGED:
        return f"it is staged in tx-{message.tx_id}, and waits for that transaction to end"
    if state == HELD:
        return f"it is held by tx-{message.tx_id}, and waits for that transaction to end"
    due_at = message.due_at or 0
    due = when(due_at, view.now)
    if state == RUNNING:
        if due_at <= view.now:
            return f"the lease of {message.actor} ran out {due}; the next claim records a crash"
        return f"it is running under {message.actor}, whose lease ends {due} unless it is renewed"
    if (expiry := policy.expiry(message.queued_at)) is not None and expiry <= view.now:
        return f"{EXPIRED_REASON} {when(expiry, view.now)}; the next claim makes it dead"
    if state == WAITING:
        ack_id = quoted(message.effective_ack_id)
        return f"it was sent, and waits for the ack {ack_id}; the ack timeout ends {due}"
    if message.question:
        return (
            f"its policy service is to decide on {message.fault}; else the plain policy does {due}"
        )
    causes = [_why_scheduled(message, due)] if state == SCHEDULED and due_at > view.now else []
    causes += _throttles(view, message, policy)
    return "; and ".join(causes) or _why_unclaimed(view, message, policy)


def _why_scheduled(message: MessageRow, due: str) -> str:
    if message.reason:
        return f"{message.reason}; it is due {due}"
    if message.failures:
        return f"it failed with {message.fault}, and retry {message.failures} is due {due}"
    return f"it is delayed, and is due {due}"


def _throttles(view: Snapshot, message: MessageRow, policy: Policy) -> list[str]:
    causes = []
    if message.blocked and message.line:
        line = f"group {quoted(message.group_name)}" if message.group_name else message.line
        causes.append(
            f"it waits for message {groups.head_of(view, message.line)}, the head of {line}"
        )
    if throttle := throttling.allowance(view, message.queue, 1)[1]:
        causes.append(throttle.why)
    open_breakers = breakers.open_in(view, message.queue, policy)
    primary = OWN_COMMAND if message.command else policy.handler
    handlers = (
        handler_chain(policy, primary, message.failures, message.alternate) if primary else []
    )
    specs = [handler.spec for handler in handlers] or list(open_breakers)
    if specs and all(
        s in open_breakers and not open_breakers[s].admits_probe(view.now) for s in specs
    ):
        breaker = min(
            (open_breakers[spec] for spec in specs), key=lambda open_in: open_in.open_until
        )
        probe = f"message {breaker.probe_id} is probing it"
        if breaker.probe_id is None:
            probe = f"a probe is due {when(breaker.open_until, view.now)}"
        causes.append(f"its handler's breaker is open after {breaker.failures} failures; {probe}")
    return causes


def _why_unclaimed(view: Snapshot, message: MessageRow, policy: Policy) -> str:
    serving = [
        worker
        for worker in workers.alive(view)
        if worker.serves(message.queue)
        and message.lane in (DATA_ROUTE, ANY_HOST_ROUTE, worker.host)
    ]
    if not message.command and not policy.handler and not any(w.queues for w in serving):
        return "it is ready, but its queue has no handler: it waits for reliq receive, or a handler"
    if not serving:
        where = "" if message.lane in (DATA_ROUTE, ANY_HOST_ROUTE) else f" on {message.lane}"
        return f"it is ready, but no worker{where} serves its queue; run reliq worker --drain"
    secrets = " and ".join(policy.secret_variables())
    needs = f", and has {secrets} in its environment" if secrets else ""
    return f"it is ready, and runs when a worker has a free slot{needs}"


class Whereabouts(NamedTuple):
    state: str
    attempts: int


def whereabouts(view: Snapshot, ids: list[int]) -> dict[int, Whereabouts]:
    rows = view.sql.rows("SELECT id, state, attempts FROM reliq_messages WHERE id = ANY(?)", (ids,))
    return {message_id: Whereabouts(state, attempts) for message_id, state, attempts in rows}


def not_succeeded(view: Snapshot, ids: list[int]) -> list[tuple[int, str]]:
    """Those of the messages that are neither done nor sent, each with the reason."""
    found = view.messages("id = ANY(?) ORDER BY id", (ids,))
    return [(r.id, explain(view, r)) for r in found if r.state not in (DONE, WAITING)]
