"""One turn of a worker's loop, as one commit: settle, renew, sweep and claim."""

from bisect import bisect_right
from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from reliq_store.dispatch import leases, timers, workers
from reliq_store.dispatch.claim import Claim, Taker, claim, lanes
from reliq_store.dispatch.leases import Ending
from reliq_store.messages import policy_requests as questions
from reliq_store.messages import throttling as obstacles
from reliq_store.messages.policy_requests import Answer, Question
from reliq_store.model.rows import Record
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler
from reliq_store.storage.unit_of_work import Change, Snapshot


class Scope(NamedTuple):
    """What stays the same throughout a worker's life."""

    identity: int
    queues: Sequence[str]  # empty: all that have a handler or stored commands
    slots: int
    lease: float
    environment: Container[str]  # the names of the variables that it has
    handler: Handler | None = None
    only: Collection[int] | None = None

    def taker(self, token: int = 0, busy: Collection[int] = ()) -> Taker:
        return Taker(token, self.lease, handler=self.handler, only=self.only, busy=busy)

    def lacks(self, policy: Policy) -> list[str]:
        return [name for name in policy.secret_variables() if name not in self.environment]


class Request(NamedTuple):
    token: int  # for what this turn claims
    free_slots: int = 0
    ahead: int = 0
    after_queue: str = ""  # the one that was served last
    endings: Sequence[Ending] = ()
    answers: Sequence[tuple[Record, Answer | str]] = ()
    held: Sequence[Record] = ()
    renew: bool = False
    free_askers: int = 0
    raised: Collection[int] = ()  # questions that the worker's own commits opened
    is_leaving: bool = False  # so it takes no questions but those
    in_doubt: Sequence[int] = ()  # the tokens of turns that may or may not have committed


class Turn:
    """What a turn did, and what it saw."""

    def __init__(self) -> None:
        self.reported: list[Ending] = []
        self.decided: list[Record] = []  # by a timer, a claim or a policy service
        self.revoked: list[int] = []
        self.questions: list[Question] = []
        self.batches: list[list[Claim]] = []
        self.last_queue = ""
        self.skipped: dict[str, list[str]] = {}  # queues with work, and the variables they lack
        self.more_is_due = False  # though it could not be claimed in this turn
        self.idle_seconds = 0.0  # until something is next due
        self.now = 0


def take_turn(change: Change, scope: Scope, request: Request) -> Turn:
    turn = Turn()
    served = served_queues(change, scope)
    limited = [name for name in served if obstacles.is_limited(change.queue_policy(name))]
    # All at once, so in one order. Its own lock makes it wait out its own commit that is in doubt.
    change.sql.lock([f"worker {scope.identity}", *(f"queue {name}" for name in limited)])
    change.catch_up()
    turn.now = change.now
    for token in request.in_doubt:
        leases.disown(change, token)
    turn.reported = leases.report(change, request.endings)
    for asked, reply in request.answers:
        turn.decided += filter(None, [questions.answer(change, asked, reply, scope.handler)])
    # Renewed before the sweep, so that a worker which slept reclaims nothing that it still runs.
    if request.renew or (request.held and timers.next_timer(change) <= change.now):
        leases.renew(change, request.held, scope.lease)
        if scope.only is None:
            workers.check_in(change, scope.identity, scope.queues, scope.slots, scope.lease)
    turn.revoked = leases.revoked(change, request.held)
    if request.free_askers and _has_questions(change):
        turn.questions = questions.take(
            change,
            []
            if request.is_leaving
            else [n for n in served if not scope.lacks(change.queue_policy(n))],
            [*request.raised, *change.questions],
            request.free_askers,
            lambda policy: not scope.lacks(policy),
        )
    questions.keep_open(change, request.raised)
    swept = timers.sweep(change)
    turn.decided += swept.failed
    wake_at = min([swept.next_at, *_fill_slots(change, scope, request, served, turn)])
    turn.more_is_due |= swept.more_is_due
    turn.idle_seconds = timers.seconds_until(change, wake_at)
    return turn


def served_queues(view: Snapshot, scope: Scope) -> list[str]:
    names = sorted(scope.queues) or [queue.name for queue in view.all_queues()]
    taker = scope.taker()
    return [name for name in names if lanes(view, name, taker)]


def _has_questions(view: Snapshot) -> bool:
    return bool(view.sql.value("SELECT 1 FROM reliq_messages WHERE question = 'open' LIMIT 1"))


def _with_ready_work(view: Snapshot, names: list[str]) -> list[str]:
    query = """SELECT given.value FROM unnest(?::text[]) AS given(value)
               WHERE (SELECT id FROM reliq_messages
                      WHERE state = 'ready' AND blocked = 0 AND queue = given.value
                      ORDER BY lane, priority DESC, id LIMIT 1) IS NOT NULL"""
    return sorted(name for (name,) in view.sql.rows(query, (names,)))


def _fill_slots(
    change: Change, scope: Scope, request: Request, served: list[str], turn: Turn
) -> list[int]:
    """Goes round the queues, from where the last turn stopped. Returns times to look again."""
    turn.last_queue = request.after_queue
    free = request.free_slots
    taker = scope.taker(request.token, {record.id for record in request.held})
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
            turn.skipped[name] = missing
            continue
        claimed = claim(change, name, taker, share, request.ahead)
        turn.decided += claimed.rejected
        if claimed.batches:
            turn.batches += claimed.batches
            turn.last_queue = name
            free -= len(claimed.batches)
        if obstacle := claimed.obstacle:
            turn.more_is_due |= obstacle.is_limit
            wake_times += [obstacle.until] if obstacle.until else []
        elif len(claimed.batches) == share:
            waiting.append(name)
        if claimed.look_again:
            turn.more_is_due = True
            wake_times.append(change.now)
    return wake_times
