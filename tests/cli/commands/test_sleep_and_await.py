"""Scripts that wait: in place, and by being suspended."""

import textwrap

from support.command import is_alive, wait_until


def later(reliq, text, *options):
    return int(reliq("run", "--later", *options, "--", "bash", reliq.script("job", text)).out)


def reach(reliq, message_id, state):
    return wait_until(lambda: (m := reliq.store.get(message_id)).state == state and m)


def test_a_long_sleep_kills_the_script_without_running_its_traps(reliq_on_each):
    reliq = reliq_on_each
    text = """trap 'echo trap >> ran' EXIT TERM; echo $$ > pid
        reliq step a -- sh -c 'echo a >> ran'
        x=$(reliq sleep 2h || true); echo after >> ran; trap - EXIT"""
    message_id = later(reliq, text, "--retries", 0)
    reliq("worker", "--drain")
    assert reliq.store.get(message_id).state == "scheduled"
    assert not is_alive(int((reliq.folder / "pid").read_text()))
    assert (reliq.folder / "ran").read_text() == "a\n"
    assert "sleep" in reliq.json("inspect", message_id)["why"]
    assert "suspended" in reliq("replay", message_id, status=4).err
    reliq("replay", message_id, "--force")
    reliq("worker", "--drain")
    assert (reliq.folder / "ran").read_text() == "a\nafter\n"
    assert [a.outcome for a in reliq.store.history(message_id)] == ["suspended", "succeeded"]


def test_an_answer_wakes_the_script_that_awaits_its_key(reliq_on_each):
    reliq = reliq_on_each
    message_id = later(reliq, 'echo "got $(reliq await approvals --key v1)"')
    reliq.store.enqueue("approvals", "no key")
    reliq.start("worker")
    reach(reliq, message_id, "scheduled")
    for shown in (reliq("inspect", message_id), reliq("status"), reliq("list", "--json")):
        assert "reliq enqueue approvals --key v1" in shown.out
    reliq.store.enqueue("approvals", "other", key="v2")
    assert reliq.store.get(message_id).state == "scheduled"
    answer = reliq.store.enqueue("approvals", "yes", key="v1")
    reach(reliq, message_id, "done")
    assert reliq("output", message_id).out == "got yes\n"
    assert reliq.store.get(answer).state == "done"
    assert reliq.store.count("approvals", state="ready") == 2


def test_a_suspension_waits_for_the_steps_that_run_beside_it(reliq):
    text = """reliq step a -- sh -c 'touch started; sleep 2; touch ended' &
        until [ -e started ]; do sleep 0.01; done; reliq sleep 1h"""
    message_id = later(reliq, text)
    reliq("worker", "--drain")
    assert [s["state"] for s in reliq.json("inspect", message_id)["steps"]] == ["done", "waiting"]


def test_retries_keep_a_timeout_and_a_replay_forgets_it(reliq):
    text = """reliq await q --timeout 10ms; status=$?; reliq enqueue q late >&2; exit $status"""
    message_id = later(reliq, text, "--retries", 1, "--interval", 0)
    reliq("worker", "--until-empty", status=1)
    assert [a.fault for a in reliq.store.history(message_id)] == ["exit:75", "exit:75"]
    reliq("replay", message_id, "--run")
    assert reliq("output", message_id).out == "late"


def test_await_ids_exits_as_wait_does_and_refuses_to_wait_for_itself(reliq):
    good, bad = reliq.store.enqueue_many("q", ["a", "b"])
    reliq.store.ack(*reliq.store.receive("q"))
    reliq.store.cancel(bad)
    text = f"""for ids in {good} {good},{bad} 99 $RELIQ_ID $(reliq enqueue q c --needs $RELIQ_ID) \
        $(reliq enqueue default d --group g) ''; do reliq await --ids "$ids"; echo $?; done"""
    done = reliq("run", "--group", "g", "--", "sh", "-c", text)
    assert done.out.split() == ["0", "1", "3", "4", "4", "4", "2"]


def async_handler(reliq, source, *options):
    (reliq.folder / "flow.py").write_text(textwrap.dedent(source))
    reliq("queue", "set", "q", "--handler", "python:flow:handle", "--retries", 0, *options)


def test_an_async_handler_that_waits_holds_up_no_other_message_of_its_process(reliq_on_each):
    reliq = reliq_on_each
    source = """
        import os, reliq_store

        async def handle(message):
            if message.body == b"ask":
                return await message.wait_for_async("answers", timeout="1m")
            if message.body == b"block":
                message.sleep("1h")
            await message.sleep_async(0.01)
            with reliq_store.Store.open() as store:
                store.enqueue("answers", str(os.getpid()))
            return str(os.getpid())
    """
    async_handler(reliq, source, "--in-flight", 3)
    ask, block, answer = reliq.store.enqueue_many("q", ["ask", "block", "answer"])
    reliq("worker", "q", "--drain", "-j", 3, status=None)
    assert reliq("output", ask).out == reliq("output", answer).out != ""
    assert reliq.store.get(block).fault == "python:InvalidInput"


def test_an_async_handler_with_a_process_of_its_own_is_suspended(reliq):
    source = """
        async def handle(message):
            await message.sleep_async("1h")
    """
    async_handler(reliq, source)
    message_id = reliq.store.enqueue("q", "x")
    reliq("worker", "--drain")
    assert [attempt.outcome for attempt in reliq.store.history(message_id)] == ["suspended"]


def test_a_python_handler_has_steps_and_is_suspended_past_except(reliq_on_each):
    reliq = reliq_on_each
    source = """
        def note(word):
            with open("ran", "a") as file:
                print(word, file=file)
            return (word, {1: 2})

        def handle(message):
            assert message.step("first", note, "a") == ["a", {"1": 2}]
            try:
                message.sleep("1h")
            except Exception:
                note("caught")
            try:
                message.wait_for("nothing", timeout=0)
            except TimeoutError:
                return message.wait_for("answers", key="k")
    """
    (reliq.folder / "flow.py").write_text(textwrap.dedent(source))
    reliq("queue", "set", "q", "--handler", "python:flow:handle", "--retries", 0)
    message_id = reliq.store.enqueue("q", "x")
    reliq.store.enqueue("answers", "yes", key="k")
    reliq("worker", "--drain")
    assert reliq.store.get(message_id).state == "scheduled"
    reliq("replay", message_id, "--force")
    reliq("worker", "--drain")
    assert reliq("output", message_id).out == "yes"
    assert (reliq.folder / "ran").read_text() == "a\n"
