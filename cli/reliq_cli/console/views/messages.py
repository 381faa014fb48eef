"""A page of the messages that match, and their errors as groups."""

import shlex

from reliq_cli.output import reports, safety
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Selector
from reliq_store.model.states import State
from reliq_store.policy.hiding import Hiding
from reliq_store.reports import browsing, hidden
from reliq_store.reports.browsing import ErrorGroup, Match
from reliq_store.reports.listing import Listed
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import batches
from reliq_store.tuples import NamedTuple

PAGE = 50
_MOST_SURVEYED = 5000
_SEARCH_SECONDS = 0.2
_PREVIEW_CHARACTERS = 140


class Row(NamedTuple):
    message: MessageRow
    content: str
    step: str | None
    error: str | None


class Messages(NamedTuple):
    rows: list[Row]
    matches: list[Match]  # the newest; the groups are of these
    stopped_at: int | None  # the lowest id that was searched, unless all were
    groups: list[ErrorGroup]
    total: int | None  # if it is known
    counts: dict[State, int] | None  # if the selector needs nothing but queues and states
    older: int | None  # the next page has the ids below this
    now: int


def read(
    database: Database,
    selector: Selector,
    before: int | None = None,
    *,
    most: int = PAGE,
    seconds: float | None = _SEARCH_SECONDS,
    with_bodies: bool = True,
) -> Messages:
    matches, stopped_at = browsing.survey(database, selector, _MOST_SURVEYED, before, seconds)
    error_of = database.read(browsing.errors_of, matches)
    total = len(matches) if before is None and stopped_at is None else None
    counts = None
    if selector._replace(queues=(), states=()) == Selector():
        counts = database.read(browsing.counts_by_state, selector)
        total = sum(n for state, n in counts.items() if state in (selector.states or counts))
    return Messages(
        rows=rows(database, matches[:most], error_of, with_bodies=with_bodies),
        matches=matches,
        stopped_at=stopped_at,
        groups=browsing.grouped(matches, error_of),
        total=total,
        counts=counts,
        older=matches[most - 1].id if len(matches) > most else stopped_at,
        now=database.read(lambda view: view.now),
    )


def hiding_for(*, with_bodies: bool) -> Hiding:
    """A command's arguments are left out along with the bodies."""
    return Hiding() if with_bodies else hidden.ProgramsOnly()


def rows(
    database: Database, matches: list[Match], error_of: dict[int, str], *, with_bodies: bool = True
) -> list[Row]:
    hiding = hiding_for(with_bodies=with_bodies)
    return [
        _row(each, hiding, error_of.get(each.message.id))
        for ids in batches([match.id for match in matches])
        for each in database.read(browsing.listed, ids, with_bodies=with_bodies)
    ]


def _row(listed: Listed, hiding: Hiding, error: str | None) -> Row:
    message = hidden.message(listed.message, hiding)
    if command := message.stored_command():
        content = shlex.join(command.argv)
    elif len(listed.body) < message.size:
        content = f"({reports.size(message.size)})"
    else:
        content = listed.body.decode(errors="surrogateescape")
    content = safety.shorten(" ".join(content.split()), _PREVIEW_CHARACTERS)
    return Row(message, content, listed.at and listed.at.step, error)
