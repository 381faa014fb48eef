"""The host of a `python:` handler. It answers as a stream handler does."""

import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from reliq_cli.handlers import protocol
from reliq_cli.handlers.python import PythonHandler, Request
from reliq_cli.handlers.python_output import Capture, Reporter
from reliq_cli.process import lack


def main(spec: str) -> None:
    requests, reporter = _take_stdin(), Reporter()
    with suppress(BrokenPipeError):  # The worker has gone.
        reporter.tell(protocol.LOADING)
        handler = PythonHandler(spec, reporter)
        if handler.lacks:
            reporter.tell(protocol.SHORT, handler.lacks)
        elif os.environ.get("RELIQ_SHARED") and handler.is_async():
            import asyncio

            asyncio.run(_serve_together(requests, reporter, handler))
        else:
            os.environ.pop("RELIQ_SHARED", None)
            _serve_in_turn(requests, reporter, handler)


def _take_stdin() -> BinaryIO:
    """The handler and its subprocesses get an empty one."""
    requests = open(os.dup(0), "rb", buffering=1 << 16)  # noqa: SIM115 (open until the exit)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return requests


def _read(requests: BinaryIO) -> Iterator[Request]:
    while size := int.from_bytes(requests.read(protocol.LENGTH_BYTES), "big"):
        try:
            yield from pickle.loads(requests.read(size))
        except (EOFError, pickle.UnpicklingError):  # The worker hung up halfway.
            return


def _serve_in_turn(requests: BinaryIO, reporter: Reporter, handler: PythonHandler) -> None:
    reporter.tell(protocol.READY, True)
    own_pid, capture, waiting = os.getpid(), reporter.default, _read(requests)
    while True:
        try:
            if (request := next(waiting, None)) is None:
                return
            # The worker relies on this check to take back what it prefetched.
            if time.monotonic() > request[1]:
                reporter.tell(protocol.SKIPPED, receipt=request[0])
                continue
            message, result_limit = handler.prepare(request, capture)
        except MemoryError:
            reporter.tell(protocol.SHORT, lack.MEMORY)
            return
        answer = handler.call(message, result_limit)
        if os.getpid() != own_pid:  # The handler forked, and both sides returned.
            os._exit(0)
        # What a failed call started must not run beside its retry. It ends with this process group.
        if answer and "fault" in answer and (handler.is_broken or _has_subprocesses()):
            reporter.answer(capture, {**answer, "event": protocol.LAST_ANSWER})
            return
        reporter.answer(capture, answer)


async def _serve_together(requests: BinaryIO, reporter: Reporter, handler: PythonHandler) -> None:
    import asyncio

    async def run(request: Request) -> None:
        try:
            capture = Capture()
            capture.tails, reporter.default.tails = reporter.default.tails, {}
            reporter.current.set(capture)
            answer = await handler.call_async(*handler.prepare(request, capture))
            if not stream.at_eof():
                reporter.answer(capture, answer)
        except (OSError, MemoryError) as error:  # Or its message would wait for ever.
            os.write(2, f"reliq: the handler host can't answer: {error!r}\n".encode())
            os._exit(1)

    stream, tasks = asyncio.StreamReader(), set()
    loop = asyncio.get_running_loop()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(stream), requests)
    reporter.tell(protocol.READY)
    with suppress(asyncio.IncompleteReadError):
        while size := int.from_bytes(await stream.readexactly(protocol.LENGTH_BYTES), "big"):
            for request in pickle.loads(await stream.readexactly(size)):
                task = loop.create_task(run(request))
                tasks.add(task)  # The loop holds its tasks only weakly.
                task.add_done_callback(tasks.discard)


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
