"""Policies as a worker meets them: inheritance, fallbacks, limits, windows and breakers."""

import pytest

from reliq_store import InvalidInput
from reliq_store.model import outcomes
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.queue import queues
from reliq_store.reports import queue_reports


def test_the_most_specific_option_wins_as_it_stands_at_the_attempt(rig, store):
    store.set_defaults(retries=1, interval=7, jitter=0, no_retry_on=["exit:2", "exit:3"])
    store.set_queue("q", handler="true", retries=2, no_retry_on="exit:4")
    message_id = store.enqueue("q", "", retries=3)
    policy = rig.inspect(message_id).policy
    assert (policy.retries, policy.interval, policy.no_retry_on) == (3, 7, ("exit:4",))
    origins = rig.database.read(queue_reports.report, "q").origins
    levels = [origins[name].level for name in ("retries", "interval", "backoff")]
    assert levels == ["queue", "defaults", "built-in"]
    store.set_queue("q", interval=100)
    rig.fail(rig.claim_one(), "exit:2")
    assert rig.due_in(message_id) == 100
    store.set_queue("q", interval=None)
    rig.advance(100)
    rig.fail(rig.claim_one(), floor=1)
    assert rig.due_in(message_id) == 14
    rig.advance(14)
    rig.fail(rig.claim_one(), "http:429", floor=900)
    assert rig.due_in(message_id) == 900
    rig.advance(900)
    assert rig.fail(rig.claim_one()).reason == "no retries are left (--retries 3)"


def test_a_conflict_is_refused_when_it_is_set_or_kills_at_the_attempt(rig, store):
    for options in (
        {"delivery": "exactly-once", "transaction": "never"},
        {"delivery": "at-least-once", "transaction": "required"},
        {"delivery": "exactly-once", "await_ack": True, "ack_timeout": 5},
        {"delivery": "exactly-once", "fallback": "https://example.invalid/"},
        {"await_ack": True},
    ):
        with pytest.raises(InvalidInput):
            store.set_queue("q", **options)
        with pytest.raises(InvalidInput):
            store.enqueue("q", "", **options)
    assert rig.database.read(queue_reports.report_all) == []
    store.set_defaults(delivery="exactly-once")
    doomed = store.enqueue("q", "", delivery="exactly-once")
    fine = store.enqueue("q", "")
    store.set_queue("q", handler="https://example.invalid/", transaction="not-supported")
    assert [(c.message.id, c.policy.delivery) for c in rig.claim()] == [(fine, "at-most-once")]
    assert (rig.ending(doomed), rig.outcomes(doomed)) == (("dead", "config"), [])


def test_fallbacks_take_over_in_turn_but_never_a_stored_command(rig, store):
    store.set_queue("q", handler="a", fallback=["b", "c"], fallback_after=2, interval=0)
    store.enqueue("q", "")
    rig.enqueue_command("q")
    handlers = ""
    for _ in range(7):
        data, command = rig.claim()
        handlers += data.handler.spec
        assert command.handler == OWN_COMMAND
        rig.fail(data)
        rig.fail(command)
    assert handlers == "aabbccc"
    assert [message.command for message in store.receive("q", limit=2)] == [None]


def test_an_outage_behind_a_breaker_costs_the_rest_no_retries(rig, store):
    store.set_queue("q", handler="true", breaker=5, interval=0)
    store.enqueue_many("q", ["x"] * 100)
    for _ in range(5):
        rig.fail(rig.claim_one())
    tick = rig.idle_tick(free_slots=9)
    assert (tick.batches, tick.more_is_due, tick.idle_seconds) == ([], False, 60)
    for end in (rig.fail, rig.succeed):
        rig.advance(59)
        assert rig.claim() == []
        rig.advance(1)
        (probe,) = rig.claim()
        assert rig.claim() == []
        end(probe)
    # The probes went to messages that had not failed yet.
    assert [claim.message.failures for claim in rig.claim()] == [5, 1] + [0] * 97


def test_a_breaker_counts_failures_in_a_row_and_sends_work_to_the_fallback(rig, store):
    store.set_queue("q", handler="main", fallback="spare", breaker=2, interval="1d")
    store.enqueue_many("q", ["x"] * 8)
    for end in (rig.fail, rig.succeed, rig.fail, rig.fail):
        claim = rig.claim_one()
        assert claim.handler.spec == "main"
        end(claim)
    assert rig.claim_one().handler.spec == "spare"
    rig.advance(60)
    assert [claim.handler.spec for claim in rig.claim()] == ["main", "spare", "spare"]


def test_a_message_whose_fallback_rests_does_not_block_fresh_ones(rig, store):
    store.set_queue("q", handler="main", fallback="spare", fallback_after=1, breaker=2, interval=0)
    stuck = store.enqueue("q", "")
    for _ in range(3):
        rig.fail(rig.claim_one())
    fresh = store.enqueue("q", "")
    assert rig.claim_one().message.id == fresh
    assert (rig.due_in(stuck), rig.message(stuck).failures) == (60, 3)


def test_a_rate_spaces_starts_and_saves_up_no_burst(rig, store):
    store.set_queue("q", handler="true", rate="10/s")
    store.enqueue_many("q", ["x"] * 50)
    starts = 0
    for _ in range(40):
        tick = rig.idle_tick(free_slots=9)
        starts += len(tick.batches)
        assert tick.more_is_due
        assert 0 < tick.idle_seconds <= 0.1
        rig.advance(0.025)
    assert starts == 10
    rig.advance(20)
    assert len(rig.claim()) == 1
    rig.advance(-3600)
    assert len(rig.claim()) == 1


def test_concurrency_counts_every_consumer(rig, store):
    store.set_queue("q", handler="true", concurrency=3)
    store.enqueue_many("q", ["x"] * 9)
    store.receive("q")
    store.transaction().receive("q")
    (claim,) = rig.claim()
    assert rig.claim() == store.receive("q") == []
    rig.fail(claim)
    assert len(rig.claim()) == 1


def test_a_pause_or_a_window_holds_work_and_spends_no_retries(rig, store):
    store.set_queue("q", handler="true", jitter=0, interval="5m", retries=1)
    store.set_queue("q", downtime=["5 13 * * * for 1h", "0 14 * * * for 30m"], tz="Europe/Paris")
    message_id = store.enqueue("q", "")
    rig.database.write(queues.pause, "q", None)
    assert rig.claim() == store.receive("q") == []
    rig.database.write(queues.resume, "q")
    rig.database.write(queues.pause, "q", 60)
    assert rig.idle_tick(free_slots=1).idle_seconds == 60
    rig.advance(60)
    rig.fail(rig.claim_one())
    assert rig.due_in(message_id) == 89 * 60
    rig.advance(4 * 60)
    store.enqueue("q", "")
    tick = rig.idle_tick(free_slots=1)
    assert (tick.batches, tick.more_is_due, tick.idle_seconds) == ([], False, 85 * 60)
    rig.advance(85 * 60)
    assert [claim.message.failures for claim in rig.claim()] == [1, 0]


def test_queues_are_served_fairly_and_one_whose_secret_is_missing_is_skipped(rig, store):
    for queue in "abc":
        store.set_queue(queue, handler="true", sign_secret_env="KEY" if queue == "c" else None)
        store.enqueue_many(queue, ["x"] * 9)
    served = ""
    for _ in range(4):
        served += rig.idle_tick(free_slots=1, after_queue=served[-1:]).batches[0][0].message.queue
    assert served == "abab"
    assert rig.idle_tick(free_slots=1, after_queue="b").skipped == {"c": ["KEY"]}
    assert [claim.message.queue for claim in rig.claim(3, environment={"KEY"})] == list("abc")


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_worker_that_slept_or_saw_the_clock_step_keeps_what_it_runs(rig, store, step):
    store.set_queue("q", handler="true", interval=0)
    message_id = store.enqueue("q", "")
    claim = rig.claim_one()
    rig.advance(step)
    tick = rig.idle_tick(free_slots=1, held=[claim.message])
    assert tick.batches == tick.revoked == rig.claim() == []
    rig.succeed(claim)
    assert rig.outcomes(message_id) == [("succeeded", None)]


def test_a_lease_lasts_while_it_is_renewed_and_its_loss_is_a_crash(rig, store):
    store.set_queue("q", handler="true", interval=0)
    message_id = store.enqueue("q", "")
    lost = rig.claim_one()
    for _ in range(5):
        rig.advance(20)
        rig.tick(held=[lost.message])
        assert rig.claim() == []
    rig.advance(30)
    taken_over = rig.claim_one()
    assert rig.tick(held=[lost.message]).revoked == [message_id]
    assert rig.succeed(lost).state == "running"
    assert rig.end(taken_over, outcomes.INTERRUPTED).failures == 1
    assert rig.outcomes(message_id) == [("failed", "crash"), ("interrupted", None)]


def test_only_first_attempts_that_can_afford_a_crash_are_claimed_ahead(rig, store):
    def batch(queue, **settings):
        store.set_queue(queue, **{"handler": "python:jobs:run"} | settings)
        store.enqueue_many(queue, ["x"] * 6)
        return rig.tick(queues=[queue], free_slots=1, prefetch=3).batches[0]

    for number, settings in enumerate(
        [
            {"handler": "true"},
            {"retries": 0},
            {"no_retry_on": "crash"},
            {"retry_on": "python:*"},
            {"delivery": "at-most-once"},
            {"delivery": "exactly-once"},
            {"policy": "./decide"},
            {"concurrency": 9},
            {"rate": "1000/s"},
            {"breaker": 9},
        ]
    ):
        assert len(batch(f"q{number}", **settings)) == 1, settings
    *crashed, unstarted = batch("plain", interval=0)
    assert len(crashed) == 3
    given_back = rig.end(unstarted, outcomes.UNSTARTED)
    assert (given_back.state, given_back.attempts, rig.outcomes(given_back.id)) == ("ready", 0, [])
    rig.advance(30)
    assert len(rig.tick(queues=["plain"], free_slots=1, prefetch=3).batches[0]) == 1


def test_a_question_that_waits_its_turn_with_a_live_worker_is_not_given_up(rig, store):
    store.set_queue("q", handler="./work", policy="./decide", retries=0)
    message = store.enqueue("q", "x")
    rig.fail(rig.claim_one())
    for _ in range(10):
        rig.advance(10)
        rig.tick(raised=[message])
    assert [question.message.id for question in rig.tick(free_policy_slots=1).policy_requests] == [
        message
    ]
