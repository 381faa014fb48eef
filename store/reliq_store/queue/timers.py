"""Applying whatever is overdue. There is no daemon: whoever claims or waits next does it."""

from typing import NamedTuple

from reliq_store import lazy
from reliq_store.features.transactions.attempts import end_attempts
from reliq_store.features.waits import waits
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.states import READY, WAITING
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.policy.retry import EXPIRED_REASON
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.features.calls import callers
    from reliq_store.features.outbox import outbox
    from reliq_store.features.transactions import rollback
    from reliq_store.features.waits import wakeups
    from reliq_store.queue import policy_requests

_TIMED = "(state = 'scheduled' OR state = 'waiting')"
_MORTAL = "expires_at IS NOT NULL AND state <> 'running' AND state <> 'held'"
_ONE_BATCH = f"LIMIT {limits.BATCH} FOR UPDATE SKIP LOCKED"
_LEFT_TO_OTHERS = SECOND // 20

# Not min(), for which PostgreSQL reads a whole index that it believes to be small.
NEXT_TIMERS = f"""SELECT
    (SELECT 0 FROM reliq_outbox ORDER BY id LIMIT 1),
    (SELECT expires_at FROM reliq_callers ORDER BY expires_at LIMIT 1),
    (SELECT due_at FROM reliq_messages WHERE state = 'running' ORDER BY due_at LIMIT 1),
    (SELECT expires_at FROM reliq_transactions WHERE finished_at IS NULL AND expires_at IS NOT NULL
     ORDER BY expires_at LIMIT 1),
    (SELECT expires_at FROM reliq_messages WHERE {_MORTAL} ORDER BY expires_at LIMIT 1),
    (SELECT 0 FROM reliq_wakeups LIMIT 1),
    (SELECT due_at FROM reliq_messages WHERE {_TIMED} ORDER BY due_at LIMIT 1)"""
_LOOK_AHEAD = f"{NEXT_TIMERS}, (SELECT 0 FROM reliq_messages WHERE question = 'open' LIMIT 1)"
LAPSED_LEASES = f"state = 'running' AND due_at <= ? ORDER BY due_at {_ONE_BATCH}"
EXPIRED = f"{_MORTAL} AND expires_at <= ? ORDER BY expires_at {_ONE_BATCH}"
DUE = f"{_TIMED} AND due_at <= ? ORDER BY due_at {_ONE_BATCH}"


class Swept(NamedTuple):
    failed: list[MessageRow]
    next_at: int  # when to sweep again; not after now if a batch was not enough
    more_is_due: bool = False


def _next_timers(view: Snapshot) -> list[int]:
    return [END_OF_TIME if at is None else at for at in view.sql.rows(NEXT_TIMERS)[0]]


def next_timer(view: Snapshot) -> int:
    return min(_next_timers(view))


def look_ahead(view: Snapshot) -> tuple[int, bool]:
    """The next timer, and whether a policy request is open, for the price of one statement."""
    *timers, request = view.sql.rows(_LOOK_AHEAD)[0]
    return min([at for at in timers if at is not None], default=END_OF_TIME), request is not None


def seconds_until(view: Snapshot, moment: int) -> float:
    return max(0, moment - view.now) / SECOND


def sweep(change: UnitOfWork) -> Swept:
    """Applies a batch of the outbox's rows, and of each kind of timer."""
    outbox_at, *timers = _next_timers(change)
    if outbox_at > change.now:
        return _apply(change, timers)

    _, dead, outbox_at = outbox.collect(change)
    swept = _apply(change, _next_timers(change)[1:])
    more_is_due = swept.more_is_due or outbox_at < END_OF_TIME
    return Swept(dead + swept.failed, min(swept.next_at, outbox_at), more_is_due)


def run_deferred(change: UnitOfWork, next_at: int) -> Swept:
    """In place of a sweep, when none is due. A parent's end can set timers for its children."""
    return _what_is_left(change, []) if change.run_deferred() else Swept([], next_at)


def _apply(change: UnitOfWork, timers: list[int]) -> Swept:
    if min(timers) > change.now:
        return run_deferred(change, min(timers))
    failed = []
    steps = (_end_callers, _reclaim, _roll_back, _expire, _pass_on, _wake)
    for step, due_at in zip(steps, timers, strict=True):
        if due_at <= change.now:
            failed += step(change) or []
    change.run_deferred()
    return _what_is_left(change, failed)


def _what_is_left(change: UnitOfWork, failed: list[MessageRow]) -> Swept:
    next_at = min(_next_timers(change)[1:])
    more_is_due = next_at <= change.now
    if more_is_due and change.sql.spans_hosts and not _any_is_unlocked(change):
        next_at = change.now + _LEFT_TO_OTHERS
    return Swept(failed, next_at, more_is_due)


def _any_is_unlocked(change: UnitOfWork) -> bool:
    """Of the timers that are due. Sweeping again at once for the others would only spin."""
    overdue = (
        "reliq_callers WHERE expires_at <= ?",
        "reliq_wakeups WHERE 0 <= ?",
        "reliq_messages WHERE state = 'running' AND due_at <= ?",
        "reliq_transactions WHERE finished_at IS NULL AND expires_at <= ?",
        f"reliq_messages WHERE {_MORTAL} AND expires_at <= ?",
        f"reliq_messages WHERE {_TIMED} AND due_at <= ?",
    )
    probes = (f"SELECT 1 FROM {rows} LIMIT 1 FOR UPDATE SKIP LOCKED" for rows in overdue)
    return any(change.sql.value(probe, (change.now,)) for probe in probes)


def _end_callers(change: UnitOfWork) -> None:
    callers.end_lapsed(change)


def _reclaim(change: UnitOfWork) -> list[MessageRow]:
    lapsed = change.messages(LAPSED_LEASES, (change.now,))
    crash = Outcome(outcomes.FAILED, "crash", reason="its lease ran out")
    end_attempts(
        change, [(m, outcomes.CALLER_KILLED if m.lane == CALLER_ROUTE else crash) for m in lapsed]
    )
    return [message for message in lapsed if message.lane != CALLER_ROUTE]


def _roll_back(change: UnitOfWork) -> None:
    rollback.roll_back_expired(change)


def _expire(change: UnitOfWork) -> list[MessageRow]:
    expired = []
    for message in change.messages(EXPIRED, (change.now,)):
        expiry = change.policy(message).expiry(message.queued_at)
        if expiry is not None and expiry <= change.now:
            expired.append(message)
        else:  # The TTL was raised or removed since the timer was set.
            query = "UPDATE reliq_messages SET expires_at = ? WHERE id = ?"
            change.sql.run(query, (expiry, message.id))
    outcome = Outcome(outcomes.REJECTED, "expired", reason=EXPIRED_REASON)
    settle(change, [(message, outcome) for message in expired])
    return expired


def _pass_on(change: UnitOfWork) -> None:
    wakeups.catch_up(change)


def _wake(change: UnitOfWork) -> list[MessageRow]:
    due = sorted(change.messages(DUE, (change.now,)), key=lambda message: message.id)
    unacknowledged = [message for message in due if message.state == WAITING]
    unanswered = [message for message in due if message.question]
    plain = [r for r in due if r.state != WAITING and not r.question]
    change.move(plain, "due", READY, reason=None)
    waits.on_moved(change, plain)
    settle(change, [(r, Outcome(outcomes.FAILED, "ack-timeout", delay=0)) for r in unacknowledged])
    for message in unanswered:
        trouble = (
            "was not asked in time" if message.question == "open" else "did not answer in time"
        )
        policy_requests.fall_back(change, message, trouble)
    return unacknowledged + unanswered
