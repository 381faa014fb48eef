"""Printing each item's output whole. A thread does it, as a slow reader must cost no lease."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from queue import Empty, SimpleQueue
from typing import IO

from reliq_cli.output import streams
from reliq_cli.output.progress import Progress
from reliq_cli.process import leftovers
from reliq_cli.process.spool import Spool
from reliq_store.model.errors import ReliqError
from reliq_store.tuples import NamedTuple

_CHUNK = 1 << 20


class Printout(NamedTuple):
    item: bytes
    position: int | None = None  # in the input, once the item has finished
    stdout: Iterable[bytes] = ()
    stderr: Iterable[bytes] = ()
    remark: str | None = None
    complaint: str | None = None  # which --quiet does not hide
    open_pipes: Mapping[int, IO[bytes]] = {}  # of what it left running
    trace: str | None = None  # for --verbose
    afterwards: Callable[[], None] | None = None


class Printer:
    def __init__(
        self, progress: Progress, on_printed: Callable[[], None], *, in_order: bool, tags: bool
    ) -> None:
        self._progress, self._on_printed = progress, on_printed
        self._in_order, self._tags = in_order, tags
        self._queue: SimpleQueue[Printout | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._stdout, self._stderr = (open(n, "wb", closefd=False) for n in (1, 2))  # noqa: SIM115
        # Output that waits for its turn: by position, where each stream lies in the spool.
        self._held: dict[int, list[int]] = {}
        self._spool = Spool()
        self._next = 0
        self.printed = 0  # items whose turn has come and gone
        self.error: Exception | None = None

    def start(self) -> None:
        self._thread.start()

    def add(self, printout: Printout) -> None:
        self._queue.put(printout)

    @property
    def backlog(self) -> int:
        return self._queue.qsize()

    def finish(self, timeout: float | None) -> None:
        """Prints what is left, with gaps where items never finished."""
        self._queue.put(None)
        if self._thread.ident:
            self._thread.join(timeout)

    def _run(self) -> None:
        try:
            while printout := self._take():
                self._print(printout)
            for position in sorted(self._held):
                self._release(position)
            self._stdout.flush()
        except Exception as error:
            self.error = error
        self._progress.hide()
        self._on_printed()

    def _take(self) -> Printout | None:
        had_backlog = False
        while True:
            self._progress.advance(0)
            try:
                return self._queue.get(had_backlog, 0.25 if self._progress.is_wanted else None)
            except Empty:
                if not had_backlog:
                    self._stdout.flush()
                    self._on_printed()
                had_backlog = True

    def _print(self, printout: Printout) -> None:
        if printout.afterwards:
            printout.afterwards()
            return
        if printout.trace:
            self._write((), [os.fsencode(printout.trace + "\n")])
            return
        position = printout.position
        stdout, stderr = (
            self._tagged(printout.item, s) for s in (printout.stdout, printout.stderr)
        )
        if self._in_order and position is not None and position != self._next:
            self._hold(position, stdout, stderr)
        else:
            self._write(stdout, stderr)
            if position is not None:
                self.printed += 1
                self._next += 1
            while self._next in self._held:
                self._release(self._next)
        if printout.open_pipes:
            self._stdout.flush()
            leftovers.pass_on(printout.open_pipes)
        for text, tell in (printout.remark, streams.say), (printout.complaint, streams.complain):
            if text:
                self._progress.hide()
                self._stdout.flush()
                tell(text)

    def _write(self, stdout: Iterable[bytes], stderr: Iterable[bytes]) -> None:
        last_shown = b"\n"
        for chunk in filter(None, stdout):
            if self._progress.is_wanted and self._stdout.isatty():
                self._progress.hide()
                self._stdout.write(chunk)
                self._stdout.flush()
                last_shown = chunk
            else:
                self._stdout.write(chunk)
        for chunk in filter(None, stderr):
            self._progress.hide()
            self._stdout.flush()  # The two may be one file.
            self._stderr.write(chunk)
            self._stderr.flush()
            last_shown = chunk
        if self._progress.is_wanted and not last_shown.endswith(b"\n"):
            self._stderr.write(b"\n")  # Or the bar would be drawn over that line.
            self._stderr.flush()

    def _tagged(self, item: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
        if not self._tags:
            yield from chunks
            return
        tag, at_start = item + b"\t", True
        for chunk in chunks:
            for start in range(0, len(chunk), 4096):  # Tags can make it many times as long.
                piece = chunk[start : start + 4096]
                yield tag * at_start + piece[:-1].replace(b"\n", b"\n" + tag) + piece[-1:]
                at_start = piece.endswith(b"\n")
        if not at_start:  # Or the next item's tag would be in the middle of a line.
            yield b"\n"

    def _hold(self, position: int, stdout: Iterable[bytes], stderr: Iterable[bytes]) -> None:
        bounds = [self._spool.size]
        for chunks in (stdout, stderr):
            for chunk in chunks:
                if self._spool.trouble:
                    cause = f"can't hold output until its turn: {self._spool.trouble}"
                    raise ReliqError(cause, remedy="make room there, or drop --keep-order")
                self._spool.add(chunk)
            bounds.append(self._spool.size)
        self._held[position] = bounds

    def _release(self, position: int) -> None:
        start, middle, end = self._held.pop(position)
        self._write(self._read(start, middle), self._read(middle, end))
        self.printed += 1
        self._next = position + 1
        if not self._held:
            self._spool = Spool()

    def _read(self, start: int, end: int) -> Iterator[bytes]:
        while start < end:
            yield (chunk := self._spool.read(start, min(_CHUNK, end - start)))
            start += len(chunk)
