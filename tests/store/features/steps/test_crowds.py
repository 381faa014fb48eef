"""Steps and waits cost the same however many other messages, steps and waits there are."""

from functools import partial

import pytest

from reliq_store.features.consumers import acks
from reliq_store.features.steps import checkpoints, step_rows, waiting
from reliq_store.features.steps.checkpoints import Ending, Place, StepRequest
from reliq_store.features.steps.waiting import Wait
from reliq_store.features.waits import waits, wakeups
from reliq_store.queue.receipts import parse_receipt
from reliq_store.queue.replay import replay
from support.rig import COMMAND
from support.work import work_of

CROWD = 2000


def work_on(database, operation, message_id):
    def whole_commit(change):
        operation(change, change.locked([message_id]))
        change.run_deferred()

    return database.write(work_of, whole_commit)[1]


def test_death_and_revival_cost_the_same_in_a_crowd(store, database):
    def die_and_revive(change, root):
        acks.cancel(change, root)
        change.run_deferred()
        replay(change, root)

    def steady_work(size):
        others = store.enqueue_many("crowd", [b""] * size)
        store.enqueue_many("crowd", [b""] * size, needs=others[:1])
        root = store.enqueue("q", b"")
        store.enqueue("q", b"", needs=[store.enqueue("q", b"", needs=[*others, root])])
        return min(work_on(database, die_and_revive, root) for _ in range(3))

    alone = steady_work(1)
    assert steady_work(CROWD) <= 1.2 * alone + 20


def test_children_that_have_been_told_are_not_read_again(store, database):
    def steady_work(size):
        parent = store.enqueue("q", b"")
        store.enqueue_many("children", [b""] * size, needs=[parent])
        store.cancel(parent)
        return min(database.write(work_of, wakeups.pass_on, [parent])[1] for _ in range(3))

    alone = steady_work(1)
    assert steady_work(CROWD) <= 1.2 * alone + 20


def test_a_script_costs_the_same_beside_others_and_after_many_steps(store, database):
    def take_step(change, place, wait):
        request = StepRequest(place, "step", undo=COMMAND)
        checkpoints.finish(change, place, checkpoints.reach(change, request).step, Ending())
        waiting.begin(change, place, wait, None)

    def start():
        store.enqueue("scripts", b"")
        return Place(parse_receipt(store.receive("scripts", lease="1h")[0].receipt))

    def whole_life():
        answer = store.enqueue("answers", b"", key="k")
        place = start()
        script = place.attempt.id
        cost = database.write(work_of, take_step, place, Wait(queue="answers", key="k"))[1]
        cost += database.write(work_of, take_step, place, Wait(ids=[answer]))[1]
        for operation in (acks.cancel, partial(replay, fresh=True), acks.cancel):
            cost += work_on(database, operation, script)
        cost += database.write(work_of, waits.needed, [answer])[1]
        return cost + database.write(work_of, step_rows.delete_remains, [script])[1]

    def steady_work():
        wait = Wait(ids=[done])
        next_step = (database.write(work_of, take_step, long, wait)[1] for _ in range(3))
        return min(whole_life() for _ in range(3)) + min(next_step)

    store.cancel(done := store.enqueue("q", b""))
    long = start()
    alone = steady_work()
    database.write(lambda change: [take_step(change, long, Wait(ids=[done])) for _ in range(300)])
    assert steady_work() <= 1.2 * alone + 20


@pytest.mark.parametrize("label", ["step", "step {}"])
def test_a_skip_costs_the_same_however_many_steps_there_are(store, database, label):
    def take_steps(change, place, numbers):
        for n in numbers:
            step, stored, *_ = checkpoints.reach(change, StepRequest(place, label.format(n)))
            if stored is None:
                checkpoints.finish(change, place, step, Ending())

    def steady_work(steps):
        message_id = store.enqueue("q", b"")
        for numbers in (range(steps), range(steps // 2)):
            (message,) = store.receive("q")
            database.write(take_steps, place := Place(parse_receipt(message.receipt)), numbers)
            if len(numbers) == steps:
                store.nack(message, dead=True)
                store.replay(message_id)
        return min(database.write(work_of, take_steps, place, [steps // 2 + n])[1] for n in (0, 1))

    alone = steady_work(4)
    assert steady_work(300) <= 1.2 * alone + 20
