import os
import shutil
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reliq_store import Store
from reliq_store.features.variables import files, needs
from reliq_store.model.errors import OutcomeUnknown, StoreFailure
from reliq_store.model.rows import StoredCommand, this_host
from reliq_store.opening import open_database
from reliq_store.queue.drafts import Envelope, make_draft
from reliq_store.queue.enqueue import enqueue


def store_command(database, path):
    command = StoredCommand(["true"], "/", {}, host=this_host(), variables=path)
    return database.write(enqueue, Envelope("q", command=command), [[make_draft("")]]).ids[0]


def later(location, data=b"A=1\0"):
    """As one `run --later`. Returns the message's id and the file."""
    with open_database(location) as database:
        path = needs.save(database, data)
        return store_command(database, path), Path(path)


def remove(store, message_id):
    store.cancel(message_id)
    store.prune(message_id)


def test_a_file_is_shared_and_goes_with_the_last_message(store, location):
    (first, path), (second, same), (_, other) = (later(location, d) for d in (b"A", b"A", b"B"))
    assert path == same != other
    remove(store, first)
    assert path.read_bytes() == b"A"
    remove(store, second)
    assert (path.exists(), other.exists()) == (False, True)


def test_only_its_owner_can_read_it_and_git_ignores_it(location, tmp_path):
    _, path = later(location)
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]
    assert tmp_path in path.parents
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert b"variables" not in subprocess.check_output(["git", "-C", tmp_path, "status", "-suall"])


def test_its_name_does_not_let_a_guess_be_tested(tmp_path):
    assert later(tmp_path / "a.db")[1].name != later(tmp_path / "b.db")[1].name


def test_in_ci_it_is_away_from_the_store(location, store, tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    message_id, path = later(location)
    assert path.parent.parent == tmp_path / "tmp"
    remove(store, message_id)
    assert not path.exists()


def test_a_file_that_a_caller_is_about_to_use_outlasts_its_last_message(store, location):
    old, path = later(location)
    with open_database(location) as caller:
        needs.save(caller, b"A=1\0")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(files, "_held", {})  # as another process has it
            remove(store, old)
        store_command(caller, str(path))
    assert path.exists()


def test_callers_that_race_with_deletions_keep_their_file(store, location, monkeypatch):
    class Unseen(dict):
        """As between processes, only the locks tell what the others hold."""

        def values(self):
            return ()

    monkeypatch.setattr(files, "_held", Unseen())

    def call_and_finish(_):
        with Store.open(location) as own:
            for _ in range(15):
                message_id, path = later(location)
                assert path.read_bytes() == b"A=1\0"
                remove(own, message_id)
        return path

    with ThreadPoolExecutor(3) as pool:
        [path] = set(pool.map(call_and_finish, range(3)))
    store.prune(all=True)
    assert not path.exists()


def test_a_caller_that_stores_nothing_leaves_nothing(location):
    with open_database(location) as database:
        path = needs.save(database, b"A")
    assert not os.path.exists(path)


def abandon(location):
    with pytest.raises(OutcomeUnknown), open_database(location) as database:  # noqa: PT012
        path = Path(needs.save(database, b"left"))
        raise OutcomeUnknown("the commit may yet arrive")
    assert path.exists()
    return path


def test_what_was_left_behind_is_swept_by_prune_or_by_a_later_caller(store, location):
    _, needed = later(location)
    left = abandon(location)
    store.prune(all=True)
    assert not left.exists()

    abandon(location)
    later(location)
    assert left.exists()
    os.utime(left.parent / files.KEY, (time.time() - 4000,) * 2)
    later(location)
    assert (left.exists(), needed.exists()) == (False, True)


def test_a_copy_of_the_store_leaves_the_files_of_the_original(tmp_path):
    message_id, path = later(tmp_path / "here/a.db")
    shutil.copy(tmp_path / "here/a.db", tmp_path / "here/b.db")
    shutil.copy(tmp_path / "here/a.db", tmp_path / "a.db")
    for copy in ("here/b.db", "a.db"):
        assert files.read(str(path), str(tmp_path / copy)) == b"A=1\0"
        with Store.open(tmp_path / copy) as store:
            remove(store, message_id)
        assert path.exists()


def test_files_move_with_the_folder_of_the_store(tmp_path):
    message_id, path = later(tmp_path / "old/a.db")
    (tmp_path / "old").rename(tmp_path / "new")
    with Store.open(tmp_path / "new/a.db") as store:
        store.prune(all=True)
        assert files.read(str(path), str(tmp_path / "new/a.db")) == b"A=1\0"
        remove(store, message_id)
    assert not list(tmp_path.glob("new/*-variables-*/[0-9a-f]*"))


def test_part_of_a_file_is_not_taken_for_it(tmp_path):
    _, path = later(tmp_path / "a.db")
    path.write_bytes(b"A")
    with pytest.raises(OSError, match="not the file that was saved"):
        files.read(str(path), str(tmp_path / "a.db"))
    later(tmp_path / "a.db")
    assert path.read_bytes() == b"A=1\0"


def test_a_link_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / f"a.db-variables-{os.geteuid()}").symlink_to(tmp_path)
    with pytest.raises(StoreFailure, match="not a folder of this user's"):
        later(tmp_path / "a.db")
