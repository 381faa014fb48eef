"""The Python interface. Durations are seconds, timedeltas, or text such as "1h30m"."""

import glob
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, Unpack

from reliq_store import lazy
from reliq_store.admin import batching
from reliq_store.admin import prune as pruning
from reliq_store.admin.settings_change import SettingsChange
from reliq_store.api.messaging import Messaging, Transaction
from reliq_store.api.results import (
    Attempt,
    Message,
    PruneResult,
    WaitResult,
    to_attempt,
    to_message,
    to_wait_result,
)
from reliq_store.features.consumers import acks
from reliq_store.features.schedules import admin as schedule_admin
from reliq_store.features.schedules.definitions import ScheduleChange
from reliq_store.features.tasks.in_process import TaskRunner, checked_call
from reliq_store.features.transactions import sessions, tx_rows
from reliq_store.model import limits, outcomes
from reliq_store.model.dates import Duration
from reliq_store.model.errors import Conflict
from reliq_store.model.selectors import (
    Batch,
    Conditions,
    Names,
    Selection,
    Selector,
    Since,
    to_choice,
    to_id,
    to_moment,
    to_names,
    to_selector,
)
from reliq_store.model.states import EVENTS
from reliq_store.model.text import check_name, check_queue, one_of, parse_integer
from reliq_store.model.times import parse_duration, parse_positive_duration
from reliq_store.opening import open_database
from reliq_store.queue import queues, receipts
from reliq_store.queue.receipts import Target
from reliq_store.queue.replay import replay as replay_messages
from reliq_store.reports import inspection, listing, selection
from reliq_store.reports import log as journal
from reliq_store.reports import schedules as schedule_reports
from reliq_store.reports import wait as waiting
from reliq_store.reports.log import LogEntry
from reliq_store.reports.schedules import Schedule
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import DEFAULTS, noted

with lazy.imports():
    from reliq_store.reports import status

if TYPE_CHECKING:
    from concurrent.futures import Future

    from reliq_store.reports.status_records import Status

# Told of each commit of a prune: the ids that it deleted, and why it skipped each of the others.
OnBatch = Callable[[list[int], dict[int, str]], object]


class Store(Messaging):
    """An open store. Threads may share one; a forked child must open its own."""

    def __init__(self, database: Database) -> None:
        super().__init__(database, None)
        self._tasks = TaskRunner(database)

    @classmethod
    def open(cls, location: str | os.PathLike[str] | None = None) -> Self:
        """Opens a path or a postgresql:// URL, creating the store; by default, the CLI's."""
        return cls(open_database(location))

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

    def replay(self, message_id: int, *, force: bool = False, note: str | None = None) -> None:
        self._intervene(message_id, noted(partial(replay_messages, force=force), note))

    def cancel(self, message_id: int, *, note: str | None = None) -> None:
        self._intervene(message_id, noted(acks.cancel, note))

    def _intervene(self, message_id: int, operation: Callable[..., Batch]) -> None:
        selector = Selector(ids=[to_id(message_id)])
        self._database.migrate()
        for batch in batching.in_batches(self._database, selector, operation):
            for _, reason in batch.skipped:
                raise Conflict(f"message {message_id} was left as it is: {reason}")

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
        if not dry_run:
            self._database.migrate()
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
        given = {option: value for option, value in options.items() if value is not None}
        self._database.write(SettingsChange(name, given, options.keys() - given.keys()).apply)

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
        call = checked_call(self._database, task, action, version, revision, wait, lease, if_done)
        self._database.migrate()
        return self._tasks.run(call)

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
        call = checked_call(self._database, task, action, version, revision, wait, lease, if_done)
        self._database.migrate()
        return self._tasks.start(call)

    def set_schedule(self, name: str, when: str | None = None, **options: Any) -> None:
        """Creates a schedule, or changes the options that are given. None removes one.

        It runs `command`, a list of words, or sends `body` to `queue`. The other options are those
        of `reliq schedule set`.
        """
        given = {o: value for o, value in {**options, "when": when}.items() if value is not None}
        unset = [option for option, value in options.items() if value is None]
        self._database.write(schedule_admin.configure, ScheduleChange(name, given, unset))

    def schedules(self, name: Names | None = None) -> list[Schedule]:
        """Those that match, by name."""
        return self._database.read(schedule_reports.matching, to_names(name, "schedule"))

    def pause_schedule(
        self, pattern: str, duration: Duration | None = None, *, note: str | None = None
    ) -> list[str]:
        """Fires no tick of those that match, for `duration` or until resumed. Returns the names."""
        seconds = _time_limit(duration)
        return self._database.write(noted(schedule_admin.pause, note), check_name(pattern), seconds)

    def resume_schedule(self, pattern: str) -> list[str]:
        """Returns the names of those that were paused. Ticks from the pause are never fired."""
        return self._database.write(schedule_admin.resume, check_name(pattern))

    def remove_schedule(self, pattern: str) -> list[str]:
        """Cancels their runs that wait, leaves running ones to finish, and returns the names."""
        return self._database.write(schedule_admin.remove, check_name(pattern))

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

    def status(self, queue: Names | None = None) -> "Status":
        """The counts and faults of the queues that match, and who is at work."""
        return self._database.read(status.look, to_names(queue, "queue"))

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
        return chain.from_iterable(journal.pages(self._database, wanted, follow=follow))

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

        def on_look(tally: waiting.Tally) -> None:
            if on_progress is not None:
                on_progress(to_wait_result(tally))

        tally = waiting.wait(self._database, selector, seconds, on_look)
        if tally.unfinished:
            raise tally.timed_out(seconds)
        return to_wait_result(tally)

    # Last, as it hides the built-in from the annotations after it.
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
        found = listing.listed(self._database, selector, largest)
        return (to_message(message, body, at=at) for message, body, at in islice(found, most))


def _time_limit(duration: Duration | None) -> float | None:
    return None if duration is None else parse_positive_duration(duration)


def _receipt(message: Message | str) -> Target:
    return receipts.parse_receipt(str(message.receipt if isinstance(message, Message) else message))
