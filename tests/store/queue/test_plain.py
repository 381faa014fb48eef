"""The short way for plain messages stores what the general one does, and declines all others."""

import pytest

from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MESSAGE_COLUMNS
from reliq_store.queue import leases, plain
from reliq_store.queue.claim import Claimant, claim

CLAIMANT = Claimant(token=7, holder=8)
SILENT = Outcome(outcomes.SUCCEEDED)
TABLES = (
    "* FROM reliq_messages",
    "* FROM reliq_attempts",
    "* FROM reliq_keys",
    "at, actor, event, queue, first_id, last_id, state, detail, tx_id FROM reliq_journal",
)


def columns(message):
    return {column: getattr(message, column) for column in MESSAGE_COLUMNS}


def effects(rig, operation):
    """What it returns and stores, in a write that is then undone. None if it declines."""

    def tables(change):
        change.run_deferred()
        change.write_journal()
        return [sorted(change.sql.rows(f"SELECT {table}"), key=str) for table in TABLES]

    def run(change):
        before, result = tables(change), operation(change)
        if result is None:
            assert tables(change) == before
        return result and (result, tables(change))

    return rig.database.dry_run(run)


def claim_effects(rig, function, slots, prefetch):
    def operation(change):
        claimed = function(change, "q", CLAIMANT, slots, prefetch)
        batches = claimed and [[(columns(m), *rest) for m, *rest in b] for b in claimed.batches]
        return claimed and claimed._replace(batches=batches, rejected=list(claimed.rejected))

    return effects(rig, operation)


def report_effects(rig, function, endings):
    def operation(change):
        reported = function(change, endings)
        return reported and [(columns(message), outcome) for message, outcome in reported]

    return effects(rig, operation)


@pytest.fixture(autouse=True)
def queue(store):
    store.set_queue("q", handler="python:jobs:run")


@pytest.mark.parametrize("options", [{}, {"retries": 3, "timeout": 5}])
def test_both_ways_claim_and_finish_alike(rig, store, options):
    store.enqueue_many("q", ["a", "", "c"], **options)
    store.enqueue("other", "leaves a gap in the ids")
    store.enqueue("q", "d", key="k", headers={"h": "v"}, ack_id="ack", **options)
    store.enqueue("q", "e", priority=5, **options)
    rig.advance(1)
    for slots, prefetch in [(1, 0), (3, 0), (9, 0), (1, 2), (2, 1), (2, 9)]:
        expected = claim_effects(rig, claim, slots, prefetch)
        assert claim_effects(rig, plain.claim, slots, prefetch) == expected
    claims = rig.claim(2) + rig.claim()
    for outcome in (SILENT, SILENT._replace(stdout=b"out", stderr=b"err")):
        for chosen in (claims, claims[:1], claims[1:3], claims[::-2]):
            rig.advance(0.15)  # The later attempts are old enough to have output in the store.
            endings = [(each.message, outcome) for each in chosen]
            expected = report_effects(rig, leases.report, endings)
            assert report_effects(rig, plain.report, endings) == expected


def test_a_later_attempt_goes_the_general_way(rig, store):
    store.enqueue("q", "a")
    rig.fail(rig.claim_one())
    rig.elapse(60)
    assert claim_effects(rig, plain.claim, 1, 0) is None
    claim = rig.claim_one()
    assert report_effects(rig, plain.report, [(claim.message, SILENT)]) is None
    assert rig.succeed(claim).fault is None


def test_an_option_set_during_the_attempt_applies_to_its_success(rig, store):
    store.enqueue("q", "a")
    claim = rig.claim_one()
    store.set_queue("q", reply_to="replies")
    rig.succeed(claim, stdout=b"result")
    assert rig.bodies("replies") == ["result"]


@pytest.mark.parametrize(
    "options",
    [
        {"group": "g"},
        {"reply_to": "replies"},
        {"key": "k", "key_for": "1h"},
        {"await_ack": True, "ack_timeout": "1h"},
        {"delivery": "exactly-once"},
        {"ttl": "1h"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_one_message_that_needs_more_sends_all_the_general_way(rig, store, options):
    store.enqueue("q", "plain")
    store.enqueue("q", "not", **options)
    assert claim_effects(rig, plain.claim, 2, 0) is None
    assert report_effects(rig, plain.report, [(c.message, SILENT) for c in rig.claim()]) is None


@pytest.mark.parametrize(
    "options", [{"group": "g"}, {"reply_to": "replies"}], ids=["row", "policy"]
)
def test_a_large_claim_that_starts_with_such_a_message_goes_the_general_way(rig, store, options):
    store.enqueue("q", "not", **options)
    store.enqueue_many("q", ["plain"] * 50)
    assert claim_effects(rig, plain.claim, 1, 99) is None
    rig.claim_one()
    assert claim_effects(rig, plain.claim, 1, 99) == claim_effects(rig, claim, 1, 99)


def test_a_failure_or_a_lost_claim_goes_the_general_way(rig, store):
    store.enqueue_many("q", ["a", "b"])
    first, second = (each.message for each in rig.claim())
    failure = Outcome(outcomes.FAILED, "exit:1")
    assert report_effects(rig, plain.report, [(first, SILENT), (second, failure)]) is None
    rig.elapse(60)
    rig.elapse(60)
    assert len(rig.claim()) == 2
    assert report_effects(rig, plain.report, [(first, SILENT)]) is None


def test_nothing_is_prefetched_that_a_crash_would_kill(rig, store):
    store.enqueue_many("q", ["a", "b"], retries=0)
    assert claim_effects(rig, plain.claim, 1, 1) is None
    assert claim_effects(rig, plain.claim, 1, 0) == claim_effects(rig, claim, 1, 1)
