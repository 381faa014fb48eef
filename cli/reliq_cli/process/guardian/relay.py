"""A command's output on its way through the guardian, which must never block on it."""

import os
import select
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from reliq_cli.process import pipes
from reliq_cli.process.spawning import NEVER, Spawn
from reliq_cli.process.spool import Spool
from reliq_cli.process.tail import Tail

_CHUNK = 1 << 16

Interest = tuple[int, int, Callable[[], object]]  # descriptor, poll events, what to do then


class Relay:
    """Keeps the end of a stream, and perhaps passes all of it on: at once, or after holding it."""

    def __init__(self, source: int, destination: int | None, spawn: Spawn, kept_as: int) -> None:
        os.set_blocking(source, False)
        self._source: int | None = source
        self._destination = destination
        self._spawn = spawn
        self._limit = spawn.stdout_limit if kept_as == 1 else spawn.stderr_limit
        self._whole_limit = spawn.result_limit if kept_as == 1 else 0
        self.tail = Tail(max(self._limit, self._whole_limit) + 1)
        self.on_data: Callable[[bytes], None] | None = None
        self.is_holding = kept_as == 1 and spawn.holds > 0
        self._is_spooling = self.is_holding or spawn.keeps_whole
        self.spool = Spool() if self._is_spooling else None
        self._held = range(0)  # the part of the spool that is no longer held, and not yet sent
        self._unsent = bytearray()
        self.sent = 0
        self._close_at: float | None = None
        self.was_closed_early = False
        self.error: str | None = None
        self.lost_reader = False

    @property
    def is_open(self) -> bool:
        return self._source is not None

    @property
    def has_unsent(self) -> bool:
        return bool(self._held or self._unsent)

    def interests(self) -> list[Interest]:
        # Nothing more is read while some is unsent, so a slow reader slows the command down.
        if self.has_unsent and self._destination:
            return [(self._destination, select.POLLOUT, self._pass_on)]
        if self._source is None:
            return []
        found: list[Interest] = [(self._source, select.POLLIN, self._read)]
        if self.is_holding and self._destination:
            found.append((self._destination, 0, self._check_reader))
        return found

    def _read(self) -> bool:
        try:
            data = b"" if self._source is None else os.read(self._source, _CHUNK)
        except BlockingIOError:
            return False
        if not data:
            self.close()
            return False
        if self.on_data:
            self.on_data(data)
        self.tail.add(data)
        if self.tail.end > self._whole_limit:
            self.keep_only_end()
        if self.spool and self._is_spooling:
            self.spool.add(data)
        if self.is_holding:
            self._let_go_if_full()
        elif self._destination:
            self._unsent += data
        elif self._close_at is not None and (self.tail.start or time.monotonic() > self._close_at):
            self._close_early()
        return True

    def catch_up(self) -> None:
        """Reads without waiting for poll, so far as to find the end of a short output."""
        if not self._destination and self._read():
            self._read()

    def keep_only_end(self) -> None:
        if self.tail.limit > self._limit + 1:
            self.tail.limit = self._limit + 1
            self.tail.add(b"")

    def _let_go_if_full(self) -> None:
        assert self.spool
        most = self._spawn.holds
        if self.spool.size > most or (self.spool.trouble and most < NEVER):
            self.is_holding = self._is_spooling = False
            self._held = range(self.spool.size)

    def _check_reader(self) -> None:
        if self._destination and pipes.is_hung_up(self._destination):
            self._lose_destination(BrokenPipeError())

    def _pass_on(self) -> None:
        assert self._destination
        size = _safe_write_size(self._destination)
        try:
            # Asked before each write, as the other stream may have filled the same pipe since.
            while self.has_unsent and pipes.has_room(self._destination):
                if self.spool and self._held:
                    data = self.spool.read(self._held.start, min(size, len(self._held)))
                    self._held = self._held[(count := os.write(self._destination, data)) :]
                else:
                    del self._unsent[: (count := os.write(self._destination, self._unsent[:size]))]
                self.sent += count
        except BlockingIOError:
            pass
        except OSError as error:
            self._lose_destination(error)

    def _lose_destination(self, error: OSError) -> None:
        self.lost_reader = isinstance(error, BrokenPipeError)
        self.error = None if self.lost_reader else error.strerror
        self._unsent.clear()
        self._destination, self._held, self.is_holding = None, range(0), False
        if self._spawn.outlasts_reader:
            self._close_at = time.monotonic() + self._spawn.outlasts_reader
        else:
            self._close_early()

    def _close_early(self) -> None:
        """The command learns of it if it writes again."""
        self.was_closed_early = self._source is not None
        self.close()

    def drain(self) -> IO[bytes] | None:
        """Takes what the pipe holds. Returns the pipe if something may still write to it."""
        for _ in range(16):
            if self._source is None or not self._read():
                break
        source, self._source = self._source, None
        if source is None:
            return None
        os.set_blocking(source, True)
        return open(source, "rb", buffering=0)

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
    return select.PIPE_BUF if has_reader and os.get_blocking(descriptor) else _CHUNK
