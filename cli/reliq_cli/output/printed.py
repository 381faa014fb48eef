"""Passing on what messages have printed: exactly to a pipe, and harmlessly to a terminal."""

import codecs
import os
import re
import sys

from reliq_cli.output.safety import one_line


class OutputWriter:
    def __init__(self, descriptor: int, *, tags: bool) -> None:
        self._file = (sys.stdout if descriptor == 1 else sys.stderr).buffer
        self._tags = tags
        self._is_terminal = os.isatty(descriptor)
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._open_line: int | None = None  # the message whose line has not ended

    def write(self, message_id: int, data: bytes) -> None:
        if not data:
            return
        if self._open_line not in (None, message_id):
            self._put(b"\n")
            self._open_line = None
        if self._tags:
            tag = b"%d\t" % message_id
            first = tag if self._open_line is None else b""
            data = first + data[:-1].replace(b"\n", b"\n" + tag) + data[-1:]
        self._open_line = None if data.endswith(b"\n") else message_id
        self._put(data)

    def finish(self) -> None:
        """Ends the last line, unless the bytes must be exact."""
        if self._open_line is not None and (self._tags or self._is_terminal):
            self._put(b"\n")
        self._open_line = None

    def _put(self, data: bytes) -> None:
        if self._is_terminal:
            text = self._decoder.decode(data).replace("\r\n", "\n")
            data = re.sub(r"[^\t\n]+", lambda run: one_line(run[0]), text).encode()
        self._file.write(data)
        self._file.flush()
