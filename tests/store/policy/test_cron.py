from bisect import bisect_left, bisect_right
from itertools import islice, takewhile
from random import Random
from zoneinfo import ZoneInfo

import pytest

from reliq_store.model.dates import parse_time
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.policy import cron
from reliq_store.policy.cron import check_zone
from reliq_store.policy.recurrence import recurrence
from support.cron_model import MINUTE, CronModel

START, END = parse_time("2025-01-01T00:00Z"), parse_time("2026-01-01T00:00Z")
HOUR = 60 * MINUTE
ZONES = ["America/Santiago", "Australia/Lord_Howe", "Europe/Paris", "America/New_York"]
AROUND_CHANGES = [
    *("* * * * *", "*/7 * * * *", "0 * * * *", "45 * * * *", "*/20 2 * * *", "15 */2 * * *"),
    *("0 0 * * *", "30 23 * * *", "45 1 * * *", "0,15,30 0-3 * * *", "0-59 0-23 * * *"),
    *("*/30 0 * * 0", "*/30 23 * * 6", "10 3 * * *", "*/15 3 * * *"),
]


def some_expression(random):
    return " ".join(
        random.choice(choices.split())
        for choices in (
            f"{random.randrange(60)} 0 30 15,45 */30 10-50/20",
            f"{random.randrange(24)} 0 1 2 3 23 1-3 0,23 */12 */5",
            f"* * * */2 1-7 25-31 {random.randint(1, 28)}",
            "* * * 3,4,9-11 */3",
            f"* * 0 7 6 1-5 */2 {random.randrange(7)}",
        )
    )


def within(ticks, start, end):
    return list(takewhile(lambda tick: start <= tick < end, ticks))


@pytest.fixture(scope="module", params=ZONES)
def year(request):
    return CronModel(request.param, START, END)


def test_a_year_of_ticks_is_what_cron_would_run(year):
    zone, random = year.zone, Random(year.zone.key)
    for expression in ["30 2 * * *", *(some_expression(random) for _ in range(8))]:
        expected = year.ticks(expression)
        forwards = cron.ticks(expression, zone, START - 1)
        backwards = cron.ticks(expression, zone, END, backwards=True)
        assert within(forwards, START, END) == expected, expression
        assert within(backwards, START, END) == expected[::-1], expression


@pytest.mark.parametrize("which", [0, 1])
def test_a_start_near_a_clock_change_gives_no_past_or_repeated_tick(year, which):
    change, zone, random = year.changes[which], year.zone, Random(year.zone.key)
    model = CronModel(zone.key, change - 30 * HOUR, change + 30 * HOUR)
    starts = [change + half * HOUR // 2 + nudge for half in range(-2, 3) for nudge in (-1, 0, 1)]
    starts += [change + random.randrange(-HOUR, HOUR) for _ in range(5)]
    for expression in AROUND_CHANGES:
        expected = model.ticks(expression)
        for start in starts:
            later = expected[bisect_right(expected, start) :][:4]
            earlier = expected[: bisect_left(expected, start)][-4:][::-1]
            assert list(islice(cron.ticks(expression, zone, start), len(later))) == later
            backwards = cron.ticks(expression, zone, start, backwards=True)
            assert list(islice(backwards, len(earlier))) == earlier


def test_a_day_that_a_zone_skips_is_not_caught_up():
    start, end = parse_time("2011-12-28T00:00Z"), parse_time("2012-01-03T00:00Z")
    ticks = within(cron.ticks("0 9 * * *", ZoneInfo("Pacific/Apia"), start), start, end)
    assert ticks == CronModel("Pacific/Apia", start, end).ticks("0 9 * * *")
    assert len(ticks) == 6


def test_ticks_end_with_the_calendar():
    ticks = cron.ticks("* * * * *", ZoneInfo("UTC"), END_OF_TIME - 2 * MINUTE)
    assert list(ticks) == [END_OF_TIME - 119 * SECOND, END_OF_TIME - 59 * SECOND]


@pytest.mark.parametrize(
    ("written", "meant"),
    [("sat-sun", "6,0"), ("MON-Sun", "*"), ("6-0", "6,0"), ("1,fri-0/2", "1,5,0"), ("sun-0", "0")],
)
def test_a_range_of_weekdays_may_end_on_sunday(written, meant):
    one, other = (recurrence(f"0 9 * * {field}", "utc") for field in (written, meant))
    assert list(islice(one.ticks_after(0), 9)) == list(islice(other.ticks_after(0), 9))
    assert one.in_words()


def test_a_zone_is_stored_as_other_hosts_spell_it():
    assert [check_zone(name) for name in ("utc", "asia/tokyo")] == ["UTC", "Asia/Tokyo"]
