"""Which messages are meant, said and checked alike in the library and on the command line."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TypedDict

from reliq_store.model.dates import parse_time, to_datetime
from reliq_store.model.errors import InvalidInput
from reliq_store.model.states import STATES
from reliq_store.model.text import check_label, one_of, parse_id, quoted
from reliq_store.model.times import micros, parse_duration
from reliq_store.tuples import NamedTuple

_LONGEST_GLOB = 1000  # fnmatch reads to the end again for each `[` that is left open.

Names = str | Iterable[str]  # one, or any of several
Since = datetime | timedelta | float | str  # a time, or a duration before now


class Conditions(TypedDict, total=False):
    """A message must meet each that is given. None is the same as leaving it out."""

    state: Names | None
    fault: Names | None  # globs
    headers: Mapping[str, str] | Iterable[tuple[str, str]] | None
    key: str | None
    grep: str | None  # in its last stderr
    error: str | None  # the line of that which tells the cause, with numbers and ids masked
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


class Moment(NamedTuple):
    """A time, or a span before now."""

    at: int | None = None
    ago: float = 0

    def resolve(self, now: int) -> int:
        return now - micros(self.ago) if self.at is None else self.at


class Selector(NamedTuple):
    """A message must meet every field that is given, and any one item of each but `headers`."""

    ids: Sequence[int] = ()
    queues: Sequence[str] = ()  # globs
    states: Sequence[str] = ()
    faults: Sequence[str] = ()  # globs
    headers: Sequence[tuple[str, str]] = ()
    key: str | None = None
    grep: str | None = None
    since: Moment | None = None
    older_than: Moment | None = None
    without_callers: bool = False  # leaves out the messages of `retry` and `map`
    error: str | None = None
    body_grep: str | None = None
    parent_of: int | None = None
    child_of: int | None = None


def to_selector(ids: Iterable[int], given: Selection) -> Selector:
    for name in sorted(given.keys() - Selection.__optional_keys__):
        known = ", ".join(sorted(Selection.__optional_keys__))
        raise InvalidInput(f"there is no selector {quoted(name)}", remedy=f"use {known}")
    key = given.get("key")
    parent_of, child_of = given.get("parent_of"), given.get("child_of")
    return Selector(
        parent_of=None if parent_of is None else to_id(parent_of),
        child_of=None if child_of is None else to_id(child_of),
        ids=tuple(map(to_id, ids)),
        queues=to_names(given.get("queue"), "queue"),
        states=tuple(map(one_of(*STATES), to_names(given.get("state"), "state"))),
        faults=to_names(given.get("fault"), "fault"),
        headers=_to_pairs(given.get("headers")),
        key=None if key is None else check_label(key, "key"),
        grep=_to_text(given.get("grep"), "grep"),
        error=_to_text(given.get("error"), "error"),
        body_grep=_to_text(given.get("body_grep"), "body_grep"),
        since=to_moment(given.get("since")),
        older_than=to_moment(given.get("older_than")),
    )


def to_choice(ids: Iterable[int], given: Selection, *, all: bool) -> Selector:
    """Ids from a list that happens to be empty must not be taken for the whole store."""
    selector = to_selector(ids, given)
    if selector == Selector() and not all:
        raise InvalidInput("say which messages: give ids, a selector, or all=True")
    return selector


def to_id(message_id: int) -> int:
    return parse_id(str(message_id))


def to_names(given: object, what: str) -> tuple[str, ...]:
    """An empty list is refused, as taking it for "any" could select far more than was meant."""
    if given is None:
        return ()
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not names or not all(isinstance(name, str) for name in names):
        raise InvalidInput(f"{what} must be text, or a list of texts that is not empty")
    if any(len(str(name)) > _LONGEST_GLOB for name in names):
        raise InvalidInput(f"{what} is longer than {_LONGEST_GLOB:,} characters")
    return tuple(check_filled(str(name), what) for name in names)


def check_filled(text: str, what: str = "it") -> str:
    """An empty selector is most likely an unset variable, and could match every message."""
    if not text:
        raise InvalidInput(f"{what} is empty", remedy="is a variable unset?")
    return text


def _to_text(given: object, what: str) -> str | None:
    if not isinstance(given, str | None):
        raise InvalidInput(f"{what} must be text")
    return None if given is None else check_filled(given, what)


def to_moment(given: object) -> Moment | None:
    if given is None:
        return None
    since = parse_since(given)
    return Moment(at=parse_time(since)) if isinstance(since, datetime) else Moment(ago=since)


def _to_pairs(given: object) -> tuple[tuple[str, str], ...]:
    if given is None:
        return ()
    items = given.items() if isinstance(given, Mapping) else given
    pairs = []
    for item in items if isinstance(items, Iterable) else [items]:
        match item:
            case (str(name), str(value)):
                pairs.append((name, value))
            case _:
                raise InvalidInput("headers must be a mapping of names to text")
    if not pairs:
        raise InvalidInput("headers is empty", remedy="give at least one, or None")
    return tuple(pairs)
