"""The parts of a report on one thing: plain text, 80 columns wide, the same in a pipe."""

import textwrap
from collections.abc import Iterable, Iterator

from reliq_cli.output import safety, streams
from reliq_store.model.dates import when
from reliq_store.model.text import plural
from reliq_store.model.times import SECOND, roughly

WIDTH = 80
_INDENT = "  "
_MARGIN = _INDENT + "| "


def write_report(*sections: Iterable[str]) -> None:
    """With a blank line between the sections that have anything in them."""
    texts = filter(None, ("\n".join(section) for section in sections))
    streams.write_lines(["\n\n".join(texts)])


def add_section(lines: Iterable[str]) -> None:
    """Goes on with a report, for one too long to hold at once."""
    streams.write_lines(["", *lines])


def paragraph(text: str, first: str = "", rest: str = _INDENT) -> list[str]:
    # A long path or URL overflows, as it could not be copied if it were broken.
    return textwrap.wrap(
        safety.one_line(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def fields(pairs: Iterable[tuple[str, object]], width: int = 8) -> Iterator[str]:
    """Labels and values in two columns, leaving out the values that are None."""
    shown = [(label, str(value)) for label, value in pairs if value is not None]
    width = max([width, *(len(label) for label, _ in shown)])
    for label, value in shown:
        lead = f"{_INDENT}{label:{width}}  "
        yield from paragraph(value, lead, " " * len(lead))


def moment(at: int | None, now: int) -> str | None:
    return None if at is None else when(at, now)


def span(started_at: int, finished_at: int | None, now: int) -> str:
    took = "" if finished_at is None else f", took {roughly((finished_at - started_at) / SECOND)}"
    return when(started_at, now) + took


def size(count: int) -> str:
    if count < 1 << 10:
        return plural(count, "byte")
    return f"{count / (1 << 10):.1f} KiB" if count < 1 << 20 else f"{count / (1 << 20):.1f} MiB"


def quotation(data: bytes, indent: int = 0) -> list[str]:
    """Users' bytes behind a margin, so that they can't pass for part of the report."""
    room = WIDTH - len(_MARGIN) - indent
    return [
        (_MARGIN + line[start : start + room]).rstrip()
        for line in safety.lines(data)
        for start in range(0, len(line) or 1, room)
    ]


def remark(text: str) -> str:
    return f"{_INDENT}({text})"
