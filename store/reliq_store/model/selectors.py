"""The keywords that select messages, in the library and on the command line alike."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple, TypedDict

from reliq_store.model.dates import parse_time, to_datetime
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted
from reliq_store.model.times import parse_duration

Names = str | Iterable[str]  # one, or any of several
Since = datetime | timedelta | float | str  # a time, or a duration before now


class Conditions(TypedDict, total=False):
    """A message must meet each that is given. None is the same as leaving it out."""

    state: Names | None
    fault: Names | None  # globs
    headers: Mapping[str, str] | Iterable[tuple[str, str]] | None
    key: str | None
    grep: str | None  # in its last stderr
    error: str | None  # the last line of that, with numbers and ids masked
    body_grep: str | None
    parent_of: int | None
    child_of: int | None
    since: Since | None
    older_than: Since | None


class Selection(Conditions, total=False):
    queue: Names | None  # globs


def parse_since(value: object) -> datetime | float:
    """A time, or else seconds before now."""
    is_time = isinstance(value, datetime) or (isinstance(value, str) and "-" in value)
    try:
        return to_datetime(parse_time(value)) if is_time else parse_duration(value)
    except InvalidInput:
        raise InvalidInput(
            f"{quoted(value)} is not a duration of up to 100 years or a time",
            remedy="write 2h or 2030-01-31T09:00",
        ) from None


class Batch(NamedTuple):
    """What one commit of a change to many messages did."""

    changed: list[int]
    skipped: list[tuple[int, str]]  # each with the reason
