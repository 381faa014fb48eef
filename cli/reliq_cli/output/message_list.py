"""Messages, as `list` shows them."""

import shlex
from typing import Any

from reliq_cli.output import reports, safety
from reliq_cli.output.documents import MESSAGE_KEYS
from reliq_cli.output.tables import Column, Listing, field
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import SCHEDULED
from reliq_store.model.times import SECOND, relative, roughly

NO_MATCH = "no message matches"

_PREVIEW_WIDTH = 60
_COLUMNS = (
    *map(field, ("id", "queue", "state", "attempts", "fault", "age", "due")),
    Column("body or command", lambda row: row["content"], flexible=True),
)


def message_listing(*, with_body: bool) -> Listing:
    body_keys = ["body", "body_base64"] if with_body else []
    return Listing(_COLUMNS, [*MESSAGE_KEYS, *body_keys], NO_MATCH)


def table_row(message: MessageRow, body: bytes | None, now: int, *, whole: bool) -> dict[str, Any]:
    """`body` is None if it was too large to read."""
    if command := message.stored_command():
        content = shlex.join(command.argv)
    elif body is None:
        content = f"({reports.size(message.size)})"
    else:
        content = body.decode(errors="surrogateescape")
    if not whole:
        content = safety.shorten(" ".join(content.split()), _PREVIEW_WIDTH)
    return {
        "id": message.id,
        "queue": message.queue,
        "state": message.state,
        "attempts": message.attempts,
        "fault": message.fault,
        "age": roughly((now - (message.finished_at or message.created_at)) // SECOND),
        "due": relative(message.due_at or 0, now) if message.state == SCHEDULED else None,
        "content": content,
    }
