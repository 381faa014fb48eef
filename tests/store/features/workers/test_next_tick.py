"""A tick knows of the work that its own endings leave, or a drain would exit before it."""

import pytest

from reliq_store.features.waits import waits
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome

pytestmark = pytest.mark.parametrize("renew", [False, True], ids=["no sweep", "a sweep"])


def test_children_that_one_commit_did_not_reach_are_due_at_once(rig, monkeypatch, renew):
    monkeypatch.setattr(waits, "SHARE", 40)
    parent = rig.enqueue_command("parents", retries=0)
    rig.store.enqueue_many("children", ["x"] * 100, needs=[parent])
    ending = rig.claim_one().message, Outcome(outcomes.FAILED, "exit:1")
    tick = rig.tick(endings=[ending], renew=renew)
    assert tick.idle_seconds == 0
    while tick.more_is_due:
        tick = rig.tick()
    assert rig.store.count("children", state="dead") == 100


def test_a_released_child_with_a_delay_sets_the_next_tick(rig, renew):
    parent = rig.enqueue_command("parents")
    rig.store.enqueue("children", "x", needs=[parent], delay=5)
    ending = rig.claim_one().message, Outcome(outcomes.SUCCEEDED)
    assert rig.tick(endings=[ending], renew=renew).idle_seconds == 5
