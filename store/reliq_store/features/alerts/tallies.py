"""Deaths, counted by error."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from reliq_store.features.alerts import wording
from reliq_store.features.alerts.wording import Output
from reliq_store.model.rows import MessageRow
from reliq_store.model.stderr import error_of, last_lines
from reliq_store.model.text import storable, to_json
from reliq_store.queue import history
from reliq_store.storage.unit_of_work import Snapshot

# Past this many, deaths are only counted: finding their errors would slow a worker down.
MOST_READ = 2000
_MOST_KINDS = 50
_SHOWN_KINDS = 5
_KEPT_LINES = 10
_error_of = lru_cache(maxsize=16)(error_of)


@dataclass
class Tally:
    """It keeps what a notice quotes, as the messages may be replayed or deleted before then."""

    count: int = 0
    kinds: dict[str, int] = field(default_factory=dict)  # by fault and error
    host: str = ""  # of the latest to be read, as is the rest
    stderr: str = ""

    @classmethod
    def from_json(cls, stored: str | None) -> Self:
        return cls(**json.loads(stored or "{}"))

    def to_json(self) -> str:
        return to_json(vars(self))

    def add(self, view: Snapshot, dead: Sequence[MessageRow]) -> None:
        for message in dead[: max(0, MOST_READ - self.count)]:
            stderr = history.last_stderr(view, message)
            error = _error_of(stderr) if message.attempts else message.reason
            kind = f"{message.fault} {error or ''}".rstrip()
            if kind in self.kinds or len(self.kinds) < _MOST_KINDS:
                self.kinds[kind] = self.kinds.get(kind, 0) + 1
            self.host = wording.host_of(message)
            self.stderr = storable("\n".join(last_lines(stderr, _KEPT_LINES)))
        self.count += len(dead)

    def facts(self) -> Iterator[tuple[str, str]]:
        commonest = Counter(self.kinds).most_common(_SHOWN_KINDS)
        yield from ((f"{count:,}", kind) for kind, count in commonest)
        if rest := self.count - sum(count for _, count in commonest):
            yield f"{rest:,}", "others" if self.count <= MOST_READ else "others, or not read"
        yield "Host", self.host

    def output(self) -> Output:
        return Output(self.stderr.encode())
