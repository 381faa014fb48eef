"""What makes one piece of work the same as another, for a step, a name and an item of a map.

A fingerprint has digests, and never the values of variables or the contents of stdin or files.
"""

import json
from _blake2 import blake2b  # hashlib takes longer to import than a skipped step may.
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from reliq_store.model.text import quoted, to_json
from reliq_store.tuples import NamedTuple

Fact = Literal[
    "arguments", "env", "folder", "inputs", "stdin", "script", "file", "number", "columns"
]
# Against an earlier success: a change in these is refused, and one in those runs the work again.
OTHER_WORK: tuple[Fact, ...] = ("arguments", "env", "folder")
NEW_INPUT: tuple[Fact, ...] = ("inputs", "stdin")
_UNKNOWN = "unknown"  # in place of a digest


def new_digest(data: bytes = b"") -> blake2b:
    return blake2b(data, digest_size=16)


def digest(data: bytes) -> str:
    return new_digest(data).hexdigest()


def of_arguments(arguments: Iterable[bytes]) -> str:
    """One for each, so that a difference has a position."""
    return " ".join(blake2b(each, digest_size=8).hexdigest() for each in arguments)


class Reading(NamedTuple):
    """What a command took of its stdin."""

    size: int = 0
    to_end: bool = False
    digest: str = new_digest().hexdigest()


class Script(NamedTuple):
    path: str
    digest: str


class FileState(NamedTuple):
    path: str
    size: int
    modified_at: int  # In nanoseconds, a reader of an export could round it.


class Fingerprint(NamedTuple):
    """A fact that is None on either side counts as unchanged."""

    arguments: str | None = None
    env: dict[str, str] | None = None  # by name
    host: str | None = None
    folder: str | None = None
    subfolder: str | None = None  # a step's folder as its script names it, if it is inside that
    inputs: dict[str, str] | None = None  # by path, or by pattern if that has too many
    stdin: Reading | None = None
    script: Script | None = None
    files: list[FileState] | None = None  # that an item names
    columns: list[str] | None = None  # of the table that a map reads, sorted
    number: int | None = None  # an item's, if its command is given that

    @classmethod
    def from_json(cls, stored: str | None) -> "Fingerprint":
        facts = json.loads(stored or "{}")
        for name, kind in ("stdin", Reading), ("script", Script):
            if name in facts:
                facts[name] = kind(*facts[name])
        if "files" in facts:
            facts["files"] = [FileState(*file) for file in facts["files"]]
        return cls(**facts)

    def to_json(self) -> str:
        return to_json({name: fact for name, fact in self._asdict().items() if fact is not None})

    def with_unknown_inputs(self) -> "Fingerprint":
        """For work that may have run on other contents than these, so that none will match."""
        return self._replace(inputs=self.inputs and dict.fromkeys(self.inputs, _UNKNOWN))

    def changes_since(self, before: "Fingerprint", *, assume_same: bool = False) -> "Changes":
        """`assume_same` passes over the folder, and an item's files and number."""
        changes = Changes(_differences(before, self))
        if assume_same:
            for fact in "folder", "file", "number":
                changes.pop(fact, None)
        return changes


class Changes(dict[Fact, str]):
    """Each fact that differs, with a clause that says how."""

    def among(self, *facts: Fact) -> str | None:
        return " and ".join(self[fact] for fact in facts if fact in self) or None


def _differences(before: Fingerprint, now: Fingerprint) -> Iterator[tuple[Fact, str]]:
    is_same_host = before.host == now.host
    if None not in (before.arguments, now.arguments) and before.arguments != now.arguments:
        old, new = str(before.arguments).split(), str(now.arguments).split()
        differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
        position = next(differing, min(len(old), len(new)))
        yield "arguments", f"it has other arguments (number {position} differs)"
    if before.env is not None and now.env is not None and before.env != now.env:
        yield "env", f"--env {_differing(before.env, now.env)[0]} has changed"
    if before.folder and now.folder and before.folder != now.folder:
        is_relative = before.subfolder and now.subfolder
        if before.subfolder != now.subfolder if is_relative else is_same_host:
            yield "folder", "it ran in another folder"
    if before.inputs is not None and now.inputs and before.inputs != now.inputs:
        yield "inputs", _input_change(before.inputs, now.inputs)
    if before.stdin and now.stdin and before.stdin != now.stdin:
        yield "stdin", "its stdin has changed"
    if before.script and now.script and before.script.digest != now.script.digest:
        yield "script", f"its script {quoted(now.script.path)} has changed"
    if before.columns and now.columns and before.columns != now.columns:
        name = min(set(before.columns) ^ set(now.columns))
        yield "columns", f"the column {quoted(name)} is {'new' if name in now.columns else 'gone'}"
    if before.number and now.number and before.number != now.number:
        yield "number", f"its {{#}} was {before.number:,} and is now {now.number:,}"
    earlier = {file.path: file for file in before.files or ()}
    for file in now.files or ():
        then = earlier.get(file.path, file)
        if then.size != file.size or (is_same_host and then.modified_at != file.modified_at):
            yield "file", f"its file {quoted(file.path)} has changed"


def _differing(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*before, *now} if before.get(name) != now.get(name))


def _input_change(before: Mapping[str, str], now: Mapping[str, str]) -> str:
    path, *others = _differing(before, now)
    how = "is new" if path not in before else "has changed" if path in now else "is gone"
    how = "may have changed while it ran" if before.get(path) == _UNKNOWN else how
    return f"its input {quoted(path)} {how}" + (f" (and {len(others):,} more)" if others else "")
