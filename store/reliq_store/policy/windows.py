"""Downtime windows, written `CRON for DURATION`."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted
from reliq_store.model.times import SECOND, micros, parse_positive_duration
from reliq_store.policy import cron

with lazy.imports():
    import heapq

_MINUTE = 60 * SECOND
# Windows that overlap without end are followed only this far; the next look follows them further.
_MOST_TICKS = 5000


def _split(window: str) -> tuple[str, float]:
    schedule, separator, length = window.rpartition(" for ")
    schedule = cron.ALIASES.get(schedule.strip(), schedule)
    if not separator or len(schedule.split()) != 5:
        raise InvalidInput(
            f"{quoted(window)} is not five cron fields or an @alias, then 'for' and a duration",
            remedy="write '30 2 * * 0 for 1h'",
        )
    return schedule, parse_positive_duration(length)


def check_window(window: object) -> str:
    schedule, _ = _split(str(window))
    cron.check_expression(schedule)
    return str(window)


def next_uptime(windows: tuple[str, ...], zone: str | None, moment: int) -> int:
    """`moment` itself, or the end of the downtime that it falls in. No zone means local time."""
    # Windows open on the minute, so one answer serves a whole minute.
    return max(moment, _end_of_downtime(windows, zone, moment - moment % _MINUTE))


@lru_cache(maxsize=256)
def _end_of_downtime(windows: tuple[str, ...], zone: str | None, moment: int) -> int:
    end = moment
    spans = heapq.merge(*(_spans_ending_after(window, zone, moment) for window in windows))
    for opens, closes in islice(spans, _MOST_TICKS):
        if opens > end:
            break
        end = max(end, closes)
    return end


def _spans_ending_after(window: str, zone: str | None, moment: int) -> Iterator[tuple[int, int]]:
    schedule, seconds = _split(window)
    length = micros(seconds)
    for opens in cron.ticks(schedule, cron.load_zone(zone) if zone else None, moment - length):
        yield opens, opens + length
