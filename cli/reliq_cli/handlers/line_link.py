"""The link to a host that reads calls on stdin, and answers in JSON lines on descriptor 3."""

import os
import select
import time
from abc import abstractmethod
from binascii import a2b_base64
from collections.abc import Sequence
from itertools import islice, repeat
from typing import Any

from reliq_cli.handlers import protocol, wire
from reliq_cli.handlers.call import Call
from reliq_cli.handlers.links import Link
from reliq_cli.handlers.protocol import Event
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.spawning import LENT_DESCRIPTOR, NEVER, Spawn
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted

with lazy.imports():
    import pickle

_PICKLE_PROTOCOL = 5  # The host's Python may be older than this one.
STDIN, ANSWERS = 0, LENT_DESCRIPTOR
_CHUNK = 1 << 16  # One read at a time, so that a flood keeps nothing else waiting.
_EXIT_SECONDS = 1.0  # A descriptor that closes is usually the first sign of an exit.
_PLAIN_START, _PLAIN_END = b'{"receipt":"', b'","outcome":"ok"}'


class LineLink(Link):
    descriptors: Sequence[int] = (STDIN, ANSWERS)  # those of the host's that are pipes to here

    def __init__(self, guardian: Guardian, spawn: Spawn) -> None:
        self._pipes: dict[int, int] = {}  # our ends, by the host's descriptor
        self._outgoing, self._partial = bytearray(), bytearray()
        self._awaited: dict[str, tuple[int, Call]] = {}  # by receipt and oldest first, with batches
        self._closed_for_good_at = NEVER
        theirs: dict[int, int] = {}
        try:
            for number in self.descriptors:
                ends = os.pipe()
                self._pipes[number], theirs[number] = ends[::-1] if number == STDIN else ends
                os.set_blocking(self._pipes[number], False)
            self.job = self._start(guardian, spawn._replace(stdin=None), theirs)
        except BaseException:
            self.close()
            raise
        finally:
            for descriptor in theirs.values():
                os.close(descriptor)

    def _start(self, guardian: Guardian, spawn: Spawn, theirs: dict[int, int]) -> int:
        return guardian.start(spawn, NEVER, theirs)

    @abstractmethod
    def _encode(
        self, calls: Sequence[Call], receipts: Sequence[str], start_by: Sequence[float]
    ) -> bytes:
        """Each call with its receipt, and the time after which it must not start."""

    def post(
        self, number: int, calls: Sequence[Call], start_by: float, *, is_continued: bool = False
    ) -> None:
        receipts = [wire.receipt_of(call.message) for call in calls]
        deadlines = [start_by if is_continued else NEVER] + [start_by] * (len(calls) - 1)
        awaited = dict(zip(receipts, zip(repeat(number), calls), strict=True))
        self._outgoing += self._encode(calls, receipts, deadlines)
        self._awaited |= awaited

    def flush(self) -> list[tuple[int, int]]:
        try:
            while self._outgoing and STDIN in self._pipes:
                del self._outgoing[: os.write(self._pipes[STDIN], self._outgoing)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.hang_up()
        return [
            (ours, select.POLLOUT if number == STDIN else select.POLLIN)
            for number, ours in self._pipes.items()
            if number != STDIN or self._outgoing
        ]

    def _read(self, number: int) -> bytes:
        try:
            data = os.read(self._pipes[number], _CHUNK) if number in self._pipes else b""
        except BlockingIOError:
            return b""
        if not data:
            self._close(number)
        return data

    def receive(self) -> list[Event]:
        data = self._read(ANSWERS)
        events = self._read_output()  # Second, as all that was printed before an answer is there.
        if self.is_open and ANSWERS not in self._pipes:
            self.is_open = False
            self._closed_for_good_at = time.monotonic() + _EXIT_SECONDS
            self.check_at = min(self.check_at, self._closed_for_good_at)
            data = b"\n"  # The last line may lack one.
        *lines, rest = data.split(b"\n")
        if lines and self._partial:
            lines[0], self._partial = b"".join((self._partial, lines[0])), bytearray()
        self._partial += rest
        answered: dict[str, int] = {}  # where in `events`
        if not (len(lines) > 1 and self._take_successes(lines, events)):
            for line in lines:
                self._take_line(line, events, answered)
        if len(self._partial) > wire.LINE_BYTES:
            self._partial.clear()
            self._close(ANSWERS)
            events.append(self._broken("its answer is a line of more than 32 MiB"))
        return events

    def _read_output(self) -> list[Event]:
        return []

    def _take_successes(self, lines: list[bytes], events: list[Event]) -> bool:
        """All at once, if the lines are just those of one batch's next calls."""
        receipts = list(islice(self._awaited, len(lines)))
        between = f"{_PLAIN_END.decode()}\n{_PLAIN_START.decode()}"
        expected = _PLAIN_START + between.join(receipts).encode() + _PLAIN_END
        if not receipts or b"\n".join(lines) != expected:
            return False
        (number, _), (last_number, _) = self._awaited[receipts[0]], self._awaited[receipts[-1]]
        if number != last_number:
            return False
        for receipt in receipts:
            del self._awaited[receipt]
        events.append((protocol.SUCCEEDED, number, len(receipts)))
        return True

    def _take_line(self, line: bytes, events: list[Event], answered: dict[str, int]) -> None:
        if line.endswith(_PLAIN_END) and line.startswith(
            _PLAIN_START
        ):  # Most are, so skip parsing.
            plain = line[len(_PLAIN_START) : -len(_PLAIN_END)].decode("latin-1")
            if awaited := self._awaited.pop(plain, None):
                answered[plain] = len(events)
                events.append((protocol.SUCCEEDED, awaited[0], 1))
                return
        if not line.strip():
            return
        fields = wire.parse_line(line) or {}
        receipt = fields.get("receipt")
        if own := self._own_event(fields):
            events.append(own)
        elif not isinstance(receipt, str):
            shown = quoted(line[:200].decode(errors="replace"))
            events.append(
                self._broken(f"it answered {shown}, which is no JSON object with a receipt")
            )
        elif receipt in answered:
            events[answered[receipt]] = (
                protocol.BROKEN,
                events[answered[receipt]][1],
                "it answered twice",
            )
        elif awaited := self._awaited.pop(receipt, None):
            answered[receipt] = len(events)
            events.append(self._answer(*awaited, fields))

    def _own_event(self, fields: dict[str, Any]) -> Event | None:
        """What a line means that only reliq's own host would send."""
        return None

    def _answer(self, number: int, call: Call, fields: dict[str, Any]) -> Event:
        try:
            return protocol.ANSWER, number, wire.outcome_of(fields, call.result_limit)
        except InvalidInput as error:
            return protocol.BROKEN, number, f"its answer is not valid: {error.cause}"

    def _broken(self, cause: str) -> Event:
        """For trouble that can't be laid to one call."""
        self._awaited.clear()
        return protocol.BROKEN, None, cause

    def check(self, *, has_exited: bool = False) -> list[Event]:
        if time.monotonic() >= self._closed_for_good_at and not has_exited:
            self._closed_for_good_at = self.check_at = NEVER
            return [self._broken("it closed descriptor 3, where its answers go")]
        self.check_at = self._closed_for_good_at
        return []

    def hang_up(self) -> None:
        self._outgoing.clear()
        self._close(STDIN)

    def _close(self, number: int) -> None:
        if number in self._pipes:
            os.close(self._pipes.pop(number))

    def close(self) -> None:
        self.is_open = False
        for number in list(self._pipes):
            self._close(number)


class PythonLink(LineLink):
    """reliq's own host sends the lines of any stream handler, and others with an `event`."""

    def _encode(
        self, calls: Sequence[Call], receipts: Sequence[str], start_by: Sequence[float]
    ) -> bytes:
        """For `PythonHandler.prepare`. JSON would cost both sides more than a quick call does."""
        requests = []
        for call, receipt, deadline in zip(calls, receipts, start_by, strict=True):
            m = call.message
            about = (m.id, m.uid, m.queue, call.body, m.headers, m.attempts, m.ack_id, m.tx_id)
            requests.append((receipt, deadline, call.result_limit, call.output_limit, about))
        data = pickle.dumps(requests, _PICKLE_PROTOCOL)
        return len(data).to_bytes(protocol.LENGTH_BYTES) + data

    def _own_event(self, fields: dict[str, Any]) -> Event | None:
        match fields:
            case {"event": protocol.OUTPUT, "receipt": str(receipt)} if receipt in self._awaited:
                descriptor, data, start, announced = fields["detail"]
                return (
                    protocol.OUTPUT,
                    self._awaited[receipt][0],
                    (descriptor, a2b_base64(data), start, list(map(a2b_base64, announced))),
                )
            case {"event": protocol.SKIPPED, "receipt": str(receipt)} if receipt in self._awaited:
                return protocol.SKIPPED, self._awaited.pop(receipt)[0], None
            case {"event": protocol.LOADING | protocol.READY | protocol.SHORT as event}:
                return event, None, fields.get("detail")
        return None

    def _answer(self, number: int, call: Call, fields: dict[str, Any]) -> Event:
        event, _, detail = super()._answer(number, call, fields)
        is_last = event == protocol.ANSWER and fields.get("event") == protocol.LAST_ANSWER
        return protocol.LAST_ANSWER if is_last else event, number, detail
