"""Opening the store for a command that goes on watching it."""

import time
from collections.abc import Callable
from typing import Concatenate

from reliq_cli.arguments.declarations import (
    Call,
)
from reliq_cli.commands.opening import open_store
from reliq_cli.output.streams import say
from reliq_store.model.errors import Unavailable
from reliq_store.storage.database import Database, P, T
from reliq_store.storage.unit_of_work import Snapshot

_POLL_SECONDS = 0.5


class _Watched(Database):
    """Its reads outlast an outage, so that a reader keeps its place."""

    def read(
        self, operation: Callable[Concatenate[Snapshot, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return _once_available(lambda: Database.read(self, operation, *args, **kwargs))


def await_store(call: Call) -> Database:
    """The empty stand-in for a missing store would never change, so this waits for a real one."""
    database = open_store(call)
    while not database.backend.exists:
        database.close()
        time.sleep(_POLL_SECONDS)
        database = _once_available(lambda: Database.open(call.db, create=False))
    return _Watched(database.backend, database.location)


def _once_available(attempt: Callable[[], T]) -> T:
    has_said = False
    while True:
        try:
            return attempt()
        except Unavailable as outage:
            if not has_said:
                say(f"{outage.cause}; waiting for it")
            has_said = True
            time.sleep(_POLL_SECONDS)
