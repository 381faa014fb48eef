import os
import shutil
import sqlite3
from contextlib import closing

from reliq_store import Store
from reliq_store.admin.doctor import sqlite_checks
from reliq_store.admin.doctor.checks import examine
from reliq_store.dispatch import workers
from reliq_store.messages import queues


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
    database.write(workers.check_in, 1, [], 1, 600)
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
