"""The part of `Store` that looks at messages. A command that only looks loads no more than this."""

import glob
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Self, Unpack

from reliq_store import lazy
from reliq_store.api.results import (
    Attempt,
    LogEntry,
    Message,
    WaitResult,
    to_attempt,
    to_log_entry,
    to_message,
)
from reliq_store.api.selecting import to_choice, to_id, to_moment, to_names, to_selector
from reliq_store.model import limits
from reliq_store.model.dates import Duration
from reliq_store.model.errors import Unavailable
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Conditions, Names, Selection, Since
from reliq_store.model.states import EVENTS
from reliq_store.model.text import check_name, one_of, parse_integer, plural
from reliq_store.model.times import format_duration, parse_duration
from reliq_store.reports import inspection, selection, steps
from reliq_store.reports import log as journal
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_store.api import status
    from reliq_store.reports import wait as wait_query

if TYPE_CHECKING:
    from reliq_store.api.status import Status


class Reading:
    def __init__(self, database: Database) -> None:
        self._database = database

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get(self, message_id: int) -> Message:
        return to_message(*self._database.read(inspection.read_message, to_id(message_id)))

    def history(self, message_id: int) -> Iterator[Attempt]:
        """A message's attempts, oldest first."""
        return map(to_attempt, inspection.attempts(self._database, to_id(message_id)))

    def count(self, queue: str | None = None, **conditions: Unpack[Conditions]) -> int:
        """How many messages match. Here `queue` is one exact name."""
        pattern = glob.escape(queue) if isinstance(queue, str) else None
        selector = to_selector((), {"queue": pattern, **conditions})
        counts = selection.count_by(self._database, selector, "queue")
        return counts.total() if queue is None else counts[queue]

    def list(
        self,
        queue: Names | None = None,
        *,
        limit: int | None = None,
        max_body: int = limits.BODY_BYTES,
        **conditions: Unpack[Conditions],
    ) -> Iterator[Message]:
        """The messages that match, by id. A body of over `max_body` bytes is left empty."""
        selector = to_selector((), {"queue": queue, **conditions})
        most = None if limit is None else parse_integer(limit, 0, limits.LARGEST_ID)
        largest = parse_integer(max_body, 0, limits.LARGEST_ID)
        self._database.require_open()

        def of_page(page: Sequence[MessageRow]) -> Iterator[Message]:
            at = self._database.read(steps.positions, page)
            for message, body in selection.with_bodies(self._database, page, largest):
                yield to_message(message, body, at=at.get(message.id))

        pages = selection.pages(self._database, selector)
        return islice(chain.from_iterable(map(of_page, pages)), most)

    def status(self, queue: Names | None = None) -> "Status":
        """The counts and faults of the queues that match, and who is at work."""
        return status.read_status(self._database, to_names(queue, "queue"))

    def log(
        self,
        *,
        id: int | None = None,
        tx: str | None = None,
        task: str | None = None,
        queue: Names | None = None,
        event: Names | None = None,
        since: Since | None = None,
        follow: bool = False,
    ) -> Iterator[LogEntry]:
        """Every change of state that matches, in order. With `follow`, it waits for more."""
        wanted = journal.Filter(
            message_id=None if id is None else to_id(id),
            tx=None if tx is None else check_name(tx, "transaction"),
            task=None if task is None else check_name(task, "task id"),
            queues=to_names(queue, "queue"),
            since=to_moment(since),
            events=tuple(map(one_of(*EVENTS), to_names(event, "event"))),
        )
        pages = journal.pages(self._database, wanted, follow=follow)
        return (to_log_entry(entry) for page in pages for entry in page)

    def wait(
        self,
        *ids: int,
        all: bool = False,
        timeout: Duration | None = None,
        on_progress: Callable[[WaitResult], object] | None = None,
        **selectors: Unpack[Selection],
    ) -> WaitResult:
        """Blocks until the messages that match now are finished, or raises Unavailable."""
        selector = to_choice(ids, selectors, all=all)
        seconds = None if timeout is None else parse_duration(timeout)
        result = WaitResult(messages=0, failed={}, unfinished=[])

        def on_look(tally: wait_query.Tally, total: int) -> None:
            nonlocal result
            failed = dict(tally.failed)
            result = WaitResult(messages=total, failed=failed, unfinished=tally.unfinished[:])
            if on_progress is not None:
                on_progress(result)

        wait_query.wait(self._database, selector, seconds, on_look)
        if result.unfinished:
            raise Unavailable(
                f"gave up after {format_duration(seconds or 0)} with "
                f"{plural(len(result.unfinished), 'message')} unfinished",
                remedy=f"see reliq inspect {result.unfinished[0]}",
            )
        return result
