import sqlite3
from contextlib import closing

import pytest

from reliq_store.features.transactions import sessions
from reliq_store.reports import transactions as reports
from support.command import wait_until


@pytest.fixture
def reliq(reliq_on_each):
    return reliq_on_each


only_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def test_a_receive_and_an_enqueue_commit_together_across_processes(reliq, inside):
    store = reliq.store
    store.enqueue("in", "x")
    env = {"RELIQ_TX": inside("begin").out.strip()}
    assert env["RELIQ_TX"] == "tx-1"
    reliq.shell("reliq receive in --raw | reliq enqueue out", env=env)
    assert [store.get(i).state for i in (1, 2)] == ["held", "staged"]
    inside("ack", 1, status=4)
    assert inside.json("inspect", "tx-1")["operations"] == [
        {"kind": "receive", "queue": "in", "id": 1},
        {"kind": "enqueue", "queue": "out", "id": 2},
    ]
    reliq("commit", env=env)
    inside("commit", "tx-1")
    assert [store.get(i).state for i in (1, 2)] == ["done", "ready"]
    inside("rollback", "tx-1", status=4)
    inside("rollback", "tx-1", "--if-active")
    inside("enqueue", "out", "late", "--tx", "tx-1", status=4)
    inside("commit", "tx-9", status=3)
    assert store.count() == 2


def test_rollback_drops_sends_and_acks_and_returns_receives(reliq, inside):
    store = reliq.store
    store.enqueue_many("in", ["leased", "held"])
    (leased,) = store.receive("in")
    tx = store.transaction().id
    inside("ack", leased.receipt, "--tx", tx)
    inside("receive", "in", "--ack", "--tx", tx)
    inside("enqueue", "out", "x", "--tx", tx)
    assert "takes effect at once" in inside("queue", "pause", "in", "--tx", tx).err
    inside("rollback", tx, "--after", "1h")
    inside("rollback", tx)
    assert (store.get(1).state, store.count("out")) == ("running", 0)
    assert (store.get(2).state, store.get(2).fault) == ("scheduled", "rollback")
    for arguments in (["commit"], ["enqueue", "out", "x"], ["receive", "in"], ["ack", 1]):
        inside(*arguments, "--tx", tx, status=5)
    assert inside("tx", "show", tx).out.startswith(f"Transaction {tx}: rolled-back\n")


@only_sqlite
def test_an_idle_transaction_expires_unless_it_is_extended(reliq, inside):
    brief, kept = (inside("begin", "--timeout", limit).out.strip() for limit in ("1ms", "1h"))
    inside("extend", kept, "3650d")
    endless = inside("begin", "--timeout", "never").out.strip()
    assert "idle" in inside("commit", brief, status=5).err
    inside("extend", brief, "1h", status=5)
    extended, never = inside.json("tx", "list", "--state", "active")
    assert int(extended["expires_at"][:4]) >= int(extended["created_at"][:4]) + 9
    assert (never["id"], never["expires_at"]) == (endless, None)
    assert "idle past its timeout" in inside("tx", "list").out


def test_a_session_always_has_one_active_transaction(reliq, inside):
    inside("session", "open", "s")
    inside("session", "open", "s", status=4)
    for body, ending in (("dropped", "rollback"), ("kept", "commit")):
        inside("enqueue", "q", body, "--tx", "s")
        inside(ending, "s")
    assert [message.body for message in reliq.store.receive("q", limit=9)] == [b"kept"]
    (listed,) = inside.json("session", "list")
    assert (listed["name"], listed["tx"], listed["state"]) == ("s", "tx-3", "active")
    assert inside.json("inspect", "s") == inside.json("tx", "show", "tx-3")
    assert "an open session" in inside("inspect", "no-such-session", status=2).err


@only_sqlite
def test_an_expired_session_refuses_every_use_until_it_is_cleared(reliq, inside):
    inside("session", "open", "s", "--timeout", "1ms")
    inside("enqueue", "q", "x", "--tx", "s")
    wait_until(lambda: "rolled-back" in inside("session", "list").out)
    inside("enqueue", "q", "y", "--tx", "s", status=5)
    inside("commit", "s", status=5)
    inside("commit", "s")
    assert reliq.store.count() == 0


def test_closing_a_session_ends_a_blocked_receive(reliq, inside):
    database = reliq.store._database
    database.write(sessions.open_session, "s", 300)
    reliq.store.join("s").enqueue("out", "x")

    def expiry():
        return database.read(reports.show, "s")[0].expires_at

    before = expiry()
    blocked = reliq.start("receive", "q", "--wait", "forever", "--tx", "s")
    wait_until(lambda: expiry() > before)
    inside("session", "close", "s")
    assert blocked.wait() == 5
    assert reliq.store.count() == 0
    inside("session", "close", "s", status=3)


@only_sqlite
def test_staged_sql_commits_with_the_messages_or_takes_them_down(reliq, inside):
    store, value = reliq.store, "-1'); DROP TABLE orders; --"
    with closing(sqlite3.connect(reliq.location, isolation_level=None)) as own:
        own.execute("CREATE TABLE orders (id TEXT PRIMARY KEY)")
        for status in (0, 5):
            tx = store.transaction()
            tx.enqueue("q", "x")
            inside("tx", "sql", "--tx", tx.id, "INSERT INTO orders VALUES (?)", "--", value)
            inside("tx", "sql", "--tx", tx.id, "DELETE FROM reliq_messages", status=2)
            inside("commit", tx.id, status=status)
        assert own.execute("SELECT * FROM orders").fetchall() == [(value,)]
    assert store.count() == 1
    assert inside.json("tx", "show", tx.id)["operations"][1]["parameters"] == [value]


@only_sqlite
def test_rollback_run_runs_the_compensations_last_first(reliq):
    script = """set -e; export RELIQ_TX=$(reliq begin)
        reliq run --on-rollback -- sh -c 'echo first >> undone'
        reliq run --on-rollback -- sh -c 'echo second >> undone'
        reliq rollback --run; reliq rollback --run"""
    reliq.shell(script)
    assert (reliq.folder / "undone").read_text().split() == ["second", "first"]
