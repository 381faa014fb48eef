"""`list`."""

import glob
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from reliq_cli.arguments.declarations import (
    command,
    option,
    optional,
    switch,
)
from reliq_cli.arguments.options import (
    ListOptions,
    parse_count,
)
from reliq_cli.arguments.selectors import Selectors
from reliq_cli.commands.opening import open_store
from reliq_cli.output import streams
from reliq_cli.output.documents import message_document
from reliq_cli.output.message_list import NO_MATCH, message_listing, table_row
from reliq_cli.output.tables import Column, Listing, Row, field, write_list
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import MessageRow
from reliq_store.model.text import check_queue
from reliq_store.queries import selection
from reliq_store.queries.selection import Selector
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

_SHOWN_BODY_BYTES = 4096
_READ_BYTES = 1 << 20
_READ_BODIES = 200


class ListCall(ListOptions, Selectors):
    name = optional("QUEUE", "Only this queue.", check_queue)
    count = switch("--count", "Print only how many there are.")
    count_by = option(
        "--count-by", "FIELD", "Count each value.", str, choices=("fault", "queue", "state")
    )
    limit = option("--limit", "N", "At most this many.", parse_count)
    body = switch("--body", "Include each body. A table shows those up to 4 KiB.")


@command(
    "list",
    examples=[
        "reliq list mail --state dead",
        "reliq list --state dead --since 12h --count-by fault",
        "reliq list --fault 'http:5*' --format jsonl --body",
    ],
)
def list_messages(call: ListCall) -> None:
    """List messages, in order of id.

    A table shows the start of each body or command, and the age since the message finished, or
    else was created. JSON, CSV and TSV have every field, but the body only with --body.

    Only a table on a terminal is cut short, and it says so; --limit or a pipe shows more.
    """
    form = call.output_format()
    if call.count + call.body + (call.count_by is not None) > 1:
        raise InvalidInput("give only one of --count, --count-by and --body")
    chosen = call.selector()
    if call.name is not None:
        chosen = chosen._replace(queues=(*chosen.queues, glob.escape(call.name)))
    with open_store(call) as database:
        if call.count:
            total = selection.count_by(database, chosen, "state").total()
            streams.write_lines([str(min(total, call.limit or total))])
        elif call.count_by:
            _write_counts(database, chosen, call.count_by, call.limit, form)
        else:
            messages = islice(chain.from_iterable(selection.pages(database, chosen)), call.limit)
            rows = _rows(database, messages, form, call.body)
            write_list(message_listing(with_body=call.body), rows, form, whole=bool(call.limit))


def _write_counts(
    database: Database, chosen: Selector, name: str, limit: int | None, form: str
) -> None:
    counts = selection.count_by(database, chosen, name)
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0] or ""))
    columns = [Column(name, lambda row: row[name] or "(none)", flexible=True), field("count")]
    rows = ({name: value, "count": count} for value, count in ranked[:limit])
    write_list(Listing(columns, (name, "count"), NO_MATCH), rows, form, whole=bool(limit))


def _rows(
    database: Database, messages: Iterable[MessageRow], form: str, with_body: bool
) -> Iterator[Row]:
    if form == "ids":
        return ({"id": message.id} for message in messages)
    if form in ("table", "markdown"):
        now = database.read(lambda view: view.now)
        previewed = _with_bodies(database, messages, _SHOWN_BODY_BYTES)
        return (table_row(message, body, now, whole=with_body) for message, body in previewed)
    if with_body:
        return (
            message_document(*pair) for pair in _with_bodies(database, messages, limits.BODY_BYTES)
        )
    return (message_document(message, None) for message in messages)


def _with_bodies(
    database: Database, messages: Iterable[MessageRow], largest: int
) -> Iterator[tuple[MessageRow, bytes | None]]:
    """Each with its body, or with None if that is larger than `largest`."""
    for group in _groups(messages, largest):
        bodies = database.read(Snapshot.bodies, [r.id for r in group if r.size <= largest])
        # One that is missing was pruned since its page was read.
        yield from ((r, bodies.get(r.id)) for r in group if r.id in bodies or r.size > largest)


def _groups(messages: Iterable[MessageRow], largest: int) -> Iterator[list[MessageRow]]:
    group: list[MessageRow] = []
    size = 0
    for message in messages:
        group.append(message)
        size += min(message.size, largest)
        if size >= _READ_BYTES or len(group) == _READ_BODIES:
            yield group
            group, size = [], 0
    yield group


COMMANDS = (list_messages,)
