"""The link to a `stream:` handler, which is anyone's program and may break any rule."""

import fcntl
import os
import sys
import termios
import time
from collections.abc import Sequence

from reliq_cli.handlers import protocol, wire
from reliq_cli.handlers.call import Call
from reliq_cli.handlers.line_link import ANSWERS, STDIN, LineLink
from reliq_cli.handlers.protocol import Event
from reliq_cli.process import spawning
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.spawning import NEVER, Spawn

STDOUT, STDERR = 1, 2
READ_SECONDS = 30.0  # for it to begin reading a message, when it has no earlier one to answer
_MISPLACED_SECONDS = 1.0  # An answer on stdout may be only its log of the real one.
_LONGEST_MISPLACED = 1 << 20


class StreamLink(LineLink):
    # Not through the guardian: only one reader of all three can tell which call printed what.
    descriptors = (STDIN, STDOUT, STDERR, ANSWERS)
    is_ready_at_once = speaks_when_idle = True
    takes_batches = False
    silence_hint = b"reliq: the handler has never answered; does it flush descriptor 3?\n"

    def __init__(self, guardian: Guardian, spawn: Spawn) -> None:
        self._its_stdin: int | None = None  # which can be asked how much is unread
        self._posted = 0
        self._offsets: dict[str, int] = {}  # by receipt: where in its input that request starts
        self._read_by = NEVER
        self._stdout_line = b""
        self._misplaced: dict[str, float] = {}  # by receipt: when it must have answered properly
        super().__init__(guardian, spawn._replace(output=spawning.INHERIT))

    def _start(self, guardian: Guardian, spawn: Spawn, theirs: dict[int, int]) -> int:
        self._its_stdin = os.dup(theirs[STDIN])
        return super()._start(guardian, spawn, theirs)

    def _encode(
        self, calls: Sequence[Call], receipts: Sequence[str], start_by: Sequence[float]
    ) -> bytes:
        """It is sent a call only when that may start."""
        return "".join(map(wire.request, calls, receipts)).encode()

    def post(
        self, number: int, calls: Sequence[Call], start_by: float, *, is_continued: bool = False
    ) -> None:
        if not self._awaited:
            self._allow_time_to_read()
        unsent = len(self._outgoing)
        super().post(number, calls, start_by, is_continued=is_continued)
        self._offsets[next(reversed(self._awaited))] = self._posted
        self._posted += len(self._outgoing) - unsent

    def _allow_time_to_read(self) -> None:
        self._read_by = time.monotonic() + READ_SECONDS
        self.check_at = min(self.check_at, self._read_by)

    def receive(self) -> list[Event]:
        awaited = len(self._awaited)
        events = super().receive()
        if len(self._awaited) < awaited:
            self._allow_time_to_read()
            if len(self._offsets) > 2 * len(self._awaited):
                self._offsets = {receipt: self._offsets[receipt] for receipt in self._awaited}
        return events

    def _read_output(self) -> list[Event]:
        """It goes to the oldest call in flight, or with none, nowhere."""
        events: list[Event] = []
        for descriptor in (STDOUT, STDERR):
            if (data := self._read(descriptor)) and self._awaited:
                oldest, _ = next(iter(self._awaited.values()))
                events.append((protocol.OUTPUT, oldest, (descriptor, data)))
                if descriptor == STDOUT:
                    self._look_for_answers(data)
        return events

    def _look_for_answers(self, printed: bytes) -> None:
        text = self._stdout_line + printed
        self._stdout_line = text[text.rfind(b"\n") + 1 :][-_LONGEST_MISPLACED:]
        for line in text.split(b"\n") if b'"outcome"' in text else ():
            fields = wire.parse_line(line) if b'"outcome"' in line else None
            receipt = str(fields.get("receipt")) if fields and "outcome" in fields else ""
            if receipt in self._awaited:
                at = self._misplaced.setdefault(receipt, time.monotonic() + _MISPLACED_SECONDS)
                self.check_at = min(self.check_at, at)

    def check(self, *, has_exited: bool = False) -> list[Event]:
        now = time.monotonic()
        self._misplaced = {r: at for r, at in self._misplaced.items() if r in self._awaited}
        events: list[Event] = []
        if any(has_exited or now >= at for at in self._misplaced.values()):
            self._misplaced.clear()
            events.append(self._broken("it answered on stdout; answers go to descriptor 3"))
        elif now >= self._read_by and not has_exited:
            self._read_by = NEVER
            if self._awaited and self._has_not_read(next(iter(self._awaited))):
                cause = f"it has not read its stdin for {READ_SECONDS:g}s"
                events.append(self._broken(cause))
        events += super().check(has_exited=has_exited)
        self.check_at = min(self.check_at, self._read_by, *self._misplaced.values())
        return events

    def is_unread(self, number: int) -> bool:
        receipts = (receipt for receipt, (batch, _) in self._awaited.items() if batch == number)
        return any(map(self._has_not_read, receipts))

    def _has_not_read(self, receipt: str) -> bool:
        assert self._its_stdin is not None
        count = fcntl.ioctl(self._its_stdin, termios.FIONREAD, bytes(4))
        unread = int.from_bytes(count, sys.byteorder) + len(self._outgoing)
        return self._posted - unread <= self._offsets[receipt]

    def hang_up(self) -> None:
        self._posted -= len(self._outgoing)
        super().hang_up()

    def close(self) -> None:
        super().close()
        if self._its_stdin is not None:
            os.close(self._its_stdin)
            self._its_stdin = None
