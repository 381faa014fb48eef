"""Reading a map's jobs as they arrive."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from reliq_cli.worker.mapping.jobs import Job
from reliq_store.model import limits

_MOST_BYTES = 4 << 20


class Wakeup:
    """Lets a thread end the main loop's wait."""

    def __init__(self) -> None:
        self._readable, self._writable = os.pipe()
        for end in (self._readable, self._writable):
            os.set_blocking(end, False)

    def fileno(self) -> int:
        return self._readable

    def set(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._writable, b"!")

    def clear(self) -> bool:
        with suppress(BlockingIOError):
            return bool(os.read(self._readable, 4096))
        return False


class JobReader:
    """Reads in a thread, as the input may pause while leases need renewing."""

    def __init__(self, jobs: Iterator[Job], on_arrival: Callable[[], None]) -> None:
        self._jobs, self._on_arrival = jobs, on_arrival
        self._arrived: list[Job] = []
        self._count = self._bytes = 0
        self._has_room = threading.Condition()
        self._has_ended = False
        self._has_batch = threading.Event()  # or all that there is
        self.error: Exception | None = None  # which ended the input early

    def start(self) -> None:
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        try:
            for job in self._jobs:
                with self._has_room:
                    while self._arrived and (
                        self._count + len(job.items) > limits.BATCH or self._bytes > _MOST_BYTES
                    ):
                        self._has_batch.set()
                        self._has_room.wait()
                    self._arrived.append(job)
                    self._count += len(job.items)
                    self._bytes += job.size
                    if len(self._arrived) == 1:
                        self._on_arrival()
        except Exception as error:
            self.error = error
        self._has_ended = True
        self._has_batch.set()
        self._on_arrival()

    def first_batch(self, seconds: float) -> list[Job]:
        """Without taking it. Empty if the input is too slow to fill it, or end, by then."""
        return list(self._arrived) if self._has_batch.wait(seconds) else []

    @property
    def is_whole(self) -> bool:
        """Whether the input has been read to its end."""
        return self._has_ended and not self.error

    def take(self) -> list[Job]:
        """Those that have arrived: one, or as many as have a commit's worth of items."""
        with self._has_room:
            taken, self._arrived, self._count, self._bytes = self._arrived, [], 0, 0
            self._has_room.notify()
        return taken

    @property
    def is_exhausted(self) -> bool:
        return self._has_ended and not self._arrived
