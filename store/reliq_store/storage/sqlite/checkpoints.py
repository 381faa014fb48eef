"""Checkpoints that no commit can overlap.

In SQLite's WAL-reset bug, a commit restarts the log just as another connection's checkpoint begins.
That checkpoint then marks the new frames as copied, and they are lost. The gate keeps reliq's own
commits away, but not those of a program that writes to the outbox. So reliq turns off automatic
checkpoints, and holds SQLite's write lock during its own.
"""

import os
from contextlib import closing, suppress

from reliq_store.storage.sqlite import files
from reliq_store.storage.sqlite.library import sqlite3

# The commit that restarts the log cuts its file to this size, so a longer one is due a checkpoint.
LOG_BYTES = 4 << 20
SETTINGS = f"PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {LOG_BYTES}"
REMEDY = (
    "each other program that writes to it needs SQLite 3.51.3 or later, "
    "or PRAGMA wal_autocheckpoint = 0 on every connection"
)

_BUSY_SECONDS = 0.1
_GROWTHS_BEFORE_PADDING = 32


def has_reset_bug(version: tuple[int, ...]) -> bool:
    backports = {(3, 44): 6, (3, 50): 7}
    return version < (3, 51, 3) and version[2] < backports.get((version[0], version[1]), 1000)


class Checkpointer:
    def __init__(self, path: str) -> None:
        self._path = path
        self._log: int | None = None  # SQLite takes no lock on that file, so closing it drops none
        self._log_bytes = self._growths = 0

    def before_commit(self) -> None:
        """Doubles a log that keeps growing, as a commit that lengthens it must sync its inode too.

        SQLite takes zeros for the log's end. The write lock keeps other writers off meanwhile.
        """
        if self._growths < _GROWTHS_BEFORE_PADDING:
            return
        self._growths -= 1
        with suppress(OSError, MemoryError), open(f"{self._path}-wal", "r+b", 0) as log:
            size = log.seek(0, os.SEEK_END)
            zeros = bytes(max(0, min(size, LOG_BYTES - size)))
            self._log_bytes = size + os.pwrite(log.fileno(), zeros, size)

    def after_commit(self, connection: sqlite3.Connection) -> None:
        """Never fails: the commit has happened, and the next one tries again."""
        try:
            if self._log is None:
                self._log = os.open(f"{self._path}-wal", os.O_RDONLY)
            size = os.lseek(self._log, 0, os.SEEK_END)  # Not stat: see `OpenFiles.check`.
            self._growths += size > self._log_bytes
            self._log_bytes = size
            if size > LOG_BYTES:
                run(connection, self._path)
        except (OSError, sqlite3.Error):
            pass

    def close(self) -> None:
        if self._log is not None:
            os.close(self._log)
            self._log = None

    __del__ = close  # As with the connection, for a store that is dropped while open.


def run(connection: sqlite3.Connection, path: str) -> None:
    # A checkpoint can't run inside a transaction, so a second connection holds the lock. The modes
    # that take it themselves, such as FULL, go ahead without it when it is busy.
    uri = files.uri(path, "mode=rw")
    with closing(sqlite3.connect(uri, timeout=_BUSY_SECONDS, uri=True)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def empty_log(connection: sqlite3.Connection, path: str) -> None:
    """Unless a reader still needs it."""
    run(connection, path)
    connection.execute("PRAGMA journal_size_limit = 0")
    try:  # Any write restarts the log.
        connection.execute("REPLACE INTO reliq_meta SELECT * FROM reliq_meta WHERE name = 'format'")
    finally:
        connection.executescript(SETTINGS)
