"""Enqueueing and receiving: order, delays, keys, groups, receipts and limits."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import repeat
from threading import Barrier

import pytest

from reliq_store import Conflict, InvalidInput, NotFound, Store
from reliq_store.admin.retention import apply_retention
from reliq_store.features.transactions import staging
from reliq_store.model import limits
from reliq_store.model.dates import to_datetime
from reliq_store.queue import timers
from reliq_store.queue.drafts import Spool, make_draft, make_envelope


def test_order_is_priority_then_id_and_a_delay_holds_a_message_back(rig, store):
    store.enqueue("q", "low", priority=-1)
    store.enqueue("q", "delayed", priority=9, delay="1m")
    store.enqueue("q", "timed", at=to_datetime(rig.now) + timedelta(hours=1))
    store.enqueue_many("q", ["first", "second"])
    store.enqueue("q", "past", at="2001-01-01T00:00Z")
    store.enqueue("q", "high", priority=1)
    assert rig.bodies("q") == ["high", "first", "second", "past", "low"]
    rig.advance(59.999)
    assert rig.bodies("q") == []
    rig.advance(0.001)
    assert rig.bodies("q") == ["delayed"]
    rig.advance(3540)
    assert rig.bodies("q") == ["timed"]


def test_bodies_names_and_output_come_back_exactly(rig, store):
    every_byte, queue = bytes(range(256)), "q'; DROP TABLE reliq_messages; -- %s ? é"
    store.set_queue(queue, handler="true")
    labels = {"key": '"?%', "group": "a\nb", "ack_id": "\\'", "headers": {"h é": "v\n☃"}}
    message_id = store.enqueue(queue, every_byte, **labels)
    rig.fail(rig.claim_one(), stdout=b"x" * 100_000 + b"end", stderr=every_byte)
    message = store.get(message_id)
    assert (message.body, message.queue) == (every_byte, queue)
    assert {name: getattr(message, name) for name in labels} == labels
    (attempt,) = rig.inspect(message_id).history
    assert attempt.stderr == every_byte
    assert attempt.stdout == b"[reliq: earlier output was cut]\n" + b"x" * 65533 + b"end"
    assert store.get(store.enqueue("q", b"")).body == b""


def test_a_key_is_taken_while_its_message_is_unfinished(rig, store):
    first = store.enqueue("q", "a", key="k")
    assert store.enqueue("other", "elsewhere", key="k") != first
    (message,) = store.receive("q")
    assert store.enqueue("q", "b", key="k") == first
    store.ack(message)
    drafts = [
        make_draft(body, key) for body, key in zip("cdef", ["k", None, "k", "j"], strict=True)
    ]
    ids, duplicates = rig.database.write(staging.send, None, make_envelope("q"), [drafts])
    assert (ids[0] == ids[2], len({first, *ids}), duplicates) == (True, 4, 1)
    assert rig.bodies("q") == ["c", "d", "f"]


def test_key_for_outlasts_success_and_pruning_but_not_a_cancel(rig, store):
    store.set_queue("q", key_for="1h", keep=0)
    hour, ever = store.enqueue("q", "", key="h"), store.enqueue("q", "", key="e", key_for="forever")
    cancelled = store.enqueue("q", "", key="c")
    store.cancel(cancelled)
    rig.drain("q")
    rig.advance(3599)
    rig.database.write(apply_retention)
    assert store.count() == 0
    assert store.enqueue("q", "", key="h") == hour
    assert store.enqueue("q", "", key="c") > cancelled  # and no pruned id is used again
    rig.advance(1)
    assert store.enqueue("q", "", key="h") != hour
    rig.advance(1e9)
    assert store.enqueue("q", "", key="e") == ever


def test_racing_enqueues_of_one_key_make_one_message(store, location):
    barrier = Barrier(20)

    def enqueue(_):
        with Store.open(location) as own:
            barrier.wait(60)
            return own.enqueue("q", "x", key="k")

    with ThreadPoolExecutor(20) as pool:
        assert len(set(pool.map(enqueue, range(20)))) == 1
    assert store.count() == 1


def test_a_group_runs_one_at_a_time_in_order_of_arrival(rig, store):
    store.set_queue("q", retries=1, jitter=0)
    head = store.enqueue("q", "g1", group="g")
    store.enqueue("q", "g2", group="g", priority=9)
    store.enqueue("q", "g3", group="g")
    store.enqueue("q", "h1", group="h", priority=1)
    store.enqueue("other", "same group", group="g")
    assert rig.bodies("other") == ["same group"]
    h1, g1 = store.receive("q", limit=9)
    assert (h1.body, g1.body) == (b"h1", b"g1")
    store.nack(g1)
    assert store.receive("q") == []
    rig.advance(10)
    (g1,) = store.receive("q", limit=9)
    store.nack(g1)
    assert rig.state(head) == "dead"
    store.replay(head)
    assert rig.bodies("q") == ["g2", "g3", "g1"]


def test_a_receipt_holds_until_the_message_is_reclaimed(rig, store):
    store.set_queue("q", interval=0)
    message_id = store.enqueue("q", "x")
    (old,) = store.receive("q", lease=10)
    assert not old.receipt.isdigit()
    rig.advance(11)
    store.extend(old, 100)
    rig.advance(99)
    assert store.receive("q") == []
    rig.advance(1)
    (new,) = store.receive("q")
    assert (old.redelivered, new.redelivered, new.attempts, new.uid) == (False, True, 2, old.uid)
    before = vars(rig.message(message_id)), rig.journal(message_id)
    for use in (store.ack, store.nack, lambda message: store.extend(message, 5)):
        with pytest.raises(Conflict, match="attempt is over"):
            use(old)
    assert (vars(rig.message(message_id)), rig.journal(message_id)) == before
    store.ack(new)
    store.ack(new, message_id)
    assert rig.outcomes(message_id) == [("failed", "crash"), ("acknowledged", None)]


def test_an_ack_racing_the_lease_either_fails_or_is_final(rig, store, location):
    store.enqueue_many("q", ["x"] * 30, retries=0)
    messages = store.receive("q", limit=30, lease=10)
    with Store.open(location) as other, ThreadPoolExecutor(1) as pool:
        other._database.clock = lambda: rig.now + 11_000_000
        acknowledged = set()
        for message in messages:
            if message is messages[10]:
                sweep = pool.submit(other._database.write, timers.sweep)
            try:
                store.ack(message)
                acknowledged.add(message.id)
            except Conflict:
                pass
        sweep.result()
    rig.elapse(100)
    for message in messages:
        assert rig.state(message.id) == ("done" if message.id in acknowledged else "dead")


def test_acks_that_are_refused_change_nothing(rig, store):
    running, untried, cancelled = store.enqueue_many("q", ["a", "b", "c"])
    store.cancel(cancelled)
    store.receive("q")
    for target, error in ((untried, Conflict), (cancelled, Conflict), (999, NotFound)):
        with pytest.raises(error):
            store.ack(running, target)
    assert rig.state(running) == "running"
    store.ack(running, 999, missing_ok=True)
    assert rig.state(running) == "done"


def test_nack_delays_kills_or_snoozes(rig, store):
    ids = store.enqueue_many("q", ["after", "dead", "snooze"], retries=1)
    after, dead, snoozed = store.receive("q", limit=3)
    store.nack(after, fault="{urn:billing}Busy", after="1h")
    store.nack(dead, dead=True)
    store.snooze(snoozed, 5)
    assert [rig.ending(each) for each in ids] == [
        ("scheduled", "{urn:billing}Busy"),
        ("dead", "nack"),
        ("scheduled", None),
    ]
    assert (rig.due_in(after.id), rig.due_in(snoozed.id)) == (3600, 5)
    for _ in range(3):
        rig.advance(5)
        store.snooze(store.receive("q")[0], 5)
    assert rig.message(snoozed.id).failures == 0


def test_a_ttl_ends_a_message_wherever_it_waits_but_lets_an_attempt_finish(rig, store):
    store.enqueue_many("q", ["succeeds", "fails"], ttl=60)
    succeeds, fails = store.receive("q", limit=2)
    store.enqueue("q", "head", group="g", delay="1d")
    waiting = [
        store.enqueue("q", "", ttl=60, **options)
        for options in ({}, {"delay": "1h"}, {"group": "g"})
    ]
    rig.elapse(60)
    store.ack(succeeds)
    store.nack(fails)
    assert rig.state(succeeds.id) == "done"
    assert {rig.ending(each) for each in (*waiting, fails.id)} == {("dead", "expired")}


def test_the_ttl_in_force_is_the_latest_one(rig, store):
    store.set_queue("raised", ttl=10)
    kept, lost = store.enqueue("raised", "kept"), store.enqueue("lowered", "lost")
    store.set_queue("raised", ttl=None)
    store.set_queue("lowered", ttl=10)
    rig.advance(20)
    assert [message.id for message in rig.drain("raised") + rig.drain("lowered")] == [kept]
    assert rig.ending(lost) == ("dead", "expired")


def test_a_new_ttl_reaches_delayed_messages_but_not_past_their_own(rig, store):
    plain, own = store.enqueue("q", "", delay="1d"), store.enqueue("q", "", delay="1d", ttl="1h")
    store.set_defaults(ttl=10)
    rig.elapse(10)
    assert (rig.ending(plain), rig.state(own)) == (("dead", "expired"), "scheduled")


def test_input_past_a_limit_stores_nothing(store):
    refused = [
        {"body": b"x" * (limits.BODY_BYTES + 1)},
        {"body": 7},
        {"body": "\ud800"},
        {"queue": ""},
        {"queue": "q" * 201},
        {"queue": "a\nb"},
        {"headers": {"h": "x" * limits.HEADER_BYTES}},
        {"headers": {"h": 1}},
        {"headers": ["h=1"]},
        {"key": ""},
        {"group": "a\0"},
        {"ack_id": "x" * 1025},
        {"priority": 2**31},
        {"delay": "36526d"},
        {"delay": 1, "at": "2030-01-01"},
        {"handler": "true"},
        {"retrys": 1},
    ]
    for arguments in refused:
        with pytest.raises(InvalidInput):
            store.enqueue(**{"queue": "q", "body": "x"} | arguments)
    for bodies in (["fine"] * 1500 + [None], "one body"):
        with pytest.raises(InvalidInput):
            store.enqueue_many("q", bodies)
    assert store.count() == 0
    largest = store.enqueue("q" * 200, b"x" * limits.BODY_BYTES, delay="36525d")
    assert len(store.get(largest).body) == limits.BODY_BYTES


def test_endless_input_is_refused_and_large_input_survives_its_spill_to_disk():
    with pytest.raises(InvalidInput, match="1,000,000"):
        Spool(repeat(make_draft(b"")))
    drafts = [make_draft(bytes([n]) * (1 << 20), key=str(n)) for n in range(50)]
    with Spool(drafts) as spool:
        for _ in range(2):
            assert [draft for chunk in spool for draft in chunk] == drafts


def test_the_journal_holds_every_transition(rig, store):
    store.set_queue("q", handler="true", retries=1, await_ack=True, ack_timeout=5)
    with store.transaction() as tx:
        _, message_id, _ = tx.enqueue_many("q", ["a", "b", "c"], delay=1, group="g")
    store.cancel(message_id - 1)
    rig.advance(1)
    rig.fail(rig.claim_one())
    store.replay(message_id)
    rig.succeed(rig.claim_one())
    rig.elapse(5)
    store.ack(message_id)
    assert rig.journal(message_id) == [
        ("stage", "staged"),
        ("publish", "scheduled"),
        ("due", "ready"),
        ("claim", "running"),
        ("fail", "scheduled"),
        ("replay", "ready"),
        ("claim", "running"),
        ("succeed", "waiting"),
        ("fail", "dead"),
        ("ack", "done"),
    ]
