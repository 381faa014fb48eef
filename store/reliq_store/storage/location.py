"""The databases that a store can live in."""

import os
import re

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.storage.backend import Backend
from reliq_store.storage.sqlite.backend import SqliteBackend

with lazy.imports():
    from reliq_store.storage.postgres import backend as postgres

DEFAULT_LOCATION = "~/.local/state/reliq/reliq.db"
_LIBPQ_SETTING = r"(^|\s)(host|hostaddr|port|dbname|user|password|service|sslmode)\s*="


def locate(given: str | os.PathLike[str] | None) -> str:
    """The URL or absolute path of the store: the one given, else RELIQ_DB, else the default."""
    location = os.environ.get("RELIQ_DB", DEFAULT_LOCATION) if given is None else os.fspath(given)
    if not location.strip():
        source = "RELIQ_DB" if given is None else "the store's name"
        raise InvalidInput(f"{source} is empty", remedy="give a path or a postgresql:// URL")
    if is_postgres(location):
        return location
    if "=" in location and re.search(_LIBPQ_SETTING, location):
        raise InvalidInput(
            "key=value settings are not a store", remedy="give a path or a postgresql:// URL"
        )
    scheme, separator, _ = location.partition("://")
    if separator and "/" not in scheme:
        raise InvalidInput(
            f"a {scheme}:// URL is not a store", remedy="give a path or a postgresql:// URL"
        )
    if location == ":memory:":
        raise InvalidInput("a store in memory would lose its work", remedy="give a path")
    path = os.path.expanduser(location)
    # Left as it is, it would name a different store in each folder.
    if path.partition("/")[0] == "~":
        raise StoreFailure(
            f"there is no home folder for the store {location}",
            remedy="set HOME, or name a store with RELIQ_DB or --db",
        )
    return os.path.realpath(path)


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def connect(location: str, *, create: bool) -> Backend:
    """Opens the store. If there is none, and `create` is off, an empty one stands in for it."""
    backend = _postgres(location) if is_postgres(location) else SqliteBackend(location)
    return backend if backend.open(create=create) else SqliteBackend.stand_in(backend.name)


def _postgres(url: str) -> Backend:
    try:
        backend_class = postgres.PostgresBackend
    except ImportError:
        raise StoreFailure(
            "PostgreSQL needs psycopg: install reliq with its postgres extra, "
            "or run pip install 'psycopg[binary]' in reliq's environment"
        ) from None
    return backend_class(url)
