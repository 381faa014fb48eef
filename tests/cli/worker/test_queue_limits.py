"""Breakers, limits, groups and windows, across worker processes, and how they are explained."""

import threading
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from support.attempts import faults, history, inspected, state
from support.command import wait_until
from support.server import Reply, Server


@pytest.fixture
def server():
    with Server().start() as started:
        yield started


def start_three_workers(reliq, server):
    """Returns once each of them has taken a message, so that all three compete from then on."""
    all_here = threading.Barrier(4, timeout=60)

    def meet(_):
        all_here.wait()
        return Reply()

    respond, server.respond = server.respond, meet
    reliq.store.set_queue("roll-call", handler=server.url)
    reliq.store.enqueue_many("roll-call", ["x"] * 3)
    workers = [reliq.start("worker") for _ in range(3)]
    all_here.wait()
    server.respond = respond
    server.requests.clear()
    return workers


def finish(reliq, queue, ids):
    wait_until(lambda: reliq.store.count(queue, state="done") == len(ids))
    return [attempt for n in ids for attempt in history(reliq, n)]


class Overlap:
    """Notes the most requests that the server was ever answering at once."""

    def __init__(self):
        self.most = self._now = 0
        self._lock = threading.Lock()

    def __enter__(self):
        with self._lock:
            self._now += 1
            self.most = max(self.most, self._now)

    def __exit__(self, *_):
        with self._lock:
            self._now -= 1


def check_concurrency(reliq, server):
    overlap, released = Overlap(), threading.Event()

    def respond(_):
        with overlap:
            released.wait()
            time.sleep(0.01)
        return Reply()

    server.respond = respond
    reliq.store.set_queue("narrow", handler=server.url, concurrency=2)
    ids = reliq.store.enqueue_many("narrow", ["x"] * 30)
    wait_until(lambda: overlap.most >= 2)
    assert "concurrency limit of 2" in inspected(reliq, ids[-1]).why
    released.set()
    attempts = finish(reliq, "narrow", ids)
    assert (overlap.most, len(attempts)) == (2, 30)


def check_rate(reliq, server):
    server.answer(Reply())
    reliq.store.set_queue("paced", handler=server.url, rate="20/s")
    began = time.time()
    finish(reliq, "paced", reliq.store.enqueue_many("paced", ["paced"] * 15))
    arrivals = sorted(request.at for request in server.requests if request.body == b"paced")
    assert len(arrivals) == 15
    assert all(at - began >= n / 20 for n, at in enumerate(arrivals))


def check_group_order(reliq, server):
    seen = {group: [] for group in "abcd"}
    overlaps = {group: Overlap() for group in seen}

    def respond(request):
        group, number = request.body.decode()
        with overlaps[group]:
            is_first_try = int(number) not in seen[group]
            seen[group].append(int(number))
            time.sleep(0.005)
        return Reply(503 if number in "25" and is_first_try else 200)

    server.respond = respond
    reliq.store.set_queue("ordered", handler=server.url, delays="30ms")
    with reliq.store.transaction() as tx:
        ids = [
            tx.enqueue("ordered", f"{g}{n}", group=g, priority=n) for n in range(8) for g in seen
        ]
    attempts = finish(reliq, "ordered", ids)
    assert seen == {group: [0, 1, 2, 2, 3, 4, 5, 5, 6, 7] for group in seen}
    assert {overlap.most for overlap in overlaps.values()} == {1}
    assert len({attempt.actor for attempt in attempts}) > 1


def test_concurrency_rate_and_group_order_hold_across_three_workers(reliq_on_each, server):
    workers = start_three_workers(reliq_on_each, server)
    check_concurrency(reliq_on_each, server)
    check_rate(reliq_on_each, server)
    check_group_order(reliq_on_each, server)
    for worker in workers:
        worker.terminate()
    assert [worker.wait() for worker in workers] == [0, 0, 0]


def test_a_breaker_spares_the_retries_of_the_rest_and_all_drain_afterwards(reliq):
    with Server() as server:
        reliq.store.set_queue("hooks", handler=server.url, breaker=5, interval=0)
        reliq.store.set_queue("hooks", breaker_cooldown="1h", retries="forever")
        ids = reliq.store.enqueue_many("hooks", ["x"] * 100)
        reliq("worker", "--drain")
        assert sum(len(faults(reliq, n)) for n in ids) == 5
        assert "breaker is open" in reliq.json("inspect", ids[-1])["why"]

        reliq.store.set_queue("hooks", breaker_cooldown="100ms")
        worker = reliq.start("worker", "--until-empty", "-j", 2)
        wait_until(lambda: len(faults(reliq, ids[0])) > 7)
        server.start()
        assert worker.wait() == 0

    assert len(server.requests) == reliq.store.count(state="done") == 100
    assert all(faults(reliq, n) == [None] for n in ids[5:])


def test_a_fallback_stands_in_while_a_handler_rests(reliq):
    options = {"breaker": 2, "breaker_cooldown": "1h", "interval": "1h"}
    reliq.store.set_queue("jobs", handler="false", fallback="true", **options)
    ids = reliq.store.enqueue_many("jobs", ["x"] * 5)
    reliq("worker", "--drain")
    handlers = [[attempt.handler for attempt in history(reliq, n)] for n in ids]
    assert handlers == [["false"]] * 2 + [["true"]] * 3


def test_a_drain_waits_for_a_rate_but_not_for_a_window_or_a_pause(reliq):
    opened = datetime.now(ZoneInfo("Asia/Tokyo")) - timedelta(minutes=10)
    window = f"{opened.minute} {opened.hour} * * * for 1h"
    reliq.store.set_defaults(retries=0)
    reliq.store.set_queue("closed", handler="true", downtime=window, tz="Asia/Tokyo")
    reliq.store.set_queue("open", handler="true", downtime=window, tz="UTC", rate="10/s")
    reliq.store.set_queue("paused", handler="true")
    reliq("queue", "pause", "paused", "--for", "1h")
    closed, paused = reliq.store.enqueue("closed", "x"), reliq.store.enqueue("paused", "x")
    reliq.store.enqueue_many("open", ["x"] * 3)
    reliq("worker", "--drain")

    assert reliq.store.count("open", state="done") == reliq.store.count(state="done") == 3
    ends = (opened + timedelta(hours=1)).astimezone(ZoneInfo("UTC"))
    assert f"{ends:%Y-%m-%dT%H:%M}:00Z" in inspected(reliq, closed).why
    assert "paused; it resumes in" in inspected(reliq, paused).why

    reliq("queue", "resume", "paused")
    reliq("queue", "set", "closed", "--unset", "downtime")
    reliq("worker", "--drain")
    assert faults(reliq, closed) == faults(reliq, paused) == [None]


def test_inspect_says_why_a_message_is_not_running_and_when_it_will(reliq):
    store = reliq.store
    store.set_queue("paced", rate="1/h")
    store.set_queue("unserved", handler="true")
    head, behind = store.enqueue_many("grouped", ["x", "y"], group="g")
    store.nack(store.receive("grouped")[0], fault="busy", after="1h")
    _, paced = store.enqueue_many("paced", ["x", "y"])
    store.receive("paced")
    reasons = {
        store.enqueue("later", "x", delay="2h"): "delayed, and is due in",
        head: "failed with busy, and retry 1 is due in",
        behind: f"waits for message {head}",
        paced: "rate limit is 1/h; the next start is in",
        store.enqueue("bare", "x"): "no handler",
        store.enqueue("unserved", "x"): "no worker",
    }
    for message, reason in reasons.items():
        assert reason in inspected(reliq, message).why
    assert state(reliq, behind) == "ready"
    assert reasons[behind] in reliq("inspect", behind).out


def test_queue_show_prints_the_retry_timetable(reliq):
    reliq.store.set_queue("mail", retries=4, interval="7s", max_interval="45s")
    shown = reliq("queue", "show", "mail").out.split()
    assert {"14s", "28s", "1m34s"} <= set(shown)
    assert "56s" not in shown
