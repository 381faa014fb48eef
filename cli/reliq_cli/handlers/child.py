"""The host that a 0.1 worker starts, by this name, for a Python handler or for URLs.

Such a worker may still be running when this release is installed over it. It sends a batch and the
time by which each call must start. It takes an outcome for each call, and then "over".
"""

import os
import sys
import time
from collections.abc import Callable
from threading import Timer
from typing import Any

from reliq_cli.handlers import wire
from reliq_cli.handlers.http import Exchange, Request
from reliq_cli.handlers.http_connections import Connections
from reliq_cli.handlers.python import HandlerMessage, PythonHandler
from reliq_cli.handlers.python_output import Reporter
from reliq_cli.process.channel import Channel
from reliq_cli.process.spawning import LENT_DESCRIPTOR
from reliq_store.model.outcomes import SUCCEEDED, Outcome

_OUTCOME_FIELDS = 9  # 0.1 knows no more


def _serve_urls(channel: Channel) -> None:
    connections = Connections()

    def call(url: str, body: bytes, options: dict[str, Any]) -> Outcome:
        exchange = Exchange(Request(url, body, **options), connections, lambda: None)
        expired: list[Outcome] = []
        timer = Timer(options["timeout"], lambda: expired.append(exchange.expire()))
        timer.start()
        outcome = exchange.run()
        timer.cancel()
        timer.join()
        return expired[0] if expired else outcome

    _serve(channel, "ready", call)


def _serve_function(channel: Channel, spec: str) -> None:
    reporter = Reporter()
    capture = reporter.default
    capture.limit += 1  # The worker takes a byte too many to mean that it was cut.
    handler = PythonHandler(spec, reporter)
    if handler.lacks:
        sys.exit(1)

    def call(fields: tuple[Any, ...], result_limit: int) -> Outcome:
        answer = handler.call(HandlerMessage(*fields), result_limit) or {"outcome": "ok"}
        outcome = wire.outcome_of(answer, result_limit)
        printed, capture.tails = {n: bytes(tail.data) for n, tail in capture.tails.items()}, {}
        stdout = (printed.get(1, b"") + outcome.stdout)[-capture.limit :]
        result = outcome.stdout if outcome.kind == SUCCEEDED else None
        return outcome._replace(stdout=stdout, stderr=printed.get(2, b""), result=result)

    _serve(channel, "spent" if handler.is_broken else "ready", call)


def _serve(channel: Channel, greeting: str, call: Callable[..., Outcome]) -> None:
    own_pid = os.getpid()
    channel.send(greeting)
    while channel.is_open:
        for start_by, requests in channel.receive(block=True):
            for position, request in enumerate(requests):
                if position and time.monotonic() > start_by:  # The worker has taken the rest back.
                    break
                outcome = call(*request)
                if os.getpid() != own_pid:  # The handler forked, and both sides returned.
                    os._exit(0)
                channel.send(tuple(outcome)[:_OUTCOME_FIELDS])
            channel.send("over")


if __name__ == "__main__":
    if sys.argv[1] == "http":
        _serve_urls(Channel.inherited(LENT_DESCRIPTOR))
    else:
        _serve_function(Channel.inherited(LENT_DESCRIPTOR), sys.argv[1])
