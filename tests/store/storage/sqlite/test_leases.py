"""Neither a long write nor a step of the clock costs a lease."""

import pytest

from reliq_store import Store
from reliq_store.model.times import SECOND
from reliq_store.storage.sqlite.backend import SqliteBackend
from support.command import wait_until

WAITS = "touch started; until [ -e stop ]; do sleep 0.02; done; touch finished"
HOLDERS = {
    "worker": ["worker", "q", "--drain", "--handler", WAITS, "--lease", "2s"],
    "run": ["run", "--strict", "--retries", 0, "--lease", "2s", "--", "sh", "-c", WAITS],
    "once": ["once", "t", "--lease", "2s", "--", "sh", "-c", WAITS],
    "atomic": ["atomic", "--lease", "2s", "--", "sh", "-c", WAITS],
}


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "reliq.db")


def hold_past(change, seconds):
    until = change.now + seconds * SECOND
    wait_until(lambda: change.sql.now() > until)


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_long_write_that_fails_costs_no_lease(reliq, holder):
    reliq.store.enqueue("q", "x", delivery="at-most-once")
    process = reliq.start(*HOLDERS[holder])
    wait_until((reliq.folder / "started").exists)
    database = reliq.store._database

    def fail_late(change):
        hold_past(change, 5)
        raise LookupError

    # The holder stays behind this thread, which sweeps as soon as its write has failed.
    with pytest.raises(LookupError):
        database.write(fail_late)
    reliq.store.receive("elsewhere")
    (reliq.folder / "stop").touch()
    assert process.wait() == 0, process.stderr.read()
    assert (reliq.folder / "finished").exists()
    assert reliq.store.count(state="dead") == 0


def test_a_renewal_that_was_left_is_applied_before_any_sweep(rig, store):
    rig.now = rig.database.backend.now()
    message_id = rig.enqueue_command("q")
    holder = rig.claim_one().message.holder
    assert rig.database.leave_renewal(holder, 600)
    rig.elapse(60)
    assert rig.state(message_id) == "running"


def test_the_time_of_a_long_write_does_not_count_against_a_consumer(store, database):
    store.enqueue("q", "x")
    (message,) = store.receive("q", lease="1s")
    database.write(hold_past, 1.2)
    assert store.receive("q") == []
    store.ack(message)


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_lease_lasts_as_long_whichever_way_the_clock_steps(location, monkeypatch, step):
    with Store.open(location) as store:
        store.enqueue_many("q", ["long", "short"], interval=0)
        (long,) = store.receive("q", lease="1m")
        store.receive("q", lease="300ms")
    real = SqliteBackend.now
    monkeypatch.setattr(SqliteBackend, "now", lambda backend: real(backend) + step * SECOND)
    with Store.open(location) as store:
        assert [message.body for message in store.receive("q", wait="30s")] == [b"short"]
        store.ack(long)
