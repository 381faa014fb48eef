"""Leasing the next messages of a queue, and choosing the handler for each."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from reliq_store.messages import breakers
from reliq_store.messages import throttling as obstacles
from reliq_store.messages.settle import settle
from reliq_store.messages.throttling import Obstacle
from reliq_store.model import rows as model
from reliq_store.model.rows import ANY_HOST_LANE, DATA_LANE, Outcome, Record, this_host
from reliq_store.model.states import HELD, RUNNING, SCHEDULED
from reliq_store.model.times import micros
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy, find_conflict
from reliq_store.policy.fallbacks import route
from reliq_store.policy.handlers import OWN_COMMAND, Handler
from reliq_store.policy.settings import AT_LEAST_ONCE, EXACTLY_ONCE
from reliq_store.storage.unit_of_work import Change, Snapshot
from reliq_store.transactions import tx_rows as transactions

CANDIDATES = """state = 'ready' AND blocked = 0 AND queue = ? AND lane = ?
                ORDER BY priority DESC, id LIMIT ? FOR UPDATE SKIP LOCKED"""
_AHEAD_BYTES = 1 << 20
_CLAIM_BYTES = 64 << 20
_LOOK_PAST_RESTING = 100


class Taker(NamedTuple):
    """Who is claiming."""

    token: int
    lease: float
    runs_handlers: bool = True  # False for `receive`
    handler: Handler | None = None  # in place of the queue's
    only: Collection[int] | None = None  # these messages and no others
    busy: Collection[int] = ()  # it is still running these, whatever the store says
    tx_id: int | None = None  # hold them in this transaction, without a lease


class Claim(NamedTuple):
    record: Record
    body: bytes
    policy: Policy
    handler: Handler | None


class Claimed(NamedTuple):
    # One batch for each slot that was filled. All but a batch's first are claimed ahead.
    batches: list[list[Claim]]
    obstacle: Obstacle | None = None  # between the taker and work that is ready
    look_again: bool = False  # some candidates were put aside, and others may be behind them
    rejected: Sequence[Record] = ()  # found expired or misconfigured, and now dead


def lanes(view: Snapshot, queue: str, taker: Taker) -> list[str]:
    if not taker.runs_handlers:
        return [DATA_LANE]
    served = [DATA_LANE] if taker.handler or view.queue_policy(queue).handler else []
    if view.queue(queue).has_commands:
        served += [ANY_HOST_LANE, this_host()] if view.sql.spans_hosts else [ANY_HOST_LANE]
    return served


def claim(change: Change, queue: str, taker: Taker, slots: int, ahead: int = 0) -> Claimed:
    """Fills up to `slots`, with up to `ahead` more messages behind each where that is safe."""
    queue_policy = change.queue_policy(queue)
    if obstacles.is_limited(queue_policy):
        change.sql.lock([f"queue {queue}"])
        ahead = 0
    change.catch_up()
    room, obstacle = obstacles.allowance(change, queue, slots)
    resting = breakers.tripped(change, queue, queue_policy) if taker.runs_handlers else {}
    # Under a limit one more is read, to learn whether the limit holds anything back.
    wanted = room * (1 + ahead) + bool(obstacle) + (_LOOK_PAST_RESTING if resting else 0)
    locked = _lock_candidates(change, queue, taker, wanted)
    if any(record.id in taker.busy for record in locked):
        locked = _lock_candidates(change, queue, taker, wanted + len(taker.busy))
    candidates = [record for record in locked if record.id not in taker.busy][:wanted]
    picker = _Picker(change, taker, resting, room, ahead)
    is_held_back = not all(picker.consider(record) for record in candidates)
    settle(change, picker.rejected)
    deferred = picker.defer_unroutable(queue_policy)
    batches = _lease(change, taker, picker.batches)
    obstacles.count_starts(change, queue, len(batches))
    if change.sql.spans_hosts and not obstacle and 0 < sum(map(len, batches)) < len(locked):
        change.sql.ring()  # Others may have skipped those that were locked here but not taken.
    if not is_held_back:
        obstacle = picker.rest_obstacle()
    rejected = [record for record, _ in picker.rejected]
    return Claimed(batches, obstacle, bool(rejected) or deferred, rejected)


def _lock_candidates(change: Change, queue: str, taker: Taker, count: int) -> list[Record]:
    served = lanes(change, queue, taker)
    if taker.only is not None:
        condition = """id = ANY(?) AND state || '' = 'ready' AND blocked = 0 AND queue || '' = ?
                       AND lane = ANY(?) ORDER BY priority DESC, id LIMIT ? FOR UPDATE"""
        return change.records(condition, (list(taker.only), queue, served, count))
    found = [r for lane in served for r in change.records(CANDIDATES, (queue, lane, count))]
    if len(served) > 1:
        found.sort(key=lambda record: (-record.priority, record.id))
    return found


class _Terms(NamedTuple):
    """What follows from a message's options and record alone. Most messages share theirs."""

    policy: Policy
    route: Sequence[Handler]
    may_go_ahead: bool


_Pick = tuple[Record, Policy, Handler | None]


class _Picker:
    """Goes through candidates in order, and sorts them into batches and rejects."""

    def __init__(
        self,
        change: Change,
        taker: Taker,
        resting: dict[str, breakers.Tripped],
        slots: int,
        ahead: int,
    ) -> None:
        self._change, self._taker, self._resting = change, taker, resting
        self._slots, self._ahead = slots, ahead
        self._terms: dict[tuple[str | None, str, int, str | None], _Terms] = {}
        self._bytes = self._behind = 0
        self._unroutable: list[tuple[Record, Sequence[Handler]]] = []
        self.batches: list[list[_Pick]] = []
        self.rejected: list[tuple[Record, Outcome]] = []

    def consider(self, record: Record) -> bool:
        """False if there is no room for it, and so for none after it."""
        policy, handlers, may_go_ahead = self._terms_of(record)
        if policy.ttl and record.queued_at + micros(policy.ttl) <= self._change.now:
            return self._reject(record, "expired", retry.EXPIRED_REASON)
        self._bytes += record.size
        if len(self.batches) == self._slots:
            return may_go_ahead and self._go_ahead(record, policy, handlers[0])
        if self._bytes > _CLAIM_BYTES and self.batches:
            return False
        handler = next(filter(self._is_awake, handlers), None)
        if handlers and handler is None:
            self._bytes -= record.size
            self._unroutable.append((record, handlers))
            return True
        if handler and (conflict := find_conflict(policy, [handler])):
            return self._reject(record, "config", conflict)
        if handler and handler.spec in self._resting:
            breakers.send_probe(self._change, record, handler.spec)
            self._resting[handler.spec] = self._resting[handler.spec]._replace(probe_id=record.id)
        self.batches.append([(record, policy, handler)])
        return True

    def _terms_of(self, record: Record) -> _Terms:
        traits = (record.options, record.lane, record.failures, record.alternate)
        if traits not in self._terms:
            policy = self._change.policy(record)
            primary = OWN_COMMAND if record.command else self._taker.handler or policy.handler
            handlers = []
            if primary and self._taker.runs_handlers:
                handlers = route(policy, primary, record.failures, record.alternate)
            in_python = bool(self._ahead and handlers and handlers[0].is_python)
            self._terms[traits] = _Terms(policy, handlers, in_python and _survives_crash(policy))
        return self._terms[traits]

    def _go_ahead(self, record: Record, policy: Policy, handler: Handler) -> bool:
        if record.attempts or not self.batches or self._bytes > _AHEAD_BYTES:
            return False
        batch = self.batches[self._behind % len(self.batches)]
        _, leading_policy, leading_handler = batch[0]
        if leading_handler != handler or leading_policy.delivery != AT_LEAST_ONCE:
            return False
        batch.append((record, policy, handler))
        self._behind += 1
        return self._behind < self._ahead * self._slots

    def _reject(self, record: Record, fault: str, reason: str) -> bool:
        self.rejected.append((record, Outcome(model.REJECTED, fault, reason=reason)))
        return True

    def _is_awake(self, handler: Handler) -> bool:
        breaker = self._resting.get(handler.spec)
        return breaker is None or breaker.admits_probe(self._change.now)

    def _wakes_at(self, handlers: Sequence[Handler]) -> int:
        return min(self._resting[handler.spec].rests_until for handler in handlers)

    def defer_unroutable(self, queue_policy: Policy) -> bool:
        """Moves messages whose handlers all rest out of the way, if others behind them can run."""
        primary = self._taker.handler or queue_policy.handler
        fresh_route = [primary, *queue_policy.fallback] if primary else [OWN_COMMAND]
        if not any(map(self._is_awake, fresh_route)):
            return False
        now = self._change.now
        for record, handlers in self._unroutable:
            due_at = max(self._wakes_at(handlers), now + micros(1))
            reason = "its handler's circuit breaker is open"
            self._change.move([record], "defer", SCHEDULED, reason, due_at=due_at, reason=reason)
        return bool(self._unroutable)

    def rest_obstacle(self) -> Obstacle | None:
        if not self._unroutable:
            return None
        until = min(self._wakes_at(handlers) for _, handlers in self._unroutable)
        return Obstacle("a circuit breaker is open", until if until > self._change.now else None)


def _survives_crash(policy: Policy) -> bool:
    """Whether a message can afford to lose one attempt as a bystander to a crash."""
    return (
        policy.delivery == AT_LEAST_ONCE
        and policy.retries != 0
        and retry.is_retried(policy, "crash")
        and policy.policy is None
        and find_conflict(policy, ()) is None
    )


def _lease(change: Change, taker: Taker, batches: list[list[_Pick]]) -> list[list[Claim]]:
    alike: dict[tuple[int, Handler | None, str, int | None], list[Record]] = {}
    for batch in batches:
        for record, policy, handler in batch:
            tx_id = taker.tx_id
            if policy.delivery == EXACTLY_ONCE and handler and not _is_task(record):
                tx_id = transactions.begin(change, None, owner=taker.token).id
            alike.setdefault((record.attempts, handler, policy.delivery, tx_id), []).append(record)
    for (attempts, handler, delivery, tx_id), records in alike.items():
        change.move(
            sorted(records, key=lambda record: record.id),
            "claim",
            HELD if taker.tx_id else RUNNING,
            f"attempt {attempts + 1}",
            attempts=attempts + 1,
            token=taker.token,
            tx_id=tx_id,
            handler=handler and handler.spec,
            actor=change.actor,
            delivery=delivery,
            reason=None,
            started_at=change.now,
            due_at=None if taker.tx_id else change.now + micros(taker.lease),
        )
    ids = [record.id for records in alike.values() for record in records if record.size]
    bodies = change.bodies(ids) if ids else {}
    return [
        [Claim(r, bodies.get(r.id, b""), policy, handler) for r, policy, handler in batch]
        for batch in batches
    ]


def _is_task(record: Record) -> bool:
    """A task has a guarantee of its own, and can't run inside a transaction."""
    command = record.stored_command()
    return bool(command and command.task)
