"""The store's file under contention, and files that can't be a store."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from reliq_cli.worker import backoff
from reliq_cli.worker.runner import Runner
from reliq_store import Store, StoreFailure
from reliq_store.opening import open_database
from reliq_store.storage import database
from reliq_store.storage.sqlite import files, library


def outputs(processes):
    results = [(*process.communicate(), process.returncode) for process in processes]
    assert {status for _, _, status in results} == {0}, results
    return [int(out) for out, _, _ in results]


def make_store(location, statement=None):
    with Store.open(location) as store:
        store.enqueue("q", "x")
        if statement:
            store._database.write(lambda change: change.sql.run(statement))


def test_sixteen_first_enqueues_all_succeed(reliq):
    reliq.location = str(reliq.folder / "new" / "folder" / "reliq.db")
    ids = outputs([reliq.start("enqueue", "q", number) for number in range(16)])
    assert sorted(ids) == list(range(1, 17))
    assert [reliq.store.get(i).body for i in ids] == [b"%d" % number for number in range(16)]


def test_twenty_enqueues_with_one_key_store_one_message(reliq):
    store = reliq.store
    ids = outputs([reliq.start("enqueue", "q", number, "--key", "k") for number in range(20)])
    assert (set(ids), store.count()) == ({1}, 1)


def test_another_programs_lock_is_exit_75_and_stops_no_reader(reliq, inside, monkeypatch):
    make_store(reliq.location)
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.2)
    with closing(sqlite3.connect(reliq.location, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        refused = inside("enqueue", "q", "y", status=75)
        assert (refused.out, "locked" in refused.err) == ("", True)
        assert inside("list", "--count").out == "1\n"
    assert inside("enqueue", "q", "y").out == "2\n"


def test_a_list_that_nobody_reads_stops_no_writer_and_pins_no_log(reliq):
    store = reliq.store
    store.enqueue_many("old", ["x"] * 2000)
    stuck = reliq.start("list", "--format", "jsonl")
    stuck.stdout.readline()
    for _ in range(40):
        store.enqueue_many("q", [bytes(2000)] * 500)
        store.ack(*store.receive("q", limit=500))
    assert stuck.poll() is None
    assert os.path.getsize(f"{reliq.location}-wal") <= 16 << 20


@pytest.mark.skipif(not os.path.exists(files.MOUNT_TABLE), reason="needs Linux's mount table")
@pytest.mark.parametrize("kind", ["nfs4", "cifs"])
def test_a_network_file_system_is_refused_unless_overridden(reliq, inside, monkeypatch, kind):
    table = reliq.folder / "mounts"
    table.write_text(f"/dev/sda / ext4 rw 0 0\nfiler:/x {reliq.folder} {kind} rw 0 0\n")
    monkeypatch.setattr(files, "MOUNT_TABLE", str(table))
    refused = inside("enqueue", "q", "x", status=1)
    assert all(word in refused.err for word in (kind, "PostgreSQL", files.NETWORK_OVERRIDE))
    assert os.listdir(reliq.folder) == ["mounts"]
    monkeypatch.setenv(files.NETWORK_OVERRIDE, "1")
    assert inside("enqueue", "q", "x").out == "1\n"


def assert_refused_untouched(reliq, cause, prefix=""):
    before = Path(reliq.location).read_bytes()
    done = reliq.shell(f"{prefix} reliq enqueue q y", status=1)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert cause in done.err
    assert Path(reliq.location).read_bytes() == before


def test_a_file_that_is_not_a_database(reliq):
    Path(reliq.location).write_text("Dear diary,\n" * 100)
    assert_refused_untouched(reliq, "not a SQLite database")
    assert os.listdir(reliq.folder) == ["reliq.db"]


def test_a_newer_format(reliq):
    make_store(reliq.location, "UPDATE reliq_meta SET value = 999 WHERE name = 'format'")
    assert_refused_untouched(reliq, "999")


def test_a_read_only_file(reliq):
    # Root writes to any file, unless it gives up that capability.
    as_user = "setpriv --bounding-set=-dac_override" if os.geteuid() == 0 else ""
    if as_user and not shutil.which("setpriv"):
        pytest.skip("as root, this needs setpriv")
    make_store(reliq.location)
    os.chmod(reliq.location, 0o400)
    assert_refused_untouched(reliq, "read-only", as_user)
    os.chmod(reliq.location, 0o600)
    assert reliq.shell(f"{as_user} reliq enqueue q y").out == "2\n"


def test_a_file_that_cannot_grow_prints_no_id_and_recovers(reliq):
    make_store(reliq.location)
    done = reliq.shell("ulimit -f 1000; reliq enqueue q", input=bytes(4 << 20), status=1)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert reliq("enqueue", "q", "y").out == "2\n"


@pytest.mark.skipif(not os.path.exists(files.MOUNT_TABLE), reason="needs Linux's mount table")
@pytest.mark.parametrize("kind", ["virtiofs", "9p"])
def test_a_virtual_machines_shared_folder_is_read_but_not_written(reliq, inside, monkeypatch, kind):
    make_store(reliq.location)
    (reliq.folder / "mounts").write_text(f"host {reliq.folder} {kind} rw 0 0\n")
    monkeypatch.setattr(files, "MOUNT_TABLE", str(reliq.folder / "mounts"))
    for write in (("enqueue", "q", "y"), ("cancel", 1), ("enqueue", "q", "y", "--db", "a/new.db")):
        (line,) = inside(*write, status=1).err.splitlines()
        assert f"is on {kind}" in line
    assert not (reliq.folder / "a").exists()
    assert "ready" in inside("list").out
    inside("backup", "copy.db")
    monkeypatch.setenv(files.NETWORK_OVERRIDE, "1")
    assert inside("enqueue", "q", "y").out == "2\n"


@pytest.mark.parametrize(
    ("version", "cause"), [("3.24.0", "3.24.0, is too old"), ("3.26.0", "without JSON1")]
)
def test_an_unfit_library_gets_one_line(reliq, inside, monkeypatch, version, cause):
    monkeypatch.setattr(library.sqlite3, "sqlite_version", version)
    monkeypatch.setattr(library, "VERSION", tuple(map(int, version.split("."))))
    monkeypatch.setattr(library, "_has_json", lambda: False)
    for command in (("enqueue", "q", "x"), ("list",)):
        (line,) = inside(*command, status=1).err.splitlines()
        assert cause in line


def test_a_programs_own_build_of_sqlite_is_the_one_used(tmp_path):
    program = """if True:
        import sqlite3, sys, types
        other = sys.modules["sqlite3"] = types.SimpleNamespace(**vars(sqlite3))
        other.connect = lambda *args, **options: print("used") or sqlite3.connect(*args, **options)
        from reliq_store import Store
        Store.open(sys.argv[1]).enqueue("q", "x")"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "reliq.db"])
    assert b"used" in printed


def test_wide_rows_keep_within_an_old_librarys_parameters(tmp_path):
    columns = [f"c{n}" for n in range(60)]
    with open_database(tmp_path / "reliq.db") as opened:
        opened.backend.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        opened.backend.run(f"CREATE TABLE wide ({', '.join(columns)})")
        opened.write(lambda change: change.sql.insert("wide", columns, [range(60)] * 100))
        assert opened.backend.value("SELECT count(*) FROM wide") == 100


def test_a_reader_would_checkpoint_with_a_full_sync(tmp_path):
    make_store(tmp_path / "reliq.db")
    with open_database(tmp_path / "reliq.db", create=False) as reader:
        assert reader.backend.value("PRAGMA fullfsync") == 1


def test_no_home_is_no_folder_named_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HOME")
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    with pytest.raises(StoreFailure, match="set HOME"):
        Store.open()
    assert os.listdir() == []


def test_a_worker_that_cant_record_a_result_exits_6_rather_than_try_later(
    reliq, inside, monkeypatch
):
    reliq.store.enqueue("q", "x")
    other = sqlite3.connect(reliq.location, isolation_level=None)
    start = Runner.start

    def start_and_lock(*args):
        start(*args)
        other.execute("BEGIN IMMEDIATE")

    monkeypatch.setattr(Runner, "start", start_and_lock)
    monkeypatch.setattr(backoff, "PATIENCE_SECONDS", 0)
    with closing(other):
        options = ("--handler", "true", "--max-messages", 1, "--lease", "1s")
        assert "1 attempt ended" in inside("worker", "q", *options, status=6).err


def test_an_empty_file_becomes_a_private_store(reliq, inside):
    Path(reliq.location).touch()
    os.chmod(reliq.location, 0o644)
    inside("list")
    assert os.stat(reliq.location).st_mode & 0o777 == 0o644
    reliq.store.enqueue("q", "x")
    assert {path.stat().st_mode & 0o777 for path in reliq.folder.glob("reliq.db*")} == {0o600}


def test_a_store_that_has_lost_its_format(reliq):
    make_store(reliq.location, "DELETE FROM reliq_meta")
    assert_refused_untouched(reliq, "restore a backup")
