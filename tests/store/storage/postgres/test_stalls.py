"""A server that stops answering is given up. A long statement, or a long write, is not."""

import signal
import threading
from contextlib import closing

import pytest

from reliq_store import OutcomeUnknown, Store, Unavailable
from reliq_store.opening import open_database
from reliq_store.storage import backend
from reliq_store.storage.backend import Busy
from reliq_store.storage.postgres import connection, server
from support.command import wait_until
from support.proxy import STALL


@pytest.fixture
def distant(store, location, proxy, monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 0.3)
    monkeypatch.setattr(server, "_PROBE_SECONDS", 2)  # the least that libpq takes
    with Store.open(proxy.url_for(location)) as opened:
        yield opened


@pytest.mark.direct("the proxy stands before the server")
def test_a_frozen_server_is_given_up_and_used_again_once_it_thaws(distant, proxy):
    distant.enqueue("q", "before")
    proxy.freeze()
    with pytest.raises(Unavailable, match="stopped answering"):
        distant.enqueue("q", "frozen")
    proxy.release.set()
    assert distant.count() == 1


@pytest.mark.direct("the proxy stands before the server")
def test_one_that_freezes_at_a_commit_leaves_it_in_doubt(distant, proxy):
    proxy.drop_next(STALL)
    with pytest.raises(OutcomeUnknown):
        distant.enqueue("q", "x")


@pytest.mark.direct("the proxy stands before the server")
def test_one_stalled_connection_is_given_up_even_while_sending(distant, proxy):
    def send_much(change):
        proxy.stall()
        change.sql.insert("reliq_bodies", ["id", "body"], [(n, bytes(1 << 20)) for n in range(40)])

    with pytest.raises(Unavailable):
        distant._database.write(send_much)
    assert distant.enqueue("q", "x") == 1


@pytest.mark.direct("the proxy stands before the server")
def test_a_connection_that_stalled_while_idle_is_replaced(distant, proxy):
    proxy.stall()
    assert distant.enqueue("q", "x") == 1


@pytest.mark.direct("the proxy stands before the server")
def test_a_long_statement_is_not_cut_off(distant):
    assert distant._database.read(lambda view: view.sql.value("SELECT 1 FROM pg_sleep(1.5)")) == 1


def test_ctrl_c_cancels_a_long_statement(reliq_on_each, store, outsider):
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    query = reliq_on_each.start("query", "SELECT pg_sleep(600)")
    wait_until(lambda: outsider.execute(sleeping).fetchone())
    query.send_signal(signal.SIGINT)
    assert b"Traceback" not in query.communicate(timeout=60)[1]
    wait_until(lambda: not outsider.execute(sleeping).fetchone())


@pytest.mark.direct("the proxy stands before the server")
def test_the_notifier_does_not_wait_for_a_frozen_server(store, distant, proxy):
    distant.enqueue("q", "x")
    proxy.freeze()
    with closing(distant._database.backend.notifier()) as notifier:
        assert not notifier.clear()
        proxy.release.set()
        wait_until(notifier.clear)
        store.enqueue("q", "heard")
        wait_until(notifier.clear)


@pytest.mark.direct("the proxy stands before the server")
def test_closing_does_not_wait_for_a_frozen_server(distant, proxy):
    distant._database.write(lambda change: change.sql.notify())
    session = distant._database.backend._session
    session.connection.results()
    proxy.freeze()
    session.notify("channel", "unanswered")
    distant.close()
    assert session.connection.closed


@pytest.mark.parametrize("is_working", [True, False], ids=["working", "stalled"])
@pytest.mark.parametrize(
    "lock",
    [
        lambda change: change.sql.lock(["key k"]),
        lambda change: change.sql.rows("SELECT 1 FROM reliq_queues FOR UPDATE"),
        lambda change: change.sql.lock_store(),
    ],
    ids=["advisory", "row", "table"],
)
def test_the_default_patience_lasts_while_the_holder_works(
    database, location, threads, monkeypatch, lock, is_working
):
    monkeypatch.setattr(backend, "PATIENCE_SECONDS", 0.4)
    has_locked, may_end = threading.Event(), threading.Event()

    def long_write(change):
        lock(change)
        has_locked.set()
        while not may_end.wait(0.005):
            if is_working:
                change.sql.value("SELECT 1")

    with open_database(location) as a, open_database(location) as b:
        threads.submit(database.write, long_write)
        has_locked.wait()
        patient = threads.submit(a.commit, lock, patience=0.4)
        try:
            for _ in range(2):
                with pytest.raises(Unavailable) as refusal:
                    b.commit(lock, patience=0.3)
                assert isinstance(refusal.value, Busy) == is_working
            assert is_working or isinstance(patient.exception(30), Unavailable)
        finally:
            may_end.set()
        assert not is_working or patient.exception() is None
