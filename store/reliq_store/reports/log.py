"""Reading the log of every state change, with one entry for each message that a row stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from reliq_store import lazy
from reliq_store.features.tasks import task_rows
from reliq_store.features.transactions import tx_rows
from reliq_store.model import limits
from reliq_store.model.dates import to_datetime
from reliq_store.model.errors import no_such_message
from reliq_store.model.selectors import Moment
from reliq_store.model.states import Event
from reliq_store.model.text import storable
from reliq_store.policy.retry import matches_any
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.storage.waiter import Waiter

with lazy.imports():
    from reliq_store.policy import hiding

# A row can stand for a batch of messages, so a page is kept to this many.
_PAGE = 50
_COLUMNS = """id, at, event, queue, state, detail, tx_id, task, actor, note, on_behalf_of,
    from_queue, first_id, last_id"""


@dataclass(kw_only=True)
class LogEntry:
    """One change of state. Messages that changed as one share a `seq`."""

    id: int | None  # the message's
    seq: int
    at: datetime
    event: Event
    queue: str | None
    state: str | None  # of the message, transaction or task
    detail: str | None
    tx: str | None
    task: str | None
    actor: str
    note: str | None = None
    on_behalf_of: str | None = None  # from RELIQ_ACTOR, or else SUDO_USER
    from_queue: str | None = None  # if the message changed its queue


FIELDS = tuple(field.name for field in fields(LogEntry))


class Filter(NamedTuple):
    """An entry must meet every field that is given."""

    message_id: int | None = None
    tx: str | None = None  # an id, or a session's name for all of its transactions
    task: str | None = None
    queues: Sequence[str] = ()  # globs
    since: Moment | None = None
    events: Sequence[str] = ()


def pages(database: Database, wanted: Filter, *, follow: bool = False) -> Iterator[list[LogEntry]]:
    """The log so far, and with `follow`, for ever. No snapshot is held between pages."""
    mark, wanted = database.read(_start, wanted, follow)
    return _pages(database, wanted, mark, follow)


def _start(view: Snapshot, wanted: Filter, follow: bool) -> tuple[str, Filter]:
    if not follow:  # A follower may wait for what is yet to come.
        _require_subjects(view, wanted)
    since = wanted.since and Moment(wanted.since.resolve(view.now))
    return view.sql.journal_mark(), wanted._replace(since=since)


def _require_subjects(view: Snapshot, wanted: Filter) -> None:
    if wanted.message_id is not None and not _present(view, [(wanted.message_id,) * 2]):
        raise no_such_message(wanted.message_id)
    if wanted.tx is not None and not tx_rows.select(view, "session = ? LIMIT 1", (wanted.tx,)):
        tx_rows.find(view, wanted.tx)
    if wanted.task is not None:
        task_rows.require(view, wanted.task)


def _pages(database: Database, wanted: Filter, mark: str, follow: bool) -> Iterator[list[LogEntry]]:
    # A follower has no timeout, so it outlasts any outage and keeps its place.
    with Waiter(database, None if follow else 0) as waiter:
        after = -1
        while after:
            entries, after = waiter.outlast(partial(database.read, _backlog, wanted, mark, after))
            if entries:
                yield entries
        while waiter.pause():
            ids, mark = waiter.outlast(partial(database.read, _news, mark))
            for start in range(0, len(ids), _PAGE):
                batch = ids[start : start + _PAGE]
                read = partial(database.read, _select, wanted, "id = ANY(?)", [batch])
                if entries := waiter.outlast(read)[0]:
                    yield entries


def _backlog(view: Snapshot, wanted: Filter, mark: str, after: int) -> tuple[list[LogEntry], int]:
    within, parameters = view.sql.journal_until(mark)
    # `+ 0` keeps the planner on the index of first ids, which finds a message's few rows at once.
    beyond = "id > ?" if wanted.message_id is None else "id + 0 > ?"
    return _select(view, wanted, f"{beyond} AND {within}", [after, *parameters])


def _news(view: Snapshot, mark: str) -> tuple[list[int], str]:
    return view.sql.journal_since(mark), view.sql.journal_mark()


def _select(
    view: Snapshot, wanted: Filter, condition: str, parameters: list[Any]
) -> tuple[list[LogEntry], int]:
    """A page of entries, and the id to go on after; 0 at the end."""
    for term, *values in _terms(view, wanted):
        condition, parameters = f"{condition} AND {term}", [*parameters, *values]
    order = "id" if wanted.message_id is None else "id + 0"
    query = f"SELECT {_COLUMNS} FROM {view.sql.log} WHERE {condition}"
    rows = view.sql.rows(f"{query} ORDER BY {order} LIMIT {_PAGE}", parameters)
    if wanted.message_id is not None:
        rows = [(*row[:-2], wanted.message_id, wanted.message_id) for row in rows]
    present = _present(view, [row[-2:] for row in rows if row[-1] is not None])
    entries = []
    for *values, first, last in rows:
        ids = [None] if first is None else [n for n in range(first, last + 1) if n in present]
        shared = dict(zip(FIELDS[1:], values, strict=True))
        shared |= {"at": to_datetime(shared["at"]), "tx": shared["tx"] and f"tx-{shared['tx']}"}
        if shared["event"].startswith("breaker-") and shared["detail"]:
            shared["detail"] = hiding.Hiding().handler(shared["detail"])
        entries += [LogEntry(id=message_id, **shared) for message_id in ids]
    return entries, rows[-1][0] if len(rows) == _PAGE else 0


def _terms(view: Snapshot, wanted: Filter) -> Iterator[tuple[Any, ...]]:
    """Each condition, followed by its parameters."""
    if (message_id := wanted.message_id) is not None:
        term = "first_id BETWEEN ? AND ? AND last_id >= ?"
        yield term, message_id - limits.BATCH, message_id, message_id
    if wanted.tx is not None:
        if (tx_id := tx_rows.parse_tx_id(wanted.tx)) is not None:
            yield "tx_id = ?", tx_id
        else:
            yield "tx_id + 0 IN (SELECT id FROM reliq_transactions WHERE session = ?)", wanted.tx
    if wanted.task is not None:
        yield "task = ?", wanted.task
    if wanted.queues:
        names = [queue.name for queue in view.all_queues()]
        # A queue that was removed is still found by its whole name.
        names = [n for n in names if matches_any(n, wanted.queues)] + [
            *map(storable, wanted.queues)
        ]
        yield "(queue = ANY(?) OR from_queue = ANY(?))", names, names
    if wanted.events:
        yield "event = ANY(?)", list(wanted.events)
    if wanted.since:
        yield "at + 0 >= ?", wanted.since.resolve(view.now)


def _present(view: Snapshot, runs: Sequence[Sequence[int]]) -> set[int]:
    """The ids that were not pruned. One that a transaction dropped stays in the log with it."""
    ids = {n for first, last in runs for n in range(first, last + 1)}
    rows = view.sql.rows("SELECT id FROM reliq_messages WHERE id = ANY(?)", (sorted(ids),))
    present = {found for (found,) in rows}
    for first, last in set(map(tuple, runs)):
        if not present.issuperset(range(first, last + 1)):
            present |= _dropped_between(view, first, last)
    return present


def _dropped_between(view: Snapshot, first: int, last: int) -> set[int]:
    """The ids in this range that were staged, and then dropped."""
    runs = view.sql.rows(
        """SELECT first_id, last_id FROM reliq_journal
           WHERE first_id BETWEEN ? AND ? AND last_id >= ? AND event = 'drop'""",
        (first - limits.BATCH, last, first),
    )
    return {n for low, high in runs for n in range(max(low, first), min(high, last) + 1)}
