"""Callers: `retry` and `map`, which work their own messages in the foreground.

Those messages have a route that no worker serves. The caller holds a lease of its own, which also
covers the waits between attempts. When the caller ends, or that lease does, they are cancelled.
A caller that keeps nothing has a temporary queue, which is then deleted with all that is in it.
"""

import os
from typing import NamedTuple

from reliq_store.features.transactions.attempts import end_attempts
from reliq_store.model import limits, outcomes
from reliq_store.model.errors import Conflict
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import CALLER_ROUTE, MessageRow, has_exited, pid_space, this_host
from reliq_store.model.times import micros
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import AT_MOST_ONCE
from reliq_store.queue import queues, removal
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

_UNFINISHED = ("state = 'running'", queues.CLAIMABLE, queues.PARKED)
_FINISHED = (queues.RETAINED, "state = 'dead'")


class Caller(NamedTuple):
    """One row of `reliq_callers`."""

    token: int
    queue: str
    message_id: int | None  # None: all of the queue's messages are its own
    is_temporary: int
    actor: str
    pid: int
    pid_space: str  # where that pid has its meaning
    expires_at: int  # 0 once it has ended


def select(view: Snapshot, condition: str, *parameters: object) -> list[Caller]:
    query = f"SELECT {', '.join(Caller._fields)} FROM reliq_callers WHERE {condition}"
    return [Caller(*row) for row in view.sql.rows(query, parameters)]


def register(
    change: UnitOfWork,
    token: int,
    lease: float,
    queue: str,
    message_id: int | None = None,
    *,
    is_temporary: bool,
) -> None:
    process = (change.actor, os.getpid(), pid_space())
    caller = Caller(
        token, queue, message_id, int(is_temporary), *process, change.now + micros(lease)
    )
    change.sql.insert("reliq_callers", Caller._fields, [caller])


def renew(change: UnitOfWork, token: int, lease: float) -> None:
    query = "UPDATE reliq_callers SET expires_at = ? WHERE token = ? AND expires_at > 0"
    if not change.sql.run(query, (change.now + micros(lease), token)):
        raise Conflict(
            "this call was suspended or cut off past its lease, so its work was cancelled",
            remedy="call it again; --lease allows longer",
        )


def end(change: UnitOfWork, token: int, reason: str = "its caller ended") -> bool:
    """True if there is more to do, in another commit. Any sweep would do that too."""
    outcome = Outcome(outcomes.WITHDRAWN, reason=reason)
    return any(_wind_up(change, c, outcome) for c in select(change, "token = ? FOR UPDATE", token))


def end_lapsed(change: UnitOfWork) -> None:
    for caller in select(change, "expires_at <= ? LIMIT 10 FOR UPDATE SKIP LOCKED", change.now):
        _wind_up(change, caller, outcomes.CALLER_KILLED)


def expire_exited(change: UnitOfWork) -> None:
    """Those that are known to be gone, so that calling again need not wait out their lease."""
    if gone := [c.token for c in select(change, "expires_at > 0") if is_known_gone(c)]:
        change.sql.run("UPDATE reliq_callers SET expires_at = 0 WHERE token = ANY(?)", (gone,))


def is_known_gone(caller: Caller) -> bool:
    return caller.pid_space == pid_space() and has_exited(this_host(), caller.pid)


def is_live(caller: Caller, now: int) -> bool:
    return caller.expires_at > now and not is_known_gone(caller)


def released_maps(view: Snapshot) -> list[str]:
    """The queues of maps that were kept for a step, which `step_rows.release_call` has let go."""
    query = "SELECT queue FROM reliq_maps WHERE succeeded_at = 1"
    return [queue for (queue,) in view.sql.rows(query)]


def may_resume(message: MessageRow, policy: Policy) -> bool:
    """Under the new call's policy. Calling again is often automatic, so it is no `--force`."""
    return not (message.attempts and policy.delivery == AT_MOST_ONCE)


def _wind_up(change: UnitOfWork, caller: Caller, outcome: Outcome) -> bool:
    """One batch of it. True if there is more."""
    if caller.is_temporary or caller.message_id is None:
        unfinished = _in_queue(change, caller.queue, _UNFINISHED)
    else:
        own = change.locked([caller.message_id])
        unfinished = [m for m in own if m.finished_at is None and m.lane == CALLER_ROUTE]
    end_attempts(change, [(message, outcome) for message in unfinished])
    has_more = len(unfinished) == limits.BATCH
    if caller.is_temporary:
        change.run_deferred()
        finished = _in_queue(change, caller.queue, _FINISHED)
        removal.remove(change, [message.id for message in finished])
        has_more |= len(finished) == limits.BATCH
    if has_more:
        change.sql.run("UPDATE reliq_callers SET expires_at = 0 WHERE token = ?", (caller.token,))
        return True
    if caller.is_temporary:
        queues.drop(change, caller.queue)
    change.sql.run("DELETE FROM reliq_callers WHERE token = ?", (caller.token,))
    change.sql.notify()
    return False


def _in_queue(change: UnitOfWork, queue: str, indexed: tuple[str, ...]) -> list[MessageRow]:
    found: list[MessageRow] = []
    for condition in indexed:
        room = limits.BATCH - len(found)
        found += change.messages(f"{condition} AND queue = ? LIMIT ? FOR UPDATE", (queue, room))
    return found
