"""A message, as the Python interface hands it out."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reliq_store.model.rows import Record
from reliq_store.model.times import to_datetime


@dataclass(frozen=True, kw_only=True)
class Message:
    """A message as it was when it was read. Only a received one has a receipt."""

    id: int
    uid: str
    queue: str
    state: str
    body: bytes
    headers: dict[str, str]
    command: list[str] | None
    priority: int
    key: str | None
    group: str | None
    ack_id: str
    attempts: int
    redelivered: bool
    fault: str | None
    created_at: datetime
    due_at: datetime | None
    finished_at: datetime | None
    receipt: str | None

    def json(self) -> Any:
        """The body, parsed as JSON."""
        return json.loads(self.body)


def to_message(record: Record, body: bytes, receipt: str | None = None) -> Message:
    command = record.stored_command()
    return Message(
        id=record.id,
        uid=record.uid,
        queue=record.queue,
        state=record.state,
        body=body,
        headers=record.header_values(),
        command=command.argv if command else None,
        priority=record.priority,
        key=record.key,
        group=record.group_name,
        ack_id=record.effective_ack_id,
        attempts=record.attempts,
        redelivered=record.redelivered,
        fault=record.fault,
        created_at=to_datetime(record.created_at),
        due_at=None if record.due_at is None else to_datetime(record.due_at),
        finished_at=None if record.finished_at is None else to_datetime(record.finished_at),
        receipt=receipt,
    )
