"""What the Python interface hands out. Fields are named as the commands' JSON keys are."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reliq_store.model.dates import optional_datetime, to_datetime
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import Failure, State
from reliq_store.queue.history import AttemptRow
from reliq_store.reports.steps import Position
from reliq_store.reports.wait import Tally


@dataclass(frozen=True, kw_only=True)
class Message:
    """A message as it was when it was read. Only a received one has a receipt."""

    id: int
    uid: str
    queue: str
    state: State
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
    size: int = 0  # of the stored body, even if `list` left that unread
    # Only from `list`: the step that its script is at, and the words after `reliq` that answer it.
    step: str | None = None
    answer_with: str | None = None

    def json(self) -> Any:
        """The body, parsed as JSON."""
        return json.loads(self.body)


def to_message(
    message: MessageRow, body: bytes, receipt: str | None = None, at: Position | None = None
) -> Message:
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
        due_at=optional_datetime(message.known_due_at),
        finished_at=optional_datetime(message.finished_at),
        receipt=receipt,
        size=message.size,
        step=at and at.step,
        answer_with=at and at.answer,
    )


@dataclass(kw_only=True)
class Attempt:
    """One attempt at a message, with the end of its output."""

    attempt: int
    started_at: datetime
    finished_at: datetime | None
    handler: str | None
    actor: str | None
    outcome: str
    fault: str | None
    note: str | None
    stdout: bytes
    stderr: bytes


def to_attempt(row: AttemptRow) -> Attempt:
    return Attempt(
        attempt=row.attempt,
        started_at=to_datetime(row.started_at),
        finished_at=optional_datetime(row.finished_at),
        handler=row.handler,
        actor=row.actor,
        outcome=row.outcome,
        fault=row.fault,
        note=row.note,
        stdout=row.stdout or b"",
        stderr=row.stderr or b"",
    )


@dataclass(kw_only=True)
class WaitResult:
    """How the messages stand. It is true if every one is done."""

    messages: int
    failed: dict[int, Failure]  # by id
    unfinished: list[int]

    @property
    def ok(self) -> bool:
        return not self.failed and not self.unfinished

    def __bool__(self) -> bool:
        return self.ok


def to_wait_result(tally: Tally) -> WaitResult:
    return WaitResult(
        messages=tally.messages, failed=dict(tally.failed), unfinished=tally.unfinished[:]
    )


@dataclass(kw_only=True)
class PruneResult:
    """How many messages were deleted, and how many of those selected could not be."""

    messages: int
    skipped: int
    dry_run: bool
