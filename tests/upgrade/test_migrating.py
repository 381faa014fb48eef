"""What commands do with a store that an older release left."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, nullcontext
from pathlib import Path

import psycopg
import pytest

from reliq_store import ReliqError, Store, Unavailable
from reliq_store.model.rows import pid_space, this_host
from reliq_store.opening import open_database
from reliq_store.storage import migrations
from reliq_store.storage.backend import FORMAT
from reliq_store.storage.sqlite import backend
from support.command import BIN, wait_until
from support.contents import imported
from support.disk import small_disk
from support.samples import SAMPLES, format_of, outside, restore, snapshot

READS = [
    ("status",),
    ("list",),
    ("inspect", 1),
    ("output", 5),
    ("wait", 5),
    ("log",),
    ("doctor",),
    ("config",),
    ("export",),
    ("query", "SELECT count(*) FROM reliq_view_messages"),
    ("queue", "show", "mail"),
    ("schedule", "list"),
    ("tx", "show", "tx-1"),
    ("cancel", 1, "--dry-run"),
    ("prune", "--all", "--dry-run"),
]
WRITES = [
    ("migrate",),
    ("enqueue", "q", "x", "--tx", "tx-1", "--retries", 1),
    ("receive", "mail"),
    ("commit", "tx-1"),
    ("cancel", 1),
    ("move", 1, "--to", "elsewhere"),
    ("prune", "--all"),
    ("worker", "nothing", "--drain"),
    ("schedule", "set", "tick", "@daily"),
]
NO_PID = 2**22 + 1  # past any system's highest
ANOTHER_HOST = "ci@another-host:7"


@pytest.fixture
def old(location):
    restore(location)
    return location


def run_as(location, actor, seconds=60, handler="'./work'"):
    """As a claim by an older release leaves message 3."""
    until = int((time.time() + seconds) * 1e6)
    columns = f"state = 'running', token = 1, attempts = 1, handler = {handler}, actor = '{actor}'"
    times = f"started_at = created_at, due_at = {until}"
    outside(location, f"UPDATE reliq_messages SET {columns}, {times} WHERE id = 3")


@pytest.mark.parametrize("words", WRITES, ids=lambda words: words[0])
def test_the_first_write_migrates_and_says_so_once(old, inside, words):
    assert inside(*words, "--db", old).err.count(f"now has format {FORMAT}") == 1
    assert "format" not in inside("enqueue", "q", "x", "--db", old).err
    assert inside("log", "--db", old).out.count(f"format {FORMAT}") == 1
    assert inside.json("migrate", "--db", old) == {"format": FORMAT, "migrated": False}


@pytest.mark.parametrize(
    "write",
    [
        lambda store: store.cancel(1),
        lambda store: store.prune(5),
        lambda store: store.once("task", lambda last: None),
    ],
    ids=["cancel", "prune", "once"],
)
def test_from_python_a_write_that_reads_first_migrates_too(postgres_url, caplog, write):
    restore(postgres_url)
    with Store.open(postgres_url) as store:
        assert format_of(postgres_url) == 2
        write(store)
    (warning,) = caplog.messages
    assert f"now has format {FORMAT}" in warning


def test_a_new_store_says_nothing_and_migrate_makes_none(reliq, inside):
    assert "no store" in inside("migrate").err
    assert not os.path.exists(reliq.location)
    assert inside("enqueue", "q", "x").err == ""
    assert "upgrade" not in inside("log").out


def test_reads_of_a_file_give_what_they_will_after_the_migration(reliq, inside):
    restore(reliq.location)
    before = Path(reliq.location).read_bytes()
    for words in READS:
        inside(*words)
    inside("backup", "copy.db")
    listed = inside.json("list", "--state", "dead")
    assert Path(reliq.location).read_bytes() == before
    assert snapshot(str(reliq.folder / "copy.db")) == snapshot(reliq.location)
    inside("migrate")
    assert inside.json("list", "--state", "dead") == listed


def test_status_sees_an_older_store_and_its_worker(reliq, inside):
    restore(reliq.location)
    until = int((time.time() + 60) * 1e6)
    worker = f"1, '{ANOTHER_HOST}', 'another-host', 7, '[]', 4, 1, {until}, 2, NULL"
    outside(reliq.location, f"INSERT INTO reliq_workers VALUES ({worker})")
    assert "store_exists 1" in inside("status", "--format", "prometheus").out
    assert [worker["actor"] for worker in inside.json("status")["workers"]] == [ANOTHER_HOST]


def test_a_copy_that_was_costly_serves_for_a_while(reliq, monkeypatch):
    monkeypatch.setattr(backend, "_CHEAP_COPY_SECONDS", 0)
    monkeypatch.setattr(backend, "_COPY_LIFETIMES", 100_000)
    restore(reliq.location)
    assert reliq.store.get(3).state == "ready"
    outside(reliq.location, "UPDATE reliq_messages SET state = 'done' WHERE id = 3")
    assert reliq.store.get(3).state == "ready"
    monkeypatch.setattr(time, "monotonic", lambda: float("inf"))
    assert reliq.store.get(3).state == "done"


def test_reads_of_a_server_name_the_way_on(postgres_url, inside):
    restore(postgres_url)
    for words in READS:
        done = inside(*words, "--db", postgres_url, status=1)
        assert "reliq migrate" in done.err + done.out
    assert format_of(postgres_url) == 2


def test_a_reader_follows_an_older_writer_and_then_the_migration(reliq):
    restore(reliq.location)
    follower = reliq.start("log", "--follow", "--json")
    follower.stdout.readline()
    entry = "INTO reliq_journal (at, actor, event, detail) VALUES (1, 'a', 'pause', 'by 0.2')"
    assert reliq.store.get(3).state == "ready"
    outside(
        reliq.location, "UPDATE reliq_messages SET state = 'done' WHERE id = 3", f"INSERT {entry}"
    )
    assert reliq.store.get(3).state == "done"
    wait_until(lambda: b"by 0.2" in follower.stdout.readline())
    assert format_of(reliq.location) == 2
    reliq("enqueue", "q", "x")
    assert b"upgrade" in follower.stdout.readline()
    assert b"enqueue" in follower.stdout.readline()
    assert reliq.store.count("q") == 1


@pytest.mark.parametrize("source", ["store", "export"])
def test_half_finished_work_goes_on(reliq_on_each, source):
    reliq, folder = reliq_on_each, reliq_on_each.folder
    if source == "store":
        restore(reliq.location)
    else:
        imported(reliq.location, (SAMPLES / "half-done-2.jsonl").read_bytes())
    env = {"BIN": str(BIN), "WORK": str(folder)}
    (folder / "ready").touch()
    reliq("commit", "tx-1")
    reliq("enqueue", "approvals", "yes")
    reliq("worker", "--drain", "-j", 1, env=env)
    notes = (folder / "notes").read_text().splitlines()
    assert [note for note in notes if "undid" in note] == ["undid two", "undid one"]
    assert {note for note in notes if "undid" not in note} == {
        *("yes v1", "ticked", "mail staged", "mail from the outbox")
    }
    script = 'test "$0" = a && echo "$0 by 0.2" ||\n    { test -e "$WORK/ready" && echo "$0 now"; }'
    mapped = reliq(
        *("map", "--name", "letters", "-k", "--", "sh", "-c", script),
        input="a\nb\n",
        env=env,
        cwd="/",
    )
    assert mapped.out == "a by 0.2\nb now\n"
    assert "skipped 1 item" in mapped.err


def test_it_waits_for_an_older_process_at_work(old):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        run_as(old, actor := f"me@{this_host()}:{process.pid}")
        before = snapshot(old)
        with open_database(old) as database, pytest.raises(Unavailable, match=actor):
            database.migrate(0.1)
        assert snapshot(old) == before
        with open_database(old) as database, pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "sleep", lambda _: process.communicate())
            assert database.migrate()


@pytest.mark.parametrize(
    ("seconds", "handler", "waits"), [(60, "'x'", True), (-1, "'x'", False), (60, "NULL", False)]
)
def test_a_process_on_another_host_is_judged_by_its_lease(old, seconds, handler, waits):
    run_as(old, ANOTHER_HOST, seconds, handler)
    with open_database(old) as database:
        if waits:
            with pytest.raises(Unavailable, match=ANOTHER_HOST):
                database.migrate(0)
        else:
            assert database.migrate(0)


@pytest.mark.parametrize(
    "holder",
    [
        "reliq_callers VALUES (1, 'q', NULL, 1, '{actor}', 7, '', {until})",
        """reliq_transactions (state, owner, actor, operations, created_at, expires_at)
           VALUES ('active', 1, '{actor}', 0, 1, {until})""",
        """reliq_tasks VALUES ('t', NULL, NULL, 1, 1, {until}, NULL);
           INSERT INTO reliq_task_runs (task, run, actor, started_at, outcome)
           VALUES ('t', 1, '{actor}', 1, 'running')""",
    ],
    ids=["map", "atomic", "once"],
)
def test_it_waits_for_every_kind_of_work(tmp_path, holder):
    restore(path := str(tmp_path / "reliq.db"))
    rows = holder.format(actor=ANOTHER_HOST, until=int((time.time() + 60) * 1e6))
    outside(path, *f"INSERT INTO {rows}".split(";"))
    with open_database(path) as database, pytest.raises(Unavailable, match=ANOTHER_HOST):
        database.migrate(0)


@pytest.mark.parametrize(
    ("seconds", "space", "waits"),
    [(20, None, True), (60, None, False), (20, pid_space(), False), (60, "a container", True)],
    ids=["short lease", "long lease", "known to be gone", "known to be hidden"],
)
def test_a_missing_pid_may_be_that_of_a_container(tmp_path, seconds, space, waits):
    restore(path := str(tmp_path / "reliq.db"))
    run_as(path, actor := f"me@{this_host()}:{NO_PID}", seconds)
    if space:
        caller = f"""1, 'q', NULL, 1, '{actor}', {NO_PID}, '{space}', 0"""
        outside(path, f"INSERT INTO reliq_callers VALUES ({caller})")
    outcome = pytest.raises(Unavailable, match=actor) if waits else nullcontext()
    with open_database(path) as database, outcome:
        assert database.migrate(0)


def test_a_view_that_stops_it_on_a_server_is_named(postgres_url, inside):
    restore(postgres_url)
    outside(postgres_url, "CREATE VIEW fleet AS SELECT * FROM reliq_workers")
    (line,) = inside("migrate", "--db", postgres_url, status=1).err.splitlines()
    assert "view fleet depends on" in line
    assert format_of(postgres_url) == 2


def test_an_idle_worker_holds_it_up_only_on_a_server(old):
    until = int((time.time() + 60) * 1e6)
    worker = f"1, '{ANOTHER_HOST}', 'another-host', 7, '[]', 1, 1, {until}, 2, NULL"
    outside(old, f"INSERT INTO reliq_workers VALUES ({worker})")
    with Store.open(old) as store:
        if "://" in old:
            with pytest.raises(Unavailable, match=ANOTHER_HOST):
                store._database.migrate(0)
        else:
            assert store._database.migrate(0)
            assert store.status().workers == []


@pytest.mark.parametrize("sample", [None, "format-1"])
def test_ten_commands_that_race_all_succeed(reliq_on_each, sample):
    if sample:
        restore(reliq_on_each.location, sample)
    racers = [reliq_on_each.start("enqueue", "q", stdin=subprocess.PIPE) for _ in range(10)]
    for racer in racers:
        racer.stdin.write(b"body")
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait() for racer in racers] == [0] * 10
    assert len(b"".join(racer.stderr.read() for racer in racers).splitlines()) == bool(sample)
    assert reliq_on_each.store.count("q") == 10


@pytest.mark.slow
@pytest.mark.parametrize("sample", [None, "format-1"])
def test_a_killed_migration_leaves_a_file_as_it_was(tmp_path, sample):
    if sample:
        restore(str(tmp_path / "reliq.db"), sample)
    argv = [sys.executable, "-m", "support.killed_migration", tmp_path / "reliq.db"]
    done = subprocess.run(argv, capture_output=True, cwd=SAMPLES.parent)
    assert done.returncode == 0, done.stderr.decode()
    assert int(done.stdout) > len(migrations.scripts("sqlite")[FORMAT])


def test_a_killed_migration_leaves_a_server_as_it_was(postgres_url, monkeypatch):
    restore(postgres_url, "format-1")
    before, scripts = snapshot(postgres_url), migrations.scripts("postgres")
    killing = [*scripts[FORMAT], "SELECT pg_terminate_backend(pg_backend_pid())"]
    with open_database(postgres_url) as database:
        with monkeypatch.context() as patch:
            patch.setitem(scripts, FORMAT, killing)
            with pytest.raises(ReliqError):
                database.migrate(0)
        assert snapshot(postgres_url) == before
        assert database.migrate()


def test_a_migration_that_fills_the_disk_leaves_the_store_as_it_was(reliq):
    with small_disk(reliq.folder / "disk") as disk:
        restore(source := str(reliq.folder / "source.db"))
        many = (
            "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 99000) SELECT 'q' || i FROM n"
        )
        outside(source, f"INSERT INTO reliq_queues (name) {many}")
        (disk.from_outside / "reliq.db").write_bytes(before := Path(source).read_bytes())
        argv = [BIN / "reliq", "migrate", "--db", disk.folder / "reliq.db"]
        (disk.from_outside / "room").write_bytes(bytes(1 << 20))
        with disk.full():
            (disk.from_outside / "room").unlink()  # enough to begin
            done = subprocess.run(disk.wrap(argv), capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "full" in done.stderr
        assert (disk.from_outside / "reliq.db").read_bytes() == before
        assert b"now has format" in subprocess.run(disk.wrap(argv), capture_output=True).stderr


def test_an_applications_views_and_triggers_are_left_alone(reliq, inside):
    restore(reliq.location)
    outside(
        reliq.location,
        "CREATE TABLE orders (item TEXT, message_id REFERENCES reliq_messages (id))",
        """CREATE TRIGGER announce AFTER INSERT ON orders
           BEGIN INSERT INTO reliq_outbox (queue, body) VALUES ('orders', NEW.item); END""",
        "CREATE VIEW broken AS SELECT * FROM long_gone",
        "CREATE VIEW peek AS SELECT id, queue FROM reliq_messages, reliq_queues",
        "INSERT INTO orders VALUES ('lamp', 1)",
    )
    own = "SELECT sql FROM sqlite_master WHERE name NOT LIKE '%reliq%' ORDER BY name"
    before = outside(reliq.location, own)
    inside("migrate")
    assert outside(reliq.location, own) == before
    outside(reliq.location, "INSERT INTO orders VALUES ('desk', 1)")
    assert [m.body for m in reliq.store.receive("orders", limit=9)] == [b"lamp", b"desk"]


def test_an_applications_indexes_and_triggers_on_reliqs_tables_stay_if_they_can(reliq, caplog):
    restore(reliq.location)
    audit = "AFTER INSERT ON reliq_messages BEGIN INSERT INTO seen VALUES (NEW.{}); END"
    outside(
        reliq.location,
        "CREATE TABLE seen (what)",
        "CREATE INDEX by_fault ON reliq_messages (fault)",
        f"CREATE TRIGGER note_queue {audit.format('queue')}",
        f"CREATE TRIGGER note_lane {audit.format('lane')}",
    )
    reliq.store.enqueue("q", "x")
    assert outside(reliq.location, "SELECT * FROM seen") == [("q",)]
    assert outside(reliq.location, "SELECT 1 FROM reliq_messages INDEXED BY by_fault LIMIT 1")
    assert "the trigger note_lane is dropped" in caplog.messages[0]


def test_values_that_had_a_second_meaning_get_their_own(old):
    of_forgotten_step = "INSERT INTO reliq_maps VALUES ('map/0123456789abcdef-2-1', '[]', 1)"
    outside(old, of_forgotten_step, "INSERT INTO reliq_wakeups VALUES (2)")
    with open_database(old) as database:
        database.migrate()
    orphans = "SELECT queue, succeeded_at FROM reliq_maps WHERE script_id = 0"
    assert outside(old, orphans) == [("map/0123456789abcdef-2-1", None)]
    assert ("undos", 2) in outside(old, "SELECT kind, message_id FROM reliq_chores")
    undos = "SELECT id, undo_of FROM reliq_messages WHERE undo_of IS NOT NULL ORDER BY id"
    assert outside(old, undos) == [(3, 2), (4, 2)]


def test_no_id_is_given_twice(old):
    outside(old, *(f"DELETE FROM reliq_{table}" for table in ("operations", "transactions")))
    outside(old, *(f"DELETE FROM reliq_{table} WHERE id = 7" for table in ("messages", "bodies")))
    with Store.open(old) as store:
        assert (store.enqueue("q", "x"), store.transaction().id) == (8, "tx-2")


def test_an_applications_trigger_and_view_work_on_a_server_too(postgres_url):
    restore(postgres_url)
    outside(
        postgres_url,
        """CREATE TABLE orders (item TEXT);
           CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
               INSERT INTO reliq_outbox (queue, body) VALUES ('orders', NEW.item); RETURN NULL;
           END $$;
           CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION announce();
           CREATE VIEW report AS SELECT * FROM reliq_view_messages WHERE queue = 'orders';
           INSERT INTO orders VALUES ('lamp')""",
    )
    with Store.open(postgres_url) as store:
        store._database.migrate()
        outside(postgres_url, "INSERT INTO orders VALUES ('desk')")
        assert [m.body for m in store.receive("orders", limit=9)] == [b"lamp", b"desk"]
    assert outside(postgres_url, "SELECT count(*) FROM report") == [(2,)]


@pytest.mark.parametrize(("sample", "format_after"), [("format-1", FORMAT), ("half-done-2", 2)])
def test_enqueuing_on_a_connection_migrates_only_a_store_with_no_outbox(
    location, sample, format_after
):
    restore(location, sample)
    connect = psycopg.connect if "://" in location else sqlite3.connect
    with Store.open(location) as store, closing(connect(location)) as app:
        store.enqueue("orders", "lamp", connection=app)
        app.commit()
        assert format_of(location) == format_after
        assert [message.body for message in store.receive("orders")] == [b"lamp"]


def test_a_damaged_page_that_the_migration_would_not_read_still_stops_it(tmp_path, inside):
    path = tmp_path / "old.db"
    restore(str(path))
    with closing(sqlite3.connect(path)) as db:
        ((page,),) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'reliq_bodies'")
    with open(path, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xa5" * 4096)
    before = path.read_bytes()
    assert "is damaged; run reliq doctor" in inside("migrate", "--db", path, status=1).err
    assert path.read_bytes() == before


def test_only_the_map_of_an_implicit_step_is_given_up(location):
    restore(location, "format-2")
    step = "SELECT nonce, message_id, occurrence, position FROM reliq_steps WHERE occurrence > 0"
    nonce, message_id, occurrence, position = outside(location, step)[0]
    implicit, named = f"map/{nonce:016x}-{message_id}-{occurrence}", f"map/{nonce:016x}-2025-10-07"
    key = message_id, position
    outside(
        location,
        f"UPDATE reliq_steps SET kind = 'map' WHERE (message_id, position) = {key}",
        f"INSERT INTO reliq_maps VALUES ('{implicit}', '[]', NULL), ('{named}', '[]', NULL)",
    )
    with open_database(location) as database:
        database.migrate()
    assert outside(location, "SELECT queue FROM reliq_maps WHERE script_id = 0") == [(implicit,)]
