"""`--retry-if`. A pattern can take any time, so a process of its own searches."""

import os
import re
import signal
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from reliq_cli.process.groups import Tether
from reliq_cli.process.spawning import Exit
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted

_LONGEST_MATCH = 1 << 16


def parse_pattern(text: str) -> re.Pattern[bytes]:
    # A search needs no leading `.*`, which would make its time grow with the square of a line.
    trimmed = re.sub(r"^\.\*(?![?+*{])", "", text)
    try:
        with warnings.catch_warnings(action="error", category=FutureWarning):
            return re.compile(os.fsencode(trimmed), re.MULTILINE)
    except FutureWarning as warning:  # [[:digit:]] would compile, and never match a digit.
        raise InvalidInput(
            f"{quoted(text)} is ambiguous in Python's syntax: {str(warning).lower()}",
            remedy=r"write \d for [[:digit:]], and \[ for a bracket",
        ) from None
    except (re.error, RecursionError, OverflowError) as error:
        raise InvalidInput(f"{quoted(text)} is not a regular expression: {error}") from None


@contextmanager
def searching(pattern: re.Pattern[bytes], ended: Exit) -> Iterator[int]:
    """Yields a pipe, which gets a byte if the output matches and is then closed."""
    readable, writable = os.pipe()
    tether = Tether()
    try:
        pid = os.fork()
        if pid == 0:
            try:
                tether.close()  # Our copies only, or it would outlast reliq.
                os.setpgid(0, 0)
                if any(_matches(pattern, chunks) for chunks in _outputs(ended)):
                    os.write(writable, b"y")
            finally:
                os._exit(0)
        os.close(writable)
        try:
            with suppress(OSError):
                os.setpgid(pid, pid)
            tether.attach(pid)
            yield readable
        finally:
            with suppress(ChildProcessError, ProcessLookupError):  # if SIGCHLD was left ignored
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
    finally:
        tether.close()
        os.close(readable)


def _outputs(ended: Exit) -> Iterator[Iterable[bytes]]:
    for number, end, offset in zip(
        (1, 2), (ended.stdout, ended.stderr), ended.offsets, strict=True
    ):
        if spool := ended.spools.get(number):
            yield spool
            if spool.size < offset + len(end):  # It had no room for all.
                yield [end.partition(b"\n")[2]]


def _matches(pattern: re.Pattern[bytes], chunks: Iterable[bytes]) -> bool:
    """In bounded memory: by whole lines, with enough overlap for a match across several."""
    text = b""
    for chunk in chunks:
        text += chunk
        if len(text) > 16 * _LONGEST_MATCH:
            end = text.rfind(b"\n", -_LONGEST_MATCH)
            if pattern.search(text, 0, end if end > 0 else len(text)):
                return True
            text = text[
                text.find(b"\n", -3 * _LONGEST_MATCH, -2 * _LONGEST_MATCH) + 1
                or -2 * _LONGEST_MATCH :
            ]
    return bool(text and pattern.search(text))
