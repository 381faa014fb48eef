"""Schedules in a store that several connections and hosts write at once."""

import os
import threading

import pytest

from reliq_store import Store
from reliq_store.features.consumers import acks
from reliq_store.features.schedules import admin, importing
from reliq_store.features.workers.punctual import Duties
from reliq_store.features.workers.tick import TickRequest, run_tick
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.times import END_OF_TIME
from support.rig import Rig, run_schedule, scope_of

FIRING = Duties(END_OF_TIME, 10)


def fire(change):
    return run_tick(change, scope_of(None, 2), TickRequest(2, 1, duties=FIRING))


@pytest.mark.parametrize(
    ("operation", "options"),
    [
        (fire, {}),
        (fire, {"concurrency": 1}),
        (lambda change: admin.run_now(change, "job", None), {}),
    ],
)
def test_nothing_deadlocks_with_settling_a_run(
    store, location, threads, until_blocked, monkeypatch, operation, options
):
    """The settling starts just when the operation has locked the schedule."""
    rig = Rig(store)
    store.set_schedule("job", "every 10s", command=["true"], overlap="queue", **options)
    rig.advance(10)
    (run,) = rig.claim(0, duties=FIRING)
    rig.advance(10)
    has_locked, tries = threading.Event(), []

    def settle(change):
        tries.append("settle")
        request = TickRequest(3, endings=[(run.message, Outcome(outcomes.SUCCEEDED))])
        run_tick(change, scope_of(None, 1), request)

    def watched(change):
        def rows(query, parameters=(), real=change.sql.rows):
            found = real(query, parameters)
            if "reliq_schedules" in query and "FOR UPDATE" in query and not has_locked.is_set():
                has_locked.set()
                until_blocked()
            return found

        tries.append("operation")
        monkeypatch.setattr(change.sql, "rows", rows)
        operation(change)

    with Store.open(location) as other:
        other._database.clock = rig.database.clock
        operating = threads.submit(other._database.write, watched)
        assert has_locked.wait(60)
        rig.database.write(settle)
        operating.result()
    assert tries == ["operation", "settle"]
    assert (store.count(state="done"), store.count()) == (1, 2)


def test_removing_it_does_not_deadlock_with_cancelling_a_run(
    store, database, location, threads, until_blocked
):
    store.set_schedule("job", "@daily", command=["true"])
    waiting = run_schedule(store, "job")
    has_locked, tries = threading.Event(), []

    def cancel(change):
        tries.append("cancel")
        runs = change.locked([waiting])
        has_locked.set()
        until_blocked()
        acks.cancel(change, runs)

    def remove(change):
        tries.append("remove")
        admin.remove(change, "job")

    with Store.open(location) as other:
        cancelling = threads.submit(other._database.write, cancel)
        assert has_locked.wait(60)
        database.write(remove)
        cancelling.result()
    assert (tries, store.schedules()) == (["cancel", "remove"], [])


def test_each_host_that_imports_a_crontab_gets_its_own_jobs(store, monkeypatch):
    def import_on(host, dry_run=False):
        monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", host, "", "", "")))
        options = {"when": "@daily", "tz": "UTC", "command": ["true"], "folder": "/", "env": {}}
        database, jobs = store._database, [importing.CronJob("job", options)]
        done = (
            database.read(importing.plan, jobs)
            if dry_run
            else database.write(importing.apply, jobs)
        )
        return [(each.name, each.status == "new") for each in done]

    assert import_on("a") == [("job", True)]
    assert import_on("b", dry_run=True) == import_on("b") == [("job@b", True)]
    assert import_on("a") + import_on("b") == [("job", False), ("job@b", False)]
    store.set_schedule("job", any_host=True)
    assert import_on("c") == [("job", False)]
    store.remove_schedule("job")
    assert import_on("b") == [("job@b", False)]
