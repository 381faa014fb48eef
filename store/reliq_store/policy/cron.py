"""Cron expressions and time zones, for schedules and downtime windows.

cronsim only finds the readings of a wall clock that match. They become moments here, by Debian
cron's rules, because cronsim misplaces ticks in a repeated hour and around half-hour changes.
The scripting verbs import this module late, to do without `datetime`. Other commands import it
whether or not they meet a schedule, so it imports cronsim and zoneinfo late in turn.
"""

import errno
import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name, quoted
from reliq_store.model.times import SECOND

with lazy.imports():
    import zoneinfo

    import cronsim

ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
FIELDS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day-of-month": "1 to 31",
    "month": "1 to 12, or jan to dec",
    "day-of-week": "0 to 7, or sun to sat",
}
_MINUTE = timedelta(minutes=1)
# Cron takes a change of this many seconds or more for a correction, and just follows the clock.
_CORRECTION = 3 * 3600
# As in cronsim, an expression that has no tick for this long has no more.
_BARREN_YEARS = 50
_LONGEST_ZONE = 100  # zoneinfo tries an import for each part of a name.


def is_known_zone(name: str) -> bool:
    """A shortage raises OSError: it says nothing of the zone, and callers keep the answer."""
    if len(name) > _LONGEST_ZONE:
        return False
    try:
        load_zone(name)
    except (KeyError, ValueError, TypeError):  # The last is for a module of the package tzdata.
        return False
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise
        return False
    return True


def check_zone(name: object) -> str:
    """Returns its name as the zone's own file spells it."""
    written = check_name(name, "time zone")
    if written.upper() == "UTC":
        return "UTC"
    if is_known_zone(written):
        return written
    for known in zoneinfo.available_timezones():
        if known.lower() == written.lower():
            return known
    raise InvalidInput(f"{quoted(name)} is not a time zone, such as Europe/Paris")


def load_zone(name: str) -> tzinfo:
    return zoneinfo.ZoneInfo(name)


def check_expression(expression: str) -> None:
    """Refuses five fields that are wrong or never fire, and names the one at fault."""
    refused = f"{quoted(expression)} is not a cron schedule"
    if not expression.isascii() or not expression.isprintable():
        raise InvalidInput(f"{refused}: bad character")
    if _ever_matches(expression):
        return
    for (name, allowed), field in zip(FIELDS.items(), expression.split(), strict=True):
        if not _ever_matches(" ".join(field if other == name else "*" for other in FIELDS)):
            raise InvalidInput(f"{refused}: bad {name} {quoted(field)}", remedy=f"use {allowed}")
    raise InvalidInput(
        f"{quoted(expression)} never fires: no date has that day-of-month, month and day-of-week"
    )


def sunday_last(weekdays: str) -> str:
    """The field, with Sunday as 7 where it ends a range that began on another day."""
    return re.sub(r"(?i)\b(?!0+-|sun-)(\w+)-(?:0+|sun)\b", r"\1-7", weekdays)


def _matches(
    expression: str, start: datetime = datetime(2000, 1, 1), *, reverse: bool = False
) -> "cronsim.CronSim":
    *others, weekdays = expression.split()
    return cronsim.CronSim(" ".join([*others, sunday_last(weekdays)]), start, reverse=reverse)


def _ever_matches(expression: str) -> bool:
    try:
        next(_matches(expression))
    except (cronsim.CronSimError, ValueError, StopIteration):
        return False
    return True


def in_words(expression: str) -> str:
    return _matches(expression).explain()


def ticks(
    expression: str, zone: tzinfo | None, start: int, *, backwards: bool = False
) -> Iterator[int]:
    """The ticks strictly beyond `start`, nearest first. No zone means local time."""
    sign = -1 if backwards else 1
    last = start
    for second in _seconds_from(expression, zone, start // SECOND, sign):
        if (second * SECOND - last) * sign > 0:
            last = second * SECOND
            yield last


def _seconds_from(expression: str, zone: tzinfo | None, start: int, sign: int) -> Iterator[int]:
    """Ticks in order, as Unix times. Some may repeat, or fall short of `start`."""
    fixed = not any(field.startswith("*") for field in expression.split()[:2])
    # Ticks in the far pass through a repeated hour, which wait until the near pass is over.
    held: deque[int] = deque()
    try:
        reading = datetime.fromtimestamp(start, zone).replace(tzinfo=None, fold=0)
        first, second = _both_passes(reading, zone)
        # Inside a repeated hour, the readings just passed are still to come again.
        reading -= sign * timedelta(seconds=second - first)
        year = reading.year
        for match in _matches(expression, reading + _MINUTE * (sign < 0), reverse=sign < 0):
            if found := _occurrences(match, zone, fixed)[::sign]:
                while held and (found[0] - held[0]) * sign > 0:
                    yield held.popleft()
                yield found[0]
                held.extend(found[1:])
                year = match.year
            elif abs(match.year - year) > _BARREN_YEARS:
                break
    except (OverflowError, ValueError):
        pass  # The calendar runs only from the year 1 to 9999.
    yield from held


def _occurrences(reading: datetime, zone: tzinfo | None, fixed: bool) -> tuple[int, ...]:
    """When a job that is set for this reading of the clock runs."""
    first, second = _both_passes(reading, zone)
    if first == second:
        return (first,)
    if not fixed or abs(second - first) >= _CORRECTION:
        return (first, second) if first < second else ()
    while first > second:
        reading += _MINUTE
        first, second = _both_passes(reading, zone)
    return (first,)


def _both_passes(reading: datetime, zone: tzinfo | None) -> tuple[int, int]:
    """Equal for most readings, rising for a repeated one, and falling for a skipped one."""
    return (
        int(reading.replace(tzinfo=zone, fold=0).timestamp()),
        int(reading.replace(tzinfo=zone, fold=1).timestamp()),
    )
