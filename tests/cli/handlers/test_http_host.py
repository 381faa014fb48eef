"""URL calls that share one process."""

import os
import signal
import subprocess
import threading

import pytest

from support.attempts import faults, history, state
from support.command import wait_until
from support.server import SLOW_BODY, Reply, Server, held_until


@pytest.fixture
def go():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def server(reliq, go):
    with Server().start() as started:
        started.answer(held_until(go))
        reliq.store.set_queue("q", handler=started.url, interval="1h")
        yield started


def hosts(worker):
    def children(pid):
        return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()

    return [int(pid) for guardian in children(worker.pid) for pid in children(int(guardian))]


def slow_host_start(reliq, code):
    hook = f"import os, sys, time\nif 'http_host' in sys.orig_argv[-1]:\n    {code}\n"
    (reliq.folder / "sitecustomize.py").write_text(hook)
    return {"PYTHONPATH": str(reliq.folder)}


def test_hundreds_of_calls_wait_in_one_process(reliq, server, go):
    reliq.store.enqueue_many("q", ["x"] * 300)
    worker = reliq.start("worker", "-j", 1024, "--drain")
    wait_until(lambda: len(server.requests) == 300)
    assert len(hosts(worker)) == 1
    go.set()
    assert (worker.wait(), reliq.store.count(state="done")) == (0, 300)


def test_a_timeout_or_a_cancel_leaves_the_other_calls_alone(reliq, server, go):
    hung_up = threading.Semaphore(0)

    def drip(connection):
        try:
            SLOW_BODY(connection)
        finally:
            hung_up.release()

    server.respond = lambda request: drip if request.body == b"drip" else held_until(go)
    bystander = reliq.store.enqueue("q", "x", delivery="at-most-once")
    cancelled, late = reliq.store.enqueue("q", "drip"), reliq.store.enqueue("q", "drip", timeout=1)
    worker = reliq.start("worker", "-j", 3, "--drain")
    wait_until(lambda: len(server.requests) == 3)
    reliq.store.cancel(cancelled)
    assert hung_up.acquire(timeout=20)
    assert hung_up.acquire(timeout=20)
    go.set()

    assert worker.wait() == 0
    assert (faults(reliq, late), state(reliq, cancelled)) == (["timeout"], "cancelled")
    assert (faults(reliq, bystander), len(server.requests)) == ([None], 3)


def test_if_the_host_is_killed_its_calls_fail_and_another_takes_over(reliq, server, go):
    ids = reliq.store.enqueue_many("q", ["a", "b"], interval=0)
    worker = reliq.start("worker", "-j", 2, "--until-empty")
    wait_until(lambda: len(server.requests) == 2)
    server.answer(Reply())
    os.kill(hosts(worker)[0], signal.SIGKILL)
    assert worker.wait() == 0
    assert [faults(reliq, each) for each in ids] == [["signal:KILL", None]] * 2


def test_a_call_that_is_stopped_in_flight_goes_back_unless_it_is_at_most_once(reliq, server):
    plain = reliq.store.enqueue("q", "a", retries=0)
    once = reliq.store.enqueue("q", "b", delivery="at-most-once")
    worker = reliq.start("worker", "-j", 2, "--grace", 0)
    wait_until(lambda: len(server.requests) == 2)
    worker.terminate()
    assert (worker.wait(), state(reliq, plain), state(reliq, once)) == (0, "ready", "dead")


def test_starting_the_host_does_not_count_against_the_timeout(reliq, server, go):
    go.set()
    message = reliq.store.enqueue("q", "x", timeout=1)
    reliq("worker", "--drain", env=slow_host_start(reliq, "time.sleep(1.2)"))
    assert faults(reliq, message) == [None]


def test_a_call_that_was_never_sent_spends_no_attempt(reliq, server):
    message = reliq.store.enqueue("q", "x", delivery="at-most-once")
    code = "time.sleep(600) if os.path.exists(__file__ + '.died') else "
    code += "(open(__file__ + '.died', 'w'), os._exit(9))"
    worker = reliq.start("worker", "--grace", 0, env=slow_host_start(reliq, code))
    assert b"ended with exit:9" in worker.stderr.readline()
    wait_until(lambda: hosts(worker) and state(reliq, message) == "running")
    worker.terminate()
    assert (worker.wait(), state(reliq, message), history(reliq, message)) == (0, "ready", [])


def test_at_most_once_calls_never_reuse_a_connection(reliq, server, go):
    go.set()
    reliq.store.enqueue("q", "x")
    reliq.store.enqueue_many("q", ["x", "x"], delivery="at-most-once")
    reliq("worker", "--drain")
    assert len({request.client_port for request in server.requests}) == 3


def test_only_a_queue_with_the_option_uses_the_proxy(reliq, server, go):
    go.set()
    with Server().start() as proxy:
        reliq.store.set_queue("proxied", handler=server.url, proxy="env")
        reliq.store.enqueue("proxied", "through")
        reliq.store.enqueue("q", "direct")
        reliq("worker", "--drain", env={"http_proxy": proxy.url, "no_proxy": ""})
    assert [request.body for request in proxy.requests] == [b"through"]
    assert [request.body for request in server.requests] == [b"direct"]
