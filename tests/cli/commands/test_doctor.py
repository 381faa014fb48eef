import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from reliq_store import Store
from reliq_store.admin.doctor import sqlite_checks
from reliq_store.admin.doctor.checks import examine
from reliq_store.queue import queues
from reliq_store.storage.sqlite import files
from support.rig import check_in


def warnings(location, check):
    return [f.summary for f in examine(location) if (f.level, f.check) == ("warning", check)]


def test_no_store_and_no_database_fail_and_stay_as_they_are(reliq):
    assert "there is none" in reliq("doctor", status=1).out
    assert not os.path.exists(reliq.location)
    notes = reliq.folder / "notes.txt"
    notes.write_text("not a database\n" * 100)
    (finding,) = reliq.json("doctor", "--db", notes, status=1)["findings"]
    assert "not a SQLite database" in finding["summary"]
    assert notes.read_text() == "not a database\n" * 100


def test_damage_to_any_table_or_index_is_found(reliq):
    with Store.open(reliq.location) as store:
        store.enqueue_many("a", ["x"] * 50)
    with closing(sqlite3.connect(reliq.location)) as db:
        roots = db.execute("SELECT rootpage FROM sqlite_master WHERE rootpage > 0").fetchall()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    for (page,) in roots:
        copy = shutil.copy(reliq.location, reliq.folder / "copy.db")
        with open(copy, "r+b") as file:
            file.seek((page - 1) * size)
            file.write(b"\xa5" * size)
        assert any(finding.level == "damage" for finding in examine(str(copy))), page
    assert "restore a backup" in " ".join(reliq("doctor", "--db", copy, status=1).out.split())


def test_handlers_that_cannot_start(store, location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain.sh").write_text("true")
    (tmp_path / "mine.py").write_text("raise SystemExit")
    sound = ["cat > out", "cd /; ls", "A=1 b", "f () { :; }", "python:mine:f", "python:json:loads"]
    for n, handler in enumerate(sound):
        store.set_queue(f"sound{n}", handler=handler)
    assert warnings(location, "handlers") == []
    store.set_queue("a", handler="./plain.sh now", fallback=["./gone.sh", "no-such-program -x"])
    store.set_queue("b", policy="python:absent.rules:f", sign_secret_env="NO_SUCH_SECRET")
    causes = ["not executable", "no file", "not on the PATH", "no module absent", "NO_SUCH_SECRET"]
    for cause, summary in zip(causes, warnings(location, "handlers"), strict=True):
        assert cause in summary


def test_a_stored_command_whose_folder_is_gone(reliq):
    (folder := reliq.folder / "gone").mkdir()
    reliq("run", "--later", "--", "true", cwd=folder)
    assert warnings(reliq.location, "handlers") == []
    folder.rmdir()
    (summary,) = warnings(reliq.location, "handlers")
    assert f"{folder} is missing" in summary


def test_due_work_that_nothing_will_take(store, database, location):
    store.set_queue("a", handler="true")
    store.enqueue("a", "x")
    assert "no worker" in warnings(location, "work")[0]
    check_in(database, 600)
    assert warnings(location, "work") == []
    database.write(queues.pause, "a", None)
    assert "paused" in warnings(location, "work")[0]


def test_warnings_come_with_remedies_and_do_not_fail(reliq):
    reliq.store.enqueue("a", "x")
    os.chmod(reliq.location, 0o666)
    report = reliq.json("doctor")
    found = {f["check"]: f["remedy"] for f in report["findings"] if f["level"] == "warning"}
    assert report["ok"]
    assert all(found.values())
    reliq.shell(found["permissions"])
    assert warnings(reliq.location, "permissions") == []


def test_versions_that_can_lose_a_commit_to_an_outside_writer():
    levels = [sqlite_checks.library(v).level for v in ((3, 40, 1), (3, 51, 2), (3, 51, 3))]
    assert levels == ["warning", "warning", "ok"]


def test_a_message_with_garbled_json_is_damage(store, database, location):
    store.enqueue_many("a", ["x", "y"], headers={"a": "b"})
    # A command in a queue that is said to have none would be a second piece of damage.
    database.write(lambda change: change.sql.run("UPDATE reliq_queues SET has_commands = 1"))

    def put(column, text):
        statement = f"UPDATE reliq_messages SET {column} = ? WHERE id = 2"
        database.write(lambda change: change.sql.run(statement, (text,)))

    for column in ("options", "headers", "command"):
        for text in ("{", "[]"):
            put(column, text)
            (damage,) = [f.summary for f in examine(location) if f.level == "damage"]
            assert damage.endswith("can't be read: 2")
        put(column, None)


def test_a_read_only_folder_is_no_damage_and_hides_none(reliq):
    # Root writes to any folder, unless it gives up that capability.
    as_user = "setpriv --bounding-set=-dac_override" if os.geteuid() == 0 else ""
    if as_user and not shutil.which("setpriv"):
        pytest.skip("as root, this needs setpriv")
    folder = reliq.folder / "shelf"
    with Store.open(folder / "sound.db") as store:
        store.enqueue("q", "x")
        for suffix in ("", "-wal"):
            shutil.copy(folder / f"sound.db{suffix}", folder / f"logged.db{suffix}")
    with closing(sqlite3.connect(shutil.copy(folder / "sound.db", folder / "damaged.db"))) as db:
        db.executescript("UPDATE reliq_messages SET body = NULL")
    folder.chmod(0o500)
    try:
        for name, status, words in (
            ("sound", 0, "every page and index is sound"),
            ("logged", 0, "was not checked"),
            ("damaged", 1, "has no body"),
        ):
            command = f"{as_user} reliq doctor --json --db shelf/{name}.db"
            assert words in reliq.shell(command, status=status).out
    finally:
        folder.chmod(0o700)


def test_the_remedy_for_an_open_breaker_gets_the_work_going(reliq):
    reliq("queue", "set", "q", "--handler=test -e mended", "--breaker=1", "--breaker-cooldown=1h")
    reliq.store.enqueue("q", "x", retries=0)
    second = reliq.store.enqueue("q", "y")
    reliq("worker", "--drain", "-j", 1)
    (reliq.folder / "mended").touch()
    for cause in ("breaker is open", "no worker"):
        (remedy,) = [f.remedy for f in examine(reliq.location) if cause in f.summary]
        reliq.shell(remedy[remedy.index("reliq ") :])
    assert reliq.store.get(second).state == "done"


def test_an_option_from_a_newer_release(store, database, location):
    store.enqueue("a", "x")
    statement = """UPDATE reliq_queues SET settings = '{"warp": 9}' WHERE name = 'a'"""
    database.write(lambda change: change.sql.run(statement))
    (summary,) = warnings(location, "handlers")
    assert "--warp" in summary
    assert all(finding.level != "damage" for finding in examine(location))


@pytest.mark.skipif(not os.path.exists(files.MOUNT_TABLE), reason="needs Linux's mount table")
def test_a_virtual_machines_shared_folder(reliq, monkeypatch):
    reliq.store.enqueue("a", "x")
    (reliq.folder / "mounts").write_text(f"host {reliq.folder} virtiofs rw 0 0\n")
    monkeypatch.setattr(files, "MOUNT_TABLE", str(reliq.folder / "mounts"))
    assert "virtiofs" in warnings(reliq.location, "file system")[0]


@pytest.mark.direct("PgBouncer refuses options in a URL")
def test_a_store_later_in_the_search_path_and_a_read_only_default(postgres_url):
    Store.open(postgres_url).close()
    url = postgres_url.replace("%3D", "%3Dpublic,") + "%20-cdefault_transaction_read_only%3Don"
    read_only, schema = warnings(url, "server")[-2:]
    assert "override" in read_only
    assert "search_path begins with" in schema
