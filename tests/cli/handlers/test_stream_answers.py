"""Whatever a stream handler writes on descriptor 3, through real pipes."""

import base64
import json
import os
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_cli.handlers import protocol, wire
from reliq_cli.handlers.line_link import ANSWERS, LineLink
from reliq_store import InvalidInput
from reliq_store.model import outcomes

RECEIPTS = ["1-a", "2-b", "3-c"]
LIMIT = 1000
TEXT = st.text(st.characters(), max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.just(10**400),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
ANSWER = st.fixed_dictionaries(
    {"outcome": st.sampled_from(["ok", "fail", "snooze", "dead", "OK", None, [], {}])},
    optional={
        "result": TEXT | JSON,
        "result_base64": st.text("AQ=\n-", max_size=6) | JSON,
        "error": TEXT | JSON,
        "fault": st.just("smtp:450") | JSON,
        "after": st.sampled_from([0, 1.5, "5m", "1e999", -1]) | JSON,
    },
)
LINE = st.one_of(
    st.builds(
        lambda receipt, answer: json.dumps({"receipt": receipt, **answer}).encode(),
        st.sampled_from(RECEIPTS) | JSON,
        ANSWER,
    ),
    st.sampled_from([f'{{"receipt":"{each}","outcome":"ok"}}'.encode() for each in RECEIPTS]),
    st.sampled_from([b"", b"\r", b"[" * 5000, b"9" * 5000, b'{"receipt":"\xff","outcome":"ok"}']),
    st.binary(max_size=12),
)


class PipeLink(LineLink):
    """The test is its handler."""

    def _start(self, guardian, spawn, theirs):
        self.answers = os.dup(theirs[ANSWERS])
        return 0

    def _encode(self, calls, receipts, start_by):
        return b""


@contextmanager
def awaiting_three():
    link = PipeLink(None, SimpleNamespace(_replace=dict))
    try:
        for number, receipt in enumerate(RECEIPTS):
            message = SimpleNamespace(receipt=receipt, token=1)
            link.post(number, [SimpleNamespace(message=message, result_limit=LIMIT)], 0)
        yield link
    finally:
        link.close()


def events_of(written, piece):
    events = []
    with awaiting_three() as link:
        with open(link.answers, "wb", buffering=0) as answers:
            for start in range(0, len(written), piece):
                answers.write(written[start : start + piece])
                events += link.receive()
        return events + link.receive()


@settings(max_examples=300)
@given(ANSWER)
def test_any_object_gives_an_outcome_that_can_be_stored_or_one_clear_error(answer):
    try:
        outcome = wire.outcome_of(json.loads(json.dumps(answer)), LIMIT)
    except InvalidInput as error:
        said = error.cause
    else:
        said = outcome.fault or ""
        assert (outcome.kind == outcomes.SUCCEEDED) == (answer["outcome"] == "ok")
        assert outcome.delay is None or 0 <= outcome.delay * 1e6 < 2**62
    assert said.isprintable()


@given(st.lists(LINE, max_size=5), st.sampled_from([7, 100, 50_000]))
def test_any_lines_end_a_call_at_most_once_and_only_an_ok_is_a_success(lines, piece):
    written = b"\n".join(lines)
    events = events_of(written, piece)
    ended = [number for _, number, _ in events if number is not None]
    assert len(ended) == len(set(ended))
    for event, number, detail in events:
        if event == protocol.BROKEN:
            assert detail.isprintable()
        elif event == protocol.SUCCEEDED or detail.kind == outcomes.SUCCEEDED:
            its = [json.loads(line) for line in lines if RECEIPTS[number].encode() in line]
            assert its[0]["outcome"] == "ok"


@pytest.mark.parametrize(
    ("answered", "expected"),
    [
        ([0, 1], [(0, 2)]),
        ([0, 1, 2], [(0, 1), (0, 1), (1, 1)]),
        ([2, 0], [(1, 1), (0, 1)]),
    ],
)
def test_successes_count_together_only_within_one_batch(answered, expected):
    calls = [SimpleNamespace(message=SimpleNamespace(receipt=r, token=1)) for r in RECEIPTS]
    with closing(PipeLink(None, SimpleNamespace(_replace=dict))) as link:
        link.post(0, calls[:2], 0)
        link.post(1, calls[2:], 0)
        with open(link.answers, "w") as answers:
            answers.writelines(f'{{"receipt":"{RECEIPTS[n]}","outcome":"ok"}}\n' for n in answered)
        assert link.receive() == [(protocol.SUCCEEDED, *each) for each in expected]


@given(
    st.permutations(range(3)),
    st.lists(st.binary(max_size=80), min_size=3, max_size=3),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.integers(1, 400),
)
def test_results_arrive_whole_in_any_order_and_any_pieces(order, results, ending, piece):
    answers = (
        {"result_base64": base64.encodebytes(results[n]).decode(), "new": 1, "outcome": "ok"}
        | {"receipt": RECEIPTS[n]}
        for n in order
    )
    events = events_of(ending.join(map(json.dumps, answers)).encode(), piece)
    assert [(event, n, outcome.stdout) for event, n, outcome in events] == [
        (protocol.ANSWER, n, results[n]) for n in order
    ]
