"""What the commands that look at a store have in common."""

import time
from collections.abc import Callable
from typing import TypeVar

from reliq_cli.arguments.declarations import Call
from reliq_cli.commands.opening import open_store
from reliq_store.storage import outages
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

T = TypeVar("T")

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
