import os
import pty
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from pathlib import Path

from reliq_store import Store
from reliq_store.opening import open_database
from stores.make_sample import fill
from support.command import wait_until
from support.contents import contents, exported, records_of

SAMPLE = (Path(__file__).parents[2] / "stores" / "format-1.jsonl").read_bytes()


def test_a_store_goes_to_postgres_and_back_through_pipes(reliq, postgres_url):
    fill(reliq.store)
    script = """reliq export | reliq --db "$URL" import - &&
                reliq --db "$URL" export | reliq --db back.db import -"""
    done = reliq.shell(script, env={"URL": postgres_url})
    assert done.err.count(f"imported {reliq.store.count()} messages") == 2
    with open_database(reliq.folder / "back.db") as back:
        assert contents(back) == contents(reliq.store._database)
    assert "pg_dump" in reliq("--db", postgres_url, "backup", "copy.db", status=2).err
    assert reliq.json("--db", postgres_url, "prune", "--all", "--vacuum")["messages"] == 5


def test_files_are_exported_and_imported_or_refused(reliq):
    assert "truncated" in reliq("import", "-", input=SAMPLE[:5000], status=2).err
    assert "can't read" in reliq("import", "missing.jsonl", status=2).err
    assert "no store" in reliq("backup", "copy.db", status=1).err
    assert not list(reliq.folder.iterdir())

    reliq("import", "-", input=SAMPLE)
    assert reliq.json("export", "a.jsonl") == {"file": "a.jsonl", "messages": reliq.store.count()}
    assert records_of((reliq.folder / "a.jsonl").read_bytes()) == records_of(SAMPLE)
    assert "not empty" in reliq("import", "a.jsonl", status=4).err


def test_an_export_that_nobody_reads_pins_no_snapshot(reliq):
    reliq.store.enqueue_many("q", [b"x" * 1000] * 3000)
    export = reliq.start("export")
    assert export.stdout.readline().startswith(b'{"type":"reliq-export"')
    reliq.store.enqueue("q", b"later")
    with closing(sqlite3.connect(reliq.location, timeout=1)) as raw:
        assert raw.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)
    assert export.poll() is None
    export.stdout.close()
    assert (export.wait(), export.stderr.read()) == (0, b"")


def test_a_backup_under_write_load_passes_doctor(reliq):
    store = reliq.store
    store.enqueue_many("ballast", [os.urandom(1 << 20)] * 20)
    store.enqueue_many("a", [b"token"] * 10)
    stop, moves = threading.Event(), []

    def shuttle():
        while not stop.is_set():
            with store.transaction() as tx:
                (message,) = tx.receive("a")
                moves.append(tx.enqueue("a", message.body))

    writer = threading.Thread(target=shuttle)
    writer.start()
    try:
        before = wait_until(lambda: len(moves))
        assert "verified" in reliq("backup", "copy.db").err
        assert len(moves) > before
    finally:
        stop.set()
        writer.join()
    reliq("--db", "copy.db", "doctor")
    with Store.open(reliq.folder / "copy.db") as copy:
        assert copy.count("a", state="ready") + copy.count("a", state="held") == 10


def test_prune_reports_what_it_deletes_and_what_it_leaves(reliq):
    store = reliq.store
    ids = store.enqueue_many("q", [os.urandom(1 << 20)] * 4)
    first, second, third = store.receive("q", limit=3)
    store.ack(first, second)
    store.nack(third, dead=True)

    assert "--all" in reliq("prune", status=2).err
    assert reliq("prune", "--all", "--dry-run").out.split() == ["1", "2"]
    reliq("prune", "--vacuum")
    assert store.count() == 4
    refusal = reliq("prune", *ids, status=4).err
    assert "pruned 2 messages" in refusal
    assert "message 3: it is dead" in refusal
    assert "message 4: it is ready" in refusal
    assert reliq.json("prune", "--state", "dead", "--vacuum")["messages"] == 1
    assert os.path.getsize(reliq.location) < 2 << 20


def test_a_long_import_shows_a_bar_on_a_terminal(reliq):
    with Store.open(reliq.folder / "source.db") as source:
        source.enqueue_many("q", [b"x"] * 20_000)
        lines = exported(source._database).splitlines(keepends=True)
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    process = reliq.start(
        "import", "-", stdin=subprocess.PIPE, stderr=terminal, env={"TERM": "xterm"}
    )
    os.close(terminal)
    shown = bytearray()

    def feed_until_shown():
        process.stdin.writelines(lines[:300])
        process.stdin.flush()
        del lines[:300]
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 65536))
        return b"checking records" in shown

    with open(screen, "rb"):
        wait_until(feed_until_shown)


def test_a_table_is_enqueued_whole_or_not_at_all(reliq):
    table = "\ufeffzip;name\r\n00501;Ada\r\n\r\n00501;Ada\r\n"
    refusal = reliq("enqueue", "q", "--each", "csv", input=table + "1;2;3\r\n", status=2)
    assert "line 5" in refusal.err
    assert reliq.store.count() == 0
    assert reliq("enqueue", "q", "--each=csv", "--key-field=zip", input=table).out == "1\n1\n"
    assert reliq.store.get(1).json() == {"zip": "00501", "name": "Ada"}


def test_a_missing_store_never_replaces_an_export(inside, tmp_path):
    (nightly := tmp_path / "nightly.jsonl").write_text("good")
    assert "no store" in inside("export", "--force", nightly, status=1).err
    assert nightly.read_text() == "good"


def test_an_imported_store_knows_its_items_and_who_last_had_each_lock(reliq):
    (reliq.folder / "a").touch()
    calls = [
        ("map", "--name", "files", "echo", "{#}", "{}", ":::", "a"),
        ("map", "--name", "rows", "--each", "csv", "echo", "{id}"),
        ("retry", "--name", "v1", "--lock", "prod", "true"),
    ]
    for call in (*calls, ("retry", "--name", "v2", "--lock", "prod", "true")):
        reliq(*call, input="id\nx\n" * ("csv" in call))
    reliq("import", "--db", "copy.db", "-", input=reliq("export").stdout)
    copy = {"RELIQ_DB": "copy.db"}
    files, rows, lock = (reliq(*c, input="id\nx\n" * ("csv" in c), env=copy).err for c in calls)
    assert ("skipped 1 item" in files, "skipped 1 item" in rows) == (True, True)
    assert "('v2') has started under lock 'prod'" in lock


def test_prune_forgets_a_lock_only_once_no_stored_work_has_had_it(reliq_on_each):
    def turns():
        query = "SELECT name FROM reliq_lock_turns"
        return reliq_on_each.store._database.read(lambda view: view.sql.rows(query))

    reliq_on_each("retry", "--name", "old", "--retries", 0, "--lock", "prod", "false", status=1)
    for lock in ("prod", "pr-1"):
        reliq_on_each("retry", "--lock", lock, "true")
    reliq_on_each("prune", "--all")
    assert turns() == [("prod",)]
    reliq_on_each("prune", "--all", "--state", "dead")
    assert turns() == []


def test_a_map_with_no_items_is_forgotten_too(reliq_on_each):
    reliq_on_each("map", "--name", "kept", "true")
    reliq_on_each("map", "--name", "old", "--keep", 0, "true")
    assert [queue.name for queue in reliq_on_each.store.status().queues] == ["map/kept"]


def test_a_lock_is_not_imported_for_a_command_that_had_only_to_stop(reliq):
    reliq("run", "--later", "--lock", "db", "sh", "-c", "reliq ack $RELIQ_RECEIPT; reliq export e")
    reliq("worker", "--drain")
    reliq("import", "--db", "copy.db", "e")
    reliq("lock", "--db", "copy.db", "--wait", 0, "db", "--", "true")


def test_a_store_in_a_folder_that_is_not_utf_8_can_be_moved(reliq):
    odd = {"RELIQ_DB": str(reliq.folder / "caf\udce9" / "r.db")}
    step = ("reliq", "step", "s", "--", "sh", "-c", "echo ::add-mask::hunter2222 >&2")
    reliq("retry", "--name", "n", *step, env=odd)
    reliq("import", "-", input=reliq("export", env=odd).stdout)
