"""A stand-in for stderr that never blocks, whether a pipe is full or a terminal is stopped."""

import io
import os
import select
import stat
import threading
from collections.abc import Callable
from typing import TextIO

MOST_BYTES = 4 << 20
_STACK_BYTES = 256 << 10


class LogStream(io.TextIOBase):
    """A thread does the writing, as other processes share stderr and expect it to block.

    Only the thread that makes it is spared. Another's text is written at once, and so stays in
    order with what that thread writes to stdout.
    """

    def __init__(self, target: TextIO, describe_loss: Callable[[int], str]) -> None:
        """`describe_loss` gives the line that stands for a number of dropped ones."""
        self._descriptor = target.fileno()
        is_pipe = stat.S_ISFIFO(os.fstat(self._descriptor).st_mode)
        self._piece_bytes = select.PIPE_BUF if is_pipe else 1 << 16  # the most that is atomic
        self._encoding = target.encoding
        self._describe_loss = describe_loss
        self._changed = threading.Condition()
        self._unwritten = bytearray()
        self._dropped = 0
        self._is_finishing = False
        self._spared = threading.get_ident()
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        usual = threading.stack_size(_STACK_BYTES)
        try:
            self._writer.start()
        finally:
            threading.stack_size(usual)

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._encoding

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def write(self, text: str) -> int:
        if threading.get_ident() != self._spared:
            left = bytearray(text, self._encoding, "backslashreplace")
            while left:
                del left[: self._write_some(left)]
            return len(text)
        with self._changed:
            if self._dropped or len(self._unwritten) >= MOST_BYTES:
                self._dropped += text.count("\n")
            else:
                self._append(text)
                self._changed.notify()
        return len(text)

    def finish(self, timeout: float | None) -> bool:
        """Waits for the reader. False if some of the log is still unwritten."""
        with self._changed:
            self._is_finishing = True
            self._changed.notify()
        self._writer.join(timeout)
        return not self._writer.is_alive()

    def _append(self, text: str) -> None:
        self._unwritten += text.encode(self._encoding, "backslashreplace")

    def _write_all(self) -> None:
        while piece := self._next_piece():
            written = self._write_some(piece)
            with self._changed:
                del self._unwritten[:written]
                if self._dropped and len(self._unwritten) < MOST_BYTES // 2:
                    self._append(self._describe_loss(self._dropped) + "\n")
                    self._dropped = 0

    def _next_piece(self) -> bytearray:
        """Whole lines where it can, so that other writers to the same place don't split them."""
        with self._changed:
            self._changed.wait_for(lambda: self._unwritten or self._is_finishing)
            end = self._unwritten.rfind(b"\n", 0, self._piece_bytes) + 1
            return self._unwritten[: end or self._piece_bytes]

    def _write_some(self, piece: bytearray) -> int:
        try:
            return os.write(self._descriptor, piece)
        except BlockingIOError:  # The caller left it non-blocking.
            select.select([], [self._descriptor], [])
            return 0
        except OSError:  # Work must go on even if nobody reads about it.
            return len(piece)
