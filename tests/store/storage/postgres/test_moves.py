"""Following a store that is restored or switched over, and finding one in the search path."""

import subprocess
from contextlib import ExitStack, closing

import psycopg
import pytest

from reliq_store import Store, StoreFailure, Unavailable
from reliq_store.model.selectors import Selector
from reliq_store.opening import open_database
from reliq_store.reports import log, wait
from reliq_store.storage.postgres import locks
from support.command import Reliq, wait_until
from support.postgres import PASSWORD, Cluster


@pytest.mark.direct("a pooler gets no LISTEN")
def test_locks_and_notifications_follow_a_restore(database, location, outsider, postgres_cluster):
    (schema,) = outsider.execute("SELECT current_schema()").fetchone()
    programs, url = postgres_cluster.programs, postgres_cluster.url
    with closing(database.backend.notifier()) as notifier:
        dump = subprocess.check_output([programs / "pg_dump", "--clean", "-n", schema, url])
        subprocess.run([programs / "psql", "-1", url], input=dump, check=True, capture_output=True)
        # As a process that opened the store just now takes a lock, and names its channel.
        (oid,) = outsider.execute("SELECT 'reliq_meta'::regclass::oid::int").fetchone()
        with outsider.transaction():
            outsider.execute(f"SELECT pg_advisory_xact_lock({oid}, {locks.number('key k')})")
            with pytest.raises(Unavailable, match="stayed locked"):
                database.commit(lambda change: change.sql.lock(["key k"]), patience=0.05)
        assert notifier.clear()
        wait_until(notifier.clear)
        assert not notifier.clear()
        outsider.execute(f"NOTIFY reliq_{oid}")
        wait_until(notifier.clear)


@pytest.mark.parametrize("is_id_used_again", [False, True])
def test_a_message_that_a_restore_removed_has_not_succeeded(
    store, database, location, outsider, postgres_cluster, is_id_used_again
):
    (schema,) = outsider.execute("SELECT current_schema()").fetchone()
    programs, url = postgres_cluster.programs, postgres_cluster.url
    dump = subprocess.check_output([programs / "pg_dump", "--clean", "-n", schema, url])
    lost = store.enqueue("q", "lost")

    def restore(tally):
        if tally.unfinished:
            psql = [programs / "psql", "-1", url]
            subprocess.run(psql, input=dump, check=True, capture_output=True)
            if is_id_used_again:
                assert store.enqueue("q", "another") == lost
                store.ack(*store.receive("q"))

    assert wait.wait(database, Selector([lost]), None, restore).failed == [(lost, "unknown")]


@pytest.mark.slow
def test_a_follower_on_a_standby_misses_no_commit_that_a_later_one_overtook():
    entry = "INSERT INTO reliq_journal (at, actor, event, task) VALUES (0, 'x', 'enqueue', 'slow')"
    with Cluster() as primary, Store.open(primary.url) as store, ExitStack() as stack:
        standby = stack.enter_context(Cluster(standby_of=primary))
        replica = stack.enter_context(open_database(standby.url, create=False))
        slow = stack.enter_context(psycopg.connect(primary.url))
        slow.execute(entry)
        quick = store.enqueue("q", "x")
        pages = stack.enter_context(closing(log.pages(replica, log.Filter(), follow=True)))
        assert [each.id for each in next(pages)] == [quick]
        slow.commit()
        last = store.enqueue("q", "y")
        later = next(pages)
        later += next(pages) if later[-1].id != last else []
        assert [each.task or each.id for each in later] == ["slow", last]


@pytest.mark.slow
def test_a_worker_follows_a_switchover_and_a_standby_serves_only_reads(tmp_path):
    with Cluster() as old, Cluster(standby_of=old) as new:
        both = old.url.replace(f":{old.port}/", f":{old.port},127.0.0.1:{new.port}/")
        with Reliq(both, tmp_path) as reliq:
            reliq.store.enqueue("q", "first")
            reliq.start("worker", "q", "--handler", "true")
            wait_until(lambda: reliq.store.count(state="done"))
            old.switch_over_to(new)
            assert reliq.store.count() == 1  # on the standby, which a write must then leave
            second = reliq.store.enqueue("q", "second")
            wait_until(lambda: reliq.store.get(second).state == "done")
            with psycopg.connect(new.url, autocommit=True) as primary:
                listeners = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"
                wait_until(lambda: primary.execute(listeners).fetchone())
            assert "read-only" in reliq("--db", old.url, "enqueue", "q", "x", status=75).err
            wait_until(lambda: reliq("--db", old.url, "list", "--count").out == "2\n")
            for command in ("doctor", "status", "log", "export"):
                reliq("--db", old.url, command)


@pytest.mark.direct("PgBouncer refuses options in a URL")
def test_a_read_only_default_is_overridden_unless_the_url_asks_for_read_write(location):
    with Store.open(f"{location}%20-cdefault_transaction_read_only%3Don") as store:
        assert store.enqueue("q", "x") == 1
    with open_database(f"{location}&target_session_attrs=read-write") as database:
        fenced = database.backend.connection
        fenced.execute("SET default_transaction_read_only = on")
        database.write(lambda _: None)
        assert fenced.closed


@pytest.mark.direct("it logs in as another role")
def test_a_role_that_may_not_use_the_schema_is_told_so(store, location, outsider):
    outsider.execute(f"CREATE ROLE stranger LOGIN PASSWORD '{PASSWORD}'")
    for create in (False, True):
        with pytest.raises(StoreFailure, match="grant it USAGE"):
            open_database(location.replace("//reliq:", "//stranger:"), create=create)
