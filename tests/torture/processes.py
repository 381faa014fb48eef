"""Finding the processes of a trial, through Linux's /proc."""

import os
import shutil
import signal
from contextlib import suppress

from support import pidfd

_GONE = (FileNotFoundError, ProcessLookupError, PermissionError)


def _read(pid, name):
    """With no more than it needs, as every process of the host is read again and again."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read()
    except _GONE:
        return b""


def _everyone():
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def command_line(pid):
    return _read(pid, "cmdline").replace(b"\0", b" ").decode(errors="replace")


def has_open(pid, prefix, but=None):
    with suppress(*_GONE):
        links = (os.readlink(entry.path) for entry in os.scandir(f"/proc/{pid}/fd"))
        return any(link.startswith(prefix) and link != but for link in links)
    return False


def descriptors(pid):
    with suppress(*_GONE):
        return len(os.listdir(f"/proc/{pid}/fd"))
    return 0


def _state(pid):
    return _read(pid, "stat").rpartition(b")")[2].split()[:1]


def is_asleep(pid):
    return _state(pid) == [b"S"]


def is_stopped(pid):
    return _state(pid) == [b"T"]


def has_write_lock(pid):
    """Of any file, as when it is within the write gate."""
    descriptors = os.listdir(f"/proc/{pid}/fdinfo")
    return any(b" WRITE " in _read(pid, f"fdinfo/{each}") for each in descriptors)


def _children(pid):
    return [int(word) for word in _read(pid, f"task/{pid}/children").split()]


def family(pid):
    """Its guardians, which are its own children, and all that they run for its user."""
    guardians = _children(pid)
    commands = [each for guardian in guardians for each in _children(guardian)]
    for each in commands:
        commands += _children(each)
    return guardians, commands


def is_marked(pid, mark):
    """Whether it has `mark` in its environment, which a dead process no longer has."""
    return f"\0{mark}\0".encode() in b"\0" + _read(pid, "environ")


def marked(mark):
    return [pid for pid in _everyone() if is_marked(pid, mark)]


def kill_marked(pid, mark):
    """True if it hit a live process. The handle keeps a reused pid from being hit instead."""
    with suppress(ProcessLookupError), pidfd.open_handle(pid) as handle:
        if is_marked(pid, mark):
            pidfd.send_signal(handle, signal.SIGKILL)
            return True
    return False


def missing_support():
    """Why the harness can't run here, if it can't."""
    if not os.path.exists("/proc/thread-self/children"):
        return "the harness finds its processes through Linux's /proc"
    if not shutil.which("cc"):
        return "the harness needs a C compiler, cc"
    return None
