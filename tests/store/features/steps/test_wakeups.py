"""Waiting messages are released in the commit that satisfies them, whatever races with it."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from reliq_store import Conflict, InvalidInput, NotFound, Store
from reliq_store.admin.retention import apply_retention
from reliq_store.features.steps import waiting
from reliq_store.features.steps.checkpoints import Place
from reliq_store.features.steps.waiting import Wait
from reliq_store.model import limits
from reliq_store.model.rows import pid_space
from reliq_store.model.times import SECOND
from reliq_store.queue import chores
from reliq_store.queue.receipts import parse_receipt
from reliq_store.reports import inspection


def awaiting(store, **what):
    store.enqueue("scripts", b"")
    (message,) = store.receive("scripts")
    place = Place(parse_receipt(message.receipt))
    assert store._database.write(waiting.begin, place, Wait(**what), None).stdout is None
    return message.id, place


def suspend(store, place):
    return store._database.write(waiting.suspend, place, in_process=True)


def exited_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


def at_once(*calls):
    barrier = Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (barrier.wait(), call())[1], calls))


def test_an_answer_that_races_the_suspension_always_wakes_the_script(store, location):
    with Store.open(location) as other:
        for key in map(str, range(40)):
            script, place = awaiting(store, queue="answers", key=key)
            was_suspended, _ = at_once(
                lambda place=place: suspend(store, place),
                lambda key=key: other.enqueue("answers", b"yes", key=key),
            )
            assert store.get(script).state == ("ready" if was_suspended else "running")
            store.cancel(script)


def test_parents_that_finish_at_once_release_their_child(store, location):
    with Store.open(location) as other:
        for _ in range(20):
            child = store.enqueue("children", b"", needs=store.enqueue_many("q", [b"", b""]))
            first, second = store.receive("q", limit=2)
            at_once(lambda m=first: store.ack(m), lambda m=second: other.ack(m))
            assert store.get(child).state == "ready"


def test_one_answer_wakes_one_script_and_is_passed_on_if_that_is_cancelled(rig):
    scripts = [awaiting(rig.store, queue="answers") for _ in range(3)]
    assert all(suspend(rig.store, place) for _, place in scripts)
    rig.store.enqueue("answers", b"late", delay=10)
    assert rig.store.count("scripts", state="ready") == 0
    rig.elapse(10)
    assert [m.state for m in rig.store.list("scripts")] == ["ready", "scheduled", "scheduled"]
    rig.store.cancel(scripts[0][0])
    assert [m.state for m in rig.store.list("scripts")] == ["cancelled", "ready", "scheduled"]


def test_a_script_that_awaits_ids_wakes_when_the_last_finishes(rig):
    parts = rig.store.enqueue_many("parts", [b"", b""])
    script, place = awaiting(rig.store, ids=parts)
    assert suspend(rig.store, place)
    rig.store.cancel(parts[0])
    assert rig.store.get(script).state == "scheduled"
    assert rig.store.prune(parts[0]).messages == 0
    rig.drain("parts")
    assert rig.store.get(script).state == "ready"


def test_a_child_has_no_place_in_its_group_until_it_is_released_and_keeps_its_delay(rig):
    parent = rig.store.enqueue("parents", b"")
    child = rig.store.enqueue("q", b"child", group="g", needs=[parent], delay=10)
    rig.store.enqueue("q", b"later", group="g")
    assert rig.store.get(child).due_at is None
    assert [m.body for m in rig.drain("q")] == [b"later"]
    rig.drain("parents")
    assert rig.drain("q") == []
    rig.elapse(10)
    assert [m.body for m in rig.drain("q")] == [b"child"]


def test_a_change_that_outgrows_one_commit_is_finished_by_sweeps(rig, monkeypatch):
    monkeypatch.setattr(chores, "SHARE", 40)
    chain = [rig.store.enqueue("root", b"", retries=0)]
    for _ in range(12):
        chain.append(rig.store.enqueue("q", b"", needs=chain[-1:]))
    rig.store.enqueue_many("q", [b""] * 100, needs=chain[-1:])
    rig.store.nack(*rig.store.receive("root"))
    assert 0 < rig.store.count("q", state="dead") < 12
    while rig.database.read(chores.any_left):
        rig.elapse(0)
    assert rig.store.count("q", state="dead", fault="dependency") == 112
    rig.store.replay(chain[0])
    assert rig.store.count("q", state="scheduled") == 112


def test_parents_may_be_staged_and_one_that_is_rolled_back_kills_its_child(rig):
    with rig.store.transaction() as tx:
        parent = tx.enqueue("parents", b"")
        child = tx.enqueue("q", b"", needs=[parent])
    assert [m.id for m in rig.store.list(parent_of=child)] == [parent]
    assert [m.id for m in rig.store.list(child_of=parent, state="scheduled")] == [child]
    tx = rig.store.transaction()
    orphan = rig.store.enqueue("q", b"", needs=[tx.enqueue("parents", b"")])
    tx.rollback()
    assert rig.store.get(orphan).fault == "dependency"


def test_retention_keeps_a_parent_that_is_needed(rig):
    parent = rig.store.enqueue("parents", b"")
    rig.store.enqueue("q", b"", needs=[parent])
    rig.drain("parents")
    rig.advance(30 * 86400)
    rig.database.write(apply_retention)
    assert rig.store.get(parent).state == "done"
    rig.drain("q")
    rig.database.write(apply_retention)
    assert rig.store.count("parents") == 0


@pytest.mark.parametrize(
    ("needs", "error"),
    [([], InvalidInput), (["x"], InvalidInput), (range(1, 100_002), InvalidInput), ([9], NotFound)],
)
def test_bad_parents_store_nothing(store, needs, error):
    with pytest.raises(error):
        store.enqueue("q", b"", needs=needs)
    assert store.count() == 0


def test_an_answer_is_not_spent_on_a_script_that_is_backing_off(rig):
    crashed, _ = awaiting(rig.store, queue="answers")
    rig.store.nack(f"r{crashed}-{rig.message(crashed).token:016x}", after=3600)
    script, place = awaiting(rig.store, queue="answers")
    assert suspend(rig.store, place)
    rig.store.enqueue("answers", b"")
    assert rig.state(script) == "ready"


def test_an_await_whose_process_was_killed_wakes_nothing(rig):
    moved_on, place = awaiting(rig.store, queue="answers", seconds=60)
    rig.execute(f"UPDATE reliq_steps SET process = '{exited_pid()} {pid_space()}'")
    rig.database.write(waiting.begin, place, Wait(3600), None)
    assert suspend(rig.store, place)
    script, place = awaiting(rig.store, queue="answers")
    assert suspend(rig.store, place)
    rig.store.enqueue("answers", b"")
    assert (rig.due_in(moved_on), rig.state(script)) == (3600, "ready")


def test_an_at_most_once_child_that_never_ran_is_revived(rig):
    parent = rig.store.enqueue("parents", b"")
    child = rig.store.enqueue("q", b"", needs=[parent], delivery="at-most-once")
    rig.store.cancel(parent)
    rig.store.replay(parent)
    rig.drain("parents")
    assert rig.state(child) == "ready"


def test_a_revived_child_keeps_its_delay(rig):
    parent = rig.store.enqueue("parents", b"")
    child = rig.store.enqueue("q", b"", needs=[parent], delay=3600)
    rig.store.cancel(parent)
    rig.store.replay(parent)
    rig.drain("parents")
    assert (rig.state(child), rig.message(child).due_at) == ("scheduled", rig.now + 3600 * SECOND)


@pytest.mark.parametrize("has_place", [True, False])
def test_a_script_cannot_await_what_is_or_will_be_behind_it_in_its_group(rig, has_place):
    rig.store.enqueue("scripts", b"", group="g")
    (message,) = rig.store.receive("scripts")
    needs = None if has_place else [rig.store.enqueue("parents", b"")]
    rig.store.enqueue("scripts", b"", group="g")
    later = rig.store.enqueue("scripts", b"", group="g", needs=needs)
    place = Place(parse_receipt(message.receipt))
    with pytest.raises(Conflict, match=f"can't await {later}"):
        rig.database.write(waiting.begin, place, Wait(ids=[later]), None)


def test_an_await_that_timed_out_is_no_deadlock(rig):
    rig.store.enqueue_many("scripts", [b"", b""])
    first, second = (Place(parse_receipt(m.receipt)) for m in rig.store.receive("scripts", limit=2))
    timed_out = rig.database.write(waiting.begin, first, Wait(0, ids=[second.attempt.id]), None)
    assert timed_out.step.fault == "timeout"
    begun = rig.database.write(waiting.begin, second, Wait(ids=[first.attempt.id]), None)
    assert begun.step.state == "waiting"


def test_an_answer_goes_to_another_script_if_the_woken_one_fails_first(rig):
    (first, first_place), (second, second_place) = (
        awaiting(rig.store, queue="answers") for _ in range(2)
    )
    assert suspend(rig.store, first_place)
    assert suspend(rig.store, second_place)
    rig.store.enqueue("answers", b"")
    (woken,) = rig.store.receive("scripts", limit=2)
    rig.store.nack(woken, after=3600)
    assert (woken.id, rig.state(second)) == (first, "ready")


def test_a_child_that_cannot_be_revived_says_why(rig):
    parent = rig.store.enqueue("parents", b"")
    child = rig.store.enqueue("q", b"", needs=[parent], key="k")
    rig.store.cancel(parent)
    holder = rig.store.enqueue("q", b"", key="k")
    rig.store.replay(parent)
    why = rig.database.read(inspection.inspect, child).why
    assert "not revived" in why
    assert f"message {holder}" in why
    assert rig.rows("SELECT first_id FROM reliq_journal WHERE event = 'skip'") == [(child,)]
    rig.drain("q")
    rig.store.replay(child)
    assert rig.state(child) == "scheduled"


def test_the_limit_on_one_enqueue_counts_every_parent(store, monkeypatch):
    parents = store.enqueue_many("parents", [b""] * 3)
    monkeypatch.setattr(limits, "MESSAGES_PER_ENQUEUE", 5)
    with pytest.raises(InvalidInput, match="times their parents"):
        store.enqueue_many("q", [b"", b""], needs=parents)


def test_a_store_that_has_had_no_wait_looks_for_none(rig, location, monkeypatch):
    rig.store.enqueue("parents", b"")
    statements, rows = [], rig.database.backend.rows
    monkeypatch.setattr(
        rig.database.backend, "rows", lambda *query: statements.append(query[0]) or rows(*query)
    )
    rig.drain("parents")
    parent = rig.store.enqueue("parents", b"")
    assert statements
    assert not [each for each in statements if "reliq_waits" in each]
    with Store.open(location) as other:
        child = other.enqueue("q", b"", needs=[parent])
    rig.drain("parents")
    assert rig.state(child) == "ready"
    statements.clear()
    rig.store.enqueue("q", b"")  # Only an await needs to hear of this.
    assert not [each for each in statements if "reliq_waits" in each]
