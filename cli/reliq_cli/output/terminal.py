"""Rich, for terminals. Importing it is slow, so import this module only when there is one."""

from collections.abc import Sequence
from functools import cache

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from reliq_cli.output import streams

STATE_STYLES = {
    "done": "green",
    "committed": "green",
    "succeeded": "green",
    "running": "cyan",
    "active": "cyan",
    "scheduled": "yellow",
    "waiting": "yellow",
    "marked-rollback": "yellow",
    "interrupted": "yellow",
    "dead": "bold red",
    "failed": "red",
    "rolled-back": "red",
    "cancelled": "dim",
}
_GAP = 2
_NARROWEST = 8


@cache
def console(*, stderr: bool = False) -> Console:
    """One that reads no markup, emoji codes or patterns into what it is given."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _cut(text: str, width: int) -> str:
    """Rich's own mark is not ASCII."""
    return text if cell_len(text) <= width else set_cell_size(text, width - 2) + ".."


def table(columns: Sequence[tuple[str, bool]], rows: Sequence[Sequence[str]], width: int) -> Table:
    """`columns` are headings, each with whether it is flexible. The cells must be safe text."""
    widths = [
        max(cell_len(text) for text in [heading, *(row[index] for row in rows)])
        for index, (heading, _) in enumerate(columns)
    ]
    while sum(widths) + _GAP * (len(widths) - 1) > width and max(widths) > _NARROWEST:
        can_give = [index for index in range(len(widths)) if widths[index] > _NARROWEST]
        flexible = [index for index in can_give if columns[index][1]]
        widths[max(flexible or can_give, key=widths.__getitem__)] -= 1
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for (heading, _), column_width in zip(columns, widths, strict=True):
        grid.add_column(Text(heading.upper()), width=column_width, no_wrap=True)
    coloured = [heading in ("state", "outcome") for heading, _ in columns]
    for row in rows:
        pairs = zip(row if streams.has_unicode() else map(_cut, row, widths), coloured, strict=True)
        grid.add_row(*(Text(t, STATE_STYLES.get(t, "") if colour else "") for t, colour in pairs))
    return grid
