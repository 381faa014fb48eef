"""A case is a step, an item or a command, with how it has fared in one call."""

from collections.abc import Sequence
from typing import Literal

from reliq_store.tuples import NamedTuple

Kind = Literal["step", "item", "command"]
Result = Literal["passed", "flaky", "failed", "skipped"]

_MOST_FAILURES = 20


class Failure(NamedTuple):
    fault: str
    error: str = ""  # the line that tells the cause
    output: str = ""  # the last lines

    @property
    def message(self) -> str:
        return ": ".join(filter(None, [self.fault, self.error]))


class Case(NamedTuple):
    """Its text has had its secrets masked."""

    kind: Kind
    key: str  # the same on each attempt of the script around it
    name: str
    attempts: int = 0
    seconds: float = 0
    failures: Sequence[Failure] = ()  # the latest ones
    has_failed: bool = False  # in the end
    why_skipped: str = "already done"

    @property
    def result(self) -> Result:
        if self.has_failed:
            return "failed"
        return "flaky" if self.failures else "passed" if self.attempts else "skipped"

    def after(self, seconds: float, failure: Failure | None, attempts: int = 1) -> "Case":
        failures = [failure] if failure else []
        return self.then(Case(*self[:3], attempts, seconds, failures, bool(failure)))

    def then(self, later: "Case") -> "Case":
        """A step that passed is no less passed for being skipped on the script's next attempt."""
        if later.result == "skipped":
            return self
        return later._replace(
            name=self.name,
            attempts=self.attempts + later.attempts,
            seconds=self.seconds + later.seconds,
            failures=[*self.failures, *later.failures][-_MOST_FAILURES:],
        )
