"""Selecting messages. Results come in pages, each from a snapshot of its own."""

import glob
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from reliq_store.model import limits
from reliq_store.model.errors import no_such_message
from reliq_store.model.rows import BODY, CALLER_ROUTE, MessageRow
from reliq_store.model.selectors import Selector
from reliq_store.model.states import STATES
from reliq_store.model.stderr import masked
from reliq_store.model.text import storable
from reliq_store.policy.retry import matches_any
from reliq_store.queue import history
from reliq_store.queue.removal import portions
from reliq_store.reports import errors
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, batches

_PAGE = 500
_BODY_BYTES_AT_ONCE = 1 << 20
_ROW_BYTES = _BODY_BYTES_AT_ONCE // 200  # the least that a message counts for
# No index of a state is in order of id. Up to this many ids are read from them and sorted; with
# more, a scan in order of id finds each page soon enough.
_FEW = 20_000
_CONTAINS = {"sqlite": "instr(body, ?) > 0", "postgres": "position(? in body) > 0"}

CountedField = Literal["fault", "queue", "state"]


def _queue_names(view: Snapshot, selector: Selector) -> list[str]:
    return [queue.name for queue in view.all_queues() if is_wanted(queue.name, selector.queues)]


def indexed(view: Snapshot, selector: Selector) -> Iterator[tuple[str, list[Any]]]:
    """Conditions that each go by one partial index, and between them hold every match once."""
    names = _queue_names(view, selector)
    names_faults = selector.faults and all(glob.escape(f) == f for f in selector.faults)
    for state in dict.fromkeys(selector.states or STATES):
        term = f"state = '{state}' AND queue = ANY(?)"
        if state == "ready":
            yield from ((f"{term} AND blocked = {blocked}", [names]) for blocked in (0, 1))
        elif state == "running":
            yield "state = 'running' AND queue || '' = ANY(?)", [names]
        elif state == "dead" and names_faults:
            yield f"{term} AND fault = ANY(?)", [names, list(map(storable, selector.faults))]
        else:
            yield term, [names]


def _relatives(selector: Selector) -> Iterator[tuple[str, int]]:
    """Queries for the ids of a message's parents, or of its children."""
    if selector.parent_of is not None:
        yield (
            "SELECT parent_id FROM reliq_waits WHERE message_id = ? AND step = 0",
            selector.parent_of,
        )
    if selector.child_of is not None:
        yield (
            "SELECT message_id FROM reliq_waits WHERE parent_id = ? AND step = 0",
            selector.child_of,
        )


def few_candidates(view: Snapshot, selector: Selector) -> list[int] | None:
    """Ids that include every match, or None if the indexes don't narrow them enough."""
    if selector.ids:
        return list(selector.ids)
    for query, relative in _relatives(selector):
        require_all(view, [relative])
        return [found for (found,) in view.sql.rows(query, (relative,))]
    if not (selector.states or selector.queues):
        return None
    ids: list[int] = []
    for term, parameters in indexed(view, selector):
        query = f"SELECT id FROM reliq_messages WHERE {term} LIMIT ?"
        ids += [found for (found,) in view.sql.rows(query, [*parameters, _FEW + 1 - len(ids)])]
        if len(ids) > _FEW:
            return None
    return ids


def sql_condition(view: Snapshot, selector: Selector) -> tuple[str, list[Any]]:
    """The part of the selector that SQL can test in the same way on every backend."""
    terms, parameters = ["TRUE"], list[Any]()

    def require(term: str, parameter: object) -> None:
        terms.append(term)
        parameters.append(parameter)

    # `|| ''` keeps the planner on the primary key: any other index means sorting for each page.
    if selector.queues:
        require("queue || '' = ANY(?)", _queue_names(view, selector))
    if selector.states:
        require("state || '' = ANY(?)", list(selector.states))
    if selector.key is not None:
        require("key = ?", selector.key)
    if selector.since:
        require("coalesce(finished_at, created_at) >= ?", selector.since.resolve(view.now))
    if selector.older_than:
        require("coalesce(finished_at, created_at) <= ?", selector.older_than.resolve(view.now))
    for query, relative in _relatives(selector):
        require(f"EXISTS ({query} AND {query.split()[1]} = reliq_messages.id)", relative)
    if selector.without_callers:
        require("route <> ?", CALLER_ROUTE)
    if selector.body_grep:
        text = selector.body_grep.encode(errors="surrogateescape")
        require(_CONTAINS[view.sql.kind].replace("body", BODY), text)
    if selector.faults or selector.error is not None:
        terms.append("fault IS NOT NULL")
    if selector.headers:
        terms.append("headers IS NOT NULL")
    if selector.grep is not None:
        terms.append("attempts > 0")
    return " AND ".join(terms), parameters


def is_wanted(name: str | None, patterns: Sequence[str]) -> bool:
    return not patterns or (name is not None and matches_any(name, patterns))


def _passes(view: Snapshot, selector: Selector, message: MessageRow) -> bool:
    if not is_wanted(message.fault, selector.faults):
        return False
    if selector.headers and not set(selector.headers) <= message.header_values().items():
        return False
    grep = selector.grep
    return grep is None or grep.encode(errors="surrogateescape") in history.last_stderr(
        view, message
    )


def _passing(view: Snapshot, selector: Selector, found: list[MessageRow]) -> list[MessageRow]:
    """Applies the part of the selector that SQL can't."""
    passed = [message for message in found if _passes(view, selector, message)]
    if selector.error is None:
        return passed
    wanted = (selector.error, masked(selector.error))
    error_of = errors.of_messages(view, [message.id for message in passed])
    return [message for message in passed if error_of[message.id] in wanted]


def among(
    view: Snapshot, selector: Selector, ids: list[int], locking: str = ""
) -> list[MessageRow]:
    """Those of the ids that the selector matches just now."""
    condition, parameters = sql_condition(view, selector)
    found = view.messages(f"id = ANY(?) AND {condition} ORDER BY id {locking}", [ids, *parameters])
    return _passing(view, selector, found)


def _page(
    view: Snapshot, selector: Selector, after: int, size: int
) -> tuple[list[MessageRow], int]:
    """The next matches, and the id to go on after; 0 at the end."""
    condition, parameters = sql_condition(view, selector)
    found = view.messages(f"id > ? AND {condition} ORDER BY id LIMIT ?", [after, *parameters, size])
    return _passing(view, selector, found), found[-1].id if len(found) == size else 0


def pages(database: Database, selector: Selector, size: int = _PAGE) -> Iterator[list[MessageRow]]:
    """Every match, by id. No snapshot is held between pages, so a slow reader blocks nobody."""
    candidates = database.read(few_candidates, selector)
    if candidates is not None:
        for ids in batches(sorted(set(candidates))):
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
    sized = ((m, max(m.size if m.size <= largest else 0, _ROW_BYTES)) for m in messages)
    for group in portions(sized, _BODY_BYTES_AT_ONCE):
        wanted = [message.id for message in group if 0 < message.size <= largest]
        bodies = database.read(Snapshot.bodies, wanted) if wanted else {}
        pruned = set(wanted) - bodies.keys()  # since their page was read
        yield from ((each, bodies.get(each.id, b"")) for each in group if each.id not in pruned)


def require_all(view: Snapshot, ids: Sequence[int]) -> None:
    for batch in batches(ids):
        rows = view.sql.rows("SELECT id FROM reliq_messages WHERE id = ANY(?)", (batch,))
        if missing := sorted(set(batch) - {found for (found,) in rows}):
            raise no_such_message(missing[0])


def _needs_rows(selector: Selector) -> bool:
    """Whether it takes more than SQL and a message's fault to apply it."""
    searches_stderr = selector.grep is not None or selector.error is not None
    return bool(selector.ids or selector.headers) or any(_relatives(selector)) or searches_stderr


def count_by(database: Database, selector: Selector, column: CountedField) -> Counter[str | None]:
    """How many match, for each value of `fault`, `queue` or `state`."""
    if _needs_rows(selector):
        every_page = pages(database, selector, limits.BATCH)
        return Counter(getattr(message, column) for page in every_page for message in page)
    return database.read(count_in_sql, selector, column)


def count_in_sql(view: Snapshot, selector: Selector, column: CountedField) -> Counter[str | None]:
    """For a selector without ids, headers, `grep` or `error`."""
    is_narrowed = selector.states or selector.queues
    rest, more = sql_condition(view, selector._replace(states=(), queues=()))
    grouped = f"{column}, fault" if selector.faults else column
    counts = Counter[str | None]()
    for term, parameters in indexed(view, selector) if is_narrowed else [("TRUE", [])]:
        query = f"SELECT count(*), {grouped} FROM reliq_messages WHERE {term} AND {rest}"
        for count, value, *fault in view.sql.rows(f"{query} GROUP BY {grouped}", parameters + more):
            if not fault or is_wanted(fault[0], selector.faults):
                counts[value] += count
    return counts


def count_errors(database: Database, selector: Selector) -> Iterator[errors.ErrorCount]:
    """How many match, for each fault and error. The commonest comes first."""

    def failures() -> Iterator[tuple[str | None, str, int]]:
        for page in _faults(database, selector):
            error_of = database.read(errors.of_messages, [n for n, fault in page if fault])
            yield from ((fault, error_of.get(n, ""), n) for n, fault in page)

    return errors.ranked(failures())


def _faults(database: Database, selector: Selector) -> Iterator[list[tuple[int, str | None]]]:
    """Pages of each match's id and fault. Whole rows would take twice as long."""

    def after(view: Snapshot, last: int) -> list[tuple[int, str | None]]:
        condition, parameters = sql_condition(view, selector)
        query = f"SELECT id, fault FROM reliq_messages WHERE id > ? AND {condition} ORDER BY id"
        return view.sql.rows(f"{query} LIMIT {limits.BATCH}", [last, *parameters])

    if _needs_rows(selector) or database.read(few_candidates, selector) is not None:
        yield from ([(m.id, m.fault) for m in page] for page in pages(database, selector))
        return
    last = 0
    while page := database.read(after, last):
        yield [(n, fault) for n, fault in page if is_wanted(fault, selector.faults)]
        last = page[-1][0]
