"""What a Python host sends the worker: its answers, and what its calls print."""

import _thread
import io
import json
import os
import sys
import time
from binascii import b2a_base64
from contextlib import suppress
from contextvars import ContextVar
from threading import RLock
from typing import Any

from reliq_cli.handlers import protocol
from reliq_cli.process import announcements
from reliq_cli.process.tail import Tail

OUTPUT_BYTES = 64 << 10  # unless a request gives limits
_ANSWERS = 3
_REPORT_SECONDS = 0.1


def in_base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


class Capture:
    """What one call prints."""

    def __init__(self) -> None:
        self.receipt: str | None = None  # None while no call has it
        self.tails: dict[int, Tail] = {}  # by descriptor
        self.limit = OUTPUT_BYTES


class Reporter:
    """It replaces sys.stdout and sys.stderr."""

    def __init__(self) -> None:
        os.set_inheritable(_ANSWERS, False)
        # A call in a shared host has its own. All else that is printed goes to the default one.
        self.default = Capture()
        self.current = ContextVar("capture", default=self.default)
        self._unreported: set[Capture] = set()
        self._reset()
        os.register_at_fork(after_in_child=lambda: self._reset(is_fork=True))
        sys.stdout, sys.stderr = (_Buffer(self, descriptor).as_text() for descriptor in (1, 2))

    def _reset(self, *, is_fork: bool = False) -> None:
        self._sending = _thread.allocate_lock()  # A print never waits for this one.
        self._capturing = RLock()  # A signal handler may print.
        self._wakeup = _thread.allocate_lock()  # Released when there is something to report.
        self._needs_thread = not is_fork

    def write(self, descriptor: int, data: bytes) -> None:
        capture = self.current.get()
        with self._capturing:
            if descriptor not in capture.tails:
                capture.tails[descriptor] = Tail(capture.limit)
                capture.tails[descriptor].on_announced = announcements.add_as_command
            capture.tails[descriptor].limit = capture.limit
            capture.tails[descriptor].add(data)
            if capture.receipt and capture not in self._unreported:
                self._unreported.add(capture)
                self._wake()

    def _wake(self) -> None:
        if self._needs_thread:
            with suppress(RuntimeError, MemoryError):  # The output still goes with the answer.
                _thread.start_new_thread(self._report, ())
                self._needs_thread = False
        if self._wakeup.locked():
            self._wakeup.release()

    def _report(self) -> None:
        with suppress(OSError, MemoryError):
            while self._wakeup.acquire():
                time.sleep(_REPORT_SECONDS)
                with self._sending:
                    with self._capturing:
                        captures, self._unreported = self._unreported, set()
                        lines = "".join(map(_news, captures))
                    _write(lines)

    def tell(self, event: str, detail: object = None, receipt: str | None = None) -> None:
        with self._sending:
            _write(_line({"event": event, "receipt": receipt, "detail": detail}))

    def answer(self, capture: Capture, fields: dict[str, Any] | None) -> None:
        """Ends the capture's call. None is a success with no result."""
        receipt = capture.receipt
        if fields is None:
            line = f'{{"receipt":"{receipt}","outcome":"ok"}}\n'
        else:
            line = _line({"receipt": receipt, **fields})
        with self._sending:
            with self._capturing:
                if capture.tails:
                    line, capture.tails = _news(capture) + line, {}
                    self._unreported.discard(capture)
                capture.receipt = None
            _write(line)

    def spill(self) -> None:
        """For a call that will send no answer: the rest of its output goes to the real streams."""
        for descriptor, tail in self.default.tails.items():
            os.write(descriptor, tail.take_news()[1])


def _line(fields: dict[str, Any]) -> str:
    return json.dumps(fields) + "\n"


def _news(capture: Capture) -> str:
    lines = ""
    for descriptor, tail in capture.tails.items():
        if tail.has_news:
            start, data = tail.take_news()
            detail = descriptor, in_base64(data), start, list(map(in_base64, tail.announced))
            lines += _line({"event": protocol.OUTPUT, "receipt": capture.receipt, "detail": detail})
    return lines


def _write(lines: str) -> None:
    data = lines.encode()
    while data:
        data = data[os.write(_ANSWERS, data) :]


class _Buffer(io.RawIOBase):
    """That of sys.stdout or sys.stderr."""

    def __init__(self, reporter: Reporter, descriptor: int) -> None:
        self._reporter, self._descriptor = reporter, descriptor

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Later calls need it, so a handler can't close it."""

    def write(self, data: Any) -> int:
        data = bytes(data)
        self._reporter.write(self._descriptor, data)
        return len(data)

    def as_text(self) -> io.TextIOWrapper:
        buffer: Any = self
        return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", write_through=True)
