"""Letting stored messages into a queue: at a commit, a rollback or a replay."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from reliq_store.messages import groups as lines
from reliq_store.messages import keys
from reliq_store.model.rows import Record
from reliq_store.model.states import READY, SCHEDULED
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Change


class Refusal(NamedTuple):
    record: Record
    reason: str
    is_duplicate: bool


def screen(change: Change, records: Sequence[Record], queue: str) -> list[Refusal]:
    """Those that can't enter the queue, as another message has their key or their ack id."""
    wanted_keys = [record.key for record in records if record.key]
    wanted_ack_ids = [record.ack_id for record in records if record.ack_id]
    keys.reserve(change, queue, wanted_keys, wanted_ack_ids)
    key_holders = keys.key_holders(change, queue, wanted_keys)
    ack_id_holders = keys.ack_id_holders(change, wanted_ack_ids)
    refusals = []
    for record in records:
        key, ack_id = record.key, record.ack_id
        if key and key_holders.get(key, record.id) != record.id:
            reason = f"message {key_holders[key]} has its key {quoted(key)}"
            refusals.append(Refusal(record, reason, is_duplicate=True))
        elif ack_id and ack_id_holders.setdefault(ack_id, record.id) != record.id:
            reason = f"message {ack_id_holders[ack_id]} has its ack id {quoted(ack_id)}"
            refusals.append(Refusal(record, reason, is_duplicate=False))
        elif key:
            key_holders[key] = record.id
    return refusals


def admit(change: Change, records: Sequence[Record], event: str, **columns: Any) -> None:
    """Starts a fresh TTL for each screened record, and puts it at the tail of its line."""

    def timing(record: Record) -> tuple[int, int | None]:
        due_at = change.now if event == "replay" else max(change.now, record.due_at or 0)
        queue = columns.get("queue", record.queue)
        policy = change.queue_policy(queue, record.options, record.command is not None)
        return due_at, policy.expiry(change.now)

    for (due_at, expires_at), alike in groupby(records, timing):
        state = SCHEDULED if due_at > change.now else READY
        times = {"due_at": due_at, "queued_at": change.now, "expires_at": expires_at}
        change.move(
            list(alike), event, state, None, tx_id=None, finished_at=None, **times, **columns
        )
    _join_lines(change, [record for record in records if record.line])


def _join_lines(change: Change, records: Sequence[Record]) -> None:
    change.shortened_lines.update(r.line for r in records if r.line and r.place is not None)
    joined = [
        lines.of_group(record.queue, record.group_name) if record.group_name else str(record.line)
        for record in records
    ]
    for record, line, place in zip(records, joined, lines.take_places(change, joined), strict=True):
        change.sql.run(
            "UPDATE reliq_messages SET line = ?, place = ?, blocked = ? WHERE id = ?",
            (line, *place, record.id),
        )
