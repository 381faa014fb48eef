"""One message, as `inspect` shows it."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from reliq_cli.output import reports, safety
from reliq_cli.output.documents import (
    attempt_document,
    body_fields,
    message_document,
    write_with_list,
)
from reliq_cli.output.policy_summary import policy_summary
from reliq_cli.output.reports import fields, moment, paragraph, quotation, remark
from reliq_cli.output.step_report import step_document
from reliq_store.features.steps.model import StepRow
from reliq_store.features.tasks.versions import describe
from reliq_store.model.dates import format_time
from reliq_store.model.rows import StoredCommand
from reliq_store.model.states import QUEUED
from reliq_store.model.text import plural
from reliq_store.model.times import SECOND, roughly
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.queue.history import AttemptRow
from reliq_store.reports.inspection import Inspection, Note

_BODY_LINES = 10
_BODY_BYTES = 4096
_LAST_OUTPUT_LINES = 30
_EARLIER_OUTPUT_LINES = 5


def write_inspection_json(
    found: Inspection,
    history: Iterable[AttemptRow],
    steps: Iterable[StepRow],
) -> None:
    head = message_document(found.message, found.body)
    head |= {"policy": found.policy.describe(), "why": found.why}
    head["old_bodies"] = [
        old._asdict() | {"replaced_at": format_time(old.replaced_at)} | body_fields(old.body)
        for old in found.old_bodies
    ]
    head["notes"] = [note._asdict() | {"at": format_time(note.at)} for note in found.notes]
    head["since_last_success"] = [change._asdict() for change in found.changes]
    head["steps"] = list(map(step_document, steps))
    write_with_list(head, "history", map(attempt_document, history))


def write_inspection(
    found: Inspection,
    history: Iterable[AttemptRow],
    steps: list[str],
    reliq: str,
    *,
    with_values: bool,
) -> None:
    """The last attempt, the steps and what has changed come last, and so stay on the screen."""
    message = found.message
    why = found.why.replace(found.remedy, "the command below") if found.remedy else found.why
    reports.write_report(
        [
            *paragraph(f"Message {message.id} in {message.queue}: {message.state}"),
            *paragraph(f"{why[0].upper()}{why[1:]}.", "  "),
            # On a line of its own, never wrapped, so that it can be pasted.
            *([f"  $ {safety.one_line(found.remedy)}"] if found.remedy else []),
        ],
        _facts(found),
        _notes(found.notes, found.now),
        _command(message.stored_command(), with_values),
        _body(found, reliq),
        _old_bodies(found),
        ["Policy", *fields(policy_summary(found.policy))],
    )
    for attempt, following in pairwise(chain(history, [None])):
        assert attempt is not None
        reports.add_section(_attempt(attempt, following, found.now))
    if steps:
        reports.add_section(steps)
    if found.changes:
        changes = fields((change.what, change) for change in found.changes)
        reports.add_section(["Since the last success", *changes])


def _facts(found: Inspection) -> Iterator[str]:
    message, now = found.message, found.now
    return fields(
        [
            ("created", moment(message.created_at, now)),
            ("due", moment(message.known_due_at, now) if message.state in QUEUED else None),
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


def _notes(notes: list[Note], now: int) -> Iterator[str]:
    if notes:
        yield "Notes"
    for entry in notes:
        who = f"{entry.on_behalf_of or entry.actor}, {moment(entry.at, now)}"
        yield from fields([(entry.event, entry.note), ("", f"by {who}")])


def _command(command: StoredCommand | None, with_values: bool) -> Iterator[str]:
    if command is None:
        return
    env = [f"{name}={value}" if with_values else name for name, value in command.env.items()]
    yield "Command"
    yield from fields(
        [
            ("runs", shlex.join(command.argv)),
            ("folder", command.folder),
            ("env", ", ".join(sorted(env)) or None),
            ("env file", command.env_file),
            ("saved variables", command.variables),
            ("saved stdin", command.stdin),
            ("task", command.task and f"{command.task[0]} {describe(command.task[1])}"),
        ]
    )


def _body(found: Inspection, reliq: str) -> Iterator[str]:
    body, is_stdin = found.body, found.message.command is not None
    if is_stdin and not body:
        return
    yield f"{'Stdin' if is_stdin else 'Body'}: {reports.size(len(body))}"
    yield from _start_of(body, f"{reliq} inspect {found.message.id} --raw prints it all")


def _old_bodies(found: Inspection) -> Iterator[str]:
    for old in found.old_bodies:
        yield f"Old body, after {plural(old.attempts, 'attempt')}: {reports.size(len(old.body))}"
        yield from fields([("replaced", moment(old.replaced_at, found.now)), ("by", old.actor)])
        yield from _start_of(old.body, "--json has it all")


def _start_of(body: bytes, remedy: str) -> Iterator[str]:
    lines = quotation(body[:_BODY_BYTES])
    yield from lines[:_BODY_LINES]
    if len(lines) > _BODY_LINES or len(body) > _BODY_BYTES:
        yield remark(f"there is more; {remedy}")


def _attempt(attempt: AttemptRow, following: AttemptRow | None, now: int) -> Iterator[str]:
    fault = f" with {attempt.fault}" if attempt.fault else ""
    yield from paragraph(f"Attempt {attempt.attempt}: {attempt.outcome}{fault}")
    yield from fields(
        [
            ("started", reports.span(attempt.started_at, attempt.finished_at, now)),
            ("used", _usage(attempt)),
            ("handler", None if attempt.handler == OWN_COMMAND.spec else attempt.handler),
            ("by", attempt.actor),
            ("note", attempt.note),
        ]
    )
    for stream in ("stdout", "stderr"):
        yield from _output(stream, attempt, following)


def _usage(attempt: AttemptRow) -> str | None:
    if attempt.cpu is None or attempt.peak_memory is None:
        return None
    return f"{roughly(attempt.cpu / SECOND)} of CPU, {reports.size(attempt.peak_memory)} of memory"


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
