"""Opening the store for a command that goes on watching it."""

import time

from reliq_cli.arguments.declarations import Call
from reliq_cli.commands.opening import open_store
from reliq_store.database import Database

_POLL_SECONDS = 0.5


def await_store(call: Call) -> Database:
    """The empty stand-in for a missing store would never change, so this waits for a real one."""
    database = open_store(call)
    while not database.backend.exists:
        database.close()
        time.sleep(_POLL_SECONDS)
        database = Database.open(call.db, create=False)
    return database
