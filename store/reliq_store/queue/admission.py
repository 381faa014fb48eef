"""Letting stored messages into a queue: at a commit, a rollback or a replay."""

from collections.abc import Sequence
from itertools import groupby
from typing import Unpack

from reliq_store.model.rows import Columns, MessageRow, waiting_for_parents
from reliq_store.model.states import DEPENDENCY_FAULT, READY, SCHEDULED, State, Transition
from reliq_store.model.text import quoted
from reliq_store.queue import groups, keys
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.tuples import NamedTuple


class Refusal(NamedTuple):
    message: MessageRow
    reason: str
    is_duplicate: bool


def screen(change: UnitOfWork, messages: Sequence[MessageRow], queue: str) -> list[Refusal]:
    """Those that can't enter the queue, as another message has their key or their ack id."""
    wanted_keys = [message.key for message in messages if message.key]
    wanted_ack_ids = [message.ack_id for message in messages if message.ack_id]
    keys.reserve(change, queue, wanted_keys, wanted_ack_ids)
    key_holders = keys.key_holders(change, queue, wanted_keys)
    ack_id_holders = keys.ack_id_holders(change, wanted_ack_ids)
    refusals = []
    for message in messages:
        key, ack_id = message.key, message.ack_id
        if key and key_holders.get(key, message.id) != message.id:
            reason = f"message {key_holders[key]} has its key {quoted(key)}"
            refusals.append(Refusal(message, reason, is_duplicate=True))
        elif ack_id and ack_id_holders.setdefault(ack_id, message.id) != message.id:
            reason = f"message {ack_id_holders[ack_id]} has its ack id {quoted(ack_id)}"
            refusals.append(Refusal(message, reason, is_duplicate=False))
        elif key:
            key_holders[key] = message.id
    return refusals


def admit(
    change: UnitOfWork,
    messages: Sequence[MessageRow],
    event: Transition,
    *,
    waives_needs: bool = False,
    **columns: Unpack[Columns],
) -> None:
    """Starts a fresh TTL for each screened message, and puts it at the tail of its group.

    One whose parents are not ready waits for them first.
    """
    ids = [message.id for message in messages]
    unmet = () if waives_needs else change.features.with_unmet_parents(change, ids)

    def timing(message: MessageRow) -> tuple[int, int | None, bool]:
        not_before = message.due_at
        if event == "replay":  # One that died with a parent still has its delay to serve.
            is_revived = message.fault == DEPENDENCY_FAULT and not waives_needs
            not_before = message.earliest_at if is_revived else None
        due_at = max(change.now, not_before or 0)
        queue = columns.get("queue", message.queue)
        policy = change.queue_policy(queue, message.options, message.command is not None)
        return due_at, policy.expiry(change.now), message.id in unmet

    for (due_at, expires_at, must_wait), alike in groupby(messages, timing):
        state: State = SCHEDULED if must_wait or due_at > change.now else READY
        columns.update({"due_at": due_at, "queued_at": change.now, "expires_at": expires_at})
        columns.update({"tx_id": None, "finished_at": None})
        own = (columns | waiting_for_parents(due_at)) if must_wait else columns
        change.move(list(alike), event, state, **own)
    groups.join(change, [m for m in messages if m.group_id and m.id not in unmet])


def release(change: UnitOfWork, messages: Sequence[MessageRow]) -> None:
    """For messages whose parents are now ready. Any delay of their own still holds."""
    for due_at, alike in groupby(messages, lambda m: max(change.now, m.earliest_at or 0)):
        state: State = SCHEDULED if due_at > change.now else READY
        change.move(list(alike), "due", state, due_at=due_at, earliest_at=None, reason=None)
    groups.join(change, [message for message in messages if message.group_id])
