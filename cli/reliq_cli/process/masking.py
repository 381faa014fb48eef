"""Keeping secrets out of the output that is stored. What merely passes through is left alone."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from reliq_cli.process.tail import ADD_MASK, Tail
from reliq_store import lazy
from reliq_store.model.outcomes import SUCCEEDED, Outcome
from reliq_store.model.rows import in_ci
from reliq_store.model.secrets import HIDDEN, SHORTEST, URL_PASSWORD, is_secret_name, url_passwords

with lazy.imports():
    import heapq

MASKED_NAMES = "RELIQ_MASK"  # of `--mask`, so that calls inside a command mask them too
_SHORTEST_REMNANT = 4  # of a secret that a cut has left; fewer bytes would match by chance
_LONGEST_UNFINISHED = 1 << 10
_UNFINISHED_URL = rb"(?::|:/|://[^\s/]*+)\Z"

Span = tuple[int, int]


def with_names(names: Sequence[str]) -> dict[str, str]:
    """The variable that has these, and those of enclosing calls, masked. Empty if none are."""
    every = dict.fromkeys([*os.environ.get(MASKED_NAMES, "").split(), *names])
    return {MASKED_NAMES: " ".join(every)} if every else {}


class Masking:
    """The secrets of one attempt. It costs nothing unless there is output to store."""

    def __init__(self, env: Mapping[str, str | None], words: Sequence[str] = ()) -> None:
        """`env` is over reliq's own. `words`, such as arguments, may hold URLs."""
        self._env, self._words = env, words
        self._announced: dict[int, Sequence[bytes]] = {}
        # By descriptor: how far it has been masked as it came, and what that offset has become.
        self._reached = {1: (0, 0), 2: (0, 0)}

    @cached_property
    def _known(self) -> frozenset[bytes]:
        own = _in_variables(tuple(os.environb.items()), self._env.get(MASKED_NAMES))
        given = [(name, value) for name, value in self._env.items() if value]
        values = _secret_values(given, self._env.get(MASKED_NAMES))
        values += [password for word in self._words for password in url_passwords(word)]
        return own.union(*map(spellings, values))

    def _secrets(self) -> frozenset[bytes]:
        announced = (os.fsdecode(value) for each in self._announced.values() for value in each)
        return self._known.union(*map(spellings, announced))

    def announce(self, source: int, values: Sequence[bytes]) -> None:
        """All the values of the ADD_MASK lines that one source has seen so far."""
        if values:
            self._announced[source] = values

    def news(self, descriptor: int, tail: Tail) -> tuple[int, bytes]:
        """Takes a running stream's news, but for an end that may be the start of a secret.

        Returns it masked, and where it starts in the masked stream.
        """
        start, data = tail.news()
        reached, masked_reached = self._reached[descriptor]
        masked, taken = mask(data, self._secrets(), is_cut=start > reached, goes_on=True)
        tail.passed_on, masked_start = start + taken, masked_reached + start - reached
        self._reached[descriptor] = tail.passed_on, masked_start + len(masked)
        return masked_start, masked

    def for_store(
        self, outcome: Outcome, announced: Sequence[bytes] = (), *, is_log: bool = False
    ) -> Outcome:
        """A success's stdout is data, and stays exact unless it went to a log or this is CI."""
        if not (outcome.stdout or outcome.stderr):
            return outcome
        self.announce(0, announced)
        stdout, (stdout_start, stderr_start) = outcome.stdout, outcome.offsets
        if outcome.kind != SUCCEEDED or is_log or in_ci():
            stdout_start, stdout = self._whole(1, stdout_start, stdout)
        stderr_start, stderr = self._whole(2, stderr_start, outcome.stderr)
        if stdout != outcome.stdout:
            exact = outcome.stdout if outcome.result is None else outcome.result
            outcome = outcome._replace(stdout=stdout, result=exact, is_masked=True)
        return outcome._replace(stderr=stderr, offsets=(stdout_start, stderr_start))

    def _whole(self, descriptor: int, start: int, data: bytes) -> tuple[int, bytes]:
        """Masked afresh, as a secret may have been announced after it was first printed."""
        if not data:
            return start, data
        secrets = self._secrets()
        masked, _ = mask(data, secrets, is_cut=start > 0)
        reached, masked_reached = self._reached[descriptor]
        if start <= 0 or not reached:
            return start, masked
        # Whoever follows the stream must find its rest where the last news left off.
        rest = mask(data[reached - start :], secrets)[0] if reached > start else masked
        end = masked_reached + max(0, start - reached) + len(rest)
        return max(1, end - len(masked)), masked


@lru_cache(maxsize=8)
def _in_variables(variables: Sequence[tuple[bytes, bytes]], named: str | None) -> frozenset[bytes]:
    decoded = [(os.fsdecode(name), os.fsdecode(value)) for name, value in variables]
    return frozenset().union(*map(spellings, _secret_values(decoded, named)))


def _secret_values(variables: Iterable[tuple[str, str]], named: str | None) -> list[str]:
    names = f"{os.environ.get(MASKED_NAMES, '')} {named or ''}".split()
    values = []
    for name, value in variables:
        if len(value) >= SHORTEST:
            values += [value] if name in names or is_secret_name(name) else []
            values += url_passwords(value)
    return values


@lru_cache(maxsize=1024)
def spellings(value: str) -> frozenset[bytes]:
    """As a program may repeat it: whole or by the line, bare, in JSON, or in a URL."""
    value = value.strip()
    parts = {value, *map(str.strip, value.splitlines())}
    if value.startswith(("Bearer ", "Basic ", "Token ")):
        parts.add(value.split()[-1])
    found = set()
    for part in parts:
        if len(part) >= SHORTEST:
            plain = part.encode(errors="surrogateescape")
            found.add(plain)
            if not plain.replace(b"-", b"").replace(b"_", b"").isalnum():
                in_json = json.dumps(part)[1:-1].encode()
                in_url = re.sub(rb"[^\w.~-]", lambda byte: b"%%%02X" % ord(byte[0]), plain)
                found |= {in_json, in_json.replace(b"/", b"\\/")}
                found |= {in_url, in_url.replace(b"%2F", b"/")}
    return frozenset(found)


def mask(
    data: bytes, secrets: Iterable[bytes], *, is_cut: bool = False, goes_on: bool = False
) -> tuple[bytes, int]:
    """Replaces the secrets, and the passwords of URLs. Returns that, and how much it took.

    With `is_cut`, the data may begin inside a secret. With `goes_on`, it may end inside one, and
    that end is not taken.
    """
    taken = _unfinished_from(data, secrets) if goes_on else len(data)
    found: list[Iterable[Span]] = [_spans(data, secret) for secret in secrets if secret in data]
    if b"@" in data and b"://" in data:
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
        overlapping = data.rfind(secret, start + 1, start + 2 * size - 1)
        start = overlapping if overlapping >= 0 else data.find(secret, start + size)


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
    head, at = data[:_SHORTEST_REMNANT], 0
    while len(head) == _SHORTEST_REMNANT and (at := secret.find(head, at + 1)) > 0:
        if data.startswith(secret[at : at + len(data)]):
            return min(len(secret) - at, len(data))
    return 0


def _unfinished_from(data: bytes, secrets: Iterable[bytes]) -> int:
    """Where the first thing starts that more data could make a secret."""
    earliest = len(data)
    for secret in (*secrets, ADD_MASK):
        at = max(-1, len(data) - len(secret))
        while 0 <= (at := data.find(secret[:1], at + 1)) < earliest:
            if secret.startswith(data[at:]):
                earliest = at
    if url := re.compile(_UNFINISHED_URL).search(data, max(0, len(data) - _LONGEST_UNFINISHED)):
        earliest = min(earliest, url.start())
    line = data.find(ADD_MASK, data.rfind(b"\n") + 1)
    return earliest if line < 0 else min(earliest, line)
