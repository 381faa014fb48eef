"""Leftovers, suspension, slow patterns and a store that stays locked."""

import os
import signal
import sqlite3
import sys

import pytest

from reliq_store.queue import timers
from reliq_store.storage import outages
from support.command import wait_until

UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"
LEAVES = f"({UNTIL_GO}; echo later; touch finished) &"


def test_what_an_item_leaves_running_still_prints(reliq):
    done = reliq.shell(f"echo x | reliq map sh -c 'echo now; {LEAVES}'; touch go")
    assert done.out == "now\nlater\n"


def test_what_a_stored_command_leaves_running_outlasts_the_worker(reliq):
    reliq.shell(f"reliq run --later sh -c '{LEAVES}'; reliq worker --drain; touch go")
    assert wait_until((reliq.folder / "finished").exists)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("verb", [["retry"], ["map", "--file", "item"]], ids=lambda verb: verb[0])
def test_a_suspended_call_keeps_its_command_and_its_place(reliq_on_each, verb):
    reliq = reliq_on_each
    (reliq.folder / "item").write_text("x\n")
    script = f"echo >> started; {UNTIL_GO}; echo finished"
    call = reliq.start(*verb, "--lease", "1s", "sh", "-c", script)
    wait_until((reliq.folder / "started").exists)
    database, query = reliq.store._database, "SELECT expires_at FROM reliq_holders"
    while True:  # It may be stopped in the middle of a commit.
        call.send_signal(signal.SIGSTOP)
        wait_until(lambda: database.read(lambda view: view.sql.value(query) < view.now))
        try:
            database.commit(timers.sweep, patience=0.5)
            break
        except outages.Unavailable:
            call.send_signal(signal.SIGCONT)
    assert reliq.store.count(state="running") == 1
    (reliq.folder / "go").touch()
    call.send_signal(signal.SIGCONT)
    assert (call.stdout.read(), call.wait()) == (b"finished\n", 0)
    assert (reliq.folder / "started").read_text() == "\n"


def test_a_slow_pattern_holds_up_neither_the_ttl_nor_a_signal(reliq):
    slow = ("--retry-if", "(a+)+b", "sh", "-c", f"echo {'a' * 80}; touch ended; exit 3")
    assert "TTL" in reliq("retry", "--ttl", "1s", *slow, status=None).err
    (reliq.folder / "ended").unlink()
    call = reliq.start("retry", *slow)
    wait_until((reliq.folder / "ended").exists)
    call.terminate()
    assert call.wait(60) in (3, 128 + signal.SIGTERM)


def test_a_success_waits_out_a_lock_that_a_failure_gives_up_on(reliq):
    impatient = "from reliq_store.storage import outages; outages.PATIENCE_SECONDS = 0"
    (reliq.folder / "sitecustomize.py").write_text(impatient)
    env = {"PYTHONPATH": str(reliq.folder)}
    success, failure = (
        reliq.start("once", n, "--", "sh", "-c", f"touch {n}; {UNTIL_GO}; exit {n}", env=env)
        for n in (0, 1)
    )
    wait_until(lambda: {"0", "1"} <= set(os.listdir(reliq.folder)))
    other = sqlite3.connect(reliq.location)
    other.execute("BEGIN IMMEDIATE")
    (reliq.folder / "go").touch()
    assert (failure.wait(), b"waiting for it" in success.stderr.readline()) == (6, True)
    other.close()
    assert success.wait() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="macOS refuses to signal zombies too")
def test_a_command_that_cannot_be_stopped_is_named_at_once(reliq):
    as_under_sudo = "import os\ndef refuse(*_): raise PermissionError\nos.killpg = refuse"
    (reliq.folder / "sitecustomize.py").write_text(as_under_sudo)
    words = ("once", "t", "--timeout", "50ms", "--", "sh", "-c", UNTIL_GO)
    call = reliq.start(*words, env={"PYTHONPATH": str(reliq.folder)})
    assert b"can't stop process group" in call.stderr.readline()
    (reliq.folder / "go").touch()
    assert call.wait() == 124
