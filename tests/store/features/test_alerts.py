"""Which notices are posted, and when, on a clock that only the test moves. None is sent."""

import json

import pytest

from reliq_store import Conflict, InvalidInput, Store
from reliq_store.admin.transfer import exporting, importing
from reliq_store.features.alerts import checks, notices, tallies
from reliq_store.features.workers.punctual import Duties
from reliq_store.model.rows import NOTICES, this_host
from reliq_store.model.secrets import host_of
from reliq_store.model.times import END_OF_TIME
from reliq_store.policy.handlers import NOTIFIER
from support.contents import exported, imported

URL, OTHER = "env:OPS", "env:TEAM"
HOUR = 3600
HOST = this_host()


def start(rig, after=0, **tick):
    """Moves the clock, and returns what a worker with no free slot then starts."""
    rig.advance(after)
    return rig.claim(0, duties=Duties(END_OF_TIME, 32), **tick)


def sent(rig, after=0):
    """The notices that a worker would send now."""
    found = []
    while claims := start(rig, after):
        after = 0
        for claim in claims:
            assert claim.handler == NOTIFIER
            found.append(json.loads(claim.body) | {"to": claim.policy.notify})
            rig.succeed(claim)
    return found


def titles(rig, after=0):
    return [notice["title"].replace(f" on {HOST}", "") for notice in sent(rig, after)]


def die(rig, *stderrs, **options):
    for stderr in stderrs:
        rig.store.enqueue("q", "x", **options)
        (claim,) = rig.claim(1, queues=["q"])
        rig.fail(claim, stderr=stderr, stdout=b"data")


@pytest.fixture
def told(rig):
    rig.store.set_defaults(notify=URL, retries=0)
    rig.store.set_queue("q", handler="./send.sh --token hunter2")
    return rig


def test_the_first_death_is_told_at_once_and_the_rest_in_digests(told):
    die(told, b"starting\n\x1b[31mdisk full\x1b[0m\n")
    (first,) = sent(told)
    assert first["title"] == f"Message 1 died in q on {HOST}: exit:1"
    assert first["body"].startswith(f"Error: disk full\nHost: {HOST}\n")
    assert " inspect 1" in first["body"]
    assert "come in a digest" in first["body"]
    assert first["body"].endswith("\n\nLast lines of stderr:\n| starting\n| disk full")
    die(told, b"no user 7", b"no user 8", b"disk full")
    assert sent(told, 599) == []
    (digest,) = sent(told, 1)
    assert digest["title"] == f"3 more messages died in q on {HOST}"
    assert digest["body"].startswith("2: exit:1 no user #\n1: exit:1 disk full\n")
    die(told, b"")
    assert (titles(told, 599), titles(told, 1)) == ([], ["1 more message died in q"])
    assert titles(told, 600) == []
    die(told, b"")
    assert len(titles(told)) == 1


def test_a_digest_stays_small_and_counts_every_death(told, monkeypatch):
    monkeypatch.setattr(tallies, "MOST_READ", 8)
    die(told, *(f"no {letter}".encode() for letter in "ghijklmnopqr"))
    _, digest = sent(told, 600)
    assert digest["title"].startswith("11 more messages")
    assert digest["body"].startswith("1: exit:1 no h\n")
    assert "\n6: others, or not read\n" in digest["body"]


def test_each_url_hears_only_of_its_own_deaths(told):
    die(told, b"")
    die(told, b"", notify=[URL, OTHER, OTHER])
    die(told, b"", off="notify")
    assert [notice["to"] for notice in sent(told)] == [(URL,), (OTHER,)]
    assert [(n["to"], n["title"][:6]) for n in sent(told, 600)] == [((URL,), "1 more")]


def test_no_default_costs_a_notice_and_one_that_dies_causes_no_more(told):
    told.store.set_defaults(delivery="at-most-once", ttl="1m")
    die(told, b"")
    (claim,) = start(told, HOUR, queues=["another"])
    assert told.fail(claim).state == "scheduled"
    (claim,) = start(told, 10)
    assert told.fail(claim, final=True).state == "dead"
    assert sent(told, HOUR) == []
    told.store.replay(claim.message.id)
    assert len(sent(told)) == 1


def test_the_queue_of_notices_is_reliqs_own(rig):
    with pytest.raises(Conflict, match="belongs to reliq notify"):
        rig.store.enqueue(NOTICES, "x")
    with pytest.raises(InvalidInput, match="--label is for one"):
        rig.store.set_defaults(label="x")


def test_a_pending_digest_survives_an_export(told, tmp_path):
    die(told, b"", b"late")
    sent(told)
    exporting.export_to(told.database, path := str(tmp_path / "all.jsonl"), lambda *_: None)
    with open(path, "rb") as exported:
        importing.import_into(str(tmp_path / "copy.db"), exported, *[lambda *_: None] * 2)
    with Store.open(tmp_path / "copy.db") as copy:
        rig = type(told)(copy)
        assert titles(rig, 600) == ["1 more message died in q"]


def test_a_schedule_is_told_of_once_then_reminded_of_until_it_recovers(told):
    told.store.set_schedule(
        "job", "0 0 * * 2", tz="UTC", command=["./job", "hunter2"], alert_to="ops"
    )
    (run,) = start(told, 12 * HOUR)
    told.fail(run, stdout=b"3 tests failed\n")
    (failed,) = sent(told)
    assert failed["title"] == f"Schedule job failed on {HOST}: exit:1"
    assert failed["body"].startswith("Error: exit:1; ")
    assert "Program: ./job\n" in failed["body"]
    assert failed["body"].endswith("Last lines of stdout:\n| 3 tests failed")
    assert "hunter2" not in failed["body"]
    assert titles(told, 24 * HOUR - 1) == []
    assert titles(told, 1) == titles(told, 24 * HOUR) == ["Schedule job is still failing: exit:1"]
    told.store.set_schedule("job", remind="off")
    assert titles(told, 48 * HOUR) == []
    (run,) = start(told, 72 * HOUR)
    told.succeed(run)
    assert titles(told) == ["Schedule job has recovered"]
    assert [json.loads(body)["event"] for body in told.bodies("ops")] == ["failed", "recovered"]


def test_a_recovery_waits_for_the_failure_that_it_ends(told):
    told.store.set_schedule("job", "every 1s", command=["true"])
    told.fail(*start(told, 1))
    told.fail(*start(told))
    told.succeed(*start(told, 1))
    told.store.pause_schedule("job")
    assert titles(told) == []
    assert titles(told, 10) == ["Schedule job failed: exit:1", "Schedule job has recovered"]


def test_lateness_is_told_and_a_pause_holds_reminders(told):
    told.store.set_schedule("job", "0 0 * * 2", tz="UTC", queue="unserved", remind="1h")
    assert titles(told, 12 * HOUR) == []
    assert titles(told, 600) == ["Schedule job is late"]
    assert titles(told, HOUR) == ["Schedule job is still late"]
    told.store.pause_schedule("job")
    assert titles(told, 5 * HOUR) == []


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mailto://ann:hunter2@example.com?to=bob@example.org", "mailto://example.com/***"),
        ("mailto://example.com:25?to=bob@example.org", "mailto://example.com:25/***"),
        ("mailto://ann.lee:12/34@example.com", "mailto://***"),
        ("json://[::1]:8080/hook", "json://[::1]:8080/***"),
        ("https://hooks.slack.com/services/T1/B2/c3", "https://hooks.slack.com/***"),
        ("slack://T1/B2/c3", "slack://***"),
        ("tgram://123456:abcdef/42", "tgram://***"),
        ("pover://user@token", "pover://***"),
        ("pbul://o.gn5kj6nfhv736", "pbul://***"),
        ("ntfy://topic", "ntfy://***"),
        ("env:OPS", "env:OPS"),
    ],
)
def test_only_what_is_surely_a_host_is_shown(url, shown):
    assert host_of(url) == host_of(shown) == shown


def test_a_corrected_url_gets_what_was_unsent_but_not_what_was_anothers(told):
    told.store.set_defaults(notify=[URL, "env:TYPO"])
    die(told, b"", b"")
    die(told, b"", notify=OTHER)
    told.store.set_queue("own", handler="true", notify=URL)
    told.store.enqueue("own", "x")
    told.fail(*told.claim(1, queues=["own"]))
    for claim in start(told):
        told.fail(claim)
    told.store.set_defaults(notify="env:NEW")
    assert sorted((*n["to"], n["title"].split(" on ")[0]) for n in sent(told, HOUR)) == [
        ("env:NEW", "1 more message died in q"),
        ("env:NEW", "Message 1 died in q"),
        (URL, f"Message {next(told.store.list('own')).id} died in own"),
        (OTHER, f"Message {list(told.store.list('q'))[-1].id} died in q"),
    ]


def test_a_schedules_corrected_url_gets_its_notices_in_order(told):
    told.store.set_schedule("job", "every 1s", command=["true"], notify="env:TYPO")
    told.fail(*start(told, 1))
    told.fail(*start(told))
    told.succeed(*start(told, 1))
    told.store.pause_schedule("job")
    told.store.set_schedule("job", notify=OTHER)
    assert [(n["to"], n["severity"]) for n in sent(told, HOUR)] == [
        ((OTHER,), "failure"),
        ((OTHER,), "success"),
    ]


def test_a_notice_that_no_worker_comes_for_is_a_finding(told, monkeypatch):
    monkeypatch.setenv("OPS", "json://127.0.0.1")

    def findings(after):
        told.advance(after)
        return told.database.read(lambda view: [f.summary for f in checks.check(view, "reliq")])

    die(told, b"")
    assert findings(600) == ["nothing has tried to send 1 notice"]
    sent(told)
    assert findings(0) == ["1 URL set, and nothing is unsent"]


def test_discarding_a_test_that_was_never_posted_spares_other_messages(told):
    other = told.store.enqueue("q", "x")
    told.database.write(notices.discard, [other])
    assert told.state(other) == "ready"


def test_a_digest_of_binary_output_can_be_imported(told, tmp_path):
    die(told, b"first\n", b"\0\xff\n")
    imported(str(tmp_path / "copy.db"), exported(told.database))
    with Store.open(tmp_path / "copy.db") as copy:
        assert copy.count("q", state="dead") == 2


def test_a_run_whose_schedule_has_gone_is_told_of_by_its_queue(told):
    told.store.set_schedule("job", "@hourly", tz="UTC", queue="q", notify=OTHER)
    assert OTHER in told.database.read(checks.urls_in_use)
    start(told, HOUR)
    (claim,) = told.claim(1, queues=["q"])
    told.store.remove_schedule("job")
    told.fail(claim)
    assert titles(told) == ["Message 1 died in q: exit:1"]
