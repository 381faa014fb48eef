"""Statements that are prepared, and those that are not."""

import pytest

from reliq_store import StoreFailure
from reliq_store.storage.postgres import statements

pytestmark = pytest.mark.direct("nothing is prepared through a pooler")
PREPARED = "SELECT statement FROM pg_prepared_statements"


def test_what_is_prepared_outlasts_a_write_that_fails(store, database):
    store.enqueue_many("q", ["a", "b"])
    for _ in range(3):
        with pytest.raises(StoreFailure, match="division by zero"):
            database.write(lambda change: change.sql.value("SELECT 1 / ?", (0,)))
    assert database.write(lambda change: change.sql.value("SELECT 1 / ?", (1,))) == 1
    assert ("SELECT 1 / $1",) in database.read(lambda view: view.sql.rows(PREPARED))


def test_a_statement_may_be_given_values_of_other_types(database):
    def echo(view):
        return [view.sql.value("SELECT ?", (value,)) for value in values]

    values = [1, 2**40, 3, "text", "more", b"\0", b"\xff", None, 4]
    assert database.read(echo) == values


def test_only_so_many_stay_prepared(store, database, monkeypatch):
    monkeypatch.setattr(statements, "_MOST_KNOWN", 12)
    counts = set()
    for number in range(30):
        assert database.read(lambda view, n: view.sql.value(f"SELECT {n}"), number) == number
        store.enqueue("q", "x")
        counts.add(len(database.read(lambda view: view.sql.rows(PREPARED))))
    assert 0 < max(counts) <= 12
    assert store.count("q") == 30
