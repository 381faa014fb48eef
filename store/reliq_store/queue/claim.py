"""Leasing the next messages of a queue, and choosing the handler for each."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import ANY_HOST_ROUTE, CALLER_ROUTE, DATA_ROUTE, MessageRow, this_host
from reliq_store.model.states import HELD, RUNNING, SCHEDULED
from reliq_store.model.times import micros
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy, find_conflict
from reliq_store.policy.handlers import OWN_COMMAND, Handler
from reliq_store.policy.retry import handler_chain
from reliq_store.policy.settings import AT_LEAST_ONCE, EXACTLY_ONCE, FOREVER
from reliq_store.queue import breakers, lingering, throttling
from reliq_store.queue.breakers import OpenBreaker
from reliq_store.queue.lingering import Lingering
from reliq_store.queue.queues import CLAIMABLE
from reliq_store.queue.settle import settle
from reliq_store.queue.throttling import Throttle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

_IN_ORDER = f"{CLAIMABLE} AND queue = ? AND route = ? ORDER BY priority DESC, id"
CANDIDATES = f"{_IN_ORDER} LIMIT ? FOR UPDATE SKIP LOCKED"
_PROBE_CHOICES = 10_000
PREFETCH_BYTES = 2 << 20
_CLAIM_BYTES = 64 << 20
_LOOK_PAST_OPEN_BREAKERS = 100


class Claimant(NamedTuple):
    """Who is claiming."""

    token: int
    holder: int | None  # None for `receive`
    lease: float = 0  # only without a holder
    handler: Handler | None = None  # in place of the queue's
    only: Collection[int] | None = None  # these messages and no others
    busy: Collection[int] = ()  # it is still running these, whatever the store says
    tx_id: int | None = None  # hold them in this transaction, without a lease
    is_caller: bool = False  # a `retry` or `map`, which takes only its own
    is_inline: bool = False  # a command that works `only` some messages, and waits for them


class Claim(NamedTuple):
    message: MessageRow
    body: bytes
    policy: Policy
    handler: Handler | None


class Claimed(NamedTuple):
    # One batch for each slot that was filled. All but a batch's first are prefetched.
    batches: list[list[Claim]]
    throttle: Throttle | None = None  # between the claimant and work that is ready
    look_again: bool = False  # some candidates were put aside, and others may be behind them
    rejected: Sequence[MessageRow] = ()  # found expired or misconfigured, and now dead
    unknown: Sequence[str] = ()  # what the next message needs, and this reliq lacks


def routes(view: Snapshot, queue: str, claimant: Claimant) -> list[str]:
    if claimant.is_caller:
        return [CALLER_ROUTE]
    if not claimant.holder:
        return [DATA_ROUTE]
    served = [DATA_ROUTE] if claimant.handler or view.queue_policy(queue).handler else []
    if view.queue(queue).has_commands:
        served += [ANY_HOST_ROUTE, this_host()] if view.sql.spans_hosts else [ANY_HOST_ROUTE]
    return served


def claim(
    change: UnitOfWork, queue: str, claimant: Claimant, slots: int, prefetch: int = 0
) -> Claimed:
    """Fills up to `slots`, with up to `prefetch` more messages behind each where that is safe."""
    queue_policy = change.queue_policy(queue)
    if throttling.is_limited(queue_policy):
        change.sql.lock([f"queue {queue}"])
        prefetch = 0
    change.catch_up()
    room, throttle = throttling.allowance(change, queue, slots)
    open_breakers = breakers.open_in(change, queue, queue_policy) if claimant.holder else {}
    # Under a limit one more is read, to learn whether the limit holds anything back.
    wanted = (
        room * (1 + prefetch) + bool(throttle) + (_LOOK_PAST_OPEN_BREAKERS if open_breakers else 0)
    )
    locked = _lock_candidates(change, queue, claimant, wanted)
    # Read after them, or a handler that was cancelled in between would be missed.
    still_running = lingering.current(change) if locked else []

    def is_taken(message: MessageRow) -> bool:
        return message.id in claimant.busy or bool(lingering.holding_up(message, still_running))

    candidates = locked
    if (claimant.busy or still_running) and any(map(is_taken, locked)):
        wanted_more = wanted + len(claimant.busy) + 2 * len(still_running)
        locked = _lock_candidates(change, queue, claimant, wanted_more)
        still_running = lingering.current(change)
        candidates = [message for message in locked if not is_taken(message)][:wanted]
    if room and _is_probe_due(change, claimant, queue_policy, open_breakers):
        probe = [m for m in _best_probe(change, queue, claimant) if not is_taken(m)][:1]
        candidates = probe + [m for m in candidates if not probe or m.id != probe[0].id]
    picker = _Picker(change, claimant, open_breakers, room, prefetch)
    is_held_back = not all(picker.consider(message) for message in candidates)
    settle(change, picker.rejected)
    deferred = picker.defer_unroutable(queue_policy)
    batches = _lease(change, claimant, picker.batches)
    throttling.count_starts(change, queue, len(batches))
    if change.sql.spans_hosts and not throttle and 0 < sum(map(len, batches)) < len(locked):
        change.sql.notify()  # Others may have skipped those that were locked here but not taken.
    if not is_held_back:
        throttle = picker.breaker_throttle()
        if not throttle and still_running and len(batches) < room:
            throttle = _lingering_throttle(locked, still_running)
    rejected = [message for message, _ in picker.rejected]
    look_again = bool(rejected) or deferred or picker.is_over_bytes or picker.has_put_aside
    return Claimed(batches, throttle, look_again, rejected, picker.unknown)


def _lingering_throttle(ready: list[MessageRow], handlers: list[Lingering]) -> Throttle | None:
    for message in ready:
        if handler := lingering.holding_up(message, handlers):
            return throttling.behind(handler)
    return None


def _is_probe_due(
    view: Snapshot, claimant: Claimant, policy: Policy, open_breakers: dict[str, OpenBreaker]
) -> bool:
    primary = claimant.handler or policy.handler or OWN_COMMAND
    breaker = open_breakers.get(primary.spec)
    return claimant.only is None and breaker is not None and breaker.admits_probe(view.now)


def _best_probe(change: UnitOfWork, queue: str, claimant: Claimant) -> list[MessageRow]:
    """Those with the most retries left, best first, so that an outage uses up no one message."""

    def retries_left(failures: int, options: str | None) -> float:
        retries = change.queue_policy(queue, options).retries
        return float("inf") if retries == FOREVER else retries - failures

    query = f"SELECT id, failures, options FROM reliq_messages WHERE {_IN_ORDER} LIMIT ?"
    ready = [
        row
        for route in routes(change, queue, claimant)
        for row in change.sql.rows(query, (queue, route, _PROBE_CHOICES))
    ]
    ready.sort(key=lambda row: -retries_left(*row[1:]))
    ids = [message_id for message_id, _, _ in ready[:_LOOK_PAST_OPEN_BREAKERS]]
    condition = "id = ANY(?) AND state || '' = 'ready' AND blocked + 0 = 0 FOR UPDATE SKIP LOCKED"
    return sorted(change.messages(condition, (ids,)), key=lambda message: ids.index(message.id))


def first_candidate(view: Snapshot, queue: str, claimant: Claimant) -> MessageRow | None:
    heads = [
        head
        for route in routes(view, queue, claimant)
        for head in view.messages(f"{_IN_ORDER} LIMIT 1", (queue, route))
    ]
    return min(heads, key=lambda message: (-message.priority, message.id), default=None)


def _lock_candidates(
    change: UnitOfWork, queue: str, claimant: Claimant, count: int
) -> list[MessageRow]:
    served = routes(change, queue, claimant)
    if claimant.only is not None:
        condition = """id = ANY(?) AND state || '' = 'ready' AND blocked = 0 AND queue || '' = ?
                       AND route = ANY(?) ORDER BY priority DESC, id LIMIT ? FOR UPDATE"""
        return change.messages(condition, (list(claimant.only), queue, served, count))
    found = [r for route in served for r in change.messages(CANDIDATES, (queue, route, count))]
    if len(served) > 1:
        found.sort(key=lambda message: (-message.priority, message.id))
    return found


class _Terms(NamedTuple):
    """What follows from a message's options and past failures alone. Most messages share theirs."""

    policy: Policy
    handler_chain: Sequence[Handler]
    can_prefetch: bool


_Pick = tuple[MessageRow, Policy, Handler | None]


class _Picker:
    """Goes through candidates in order, and sorts them into batches and rejects."""

    def __init__(
        self,
        change: UnitOfWork,
        claimant: Claimant,
        open_breakers: dict[str, OpenBreaker],
        slots: int,
        prefetch: int,
    ) -> None:
        self._change, self._claimant, self._open_breakers = change, claimant, open_breakers
        self._slots, self._prefetch = slots, prefetch
        self._terms: dict[tuple[str | None, str, int, str | None], _Terms] = {}
        self._bytes = self._behind = 0
        self.is_over_bytes = self.has_put_aside = False
        self.unknown: Sequence[str] = ()
        self._unroutable: list[tuple[MessageRow, Sequence[Handler]]] = []
        self.batches: list[list[_Pick]] = []
        self.rejected: list[tuple[MessageRow, Outcome]] = []

    def consider(self, message: MessageRow) -> bool:
        """False if there is no room for it, and so for none after it."""
        policy, handlers, can_prefetch = self._terms_of(message)
        if policy.unknown:
            self.unknown = policy.unknown
            return False
        if policy.ttl and message.queued_at + micros(policy.ttl) <= self._change.now:
            return self._reject(message, "expired", retry.EXPIRED_REASON)
        self._bytes += message.size
        if len(self.batches) == self._slots:
            return can_prefetch and self._add_prefetched(message, policy, handlers[0])
        if self._bytes > _CLAIM_BYTES and self.batches:
            self.is_over_bytes = True
            return False
        handler = next(filter(self._is_admitted, handlers), None)
        if handlers and handler is None:
            self._bytes -= message.size
            self._unroutable.append((message, handlers))
            return True
        if handler and (conflict := find_conflict(policy, [handler])):
            return self._reject(message, "config", conflict)
        if policy.lock and not self._takes_lock(message):
            return True
        if handler and handler.spec in self._open_breakers:
            breakers.send_probe(self._change, message, handler.spec)
            self._open_breakers[handler.spec] = self._open_breakers[handler.spec]._replace(
                probe_id=message.id
            )
        self.batches.append([(message, policy, handler)])
        return True

    def _takes_lock(self, message: MessageRow) -> bool:
        holder, stays = self._claimant.holder, self._claimant.is_caller or self._claimant.is_inline
        taken = self._change.features.take_lock(self._change, message, holder, stays=stays)
        if isinstance(taken, Outcome):
            self.rejected.append((message, taken))
        self.has_put_aside |= taken is False
        return taken is True

    def _terms_of(self, message: MessageRow) -> _Terms:
        traits = (message.options, message.route, message.failures, message.alternate)
        if traits not in self._terms:
            policy = self._change.policy(message)
            primary = OWN_COMMAND if message.command else self._claimant.handler or policy.handler
            handlers = []
            if primary and self._claimant.holder:
                handlers = handler_chain(policy, primary, message.failures, message.alternate)
            can_prefetch = bool(self._prefetch and handlers and may_prefetch(policy, handlers[0]))
            self._terms[traits] = _Terms(policy, handlers, can_prefetch)
        return self._terms[traits]

    def _add_prefetched(self, message: MessageRow, policy: Policy, handler: Handler) -> bool:
        if message.attempts or not self.batches or self._bytes > PREFETCH_BYTES:
            return False
        batch = self.batches[self._behind % len(self.batches)]
        _, leading_policy, leading_handler = batch[0]
        if leading_handler != handler or leading_policy.delivery != AT_LEAST_ONCE:
            return False
        batch.append((message, policy, handler))
        self._behind += 1
        return self._behind < self._prefetch * self._slots

    def _reject(self, message: MessageRow, fault: str, reason: str) -> bool:
        self.rejected.append((message, Outcome(outcomes.REJECTED, fault, reason=reason)))
        return True

    def _is_admitted(self, handler: Handler) -> bool:
        breaker = self._open_breakers.get(handler.spec)
        return breaker is None or breaker.admits_probe(self._change.now)

    def _reopens_at(self, handlers: Sequence[Handler]) -> int:
        return min(self._open_breakers[handler.spec].open_until for handler in handlers)

    def defer_unroutable(self, queue_policy: Policy) -> bool:
        """Postpones messages whose handlers all have open breakers, if others can run."""
        primary = self._claimant.handler or queue_policy.handler
        fresh_chain = [primary, *queue_policy.fallback] if primary else [OWN_COMMAND]
        if not any(map(self._is_admitted, fresh_chain)):
            return False
        now = self._change.now
        for message, handlers in self._unroutable:
            due_at = max(self._reopens_at(handlers), now + micros(1))
            reason = "its handler's circuit breaker is open"
            self._change.move([message], "defer", SCHEDULED, reason, due_at=due_at, reason=reason)
        return bool(self._unroutable)

    def breaker_throttle(self) -> Throttle | None:
        if not self._unroutable:
            return None
        until = min(self._reopens_at(handlers) for _, handlers in self._unroutable)
        return Throttle("a circuit breaker is open", until if until > self._change.now else None)


@lru_cache(maxsize=256)
def may_prefetch(policy: Policy, handler: Handler) -> bool:
    """A prefetched message must be able to lose one attempt, as a bystander to a crash."""
    return (
        handler.is_long_lived
        and policy.delivery == AT_LEAST_ONCE
        and policy.retries != 0
        and policy.in_flight == 1  # A shared host would start what is prefetched at once.
        and retry.is_retried(policy, "crash")
        and policy.policy is None
        and policy.lock is None
        and find_conflict(policy, ()) is None
    )


def _lease(change: UnitOfWork, claimant: Claimant, batches: list[list[_Pick]]) -> list[list[Claim]]:
    alike: dict[tuple[int, Handler | None, str, int | None], list[MessageRow]] = {}
    for batch in batches:
        for message, policy, handler in batch:
            tx_id = claimant.tx_id
            if policy.delivery == EXACTLY_ONCE and handler and not _is_task(message):
                tx_id = change.features.begin_for_attempt(change, claimant.token)
            alike.setdefault((message.attempts, handler, policy.delivery, tx_id), []).append(
                message
            )
    for (attempts, handler, delivery, tx_id), messages in alike.items():
        change.move(
            sorted(messages, key=lambda message: message.id),
            "claim",
            HELD if claimant.tx_id else RUNNING,
            f"attempt {attempts + 1}",
            attempts=attempts + 1,
            token=claimant.token,
            tx_id=tx_id,
            handler=handler and handler.spec,
            actor=change.actor,
            delivery=delivery,
            reason=None,
            started_at=change.now,
            holder=claimant.holder,
            due_at=None
            if claimant.tx_id or claimant.holder
            else change.now + micros(claimant.lease),
        )
    ids = [message.id for messages in alike.values() for message in messages if message.size]
    bodies = change.bodies(ids) if ids else {}
    return [
        [Claim(r, bodies.get(r.id, b""), policy, handler) for r, policy, handler in batch]
        for batch in batches
    ]


def _is_task(message: MessageRow) -> bool:
    """A task has a guarantee of its own, and can't run inside a transaction."""
    command = message.stored_command()
    return bool(command and command.task)
