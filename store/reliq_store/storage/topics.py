"""What a commit concerns, and what a listener cares about: each is a set of topics, as bits.

Queues share bits, so a listener may be woken for nothing, but is never left out. An application's
insert into the outbox names no topics, which counts as all of them.
"""

from collections.abc import Iterable
from functools import lru_cache

_QUEUE_BITS = 251  # a prime, so that every byte of a name counts

NONE = 0
WORKABLE = 1 << _QUEUE_BITS  # any queue with a handler or stored commands
ALL = 2 * WORKABLE - 1


@lru_cache(maxsize=256)
def of_queue(name: str) -> int:
    return 1 << int.from_bytes(name.encode(errors="replace")) % _QUEUE_BITS


def for_worker(queues: Iterable[str]) -> int:
    """One that names no queue serves all that are workable."""
    return sum(set(map(of_queue, queues))) or WORKABLE


def label(name: str, topics: int) -> str:
    """The name of a writer or a listener, with its topics."""
    return name if topics == ALL else f"{name}+{topics:x}"


def parse_label(labelled: str) -> tuple[str, int]:
    name, _, digits = labelled.partition("+")
    try:
        return name, int(digits or "-1", 16) & ALL
    except ValueError:
        return name, ALL
