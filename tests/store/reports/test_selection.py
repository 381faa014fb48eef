"""Selecting a few messages costs the same in a crowded store."""

import pytest

from reliq_store import Store
from reliq_store.reports import selection
from support.deaths import kill


@pytest.mark.parametrize("selectors", [{"state": "dead"}, {"queue": "few"}])
def test_a_few_messages_are_found_without_a_scan(tmp_path, selectors):
    def steps(store):
        counted = []
        connection = store._database.backend.connection
        connection.set_progress_handler(lambda: counted.append(1), 10)
        assert len(list(store.list(**selectors))) == store.count(**selectors) == 20
        connection.set_progress_handler(None, 0)
        return len(counted)

    with Store.open(tmp_path / "reliq.db") as store:
        store.enqueue("crowd", "x")
        for _ in range(20):
            kill(store, "few", "exit:1")
        alone = steps(store)
        store.enqueue_many("crowd", ["x"] * 5000)
        assert steps(store) < 1.2 * alone


@pytest.mark.parametrize("few", [2, 1000])
def test_the_indexes_and_the_scan_agree(store, monkeypatch, few):
    monkeypatch.setattr(selection, "_FEW", few)
    kill(store, "q", "exit:1", body=b"100% \xff")
    store.enqueue_many("q", ["running", "blocked"], group="g")
    store.receive("q")
    store.enqueue("q", "later", delay=60)
    store.enqueue("other", "100")
    for selectors, expected in (
        ({"queue": "q"}, [1, 2, 3, 4]),
        ({"state": ["ready", "dead", "ready"]}, [1, 3, 5]),
        ({"state": "dead", "fault": "exit:1"}, [1]),
        ({"body_grep": "100"}, [1, 5]),
        ({"queue": "q", "body_grep": "0% \udcff"}, [1]),
    ):
        assert [message.id for message in store.list(**selectors)] == expected
        assert store.count(**selectors) == len(expected)
