"""How the steps of a script learn of the secrets that it has announced with `::add-mask::`.

A step stores its own output, but only the script's guardian sees the script's. So the guardian
writes them to a private file, which exists only if there are any, and only while the script runs.
"""

import os
from contextlib import suppress

_FILES = "RELIQ_ANNOUNCED"  # those of all the commands that a process is part of
_MOST_BYTES = 1 << 20


class Announcements:
    def __init__(self) -> None:
        folder = os.environ.get("TMPDIR", "")
        folder = folder if os.path.isabs(folder) and ":" not in folder else "/tmp"
        self._path = f"{folder}/reliq-announced-{os.urandom(12).hex()}"
        self._descriptor: int | None = None
        self.env = {_FILES: ":".join([*_enclosing(), self._path])}  # for the command

    def add(self, value: bytes) -> None:
        with suppress(OSError):  # The command's own output is masked all the same.
            if self._descriptor is None:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND
                self._descriptor = os.open(self._path, flags, 0o600)
            elif os.fstat(self._descriptor).st_size > _MOST_BYTES:
                os.ftruncate(self._descriptor, 0)
            os.write(self._descriptor, value + b"\n")

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
            with suppress(OSError):
                os.unlink(self._path)


def _enclosing() -> list[str]:
    return list(filter(None, os.environ.get(_FILES, "").split(":")))


def of_enclosing_commands() -> list[bytes]:
    values = []
    for path in _enclosing():
        with suppress(OSError), open(path, "rb") as file:
            values += file.read().split(b"\n")
    return values
