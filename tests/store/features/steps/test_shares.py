"""However many steps a message has, one commit deletes or undoes only a share of them."""

from functools import partial

import pytest

from reliq_store.admin.doctor.invariants import breaches
from reliq_store.features.consumers import acks
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import Ending, Place, StepRequest
from reliq_store.queue import chores, removal
from reliq_store.queue.receipts import Target
from reliq_store.queue.replay import replay
from support.rig import COMMAND

STEPS = 50


@pytest.fixture(autouse=True)
def _small_share(monkeypatch):
    monkeypatch.setattr(chores, "SHARE", 40)


def start(rig):
    claim = rig.claim_one()
    return claim, Place(Target(claim.message.id, claim.message.token))


def take_steps(change, place, **options):
    for n in range(STEPS):
        step, *_ = checkpoints.reach(change, StepRequest(place, f"s{n}", **options))
        checkpoints.finish(change, place, step, Ending())


@pytest.fixture
def script(rig):
    rig.enqueue_command("scripts", retries=0)
    claim, place = start(rig)
    rig.database.write(take_steps, place, undo=COMMAND)
    return rig.fail(claim).id


def on_locked(rig, operation, message_id):
    return rig.database.write(lambda change: operation(change, change.locked([message_id])))


def stored_steps(rig):
    assert not rig.database.read(breaches)
    return rig.rows("SELECT count(*) FROM reliq_steps")[0][0]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_undos_are_queued_over_several_commits_and_last_first(rig, script, is_deleted):
    on_locked(rig, partial(acks.cancel, undo=True), script)
    assert 0 < rig.store.count("scripts", state="ready") < STEPS
    if is_deleted:
        rig.database.write(removal.remove, [script])
    else:
        assert on_locked(rig, replay, script).changed == []
    assert stored_steps(rig) == STEPS
    chores.do_all(rig.database)
    undone = [undo.headers["undoes"].split()[1] for undo in rig.store.list(state="ready")]
    assert undone == [f"s{n}" for n in reversed(range(STEPS))]
    assert stored_steps(rig) == (0 if is_deleted else STEPS)


def test_the_steps_of_a_deleted_message_go_over_several_commits(rig, script):
    rig.database.write(removal.remove, [script])
    assert 0 < stored_steps(rig) < STEPS
    rig.elapse(0)
    assert stored_steps(rig) == 0


def test_prune_leaves_no_step_behind(rig, script):
    rig.store.cancel(script)
    assert rig.store.prune(script).messages == 1
    assert stored_steps(rig) == 0


def test_a_forgotten_step_runs_again_though_it_is_not_yet_deleted(rig, script, monkeypatch):
    monkeypatch.setattr(chores, "do_share", lambda change: None)
    on_locked(rig, partial(replay, from_step="s1"), script)
    assert 1 < stored_steps(rig) < STEPS
    _, place = start(rig)
    last = checkpoints.start(rig.database, StepRequest(place, f"s{STEPS - 1}"))
    assert (last.stdout, last.step.position, last.step.runs) == (None, 2, 1)
    assert checkpoints.start(rig.database, StepRequest(place, "s0")).stdout == b""


def test_a_step_that_is_to_do_new_work_first_loses_all_the_steps_inside_it(rig):
    rig.enqueue_command("scripts")
    claim, place = start(rig)
    outer, *_ = checkpoints.start(rig.database, StepRequest(place, "outer"))
    rig.database.write(take_steps, place.inside(outer))
    rig.database.write(checkpoints.finish, place, outer, Ending())
    rig.end(claim, "interrupted")
    again = StepRequest(start(rig)[1], "outer", has_lost_result=True)
    assert rig.database.write(checkpoints.reach, again) is None
    assert checkpoints.start(rig.database, again).step.uid != outer.uid
    assert stored_steps(rig) == 1


def test_a_parent_that_is_pruned_over_several_commits_has_still_succeeded(rig):
    parent = rig.enqueue_command("scripts")
    child = rig.store.enqueue("children", "x", needs=[parent])
    claim, place = start(rig)
    rig.database.write(take_steps, place)
    rig.succeed(claim)
    rig.store.cancel(child)
    assert rig.store.prune(parent).messages == 1
    rig.store.replay(child)
    assert rig.state(child) == "ready"
