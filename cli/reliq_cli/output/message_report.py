"""One message, as `inspect` shows it."""

import shlex
from collections.abc import Iterator
from typing import Any

from reliq_cli.output import reports
from reliq_cli.output.documents import attempt_document, message_document
from reliq_cli.output.policy_report import policy_summary
from reliq_cli.output.reports import fields, moment, paragraph, quotation, remark
from reliq_store.model.rows import AttemptRow, StoredCommand
from reliq_store.model.states import QUEUED
from reliq_store.model.text import plural
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.queries.inspection import Inspection

_BODY_LINES = 10
_BODY_BYTES = 4096
_LAST_OUTPUT_LINES = 30
_EARLIER_OUTPUT_LINES = 5


def inspection_document(found: Inspection) -> dict[str, Any]:
    return message_document(found.message, found.body) | {
        "policy": found.policy.describe(),
        "why": found.why,
        "history": [attempt_document(attempt) for attempt in found.history],
    }


def write_inspection(found: Inspection) -> None:
    """The last attempt comes last, where a long report leaves it on the screen."""
    message = found.message
    reports.write_report(
        [
            *paragraph(f"Message {message.id} in {message.queue}: {message.state}"),
            *paragraph(f"{found.why[0].upper()}{found.why[1:]}.", "  "),
        ],
        _facts(found),
        _command(message.stored_command()),
        _body(found),
        ["Policy", *fields(policy_summary(found.policy))],
        *(_attempt(found, position) for position in range(len(found.history))),
    )


def _facts(found: Inspection) -> Iterator[str]:
    message, now = found.message, found.now
    return fields(
        [
            ("created", moment(message.created_at, now)),
            ("due", moment(message.due_at, now) if message.state in QUEUED else None),
            ("finished", moment(message.finished_at, now)),
            ("attempts", message.attempts),
            ("fault", message.fault),
            ("priority", message.priority or None),
            ("key", message.key),
            ("group", message.group_name),
            ("ack id", message.ack_id),
            ("uid", message.uid),
            *(("header", f"{name}={value}") for name, value in message.header_values().items()),
        ]
    )


def _command(command: StoredCommand | None) -> Iterator[str]:
    if command is None:
        return
    yield "Command"
    yield from fields(
        [
            ("runs", shlex.join(command.argv)),
            ("folder", command.folder),
            ("env", ", ".join(sorted(command.env)) or None),  # The values may be secrets.
            ("env file", command.env_file),
            ("task", command.task and " version ".join(command.task)),
        ]
    )


def _body(found: Inspection) -> Iterator[str]:
    body, is_stdin = found.body, found.message.command is not None
    if is_stdin and not body:
        return
    yield f"{'Stdin' if is_stdin else 'Body'}: {reports.size(len(body))}"
    lines = quotation(body[:_BODY_BYTES])
    yield from lines[:_BODY_LINES]
    if len(lines) > _BODY_LINES or len(body) > _BODY_BYTES:
        yield remark(f"there is more; reliq inspect {found.message.id} --raw prints it all")


def _attempt(found: Inspection, position: int) -> Iterator[str]:
    attempt = found.history[position]
    fault = f" with {attempt.fault}" if attempt.fault else ""
    yield from paragraph(f"Attempt {attempt.attempt}: {attempt.outcome}{fault}")
    yield from fields(
        [
            ("started", reports.span(attempt.started_at, attempt.finished_at, found.now)),
            ("handler", None if attempt.handler == OWN_COMMAND.spec else attempt.handler),
            ("by", attempt.actor),
            ("note", attempt.note),
        ]
    )
    following = found.history[position + 1 : position + 2]
    for stream in ("stdout", "stderr"):
        yield from _output(stream, attempt, following[0] if following else None)


def _output(stream: str, attempt: AttemptRow, following: AttemptRow | None) -> Iterator[str]:
    output = getattr(attempt, stream)
    if not output:
        return
    if following and getattr(following, stream) == output:
        yield from fields([(stream, "the same as in the next attempt")])
        return
    most = _EARLIER_OUTPUT_LINES if following and following.finished_at else _LAST_OUTPUT_LINES
    lines = quotation(output)
    cut = f"the last {plural(most, 'line')}; --json has more" if len(lines) > most else None
    yield from fields([(stream, cut)]) if cut else [f"  {stream}"]
    yield from lines[-most:]
