"""The summaries of jobs' runs, on a clock that the test moves."""

import json

import pytest

from reliq_store import Conflict
from reliq_store.admin.retention import apply_retention
from reliq_store.features.history import admin, failures, reports, runs
from reliq_store.features.schedules import admin as schedules
from reliq_store.model.rows import NOTICES
from reliq_store.model.times import SECOND
from support.rig import Rig, run_schedule

MIB, DAY = 1 << 20, 86400


@pytest.fixture
def rig(store):
    return Rig(store)


def attempt(rig, seconds, fault=None, **details):
    (claim,) = (c for c in rig.claim(queues=["work"], lease=10**6) if c.message.queue == "work")
    rig.advance(seconds)
    return rig.fail(claim, fault, **details) if fault else rig.succeed(claim, **details)


def run(rig, seconds=1, fault=None, label="job", **details):
    rig.enqueue_command("work", label=label, retries=0)
    return attempt(rig, seconds, fault, **details)


def runs_of(rig, job="job"):
    return rig.database.read(reports.runs_of, job)


def changes(rig, message):
    return rig.database.read(reports.since_last_success, rig.message(message.id))


def around(**facts):
    return json.dumps({"folder": "/a", "PATH": "/x:/bin", "commit": None, "script": "1"} | facts)


def test_a_run_adds_up_its_attempts_and_outlasts_its_message(rig):
    rig.enqueue_command("work", label="job", interval=60, jitter=0)
    attempt(rig, 2, "exit:7", stderr=b"port 80 refused\n", usage=(100, 9 * MIB))
    assert rig.database.read(reports.jobs) == []
    rig.elapse(60)
    attempt(rig, 3, usage=(50, MIB), surroundings=around(commit="ab" * 20))
    assert rig.store.prune(all=True)
    (only,) = runs_of(rig)
    assert (only.outcome, only.attempts, only.is_flaky) == ("succeeded", 2, True)
    assert (only.duration, only.cpu, only.peak_memory) == (5 * SECOND, 150, 9 * MIB)
    assert (only.error, only.git_commit) == ("exit:7: port # refused", "ab" * 20)
    ((job, errors),) = rig.database.read(reports.flaky)
    assert (job.runs, job.flaky, errors) == (1, 1, [(only.error, 1)])


def test_a_replay_is_another_run_and_clearing_a_death_away_is_none(rig):
    dead = run(rig, 1, "exit:1")
    rig.advance(1)
    rig.store.replay(dead.id)
    attempt(rig, 4)
    rig.store.cancel(run(rig, 2, "exit:2").id)
    rig.store.cancel(rig.enqueue_command("work", label="job"))
    assert [(r.outcome, r.attempts, r.duration, r.fault) for r in runs_of(rig)] == [
        ("cancelled", 0, None, None),
        ("failed", 1, 2 * SECOND, "exit:2"),
        ("succeeded", 1, 4 * SECOND, None),
        ("failed", 1, SECOND, "exit:1"),
    ]


def test_only_the_latest_are_kept_and_counted(rig, monkeypatch):
    monkeypatch.setattr(runs, "KEPT_RUNS", 21)
    run(rig, 1000, usage=(1, 99 * MIB))
    for seconds in range(1, 21):
        run(rig, seconds, usage=(1, seconds * MIB))
    run(rig, 500, "timeout")
    (job,) = rig.database.read(reports.jobs)
    assert job[:-1] == ("job", 21, 1, 0, 20 * MIB, 10.5 * SECOND, 19 * SECOND)
    assert [r.duration // SECOND for r in job.recent] == [*range(12, 21), 500]


def test_a_failure_is_compared_with_the_success_before_it(rig):
    assert changes(rig, run(rig, 1, "exit:1", surroundings=around())) == []
    run(rig, 60, usage=(1, 40 * MIB), surroundings=around())
    assert changes(rig, run(rig, 45, "exit:1", usage=(1, 60 * MIB), surroundings=around())) == []
    assert changes(rig, run(rig, 60, "crash")) == []
    rig.database.actor = "cron@other:1"
    other = around(folder="/b", PATH="/bin:/y", commit="c" * 40, script="2")
    dead = run(rig, 2, "exit:1", usage=(1, 900 * MIB), surroundings=other)
    run(rig, 2, surroundings=other)
    host, user, *rest = changes(rig, dead)
    assert [(c.what, c.now) for c in (host, user)] == [("host", "other"), ("user", "cron")]
    assert {change.what: str(change) for change in rest} == {
        "folder": "was /a, now /b",
        "commit": "was none, now cccccccccc",
        "script": "it has other contents",
        "PATH": "lost /x; gained /y",
        "duration": "was 1m, now 2s",
        "memory": "was 40 MiB, now 900 MiB",
    }
    rig.enqueue_command("work", label="job")
    waiting = attempt(rig, 2, "exit:1", surroundings=other.replace("/bin:/y", "/y:/bin"))
    assert "/y now comes before /bin" in str(*changes(rig, waiting))


@pytest.mark.parametrize(
    ("earlier", "seconds", "is_unusual"),
    [
        ([100] * 10, 9, True),
        ([100] * 10, 10, False),
        ([100] * 10, 500, False),
        ([100] * 10, 501, True),
        ([100] * 9, 1, False),
        ([1] * 10, 10, False),
        ([1] * 10, 11, True),
    ],
)
def test_what_is_unusual(rig, earlier, seconds, is_unusual):
    run(rig, 1, "exit:1")
    for each in [*earlier, seconds]:
        run(rig, each)
    assert runs_of(rig)[0].is_unusual == is_unusual


def test_a_schedule_tells_of_unusual_runs_once_and_of_what_has_changed(rig):
    rig.store.set_queue("work", handler="true", notify="env:OPS", retries=0)
    rig.store.set_schedule("job", "0 0 1 1 *", tz="UTC", queue="work")

    def told(seconds, fault=None, **facts):
        run_schedule(rig.store, "job")
        attempt(rig, seconds, fault, surroundings=around(**facts))
        return [json.loads(message.body) for message in rig.store.list(NOTICES)]

    assert [len(told(each)) for each in [600] * 10 + [2, 3, 600]] == [0] * 10 + [1, 1, 1]
    quick, slow = told(4000)
    assert quick["title"].startswith("job was unusually quick on ")
    assert slow["title"].endswith(": 1h7m, and usually 10m")
    failure = told(4000, "exit:127", PATH="/bin")[-1]
    assert failure["body"].endswith("Since the last success:\n- PATH: lost /x")


def test_a_schedule_shares_its_job_with_a_label(rig):
    rig.store.set_queue("work", handler="true")
    rig.store.set_schedule("job", "0 0 1 1 *", tz="UTC", queue="work")
    run(rig, 1, "exit:1"), run(rig, label="taken")
    run_schedule(rig.store, "job")
    attempt(rig, 1)
    assert list(rig.store.schedules()[0].recent) == ["succeeded"]
    with pytest.raises(Conflict, match="history of its own"):
        rig.database.write(schedules.rename, "job", "taken")
    rig.database.write(schedules.rename, "job", "new")
    assert [r.outcome for r in runs_of(rig, "new")] == ["succeeded", "failed"]
    rig.database.write(schedules.remove, "new")
    assert [r.outcome for r in runs_of(rig, "new")] == ["failed"]
    rig.database.write(admin.forget, ["new"])
    assert rig.rows("SELECT job FROM reliq_runs") == rig.rows("SELECT name FROM reliq_jobs")
    assert rig.database.read(reports.names) == ["taken"]


@pytest.mark.parametrize("argument", ["private " * 100, "select\n  private", "private\udcff"])
def test_an_error_keeps_no_part_of_an_argument(argument):
    said = b"bad: " + argument.encode(errors="surrogateescape")
    error = failures.error_in(said, ["query", argument])
    assert "***" in error
    assert "private" not in error


def test_a_label_is_forgotten_once_it_has_long_been_unused(rig):
    rig.store.set_queue("work", handler="true")
    rig.store.set_schedule("paused", "0 0 1 1 *", tz="UTC", queue="work")
    rig.store.pause_schedule("paused")
    run_schedule(rig.store, "paused")
    attempt(rig, 1)
    run(rig, label="branch"), run(rig, label="yearly")
    rig.advance(366 * DAY)
    run(rig, label="yearly")
    rig.advance(35 * DAY)
    run(rig, label="new")
    assert rig.database.read(reports.names) == ["new", "paused", "yearly"]
    assert len(runs_of(rig, "yearly")) == 2
    rig.advance(401 * DAY)
    rig.database.write(apply_retention)
    assert rig.rows("SELECT job FROM reliq_runs") == [("paused",)]


def test_forgetting_a_schedules_history_lets_no_success_be_repeated(rig):
    rig.store.set_queue("work", handler="true")
    rig.store.set_schedule("job", "0 0 1 1 *", tz="UTC", queue="work")
    for year, force in ("2020", False), ("2019", True):
        run_schedule(rig.store, "job", at=f"{year}-01-01T00:00", force=force)
        attempt(rig, 1)
        rig.database.write(admin.forget, ["job"])
        with pytest.raises(Conflict, match="may have succeeded"):
            run_schedule(rig.store, "job", at="2020-01-01T00:00")
    assert run_schedule(rig.store, "job", at="2021-01-01T00:00")
