"""Moving messages to another queue, as they are."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import groupby

from reliq_store.admin.batching import in_batches
from reliq_store.features.calls import callers
from reliq_store.features.locks import messages as locking
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.selectors import Batch, Selector
from reliq_store.model.states import IN_TRANSACTION, READY, RUNNING
from reliq_store.queue import admission, groups, keys, lingering, queues
from reliq_store.queue.replay import set_route
from reliq_store.reports import selection
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches, noted


def move_selected(
    database: Database,
    selector: Selector,
    to: str,
    *,
    limit: int | None = None,
    dry_run: bool = False,
    note: str | None = None,
) -> Iterator[Batch]:
    database.read(queues.refuse_if_callers, to)
    operation = noted(partial(move, to=to, staying={}), note)
    return in_batches(
        database, selector, operation, limit=limit, dry_run=dry_run, pages=in_group_order
    )


def in_group_order(database: Database, selector: Selector) -> Iterator[list[int]]:
    """Pages of ids, in which each group's members are in its order. A replay parts that from id."""
    named = set(selector.ids)
    given: set[int] = set()  # ahead of their own page
    for page in selection.pages(database, selector):
        fresh = [message for message in page if message.id not in given]
        given.difference_update(message.id for message in page)
        members = database.read(_members, selector, named, _groups_of(fresh))
        ids = [next(members[str(m.group_id)], m.id) if m.place is not None else m.id for m in fresh]
        later = [message_id for rest in members.values() for message_id in rest]
        given.update({*ids, *later}.difference(message.id for message in page))
        yield from batches(list(dict.fromkeys(ids + later)))


def _groups_of(messages: list[MessageRow]) -> list[str]:
    return list(
        {message.group_id for message in messages if message.group_id and message.place is not None}
    )


def _members(
    view: Snapshot, selector: Selector, named: set[int], group_ids: list[str]
) -> dict[str, Iterator[int]]:
    """Those that are selected, by group and in its order."""
    query = "SELECT id FROM reliq_messages WHERE group_id = ANY(?) AND place IS NOT NULL"
    rows = view.sql.rows(query, (group_ids,)) if group_ids else []
    found: dict[str, list[tuple[int, int]]] = {group_id: [] for group_id in group_ids}
    for ids in batches([n for (n,) in rows if not named or n in named]):
        for message in selection.among(view, selector, ids):
            found[str(message.group_id)].append((message.place or 0, message.id))
    return {group: (n for _, n in sorted(places)) for group, places in found.items()}


def move(
    change: UnitOfWork, messages: list[MessageRow], *, to: str, staying: dict[str, MessageRow]
) -> Batch:
    """For locked messages. Those that are there already are neither moved nor skipped.

    `staying` has each group's first member that could not be moved. It lasts from batch to batch.
    """
    queues.refuse_if_callers(change, to)
    messages = [message for message in messages if message.queue != to]
    live = callers.select(change, "expires_at > ?", change.now)
    reasons = {m.id: why for m in messages if (why := _why_not(m, live))}
    unfinished = [m for m in messages if m.id not in reasons and m.finished_at is None]
    reasons |= {r.message.id: r.reason for r in admission.screen(change, unfinished, to)}
    reasons |= _overtaking(change, messages, reasons, staying)
    moving = [message for message in messages if message.id not in reasons]
    if moving:
        for_workers = any(m.command and m.route != CALLER_ROUTE for m in moving)
        queues.ensure(change, to, has_commands=for_workers)
        for message in moving:
            if message.route == CALLER_ROUTE and not message.command:  # an item of a map
                set_route(change, message, to_caller=False)
            if message.key and message.finished_at is not None:
                _move_key_hold(change, message, to)
        _change_queue(change, moving, to)
        change.features.on_ready(
            change, to, [message.id for message in moving if message.state == READY]
        )
        members = [m for m in moving if m.group_name and m.place is not None]
        groups.join(change, sorted(members, key=lambda message: message.place or 0), to)
    return Batch([message.id for message in moving], sorted(reasons.items()))


def _why_not(message: MessageRow, live: list[callers.Caller]) -> str | None:
    if message.state == RUNNING:
        return "it is running"
    if message.state in IN_TRANSACTION:
        return f"it is in tx-{message.tx_id}"
    if message.policy_request:
        return "its policy service is deciding on it"
    has_caller = any(c.queue == message.queue and c.message_id in (None, message.id) for c in live)
    if message.route == CALLER_ROUTE and (has_caller or message.finished_at is None):
        return "the call that made it is still at work on it"
    return None


def _overtaking(
    view: Snapshot,
    messages: list[MessageRow],
    refused: Collection[int],
    staying: dict[str, MessageRow],
) -> dict[int, str]:
    """Members that would run before, or beside, an earlier one that can't go with them."""
    if not (group_ids := _groups_of(messages)):
        return {}
    ahead = {h.group_id: h.message_id for h in lingering.current(view)}
    for head in view.messages("id = ANY(?)", ([groups.head_of(view, g) for g in group_ids],)):
        if _why_not(head, []):
            ahead[head.group_id] = head.id
    reasons = {}
    for message in sorted(messages, key=lambda message: message.place or 0):
        if message.group_id is None or message.place is None:
            continue
        first = staying.get(message.group_id)
        if message.id in refused:
            staying.setdefault(message.group_id, message)
        elif first and (first.place or 0) < message.place:
            reasons[message.id] = first.id
        elif ahead.get(message.group_id, message.id) != message.id:
            reasons[message.id] = ahead[message.group_id]
    return {
        n: f"message {first} is ahead in its group, and can't move" for n, first in reasons.items()
    }


def _move_key_hold(change: UnitOfWork, message: MessageRow, to: str) -> None:
    """A hold is released in its message's queue, so one that stayed behind could never be."""
    change.sql.run(
        """INSERT INTO reliq_keys (queue, key, message_id, held_until)
           SELECT ?, key, message_id, held_until FROM reliq_keys
           WHERE queue = ? AND key = ? AND message_id = ? ON CONFLICT DO NOTHING""",
        (to, message.queue, message.key, message.id),
    )
    keys.release_key(change, message)


def _change_queue(change: UnitOfWork, messages: list[MessageRow], to: str) -> None:
    def expiry(message: MessageRow) -> int | None:
        policy = change.queue_policy(to, message.options, message.command is not None)
        return policy.expiry(message.queued_at) if message.finished_at is None else None

    for (queue, state, expires_at), alike in groupby(
        messages, lambda message: (message.queue, message.state, expiry(message))
    ):
        ids = [message.id for message in alike]
        query = "UPDATE reliq_messages SET queue = ?, expires_at = ? WHERE id = ANY(?)"
        change.sql.run(query, (to, expires_at, ids))
        change.log_messages("move", to, ids, state, from_queue=queue)
    locking.review_later(change, [message.id for message in messages if message.has_lock])
