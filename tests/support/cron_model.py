"""Debian's cron, followed minute by minute as cron(8) and crontab(5) describe it."""

from datetime import date, datetime, timedelta
from itertools import product
from zoneinfo import ZoneInfo

from reliq_store.model.times import SECOND

MINUTE = 60 * SECOND
DAY = 24 * 60


def values(field, low, high):
    found = set()
    for term in field.split(","):
        span, _, step = term.partition("/")
        first, _, last = (f"{low}-{high}" if span == "*" else span).partition("-")
        found.update(range(int(first), int(last or first) + 1, int(step or 1)))
    return found


class CronModel:
    """What cron would do in a zone, for the moments with `start <= moment < end`."""

    def __init__(self, zone, start, end):
        # For each time of day, the minutes at which cron looks for jobs that are set for it.
        self.wildcard_looks = [[] for _ in range(DAY)]
        self.fixed_looks = [[] for _ in range(DAY)]
        self.changes = []
        self.zone = ZoneInfo(zone)
        offset = self.offset_at(start // MINUTE)
        reached = start // MINUTE + offset - 1
        for minute in range(start // MINUTE, end // MINUTE):
            if minute % 30 == 0 and self.offset_at(minute) != offset:
                offset = self.offset_at(minute)
                self.changes.append(minute * MINUTE)
                if not -180 < minute + offset - reached <= 180:
                    reached = minute + offset - 1
            clock = minute + offset
            self.wildcard_looks[clock % DAY].append(minute)
            # Fixed times are caught up after a jump forward, and wait after a jump back.
            while reached < clock:
                reached += 1
                self.fixed_looks[reached % DAY].append(minute)

    def offset_at(self, minute):
        return datetime.fromtimestamp(minute * 60, self.zone).utcoffset() // timedelta(minutes=1)

    def ticks(self, expression):
        minute, hour, day, month, weekday = expression.split()
        days, months = values(day, 1, 31), values(month, 1, 12)
        weekdays = {number % 7 for number in values(weekday, 0, 7)}
        combine = all if "*" in (day[0], weekday[0]) else any
        looks = self.wildcard_looks if "*" in (minute[0], hour[0]) else self.fixed_looks

        def is_due(minute, time):
            # Rounded, as a time that is caught up lies a little behind the clock.
            number = round((minute + self.offset_at(minute) - time) / DAY)
            today = date(1970, 1, 1) + timedelta(number)
            named = [today.day in days, today.isoweekday() % 7 in weekdays]
            return today.month in months and combine(named)

        times = [h * 60 + m for h, m in product(values(hour, 0, 23), values(minute, 0, 59))]
        return sorted({at * MINUTE for time in times for at in looks[time] if is_due(at, time)})
