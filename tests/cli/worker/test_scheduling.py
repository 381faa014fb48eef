"""Schedules under real workers, on both backends."""

import json
import re
import threading
import time
from datetime import datetime

import pytest

from reliq_store.admin.doctor import invariants
from reliq_store.model.times import SECOND
from support.command import BIN, is_alive, wait_until
from support.rig import run_schedule
from support.server import Reply, Server

# It notes its start, and runs until the file `go` exists.
HELD = ["sh", "-c", "echo $$ >> started; until [ -e go ]; do sleep 0.05; done"]


@pytest.fixture
def reliq(reliq_on_each):
    return reliq_on_each


def lines(reliq, name):
    path = reliq.folder / name
    return path.read_text().splitlines() if path.exists() else []


def every_second(reliq, command, **options):
    reliq.store.set_schedule("job", "every 1s", command=command, folder=reliq.folder, **options)


def recent(reliq):
    return reliq.store.schedules()[0].recent


def go_back(reliq, seconds):
    """As if no worker had run for this long."""
    query = "UPDATE reliq_schedules SET next_tick_at = next_tick_at - ?, due_at = due_at - ?"
    reliq.store._database.write(lambda change: change.sql.run(query, [seconds * SECOND] * 2))


def test_racing_workers_that_are_killed_enqueue_each_tick_once(reliq):
    names = [f"s{n}" for n in range(10)]
    for name in names:
        reliq.store.set_schedule(name, "every 1s", queue=name, missed="all", overlap="allow")
    workers = [reliq.start("worker") for _ in range(3)]
    for pause in (0, 0.003, 0.01, 0.02):
        fired = reliq.store.count()
        wait_until(lambda: reliq.store.count() > fired)  # noqa: B023
        time.sleep(1 - time.time() % 1 + pause)  # The kills land among the commits of a tick.
        workers.pop(0).kill()
        workers.append(reliq.start("worker"))
    wait_until(lambda: all(reliq.store.count(name) >= 4 for name in names))
    for worker in workers:
        worker.kill()
        worker.wait()
    for name in names:
        times = [run.headers["reliq-scheduled-at"] for run in reliq.store.list(name)]
        ticks = [int(datetime.fromisoformat(text).timestamp()) for text in times]
        assert len(ticks) >= 4
        assert ticks == list(range(ticks[0], ticks[0] + len(ticks)))
    assert reliq.store._database.read(invariants.breaches) == []


@pytest.mark.parametrize(("overlap", "unfinished"), [("skip", 1), ("queue", 2)])
def test_an_overlap_is_skipped_or_waits(reliq, overlap, unfinished):
    every_second(reliq, HELD, overlap=overlap)
    reliq.start("worker", "-j", 4)
    wait_until(lambda: "skipped" in recent(reliq) and lines(reliq, "started"))
    reliq.store.pause_schedule("job")
    assert (reliq.store.count(), len(lines(reliq, "started"))) == (unfinished, 1)
    (reliq.folder / "go").touch()
    assert reliq.store.wait(all=True, timeout=60).ok
    assert len(lines(reliq, "started")) == unfinished


def test_a_replaced_run_has_exited_before_the_next_starts(reliq):
    script = """
        [ -e started ] && kill -0 $(tail -1 started) 2>/dev/null && touch overlapped
        trap 'sleep 0.3; exit' TERM; echo $$ >> started; sleep 60 & wait"""
    every_second(reliq, ["sh", "-c", script], overlap="replace")
    reliq.start("worker", "-j", 4)
    wait_until(lambda: len(lines(reliq, "started")) >= 2)
    assert reliq.store.get(1).state == "cancelled"
    assert not (reliq.folder / "overlapped").exists()


def test_allowed_runs_overlap_beside_a_busy_slot(reliq):
    reliq("run", "--later", "--", "sh", "-c", "touch busy; sleep 60")
    reliq.start("worker")
    wait_until((reliq.folder / "busy").exists)
    every_second(reliq, HELD, overlap="allow")
    wait_until(lambda: len(lines(reliq, "started")) >= 2)
    assert all(map(is_alive, lines(reliq, "started")))


@pytest.mark.parametrize(("missed", "runs"), [("latest", 1), ("skip", 0), ("all", 3)])
def test_a_drain_after_downtime(reliq, missed, runs):
    hour = (time.gmtime().tm_hour + 12) % 24
    script = 'echo "$RELIQ_SCHEDULE $RELIQ_SCHEDULED_AT" >> ran'
    options = ["--tz", "UTC", "--missed", missed, "--overlap", "allow"]
    reliq("schedule", "set", "job", f"0 {hour} * * *", *options, "--", "sh", "-c", script)
    go_back(reliq, 3 * 86400)
    reliq("worker", "--drain", "-j", 4)
    ran = lines(reliq, "ran")
    assert (len(ran), ran) == (runs, sorted(set(ran)))
    assert all(re.fullmatch(rf"job \S+T{hour:02}:00:00\+00:00", line) for line in ran)


@pytest.mark.parametrize("mode", ["--drain", "--until-empty"])
def test_a_worker_that_stops_firing_ends_and_is_no_rival(reliq, mode):
    every_second(reliq, HELD, overlap="allow")
    go_back(reliq, 1)
    workers = []
    for count in (1, 2):
        wait_until(lambda: reliq.store.schedules()[0].due_since)
        workers.append(reliq.start("worker", mode, "--single"))
        wait_until(lambda: len(lines(reliq, "started")) == count)  # noqa: B023
    (reliq.folder / "go").touch()
    assert [worker.wait(60) for worker in workers] == [0, 0]


def test_a_drain_with_earlier_work_goes_on_firing_and_alerting(reliq):
    reliq.store.set_queue("ops", handler=f"cat >> {reliq.folder}/alerts")
    reliq("run", "--later", "--", *HELD)
    drain = reliq.start("worker", "--drain")
    wait_until(lambda: lines(reliq, "started"))
    every_second(reliq, ["false"], alert_to="ops", overlap="allow")
    assert json.loads(wait_until(lambda: lines(reliq, "alerts"))[0])["event"] == "failed"
    assert "already serves" in reliq("worker", "--drain", "--single", "-v").err
    (reliq.folder / "go").touch()
    assert drain.wait(60) == 0


def test_only_a_worker_fires_and_only_a_run_has_the_variables(reliq):
    show = ["sh", "-c", 'echo "${RELIQ_SCHEDULE-unset} ${RELIQ_SCHEDULED_AT-unset}"']
    every_second(reliq, [BIN / "reliq", "retry", "--", *show])
    go_back(reliq, 1)
    reliq("map", "--", "true", input="x\n")
    reliq("retry", "--", "true")
    assert reliq.store.count() == 0
    reliq("worker", "--drain")
    (run,) = reliq.store.list("schedule/job")
    assert next(reliq.store.history(run.id)).stdout == b"unset unset\n"


def test_a_success_is_pinged_and_a_failure_is_not(reliq):
    methods = []

    def answer(connection):
        methods.append(connection.command)
        Reply(503 if len(methods) == 1 else 200)(connection)

    with Server() as server:
        server.respond = lambda request: answer
        server.start()
        ping = f"{server.url}/secret"
        reliq("schedule", "set", "job", "@yearly", "--ping", ping, "--", "test", "-e", "fine")
        for expected in ([], ["GET", "GET"]):
            run_schedule(reliq.store, "job")
            reliq("worker", "--drain", "--max-messages", 1)
            assert methods == expected
            (reliq.folder / "fine").touch()
        assert {request.path for request in server.requests} == {"/secret"}


def test_a_start_that_needs_another_try_is_still_pinged_before_the_death(reliq):
    with Server() as server:
        server.respond = lambda request: Reply(503 if len(server.requests) == 1 else 200)
        server.start()
        urls = {"ping_start": f"{server.url}/start", "ping_fail": f"{server.url}/fail"}
        reliq.store.set_schedule("job", "@yearly", command=["false"], **urls)
        run_schedule(reliq.store, "job")
        reliq("worker", "--drain")
        assert [request.path for request in server.requests] == ["/start", "/start", "/fail"]


def test_a_command_that_its_worker_stops_never_starts_again(reliq):
    reliq.store.set_schedule("job", "@yearly", command=HELD, folder=reliq.folder)
    run = run_schedule(reliq.store, "job")
    worker = reliq.start("worker", "--grace", 0)
    wait_until(lambda: lines(reliq, "started"))
    worker.terminate()
    assert "dead after interrupted" in worker.communicate()[1].decode()
    assert (reliq.store.get(run).state, recent(reliq)) == ("dead", ["failed"])


def test_a_worker_that_is_stopped_leaves_its_ping_to_the_next(reliq):
    has_stopped = threading.Event()
    with Server() as server:
        server.respond = lambda request: lambda connection: has_stopped.wait(60)
        server.start()
        reliq.store.set_schedule("job", "@yearly", command=["true"], ping=server.url)
        run_schedule(reliq.store, "job")
        worker = reliq.start("worker", "--grace", 0)
        wait_until(lambda: server.requests)
        worker.terminate()
        worker.wait()
        has_stopped.set()
        server.respond, unanswered = lambda request: Reply(200), len(server.requests)
        reliq("worker", "--drain")
        assert len(server.requests) > unanswered


def test_an_imported_job_alerts_a_queue_and_fails_the_check(reliq):
    reliq.script("backup.sh", "tar -cf backup.tar data")
    reliq("queue", "set", "ops", "--handler", "{ cat; echo; } >> alerts.jsonl")
    crontab = f"0 2 * * * cd '{reliq.folder}' && ./backup.sh\n"
    reliq("schedule", "import", "-", "--alert-to", "ops", input=crontab)
    reliq("schedule", "resume", "backup-*")
    (backup,) = reliq.store.schedules()

    def night():
        run_schedule(reliq.store, backup.name)
        reliq("worker", "--drain", "--single")
        return [json.loads(line)["event"] for line in lines(reliq, "alerts.jsonl")]

    assert night() == night() == ["failed"]
    assert "is failing" in reliq("status", "--check", status=1).err
    (reliq.folder / "data").touch()
    assert night() == night() == ["failed", "recovered"]
    assert (reliq.folder / "backup.tar").exists()
    reliq("status", "--check")
    go_back(reliq, 2 * 86400)
    assert "is late" in reliq("status", "--check", status=1).err


def test_a_suspended_run_is_unfinished_even_after_a_failure(reliq):
    script = f"[ -e failed ] || {{ touch failed; exit 1; }}; {BIN}/reliq sleep 1h"
    every_second(reliq, ["sh", "-c", script], retries=1, interval=0)
    reliq.store.pause_schedule("job")
    run = run_schedule(reliq.store, "job")
    reliq.start("worker")
    wait_until(lambda: [each.outcome for each in reliq.store.history(run)][1:] == ["suspended"])
    reliq.store.resume_schedule("job")
    wait_until(lambda: "skipped" in recent(reliq))
    assert set(recent(reliq)) <= {"skipped", "missed"}  # A tick may have come before the pause.
    assert [(each.id, each.state) for each in reliq.store.list()] == [(run, "scheduled")]
