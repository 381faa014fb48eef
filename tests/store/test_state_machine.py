"""The store against a model that is written from the manual and shares no code with it."""

from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from reliq_store import Conflict, RolledBack
from reliq_store.admin.doctor import invariants

RETRIES, INTERVAL, LEASE, TX_TIMEOUT, TTL = 1, 10, 30, 50, 45
FINISHED = ("done", "dead", "cancelled")


@dataclass(eq=False)
class Message:
    priority: int
    key: str | None
    group: str | None
    at_most_once: bool
    mortal: bool
    due: int
    id: int = 0
    state: str = "staged"
    arrival: int = 0
    admitted_at: int = 0
    attempts: int = 0
    failures: int = 0
    receipt: str | None = None
    holder: "Tx | None" = None


@dataclass(eq=False)
class Tx:
    deadline: int
    real: object
    state: str = "active"
    sent: list = field(default_factory=list)
    received: list = field(default_factory=list)
    acks: list = field(default_factory=list)


class Model:
    """One queue. An operation that must fail returns the error that the store is to raise."""

    def __init__(self):
        self.now = 0
        self.messages = []
        self.transactions = []
        self.replies = []
        self.held_keys = {}
        self._arrivals = count()

    def live(self):
        return [m for m in self.messages if m.state not in (*FINISHED, "staged")]

    def key_holder(self, key):
        return next((m for m in self.live() if key and m.key == key), self.held_keys.get(key))

    def admit(self, message):
        message.arrival, message.admitted_at = next(self._arrivals), self.now
        self.schedule(message, message.due - self.now)

    def schedule(self, message, delay):
        message.state, message.due = "scheduled" if delay > 0 else "ready", self.now + delay

    def receivable(self):
        def is_head(m):
            return not any(m.group and o.group == m.group and o.arrival < m.arrival for o in live)

        live = self.live()
        heads = [m for m in live if m.state == "ready" and is_head(m)]
        return sorted(heads, key=lambda m: (-m.priority, m.id))

    def release_key(self, message):
        if self.held_keys.get(message.key) is message:
            del self.held_keys[message.key]

    def finish(self, message, state, tx=None):
        message.state, message.holder = state, None
        has_successor = tx and any(sent.key == message.key for sent in tx.sent)
        if state == "cancelled" or has_successor:
            self.release_key(message)
        elif message.key and message.at_most_once and message.attempts:
            self.held_keys[message.key] = message
        if state != "done":
            message.receipt = None
        if state != "cancelled":
            self.replies.append((message.id, "ok" if state == "done" else "fault"))

    def has_expired(self, message):
        return message.mortal and message.admitted_at + TTL <= self.now

    def fail(self, message, delay):
        message.failures += 1
        message.receipt = message.holder = None
        if message.at_most_once or message.failures > RETRIES or self.has_expired(message):
            self.finish(message, "dead")
        else:
            self.schedule(message, delay)

    def elapse(self, seconds):
        self.now += seconds
        for tx in self.transactions:
            if tx.state == "active" and tx.deadline <= self.now:
                self.rollback(tx)
        for message in self.live():
            if message.state == "running" and message.due <= self.now:
                self.fail(message, INTERVAL)
            elif message.state in ("ready", "scheduled") and self.has_expired(message):
                self.finish(message, "dead")
            elif message.state == "scheduled" and message.due <= self.now:
                message.state = "ready"

    def ack_refusal(self, message, receipt, tx=None):
        is_stale = receipt is not None and receipt != message.receipt
        is_anothers = message.holder not in (None, tx)
        refused = is_stale or is_anothers or message.state == "cancelled" or not message.attempts
        return Conflict if refused else None

    def ack(self, message, tx=None):
        if message.state != "done":
            self.finish(message, "done", tx)

    def nack(self, message, receipt):
        if receipt != message.receipt or message.state != "running":
            return Conflict
        return self.fail(message, INTERVAL)

    def cancel(self, message):
        if message.state in ("done", "staged", "held"):
            return Conflict
        return self.finish(message, "cancelled")

    def replay(self, message, force):
        if message.state == "scheduled":
            return self.schedule(message, 0)
        needs_force = message.state == "done" or message.at_most_once
        if message.state not in FINISHED or (needs_force and not force):
            return Conflict
        if self.key_holder(message.key) not in (None, message):
            return Conflict
        self.release_key(message)
        message.failures, message.receipt, message.due = 0, None, self.now
        return self.admit(message)

    def use_refusal(self, tx):
        return tx and {"active": None, "committed": Conflict, "rolled-back": RolledBack}[tx.state]

    def commit(self, tx):
        if tx.state != "active":
            return RolledBack if tx.state == "rolled-back" else None
        if any(self.ack_refusal(message, receipt, tx) for message, receipt in tx.acks):
            self.rollback(tx)
            return RolledBack
        tx.state = "committed"
        for message in tx.received + [message for message, _ in tx.acks]:
            self.ack(message, tx)
        for message in tx.sent:
            if self.key_holder(message.key):
                self.finish(message, "cancelled")
            else:
                self.admit(message)
        return None

    def rollback(self, tx):
        if tx.state != "active":
            return Conflict if tx.state == "committed" else None
        tx.state = "rolled-back"
        self.messages = [message for message in self.messages if message not in tx.sent]
        for message in tx.received:
            self.fail(message, 0)
        return None


def expect(error, call, *args, **kwargs):
    if error is None:
        return call(*args, **kwargs)
    with pytest.raises(error):
        call(*args, **kwargs)
    return None


def recent(items, back):
    return items[-1 - back % len(items)]


BACK = st.integers(0, 7)
MAYBE_TX = st.sampled_from([None, None, 0, 0, 1])
ENVELOPES = st.fixed_dictionaries(
    {
        "priority": st.integers(0, 1),
        "key": st.sampled_from([None, None, "a", "b"]),
        "group": st.sampled_from([None, "g", "g", "h"]),
        "at_most_once": st.sampled_from([False, False, False, True]),
        "mortal": st.sampled_from([False, False, False, True]),
        "due": st.sampled_from([0, 0, 0, 20]),
    }
)


class Machine(RuleBasedStateMachine):
    def __init__(self, rig, queue, seen):
        super().__init__()
        self.rig, self.store, self.queue, self.seen = rig, rig.store, queue, seen
        self.model = Model()
        self.receipts = []
        policy = {"retries": RETRIES, "interval": INTERVAL, "backoff": "fixed", "jitter": 0}
        self.store.set_queue(queue, reply_to=f"{queue} replies", **policy)

    def scope(self, back):
        """The model's transaction, if any, and the object to call."""
        if back is None:
            return None, self.store
        tx = recent(self.model.transactions, back)
        if tx.state != "active" and back == 0:
            self.begin()
            tx = self.model.transactions[-1]
        if tx.state == "active":
            tx.deadline = self.model.now + TX_TIMEOUT
            tx.real.extend(TX_TIMEOUT)
        return tx, tx.real

    @initialize(envelopes=st.lists(ENVELOPES, min_size=4, max_size=4))
    def start(self, envelopes):
        self.begin()
        for envelope in envelopes:
            self.enqueue(envelope, None)

    @rule()
    def begin(self):
        real = self.store.transaction(TX_TIMEOUT)
        self.model.transactions.append(Tx(self.model.now + TX_TIMEOUT, real))

    @rule(envelope=ENVELOPES, in_tx=MAYBE_TX)
    def enqueue(self, envelope, in_tx):
        tx, real = self.scope(in_tx)
        message = Message(**envelope)
        options = {name: envelope[name] for name in ("priority", "key", "group")}
        options["delivery"] = "at-most-once" if message.at_most_once else None
        options |= {"ttl": TTL if message.mortal else None, "delay": message.due}
        refusal = self.model.use_refusal(tx)
        message.id = expect(refusal, real.enqueue, self.queue, b"x", **options)
        if refusal:
            return
        if not tx and (holder := self.model.key_holder(message.key)):
            assert message.id == holder.id
            return
        assert all(message.id > other.id for other in self.model.messages)
        message.due += self.model.now
        self.model.messages.append(message)
        if tx:
            tx.sent.append(message)
        else:
            self.model.admit(message)

    @rule(limit=st.integers(1, 3), in_tx=MAYBE_TX)
    def receive(self, limit, in_tx):
        tx, real = self.scope(in_tx)
        refusal = self.model.use_refusal(tx)
        received = expect(refusal, real.receive, self.queue, limit=limit, lease=LEASE)
        if refusal:
            return
        due = self.model.receivable()[:limit]
        assert [(m.id, m.redelivered) for m in received] == [(m.id, m.attempts > 0) for m in due]
        for message, delivered in zip(due, received, strict=True):
            message.state, message.holder = "held" if tx else "running", tx
            message.attempts += 1
            message.receipt, message.due = delivered.receipt, self.model.now + LEASE
            self.receipts.append((message, delivered.receipt))
        if tx:
            tx.received += due

    @precondition(lambda self: self.receipts)
    @rule(back=BACK, by_id=st.booleans(), in_tx=MAYBE_TX)
    def ack(self, back, by_id, in_tx):
        tx, real = self.scope(in_tx)
        message, receipt = recent(self.receipts, back)
        if by_id:
            message, receipt = recent(self.model.messages, back), None
        refusal = self.model.use_refusal(tx) or self.model.ack_refusal(message, receipt, tx)
        expect(refusal, real.ack, receipt or message.id)
        if not refusal and not tx:
            self.model.ack(message)
        elif not refusal and message.state not in ("done", "held"):
            tx.acks.append((message, receipt))

    @precondition(lambda self: self.receipts)
    @rule(back=st.integers(0, 2))
    def nack(self, back):
        message, receipt = recent(self.receipts, back)
        expect(self.model.nack(message, receipt), self.store.nack, receipt)

    @rule(seconds=st.sampled_from([10, 30, 50]))
    def elapse(self, seconds):
        self.model.elapse(seconds)
        self.rig.elapse(seconds)

    @rule(back=BACK)
    def cancel(self, back):
        message = recent(self.model.messages, back)
        expect(self.model.cancel(message), self.store.cancel, message.id)

    @rule(back=BACK, force=st.booleans())
    def replay(self, back, force):
        message = recent(self.model.messages, back)
        expect(self.model.replay(message, force), self.store.replay, message.id, force=force)

    @rule(back=st.integers(0, 1))
    def commit(self, back):
        tx = recent(self.model.transactions, back)
        expect(self.model.commit(tx), tx.real.commit)

    @rule(back=st.integers(0, 1))
    def rollback(self, back):
        tx = recent(self.model.transactions, back)
        expect(self.model.rollback(tx), tx.real.rollback)

    @invariant()
    def agree(self):
        query = "SELECT id, state, attempts, failures FROM reliq_messages WHERE queue = ?"
        expected = [(m.id, m.state, m.attempts, m.failures) for m in self.model.messages]
        assert sorted(self.rig.rows(query, self.queue)) == expected
        self.seen.update(message.state for message in self.model.messages)

    def teardown(self):
        replies = self.rig.drain(f"{self.queue} replies")
        posted = [(int(r.headers["reliq-request"]), r.headers["reliq-status"]) for r in replies]
        assert sorted(posted) == sorted(self.model.replies)
        for message in self.model.messages:
            assert self.rig.journal(message.id)[-1][1] == message.state
        assert self.rig.database.read(invariants.breaches) == []
        # Examples share a store, so none may leave a timer for the next one to trip over.
        for tx in self.model.transactions:
            if tx.state == "active":
                tx.real.rollback()
        for table in ("messages", "bodies", "attempts", "keys"):
            self.rig.execute(f"DELETE FROM reliq_{table}")


def test_the_store_agrees_with_the_model(rig):
    queues, seen = (f"queue {n}" for n in count()), set()
    examples = 25 if rig.database.backend.spans_hosts else 80
    run_state_machine_as_test(
        lambda: Machine(rig, next(queues), seen),
        settings=settings(max_examples=examples, stateful_step_count=40),
    )
    assert seen == {"ready", "scheduled", "running", "staged", "held", *FINISHED}
