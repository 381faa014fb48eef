"""A handler that runs on after its attempt has ended keeps its message, its group and its slot."""

import pytest

from reliq_store.queue import leases
from support.rig import LEASE


def end_early(store, claim, how):
    if how == "cancel":
        store.cancel(claim.message.id)
    elif how == "ack":
        store.ack(claim.message.receipt)
    elif how == "nack":
        store.nack(claim.message.receipt, dead=True)
    else:
        with store.transaction() as tx:
            tx.ack(claim.message.receipt)


@pytest.mark.parametrize("how", ["cancel", "ack", "nack", "staged ack"])
@pytest.mark.parametrize("shared", ["message", "group", "concurrency"])
def test_nothing_that_it_excludes_starts_until_it_exits(rig, store, how, shared):
    store.set_queue("q", handler="true", concurrency=1 if shared == "concurrency" else None)
    group = "g" if shared == "group" else None
    first = store.enqueue("q", "first", group=group)
    claim = rig.claim_one()
    end_early(store, claim, how)
    if shared == "message":
        store.replay(first, force=True)
    waiting = first if shared == "message" else store.enqueue("q", "next", group=group)

    tick = rig.tick(free_slots=5)
    assert (tick.batches, tick.more_is_due, store.receive("q")) == ([], True, [])
    assert "waits for" in rig.inspect(waiting).why
    rig.succeed(claim)
    assert rig.claim_one().message.id == waiting


def test_it_lasts_while_its_worker_renews_it_and_holds_up_nothing_else(rig, store):
    store.set_queue("q", handler="true")
    store.enqueue_many("q", ["first", "second"], group="g")
    claim = rig.claim_one()
    store.ack(claim.message.receipt)
    other = store.enqueue("q", "other")
    rig.succeed(unrelated := rig.claim_one())
    assert unrelated.message.id == other
    rig.advance(LEASE - 1)
    rig.tick(held=[claim.message])
    rig.advance(LEASE - 1)
    assert rig.claim() == []
    rig.advance(2)
    assert rig.claim_one().body == b"second"


@pytest.mark.parametrize(("how", "must_stop"), [("ack", False), ("cancel", True)])
def test_pruning_its_message_does_not_decide_whether_it_is_stopped(
    rig, store, inside, how, must_stop
):
    store.set_queue("q", handler="true")
    message_id = store.enqueue("q", "x")
    claim = rig.claim_one()
    end_early(store, claim, how)
    inside("--db", rig.database.location, "prune", message_id)
    assert store.count() == 0
    assert rig.database.read(leases.revoked, [claim.message]) == [message_id] * must_stop
