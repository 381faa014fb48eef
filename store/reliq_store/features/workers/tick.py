"""One tick of a worker's loop, as one commit: settle, renew, sweep, fire and claim."""

from collections.abc import Collection, Container, Sequence
from itertools import islice
from typing import NamedTuple  # Its constructor is the quicker, and every tick calls it.

from reliq_store.features.calls import callers
from reliq_store.features.schedules.pings import Ping
from reliq_store.features.workers import backlog, punctual, workers
from reliq_store.features.workers.punctual import Duties
from reliq_store.features.workers.scope import Scope
from reliq_store.model import limits
from reliq_store.model.rows import MessageRow
from reliq_store.queue import holders, leases, plain, policy_requests, throttling, timers
from reliq_store.queue.claim import Claim, Claimed, claim
from reliq_store.queue.leases import Ending
from reliq_store.queue.policy_requests import PolicyAnswer, PolicyRequest
from reliq_store.storage.unit_of_work import UnitOfWork


class TickRequest(NamedTuple):
    token: int  # for what this tick claims
    free_slots: int = 0
    prefetch: int = 0
    unbatched: Container[str] = ()  # queues in which looking for more to prefetch was no use
    after_queue: str = ""  # the one that was served last
    endings: Sequence[Ending] = ()
    answers: Sequence[tuple[MessageRow, PolicyAnswer | str]] = ()
    held: Sequence[MessageRow] = ()
    free_policy_slots: int = 0
    raised: Collection[int] = ()  # policy requests that the worker's own commits opened
    is_leaving: bool = False  # so it takes no policy requests but those
    in_doubt: Sequence[int] = ()  # the tokens of ticks that may or may not have committed
    duties: Duties = Duties()
    is_draining: bool = False


class Tick:
    """What a tick did, and what it saw."""

    def __init__(self) -> None:
        self.reported: list[Ending] = []
        self.decided: list[MessageRow] = []  # by a timer, a claim or a policy service
        self.revoked: list[int] = []
        self.suspended: list[int] = []  # among those
        self.policy_requests: list[PolicyRequest] = []
        self.batches: list[list[Claim]] = []
        self.punctual: list[int] = []  # the messages among those that take no slot
        self.pings: Collection[Ping] = ()
        self.limited: list[str] = []  # queues whose limits hold work back
        self.last_queue = ""
        self.skipped: dict[
            str, list[str]
        ] = {}  # queues with work, and what the worker lacks for each
        self.more_is_due = False  # though it could not be claimed in this tick
        self.awaited_lock: str | None = None  # if a drain with nothing to run should wait for it
        self.idle_seconds = 0.0  # until something is next due
        self.now = 0


def run_tick(change: UnitOfWork, scope: Scope, request: TickRequest) -> Tick:
    tick = Tick()
    has_renewed = scope.holder.hold(change) and check_in(change, scope)
    if change.sql.spans_hosts:
        change.sql.lock(_queue_locks(change, scope, request))
        change.catch_up()
    tick.now = change.now
    for token in request.in_doubt:
        leases.disown(change, token)
    if endings := request.endings:
        tick.reported = plain.report(change, endings) or leases.report(change, endings)
    for asked, reply in request.answers:
        tick.decided += filter(None, [policy_requests.answer(change, asked, reply, scope.handler)])
    change.features.before_timers(change)
    wake_at, has_policy_requests = timers.look_ahead(change)
    is_due = wake_at <= change.now
    if has_renewed:
        holders.let_lapse(change, scope.holder, [message.id for message in request.held])
    tick.revoked = leases.revoked(change, request.held)
    if tick.revoked:
        tick.suspended = leases.suspended(change, request.held, tick.revoked)
    if has_policy_requests and request.free_policy_slots:
        tick.policy_requests = _take_policy_requests(change, scope, request)
    if request.raised:
        policy_requests.keep_open(change, request.raised)
    if is_due or has_policy_requests:  # Taking one moves its timer.
        failed, wake_at, tick.more_is_due = timers.sweep(change)
        tick.decided += failed
    else:
        _, wake_at, tick.more_is_due = timers.run_deferred(change, wake_at)
    wake_times = _attend_schedules(change, scope, request, tick)
    if tick.punctual:  # They count towards --max-messages, which `starts` allows for.
        free_slots = min(request.free_slots, request.duties.starts - len(tick.punctual))
        request = request._replace(free_slots=free_slots, prefetch=0)
    wake_at = min([wake_at, *wake_times, *_fill_slots(change, scope, request, tick)])
    if request.is_draining and not tick.batches:
        tick.awaited_lock = backlog.awaited_lock(change, scope)
    tick.idle_seconds = timers.seconds_until(change, wake_at)
    return tick


def _queue_locks(change: UnitOfWork, scope: Scope, request: TickRequest) -> list[str]:
    """Those that the tick is likely to need. Taking them together, in order, avoids deadlocks."""
    names = {message.queue for message, _ in request.endings}
    names.update(islice(scope.with_ready_work(change, request.after_queue), request.free_slots))
    return [f"queue {name}" for name in names if throttling.is_limited(change.queue_policy(name))]


def _take_policy_requests(
    change: UnitOfWork, scope: Scope, request: TickRequest
) -> list[PolicyRequest]:
    query = f"SELECT queue FROM reliq_messages WHERE policy_request = 'open' LIMIT {limits.BATCH}"
    asking = {name for (name,) in change.sql.rows(query)}
    own = [n for n in asking if scope.serves(change, n) and not scope.lacks(change.queue_policy(n))]
    return policy_requests.take(
        change,
        [] if request.is_leaving else own,
        [*request.raised, *change.policy_requests],
        request.free_policy_slots,
        lambda policy: not scope.lacks(policy),
    )


def _attend_schedules(
    change: UnitOfWork, scope: Scope, request: TickRequest, tick: Tick
) -> list[int]:
    """Returns times to look again."""
    attended = punctual.attend(change, scope, request.duties)
    tick.pings = attended.pings
    tick.skipped.update(attended.lacking)
    tick.more_is_due |= attended.more_is_due
    if attended.has_fired:  # A run may have been replaced.
        tick.revoked = leases.revoked(change, request.held)
    wake_times = [attended.wake_at]
    if attended.has_ready:
        claimant = scope.claimant(request.token, {message.id for message in request.held})
        for name, claimed in punctual.claims(change, scope, claimant, request.duties.starts):
            wake_times += _note_claimed(tick, name, claimed)
        tick.punctual = [batch[0].message.id for batch in tick.batches]
    return [*wake_times, change.now] if tick.punctual else wake_times


def _note_claimed(tick: Tick, name: str, claimed: Claimed) -> list[int]:
    """Returns times to look again."""
    tick.decided += claimed.rejected
    tick.batches += claimed.batches
    if claimed.unknown:
        tick.skipped[name] = list(claimed.unknown)
    throttle = claimed.throttle
    if throttle and throttle.is_limit:
        tick.limited.append(name)
    tick.more_is_due |= claimed.look_again or bool(throttle and throttle.is_limit)
    wake_times = [throttle.until] if throttle and throttle.until else []
    may_owe_a_ping = any(batch[0].message.schedule for batch in claimed.batches)
    return [*wake_times, tick.now] if claimed.look_again or may_owe_a_ping else wake_times


def _fill_slots(change: UnitOfWork, scope: Scope, request: TickRequest, tick: Tick) -> list[int]:
    """Goes round the queues, from where the last tick stopped. Returns times to look again."""
    tick.last_queue = request.after_queue
    if not (free := request.free_slots):
        return []
    claimant = scope.claimant(request.token, {message.id for message in request.held})
    unvisited = scope.with_ready_work(change, request.after_queue)
    waiting: list[str] = []
    wake_times = []
    while free:
        waiting += islice(unvisited, max(0, free - len(waiting)))
        if not waiting:
            break
        share = max(1, free // len(waiting))
        name = waiting.pop(0)
        if missing := scope.lacks(change.queue_policy(name)):
            tick.skipped[name] = missing
            continue
        prefetch = 0 if name in request.unbatched else request.prefetch
        claimed = plain.claim(change, name, claimant, share, prefetch)
        claimed = claimed or claim(change, name, claimant, share, prefetch)
        wake_times += _note_claimed(tick, name, claimed)
        if claimed.batches:
            tick.last_queue = name
            free -= len(claimed.batches)
        if not claimed.throttle and len(claimed.batches) == share:
            waiting.append(name)
    return wake_times


def check_in(change: UnitOfWork, scope: Scope) -> bool:
    """Goes with each renewal. It takes no lock that other work holds for long, as a tick may."""
    if scope.is_caller:
        callers.require(change, scope.holder)
    elif scope.is_listed:
        workers.check_in(change, scope.holder.token, scope.queues, scope.slots)
    return True


def check_out(change: UnitOfWork, scope: Scope) -> None:
    holders.release(change, scope.holder.token)
    workers.check_out(change, scope.holder.token)
