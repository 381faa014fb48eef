"""Only one transaction commits an ack of a message."""

import pytest

from reliq_store import RolledBack


@pytest.fixture
def received(store):
    store.enqueue("in", "x")
    return store.receive("in")[0]


def staged(store, target):
    tx = store.transaction()
    tx.ack(target)
    tx.enqueue("out", "booked")
    return tx


@pytest.mark.parametrize("second_stages", ["before", "after"])
@pytest.mark.parametrize("named_by", ["receipt", "id"])
def test_the_second_commit_rolls_back(rig, store, received, second_stages, named_by):
    target = getattr(received, named_by)
    first = staged(store, target)
    second = staged(store, target) if second_stages == "before" else None
    first.commit()
    second = second or staged(store, target)
    with pytest.raises(RolledBack, match=f"{first.id} has already acknowledged"):
        second.commit()
    assert rig.bodies("out") == ["booked"]


def test_a_transaction_that_received_the_message_counts(rig, store):
    message_id = store.enqueue("in", "x")
    with store.transaction() as tx:
        tx.receive("in")
    with pytest.raises(RolledBack):
        staged(store, message_id).commit()


def test_repeating_an_ack_in_one_transaction_or_outside_any_is_harmless(rig, store, received):
    twice = staged(store, received)
    twice.ack(received.id)
    twice.commit()
    store.ack(received)
    store.replay(received.id, force=True)
    again = staged(store, store.receive("in")[0])
    store.ack(received.id)
    again.commit()
    assert rig.bodies("out") == ["booked"] * 2
