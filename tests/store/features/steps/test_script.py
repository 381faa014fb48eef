"""Steps and waits in a Python handler."""

import asyncio

import pytest

from reliq_store import InvalidInput
from reliq_store.features.steps.script import Script


@pytest.fixture
def script(store):
    store.enqueue("scripts", b"")
    (message,) = store.receive("scripts")
    return Script(store._database, message.receipt, is_shared=True)


def test_other_tasks_run_while_a_script_waits(store, script):
    async def answer():
        await script.sleep_async(0.01)
        return store.enqueue("answers", b"yes")

    async def both():
        return await asyncio.gather(script.wait_for_async("answers"), script.step("send", answer))

    body, answer_id = asyncio.run(both())
    assert (body, store.get(answer_id).state) == (b"yes", "done")


def test_a_wait_that_was_cancelled_can_be_made_again(store, script):
    async def twice():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(script.wait_for_async("answers"), 0.01)
        store.enqueue("answers", b"yes")
        return await script.wait_for_async("answers")

    assert asyncio.run(twice()) == b"yes"


@pytest.mark.parametrize("verb", ["sleep", "wait_for"])
def test_a_wait_may_not_block_a_shared_event_loop(script, verb):
    async def block():
        getattr(script, verb)("1h")

    with pytest.raises(InvalidInput, match=f"{verb}_async"):
        asyncio.run(block())
