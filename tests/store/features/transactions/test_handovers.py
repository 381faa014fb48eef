"""What a transaction's end hands over, and to whom."""

import pytest

from reliq_store import RolledBack
from reliq_store.features.transactions import tx_rows
from support.rig import holder_of


def test_an_exactly_once_handler_can_pass_its_key_to_a_successor(rig, store):
    store.set_queue("q", handler="./work", delivery="exactly-once")
    store.enqueue("q", "first", key="k")
    claim = rig.claim_one()
    successor = store.join(f"tx-{claim.message.tx_id}").enqueue("q", "second", key="k")
    assert (rig.succeed(claim).state, rig.state(successor)) == ("done", "ready")


def test_anyone_can_learn_that_a_dead_owners_transaction_did_not_commit(rig, store):
    tx = rig.database.write(tx_rows.begin, 30, holder=holder_of(rig.database, 7))
    rig.advance(31)
    with pytest.raises(RolledBack):
        store.join(tx.name).commit()


def test_a_list_of_faults_to_retry_does_not_kill_a_rolled_back_receive(rig, store):
    message = store.enqueue("q", "x", retry_on="http:5*")
    tx = store.transaction()
    tx.receive("q")
    tx.rollback()
    assert rig.state(message) == "ready"
