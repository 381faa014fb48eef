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
from reliq_cli.commands.opening import await_store, open_reports
from reliq_cli.output import log_lines, spans, streams
from reliq_cli.output.documents import record_document
from reliq_cli.output.tables import Listing, Row, field, write_list
from reliq_store.api.results import LogEntry
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import parse_since
from reliq_store.model.states import EVENTS
from reliq_store.model.text import check_name, one_of, parse_id

_FIELDS = (
    *("id", "seq", "at", "event", "queue", "state", "detail", "tx", "task", "actor"),
    *("note", "on_behalf_of", "from_queue"),
)
_LISTING = Listing([field(name) for name in _FIELDS], _FIELDS, "the log has no such entries")


def _parse_events(text: str) -> list[str]:
    return list(map(one_of(*EVENTS), text.split(",")))


class LogCall(ListOptions):
    follow = switch("--follow", "Go on printing changes as they happen.", short="-f")
    id = option("--id", "ID", "Only this message.", parse_id)
    tx = option("--tx", "TX", "Only this transaction, or all of this session's.", check_name)
    task = option("--task", "ID", "Only this one-time task.", check_name)
    queue = repeated("--queue", "GLOB", "Only queues that match.", str, short="-q")
    event = repeated("--event", "NAME", "Only this event, such as replay.", _parse_events)
    since = option("--since", "DUR|TIME", "Only from then on.", parse_since)


@command(
    "log", examples=("reliq log --id 17", "reliq log -q mail --since 2h", "reliq log -f --since 0")
)
def log(call: LogCall) -> None:
    """Show every state change in order, with its time and who made it.

    A message's entries go when it is pruned. With --follow, JSON comes as one object a line.
    A terminal gets a shorter form that fits it; a pipe gets every entry whole, on one line.
    """
    form = call.output_format()
    if call.follow and form == "markdown":
        raise InvalidInput("a Markdown table needs all of its rows first", remedy="drop --follow")
    with await_store(call) if call.follow else open_reports(call) as store:
        entries = store.log(
            id=call.id,
            tx=call.tx,
            task=call.task,
            queue=call.queue or None,
            event=[name for names in call.event for name in names] or None,
            since=call.since,
            follow=call.follow,
        )
        rows = _flushed(entries) if call.follow else map(record_document, entries)
        if form == "table" and sys.stdout.isatty():
            spans.write(log_lines.fitted(rows, spans.width()))
        elif form == "table":
            spans.write(map(log_lines.whole, rows))
        elif form == "ids":
            streams.write_lines(str(row["id"]) for row in rows if row["id"])
        else:
            write_list(_LISTING, rows, "jsonl" if call.follow and form == "json" else form)


def _flushed(entries: Iterable[LogEntry]) -> Iterator[Row]:
    for entry in entries:
        yield record_document(entry)
        sys.stdout.flush()  # The next may be long in coming.


COMMANDS = (log,)
