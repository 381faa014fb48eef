"""Rows that an application inserts on its own connection become messages, exactly once."""

import json
import select
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_store import InvalidInput, Store, Unavailable
from reliq_store.admin.doctor import invariants
from reliq_store.features.outbox import outbox
from reliq_store.model import limits
from reliq_store.queue import queues
from reliq_store.reports import status
from support import application
from support.application import insert
from support.contents import exported, imported

on_postgres = pytest.mark.parametrize("location", ["postgres"], indirect=True)
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


@pytest.fixture
def app(store, location):
    with closing(application.connect(location)) as connection:
        yield connection
    assert store._database.read(invariants.breaches) == []


def commit_rows(app, *rows):
    for row in rows:
        insert(app, **row)
    app.commit()


def take(store, queue="q"):
    return [message.body for message in store.receive(queue, limit=10_000)]


def test_every_column_reaches_the_message(store, app):
    labels = {"key": "k", "group_name": "g", "headers": '{"to": "é"}', "priority": -3}
    commit_rows(
        app,
        {"queue": "q", "body": "é", **labels},
        {"queue": "q", "body": "a duplicate", "key": "k"},
        {"queue": "q", "body_bytes": bytes(range(256))},
        {"queue": "q", "body": "later", "delay": 3600.5},
    )
    binary, text = store.receive("q", limit=9)
    assert binary.body == bytes(range(256))
    assert (text.body, text.key, text.group) == ("é".encode(), "k", "g")
    assert (text.headers, text.priority) == ({"to": "é"}, -3)
    (later,) = store.list("q", state="scheduled")
    assert 3500 < (later.due_at - later.created_at).total_seconds() <= 3600.5
    assert (store.count(), store.status().outbox) == (3, 0)


def test_a_delay_counts_from_the_insert(rig, app):
    commit_rows(app, {"queue": "q", "body": "x", "delay": 60, "created_at": rig.now})
    rig.elapse(45)
    assert rig.due_in(1) == 15


def test_rows_beyond_a_batch_keep_their_order(store, app):
    mixed = [{"queue": "q", "body": str(n), "headers": f'{{"n": "{n}"}}'} for n in range(300)]
    commit_rows(app, *mixed, *({"queue": "q", "body": str(n)} for n in range(300, 2600)))
    commit_rows(app, {"queue": "behind", "body": "found"})
    assert take(store, "behind") == [b"found"]
    assert [int(body) for body in take(store)] == list(range(2600))


def test_reading_takes_no_rows_and_waiting_takes_them_first(store, app):
    commit_rows(app, {"queue": "q", "body": "x"}, {"queue": "other", "body": "y"})
    assert (store.count(), store.status().outbox, store.status("q").outbox) == (0, 2, 1)
    with pytest.raises(Unavailable):
        store.wait(queue="q", timeout=0)
    assert (store.count(), store.status().outbox) == (2, 0)


@pytest.mark.parametrize(
    ("row", "queue", "cause"),
    [
        ({"queue": None}, outbox.NO_QUEUE, "names no queue"),
        ({"queue": "a\nb"}, outbox.NO_QUEUE, "not printable"),
        ({"queue": "map/x"}, outbox.NO_QUEUE, "belongs to reliq map"),
        ({"body_bytes": b"too"}, "q", "both body and body_bytes"),
        ({"key": ""}, "q", "the key must be text"),
        ({"group_name": "g" * 2000}, "q", "longer than 1024"),
        ({"headers": "{oops"}, "q", "not JSON"),
        ({"headers": "[" * 100_000}, "q", "not JSON"),
        ({"headers": '{"n": 1}'}, "q", "must be UTF-8 text"),
        ({"headers": '{"retryAckId": "taken"}'}, "q", "in use"),
        ({"priority": 2**40}, "q", "priority: "),
        ({"delay": -1}, "q", "delay: "),
    ],
)
def test_an_invalid_row_dies_with_its_reason_and_blocks_nothing(store, app, row, queue, cause):
    store._database.write(queues.create_owned, "map/x", "map", {})
    store.enqueue("acks", "", ack_id="taken")
    good = {"queue": "q", "body": "good"}
    commit_rows(app, good, {"queue": "q", "body": "bad"} | row, good)
    assert take(store) == [b"good", b"good"]
    (dead,) = store.list(state="dead")
    assert (dead.queue, dead.fault, dead.body) == (queue, "outbox", b"bad")
    assert cause in store._database.read(lambda view: view.message(dead.id)).reason
    assert {n for n in row if row[n] is not None} <= set(json.loads(dead.headers["reliq-outbox"]))


def test_invalid_rows_are_told_apart_by_their_reasons(store, app):
    commit_rows(app, {"queue": "q"}, {"queue": "q"}, {"queue": "q", "body": "x", "headers": "{"})
    assert take(store) == []
    (fault,) = store._database.read(status.look).faults
    commonest, other = fault.errors
    assert commonest.error == "its outbox row is not valid: it has neither body nor body_bytes"
    assert "headers is not JSON" in other.error
    assert store.count(error=commonest.error) == commonest.messages == 2


@pytest.mark.parametrize("excess", [1, 2 << 20])
def test_a_body_over_the_limit_dies_cut(store, app, excess):
    rows = [{"queue": "q", "body": body} for body in ("x" * (limits.BODY_BYTES + excess), "good")]
    commit_rows(app, *rows)
    assert take(store) == [b"good"]
    assert (store.get(1).fault, len(store.get(1).body)) == ("outbox", limits.BODY_BYTES)


@on_sqlite
def test_text_that_is_not_utf8_is_a_body_but_not_a_name(store, app):
    bad = "CAST(x'ff00fe' AS TEXT)"
    app.execute(f"INSERT INTO reliq_outbox (queue, body) VALUES ({bad}, 'x'), ('q', {bad})")
    app.commit()
    assert store.status().outbox == 2
    assert take(store) == [b"\xff\0\xfe"]
    assert store.count(outbox.NO_QUEUE, state="dead") == 1


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
INTEGERS = st.integers(-(2**63), 2**63 - 1) | st.integers(0, 9)
HEADERS = st.dictionaries(
    st.sampled_from(["retryRetries", "retryAckInterval", "retryAckId"]) | TEXT, TEXT | st.just("5")
)
TYPED = {
    "body_bytes": st.binary(max_size=8),
    "group_name": TEXT,
    "headers": TEXT | HEADERS.map(json.dumps),
    "priority": INTEGERS,
    "delay": st.floats(),
    "created_at": INTEGERS,
}
ANYTHING = (
    st.none() | st.binary(max_size=8) | INTEGERS | st.floats() | st.sampled_from(["5m", "\0"])
)


def test_any_row_becomes_one_message_whether_or_not_it_is_exported(store, app, location, tmp_path):
    loose = st.nothing() if "://" in location else ANYTHING
    required = {"queue": st.just("q") | TEXT | loose, "body": TEXT | loose}
    optional = {name: values | loose for name, values in TYPED.items()}
    drawn = []

    @settings(max_examples=200)
    @given(st.fixed_dictionaries(required, optional=optional))
    def draw(row):
        drawn.append(row)
        insert(app, **row)

    def outcomes(of):
        of.wait(queue="none of them")
        assert of._database.read(invariants.breaches) == []
        return [(message.body, message.fault) for message in of.list()]

    draw()
    app.commit()
    assert store.status().outbox == len(drawn)
    imported(str(tmp_path / "twin.db"), exported(store._database))
    found = outcomes(store)
    assert len(found) == len(drawn)
    assert {fault for _, fault in found} == {None, "outbox"}
    with Store.open(tmp_path / "twin.db") as twin:
        assert sorted(outcomes(twin), key=repr) == sorted(found, key=repr)


@on_sqlite
def test_odd_rows_move_to_postgres_and_new_ones_follow_them(store, app, postgres_url):
    commit_rows(app, {"queue": "q", "body": "a\0"}, {"queue": "q", "body": "b", "priority": "high"})
    imported(postgres_url, exported(store._database))
    with Store.open(postgres_url) as moved, closing(application.connect(postgres_url)) as other:
        commit_rows(other, {"queue": "q", "body": "c"})
        assert take(moved) == [b"a\0", b"c"]
        (dead,) = moved.list(state="dead")
        assert "high" in dead.headers["reliq-outbox"]


def test_a_trigger_works_under_a_staged_statement(store, app):
    application.create_tables(app)
    with store.transaction() as tx:
        tx.sql("INSERT INTO orders VALUES ('staged', 'trigger')")
        with pytest.raises(InvalidInput):
            tx.sql("DELETE FROM reliq_outbox")
    assert take(store, "orders") == [b"staged"]


@on_postgres
def test_a_row_that_commits_after_a_later_one_is_not_missed(store, app, location):
    insert(app, queue="q", body="first id, last commit")
    with closing(application.connect(location)) as other:
        commit_rows(other, {"queue": "q", "body": "last id"})
    assert take(store) == [b"last id"]
    app.commit()
    assert take(store) == [b"first id, last commit"]


@on_postgres
def test_a_second_collector_leaves_the_rows_to_the_first(store, app, location):
    commit_rows(app, {"queue": "q", "body": "1"})

    def collect_slowly(change):
        outbox.on_due(change)
        commit_rows(app, {"queue": "q", "body": "2"})
        assert pool.submit(take, other).result() == []

    with Store.open(location) as other, ThreadPoolExecutor() as pool:
        store._database.write(collect_slowly)
        assert take(other) == [b"1", b"2"]


@on_postgres
@pytest.mark.direct("it logs in as another role, and a pooler gets no LISTEN")
def test_a_role_that_may_only_insert_enqueues_and_notifies(store, app, location):
    (schema,) = app.execute("SELECT current_schema()").fetchone()
    role = f"shop_{schema}"
    app.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'shop'")
    app.execute(f"GRANT USAGE ON SCHEMA {schema} TO {role}; GRANT INSERT ON reliq_outbox TO {role}")
    app.commit()
    login = {"user": role, "password": "shop", "options": "-csearch_path=public"}
    with (
        psycopg.connect(location, **login) as shop,
        closing(store._database.backend.notifier()) as notifier,
    ):
        while notifier.fileno() is None or select.select([notifier.fileno()], [], [], 0.1)[0]:
            notifier.clear()
        insert(shop, f"{schema}.reliq_outbox", queue="q", body="by SQL")
        store.enqueue("q", "by the library", connection=shop)
        shop.commit()
        assert select.select([notifier.fileno()], [], [], 30)[0]
        assert notifier.clear()
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            shop.execute(f"SELECT * FROM {schema}.reliq_outbox")
    assert take(store) == [b"by SQL", b"by the library"]


def test_enqueue_on_a_connection_follows_its_transaction(store, app):
    assert store.enqueue("q", "undone", connection=app) is None
    app.rollback()
    labels = {"key": "k", "group": "g", "headers": {"a": "b"}, "priority": 2}
    store.enqueue("q", b"\xff", connection=app, **labels)
    store.enqueue("q", "later", connection=app, delay="1h")
    assert store.status().outbox == 0
    app.commit()
    (message,) = store.receive("q", limit=9)
    assert {name: getattr(message, name) for name in labels} == labels
    assert (message.body, store.count(state="scheduled")) == (b"\xff", 1)


@pytest.mark.parametrize(
    "options", [{"retries": 3}, {"ack_id": "a"}, {"at": "2040-01-01"}, {"key": ""}, {"delay": "x"}]
)
def test_enqueue_on_a_connection_refuses_what_the_outbox_cannot_hold(store, app, options):
    with pytest.raises(InvalidInput):
        store.enqueue("q", "x", connection=app, **options)
    app.commit()
    assert store.status().outbox == 0


def test_enqueue_refuses_a_connection_that_leads_elsewhere(store, app, tmp_path):
    Store.open(tmp_path / "other.db").close()
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        for connection in (other, "a URL"):
            with pytest.raises(InvalidInput):
                store.enqueue("q", "x", connection=connection)
    with store.transaction() as tx, pytest.raises(InvalidInput):
        tx.enqueue("q", "x", connection=app)
