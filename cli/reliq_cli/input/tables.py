"""CSV and TSV. Each row becomes a JSON object of strings, named by the header."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from reliq_cli.input.decoding import BOM, LONGEST_ITEM, refusal, too_large
from reliq_cli.input.documents import Item
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import plural, quoted

Lines = Iterator[tuple[int, str]]
Rows = Iterator[tuple[int, list[str]]]

_DELIMITERS = ",;\t|"
_QUOTED_CELL = r'"[^"]*(?:"|$)'
_TITLE_HINT = "if that is a title above the header, remove it"
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def parse_delimiter(given: str) -> str:
    delimiter = "\t" if given in (r"\t", "tab") else given
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise InvalidInput(
            f"{quoted(given)} is not a delimiter", remedy="give one character, or tab"
        )
    return delimiter


def table(lines: Lines, form: str, delimiter: str | None, needed: Sequence[str]) -> Iterator[Item]:
    """`needed` names the columns that it must have."""
    start, header = _first_with_text(lines)
    # Excel's way to name the delimiter
    if declared := re.fullmatch('sep=([^"])', header.rstrip("\r\n")):
        delimiter = delimiter or declared[1]
        start, header = _first_with_text(lines)
    if not header:
        return
    lines = chain([(start, header)], lines)
    if delimiter is None:
        delimiter = _delimiter_of(header, start, form)
        if delimiter not in header and form == "csv":
            lines = _of_one_column(lines, start)
    # Typed by hand, as in `name, size`: then the space after a delimiter is no part of a value.
    spaced = 0 < header.count(delimiter) == header.count(f"{delimiter} ")
    rows = _rows(lines, delimiter, spaced)
    if form == "tsv":
        rows = _without_swallowed_rows(rows)
    for start, cells in rows:
        names = _column_names(cells, start, needed)
        for number, cells in rows:
            record = _record(names, start, cells, number)
            yield number, _encode(record), record


def _first_with_text(lines: Lines) -> tuple[int, str]:
    return next((line for line in lines if line[1].strip(f' "\r\n{_DELIMITERS}')), (0, ""))


def _delimiters_in(line: str) -> list[str]:
    unquoted = re.sub(_QUOTED_CELL, "", line)
    return [delimiter for delimiter in _DELIMITERS if delimiter in unquoted]


def _delimiter_of(header: str, number: int, form: str) -> str:
    found = _delimiters_in(header)
    if form == "tsv":
        if found and "\t" not in found:
            cause = f"the header has {found[0]!r} and no tab; use --each csv, or {_TITLE_HINT}"
            raise refusal(number, cause)
        return "\t"
    if len(found) > 1:
        cause = f"the header has both {found[0]!r} and {found[1]!r}; choose with --delimiter"
        raise refusal(number, cause)
    return found[0] if found else ","


def _of_one_column(lines: Lines, start: int) -> Lines:
    """A title above a table with semicolons would otherwise pass for the header of one column."""
    in_quotes = False
    for number, line in lines:
        found = _delimiters_in('"' * in_quotes + line)
        if found and "," not in found and line.strip(f" \r\n{_DELIMITERS}"):
            raise refusal(
                number,
                f"it has {found[0]!r}, but line {start} names one column; {_TITLE_HINT}, "
                "else give --delimiter",
            )
        in_quotes ^= line.count('"') % 2 == 1
        yield number, line


def _rows(lines: Lines, delimiter: str, spaced: bool) -> Rows:
    """The rows that aren't blank, each with the line that it starts on."""
    start = size = 0

    def feed() -> Iterator[str]:
        nonlocal start, size
        for number, line in lines:
            start = start or number
            size += len(line)
            if size > LONGEST_ITEM:
                raise too_large(start, "is a quote left open?")
            yield line
        if start:
            raise refusal(start, 'a quote is never closed; close it, or write "" for a quote')

    csv.field_size_limit(LONGEST_ITEM)
    try:
        for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True):
            if any(map(str.strip, cells)):
                yield start, cells
            start = size = 0
    except csv.Error:
        cause = 'a quote is not closed at the end of its cell; close it, or write "" for a quote'
        raise refusal(start, cause) from None


def _without_swallowed_rows(rows: Rows) -> Rows:
    """Many writers of TSV quote nothing, so two stray quotes can pass for one long cell."""
    for number, cells in rows:
        if any("\t" in cell and ("\n" in cell or "\r" in cell) for cell in cells):
            remedy = 'write "" for a quote in a quoted cell, or use --each csv if it is one cell'
            raise refusal(number, f"a quote is not closed in its row; {remedy}")
        yield number, cells


def _column_names(cells: list[str], number: int, needed: Sequence[str]) -> list[str]:
    names = [cell.strip() for cell in cells]
    for name, count in Counter(filter(None, names)).most_common(1):
        if count > 1:
            raise refusal(number, f"the header has a duplicate column, {quoted(name)}; rename one")
    for name in needed:
        if name not in names:
            hint = "check the name" if len(names) > 1 and all(names) else _TITLE_HINT
            cause = f"the header has no column {quoted(name)}, only {quoted(names)}; {hint}"
            raise refusal(number, cause)
    return names


def _record(names: list[str], start: int, cells: list[str], number: int) -> dict[str, str]:
    if len(cells) != len(names):
        hint = "give each row a cell for each column, and quote a cell that holds the delimiter"
        if len(cells) > len(names) and (len(names) == 1 or number == start + 1):
            hint = f"{_TITLE_HINT}, else quote the cell that holds the delimiter"
        counts = (
            f"{plural(len(cells), 'cell')}, but line {start} names {plural(len(names), 'column')}"
        )
        raise refusal(number, f"the row has {counts}; {hint}")
    if len(names) > 1 and cells[1:] == names[1:] and cells[0].removeprefix(BOM) == names[0]:
        raise refusal(number, "it repeats the header; remove it")
    record = dict(zip(names, cells, strict=True))
    # Spreadsheets save empty columns beside the data, which is harmless while they stay empty.
    if record.pop("", None) is not None:
        for column, (name, cell) in enumerate(zip(names, cells, strict=True), 1):
            if not name and cell.strip():
                cause = f"column {column} has a value, but no name in line {start}"
                raise refusal(number, f"{cause}; {_TITLE_HINT}, else name the column")
    return record
