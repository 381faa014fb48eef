"""Wake-ups: whoever waits keeps a FIFO in a folder beside the store, and others write to it."""

import os
import select
from contextlib import suppress
from errno import ENXIO

from reliq_store.storage import topics
from reliq_store.storage.backend import Notifier
from reliq_store.storage.sqlite.files import share_like_store, version_of


def _folder(store_path: str) -> str:
    return store_path + "-bells"


class Fifo:
    """A full disk, or a file system without FIFOs, leaves it no descriptor: its owner must poll."""

    def __init__(self, store_path: str | None, name: str) -> None:
        self.name = name
        self.descriptor: int | None = None
        self._store_path = store_path
        if store_path is not None:
            with suppress(OSError):
                self._install(store_path)

    def _install(self, store_path: str) -> None:
        folder = _folder(store_path)
        if not os.path.isdir(folder):
            with suppress(FileExistsError):
                os.mkdir(folder, 0o700)
            share_like_store(folder, store_path)
        # Hidden until it has a reader, or a writer would take it for a dead process's.
        hidden = f"{folder}/.{self.name}"
        os.mkfifo(hidden, 0o600)
        try:
            share_like_store(hidden, store_path)
            self.descriptor = os.open(hidden, os.O_RDWR | os.O_NONBLOCK)
            os.rename(hidden, f"{folder}/{self.name}")
        except OSError:
            self.close()
            os.unlink(hidden)

    def clear(self) -> bool:
        with suppress(BlockingIOError):
            return self.descriptor is not None and bool(os.read(self.descriptor, 1 << 16))
        return False

    def wait(self, seconds: float) -> None:
        poller = select.poll()
        if self.descriptor is not None:
            poller.register(self.descriptor, select.POLLIN)
        if poller.poll(1000 * max(seconds, 0)):
            self.clear()

    def close(self) -> None:
        if self.descriptor is not None and self._store_path is not None:
            remove(self._store_path, self.name)
            os.close(self.descriptor)
            self.descriptor = None


class FifoNotifier(Fifo, Notifier):
    def fileno(self) -> int | None:
        return self.descriptor


def bell_name(token: int) -> str:
    return topics.label(f"{token:016x}", topics.NONE)


def notify(store_path: str, listed: list[str], concerned: int, but: str | None) -> None:
    """Never fails: the commit has happened, and listeners poll as well."""
    for name in listed:
        if name != but and not name.startswith(".") and topics.parse_label(name)[1] & concerned:
            wake(store_path, name)


def names(store_path: str) -> list[str]:
    folder = _folder(store_path)
    try:
        # Every write asks, and for a missing folder `access` is much quicker than an exception.
        return os.listdir(folder) if os.access(folder, os.F_OK, effective_ids=True) else []
    except OSError:
        return []


class Listing:
    """`names`, for each write of a loop. A folder is quicker to stat than to list."""

    def __init__(self, store_path: str) -> None:
        self._store_path, self._folder = store_path, _folder(store_path)
        self._version: object = None
        self._names: list[str] = []

    def names(self) -> list[str]:
        version = version_of(self._folder) if self._names else None
        if version is None or version != self._version:
            self._version, self._names = version, names(self._store_path)
        return self._names


def wake(store_path: str, name: str) -> bool:
    """False if nobody has that FIFO open."""
    try:
        fifo = os.open(f"{_folder(store_path)}/{name}", os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError as error:
        if error.errno == ENXIO:  # Its owner was killed.
            remove(store_path, name)
        return False
    with suppress(OSError):
        os.write(fifo, b"!")
    os.close(fifo)
    return True


def remove(store_path: str, name: str) -> None:
    with suppress(OSError):
        os.unlink(f"{_folder(store_path)}/{name}")
