"""Durations are seconds; moments are whole microseconds since the epoch, in UTC."""

import re

from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import is_digits, quoted

SECOND = 1_000_000
END_OF_TIME = 253402300799 * SECOND

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_NUMBER = r"(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"


def micros(seconds: float) -> int:
    return round(seconds * SECOND)


def parse_duration(value: object) -> float:
    """Seconds from text such as `1h30m`, a number or a timedelta."""
    if hasattr(value, "total_seconds"):
        value = value.total_seconds()
    seconds = _seconds_in(value.strip()) if isinstance(value, str) else value
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0:
        raise InvalidInput(
            f"{quoted(value)} is not a duration", remedy="write 500ms, 90s, 1h30m or 2d"
        )
    if seconds > limits.DURATION_SECONDS:
        raise InvalidInput(f"{quoted(value)} is longer than the limit of 100 years")
    return round(float(seconds), 6)


def _seconds_in(text: str) -> float | None:
    count = text.rstrip("dhms")
    unit = text[len(count) :] or "s"
    if is_digits(count) and unit in _UNITS:  # Most are, and are spared compiling the patterns.
        return float(count) * _UNITS[unit]
    if re.fullmatch(_NUMBER, text):
        return float(text)
    part = f"({_NUMBER})(ms|[dhms])"
    if not re.fullmatch(f"(?:{part})+", text):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, text))


def parse_positive_duration(value: object) -> float:
    seconds = parse_duration(value)
    if seconds == 0:
        raise InvalidInput(f"{quoted(value)} is too short", remedy="give a duration above zero")
    return seconds


def format_duration(seconds: float) -> str:
    """The exact duration, in the form that `parse_duration` reads."""
    rest = micros(seconds)
    if 0 < rest < SECOND:
        return f"{rest / 1000:g}ms"
    text = ""
    for unit in "dhm":
        count, rest = divmod(rest, micros(_UNITS[unit]))
        text += f"{count}{unit}" if count else ""
    if rest or not text:
        text += f"{rest / SECOND:f}".rstrip("0").rstrip(".") + "s"
    return text


def roughly(seconds: float) -> str:
    """A duration for people: its two largest units."""
    seconds = abs(seconds)
    for below, step in ((1, 0.001), (10, 0.1), (3600, 1), (86400, 60)):
        if seconds < below:
            return format_duration(round(seconds / step) * step)
    return format_duration(round(seconds / 3600) * 3600)


def relative(moment: int, now: int) -> str:
    span = roughly((moment - now) / SECOND)
    return f"in {span}" if moment > now else f"{span} ago"
