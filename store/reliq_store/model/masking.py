"""Replacing secrets in output, in time that is linear in its size."""

import heapq
import re
from collections.abc import Collection, Iterable, Iterator

from reliq_store.model.secrets import HIDDEN, SHORTEST, URL_PASSWORD

_SHORTEST_REMNANT = 4  # of a secret that a cut has left; fewer bytes would match by chance
_LONGEST_URL_START = 1 << 10
_URL_START = rb"(?::|:/|://[^\s/]*+)\Z"  # which may go on to show a password

Span = tuple[int, int]


def mask(
    data: bytes,
    secrets: Collection[bytes],
    *,
    is_cut: bool = False,
    goes_on: bool = False,
    in_urls: bool = True,
) -> tuple[bytes, int]:
    """Replaces the secrets, and any password `in_urls`. Returns that, and how much it took.

    With `is_cut`, the data may begin inside a secret. With `goes_on`, it may end inside one, and
    that end is not taken.
    """
    taken = _unfinished_from(data, secrets) if goes_on else len(data)
    if goes_on and in_urls:
        url = re.compile(_URL_START).search(data, max(0, len(data) - _LONGEST_URL_START))
        taken = min(taken, url.start()) if url else taken
    found: list[Iterable[Span]] = [_spans(data, secret) for secret in secrets if secret in data]
    if in_urls and b"@" in data and b"://" in data:
        spans = (url.span(1) for url in re.finditer(URL_PASSWORD.encode(), data))
        found.append(span for span in spans if span[1] - span[0] >= SHORTEST)
    if is_cut and (remnant := max((_remnant(data, secret) for secret in secrets), default=0)):
        found.append([(0, remnant)])
    if not found:
        return data[:taken], taken
    masked, copied = bytearray(), 0
    for start, end in _joined(heapq.merge(*found)):
        if end > taken:
            taken = min(taken, start)
            break
        masked += data[copied:start] + HIDDEN.encode()
        copied = end
    return bytes(masked + data[copied:taken]), taken


def _spans(data: bytes, secret: bytes) -> Iterator[Span]:
    """Enough of its occurrences to cover them all, even where they overlap."""
    size, start = len(secret), data.find(secret)
    while start >= 0:
        yield start, start + size
        following = data.find(secret, start + 1)
        # A secret that repeats itself occurs at every period of a run, so those are skipped.
        step = following - start
        while 0 < 2 * step < size and data.startswith(secret, start + 2 * step):
            step *= 2
        start += step


def _joined(spans: Iterable[Span]) -> Iterator[Span]:
    """Of sorted spans, those that overlap become one."""
    first = last = 0
    for start, end in spans:
        if start >= last:
            if last:
                yield first, last
            first = start
        last = max(last, end)
    if last:
        yield first, last


def _remnant(data: bytes, secret: bytes) -> int:
    """The length of the longest end of the secret with which the data begins."""
    is_within = len(data) < len(secret) and data in secret[1:]
    size = len(data) if is_within else _overlap(secret[1:], data)
    return size if size >= _SHORTEST_REMNANT else 0


def _unfinished_from(data: bytes, secrets: Collection[bytes]) -> int:
    """Where the first thing starts that more data could make a secret."""
    return len(data) - max((_overlap(data, secret[:-1]) for secret in secrets), default=0)


def _overlap(first: bytes, second: bytes) -> int:
    """The length of the longest end of `first` with which `second` begins."""
    start = first.find(second[:1], max(0, len(first) - len(second)))
    if start < 0:
        return 0
    # The prefix function of Knuth, Morris and Pratt, over both with a separator between them.
    text = [*second[: len(first) - start], -1, *first[start:]]
    borders = [0]
    for byte in text[1:]:
        size = borders[-1]
        while size and text[size] != byte:
            size = borders[size - 1]
        borders.append(size + (text[size] == byte))
    return borders[-1]
