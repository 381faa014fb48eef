"""Notices as messages: one for each URL, posted in the commit that gives cause for it.

They have a queue of their own, so they are claimed, retried, shown and pruned like any others.
"""

import json
from collections.abc import Collection, Sequence
from zlib import crc32

from reliq_store.features.alerts.wording import Notice
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import NOTICES, MessageRow, new_token
from reliq_store.model.states import READY, SCHEDULED
from reliq_store.model.text import to_json
from reliq_store.policy.handlers import NOTIFIER
from reliq_store.queue import holders, leases, removal
from reliq_store.queue.claim import Claim, Claimant, claim
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.holders import Holder
from reliq_store.queue.leases import Ending
from reliq_store.queue.queues import CLAIMABLE, PARKED
from reliq_store.queue.settle import interrupt, settle
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot, UnitOfWork, batches

SENDING_SECONDS = 30
_LEFT_TO_CALLER_SECONDS = 10
_SET_FOR = "reliq-notify-of"
_AT_ONCE = 8  # Each is a process that loads Apprise.
_REDIRECTED = Outcome(outcomes.WITHDRAWN, reason="its URL was replaced")
_SETTINGS = {
    "handler": list(NOTIFIER),
    "concurrency": _AT_ONCE,
    "timeout": SENDING_SECONDS,
    "interval": 5,
    "max_interval": 300,
    "retries": 1000,  # which last for over three days
}


def post(
    change: UnitOfWork,
    queue: str,
    urls: Sequence[str],
    notice: Notice,
    *,
    in_order_of: str | None = None,
    is_callers: bool = False,
) -> list[int]:
    """Tells of something in `queue`.

    A URL gets those that are `in_order_of` one thing in order, though some be retried.
    Workers leave a caller a while to send its own, as it alone may have the variable with a URL.
    """
    if not urls:
        return []
    if not change.queue(NOTICES).owner:
        change.sql.run(
            """INSERT INTO reliq_queues (name, owner, settings) VALUES (?, 'notify', ?)
               ON CONFLICT (name) DO UPDATE SET owner = 'notify', settings = excluded.settings""",
            (NOTICES, to_json(_SETTINGS)),
        )
        change.forget_queues()
    body, ids = json.dumps(notice._asdict(), ensure_ascii=False).encode(), []
    for url in dict.fromkeys(urls):
        options, delay = to_json({"notify": [url]}), _LEFT_TO_CALLER_SECONDS * is_callers
        headers = to_json({_SET_FOR: _set_for(change, queue, url)})
        envelope = Envelope(NOTICES, delay=delay, headers=headers, options=options, is_reply=True)
        group = in_order_of and f"{in_order_of} {crc32(url.encode()) % 10_000}"
        ids += enqueue(change, envelope, [[(body, None, group, None)]]).ids
    change.sql.notify()  # Every worker sends them, whichever queues it listens for.
    return ids


def _set_for(view: Snapshot, queue: str, url: str) -> str:
    """Whose setting the URL is: the queue's, the defaults', or else a message's."""
    if url not in view.queue_policy(queue).notify:
        return "message"
    return _level(queue if "notify" in json.loads(view.queue(queue).settings) else DEFAULTS)


def _level(queue: str) -> str:
    return "defaults" if queue == DEFAULTS else f"queue {queue}"


def unsent(view: Snapshot) -> list[MessageRow]:
    """Oldest first, with those that are dead."""
    indexed = (CLAIMABLE, PARKED, "blocked = 1", "state = 'running'", "state = 'dead'")
    found = {
        m.id: m for where in indexed for m in view.messages(f"{where} AND queue = ?", (NOTICES,))
    }
    return [found[message_id] for message_id in sorted(found)]


def redirect(change: UnitOfWork, queue: str, added: Sequence[str]) -> None:
    """The queue or the defaults have new URLs. Those get what is unsent to any lost one."""
    kept = change.queue_policy(queue).notify
    ids = [
        message.id
        for message in unsent(change)
        if message.header_values().get(_SET_FOR) == _level(queue)
        and change.policy(message).notify[0] not in kept
    ]
    reposted = set()
    for batch in batches(ids):
        stale = [message for message in change.locked(batch) if message.finished_at is None]
        interrupt(change, [(message, _REDIRECTED) for message in stale])
        bodies = change.bodies(batch)
        for message in stale:
            order = message.group_name and message.group_name.rpartition(" ")[0]
            if (one := (message.created_at, bodies[message.id])) not in reposted:
                reposted.add(one)  # It may have been posted for several URLs that are now gone.
                post(change, queue, added, Notice(**json.loads(one[1])), in_order_of=order)


def untried(change: UnitOfWork) -> list[int]:
    query = f"""SELECT id FROM reliq_messages WHERE {CLAIMABLE} AND queue = ? AND attempts = 0
                ORDER BY id DESC LIMIT {_AT_ONCE}"""
    return [message_id for (message_id,) in change.sql.rows(query, (NOTICES,))]


def take(change: UnitOfWork, holder: Holder, ids: Collection[int]) -> list[Claim]:
    """For a call that sends them itself: those that can start now."""
    left = [m for m in change.locked(list(ids)) if m.state == SCHEDULED and not m.attempts]
    change.move(left, "due", READY, due_at=change.now)
    claimant = Claimant(new_token(), holder.token, only=ids)
    claims = [first for (first,) in claim(change, NOTICES, claimant, _AT_ONCE).batches]
    if claims:
        holder.hold(change)
    return claims


def report(change: UnitOfWork, holder: Holder, endings: Sequence[Ending]) -> None:
    leases.report(change, endings)
    holders.release(change, holder.token)


def discard(change: UnitOfWork, ids: list[int]) -> None:
    """For those of a test, which nobody is to retry."""
    # If the commit that posted them failed, other messages may have their ids.
    own = [message for message in change.locked(ids) if message.queue == NOTICES]
    settle(change, [(m, Outcome(outcomes.WITHDRAWN)) for m in own if m.finished_at is None])
    change.run_deferred()
    removal.remove(change, [message.id for message in own])
