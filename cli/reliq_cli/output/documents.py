"""Messages as JSON."""

from binascii import b2a_base64
from typing import Any

from reliq_store.model.rows import Attempt, Record
from reliq_store.model.times import format_time

MESSAGE_KEYS = (
    *("id", "uid", "queue", "state", "headers", "command", "priority", "key", "group", "ack_id"),
    *("attempts", "redelivered", "fault", "created_at", "due_at", "finished_at"),
)


def body_fields(body: bytes) -> dict[str, str | None]:
    try:
        return {"body": body.decode()}
    except UnicodeDecodeError:
        return {"body": None, "body_base64": b2a_base64(body, newline=False).decode()}


def message_document(record: Record, body: bytes | None) -> dict[str, Any]:
    """Without a body, it has no key for one."""
    command = record.stored_command()
    return {
        "id": record.id,
        "uid": record.uid,
        "queue": record.queue,
        "state": record.state,
        **({} if body is None else body_fields(body)),
        "headers": record.header_values(),
        "command": command.argv if command else None,
        "priority": record.priority,
        "key": record.key,
        "group": record.group_name,
        "ack_id": record.effective_ack_id,
        "attempts": record.attempts,
        "redelivered": record.redelivered,
        "fault": record.fault,
        "created_at": format_time(record.created_at),
        "due_at": format_time(record.due_at),
        "finished_at": format_time(record.finished_at),
    }


def attempt_document(attempt: Attempt) -> dict[str, Any]:
    return attempt._asdict() | {
        "started_at": format_time(attempt.started_at),
        "finished_at": format_time(attempt.finished_at),
        "stdout": (attempt.stdout or b"").decode(errors="replace"),
        "stderr": (attempt.stderr or b"").decode(errors="replace"),
    }
