"""The rules of schedules, on a clock that only the test moves. It starts at 12:00 on a Monday."""

import json

import pytest

from reliq_store import Conflict, InvalidInput, NotFound
from reliq_store.admin import moving
from reliq_store.admin.retention import apply_retention
from reliq_store.features.calls import maps
from reliq_store.features.locks import calls as lock_calls
from reliq_store.features.schedules import admin, pings, reports
from reliq_store.features.schedules import admin as schedule_admin
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import Place, StepRequest
from reliq_store.features.workers import punctual
from reliq_store.features.workers.punctual import Duties
from reliq_store.model import outcomes
from reliq_store.model.selectors import Selector
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.policy.recurrence import spread_delay
from reliq_store.queue.receipts import parse_receipt
from support.rig import COMMAND, holder_of, run_schedule

HOUR = 3600


def hourly(rig, **options):
    what = {} if "queue" in options else {"command": ["true"]}
    rig.store.set_schedule("job", "0 * * * *", **{"tz": "UTC"} | what | options)


def fire(rig, after=0, *, starts=10, **request):
    """Moves the clock, and returns what a worker with no free slot then starts."""
    rig.advance(after)
    return rig.claim(0, duties=Duties(END_OF_TIME, starts), **request)


def ticks(rig, queue="schedule/job"):
    return [run.headers["reliq-scheduled-at"][11:16] for run in rig.store.list(queue)]


def history(rig):
    return [run.outcome for run in rig.database.read(reports.report, "job", None, 0).runs][::-1]


def state(rig):
    return rig.store.schedules("job")[0].state


def alerts(rig):
    return [json.loads(body)["event"] for body in rig.bodies("ops")]


def test_each_tick_is_one_run_which_needs_no_slot(rig):
    hourly(rig, tz="Europe/Paris")
    assert (fire(rig, HOUR - 1), state(rig)) == ([], "new")
    (run,) = fire(rig, 1)
    assert run.message.header_values()["reliq-scheduled-at"] == "2030-01-07T14:00:00+01:00"
    assert (fire(rig), state(rig), run.policy.retries) == ([], "running", 0)
    rig.succeed(run)
    assert (state(rig), history(rig)) == ("ok", ["succeeded"])


def test_a_worker_sleeps_until_the_tick_and_its_spread(rig):
    hourly(rig, spread="10m")
    delay = spread_delay("job", 600) / SECOND
    assert rig.idle_tick(duties=Duties(END_OF_TIME)).idle_seconds == pytest.approx(HOUR + delay)
    assert fire(rig, HOUR) == []
    hourly(rig, timeout="1m")
    assert (len(fire(rig, delay)), ticks(rig)) == (1, ["13:00"])


@pytest.mark.parametrize(
    ("missed", "late_by", "expected"),
    [
        ("latest", 1800, ["15:00"]),
        ("skip", 90, ["15:00"]),
        ("skip", 91, []),
        ("all", 1800, ["13:00", "14:00", "15:00"]),
    ],
)
def test_missed_ticks(rig, missed, late_by, expected):
    hourly(rig, missed=missed)
    fire(rig, 3 * HOUR + late_by)
    assert ticks(rig) == expected
    logged = [entry.detail for entry in rig.store.log() if entry.event == "skip"]
    assert len(logged) == (missed != "all")
    assert all(f"{3 - len(expected)} ticks since 2030-01-07T13:00" in text for text in logged)


@pytest.mark.parametrize("overlap", ["skip", "queue", "replace", "allow"])
def test_ticks_that_are_made_up_run_in_turn_whatever_the_overlap(rig, overlap):
    hourly(rig, missed="all", overlap=overlap)
    (run,) = fire(rig, 2 * HOUR)
    assert fire(rig, HOUR, held=[run.message]) == []
    for _ in range(2):
        rig.succeed(run)
        (run,) = fire(rig)
    assert (ticks(rig), history(rig)[:2]) == (["13:00", "14:00", "15:00"], ["succeeded"] * 2)


@pytest.mark.parametrize(("missed", "most"), [("latest", 1), ("all", 1000)])
def test_a_clock_that_leaps_forward_floods_nothing(rig, missed, most):
    rig.store.set_schedule("job", "every 1s", queue="q", missed=missed)
    for _ in range(2):
        fire(rig, 365 * 24 * HOUR)
    assert rig.store.count("q") == most


def test_a_clock_that_steps_back_repeats_no_tick(rig):
    hourly(rig, queue="q", overlap="allow")
    fire(rig, HOUR)
    fire(rig, -600)
    rig.store.pause_schedule("job")
    rig.store.resume_schedule("job")
    hourly(rig, queue="q", body="changed")
    fire(rig, 600)
    fire(rig, HOUR)
    assert ticks(rig, "q") == ["13:00", "14:00"]


def test_resuming_ends_the_wait_after_a_clock_was_far_ahead(rig):
    hourly(rig, queue="q", overlap="allow")
    fire(rig, 1000 * HOUR)
    fire(rig, -1000 * HOUR)
    rig.store.pause_schedule("job")
    rig.store.resume_schedule("job")
    fire(rig, HOUR)
    assert ticks(rig, "q") == ["04:00", "13:00"]


@pytest.mark.parametrize("overlap", ["skip", "replace"])
def test_a_run_that_waits_to_retry_gives_way(rig, overlap):
    hourly(rig, overlap=overlap, retries=1, interval="5h")
    first = rig.fail(*fire(rig, HOUR))
    assert len(fire(rig, HOUR)) == 1
    assert rig.ending(first.id) == ("dead", "exit:1")


def test_a_snoozed_or_replayed_run_is_unfinished(rig):
    hourly(rig, retries=1, interval=0)
    rig.fail(*fire(rig, HOUR))
    run = rig.end(*fire(rig), outcomes.SNOOZED, delay=9 * HOUR)
    assert fire(rig, HOUR) == []
    rig.store.cancel(run.id)
    rig.store.replay(run.id)
    fire(rig, HOUR, starts=0)
    assert (ticks(rig), history(rig)) == (["13:00"], ["waiting", "skipped", "skipped"])


def test_only_a_real_change_drops_a_due_tick(rig):
    hourly(rig, queue="q", overlap="allow")
    rig.advance(HOUR)
    hourly(rig, queue="q")
    fire(rig)
    rig.advance(HOUR)
    hourly(rig, queue="q", body="new")
    fire(rig)
    assert (ticks(rig, "q"), history(rig)) == (["13:00"], ["waiting", "missed"])


def test_a_pause_never_fires_its_ticks(rig):
    hourly(rig, queue="q", overlap="allow", missed="all")
    rig.store.pause_schedule("j*", "150m", note="moving")
    fire(rig, 2 * HOUR)
    assert state(rig) == "paused"
    fire(rig, HOUR)
    rig.store.pause_schedule("job")
    fire(rig, 2 * HOUR)
    assert rig.store.resume_schedule("*") == ["job"]
    fire(rig, HOUR)
    assert ticks(rig, "q") == ["15:00", "18:00"]
    assert [entry.note for entry in rig.store.log() if entry.event == "pause"] == ["moving", None]


def test_one_alert_when_it_starts_failing_and_one_when_it_recovers(rig):
    hourly(rig, alert_to="ops")
    first = rig.fail(*fire(rig, HOUR), stderr=b"disk full\n")
    rig.fail(*fire(rig, HOUR))
    (notice,) = rig.drain("ops")
    assert notice.json() == {
        "event": "failed",
        "schedule": "job",
        "scheduled_at": "2030-01-07T13:00:00+00:00",
        "id": first.id,
        "fault": "exit:1",
        "stderr": "disk full\n",
        "text": "schedule job failed with exit:1 (message 1): disk full",
    }
    rig.store.cancel(first.id)
    assert (state(rig), history(rig)) == ("failing", ["failed", "failed"])
    for _ in range(2):
        rig.succeed(*fire(rig, HOUR))
    assert (state(rig), alerts(rig)) == ("ok", ["recovered"])


def test_a_job_that_always_outlasts_its_period_alerts_once(rig):
    hourly(rig, alert_to="ops")
    for _ in range(3):
        (run,) = fire(rig, HOUR)
        fire(rig, HOUR, held=[run.message])
        rig.succeed(run)
    assert alerts(rig) == ["skipped"]
    rig.succeed(*fire(rig, HOUR))
    assert alerts(rig) == ["recovered"]


def test_it_is_late_with_no_worker_and_with_a_run_that_nobody_starts(rig):
    hourly(rig, alert_to="ops")
    rig.advance(HOUR + 600)
    assert state(rig) == "late"
    rig.succeed(*fire(rig))
    assert alerts(rig) == ["late", "recovered"]
    fire(rig, HOUR - 300, starts=0)
    assert rig.idle_tick(duties=Duties(END_OF_TIME)).idle_seconds == 300
    for _ in range(2):
        fire(rig, 300, starts=0)
        assert state(rig) == "late"
    assert alerts(rig) == ["late"]


@pytest.mark.parametrize(("late_by", "told"), [(300, ["skipped"]), (900, ["late", "skipped"])])
def test_a_tick_that_is_dropped_is_told_of_however_late(rig, late_by, told):
    hourly(rig, missed="skip", alert_to="ops")
    fire(rig, HOUR + late_by)
    assert (ticks(rig), alerts(rig)) == ([], told)


def test_a_run_that_hangs_makes_it_late_once_a_skipped_tick_is_old_enough(rig):
    hourly(rig, alert_to="ops")
    (run,) = fire(rig, HOUR)
    hanging = {"held": [run.message]}
    for seconds in (HOUR - 1, 1, 599):
        fire(rig, seconds, **hanging)
        assert state(rig) == "running"
    rig.advance(1)
    assert (state(rig), rig.store.schedules()[0].due_since.hour) == ("late", 14)
    fire(rig, **hanging)
    fire(rig, HOUR - 600, **hanging)
    assert (state(rig), alerts(rig)) == ("late", ["skipped", "late"])
    rig.succeed(run)
    assert state(rig) == "ok"
    rig.succeed(*fire(rig, HOUR))
    assert alerts(rig) == ["recovered"]


def test_a_queue_that_refuses_a_run_fails_only_its_schedule(rig):
    hourly(rig, queue="q", alert_to="ops", await_ack=True, ack_timeout="1m")
    rig.store.set_queue("q", delivery="exactly-once")
    rig.store.set_schedule("other", "@hourly", tz="UTC", command=["true"])
    assert len(fire(rig, HOUR)) == 1
    assert (state(rig), alerts(rig)) == ("failing", ["failed"])


def test_a_run_by_hand(rig):
    hourly(rig, tz="Europe/Paris")
    rig.advance(HOUR)
    by_hand = run_schedule(rig.store, "job", at="2030-01-07T14:00")
    with pytest.raises(Conflict, match=f"unfinished run, message {by_hand}"):
        run_schedule(rig.store, "job", at="2030-01-07T14:00")
    rig.fail(*fire(rig))
    assert ticks(rig) == ["14:00"]
    with pytest.raises(Conflict, match=f"replay {by_hand}"):
        run_schedule(rig.store, "job", at="2030-01-07T13:00Z")
    for not_a_past_tick in ("2030-01-07T13:30", "2030-01-07T15:00"):
        with pytest.raises(InvalidInput, match="not a past tick"):
            run_schedule(rig.store, "job", at=not_a_past_tick)
    rig.store.pause_schedule("job")
    run_schedule(rig.store, "job")
    assert len(fire(rig)) == 1


def test_a_tick_that_has_succeeded_runs_again_only_by_force(rig):
    hourly(rig, keep="1m")
    rig.succeed(*fire(rig, HOUR))
    rig.advance(60)
    rig.database.write(apply_retention)
    with pytest.raises(Conflict, match="already succeeded, as message 1"):
        run_schedule(rig.store, "job", at="2030-01-07T13:00")
    run_schedule(rig.store, "job", at="2030-01-07T13:00", force=True)
    assert ticks(rig) == ["13:00"]


def test_outcomes_outlast_their_messages_and_the_queue_does_not(rig):
    hourly(rig, overlap="queue", keep="1m")
    rig.succeed(*fire(rig, HOUR))
    (running,) = fire(rig, HOUR)
    waiting = run_schedule(rig.store, "job")
    rig.database.write(apply_retention)
    assert (rig.store.count(state="done"), history(rig)[0]) == (0, "succeeded")
    assert rig.store.remove_schedule("job") == ["job"]
    assert (rig.succeed(running).state, rig.state(waiting)) == ("done", "cancelled")
    rig.advance(60)
    rig.database.write(apply_retention)
    assert rig.store.status().queues == []
    with pytest.raises(NotFound):
        rig.store.remove_schedule("job")


def test_a_schedules_queue_is_its_own(rig):
    rig.store.enqueue("schedule/taken", "x")
    with pytest.raises(Conflict, match="ordinary queue"):
        rig.store.set_schedule("taken", "@daily", command=["true"])
    hourly(rig)
    rig.database.write(
        maps.start, maps.MapRequest(holder_of(rig.database, 1, 30), ["true"], {}, "m")
    )
    for queue in ("schedule/job", "map/m"):
        with pytest.raises(Conflict, match="belongs to"):
            rig.store.enqueue(queue, "x")
        with pytest.raises(Conflict, match="belongs to"):
            rig.store.set_schedule("other", "@daily", queue=queue)
    assert [schedule.name for schedule in rig.store.schedules()] == ["job"]


def test_sqlite_finds_a_workers_duties_by_index(store, database):
    if database.backend.spans_hosts:
        pytest.skip("PostgreSQL's plan depends on its statistics")
    plan = database.read(lambda view: view.sql.rows(f"EXPLAIN QUERY PLAN {punctual.DUTIES}"))
    for index in ("reliq_schedule_timers", "reliq_pings", "reliq_punctual"):
        assert index in str(plan)


def test_commands_do_not_pile_up_while_only_others_workers_fire_them(rig):
    hourly(rig, overlap="allow", missed="skip")
    for _ in range(3):
        fire(rig, HOUR, starts=0)
    assert (state(rig), history(rig)) == ("late", ["waiting", "skipped", "skipped"])
    (run,) = fire(rig)
    assert len(fire(rig, HOUR, held=[run.message])) == 1


def test_commands_that_wait_for_their_own_limit_are_all_kept(rig):
    hourly(rig, overlap="allow", concurrency=1)
    (run,) = fire(rig, HOUR)
    for _ in range(2):
        fire(rig, HOUR, held=[run.message])
    assert history(rig) == ["running", "waiting", "waiting"]


def test_each_new_failure_is_told_of_while_a_slow_job_goes_on_skipping(rig):
    hourly(rig, alert_to="ops")
    for end in (rig.fail, rig.fail, rig.succeed, rig.fail):
        (run,) = fire(rig, HOUR)
        fire(rig, HOUR, held=[run.message])
        end(run)
    assert alerts(rig) == ["skipped", "failed", "failed"]


def test_a_handler_gets_a_recovery_only_after_the_alert_that_it_ends(rig):
    rig.store.set_queue("ops", handler="true")
    hourly(rig, alert_to="ops")
    late, run = fire(rig, HOUR + 600)
    rig.succeed(run)
    assert fire(rig, held=[late.message]) == []
    rig.succeed(late)
    assert [json.loads(each.body)["event"] for each in (late, *fire(rig))] == ["late", "recovered"]


@pytest.mark.parametrize(
    ("spread", "change"),
    [
        ("50m", lambda rig: hourly(rig, spread=0)),
        (0, lambda rig: hourly(rig, spread="50m")),
        ("50m", lambda rig: hourly(rig, tz="Europe/Paris")),
        ("50m", lambda rig: rig.store.pause_schedule("job", "1s")),
    ],
)
def test_a_tick_that_a_change_drops_within_a_spread_is_logged_and_not_fired(rig, spread, change):
    hourly(rig, spread=spread)
    rig.advance(HOUR + 1)
    change(rig)
    fire(rig, HOUR - 2)
    assert history(rig) == ["missed"]


@pytest.mark.parametrize("overlap", ["skip", "queue", "allow"])
def test_a_run_that_outlasts_the_next_tick_makes_it_late_under_any_rule(rig, overlap):
    hourly(rig, overlap=overlap, alert_to="ops")
    (hanging,) = fire(rig, HOUR)
    held = {"held": [hanging.message]}
    for beside in fire(rig, HOUR, **held):
        rig.succeed(beside)
    fire(rig, 599, **held)
    assert state(rig) == "running"
    fire(rig, 1, **held)
    assert (state(rig), rig.store.schedules()[0].overrun) == ("late", True)
    assert alerts(rig).count("late") == 1


def test_a_job_that_always_overruns_beside_itself_never_recovers(rig):
    hourly(rig, overlap="allow", alert_to="ops")
    (run,) = fire(rig, HOUR)
    for _ in range(3):
        (following,) = fire(rig, HOUR - 600 * bool(history(rig)[1:]), held=[run.message])
        fire(rig, 600, held=[run.message, following.message])
        rig.succeed(run)
        run = following
    assert alerts(rig) == ["late"]
    rig.succeed(run)
    assert alerts(rig) == ["recovered"]


@pytest.mark.parametrize(("retries", "ends", "told"), [(0, "dead", ["failed"]), (1, "ready", [])])
def test_a_command_that_its_worker_stops_runs_again_only_with_retries(rig, retries, ends, told):
    hourly(rig, retries=retries, alert_to="ops")
    run = rig.end(*fire(rig, HOUR), outcomes.INTERRUPTED)
    assert (run.state, alerts(rig)) == (ends, told)


def test_a_start_is_pinged_once_and_the_latest_news_last(rig):
    def owed():
        return [ping.url[-1] for ping in rig.database.write(pings.take, 9)]

    urls = {"ping_start": "<", "ping": ".", "ping_fail": "X"}
    hourly(rig, retries=1, interval=0, **{o: f"http://127.0.0.1/{u}" for o, u in urls.items()})
    (run,) = fire(rig, HOUR)
    assert owed() == ["<"]
    rig.fail(run)
    (run,) = fire(rig)
    assert owed() == []
    rig.advance(1)
    rig.store.replay(rig.fail(run).id)
    (run,) = fire(rig)
    assert owed() == ["X", "<"]
    rig.succeed(run)
    rig.fail(*fire(rig, HOUR))
    rig.fail(*fire(rig))
    assert owed() == ["<", ".", "X"]


@pytest.mark.parametrize("what", [{}, {"queue": "q", "retries": 0}])
def test_a_renamed_schedule_keeps_its_history_its_runs_and_its_times(rig, what):
    rig.store.set_schedule("old", "0 * * * *", tz="UTC", spread="9m", **what or {"command": ["a"]})
    rig.store.set_queue("q", handler="true")
    rig.advance(HOUR + 540)
    (run,) = rig.claim(1, duties=Duties(END_OF_TIME, 1))
    with pytest.raises(Conflict, match="unfinished run, message 1"):
        rig.database.write(admin.rename, "old", "job")
    rig.fail(run)
    (before,) = rig.store.schedules()
    rig.database.write(admin.rename, "old", "job")
    (after,) = rig.store.schedules()
    assert (after.next_at, after.state, history(rig)) == (before.next_at, "failing", ["failed"])
    assert {queue.name for queue in rig.store.status().queues} == {"q", after.queue}
    rig.store.replay(1)
    run_schedule(rig.store, "job")
    (replayed,) = rig.claim(2, duties=Duties(END_OF_TIME, 2))
    rig.succeed(replayed)
    assert history(rig) == ["succeeded", "waiting"]
    rig.store.set_schedule("old", "@daily", queue="q")
    with pytest.raises(Conflict, match="already a schedule"):
        rig.database.write(admin.rename, "old", "job")


def test_a_job_that_is_replaced_each_time_is_late_until_a_run_ends(rig):
    rig.store.set_schedule(
        "job", "every 4m", queue="q", overlap="replace", late_after="10m", alert_to="ops"
    )
    for _ in range(4):
        fire(rig, 240)
    fire(rig, 119)
    assert (state(rig), alerts(rig)) == ("new", [])
    fire(rig, 1)
    assert (state(rig), alerts(rig)) == ("late", ["late"])
    fire(rig, 120)
    rig.store.set_queue("q", handler="true")
    rig.succeed(*rig.claim(1, queues=["q"]))
    assert (state(rig), alerts(rig)) == ("ok", ["recovered"])
    for _ in range(3):
        fire(rig, 240)
    assert (state(rig), alerts(rig)) == ("ok", [])


@pytest.mark.parametrize("name", ["job", "renamed"])
def test_no_run_starts_before_the_undos_of_the_last_have_ended(rig, name):
    hourly(rig, undo_on_death=True)
    (first,) = fire(rig, HOUR)
    place = Place(parse_receipt(first.message.receipt))
    checkpoints.start(rig.database, StepRequest(place, "make", undo=COMMAND))
    rig.fail(first)
    if name != "job":
        rig.database.write(schedule_admin.rename, "job", name)
    assert fire(rig, HOUR) == []
    (undo,) = rig.claim(1, queues=["default"])
    rig.succeed(undo)
    assert [claim.message.schedule for claim in fire(rig)] == [name]


def test_a_run_that_is_replayed_while_it_stops_leaves_its_lock_to_the_next(rig):
    hourly(rig, undo_on_death=True, overlap="queue")
    (first,) = fire(rig, HOUR)
    place = Place(parse_receipt(first.message.receipt))
    checkpoints.start(rig.database, StepRequest(place, "make"))
    run_schedule(rig.store, "job")
    rig.store.cancel(first.message.id)
    rig.store.replay(first.message.id)
    rig.fail(first)
    assert [claim.message.id for claim in fire(rig)] == [2]


def test_a_run_that_waits_for_its_lock_is_late(rig):
    holder = holder_of(rig.database, lease=100 * HOUR)
    rig.database.write(lock_calls.take, holder, lock_calls.ticket_for(holder, "db", 1, "job"))
    hourly(rig, lock="db", alert_to="ops")
    assert fire(rig, HOUR) == fire(rig, 600) == []
    assert (state(rig), alerts(rig)) == ("late", ["late"])


def test_a_run_that_was_moved_follows_a_rename(rig):
    hourly(rig)
    dead = rig.fail(*fire(rig, HOUR))
    list(moving.move_selected(rig.database, Selector([dead.id]), "parked"))
    rig.database.write(schedule_admin.rename, "job", "new")
    assert rig.message(dead.id).schedule == "new"
