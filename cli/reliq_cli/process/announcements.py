"""How the steps of a script learn of the secrets that it has announced with `::add-mask::`.

A step stores its own output, but only the script's guardian sees the script's. So the guardian
writes them to a private file, which exists only if there are any, and only while the script runs.
"""

import os
from contextlib import suppress
from functools import cache

_FILES = "RELIQ_ANNOUNCED"  # those of all the commands that a process is part of
_MOST_BYTES = 1 << 20


class Announcements:
    def __init__(self) -> None:
        folder, enclosing = _surroundings()
        self._path = f"{folder}/reliq-announced-{os.urandom(12).hex()}"
        self.env = {_FILES: ":".join([*enclosing, self._path])}  # for the command

    def add(self, value: bytes) -> None:
        _append(self._path, value)

    def close(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)


@cache
def _surroundings() -> tuple[str, list[str]]:
    """The folder for the files, and those of enclosing commands. A guardian's never change."""
    folder = os.environ.get("TMPDIR", "")
    return folder if os.path.isabs(folder) and ":" not in folder else "/tmp", _enclosing()


def add_as_command(value: bytes) -> None:
    """For a Python host, whose guardian doesn't see what its calls print."""
    for path in _enclosing()[-1:]:
        _append(path, value)


def _append(path: str, value: bytes) -> None:
    with suppress(OSError):  # The command's own output is masked all the same.
        flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_APPEND
        with open(os.open(path, flags, 0o600), "ab", buffering=0) as file:
            if file.tell() > _MOST_BYTES:
                file.truncate(0)
            file.write(value + b"\n")


def _enclosing() -> list[str]:
    return list(filter(None, os.environ.get(_FILES, "").split(":")))
