"""The Python interface. Durations are seconds, timedeltas, or text such as "1h30m"."""

import glob
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, Unpack

from reliq_store.admin import batching
from reliq_store.admin import prune as pruning
from reliq_store.api.messaging import Duration, Transaction
from reliq_store.api.results import (
    Attempt,
    LogEntry,
    Message,
    PruneResult,
    WaitResult,
    to_attempt,
    to_log_entry,
    to_message,
)
from reliq_store.api.schedules import Scheduling
from reliq_store.api.selecting import to_choice, to_id, to_moment, to_names, to_selector
from reliq_store.dispatch import acks
from reliq_store.messages import queues, receipts
from reliq_store.messages.receipts import Target
from reliq_store.messages.replay import replay as replay_messages
from reliq_store.model import limits, outcomes
from reliq_store.model.errors import Conflict, InvalidInput, Unavailable
from reliq_store.model.rows import Batch, MessageRow, working_folder
from reliq_store.model.selectors import Conditions, Names, Selection, Since
from reliq_store.model.text import (
    check_name,
    check_queue,
    parse_integer,
    plural,
)
from reliq_store.model.times import (
    format_duration,
    parse_duration,
    parse_positive_duration,
)
from reliq_store.model.versions import parse_revision, parse_version
from reliq_store.policy.settings import parse_settings, setting_name
from reliq_store.queries import inspection, selection, steps
from reliq_store.queries import log as journal
from reliq_store.queries import status as status_query
from reliq_store.queries import wait as wait_query
from reliq_store.queries.selection import Selector
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import DEFAULTS, noted
from reliq_store.tasks.in_process import TaskCall, TaskRunner
from reliq_store.tasks.lock import TaskRequest
from reliq_store.transactions import sessions, tx_rows

if TYPE_CHECKING:
    from concurrent.futures import Future

    from reliq_store.api.status import Status

# Told of each commit of a prune: the ids that it deleted, and why it skipped each of the others.
OnBatch = Callable[[list[int], dict[int, str]], object]


class Store(Scheduling):
    """An open store. Threads may share one; a forked child must open its own."""

    def __init__(self, database: Database) -> None:
        super().__init__(database, None)
        self._tasks = TaskRunner(database)

    @classmethod
    def open(cls, location: str | os.PathLike[str] | None = None) -> Self:
        """Opens a path or a postgresql:// URL, creating the store; by default, the CLI's."""
        return cls(Database.open(location))

    def close(self) -> None:
        """Ends other threads' waits, and waits for running `once` actions to be recorded."""
        self._tasks.close_store()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def transaction(self, timeout: Duration | None = tx_rows.DEFAULT_TIMEOUT) -> Transaction:
        """Begins a transaction, which is rolled back if it is idle for `timeout`."""
        return self.join(self._database.write(tx_rows.begin, _time_limit(timeout)).name)

    def join(self, transaction: str) -> Transaction:
        """A transaction that was begun elsewhere, by its id or its session's name."""
        return Transaction(self._database, check_name(transaction, "transaction"))

    def open_session(
        self, name: str, *, timeout: Duration | None = tx_rows.DEFAULT_TIMEOUT
    ) -> Transaction:
        """Opens a name that always has an active transaction, and joins it."""
        name = sessions.check_session_name(name)
        self._database.write(sessions.open_session, name, _time_limit(timeout))
        return self.join(name)

    def close_session(self, name: str) -> None:
        """Rolls back the session's transaction, and frees its name."""
        self._database.write(sessions.close_session, name)

    def nack(
        self,
        message: Message | str,
        *,
        fault: str = "nack",
        after: Duration | None = None,
        dead: bool = False,
    ) -> None:
        """Records a failure of a received message, and applies its policy."""
        delay = None if after is None else parse_duration(after)
        outcome = outcomes.Outcome(
            outcomes.FAILED, check_name(fault, "fault"), delay=delay, final=dead
        )
        self._database.write(acks.nack, _receipt(message), outcome)

    def snooze(self, message: Message | str, duration: Duration) -> None:
        """Gives a received message back for a while, spending no retry."""
        outcome = outcomes.Outcome(outcomes.SNOOZED, delay=parse_duration(duration))
        self._database.write(acks.nack, _receipt(message), outcome)

    def extend(self, message: Message | str, duration: Duration) -> None:
        """Makes a received message's lease end `duration` from now."""
        self._database.write(acks.extend, _receipt(message), parse_positive_duration(duration))

    def get(self, message_id: int) -> Message:
        return to_message(*self._database.read(inspection.read_message, to_id(message_id)))

    def history(self, message_id: int) -> Iterator[Attempt]:
        """A message's attempts, oldest first."""
        return map(to_attempt, inspection.attempts(self._database, to_id(message_id)))

    def replay(self, message_id: int, *, force: bool = False, note: str | None = None) -> None:
        self._intervene(message_id, noted(partial(replay_messages, force=force), note))

    def cancel(self, message_id: int, *, note: str | None = None) -> None:
        self._intervene(message_id, noted(acks.cancel, note))

    def _intervene(self, message_id: int, operation: Callable[..., Batch]) -> None:
        selector = Selector(ids=[to_id(message_id)])
        for batch in batching.in_batches(self._database, selector, operation):
            for _, reason in batch.skipped:
                raise Conflict(f"message {message_id} was left as it is: {reason}")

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
        from reliq_store.api.status import to_status  # Its classes take long to make.

        seen = self._database.read(status_query.look, to_names(queue, "queue"))
        return to_status(seen, self._database.backend.name, self._database.backend.exists)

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
            events=to_names(event, "event"),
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

    def prune(
        self,
        *ids: int,
        all: bool = False,
        dry_run: bool = False,
        note: str | None = None,
        on_batch: OnBatch | None = None,
        **selectors: Unpack[Selection],
    ) -> PruneResult:
        """Deletes done and cancelled messages that match, and dead ones only by `state`."""
        selector = to_choice(ids, selectors, all=all)
        deleted = skipped = 0
        for batch in pruning.prune(self._database, selector, dry_run=dry_run, note=note):
            deleted += len(batch.changed)
            skipped += len(batch.skipped)
            if on_batch is not None:
                on_batch(batch.changed, dict(batch.skipped))
        return PruneResult(messages=deleted, skipped=skipped, dry_run=dry_run)

    def pause(
        self, queue: str, duration: Duration | None = None, *, note: str | None = None
    ) -> None:
        """Starts nothing more in a queue, for `duration` or until it is resumed."""
        self._database.write(noted(queues.pause, note), check_queue(queue), _time_limit(duration))

    def resume(self, queue: str) -> None:
        self._database.write(queues.resume, check_queue(queue))

    def set_queue(self, queue: str, **options: Any) -> None:
        """Sets policy options on a queue. None removes one."""
        self._configure(check_queue(queue), options)

    def set_defaults(self, **options: Any) -> None:
        """Sets policy options for the whole store. None removes one."""
        self._configure(DEFAULTS, options)

    def _configure(self, name: str, options: Mapping[str, Any]) -> None:
        for_queue = name != DEFAULTS
        settings = parse_settings(options, working_folder, for_queue=for_queue)
        unset = [setting_name(o, for_queue=for_queue) for o in options if options[o] is None]
        self._database.write(queues.configure, name, settings, unset)

    def once(
        self,
        task: str,
        action: Callable[[str | None], object],
        *,
        version: str | int = 1,
        revision: str | None = None,
        wait: Duration | None = None,
        lease: Duration = 30,
        if_done: Callable[[str], object] | None = None,
    ) -> bool:
        """Calls `action(last_version)` unless the task has succeeded at this version or higher.

        If it has, it calls `if_done(that_version)`. Returns whether the action ran here. While
        another caller runs it, this one waits. With `revision` in place of a version, the task is
        done only if its last success had exactly that text.
        """
        return self._tasks.run(_task_call(task, action, version, revision, wait, lease, if_done))

    def start_once(
        self,
        task: str,
        action: Callable[[str | None], object],
        *,
        version: str | int = 1,
        revision: str | None = None,
        wait: Duration | None = None,
        lease: Duration = 30,
        if_done: Callable[[str], object] | None = None,
    ) -> "Future[bool]":
        """Runs `once` in a thread of its own."""
        return self._tasks.start(_task_call(task, action, version, revision, wait, lease, if_done))


def _task_call(
    task: str,
    action: Callable[[str | None], object],
    version: str | int,
    revision: str | None,
    wait: Duration | None,
    lease: Duration,
    if_done: Callable[[str], object] | None,
) -> TaskCall:
    seconds = parse_positive_duration(lease)
    if revision is not None and version != 1:
        raise InvalidInput("a task has a version or a revision", remedy="drop one of them")
    wanted = parse_version(version) if revision is None else parse_revision(revision)
    request = TaskRequest(check_name(task, "task id"), wanted, None, seconds)
    return TaskCall(request, None if wait is None else parse_duration(wait), action, if_done)


def _time_limit(duration: Duration | None) -> float | None:
    return None if duration is None else parse_positive_duration(duration)


def _receipt(message: Message | str) -> Target:
    return receipts.parse_receipt(str(message.receipt if isinstance(message, Message) else message))
