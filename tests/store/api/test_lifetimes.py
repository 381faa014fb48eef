"""Sessions, tasks in the background, and closing a store that other threads use."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from reliq_store import Conflict, NotFound, Store, StoreFailure
from reliq_store.storage import waiter
from support.command import wait_until


def test_a_session_goes_on_until_it_is_closed(store):
    session = store.open_session("loader", timeout=None)
    with pytest.raises(Conflict):
        store.open_session("loader")
    session.enqueue("q", "kept")
    session.commit()
    session.enqueue("q", "dropped")
    store.close_session("loader")
    assert [message.body for message in store.list()] == [b"kept"]
    with pytest.raises(NotFound):
        session.enqueue("q", "late")


def test_if_done_is_called_in_place_of_the_action(store):
    calls = []
    assert store.start_once("t", calls.append, version="2", if_done=pytest.fail).result()
    assert not store.once("t", pytest.fail, if_done=calls.append)
    assert calls == [None, "2"]
    assert isinstance(store.start_once("u", lambda _: 1 / 0).exception(), ZeroDivisionError)
    assert store.status().tasks == {"done": 1, "failed": 1}


def test_closing_ends_every_wait_but_records_a_running_action(store, location, monkeypatch):
    monkeypatch.setattr(waiter, "POLL_SECONDS", 600)
    blocked = []
    signal = store._database.close_signal
    monkeypatch.setattr(store._database, "close_signal", lambda: (signal(), blocked.append(1))[0])
    has_started, may_end = Event(), Event()

    def action(_):
        has_started.set()
        may_end.wait(30)
        store.enqueue("after", "x")

    sent = store.enqueue("q", "x")
    running = store.start_once("t", action, lease=600)
    has_started.wait()
    with ThreadPoolExecutor(5) as pool:
        waits = [
            pool.submit(store.receive, "empty", wait=None),
            pool.submit(store.wait, sent),
            pool.submit(store.once, "t", pytest.fail),
            pool.submit(list, store.log(follow=True)),
        ]
        wait_until(lambda: len(blocked) == len(waits))
        closing = pool.submit(store.close)
        for wait in waits:
            with pytest.raises(StoreFailure, match="was closed"):
                wait.result(20)
        assert not closing.done()
        may_end.set()
    assert running.result()
    with Store.open(location) as again:
        assert (again.status().tasks, again.count("after")) == ({"done": 1}, 1)


def test_an_action_may_close_its_own_store(store, location):
    assert store.once("t", lambda _: store.close())
    with pytest.raises(StoreFailure, match="was closed"):
        store.count()
    with Store.open(location) as again:
        assert not again.once("t", pytest.fail)


def test_any_use_after_closing_says_so(store):
    tx = store.transaction()
    store.close()
    store.close()
    for call in (
        store.list,
        store.status,
        tx.commit,
        lambda: store.enqueue("q", "x"),
        lambda: store.cancel(1),
        lambda: store.start_once("t", print),
    ):
        with pytest.raises(StoreFailure, match="was closed"):
            call()


def test_a_program_that_ends_first_still_records_its_task(store, location):
    program = """if True:
        import sys, threading, reliq_store
        store = reliq_store.Store.open(sys.argv[1])
        store.start_once("t", lambda _: threading.main_thread().join())"""
    subprocess.run([sys.executable, "-c", program, location], check=True, timeout=60)
    assert store.status().tasks == {"done": 1}
