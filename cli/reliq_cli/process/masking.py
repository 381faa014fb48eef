"""Keeping secrets out of the output that is stored. What merely passes through is left alone."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property

from reliq_cli.process.tail import ADD_MASK, Tail
from reliq_store import lazy
from reliq_store.model.outcomes import SUCCEEDED, Outcome
from reliq_store.model.rows import MASKED_NAMES, in_ci

with lazy.imports():
    from reliq_store.model import masking, secrets


def with_names(names: Sequence[str]) -> dict[str, str]:
    """The variable that has these, and those of enclosing calls, masked. Empty if none are."""
    every = dict.fromkeys([*os.environ.get(MASKED_NAMES, "").split(), *names])
    return {MASKED_NAMES: " ".join(every)} if every else {}


class Masking:
    """The secrets of one attempt. It costs nothing unless there is output to store."""

    def __init__(self, env: Mapping[str, str | None], words: Sequence[str] = ()) -> None:
        """`env` is over reliq's own. `words`, such as arguments, may hold URLs and NAME=VALUE."""
        self._env, self._words = env, words
        self._announced: dict[int, Sequence[bytes]] = {}
        # By descriptor: how far it has been masked as it came, and what that offset has become.
        self._reached = {1: (0, 0), 2: (0, 0)}

    @cached_property
    def _known(self) -> frozenset[bytes]:
        return secrets.of_command(self._env, self._words)

    def _secrets(self) -> frozenset[bytes]:
        announced = (os.fsdecode(value) for values in self._announced.values() for value in values)
        return self._known.union(secrets.announced(), *map(secrets.spellings, announced))

    def announce(self, source: int, values: Sequence[bytes]) -> None:
        """All the values of the ADD_MASK lines that one source has seen so far."""
        if values:
            self._announced[source] = values

    def news(self, descriptor: int, tail: Tail) -> tuple[int, bytes]:
        """Takes a running stream's news, but for an end that may be the start of a secret.

        Returns it masked, and where it starts in the masked stream.
        """
        start, data = tail.news()
        data = data[: _before_announcement(data)]
        reached, masked_reached = self._reached[descriptor]
        masked, taken = masking.mask(data, self._secrets(), is_cut=start > reached, goes_on=True)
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
        if (stdout_start, stdout) != (outcome.offsets[0], outcome.stdout):
            exact = outcome.stdout if outcome.result is None else outcome.result
            outcome = outcome._replace(stdout=stdout, result=exact, is_masked=True)
        return outcome._replace(stderr=stderr, offsets=(stdout_start, stderr_start))

    def _whole(self, descriptor: int, start: int, data: bytes) -> tuple[int, bytes]:
        """Masked afresh, as a secret may have been announced after it was first printed."""
        if not data:
            return start, data
        known = self._secrets()
        masked, _ = masking.mask(data, known, is_cut=start > 0)
        reached, masked_reached = self._reached[descriptor]
        if start <= 0 or not reached:
            return start, masked
        # Whoever follows the stream must find its rest where the last news left off.
        rest = masking.mask(data[reached - start :], known)[0] if reached > start else masked
        end = masked_reached + max(0, start - reached) + len(rest)
        return max(1, end - len(masked)), masked


def _before_announcement(data: bytes) -> int:
    """Where a last line starts that may be announcing a secret; without one, the data's end."""
    start = data.rfind(b"\n") + 1
    line = data[start:].lstrip()[: len(ADD_MASK)]
    return start if line and ADD_MASK.startswith(line) else len(data)
