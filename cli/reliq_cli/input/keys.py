"""Single keys from the terminal, for a live screen."""

import os
import select
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def until_quit() -> Iterator[Callable[[float], bool]]:
    """Gives a pause of some seconds, which returns False at once if `q` is pressed."""
    if not _is_ours():
        yield sleep
        return
    modes = termios.tcgetattr(0)
    try:
        tty.setcbreak(0, termios.TCSANOW)
        yield _pause
    finally:
        with suppress(termios.error):  # The terminal may have hung up.
            termios.tcsetattr(0, termios.TCSANOW, modes)


def sleep(seconds: float) -> bool:
    time.sleep(seconds)
    return True


def _is_ours() -> bool:
    """A background job would be stopped for touching its controlling terminal."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return os.isatty(0)


def _pause(seconds: float) -> bool:
    if not select.select([0], [], [], seconds)[0]:
        return True
    keys = os.read(0, 1024)
    return bool(keys) and b"q" not in keys.lower()
