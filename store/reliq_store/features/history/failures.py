"""What is said of a failure: its error, and what differs from its job's last success."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from reliq_store.model import stderr as error_lines
from reliq_store.model.secrets import HIDDEN, SHORTEST
from reliq_store.model.times import roughly
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

COMPARED = ("host", "user", "folder", "commit", "script", "env-file", "PATH", "duration", "memory")
# No two runs measure the same, so one must be twice the other, and this much more.
_NOTABLE = {"duration": 1, "memory": 16 << 20}
_SHOWN_DIGITS = 10


class Change(NamedTuple):
    """A duration is in seconds, and memory in bytes. A script is a digest of its contents."""

    what: str
    before: Any
    now: Any

    def __str__(self) -> str:
        if self.what == "PATH":
            return _of_path(self.before.split(os.pathsep), self.now.split(os.pathsep))
        if self.what == "env-file":
            return "it has been written since"
        if self.what == "script" and self.before and self.now:
            return "it has other contents"  # It may be another file, as after a change of PATH.
        if self.what == "script":
            return "there was one, and now there is none" if self.before else "there was none"
        return f"was {self._show(self.before)}, now {self._show(self.now)}"

    def _show(self, value: Any) -> str:
        if value is None:
            return "none"
        if self.what == "commit":
            return str(value[:_SHOWN_DIGITS])
        if self.what == "memory":
            return f"{value / (1 << 20):,.0f} MiB"
        return roughly(value) if self.what == "duration" else str(value)


def _of_path(before: list[str], now: list[str]) -> str:
    lost, gained = (
        [folder or "." for folder in dict.fromkeys(these) if folder not in those]
        for these, those in ((before, now), (now, before))
    )
    parts = [
        f"{verb} {', '.join(each)}" for verb, each in (("lost", lost), ("gained", gained)) if each
    ]
    pairs = zip(dict.fromkeys(before), dict.fromkeys(now), strict=False)
    moves = (f"{new or '.'} now comes before {old or '.'}" for old, new in pairs if old != new)
    return "; ".join(parts) or next(moves, "it repeats other folders")


def since_success(view: Snapshot, job: str, facts: Mapping[str, Any]) -> list[Change]:
    """A fact that either of them lacks counts as the same."""
    stored = view.sql.value("SELECT last_success FROM reliq_jobs WHERE name = ?", (job,))
    before = json.loads(stored or "{}")
    both = (Change(w, before[w], facts[w]) for w in COMPARED if w in before and w in facts)
    return list(filter(_is_notable, both))


def _is_notable(change: Change) -> bool:
    if change.what in _NOTABLE:
        less, more = sorted(change[1:])
        return bool(more >= 2 * less and more - less >= _NOTABLE[change.what])
    return bool(change.before != change.now)


def from_json(stored: str | None) -> list[Change]:
    return list(map(Change._make, json.loads(stored or "[]")))


def error_in(stderr: bytes, argv: Sequence[str]) -> str | None:
    """Of output whose secrets are masked. An argument that it repeats may be one too."""
    lines = [line.strip() for argument in argv[1:] for line in argument.splitlines()]
    words = {each for line in lines for each in (line, line.partition("=")[2])}
    text = stderr.decode(errors="surrogateescape")
    # Before the line is chosen, as that cuts it, and the start of an argument would not be found.
    for word in sorted(words, key=len, reverse=True):
        if len(word) >= SHORTEST:
            text = text.replace(word, HIDDEN)
    return error_lines.error_of(text.encode(errors="surrogateescape")) or None
