"""Messages and other records as JSON."""

import sys
from binascii import b2a_base64
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from reliq_cli.output import streams
from reliq_store.model.dates import format_time
from reliq_store.model.rows import MessageRow
from reliq_store.model.times import SECOND

if TYPE_CHECKING:
    from reliq_store.queue.history import AttemptRow

MESSAGE_KEYS = (
    *("id", "uid", "queue", "state", "headers", "command", "priority", "key", "group", "ack_id"),
    *("attempts", "redelivered", "fault", "created_at", "due_at", "finished_at"),
)


def body_fields(body: bytes) -> dict[str, str | None]:
    try:
        return {"body": body.decode()}
    except UnicodeDecodeError:
        return {"body": None, "body_base64": b2a_base64(body, newline=False).decode()}


def message_document(message: MessageRow, body: bytes | None) -> dict[str, Any]:
    command = message.stored_command()
    return {
        "id": message.id,
        "uid": message.uid,
        "queue": message.queue,
        "state": message.state,
        **({} if body is None else body_fields(body)),
        "headers": message.header_values(),
        "command": command.argv if command else None,
        "priority": message.priority,
        "key": message.key,
        "group": message.group_name,
        "ack_id": message.effective_ack_id,
        "attempts": message.attempts,
        "redelivered": message.redelivered,
        "fault": message.fault,
        "created_at": format_time(message.created_at),
        "due_at": format_time(message.known_due_at),
        "finished_at": format_time(message.finished_at),
    }


def attempt_document(attempt: "AttemptRow") -> dict[str, Any]:
    return {
        "attempt": attempt.attempt,
        "started_at": format_time(attempt.started_at),
        "finished_at": format_time(attempt.finished_at),
        **{key: getattr(attempt, key) for key in ("handler", "actor", "outcome", "fault", "note")},
        "cpu_seconds": None if attempt.cpu is None else attempt.cpu / SECOND,
        "peak_memory": attempt.peak_memory,
        "stdout": (attempt.stdout or b"").decode(errors="replace"),
        "stderr": (attempt.stderr or b"").decode(errors="replace"),
    }


def record_document(record: object) -> dict[str, Any]:
    """One of the library's results, whose fields are named as its keys."""
    return {key: _json_value(value) for key, value in vars(record).items()}


def _json_value(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    return value


def write_with_list(head: dict[str, Any], key: str, items: Iterable[object]) -> None:
    """Writes one JSON object. Its last key holds the items, which are written as they come."""
    indent, newline = (2, "\n    ") if sys.stdout.isatty() else (None, "")
    opening, _, closing = streams.json_text(head | {key: []}, indent).rpartition("]")
    streams.write_bytes(opening.encode())
    separator = ""
    for item in items:
        text = newline + streams.json_text(item, indent).replace("\n", newline)
        streams.write_bytes((separator + text).encode())
        separator = "," if indent else ", "
    streams.write_lines([("\n  ]" if indent and separator else "]") + closing])
