"""Looks for input on which a parser's time grows faster than its size."""

import time
from itertools import combinations

from fuzz.parsers import NEXT

_SMALL, _LARGE = 4_000, 100_000  # characters; an argument can have 128 KiB
_FACTOR = 4
_TOO_STEEP = 2 * _FACTOR  # A square would give 16.
_TOO_QUICK_TO_TELL = 0.002  # seconds

# Those that take more than one repeated unit. `n` is about a quarter of the size.
SHAPES = {
    "masking": {
        "a secret that nearly starts the output": lambda n: f"{'a' * 4 * n}{NEXT}{_near(n)}",
        "a secret that nearly overlaps itself": (
            lambda n: f"{'a' * (n // 4)}b{'a' * (n // 4)}{NEXT}{('a' * n + 'b') * 3}"
        ),
        "a long secret, repeated": lambda n: f"{'ab' * (n // 4)}{NEXT}{'ab' * 2 * n}",
    },
    "hiding": {
        "many secret parameters": lambda n: "a://a?" + _numbered("&token=abcdef{}", n // 4),
    },
    "secrets": {"many lines": lambda n: _numbered("line {}\n", n // 3)},
    "announcements": {"many secrets": lambda n: _numbered("::add-mask::{}\n", n // 4)},
    "crontab": {
        "a long zone": lambda n: f"CRON_TZ={'a/' * n}" + "\n@daily a" * (n // 10),
    },
    "env-file": {"many variables": lambda n: _numbered("A{}=1\n", n // 2)},
}


def _near(n):
    return ("a" * n + "b") * 4


def _numbered(unit, count):
    return "".join(map(unit.format, range(count)))


def steep_shapes(name, parser):
    """Yields each with its times, at two sizes. Only those that look steep are tried at length."""
    units = sorted({*parser.pieces, *map("".join, combinations(parser.pieces, 2))})
    for start in parser.starts:
        for unit in units:

            def shape(n, start=start, unit=unit):
                return start + unit * (4 * n // len(unit))

            if _times(parser, shape, _SMALL, tries=1) and (times := _times(parser, shape, _LARGE)):
                yield f"{start!r} + {unit!r} * n", times
    for about, shape in SHAPES.get(name, {}).items():
        if times := _times(parser, shape, _LARGE):
            yield about, times


def _times(parser, shape, size, tries=3):
    """None unless they are steep at every try, as other work on the host adds noise."""
    for _ in range(tries):
        if (longer := _seconds(parser, shape(size // 4))) < _TOO_QUICK_TO_TELL:
            return None
        if longer < _TOO_STEEP * (shorter := _seconds(parser, shape(size // 4 // _FACTOR))):
            return None
    return shorter, longer


def _seconds(parser, text):
    began = time.process_time()
    parser.try_on(text)
    return time.process_time() - began
