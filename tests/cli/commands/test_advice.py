"""Commands say what is really the matter, and what they suggest works when it is pasted."""

import re

import pytest

from support.command import wait_until

QUEUE = "-it's [m]*"


def paste(reliq, pattern, *args, status=0):
    """Runs the command that a call suggests, where only --db leads to the store."""
    elsewhere = {"RELIQ_DB": "elsewhere.db", "URL": reliq.location}  # A password is never shown.
    shown = reliq("--db", reliq.location, *args, env=elsewhere, status=status)
    return reliq.shell(re.search(pattern, shown.out + shown.err)[1], env=elsewhere)


@pytest.mark.parametrize(
    ("pattern", "call"), [(r"retry +(.*)", ["status"]), (r"\$ (.*)", ["inspect", 1])]
)
def test_the_suggested_replay_revives_at_most_once_work(reliq_on_each, pattern, call):
    store = reliq_on_each.store
    store.enqueue(QUEUE, "x", delivery="at-most-once")
    store.nack(store.receive(QUEUE)[0])
    paste(reliq_on_each, pattern, *call)
    assert store.get(1).state == "ready"


@pytest.mark.parametrize("inspected", [2, 3], ids=["child", "grandchild"])
def test_a_parent_that_is_gone_is_not_suggested_for_a_replay(reliq, inside, inspected):
    store = reliq.store
    store.enqueue("c", "x", needs=[store.enqueue("b", "x", needs=[store.enqueue("a", "x")])])
    inside("queue", "rm", "a", "--force")
    assert "replay that" not in inside("replay", 2, status=4).err
    inside(*re.search(r"\$ reliq (.*)", inside("inspect", inspected).out)[1].split())
    assert [message.state for message in store.list()] == ["ready", "scheduled"]


def test_the_suggestions_for_a_paused_queue_get_its_work_done(reliq):
    reliq.store.set_queue(QUEUE, handler="true")
    reliq.store.enqueue(QUEUE, "x")
    for pattern, call, status in (
        (r"  resume +(.*)", ["status"], 0),
        (r"to go on: (.*)", ["receive", "--", QUEUE], 3),
        (r"\$ (.*)", ["inspect", 1], 0),
    ):
        reliq.store.pause(QUEUE)
        paste(reliq, pattern, *call, status=status)
        assert not reliq.store.status().queues[0].paused
    paste(reliq, r"\$ (.*)", "inspect", 1)
    assert reliq.store.get(1).state == "done"


def test_the_suggested_worker_waits_out_an_open_breaker(reliq):
    up = reliq.folder / "up"
    reliq.store.set_queue("q", handler=f"test -e {up}", breaker=1, breaker_cooldown=3, interval=0)
    reliq.store.enqueue_many("q", ["x", "y"])
    reliq("worker", "--drain", "--max-messages", 1)
    up.touch()
    paste(reliq, r"  work +(.*)", "status")
    assert reliq.store.count("q", state="done") == 2


def test_receive_names_the_limit_that_stops_it(inside, reliq):
    reliq.store.set_queue("q", concurrency=1)
    reliq.store.enqueue_many("q", ["x", "y"])
    inside("receive", "q")
    assert "concurrency limit of 1" in inside("receive", "q", status=3).err


@pytest.mark.parametrize("call", ["run --no-auto-retry", "retry --retries 0"])
@pytest.mark.parametrize(("code", "status"), [(0, 0), (3, 1)])
def test_wait_tells_a_discarded_call_from_one_that_succeeded(reliq_on_each, call, code, status):
    reliq = reliq_on_each
    store = reliq.store
    script = f"until [ -e go ]; do sleep 0.05; done; exit {code}"
    reliq.start(*call.split(), "--", "sh", "-c", script)
    wait_until(store.count)

    def let_it_end(_):
        (reliq.folder / "go").touch()
        wait_until(lambda: not store.count())

    result = store.wait(1, timeout=60, on_progress=let_it_end)
    assert result.failed == ({1: "discarded"} if status else {})


@pytest.mark.parametrize(
    "call",
    [
        "enqueue q x --key-for 1h",
        "status --interval 5s",
        "list --format ids --body",
        "list --count --format csv",
        "export --force",
        "receive q --tx s --lease 1m",
    ],
)
def test_an_option_that_has_no_effect_is_named(inside, reliq, call):
    reliq.store.enqueue("q", "x")
    reliq.store.open_session("s")
    assert re.search("is ignored|has no effect", inside(*call.split()).err)


def test_exporting_a_missing_store_warns_even_when_quiet(inside):
    assert "export is empty" in inside("export", "--quiet").err


def test_a_value_too_large_for_memory_gets_one_line(reliq):
    reliq.store.enqueue("q", "x")
    refused = reliq.shell("ulimit -v 500000; reliq query 'SELECT zeroblob(900000000)'", status=1)
    assert (refused.err.count("\n"), "not enough memory" in refused.err) == (1, True)


def test_the_shell_that_is_suggested_for_a_line_fails_if_any_part_of_it_does(reliq):
    hint = reliq("retry", "false | cat", status=127).err
    shell = re.search(r"put (.*) before it", hint)[1]
    reliq.shell(f"reliq retry --retries 0 {shell} 'false | cat'", status=1)
    assert "before it" not in reliq("retry", "no-such-program", status=127).err


def test_the_shell_that_is_suggested_to_map_gets_the_item(reliq):
    hint = reliq("map", "echo {} | cat", status=2).err
    call = re.search(r"use: (.*)", hint)[1].replace("...", "echo")
    assert reliq.shell(f"reliq map {call}", input="a; b\n").out == "a; b\n"


@pytest.mark.parametrize(
    ("verb", "advice"), [("retry", "--interval 0"), ("map --file /dev/null", "--rate 1/5s")]
)
def test_delay_is_not_taken_for_delays(reliq, inside, verb, advice):
    hint = inside(*verb.split(), "--delay", 5, "true", status=2).err
    assert (advice.split()[0] in hint, "--delays" in hint) == (True, False)
    reliq(*verb.split(), *advice.split(), "true")


@pytest.mark.parametrize(
    ("pattern", "call"), [(r"retry +(.*)", ["status"]), (r"\$ (.*)", ["inspect", 1])]
)
def test_the_suggested_replay_runs_an_at_most_once_step_again(reliq, pattern, call):
    step = "reliq step --at-most-once pay -- test -e up"
    reliq("run", "--retries", 0, "--", "sh", "-c", step, status=None)
    (reliq.folder / "up").touch()
    paste(reliq, pattern, *call)
    reliq("worker", "--until-empty")
    assert reliq.store.get(1).state == "done"


def test_the_suggested_replay_of_an_at_most_once_parent_revives_its_child(reliq):
    store = reliq.store
    parent = store.enqueue("q", "x", delivery="at-most-once")
    child = store.enqueue("q", "y", needs=[parent])
    store.nack(store.receive("q")[0])
    paste(reliq, r"\$ (.*)", "inspect", child)
    assert [message.state for message in store.list()] == ["ready", "scheduled"]


def test_a_schedules_deaths_are_made_up_for_by_one_run_and_then_cleared(reliq):
    def run():
        reliq("schedule", "run", "nightly", status=None)
        reliq("worker", "--drain", status=None)

    reliq("schedule", "set", "nightly", "0 0 1 1 *", "--", "test", "-e", "up")
    run(), run()
    (reliq.folder / "up").touch()
    paste(reliq, r"retry +(.*)", "status")
    reliq("worker", "--drain")
    assert [message.state for message in reliq.store.list()] == ["dead", "done"]
    paste(reliq, r"clear +(.*)", "status")
    assert [message.state for message in reliq.store.list()] == ["cancelled", "done"]
