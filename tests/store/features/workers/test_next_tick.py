"""A tick knows of the work that its own endings leave, or a drain would exit before it."""

import pytest

from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.queue import chores

pytestmark = pytest.mark.parametrize("sweeps", [False, True], ids=["no sweep", "a sweep"])


def end(rig, ending, sweeps):
    if sweeps:
        rig.store.enqueue("elsewhere", "x", delay=1e-6)
        rig.advance(1e-6)
    return rig.tick(endings=[ending])


def test_children_that_one_commit_did_not_reach_are_due_at_once(rig, monkeypatch, sweeps):
    monkeypatch.setattr(chores, "SHARE", 40)
    parent = rig.enqueue_command("parents", retries=0)
    rig.store.enqueue_many("children", ["x"] * 100, needs=[parent])
    ending = rig.claim_one().message, Outcome(outcomes.FAILED, "exit:1")
    tick = end(rig, ending, sweeps)
    assert tick.idle_seconds == 0
    while tick.more_is_due:
        tick = rig.tick()
    assert rig.store.count("children", state="dead") == 100


def test_a_released_child_with_a_delay_sets_the_next_tick(rig, sweeps):
    parent = rig.enqueue_command("parents")
    rig.store.enqueue("children", "x", needs=[parent], delay=5)
    ending = rig.claim_one().message, Outcome(outcomes.SUCCEEDED)
    assert end(rig, ending, sweeps).idle_seconds == pytest.approx(5)
