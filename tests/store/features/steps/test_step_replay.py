"""What a replay does to a script's waits, and to its undos."""

from functools import partial

import pytest

from reliq_store import Conflict
from reliq_store.features.consumers import acks
from reliq_store.features.steps import checkpoints, waiting
from reliq_store.features.steps.checkpoints import Ending, Place, StepRequest
from reliq_store.features.steps.waiting import Wait
from reliq_store.queue.receipts import Target
from reliq_store.queue.replay import replay
from support.rig import COMMAND


@pytest.fixture
def script(rig):
    return rig.enqueue_command("scripts", retries=0)


def start(rig):
    claim = rig.claim_one()
    return claim, Place(Target(claim.message.id, claim.message.token))


def begin(rig, place, **what):
    return rig.database.write(waiting.begin, place, Wait(**what), "wait").step


def run_step(rig, place, name, ending, **options):
    step, *_ = rig.database.write(checkpoints.reach, StepRequest(place, name, **options))
    rig.database.write(checkpoints.finish, place, step, ending)


def on_locked(rig, operation, *ids):
    return rig.database.write(lambda change: operation(change, change.locked(list(ids))))


def test_an_await_that_was_cut_short_gets_its_whole_timeout_again(rig, script):
    claim, place = start(rig)
    begin(rig, place, queue="answers", seconds=60)
    rig.fail(claim)
    rig.elapse(3600)
    rig.store.replay(script)
    assert begin(rig, start(rig)[1], queue="answers", seconds=60).state == "waiting"


def test_what_a_failed_await_names_is_kept_until_it_is_reached_again(rig, script):
    good, bad = rig.store.enqueue_many("parts", [b"", b""])
    rig.store.cancel(bad)
    rig.drain("parts")
    claim, place = start(rig)
    assert begin(rig, place, ids=[good, bad]).state == "failed"
    rig.fail(claim)
    rig.store.replay(script)
    rig.store.replay(bad)
    rig.drain("parts")
    assert rig.store.prune(good, bad).messages == 0
    assert begin(rig, start(rig)[1], ids=[good, bad]).state == "done"


def test_timeouts_are_forgotten_unless_a_later_occurrence_made_them_good(rig, script):
    claim, place = start(rig)
    begin(rig, place, queue="answers", seconds=0)
    rig.store.enqueue("answers", b"")
    for _ in range(4):
        begin(rig, place, queue="answers", seconds=0)
    rig.fail(claim)
    rig.store.replay(script)
    states = rig.rows("SELECT state FROM reliq_steps ORDER BY position")
    assert states == [("failed",), ("done",), ("interrupted",)]


def test_an_await_is_known_by_the_arguments_that_it_ended_with(rig, script):
    claim, place = start(rig)
    begin(rig, place, queue="answers", key="old")
    rig.end(claim, "interrupted")
    rig.store.enqueue("answers", b"", key="new")
    for _ in range(2):
        claim, place = start(rig)
        assert begin(rig, place, queue="answers", key="new").state == "done"
        rig.end(claim, "interrupted")


def test_hurrying_a_retry_does_not_end_its_sleep(rig):
    script = rig.enqueue_command("scripts", retries=1, interval=10)
    claim, place = start(rig)
    begin(rig, place, seconds=3600)
    rig.fail(claim)
    rig.store.replay(script)
    assert begin(rig, start(rig)[1], seconds=3600).state == "waiting"


def test_a_step_whose_command_never_started_is_not_undone(rig, script):
    claim, place = start(rig)
    run_step(rig, place, "missing", Ending("failed", has_started=False), undo=COMMAND)
    rig.fail(claim)
    on_locked(rig, partial(acks.cancel, undo=True), script)
    assert rig.claim() == []


@pytest.fixture
def dead_undo(rig, script):
    claim, place = start(rig)
    run_step(rig, place, "stage", Ending(), undo=COMMAND)
    rig.fail(claim)
    on_locked(rig, partial(acks.cancel, undo=True), script)
    return rig.fail(rig.claim_one(), final=True).id


def test_a_script_is_not_replayed_along_with_its_undo(rig, script, dead_undo):
    assert on_locked(rig, replay, script, dead_undo).changed == [dead_undo]


def test_an_undo_is_not_replayed_once_its_script_has_gone_on(rig, script, dead_undo):
    rig.store.replay(script)
    with pytest.raises(Conflict, match="has been replayed since"):
        rig.store.replay(dead_undo)
    claim, place = start(rig)
    run_step(rig, place, "stage", Ending(), undo=COMMAND)
    rig.fail(claim)
    with pytest.raises(Conflict, match="has been replayed since"):
        rig.store.replay(dead_undo)
    rig.store.replay(dead_undo, force=True)
    assert rig.state(dead_undo) == "ready"


def test_a_step_keeps_its_uid_if_its_start_is_lost_but_not_if_it_is_forgotten(rig, script):
    def uids_of_a_lost_attempt(*names, **how):
        claim, place = start(rig)
        steps = [checkpoints.start(rig.database, StepRequest(place, name)).step for name in names]
        steps += [
            checkpoints.start(rig.database, StepRequest(place.inside(step), "inner")).step
            for step in steps
        ]
        rig.execute("DELETE FROM reliq_steps")
        rig.fail(claim)
        on_locked(rig, partial(replay, **how), script)
        return {step.name: step.uid for step in steps}

    first = uids_of_a_lost_attempt("a", "b")
    assert uids_of_a_lost_attempt("b", "a", fresh=True) == first
    assert len({*first.values(), *uids_of_a_lost_attempt("a", "b").values()}) == 8
