"""Each delivery mode, with its worker killed by SIGKILL at each moment of an attempt."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.attempts import faults, state

DOOMED_WORKER = Path(__file__).parents[1] / "support" / "doomed_worker.py"
MOMENTS = ["before-handler", "in-handler", "after-handler", "in-commit", "after-commit"]
SHELL = """
echo "$RELIQ_QUEUE" >> starts
[ -z "$RELIQ_TX" ] || reliq tx sql 'INSERT INTO ledger VALUES (?)' "$RELIQ_QUEUE" || exit
[ "$RELIQ_QUEUE" = in-handler ] && [ "$DOOMED_WORKER" ] && kill -9 "$DOOMED_WORKER" && sleep 600
printf booked
"""
PYTHON = """
import os, time

def book(message):
    with open("starts", "a") as starts:
        print(message.queue, file=starts)
    message.tx.sql("INSERT INTO ledger VALUES (?)", message.queue)
    message.tx.enqueue("onward", message.queue)
    if message.queue == "in-handler" and "DOOMED_WORKER" in os.environ:
        os.kill(int(os.environ["DOOMED_WORKER"]), 9)
        time.sleep(600)
    return "booked"
"""


@pytest.fixture
def reliq(reliq_on_each, monkeypatch):
    monkeypatch.chdir(reliq_on_each.folder)
    reliq_on_each.script("book.sh", SHELL)
    Path("books.py").write_text(PYTHON)
    return reliq_on_each


def crash_and_recover(reliq, handler, delivery):
    """Returns each moment's message id, and the replies in the same order."""
    store, ids = reliq.store, []
    store.set_defaults(delivery=delivery, interval=0, reply_to="replies")
    for moment in MOMENTS:
        store.set_queue(moment, handler=handler)
        ids.append(store.enqueue(moment, "work"))
    workers = [
        subprocess.Popen([sys.executable, "-P", DOOMED_WORKER, moment], env=reliq.environment())
        for moment in MOMENTS
    ]
    try:
        assert [worker.wait(60) for worker in workers] == [-9] * len(MOMENTS)
    finally:
        for worker in workers:
            worker.kill()
    assert [state(reliq, i) for i in ids] == ["running"] * 4 + ["done"]
    assert store.count("replies") == 1
    end_leases = "UPDATE reliq_holders SET expires_at = 0"
    store._database.write(lambda change: change.sql.run(end_leases))
    reliq("worker", *MOMENTS, "--drain", "-j", 4)
    store.set_defaults(delivery=None)
    replies = store.receive("replies", limit=99)
    replies.sort(key=lambda reply: int(reply.headers["reliq-request"]))
    assert [int(reply.headers["reliq-request"]) for reply in replies] == ids
    return ids, replies


def starts():
    counts = Counter(Path("starts").read_text().split())
    return [counts[moment] for moment in MOMENTS]


@pytest.mark.parametrize("handler", ["./book.sh", "python:books:book"])
def test_exactly_once_leaves_one_row_and_one_reply_for_each_message(reliq, handler):
    with reliq.store.transaction() as tx:
        tx.sql("CREATE TABLE ledger (moment TEXT)")  # No key, so that a second row would show.
    ids, replies = crash_and_recover(reliq, handler, "exactly-once")
    ledger = reliq.store._database.read(lambda view: view.sql.rows("SELECT moment FROM ledger"))
    assert sorted(moment for (moment,) in ledger) == sorted(MOMENTS)
    assert {reply.body for reply in replies} == {b"booked"}
    assert starts() == [1, 2, 2, 2, 1]
    assert [faults(reliq, i) for i in ids] == [["crash", None]] * 4 + [[None]]
    assert reliq.store.count("onward") == (len(MOMENTS) if handler.startswith("python") else 0)


def test_at_most_once_never_starts_twice_and_always_replies(reliq):
    ids, replies = crash_and_recover(reliq, "./book.sh", "at-most-once")
    assert starts() == [0, 1, 1, 1, 1]
    assert [state(reliq, i) for i in ids] == ["dead"] * 4 + ["done"]
    assert [reply.headers.get("reliq-fault") for reply in replies] == ["crash"] * 4 + [None]
    assert replies[-1].body == b"booked"


def test_at_least_once_runs_again_until_its_success_is_recorded(reliq):
    _, replies = crash_and_recover(reliq, "./book.sh", "at-least-once")
    assert starts() == [1, 2, 2, 2, 1]
    assert {reply.body for reply in replies} == {b"booked"}
