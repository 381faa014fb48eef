"""`log`: every state change, in order."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain

from reliq_cli.arguments.declarations import command, option, parse_message, repeated, switch
from reliq_cli.arguments.options import ListOptions
from reliq_cli.commands.looking import await_store
from reliq_cli.commands.opening import open_store
from reliq_cli.output import log_lines, spans, streams
from reliq_cli.output.documents import record_document
from reliq_cli.output.tables import Listing, Row, field, write_list
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import to_moment
from reliq_store.model.states import EVENTS
from reliq_store.model.text import check_name, one_of
from reliq_store.reports.log import FIELDS, Filter, LogEntry, pages

_LISTING = Listing([field(name) for name in FIELDS], FIELDS, "the log has no such entries")


def _parse_events(text: str) -> list[str]:
    return list(map(one_of(*EVENTS), text.split(",")))


class LogCall(ListOptions):
    follow = switch("--follow", "Go on printing changes as they happen.", short="-f")
    id = option("--id", "ID", "Only this message.", parse_message)
    tx = option("--tx", "TX", "Only this transaction, or all of this session's.", check_name)
    task = option("--task", "ID", "Only this one-time task.", check_name)
    queue = repeated("--queue", "GLOB", "Only queues that match.", str, short="-q")
    event = repeated("--event", "NAME", "Only this event, such as replay.", _parse_events)
    since = option("--since", "DUR|TIME", "Only from then on.", to_moment)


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
    events = [name for names in call.event for name in names]
    wanted = Filter(
        message_id=call.id,
        tx=call.tx,
        task=call.task,
        queues=call.queue,
        since=call.since,
        events=events,
    )
    with await_store(call) if call.follow else open_store(call) as database:
        entries = chain.from_iterable(pages(database, wanted, follow=call.follow))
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
