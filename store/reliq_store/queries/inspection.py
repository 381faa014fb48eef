"""Everything about one message, and why it is not running."""

from typing import NamedTuple

from reliq_store.dispatch import workers
from reliq_store.messages import breakers, history
from reliq_store.messages import groups as lines
from reliq_store.messages import throttling as obstacles
from reliq_store.messages.next_state import is_at_most_once
from reliq_store.model.rows import ANY_HOST_LANE, DATA_LANE, Attempt, Record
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
from reliq_store.policy.fallbacks import route
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.policy.retry import EXPIRED_REASON
from reliq_store.storage.unit_of_work import Snapshot


class Inspection(NamedTuple):
    record: Record
    body: bytes
    policy: Policy
    why: str
    history: list[Attempt]
    now: int


def inspect(view: Snapshot, message_id: int) -> Inspection:
    record = view.record(message_id)
    body = view.bodies([message_id])[message_id]
    attempts = history.all_attempts(view, record)
    return Inspection(record, body, view.policy(record), explain(view, record), attempts, view.now)


def explain(view: Snapshot, record: Record) -> str:
    """Why it is not running, and when it will."""
    policy, state = view.policy(record), record.state
    if state == DONE:
        return "it is done"
    if state == CANCELLED:
        return "it was cancelled" + (f": {record.reason}" if record.reason else "")
    if state == DEAD:
        force = " --force" if is_at_most_once(record, policy) else ""
        return f"it is dead: {record.reason}; reliq replay {record.id}{force} runs it again"
    if state == STAGED:
        return f"it is staged in tx-{record.tx_id}, and waits for that transaction to end"
    if state == HELD:
        return f"it is held by tx-{record.tx_id}, and waits for that transaction to end"
    due_at = record.due_at or 0
    due = when(due_at, view.now)
    if state == RUNNING:
        if due_at <= view.now:
            return f"the lease of {record.actor} ran out {due}; the next claim records a crash"
        return f"it is running under {record.actor}, whose lease ends {due} unless it is renewed"
    if (expiry := policy.expiry(record.queued_at)) is not None and expiry <= view.now:
        return f"{EXPIRED_REASON} {when(expiry, view.now)}; the next claim makes it dead"
    if state == WAITING:
        ack_id = quoted(record.effective_ack_id)
        return f"it was sent, and waits for the ack {ack_id}; the ack timeout ends {due}"
    if record.question:
        return (
            f"its policy service is to decide on {record.fault}; else the plain policy does {due}"
        )
    causes = [_why_scheduled(record, due)] if state == SCHEDULED and due_at > view.now else []
    causes += _obstacles(view, record, policy)
    return "; and ".join(causes) or _why_unclaimed(view, record, policy)


def _why_scheduled(record: Record, due: str) -> str:
    if record.reason:
        return f"{record.reason}; it is due {due}"
    if record.failures:
        return f"it failed with {record.fault}, and retry {record.failures} is due {due}"
    return f"it is delayed, and is due {due}"


def _obstacles(view: Snapshot, record: Record, policy: Policy) -> list[str]:
    causes = []
    if record.blocked and record.line:
        line = f"group {quoted(record.group_name)}" if record.group_name else record.line
        causes.append(
            f"it waits for message {lines.head_of(view, record.line)}, the head of {line}"
        )
    if obstacle := obstacles.allowance(view, record.queue, 1)[1]:
        causes.append(obstacle.why)
    resting = breakers.tripped(view, record.queue, policy)
    primary = OWN_COMMAND if record.command else policy.handler
    handlers = route(policy, primary, record.failures, record.alternate) if primary else []
    specs = [handler.spec for handler in handlers] or list(resting)
    if specs and all(s in resting and not resting[s].admits_probe(view.now) for s in specs):
        breaker = min((resting[spec] for spec in specs), key=lambda tripped: tripped.rests_until)
        probe = f"message {breaker.probe_id} is probing it"
        if breaker.probe_id is None:
            probe = f"a probe is due {when(breaker.rests_until, view.now)}"
        causes.append(f"its handler's breaker is open after {breaker.failures} failures; {probe}")
    return causes


def _why_unclaimed(view: Snapshot, record: Record, policy: Policy) -> str:
    serving = [
        worker
        for worker in workers.alive(view)
        if worker.serves(record.queue) and record.lane in (DATA_LANE, ANY_HOST_LANE, worker.host)
    ]
    if not record.command and not policy.handler and not any(w.queues for w in serving):
        return "it is ready, but its queue has no handler: it waits for reliq receive, or a handler"
    if not serving:
        where = "" if record.lane in (DATA_LANE, ANY_HOST_LANE) else f" on {record.lane}"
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
    found = view.records("id = ANY(?) ORDER BY id", (ids,))
    return [(r.id, explain(view, r)) for r in found if r.state not in (DONE, WAITING)]
