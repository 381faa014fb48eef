"""Batches the items of a live input: all that have arrived go together, and none waits for more."""

import select
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from typing import BinaryIO, cast

from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.queue.drafts import Draft

_BATCH_BYTES = 4 << 20


class Arrivals:
    """Stands between a stream and its reader, to learn when the reader is about to block."""

    _deliver: Callable[[list[Draft]], None]

    def __init__(self, stream: BinaryIO, read: Callable[[BinaryIO], Iterator[Draft]]) -> None:
        self._stream = cast(BufferedIOBase, stream)
        self._drafts = read(cast(BinaryIO, self))
        self._batch: list[Draft] = []
        self._bytes = 0

    def forward(self, deliver: Callable[[list[Draft]], None]) -> None:
        """Delivers every item, up to the end of the input or its first fault."""
        self._deliver = deliver
        try:
            for draft in self._drafts:
                self._batch.append(draft)
                self._bytes += len(draft[0])
                if len(self._batch) == limits.BATCH or self._bytes > _BATCH_BYTES:
                    self._flush()
        except (InvalidInput, KeyboardInterrupt):
            self._flush()
            raise
        self._flush()

    def read1(self, size: int) -> bytes:
        if self._batch and not select.select([self._stream], [], [], 0)[0]:
            self._flush()
        return self._stream.read1(size)

    def _flush(self) -> None:
        batch, self._batch, self._bytes = self._batch, [], 0
        if batch:
            self._deliver(batch)
