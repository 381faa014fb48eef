"""Locks, on a clock that the test moves."""

import subprocess
from random import Random

import pytest

from reliq_store import Conflict, InvalidInput, Store
from reliq_store.admin.transfer import exporting, importing
from reliq_store.features.consumers import acks
from reliq_store.features.locks import calls, messages, tickets
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import Ending, Place, StepRequest
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import HELD_LOCKS
from reliq_store.queue import leases
from reliq_store.queue.holders import Holder
from reliq_store.queue.receipts import parse_receipt
from reliq_store.queue.replay import replay
from support.rig import COMMAND, LEASE, YEAR


class Caller:
    """A `reliq lock`."""

    def __init__(self, rig, name="db", slots=1, lease=YEAR):
        self._database, self.holder = rig.database, Holder(rig.database, lease)
        self.ticket = calls.ticket_for(self.holder, name, slots, "job")

    def takes(self):
        return self._database.write(calls.take, self.holder, self.ticket) is None

    def leave(self):
        self._database.write(calls.leave, self.holder)


def standing(rig, name="db"):
    found = rig.database.read(tickets.select, "name = ? ORDER BY place", name)
    return [ticket.state for ticket in found]


def pass_a_step(rig, claim, undo=COMMAND):
    place = Place(parse_receipt(claim.message.receipt))
    step = checkpoints.start(rig.database, StepRequest(place, "a", undo=undo)).step
    rig.database.write(checkpoints.finish, place, step, Ending())


def on_message(rig, operation, message_id, **options):
    return rig.database.write(lambda c: operation(c, c.locked([message_id]), **options))


def test_any_order_of_events_keeps_to_the_slots_and_to_the_order_of_arrival(rig):
    rng, holding, waiting = Random(1), [], []
    for _ in range(300):
        act = rng.random()
        if act < 0.3:
            waiting.append(caller := Caller(rig, slots=rng.choice((1, 2, 3))))
        elif act < 0.55 and holding + waiting:
            (caller := rng.choice(holding + waiting)).leave()
            (holding if caller in holding else waiting).remove(caller)
            continue
        elif waiting:
            caller = rng.choice(waiting)
        else:
            continue
        if caller.takes():
            # Those before it have been called, and have their room.
            assert len(holding) + waiting.index(caller) < caller.ticket.slots
            waiting.remove(caller)
            holding.append(caller)
    for caller in holding:
        caller.leave()
    for caller in waiting:
        assert caller.takes()
        caller.leave()
    assert standing(rig) == []


def test_a_handover_rings_only_the_next_two_waiters(rig, monkeypatch):
    first, *others = callers = [Caller(rig) for _ in range(20)]
    assert [caller.takes() for caller in callers] == [True] + [False] * 19
    monkeypatch.setattr(rig.database, "ring", (rung := []).append)
    first.leave()
    assert rung == [caller.holder.token for caller in others[:2]]


def test_a_waiter_that_does_not_come_is_passed_over_and_keeps_its_place(rig):
    first, asleep, third, fourth = callers = [Caller(rig) for _ in range(4)]
    for caller in callers:
        caller.takes()
    first.leave()
    assert not third.takes()
    rig.advance(6)
    assert third.takes()
    assert not asleep.takes()
    third.leave()
    assert (fourth.takes(), asleep.takes()) == (False, True)


def test_a_holder_elsewhere_keeps_the_lock_until_its_lease_ends(rig):
    lost, waiter = Caller(rig, lease=LEASE), Caller(rig)
    assert lost.takes()
    rig.execute("UPDATE reliq_holders SET pid_space = 'elsewhere', pid = 4194303")
    rig.advance(LEASE - 1)
    assert not waiter.takes()
    rig.advance(2)
    assert waiter.takes()
    assert not rig.database.read(calls.is_own, lost.holder)


def test_a_killed_holder_keeps_the_lock_until_its_guardian_has_gone_too(rig):
    killed, waiter = Caller(rig), Caller(rig)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as guardian:
        killed.holder.guardian = guardian.pid
        assert killed.takes()
        rig.execute("UPDATE reliq_holders SET pid = 4194303")
        assert not waiter.takes()
    assert waiter.takes()


def test_a_call_inside_the_holder_passes_and_keeps_the_slot_if_it_outlasts_it(rig, monkeypatch):
    outer, waiter = Caller(rig), Caller(rig)
    assert (outer.takes(), waiter.takes()) == (True, False)
    monkeypatch.setenv(HELD_LOCKS, outer.ticket.owner)
    inner = Caller(rig)
    assert inner.takes()
    outer.leave()
    assert not waiter.takes()
    inner.leave()
    assert waiter.takes()


def inside(rig, monkeypatch, outer, name, slots=1):
    with monkeypatch.context() as patch:
        patch.setenv(HELD_LOCKS, outer.ticket.owner)
        return Caller(rig, name, slots).takes()


def test_the_call_that_closes_a_cycle_is_told(rig, monkeypatch):
    a, b, c = (Caller(rig, name) for name in "abc")
    assert all(caller.takes() for caller in (a, b, c))
    assert not inside(rig, monkeypatch, a, "b")
    assert not inside(rig, monkeypatch, b, "c")
    with pytest.raises(Conflict, match=r"deadlock: lock 'a' is held by .* waits for lock 'b'"):
        inside(rig, monkeypatch, c, "a")
    assert standing(rig, "a") == ["held"]


def test_so_is_one_that_comes_back_to_a_cycle_which_closed_while_it_was_away(rig, monkeypatch):
    a, first = Caller(rig, "a"), Caller(rig, "b")
    assert (a.takes(), first.takes()) == (True, True)
    with monkeypatch.context() as patch:
        patch.setenv(HELD_LOCKS, a.ticket.owner)
        asleep = Caller(rig, "b")
    assert not asleep.takes()
    first.leave()
    rig.advance(6)
    b = Caller(rig, "b")
    assert b.takes()
    assert not inside(rig, monkeypatch, b, "a")
    with pytest.raises(Conflict, match="deadlock"):
        asleep.takes()


def test_it_is_no_deadlock_while_another_holder_will_free_a_slot(rig, monkeypatch):
    a, bystander, b = Caller(rig, "a", 2), Caller(rig, "a", 2), Caller(rig, "b")
    assert all(caller.takes() for caller in (a, bystander, b))
    assert not inside(rig, monkeypatch, a, "b")
    assert not inside(rig, monkeypatch, b, "a", slots=2)


def test_a_message_that_waits_uses_no_slot_and_goes_in_its_turn(rig):
    first, second = (rig.enqueue_command("q", lock="db") for _ in range(2))
    free = rig.enqueue_command("q")
    claims = rig.claim(2) + rig.claim(1)
    assert [claim.message.id for claim in claims] == [first, free]
    late = Caller(rig)
    assert not late.takes()
    rig.succeed(claims[0])
    assert not late.takes()
    claim = rig.claim_one()
    assert (claim.message.id, claim.message.attempts) == (second, 1)
    rig.succeed(claim)
    assert late.takes()


def test_messages_without_a_worker_hold_up_the_line_only_once(rig):
    holder = Caller(rig)
    assert holder.takes()
    ids = [rig.enqueue_command("q", lock="db") for _ in range(3)]
    assert rig.claim() == []
    waiter = Caller(rig)
    assert not waiter.takes()
    holder.leave()
    rig.advance(6)
    assert waiter.takes()
    waiter.leave()
    for message_id in ids:
        assert rig.succeed(rig.claim_one()).id == message_id


@pytest.mark.parametrize("has_steps", [False, True])
@pytest.mark.parametrize("ending", ["failure", "crash"])
def test_only_a_script_keeps_its_lock_between_a_workers_attempts(rig, has_steps, ending):
    rig.enqueue_command("q", lock="db", interval="1h")
    claim = rig.claim_one()
    if has_steps:
        pass_a_step(rig, claim)
    rig.fail(claim) if ending == "failure" else rig.elapse(LEASE + 1)
    assert Caller(rig).takes() != has_steps


def test_a_cancelled_command_keeps_the_lock_until_it_has_stopped(rig):
    message_id = rig.enqueue_command("q", lock="db")
    claim, waiter = rig.claim_one(), Caller(rig)
    rig.store.cancel(message_id)
    assert not waiter.takes()
    rig.fail(claim)
    assert waiter.takes()


def test_a_cancelled_waiter_leaves_the_line(rig):
    assert Caller(rig).takes()
    message_id = rig.enqueue_command("q", lock="db")
    rig.claim()
    rig.store.cancel(message_id)
    assert standing(rig) == ["held"]


def test_a_message_dies_when_its_wait_runs_out(rig):
    assert Caller(rig).takes()
    message_id = rig.enqueue_command("q", lock="db", lock_wait="1m")
    rig.claim()
    rig.advance(61)
    rig.claim()
    assert (rig.ending(message_id), standing(rig)) == (("dead", "lock:timeout"), ["held"])


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_the_lock_is_not_free_between_a_death_and_its_undos(rig, is_cancelled):
    message_id = rig.enqueue_command("q", lock="db", retries=0, undo_on_death=True)
    claim, waiter = rig.claim_one(), Caller(rig)
    pass_a_step(rig, claim)
    assert not waiter.takes()
    rig.fail(claim)
    assert not waiter.takes()
    rig.store.cancel(message_id + 1) if is_cancelled else rig.succeed(rig.claim_one())
    assert waiter.takes()


def failed_script(rig):
    message_id = rig.enqueue_command("q", lock="db", retries=0)
    pass_a_step(rig, claim := rig.claim_one())
    rig.fail(claim)
    return message_id


def failed_undo(rig, served="other"):
    """It fails while the only workers serve that queue."""
    on_message(rig, acks.cancel, failed_script(rig), undo=True)
    undo = rig.claim_one().message
    rig.execute(f"UPDATE reliq_workers SET queues = '[\"{served}\"]'")
    rig.database.write(leases.report, [(undo, Outcome(outcomes.FAILED, "exit:1"))])
    assert rig.state(undo.id) == "scheduled"
    return undo


@pytest.mark.parametrize(("served", "is_kept"), [("other", False), ("q", True)])
def test_a_failed_undo_keeps_the_lock_only_for_a_worker_that_will_retry_it(rig, served, is_kept):
    failed_undo(rig, served)
    assert Caller(rig).takes() != is_kept


def test_an_undo_that_has_freed_the_lock_does_not_run_over_later_work(rig):
    undo = failed_undo(rig)
    rig.enqueue_command("q", lock="db")
    rig.succeed(rig.claim_one())
    rig.advance(3600)
    assert rig.claim() == []
    assert rig.ending(undo.id) == ("dead", "lock:out-of-order")


def test_a_later_undo_waits_for_the_lock(rig):
    message_id = failed_script(rig)
    holder = Caller(rig)
    assert holder.takes()
    assert on_message(rig, acks.cancel, message_id, undo=True).changed
    assert rig.claim() == []
    holder.leave()
    assert rig.claim_one().message.undo_of == message_id


@pytest.mark.parametrize(("operation", "options"), [(replay, {}), (acks.cancel, {"undo": True})])
def test_an_earlier_script_is_not_resumed_or_undone_over_later_work(rig, operation, options):
    earlier, later = failed_script(rig), failed_script(rig)
    ((_, why),) = on_message(rig, operation, earlier, **options).skipped
    assert f"message {later} has started" in why
    assert rig.state(earlier) == "dead"
    assert on_message(rig, operation, earlier, out_of_order=True, **options).changed
    assert rig.succeed(rig.claim_one()).state == "done"
    assert on_message(rig, replay, later).skipped
    assert on_message(rig, replay, later, fresh=True).changed


def test_a_plain_lock_around_them_does_not_lift_their_order(rig, monkeypatch):
    earlier = failed_script(rig)
    outer = Caller(rig)
    assert outer.takes()
    monkeypatch.setenv(HELD_LOCKS, outer.ticket.owner)
    later = failed_script(rig)
    ((_, why),) = on_message(rig, acks.cancel, earlier, undo=True).skipped
    assert f"message {later} has started" in why


def test_nor_over_work_that_was_ahead_of_it_in_the_line(rig):
    earlier = failed_script(rig)
    holder = Caller(rig)
    assert holder.takes()
    later = rig.enqueue_command("q", lock="db")
    rig.claim()
    rig.store.replay(earlier)
    rig.claim()
    holder.leave()
    assert rig.succeed(rig.claim_one()).id == later
    assert rig.claim() == []
    assert (rig.ending(earlier), standing(rig)) == (("dead", "lock:out-of-order"), [])


def test_an_export_keeps_who_holds_and_who_waits(rig, tmp_path):
    holding, waiting = (rig.enqueue_command("q", lock="db", interval="1h") for _ in range(2))
    pass_a_step(rig, claim := rig.claim()[0])
    rig.fail(claim)
    exporting.export_to(rig.database, path := str(tmp_path / "all.jsonl"), lambda *_: None)
    with open(path, "rb") as exported:
        importing.import_into(copy := str(tmp_path / "copy.db"), exported, *[lambda *_: None] * 2)
    with Store.open(copy) as imported:
        (lock,) = imported.status().locks
        assert [user.id for user in lock.holders + lock.waiters] == [holding, waiting]
        imported.cancel(holding)
        assert imported.get(waiting).state == "ready"


def test_a_store_that_uses_no_lock_never_looks_for_one(rig, monkeypatch):
    rig.enqueue_command("q", retries=1, interval=0)
    rows, seen = rig.database.backend.rows, []
    monkeypatch.setattr(rig.database.backend, "rows", lambda *a: seen.append(a[0]) or rows(*a))
    rig.fail(rig.claim_one())
    rig.claim_one()
    rig.elapse(LEASE + 1)
    assert seen
    assert [query for query in seen if "reliq_lock" in query] == []


def test_a_queue_has_no_lock_and_its_other_options_need_one(rig):
    with pytest.raises(InvalidInput, match="one retry, run or schedule"):
        rig.store.set_queue("q", lock="db")
    with pytest.raises(InvalidInput, match="--lock-slots is for --lock"):
        rig.enqueue_command("q", lock_slots=2)


def test_a_drain_stays_for_a_message_whose_turn_came_during_its_tick(rig):
    def is_worth_waiting():
        return rig.database.read(messages.worth_waiting_for, lambda _: True)

    holder = Caller(rig)
    assert holder.takes()
    rig.enqueue_command("q", lock="db")
    assert rig.claim() == []
    assert is_worth_waiting()
    holder.leave()
    assert standing(rig) == ["called"]
    assert is_worth_waiting()
    rig.succeed(rig.claim_one())
    assert not is_worth_waiting()
