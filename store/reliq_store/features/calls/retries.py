"""The commits of a `retry`: one message, which its caller attempts until it finishes."""

import json
from collections.abc import Sequence
from typing import Literal

from reliq_store import lazy
from reliq_store.features.calls import callers
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import CALLER_ROUTE, LOCKS_IN_USE, MessageRow, new_token
from reliq_store.model.states import DEAD, DONE, FINISHED, QUEUED, READY, RUNNING, SCHEDULED
from reliq_store.model.text import quoted, to_json
from reliq_store.policy.settings import Settings
from reliq_store.queue import bodies, leases, queues, timers
from reliq_store.queue.claim import Claim, Claimant, claim
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.holders import Holder
from reliq_store.queue.settle import settle
from reliq_store.queue.throttling import Throttle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.alerts import events, unusual
    from reliq_store.features.calls import expiry, remembered
    from reliq_store.features.history import failures, reports
    from reliq_store.features.locks import order
    from reliq_store.features.steps import step_rows, superseding, undos
    from reliq_store.features.variables import needs
    from reliq_store.model import fingerprints
    from reliq_store.queue import replay

KEPT_QUEUE = "retry/calls"  # for what is kept, unless the call names a queue
_OWN_DEFAULTS = {"retries": 3, "interval": 1.0}


class RetryRequest(NamedTuple):
    holder: Holder
    envelope: Envelope
    stdin: bytes
    is_kept: bool
    name: str | None = None
    fresh: bool = False
    from_step: str | None = None
    has_lock: bool = False
    out_of_order: bool = False
    work: "fingerprints.Fingerprint | None" = None  # with a name
    assume_same: bool = False
    keep_for: int | None = None  # in place of its queue's --keep
    is_told: bool = False  # Giving up posts a notice.
    stdout_is_log: bool = False
    inputs: Sequence[str] = ()  # the patterns of --input

    @property
    def is_sole(self) -> bool:
        """No later call can take it by its name, and none is waiting for its place or its lock."""
        if self.has_lock:
            return False
        return not self.is_kept or (self.name is None and self.envelope.queue == KEPT_QUEUE)


class Progress(NamedTuple):
    """Where a call stands after a commit."""

    message: MessageRow
    claim: Claim | None = None
    idle_seconds: float = 0  # until it is worth looking again
    throttle: Throttle | None = None
    has_lost_undos: bool = False
    notices: Sequence[int] = ()  # for the caller to send
    changes: "Sequence[failures.Change]" = ()  # since its job's last success, if it gave up
    failed_step: str | None = None  # of a script that has succeeded all the same


class Start(NamedTuple):
    how: Literal["started", "resumed", "elsewhere", "done"]
    progress: Progress
    holder: str | None = None  # who has it, if it is elsewhere
    ttl: float | None = None
    remark: str | None = None


def own_queue(token: int) -> str:
    """For a call that is not kept."""
    return f"retry/{token:016x}"[:18]


def with_ttl(request: RetryRequest, seconds: float) -> RetryRequest:
    options = json.loads(request.envelope.options or "{}") | {"ttl": round(seconds, 3)}
    return request._replace(envelope=request.envelope._replace(options=to_json(options)))


def find(view: Snapshot, name: str, locking: str = "") -> MessageRow | None:
    return next(iter(view.messages(f"name = ? {locking}", (f"retry {name}",))), None)


def start(change: UnitOfWork, request: RetryRequest) -> Start:
    if not request.is_kept:
        change.sql.erase_deleted()  # Its arguments may hold secrets.
    else:
        queues.refuse_if_callers(change, request.envelope.queue)
    callers.expire_exited(change)
    wake_at = timers.sweep(change).next_at
    earlier = why_afresh = remark = None
    if request.name is not None:
        change.sql.lock([f"name retry {request.name}"])
        earlier = find(change, request.name, "FOR UPDATE")
    if earlier:
        if holder := _holder(change, earlier):
            return Start(
                "elsewhere", Progress(earlier, None, timers.seconds_until(change, wake_at)), holder
            )
        request = request._replace(fresh=request.fresh or remembered.has_expired(change, earlier))
        is_skipped = earlier.state == DONE and not request.fresh and request.from_step is None
        why_afresh = _why_afresh(change, earlier, request, is_skipped=is_skipped)
        if why_afresh:
            request, remark = (
                _afresh(change, earlier, request),
                f"it starts afresh, as {why_afresh}",
            )
        elif is_skipped:
            remembered.note_inputs(change, earlier.id, request.work)
            done = Progress(earlier, failed_step=_failed_step(change, earlier))
            overtaken = LOCKS_IN_USE in change.sql.meta and order.why_overtaken(change, earlier)
            return Start("done", done, remark=overtaken or None)
        elif request.work and not request.fresh:
            remark = remembered.other_call(change, earlier, request.work)
        elif earlier.state != DONE and undos.has_any(change, earlier.id):
            remark = "its earlier steps were not undone, and their undos are now forgotten"
    envelope = _with_policy(change, request)
    if earlier:
        message_id = _resume(change, earlier, envelope, request)
    elif request.from_step is not None:
        cause = f"{quoted(request.name)} has not run, so it has no step {quoted(request.from_step)}"
        raise Conflict(cause, remedy="drop --from-step")
    else:
        (message_id,), _ = enqueue(change, envelope, [[(request.stdin, None, None, None)]])
    if request.name is not None:
        query = "UPDATE reliq_messages SET name = ?, fingerprint = ?, keep_for = ? WHERE id = ?"
        work = request.work and request.work.to_json()
        change.sql.run(query, (f"retry {request.name}", work, request.keep_for, message_id))
        expiry.remove_names(change, envelope.queue)
    callers.register(
        change,
        request.holder,
        envelope.queue,
        message_id,
        is_temporary=not request.is_kept,
        is_sole=request.is_sole,
    )
    is_resumed = earlier and not (request.fresh or why_afresh)
    how: Literal["started", "resumed"] = "resumed" if is_resumed else "started"
    message = change.message(message_id)
    progress = _try_claim(change, request, message, wake_at)
    return Start(how, progress, ttl=change.policy(message).ttl, remark=remark)


def _why_afresh(
    view: Snapshot, earlier: MessageRow, request: RetryRequest, *, is_skipped: bool
) -> str | None:
    if request.fresh or request.work is None:
        return None
    policy = view.queue_policy(request.envelope.queue, request.envelope.options, True)
    return remembered.new_input(
        view,
        earlier,
        request.work,
        is_skipped=is_skipped,
        assume_same=request.assume_same,
        at_most_once=not callers.may_resume(earlier, policy),
    )


def _afresh(change: UnitOfWork, earlier: MessageRow, request: RetryRequest) -> RetryRequest:
    """The steps of a script that failed keep their undos."""
    if earlier.state == DONE:
        return request._replace(fresh=True, from_step=None)
    superseding.everything(change, earlier.id)
    return request._replace(out_of_order=True)


def _holder(change: UnitOfWork, message: MessageRow) -> str | None:
    for caller in callers.select(change, "message_id = ?", message.id):
        return caller.actor
    return None if message.state in (*QUEUED, *FINISHED) else message.actor


def _with_policy(change: UnitOfWork, request: RetryRequest) -> Envelope:
    """The call's options win over the queue's, those over `retry`'s, and those over the store's."""
    envelope = request.envelope
    given: Settings = json.loads(envelope.options or "{}")
    queue = change.queue(envelope.queue).settings if request.is_kept else "{}"
    options = own_defaults(json.loads(queue) | given) | given
    if not request.is_kept:  # It has them all, for `queue list` to show.
        queues.create_owned(change, envelope.queue, "retry", options)
    return envelope._replace(options=to_json(options), is_callers=True)


def own_defaults(chosen: Settings) -> Settings:
    own = {name: value for name, value in _OWN_DEFAULTS.items() if name not in chosen}
    if "delays" in chosen:  # An interval of the message's own would turn them off.
        own.pop("interval", None)
    return own


def _resume(
    change: UnitOfWork, message: MessageRow, envelope: Envelope, request: RetryRequest
) -> int:
    stdin, fresh, from_step = request.stdin, request.fresh, request.from_step
    policy = change.queue_policy(envelope.queue, envelope.options, True)
    if not (fresh or from_step or callers.may_resume(message, policy)):
        raise Conflict(
            f"message {message.id} is at-most-once and may have run",
            remedy="--delivery at-least-once runs it again",
        )
    if message.finished_at is None:  # It was replayed, and no worker has taken it yet.
        settle(change, [(message, Outcome(outcomes.WITHDRAWN, reason="a call took it back"))])
    former = change.policy(message)
    if former.lock and (former.lock, former.lock_slots) != (policy.lock, policy.lock_slots):
        order.keep_former_lock(change, message)
    assert envelope.command
    needs.set_command(change, message.id, envelope.command)
    query = "UPDATE reliq_messages SET options = ?, umask = ? WHERE id = ?"
    change.sql.run(query, (envelope.options, envelope.umask, message.id))
    bodies.replace(change.sql, message.id, stdin)
    found = change.locked([message.id])
    resumed = replay.replay(
        change,
        found,
        force=True,
        to=envelope.queue,
        by_caller=True,
        fresh=fresh,
        from_step=from_step,
        out_of_order=request.out_of_order,
    )
    for _, reason in resumed.skipped:
        raise Conflict(f"message {message.id} can't go on: {reason}")
    return message.id


def advance(change: UnitOfWork, request: RetryRequest, message_id: int) -> Progress:
    """Between attempts: keeps the caller's lease, and claims the message if it can start."""
    callers.require(change, request.holder)
    message = change.message(message_id, "FOR UPDATE")
    if message.state == RUNNING and not is_over(message):  # by a commit whose answer was lost
        settle(change, [(message, Outcome(outcomes.UNSTARTED))])
    wake_at = timers.sweep(change).next_at
    return _try_claim(change, request, change.message(message_id, "FOR UPDATE"), wake_at)


def _try_claim(
    change: UnitOfWork, request: RetryRequest, message: MessageRow, wake_at: int
) -> Progress:
    throttle = None
    if message.state == READY and not change.policy_requests:
        claimant = Claimant(new_token(), request.holder.token, only=[message.id], is_caller=True)
        claimed = claim(change, message.queue, claimant, 1)
        for (first,) in claimed.batches:
            return Progress(first.message, first)
        message, throttle = change.message(message.id), claimed.throttle
    elif message.state == READY:  # The requests are made first, as a lease would be running.
        wake_at = change.now
    times = [wake_at, message.expires_at, throttle and throttle.until]
    times += [message.due_at] if message.state != READY else []
    idle_seconds = timers.seconds_until(change, min(at for at in times if at))
    return _concluded(change, request, Progress(message, None, idle_seconds, throttle))


def finish(change: UnitOfWork, request: RetryRequest, claimed: Claim, outcome: Outcome) -> Progress:
    """Records how an attempt ended."""
    reported = leases.report(change, [(claimed.message, outcome)])
    if not reported:
        callers.require(change, request.holder)  # It says why the message is gone.
        raise Conflict(f"message {claimed.message.id} was pruned while it ran")
    ((message, _),) = reported
    is_timed = message.state == SCHEDULED and not message.policy_request and message.expires_at
    if is_timed and (message.due_at or 0) >= (message.expires_at or 0):
        reason = "its TTL would run out before the next attempt"
        settle(change, [(message, Outcome(outcomes.REJECTED, "expired", reason=reason))])
    # A later attempt may be that of another call, which took the name when this one's lease ended.
    if not is_over(message) or message.attempts != claimed.message.attempts:
        callers.require(change, request.holder)
    return _concluded(change, request, Progress(message))


def _concluded(change: UnitOfWork, request: RetryRequest, progress: Progress) -> Progress:
    is_news = request.is_told and progress.message.state in (DONE, DEAD)
    # It is no longer registered if this repeats a commit whose answer was lost.
    if is_news and callers.is_registered(change, request.holder.token):
        progress = _told(change, request, progress)
    if progress.message.state == DONE:
        progress = progress._replace(failed_step=_failed_step(change, progress.message))
    if is_over(progress.message):
        return progress._replace(has_lost_undos=end(change, request, progress.message))
    return progress


def _failed_step(view: Snapshot, message: MessageRow) -> str | None:
    """A pipe, or a shell without `set -e`, hides a step's status from its script."""
    query = """SELECT name FROM reliq_steps WHERE message_id = ? AND state <> 'done' AND attempt = ?
               AND state || '' = 'failed' AND kind IN ('step', 'map') AND parent + 0 = 0
               ORDER BY position LIMIT 1"""
    name: str | None = view.sql.value(query, (message.id, message.attempts))
    return name


def _told(change: UnitOfWork, request: RetryRequest, progress: Progress) -> Progress:
    message = progress.message
    policy = change.policy(message)
    if policy.label:
        change.run_deferred()  # This records the run.
    if policy.label and message.state == DEAD:
        progress = progress._replace(changes=reports.since_last_success(change, message))
    posted = []
    if policy.notify and message.state == DEAD:
        is_log = request.stdout_is_log
        posted = events.post_retry(change, message, is_kept=request.is_kept, is_log=is_log)
    elif policy.notify and policy.label:
        posted = unusual.post(change, policy.label, message.queue, policy.notify, is_callers=True)
    return progress._replace(notices=posted)


def end(
    change: UnitOfWork, request: RetryRequest, message: MessageRow, reason: str = "its caller ended"
) -> bool:
    """Ends the call. True if a script that did not succeed goes with it, and so do its undos."""
    is_settled = message.state == DONE or (
        message.state == DEAD and change.policy(message).undo_on_death
    )
    with_undo = "message_id = ? AND undo IS NOT NULL LIMIT 1"
    is_lost = not (request.is_kept or is_settled) and step_rows.select(
        change, with_undo, message.id
    )
    callers.end(change, request.holder.token, reason)
    return bool(is_lost)


def is_over(message: MessageRow) -> bool:
    """For its caller. One that was replayed in the meantime belongs to a worker."""
    return message.state in FINISHED or message.route != CALLER_ROUTE


def is_held_elsewhere(view: Snapshot, message_id: int) -> bool:
    """Whether a call or a worker is at work on it, as far as can be told without a sweep."""
    for caller in callers.select(view, "message_id = ?", message_id):
        return callers.is_live(caller, view.now)
    return any(
        message.state not in (*QUEUED, *FINISHED) and (message.due_at or view.now + 1) > view.now
        for message in view.messages("id = ?", (message_id,))
    )
