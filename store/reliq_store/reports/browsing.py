"""A page of a selection, newest first, at a cost that does not grow with the store."""

import time
import zlib
from collections import Counter
from collections.abc import Iterator

from reliq_store.model import limits
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Selector
from reliq_store.model.states import CANCELLED, DONE, STATES, State
from reliq_store.model.stderr import masked
from reliq_store.reports import errors, selection, steps
from reliq_store.reports.listing import Listed
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, batches
from reliq_store.tuples import NamedTuple, many

_IDS_AT_ONCE = 50_000  # No statement looks at more, however few of them match.
_SHOWN_BODY_BYTES = 4096
_IN_STDERR = {"sqlite": "instr(stderr, ?) > 0", "postgres": "position(? in stderr) > 0"}


class Match(NamedTuple):
    id: int
    state: State
    fault: str | None
    queue: str
    attempts: int
    queued_at: int
    error: str | None  # if the selector needed it, as it is slow to work out


class ErrorGroup(NamedTuple):
    fault: str
    error: str
    messages: int


class Survey(NamedTuple):
    """The newest matches."""

    matches: list[Match]
    stopped_at: int | None  # the lowest id that was searched, unless all were


def version(message: Match | MessageRow) -> int:
    """It differs once the message has run, been moved, or been acted on."""
    facts = (message.state, message.queue, message.attempts, message.queued_at)
    return zlib.crc32(ascii(facts).encode())


def survey(
    database: Database,
    selector: Selector,
    most: int,
    before: int | None = None,
    seconds: float | None = None,
) -> Survey:
    """Of the ids below `before`. It stops when it has enough, or has searched for this long."""
    found: list[Match] = []
    began = time.monotonic()
    for matches, lowest in _newest_first(database, selector, before or limits.LARGEST_ID):
        found += matches
        if len(found) > most:
            return Survey(found[:most], found[most - 1].id)
        if lowest and seconds is not None and time.monotonic() - began > seconds:
            return Survey(found, lowest)
    return Survey(found, None)


def _newest_first(
    database: Database, selector: Selector, before: int
) -> Iterator[tuple[list[Match], int]]:
    """Runs of matches, each with the lowest id that was searched; 0 if none is left."""
    candidates = database.read(selection.few_candidates, selector)
    if candidates is None:
        while before:
            matches, before = database.read(_below, selector, before)
            yield matches, before
        return
    ordered = sorted({n for n in candidates if n < before}, reverse=True)
    for ids in batches(ordered):
        yield database.read(among, selector, ids), 0 if ids[-1] == ordered[-1] else ids[-1]


def among(view: Snapshot, selector: Selector, ids: list[int]) -> list[Match]:
    return _passing(view, selector, _select(view, selector, "id = ANY(?)", [ids]))


def _below(view: Snapshot, selector: Selector, before: int) -> tuple[list[Match], int]:
    query = "SELECT id FROM reliq_messages WHERE id < ? ORDER BY id DESC LIMIT 1"
    highest = view.sql.value(query, (before,)) or 0
    lowest = max(0, highest - _IDS_AT_ONCE)
    found = _select(view, selector, "id BETWEEN ? AND ?", [lowest, highest])
    if len(found) == limits.BATCH:
        lowest = found[-1].id
    return _passing(view, selector, found), lowest if view.sql.value(query, (lowest,)) else 0


def _select(view: Snapshot, selector: Selector, where: str, values: list[object]) -> list[Match]:
    condition, parameters = selection.sql_condition(view, selector)
    if selector.grep is not None:  # This only narrows it: the text may be an earlier attempt's.
        condition += f""" AND (SELECT 1 FROM reliq_attempts
            WHERE message_id = id AND {_IN_STDERR[view.sql.kind]} LIMIT 1) = 1"""
        parameters.append(selector.grep.encode(errors="surrogateescape"))
    query = f"""SELECT {", ".join(Match._fields[:-1])}, NULL FROM reliq_messages
                WHERE {where} AND {condition} ORDER BY id DESC LIMIT {limits.BATCH}"""
    return many(Match, view.sql.rows(query, [*values, *parameters]))


def _passing(view: Snapshot, selector: Selector, found: list[Match]) -> list[Match]:
    """Whole rows take several times as long to read, so only the selectors that need them do."""
    if found and (selector.headers or selector.grep is not None):
        passed = {message.id for message in selection.among(view, selector, [m.id for m in found])}
        return [match for match in found if match.id in passed]
    faults = {f for f in {m.fault for m in found} if selection.is_wanted(f, selector.faults)}
    found = [match for match in found if match.fault in faults]
    if selector.error is None:
        return found
    wanted = (selector.error, masked(selector.error))
    error_of = errors.of_messages(view, [match.id for match in found])
    return many(Match, [(*m[:-1], error) for m in found if (error := error_of[m.id]) in wanted])


def errors_of(view: Snapshot, matches: list[Match]) -> dict[int, str]:
    """By id, for those that are dead or are yet to be tried again."""
    failing = [m for m in matches if m.fault and m.state not in (DONE, CANCELLED)]
    known = {m.id: m.error for m in failing if m.error is not None}
    return known | errors.of_messages(view, [m.id for m in failing if m.error is None])


def grouped(matches: list[Match], error_of: dict[int, str]) -> list[ErrorGroup]:
    """The commonest comes first."""
    counts = Counter((str(m.fault), error_of[m.id]) for m in matches if m.id in error_of)
    groups = (ErrorGroup(*which, count) for which, count in counts.items())
    return sorted(groups, key=lambda group: (-group.messages, group))


def counts_by_state(view: Snapshot, selector: Selector) -> dict[State, int]:
    """Of all the messages in the selector's queues. It reads only indexes."""
    counts = dict.fromkeys(STATES, 0)
    for state in STATES:
        for term, parameters in selection.indexed(view, Selector((), selector.queues, (state,))):
            query = f"SELECT count(*) FROM reliq_messages WHERE {term}"
            counts[state] += view.sql.value(query, parameters)
    return counts


def listed(view: Snapshot, ids: list[int], *, with_bodies: bool) -> list[Listed]:
    """Newest first, with the bodies that are small."""
    messages = view.messages("id = ANY(?) ORDER BY id DESC", (ids,))
    bodies = view.bodies([m.id for m in messages if with_bodies and m.size <= _SHOWN_BODY_BYTES])
    at = steps.positions(view, messages)
    return [Listed(m, bodies.get(m.id, b""), at.get(m.id)) for m in messages]
