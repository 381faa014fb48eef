"""Listing, waiting, pruning and the other public methods that take selectors."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Event

import pytest

from reliq_store import InvalidInput, NotFound, PruneResult, Unavailable


@pytest.fixture
def filled(store):
    """1 is done, 2 and 3 are dead, and 4 and 5 are ready."""
    store.enqueue_many("mail", ["a", "b", "c"])
    done, refused, broken = store.receive("mail", limit=3)
    store.ack(done)
    store.nack(refused, fault="http:503", dead=True)
    store.nack(broken, fault="exit:1", dead=True)
    store.enqueue("mail*", "d" * 100, key="k", headers={"to": "ada"})
    store.enqueue("other", "")
    return store


def test_each_selector_takes_one_value_or_several(filled):
    def ids(**selectors):
        return [message.id for message in filled.list(**selectors)]

    assert ids(queue="mail*") == [1, 2, 3, 4]
    assert ids(queue=["mail", "other"], state=("done", "ready")) == [1, 5]
    assert ids(fault="http:5*") == [2]
    assert ids(headers={"to": "ada"}) == ids(key="k") == [4]
    assert ids(since=timedelta(hours=1), limit=2, state=None) == [1, 2]
    assert ids(older_than="1h") == ids(since=datetime(2999, 1, 1, tzinfo=UTC)) == []
    assert ids(grep="absent") == []
    assert (filled.count("mail*"), filled.count("mail", fault="exit:*")) == (1, 1)


def test_list_leaves_large_bodies_unread(filled):
    assert list(filled.list()) == [filled.get(n) for n in range(1, 6)]
    seen = [(message.body, message.size) for message in filled.list(max_body=1)]
    assert seen[2:] == [(b"c", 1), (b"", 100), (b"", 0)]


def test_bad_arguments_raise_at_the_call(filled):
    for call in (
        lambda: filled.list(state="daed"),
        lambda: filled.list(stat="dead"),
        lambda: filled.list(queue=5),
        lambda: filled.list(headers="to=ada"),
        lambda: filled.list(limit=-1),
        lambda: filled.log(since="soon"),
        lambda: filled.wait(1, timeout=-1),
        lambda: filled.wait(*[], queue=None),
        lambda: filled.pause("mail", 0),
        lambda: filled.prune(),
        lambda: filled.prune(queue=None, headers={}),
        lambda: filled.prune(queue=[], state="dead"),
        lambda: filled.prune(state="ready"),
    ):
        with pytest.raises(InvalidInput):
            call()
    for method in (filled.history, filled.wait, filled.prune, lambda n: filled.log(id=n)):
        with pytest.raises(NotFound):
            method(99)
    assert filled.count() == 5


@pytest.mark.parametrize("failures", [0, 31, 32, 33])
def test_history_has_every_attempt_and_the_running_one(store, failures):
    sent = store.enqueue("q", "x", retries=99)
    for _ in range(failures):
        store.nack(store.receive("q")[0], fault="smtp", after=0)
    store.receive("q")
    *failed, running = store.history(sent)
    assert [(a.attempt, a.fault) for a in failed] == [(n + 1, "smtp") for n in range(failures)]
    assert (running.outcome, running.finished_at, running.stderr) == ("running", None, b"")
    assert running.started_at <= datetime.now(UTC)


def test_status_and_log_tell_of_a_pause(filled):
    filled.pause("other", "1h")
    assert filled.receive("other") == []
    status = filled.status()
    assert (status.totals["dead"], {f.fault for f in status.faults}) == (2, {"http:503", "exit:1"})
    (other,) = filled.status("oth*").queues
    assert (other.ready, other.paused) == (1, True)
    assert timedelta(minutes=59) < other.paused_until - status.at <= timedelta(hours=1)
    filled.resume("other")
    assert [e.event for e in filled.log(queue="other")] == ["enqueue", "pause", "resume"]
    assert [e.state for e in filled.log(id=2)] == ["ready", "running", "dead"]


def test_wait_says_what_failed_or_times_out(filled):
    assert filled.wait(1)
    result = filled.wait(queue="mail")
    assert (bool(result), result.messages, result.failed) == (False, 3, {2: "dead", 3: "dead"})
    with pytest.raises(Unavailable, match="1 message unfinished"):
        filled.wait(1, 5, timeout=0.01)
    has_looked = Event()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(filled.wait, 5, timeout=30, on_progress=lambda _: has_looked.set())
        has_looked.wait()
        filled.cancel(5)
        assert waiting.result().failed == {5: "cancelled"}


def test_prune_acts_at_once_and_spares_the_dead(filled):
    assert filled.prune(all=True, dry_run=True) == PruneResult(messages=1, skipped=0, dry_run=True)
    told = []
    result = filled.prune(1, 2, on_batch=lambda ids, skipped: told.append((ids, list(skipped))))
    assert (result.messages, result.skipped, told) == (1, 1, [([1], [2])])
    filled.prune(state="dead", fault="exit:1")
    assert [message.id for message in filled.list()] == [2, 4, 5]
