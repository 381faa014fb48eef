"""Messages, as `list` shows them."""

import shlex
from typing import Any

from reliq_cli.output import reports, safety
from reliq_cli.output.documents import MESSAGE_KEYS
from reliq_cli.output.tables import Column, Listing, field
from reliq_store.api.results import Message
from reliq_store.model.dates import parse_time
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


def table_row(message: Message, now: int, reliq: str, *, whole: bool) -> dict[str, Any]:
    if message.command is not None:
        content = shlex.join(message.command)
    elif len(message.body) < message.size:
        content = f"({reports.size(message.size)})"
    else:
        content = message.body.decode(errors="surrogateescape")
    if message.step is not None and not whole:
        content = f"at {message.step}: {content}"
    if not whole:
        content = safety.shorten(" ".join(content.split()), _PREVIEW_WIDTH)
    due_at = message.due_at if message.state == SCHEDULED else None
    return {
        "id": message.id,
        "queue": message.queue,
        "state": message.state,
        "attempts": message.attempts,
        "fault": message.fault,
        "age": roughly((now - parse_time(message.finished_at or message.created_at)) // SECOND),
        "due": relative(parse_time(due_at), now)
        if due_at
        else "await"
        if message.answer_with
        else None,
        "content": content,
        "_answer": message.answer_with and f"{reliq} {message.answer_with}",
        "_is_left_out": message.command is None and len(message.body) < message.size,
    }
