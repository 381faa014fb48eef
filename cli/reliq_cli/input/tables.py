"""CSV and TSV. Each row becomes a JSON object of strings, named by the header."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from reliq_cli.input import tab_separated
from reliq_cli.input.decoding import BOM, LONGEST_ITEM, refusal, too_large
from reliq_cli.input.documents import Item
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import plural, quoted

Lines = Iterator[tuple[int, str]]
Rows = Iterator[tuple[int, list[str]]]
OnHeader = Callable[[int, list[str]], object]  # its line, and the names in it

_DELIMITERS = ",;\t|"
_QUOTED_CELL = re.compile(rf'(?<![^ {_DELIMITERS}])"(?:[^"]++|"")*+("|\Z)')
_ADDRESS = r"[\w.+-]++@[\w-]++(?:\.[\w-]++)+"  # for mail. URLs name columns in linked data.
_NUMBER = r"\s*[-+]?[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)?\s*"
_TITLE_HINT = "if that is a title above the header, remove it"
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def parse_delimiter(given: str) -> str:
    delimiter = "\t" if given in (r"\t", "tab") else given
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise InvalidInput(
            f"{quoted(given)} is not a delimiter", remedy="give one character, or tab"
        )
    return delimiter


def parse_columns(given: str) -> list[str]:
    names = [name.strip() for name in given.split(",")]
    if not all(names) or len(set(names)) < len(names):
        raise InvalidInput(
            f"--columns {quoted(given)} has an empty name, or one twice", remedy="write id,amount"
        )
    return names


def table(
    lines: Lines,
    form: str,
    delimiter: str | None,
    columns: list[str],
    needed: Sequence[str],
    on_header: OnHeader | None = None,
) -> Iterator[Item]:
    """Without `columns`, its first row names them. `needed` are those that it must have."""
    start, first = _first_with_text(lines, form)
    # Excel's way to name the delimiter
    if declared := re.fullmatch('sep=([^"])', first.rstrip("\r\n")):
        delimiter = delimiter or declared[1]
        start, first = _first_with_text(lines, form)
    if not first:
        return
    lines = chain([(start, first)], lines)
    if delimiter is None and columns and (form == "tsv" or len(columns) == 1):
        delimiter = "\t" if form == "tsv" else ","
    elif delimiter is None:
        delimiter = _delimiter_of(first, start, form)
        if delimiter not in first and form == "csv":
            lines = _of_one_column(lines, start)
    if form == "csv":
        # Typed by hand, as in `name, size`: then the space after a delimiter is no part of a value.
        bare = _QUOTED_CELL.sub("", first)
        rows = _rows(lines, delimiter, 0 < bare.count(delimiter) == bare.count(f"{delimiter} "))
    elif not columns and re.search(r'(^|\t)"[^"\t]*"(\t|\r?$)', first):
        rows = _without_swallowed_rows(_rows(lines, delimiter, spaced=False))
    else:
        rows = tab_separated.rows(lines)
    names, header = columns, None
    for number, cells in rows:
        if names:
            record = _record(names, header, cells, number)
            yield number, _encode(record), record
        else:
            names, header = _column_names(cells, number, needed), number
            if on_header:
                on_header(number, list(filter(None, names)))


def _first_with_text(lines: Lines, form: str) -> tuple[int, str]:
    """In CSV, with the lines that its quoted cells run on to."""
    for start, line in lines:
        parts, size, is_open = [line], len(line), _ends_in_quotes(line)
        while is_open and form == "csv" and (more := next(lines, (0, ""))[1]):
            parts.append(more)
            if (size := size + len(more)) > LONGEST_ITEM:
                raise too_large(start, "is a quote left open?")
            is_open = _ends_in_quotes('"' + more)
        if (text := "".join(parts)).strip(f' "\r\n{_DELIMITERS}') or is_open:
            return start, text
    return 0, ""


def _ends_in_quotes(line: str) -> bool:
    return "" in _QUOTED_CELL.findall(line)


def _delimiters_in(line: str) -> list[str]:
    unquoted = _QUOTED_CELL.sub("", line)
    return [delimiter for delimiter in _DELIMITERS if delimiter in unquoted]


def _delimiter_of(header: str, number: int, form: str) -> str:
    found = _delimiters_in(header)
    if form == "tsv":
        if found and "\t" not in found:
            cause = f"the header has {found[0]!r} and no tab; use --each csv, or {_TITLE_HINT}"
            raise refusal(number, cause)
        return "\t"
    if len(found) > 1:
        cause = f"it has both {found[0]!r} and {found[1]!r}; choose with --delimiter"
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
        in_quotes = _ends_in_quotes('"' * in_quotes + line)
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
    """Two stray quotes can pass for one long cell."""
    for number, cells in rows:
        if any("\t" in cell and ("\n" in cell or "\r" in cell) for cell in cells):
            remedy = 'write "" for a quote in a quoted cell, or use --each csv if it is one cell'
            raise refusal(number, f"a quote is not closed in its row; {remedy}")
        yield number, cells


def _column_names(cells: list[str], number: int, needed: Sequence[str]) -> list[str]:
    names = [cell.strip() for cell in cells]
    if all(re.fullmatch(_NUMBER, name) for name in names if name):
        cause = "the first row is all numbers, so it is no header; name the columns with --columns"
        raise refusal(number, cause)
    if any(re.fullmatch(_ADDRESS, name) for name in names):
        cause = "the first row has an address, so it is no header; name the columns with --columns"
        raise refusal(number, cause)
    for name, count in Counter(filter(None, names)).most_common(1):
        if count > 1:
            raise refusal(number, f"the header has a duplicate column, {quoted(name)}; rename one")
    for name in needed:
        if name not in names:
            hint = "check the name" if len(names) > 1 and all(names) else _TITLE_HINT
            cause = f"the header has no column {quoted(name)}, only {quoted(names)}; {hint}"
            raise refusal(number, cause)
    return names


def _record(names: list[str], start: int | None, cells: list[str], number: int) -> dict[str, str]:
    """`start` is the line of the header, if there is one."""
    if len(cells) != len(names):
        hint = "give each row a cell for each column, and quote a cell that holds the delimiter"
        if start and len(cells) > len(names) and (len(names) == 1 or number == start + 1):
            hint = f"{_TITLE_HINT}, else quote the cell that holds the delimiter"
        source = f"line {start}" if start else "--columns"
        counts = f"{plural(len(cells), 'cell')}, but {source} names {plural(len(names), 'column')}"
        raise refusal(number, f"the row has {counts}; {hint}")
    if (
        (len(names) > 1 or not start)
        and cells[1:] == names[1:]
        and cells[0].removeprefix(BOM) == names[0]
    ):
        raise refusal(
            number, f"it repeats the header; {'remove it' if start else 'drop --columns'}"
        )
    record = dict(zip(names, cells, strict=True))
    # Spreadsheets save empty columns beside the data, which is harmless while they stay empty.
    if record.pop("", None) is not None:
        for column, (name, cell) in enumerate(zip(names, cells, strict=True), 1):
            if not name and cell.strip():
                cause = f"column {column} has a value, but no name in line {start}"
                raise refusal(number, f"{cause}; {_TITLE_HINT}, else name the column")
    return record
