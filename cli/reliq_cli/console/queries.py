"""Selectors as they are written in a URL, and in a command."""

import shlex
from collections.abc import Iterable, Iterator
from typing import Self, cast
from urllib.parse import parse_qsl, urlencode

from reliq_cli.arguments.options import parse_pair
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import Selection, Selector, to_selector
from reliq_store.model.text import parse_id, parse_integer, quoted
from reliq_store.tuples import NamedTuple

# Each is named as its flag is, and has a label and a hint.
FILTERS = {
    "queue": ("Queue", "name or glob"),
    "state": ("State", ""),
    "fault": ("Fault", "such as http:5*"),
    "error": ("Error", "a whole line"),
    "grep": ("In stderr", "text"),
    "body-grep": ("In body", "text"),
    "key": ("Key", ""),
    "header": ("Header", "name=value"),
    "since": ("Since", "2h, or a time"),
    "older-than": ("Older than", "7d, or a time"),
    "parent-of": ("Parent of", "id"),
    "child-of": ("Child of", "id"),
}
_MOST_FIELDS = 100


class Query(NamedTuple):
    """The fields of a URL or a form. An empty one counts as left out."""

    pairs: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, text: bytes) -> Self:
        try:
            decoded = text.decode(errors="surrogateescape")
            found = parse_qsl(decoded, errors="surrogateescape", max_num_fields=_MOST_FIELDS)
        except ValueError:
            raise InvalidInput(f"there are more than {_MOST_FIELDS} fields") from None
        return cls(tuple(found))

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.pairs if key == name]

    def get(self, name: str) -> str | None:
        return next(reversed(self.all(name)), None)

    def require(self, name: str) -> str:
        if (value := self.get(name)) is None:
            raise InvalidInput(f"the {name} is missing")
        return value

    def number(self, name: str) -> int | None:
        value = self.get(name)
        return None if value is None else parse_integer(value, 1, limits.LARGEST_ID)

    def only(self, names: Iterable[str]) -> "Query":
        return Query(tuple(pair for pair in self.pairs if pair[0] in names))

    def but(self, **changes: object) -> "Query":
        """None removes a field."""
        new = {name.replace("_", "-"): value for name, value in changes.items()}
        kept = [pair for pair in self.pairs if pair[0] not in new]
        return Query((*kept, *((k, str(v)) for k, v in new.items() if v is not None)))

    def at(self, path: str) -> str:
        return f"{path}?{urlencode(self.pairs, errors='surrogateescape')}" if self.pairs else path

    def refuse_others(self, *known: str) -> None:
        """A misspelt filter would select more than was meant."""
        for name, _ in self.pairs:
            if name not in known:
                remedy = f"use {', '.join(known)}"
                raise InvalidInput(f"there is no filter {quoted(name)}", remedy=remedy)

    def selector(self) -> Selector:
        given = {
            "queue": self.all("queue") or None,
            "state": [state for text in self.all("state") for state in text.split(",")] or None,
            "fault": self.all("fault") or None,
            "headers": list(map(parse_pair, self.all("header"))) or None,
            **{
                name.replace("-", "_"): self.get(name)
                for name in FILTERS
                if name not in ("queue", "state", "fault", "header")
            },
        }
        return to_selector(map(parse_id, self.all("id")), cast(Selection, given))

    def words(self) -> str:
        """The same selection, as a command takes it."""
        return " ".join([*map(shlex.quote, self.all("id")), *self._flags()])

    def _flags(self) -> Iterator[str]:
        return (flag(name, value) for name, value in self.pairs if name in FILTERS)


def flag(name: str, value: str) -> str:
    return f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
