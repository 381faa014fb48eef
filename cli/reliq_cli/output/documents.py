"""Messages as JSON."""

from binascii import b2a_base64
from typing import Any

from reliq_store.model.rows import AttemptRow, MessageRow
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


def message_document(message: MessageRow, body: bytes | None) -> dict[str, Any]:
    """Without a body, it has no key for one."""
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
        "due_at": format_time(message.due_at),
        "finished_at": format_time(message.finished_at),
    }


def attempt_document(attempt: AttemptRow) -> dict[str, Any]:
    return attempt._asdict() | {
        "started_at": format_time(attempt.started_at),
        "finished_at": format_time(attempt.finished_at),
        "stdout": (attempt.stdout or b"").decode(errors="replace"),
        "stderr": (attempt.stderr or b"").decode(errors="replace"),
    }
