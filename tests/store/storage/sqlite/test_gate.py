"""Waiting to write: in order, behind long writes, and beside suspended and older processes."""

import fcntl
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from reliq_store import Unavailable
from reliq_store.opening import open_database
from reliq_store.storage import backend
from reliq_store.storage.backend import Busy, Patience
from reliq_store.storage.sqlite import gate as module
from reliq_store.storage.sqlite.gate import Gate
from support.command import wait_until


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "reliq.db")


@contextmanager
def held(gate, seconds=30):
    ticket = gate.enter(Patience(seconds))
    assert ticket is not None
    try:
        yield
    finally:
        gate.leave(ticket)


def until_waiting(location, count):
    wait_until(lambda: len(Gate(location)._waiters()) == count)


def test_waiters_enter_in_order_and_the_releaser_goes_last(location, monkeypatch):
    monkeypatch.setattr(module, "_TURN_SECONDS", 10)
    order = []

    def enter(gate, name):
        with held(gate):
            order.append(name)

    releaser = Gate(location)
    with ThreadPoolExecutor(5) as pool:
        with held(releaser):
            for number in range(5):
                pool.submit(enter, Gate(location), number)
                until_waiting(location, number + 1)
        enter(releaser, "again")
    assert order == [0, 1, 2, 3, 4, "again"]


def test_writers_that_never_pause_still_take_turns(location):
    turns = []

    def write_until_each_has_had_many(name):
        gate = Gate(location)
        while len(turns) < 30 or len(set(turns)) < 3:
            with held(gate, 10):
                if turns[-1:] != [name]:
                    turns.append(name)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write_until_each_has_had_many, "abc"))
    assert set(turns) == set("abc")


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_a_suspended_or_killed_waiter_blocks_nobody(reliq, fate):
    store, gate = reliq.store, Gate(reliq.location)
    with held(gate):
        waiter = reliq.start("enqueue", "q", "waiter", env={"COLD_STARTS": "1"})  # A child of ours
        until_waiting(reliq.location, 1)
        waiter.send_signal(fate)
        os.waitid(os.P_PID, waiter.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    with held(gate):
        assert gate._waiters() == []
    assert store.enqueue("q", "other") == 1
    if fate == signal.SIGSTOP:
        with held(gate):
            waiter.send_signal(signal.SIGCONT)
            until_waiting(reliq.location, 1)
        assert waiter.communicate()[0] == b"2\n"


def test_waiting_needs_neither_a_thread_nor_a_fifo(location, monkeypatch):
    holder = Gate(location)
    release = threading.Timer(0.05, holder.leave, [holder.enter(Patience(0))])
    release.start()
    monkeypatch.delattr(threading.Thread, "start")
    with open(f"{location}-bells", "w"), held(Gate(location)):
        release.join()


@pytest.mark.parametrize("is_working", [True, False], ids=["working", "stalled"])
def test_the_default_patience_lasts_while_the_holder_works(
    database, location, monkeypatch, is_working
):
    monkeypatch.setattr(backend, "PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(module, "_HEARTBEAT_SECONDS", 0.01)
    has_begun, may_end = threading.Event(), threading.Event()

    def long_write(change):
        has_begun.set()
        while not may_end.wait(0.005):
            if is_working:
                change.sql.value("SELECT 1")

    with ThreadPoolExecutor() as pool, open_database(location) as a, open_database(location) as b:
        pool.submit(database.write, long_write)
        has_begun.wait()
        patient = pool.submit(a.commit, lambda _: "done", patience=0.5)
        try:
            for _ in range(3):
                with pytest.raises(Unavailable) as refusal:
                    b.commit(lambda _: None, patience=0.3)
                assert isinstance(refusal.value, Busy) == is_working
            assert is_working or isinstance(patient.exception(30), Unavailable)
        finally:
            may_end.set()
        assert not is_working or patient.result().result == "done"


def test_a_vacuum_shows_its_progress(store, database, location):
    store.enqueue_many("q", ["x"] * 10_000)
    os.utime(f"{location}-gate", (0, 0))
    database.backend.vacuum()
    assert os.path.getmtime(f"{location}-gate") > 0


@pytest.mark.parametrize("seconds", [0.3, 60], ids=["given up", "admitted"])
def test_a_child_forked_while_a_thread_waits_keeps_no_lock(location, seconds):
    holder, waiter = Gate(location), Gate(location)
    ticket = holder.enter(Patience(0))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(waiter.enter, Patience(seconds))
        wait_until(lambda: holder._waiters() or waiting.done())
        # It has the descriptors that a fork would.
        copies = copy_descriptors()
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=copies):
            for copy in copies:
                os.close(copy)
            wait_until(lambda: seconds > 1 or waiting.done())
            holder.leave(ticket)
            if (ticket := waiting.result()) is not None:
                waiter.leave(ticket)
            with held(holder, 10):
                pass


def copy_descriptors():
    copies = []
    for descriptor in range(3, 128):
        with suppress(OSError):
            copies.append(fcntl.fcntl(descriptor, fcntl.F_DUPFD, 128))
    return copies


def test_closing_at_a_taken_gate_with_one_descriptor_left_does_not_fail_a_write(location):
    program = """import fcntl, os, resource, sys
from reliq_store.opening import open_database
with open_database(sys.argv[1]) as database:
    database.write(lambda change: None)
    fcntl.flock(os.open(sys.argv[1] + "-gate", os.O_RDONLY), fcntl.LOCK_EX)
    os.close(free := os.dup(1))
    resource.setrlimit(resource.RLIMIT_NOFILE, (free + 1, free + 1))"""
    open_database(location).close()
    done = subprocess.run([sys.executable, "-c", program, location], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
