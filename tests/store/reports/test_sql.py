import tracemalloc

import pytest

from reliq_store import InvalidInput
from reliq_store.model.rows import VIEWS
from reliq_store.reports import sql as query


def select(database, statement, *parameters):
    columns, rows = query.run(database, statement, parameters)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def test_views_read_alike_on_every_backend(store, database):
    store.enqueue_many("it's", [b"\xff\0", "b"], at="2020-01-01T00:00Z")
    store.enqueue("later", "c", at="2100-01-02T03:04:05.000006Z")
    store.nack(store.receive("it's")[0], fault="busy", dead=True)
    store.transaction().commit()
    store.once("task", lambda _: None)
    assert all(select(database, f"SELECT * FROM {view}") for view in VIEWS)
    assert select(database, "SELECT due_at, finished_at FROM reliq_view_messages WHERE id = 3") == [
        {"due_at": "2100-01-02T03:04:05.000006Z", "finished_at": None}
    ]
    dead = "SELECT body, fault FROM reliq_view_messages WHERE queue = ? AND state = 'dead'"
    assert select(database, dead, "it's") == [{"body": b"\xff\0", "fault": "busy"}]
    uid = store.get(1).uid
    assert select(database, "SELECT uid, ack_id FROM reliq_view_messages WHERE id = 1") == [
        {"uid": uid, "ack_id": uid}
    ]
    born = select(database, "SELECT message_id FROM reliq_view_log WHERE event = 'enqueue'")
    assert sorted(row["message_id"] for row in born) == [1, 2, 3]
    assert len(select(database, """SELECT value FROM json_each('{"a": 1}')""")) == 1


def test_a_query_changes_nothing(store, database, tmp_path):
    store.enqueue("a", "x")
    for statement in (
        "DELETE FROM reliq_messages",
        "WITH one AS (SELECT 1) DELETE FROM reliq_messages RETURNING id",
        "SELECT 1; DELETE FROM reliq_messages",
        "CREATE TABLE mine (a INTEGER)",
        f"VACUUM INTO '{tmp_path}/copy.db'",
        f"ATTACH '{tmp_path}/copy.db' AS copy",
        "PRAGMA journal_mode = DELETE",
        "BEGIN",
        "",
        "SELECT nothing FROM nowhere",
        "SELECT ?",
        "SELECT '\udcff'",
        "SELECT 1 AS a, 2 AS a",
    ):
        with pytest.raises(InvalidInput):
            select(database, statement)
    assert not (tmp_path / "copy.db").exists()
    store.enqueue("a", "y")
    assert store.count() == 2


def test_a_large_result_is_never_all_in_memory(store, database):
    store.enqueue_many("a", [b"x" * (1 << 18)] * 160)
    tracemalloc.start()
    _, rows = query.run(database, "SELECT body FROM reliq_view_messages")
    size = sum(len(body) for (body,) in rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size == 40 << 20
    assert peak < size / 2


def test_no_rows_still_have_columns_and_a_parameter_can_be_a_number(database):
    statement = "SELECT 1 AS a WHERE 10 > CAST(? AS NUMERIC)"
    assert select(database, statement, "9") == [{"a": 1}]
    columns, rows = query.run(database, statement, ["11"])
    assert (columns, list(rows)) == (["a"], [])


def test_a_plain_number_compares_with_numbers_and_still_matches_text(store, database):
    for key in ("17", "017", "1.1", "1.10", *"abcdef"):
        store.enqueue("q", "x", key=key)

    def keys(condition, *parameters):
        statement = f"SELECT key FROM reliq_view_messages WHERE {condition} ORDER BY id"
        return [row["key"] for row in select(database, statement, *parameters)]

    for key in ("17", "017", "1.1", "1.10"):
        for condition in ("key = ?", "key || '' = ?", "? = key || ''", "key || '' IN ('?', ?)"):
            assert keys(condition, key) == [key], condition
    for condition in ("id + 0 > ?", "?<id+0", "id + 0 = ? + 1", "id - 1 = /* ? */ ?"):
        assert keys(condition, "9") == ["f"], condition
    assert keys("id + 0 BETWEEN ? AND ? AND id * 1.0 <> ?", "8", "10", "9") == ["d", "f"]
    assert keys("id + 0 IN (?, ?) AND created_at > ?", "5", "10", "2020") == ["a", "f"]
    assert keys("id * 0.5 >= ?", "4.50") == ["e", "f"]
