"""Parameters that several commands share, and what a call's values for them amount to."""

import os

from reliq_cli.arguments.declarations import (
    Call,
    argument,
    checked_transaction,
    many,
    option,
    optional,
    repeated,
    switch,
)
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name, check_note, check_queue, parse_integer, quoted
from reliq_store.model.times import parse_positive_duration

FORMATS = ("table", "json", "jsonl", "csv", "tsv", "markdown", "ids")


def _parse_path(text: str) -> str:
    if not text:
        raise InvalidInput("it is empty", remedy="is a variable unset?")
    return text


QUEUE = argument("QUEUE", "The queue's name.", check_queue)
CMD = many("CMD", "The command and its arguments.", str, required=True, after_dashes=True)
# For a verb with no other argument, where the first word that is not an option starts it.
BARE_CMD = many("CMD", CMD.help, str, required=True, after_dashes=True, ends_options=True)
ENCODING = option("--encoding", "NAME", "The input's encoding, such as utf-16 or cp1252.", str)
COLUMNS = option("--columns", "A,B", "The names of the columns, if the table has no header.", str)
JSON = switch("--json", "Print JSON.")
DRY_RUN = switch("--dry-run", "Show what would change, and change nothing.")
NOTE = option("--note", "TEXT", "Why, for the log.", check_note)
FROM_STEP = option("--from-step", "NAME", "Forget that step, and those that started after it.", str)
INPUT = repeated(
    "--input", "GLOB", "Run again if the contents of these files or folders change.", _parse_path
)
JUNIT = option("--junit", "FILE", "Write a JUnit report of its steps or items.", _parse_path)
ASSUME_SAME = switch("--assume-same", "Take it for the same work, though it is in another folder.")
OUT_OF_ORDER = switch("--out-of-order", "Go ahead though other work has had its --lock since.")
FORCE = switch("--force", "Replace FILE if it exists.")
IDLE_TIMEOUT = option(
    "--timeout",
    "DUR|never",
    "Roll back when idle for this long.",
    lambda text: None if text == "never" else parse_positive_duration(text),
    default="5m",
)


def parse_count(text: str) -> int:
    return parse_integer(text, 1)


def parse_slots(text: str) -> int:
    return parse_integer(text, 1, 4096)


def parse_pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise InvalidInput(f"{quoted(text)} is not of the form K=V")
    return name, value


def parse_writable(path: str) -> str:
    """Checked up front, as the file is written only after the store has changed."""
    target = path if os.path.exists(path) else os.path.join(os.path.dirname(path), ".")
    if not path or os.path.isdir(path) or not os.access(target, os.W_OK):
        raise InvalidInput(f"can't write {quoted(path)}", remedy="check the path")
    return path


def chosen_format(as_json: bool, named: str | None) -> str:
    if as_json and named not in (None, "json"):
        raise InvalidInput(f"--json contradicts --format {named}", remedy="drop one of them")
    return "json" if as_json else named or "table"


class ListOptions(Call):
    json = JSON
    format = option("--format", "FORMAT", "How to print the list.", str, choices=FORMATS)

    def output_format(self) -> str:
        return chosen_format(self.json, self.format)


class TxOption(Call):
    tx = option("--tx", "TX", "The transaction or session to work in. Default: RELIQ_TX.", str)

    def transaction(self) -> str | None:
        return super().transaction() if self.tx is None else checked_transaction(self.tx, "--tx")

    def named_transaction(self) -> str:
        """For a call that is about a transaction, and so must name it in some way."""
        if (name := self.transaction()) is None:
            remedy = "name one, or set RELIQ_TX from reliq begin"
            raise InvalidInput(f"this needs a transaction: {remedy}")
        return name


class NamesTransaction(TxOption):
    reference = optional(
        "TX",
        "A transaction or a session. Default: --tx, else RELIQ_TX.",
        lambda text: check_name(text, "transaction name"),
    )

    def named_transaction(self) -> str:
        if self.reference is not None and self.tx not in (None, self.reference):
            raise InvalidInput("TX and --tx name different transactions", remedy="drop one of them")
        return self.reference or super().named_transaction()
