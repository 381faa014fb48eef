"""All of a stream, in little memory: its start in a file with no name, and its end in a buffer."""

import os
from collections.abc import Iterator
from typing import IO

from reliq_store import lazy

with lazy.imports():
    import tempfile

_BUFFER_BYTES = 1 << 18
_CHUNK = 1 << 20

Packed = tuple[int, bytes, str | None, bool]


class Spool:
    def __init__(self) -> None:
        self.file: IO[bytes] | None = None
        self._filed = 0
        self._buffer = bytearray()
        self.trouble: str | None = None  # why it can take no more
        self.is_whole = True

    @property
    def size(self) -> int:
        return self._filed + len(self._buffer)

    def add(self, data: bytes) -> None:
        """The data that meets trouble is still kept, so the caller can stop and have lost none."""
        if self.trouble:
            self.give_up(self.trouble)
            return
        self._buffer += data
        if len(self._buffer) < _BUFFER_BYTES:
            return
        try:
            self.file = self.file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            while self._buffer:
                written = os.pwrite(self.file.fileno(), self._buffer, self._filed)
                self._filed += written
                del self._buffer[:written]
        except OSError as error:
            self.trouble = f"TMPDIR ({os.environ.get('TMPDIR', '/tmp')}): {error.strerror}"

    def give_up(self, trouble: str) -> None:
        """A part must not pass for the whole, and the space may be needed."""
        self.trouble, self.is_whole = self.trouble or trouble, False
        self.file, self._filed, self._buffer = None, 0, bytearray()

    def read(self, offset: int, most: int = _CHUNK) -> bytes:
        if self.file and offset < self._filed:
            return os.pread(self.file.fileno(), min(most, self._filed - offset), offset)
        start = offset - self._filed
        return bytes(self._buffer[start : start + most])

    def __iter__(self) -> Iterator[bytes]:
        offset = 0
        while chunk := self.read(offset):
            offset += len(chunk)
            yield chunk

    def pack(self) -> Packed:
        """For another process, which must be sent `file` too."""
        return self._filed, bytes(self._buffer), self.trouble, self.is_whole

    @classmethod
    def unpack(cls, packed: Packed, file: IO[bytes] | None) -> "Spool":
        spool = cls()
        spool._filed, buffer, spool.trouble, spool.is_whole = packed
        spool._buffer, spool.file = bytearray(buffer), file
        if spool._filed and not file:
            spool.give_up("the host is short of file descriptors")
        return spool
