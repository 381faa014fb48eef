import json
import os

import pytest

from support.command import wait_until

KEYS = """id uid queue state body headers command priority key group ack_id attempts redelivered
    fault created_at due_at finished_at receipt"""


def test_receive_leases_in_order_and_ack_finishes(reliq_on_each):
    reliq, store = reliq_on_each, reliq_on_each.store
    store.enqueue_many("q", ["a", "b", "c"])
    store.enqueue("q", "urgent", priority=1)
    lines = reliq("receive", "q", "-n", 3, "--lease", "1h").out.splitlines()
    first, second, third = map(json.loads, lines)
    assert set(first) == set(KEYS.split())
    assert [first["body"], second["body"], third["body"]] == ["urgent", "a", "b"]
    reliq("ack", first["receipt"], 3, status=4)
    assert store.count(state="done") == 0
    reliq("ack", first["receipt"], first["receipt"], second["id"], "--ack-id", third["ack_id"])
    assert store.count(state="done") == 3
    assert reliq("receive", "empty", status=3).out == ""


def test_ack_tells_unknown_from_conflicting(reliq, inside):
    store = reliq.store
    store.enqueue_many("q", ["done", "cancelled"])
    done, cancelled = store.receive("q", limit=2)
    store.cancel(cancelled.id)
    inside("acknowledge", done.receipt)
    inside("ack", done.receipt)
    inside("ack", cancelled.id, status=4)
    inside("ack", 99, status=3)
    inside("ack", "--ack-id", "nobody", status=3)
    inside("ack", 99, "--ack-id", "nobody", "--missing-ok")


def test_an_old_receipt_changes_nothing(reliq, inside):
    store = reliq.store
    store.enqueue("q", "x", interval=0)
    old = inside("receive", "q", "--lease", "1ms", "--body-to", "got").out.strip()
    assert not old.isdigit()
    wait_until(lambda: store.receive("q"))
    before = store.get(1)
    for arguments in (["ack", old], ["nack", old], ["extend", old, "1h"]):
        inside(*arguments, status=4)
    assert store.get(1) == before
    assert before.redelivered


def test_nack_and_extend(reliq, inside):
    store = reliq.store
    store.enqueue_many("q", ["a", "b", "c", "d"], retries=1)
    store.enqueue("q", "last", retries=0)
    store.enqueue("q", "once", delivery="at-most-once")
    later, dead, snoozed, kept, last, once = store.receive("q", limit=6)

    def hours_until_due(message):
        return round((store.get(message.id).due_at - message.created_at).total_seconds() / 3600)

    inside("nack", later.receipt, "--fault", "{urn:billing}Busy", "--after", "2h")
    inside("nack", "--ack-id", dead.ack_id, "--dead")
    inside("nack", snoozed.receipt, "--snooze", "3h")
    inside("extend", kept.receipt, "4h")
    assert "no retries are left" in inside("nack", last.receipt).err
    inside("nack", once.receipt, "--snooze", "1s", status=4)
    assert [hours_until_due(each) for each in (later, snoozed, kept)] == [2, 3, 4]
    assert [(store.get(i).state, store.get(i).fault) for i in range(1, 7)] == [
        ("scheduled", "{urn:billing}Busy"),
        ("dead", "nack"),
        ("scheduled", None),
        ("running", None),
        ("dead", "nack"),
        ("running", None),
    ]


def test_a_receive_that_waits_gets_a_new_stores_first_message(reliq):
    waiting = reliq.start("receive", "q", "--wait", "forever", "--raw", "--ack")
    wait_until(lambda: os.path.exists(reliq.location))
    reliq.store.enqueue("q", "first")
    assert waiting.communicate() == (b"first", b"")
    assert reliq.store.get(1).state == "done"
    reliq("receive", "q", "--wait", "50ms", status=3)


@pytest.mark.parametrize("form", ["--ack", "--ack --raw", "--ack --body-to got", "-n 2"])
def test_a_closed_stdout_loses_nothing_and_spends_no_retry(reliq, form):
    reliq.store.enqueue_many("q", ["a", "b"], retries=0)
    done = reliq.shell(f"reliq receive q {form} >&-", status=1)
    assert len(done.err.splitlines()) == 1
    assert [message.body for message in reliq.store.receive("q", limit=2)] == [b"a", b"b"]


def test_a_broken_pipe_acknowledges_only_what_was_written(reliq):
    store = reliq.store
    store.enqueue_many("q", ["small", "x" * (2 << 20), "behind"])
    receiver = reliq.start("receive", "q", "-n", 3, "--ack")
    assert json.loads(receiver.stdout.readline())["body"] == "small"
    receiver.stdout.close()
    assert receiver.wait() == 1
    assert [store.get(i).state for i in (1, 2, 3)] == ["done", "ready", "ready"]
    assert store.get(3).attempts == 0


def test_a_reader_that_leaves_halfway_through_a_body_is_noticed_without_buffering(reliq):
    reliq.store.enqueue("q", bytes(2 << 20))
    receiver = reliq.start("receive", "q", "--raw", "--ack", env={"PYTHONUNBUFFERED": "1"})
    receiver.stdout.read(1)
    receiver.stdout.close()
    assert receiver.wait() == 1
    assert reliq.store.get(1).state == "ready"


def test_a_failed_write_dooms_the_transaction(reliq_on_each):
    reliq = reliq_on_each
    reliq.store.enqueue("q", "x")
    tx = reliq.store.transaction().id
    reliq.shell(f"reliq receive q --raw --tx {tx} >&-", status=1)
    assert "could not be written" in reliq("commit", tx, status=5).err
    assert reliq.store.get(1).state == "ready"
