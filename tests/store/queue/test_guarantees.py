"""At-most-once, exactly-once, and the replies and death notices that go with them."""

import pytest

from reliq_store import Conflict, RolledBack, StoreFailure
from reliq_store.features.transactions import staging
from reliq_store.model import outcomes


def test_at_most_once_is_dead_after_every_ending_but_success_or_cancel(rig, store):
    store.set_queue("q", handler="a", fallback="b", fallback_after=1, policy="./decide")
    store.set_queue("q", delivery="at-most-once", retries="forever", interval=0, reply_to="replies")

    def time_out_the_ack():
        store.set_queue("q", await_ack=True, ack_timeout=5)
        rig.succeed(rig.claim_one())
        rig.elapse(5)

    def roll_back():
        tx = store.transaction()
        tx.receive("q")
        tx.rollback()

    def fail_under_a_weaker_policy():
        claim = rig.claim_one()
        store.set_queue("q", delivery="at-least-once")
        rig.fail(claim, "exit:2")

    for fault, end in {
        "exit:1": lambda: rig.fail(rig.claim_one()),
        "crash": lambda: (rig.claim_one(), rig.elapse(30)),
        "interrupted": lambda: rig.end(rig.claim_one(), outcomes.INTERRUPTED),
        "snoozed": lambda: rig.end(rig.claim_one(), outcomes.SNOOZED, delay=1),
        "nack": lambda: store.nack(store.receive("q")[0], after=0),
        "rollback": roll_back,
        "ack-timeout": time_out_the_ack,
        "exit:2": fail_under_a_weaker_policy,
    }.items():
        message_id = store.enqueue("q", "")
        end()
        assert rig.ending(message_id) == ("dead", fault)
        assert [reply.headers["reliq-fault"] for reply in rig.drain("replies")] == [fault]
        with pytest.raises(Conflict, match="at-most-once"):
            store.replay(message_id)
    assert rig.claim() == []


def test_at_most_once_refuses_a_snooze_but_may_be_given_back_unstarted(rig, store):
    store.set_queue("q", handler="true", delivery="at-most-once")
    message_id = store.enqueue("q", "")
    rig.tick(in_doubt=[rig.claim_one().message.token])
    (message,) = store.receive("q")
    assert (message.attempts, message.redelivered) == (1, False)
    with pytest.raises(Conflict, match="at-most-once"):
        store.snooze(message, 1)
    store.ack(message)
    assert rig.state(message_id) == "done"


@pytest.fixture
def book(rig, store):
    """Claims a message of an exactly-once queue, and stages a row and a message for it."""
    store.set_queue("q", handler="true", transaction="required", interval=0, reply_to="replies")
    rig.execute("CREATE TABLE ledger (id BIGINT PRIMARY KEY)")

    def handle():
        claim = rig.claim_one()
        tx = store.join(f"tx-{claim.message.tx_id}")
        tx.sql("INSERT INTO ledger VALUES (?)", claim.message.id)
        tx.enqueue("out", "booked")
        return claim, tx

    return handle


def test_exactly_once_commits_the_work_of_one_attempt_however_the_others_end(rig, store, book):
    message_id = store.enqueue("q", "")
    for end in (
        rig.fail,
        lambda claim: rig.end(claim, outcomes.INTERRUPTED),
        lambda claim: (store.nack(claim.message.receipt), rig.succeed(claim)),
        lambda claim: (store.snooze(claim.message.receipt, 0), rig.succeed(claim)),
        lambda claim: (rig.elapse(30), rig.succeed(claim)),
        lambda claim: (store.cancel(message_id), rig.succeed(claim), store.replay(message_id)),
    ):
        claim, tx = book()
        end(claim)
        assert (rig.rows("SELECT id FROM ledger"), store.count()) == ([], 1)
        with pytest.raises(RolledBack):
            tx.enqueue("out", "too late")
    claim, tx = book()
    for not_the_owners in (tx.commit, tx.rollback, lambda: store.ack(claim.message.receipt)):
        with pytest.raises(Conflict):
            not_the_owners()
    tx.ack(claim.message.receipt)
    assert rig.succeed(claim, stdout=b"result").state == "done"
    assert rig.rows("SELECT id FROM ledger") == [(message_id,)]
    assert (rig.bodies("out"), rig.bodies("replies")) == (["booked"], ["result"])


def test_a_refused_commit_is_a_failure_of_the_attempt(rig, store, book):
    message_id = store.enqueue("q", "")
    claim, tx = book()
    tx.sql("INSERT INTO ledger VALUES (?)", message_id)
    rig.succeed(claim, stderr=b"kept")
    claim, tx = book()
    rig.database.write(staging.doom, tx.id, "a nested command failed")
    rig.succeed(claim)
    assert rig.outcomes(message_id) == [("failed", "rollback")] * 2
    failed_sql, doomed = rig.inspect(message_id).history
    assert ("statement failed" in failed_sql.note, failed_sql.stderr) == (True, b"kept")
    assert "a nested command failed" in doomed.note
    assert (rig.rows("SELECT id FROM ledger"), store.count()) == ([], 1)


def test_a_reply_carries_the_result_or_the_fault_and_the_requests_headers(rig, store):
    store.set_queue(
        "q", handler="true", reply_to="replies", dead_to="morgue", retries=1, interval=0
    )
    headers = {"trace": "t", "retryAckId": "a", "reliq-status": "forged", "reliq-fault": "forged"}
    good, bad = store.enqueue("q", "", headers=headers), store.enqueue("q", "")
    store.cancel(store.enqueue("q", ""))
    rig.succeed(rig.claim_one(), stdout=b"logged", result=b"\xffresult")
    for _ in range(2):
        rig.fail(rig.claim_one(), "exit:7", stderr=b"\xffboom")
    (ok, fault), (notice,) = rig.drain("replies"), rig.drain("morgue")
    assert ok.body == b"\xffresult"
    assert ok.headers == {"trace": "t", "reliq-status": "ok", "reliq-request": str(good)}
    expected = {"reliq-status": "fault", "reliq-request": str(bad), "reliq-fault": "exit:7"}
    assert fault.headers == notice.headers == expected
    assert fault.json().items() >= {"id": bad, "attempts": 2, "stderr": "\ufffdboom"}.items()


def test_an_awaited_reply_is_posted_at_the_ack(rig, store):
    store.set_queue("q", handler="true", reply_to="replies", await_ack=True, ack_timeout=60)
    store.enqueue("q", "", ack_id="a")
    rig.succeed(rig.claim_one(), stdout=b"sent")
    assert rig.bodies("replies") == []
    for _ in range(2):
        store.ack(ack_id="a")
    assert rig.bodies("replies") == ["sent"]


def test_one_finishing_makes_one_notice_and_a_notice_makes_none(rig, store):
    store.set_defaults(reply_to="notices", dead_to="notices", ttl=10)
    store.enqueue("q", "")
    for _ in range(3):
        rig.elapse(10)
    assert (store.count("notices", state="dead"), store.count()) == (1, 2)


def test_an_option_from_a_later_release_is_never_ignored(rig, store):
    store.enqueue("q", "x")
    rig.execute("""UPDATE reliq_queues SET settings = '{"novel": 1}' WHERE name = 'q'""")
    with pytest.raises(StoreFailure, match="novel; upgrade reliq"):
        store.receive("q")
    rig.execute("UPDATE reliq_queues SET settings = '{}'")
