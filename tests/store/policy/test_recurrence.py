from contextlib import suppress
from itertools import islice, takewhile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_store.model.dates import parse_time
from reliq_store.model.errors import InvalidInput
from reliq_store.model.times import SECOND
from reliq_store.policy.recurrence import (
    MOST_COUNTED,
    LastTicks,
    check_when,
    first_tick,
    recurrence,
    spread_delay,
)

NOW = parse_time("2025-01-07T12:00Z")
YEAR = 365 * 86400 * SECOND


@pytest.mark.parametrize(
    ("when", "complaint"),
    [
        ("60 * * * *", "bad minute '60'"),
        ("*/0 * * * *", "bad minute"),
        ("0 24 * * *", "bad hour '24'"),
        ("0 0 0 * *", "bad day-of-month '0'"),
        ("0 0 * 13 *", "bad month '13'"),
        ("0 0 * * fri-mon", "bad day-of-week 'fri-mon'"),
        ("0 0 31 2 *", "never fires.*day-of-month"),
        ("0 0 0 * * *", "6 fields"),
        ("0 0 * *", "no day-of-week"),
        ("", "no minute"),
        ("٣ * * * *", "bad character"),
        ("@reboot", "not a time"),
        ("@often", "not one of @yearly"),
        ("every 999ms", "1s or more"),
        ("every day", "not a duration"),
        ("1," * 600 + "1 * * * *", "longer than"),
        (5, "not a schedule"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_when_is_refused_with_its_field(when, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        check_when(when)


def test_a_zone_must_be_known_and_leave_some_tick():
    with pytest.raises(InvalidInput, match="'Mars/Olympus' is not a time zone"):
        recurrence("@daily", "Mars/Olympus")
    last_sunday_of_march = "*/30 2 25-31 3 */7"
    assert first_tick(last_sunday_of_march, "UTC", NOW) == parse_time("2025-03-30T02:00Z")
    with pytest.raises(InvalidInput, match="never fires in Europe/Paris"):
        first_tick(last_sunday_of_march, "Europe/Paris", NOW)


@pytest.mark.parametrize(
    ("when", "after", "expected"),
    [
        ("@daily", "2025-01-07T00:00+01:00", ["01-08T00:00:00+01:00", "01-09T00:00:00+01:00"]),
        ("30 2 * * *", "2025-03-30T00:00Z", ["03-30T03:00:00+02:00", "03-31T02:30:00+02:00"]),
        ("30 2 * * *", "2025-10-26T00:00Z", ["10-26T02:30:00+02:00", "10-27T02:30:00+01:00"]),
        ("30 * * * *", "2025-10-26T00:00Z", ["10-26T02:30:00+02:00", "10-26T02:30:00+01:00"]),
        ("0 9 8 * FRI", "2025-01-07T00:00Z", ["01-08T09:00:00+01:00", "01-10T09:00:00+01:00"]),
        ("0 9 */2 * fri", "2025-01-07T00:00Z", ["01-17T09:00:00+01:00", "01-31T09:00:00+01:00"]),
        ("every 1d", "2025-03-29T00:00Z", ["03-30T01:00:00+01:00", "03-31T02:00:00+02:00"]),
    ],
)
def test_next_times(when, after, expected):
    rule = recurrence(when, "Europe/Paris")
    ticks = islice(rule.ticks_after(parse_time(after)), 2)
    assert list(map(rule.format_tick, ticks)) == [f"2025-{time}" for time in expected]


@pytest.mark.parametrize("when", ["every 7h", "every 1.5s", "*/5 * * * *", "0 0 29 2 *"])
def test_a_tick_is_its_own_latest_and_nothing_beside_it_is_a_tick(when):
    rule = recurrence(when, "America/Santiago")
    first, second = islice(rule.ticks_after(NOW), 2)
    assert [rule.is_tick(second + nudge) for nudge in (-1, 0, 1)] == [False, True, False]
    assert [rule.latest_tick(second + nudge) for nudge in (-1, 0, 1)] == [first, second, second]
    assert parse_time(rule.format_tick(first)) == first


@pytest.mark.parametrize("when", ["every 7h", "0 */6 * * *"])
@pytest.mark.parametrize("most", [0, 1, 5, 1000])
def test_the_last_ticks_of_a_span_exclude_its_start_and_include_its_end(when, most):
    rule = recurrence(when, "Europe/Paris")
    start, *ticks = takewhile(lambda tick: tick < NOW + YEAR // 50, rule.ticks_after(NOW))
    dropped = max(len(ticks) - most, 0)
    last = LastTicks(tuple(ticks[dropped:]), dropped, exact=True)
    assert rule.last_ticks(start, ticks[-1], most) == last
    assert rule.last_ticks(ticks[-1], start, most) == LastTicks((), 0, exact=True)


def test_decades_of_missed_ticks_are_not_walked():
    after = NOW - 50 * YEAR
    seconds = recurrence("every 1s", "UTC").last_ticks(after, NOW, 2)
    assert seconds == LastTicks((NOW - SECOND, NOW), 50 * YEAR // SECOND - 2, exact=True)
    minutes = recurrence("* * * * *", "UTC").last_ticks(after, NOW, 2)
    assert minutes == LastTicks((NOW - 60 * SECOND, NOW), MOST_COUNTED, exact=False)


def test_the_rule_in_words():
    assert check_when(" 0\t9  * * mon-fri ") == "0 9 * * mon-fri"
    assert recurrence("0 9 * * mon-fri", "UTC").in_words() == "At 09:00 on Monday through Friday"
    assert recurrence("@daily", "UTC").in_words() == "At 00:00 every day"
    assert recurrence("every 90s", "UTC").in_words() == "Every 1m30s"


def test_a_spread_is_fixed_by_the_name_and_covers_the_duration():
    delays = [spread_delay(f"job-{number}", 10) for number in range(200)]
    assert {delay // SECOND for delay in delays} == set(range(10))
    # SHA-256 of "abc" begins ba7816bf8f01cfea, which is 0.728394 of the range.
    assert spread_delay("abc", 1) == 728_394
    assert spread_delay("abc", 0) == 0


FIELDS = st.sampled_from(["*", "1", "2"]) | st.lists(
    st.sampled_from([*"*0125,-/#L", "31", "LW", "*/2", "1-5", "feb", "sun"]), min_size=1, max_size=3
).map("".join)


@settings(max_examples=300)
@given(st.lists(FIELDS, min_size=5, max_size=5).map(" ".join) | st.text(max_size=12))
def test_any_when_that_is_accepted_can_be_used(when):
    with suppress(InvalidInput):
        rule = recurrence(when, "Europe/Paris")
        assert rule.latest_tick(NOW) <= NOW < rule.next_tick(NOW)
        assert rule.in_words()
