"""A message, as the Python interface hands it out."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reliq_store.model.rows import MessageRow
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


def to_message(message: MessageRow, body: bytes, receipt: str | None = None) -> Message:
    command = message.stored_command()
    return Message(
        id=message.id,
        uid=message.uid,
        queue=message.queue,
        state=message.state,
        body=body,
        headers=message.header_values(),
        command=command.argv if command else None,
        priority=message.priority,
        key=message.key,
        group=message.group_name,
        ack_id=message.effective_ack_id,
        attempts=message.attempts,
        redelivered=message.redelivered,
        fault=message.fault,
        created_at=to_datetime(message.created_at),
        due_at=None if message.due_at is None else to_datetime(message.due_at),
        finished_at=None if message.finished_at is None else to_datetime(message.finished_at),
        receipt=receipt,
    )
