"""Acknowledgement by correlation id, and the commits around a foreground `run`."""

from functools import partial

import pytest

from reliq_store import Conflict, InvalidInput, NotFound
from reliq_store.features.calls import foreground
from reliq_store.features.consumers import acks
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.queue.drafts import make_draft, make_envelope
from reliq_store.queue.receipts import Target
from support.rig import COMMAND, holder_of


@pytest.fixture
def partner(store):
    store.set_queue("q", handler="true", await_ack=True, ack_timeout="1h", retries=1, jitter=0)


@pytest.mark.usefixtures("partner")
def test_a_sent_message_waits_for_an_ack_by_its_ack_id_or_uid(rig, store):
    named, unnamed = store.enqueue("q", "", ack_id="order-1"), store.enqueue("q", "")
    assert [rig.succeed(claim).state for claim in rig.claim()] == ["waiting", "waiting"]
    rig.advance(3599)
    assert rig.claim() == []
    for ack_id in ("order-1", "order-1", store.get(unnamed).uid):
        store.ack(ack_id=ack_id)
    assert rig.state(named) == rig.state(unnamed) == "done"
    with pytest.raises(NotFound):
        store.ack(ack_id="order-2")
    store.ack(ack_id="order-2", missing_ok=True)


@pytest.mark.usefixtures("partner")
def test_no_ack_in_time_resends_at_once_and_a_late_ack_still_counts(rig, store):
    message_id = store.enqueue("q", "", ack_id="a")
    for _ in range(2):
        rig.succeed(rig.claim_one())
        rig.advance(3600)
    assert rig.claim() == []
    assert rig.ending(message_id) == ("dead", "ack-timeout")
    assert rig.outcomes(message_id) == [("failed", "ack-timeout")] * 2
    store.ack(ack_id="a")
    assert rig.ending(message_id) == ("done", None)


@pytest.mark.usefixtures("partner")
def test_an_early_ack_wins_over_a_failure_and_a_nack_applies_the_policy(rig, store):
    store.enqueue("q", "", ack_id="early")
    refused = store.enqueue("q", "", ack_id="refused")
    early, other = rig.claim()
    store.ack(ack_id="early")
    assert rig.tick(held=[early.message]).revoked == []
    assert rig.fail(early).state == "done"
    rig.succeed(other)
    rig.database.write(acks.nack, Target(ack_id="refused"), Outcome(outcomes.FAILED, "Busy"))
    assert (rig.ending(refused), rig.due_in(refused)) == (("scheduled", "Busy"), 10)


def test_an_ack_id_is_unique_among_unfinished_messages(rig, store):
    first = store.enqueue("q", "", ack_id="a")
    for taken in ("a", store.get(store.enqueue("q", "")).uid):
        with pytest.raises(Conflict, match="in use"):
            store.enqueue("other", "", ack_id=taken)
    with pytest.raises(Conflict, match="earlier item"):
        store.enqueue_many("other", ["x", "y"], headers={"retryAckId": "b"})
    assert store.count("other") == 0
    store.nack(store.receive("q")[0], dead=True)
    second = store.enqueue("other", "", ack_id="a")
    with pytest.raises(Conflict, match="has its ack id"):
        store.replay(first)
    store.receive("other")
    store.ack(ack_id="a")
    assert (rig.state(first), rig.state(second)) == ("dead", "done")


@pytest.mark.usefixtures("partner")
def test_retry_headers_act_as_options(rig, store):
    store.set_queue("q", delays="1d", jitter=1)
    headers = {"retryAckId": "h-1", "retryRetries": "3", "retryAckInterval": "2500"}
    message_id = store.enqueue("q", "", headers=headers)
    assert store.get(message_id).ack_id == "h-1"
    for end in (rig.fail, rig.fail, rig.succeed):
        end(rig.claim_one())
        assert rig.due_in(message_id) == 2.5
        rig.advance(2.5)
    assert rig.fail(rig.claim_one()).state == "dead"
    for bad in ({"retryRetries": "many"}, {"retryAckInterval": "0"}, {"retryAckId": ""}):
        with pytest.raises(InvalidInput, match=next(iter(bad))):
            store.enqueue("q", "", headers=bad)


def start(rig, draft=(b"", None, None, None), **options):
    envelope = make_envelope("default", command=COMMAND, options=options)
    return rig.database.write(foreground.start, envelope, draft, holder_of(rig.database))


def test_what_a_run_keeps(rig, store):
    success, failure = Outcome(outcomes.SUCCEEDED), Outcome(outcomes.FAILED, "exit:1")
    awaited = {"await_ack": True, "ack_timeout": 60}
    for options, keep_failure, outcome, kept in [
        ({}, True, success, None),
        ({}, True, failure, "scheduled"),
        ({"retries": 0}, True, failure, "dead"),
        (awaited, True, success, "waiting"),
        (awaited, True, failure, "scheduled"),
        (awaited, False, success, "waiting"),
        (awaited, False, failure, None),
    ]:
        before = store.count()
        claim = start(rig, **options).claim
        finish = partial(foreground.finish, keeps_failure=keep_failure)
        record = rig.database.write(finish, claim, outcome)
        assert (record and record.state, store.count() - before) == (kept, int(bool(kept)))


def test_a_run_that_cannot_start_is_stored_or_refused_before_anything_is_sent(rig, store):
    first = start(rig, make_draft(b"", "key", "group", "ack"))
    assert start(rig, make_draft(b"", key="key")) == (first.id, None, True)
    assert start(rig, make_draft(b"", group="group")) == (first.id + 1, None, False)
    with pytest.raises(Conflict):
        start(rig, make_draft(b"", ack_id="ack"))
    assert store.count() == 2
