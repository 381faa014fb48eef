"""Lists, in every format. All but a table on a terminal are written as they come."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from reliq_cli.output import safety, streams
from reliq_store import lazy
from reliq_store.tuples import NamedTuple

with lazy.imports():
    import csv

    import tabulate

    from reliq_cli.output import terminal

Row = Mapping[str, Any]

_TERMINAL_ROWS = 100
_ALIGNED_ROWS = 2000
_CELL_WIDTH = 200


class Column(NamedTuple):
    heading: str
    cell: Callable[[Row], object]
    flexible: bool = False  # gives way first on a narrow terminal


class Listing(NamedTuple):
    """Each row is a JSON object; a key that starts with `_` and is no field is for the columns."""

    columns: Sequence[Column]  # for people: the table, and Markdown
    fields: Sequence[str]  # for CSV and TSV; the first is the id
    empty: str  # said on a terminal in place of an empty table


def field(name: str, *, flexible: bool = False) -> Column:
    return Column(name.replace("_", " "), lambda row: row[name], flexible)


def cell_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else streams.json_text(value)


def write_list(listing: Listing, rows: Iterable[Row], form: str, *, whole: bool = False) -> bool:
    """Returns whether a flexible cell was cut. With `whole`, a terminal gets every row."""
    if form == "ids":
        streams.write_lines(safety.one_line(cell_text(row[listing.fields[0]])) for row in rows)
    elif form == "jsonl":
        streams.write_lines(_json_lines(listing.fields, rows))
    elif form == "json":
        streams.write_lines(_json_array(_json_lines(listing.fields, rows)))
    elif form in ("csv", "tsv"):
        streams.write_lines(_delimited(listing.fields, rows, form))
    elif form == "table" and sys.stdout.isatty():
        return _write_to_terminal(listing, iter(rows), whole)
    elif form == "table":
        streams.write_lines(_aligned(listing.columns, rows))
    else:
        streams.write_lines(_markdown(listing.columns, rows))
    return False


def _json_lines(fields: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        yield streams.json_text({k: v for k, v in row.items() if k[:1] != "_" or k in fields})


def _json_array(lines: Iterable[str]) -> Iterator[str]:
    previous = None
    for line in lines:
        yield "[" if previous is None else f"{previous},"
        previous = line
    yield "[]" if previous is None else f"{previous}\n]"


def _delimited(fields: Sequence[str], rows: Iterable[Row], form: str) -> Iterator[str]:
    def cell(value: object) -> str:
        text = cell_text(value) if form == "csv" else safety.one_line(cell_text(value))
        return safety.spreadsheet_cell(text) if isinstance(value, str) else text

    line = io.StringIO()
    writer = csv.writer(line, "excel" if form == "csv" else "excel-tab")
    for values in chain([fields], ([row.get(name) for name in fields] for row in rows)):
        line.seek(0)
        line.truncate()
        writer.writerow(map(cell, values))
        yield line.getvalue().removesuffix("\r\n")


def _aligned(columns: Sequence[Column], rows: Iterable[Row]) -> Iterator[str]:
    """Aligned a page at a time, to keep memory bounded. Importing tabulate would double a call."""
    headings = [safety.one_line(column.heading.upper()) for column in columns]
    cells = ([safety.one_line(cell_text(c.cell(row))).strip() for c in columns] for row in rows)
    above = [headings]
    while page := list(islice(cells, _ALIGNED_ROWS)):
        widths = [
            max(len(heading) + 2, *map(len, column))
            for heading, column in zip(headings, zip(*page, strict=True), strict=True)
        ]
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in above + page)
        above = []


def _markdown(columns: Sequence[Column], rows: Iterable[Row]) -> Iterator[str]:
    headings = [safety.markdown_cell(column.heading) for column in columns]
    cells = ([safety.markdown_cell(cell_text(c.cell(row))) for c in columns] for row in rows)
    lines_to_skip = 0
    while (page := list(islice(cells, _ALIGNED_ROWS))) or not lines_to_skip:
        table = tabulate.tabulate(page, headings, "github", disable_numparse=bool(page))
        yield from (line.rstrip() for line in table.split("\n")[lines_to_skip:])
        lines_to_skip = 2


def _write_to_terminal(listing: Listing, rows: Iterator[Row], whole: bool) -> bool:
    shown, was_cut = 0, False
    while page := list(islice(rows, _ALIGNED_ROWS if whole else _TERMINAL_ROWS)):
        texts = [[cell_text(column.cell(row)) for column in listing.columns] for row in page]
        cells = [[safety.one_line(safety.shorten(t, _CELL_WIDTH)) for t in row] for row in texts]
        headings = [(safety.one_line(c.heading), c.flexible) for c in listing.columns]
        console = terminal.console()
        table = terminal.table(headings, cells, console.width)
        console.print(table)
        was_cut |= any(
            len(text) > _CELL_WIDTH or safety.cell_len(safety.one_line(text)) > (drawn.width or 0)
            for row in texts
            for text, column, drawn in zip(row, listing.columns, table.columns, strict=True)
            if column.flexible
        )
        shown += len(page)
        if not whole and next(rows, None) is not None:
            streams.say(f"only the first {shown} are shown; narrow the list, or pipe it for all")
            break
    if not shown:
        streams.say(listing.empty)
    return was_cut
