"""A job is one command of a `map`: an item, or with -n or -X, a batch of them."""

import os
from collections.abc import Iterable, Iterator, Sequence

from reliq_cli.process.masking import Masking
from reliq_store.model.fingerprints import Fingerprint
from reliq_store.model.outcomes import FAILED, Outcome
from reliq_store.model.text import quoted

_OVERHEAD_BYTES = 64  # of an item in memory


class Job:
    # For each item, where it must be known again:
    keys: Sequence[str] = ()
    works: Sequence[Fingerprint] = ()  # as it was when the item was read
    label: bytes = b""  # a row's --key-field
    # Once it is in the store:
    ids: Sequence[int] = ()  # The first is the message that is claimed.
    batch = ""  # a digest of those, if they are remembered and run together
    position: int = 0  # among all that is printed
    seconds: float | None = None  # of its latest attempt, as are the next two
    stdout: Iterable[bytes] | None = ()  # None: there was no room for it
    stderr: bytes = b""
    is_printed = False

    def __init__(self, items: list[bytes], numbers: Sequence[int]) -> None:
        self.items = items
        self.numbers = numbers  # in the input, from 1
        self.size = sum(map(len, items)) + _OVERHEAD_BYTES * len(items)

    @property
    def name(self) -> bytes:
        return self.label or self.items[0]

    @property
    def shown(self) -> str:
        more = f" and {len(self.items) - 1:,} more" if len(self.items) > 1 else ""
        name = Masking({}).for_store(Outcome(FAILED, stderr=self.name)).stderr
        return quoted(os.fsdecode(name)) + more

    def part(self, places: Sequence[int]) -> "Job":
        """Of a job that has keys."""
        job = Job([self.items[n] for n in places], [self.numbers[n] for n in places])
        job.keys, job.works = [self.keys[n] for n in places], [self.works[n] for n in places]
        job.label, job.batch = self.label, self.batch
        return job


def singly(items: Iterable[bytes]) -> Iterator[Job]:
    return (Job([item], (number,)) for number, item in enumerate(items, 1))


def in_batches(items: Iterable[bytes], most: int, room: int, spread: int = 1) -> Iterator[Job]:
    """Each has up to `most` items and `room` bytes, or is one item that is longer than that.

    The last items are shared among `spread` jobs, so that no slot is idle while one has them all.
    """
    number = 1
    for batch in _spread(_filled(items, most, room), spread):
        yield Job(batch, range(number, number + len(batch)))
        number += len(batch)


def _filled(items: Iterable[bytes], most: int, room: int) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    try:
        for item in items:
            size += len(item) + 1
            if size > room and batch:
                yield batch
                batch, size = [], len(item) + 1
            batch.append(item)
            if len(batch) == most:
                yield batch
                batch, size = [], 0
    except Exception:  # The items before bad input still run.
        yield from filter(None, [batch])
        raise
    yield from filter(None, [batch])


def _spread(batches: Iterator[list[bytes]], slots: int) -> Iterator[list[bytes]]:
    if slots == 1:
        yield from batches
        return
    count, last = 0, list[bytes]()
    try:
        for batch in batches:
            if last:
                yield last
                count += 1
            last = batch
    except Exception:
        yield from filter(None, [last])
        raise
    for shares in range(min(slots - count % slots, len(last)), 0, -1):
        share = -(-len(last) // shares)
        yield last[:share]
        last = last[share:]
