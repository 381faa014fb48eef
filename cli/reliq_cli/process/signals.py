"""Signals as something to poll for, rather than interruptions."""

import os
import signal
import time
from contextlib import suppress
from typing import Self

ASKED_TO_END = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Signals:
    def __init__(self, *numbers: int) -> None:
        self._numbers = numbers

    def __enter__(self) -> Self:
        self._readable, self._writable = os.pipe()
        os.set_blocking(self._readable, False)
        os.set_blocking(self._writable, False)
        self._outer_wakeup = signal.set_wakeup_fd(self._writable, warn_on_full_buffer=False)
        # nohup ignores SIGHUP, and means it.
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        heeded = [n for n in self._numbers if not (n == signal.SIGHUP and under_nohup)]
        self._outer_handlers = {number: signal.signal(number, _do_nothing) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._outer_handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(self._outer_wakeup)
        os.close(self._readable)
        os.close(self._writable)

    def fileno(self) -> int:
        return self._readable

    def take(self) -> list[int]:
        """Those that arrived since the last call."""
        with suppress(BlockingIOError):
            return [number for number in os.read(self._readable, 4096) if number in self._numbers]
        return []


def _do_nothing(*_: object) -> None:
    """Python writes the signal to the wake-up pipe before it calls this."""


def poll_timeout(deadline: float) -> float:
    """Milliseconds until a monotonic deadline, and no more than poll accepts."""
    return 1000 * min(max(0, deadline - time.monotonic()), 86400)
