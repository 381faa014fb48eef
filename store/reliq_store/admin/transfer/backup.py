"""A consistent, verified copy of a SQLite store, taken while others write."""

from contextlib import closing

from reliq_store.admin.transfer import Progress
from reliq_store.admin.transfer.new_file import new_file
from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.model.text import quoted
from reliq_store.storage.database import Database
from reliq_store.storage.sqlite.backend import SqliteBackend
from reliq_store.storage.sqlite.files import uri
from reliq_store.storage.sqlite.library import sqlite3


def backup(database: Database, path: str, progress: Progress, *, replace: bool = False) -> int:
    """Copies the whole file, users' own tables too. Returns how many messages the copy has."""
    backend = database.backend
    if not isinstance(backend, SqliteBackend):
        raise InvalidInput(
            "backup copies a SQLite store", remedy="for PostgreSQL, use export or pg_dump"
        )
    if not backend.exists:
        raise StoreFailure(f"there is no store at {backend.name} to back up", remedy="check --db")
    with new_file(path, database.location, replace=replace) as draft:
        messages = database.read_as_it_is(lambda _: _copy(backend, draft, path, progress))
        _verify(draft, backend.name)
    return messages


def _copy(backend: SqliteBackend, draft: str, path: str, progress: Progress) -> int:
    messages: int = backend.value("SELECT count(*) FROM reliq_messages")
    try:
        # On macOS and NFS, SQLite's locks would meet the flock that the draft has.
        with closing(sqlite3.connect(uri(draft, "nolock=1"), uri=True)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            backend.copy_to(copy, progress)
    except sqlite3.OperationalError as error:
        raise StoreFailure(f"can't copy the store to {quoted(path)}: {error}") from error
    return messages


def _verify(draft: str, store: str) -> None:
    try:
        with closing(sqlite3.connect(uri(draft, "immutable=1"), uri=True)) as copy:
            (report,) = copy.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        report = str(error)
    if report != "ok":
        raise StoreFailure(
            f"the copy of {store} failed its check ({quoted(report)}) and was not kept",
            remedy="run reliq doctor",
        )
