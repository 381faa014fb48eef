"""No commit of another program can overlap one of reliq's checkpoints."""

import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from reliq_store import Store
from reliq_store.storage.sqlite import checkpoints

MEGABYTE = bytes(1 << 20)


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "reliq.db")


def test_every_checkpoint_holds_the_write_lock_and_the_log_stays_short(path):
    kept_out = []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            try:
                other.executescript("BEGIN IMMEDIATE; ROLLBACK")
                kept_out.append(False)
            except sqlite3.OperationalError:
                kept_out.append(True)

    with Store.open(path) as store, closing(sqlite3.connect(path, timeout=0)) as other:
        backend = store._database.backend
        backend.connection.set_trace_callback(try_to_write)
        for _ in range(20):
            store.enqueue("q", MEGABYTE)
            assert os.path.getsize(f"{path}-wal") < checkpoints.LOG_BYTES + 2 * len(MEGABYTE)
        backend.vacuum()
        assert os.path.getsize(f"{path}-wal") < 64 << 10
        assert backend.value("PRAGMA wal_autocheckpoint") == 0
    assert 4 <= len(kept_out) <= 8
    assert all(kept_out)


def test_a_claim_checkpoints_for_a_program_that_never_does(path):
    with Store.open(path) as store, closing(sqlite3.connect(path)) as other:
        other.executescript("PRAGMA wal_autocheckpoint = 0; CREATE TABLE own (data)")
        for _ in range(20):
            with other:
                other.execute("INSERT INTO own VALUES (?)", (MEGABYTE,))
            store.receive("q")
        assert os.path.getsize(f"{path}-wal") < checkpoints.LOG_BYTES + 2 * len(MEGABYTE)


def test_a_log_that_keeps_growing_is_padded_and_loses_nothing(path, tmp_path):
    sizes = set()
    with Store.open(path) as store, closing(sqlite3.connect(path)) as other:
        for number in range(150):
            store.enqueue("q", str(number))
            with other:
                other.execute("INSERT INTO reliq_outbox (queue, body) VALUES ('other', 'x')")
            sizes.add(os.path.getsize(f"{path}-wal"))
        for suffix in ("", "-wal"):  # As a crash would leave them. Closing would drop locks.
            subprocess.run(["cp", path + suffix, tmp_path / f"copy.db{suffix}"], check=True)
    assert len(sizes) < 40
    assert max(sizes) <= checkpoints.LOG_BYTES
    with Store.open(tmp_path / "copy.db") as copy:
        assert copy.count("q") == len(copy.receive("other", limit=200)) == 150


def test_the_releases_that_have_the_fix():
    fixed = [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]
    unfixed = [(3, 25, 0), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)]
    assert [v for v in fixed + unfixed if checkpoints.has_reset_bug(v)] == unfixed
