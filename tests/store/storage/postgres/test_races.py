"""Writers that overlap, as they never do on SQLite. Each has a connection of its own."""

import random
import threading
from collections import Counter
from contextlib import suppress

import pytest

from reliq_store import Conflict, Store
from reliq_store.features.consumers import acks
from reliq_store.features.transactions import using
from reliq_store.features.transactions.commit import apply_operations
from reliq_store.features.transactions.sessions import open_session
from reliq_store.model.dates import to_datetime
from reliq_store.model.times import SECOND
from reliq_store.queue import receipts, timers
from reliq_store.queue.claim import Claimant, claim
from reliq_store.queue.drafts import make_draft, make_envelope
from reliq_store.queue.enqueue import enqueue
from support.command import wait_until

WORKERS = 8


@pytest.fixture
def other(location):
    with Store.open(location) as opened:
        yield opened


@pytest.fixture
def on_eight(location, threads):
    """Calls `work(store, number)` eight times at once, and returns the results."""
    together = threading.Barrier(WORKERS)

    def call(work, number):
        with Store.open(location) as store:
            together.wait()
            return work(store, number)

    return lambda work: list(threads.map(call, [work] * WORKERS, range(WORKERS)))


def test_one_message_per_key_and_ack_id_and_one_run_per_task(store, on_eight):
    runs = []

    def contend(store, number):
        ids = []
        for n in range(20):
            ids.append(store.enqueue(f"new-{n % 4}", "body", key=f"key-{n}"))
            with store.transaction() as tx:
                tx.enqueue("staged", "body", key=f"key-{n}")
            with suppress(Conflict):
                store.enqueue("acked", "body", ack_id=f"ack-{n}")
            store.once(f"task-{n % 5}", lambda _, n=n: runs.append(n))
        return tuple(ids)

    (ids,) = set(on_eight(contend))
    assert len(set(ids)) == store.count("acked") == store.count("staged", state="ready") == 20
    assert sorted(runs) == [0, 1, 2, 3, 4]


def test_groups_keep_their_order_and_none_is_stranded(store, on_eight):
    started, busy = [], Counter()

    def produce_cancel_and_consume(store, number):
        chance = random.Random(number)
        for _ in range(25):
            message_id = store.enqueue("q", "body", group=f"group-{chance.randrange(4)}")
            if chance.random() < 0.2:
                doomed = store.enqueue("q", "body", group=store.get(message_id).group, delay=999)
                store.cancel(doomed)
            consume(store)

    def consume(store):
        messages = store.receive("q", limit=2)
        for message in messages:
            busy[message.group] += 1
            started.append((message.group, message.id, busy[message.group]))
        store.count("q")
        busy.subtract(message.group for message in messages)
        store.ack(*messages)
        return messages

    on_eight(produce_cancel_and_consume)
    while consume(store):
        pass
    assert len(set(started)) == len(started) == store.count(state="done") == WORKERS * 25
    assert {at_once for _, _, at_once in started} == {1}
    assert sorted(started) == sorted(started, key=lambda start: start[0])


def test_a_concurrency_limit_holds(store, on_eight):
    store.set_queue("q", concurrency=3)
    store.enqueue_many("q", ["body"] * 20)
    assert sum(on_eight(lambda store, _: len(store.receive("q", limit=2)))) == 3


def test_a_session_loses_nothing_that_is_staged_during_its_commits(store, database, on_eight):

    database.write(open_session, "shared", None)

    def stage_and_commit(store, number):
        for _ in range(8):
            store.join("shared").enqueue("q", "body")
            store.join("shared").commit()

    on_eight(stage_and_commit)
    assert store.count("q", state="ready") == store.count("q") == WORKERS * 8


def test_an_arrival_is_not_stranded_behind_a_head_that_finishes_meanwhile(
    store, database, other, threads, until_blocked
):
    store.enqueue("q", "head", group="g")
    (head,) = store.receive("q")

    def arrive(change):
        enqueue(change, make_envelope("q"), [[make_draft("tail", None, "g")]])
        acking = threads.submit(other.ack, head)
        until_blocked()
        return acking

    database.write(arrive).result()
    assert [message.body for message in store.receive("q")] == [b"tail"]


def test_a_sweep_and_an_ack_settle_a_lapsed_lease_once(
    store, database, other, threads, until_blocked
):
    store.enqueue_many("q", ["acked first", "swept first"])
    acked, swept = store.receive("q", limit=2, lease=0.001)
    wait_until(lambda: to_datetime(database.read(lambda view: view.now)) > swept.due_at)

    def ack_under_a_sweep(change):
        acks.ack(change, [receipts.parse_receipt(acked.receipt)])
        other._database.write(sweep_under_an_ack).result()

    def sweep_under_an_ack(change):
        assert [record.id for record in timers.sweep(change).failed] == [swept.id]
        acking = threads.submit(late_ack)
        until_blocked()
        return acking

    def late_ack():
        with Store.open(database.location) as third, pytest.raises(Conflict):
            third.ack(swept)

    database.write(ack_under_a_sweep)
    assert (store.get(acked.id).state, store.get(acked.id).fault) == ("done", None)
    assert store.get(swept.id).fault == "crash"


def test_a_wait_for_the_queues_lock_shortens_no_lease_and_beats_no_rate(
    store, database, other, threads, until_blocked
):
    store.set_queue("q", rate="1/m")
    store.enqueue_many("q", ["first", "second"])
    waited = 0
    for each in (database, other._database):
        each.clock = lambda backend=each.backend: backend.now() + waited

    def hold_the_lock(change):
        nonlocal waited
        change.sql.lock(["queue q"])
        receiving = threads.submit(other.receive, "q", lease=10)
        until_blocked()
        waited = 100 * SECOND
        return receiving

    (first,) = database.write(hold_the_lock).result()
    assert store.receive("q") == []
    assert store.get(first.id).state == "running"


def test_what_is_staged_after_a_commit_began_is_ready_with_the_rest(store, database, other):
    tx = store.transaction()

    def overtaken(change):
        other.join(tx.id).enqueue("q", "body")
        apply_operations(change, using.use(change, tx.id))

    database.write(overtaken)
    assert store.count("q", state="ready") == 1


def test_a_claim_skips_what_another_has_locked(store, database, other):
    first, second = store.enqueue_many("q", ["first", "second"])

    def claim_beside(change):
        (((held, *_),),) = claim(change, "q", Claimant(1, None, 30), 1).batches
        return held.id, [message.id for message in other.receive("q", limit=2)]

    assert database.write(claim_beside) == (first, [second])


def test_a_timer_that_another_has_locked_keeps_no_receive_spinning(store, outsider):
    store.enqueue("q", "body", delay="1h")
    outsider.execute("UPDATE reliq_messages SET due_at = 1")
    with outsider.transaction():
        outsider.execute("SELECT 1 FROM reliq_messages FOR UPDATE")
        assert store.receive("q") == []
    assert len(store.receive("q")) == 1
