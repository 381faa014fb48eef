"""Process groups: signalling them, finding their members, and tying them to this process's life."""

import fcntl
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress


def signal_group(group: int, number: int) -> bool:
    """False if the group is gone."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def is_out_of_reach(group: int) -> bool:
    """Whether all that is left of it is another user's. macOS says the same of zombies."""
    try:
        os.killpg(group, 0)
    except OSError as error:
        return isinstance(error, PermissionError) and sys.platform == "linux"
    return False


class Tether:
    """On Linux, has the kernel kill a group when this process closes the tether or dies.

    It is a pipe that nobody writes to. When one end closes, the owner of the other is sent that
    end's signal: see O_ASYNC, F_SETOWN and F_SETSIG in fcntl(2). Both ends are set up, as a dying
    process closes them in no promised order. The command itself holds neither.
    """

    def __init__(self) -> None:
        self._ends = list(os.pipe()) if sys.platform == "linux" else []

    def attach(self, group: int) -> None:
        if sys.platform == "linux":
            with suppress(OSError):  # A sandbox may lack this; the guardian still does its work.
                for end in self._ends:
                    fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
                    fcntl.fcntl(end, fcntl.F_SETOWN, -group)
                    fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)

    def detach(self) -> None:
        for end in self._ends:
            fcntl.fcntl(end, fcntl.F_SETFL, 0)

    def close(self) -> None:
        while self._ends:
            os.close(self._ends.pop())


def has_live_member(group: int) -> bool:
    """Linux counts zombies as members, and a container's first process may never reap them."""
    if not signal_group(group, 0):
        return False
    try:
        return any(_is_live_member(pid, group) for pid in _process_ids())
    except OSError:  # There is no /proc, or no descriptor to read it with.
        return True


def _is_live_member(pid: int, group: int) -> bool:
    with suppress(ProcessLookupError, FileNotFoundError, PermissionError):
        if os.getpgid(pid) == group:
            with open(f"/proc/{pid}/stat", "rb") as status:
                return status.read().rpartition(b")")[2].split()[0] != b"Z"
    return False


def kill_session(session: int) -> None:
    """Every group in it but its leader's, where /proc lists the processes."""
    with suppress(OSError):
        for pid in _process_ids():
            with suppress(ProcessLookupError, PermissionError):
                if os.getsid(pid) == session != os.getpgid(pid):
                    os.killpg(os.getpgid(pid), signal.SIGKILL)


def _process_ids() -> Iterator[int]:
    return (int(name) for name in os.listdir("/proc") if name.isdigit())
