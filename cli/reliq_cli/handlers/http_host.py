"""The host of all a worker's URL calls. Each call has a thread, and the main one times them."""

import _thread
import os
import select
import threading
import time
from queue import SimpleQueue
from typing import Any

from reliq_cli.handlers import protocol
from reliq_cli.handlers.http import Exchange, Request
from reliq_cli.handlers.http_connections import IDLE_SECONDS, Connections
from reliq_cli.process import shortage
from reliq_cli.process.channel import Channel
from reliq_cli.process.signals import poll_timeout
from reliq_cli.process.spawning import LENT_DESCRIPTOR
from reliq_store.model.outcomes import Outcome

_STACK_BYTES = 1 << 20  # The usual 8 MiB would use up a limit on address space.


class _Host:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._sending = threading.Lock()
        self._connections = Connections()
        # A call is answered by whichever thread removes it from here.
        self._calls: dict[int, Exchange] = {}
        # A send waits for the worker, which the thread that enforces the deadlines must not do.
        self._answers = SimpleQueue[tuple[int, Outcome]]()
        threading.Thread(target=self._send_answers, daemon=True).start()

    def serve(self) -> None:
        poller = select.poll()
        poller.register(self._channel.fileno(), select.POLLIN)
        self._send(protocol.READY, None)
        while self._channel.is_open:
            poller.poll(poll_timeout(self._expire_calls()))
            for order, number, *details in self._channel.receive():
                if order == protocol.RUN:
                    self._start(number, Request(*details[0]))
                elif exchange := self._calls.pop(number, None):
                    self._answers.put((number, exchange.cancel()))
            self._connections.close_stale()

    def _expire_calls(self) -> float:
        """Returns when to look again."""
        now = time.monotonic()
        is_quiet = not self._calls and not self._connections.has_idle
        look_at = float("inf") if is_quiet else now + IDLE_SECONDS
        for number, exchange in self._calls.copy().items():
            if exchange.deadline > now:
                look_at = min(look_at, exchange.deadline)
            elif self._calls.pop(number, None):
                self._answers.put((number, exchange.expire()))
        return look_at

    def _start(self, number: int, request: Request) -> None:
        exchange = Exchange(request, self._connections, lambda: self._send(protocol.BEGUN, number))
        self._calls[number] = exchange
        try:
            # threading.Thread.start would wait for ever on a thread that lacks the memory to begin.
            _thread.start_new_thread(self._run, (number, exchange))
        except (RuntimeError, MemoryError):
            del self._calls[number]
            self._answers.put((number, shortage.outcome(shortage.THREADS)))

    def _run(self, number: int, exchange: Exchange) -> None:
        outcome = exchange.run()
        if self._calls.pop(number, None):
            self._answers.put((number, outcome))

    def _send_answers(self) -> None:
        try:
            while True:
                number, outcome = self._answers.get()
                self._send(protocol.ANSWER, number, tuple(outcome))
        finally:
            os._exit(1)  # A host that can't answer is of no use.

    def _send(self, event: str, number: int | None, detail: Any = None) -> None:
        with self._sending:
            self._channel.send((event, number, detail))


def main() -> None:
    threading.stack_size(_STACK_BYTES)
    with shortage.more_descriptors():
        _Host(Channel.inherited(LENT_DESCRIPTOR)).serve()
    os._exit(0)  # Threads may still be inside OpenSSL, which can't be torn down under them.


if __name__ == "__main__":
    main()
