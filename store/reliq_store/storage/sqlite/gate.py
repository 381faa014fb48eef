"""The write gate: one writer at a time, in fair order, with a bounded wait.

SQLite's own lock is not enough. Its busy handler starves writers, and versions up to 3.51.2 can
lose a commit that overlaps another process's checkpoint. A lone flock starves too, as whoever
releases it takes it again first; so a writer waits for the gate while holding a turnstile, which
the releaser has to pass as well.
"""

import fcntl
import os
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threading import Thread


class Gate:
    def __init__(self, store_path: str) -> None:
        self._path = store_path
        self._given_up: Thread | None = None

    def enter(self, patience: float) -> int | None:
        """A descriptor to `leave` with, or None if the gate stayed shut for `patience` seconds."""
        if self._given_up:  # It still queues, and one more for each try would pile up without end.
            started = time.monotonic()
            self._given_up.join(patience)
            if self._given_up.is_alive():
                return None
            self._given_up, patience = None, patience - (time.monotonic() - started)
        # Opened for each write, so that a process which forks between writes shares no lock.
        turnstile = self._open("-turnstile")
        try:
            gate = self._open("-gate")
        except OSError:
            os.close(turnstile)
            raise
        try:
            fcntl.flock(turnstile, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(gate, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return gate if self._queue_up(turnstile, gate, patience) else None
        _release(turnstile)
        return gate

    def leave(self, gate: int) -> None:
        _release(gate)

    def _queue_up(self, turnstile: int, gate: int, patience: float) -> bool:
        """flock has no timeout, and signals belong to the program, so a thread does the waiting."""
        import threading

        entered, given_up = threading.Event(), threading.Event()
        # Both copies stand for one lock, and each side closes its own.
        waiters_copy = os.dup(gate)

        def wait() -> None:
            try:
                fcntl.flock(turnstile, fcntl.LOCK_EX)
                fcntl.flock(waiters_copy, fcntl.LOCK_EX)
                entered.set()
                if given_up.is_set():
                    fcntl.flock(waiters_copy, fcntl.LOCK_UN)
            finally:
                os.close(waiters_copy)
                _release(turnstile)

        waiter = threading.Thread(target=wait, daemon=True)
        admitted = False
        try:
            waiter.start()
            admitted = entered.wait(patience)
        finally:
            if not admitted:
                given_up.set()
                _release(gate)
                self._given_up = waiter if waiter.is_alive() else None
        return admitted

    def _open(self, suffix: str) -> int:
        try:
            return os.open(self._path + suffix, os.O_RDONLY)
        except FileNotFoundError:
            descriptor = os.open(self._path + suffix, os.O_RDONLY | os.O_CREAT, 0o600)
            share_like_store(self._path + suffix, self._path)
            return descriptor


def _release(lock: int) -> None:
    """Closing alone would leave it locked, if another thread has forked meanwhile."""
    fcntl.flock(lock, fcntl.LOCK_UN)
    os.close(lock)


def share_like_store(path: str, store_path: str) -> None:
    """Lets whoever may use the store use a file beside it, even one that root made."""
    try:
        store = os.stat(store_path)
        mode = store.st_mode & 0o666
        os.chmod(path, mode | (mode & 0o444) >> 2 if os.path.isdir(path) else mode)
        os.chown(path, store.st_uid if os.geteuid() == 0 else -1, store.st_gid)
    except (FileNotFoundError, PermissionError):
        pass  # The store is about to be made by this user, or it is not ours to give away.
