"""Downtime windows, written `CRON for DURATION`."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import islice

from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name, quoted
from reliq_store.model.times import SECOND, micros, parse_positive_duration

_ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_MINUTE = 60 * SECOND
# Started inside a repeated hour, cronsim can misplace a tick, so start well before it.
_RUN_UP = 180 * _MINUTE
# Windows that overlap without end are followed only this far; the next look follows them further.
_MOST_TICKS = 5000


class _LocalZone(tzinfo):
    """The machine's zone. With naive times, cronsim would go through a repeated hour only once."""

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        return moment.replace(tzinfo=UTC) - moment.replace(tzinfo=None).astimezone(UTC)

    def fromutc(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp(moment.replace(tzinfo=UTC).timestamp()).replace(tzinfo=self)

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> None:
        return None


def _split(window: str) -> tuple[str, float]:
    schedule, separator, length = window.rpartition(" for ")
    schedule = _ALIASES.get(schedule.strip(), schedule)
    if not separator or len(schedule.split()) != 5:
        raise InvalidInput(
            f"{quoted(window)} is not five cron fields or an @alias, then 'for' and a duration",
            remedy="write '30 2 * * 0 for 1h'",
        )
    return schedule, parse_positive_duration(length)


def check_window(window: object) -> str:
    from cronsim import CronSim, CronSimError

    schedule, _ = _split(str(window))
    try:
        if not schedule.isascii() or not schedule.isprintable():
            raise CronSimError("Bad character")
        next(CronSim(schedule, datetime(2000, 1, 1)))
    except (CronSimError, ValueError, StopIteration) as error:
        cause = str(error).lower() or "it never comes"
        raise InvalidInput(f"{quoted(schedule)} is not a cron schedule: {cause}") from None
    return str(window)


def is_known_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError, RecursionError):
        return False
    return True


def check_zone(name: object) -> str:
    if not is_known_zone(check_name(name, "time zone")):
        raise InvalidInput(f"{quoted(name)} is not a time zone, such as Europe/Paris")
    return str(name)


def next_uptime(windows: tuple[str, ...], zone: str | None, moment: int) -> int:
    """`moment` itself, or the end of the downtime that it falls in. No zone means local time."""
    if not windows:
        return moment
    # Windows open on the minute, so one answer serves a whole minute.
    return max(moment, _end_of_downtime(windows, zone, moment - moment % _MINUTE))


@lru_cache(maxsize=256)
def _end_of_downtime(windows: tuple[str, ...], zone: str | None, moment: int) -> int:
    from heapq import merge

    end = moment
    spans = merge(*(_spans_ending_after(window, zone, moment) for window in windows))
    for opens, closes in islice(spans, _MOST_TICKS):
        if opens > end:
            break
        end = max(end, closes)
    return end


def _spans_ending_after(window: str, zone: str | None, moment: int) -> Iterator[tuple[int, int]]:
    from zoneinfo import ZoneInfo

    from cronsim import CronSim

    schedule, seconds = _split(window)
    length = micros(seconds)
    start = datetime.fromtimestamp(
        (moment - length - _RUN_UP) // SECOND, ZoneInfo(zone) if zone else _LocalZone()
    )
    for tick in CronSim(schedule, start):
        opens = micros(tick.timestamp())
        if opens + length > moment:
            yield opens, opens + length
