"""What the processes above this one tell of its stdin and stdout. It takes Linux's /proc."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from reliq_cli.process import pipes

# "own": the caller made it for this call. "shared": so it seems, but a loop may be reading it too.
Owner = Literal["own", "shared", "inherited", "unknown"]

# They redirect their own descriptors around a command, where other shells redirect the child's.
_REDIRECT_IN_PLACE = ("dash", "busybox")
_FIRST_SAVED = 10  # where they keep the original meanwhile
# They run one command, and read none of its input.
_PREFIXES = ("timeout", "time", "sudo", "doas", "flock", "runuser", "strace")
_CI_VARIABLES = (b"CI", b"GITHUB_ACTIONS", b"GITHUB_RUN_ID", b"GITLAB_CI", b"CI_JOB_ID")


def owner_of_stdin(*, is_unread: bool, has_data: bool) -> Owner:
    """For a file, a pipe or a socket. `is_unread`: all that it will ever hold may be in it now."""
    stdin, parent = os.fstat(0), os.getppid()
    try:
        while _is_prefix(parent, stdin):
            parent = _parent_of(parent)
        # ssh and `docker exec` start a session, and Node gives a socket. None of them closes it.
        is_stream = stat.S_ISFIFO(stdin.st_mode)
        if stat.S_ISSOCK(stdin.st_mode) or (is_stream and os.getsid(parent) != os.getsid(0)):
            return "inherited"
        held = [mode for _, file, mode in _descriptors(parent) if os.path.samestat(file, stdin)]
        if any(mode & stat.S_IRUSR for mode in held):
            if (is_unread or (is_stream and pipes.is_full(0))) and _has_redirected_stdin(parent):
                # A here-document that is too long for its pipe can't be seen without taking it.
                return "shared" if is_unread else "unknown"
            return "inherited"
    except OSError:
        return "unknown"
    return "inherited" if held and not has_data else "own"  # Its writer may never close it.


def may_be_parents(descriptor: int) -> bool:
    """Whether the parent has its file or pipe open too, or that can't be told."""
    with suppress(OSError):
        own = os.fstat(descriptor)
        return any(os.path.samestat(file, own) for _, file, _ in _descriptors(os.getppid()))
    return True


def _is_prefix(pid: int, stdin: os.stat_result) -> bool:
    with open(f"/proc/{pid}/comm", errors="replace") as name:
        is_named = name.read().strip() in _PREFIXES
    return is_named and os.path.samestat(os.stat(f"/proc/{pid}/fd/0"), stdin)


def _has_redirected_stdin(shell: int) -> bool:
    if os.path.basename(os.readlink(f"/proc/{shell}/exe")) not in _REDIRECT_IN_PLACE:
        return False
    with open(f"/proc/{shell}/cmdline", "rb") as file:
        scripts = {os.path.basename(os.fsdecode(word)) for word in file.read().split(b"\0")}
    saved = [
        os.readlink(f"/proc/{shell}/fd/{number}")
        for number, _, mode in _descriptors(shell)
        if number >= _FIRST_SAVED and mode & stat.S_IRUSR
    ]
    saved = [path for path in saved if os.path.basename(path) not in scripts]
    terminals = sum(path.startswith(("/dev/pts/", "/dev/tty")) for path in saved)
    # A terminal may have been saved as stdout or stderr instead.
    return len(saved) > min(terminals, 2 - os.isatty(1) - os.isatty(2))


def _descriptors(pid: int) -> Iterator[tuple[int, os.stat_result, int]]:
    """Each one's number, its file, and as permission bits, whether it is for reading or writing."""
    for name in os.listdir(f"/proc/{pid}/fd"):
        with suppress(FileNotFoundError):  # It has been closed since.
            path = f"/proc/{pid}/fd/{name}"
            yield int(name), os.stat(path), os.lstat(path).st_mode


def stdout_is_ci_log() -> bool:
    """A runner gives its job two pipes, so that is the stdout of the outermost with our stderr."""
    marks = {b"%s=%s" % (n, os.environb[n]) for n in _CI_VARIABLES if os.environb.get(n)}
    stdout, stderr = os.fstat(1), os.fstat(2)
    are_pipes = (stat.S_ISFIFO(s.st_mode) or stat.S_ISSOCK(s.st_mode) for s in (stdout, stderr))
    if not (marks and all(are_pipes)):
        return False
    outermost, parent = os.getpid(), os.getppid()
    with suppress(OSError):  # The runner may be another user's, or outside the container.
        while os.path.samestat(os.stat(f"/proc/{parent}/fd/2"), stderr):
            outermost, parent = parent, _parent_of(parent)
        with open(f"/proc/{parent}/environ", "rb") as file:
            if marks <= set(file.read().split(b"\0")):  # A program in the job made these pipes.
                return False
    with suppress(OSError):
        return os.path.samestat(os.stat(f"/proc/{outermost}/fd/1"), stdout)
    return False


def is_beneath(ancestor: str) -> bool:
    """Whether that pid is above this process. Where the line can't be followed, if it lives."""
    pid = os.getppid()
    try:
        while pid > 0 and str(pid) != ancestor:
            pid = _parent_of(pid)
    except OSError:
        with suppress(OSError, ValueError):
            os.kill(int(ancestor), 0)
            return True
        return False
    return pid > 0


def variables_of(pid: str) -> dict[bytes, bytes]:
    """Those that it was started with, if they can be read."""
    with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
        return dict(each.partition(b"=")[::2] for each in file.read().split(b"\0"))
    return {}


def _parent_of(pid: int) -> int:
    with open(f"/proc/{pid}/stat", "rb") as status:
        return int(status.read().rpartition(b")")[2].split()[1])
