"""Linux's handles on processes. A Python that was built against old headers lacks its own calls."""

import ctypes
import os

_OPEN, _SEND_SIGNAL = 434, 424  # the same on x86, Arm, POWER, RISC-V and s390
_libc = ctypes.CDLL(None, use_errno=True)


def _syscall(*arguments):
    result = _libc.syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def open_handle(pid):
    """A file that becomes readable when the process ends."""
    return open(_syscall(_OPEN, pid, 0), "rb", buffering=0)


def send_signal(handle, number):
    _syscall(_SEND_SIGNAL, handle.fileno(), number, 0, 0)
