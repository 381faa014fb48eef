"""Whatever users type becomes a value or InvalidInput, with a message of one line."""

import json
from datetime import timedelta
from itertools import zip_longest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_store import InvalidInput
from reliq_store.features.tasks.versions import covers, parse_version
from reliq_store.model import limits
from reliq_store.model.dates import format_time, parse_time
from reliq_store.model.text import parse_json
from reliq_store.model.times import SECOND, format_duration, micros, parse_duration
from reliq_store.policy.effective import resolve
from reliq_store.policy.settings import (
    SETTINGS,
    parse_settings,
    seconds_between_starts,
    show_setting,
)
from reliq_store.policy.windows import check_window, next_uptime
from reliq_store.queue.receipts import parse_receipt

NOW = parse_time("2030-01-07T12:00Z")
PIECES = [
    *"0159.,-+/:=*@[ \n\0\udcff²٣TZdhms",
    *("ms", "e-9", "e999", "9" * 30, "forever", "UTC", "Europe", "../", "${A}", "A: "),
    *("http://", "python:", "@daily for ", "0001-01-01", "9999-12-31T23:59", "+23:59"),
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=5).map("".join) | st.text(max_size=8)
SCALARS = TEXT | st.integers() | st.floats() | st.booleans() | st.binary(max_size=3)
ANYTHING = TEXT | SCALARS | st.lists(SCALARS, max_size=2) | st.timedeltas()
CRON_FIELDS = st.sampled_from(["*", "1"]) | st.lists(
    st.sampled_from([*"*/-,#0257L?²", "31", "60", "LW", "MON", "FEB"]), min_size=1, max_size=3
).map("".join)


def parsed(parse, *arguments, **options):
    try:
        return parse(*arguments, **options)
    except InvalidInput as error:
        message = str(error)
    assert message.isprintable()
    assert len(message) < 300
    return None


def check_every_parser(value):
    for name in SETTINGS:
        stored = parsed(parse_settings, {name: value}, str, for_queue=True)
        if stored is not None:
            policy = resolve("{}", json.dumps(stored, allow_nan=False), None, False)
            json.dumps(policy.describe(), allow_nan=False)
            shown = show_setting(name, stored[name])
            assert parse_settings({name: shown}, str, for_queue=True) == stored
    if (moment := parsed(parse_time, value)) is not None:
        assert parse_time(format_time(moment)) == moment
    if (version := parsed(parse_version, value)) is not None:
        assert covers(version, "0")
    parsed(parse_receipt, str(value))


@settings(max_examples=400)
@given(ANYTHING)
def test_any_value_is_refused_or_survives_being_stored_and_shown(value):
    check_every_parser(value)


@pytest.mark.parametrize("piece", ["9", "1s", "1.", "a/", "a.", "* ", "1,"])
def test_long_input_is_handled_like_any_other(piece):
    check_every_parser(piece * 20_000 + "!")


@settings(max_examples=200)
@given(st.lists(CRON_FIELDS, min_size=5, max_size=5), st.sampled_from(["1m", "36525d"]))
def test_any_window_that_is_accepted_can_be_evaluated(fields, length):
    if window := parsed(check_window, f"{' '.join(fields)} for {length}"):
        assert next_uptime((window,), "Europe/Paris", NOW) >= NOW


@given(st.integers(0, limits.DURATION_SECONDS * SECOND))
def test_a_duration_is_read_back_as_it_was_written(microseconds):
    assert micros(parse_duration(format_duration(microseconds / SECOND))) == microseconds


def test_durations_times_and_rates():
    durations = ["500ms", "90s", "1h30m", "2d", "1.5h", "7", 0, timedelta(minutes=1)]
    assert list(map(parse_duration, durations)) == [0.5, 90, 5400, 172800, 5400, 7, 0, 60]
    assert parse_time("2030-01-07T13:00+01:00") == NOW
    assert list(map(seconds_between_starts, ["10/s", "2/m", "5/10m", "0.5/s"])) == [0.1, 30, 120, 2]
    for parse, values in [
        (parse_duration, ["", "-1", "1w", "1h30", "1e3", "nan", "36526d", True, float("inf")]),
        (parse_time, ["", "tomorrow", "2030-02-30", "0001-01-01T00:00+01:00"]),
        (seconds_between_starts, ["10", "0/s", "1/0s", "-1/s", "1/week"]),
        (check_window, ["@daily", "@reboot for 1h", "* * * * * * for 1h", "0 0 30 2 * for 1h"]),
        (parse_version, ["", "v", "1.x", "1.", ".1", "1..2", "-1", "1\n", "٣"]),
        (parse_json, ["[" * 101 + "]" * 101, "[" * 100_000, "NaN"]),
    ]:
        assert [parsed(parse, value) for value in values] == [None] * len(values)
    assert parse_json("[" * 100 + "]" * 100)


def test_a_secret_given_by_mistake_is_neither_stored_nor_repeated():
    for options in (
        {"http_header": "Authorization: Bearer s3cret"},
        {"sign_secret_env": "whsec_s3cret=="},
        {"handler": "https://user:s3cret@example.invalid/"},
    ):
        with pytest.raises(InvalidInput) as refusal:
            parse_settings(options, str, for_queue=True)
        assert "s3cret" not in str(refusal.value)


NUMBERS = st.lists(st.integers(0, 11) | st.integers(0, 10**25), min_size=1, max_size=4)


@given(NUMBERS, NUMBERS, st.sampled_from(".,"), st.integers(0, 3))
def test_versions_are_ordered_as_their_numbers_padded_with_zeros(left, right, joint, zeros):
    written = parse_version(joint.join("0" * zeros + str(n) for n in left + [0] * zeros))
    padded_left, padded_right = zip(*zip_longest(left, right, fillvalue=0), strict=True)
    other = ".".join(map(str, right))
    assert covers(written, other) == (padded_left >= padded_right)
    assert covers(other, written) == (padded_right >= padded_left)


def test_a_version_may_be_of_any_length():
    assert covers(parse_version("1" + "0" * 5000), parse_version("9" * 5000 + ".9" * 5000))
