"""A command's output as lines of styled text. Colours become classes; other escapes are dropped."""

import colorsys
import re
from collections.abc import Iterator

from reliq_store.queue.output import Excerpt
from reliq_store.tuples import NamedTuple

# ECMA-48: a graphic rendition; another control sequence; a control string; any other escape.
_ESCAPE = re.compile(
    r"\x1b(?:\[([0-9;:]{,80})m|\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])"
)
_ON = {1: "bold", 2: "dim", 3: "italic", 4: "underline"}
_OFF = {22: ("bold", "dim"), 23: ("italic",), 24: ("underline",), 39: ("fg",), 49: ("bg",)}
_BY_HUE = (1, 3, 2, 6, 4, 5)  # red, yellow, green, cyan, blue and magenta
_GREY, _WHITE = 0, 7


class Line(NamedTuple):
    offset: int  # in the whole stream, so a line is known again when more has come
    pieces: list[tuple[str, str]]  # each text with its classes


def lines(excerpt: Excerpt, most: int) -> list[Line]:
    """The last ones. A first line that was cut is left out, unless it is the only one."""
    raw = excerpt.data.removesuffix(b"\n").split(b"\n") if excerpt.data else []
    first = max(len(raw) - most, int(excerpt.start > 0 and len(raw) > 1))
    offset = excerpt.start + sum(map(len, raw[:first])) + first
    style: dict[str, str] = {}
    found = []
    for line in raw[first:]:
        found.append(Line(offset, list(_pieces(line.decode(errors="surrogateescape"), style))))
        offset += len(line) + 1
    return found


def _pieces(line: str, style: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Without what a carriage return overwrote, as a progress bar does."""
    overwritten, _, line = line.rstrip("\r").rpartition("\r")
    for codes in _ESCAPE.split(overwritten)[1::2]:
        _apply(codes, style)
    for number, part in enumerate(_ESCAPE.split(line)):
        if number % 2:
            _apply(part, style)
        elif part:
            yield part, " ".join(style.values())


def _apply(text: str | None, style: dict[str, str]) -> None:
    if text is None:
        return
    codes = (int(code or 0) for code in re.split("[;:]", text.replace("::", ":")))
    for code in codes:
        layer = "bg" if code // 10 in (4, 10) else "fg"
        if code == 0:
            style.clear()
        elif code in _ON:
            style[_ON[code]] = _ON[code]
        elif code in _OFF:
            for name in _OFF[code]:
                style.pop(name, None)
        elif code in (38, 48):
            style[layer] = f"{layer}{_extended(codes)}"
        elif code // 10 in (3, 4, 9, 10) and code % 10 < 8:
            style[layer] = f"{layer}{code % 10}"


def _extended(codes: Iterator[int]) -> int:
    """The nearest of the eight colours, all of which can be read on the page's background."""
    if next(codes, 0) == 2:
        red, green, blue = (min(next(codes, 0), 255) / 255 for _ in range(3))
    elif (number := next(codes, 0)) < 16:
        return number % 8
    elif number >= 232:
        return _WHITE if number >= 248 else _GREY
    else:
        red, green, blue = ((number - 16) // weight % 6 / 5 for weight in (36, 6, 1))
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    if saturation < 0.2:
        return _WHITE if value > 0.65 else _GREY
    return _BY_HUE[round(hue * 6) % 6]
