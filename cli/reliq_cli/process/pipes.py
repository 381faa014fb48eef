"""Looking at a pipe or a socket without taking anything from it."""

import fcntl
import os
import select
import sys
from functools import cache
from typing import Any

from reliq_store import lazy

with lazy.imports():
    import ctypes
    import termios

CAN_TEE = sys.platform == "linux"
_SPLICE_F_NONBLOCK = 2


def waiting(descriptor: int) -> int:
    """How many bytes could be read now."""
    return int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)


def events(descriptor: int, wanted: int = 0) -> int:
    poller = select.poll()
    poller.register(descriptor, wanted)
    return sum(found for _, found in poller.poll(0))


def has_room(descriptor: int) -> bool:
    return bool(events(descriptor, select.POLLOUT))


def is_full(pipe: int) -> bool:
    """To the last byte, so none of what is in it has been read. Only Linux can tell."""
    return sys.platform == "linux" and waiting(pipe) == fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)


def is_hung_up(descriptor: int) -> bool:
    """Whether the other end is closed."""
    return bool(events(descriptor) & (select.POLLERR | select.POLLHUP))


def is_at_end(descriptor: int) -> bool:
    return bool(events(descriptor, select.POLLIN)) and not waiting(descriptor)


def tee(source: int, destination: int, most: int) -> int:
    """Copies what is waiting in one pipe to another, and leaves it waiting: see tee(2)."""
    size = ctypes.c_size_t(most)
    if (copied := int(_libc().tee(source, destination, size, _SPLICE_F_NONBLOCK))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return copied


def peek(source: int) -> bytes | None:
    """All that is waiting in a pipe. None if that is more than a new pipe holds."""
    readable, writable = os.pipe()
    with open(readable, "rb") as copy:
        with open(writable, "wb"):
            is_whole = tee(source, writable, size := waiting(source)) == size
        return copy.read() if is_whole else None


@cache
def _libc() -> Any:
    return ctypes.CDLL(None, use_errno=True)
