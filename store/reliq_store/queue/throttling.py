"""What keeps a queue from starting work: a pause, a downtime window, or a limit."""

from reliq_store import lazy
from reliq_store.model.times import END_OF_TIME, SECOND, micros
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import seconds_between_starts
from reliq_store.queue import lingering, queues
from reliq_store.queue.lingering import Lingering
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.model import dates

# Starts may make up for this much lost time. Otherwise each commit could start only one message.
_CATCH_UP = SECOND // 100
_CLOCK_STEP = 60 * SECOND


class Throttle(NamedTuple):
    why: str
    until: int | None = None
    is_limit: bool = False  # it gives way as work goes on, so a drain waits for it


def is_limited(policy: Policy) -> bool:
    """Whether claims depend on other workers' claims, and so must take the queue's lock."""
    return bool(policy.concurrency or policy.rate or policy.breaker)


def allowance(view: Snapshot, name: str, wanted: int) -> tuple[int, Throttle | None]:
    """How many of `wanted` may start now, and if that is fewer, why."""
    policy, now = view.queue_policy(name), view.now
    if paused_until := queues.paused_until(view.queue(name), now):
        if paused_until == END_OF_TIME:
            return 0, Throttle("its queue is paused; it runs after reliq queue resume")
        return 0, Throttle(
            f"its queue is paused; it resumes {dates.when(paused_until, now)}", paused_until
        )
    if (uptime := policy.next_uptime(now)) > now:
        return 0, Throttle(
            f"its queue is in a downtime window that ends {dates.when(uptime, now)}", uptime
        )
    throttle = None
    if limit := policy.concurrency:
        running, held = _in_progress(view, name)
        if (room := limit - running - held) < wanted:
            why = f"its queue is at its concurrency limit of {limit}; it waits for a slot"
            # A lease must end, but a transaction may hold its messages for ever.
            wanted, throttle = max(room, 0), Throttle(why, is_limit=held < limit)
    if policy.rate and wanted:
        next_start, spacing = _next_start(view, name, policy.rate)
        if (room := max(0, (now - next_start) // spacing + 1)) < wanted:
            until = next_start + room * spacing
            starts = dates.when(until, now)
            why = f"its queue's rate limit is {policy.rate}; the next start is {starts}"
            wanted, throttle = room, Throttle(why, until, is_limit=True)
    return wanted, throttle


def behind(handler: Lingering) -> Throttle:
    why = f"it waits for the handler of message {handler.message_id} to exit"
    return Throttle(why, is_limit=True)


def count_starts(change: UnitOfWork, name: str, starts: int) -> None:
    if starts and (rate := change.queue_policy(name).rate):
        next_start, spacing = _next_start(change, name, rate)
        change.sql.run(
            "UPDATE reliq_queues SET next_start_at = ? WHERE name = ?",
            (next_start + starts * spacing, name),
        )


def _next_start(view: Snapshot, name: str, rate: str) -> tuple[int, int]:
    spacing = max(1, micros(seconds_between_starts(rate)))
    stored = view.sql.value("SELECT next_start_at FROM reliq_queues WHERE name = ?", (name,))
    is_stale = stored is None or stored < view.now - _CATCH_UP
    if is_stale or stored > view.now + spacing + _CLOCK_STEP:
        return view.now - (_CATCH_UP if stored and spacing < _CATCH_UP else 0), spacing
    return stored, spacing


def _in_progress(view: Snapshot, name: str) -> tuple[int, int]:
    query = """SELECT (SELECT count(*) FROM reliq_messages WHERE state = 'running' AND queue = ?),
                      (SELECT count(*) FROM reliq_messages WHERE state = 'held' AND queue = ?)"""
    ((running, held),) = view.sql.rows(query, (name, name))
    return running + sum(each.queue == name for each in lingering.current(view)), held
