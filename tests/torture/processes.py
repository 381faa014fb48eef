"""Finding the processes of a trial, through Linux's /proc."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from support import pidfd

_GONE = (FileNotFoundError, ProcessLookupError, PermissionError)


def _read(pid, name):
    with suppress(*_GONE):
        return Path(f"/proc/{pid}/{name}").read_bytes()
    return b""


def _everyone():
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def command_line(pid):
    return _read(pid, "cmdline").replace(b"\0", b" ").decode(errors="replace")


def has_open(pid, prefix):
    with suppress(*_GONE):
        links = (os.readlink(entry.path) for entry in os.scandir(f"/proc/{pid}/fd"))
        return any(link.startswith(prefix) for link in links)
    return False


def commands_under(pid):
    """What reliq runs for its user. Its own children are guardians, which are left out."""
    children = {}
    for each in _everyone():
        if fields := _read(each, "stat").rpartition(b")")[2].split():
            children.setdefault(int(fields[1]), []).append(each)
    family = list(children.get(pid, ()))
    for each in family:
        family += children.get(each, ())
    return [each for each in family if each not in children[pid]]


def is_marked(pid, mark):
    """Whether it has `mark` in its environment, which a dead process no longer has."""
    return mark.encode() in _read(pid, "environ").split(b"\0")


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
    if sys.platform != "linux":
        return "the harness finds its processes through Linux's /proc"
    return None
