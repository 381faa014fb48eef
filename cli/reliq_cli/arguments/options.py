"""Parameters that several commands share, and what a call's values for them amount to."""

import os

from reliq_cli.arguments.declarations import Argument, Call, Option
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name, check_queue, parse_integer, quoted

FORMATS = ("table", "json", "jsonl", "csv", "tsv", "markdown", "ids")

QUEUE = Argument("queue", "QUEUE", "The queue's name.", check_queue)
CMD = Argument("argv", "CMD", "The command and its arguments.", many=True, after_dashes=True)
JSON = Option("--json", None, "Print JSON.")
FORMAT = Option("--format", "FORMAT", "How to print the list.", choices=FORMATS)
LISTING = (JSON, FORMAT)
DRY_RUN = Option("--dry-run", None, "Show what would change, and change nothing.")
TX = Option("--tx", "TX", "The transaction or session to work in. Default: RELIQ_TX.")


def parse_count(text: str) -> int:
    return parse_integer(text, 1)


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


def output_format(call: Call) -> str:
    if call.json and call.format not in (None, "json"):
        raise InvalidInput(f"--json contradicts --format {call.format}", remedy="drop one of them")
    return "json" if call.json else call.format or "table"


def transaction(call: Call) -> str | None:
    """The transaction or session that the call is in, if any."""
    given = getattr(call, "tx", None)
    name = os.environ.get("RELIQ_TX") if given is None else given
    if name == "":
        source = "RELIQ_TX" if given is None else "--tx"
        raise InvalidInput(
            f"{source} is empty", remedy="give a transaction or a session, or leave it out"
        )
    return None if name is None else check_name(name, "transaction name")
