"""A store whose files change underneath it stops, and harms nothing as it does."""

import os
import shutil

import pytest

from reliq_store import Store
from reliq_store.model.errors import StoreGone
from support.command import wait_until


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "folder" / "reliq.db")


def replace(path):
    os.replace(shutil.copy(path, f"{path}.copy"), path)


CHANGES = {
    "deleted": os.unlink,
    "replaced": replace,
    "log deleted": lambda path: os.unlink(f"{path}-wal"),
    "log replaced": lambda path: replace(f"{path}-wal"),
    "index deleted": lambda path: os.unlink(f"{path}-shm"),
    "folder deleted": lambda path: shutil.rmtree(os.path.dirname(path)),
    "folder moved": lambda path: os.rename(os.path.dirname(path), os.path.dirname(path) + "2"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("is_settled", [False, True])
def test_reads_and_writes_are_refused(store, location, change, is_settled):
    store.enqueue("q", "before")
    if is_settled:  # Then the check goes by the folder alone.
        wait_until(lambda: store.count() and store._database.backend._files._checked_folder)
    CHANGES[change](location)
    for call in (lambda: store.enqueue("q", "after"), store.count):
        with pytest.raises(StoreGone, match="deleted, moved or replaced"):
            call()


def test_a_write_during_which_it_is_deleted_is_refused(database, location):
    with pytest.raises(StoreGone):
        database.write(lambda _: os.unlink(location))


def test_a_moved_file_keeps_its_commits(location):
    with Store.open(location) as store:
        store.enqueue("q", "before")
        os.rename(location, f"{location}.moved")
    with Store.open(f"{location}.moved") as moved:
        assert moved.count() == 1


@pytest.mark.parametrize("deleted", [("", "-wal", "-shm"), ("-wal", "-shm")])
def test_closing_spares_what_others_have_written_since(reliq, deleted):
    reliq("enqueue", "q", "first")
    with Store.open(reliq.location) as store:
        store.enqueue("q", "in the deleted log")
        for suffix in deleted:
            os.unlink(reliq.location + suffix)
        reliq("enqueue", "new", "since")
    assert reliq("list", "new", "--count").out == "1\n"
    reliq("doctor")


def test_a_worker_stops_with_one_line(reliq):
    reliq("enqueue", "q", "x")
    worker = reliq.start("worker", "q", "--handler", f"rm {reliq.location}", "--quiet")
    (line,) = worker.communicate(timeout=60)[1].splitlines()
    assert (worker.returncode, b"was deleted" in line) == (1, True)
