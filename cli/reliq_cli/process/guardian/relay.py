"""A command's output on its way through the guardian, which must never block on it."""

import os
import select
import stat
import time
from collections.abc import Callable
from contextlib import suppress

from reliq_cli.process.spawning import Spawn
from reliq_cli.process.tail import Tail

_CHUNK = 1 << 16

Interest = tuple[int, int, Callable[[], object]]  # descriptor, poll events, what to do then


class Relay:
    """Keeps the end of a stream, and perhaps passes all of it on."""

    def __init__(self, source: int, limit: int, destination: int | None, spawn: Spawn) -> None:
        os.set_blocking(source, False)
        self._source: int | None = source
        self._destination = destination
        self.tail = Tail(limit + 1)
        self._keeps_whole = spawn.keeps_whole
        self._outlasts_reader = spawn.outlasts_reader
        self._close_at: float | None = None
        self.was_closed_early = False
        self.overflow = bytearray()  # what no longer fits, until reliq is sent it
        self.unsent = bytearray()
        self.error: str | None = None
        self.lost_reader = False

    def interest(self) -> Interest | None:
        # Nothing more is read while some is unsent, so a slow reader slows the command down.
        if self.unsent and self._destination:
            return self._destination, select.POLLOUT, self._pass_on
        return None if self._source is None else (self._source, select.POLLIN, self._read)

    def _read(self) -> bool:
        try:
            data = b"" if self._source is None else os.read(self._source, _CHUNK)
        except BlockingIOError:
            return False
        if not data:
            self.close()
            return False
        dropped = self.tail.add(data)
        if self._keeps_whole:
            self.overflow += dropped
        if self._destination:
            self.unsent += data
        elif self._close_at is not None and (self.tail.start or time.monotonic() > self._close_at):
            self._close_early()
        return True

    def _pass_on(self) -> None:
        assert self._destination
        size = _safe_write_size(self._destination)
        poller = select.poll()
        poller.register(self._destination, select.POLLOUT)
        try:
            # Asked before each write, as the other stream may have filled the same pipe since.
            while self.unsent and poller.poll(0):
                del self.unsent[: os.write(self._destination, self.unsent[:size])]
        except BlockingIOError:
            pass
        except OSError as error:
            self.lost_reader = isinstance(error, BrokenPipeError)
            self.error = None if self.lost_reader else error.strerror
            self.unsent.clear()
            self._destination = None
            if self._outlasts_reader:
                self._close_at = time.monotonic() + self._outlasts_reader
            else:
                self._close_early()

    def _close_early(self) -> None:
        """The command learns of it if it writes again."""
        self.was_closed_early = self._source is not None
        self.close()

    def drain(self) -> None:
        """Takes what the pipe holds, and not all that a process which left the group may write."""
        if self._source is not None:
            for _ in range(16):
                if not self._read():
                    break
            self.close()

    def close(self) -> None:
        if self._source is not None:
            os.close(self._source)
            self._source = None


def unshare_output(descriptor: int) -> int:
    """A non-blocking descriptor for the same pipe or terminal, where Linux can open one.

    Poll's word is not enough: another writer may take the room first.
    """
    with suppress(OSError):
        status = os.fstat(descriptor)
        is_terminal = os.isatty(descriptor) and not os.ttyname(descriptor).endswith("ptmx")
        if stat.S_ISFIFO(status.st_mode) or is_terminal:
            flags = os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY
            return os.open(f"/proc/self/fd/{descriptor}", flags)
    return descriptor


def _safe_write_size(descriptor: int) -> int:
    """What it takes without blocking once poll says so. O_NONBLOCK would affect its other users."""
    mode = os.fstat(descriptor).st_mode
    has_reader = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)
    return select.PIPE_BUF if has_reader else _CHUNK
