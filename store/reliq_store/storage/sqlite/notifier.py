"""Wake-ups: each listener keeps a FIFO in a folder beside the store, and writers write to each."""

import os
from contextlib import suppress
from errno import ENXIO

from reliq_store.storage.backend import Notifier
from reliq_store.storage.sqlite.gate import share_like_store


def _folder(store_path: str) -> str:
    return store_path + "-bells"


class FifoNotifier(Notifier):
    def __init__(self, store_path: str | None) -> None:
        self.name = os.urandom(8).hex()
        self._descriptor: int | None = None
        if store_path is not None:
            self._path = os.path.join(_folder(store_path), self.name)
            # A full disk, or a file system without FIFOs, leaves the listener its slow poll.
            with suppress(OSError):
                self._install(store_path)

    def _install(self, store_path: str) -> None:
        folder = _folder(store_path)
        os.makedirs(folder, 0o700, exist_ok=True)
        share_like_store(folder, store_path)
        # Hidden until it has a reader, or a writer would take it for a dead listener's.
        hidden = os.path.join(folder, "." + self.name)
        os.mkfifo(hidden, 0o600)
        share_like_store(hidden, store_path)
        self._descriptor = os.open(hidden, os.O_RDWR | os.O_NONBLOCK)
        os.rename(hidden, self._path)

    def fileno(self) -> int | None:
        return self._descriptor

    def clear(self) -> bool:
        with suppress(BlockingIOError):
            return self._descriptor is not None and bool(os.read(self._descriptor, 1 << 16))
        return False

    def close(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.unlink(self._path)
            os.close(self._descriptor)
            self._descriptor = None


def notify_all(store_path: str, but: str | None) -> None:
    """Never fails: the commit has happened, and listeners poll as well."""
    folder = _folder(store_path)
    try:
        names = os.listdir(folder)
    except OSError:
        return
    for name in names:
        if name != but and not name.startswith("."):
            with suppress(OSError):
                _notify(f"{folder}/{name}")


def _notify(path: str) -> None:
    try:
        notifier = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError as error:
        if error.errno == ENXIO:  # Its listener was killed.
            os.unlink(path)
        return
    try:
        os.write(notifier, b"!")
    finally:
        os.close(notifier)
