"""Health checks on a SQLite store's file, and on what surrounds it."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from glob import escape, glob

from reliq_store.model.findings import DAMAGE, OK, RESTORE, WARNING, Finding
from reliq_store.storage.sqlite import checkpoints, files
from reliq_store.storage.sqlite.backend import SqliteBackend
from reliq_store.storage.sqlite.library import VERSION, code, sqlite3
from reliq_store.storage.sqlite.migrating import wrap

_LOW_SPACE = 100 << 20
_LONG_LOG = 256 << 20


def integrity(backend: SqliteBackend) -> Iterator[Finding]:
    """Call it inside a read."""
    try:
        report = [line for (line,) in backend.rows("PRAGMA integrity_check(3)")]
    except sqlite3.DatabaseError as error:
        if code(error) != sqlite3.SQLITE_CORRUPT:
            raise
        report = [str(error)]
    if report == ["ok"]:
        yield Finding(OK, "integrity", "every page and index is sound")
    else:
        yield Finding(DAMAGE, "integrity", " ".join("; ".join(report).split()), RESTORE)


def needs_writable_folder(path: str) -> bool:
    """Whether SQLite would have to make files beside the store to read it, and can't."""
    has_companions = all(os.path.exists(path + suffix) for suffix in ("-wal", "-shm"))
    is_writable = os.access(os.path.dirname(path), os.W_OK)
    return os.path.isfile(path) and not has_companions and not is_writable


def log_size(path: str) -> int:
    return os.path.getsize(log) if os.path.exists(log := path + "-wal") else 0


def object_names(backend: SqliteBackend) -> set[str]:
    db = wrap(backend.connection)
    ours = [table for table in db.tables if table.name.startswith("reliq_")]
    indexes = [index.name for table in ours for index in table.indexes]
    names = (*db.table_names(), *db.view_names(), *indexes)
    return {name for name in names if name.startswith("reliq_")}


def surroundings(path: str, reliq: str) -> Iterator[Finding]:
    yield from _permissions(path)
    yield from _file_system(path, reliq)
    yield library(VERSION)


def _permissions(path: str) -> Iterator[Finding]:
    folder = os.path.dirname(path)
    # Only stat them: closing a file that SQLite has open would drop SQLite's locks.
    beside = glob(f"{escape(path)}-*")
    closed = [p for p in (path, folder, *sorted(beside)) if _is_closed_to_us(p)]
    mode = stat.S_IMODE(os.stat(path).st_mode)
    if closed:
        summary = f"this user can't write to {', '.join(closed)}"
        yield Finding(WARNING, "permissions", summary, "run reliq as its owner, or use chown")
    if mode & (stat.S_IROTH | stat.S_IWOTH):
        risk = "make workers run commands" if mode & stat.S_IWOTH else "read the messages"
        summary = f"the file's mode is {mode:04o}, so any user can {risk}"
        yield Finding(WARNING, "permissions", summary, f"chmod o-rw {shlex.quote(path)}")
    elif not closed:
        yield Finding(OK, "permissions", f"the file's mode is {mode:04o}")


def _is_closed_to_us(path: str) -> bool:
    return not os.access(path, os.R_OK | os.W_OK) and os.path.exists(path)


def _file_system(path: str, reliq: str) -> Iterator[Finding]:
    kind = files.file_system_of(path) or "an unknown file system"
    free = shutil.disk_usage(path).free
    troubles = []
    if kind in files.NETWORK_FILE_SYSTEMS | files.SHARED_FOLDERS:
        troubles.append(
            (f"SQLite's locks can't be trusted on {kind}", "move it to a local disk or PostgreSQL")
        )
    if kind in ("tmpfs", "ramfs"):
        troubles.append((f"it is on {kind}, so a reboot loses it", "move it to a disk"))
    if free < _LOW_SPACE:
        troubles.append((f"only {free >> 20} MiB are free", f"free some space; see {reliq} prune"))
    if (size := log_size(path)) > _LONG_LOG:
        summary = f"its write-ahead log has {size >> 20:,} MiB"
        troubles.append((summary, "end any program that keeps a read open"))
    for summary, remedy in troubles:
        yield Finding(WARNING, "file system", summary, remedy)
    if not troubles:
        yield Finding(OK, "file system", f"{kind}, with {free / (1 << 30):,.1f} GiB free")


def library(version: tuple[int, ...]) -> Finding:
    name = f"SQLite {'.'.join(map(str, version))}"
    if not checkpoints.has_reset_bug(version):
        return Finding(OK, "library", name)
    return Finding(
        WARNING,
        "library",
        f"{name} can lose a commit when a program other than reliq checkpoints this file with it; "
        "reliq's own checkpoints are safe",
        checkpoints.REMEDY,
    )
