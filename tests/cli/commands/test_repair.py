"""Telling errors apart, mending bodies, removing queues, and the log of who did it."""

import json
import os
import pty
import re
import termios

import pytest
from rich.cells import cell_len

from reliq_store import InvalidInput
from support.command import wait_until
from support.deaths import kill
from support.server import Server

TERMINAL = {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "80", "LINES": "24"}


def on_terminal(reliq, *args):
    """The lines that a terminal of 80 columns is sent, and stderr."""
    ours, theirs = pty.openpty()
    process = reliq.start(*args, stdout=theirs, env=TERMINAL)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while data := terminal.read(65536):
                shown += data
        except OSError:  # Linux reports the end as EIO.
            pass
    assert process.wait() == 0
    return re.sub(
        r"\x1b\[[0-9;]*m", "", shown.decode()
    ).splitlines(), process.stderr.read().decode()


def test_each_suggested_replay_takes_just_its_error(reliq_on_each):
    reliq = reliq_on_each
    errors = [b"-it's \x1b[31m%d\x1b[0m $(x)\t\xff\n", b"-it's %d\n", b"noise %d\n\r\n"]
    for n in range(6):
        kill(reliq.store, "q", "exit:1", b"traceback\n" + errors[n % 3] % n)
    kill(reliq.store, "q", "exit:2", errors[1] % 9)
    counted = reliq.json("list", "--count-by", "error")
    assert [(c["fault"], c["error"], c["count"]) for c in counted] == [
        ("exit:1", "-it's #", 2),
        ("exit:1", "-it's # $(x) \ufffd", 2),
        ("exit:1", "noise #", 2),
        ("exit:2", "-it's #", 1),
    ]
    assert [e["messages"] for e in reliq.json("status")["faults"][0]["errors"]] == [2, 2, 2]
    assert reliq.store.count(error="noise 12345") == 2
    suggested = re.findall(r"retry +(.*)", reliq("status").out)
    assert [reliq.shell(line).out for line in suggested] == ["2\n5\n", "1\n4\n", "3\n6\n", "7\n"]


def test_failures_that_said_nothing_can_be_selected_as_they_are_shown(reliq, inside):
    kill(reliq.store, "q", "exit:1", b"")
    kill(reliq.store, "q", "exit:1", b"boom")
    counted = inside.json("list", "--count-by", "error")
    chosen = [inside("list", "--error", each["error"], "--format", "ids").out for each in counted]
    assert chosen == ["1\n", "2\n"]


def test_a_transform_keeps_the_uid_and_the_old_body_and_leaves_failures_alone(reliq_on_each):
    reliq, store = reliq_on_each, reliq_on_each.store
    for body in (b"old \xff", b"fails", b"old 2"):
        kill(store, "q", "exit:1", body=body)
    uid = store.get(1).uid
    mend = ("--transform", "LC_ALL=C sed -n 's/old/brand new/p' | LC_ALL=C grep -a .")
    shown = reliq("replay", "--all", *mend, "--dry-run", status=4)
    assert "-old 2\n+brand new 2\n" in shown.out
    assert store.count(state="dead", body_grep="old") == 2
    done = reliq("replay", "--all", *mend, "--limit", 2, "--note", "renamed", status=4)
    assert done.out == "1\n3\n"
    assert "message 2 was not replayed: the transform exited 1" in done.err
    assert [(m.state, m.body) for m in store.list()] == [
        ("ready", b"brand new \xff\n"),
        ("dead", b"fails"),
        ("ready", b"brand new 2\n"),
    ]
    assert store.get(1).uid == uid
    assert [old["body"] for old in reliq.json("inspect", 3)["old_bodies"]] == ["old 2"]
    assert [(e.id, e.note) for e in store.log(event="transform")] == [
        (1, "renamed"),
        (3, "renamed"),
    ]
    store.cancel(1)
    assert store.prune(1).messages == 1
    reliq("doctor")


def test_a_transform_is_not_run_for_a_skipped_message_nor_applied_to_a_changed_one(reliq):
    kill(reliq.store, "q", "exit:1", body=b"a")
    reliq.store.enqueue("q", "ready")
    reliq("replay", 2, "--transform", "touch ran", status=4)
    assert not (reliq.folder / "ran").exists()
    assert "16 MiB" in reliq("replay", 1, "--transform", "yes", status=4).err
    rival = "reliq replay 1 --transform 'printf rival' >&2; reliq cancel 1 >&2; printf late"
    assert "changed meanwhile" in reliq("replay", 1, "--transform", rival, status=4).err
    assert reliq.store.get(1).body == b"rival"


def test_replay_runs_several_at_a_time(reliq):
    for _ in range(2):
        kill(reliq.store, "q", "exit:1")
    meet = "touch $RELIQ_ID; until [ -e 1 ] && [ -e 2 ]; do sleep 0.05; done"
    reliq("queue", "set", "q", "--handler", meet, "--timeout", 30)
    reliq("replay", "--all", "--run", "-j", 2)
    assert reliq.store.count(state="done") == 2


def test_replay_says_when_it_creates_a_queue_and_is_logged_under_both(reliq, inside):
    kill(reliq.store, "mail", "exit:1")
    said = inside("replay", 1, "--to", "mial").err
    assert "created the queue 'mial'; did you mean 'mail'?" in said
    for queue in ("mail", "mial"):
        (entry,) = inside.json("log", "-q", queue, "--event", "replay")
        assert (entry["from_queue"], entry["queue"]) == ("mail", "mial")


def test_queue_rm(reliq_on_each):
    reliq, store = reliq_on_each, reliq_on_each.store
    store.set_queue("q*", retries=1)
    store.enqueue("q2", "bystander")
    kill(store, "q*", "exit:1")
    store.enqueue_many("q*", ["running", "blocked"], group="g")
    store.receive("q*")
    assert "has 3 messages" in reliq("queue", "rm", "q*", status=4).err
    with store.transaction() as tx:
        tx.enqueue("q*", "staged")
        assert "open transactions" in reliq("queue", "rm", "q*", "--force", status=4).err
    reliq("queue", "rm", "q*", "--force", "--note", "retired")
    assert [queue.name for queue in store.status().queues] == ["q2"]
    assert [message.body for message in store.list()] == [b"bystander"]
    assert [entry.note for entry in store.log(queue="q*", event="remove")] == ["retired"]
    reliq("queue", "rm", "q*", status=3)
    reliq("doctor")


def test_the_work_of_a_live_map_needs_no_worker_and_its_queue_stays(reliq):
    (reliq.folder / "items").write_text("1\n2\n3\n")
    reliq.start("map", "-j", 1, "--name", "m", "--file", "items", "--", "sleep", "10{}")
    wait_until(lambda: reliq.store.count(state="running") and reliq.store.count() == 3)
    for call in (["status"], ["doctor"], ["inspect", 3]):
        assert not re.search("(?i)no (worker|handler)", reliq(*call).out)
    assert "in use" in reliq("queue", "rm", "map/m", "--force", status=4).err


def test_advice_on_what_map_and_retry_kept_works(reliq):
    reliq("map", "--name", "m", "--", "false", input="a\n", status=1)
    reliq("retry", "--record", "--retries", 0, "--", "test", "-e", "mended", status=1)
    assert "the same reliq map call" in reliq.json("inspect", 1)["why"]
    again, by_id = re.findall(r"  retry +(.*)", reliq("status").out)
    assert again == "call the same reliq map again"
    (reliq.folder / "mended").touch()
    assert reliq.shell(by_id).out == "2\n"
    reliq.shell(re.findall(r"  drop +(.*)", reliq("status").out)[0])
    assert reliq.store.count(state="dead") == 0
    assert reliq.store.get(2).state == "done"


def test_the_log_says_who_and_why(reliq, inside, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "sudoer")
    kill(reliq.store, "q", "exit:1")
    monkeypatch.setenv("RELIQ_ACTOR", "on-call")
    for call in (("replay", 1), ("cancel", 1), ("queue", "pause", "q")):
        inside(*call, "--note", f"why {call[0]}")
    assert [e.on_behalf_of for e in reliq.store.log()] == ["sudoer"] * 3 + ["on-call"] * 3
    assert "for on-call  note: why cancel" in inside("log", "--event", "cancel").out
    for call in (("prune", 1), ("task", "mark", "t"), ("task", "reset", "t")):
        inside(*call, "--note", f"why {call[0]}")
    notes = [entry["note"] for entry in inside.json("log", "--event", "pause,prune,task")]
    assert notes == ["why queue", "why prune", "why task", "why task"]
    inside("log", "--event", "nonsense", status=2)
    with pytest.raises(InvalidInput, match="nonsense"):
        reliq.store.log(event="nonsense")


def test_a_change_of_settings_is_logged_without_secrets(store):
    store.set_queue("q", retries=3, handler="https://hooks.example/SECRET?key=SECRET")
    store.set_queue("q", retries=8, http_header=["X-Key: SECRET"], alternate=["a=KEY=SECRET ./a"])
    store.set_queue("q", retries=None, handler="./send.sh --token SECRET")
    details = [entry.detail for entry in store.log(event="configure")]
    assert "SECRET" not in str(details)
    assert "--retries 3 -> 8" in details[1]
    assert details[2] == (
        "--handler https://hooks.example/*** -> ./send.sh ***; --retries 8 -> unset"
    )


def test_wait_fails_on_what_it_missed(reliq, inside):
    kill(reliq.store, "mail", "exit:1")
    reliq.store.enqueue("mail", "x")
    reliq.store.ack(*reliq.store.receive("mail"))
    for selectors, remark, status in (
        (("-q", "mial"), "no queue matches 'mial'; did you mean 'mail'?", 3),
        (("--key", "k"), "no message matches", 3),
        (("-q", "mail", "--state", "done"), "1 dead message from before", 1),
    ):
        assert remark in inside("wait", *selectors, "--no-strict").err
        refused = inside("wait", *selectors, "--json", status=status)
        assert remark in refused.err
        assert json.loads(refused.out)["ok"] is False
    assert "from before" not in inside("wait", "--since", "1h", status=1).err
    assert inside("wait", 2).err == ""
    reliq.store.enqueue("mail", "x")
    reliq.store.ack(*reliq.store.receive("mail"))
    since = ("--since", reliq.store.get(2).finished_at.isoformat())
    assert inside("wait", *since).err == ""
    inside("wait", *since, "--strict", status=1)
    inside("--db", "missing.db", "wait", status=3)


def test_a_death_notice_has_the_program_and_a_line_for_people(reliq):
    argv = ["sh", "-c", "echo boom >&2; exit 3", "\udcff"]
    words = map(os.fsencode, argv)
    reliq("run", "--retries", 0, "--dead-to", "deaths", "--", *words, status=None)
    notice = json.loads(reliq.store.receive("deaths")[0].body)
    assert (notice["command"], notice["handler"]) == (["sh"], "(stored command)")
    assert notice["text"] == "Message 1 in default (sh) died with exit:3 after 1 attempt: boom"


def test_tables_fit_a_terminal_and_list_says_when_it_cuts_a_body(reliq):
    queue = "日本語" * 40
    kill(reliq.store, queue, "fault-" * 20, b"word " * 50, body=b"body " * 50)
    reliq.store.set_queue(queue, retries=9, timeout=1, ttl=2, interval=3, handler="x" * 100)
    reliq.store.pause(queue, note="because 日本語 " * 20)
    reliq.store.once("task-" * 30, print, version="1." * 50 + "1")
    for call in ("log", "queue list", "task list", "list --count-by error", "list --body"):
        lines, said = on_terminal(reliq, *call.split())
        assert 0 < max(map(cell_len, lines)) <= 80, call
    assert "inspect ID --raw" in said
    reliq.store.enqueue("q", "short")
    assert on_terminal(reliq, "list", "q", "--body")[1] == ""
    reliq.store.enqueue("q", "x" * 5000)
    assert "inspect ID --raw" in reliq("list", "q", "--body").err


def test_q_leaves_the_watch_and_gives_the_terminal_back(reliq):
    reliq.store.enqueue("q", "x")
    ours, theirs = pty.openpty()
    before = termios.tcgetattr(theirs)
    call = ("status", "--watch", "--interval", "1h")
    watcher = reliq.start(*call, stdin=theirs, stdout=theirs, env=TERMINAL)
    wait_until(lambda: termios.tcgetattr(theirs) != before)
    os.write(ours, b"q")
    assert watcher.wait(30) == 0
    assert termios.tcgetattr(theirs) == before
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("logs", "log?"), ("stauts", "status?"), ("pause", "queue pause"), ("queue delete", "rm?")],
)
def test_a_mistyped_verb_suggests_the_one_that_was_meant(inside, typed, meant):
    assert meant in inside(*typed.split(), status=2).err


def test_help_opens_with_the_choice_of_verb(inside):
    opening = inside("--help").out.split("Examples:")[0]
    assert re.findall(r"(?m)^  (\w+)  ", opening)[:3] == ["retry", "run", "map"]


def test_move(reliq, inside):
    kill(reliq.store, "mail", "exit:1")
    reliq.store.enqueue("mail", "running")
    reliq.store.receive("mail")
    inside("move", 1, status=2)
    inside("move", "--to", "mial", status=2)
    assert "would create" in inside("move", 1, "--to", "mial", "--dry-run").err
    assert reliq.store.get(1).queue == "mail"
    moved = inside("move", "--all", "--to", "mial", "--json", status=4)
    skipped = [{"id": 2, "reason": "it is running"}]
    assert json.loads(moved.out) == {"ids": [1], "skipped": skipped, "dry_run": False}
    assert "created the queue 'mial'; did you mean 'mail'?" in moved.err


def test_until_empty_fails_on_what_it_missed(reliq):
    reliq("worker", "--until-empty")
    reliq("worker", "--until-empty", "--strict", status=3)
    kill(reliq.store, "mail", "exit:1")
    reliq.store.set_queue("mail", handler="true")
    for queues, remark, status in (
        (["mial"], "no queue 'mial'; did you mean 'mail'?", 3),
        ([], "1 dead message from before remains", 1),
    ):
        assert remark in reliq("worker", *queues, "--until-empty", "--no-strict").err
        assert remark in reliq("worker", *queues, "--until-empty", status=status).err
    reliq("worker", "--until-empty", "--since", "1h", status=1)
    assert reliq("worker", "mail", "--until-empty", "--since", 0).err == ""


def test_until_empty_fails_over_ready_messages_that_it_could_not_serve(reliq):
    reliq.store.set_queue("mail", handler="true")
    reliq.store.enqueue("mial", "x")
    assert "queue mial has ready" in reliq("worker", "--until-empty", status=75).err
    for queues, status in (([], 0), (["mail", "mial"], 75)):
        reliq.store.enqueue("mail", "x")
        reliq("worker", *queues, "--until-empty", status=status)


def test_a_check_fails_for_deaths_that_nobody_has_seen(reliq, inside):
    reliq("retry", "--name", "n", "--retries", 0, "--", "false", status=1)
    assert reliq.store.count(state="dead") == 1
    inside("status", "--check")
    kill(reliq.store, "mail", "exit:1")
    assert "1 dead message" in inside("status", "--check", status=1).err
    inside("status", "--check", "--max-dead", 1)


def test_inspect_shows_notes(reliq, inside):
    kill(reliq.store, "mail", "exit:1")
    inside("replay", 1, "--note", "the relay is back")
    assert re.search(r"replay +the relay is back", inside("inspect", 1).out)
    assert [note["note"] for note in inside.json("inspect", 1)["notes"]] == ["the relay is back"]


def test_a_transform_that_prints_nothing_leaves_the_message_alone(reliq, inside):
    kill(reliq.store, "q", "exit:1", body=b"precious")
    for silent in ("true", "echo"):
        assert "--allow-empty" in inside("replay", 1, "--transform", silent, status=4).err
        assert (reliq.store.get(1).state, reliq.store.get(1).body) == ("dead", b"precious")
    inside("replay", 1, "--allow-empty", status=2)
    inside("replay", 1, "--transform", "true", "--allow-empty")
    assert (reliq.store.get(1).state, reliq.store.get(1).body) == ("ready", b"")


@pytest.mark.parametrize("call", ["replay", "move --to x", "cancel", "prune", "list", "output"])
def test_a_mistyped_queue_is_named_with_its_near_match(reliq, inside, call):
    kill(reliq.store, "orders", "exit:1")
    assert "did you mean 'orders'?" in inside(*call.split(), "-q", "ordres").err
    assert "no queue matches" not in inside(*call.split(), "-q", "ord*").err


@pytest.mark.parametrize("name", ["queue", "fault", "key", "grep", "error", "body_grep"])
def test_an_empty_selector_is_refused(reliq, inside, name):
    kill(reliq.store, "q", "exit:1")
    flag = "--" + name.replace("_", "-")
    assert flag in inside("prune", "--state", "dead", flag, "", status=2).err
    with pytest.raises(InvalidInput):
        reliq.store.prune(state="dead", **{name: ""})
    assert reliq.store.count() == 1


@pytest.mark.parametrize("dismissal", [("prune", "--state", "dead"), ("cancel", 1)])
def test_a_worker_fails_for_a_death_that_was_dismissed_while_it_ran(reliq_on_each, dismissal):
    reliq = reliq_on_each
    reliq("run", "--later", "--retries", 0, "false")
    reliq("run", "--later", "--delay", "1h", "true")
    worker = reliq.start("worker", "--until-empty")
    wait_until(lambda: reliq.store.count(state="dead"))
    reliq(*dismissal)
    reliq("replay", 2)
    assert worker.wait() == 1
    assert b"1 message died" in worker.stderr.read()


def test_the_cause_is_what_a_nested_retry_gave_up_on(reliq):
    inner = ("reliq", "retry", "--retries", 0, "sh", "-c", "echo disk is full >&2; exit 1")
    reliq("run", "--retries", 0, *inner, status=1)
    assert "disk is full" in reliq("list", "--count-by", "error").out


def test_a_notice_holds_up_no_wait(reliq):
    with Server() as server:  # It refuses connections.
        url = server.url.replace("http://", "json://")
        reliq("run", "--later", "--retries", 0, "--notify", url, "false")
        reliq("worker", "--drain")
        assert reliq.store.count("reliq/notices", state="scheduled") == 1
    assert reliq.json("wait", "--timeout", "1m", status=1)["messages"] == 1
