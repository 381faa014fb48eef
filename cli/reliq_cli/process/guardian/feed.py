"""A command's input on its way through the guardian, which must never block on it."""

import _socket
import fcntl
import os
import select
import stat
import time
from contextlib import suppress

from reliq_cli.process import pipes
from reliq_cli.process.guardian.relay import Interest
from reliq_cli.process.spawning import NEVER
from reliq_cli.process.spool import Spool
from reliq_store import lazy

with lazy.imports():
    from reliq_store.model import fingerprints

_CHUNK = 1 << 16
_LOOK_SECONDS = (0.001, 0.25)  # the least and the most


class Feed:
    """A pipe with these bytes in it."""

    look_at = NEVER

    def __init__(self, data: bytes = b"") -> None:
        self._unwritten = memoryview(data)
        self.theirs, ours = os.pipe()
        self._ours: int | None = ours
        if len(data) > select.PIPE_BUF:  # An empty pipe takes that much at once.
            os.set_blocking(ours, False)

    def interest(self) -> Interest | None:
        return None if self._ours is None else (self._ours, select.POLLOUT, self.advance)

    def advance(self) -> None:
        if self._ours is None:
            return
        try:
            if self._unwritten:
                self._unwritten = self._unwritten[os.write(self._ours, self._unwritten) :]
        except BlockingIOError:
            return
        except BrokenPipeError:  # A command need not read its input.
            self._unwritten = memoryview(b"")
        if not self._unwritten:
            self._end()

    def _end(self) -> None:
        if self._ours is not None:
            os.close(self._ours)
            self._ours = None

    def close(self) -> None:
        self._end()


class Source:
    """reliq's own stdin, a pipe or a socket, with what its commands have read of it so far."""

    def __init__(self, read_ahead: Spool, *, is_digested: bool) -> None:
        self.taken = read_ahead.size
        self.spool = read_ahead
        self.digest = fingerprints.new_digest() if is_digested else None
        if self.digest:
            for chunk in read_ahead:
                self.digest.update(chunk)
        is_socket = stat.S_ISSOCK(os.fstat(0).st_mode)
        self._socket = _socket.socket(fileno=os.dup(0)) if is_socket else None

    def copy_to(self, pipe: int) -> int:
        """Copies some of what is waiting, and takes none."""
        if self._socket:
            peeked = self._socket.recv(_CHUNK, _socket.MSG_PEEK | _socket.MSG_DONTWAIT)
            return os.write(pipe, peeked)
        return pipes.tee(0, pipe, _CHUNK)

    def take(self, count: int, most_kept: int) -> None:
        data = os.read(0, min(count, pipes.waiting(0)))
        self.taken += count
        if self.digest:
            self.digest.update(data)
        if len(data) < count:
            self.spool.give_up("another process was reading it too")
        elif self.taken > most_kept:
            self.spool.give_up(f"it is over {most_kept >> 20:,} MiB")
        else:
            self.spool.add(data)


class SharedFeed(Feed):
    """A pipe with what earlier commands read of a source, and then the rest of it.

    The command is given a copy of what is waiting. Only what it has read of that is taken from the
    source, so whoever reads next, such as a `while read` loop, finds all the rest.
    """

    def __init__(self, source: Source, most_kept: int) -> None:
        super().__init__()
        assert self._ours
        self._source, self._most_kept = source, most_kept
        self._given = self._read = 0
        self._read_at = time.monotonic()
        self._gauge: int | None = None
        try:
            self._gauge = os.dup(self.theirs)
        except OSError:
            os.close(self.theirs)
            self._end()
            raise
        # Poll can't tell when a pipe has been emptied, but a reader sends its writer SIGIO.
        fcntl.fcntl(self._ours, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(self._ours, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)

    def interest(self) -> Interest | None:
        if self._ours is None:
            return None
        if self._given < self._source.taken:
            return self._ours, select.POLLOUT, self.advance
        return (0, select.POLLIN, self.advance) if self._read == self._given else None

    def advance(self) -> None:
        self._take_what_was_read()
        source, now = self._source, time.monotonic()
        with suppress(BlockingIOError):
            if self._ours is not None and self._given < source.taken:
                self._given += os.write(self._ours, source.spool.read(self._given, _CHUNK))
            elif self._ours is not None and self._read == self._given:
                if pipes.waiting(0):
                    self._given += source.copy_to(self._ours)
                    self._read_at = now
                elif pipes.is_at_end(0):
                    self._end()
        # Some kernels send the signal only if the pipe was full.
        least, most = _LOOK_SECONDS
        pause = min(max(least, (now - self._read_at) / 2), most)
        self.look_at = now + pause if self._read < self._given and self._gauge else NEVER

    def _take_what_was_read(self) -> None:
        if self._gauge is None or self._read == self._given:
            return
        if (read := self._given - pipes.waiting(self._gauge)) > self._read:
            self._read, self._read_at = read, time.monotonic()
        if read > self._source.taken:
            self._source.take(read - self._source.taken, self._most_kept)

    def close(self) -> None:
        self._take_what_was_read()
        self._end()
        if self._gauge is not None:
            while os.read(self._gauge, _CHUNK):  # It is still the source's, and not a leftover's.
                pass
            os.close(self._gauge)
            self._gauge = None
