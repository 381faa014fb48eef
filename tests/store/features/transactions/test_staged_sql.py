"""`tx sql`: users' own writes, which must reach neither reliq's tables nor its commit."""

import sys

import pytest

from reliq_store import InvalidInput, RolledBack

only_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def _ledger(rig):
    rig.execute("CREATE TABLE ledger (id BIGINT PRIMARY KEY, note TEXT)")


def assert_rolls_back(rig, *statements, match):
    """The statements come after other work, none of which may survive them."""
    held = rig.store.enqueue("in", "x")
    tx = rig.store.transaction()
    tx.receive("in")
    tx.enqueue("out", "x")
    for statement in ("INSERT INTO ledger VALUES (1, 'first')", *statements):
        tx.sql(statement)
    for _ in range(2):
        with pytest.raises(RolledBack, match=match):
            tx.commit()
    assert (rig.rows("SELECT * FROM ledger"), rig.store.count("out")) == ([], 0)
    assert [(message.id, message.attempts) for message in rig.drain("in")] == [(held, 2)]


def test_statements_run_in_order_at_the_commit_and_parameters_stay_data(rig, store):
    text = "'); DELETE FROM reliq_messages; -- ? %s"
    with store.transaction() as tx:
        tx.sql("INSERT INTO ledger VALUES (?, ?), (?, ?)", -(2**63), text, 2, None)
        tx.sql("UPDATE ledger SET note = '100%? reliq_messages' WHERE id = ?", 2)
        tx.sql("CREATE TABLE later (n INTEGER)")
        tx.sql("INSERT INTO later SELECT count(*) FROM ledger")
        assert rig.rows("SELECT * FROM ledger") == []
    expected = [(-(2**63), text), (2, "100%? reliq_messages")]
    assert rig.rows("SELECT * FROM ledger ORDER BY id") == expected
    assert rig.rows("SELECT n FROM later") == [(2,)]


def test_a_statement_that_fails_rolls_everything_back(rig):
    assert_rolls_back(rig, "INSERT INTO ledger VALUES (1, 'again')", match="statement failed")
    assert_rolls_back(rig, "INSERT INTO missing VALUES (1)", match="missing")


def test_statements_that_are_refused_when_staged(rig, store, tmp_path):
    with store.transaction() as tx:
        for arguments in [
            ("DELETE FROM reliq_messages",),
            ('UPDATE "reliq_queues" SET paused_until = 1',),
            ("/* */ insert into RELIQ_META values ('a', 'b')",),
            ("INSERT INTO ledger SELECT id, queue FROM reliq_messages",),
            ("DROP TABLE reliq_bodies",),
            ("CREATE INDEX mine ON reliq_messages (size)",),
            ("CREATE TABLE reliq_mine (n INTEGER)",),
            ("COMMIT",),
            ("END",),
            ("ROLLBACK",),
            ("BEGIN",),
            ("SAVEPOINT s",),
            ("INSERT INTO ledger VALUES (1, 'a'); COMMIT",),
            (f"ATTACH '{tmp_path}/other.db' AS other",),
            (f"VACUUM INTO '{tmp_path}/other.db'",),
            ("PRAGMA synchronous = OFF",),
            (" ",),
            (None,),
            ("INSERT INTO ledger VALUES (?, ?)", 1),
            ("INSERT INTO ledger VALUES (?, 'a')", 2**63),
            ("INSERT INTO ledger VALUES (1, ?)", "a\0"),
            ("INSERT INTO ledger VALUES (1, ?)", ["a"]),
        ]:
            with pytest.raises(InvalidInput):
                tx.sql(*arguments)
            assert rig.rows("SELECT count(*) FROM reliq_operations") == [(0,)], arguments
        tx.enqueue("out", "still usable")
    assert rig.bodies("out") == ["still usable"]
    assert not (tmp_path / "other.db").exists()


@only_sqlite
def test_no_trigger_or_view_leads_to_reliqs_tables(rig, store):
    store.enqueue("q", "safe")
    rig.execute("CREATE VIEW peek AS SELECT id, queue FROM reliq_messages")
    rig.execute("CREATE TRIGGER a INSTEAD OF INSERT ON peek BEGIN DELETE FROM reliq_bodies; END")
    tx = store.transaction()
    for statement in (
        "INSERT INTO ledger SELECT * FROM peek",
        "INSERT INTO peek VALUES (1, 'q')",
        "UPDATE sqlite_sequence SET seq = 0",
        "CREATE TEMP TABLE reliq_messages (id)",
        "CREATE TRIGGER b AFTER INSERT ON ledger BEGIN DELETE FROM reliq_messages; END",
        "ALTER TABLE ledger RENAME TO reliq_ledger",
    ):
        with pytest.raises(InvalidInput, match="your own tables"):
            tx.sql(statement)
    tx.sql("INSERT INTO ledger VALUES (1, 'staged before the trigger')")
    rig.execute("CREATE TRIGGER c AFTER INSERT ON ledger BEGIN DELETE FROM reliq_messages; END")
    with pytest.raises(RolledBack, match="your own tables"):
        tx.commit()
    assert rig.bodies("q") == ["safe"]


@only_sqlite
def test_no_statement_ends_the_commit_early(rig):
    for conflict in ("ROLLBACK", "FAIL"):
        statement = f"INSERT OR {conflict} INTO ledger VALUES (2, 'new'), (1, 'again')"
        assert_rolls_back(rig, statement, "INSERT INTO ledger VALUES (3, 'after')", match="UNIQUE")
    two_in_one = "INSERT INTO later VALUES (1); COMMIT"
    assert_rolls_back(rig, "CREATE TABLE later (n)", two_in_one, match="one statement")


def test_an_endless_statement_is_stopped(rig, store, monkeypatch):
    store.transaction().sql("DELETE FROM ledger")  # loads the backend's module
    for name, module in list(sys.modules.items()):
        if name.startswith("reliq_store.storage") and hasattr(module, "USER_SQL_SECONDS"):
            monkeypatch.setattr(module, "USER_SQL_SECONDS", 0.2)
    endless = """INSERT INTO ledger WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)
                 SELECT i, 'x' FROM n WHERE i = 0"""
    assert_rolls_back(rig, endless, match="took over 0.2s")


def test_a_parameter_may_be_any_bytes(rig, store):
    rig.execute("CREATE TABLE parcels (body BYTEA)")
    with store.transaction() as tx:
        tx.sql("INSERT INTO parcels VALUES (?)", bytes(range(256)))
    assert rig.rows("SELECT body FROM parcels") == [(bytes(range(256)),)]
