"""Outages, odd clocks, slow policy services and very large bodies."""

import time

from reliq_store.features.workers import backlog, workers
from reliq_store.model.dates import parse_time
from reliq_store.model.rows import working_folder
from reliq_store.queue import claim as claiming
from support.rig import check_in, scope_of


def test_probes_spread_over_the_messages_with_the_most_retries_left(rig, store):
    store.set_queue("q", handler="true", retries=1, interval=0, breaker=1, breaker_cooldown=1)
    store.enqueue_many("q", ["x"] * 110)
    patient = store.enqueue("q", "x", retries=2)
    tried = []
    for _ in range(112):
        tried.append(rig.fail(rig.claim_one()).id)
        rig.elapse(1)
    assert (tried[:2], len(set(tried)), store.count(state="dead")) == ([1, patient], 111, 0)


def test_a_death_counts_although_the_clock_stepped_back(rig, store):
    store.set_queue("q", handler="true", retries=0)
    store.enqueue_many("q", ["earlier", "now"])
    rig.fail(rig.claim_one())
    position = rig.database.read(backlog.log_position)
    rig.advance(-3600)
    rig.fail(rig.claim_one())
    assert rig.database.read(backlog.count_deaths, scope_of(rig.database), position) == 1


def test_a_claim_that_stops_at_its_limit_of_bytes_goes_on_at_once(rig, store, monkeypatch):
    monkeypatch.setattr(claiming, "_CLAIM_BYTES", 10)
    monkeypatch.setattr(claiming, "PREFETCH_BYTES", 10)  # which is never the greater
    store.set_queue("q", handler="true")
    store.enqueue_many("q", ["8 bytes."] * 3)
    tick = rig.tick(free_slots=3)
    assert (len(tick.batches), tick.more_is_due, tick.idle_seconds) == (1, True, 0)


def test_receive_takes_its_lease_after_asking_a_policy_service(reliq, monkeypatch):
    monkeypatch.chdir(reliq.folder)
    store = reliq.store
    store.set_queue(
        "slow", policy="reliq list q --count --state ready > seen; echo '{\"retry\":true}'"
    )
    store.enqueue("slow", "x")
    (lapsing,) = store.receive("slow", lease="1ms")
    store.enqueue("q", "x")
    reliq("receive", "q")
    assert store.get(lapsing.id).fault == "crash"
    assert (reliq.folder / "seen").read_text() == "1\n"


def test_a_worker_with_its_own_pid_is_no_rival(database):
    check_in(database, 30)
    assert database.write(workers.find_rival, ()) is None


def test_a_local_time_that_the_clocks_skip_falls_after_the_change(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        skipped, repeated = parse_time("2037-03-29T02:30"), parse_time("2037-10-25T02:30")
    time.tzset()
    assert (skipped, repeated) == (parse_time("2037-03-29T01:30Z"), parse_time("2037-10-25T00:30Z"))


def test_the_working_folder_keeps_its_symlink_unless_pwd_is_stale(tmp_path, monkeypatch):
    (tmp_path / "r1").mkdir()
    (tmp_path / "current").symlink_to("r1")
    monkeypatch.chdir(tmp_path / "current")
    for pwd, expected in (("current", "current"), ("", "r1"), ("gone", "r1")):
        monkeypatch.setenv("PWD", str(tmp_path / pwd))
        assert working_folder() == str(tmp_path / expected)


def test_a_reply_does_not_take_its_requests_content_type(rig, store):
    headers = {"content-TYPE": "image/png", "trace": "t"}
    store.enqueue("q", "x", headers=headers, retries=0, dead_to="deaths")
    store.nack(store.receive("q")[0])
    (notice,) = store.receive("deaths")
    assert notice.headers.keys() & headers == {"trace"}
