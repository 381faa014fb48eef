"""Transactions, sessions and compensations."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from reliq_store import Conflict, InvalidInput, NotFound, OutcomeUnknown, RolledBack, Store
from reliq_store.features.transactions import commit, rollback, sessions, staging, tx_rows
from reliq_store.queue.drafts import make_draft, make_envelope
from reliq_store.reports import transactions as reports
from support.rig import COMMAND, holder_of


def shown(rig, tx):
    return rig.database.read(reports.show, tx.id)[0]


def test_nothing_shows_before_the_commit_and_everything_after(rig, store, location):
    taken, leased = store.enqueue_many("in", ["a", "b"])
    tx = store.transaction()
    with Store.open(location) as other:
        other._database.clock = rig.database.clock
        (message,) = other.join(tx.id).receive("in")
    tx.ack(*store.receive("in"))
    sent = tx.enqueue("out", message.body)
    assert [rig.state(each) for each in (taken, leased, sent)] == ["held", "running", "staged"]
    assert store.receive("out") == tx.receive("out") == []
    for interfere in (store.ack, store.nack, lambda held: store.extend(held, 1)):
        with pytest.raises(Conflict, match=tx.id):
            interfere(message)
    operations = rig.database.read(reports.show, tx.id)[1]
    assert [operation.kind for operation in operations] == ["receive", "ack", "enqueue"]
    tx.commit()
    tx.commit()
    assert [rig.state(each) for each in (taken, leased, sent)] == ["done", "done", "ready"]
    for use in (tx.rollback, lambda: tx.enqueue("out", ""), lambda: tx.receive("out")):
        with pytest.raises(Conflict, match="already committed"):
            use()
    assert rig.database.write(rollback.rollback, tx.id, if_active=True) == []
    with pytest.raises(NotFound):
        store.join("tx-999").enqueue("out", "")
    assert rig.bodies("out") == ["a"]


def test_a_rollback_drops_sends_and_returns_receives_in_order_and_flagged(rig, store):
    store.enqueue_many("in", ["a", "b", "c"])
    tx = store.transaction()
    tx.receive("in", limit=2)
    tx.enqueue_many("out", ["never"] * 1100)
    tx.rollback()
    tx.rollback()
    for use in (tx.commit, lambda: tx.enqueue("out", ""), lambda: tx.receive("in")):
        with pytest.raises(RolledBack):
            use()
    assert store.count("out") == 0
    tx = store.transaction()
    again = [(m.body, m.attempts, m.redelivered) for m in tx.receive("in", limit=9)]
    assert again == [(b"a", 2, True), (b"b", 2, True), (b"c", 1, False)]
    tx.rollback(after="1m")
    assert rig.bodies("in") == []
    rig.advance(60)
    assert rig.bodies("in") == ["a", "b", "c"]


def test_a_message_rolled_back_again_and_again_dies_alone(rig, store):
    poison, *_ = store.enqueue_many("q", ["poison", "a", "b"], retries=2)
    for _ in range(3):
        tx = store.transaction()
        assert tx.receive("q")[0].id == poison
        tx.rollback()
    assert rig.ending(poison) == ("dead", "rollback")
    assert [(m.body, m.attempts) for m in rig.drain("q")] == [(b"a", 1), (b"b", 1)]


def test_an_abandoned_transaction_times_out_and_its_sends_never_arrive(rig, store):
    store.enqueue("in", "held")
    abandoned, patient, extended = (store.transaction(limit) for limit in (60, None, 60))
    abandoned.receive("in")
    extended.extend("1h")
    rig.advance(59)
    abandoned.enqueue("out", "abandoned")
    with store.transaction() as tx:
        tx.enqueue("out", "next")
    rig.advance(59)
    assert (rig.bodies("in"), rig.bodies("out")) == ([], ["next"])
    rig.advance(1)
    assert shown(rig, abandoned).state == "rolled-back"
    with pytest.raises(RolledBack, match="idle past its timeout of 1m"):
        abandoned.commit()
    assert (rig.bodies("in"), store.count("out")) == (["held"], 1)
    extended.commit()
    rig.elapse(1e9)
    patient.commit()


def test_a_commit_cancels_a_duplicate_key_and_is_refused_by_an_ack_id_in_use(rig, store):
    store.enqueue("q", "received", key="passed on", ack_id="passed on")
    with store.transaction() as tx:
        tx.receive("q")
        tx.enqueue("q", "successor", key="passed on", ack_id="passed on")
        late = tx.enqueue("q", "staged first", key="k")
        store.enqueue("q", "arrived first", key="k")
    assert rig.state(late) == "cancelled"
    tx = store.transaction()
    tx.enqueue("other", "innocent")
    tx.enqueue("q", "clash", ack_id="passed on")
    with pytest.raises(RolledBack, match="has its ack id"):
        tx.commit()
    assert (rig.bodies("q"), store.count("other")) == (["successor", "arrived first"], 0)


def test_a_staged_ack_needs_its_receipt_to_hold_at_the_commit(rig, store):
    store.enqueue("in", "x")
    tx = store.transaction()
    tx.ack(*store.receive("in", lease=10))
    tx.enqueue("out", "x")
    rig.elapse(10)
    with pytest.raises(RolledBack, match="no longer holds"):
        tx.commit()
    assert (store.count("out"), store.count("in", state="scheduled")) == (0, 1)


def test_only_its_owner_ends_an_owned_transaction(rig, store):
    tx = store.join(rig.database.write(tx_rows.begin, 30, holder=holder_of(rig.database, 7)).name)
    tx.enqueue("out", "x")
    for end in (tx.commit, tx.rollback):
        with pytest.raises(Conflict, match="belongs to"):
            end()
    with pytest.raises(InvalidInput):
        rig.database.write(sessions.close_session, tx.id)
    rig.database.write(staging.doom, tx.id, "a nested command failed")
    assert shown(rig, tx).state == "marked-rollback"
    with pytest.raises(RolledBack, match="a nested command failed"):
        commit.commit(rig.database, tx.id, owner=7)
    assert (shown(rig, tx).state, store.count()) == ("rolled-back", 0)


def test_a_transaction_is_bounded_and_survives_the_refusal(rig, store):
    with store.transaction() as tx:
        tx.enqueue("q", "kept")
        rig.execute("UPDATE reliq_transactions SET operations = 99999")
        with pytest.raises(InvalidInput, match="100,000"):
            tx.enqueue_many("q", ["one", "too many"])
        tx.enqueue("q", "last")
    assert rig.bodies("q") == ["kept", "last"]


def test_an_unknown_result_is_settled_by_repeating_the_commit_with_its_id(rig, store, monkeypatch):
    first = rig.database.write(sessions.open_session, "s", None)
    store.join("s").enqueue("out", "first")
    write = rig.database.backend.write

    def lose_the_answer(work, patience):
        write(work, patience)
        raise OutcomeUnknown("the connection was lost")

    with monkeypatch.context() as patch:
        patch.setattr(rig.database.backend, "write", lose_the_answer)
        with pytest.raises(OutcomeUnknown, match=f"reliq commit {first.name} finds out"):
            store.join("s").commit()
    store.join("s").enqueue("out", "second")
    store.join(first.name).commit()
    assert rig.bodies("out") == ["first"]


def test_a_session_always_has_one_active_transaction(rig, store):
    rig.database.write(sessions.open_session, "s", 60)
    with pytest.raises(Conflict):
        rig.database.write(sessions.open_session, "s", 60)
    session = store.join("s")
    for body, end in (("a", session.commit), ("b", session.rollback), ("c", session.commit)):
        assert session.receive("empty") == []
        rig.elapse(1000)
        session.enqueue("out", body)
        end()
        assert [tx.state for tx in rig.database.read(reports.of_sessions)] == ["active"]
    session.enqueue("out", "d")
    rig.database.write(sessions.close_session, "s")
    with pytest.raises(NotFound):
        session.enqueue("out", "e")
    assert (store.count("out"), rig.bodies("out")) == (2, ["a", "c"])


def test_a_session_that_expired_cannot_commit_half_of_its_work(rig, store):
    rig.database.write(sessions.open_session, "s", 60)
    session = store.join("s")
    for pass_time in (rig.advance, rig.elapse):
        for clears_by_commit in (True, False):
            session.enqueue("out", "first half")
            pass_time(60)
            for use in (
                lambda: session.receive("in"),
                lambda: session.enqueue("out", "second"),
            ) * 2:
                with pytest.raises(RolledBack, match="session 's'"):
                    use()
            if clears_by_commit:
                with pytest.raises(RolledBack):
                    session.commit()
            else:
                session.rollback()
            session.enqueue("out", "whole")
            session.commit()
            assert rig.bodies("out") == ["whole"]


def test_closing_a_session_ends_a_blocked_receive(store, database, location):
    database.write(sessions.open_session, "s", 60)
    has_looked = Event()
    with Store.open(location) as other, ThreadPoolExecutor(1) as pool:
        notifier = other._database.backend.notifier
        other._database.backend.notifier = lambda: has_looked.set() or notifier()
        blocked = pool.submit(other.join("s").receive, "q", wait=60)
        assert has_looked.wait(60)
        database.write(sessions.close_session, "s")
        with pytest.raises(RolledBack, match="closed"):
            blocked.result()


def test_compensations_run_only_after_a_rollback_one_at_a_time_last_first(rig, store):
    def stage(tx):
        envelopes = [make_envelope(q, command=COMMAND, options={"interval": 0}) for q in "aba"]
        stage_one = staging.stage_compensation
        return [rig.database.write(stage_one, tx.id, each, make_draft(b"")) for each in envelopes]

    with store.transaction() as tx:
        stage(tx)
        assert rig.claim() == []
    assert store.count() == 0
    for crashes in (False, True):
        tx = store.transaction(60)
        first, second, third = stage(tx)
        if crashes:
            rig.advance(60)
        else:
            assert rig.database.write(rollback.rollback, tx.id) == [third, second, first]
        ran = []
        for end in (rig.fail, rig.succeed, rig.succeed, rig.succeed):
            (claim,) = rig.claim()
            ran.append(claim.message.id)
            end(claim)
        assert ran == [third, third, second, first]


def test_a_rollback_that_a_receive_reports_is_final_even_for_the_owner(rig, store):
    tx = store.join(rig.database.write(tx_rows.begin, 30, holder=holder_of(rig.database, 7)).name)
    tx.enqueue("out", "x")
    rig.advance(30)
    with pytest.raises(RolledBack) as refusal:
        tx.receive("in")
    with pytest.raises(RolledBack):
        commit.commit(rig.database, tx.id, owner=7)
    assert store.count("out") == 0
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)
