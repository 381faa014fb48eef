"""The pure rules: delays, fault filters, windows and the inherited guarantee."""

import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reliq_store.model import limits
from reliq_store.model.dates import parse_time
from reliq_store.model.times import END_OF_TIME, SECOND, micros
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy, find_conflict, resolve
from reliq_store.policy.settings import BACKOFFS, FOREVER
from reliq_store.policy.windows import next_uptime

NOW = parse_time("2030-01-07T12:00Z")
MINUTE = 60 * SECOND
DURATIONS = st.floats(0, limits.DURATION_SECONDS)
CHANCES = st.floats(0, 1)
FAILURES = st.integers(1, 2**31)
POLICIES = st.builds(
    Policy()._replace,
    retries=st.just(FOREVER),
    interval=DURATIONS,
    max_interval=DURATIONS,
    backoff=st.sampled_from(BACKOFFS),
    jitter=CHANCES,
)


@given(POLICIES, FAILURES, CHANCES)
def test_a_delay_stays_within_its_jitter_and_its_cap(policy, failures, chance):
    base, cap = retry.base_delay(policy, failures), max(policy.interval, policy.max_interval)
    assert policy.interval <= base <= retry.base_delay(policy, failures + 1) <= cap
    delay = retry.decide(policy, "exit:1", failures, NOW, chance).due_at - NOW
    assert micros(base * (1 - policy.jitter)) - 1 <= delay
    assert delay <= micros(min(cap, base * (1 + policy.jitter))) + 1 < END_OF_TIME - NOW


@given(POLICIES, FAILURES, CHANCES, DURATIONS, st.none() | DURATIONS)
def test_a_floor_is_never_undercut(policy, failures, chance, floor, delay):
    decision = retry.decide(policy, "http:429", failures, NOW, chance, delay=delay, floor=floor)
    assert decision.due_at >= NOW + micros(floor)


def test_attempt_100000_waits_for_the_cap():
    for interval in (0.000001, 10):
        policy = Policy(retries=FOREVER, interval=interval, jitter=0)
        assert retry.decide(policy, "exit:1", 100_000, NOW, 0.5).due_at == NOW + 3600 * SECOND


@pytest.mark.parametrize(
    ("policy", "delays"),
    [
        (Policy(retries=4, max_interval=50), [10, 20, 40, 50]),
        (Policy(retries=3, backoff="linear"), [10, 20, 30]),
        (Policy(retries=2, backoff="fixed", interval=7200), [7200, 7200]),
        (Policy(retries=4, delays=(1, 60, 86400)), [1, 60, 86400, 86400]),
        (Policy(retries=0), []),
        (Policy(delivery="at-most-once"), []),
    ],
)
def test_the_timetable_is_what_is_decided(policy, delays):
    assert [each.delay for each in retry.timetable(policy, 99)] == delays
    exact = policy._replace(jitter=0)
    decided = [retry.decide(exact, "x", n, 0, 0.5).due_at for n in range(1, len(delays) + 2)]
    assert decided == [*(delay * SECOND for delay in delays), None]


def test_exclusion_wins_among_the_fault_filters():
    policy = Policy(retry_on=("http:5*", "{urn:billing}*", "a[1]"), no_retry_on=("http:501",))
    faults = ["http:503", "http:501", "http:404", "HTTP:503", "{urn:billing}Busy", "a[1]"]
    retried = [fault for fault in faults if retry.is_retried(policy, fault)]
    assert retried == ["http:503", "{urn:billing}Busy", "a[1]"]


DAILY_WINDOWS = st.lists(
    st.tuples(st.integers(0, 1439), st.integers(1, 6 * 3600)), min_size=1, max_size=3
)


@given(DAILY_WINDOWS, st.integers(0, 2 * 86400))
@example([(60, 3600), (120, 90)], 13 * 3600)
def test_a_retry_is_due_at_the_first_moment_outside_every_window(windows, delay):
    expected = NOW // SECOND + delay
    while inside := [(m, span) for m, span in windows if (expected - m * 60) % 86400 < span]:
        minute, span = inside[0]
        expected += span - (expected - minute * 60) % 86400
    downtime = tuple(f"{m % 60} {m // 60} * * * for {span}s" for m, span in windows)
    policy = Policy(downtime=downtime, tz="UTC", delays=(delay,), jitter=0)
    assert retry.decide(policy, "x", 1, NOW, 0).due_at == expected * SECOND


@pytest.fixture(params=["named", "local"])
def paris(request, monkeypatch):
    """The value of --tz that stands for Paris: its name, or none on a machine that is there."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Paris" if request.param == "local" else "UTC")
        time.tzset()
        yield None if request.param == "local" else "Europe/Paris"
    time.tzset()


def minutes_down(window, zone, day):
    midnight = parse_time(f"{day}T00:00Z")
    moments = range(midnight - 120 * MINUTE, midnight + 240 * MINUTE, 10 * MINUTE)
    down = [moment for moment in moments if next_uptime((window,), zone, moment) > moment]
    return [f"{datetime.fromtimestamp(moment // SECOND, UTC):%H:%M}" for moment in down]


def test_a_window_at_0230_opens_once_on_each_day_that_the_clocks_change(paris):
    assert len(minutes_down("30 2 * * * for 10m", paris, "2030-03-31")) == 1
    assert minutes_down("30 2 * * * for 10m", paris, "2030-10-27") == ["00:30"]
    assert minutes_down("30 2 * * * for 10m", paris, "2030-10-28") == ["01:30"]


def test_an_hourly_window_opens_in_both_of_the_repeated_hours(paris):
    for day in ("2030-03-31", "2030-10-27"):
        expected = ["22:00", "23:00", "00:00", "01:00", "02:00", "03:00"]
        assert minutes_down("@hourly for 10m", paris, day) == expected


def test_windows_that_never_close_still_give_an_answer():
    assert next_uptime(("* * * * * for 2m",), "UTC", NOW) > NOW + 1440 * MINUTE


@pytest.mark.parametrize(
    ("levels", "delivery"),
    [
        (("", "", ""), "at-least-once"),
        (("at-most-once", "", ""), "at-most-once"),
        (("at-most-once", "exactly-once", "at-least-once"), "at-least-once"),
        (("", "required", ""), "exactly-once"),
        (("at-most-once", "", "mandatory"), "exactly-once"),
        (("never", "supports", ""), "exactly-once"),
        (("required", "at-least-once", ""), "at-least-once"),
        (("exactly-once", "requires-new", ""), "at-most-once"),
        (("", "required", "not-supported"), "at-most-once"),
        (("", "never", ""), "at-least-once"),
        (("", "never", "exactly-once"), None),
    ],
)
def test_the_guarantee_that_the_store_the_queue_and_the_message_come_to(levels, delivery):
    stored = [{"delivery" if "once" in v else "transaction": v} if v else {} for v in levels]
    policy = resolve(*map(json.dumps, stored), False)
    assert (None if find_conflict(policy, ()) else policy.delivery) == delivery
