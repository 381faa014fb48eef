"""The host of a `python:` handler. It runs one call at a time."""

import os
import sys
import time
from contextlib import suppress
from typing import Any

from reliq_cli.process.channel import Channel
from reliq_cli.worker import shortage
from reliq_cli.worker.handlers import protocol
from reliq_cli.worker.handlers.python import PythonHandler


def main(spec: str) -> None:
    channel = protocol.channel_to_worker()
    channel.send((protocol.LOADING, None, None))
    handler = PythonHandler(spec)
    if handler.lacks:
        channel.send((protocol.SHORT, None, handler.lacks))
        return
    channel.send((protocol.READY, None, None))
    while channel.is_open:
        try:
            orders = channel.receive(block=True)
        except MemoryError:
            channel.send((protocol.SHORT, None, shortage.MEMORY))
            return
        for _, number, start_by, requests in orders:
            if not _run_batch(channel, handler, number, start_by, requests):
                return


def _run_batch(
    channel: Channel, handler: PythonHandler, number: int, start_by: float, requests: list[Any]
) -> bool:
    """False if this host must be replaced."""
    own_pid = os.getpid()
    for position, request in enumerate(requests):
        # The worker relies on this check to take back what it prefetched.
        if position and time.monotonic() > start_by:
            channel.send((protocol.SKIPPED, number, None))
            break
        outcome = handler(*request)
        if os.getpid() != own_pid:  # The handler forked, and both sides returned.
            os._exit(0)
        # What a failed call started must not run beside its retry. It ends with this process group.
        if outcome and outcome.fault and (handler.is_broken or _has_subprocesses()):
            channel.send((protocol.LAST_ANSWER, number, tuple(outcome)))
            return False
        channel.send((protocol.ANSWER, number, outcome and tuple(outcome)))
    return True


def _has_subprocesses() -> bool:
    """Whether any other process is in this one's group."""
    try:
        pids = [int(name) for name in os.listdir("/proc") if name.isdecimal()]
    except OSError:  # Without /proc, only its own children can be found.
        with suppress(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)
            return True
        return False
    own_pid = os.getpid()
    for pid in pids:
        with suppress(OSError):
            if pid != own_pid and os.getpgid(pid) == own_pid:
                return True
    return False


if __name__ == "__main__":
    main(sys.argv[1])
