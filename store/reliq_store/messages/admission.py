"""Letting stored messages into a queue: at a commit, a rollback or a replay."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, Unpack

from reliq_store.messages import groups, keys
from reliq_store.model.rows import Columns, MessageRow
from reliq_store.model.states import READY, SCHEDULED, State, Transition
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import UnitOfWork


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
    **columns: Unpack[Columns],
) -> None:
    """Starts a fresh TTL for each screened message, and puts it at the tail of its group."""

    def timing(message: MessageRow) -> tuple[int, int | None]:
        due_at = change.now if event == "replay" else max(change.now, message.due_at or 0)
        queue = columns.get("queue", message.queue)
        policy = change.queue_policy(queue, message.options, message.command is not None)
        return due_at, policy.expiry(change.now)

    for (due_at, expires_at), alike in groupby(messages, timing):
        state: State = SCHEDULED if due_at > change.now else READY
        columns.update({"due_at": due_at, "queued_at": change.now, "expires_at": expires_at})
        columns.update({"tx_id": None, "finished_at": None})
        change.move(list(alike), event, state, **columns)
    _join_groups(change, [message for message in messages if message.line])


def _join_groups(change: UnitOfWork, messages: Sequence[MessageRow]) -> None:
    for message in messages:
        groups.leave(change, message)
    joined = [
        groups.group_id(message.queue, message.group_name)
        if message.group_name
        else str(message.line)
        for message in messages
    ]
    for message, line, place in zip(
        messages, joined, groups.take_places(change, joined), strict=True
    ):
        change.sql.run(
            "UPDATE reliq_messages SET line = ?, place = ?, blocked = ? WHERE id = ?",
            (line, *place, message.id),
        )
