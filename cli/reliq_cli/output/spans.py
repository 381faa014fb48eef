"""Reports as lines of styled pieces: in colour on a terminal, and the same text in a pipe."""

import sys
from collections.abc import Iterable, Sequence

from reliq_cli.output import safety, streams
from reliq_store import lazy

with lazy.imports():
    from rich import text as rich_text

    from reliq_cli.output import terminal


Line = Sequence[tuple[str, str]]  # texts, each with a Rich style

PIPE_WIDTH = 80


def width() -> int:
    if not sys.stdout.isatty():
        return PIPE_WIDTH

    return terminal.console().width


def detail(label: str, text: str, style: str = "") -> Line:
    return [(f"  {label:<8}", "dim"), (text, style)]


def advice(label: str, command: str) -> Line:
    return detail(label, command, "cyan")


def styled(line: Line) -> "rich_text.Text":
    return rich_text.Text.assemble(*((safety.one_line(text), style) for text, style in line))


def write(lines: Iterable[Line]) -> None:
    if not sys.stdout.isatty():
        streams.write_lines(safety.one_line("".join(t for t, _ in line)).rstrip() for line in lines)
        return

    for line in lines:
        # Left for the terminal to wrap, so that a long command can still be copied whole.
        terminal.console().print(styled(line), soft_wrap=True)
