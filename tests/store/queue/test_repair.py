"""Selecting, replaying, cancelling, waiting for and explaining messages."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from reliq_store import Conflict, NotFound
from reliq_store.admin import batching
from reliq_store.features.consumers import acks
from reliq_store.model.selectors import Moment, Selector
from reliq_store.queue import queues
from reliq_store.queue.replay import replay as replay_messages
from reliq_store.reports import selection
from reliq_store.reports import wait as awaiting
from support.rig import check_in


def apply(rig, operation, selector, **options):
    batches = list(batching.in_batches(rig.database, selector, operation, **options))
    return [i for b in batches for i in b.changed], dict(s for b in batches for s in b.skipped)


def kill(store, queue, count, **options):
    store.enqueue_many(queue, ["x"] * count, **options)
    messages = store.receive(queue, limit=count)
    for message in messages:
        store.nack(message, dead=True)
    return [message.id for message in messages]


def test_each_selector_lists_and_counts_the_same_messages(rig, store):
    store.set_queue("mail[1]", handler="true", retries=0)
    old = store.enqueue("mail[1]", "", headers={"a": "1", "b": "2"}, key="k")
    rig.fail(rig.claim_one(), "http:503", stderr=b"\xff 100% down")
    early = rig.now
    rig.advance(3600)
    new, other = store.enqueue("mail-2", "", headers={"a": "1"}), store.enqueue("Mail", "", delay=9)
    for selector, expected in [
        (Selector(), [old, new, other]),
        (Selector(queues=["mail*"]), [old, new]),
        (Selector(queues=["mail[1]", "M?il"]), [old, other]),
        (Selector(queues=["none"]), []),
        (Selector(states=["dead", "scheduled"]), [old, other]),
        (Selector(faults=["http:5*"]), [old]),
        (Selector(faults=["exit:*"]), []),
        (Selector(headers=[("a", "1")]), [old, new]),
        (Selector(headers=[("a", "1"), ("b", "2")]), [old]),
        (Selector(key="k"), [old]),
        (Selector(grep="100% d"), [old]),
        (Selector(grep="1_0"), []),
        (Selector(since=Moment(ago=60)), [new, other]),
        (Selector(older_than=Moment(at=early)), [old]),
        (Selector(ids=[other, old], states=["dead"]), [old]),
    ]:
        listed = [r.id for page in selection.pages(rig.database, selector, 2) for r in page]
        assert listed == expected, selector
        assert selection.count_by(rig.database, selector, "state").total() == len(expected)
    assert selection.count_by(rig.database, Selector(), "fault") == {None: 2, "http:503": 1}


def test_replay_keeps_the_history_and_renews_the_budget_the_ttl_and_the_handler(rig, store):
    store.set_queue("q", handler="one", fallback="two", fallback_after=1, retries=1, ttl=100)
    message_id = store.enqueue("q", "x", interval=0)
    for _ in range(2):
        handlers = []
        while claims := rig.claim():
            handlers.append(claims[0].handler.spec)
            rig.fail(claims[0])
        assert (handlers, rig.ending(message_id)) == (["one", "two"], ("dead", "exit:1"))
        rig.advance(1000)
        store.replay(message_id)
    assert len(rig.inspect(message_id).history) == 4


def test_replay_names_what_it_must_skip(rig, store):
    done = store.enqueue("q", "")
    rig.drain("q")
    (plain,), (once,) = kill(store, "q", 1), kill(store, "q", 1, delivery="at-most-once")
    keyed = store.enqueue("q", "", key="k")
    store.cancel(keyed)
    ready, delayed = store.enqueue("q", "", key="k"), store.enqueue("q", "", delay="1h")
    every = Selector(ids=[done, plain, once, keyed, ready, delayed])
    planned = apply(rig, replay_messages, every, dry_run=True)
    assert rig.state(plain) == "dead"
    changed, skipped = apply(rig, replay_messages, every)
    assert (changed, skipped) == planned
    assert (changed, list(skipped)) == ([plain, delayed], [done, once, keyed, ready])
    assert skipped[keyed] == f"message {ready} has its key 'k'"
    assert apply(rig, partial(replay_messages, force=True), every)[0] == [done, once]
    with pytest.raises(NotFound):
        store.replay(999)


def test_replay_moves_a_limited_number_of_the_dead_to_the_tail_of_another_queue(rig, store):
    dead = kill(store, "q", 3)
    grouped = [kill(store, "q", 1, group="g")[0] for _ in range(2)]
    store.enqueue("q", "stays", delay=5)
    head = store.enqueue("to", "head", group="g")
    move, selector = partial(replay_messages, to="to"), batching.replay_selector(Selector())
    assert apply(rig, move, selector, limit=2)[0] == dead[:2]
    assert apply(rig, move, selector)[0] == dead[2:] + grouped
    assert [message.id for message in rig.drain("to")] == [*dead, head, *grouped]
    assert store.count("q") == 1


def test_cancel_revokes_a_running_attempt_and_leaves_the_dead_unless_asked(rig, store):
    (dead,) = kill(store, "q", 1)
    store.set_queue("q", handler="true")
    running, behind = store.enqueue_many("q", ["a", "b"], group="g")
    many = store.enqueue_many("many", ["x"] * 1100)
    claim = rig.claim_one()
    everything = batching.cancel_selector(Selector())
    assert apply(rig, acks.cancel, everything) == ([running, behind, *many], {})
    assert rig.tick(held=[claim.message]).revoked == [running]
    assert rig.succeed(claim, stderr=b"late").state == "cancelled"
    assert rig.inspect(running).history[0].stderr == b"late"
    assert rig.state(dead) == "dead"
    store.cancel(dead)
    assert rig.state(dead) == "cancelled"
    with store.transaction() as tx, pytest.raises(Conflict, match=tx.id):
        store.cancel(tx.enqueue("q", "staged"))


def test_wait_applies_timers_and_reports_what_did_not_succeed(rig, store):
    done, expires, stays = (store.enqueue("q", "", ttl=ttl) for ttl in (None, 5, None))
    store.ack(*store.receive("q"))
    rig.advance(5)
    assert awaiting.wait(rig.database, Selector([done, expires, stays]), 0)[:3] == (
        3,
        [stays],
        [(expires, "dead")],
    )
    assert awaiting.wait(rig.database, Selector([done]), None)[:3] == (1, [], [])
    with pytest.raises(NotFound):
        awaiting.wait(rig.database, Selector([done, 999]), None)


def test_a_blocked_receive_and_a_blocked_wait_return_when_their_message_does(store, database):
    with ThreadPoolExecutor(2) as pool:
        receiving = pool.submit(store.receive, "q", wait=60)
        message_id = store.enqueue("q", "x", delay=0.05)
        waiting = pool.submit(awaiting.wait, database, Selector([message_id]), 60)
        store.ack(*receiving.result())
        assert waiting.result()[:3] == (1, [], [])


def test_explain_gives_each_reason_that_a_queue_holds_a_message_back(rig, store):
    def why(queue, **settings):
        store.set_queue(queue, **settings)
        return rig.inspect(store.enqueue(queue, "x")).why

    assert "has no handler" in why("bare")
    assert "no worker serves" in why("unserved", handler="true")
    check_in(rig.database, 30)
    assert "has a free slot" in why("unserved")
    assert "has TOKEN in its environment" in why("unserved", http_header="A: ${TOKEN}")
    rig.database.write(queues.pause, "paused", None)
    assert "reliq queue resume" in why("paused")
    rig.database.write(queues.pause, "paused", 90)
    assert "resumes in 1m30s (2030-01-07T12:01:30Z)" in why("paused")
    assert "window that ends in 1h" in why("down", downtime="0 11 * * * for 2h", tz="UTC")
    for queue in ("narrow", "slow", "broken"):
        store.set_queue(queue, handler="true", concurrency=1 if queue == "narrow" else None)
        store.enqueue(queue, "first")
    store.set_queue("slow", rate="1/m")
    store.set_queue("broken", breaker=1)
    broken, _, _ = rig.claim(queues=["broken", "narrow", "slow"])
    rig.fail(broken)
    assert "concurrency limit of 1" in why("narrow")
    assert "rate limit is 1/m; the next start is in 1m" in why("slow")
    assert "breaker is open after 1 failures; a probe is due in 1m" in why("broken")


def test_explain_follows_a_message_through_its_states(rig, store):
    def why():
        return rig.inspect(message_id).why

    store.set_queue("q", handler="true", jitter=0, await_ack=True, ack_timeout=60, ttl="1h")
    head = store.enqueue("q", "", group="g")
    with store.transaction() as tx:
        message_id = tx.enqueue("q", "x", group="g", delay=5, ack_id="a-1")
        assert f"staged in {tx.id}" in why()
    assert "delayed, and is due in 5s" in why()
    assert f"waits for message {head}, the head of group 'g'" in why()
    store.cancel(head)
    assert rig.inspect(head).why == "it was cancelled"
    rig.advance(5)
    claim = rig.claim_one()
    assert "lease ends in 30s" in why()
    rig.advance(31)
    assert "ran out 1s ago" in why()
    rig.fail(claim, "exit:7")
    assert "failed with exit:7, and retry 1 is due in 10s" in why()
    rig.advance(10)
    store.snooze(store.receive("q")[0], 5)
    assert "snoozed; it is due in 5s" in why()
    rig.advance(5)
    rig.succeed(rig.claim_one())
    assert "waits for the ack 'a-1'; the ack timeout ends in 1m" in why()
    store.replay(message_id)
    tx = store.transaction()
    tx.receive("q")
    assert f"held by {tx.id}" in why()
    store.set_queue("q", policy="./decide")
    tx.rollback()
    assert "policy service is to decide on rollback" in why()
    rig.advance(3600)
    assert "TTL ran out" in why()
    rig.elapse(0)
    assert why() == f"it is dead: its TTL ran out; reliq replay {message_id} runs it again"
    store.ack(message_id)
    assert why() == "it is done"
