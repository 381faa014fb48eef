"""A query's rows wait in a file, so that a slow reader pins no snapshot and memory stays small."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Any

Rows = Iterator[Sequence[Any]]
Keep = Callable[[Rows], None]

_IN_MEMORY = 8 << 20
_ROWS_AT_ONCE = 8  # each may hold a whole body


def spooled(fetch: Callable[[Keep], list[str]]) -> tuple[list[str], Rows]:
    """`fetch` passes its rows to the function it is given, and returns the columns' names."""
    results = _names_then_rows(fetch)
    return list(next(results)), results


def _names_then_rows(fetch: Callable[[Keep], list[str]]) -> Rows:
    with SpooledTemporaryFile(_IN_MEMORY) as spool:

        def keep(rows: Rows) -> None:
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                pickle.dump(batch, spool)

        names = fetch(keep)
        size = spool.tell()
        spool.seek(0)
        yield names
        while spool.tell() < size:
            yield from pickle.load(spool)
