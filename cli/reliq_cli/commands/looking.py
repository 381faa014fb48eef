"""What the commands that look at a store have in common."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from reliq_cli.arguments.declarations import Call, switch
from reliq_cli.commands.opening import open_store
from reliq_cli.output.streams import say
from reliq_store import lazy
from reliq_store.model.text import quoted
from reliq_store.policy.retry import matches
from reliq_store.storage import outages
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    from reliq_cli.output import changes

T = TypeVar("T")

SHOW_SECRETS = switch("--show-secrets", "Print secrets, in place of ***.")

_POLL_SECONDS = 0.5


def await_store(call: Call) -> Database:
    """The empty stand-in for a missing store would never change, so this waits for a real one."""
    database = open_store(call)
    while not database.backend.exists:
        database.close()
        time.sleep(_POLL_SECONDS)
        database = outlast(database, lambda: open_store(call, silent=True))
    return database


def outlast(database: Database, read: Callable[[], T]) -> T:
    """Repeats a read for as long as the store is unavailable."""
    return outages.outlast(read, outages.Deadline(None), database.listener.on_outage)


def store_time(database: Database) -> int:
    return database.read(lambda view: view.now)


def queue_names(database: Database) -> list[str]:
    return [queue.name for queue in database.read(Snapshot.all_queues)]


def unmatched_queues(database: Database, patterns: Sequence[str]) -> list[str]:
    """A remark on each pattern that no queue matches, with the name that may have been meant."""
    known = queue_names(database) if patterns else []
    return [
        "; ".join(filter(None, (f"no queue matches {quoted(p)}", changes.close_match(p, known))))
        for p in patterns
        if not any(matches(name, p) for name in known)
    ]


def say_if_no_queue(database: Database, patterns: Sequence[str]) -> None:
    """Of a missing store, opening it has said enough."""
    for remark in unmatched_queues(database, patterns) if database.backend.exists else ():
        say(remark)
