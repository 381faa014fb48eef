"""Work that is done only when a partner says so, and handlers that settle their own message."""

import pytest

from support.attempts import faults, history, inspected, retry_delay, state
from support.command import wait_until

AWAIT = ("--await-ack", "--ack-timeout", "1h")


@pytest.fixture(autouse=True)
def _handlers_run_in_the_test_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(reliq, *args, **options):
    reliq("run", "--id-file", "id", *args, **options)
    return int((reliq.folder / "id").read_text())


def test_run_keeps_a_sent_command_until_its_ack(reliq_on_each):
    reliq = reliq_on_each
    message = run(reliq, *AWAIT, "--ack-id", "po-7", "--", "sh", "-c", "echo $RELIQ_ACK_ID > sent")
    assert (reliq.folder / "sent").read_text() == "po-7\n"
    assert state(reliq, message) == "waiting"
    assert "'po-7'" in inspected(reliq, message).why

    reliq("run", *AWAIT, "--ack-id", "po-7", "--", "touch", "twice", status=4)
    reliq("enqueue", "other", "x", "--ack-id", "po-7", status=4)
    assert not (reliq.folder / "twice").exists()
    assert reliq.store.count() == 1

    reliq("ack", "--ack-id", "po-7")
    reliq("acknowledge", "--ack-id", "po-7")
    assert state(reliq, message) == "done"
    reliq("ack", "--ack-id", "unknown", status=3)
    reliq("ack", "--ack-id", "unknown", "--missing-ok")
    assert state(reliq, reliq.store.enqueue("other", "x", ack_id="po-7")) == "ready"


def test_no_auto_retry_keeps_only_what_was_sent(reliq):
    reliq("run", "--await-ack", "--", "touch", "untimed", status=2)
    reliq("run", *AWAIT, "--no-auto-retry", "--", "sh", "-c", "exit 7", status=7)
    assert reliq.store.count() == 0
    assert not (reliq.folder / "untimed").exists()
    assert state(reliq, run(reliq, *AWAIT, "--no-auto-retry", "--", "true")) == "waiting"
    assert state(reliq, run(reliq, *AWAIT, "--", "false")) == "scheduled"


def test_it_is_sent_again_until_it_is_dead_and_a_late_ack_still_counts(reliq):
    options = ("--await-ack", "--ack-timeout", "50ms", "--retries", 2, "--interval", "1h")
    message = run(reliq, *options, "--", "sh", "-c", "echo $RELIQ_ACK_ID >> sent")
    reliq("worker", "--until-empty", status=1)

    uid = reliq.store.get(message).uid
    assert (reliq.folder / "sent").read_text().split() == [uid] * 3
    assert (state(reliq, message), faults(reliq, message)) == ("dead", ["ack-timeout"] * 3)
    reliq("ack", "--ack-id", uid)
    assert state(reliq, message) == "done"


def test_an_early_ack_wins_even_if_the_attempt_then_fails(reliq):
    sender = 'reliq ack --ack-id "$RELIQ_ACK_ID"; exit 9'
    reliq.store.set_queue("orders", handler=sender, await_ack=True, ack_timeout="1h")
    queued = reliq.store.enqueue("orders", "x")
    reliq("worker", "--until-empty")
    assert (state(reliq, queued), len(history(reliq, queued))) == ("done", 1)

    reliq("run", *AWAIT, "--", "sh", "-c", sender)
    assert reliq.store.count() == reliq.store.count(state="done")


def test_a_partner_can_refuse_by_ack_id(reliq):
    reliq("queue", "set", "orders", "--handler", "true", *AWAIT, "--no-retry-on", "{urn:po}Bad*")
    busy, bad = (reliq.store.enqueue("orders", "x", ack_id=name) for name in ("busy", "bad"))
    reliq("ack", "--ack-id", "busy", status=4)
    reliq("worker", "--drain")
    assert reliq.store.count(state="waiting") == 2

    reliq("nack", "--ack-id", "busy", "--fault", "{urn:po}Busy", "--after", "2h")
    reliq("nack", "--ack-id", "bad", "--fault", "{urn:po}BadAddress")
    assert (faults(reliq, busy), retry_delay(reliq, busy)) == (["{urn:po}Busy"], 7200)
    assert state(reliq, bad) == "dead"


def test_the_retry_headers_act_as_options(reliq):
    reliq.store.set_queue("orders", handler='[ "$RELIQ_ATTEMPT" = 2 ]', interval="1h")
    headers = ("retryAckId=po-9", "retryAckInterval=50", "retryRetries=2")
    options = [word for header in headers for word in ("--header", header)]
    message = int(reliq("enqueue", "orders", "x", "--await-ack", *options).out)
    reliq("worker", "--until-empty", status=1)

    assert faults(reliq, message) == ["exit:1", "ack-timeout", "exit:1"]
    found = reliq.json("inspect", message)
    assert found["ack_id"] == "po-9"
    expected = {"ack_timeout": 0.05, "interval": 0.05, "backoff": "fixed", "jitter": 0}
    assert {name: found["policy"][name] for name in expected} == expected


def test_a_running_worker_stops_resending_once_the_ack_comes(reliq):
    options = {"await_ack": True, "ack_timeout": "100ms", "retries": "forever"}
    reliq.store.set_queue("orders", handler="true", **options)
    message = reliq.store.enqueue("orders", "x", ack_id="po-1")
    worker = reliq.start("worker", "--until-empty")
    wait_until(lambda: reliq.store.get(message).attempts >= 2)
    reliq.store.ack(ack_id="po-1")
    sent = reliq.store.get(message).attempts

    assert worker.wait() == 0
    assert (state(reliq, message), reliq.store.get(message).attempts) == ("done", sent)


def test_what_a_handler_settles_itself_stands(reliq):
    reliq.script("settle", 'reliq nack "$RELIQ_RECEIPT" "$@"; echo afterwards >&2')
    reliq.store.set_queue("jobs", handler="sh", retries=1, interval="1h", jitter=0)
    named, dead, snoozed, acked = reliq.store.enqueue_many(
        "jobs",
        [
            "./settle --fault '{urn:billing}Busy' --after 2h",
            "./settle --dead",
            "./settle --snooze 3h; exit 1",
            'reliq ack "$RELIQ_RECEIPT"; exit 1',
        ],
    )
    reliq("worker", "--drain")

    states = [state(reliq, n) for n in (named, dead, snoozed, acked)]
    assert states == ["scheduled", "dead", "scheduled", "done"]
    assert (faults(reliq, named), retry_delay(reliq, named)) == (["{urn:billing}Busy"], 7200)
    assert b"afterwards" in history(reliq, named)[0].stderr
    assert (inspected(reliq, snoozed).message.failures, retry_delay(reliq, snoozed)) == (0, 10800)


def test_faults_are_named_and_filtered(reliq):
    filters = {"retry_on": ["exit:*", "timeout"], "no_retry_on": "exit:64"}
    reliq.store.set_queue("jobs", handler="exec sh", interval="1h", **filters)
    ids = reliq.store.enqueue_many("jobs", ["exit 7", "exit 64", "kill -KILL $$"])
    ids.append(reliq.store.enqueue("jobs", "sleep 600", timeout="100ms"))
    reliq("worker", "--drain")
    assert [(*faults(reliq, n), state(reliq, n)) for n in ids] == [
        ("exit:7", "scheduled"),
        ("exit:64", "dead"),
        ("signal:KILL", "dead"),
        ("timeout", "scheduled"),
    ]
