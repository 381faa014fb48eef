"""Noticing that a store's files were deleted, moved or replaced.

SQLite goes on using the files that it has open, so its commits would reach nobody else.
"""

import os
import sqlite3
import time
from contextlib import closing, suppress

from reliq_store.model.errors import StoreGone
from reliq_store.storage.sqlite import files

# A change this soon after another may get the same timestamp: within a tick of the kernel's clock,
# or on a file system that keeps whole seconds.
_TICK_NS = 20_000_000
_COARSEST_NS = 2_000_000_000


class OpenFiles:
    def __init__(self, store_path: str) -> None:
        self._path = store_path
        self._folder = os.path.dirname(store_path)
        self._identities: dict[str, tuple[int, int]] = {}
        self._checked_folder: tuple[int, int, int] | None = None  # as it was at the last full check

    def note(self) -> None:
        """Call it inside a transaction. From then on, SQLite removes none of these files."""
        for path in (self._path, f"{self._path}-wal", f"{self._path}-shm"):
            if identity := files.identity(path):
                self._identities.setdefault(path, identity)

    def changed(self) -> list[str]:
        return [path for path, noted in self._identities.items() if files.identity(path) != noted]

    def check(self) -> None:
        """While the folder is unchanged, so are its entries.

        That spares the log a stat, after which Linux gives its next write a new timestamp, and the
        commit must sync its inode too.
        """
        now = time.time_ns()
        try:
            status = os.stat(self._folder)
            folder = status.st_dev, status.st_ino, status.st_ctime_ns
        except OSError:
            folder = None
        if folder and folder == self._checked_folder:
            return
        if changed := self.changed():
            raise StoreGone(
                f"{changed[0]} was deleted, moved or replaced while it was in use",
                remedy="stop all that use the store, and start them again",
            )
        if folder and now - folder[2] > (_TICK_NS if folder[2] % 1_000_000 else _COARSEST_NS):
            self._checked_folder = folder

    def abandon(self, connection: sqlite3.Connection) -> None:
        """Closes the connection, keeping its commits if that can't harm another process's."""
        changed = self.changed()
        with suppress(sqlite3.Error):
            if not any(map(files.identity, changed)):
                # Nothing has taken their place. SQLite would leave a moved file without its log.
                if changed == [self._path]:
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            elif self._path not in changed:
                # The last to close would checkpoint the old log and delete the new one. A
                # read-only connection does neither, so one is opened to be the last.
                with closing(sqlite3.connect(files.uri(self._path, "mode=ro"), uri=True)) as last:
                    with suppress(sqlite3.Error):
                        last.execute("PRAGMA schema_version").fetchall()
                    connection.close()
        connection.close()
