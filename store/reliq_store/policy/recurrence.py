"""When a schedule fires. A tick is one such moment, before any spread is added."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import tzinfo
from functools import lru_cache
from itertools import islice, takewhile

from reliq_store import lazy
from reliq_store.model.dates import to_datetime
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import plural, quoted
from reliq_store.model.times import END_OF_TIME, SECOND, format_duration, micros, parse_duration
from reliq_store.policy import cron
from reliq_store.tuples import NamedTuple

with lazy.imports():
    import hashlib

WHEN_CHARACTERS = 1000
# Cron ticks can only be counted one by one, and years of them may have been missed.
MOST_COUNTED = 100

_EXAMPLES = "write five cron fields such as '0 2 * * *', an alias such as @daily, or 'every 5m'"


class LastTicks(NamedTuple):
    """The end of a span of ticks, oldest first, and how many came before it."""

    ticks: tuple[int, ...]
    dropped: int
    # False if counting stopped early, so that at least `dropped` came before.
    exact: bool


class Recurrence(ABC):
    """A WHEN in a time zone."""

    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone

    @abstractmethod
    def ticks_after(self, moment: int) -> Iterator[int]:
        """The ticks strictly after `moment`, in order."""

    @abstractmethod
    def ticks_back_from(self, moment: int) -> Iterator[int]:
        """The ticks at or before `moment`, latest first."""

    @abstractmethod
    def last_ticks(self, after: int, until: int, most: int) -> LastTicks:
        """Up to `most` of the latest ticks with `after < tick <= until`."""

    @abstractmethod
    def in_words(self) -> str:
        """Such as `At 09:00 on Monday through Friday`, without the zone."""

    def next_tick(self, after: int) -> int | None:
        return next(self.ticks_after(after), None)

    def latest_tick(self, until: int) -> int | None:
        return next(self.ticks_back_from(until), None)

    def is_tick(self, moment: int) -> bool:
        return self.next_tick(moment - 1) == moment

    def format_tick(self, tick: int) -> str:
        """RFC 3339, with the zone's offset at that moment."""
        return to_datetime(tick).astimezone(self.zone).isoformat()


class _Cron(Recurrence):
    def __init__(self, zone: tzinfo, expression: str) -> None:
        super().__init__(zone)
        self.expression = expression

    def ticks_after(self, moment: int) -> Iterator[int]:
        return cron.ticks(self.expression, self.zone, moment)

    def ticks_back_from(self, moment: int) -> Iterator[int]:
        return cron.ticks(self.expression, self.zone, moment + 1, backwards=True)

    def last_ticks(self, after: int, until: int, most: int) -> LastTicks:
        span = takewhile(lambda tick: tick > after, self.ticks_back_from(until))
        kept = tuple(islice(span, most))[::-1]
        dropped = sum(1 for _ in islice(span, MOST_COUNTED))
        return LastTicks(kept, dropped, exact=next(span, None) is None)

    def in_words(self) -> str:
        return cron.in_words(self.expression)


class _Interval(Recurrence):
    def __init__(self, zone: tzinfo, period: int) -> None:
        super().__init__(zone)
        self.period = period

    def ticks_after(self, moment: int) -> Iterator[int]:
        return iter(self._span(moment, END_OF_TIME))

    def ticks_back_from(self, moment: int) -> Iterator[int]:
        return reversed(self._span(-1, moment))

    def last_ticks(self, after: int, until: int, most: int) -> LastTicks:
        span = self._span(after, until)
        dropped = max(len(span) - most, 0)
        return LastTicks(tuple(span[dropped:]), dropped, exact=True)

    def in_words(self) -> str:
        return f"Every {format_duration(self.period / SECOND)}"

    def _span(self, after: int, until: int) -> range:
        return range(max(after // self.period + 1, 0) * self.period, until + 1, self.period)


def check_when(when: object) -> str:
    """The form to store: as it was written, with single spaces."""
    if not isinstance(when, str):
        raise InvalidInput(f"{quoted(when)} is not a schedule", remedy=_EXAMPLES)
    if len(when) > WHEN_CHARACTERS:
        raise InvalidInput(f"{quoted(when)} is longer than {WHEN_CHARACTERS:,} characters")
    when = " ".join(when.split())
    if _period(when) is None:
        cron.check_expression(_expression(when))
    return when


@lru_cache(maxsize=1024)
def recurrence(when: str, zone: str) -> Recurrence:
    """Raises InvalidInput if `when` is wrong, or this host doesn't know the zone."""
    when = check_when(when)
    clock = cron.load_zone(cron.check_zone(zone))
    period = _period(when)
    return _Cron(clock, _expression(when)) if period is None else _Interval(clock, period)


def first_tick(when: str, zone: str, now: int) -> int:
    """Where a new or changed schedule starts. Refuses one whose every time the zone skips."""
    tick = recurrence(when, zone).next_tick(now)
    if tick is None:
        raise InvalidInput(
            f"{quoted(when)} never fires in {zone}: the clocks skip that hour",
            remedy="choose another hour",
        )
    return tick


def spread_delay(name: str, spread: float) -> int:
    """Microseconds, fewer than `spread` seconds, and the same for a name on every host."""
    if not spread:
        return 0

    share = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])
    return micros(spread) * share >> 64


def _period(when: str) -> int | None:
    word, _, length = when.partition(" ")
    if word != "every":
        return None
    period = micros(parse_duration(length))
    if period < SECOND:
        raise InvalidInput(f"{quoted(when)} is too often", remedy="give a duration of 1s or more")
    return period


def _expression(when: str) -> str:
    if when in cron.ALIASES:
        return cron.ALIASES[when]
    if when == "@reboot":
        raise InvalidInput("@reboot is not a time", remedy="leave it to cron, or use a service")
    if when.startswith("@"):
        raise InvalidInput(f"{quoted(when)} is not one of {', '.join(cron.ALIASES)}")
    count = len(when.split())
    if count > len(cron.FIELDS):
        raise InvalidInput(
            f"{quoted(when)} has {count} fields, and cron has five: {', '.join(cron.FIELDS)}",
            remedy="for seconds, write 'every 30s'",
        )
    if count < len(cron.FIELDS):
        raise InvalidInput(
            f"{quoted(when)} has {plural(count, 'field')}, and no {list(cron.FIELDS)[count]}",
            remedy=_EXAMPLES,
        )
    return when
