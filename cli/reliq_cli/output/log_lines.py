"""The log, for people: one whole line an entry in a pipe, and fitted to a terminal."""

import textwrap
from collections.abc import Iterable, Iterator

from reliq_cli.output.safety import cell_len, fit, one_line, padded
from reliq_cli.output.spans import Line
from reliq_cli.output.tables import Row

_STYLES = {"done": "green", "dead": "bold red", "failed": "red", "rolled-back": "red"}
_SUBJECT_WIDTH = 14
_WIDEST_SUBJECT = 26
_INDENT = "    "


def whole(row: Row) -> Line:
    person = f" for {row['on_behalf_of']}" if row["on_behalf_of"] else ""
    return [
        (f"{row['at'][:23]}Z  ", "dim"),
        *_change(row, _subject(row).ljust(_SUBJECT_WIDTH)),
        (f"{detail}  " if (detail := _detail(row)) else "", ""),
        (row["actor"] + person, "dim"),
        (f"  note: {row['note']}" if row["note"] else "", ""),
    ]


def fitted(rows: Iterable[Row], width: int) -> Iterator[Line]:
    """A detail that has no room goes under its entry, as does a note where it first appears."""
    last_note = None
    for row in rows:
        subject = fit(_subject(row), _WIDEST_SUBJECT)
        subject = padded(subject, max(cell_len(subject), _SUBJECT_WIDTH))
        line = [(f"{row['at'][5:19]}Z ", "dim"), *_change(row, subject)]
        room = width - sum(cell_len(text) for text, _ in line)
        detail, who = one_line(_detail(row)), one_line(row["on_behalf_of"] or row["actor"])
        if detail and cell_len(f"{detail}  {who}") <= room:
            line.append((f"{detail}  ", ""))
            detail = ""
        yield [*line, (fit(who, room), "dim")]
        note = row["note"] and f"note: {one_line(row['note'])}"
        for text in filter(None, (detail, None if note == last_note else note)):
            # Wide characters take two columns each.
            room = (width - len(_INDENT)) // (1 if cell_len(text) == len(text) else 2)
            yield from ([(_INDENT + part, "")] for part in textwrap.wrap(text, max(room, 1)))
        last_note = note


def _subject(row: Row) -> str:
    subjects = [row["id"] and str(row["id"]), row["queue"], row["task"], row["tx"]]
    return " ".join(filter(None, subjects)) or "(store)"


def _change(row: Row, subject: str) -> Line:
    return [
        (f"{row['event']:<9} ", "bold"),
        (f"{subject} ", ""),
        (f"{row['state'] or '':<9} ", _STYLES.get(row["state"], "")),
    ]


def _detail(row: Row) -> str:
    origin = row["from_queue"] and f"from {row['from_queue']}"
    return "; ".join(filter(None, (origin, row["detail"])))
