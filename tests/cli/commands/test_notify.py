"""Notices, as real SMTP and HTTP servers on loopback get them."""

import json
import re
import threading
from contextlib import closing
from subprocess import DEVNULL

import pytest

from reliq_store.model.rows import NOTICES, this_host
from reliq_store.policy import destinations
from support.command import wait_until
from support.mail import MailServer
from support.server import Reply, Server, held_until
from support.terminal import Shell

HOST = this_host()
SECRET = "Zq7Kw3Vj5Rt1"


@pytest.fixture
def hook():
    with Server() as server:
        server.notify = server.url.replace("http", "json") + f"/{SECRET}"
        yield server


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


def posted(hook):
    return [json.loads(request.body) for request in hook.requests]


def test_everything_arrives_through_an_outage_and_a_killed_worker(reliq_on_each, hook, mail):
    reliq, store = reliq_on_each, reliq_on_each.store
    store.set_defaults(notify=[hook.notify, mail.url])
    job = reliq.script("job", "test -e up || { echo 'disk full' >&2; exit 3; }")
    reliq("schedule", "set", "backup", "0 0 1 1 *", "--", job)
    reliq("schedule", "run", "backup")
    reliq("worker", "--until-empty", status=None)
    assert [notice.state for notice in store.list(NOTICES)] == ["scheduled"] * 2
    assert "Connection refused" in reliq("status").out
    assert "2 notices could not be sent" in reliq("doctor", status=None).out

    answer = threading.Event()
    hook.answer(held_until(answer))
    hook.start()
    worker = reliq.start("worker", "--lease", "2s")
    wait_until(lambda: hook.requests)
    worker.kill()
    worker.wait()
    answer.set()
    hook.requests.clear()
    mail.start()

    def have_both(title):
        subjects = [message["Subject"] for message in mail.messages]
        return title in subjects and title in [notice["title"] for notice in posted(hook)]

    reliq.start("worker")
    wait_until(lambda: have_both(f"Schedule backup failed on {HOST}: exit:3"))
    assert "Error: disk full" in mail.messages[0].get_content()
    store.set_schedule("backup", remind="5s")
    wait_until(lambda: have_both(f"Schedule backup is still failing on {HOST}: exit:3"))
    (reliq.folder / "up").touch()
    reliq("schedule", "run", "backup")
    wait_until(lambda: have_both(f"Schedule backup has recovered on {HOST}"))
    asking = int(reliq("run", "--later", "--label", "deploy", "reliq", "ask", "Go on?").out)
    wait_until(lambda: have_both(f"deploy asks on {HOST}: Go on?"))
    reliq.shell(re.search(r"Approve: (.*)", posted(hook)[-1]["message"])[1])
    wait_until(lambda: store.get(asking).state == "done")
    assert sum("asks" in notice["title"] for notice in posted(hook)) == 1


def test_a_slow_server_delays_no_work_even_under_a_worker_of_one_queue(reliq, hook):
    answer = threading.Event()
    hook.answer(held_until(answer))
    hook.start()
    reliq.store.set_queue("q", retries=0, notify=hook.notify + "?rto=60")
    reliq.store.enqueue("q", "bad")
    reliq.start("worker", "-j", "1", "--handler", "grep -q good", "q")
    wait_until(lambda: hook.requests)
    good = reliq.store.enqueue("q", "good")
    wait_until(lambda: reliq.store.get(good).state == "done")
    assert [notice.attempts for notice in reliq.store.list(NOTICES, state="running")] == [1]
    answer.set()


def test_a_call_tells_of_giving_up_only_if_asked_to(reliq, hook):
    hook.start()
    reliq.store.set_defaults(notify="env:OPS")
    fail = reliq.script("fail", 'echo data; echo "no $API_TOKEN" >&2; exit 7')
    env = {"OPS": hook.notify, "API_TOKEN": "hunter2"}
    reliq("retry", "--retries", "0", fail, status=7, env=env)
    reliq("retry", "--label", "sync", "true", env=env)
    assert hook.requests == []
    reliq("retry", "--label", "sync", "--retries", "0", fail, "an-argument", status=7, env=env)
    reliq("map", "--label", "resize", fail, input="an-item\nb\n", status=1, env=env)
    reliq("run", "--label", "ping", "--retries", "0", fail, status=7, env=env)
    retried, mapped, ran = posted(hook)
    assert retried["title"] == f"sync gave up on {HOST}: exit:7"
    assert retried["message"].endswith("Last lines of stderr:\n| no ***")
    assert mapped["title"] == f"resize gave up on {HOST}: 2 of 2 items failed"
    assert mapped["message"].startswith("2: exit:7 no ***\n")
    assert ran["title"] == f"ping died in default on {HOST}: exit:7"
    assert not re.search("data|an-argument|an-item|hunter2", str(posted(hook)))


def test_a_notice_that_fails_leaves_the_calls_status_and_is_kept(reliq, hook):
    said = reliq("retry", "--notify", hook.notify, "--retries", "0", "sh", "-c", "exit 7", status=7)
    assert "/***: Connection refused; it is kept" in said.err
    (notice,) = reliq.store.list(NOTICES)
    assert SECRET not in said.err + reliq("inspect", notice.id).out
    assert notice.state == "scheduled"


def test_a_question_in_the_foreground_needs_no_worker(reliq, hook):
    hook.start()
    asking = ("reliq", "ask", "--timeout", "0.5s", "Go on?")
    reliq("retry", "--retries", "0", "--record", "--off", "notify", *asking, status=75)
    reliq.store.set_defaults(notify=hook.notify)
    reliq("retry", "--retries", "0", "--record", *asking, status=75)
    assert [notice["title"] for notice in posted(hook)] == [f"reliq asks on {HOST}: Go on?"]


def test_line_breaks_and_markup_stay_text(reliq, hook, mail):
    chat = hook.start().url.replace("http", "mmost") + "/token"
    urls = ("--notify", mail.start().url + "&format=html", "--notify", chat)
    program = reliq.script("a\r\nBcc: x", "echo '<b>@here</b> [x](y) *z*' >&2; exit 1").name
    reliq("retry", "--retries", "0", *urls, f"./{program}", "now", status=1)
    (message,) = mail.messages
    assert (message["Subject"], message["Bcc"]) == (f"./a Bcc: x gave up on {HOST}: exit:1", None)
    assert "&lt;b&gt;" in message.get_body(["html"]).get_content()
    assert "\\<b\\>@\u200bhere\\</b\\> \\[x\\](y) \\*z\\*" in posted(hook)[0]["text"]


def test_notify_test_names_each_cause_and_keeps_nothing(reliq, hook, mail):
    hook.start().answer(Reply(403))
    mail.start().reply = "550 mailbox is full"
    reliq("notify", "test", status=3)
    reliq.store.set_defaults(notify=[hook.notify, mail.url, "env:UNSET"])
    refused, full, unset = reliq("notify", "test", status=1).err.splitlines()
    assert "403" in refused
    assert SECRET not in refused
    assert "mailbox is full" in full
    assert "env:UNSET: it is not set" in unset
    mail.reply = "250 OK"
    reliq.store.set_queue("q", notify=mail.url)
    assert "sent to mailto://127.0.0.1" in reliq("notify", "test", "-q", "q").err
    assert [message["Subject"] for message in mail.messages] == [
        f"Test of reliq's notices on {HOST}"
    ]
    assert list(reliq.store.list(NOTICES)) == []


@pytest.mark.parametrize(
    "url", [f"nosuch://{SECRET}", f"slack://{SECRET}", SECRET, f"env:{SECRET}!"]
)
def test_a_bad_url_is_refused_without_its_secret(inside, url):
    said = inside("defaults", "set", "--notify", url, status=2).err
    assert (said.count("\n"), SECRET in said) == (1, False)


def test_without_the_extra_it_says_how_to_install_it(inside, monkeypatch):
    inside("defaults", "set", "--notify", "env:OPS")
    monkeypatch.setattr(destinations, "can_send", lambda: False)
    assert "pip install" in inside("queue", "set", "q", "--notify", "env:OPS", status=2).err
    assert "lacks the extra notify" in inside("doctor").out


def test_a_url_is_shown_only_on_request_and_apply_keeps_it(inside, reliq, hook):
    given = ("--notify", hook.notify)
    shown = [
        inside("defaults", "set", *given, "--remind", "off"),
        inside("queue", "set", "q", *given),
        inside("enqueue", "q", "x", *given),
        inside("schedule", "set", "a", "@daily", *given, "--", "true"),
        inside("schedule", "set", "b", "@daily", "-q", "q", *given),
        inside("config"),
    ]
    (reliq.folder / "reliq.toml").write_text(shown[-1].out)
    shown.append(inside("apply", "reliq.toml"))
    views = "defaults show, queue show q, queue list, inspect 1, list, log, schedule show a, status"
    for words in [*views.split(", "), "schedule show b", "schedule list"]:
        shown += [inside(*words.split()), inside(*words.split(), "--json")]
    assert [each for each in shown if SECRET in each.out + each.err] == []
    assert inside("config", "--show-secrets").out.count(hook.notify) == 4


def test_a_worker_does_not_load_apprise(reliq, hook):
    reliq.store.set_queue("q", handler="true", notify=hook.notify)
    reliq.store.enqueue("q", "x")
    loaded = reliq("worker", "--drain", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert ("reliq_store.queue" in loaded, "apprise" in loaded) == (True, False)


def test_workers_that_meet_deaths_together_tell_once_and_count_all(reliq_on_each, hook):
    reliq, store = reliq_on_each, reliq_on_each.store
    store.set_queue("q", handler="false", retries=0, notify=hook.start().notify)
    store.enqueue_many("q", ["x"] * 200)
    for worker in [reliq.start("worker", "--drain", "--quiet", stderr=DEVNULL) for _ in range(3)]:
        worker.wait()
    (first,) = posted(hook)
    told = 1 if first["title"].startswith("Message") else int(first["title"].split()[0])
    deaths = store._database.read(lambda view: view.sql.value("SELECT deaths FROM reliq_digests"))
    assert told + json.loads(deaths)["count"] == store.count("q", state="dead") == 200


def test_a_retry_that_is_killed_after_giving_up_leaves_its_notice(reliq_on_each, hook):
    reliq, store = reliq_on_each, reliq_on_each.store
    job = reliq.script("job", "reliq step one --undo 'touch undoing; sleep 600' -- true; exit 7")
    told = ("--notify", hook.start().notify, "--label", "sync")
    call = reliq.start("retry", *told, "--retries", "0", "--record", "--undo-on-death", job)
    wait_until((reliq.folder / "undoing").exists)
    call.kill()
    call.wait()
    assert store.count(NOTICES) == 1
    store.set_queue("idle", handler="true")
    reliq.start("worker", "idle")
    wait_until(lambda: hook.requests)
    assert [notice["title"] for notice in posted(hook)] == [f"sync gave up on {HOST}: exit:7"]


def test_a_map_has_posted_its_notice_while_its_output_is_still_unread(reliq, hook):
    noisy = "head -c 200000 /dev/zero; test $0 = good"
    told = ("--notify", hook.notify)
    call = reliq.start("map", *told, "sh", "-c", noisy, ":::", "bad", "good", stderr=DEVNULL)
    wait_until(lambda: reliq.store.count(NOTICES) == 1)
    assert call.poll() is None


def test_a_retry_that_may_tell_leaves_its_command_the_terminal(reliq, hook):
    reliq.script("job", "test -t 1 && test -t 2 && exit 7")
    with closing(Shell(reliq)) as shell:
        shell.type(f"reliq retry --retries 0 --notify {hook.start().notify} ./job\n")
        assert shell.status() == 7
    assert [notice["title"] for notice in posted(hook)] == [f"./job gave up on {HOST}: exit:7"]


def test_a_log_keeps_its_order_and_is_quoted_but_discarded_data_is_not(reliq, hook):
    reliq.script("job", "for n in 1 2 3; do echo out$n; echo err$n >&2; done; exit 1")
    call = f"reliq retry --retries 0 --notify {hook.start().notify} ./job"
    reliq.shell(f"{call} > log 2>&1; {call} > /dev/null 2>&1; true")
    lines = ["out1", "err1", "out2", "err2", "out3", "err3"]
    assert (reliq.folder / "log").read_text().splitlines()[:6] == lines
    quoted = [re.findall(r"(?m)^\| (.*)", notice["message"]) for notice in posted(hook)]
    assert quoted == [lines, lines[1::2]]


@pytest.mark.parametrize(
    ("words", "shown"),
    [((f"login --token {SECRET}",), "login ***"), ((f"DB={SECRET}", "true"), "DB=***")],
)
def test_shell_syntax_in_place_of_a_program_leaks_nothing(reliq, hook, words, shown):
    told = ("--notify", hook.start().notify, "--dead-to", "deaths")
    reliq("retry", "--retries", "0", *told, *words, status=127)
    (notice,), (death,) = posted(hook), reliq.store.list("deaths")
    assert notice["title"] == f"{shown} gave up on {HOST}: spawn"
    assert SECRET not in notice["message"] + reliq("inspect", death.id, "--json").out


def test_a_call_without_a_store_sends_its_notice_or_says_that_it_is_lost(reliq, hook):
    (reliq.folder / "file").touch()
    homeless = "env -u RELIQ_DB -u XDG_STATE_HOME -u XDG_DATA_HOME HOME=$PWD/file"
    call = f"{homeless} reliq retry --retries 0 --notify {hook.notify} false"
    assert "there is no store to keep it" in reliq.shell(call, status=1).err
    hook.start()
    reliq.shell(call, status=1)
    assert [notice["title"] for notice in posted(hook)] == [f"false gave up on {HOST}: exit:1"]


def test_a_variable_that_a_jobs_own_line_sets_is_masked(reliq, hook):
    line = f"PGPASSWORD={SECRET} sh -c 'echo login $PGPASSWORD refused >&2; false'"
    reliq.store.set_schedule("dump", "@yearly", command=["sh", "-c", line], notify=hook.notify)
    hook.start()
    reliq("schedule", "run", "dump")
    reliq("worker", "--drain")
    assert posted(hook)[0]["message"].startswith("Error: login *** refused\n")


def test_a_test_without_urls_names_a_queue_that_has_one(reliq):
    reliq("schedule", "set", "nightly", "every 1h", "--notify", "env:UNSET_HOOK", "--", "true")
    assert "notify test -q schedule/nightly" in reliq("notify", "test", status=3).err


def test_a_run_that_never_gets_its_lock_sends_its_notice(reliq, hook):
    hook.start()
    reliq.start("lock", "db", "--", "sh", "-c", "echo; exec sleep 600").stdout.readline()
    reliq("run", "--lock", "db", "--lock-wait", 0, "--notify", hook.notify, "true", status=75)
    assert ["lock:timeout" in notice["title"] for notice in posted(hook)] == [True]
