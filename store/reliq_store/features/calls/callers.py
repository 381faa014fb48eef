"""Callers: `retry` and `map`, which work their own messages in the foreground.

Those messages have a route that no worker serves. The caller's holder also
covers the waits between attempts. When the caller ends, or its holder lapses, they are cancelled.
A caller that keeps nothing has a temporary queue, which is then deleted with all that is in it.
"""

from reliq_store import lazy
from reliq_store.model import limits, outcomes
from reliq_store.model.errors import Conflict
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import CALLER_ROUTE, MessageRow, is_suspended
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import AT_MOST_ONCE
from reliq_store.queue import holders, queues, removal
from reliq_store.queue.holders import Holder, Process
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.history import recording, runs


class Caller(NamedTuple):
    """One row of `reliq_calls`, and from `actor` on, its holder's."""

    token: int
    queue: str
    message_id: int | None  # None: all of the queue's messages are its own
    is_temporary: int
    is_ending: int  # It is over, and a map is summed up, but some of its messages may be left.
    is_sole: int  # Nobody else may take its work, so it keeps that while it is suspended.
    actor: str
    pid: int
    pid_space: str
    guardian: int | None
    expires_at: int

    def is_gone(self) -> bool:
        return Process(self.token, self.pid, self.pid_space, self.guardian, 0).is_gone()


def select(view: Snapshot, condition: str, *parameters: object) -> list[Caller]:
    query = f"""SELECT {", ".join(Caller._fields)}
                FROM reliq_holders JOIN reliq_calls ON holder = token WHERE {condition}"""
    return [Caller(*row) for row in view.sql.rows(query, parameters)]


def register(
    change: UnitOfWork,
    holder: Holder,
    queue: str,
    message_id: int | None = None,
    *,
    is_temporary: bool,
    is_sole: bool,
) -> None:
    holder.hold(change)
    columns = ("holder", "queue", "message_id", "is_temporary", "is_sole")
    row = (holder.token, queue, message_id, int(is_temporary), int(is_sole))
    change.sql.insert("reliq_calls", columns, [row])


def is_registered(view: Snapshot, token: int) -> bool:
    query = "SELECT 1 FROM reliq_calls WHERE holder = ? AND is_ending = 0"
    return bool(view.sql.value(query, (token,)))


def is_only_suspended(view: Snapshot, token: int) -> bool:
    sole = select(view, "token = ? AND is_sole = 1 AND is_ending = 0", token)
    return any(is_suspended(caller.pid, caller.pid_space) for caller in sole)


def require(change: UnitOfWork, holder: Holder) -> None:
    """Keeps the call's lease, or raises if a sweep has ended the call."""
    holder.hold(change)
    if not is_registered(change, holder.token):
        raise Conflict(
            "this call was suspended or cut off past its lease, so its work was cancelled",
            remedy="call it again; --lease allows longer",
        )


def end(change: UnitOfWork, token: int, reason: str | None = "its caller ended") -> bool:
    """True if there is more to do, in another commit. Any sweep would do that too."""
    outcome = Outcome(outcomes.WITHDRAWN, reason=reason)
    return any(_wind_up(change, c, outcome) for c in select(change, "token = ? FOR UPDATE", token))


def begin_ending(change: UnitOfWork, token: int) -> bool:
    """False if it has begun to end already, or has ended."""
    query = "UPDATE reliq_calls SET is_ending = 1 WHERE holder = ? AND is_ending = 0"
    return bool(change.sql.run(query, (token,)))


def expire_exited(change: UnitOfWork) -> None:
    """Those that are known to be gone, so that calling again need not wait out their lease."""
    waiting = select(change, "expires_at > 0")
    if gone := [caller.token for caller in waiting if caller.is_gone()]:
        holders.expire(change, gone)


def is_live(caller: Caller, now: int) -> bool:
    return caller.expires_at > now and not caller.is_gone()


def may_resume(message: MessageRow, policy: Policy) -> bool:
    """Under the new call's policy. Calling again is often automatic, so it is no `--force`."""
    return not (message.attempts and policy.delivery == AT_MOST_ONCE)


def _wind_up(change: UnitOfWork, caller: Caller, outcome: Outcome) -> bool:
    """One batch of it. True if there is more."""
    if caller.is_temporary or caller.message_id is None:
        ids = queues.ids_in(change, caller.queue, queues.UNFINISHED, limits.BATCH)
        own = change.locked(ids)
    else:
        ids = [caller.message_id]
        own = [message for message in change.locked(ids) if message.route == CALLER_ROUTE]
    settle(change, [(message, outcome) for message in own if message.finished_at is None])
    if caller.message_id is None and not caller.is_ending:
        _record_cut_short(change, caller, outcome.reason)
    has_more = len(ids) == limits.BATCH
    if caller.is_temporary:
        change.run_deferred()
        finished = queues.ids_in(change, caller.queue, queues.FINISHED, limits.BATCH)
        removal.remove(change, [message.id for message in change.locked(finished)])
        has_more |= len(finished) == limits.BATCH
    if has_more:
        begin_ending(change, caller.token)
        holders.expire(change, [caller.token])
        return True
    if caller.is_temporary:
        queues.drop(change, caller.queue)
    change.sql.run("DELETE FROM reliq_calls WHERE holder = ?", (caller.token,))
    holders.release(change, caller.token)
    change.sql.notify()
    return False


def _record_cut_short(change: UnitOfWork, caller: Caller, reason: str | None) -> None:
    """For a map that did not live to sum itself up."""
    if label := change.queue_policy(caller.queue).label:
        facts = recording.as_facts(caller.actor, None, 0, None)
        recording.record(change, label, runs.Run(change.now, "cancelled", detail=reason), facts)


def has_step_maps(view: Snapshot, script_id: int) -> bool:
    query = "SELECT 1 FROM reliq_maps WHERE script_id = ? LIMIT 1"
    return bool(view.sql.value(query, (script_id,)))
