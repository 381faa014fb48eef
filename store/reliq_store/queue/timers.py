"""Applying whatever is overdue. There is no daemon: whoever claims or waits next does it."""

from collections.abc import Collection
from functools import cache

from reliq_store import lazy
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import CALLER_ROUTE, HOLDER_EXPIRY, MessageRow
from reliq_store.model.states import READY, WAITING
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.policy.retry import EXPIRED_REASON
from reliq_store.queue import holders, lingering
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import Snapshot, Timer, UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.queue import chores, policy_requests

_TIMED = "(state = 'scheduled' OR state = 'waiting')"
_MORTAL = "expires_at IS NOT NULL AND state <> 'running' AND state <> 'held'"
_OWN_LEASE = "state = 'running' AND due_at IS NOT NULL"
_ONE_BATCH = f"LIMIT {limits.BATCH} FOR UPDATE SKIP LOCKED"
_HOLDERS_AT_ONCE = 20
_WHILE_SUSPENDED = 10 * SECOND  # between looks at a holder's process
_LEFT_TO_OTHERS = SECOND // 20
_OPEN_REQUEST = "(SELECT 0 FROM reliq_messages WHERE policy_request = 'open' LIMIT 1)"

LAPSED_LEASES = f"{_OWN_LEASE} AND due_at <= ? ORDER BY due_at {_ONE_BATCH}"
EXPIRED = f"{_MORTAL} AND expires_at <= ? ORDER BY expires_at {_ONE_BATCH}"
DUE = f"{_TIMED} AND due_at <= ? ORDER BY due_at {_ONE_BATCH}"


class Swept(NamedTuple):
    failed: list[MessageRow]
    next_at: int  # when to sweep again; not after now if a batch was not enough
    more_is_due: bool = False


@cache
def _timers(of_features: tuple[Timer, ...]) -> tuple[Timer, ...]:
    def first(column: str, rows: str) -> str:
        """Not min(), for which PostgreSQL reads a whole index that it believes to be small."""
        return f"SELECT {column} FROM {rows} ORDER BY {column} LIMIT 1"

    return (
        *of_features,
        Timer(first("expires_at", "reliq_holders"), end_holders),
        Timer(first("due_at", f"reliq_messages WHERE {_OWN_LEASE}"), _end_leases),
        Timer(first("expires_at", f"reliq_messages WHERE {_MORTAL}"), _expire),
        Timer("SELECT 0 FROM reliq_chores LIMIT 1", lambda change: chores.do_share(change)),
        Timer(first("due_at", f"reliq_messages WHERE {_TIMED}"), _wake),
    )


@cache
def look_ahead_query(of_features: tuple[Timer, ...]) -> str:
    return f"SELECT {', '.join(f'({t.next_at})' for t in _timers(of_features))}, {_OPEN_REQUEST}"


def _due_times(view: Snapshot) -> list[int]:
    *times, _ = view.sql.rows(look_ahead_query(view.features.timers(view)))[0]
    return [END_OF_TIME if at is None else at for at in times]


def next_timer(view: Snapshot) -> int:
    return min(_due_times(view))


def look_ahead(view: Snapshot) -> tuple[int, bool]:
    """The next timer, and whether a policy request is open, for the price of one statement."""
    *times, request = view.sql.outlook(look_ahead_query(view.features.timers(view)))[0]
    return min([at for at in times if at is not None], default=END_OF_TIME), request is not None


def seconds_until(view: Snapshot, moment: int) -> float:
    return max(0, moment - view.now) / SECOND


def sweep(change: UnitOfWork) -> Swept:
    """Applies a batch of each timer that is due."""
    change.features.before_timers(change)
    times = _due_times(change)
    if min(times) > change.now:
        return run_deferred(change, min(times))
    failed, locked = [], []
    for timer, due_at in zip(_timers(change.features.timers(change)), times, strict=True):
        if due_at > change.now:
            continue
        if (ended := timer.apply(change)) is None:
            locked.append(timer)
        failed += ended or []
    change.run_deferred()
    return _what_is_left(change, failed, locked)


def run_deferred(change: UnitOfWork, next_at: int) -> Swept:
    """In place of a sweep, when none is due. A parent's end can set timers for its children."""
    return _what_is_left(change, []) if change.run_deferred() else Swept([], next_at)


def _what_is_left(
    change: UnitOfWork, failed: list[MessageRow], locked: Collection[Timer] = ()
) -> Swept:
    """Sweeping again at once for what other commits have `locked` would only spin."""
    times = _due_times(change)
    next_at = min(
        change.now + _LEFT_TO_OTHERS if timer in locked and at <= change.now else at
        for timer, at in zip(_timers(change.features.timers(change)), times, strict=True)
    )
    return Swept(failed, next_at, min(times) <= change.now)


def end_holders(change: UnitOfWork) -> list[MessageRow] | None:
    query = f"""SELECT token, expires_at FROM reliq_holders WHERE expires_at <= ?
                ORDER BY expires_at LIMIT {_HOLDERS_AT_ONCE} FOR UPDATE SKIP LOCKED"""
    failed, has_done_any = [], False
    for token, expired_at in change.sql.rows(query, (change.now,)):
        if renew := change.renewals.get(token):
            # This commit has outlasted its own lease, and may yet take work for that holder.
            renew(change)
            has_done_any = True
            continue
        if change.features.is_only_suspended(change, token):
            holders.expire(change, [token], change.now + _WHILE_SUSPENDED)
            has_done_any = True
            continue
        has_more = change.features.on_holder_lapsed(change, token, expired_at)
        claims = change.messages(f"{holders.CLAIMS} {_ONE_BATCH}", (token,))
        failed += _reclaim(change, claims)
        lingering.forget(change, token)
        is_over = has_more is False and holders.release(change, token)
        has_done_any |= bool(is_over or has_more or claims)
    return failed if has_done_any else None


def _end_leases(change: UnitOfWork) -> list[MessageRow] | None:
    """Those of `receive`, and those that a handler extended, which its holder may yet outlast."""
    due = change.messages(LAPSED_LEASES, (change.now,))
    outlast = f"""UPDATE reliq_messages SET due_at = {HOLDER_EXPIRY}
                  WHERE id = ? AND {HOLDER_EXPIRY} > ?"""
    lapsed = [m for m in due if not (m.holder and change.sql.run(outlast, (m.id, change.now)))]
    return _reclaim(change, lapsed) if due else None


def _reclaim(change: UnitOfWork, lapsed: list[MessageRow]) -> list[MessageRow]:
    crash = Outcome(outcomes.FAILED, "crash", reason="its lease ran out")
    settle(
        change, [(m, outcomes.CALLER_KILLED if m.route == CALLER_ROUTE else crash) for m in lapsed]
    )
    return [message for message in lapsed if message.route != CALLER_ROUTE]


def _expire(change: UnitOfWork) -> list[MessageRow] | None:
    due, expired = change.messages(EXPIRED, (change.now,)), []
    for message in due:
        expiry = change.policy(message).expiry(message.queued_at)
        if expiry is not None and expiry <= change.now:
            expired.append(message)
        else:  # The TTL was raised or removed since the timer was set.
            query = "UPDATE reliq_messages SET expires_at = ? WHERE id = ?"
            change.sql.run(query, (expiry, message.id))
    outcome = Outcome(outcomes.REJECTED, "expired", reason=EXPIRED_REASON)
    settle(change, [(message, outcome) for message in expired])
    return expired if due else None


def _wake(change: UnitOfWork) -> list[MessageRow] | None:
    due = sorted(change.messages(DUE, (change.now,)), key=lambda message: message.id)
    unacknowledged = [message for message in due if message.state == WAITING]
    unanswered = [message for message in due if message.policy_request]
    plain = [m for m in due if m.state != WAITING and not m.policy_request]
    change.move(plain, "due", READY, reason=None)
    settle(change, [(m, Outcome(outcomes.FAILED, "ack-timeout", delay=0)) for m in unacknowledged])
    for message in unanswered:
        was_asked = message.policy_request != "open"
        trouble = "did not answer in time" if was_asked else "was not asked in time"
        policy_requests.fall_back(change, message, trouble)
    return unacknowledged + unanswered if due else None
