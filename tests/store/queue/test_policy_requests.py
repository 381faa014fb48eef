"""What the store asks of a retry-policy service, and does with the answer or without one."""

import pytest

from reliq_store.queue.policy_requests import PolicyAnswer

pytestmark = pytest.mark.usefixtures("queue")


@pytest.fixture
def queue(store):
    store.set_queue("q", handler="main", policy="./decide", retries=1, backoff="fixed", jitter=0)
    store.set_queue("q", fallback="spare", fallback_after=99, alternate="east=./east.sh")


def ask(rig):
    return rig.tick(free_policy_slots=9).policy_requests


def decide(rig, reply, **failure):
    rig.fail(rig.claim_one(), **failure)
    (question,) = ask(rig)
    return rig.tick(answers=[(question.message, reply)]).decided[0]


def test_the_answer_overrides_the_retries_but_not_a_floor_or_the_ttl(rig, store):
    message_id = store.enqueue("q", "", ttl=1000)
    for reply, floor, delay in [(PolicyAnswer(True, 77), 0, 77), (PolicyAnswer(True), 0, 10)] * 2:
        decide(rig, reply, floor=floor)
        assert rig.due_in(message_id) == delay
        rig.advance(delay)
    decide(rig, PolicyAnswer(True, 1), floor=300)
    assert rig.due_in(message_id) == 300
    rig.advance(300)
    decide(rig, PolicyAnswer(True, 5000))
    rig.elapse(600)
    assert rig.ending(message_id) == ("dead", "expired")
    store.enqueue("q", "", dead_to="morgue")
    assert decide(rig, PolicyAnswer(False)).state == "dead"
    assert rig.drain("morgue")[0].json()["reason"] == "its policy service said not to retry"


def test_an_alternate_lasts_until_it_is_changed_and_is_never_a_new_command(rig, store):
    message_id = store.enqueue("q", "", retries="forever", interval=0)
    url = "https://example.invalid/b"
    refused = ["rm -rf x", "python:os:abort", "http://a/\0", "https://user:secret@host/", "http://"]
    for name in ["east", None, *refused, url, "spare", "primary", None]:
        decide(rig, PolicyAnswer(True, 0, name))
    history = rig.inspect(message_id).history
    handlers = ["main", *["./east.sh"] * 7, url, "spare", "main"]
    assert [attempt.handler for attempt in history] == handlers
    assert all("not allowed here, so the plain policy decided" in a.note for a in history[2:7])


def test_the_plain_policy_decides_when_no_answer_comes(rig, store):
    broken = store.enqueue("q", "", interval=100)
    decide(rig, "failed with exit:3")
    assert rig.due_in(broken) == 100
    abandoned = store.enqueue("q", "", retries=0)
    rig.fail(rig.claim_one())
    (question,) = ask(rig)
    assert ask(rig) == []
    unasked = store.enqueue("q", "")
    rig.fail(rig.claim_one())
    rig.elapse(15)
    assert rig.tick(answers=[(question.message, PolicyAnswer(True, 0))]).decided == []
    assert (rig.state(abandoned), rig.state(unasked)) == ("dead", "ready")
    for message_id, cause in [
        (broken, "exit:3"),
        (abandoned, "not answer"),
        (unasked, "not asked"),
    ]:
        assert cause in rig.inspect(message_id).history[0].note


def test_every_kind_of_failure_is_asked_about_unless_it_is_final(rig, store):
    store.enqueue_many("q", ["nack", "dead", "rollback"])
    nacked, dead = store.receive("q", limit=2)
    tx = store.transaction()
    tx.receive("q")
    store.enqueue("q", "crash")
    for options in ({}, {"no_retry_on": "exit:*"}, {"delivery": "at-most-once"}):
        store.enqueue("q", "exit", **options)
    store.enqueue("q", "unacknowledged", await_ack=True, ack_timeout=30)
    _, *failing, sent = rig.claim()
    rig.succeed(sent)
    rig.advance(29)
    for claim in failing:
        rig.fail(claim, stderr=b"boom")
    store.nack(nacked)
    store.nack(dead, dead=True)
    tx.rollback()
    rig.elapse(1)
    assert [(question.message.fault, question.stderr) for question in ask(rig)] == [
        ("nack", b""),
        ("rollback", b""),
        ("crash", b""),
        ("exit:1", b"boom"),
        ("ack-timeout", b""),
    ]


def test_an_answer_changes_nothing_once_the_message_has_moved_on(rig, store):
    acked, cancelled, replayed = store.enqueue_many("q", ["x"] * 3)
    for claim in rig.claim():
        rig.fail(claim)
    policy_requests = ask(rig)
    store.ack(acked)
    store.cancel(cancelled)
    store.replay(replayed)
    assert (
        rig.tick(answers=[(each.message, PolicyAnswer(False)) for each in policy_requests]).decided
        == []
    )
    assert [rig.state(each.message.id) for each in policy_requests] == [
        "done",
        "cancelled",
        "ready",
    ]
