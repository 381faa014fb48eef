"""Keeps users' text as text: nothing in it may move a cursor, run a formula or become markup."""

import os
import re

from reliq_store import lazy

with lazy.imports():
    from rich import cells

_ACTIVE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    # A byte that was not UTF-8 stands in for itself, as U+DC80 to U+DCFF.
    return f"\\x{code & 0xFF:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]


def one_line(text: str) -> str:
    # GitHub's runner obeys a line that starts with the first of these, or has the second anywhere.
    if ("::" in text or "##[" in text) and "GITHUB_ACTIONS" in os.environ:
        text = re.sub(r"^(\s*):(?=:)", r"\1\\x3a", text).replace("##[", "##\\x5b")
    return text if text.isprintable() else re.sub(f"[\t\n{_ACTIVE}]", _visible, text)


def lines(data: bytes) -> list[str]:
    """A body or a handler's output, to show."""
    text = data.decode(errors="surrogateescape").replace("\r\n", "\n").removesuffix("\n")
    return [one_line(line.expandtabs()) for line in text.split("\n")] if data else []


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def cell_len(text: str) -> int:
    """The columns that one line takes. Only text beyond ASCII pays for importing Rich."""
    if text.isascii():
        return len(text)

    return cells.cell_len(text)


def padded(text: str, width: int) -> str:
    """Filled or cut to exactly this many columns."""
    if text.isascii():
        return text[:width].ljust(width)

    return cells.set_cell_size(text, width)


def fit(text: str, width: int) -> str:
    text = one_line(text)
    return text if cell_len(text) <= width else padded(text, max(width - 1, 0)) + "…"


def spreadsheet_cell(text: str, *, keeps_crlf: bool = False) -> str:
    active = "(?!\r\n)" * keeps_crlf + f"[\t{_ACTIVE}]"
    text = text if text.isprintable() else re.sub(active, _visible, text)
    return "'" + text if text.lstrip()[:1] in ("=", "+", "-", "@") else text


def markdown_cell(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", one_line(text))
