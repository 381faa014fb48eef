"""Messages, as `list` shows them."""

import shlex
from typing import Any

from reliq_cli.output import reports, safety
from reliq_cli.output.documents import MESSAGE_KEYS, message_document
from reliq_cli.output.tables import Column, Listing, field
from reliq_store.model.states import SCHEDULED
from reliq_store.model.times import SECOND, relative, roughly
from reliq_store.reports.listing import Listed

NO_MATCH = "no message matches"

_PREVIEW_WIDTH = 60
_COLUMNS = (
    *map(field, ("id", "queue", "state", "attempts", "fault", "age", "due")),
    Column("body or command", lambda row: row["content"], flexible=True),
)


def message_listing(*, with_body: bool) -> Listing:
    body_keys = ["body", "body_base64"] if with_body else []
    return Listing(_COLUMNS, [*MESSAGE_KEYS, *body_keys], NO_MATCH)


def listed_document(listed: Listed, reliq: str, *, with_body: bool) -> dict[str, Any]:
    document = message_document(listed.message, listed.body if with_body else None)
    if at := listed.at:
        document |= {"step": at.step, "answer_with": at.answer and f"{reliq} {at.answer}"}
    return document


def table_row(listed: Listed, now: int, reliq: str, *, whole: bool) -> dict[str, Any]:
    message, body, at = listed
    answer = at and at.answer
    if command := message.stored_command():
        content = shlex.join(command.argv)
    elif len(body) < message.size:
        content = f"({reports.size(message.size)})"
    else:
        content = body.decode(errors="surrogateescape")
    if at and not whole:
        content = f"at {at.step}: {content}"
    if not whole:
        content = safety.shorten(" ".join(content.split()), _PREVIEW_WIDTH)
    due_at = message.known_due_at if message.state == SCHEDULED else None
    return {
        "id": message.id,
        "queue": message.queue,
        "state": message.state,
        "attempts": message.attempts,
        "fault": message.fault,
        "age": roughly((now - (message.finished_at or message.created_at)) // SECOND),
        "due": relative(due_at, now) if due_at else "await" if answer else None,
        "content": content,
        "_answer": answer and f"{reliq} {answer}",
        "_is_left_out": message.command is None and len(body) < message.size,
    }
