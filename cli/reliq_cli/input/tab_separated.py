"""TSV with a bare header. A quote is text, unless a spreadsheet would have had to put it there."""

import re
from collections.abc import Iterator

from reliq_cli.input.decoding import LONGEST_ITEM, too_large

Line = tuple[int, str]

_IN_QUOTES = re.compile(r'(?:[^"]++|"")*+')
_CLOSING = re.compile(r'"(\t|[\r\n]*\Z)')
_PLAIN_CELL = re.compile(r"([^\t\r\n]*)(\t?)")
_NEEDS_QUOTES = re.compile(r'["\t\r\n,;]|^$')  # Excel quotes a cell with its list separator too.


def rows(lines: Iterator[Line]) -> Iterator[tuple[int, list[str]]]:
    """The rows that aren't blank, each with the line that it starts on."""
    reader, width = _Reader(lines), 0
    while line := reader.next_line():
        number, text = line
        cells = plain = text.rstrip("\r\n").split("\t")
        if '"' in text:
            cells = reader.cells(line)
            if len(cells) < len(plain) == width and reader.ended_on == number:
                cells = plain  # Stray quotes in two cells passed for one.
        if any(map(str.strip, cells)):
            width = width or len(cells)
            yield number, cells


class _Reader:
    def __init__(self, lines: Iterator[Line]) -> None:
        self._lines = lines
        self._given_back: list[Line] = []
        self.ended_on = 0

    def next_line(self) -> Line | None:
        return self._given_back.pop() if self._given_back else next(self._lines, None)

    def cells(self, line: Line) -> list[str]:
        cells, at, goes_on = [], 0, True
        while goes_on:
            if line[1].startswith('"', at) and (found := self._quoted(line, at + 1)):
                cell, line, end = found
                at, goes_on = end.end(), end[1] == "\t"
            else:
                plain = _match(_PLAIN_CELL, line[1], at)
                cell, at, goes_on = plain[1], plain.end(), bool(plain[2])
            cells.append(cell)
        self.ended_on = line[0]
        return cells

    def _quoted(self, line: Line, at: int) -> tuple[str, Line, re.Match[str]] | None:
        """Its text, and where it closes. With a tab, a further line is a row of its own."""
        start, ahead = line[0], []
        inside = _match(_IN_QUOTES, line[1], at)
        parts, size = [inside[0]], 0
        while inside.end() == len(line[1]) and "\t" not in parts[-1] and (more := self.next_line()):
            ahead.append(line := more)
            inside = _match(_IN_QUOTES, line[1], 0)
            parts.append(inside[0])
            if (size := size + len(line[1])) > LONGEST_ITEM:
                raise too_large(start, "is a quote left open?")
        text, end = "".join(parts), _CLOSING.match(line[1], inside.end())
        if end and _NEEDS_QUOTES.search(text) and not (ahead and "\t" in text):
            return text.replace('""', '"'), line, end
        self._given_back += reversed(ahead)
        return None


def _match(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str]:
    found = pattern.match(text, at)
    assert found  # Each of the patterns matches nothing, at the least.
    return found
