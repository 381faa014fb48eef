import fcntl
import os
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from reliq_store import InvalidInput, Store, StoreFailure
from reliq_store.admin.transfer.backup import backup
from reliq_store.opening import open_database
from reliq_store.storage.sqlite import statements
from stores.make_sample import fill
from support.contents import contents, no_progress


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "reliq.db")


def test_a_backup_is_the_state_at_its_start(store, database, location, tmp_path, monkeypatch):
    monkeypatch.setattr(statements, "_PAGES_PER_STEP", 5)
    fill(store)
    before, count = contents(database), store.count()
    with Store.open(location) as other:
        copied = backup(database, str(tmp_path / "copy.db"), lambda *_: other.enqueue("new", b"x"))
        assert other.count("new") > 3
    assert copied == count
    assert [path.name for path in tmp_path.iterdir() if "reliq.db" not in path.name] == ["copy.db"]
    assert stat.S_IMODE(os.stat(tmp_path / "copy.db").st_mode) == 0o600
    with open_database(tmp_path / "copy.db") as copy:
        assert contents(copy) == before


def test_a_backup_destroys_nothing(store, database, location, tmp_path):
    store.enqueue("q", b"x")
    (tmp_path / "link.db").symlink_to(location)
    os.mkfifo(tmp_path / "pipe")
    with Store.open(tmp_path / "busy.db"):
        for name in ("reliq.db", "reliq.db-wal", "link.db", "busy.db", "pipe", "no/such", "."):
            with pytest.raises(InvalidInput):
                backup(database, str(tmp_path / name), no_progress, replace=True)
    old = tmp_path / "old.db"
    old.write_text("precious")
    with pytest.raises(InvalidInput, match="--force"):
        backup(database, str(old), no_progress)
    assert old.read_text() == "precious"
    assert backup(database, str(old), no_progress, replace=True) == 1


def test_a_damaged_store_does_not_replace_a_good_backup(location, tmp_path):
    with Store.open(location) as store:
        store.enqueue_many("q", [b"x"] * 10)
    with closing(sqlite3.connect(location)) as raw:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'reliq_bodies'"
        (page,) = raw.execute(query).fetchone()
    with open(location, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    good = tmp_path / "good.db"
    good.write_text("last night's")
    with open_database(location) as database, pytest.raises(StoreFailure, match="failed its check"):
        backup(database, str(good), no_progress, replace=True)
    assert good.read_text() == "last night's"
    assert not list(tmp_path.glob(".reliq-*"))


def test_a_killed_backups_draft_is_removed_by_the_next_and_a_live_ones_is_not(
    database, location, tmp_path
):
    killed = """if True:
        import os, sys
        from reliq_store.admin.transfer.backup import backup
        from reliq_store.opening import open_database
        backup(open_database(sys.argv[1]), "copy.db", lambda *_: os.kill(os.getpid(), 9))"""
    done = subprocess.run([sys.executable, "-c", killed, location], cwd=tmp_path)
    assert (done.returncode, len(list(tmp_path.glob(".reliq-*")))) == (-signal.SIGKILL, 1)

    def meanwhile(*_):
        with open_database(location) as other:
            backup(other, str(tmp_path / "inner.db"), no_progress, replace=True)

    backup(database, str(tmp_path / "outer?%41.db"), meanwhile)
    assert (tmp_path / "outer?%41.db").exists()
    assert not list(tmp_path.glob(".reliq-*"))


def test_on_macos_the_copy_and_its_folder_are_flushed_from_the_drives_cache(
    database, tmp_path, monkeypatch
):
    flushed = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda fd, how: flushed.append((os.fstat(fd).st_ino, how)))
    backup(database, str(tmp_path / "copy.db"), no_progress)
    assert flushed == [(path.stat().st_ino, 51) for path in (tmp_path / "copy.db", tmp_path)]
