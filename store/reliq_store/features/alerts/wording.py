"""What a notice says. It leaves this host, so it names a program, and never its arguments."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Literal

from reliq_store import lazy
from reliq_store.model.rows import MessageRow, this_host
from reliq_store.model.secrets import program_in
from reliq_store.model.stderr import last_error_line, last_lines
from reliq_store.queue import history
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.history import failures, reports

Severity = Literal["failure", "warning", "success", "info"]

_LONGEST_TITLE = 180
_LONGEST_NAME = 60  # in a title, which must have room for the host
_LONGEST_LINE = 200
_QUOTED_LINES = 10
_QUOTED_CHARACTERS = 600  # Some services take only 1,024 in all.


class Notice(NamedTuple):
    title: str
    body: str
    severity: Severity


class Output(NamedTuple):
    """That of a failed attempt, with its secrets masked."""

    stderr: bytes = b""
    log: bytes = b""  # its stdout, unless that was data

    @property
    def error(self) -> str:
        return last_error_line(self.stderr)


def output_of(view: Snapshot, message: MessageRow, *, is_log: bool = False) -> Output:
    is_log = is_log or bool(message.schedule and message.command)
    log = history.kept_stdout(view, message.id).data if is_log else b""
    return Output(history.last_stderr(view, message), log)


def error_of(dead: MessageRow, output: Output) -> str:
    return output.error or "; ".join(filter(None, [dead.fault, dead.reason]))


def host_of(message: MessageRow | None) -> str:
    """Where it last ran, if it has."""
    actor = message and message.actor
    return actor.rpartition("@")[2].rpartition(":")[0] if actor else this_host()


def program_of(message: MessageRow) -> str | None:
    command = message.stored_command()
    return program_in(command.argv) if command else None


def changes_of(view: Snapshot, message: MessageRow) -> "list[failures.Change]":
    return reports.since_last_success(view, message) if message.is_run else []


def name(text: str) -> str:
    return _line(text, _LONGEST_NAME)


def command(view: Snapshot, words: str) -> str:
    """It can act on no other store. A server's whole URL may hold a password, so is left out."""
    if view.sql.spans_hosts:
        return f'reliq --db "$RELIQ_DB" {words}  # {view.sql.name}'
    return f"reliq --db {shlex.quote(view.sql.name)} {words}"


def compose(
    severity: Severity,
    title: str,
    facts: Iterable[tuple[str, str | None]],
    commands: Iterable[tuple[str, str]] = (),
    output: Output | None = None,
    changes: "Sequence[failures.Change]" = (),
) -> Notice:
    """The output comes last, as a service cuts what is too long for it from the end."""
    lines = [f"{label}: {_line(text, _LONGEST_LINE)}" for label, text in facts if text]
    lines += [f"{label}: {_line(text)}" for label, text in commands]
    if changes:
        lines += ["", "Since the last success:"]
        lines += [_line(f"- {each.what}: {each}", _LONGEST_LINE) for each in changes]
    if output:
        for stream, data in (("stderr", output.stderr), ("stdout", output.log)):
            if quoted := _quoted(data):
                lines += ["", f"Last lines of {stream}:", quoted]
    return Notice(_line(" ".join(title.split()), _LONGEST_TITLE), "\n".join(lines), severity)


def _quoted(data: bytes) -> str:
    lines = [_line(line, _LONGEST_LINE) for line in last_lines(data, _QUOTED_LINES)]
    while sum(map(len, lines)) > _QUOTED_CHARACTERS:
        del lines[0]
    return "\n".join(f"| {line}" for line in lines)


def _line(text: str, most: int | None = None) -> str:
    text = "".join(character if character.isprintable() else " " for character in text).rstrip()
    return text if most is None or len(text) <= most else text[: most - 1] + "…"
