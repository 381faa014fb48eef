"""`log`: every state change, in order."""

import sys
from collections.abc import Iterable, Iterator

from reliq_cli.arguments.declarations import (
    command,
    option,
    repeated,
    switch,
)
from reliq_cli.arguments.options import (
    ListOptions,
)
from reliq_cli.arguments.selectors import parse_moment
from reliq_cli.commands.opening import open_store
from reliq_cli.commands.watching import await_store
from reliq_cli.output import spans, streams
from reliq_cli.output.tables import Listing, Row, field, write_list
from reliq_store.messages.receipts import parse_id
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name
from reliq_store.model.times import format_time
from reliq_store.queries import log as journal

_FIELDS = ("id", "seq", "at", "event", "queue", "state", "detail", "tx", "task", "actor")
_LISTING = Listing([field(name) for name in _FIELDS], _FIELDS, "the log has no such entries")
_STYLES = {"done": "green", "dead": "bold red", "failed": "red", "rolled-back": "red"}


class LogCall(ListOptions):
    follow = switch("--follow", "Go on printing changes as they happen.", short="-f")
    id = option("--id", "ID", "Only this message.", parse_id)
    tx = option("--tx", "TX", "Only this transaction, or all of this session's.", check_name)
    task = option("--task", "ID", "Only this one-time task.", check_name)
    queue = repeated("--queue", "GLOB", "Only queues that match.", str, short="-q")
    since = option("--since", "DUR|TIME", "Only from then on.", parse_moment)


@command(
    "log", examples=("reliq log --id 17", "reliq log -q mail --since 2h", "reliq log -f --since 0")
)
def log(call: LogCall) -> None:
    """Show every state change in order, with its time and who made it.

    A message's entries go when it is pruned. With --follow, JSON comes as one object a line.
    """
    form = call.output_format()
    if call.follow and form == "markdown":
        raise InvalidInput("a Markdown table needs all of its rows first", remedy="drop --follow")
    wanted = journal.Filter(call.id, call.tx, call.task, call.queue, call.since)
    with await_store(call) if call.follow else open_store(call) as database:
        rows = _rows(journal.pages(database, wanted, follow=call.follow))
        if form == "table":
            spans.write(map(_line, rows))
        elif form == "ids":
            streams.write_lines(str(row["id"]) for row in rows if row["id"])
        else:
            write_list(_LISTING, rows, "jsonl" if call.follow and form == "json" else form)


def _rows(pages: Iterable[list[journal.Entry]]) -> Iterator[Row]:
    for page in pages:
        for entry in page:
            tx = entry.tx_id and f"tx-{entry.tx_id}"
            named = {"id": entry.message_id, "at": format_time(entry.at), "tx": tx}
            yield {name: named[name] if name in named else getattr(entry, name) for name in _FIELDS}
        sys.stdout.flush()  # The next page may be long in coming.


def _line(row: Row) -> spans.Line:
    subjects = [row["id"] and str(row["id"]), row["queue"], row["task"], row["tx"]]
    subject = " ".join(filter(None, subjects)) or "(store)"
    detail = f"{row['detail']}  " if row["detail"] else ""
    return [
        (f"{row['at'][:23]}Z  ", "dim"),
        (f"{row['event']:<9} ", "bold"),
        (f"{subject:<14} ", ""),
        (f"{row['state'] or '':<9} ", _STYLES.get(row["state"], "")),
        (detail, ""),
        (row["actor"], "dim"),
    ]


COMMANDS = (log,)
