"""`list`."""

import glob
from collections.abc import Iterator
from itertools import islice
from typing import cast, get_args

from reliq_cli.arguments.declarations import command, option, optional, switch
from reliq_cli.arguments.options import ListOptions, parse_count
from reliq_cli.arguments.selectors import Selectors
from reliq_cli.commands.looking import SHOW_SECRETS, say_if_no_queue, store_time
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output import streams
from reliq_cli.output.message_list import NO_MATCH, listed_document, message_listing, table_row
from reliq_cli.output.tables import Column, Listing, Row, field, write_list
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import Selector, to_selector
from reliq_store.model.text import check_queue
from reliq_store.policy.hiding import Hiding
from reliq_store.reports import hidden, listing, selection
from reliq_store.reports.selection import CountedField
from reliq_store.storage.database import Database

_SHOWN_BODY_BYTES = 4096
_SHOWN_ANSWERS = 5
_ERRORS = Listing(
    [
        field("count"),
        Column("fault", lambda row: row["fault"] or "(none)"),
        Column("example", lambda row: row["example_id"]),
        field("error", flexible=True),
    ],
    ("error", "fault", "count", "example_id"),
    NO_MATCH,
)


class ListCall(ListOptions, Selectors):
    name = optional("QUEUE", "Only this queue.", check_queue)
    count = switch("--count", "Print only how many there are.")
    count_by = option(
        "--count-by", "FIELD", "Count each value.", str, choices=(*get_args(CountedField), "error")
    )
    limit = option("--limit", "N", "At most this many.", parse_count)
    body = switch("--body", "Include each body. A table shows those up to 4 KiB.")
    show_secrets = SHOW_SECRETS

    def selector(self) -> Selector:
        named = [] if self.name is None else [glob.escape(self.name)]
        return to_selector((), {"queue": [*self.queue, *named] or None, **self.conditions()})


@command(
    "list",
    examples=[
        "reliq list mail --state dead",
        "reliq list --state dead --since 12h --count-by error",
        "reliq list --fault 'http:5*' --format jsonl --body",
    ],
)
def list_messages(call: ListCall) -> None:
    """List messages, in order of id.

    A table shows the start of each body or command, and the age since the message finished, or
    else was created. JSON, CSV and TSV have every field, but the body only with --body.

    --count-by error groups by fault and by the last line of stderr, with # for each number and
    id. --error selects one such group.

    Only a table on a terminal is cut short, and it says so; --limit or a pipe shows more.
    """
    form = call.output_format()
    if call.count + call.body + (call.count_by is not None) > 1:
        raise InvalidInput("give only one of --count, --count-by and --body")
    with open_store(call) as database:
        say_if_no_queue(database, call.selector().queues)
        if call.count:
            total = selection.count_by(database, call.selector(), "state").total()
            streams.write_lines([str(min(total, call.limit or total))])
            if form not in ("table", "json", "jsonl"):
                streams.say(f"--count prints one number, so --format {form} is ignored")
        elif call.count_by == "error":
            _write_errors(call, database, form)
        elif call.count_by:
            _write_counts(call, database, form)
        else:
            _write_messages(call, database, form)


def _write_messages(call: ListCall, database: Database, form: str) -> None:
    is_left_out = False
    answers: list[str] = []  # Below the table, where nothing cuts them.

    def rows() -> Iterator[Row]:
        nonlocal is_left_out
        for row in _rows(call, database, form):
            is_left_out |= row.get("_is_left_out", False)
            if row.get("_answer") and len(answers) < _SHOWN_ANSWERS:
                answers.append(f"to answer message {row['id']}: {row['_answer']}")
            yield row

    was_cut = write_list(message_listing(with_body=call.body), rows(), form, whole=bool(call.limit))
    for answer in answers:
        streams.say(answer)
    if call.body and (was_cut or is_left_out):
        streams.say(
            f"some bodies are cut; {command_prefix(call)} inspect ID --raw prints one whole, "
            "and --json all"
        )


def _write_errors(call: ListCall, database: Database, form: str) -> None:
    counts = islice(selection.count_errors(database, call.selector()), call.limit)
    rows = (
        {
            "error": each.error,
            "fault": each.fault,
            "count": each.messages,
            "example_id": each.example_id,
        }
        for each in counts
    )
    write_list(_ERRORS, rows, form, whole=bool(call.limit))


def _write_counts(call: ListCall, database: Database, form: str) -> None:
    name = cast(CountedField, call.count_by)
    counts = selection.count_by(database, call.selector(), name)
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0] or ""))
    columns = [Column(name, lambda row: row[name] or "(none)", flexible=True), field("count")]
    rows: list[Row] = [{name: value, "count": count} for value, count in ranked[: call.limit]]
    write_list(Listing(columns, (name, "count"), NO_MATCH), rows, form, whole=bool(call.limit))


def _rows(call: ListCall, database: Database, form: str) -> Iterator[Row]:
    is_table = form in ("table", "markdown")
    with_body = call.body and form != "ids"
    if call.body and not with_body:
        streams.say("--format ids prints only ids, so --body is ignored")
    max_body = _SHOWN_BODY_BYTES if is_table else limits.BODY_BYTES if with_body else 0
    messages: Iterator[listing.Listed] = islice(
        listing.listed(database, call.selector(), max_body), call.limit
    )
    reliq = command_prefix(call)
    if form == "ids":
        return ({"id": each.message.id} for each in messages)
    if not call.show_secrets:
        hiding = Hiding()
        messages = (e._replace(message=hidden.message(e.message, hiding)) for e in messages)
    if is_table:
        now = store_time(database)
        return (table_row(each, now, reliq, whole=with_body) for each in messages)
    return (listed_document(each, reliq, with_body=with_body) for each in messages)
