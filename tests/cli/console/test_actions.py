"""An action does what was shown, once."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from reliq_cli.console import actions
from reliq_cli.console.plans import Plans
from reliq_cli.console.queries import Query
from reliq_store.model import limits
from support.command import wait_until
from support.console import Console, kill, words


@pytest.fixture
def console(reliq_on_each):
    reliq_on_each.store.count()
    return Console(reliq_on_each)


def test_one_on_many_takes_only_those_that_were_counted_and_are_unchanged(reliq_on_each, console):
    store = reliq_on_each.store
    first, second, third = kill(store, "mail", ["a", "b", "c"])
    (pruned,) = kill(store, "mail", ["d"], fault="other")
    assert "Replay 4 messages?" in console.page("/confirm/replay", queue="mail")
    ticket = console.plan("replay", queue="mail")
    store.replay(second)
    store.nack(store.receive("mail")[0])
    (later,) = kill(store, "mail", ["e"])
    reliq_on_each("prune", "--state", "dead", "--fault", "other")

    told = console.act(ticket, name="on call", note="DNS is back")

    assert "Replayed 2 messages" in told
    assert f"Message {second}: it has changed since the page was drawn" in told
    assert f"Message {pruned}: it has been deleted" in told
    assert "reliq replay --note 'DNS is back' --queue mail" in told
    states = [store.get(n).state for n in (first, second, third, later)]
    assert states == ["ready", "dead", "ready", "dead"]
    entry = list(store.log())[-1]
    assert (entry.event, entry.on_behalf_of, entry.note) == ("replay", "on call", "DNS is back")

    (only,) = kill(store, "rare", ["f"], fault="rare")
    ticket = console.plan("cancel", id=only)
    reliq_on_each("prune", "--state", "dead", "--fault", "rare")
    assert "Nothing was cancelled" in console.act(ticket)
    assert store.count(state="cancelled") == 0


def test_a_slow_search_of_text_stops_early_and_offers_to_go_on(store, database, monkeypatch):
    def plan(query):
        return actions.PLANNERS["replay"](database, "replay", Query.parse(query.encode()))

    kill(store, "mail", ["a"] * 5)
    monkeypatch.setattr(limits, "BATCH", 2)
    monkeypatch.setattr(actions, "_GLANCE_SECONDS", 0)
    monkeypatch.setattr(actions, "_SEARCH_SECONDS", 600)

    first = plan("body-grep=a")
    longer = plan(first.further.partition("?")[2])

    assert (first.size, longer.size, plan("fault=exit:1").size) == (2, 5, 5)
    assert "Ids below 4 were not searched" in first.warnings[-1]
    assert (longer.further, longer.words, longer.back) == (None, first.words, first.back)
    assert not plan("state=dead&fault=other").warnings


def test_an_action_that_breaks_off_is_not_told_as_a_success_or_tried_again(reliq):
    plans = Plans(reliq.location, "reliq")
    ticket = plans.keep(actions.Plan("run", "", "", "", "", "/", lambda *_: 1 / 0))

    with pytest.raises(ZeroDivisionError):
        plans.carry_out(ticket, Query().but(name="ops"))
    plans.carry_out(ticket, Query().but(name="ops"))

    assert "broke off" in plans.outcome(ticket).error


def test_a_form_that_is_sent_again_acts_once(reliq_on_each, console):
    reliq_on_each("schedule", "set", "backup", "0 2 * * *", "--", "true")
    ticket = console.plan("run", schedule="backup")

    refused = console.ask("POST", "/act", {"ticket": ticket, "name": " ", "note": "kept"})
    with ThreadPoolExecutor(4) as pool:
        told = set(pool.map(lambda _: console.act(ticket, note="by hand"), range(4)))

    assert (refused.status, 'value="kept"' in refused.text) == (400, True)
    assert len(told) == reliq_on_each.store.count() == 1
    entry = list(reliq_on_each.store.log())[-1]
    assert (entry.event, entry.on_behalf_of, entry.note) == ("enqueue", "ops", "by hand")
    assert console.ask("POST", "/act", {"ticket": "unknown", "name": "ops"}).status == 409
    assert console.ask("POST", "/act", {"ticket": ticket, "note": "x" * 40_000}).status == 400
    with closing(HTTPConnection(console.address)) as cut_short:
        cut_short.request("POST", "/act", "t", {"Cookie": console.cookie, "Content-Length": "9"})
    console.page("/")
    console.stop()


def test_a_button_of_a_page_that_is_out_of_date_says_so(reliq_on_each, console):
    (dead,) = kill(reliq_on_each.store, "mail", ["a"])
    link = re.search(r'href="(/confirm/cancel.*?)"', console.page(f"/messages/{dead}"))[1]
    reliq_on_each.store.replay(dead)

    assert "has changed since the page was drawn: it is ready" in console.page(words(link), 409)


def test_an_answer_is_only_for_the_question_that_was_shown(reliq):
    script = reliq.script("ask.sh", "reliq ask --other-person 'Ship it?'")
    reliq("run", "--later", "--", script, env={"RELIQ_ACTOR": "author"})
    console = Console(reliq)
    reliq.start("worker")
    wait_until(lambda: reliq.store.status().questions)
    own, late, early = (console.plan("approve", id=1, step="ask") for _ in range(3))

    assert "another person must approve" in console.act(own, name=" Author ")
    assert "Approved message 1" in console.act(early)
    assert "no longer asking" in console.act(late)
    reliq("wait", 1)


def test_the_command_that_is_shown_does_the_same(reliq):
    queue = "-it's [a] queue"
    (dead,) = kill(reliq.store, queue, ["a"])
    reliq("schedule", "set", "back up", "0 2 * * *", "--", "true")
    console = Console(reliq)
    globbed = {"queue": "-it's [[]a] queue"}

    for action, query, event in [
        ("replay", globbed, "replay"),
        ("cancel", {"id": dead}, "cancel"),
        ("pause", {"queue": queue}, "pause"),
        ("resume", {"queue": queue}, "resume"),
        ("pause", {"schedule": "back up"}, "pause"),
        ("resume", {"schedule": "back up"}, "resume"),
        ("run", {"schedule": "back up"}, "enqueue"),
    ]:
        page = console.page(f"/confirm/{action}", **query)
        head, tail = re.search(r'data-head="(.*?)" data-tail="(.*?)"', page).groups()
        reliq.shell(words(f"{head} --note why {tail}"))
        assert [(e.event, e.note) for e in reliq.store.log()][-1] == (event, "why")
