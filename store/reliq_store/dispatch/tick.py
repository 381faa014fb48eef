"""One tick of a worker's loop, as one commit: settle, renew, sweep and claim."""

from bisect import bisect_right
from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from reliq_store.dispatch import leases, timers, workers
from reliq_store.dispatch.claim import Claim, Claimant, claim, routes
from reliq_store.dispatch.leases import Ending
from reliq_store.messages import policy_requests, throttling
from reliq_store.messages.policy_requests import PolicyAnswer, PolicyRequest
from reliq_store.model.rows import MessageRow
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork


class Scope(NamedTuple):
    """What stays the same throughout a worker's life."""

    identity: int
    queues: Sequence[str]  # empty: all that have a handler or stored commands
    slots: int
    lease: float
    environment: Container[str]  # the names of the variables that it has
    handler: Handler | None = None
    only: Collection[int] | None = None

    def claimant(self, token: int = 0, busy: Collection[int] = ()) -> Claimant:
        return Claimant(token, self.lease, handler=self.handler, only=self.only, busy=busy)

    def lacks(self, policy: Policy) -> list[str]:
        return [name for name in policy.secret_variables() if name not in self.environment]


class TickRequest(NamedTuple):
    token: int  # for what this tick claims
    free_slots: int = 0
    prefetch: int = 0
    after_queue: str = ""  # the one that was served last
    endings: Sequence[Ending] = ()
    answers: Sequence[tuple[MessageRow, PolicyAnswer | str]] = ()
    held: Sequence[MessageRow] = ()
    renew: bool = False
    free_policy_slots: int = 0
    raised: Collection[int] = ()  # policy requests that the worker's own commits opened
    is_leaving: bool = False  # so it takes no policy requests but those
    in_doubt: Sequence[int] = ()  # the tokens of ticks that may or may not have committed


class Tick:
    """What a tick did, and what it saw."""

    def __init__(self) -> None:
        self.reported: list[Ending] = []
        self.decided: list[MessageRow] = []  # by a timer, a claim or a policy service
        self.revoked: list[int] = []
        self.policy_requests: list[PolicyRequest] = []
        self.batches: list[list[Claim]] = []
        self.last_queue = ""
        self.skipped: dict[str, list[str]] = {}  # queues with work, and the variables they lack
        self.more_is_due = False  # though it could not be claimed in this tick
        self.idle_seconds = 0.0  # until something is next due
        self.now = 0


def run_tick(change: UnitOfWork, scope: Scope, request: TickRequest) -> Tick:
    tick = Tick()
    served = served_queues(change, scope)
    limited = [name for name in served if throttling.is_limited(change.queue_policy(name))]
    # All at once, so in one order. Its own lock makes it wait out its own commit that is in doubt.
    change.sql.lock([f"worker {scope.identity}", *(f"queue {name}" for name in limited)])
    change.catch_up()
    tick.now = change.now
    for token in request.in_doubt:
        leases.disown(change, token)
    tick.reported = leases.report(change, request.endings)
    for asked, reply in request.answers:
        tick.decided += filter(None, [policy_requests.answer(change, asked, reply, scope.handler)])
    # Renewed before the sweep, so that a worker which slept reclaims nothing that it still runs.
    if request.renew or (request.held and timers.next_timer(change) <= change.now):
        leases.renew(change, request.held, scope.lease)
        if scope.only is None:
            workers.check_in(change, scope.identity, scope.queues, scope.slots, scope.lease)
    tick.revoked = leases.revoked(change, request.held)
    if request.free_policy_slots and _has_policy_requests(change):
        tick.policy_requests = policy_requests.take(
            change,
            []
            if request.is_leaving
            else [n for n in served if not scope.lacks(change.queue_policy(n))],
            [*request.raised, *change.policy_requests],
            request.free_policy_slots,
            lambda policy: not scope.lacks(policy),
        )
    policy_requests.keep_open(change, request.raised)
    swept = timers.sweep(change)
    tick.decided += swept.failed
    wake_at = min([swept.next_at, *_fill_slots(change, scope, request, served, tick)])
    tick.more_is_due |= swept.more_is_due
    tick.idle_seconds = timers.seconds_until(change, wake_at)
    return tick


def served_queues(view: Snapshot, scope: Scope) -> list[str]:
    names = sorted(scope.queues) or [queue.name for queue in view.all_queues()]
    claimant = scope.claimant()
    return [name for name in names if routes(view, name, claimant)]


def _has_policy_requests(view: Snapshot) -> bool:
    return bool(view.sql.value("SELECT 1 FROM reliq_messages WHERE question = 'open' LIMIT 1"))


def _with_ready_work(view: Snapshot, names: list[str]) -> list[str]:
    query = """SELECT given.value FROM unnest(?::text[]) AS given(value)
               WHERE (SELECT id FROM reliq_messages
                      WHERE state = 'ready' AND blocked = 0 AND queue = given.value
                      ORDER BY lane, priority DESC, id LIMIT 1) IS NOT NULL"""
    return sorted(name for (name,) in view.sql.rows(query, (names,)))


def _fill_slots(
    change: UnitOfWork, scope: Scope, request: TickRequest, served: list[str], tick: Tick
) -> list[int]:
    """Goes round the queues, from where the last tick stopped. Returns times to look again."""
    tick.last_queue = request.after_queue
    free = request.free_slots
    claimant = scope.claimant(request.token, {message.id for message in request.held})
    # With one queue, the claim itself is as cheap as asking whether there is anything to claim.
    is_plain = len(served) == 1 and not scope.lacks(change.queue_policy(served[0]))
    names = served if is_plain or not free or not served else _with_ready_work(change, served)
    start = bisect_right(names, request.after_queue)
    waiting = names[start:] + names[:start]
    wake_times = []
    while waiting and free:
        share = max(1, free // len(waiting))
        name = waiting.pop(0)
        if missing := scope.lacks(change.queue_policy(name)):
            tick.skipped[name] = missing
            continue
        claimed = claim(change, name, claimant, share, request.prefetch)
        tick.decided += claimed.rejected
        if claimed.batches:
            tick.batches += claimed.batches
            tick.last_queue = name
            free -= len(claimed.batches)
        if throttle := claimed.throttle:
            tick.more_is_due |= throttle.is_limit
            wake_times += [throttle.until] if throttle.until else []
        elif len(claimed.batches) == share:
            waiting.append(name)
        if claimed.look_again:
            tick.more_is_due = True
            wake_times.append(change.now)
    return wake_times
