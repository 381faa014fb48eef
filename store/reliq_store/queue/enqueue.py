"""Storing new messages."""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

from reliq_store import lazy
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.rows import CALLER_ROUTE, new_token, waiting_for_parents
from reliq_store.model.states import READY, SCHEDULED, STAGED
from reliq_store.model.text import quoted
from reliq_store.model.times import micros
from reliq_store.policy.effective import Policy, find_conflict
from reliq_store.queue import bodies, keys, queues
from reliq_store.queue.drafts import Draft, Envelope
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.queue import groups

_LABEL_COLUMNS = ("key", "group_name", "ack_id", "group_id", "place", "blocked")
_PLAIN = Envelope("")[1:]  # with nothing but its queue
_body, _labels = itemgetter(0), itemgetter(1, 2, 3)  # of a draft


class Enqueued(NamedTuple):
    ids: list[int]  # one for each draft; for a duplicate, that of the message with its key
    duplicates: int


def enqueue(
    change: UnitOfWork,
    envelope: Envelope,
    chunks: Iterable[Sequence[Draft]],
    tx_id: int | None = None,
) -> Enqueued:
    """Stores the drafts; with `tx_id`, as staged messages that reserve nothing yet."""
    queue = change.find_queue(envelope.queue)
    if queue is None or queue.owner or envelope.command:
        _prepare_queue(change, envelope)
    shared = _shared_columns(change, envelope, tx_id)
    add_children = None
    if envelope.parents:
        are_ready, add_children = change.features.lock_parents(change, envelope.parents)
        if tx_id is None and not are_ready:
            shared |= {"state": SCHEDULED, **waiting_for_parents(shared["due_at"])}
    ids: list[int] = []
    stored = 0
    for drafts in chunks:
        if envelope.ack_id:
            drafts = [
                (body, key, group, ack or envelope.ack_id) for body, key, group, ack in drafts
            ]
        if any(map(any, map(_labels, drafts))):
            chunk_ids, new_ids = _store_labelled(change, drafts, shared)
        else:
            chunk_ids = new_ids = _insert(change, drafts, shared)
        ids += chunk_ids
        stored += len(new_ids)
        if envelope.command:
            change.features.on_stored(change, new_ids, envelope.command)
        if add_children:
            add_children(new_ids)
        if shared["state"] == READY and "route" not in shared:
            change.features.on_ready(change, envelope.queue, new_ids)
    return Enqueued(ids, len(ids) - stored)


def commit_alone(
    database: Database, envelope: Envelope, chunks: Iterable[Sequence[Draft]]
) -> Enqueued:
    """In a commit of its own, which for one small message writes one row."""
    done = database.commit(lambda change: enqueue(change, envelope, chunks), only_enqueues=True)
    return done.result


def _prepare_queue(change: UnitOfWork, envelope: Envelope) -> None:
    if not (envelope.is_callers or envelope.is_reply or envelope.schedule):
        queues.refuse_if_callers(change, envelope.queue)
    for_workers = envelope.command is not None and not envelope.is_callers
    queues.ensure(change, envelope.queue, has_commands=for_workers)


def _shared_columns(change: UnitOfWork, envelope: Envelope, tx_id: int | None) -> dict[str, Any]:
    command = envelope.command
    policy = change.queue_policy(envelope.queue, envelope.options, command is not None)
    if envelope.options:
        _check_options(change, envelope, policy)
    due_at = change.now + micros(envelope.delay) if envelope.at is None else envelope.at
    columns: dict[str, Any] = {
        "nonce": new_token(),
        "queue": envelope.queue,
        "state": STAGED if tx_id else SCHEDULED if due_at > change.now else READY,
        "created_at": change.now,
        "queued_at": change.now,
        "due_at": max(due_at, change.now),
    }
    if not (tx_id or policy.ttl) and envelope[1:] == _PLAIN:
        return columns
    route = command.route(change.sql.spans_hosts) if command else None
    optional = {
        "route": CALLER_ROUTE if envelope.is_callers else route,
        "priority": envelope.priority or None,
        "is_reply": 1 if envelope.is_reply else None,
        "tx_id": tx_id,
        "expires_at": None if tx_id else policy.expiry(change.now),
        "options": envelope.options,
        "headers": envelope.headers,
        "command": command.to_json() if command else None,
        "umask": envelope.umask,
        "schedule": envelope.schedule,
        "undo_of": envelope.undo_of,
    }
    return columns | {column: value for column, value in optional.items() if value is not None}


def _check_options(change: UnitOfWork, envelope: Envelope, policy: Policy) -> None:
    """Refuses a conflict that the message brings. A queue's own costs no producer its data."""
    conflict = find_conflict(policy, policy.handlers())
    inherited = change.queue_policy(envelope.queue, None, envelope.command is not None)
    if conflict and conflict != find_conflict(inherited, inherited.handlers()):
        raise InvalidInput(conflict)


def _store_labelled(
    change: UnitOfWork, drafts: Sequence[Draft], shared: dict[str, Any]
) -> tuple[Sequence[int], Sequence[int]]:
    """Returns an id for each draft, and the ids of those that were stored."""
    queue, staged = shared["queue"], shared["state"] == STAGED
    holders: dict[str, int] = {}
    fresh = drafts
    if not staged:
        holders, fresh = _without_duplicates(change, queue, drafts)
    joined = [groups.group_id(queue, group) if group else None for _, _, group, _ in fresh]
    has_place = not staged and "reason" not in shared  # One that waits for parents has none yet.
    arriving = [group_id for group_id in joined if group_id and has_place]
    places = iter(groups.take_places(change, arriving) if arriving else ())
    labels = [
        (key, group, ack_id, group_id, *(next(places) if group_id and has_place else (None, 0)))
        for (_, key, group, ack_id), group_id in zip(fresh, joined, strict=True)
    ]
    new_ids = _insert(change, fresh, shared, labels)
    if len(fresh) == len(drafts):
        return new_ids, new_ids
    unused = iter(new_ids)
    ids = []
    for _, key, _, _ in drafts:
        if key and key not in holders:
            holders[key] = next(unused)
        ids.append(holders[key] if key else next(unused))
    return ids, new_ids


def _without_duplicates(
    change: UnitOfWork, queue: str, drafts: Sequence[Draft]
) -> tuple[dict[str, int], list[Draft]]:
    wanted_keys = [key for _, key, _, _ in drafts if key]
    wanted_ack_ids = [ack_id for _, _, _, ack_id in drafts if ack_id]
    keys.reserve(change, queue, wanted_keys, wanted_ack_ids)
    holders = keys.key_holders(change, queue, wanted_keys)
    users = {a: f"message {i}" for a, i in keys.ack_id_holders(change, wanted_ack_ids).items()}
    taken = set(holders)
    fresh = []
    for draft in drafts:
        _, key, _, ack_id = draft
        if key in taken:
            continue
        if ack_id in users:
            raise Conflict(
                f"the ack id {quoted(ack_id)} is in use by {users[ack_id]}",
                remedy="acknowledge or cancel that one, or choose another",
            )
        if key:
            taken.add(key)
        if ack_id:
            users[ack_id] = "an earlier item of this input"
        fresh.append(draft)
    return holders, fresh


def _insert(
    change: UnitOfWork,
    drafts: Sequence[Draft],
    shared: dict[str, Any],
    labels: Sequence[tuple[Any, ...]] = (),
) -> Sequence[int]:
    if not drafts:
        return ()
    ids = change.sql.new_ids("reliq_messages", len(drafts))
    if sender := change.log_new(shared["queue"], ids, shared["state"], shared.get("tx_id")):
        shared = shared | {"sender": sender}
    if labels:
        rows = [(i, *label, draft[0]) for i, label, draft in zip(ids, labels, drafts, strict=True)]
        bodies.insert_with(change.sql, ("id", *_LABEL_COLUMNS), rows, shared)
    else:
        bodies.insert_with(
            change.sql, ("id",), list(zip(ids, map(_body, drafts), strict=True)), shared
        )
    return ids
