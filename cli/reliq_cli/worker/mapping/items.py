"""Reading a map's items as they arrive, and naming them so that a later call knows them."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from reliq_store.model import limits

_MOST_BYTES = 4 << 20


class Wakeup:
    """Lets a thread end the main loop's wait."""

    def __init__(self) -> None:
        self._readable, self._writable = os.pipe()
        for end in (self._readable, self._writable):
            os.set_blocking(end, False)

    def fileno(self) -> int:
        return self._readable

    def set(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._writable, b"!")

    def clear(self) -> bool:
        with suppress(BlockingIOError):
            return bool(os.read(self._readable, 4096))
        return False


class ItemReader:
    """Reads in a thread, as the input may pause while leases need renewing."""

    def __init__(self, items: Iterator[bytes], on_arrival: Callable[[], None]) -> None:
        self._items, self._on_arrival = items, on_arrival
        self._arrived: list[bytes] = []
        self._bytes = 0
        self._has_room = threading.Condition()
        self._has_ended = False
        self.error: Exception | None = None  # which ended the input early

    def start(self) -> None:
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        try:
            for item in self._items:
                with self._has_room:
                    while len(self._arrived) == limits.BATCH or self._bytes > _MOST_BYTES:
                        self._has_room.wait()
                    self._arrived.append(item)
                    self._bytes += len(item)
                    if len(self._arrived) == 1:
                        self._on_arrival()
        except Exception as error:
            self.error = error
        self._has_ended = True
        self._on_arrival()

    def take(self) -> list[bytes]:
        """Up to a batch of those that have arrived."""
        with self._has_room:
            taken, self._arrived, self._bytes = self._arrived, [], 0
            self._has_room.notify()
        return taken

    @property
    def is_exhausted(self) -> bool:
        return self._has_ended and not self._arrived


class ItemKeys:
    """An item's key is its text and how often that has come. The counts are kept on disk."""

    def __init__(self) -> None:
        self._seen = sqlite3.connect("")
        self._seen.execute("CREATE TABLE seen (digest TEXT PRIMARY KEY, times INT) WITHOUT ROWID")

    def of(self, items: Sequence[bytes]) -> list[str]:
        keys = []
        for item in items:
            digest = hashlib.sha256(item).hexdigest()[:32]
            found = self._seen.execute("SELECT times FROM seen WHERE digest = ?", (digest,))
            times = sum(found.fetchone() or ()) + 1
            self._seen.execute("INSERT OR REPLACE INTO seen VALUES (?, ?)", (digest, times))
            keys.append(f"{digest}#{times}")
        return keys
