"""Opening a store. This is where the queue, which imports no feature, is handed them all."""

import os

from reliq_store.features import table
from reliq_store.storage import location as locations
from reliq_store.storage.backend import Backend
from reliq_store.storage.database import Database, Listener
from reliq_store.storage.sqlite.backend import SqliteBackend


def open_database(
    location: str | os.PathLike[str] | None = None,
    *,
    create: bool = True,
    listener: Listener | None = None,
) -> Database:
    located = locations.locate(location)
    return database_on(locations.connect(located, create=create), located, listener)


def database_on(backend: Backend, location: str = "", listener: Listener | None = None) -> Database:
    return Database(backend, table, location, listener)


def stand_in(name: str, listener: Listener | None = None) -> Database:
    """An empty store of this process's own, which is gone once it is closed."""
    return database_on(SqliteBackend.stand_in(name), "", listener)
