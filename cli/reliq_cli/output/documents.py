"""Messages as JSON."""

from binascii import b2a_base64
from typing import Any

from reliq_store.model import Attempt, Message
from reliq_store.times import format_datetime, format_time


def body_fields(body: bytes) -> dict[str, str | None]:
    try:
        return {"body": body.decode()}
    except UnicodeDecodeError:
        return {"body": None, "body_base64": b2a_base64(body, newline=False).decode()}


def message_document(message: Message, *, with_body: bool = True) -> dict[str, Any]:
    document = message._asdict()
    for name in ("created_at", "due_at", "finished_at"):
        document[name] = document[name] and format_datetime(document[name])
    if message.receipt is None:
        del document["receipt"]
    if with_body:
        return document | body_fields(message.body)
    del document["body"]
    return document


def attempt_document(attempt: Attempt) -> dict[str, Any]:
    return attempt._asdict() | {
        "started_at": format_time(attempt.started_at),
        "finished_at": format_time(attempt.finished_at),
        "stdout": (attempt.stdout or b"").decode(errors="replace"),
        "stderr": (attempt.stderr or b"").decode(errors="replace"),
    }
