"""Messages between reliq's own processes, over a non-blocking socket pair."""

# `socket` would add a twentieth to the start-up of `run`, for conveniences that are not needed.
import _socket
import errno
import marshal
import os
import select
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

PATIENCE_SECONDS = 10.0
_LENGTH_BYTES = 8
_DESCRIPTOR_BYTES = 4
_SHORTAGES = (errno.ENOBUFS, errno.ENOMEM, errno.ETOOMANYREFS, errno.EMSGSIZE)


class Channel:
    """`send` waits for the peer to read; `post` and `flush` are for a sender that must not."""

    def __init__(self, socket: _socket.socket, patience: float | None = PATIENCE_SECONDS) -> None:
        socket.setblocking(False)  # macOS ignores MSG_DONTWAIT when sending.
        self._socket = socket
        self._patience = patience
        self._incoming = bytearray()
        self._outgoing = bytearray()
        self._to_attach: list[Sequence[int]] = []
        self._to_skip = 0
        # For each message that came with descriptors: those that this process had room for.
        self.descriptors: list[list[int]] = []
        self.is_open = True
        self.has_stalled = False

    @classmethod
    def pair(cls) -> tuple["Channel", "Channel"]:
        one, other = _socket.socketpair()
        return cls(one), cls(other)

    @classmethod
    def inherited(cls, descriptor: int) -> "Channel":
        """For a process that the guardian ends, so it may wait for as long as reliq takes."""
        return cls(_socket.socket(fileno=descriptor), patience=None)

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self.is_open = False
        self._socket.close()

    def send(self, message: Any, descriptors: Sequence[int] = ()) -> None:
        """Waits until it is sent. If it raises, none of the message was.

        A peer that reads nothing for PATIENCE_SECONDS is hung up on. `receive` notices that, as it
        does a peer that is gone.
        """
        if not descriptors:
            self.post(message)
        else:
            frame = bytearray(_frame(message))
            self.send_posted()
            del frame[: self._send_with(descriptors, frame)]
            self._outgoing = frame
        self.send_posted()

    def _send_with(self, descriptors: Sequence[int], frame: bytearray) -> int:
        while True:
            try:
                return self._send_byte(frame, descriptors)
            except ConnectionError:
                return len(frame)
            except OSError as error:
                if error.errno not in (errno.EAGAIN, errno.EMSGSIZE):  # The latter is macOS's.
                    raise
            if not self._wait_for_room():
                return len(frame)

    def _send_byte(self, data: bytearray, descriptors: Sequence[int]) -> int:
        rights = b"".join(each.to_bytes(_DESCRIPTOR_BYTES, sys.byteorder) for each in descriptors)
        return self._socket.sendmsg([data[:1]], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])

    def send_posted(self) -> None:
        while not self.flush():
            if not self._wait_for_room():
                self._outgoing.clear()

    def _wait_for_room(self) -> bool:
        # In short waits, so that time for which this process was suspended hardly counts.
        for _ in range(10):
            if self._wait(select.POLLOUT, self._patience and self._patience / 10):
                return True
        self.has_stalled = True
        with suppress(OSError):
            self._socket.shutdown(_socket.SHUT_RDWR)
        return False

    def _wait(self, event: int, seconds: float | None) -> bool:
        poller = select.poll()
        poller.register(self._socket, event)
        return bool(poller.poll(seconds and seconds * 1000))

    def post(self, message: Any, descriptors: Sequence[int] = ()) -> None:
        """Queues it for `flush`. The descriptors must stay open, and arrive no later than it."""
        self._outgoing += _frame(message)
        if descriptors:
            self._to_attach.append(descriptors)

    def flush(self) -> bool:
        """True if all that was posted has gone. Otherwise poll for POLLOUT, and call it again."""
        try:
            while self._to_attach:
                del self._outgoing[: self._send_byte(self._outgoing, self._to_attach[0])]
                del self._to_attach[0]
            while self._outgoing:
                del self._outgoing[: self._socket.send(self._outgoing)]
        except BlockingIOError:
            return False
        except OSError as error:
            if error.errno in _SHORTAGES:  # Poll can't tell when this passes.
                time.sleep(0.01)
                return False
            if not isinstance(error, ConnectionError) and error.errno != errno.ENOTCONN:
                raise
            self._outgoing.clear()
            self._to_attach.clear()
        return True

    def receive(
        self, *, block: bool = False, too_large: Any = None, most: int = sys.maxsize
    ) -> list[Any]:
        """The whole messages that have arrived. It stops reading once it has `most`.

        `too_large`, if given, takes the place of one that there is no memory for.
        """
        messages: list[Any] = []
        if block and self.is_open:
            self._wait(select.POLLIN, None)
        while self.is_open and len(messages) < most and (data := self._read()):
            if not (self._incoming or self._to_skip):
                data = _take_whole(data, messages)
            while data:
                data = self._assemble(data, messages, too_large)
        return messages

    def _read(self) -> memoryview | None:
        try:
            data, rights, flags, _ = self._socket.recvmsg(1 << 16, 64)
        except BlockingIOError:
            return None
        except ConnectionError:
            data, rights, flags = b"", [], 0
        received = [number for _, _, each in rights for number in memoryview(each).cast("i")]
        for descriptor in received:
            os.set_inheritable(descriptor, False)
        if received or flags & _socket.MSG_CTRUNC:
            self.descriptors.append(received)
        self.is_open = bool(data)
        return memoryview(data)

    def _assemble(self, data: memoryview, messages: list[Any], too_large: Any) -> memoryview:
        """Takes what `data` has of the current length or body, and returns the rest."""
        buffer = self._incoming
        if self._to_skip:
            wanted, self._to_skip = self._to_skip, max(0, self._to_skip - len(data))
            return data[wanted:]
        if (wanted := _LENGTH_BYTES - len(buffer)) > 0:
            buffer += data[:wanted]
            data = data[wanted:]
            if len(buffer) < _LENGTH_BYTES:
                return data
        wanted = _LENGTH_BYTES + int.from_bytes(buffer[:_LENGTH_BYTES]) - len(buffer)
        try:
            buffer += data[:wanted]
            if len(data) < wanted:
                return data[wanted:]
            del buffer[:_LENGTH_BYTES]
            messages.append(marshal.loads(buffer))
        except MemoryError:
            if too_large is None:
                raise
            messages.append(too_large)
            self._to_skip = max(0, wanted - len(data))
        buffer.clear()
        return data[wanted:]


def _take_whole(data: memoryview, messages: list[Any]) -> memoryview:
    """Most messages arrive whole, and need no buffer. Returns the rest."""
    start, size = 0, len(data)
    try:
        while (body := start + _LENGTH_BYTES) <= size:
            end = body + int.from_bytes(data[start:body])
            if end > size:
                break
            messages.append(marshal.loads(data[body:end]))
            start = end
    except MemoryError:
        pass  # `Channel._assemble` deals with that one.
    return data[start:]


def _frame(message: Any) -> bytes:
    body = marshal.dumps(message)
    return len(body).to_bytes(_LENGTH_BYTES) + body
