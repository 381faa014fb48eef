"""The worker's end of its connection to a host."""

import select
from abc import ABC, abstractmethod
from collections.abc import Sequence

from reliq_cli.handlers import protocol
from reliq_cli.handlers.call import Call
from reliq_cli.process.channel import Channel
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.spawning import LENT_DESCRIPTOR, NEVER, Spawn

HTTP_TIMEOUT = 30.0


class Link(ABC):
    """Making one starts its host. No method blocks."""

    job: int  # the guardian's number for the host
    is_open = True  # False once the host can answer no more
    is_ready_at_once = False  # or else the host says when it is
    speaks_when_idle = False
    takes_batches = True  # or else it is sent each call of a batch once the last is answered
    check_at = NEVER
    silence_hint = b""  # for a timeout in a host that has never answered

    @abstractmethod
    def __init__(self, guardian: Guardian, spawn: Spawn) -> None: ...

    @abstractmethod
    def post(
        self, number: int, calls: Sequence[Call], start_by: float, *, is_continued: bool = False
    ) -> None:
        """Queues calls for `flush`. None but the first of a batch may start after `start_by`."""

    @abstractmethod
    def flush(self) -> list[tuple[int, int]]:
        """Sends what it can. Returns the descriptors to poll, each with its events."""

    @abstractmethod
    def receive(self) -> list[protocol.Event]: ...

    @abstractmethod
    def hang_up(self) -> None:
        """Ends the host's input."""

    @abstractmethod
    def close(self) -> None: ...

    def cancel(self, number: int) -> None:
        """Only for a host that supervises its calls."""
        raise NotImplementedError

    def check(self, *, has_exited: bool = False) -> list[protocol.Event]:
        """What the host's silence amounts to. Call it at `check_at`, and after an exit with 0."""
        return []

    def is_unread(self, number: int) -> bool:
        """Whether the host is known not to have read this batch."""
        return False


class HttpLink(Link):
    def __init__(self, guardian: Guardian, spawn: Spawn) -> None:
        self._channel, theirs = Channel.pair()
        try:
            self.job = guardian.start(spawn, NEVER, {LENT_DESCRIPTOR: theirs.fileno()})
        except BaseException:
            self._channel.close()
            raise
        finally:
            theirs.close()

    def post(
        self, number: int, calls: Sequence[Call], start_by: float, *, is_continued: bool = False
    ) -> None:
        [call] = calls
        assert call.http
        request = call.handler.spec, call.body, call.timeout or HTTP_TIMEOUT, call.result_limit
        self._channel.post((protocol.RUN, number, (*request, *call.http)))

    def cancel(self, number: int) -> None:
        self._channel.post((protocol.CANCEL, number))

    def flush(self) -> list[tuple[int, int]]:
        if not self._channel.is_open:
            return []
        writing = 0 if self._channel.flush() else select.POLLOUT
        return [(self._channel.fileno(), select.POLLIN | writing)]

    def receive(self) -> list[protocol.Event]:
        events = self._channel.receive()
        self.is_open = self._channel.is_open
        return events

    def hang_up(self) -> None:
        self.close()

    def close(self) -> None:
        self.is_open = False
        self._channel.close()
