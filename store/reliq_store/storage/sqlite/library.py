"""What reliq needs of the SQLite library, and what its errors mean."""

import sys
from typing import TYPE_CHECKING

from reliq_store.model.errors import StoreFailure

# A program may have put another build in the place of `sqlite3`, and two copies of SQLite in one
# process break each other's locks.
if TYPE_CHECKING or "sqlite3" in sys.modules:
    import sqlite3 as sqlite3
else:  # The package adds only adapters for dates, which would slow every short command.
    import _sqlite3 as sqlite3

VERSION = tuple(map(int, sqlite3.sqlite_version.split(".")))
OLDEST = (3, 25, 0)  # the first with window functions
MOST_PARAMETERS = 999  # until 3.32
_JSON_BUILT_IN = (3, 38, 0)
_IOERR_FSYNC = 1034
_CODES = {
    "database is locked": sqlite3.SQLITE_BUSY,
    "locking protocol": sqlite3.SQLITE_PROTOCOL,
    "interrupted": sqlite3.SQLITE_INTERRUPT,
    "is not a database": sqlite3.SQLITE_NOTADB,
    "disk image is malformed": sqlite3.SQLITE_CORRUPT,
    "disk is full": sqlite3.SQLITE_FULL,
    "readonly database": sqlite3.SQLITE_READONLY,
    "unable to open": sqlite3.SQLITE_CANTOPEN,
    "disk I/O error": sqlite3.SQLITE_IOERR,
}
_REMEDIES = {
    sqlite3.SQLITE_NOTADB: ("is not a SQLite database", "check --db and RELIQ_DB"),
    sqlite3.SQLITE_CORRUPT: ("is damaged", "run reliq doctor, or restore a backup"),
    sqlite3.SQLITE_FULL: ("can't grow, as the disk is full", "free some space and try again"),
    sqlite3.SQLITE_READONLY: ("is read-only", "check the permissions of the file and its folder"),
    sqlite3.SQLITE_CANTOPEN: ("can't be opened", "check the path, its permissions and free space"),
    sqlite3.SQLITE_IOERR: ("can't be read or written", "check that the disk is sound and not full"),
}


def check() -> None:
    if VERSION < OLDEST:
        lack = "is too old"
    elif VERSION < _JSON_BUILT_IN and not _has_json():
        lack = "was built without JSON1"
    else:
        return
    raise StoreFailure(
        f"this Python's SQLite, {sqlite3.sqlite_version}, {lack}",
        remedy=f"use a Python with SQLite {OLDEST[0]}.{OLDEST[1]} or later, with JSON1",
    )


def _has_json() -> bool:
    connection = sqlite3.connect(":memory:")
    try:
        connection.execute("SELECT * FROM json_each('[]')")
    except sqlite3.OperationalError:
        return False
    finally:
        connection.close()
    return True


def code(error: sqlite3.Error) -> int:
    """pysqlite3's errors have only their text."""
    if hasattr(error, "sqlite_errorcode"):
        return error.sqlite_errorcode & 0xFF
    return next((n for text, n in _CODES.items() if text in str(error)), sqlite3.SQLITE_ERROR)


def may_be_failed_sync(error: sqlite3.Error) -> bool:
    exact = getattr(error, "sqlite_errorcode", _IOERR_FSYNC)
    return code(error) == sqlite3.SQLITE_IOERR and exact == _IOERR_FSYNC


def explain(error: OSError | sqlite3.Error, store_name: str) -> StoreFailure:
    if isinstance(error, OSError):
        return StoreFailure(f"can't use {error.filename or store_name}: {error.strerror}")
    cause, remedy = _REMEDIES.get(code(error), (f"failed: {error}", None))
    return StoreFailure(f"{store_name} {cause}", remedy=remedy)
