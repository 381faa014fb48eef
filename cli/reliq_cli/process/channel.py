"""Messages between reliq's own processes, over a socket pair."""

# `socket` would add a twentieth to the start-up of `run`, for conveniences that are not needed.
import _socket
import marshal
import os
import sys
from typing import Any

_LENGTH_BYTES = 8
_DESCRIPTOR_BYTES = 4


class Channel:
    def __init__(self, socket: _socket.socket) -> None:
        self._socket = socket
        self._incoming = bytearray()
        self._outgoing = bytearray()
        self.descriptors: list[int] = []  # received, in order
        self.is_open = True

    @classmethod
    def pair(cls) -> tuple["Channel", "Channel"]:
        one, other = _socket.socketpair()
        return cls(one), cls(other)

    @classmethod
    def inherited(cls, descriptor: int) -> "Channel":
        return cls(_socket.socket(fileno=descriptor))

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self.is_open = False
        self._socket.close()

    def send(self, message: Any, descriptor: int | None = None) -> None:
        """Blocks until it is sent. A peer that is gone is noticed by `receive`."""
        frame = _frame(message)
        try:
            if descriptor is not None:
                rights = descriptor.to_bytes(_DESCRIPTOR_BYTES, sys.byteorder)
                self._socket.sendmsg(
                    [frame[:1]], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)]
                )
                frame = frame[1:]
            self._socket.sendall(frame)
        except ConnectionError:
            pass

    def post(self, message: Any) -> None:
        """Queues it for `flush`, for a sender that must never block."""
        self._outgoing += _frame(message)

    def flush(self) -> bool:
        """True if all that was posted has gone."""
        try:
            while self._outgoing:
                del self._outgoing[: self._socket.send(self._outgoing, _socket.MSG_DONTWAIT)]
        except BlockingIOError:
            return False
        except ConnectionError:
            self._outgoing.clear()
        return True

    def receive(self, *, block: bool = False) -> list[Any]:
        """The whole messages that have arrived."""
        flags = 0 if block else _socket.MSG_DONTWAIT
        while self.is_open:
            try:
                data, rights, _, _ = self._socket.recvmsg(1 << 16, 64, flags)
            except BlockingIOError:
                break
            except ConnectionError:
                data, rights = b"", []
            for _, _, descriptor in rights:
                self.descriptors.append(int.from_bytes(descriptor, sys.byteorder))
                os.set_inheritable(self.descriptors[-1], False)
            self._incoming += data
            self.is_open = bool(data)
            flags = _socket.MSG_DONTWAIT
        return self._whole_messages()

    def _whole_messages(self) -> list[Any]:
        buffer, start, messages = self._incoming, 0, []
        while (body := start + _LENGTH_BYTES) <= len(buffer):
            end = body + int.from_bytes(buffer[start:body])
            if end > len(buffer):
                break
            messages.append(marshal.loads(buffer[body:end]))
            start = end
        del buffer[:start]
        return messages


def _frame(message: Any) -> bytes:
    body = marshal.dumps(message)
    return len(body).to_bytes(_LENGTH_BYTES) + body
