"""Paging from the newest finds just what a list does."""

import pytest

from reliq_store.model import limits
from reliq_store.model.outcomes import FAILED, Outcome
from reliq_store.model.selectors import to_selector
from reliq_store.queue.settle import settle
from reliq_store.reports import browsing, selection

SELECTIONS = [
    {},
    {"queue": "a", "state": "dead"},
    {"state": ["ready", "dead"], "fault": "exit:[12]"},
    {"error": "host # is down"},
    {"grep": "host 7"},
    {"headers": {"to": "b"}},
    {"body_grep": "3"},
    {"key": "none"},
]


@pytest.mark.parametrize("few", [0, 1000])
def test_the_pages_hold_every_match_once(store, database, monkeypatch, few):
    def fail(change, ids):
        for message in change.locked(ids):
            stderr = f"host {message.id} is {'down' if message.id % 2 else 'full'}".encode()
            outcome = Outcome(FAILED, f"exit:{message.id % 3}", stderr=stderr, final=True)
            settle(change, [(message, outcome)])

    for queue in "abc":
        store.enqueue_many(queue, [str(n) for n in range(25)], headers={"to": queue})
        database.write(fail, [message.id for message in store.receive(queue, limit=15)])
    monkeypatch.setattr(selection, "_FEW", few)
    monkeypatch.setattr(limits, "BATCH", 4)
    monkeypatch.setattr(browsing, "_IDS_AT_ONCE", 9)

    for given in SELECTIONS:
        selector = to_selector((), given)
        expected = [m.id for page in selection.pages(database, selector) for m in page][::-1]
        assert expected or "key" in given
        for seconds in (0, None):
            matches, before = browsing.survey(database, selector, 7, None, seconds)
            while before:
                more, before = browsing.survey(database, selector, 7, before, seconds)
                matches += more
            assert [match.id for match in matches] == expected, given
