"""Debian's cron, followed minute by minute as cron(8) and crontab(5) describe it."""

from collections import defaultdict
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
        # For each time of day, the (minute, day) of each look for jobs that are set for it.
        self.wildcard_looks, self.fixed_looks = defaultdict(list), defaultdict(list)
        self.changes = []
        zone, offset, reached = ZoneInfo(zone), None, None
        for minute in range(start // MINUTE, end // MINUTE):
            if offset is None or minute % 30 == 0:
                was = offset
                offset = datetime.fromtimestamp(minute * 60, zone).utcoffset() // timedelta(0, 60)
                if was not in (None, offset):
                    self.changes.append(minute * MINUTE)
            clock = minute + offset
            self.wildcard_looks[clock % DAY].append((minute, clock // DAY))
            if reached is None or not -180 < clock - reached <= 180:
                reached = clock - 1
            # Fixed times are caught up after a jump forward, and wait after a jump back.
            while reached < clock:
                reached += 1
                self.fixed_looks[reached % DAY].append((minute, reached // DAY))

    def ticks(self, expression):
        minute, hour, day, month, weekday = expression.split()
        days, months = values(day, 1, 31), values(month, 1, 12)
        weekdays = {number % 7 for number in values(weekday, 0, 7)}
        combine = all if "*" in (day[0], weekday[0]) else any
        looks = self.wildcard_looks if "*" in (minute[0], hour[0]) else self.fixed_looks

        def is_due(today):
            named = [today.day in days, today.isoweekday() % 7 in weekdays]
            return today.month in months and combine(named)

        times = [h * 60 + m for h, m in product(values(hour, 0, 23), values(minute, 0, 59))]
        candidates = [look for time in times for look in looks[time]]
        due = {n for n in {n for _, n in candidates} if is_due(date(1970, 1, 1) + timedelta(n))}
        return sorted({minute * MINUTE for minute, n in candidates if n in due})
