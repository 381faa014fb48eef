"""The long-lived process that calls a Python handler, or posts to URLs, one message at a time."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

from reliq_cli.process.channel import Channel
from reliq_cli.process.spawning import LENT_DESCRIPTOR
from reliq_store.model.outcomes import Outcome

HTTP = "http"
BATCH_OVER = "over"
READY = "ready"
SPENT = "spent"  # ready, but good for one batch only: its handler could not be imported


def _serve(channel: Channel, call: Callable[..., Outcome | None]) -> None:
    own_pid = os.getpid()
    while channel.is_open:
        for start_by, items in channel.receive(block=True):
            for position, item in enumerate(items):
                # The worker relies on this check to take back what it prefetched.
                if position and time.monotonic() > start_by:
                    break
                outcome = call(*item)
                if os.getpid() != own_pid:  # The handler forked, and both sides returned.
                    os._exit(0)
                channel.send(outcome and tuple(outcome))
            channel.send(BATCH_OVER)


def main(kind: str) -> None:
    os.set_inheritable(LENT_DESCRIPTOR, False)
    channel = Channel.inherited(LENT_DESCRIPTOR)
    if kind == HTTP:
        from reliq_cli.worker.handlers.http import post

        def call(url: str, body: bytes, options: dict[str, Any]) -> Outcome:
            return post(url, body, **options)

        channel.send(READY)
        _serve(channel, call)
    else:
        from reliq_cli.worker.handlers.python import PythonHandler

        handler = PythonHandler(kind)
        channel.send(SPENT if handler.is_broken else READY)
        _serve(channel, handler)


if __name__ == "__main__":
    main(sys.argv[1])
