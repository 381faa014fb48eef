"""What a call of a step asks of the store, and what it is told."""

from _blake2 import blake2b
from functools import cache

from reliq_store import lazy
from reliq_store.features.steps.model import StepKind, StepRow
from reliq_store.model.fingerprints import Fingerprint, Reading
from reliq_store.model.rows import StoredCommand, pid_space
from reliq_store.queue.receipts import Target
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.steps import additions as added

IN_BATCH = "+"  # marks, among the items of a `Place`, a batch whose items are remembered singly
OWN_BATCH = "*"  # marks one whose steps are its first item's, and no enclosing script's


class Place(NamedTuple):
    """Where in a script a call is made."""

    attempt: Target
    parent: int = 0  # the position of the step that it is inside, and the token of that run
    parent_token: int = 0
    # Inside unnamed calls: the items of each `map`, and each `retry` as CALL.ATTEMPT.
    items: str = ""
    retries: str = ""

    @property
    def is_nested(self) -> bool:
        return bool(self.parent or self.items or self.retries)

    def inside(self, step: StepRow) -> "Place":
        return Place(self.attempt, step.position, step.token)

    @property
    def token(self) -> int:
        return self.parent_token or self.attempt.token or 0


class StepRequest(NamedTuple):
    place: Place
    label: str
    kind: StepKind = "step"
    work: Fingerprint = Fingerprint("")  # Its stdin is None until it has been read.
    any_arguments: bool = False
    assume_same: bool = False
    at_most_once: bool = False
    has_at_most_once_items: bool = False  # It is a `map`, which may go on but not start over.
    undo: StoredCommand | None = None
    has_lost_result: bool = False  # what it creates is gone
    needs_output: bool = False  # so that a success whose stdout was cut won't do

    @property
    def key(self) -> str:
        """The items of a `map` run in any order, so each counts its own occurrences."""
        return f"{self.place.items} {self.label}" if self.place.items else self.label

    @property
    def is_guarded(self) -> bool:
        """Something that it starts must not start twice."""
        return self.at_most_once or self.has_at_most_once_items

    @property
    def may_be_lost(self) -> bool:
        """Whether the next attempt would do the same if its start, or its skip, left no trace."""
        return self.kind == "step" and not (self.at_most_once or self.undo or self.has_lost_result)


class Reached(NamedTuple):
    step: StepRow
    stdout: bytes | None = None  # of a step that is behind the script; None: run it
    remark: str | None = None  # on what has changed since it last ran
    # It is neither passed nor started: read this much of stdin, and ask again.
    to_compare: Reading | None = None
    additions: "added.Additions | None" = None  # of one that is behind the script


@cache
def this_process(pid: int) -> str:
    return f"{pid} {pid_space()}"


def new_nonce(*facts: object) -> int:
    """Not random, so that a step whose start a power cut has lost gets the same uid again."""
    text = " ".join(map(str, facts)).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(text, digest_size=8).digest()) >> 1
