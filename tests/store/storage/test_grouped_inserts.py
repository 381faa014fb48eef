"""Rows are inserted in groups, so sizes on both sides of a group's edge must behave alike."""

import sqlite3

import pytest

from reliq_store.storage.sqlite.backend import SqliteBackend


@pytest.mark.parametrize("count", [1, 24, 25, 26, 60])
def test_rows_keep_their_order_and_shared_values(store, count):
    bodies = [b"x" * size for size in range(count)]
    ids = store.enqueue_many("q", bodies, priority=3)
    found = [(m.id, m.body, m.priority) for m in store.receive("q", limit=100)]
    assert found == [(message_id, body, 3) for message_id, body in zip(ids, bodies, strict=True)]


def test_the_count_of_changes_points_at_a_refused_row():
    """An import names the offending line by it."""
    backend = SqliteBackend.stand_in("scratch")
    rows = [(number, b"") for number in [*range(37), 5, *range(37, 60)]]
    before = backend.connection.total_changes
    with pytest.raises(sqlite3.IntegrityError):
        backend.insert("reliq_bodies", ("id", "body"), rows)
    assert backend.connection.total_changes - before == 37
    backend.close()
