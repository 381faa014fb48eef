"""Noticing that another copy of SQLite in this process has the store open, as apsw's can.

A file's locks belong to the process, so two copies can't see each other's. They would write at
once, and the first to close would delete the other's log. See "Multiple copies of SQLite linked
into the same application" in https://sqlite.org/howtocorrupt.html.
"""

import gc
import os
import sys

from reliq_store import lazy
from reliq_store.model.errors import StoreGone
from reliq_store.storage.sqlite.files import identity
from reliq_store.storage.sqlite.library import sqlite3

with lazy.imports():
    import ctypes

_PACKAGES = ("apsw", "pysqlite3._sqlite3", "sqlcipher3._sqlite3", "sqlean._sqlite", "libsql")
_clashed: set[str] = set()


def check_before_connecting(path: str) -> None:
    if path in _clashed or (_copies_using(path) and not _may_have_connections()):
        raise _refusal(path)


def check(path: str, connection: sqlite3.Connection) -> None:
    """If it raises, the connection must never be used again, not even to close it."""
    if path in _clashed or _copies_using(path) > 1:
        _clashed.add(path)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))  # Or Python would close it.
        raise _refusal(path)


def _copies_using(path: str) -> int:
    """Each copy has one descriptor of the `-shm` file, however many connections it has."""
    if sys.modules.keys().isdisjoint(_PACKAGES) or not (shared := identity(f"{path}-shm")):
        return 0
    return sum(identity(int(descriptor)) == shared for descriptor in os.listdir("/dev/fd"))


def _may_have_connections() -> bool:
    """Whether reliq's own copy may. The collector lists only the standard library's."""
    is_standard = sqlite3.Connection.__module__ == "sqlite3"
    return not is_standard or any(issubclass(type(o), sqlite3.Connection) for o in gc.get_objects())


def _refusal(path: str) -> StoreGone:
    return StoreGone(
        f"a second copy of SQLite in this process has {path} open, and two would lose commits",
        remedy="insert into reliq_outbox with SQL and open no Store here, or for pysqlite3, "
        "set sys.modules['sqlite3'] = pysqlite3 before importing reliq_store",
    )
