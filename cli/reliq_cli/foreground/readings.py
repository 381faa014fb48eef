"""What a command has read of stdin, and reading as much again in place of one that is skipped."""

import os
import select
from collections.abc import Callable, Iterable, Iterator

from reliq_cli.foreground.stdin import File, Given, Stdin, Stream, is_made_for_call
from reliq_store.model.fingerprints import Reading, digest, new_digest

_CHUNK = 1 << 20
# Of a pipe that could not be watched. No other reading is the same.
_UNKNOWN = Reading(to_end=True, digest="")


def taken(stdin: Stdin, meanwhile: Callable[[], object] = lambda: None) -> Reading:
    """After the attempts. A file is read a second time, and `meanwhile` keeps a lease."""
    if isinstance(stdin, Given):
        return Reading(len(stdin.data), True, digest(stdin.data))
    if isinstance(stdin, File):
        return _of(_part_of_file(stdin, stdin.bytes_read, meanwhile), lambda: stdin.is_at_end)
    if isinstance(stdin, Stream) and stdin.bytes_read:
        return (
            Reading(stdin.bytes_read, stdin.is_at_end, stdin.digest) if stdin.digest else _UNKNOWN
        )
    return Reading(to_end=stdin.is_at_end)


def repeat(stdin: Stdin, earlier: Reading, *, may_run: bool) -> Reading:
    """Reads as far as that did. If the command `may_run` after all, it still gets all of it."""
    size, to_end, _ = earlier
    if isinstance(stdin, Given):
        return _of([stdin.data[:size]], lambda: to_end and len(stdin.data) <= size)
    # A command that read nothing may not have tried, as in the last turn of a `while read` loop.
    if earlier == Reading(to_end=True) and not is_made_for_call(stdin):
        return earlier
    if earlier == Reading():
        return earlier
    if isinstance(stdin, File):
        is_last = not os.pread(0, 1, stdin.start + size)
        now = _of(_part_of_file(stdin, size), lambda: to_end and is_last)
        if now == earlier:
            os.lseek(0, stdin.start + size, os.SEEK_SET)
        return now
    if isinstance(stdin, Stream):
        return _of(_part_of_stream(stdin, size, may_run), lambda: to_end and _ends_here(stdin))
    return Reading(to_end=True)


def _of(chunks: Iterable[bytes], is_at_end: Callable[[], bool]) -> Reading:
    size, total = 0, new_digest()
    for chunk in chunks:
        size += len(chunk)
        total.update(chunk)
    return Reading(size, is_at_end(), total.hexdigest())


def _part_of_file(
    stdin: File, size: int, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[bytes]:
    for offset in range(0, size, _CHUNK):
        meanwhile()
        yield os.pread(0, min(_CHUNK, size - offset), stdin.start + offset)


def _part_of_stream(stdin: Stream, size: int, is_kept: bool) -> Iterator[bytes]:
    while size and not _ends_here(stdin) and (chunk := os.read(0, min(_CHUNK, size))):
        size -= len(chunk)
        if is_kept:
            stdin.put_back(chunk)
        yield chunk


def _ends_here(stdin: Stream) -> bool:
    """It waits for data or the end, and takes nothing."""
    select.select([0], [], [])
    return stdin.is_at_end
