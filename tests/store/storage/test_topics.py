"""A commit wakes the listeners that it concerns."""

import select
from contextlib import ExitStack, closing

import pytest

from reliq_store import Store
from reliq_store.storage import topics
from support.command import wait_until

WANTED = {
    "worker mail": topics.for_worker(["mail", "more"]),
    "worker data": topics.for_worker(["data"]),
    "worker": topics.for_worker([]),
    "log --follow": topics.ALL,
}


@pytest.fixture
def woken_by(store, location):
    """Does something, and says who was woken."""
    store.set_queue("mail", handler="true")
    with ExitStack() as stack:
        listeners = {}
        for name, wanted in WANTED.items():
            backend = stack.enter_context(Store.open(location))._database.backend
            notifier = listeners[name] = stack.enter_context(closing(backend.notifier(wanted)))
            wait_until(lambda notifier=notifier: not notifier.clear() and notifier.fileno())

        def was_woken(notifier):
            # On PostgreSQL each gets the notification, and drops it if it is of no concern.
            select.select([notifier.fileno()], [], [], 30 if "://" in location else 0)
            return notifier.clear()

        def observe(action):
            for notifier in listeners.values():
                while select.select([notifier.fileno()], [], [], 0.05)[0]:
                    notifier.clear()
            action()
            return {name for name, notifier in listeners.items() if was_woken(notifier)}

        yield observe


@pytest.mark.direct("a pooler gets no LISTEN")
def test_a_commit_wakes_those_that_it_concerns(store, woken_by):
    assert woken_by(lambda: store.enqueue("mail", "x")) == {"worker mail", "worker", "log --follow"}
    assert woken_by(lambda: store.enqueue("data", "x")) == {"worker data", "log --follow"}
    assert woken_by(lambda: store.set_defaults(retries=1)) == set(WANTED)
