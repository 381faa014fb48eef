"""What the backend itself promises: opening, syncing, waking, and keeping users' SQL in bounds."""

import select
import threading

import psycopg
import pytest

from reliq_store import InvalidInput, RolledBack, Store, StoreFailure, Unavailable
from reliq_store.opening import open_database
from reliq_store.queue.drafts import make_draft, make_envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.reports import log as journal
from reliq_store.storage.postgres import query, user_sql
from support.command import wait_until


def end_reliqs_connections(outsider):
    ours = "FROM pg_stat_activity WHERE application_name = 'reliq'"
    outsider.execute(f"SELECT pg_terminate_backend(pid) {ours}")
    wait_until(lambda: not outsider.execute(f"SELECT 1 {ours}").fetchone())


def test_many_first_users_make_one_store(location, threads):
    together = threading.Barrier(6)

    def first_use(_):
        together.wait()
        with Store.open(location) as store:
            return store.enqueue("new", "body")

    assert sorted(threads.map(first_use, range(6))) == [1, 2, 3, 4, 5, 6]


def test_a_reader_makes_no_store_and_a_newer_format_is_refused(location, outsider):
    with open_database(location, create=False) as database:
        assert not database.backend.exists
    assert outsider.execute("SELECT to_regclass('reliq_meta')").fetchone() == (None,)
    Store.open(location).close()
    outsider.execute("UPDATE reliq_meta SET value = '999' WHERE name = 'format'")
    with pytest.raises(StoreFailure, match=r"format 999.*upgrade reliq"):
        Store.open(location)


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
@pytest.mark.direct("PgBouncer refuses options in a URL")
def test_commits_are_synced_whatever_the_setting(location, given, used):
    with open_database(f"{location}%20-csynchronous_commit%3D{given}") as database:
        assert database.write(lambda change: change.sql.value("SHOW synchronous_commit")) == used


def test_a_read_sees_one_snapshot(store, database, outsider):
    def count_twice(view):
        before = view.sql.value("SELECT count(*) FROM reliq_queues")
        outsider.execute("INSERT INTO reliq_queues (name) VALUES ('new')")
        return view.sql.value("SELECT count(*) FROM reliq_queues") - before

    assert database.read(count_twice) == 0


@pytest.mark.direct("it ends the server's processes by the name of their client")
def test_a_connection_lost_while_idle_goes_unnoticed_and_one_lost_midway_changes_nothing(
    store, database, outsider
):
    end_reliqs_connections(outsider)
    store.enqueue("q", "kept")

    def interrupted(change):
        enqueue(change, make_envelope("q"), [[make_draft("lost")]])
        end_reliqs_connections(outsider)

    with pytest.raises(Unavailable):
        database.write(interrupted)
    assert [message.body for message in store.receive("q", limit=5)] == [b"kept"]


def test_a_wait_for_a_lock_is_bounded(store, database, outsider):
    message_id = store.enqueue("q", "body")
    with outsider.transaction(), database.waiting_at_most(0.05):
        outsider.execute("SELECT 1 FROM reliq_messages FOR UPDATE")
        with pytest.raises(Unavailable, match="stayed locked"):
            store.cancel(message_id)
    store.cancel(message_id)


def test_locks_are_few_however_many_names_and_belong_to_one_store(database, postgres_cluster):
    names = [f"key {n}" for n in range(20_000)]

    # pg_locks covers the whole server, where a process of an earlier test may still be writing.
    names_locks = "locktype = 'advisory' AND mode = 'ExclusiveLock' AND pid = pg_backend_pid()"

    def lock_in_both(change):
        change.sql.lock(names)
        with open_database(postgres_cluster.new_store()) as other:
            other.commit(lambda elsewhere: elsewhere.sql.lock(names), patience=0.05)
        return change.sql.value(f"SELECT count(*) FROM pg_locks WHERE {names_locks}")

    assert 0 < database.write(lock_in_both) <= 256


def test_a_deadlock_is_run_again(location, threads):
    both_hold_one = threading.Barrier(2)
    runs = []

    def lock_in_order(names):
        def work(change):
            runs.append(names)
            change.sql.lock(names[:1])
            if runs.count(names) == 1:
                both_hold_one.wait()
            change.sql.lock(names[1:])
            enqueue(change, make_envelope(names[0]), [[make_draft("body")]])

        with open_database(location) as database:
            database.write(work)

    list(threads.map(lock_in_order, [["a", "b"], ["b", "a"]]))
    with Store.open(location) as store:
        assert (store.count("a"), store.count("b")) == (1, 1)
    assert len(runs) > 2


@pytest.mark.direct("a pooler gets no LISTEN")
def test_the_notifier_hears_others_commits_and_outlives_its_connection(
    store, database, location, outsider
):
    notifier = database.backend.notifier()

    def next_ring():
        assert select.select([notifier.fileno()], [], [], 60)[0]
        return notifier.clear()

    with Store.open(location) as other:
        store.enqueue("q", "its own")
        assert not next_ring()
        other.enqueue("q", "another's")
        assert next_ring()
        end_reliqs_connections(outsider)
        wait_until(notifier.clear)
        wait_until(lambda: not notifier.clear() and notifier.fileno())
        other.enqueue("q", "after the loss")
        assert next_ring()
    notifier.close()


def test_a_follower_gets_an_entry_that_commits_after_a_later_one(store, location):
    store.enqueue("q", "first")
    with open_database(location) as follower, open_database(location) as slow:
        pages = journal.pages(follower, journal.Filter(), follow=True)
        seen = next(pages)

        def overtaken(change):
            enqueue(change, make_envelope("q"), [[make_draft("slow")]])
            change.write_journal()
            store.enqueue("q", "quick")
            seen.extend(next(pages))

        slow.write(overtaken)
        seen += next(pages)
        pages.close()
    assert [entry.id for entry in seen] == [1, 3, 2]


def test_entries_restored_from_another_server_are_old_news(store, database, outsider):
    store.enqueue("q", "body")
    outsider.execute("UPDATE reliq_journal SET xact = '4000000000'")
    backend = database.backend
    assert len(next(journal.pages(database, journal.Filter()))) == 1
    assert backend.read(lambda: backend.journal_since(backend.journal_mark())) == []


def test_only_a_question_mark_outside_quotes_is_a_parameter(store, outsider):
    with store.transaction() as tx:
        tx.sql('CREATE TABLE mine (reliq_id int, "why?" text); -- is it?')
        tx.sql(
            r"""INSERT INTO mine (reliq_id, "why?") /* ? */
                VALUES (?, '?;''%s' || E'\'?' || $$?$$ || $a$ reliq_messages $a$ || ? || ?2)""",
            "7",
            "'; COMMIT",
        )
    expected = "?;'%s'?? reliq_messages '; COMMIT'; COMMIT"
    assert outsider.execute("SELECT * FROM mine").fetchall() == [(7, expected)]


def test_mistaken_statements_are_refused_when_staged(store):
    tx = store.transaction()
    for statement in (
        "COMMIT",
        "/* */ ROLLBACK",
        "SET synchronous_commit = off",
        "SELECT 1",
        "-- nothing",
        "DELETE FROM mine; COMMIT",
        "DELETE FROM mine WHERE id = ?",
        "DELETE FORM mine",
        "INSERT INTO mine VALUES ('open",
        'DELETE FROM "reliq_messages"',
        "WITH gone AS (DELETE FROM Reliq_Bodies) SELECT 1",
        "CREATE TABLE IF NOT EXISTS reliq_mine (id int)",
    ):
        with pytest.raises(InvalidInput):
            tx.sql(statement)
    tx.commit()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("INSERT INTO mine VALUES (1), (1)", "duplicate key"),
        ("INSERT INTO mine SELECT 1 FROM pg_sleep(60)", "took over"),
    ],
)
def test_a_deferred_constraint_or_a_slow_statement_rolls_back(
    store, outsider, monkeypatch, statement, cause
):
    if cause == "took over":
        monkeypatch.setattr(user_sql, "USER_SQL_SECONDS", 0.1)
    outsider.execute("CREATE TABLE mine (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    tx = store.transaction()
    tx.enqueue("q", "body")
    tx.sql(statement)
    with pytest.raises(RolledBack, match=cause):
        tx.commit()
    assert store.count("q") == 0


def test_a_query_reads_and_can_not_write(store, database):
    store.enqueue("q", bytes(range(256)))
    statement = "SELECT body, 1.5 AS n, date '2030-01-07' FROM reliq_view_messages WHERE id = ?"
    names, rows = query.run(database.backend, statement, ["1"])
    assert (names, list(rows)) == (
        ["body", "n", "date"],
        [(bytes(range(256)), 1.5, "2030-01-07")],
    )
    for statement in (
        "DELETE FROM reliq_messages",
        "WITH gone AS (DELETE FROM reliq_messages) SELECT 1",
        "SELECT 1; COMMIT; DELETE FROM reliq_messages",
        "SELECT 1 /* /* */ ' */; COMMIT; DELETE FROM reliq_messages -- '",
        "SELECT nothing",
    ):
        with pytest.raises(InvalidInput):
            query.run(database.backend, statement, [])
    assert store.count("q") == 1


@pytest.mark.direct("it makes a second database")
def test_the_outbox_refuses_another_database_even_in_a_pipeline(store, outsider, location):
    outsider.execute("CREATE DATABASE other")
    elsewhere = location.partition("?")[0].removesuffix("postgres") + "other"
    with psycopg.connect(elsewhere) as app:
        app.execute(f"CREATE SCHEMA {location.rpartition('%3D')[2]}")
    Store.open(elsewhere + "?" + location.partition("?")[2]).close()
    with psycopg.connect(elsewhere) as app, app.pipeline(), pytest.raises(InvalidInput):
        store.enqueue("q", "x", connection=app)
    with psycopg.connect(location) as app, app.pipeline():
        store.enqueue("q", "y", connection=app)
    assert [message.body for message in store.receive("q", limit=9)] == [b"y"]


@pytest.mark.direct("PgBouncer refuses options in a URL")
def test_no_timeout_of_the_servers_ends_a_write_that_locks_the_store(location, outsider):
    names = ["statement_timeout", "idle_in_transaction_session_timeout"]
    names += ["transaction_timeout"] if outsider.info.server_version >= 170000 else []

    def slowly(change):
        change.sql.lock_store()
        change.sql.run("SELECT pg_sleep(1.1)")
        return {change.sql.value("SELECT current_setting(?)", (name,)) for name in names}

    Store.open(location).close()
    with Store.open(location + "".join(f"%20-c{name}%3D1s" for name in names)) as store:
        assert store._database.write(slowly) == {"0"}
