"""The private file by which a command's guardian and the calls inside it tell each other things.

A step stores its own output, but only the script's guardian sees the script's. So the guardian
writes there the secrets that the script announces with `::add-mask::`. A step writes those of its
own that its command prints, and touches the file as it holds output back.

The file exists only if there are such secrets or an idle timeout, and only while the command runs.
"""

import os
import time
from contextlib import suppress
from functools import cache

_FILES = "RELIQ_ANNOUNCED"  # those of all the commands that a process is part of
_MOST_BYTES = 1 << 20


class Announcements:
    def __init__(self) -> None:
        folder, around = _surroundings()
        self._path = f"{folder}/reliq-announced-{os.urandom(12).hex()}-{os.getpid()}"
        self.is_enclosed = bool(around)
        self.env = {_FILES: ":".join([*around, self._path])}  # for the command

    def add(self, value: bytes) -> None:
        append(self._path, value)

    def read(self) -> list[bytes]:
        return read(self._path)

    def await_touches(self) -> None:
        append(self._path, b"")

    def seconds_untouched(self) -> float:
        with suppress(OSError):
            return abs(time.time() - os.stat(self._path).st_mtime)  # The clock may be set back.
        return float("inf")

    def close(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)


@cache
def _surroundings() -> tuple[str, list[str]]:
    """The folder for the files, and those of enclosing commands. A guardian's never change."""
    folder = os.environ.get("TMPDIR", "")
    return folder if os.path.isabs(folder) and ":" not in folder else "/tmp", enclosing()


def add_as_command(value: bytes) -> None:
    """For a Python host, whose guardian doesn't see what its calls print."""
    for path in enclosing()[-1:]:
        append(path, value)


def read(path: str) -> list[bytes]:
    with suppress(OSError), open(path, "rb") as file:
        return file.read().split(b"\n")
    return []


def append(path: str, value: bytes) -> None:
    with suppress(OSError):  # The command's own output is masked all the same.
        flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_APPEND
        with open(os.open(path, flags, 0o600), "ab", buffering=0) as file:
            if file.tell() > _MOST_BYTES:
                file.truncate(0)
            file.write(value + b"\n")


def enclosing() -> list[str]:
    return list(filter(None, os.environ.get(_FILES, "").split(":")))


def guardian_of(path: str) -> str:
    """Its pid."""
    return path.rpartition("-")[2]
