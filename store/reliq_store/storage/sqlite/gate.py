"""The write gate: one writer at a time, in order of arrival, with a bounded wait.

SQLite's own lock is not enough, as its busy handler starves writers. So a writer first takes a
flock.

A lone flock starves too, as whoever releases it takes it again first. So each waiter leaves a FIFO
beside the store, named for its time of arrival, and the releaser wakes the first. A waiter holds no
lock: if it is suspended, those behind it remove its FIFO, and it queues again when it is resumed.

Handing over costs more than a short write does. So a writer that has waited, and then writes again
and again without a pause, may go on for a few milliseconds before it queues again.
"""

import fcntl
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from reliq_store.storage.backend import Patience
from reliq_store.storage.sqlite import fifos
from reliq_store.storage.sqlite.files import share_like_store

_WAITER = ".waiter-"  # hidden, so that it gets no notifications
# Nobody wakes a waiter when the holder is killed, so the first one also polls.
_FIRST_POLL_SECONDS = 0.002
_TURN_SECONDS = 0.05  # how long the first waiter may leave a free gate before it is passed over
_BURST_SECONDS = 0.004
_PAUSE_SECONDS = 0.0005  # a longer one between two writes ends a burst
_HEARTBEAT_SECONDS = 0.25
_NEVER = float("inf")


class Gate:
    def __init__(self, store_path: str) -> None:
        self._store_path = store_path
        self._path = store_path + "-gate"
        self._others_wait = False
        self._listing = fifos.Listing(store_path)
        self.fifos_at_leaving: list[str] = []  # listeners' too, which spares a second listing
        self._heartbeat_at = _NEVER
        self._left_at = self._burst_ends_at = -_NEVER

    def enter(self, patience: Patience) -> int | None:
        """A descriptor to `leave` with, or None if `patience` ran out."""
        arrived_at = time.monotonic()
        # Opened for each write, so that a process which forks between writes shares no lock.
        gate = self._open()
        is_admitted = False
        try:
            must_wait = self._others_wait or not _try(gate)
            is_admitted = not must_wait or self._wait(gate, patience)
        finally:
            if not is_admitted:
                _release(gate)
        if not is_admitted:
            return None
        now = time.monotonic()
        if arrived_at - self._left_at > _PAUSE_SECONDS:
            self._burst_ends_at = -_NEVER
        elif must_wait:
            self._burst_ends_at = now + _BURST_SECONDS
        self._heartbeat_at = now + _HEARTBEAT_SECONDS
        return gate

    def leave(self, gate: int) -> None:
        self._heartbeat_at = _NEVER
        _release(gate)
        self.fifos_at_leaving = names = self._listing.names()
        # If the burst ends early, the first waiter's poll finds the gate free.
        hands_over = _WAITER in "".join(names) and time.monotonic() >= self._burst_ends_at
        self._others_wait = hands_over and any(
            fifos.wake(self._store_path, name) for name in _in_order(names)
        )
        self._left_at = time.monotonic()

    def heartbeat(self) -> None:
        """The holder calls it as it works, to show waiters that it is not suspended."""
        if time.monotonic() >= self._heartbeat_at:
            self._heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
            with suppress(OSError):
                os.utime(self._path)

    def heartbeat_callback(self) -> Callable[[], None] | None:
        """For SQLite to call. It runs no Python code, in which a signal's exception is lost."""
        return partial(os.utime, self._path) if os.access(self._path, os.W_OK) else None

    def _wait(self, gate: int, patience: Patience) -> bool:
        name = f"{_WAITER}{time.time_ns():020d}-{os.urandom(4).hex()}"
        fifo = fifos.Fifo(self._store_path, name)
        progress: list[int] | None = None
        look_at = time.monotonic() + _TURN_SECONDS
        first, first_since = None, 0.0
        try:
            while True:
                waiters = self._waiters()
                if fifo.descriptor is not None and name not in waiters:  # It was passed over.
                    fifo.close()
                    fifo = fifos.Fifo(self._store_path, name)
                ahead = [other for other in waiters if other < name]
                is_last_try = patience.left() <= 0
                if (not ahead or is_last_try) and _try(gate):
                    return True
                if ahead and ahead[0] != first:
                    first, first_since = ahead[0], time.monotonic()
                elif ahead and time.monotonic() - first_since >= _TURN_SECONDS and _try(gate):
                    fifos.remove(self._store_path, ahead[0])
                    return True
                if is_last_try or time.monotonic() >= look_at:
                    before, progress = progress, self._progress()
                    look_at = time.monotonic() + _TURN_SECONDS
                    if before not in (None, progress):
                        patience.note_progress()
                if is_last_try and patience.left() <= 0:
                    return False
                fifo.wait(min(_TURN_SECONDS if ahead else _FIRST_POLL_SECONDS, patience.left()))
        finally:
            fifo.close()

    def _waiters(self) -> list[str]:
        return _in_order(fifos.names(self._store_path))

    def _progress(self) -> list[int]:
        """Changes while the holder works. A commit or checkpoint shows only in what it writes."""
        times = []
        for path in (self._path, self._store_path, self._store_path + "-wal"):
            with suppress(OSError):
                times.append(os.stat(path).st_mtime_ns)
        return times

    def _open(self) -> int:
        try:
            return os.open(self._path, os.O_RDONLY)
        except FileNotFoundError:
            descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o600)
            share_like_store(self._path, self._store_path)
            return descriptor


def _in_order(names: list[str]) -> list[str]:
    return sorted(name for name in names if name.startswith(_WAITER))


def _try(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _release(lock: int) -> None:
    """Closing alone would leave it locked, if another thread has forked meanwhile."""
    fcntl.flock(lock, fcntl.LOCK_UN)
    os.close(lock)
