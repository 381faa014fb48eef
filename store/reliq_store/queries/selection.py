"""Selecting messages. Results come in pages, each from a snapshot of its own."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from reliq_store.messages import history
from reliq_store.model import limits
from reliq_store.model.errors import NotFound
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.times import micros
from reliq_store.policy.retry import matches_any
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, batches

_PAGE = 500
_BODY_BYTES_AT_ONCE = 1 << 20
_BODIES_AT_ONCE = 200

CountedField = Literal["fault", "queue", "state"]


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


def _condition(view: Snapshot, selector: Selector) -> tuple[str, list[Any]]:
    """The part of the selector that SQL can test in the same way on every backend."""
    terms, parameters = ["TRUE"], list[Any]()

    def require(term: str, parameter: object) -> None:
        terms.append(term)
        parameters.append(parameter)

    # `|| ''` keeps the planner on the primary key: any other index means sorting for each page.
    if selector.queues:
        names = [queue.name for queue in view.all_queues()]
        require("queue || '' = ANY(?)", [n for n in names if _is_wanted(n, selector.queues)])
    if selector.states:
        require("state || '' = ANY(?)", list(selector.states))
    if selector.key is not None:
        require("key = ?", selector.key)
    if selector.since:
        require("coalesce(finished_at, created_at) >= ?", selector.since.resolve(view.now))
    if selector.older_than:
        require("coalesce(finished_at, created_at) <= ?", selector.older_than.resolve(view.now))
    if selector.without_callers:
        require("lane <> ?", CALLER_ROUTE)
    if selector.faults:
        terms.append("fault IS NOT NULL")
    if selector.headers:
        terms.append("headers IS NOT NULL")
    if selector.grep is not None:
        terms.append("attempts > 0")
    return " AND ".join(terms), parameters


def _is_wanted(name: str | None, patterns: Sequence[str]) -> bool:
    return not patterns or (name is not None and matches_any(name, patterns))


def _passes(view: Snapshot, selector: Selector, message: MessageRow) -> bool:
    if not _is_wanted(message.fault, selector.faults):
        return False
    if selector.headers and not set(selector.headers) <= message.header_values().items():
        return False
    grep = selector.grep
    return grep is None or grep.encode(errors="surrogateescape") in history.last_stderr(
        view, message
    )


def among(
    view: Snapshot, selector: Selector, ids: list[int], locking: str = ""
) -> list[MessageRow]:
    """Those of the ids that the selector matches just now."""
    condition, parameters = _condition(view, selector)
    found = view.messages(f"id = ANY(?) AND {condition} ORDER BY id {locking}", [ids, *parameters])
    return [message for message in found if _passes(view, selector, message)]


def _page(
    view: Snapshot, selector: Selector, after: int, size: int
) -> tuple[list[MessageRow], int]:
    """The next matches, and the id to go on after; 0 at the end."""
    condition, parameters = _condition(view, selector)
    found = view.messages(f"id > ? AND {condition} ORDER BY id LIMIT ?", [after, *parameters, size])
    passed = [message for message in found if _passes(view, selector, message)]
    return passed, found[-1].id if len(found) == size else 0


def pages(database: Database, selector: Selector, size: int = _PAGE) -> Iterator[list[MessageRow]]:
    """Every match, by id. No snapshot is held between pages, so a slow reader blocks nobody."""
    if selector.ids:
        for ids in batches(sorted(set(selector.ids))):
            if found := database.read(among, selector, ids):
                yield found
        return
    after = -1
    while after:
        found, after = database.read(_page, selector, after, size)
        if found:
            yield found


def with_bodies(
    database: Database, messages: Iterable[MessageRow], largest: int
) -> Iterator[tuple[MessageRow, bytes]]:
    """Each with its body, which is left empty if it is larger than `largest`."""
    for group in _body_groups(messages, largest):
        wanted = [message.id for message in group if 0 < message.size <= largest]
        bodies = database.read(Snapshot.bodies, wanted) if wanted else {}
        pruned = set(wanted) - bodies.keys()  # since their page was read
        yield from ((each, bodies.get(each.id, b"")) for each in group if each.id not in pruned)


def _body_groups(messages: Iterable[MessageRow], largest: int) -> Iterator[list[MessageRow]]:
    group: list[MessageRow] = []
    size = 0
    for message in messages:
        group.append(message)
        size += message.size if message.size <= largest else 0
        if size >= _BODY_BYTES_AT_ONCE or len(group) == _BODIES_AT_ONCE:
            yield group
            group, size = [], 0
    yield group


def require_all(view: Snapshot, ids: Sequence[int]) -> None:
    for batch in batches(ids):
        rows = view.sql.rows("SELECT id FROM reliq_messages WHERE id = ANY(?)", (batch,))
        if missing := sorted(set(batch) - {found for (found,) in rows}):
            raise NotFound(
                f"there is no message {missing[0]}", remedy="reliq list shows what there is"
            )


def count_by(database: Database, selector: Selector, column: CountedField) -> Counter[str | None]:
    """How many match, for each value of `fault`, `queue` or `state`."""
    if selector.ids or selector.headers or selector.grep is not None:
        every_page = pages(database, selector, limits.BATCH)
        return Counter(getattr(message, column) for page in every_page for message in page)
    return database.read(_count_in_sql, selector, column)


def _count_in_sql(view: Snapshot, selector: Selector, column: CountedField) -> Counter[str | None]:
    condition, parameters = _condition(view, selector)
    query = f"SELECT {column}, fault, count(*) FROM reliq_messages WHERE {condition} GROUP BY 1, 2"
    counts = Counter[str | None]()
    for value, fault, count in view.sql.rows(query, parameters):
        if _is_wanted(fault, selector.faults):
            counts[value] += count
    return counts
