"""Reading a map's items as they arrive, and naming them so that a later call knows them."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from reliq_cli.process import input_files
from reliq_cli.process.fingerprinting import file_state
from reliq_cli.worker.mapping.template import fill
from reliq_store.model import limits
from reliq_store.model.fingerprints import FileState, Fingerprint
from reliq_store.model.rows import this_host

_MOST_BYTES = 4 << 20


class Item(NamedTuple):
    text: bytes
    work: Fingerprint = Fingerprint()  # as it was when the item was read, in a named map


def examined(texts: Iterator[bytes], inputs: Sequence[str], store: str) -> Iterator[Item]:
    """`inputs` are those of --input that have a place for the item."""
    host = this_host()
    for text in texts:
        path = os.fsdecode(text)
        digests = None
        own = [fill(pattern, path) for pattern in inputs]
        if own and (path not in own or os.path.exists(path)):  # One that is gone is still done.
            digests = input_files.digests(own, store, may_be_gone=True)
        yield Item(text, Fingerprint(host=host, inputs=digests, file=_state(path)))


def _state(path: str) -> FileState | None:
    state = file_state(path)
    return state and state._replace(path=input_files.spelled(path))


def as_left(item: Item) -> Fingerprint | None:
    """For an item that has ended. None if it has no file."""
    work, file = item.work, _state(os.fsdecode(item.text))
    if file and work.inputs and file != work.file:  # It changed its own file.
        work = work._replace(inputs={k: v for k, v in work.inputs.items() if k != file.path})
    return work._replace(file=file) if file else None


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

    def __init__(self, items: Iterator[Item], on_arrival: Callable[[], None]) -> None:
        self._items, self._on_arrival = items, on_arrival
        self._arrived: list[Item] = []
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
                    self._bytes += len(item.text)
                    if len(self._arrived) == 1:
                        self._on_arrival()
        except Exception as error:
            self.error = error
        self._has_ended = True
        self._on_arrival()

    def take(self) -> list[Item]:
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
