"""Everything about one message, and why it is not running."""

from collections.abc import Iterator

from reliq_store import lazy
from reliq_store.features.calls import callers
from reliq_store.features.steps import undos
from reliq_store.features.workers import workers
from reliq_store.model import limits
from reliq_store.model.dates import when
from reliq_store.model.findings import as_argument
from reliq_store.model.rows import ANY_HOST_ROUTE, CALLER_ROUTE, DATA_ROUTE, MessageRow
from reliq_store.model.states import (
    CANCELLED,
    DEAD,
    DONE,
    HELD,
    IN_PROGRESS,
    RUNNING,
    SCHEDULED,
    STAGED,
    WAITING,
    WAITS_FOR_LOCK,
    State,
)
from reliq_store.model.text import quoted
from reliq_store.model.times import END_OF_TIME
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.policy.retry import EXPIRED_REASON, handler_chain
from reliq_store.queue import (
    breakers,
    groups,
    history,
    lingering,
    losses,
    old_bodies,
    queues,
    throttling,
)
from reliq_store.queue.history import AttemptRow
from reliq_store.reports import steps
from reliq_store.reports.steps import Suggest
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.history import failures
    from reliq_store.features.history import reports as jobs
    from reliq_store.features.locks import tickets

_ATTEMPTS_AT_ONCE = 32  # each may hold much output


class Note(NamedTuple):
    at: int
    event: str
    note: str
    actor: str
    on_behalf_of: str | None


class Inspection(NamedTuple):
    message: MessageRow
    body: bytes
    policy: Policy
    why: str
    remedy: str | None  # the command that `why` suggests
    now: int
    old_bodies: list[old_bodies.OldBody]
    notes: list[Note]
    changes: "list[failures.Change]"  # since its job's last success


def inspect(view: Snapshot, message_id: int, reliq: str = "reliq") -> Inspection:
    """`reliq` is how a command for this store begins."""
    message, body = read_message(view, message_id)
    why, remedy = _explain(view, message, reliq)
    replaced = old_bodies.of_message(view, message_id)
    notes = _notes(view, message_id)
    changes = jobs.since_last_success(view, message) if message.is_run else []
    policy = view.policy(message)
    return Inspection(message, body, policy, why, remedy, view.now, replaced, notes, changes)


def _notes(view: Snapshot, message_id: int) -> list[Note]:
    """That of a transform repeats that of its replay."""
    query = f"""SELECT {", ".join(Note._fields)} FROM reliq_journal
                WHERE first_id BETWEEN ? AND ? AND last_id >= ? AND note IS NOT NULL
                AND event <> 'transform' ORDER BY id + 0"""
    rows = view.sql.rows(query, (message_id - limits.BATCH, message_id, message_id))
    return list(map(Note._make, rows))


def read_message(view: Snapshot, message_id: int) -> tuple[MessageRow, bytes]:
    return view.message(message_id), view.bodies([message_id])[message_id]


def attempts(database: Database, message_id: int) -> Iterator[AttemptRow]:
    """Oldest first, a page at a time. An unknown id raises at the call."""

    def pages(page: list[AttemptRow]) -> Iterator[AttemptRow]:
        yield from page
        while len(page) == _ATTEMPTS_AT_ONCE:
            page = database.read(_attempts_after, message_id, page[-1].attempt)
            yield from page

    return pages(database.read(_attempts_after, message_id, 0))


def _attempts_after(view: Snapshot, message_id: int, after: int) -> list[AttemptRow]:
    message = view.message(message_id)
    query = f"""SELECT {", ".join(AttemptRow._fields)} FROM reliq_attempts
                WHERE message_id = ? AND attempt > ? ORDER BY attempt LIMIT {_ATTEMPTS_AT_ONCE}"""
    page = [AttemptRow(*row) for row in view.sql.rows(query, (message_id, after))]
    is_ongoing = message.state in IN_PROGRESS and message.attempts > after
    if is_ongoing and message.started_at is not None and len(page) < _ATTEMPTS_AT_ONCE:
        page.append(history.ongoing_attempt(view, message))
    return page


def explain(view: Snapshot, message: MessageRow, reliq: str = "reliq") -> str:
    """Why it is not running, and when it will."""
    return _explain(view, message, reliq)[0]


def _explain(view: Snapshot, message: MessageRow, reliq: str) -> tuple[str, str | None]:
    """With the command that it suggests, if any."""
    suggested: list[str] = []

    def suggest(words: str) -> str:
        suggested.append(f"{reliq} {words}")
        return suggested[-1]

    return _why(view, message, suggest), next(iter(suggested), None)


def _why(view: Snapshot, message: MessageRow, suggest: Suggest) -> str:
    policy, state = view.policy(message), message.state
    if state == DONE:
        return "it is done"
    if state == CANCELLED:
        return "it was cancelled" + (f": {message.reason}" if message.reason else "")
    if held_up := steps.explain(view, message, suggest):
        return held_up
    if state == SCHEDULED and message.reason == WAITS_FOR_LOCK:
        gives_up = message.known_due_at
        until = f"; it gives up {when(gives_up, view.now)}" if gives_up else ""
        return f"it waits, as {tickets.why_waiting(view, message)}{until}"
    if state == DEAD:
        return _why_dead(view, message, suggest)
    if state == STAGED:
        return f"it is staged in tx-{message.tx_id}, and waits for that transaction to end"
    if state == HELD:
        return f"it is held by tx-{message.tx_id}, and waits for that transaction to end"
    if message.route == CALLER_ROUTE and not _has_live_caller(view, message):
        return "its caller was killed, or stopped answering; the next claim cancels it"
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
    if message.policy_request:
        return (
            f"its policy service is to decide on {message.fault}; else the plain policy does {due}"
        )
    causes = [_why_scheduled(message, due)] if state == SCHEDULED and due_at > view.now else []
    causes += _throttles(view, message, policy, suggest)
    return "; and ".join(causes) or _why_unclaimed(view, message, policy, suggest)


def _why_dead(view: Snapshot, message: MessageRow, suggest: Suggest) -> str:
    if (owner := view.queue(message.queue).owner) in queues.CALLERS:
        verb = "map" if owner == "step" else owner
        return f"it is dead: {message.reason}; the same reliq {verb} call runs it again"
    if undoing := undos.unfinished(view, [message.id]).get(message.id):
        look = suggest(f"inspect {undoing[0]}")
        return f"it is dead: {message.reason}; its undos have not ended, and {look} shows the next"
    if too_late := steps.why_too_late(view, message):
        return f"it is dead: {message.reason}; a replay is refused, as {too_late}"
    position = steps.position_of(view, message)
    replay = suggest(steps.replay_words(view, message))
    if not (position and position.has_failed):
        return f"it is dead: {message.reason}; {replay} runs it again"
    where = f"it is dead at step {quoted(position.step)}: {message.reason}"
    if position.is_spent:
        warning = "the step is at-most-once, so find out how far it got"
        return f"{where}; {warning} before {replay} runs it again"
    return f"{where}; {replay} goes on from there"


def _has_live_caller(view: Snapshot, message: MessageRow) -> bool:
    own = "queue = ? AND coalesce(message_id, ?) = ?"
    found = callers.select(view, own, message.queue, message.id, message.id)
    return any(callers.is_live(caller, view.now) for caller in found)


def _why_scheduled(message: MessageRow, due: str) -> str:
    if message.reason:
        return f"{message.reason}; it is due {due}"
    if message.failures:
        return f"it failed with {message.fault}, and retry {message.failures} is due {due}"
    return f"it is delayed, and is due {due}"


def _throttles(view: Snapshot, message: MessageRow, policy: Policy, suggest: Suggest) -> list[str]:
    causes = []
    if message.blocked and message.group_id:
        line = f"group {quoted(message.group_name)}" if message.group_name else message.group_id
        causes.append(
            f"it waits for message {groups.head_of(view, message.group_id)}, the head of {line}"
        )
    if handler := lingering.holding_up(message, lingering.current(view)):
        causes.append(throttling.behind(handler).why)
    if policy.unknown:
        causes.append(f"it needs {' and '.join(policy.unknown)}, which this reliq lacks")
    if queues.paused_until(view.queue(message.queue), view.now) == END_OF_TIME:
        resume = suggest(f"queue resume {as_argument(message.queue)}")
        causes.append(f"its queue is paused; it runs after {resume}")
    elif throttle := throttling.allowance(view, message.queue, 1)[1]:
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
        breaker = min((open_breakers[spec] for spec in specs), key=lambda each: each.open_until)
        probe = f"message {breaker.probe_id} is probing it"
        if breaker.probe_id is None:
            probe = f"a probe is due {when(breaker.open_until, view.now)}"
        causes.append(f"its handler's breaker is open after {breaker.failures} failures; {probe}")
    return causes


def _why_unclaimed(view: Snapshot, message: MessageRow, policy: Policy, suggest: Suggest) -> str:
    if message.route == CALLER_ROUTE:
        return "it is ready, and the retry or map that made it runs it when it has a free slot"
    serving = [
        worker
        for worker in workers.alive(view)
        if worker.serves(message.queue)
        and message.route in (DATA_ROUTE, ANY_HOST_ROUTE, worker.host)
    ]
    if not message.command and not policy.handler and not any(w.queues for w in serving):
        return "it is ready, but its queue has no handler: it waits for reliq receive, or a handler"
    if not serving:
        where = "" if message.route in (DATA_ROUTE, ANY_HOST_ROUTE) else f" on {message.route}"
        drain = suggest(f"worker --drain {as_argument(message.queue)}")
        return f"it is ready, but no worker{where} serves its queue; run {drain}"
    secrets = " and ".join(policy.secret_variables())
    needs = f", and has {secrets} in its environment" if secrets else ""
    return f"it is ready, and runs when a worker has a free slot{needs}"


class Whereabouts(NamedTuple):
    state: State
    attempts: int


def whereabouts(view: Snapshot, ids: list[int]) -> dict[int, Whereabouts]:
    rows = view.sql.rows("SELECT id, state, attempts FROM reliq_messages WHERE id = ANY(?)", (ids,))
    return {message_id: Whereabouts(state, attempts) for message_id, state, attempts in rows}


def not_succeeded(view: Snapshot, ids: list[int]) -> list[tuple[int, str]]:
    """Those of the messages that are neither done nor sent, each with the reason."""
    found = view.messages("id = ANY(?) ORDER BY id", (ids,))
    lost = [(message_id, f"it was {how}") for message_id, how in losses.among(view, ids).items()]
    return [(r.id, explain(view, r)) for r in found if r.state not in (DONE, WAITING)] + lost
