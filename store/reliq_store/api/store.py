"""The Python interface. Durations are seconds, timedeltas, or text such as "1h30m"."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Self

from reliq_store.admin import batching
from reliq_store.api.results import Message, to_message
from reliq_store.dispatch import acks, receiving
from reliq_store.messages import queues, receipts
from reliq_store.messages.drafts import Envelope, Spool, make_draft, make_envelope
from reliq_store.messages.receipts import Target
from reliq_store.messages.replay import replay as replay_messages
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict, InvalidInput, ReliqError
from reliq_store.model.rows import Batch, working_folder
from reliq_store.model.states import STATES
from reliq_store.model.text import check_label, check_name, check_queue, one_of, parse_integer
from reliq_store.model.times import parse_duration, parse_positive_duration, parse_time
from reliq_store.policy.settings import parse_settings, setting_name
from reliq_store.queries import inspection, selection
from reliq_store.queries.selection import Selector
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import DEFAULTS
from reliq_store.tasks.in_process import run_once
from reliq_store.tasks.lock import TaskRequest
from reliq_store.tasks.versions import parse_version
from reliq_store.transactions import commit, rollback, staging, statements, tx_rows
from reliq_store.transactions.statements import Parameter

Duration = float | str | timedelta
Body = bytes | str


class _Messaging:
    """What can be done both at once and inside a transaction."""

    def __init__(self, database: Database, reference: str | None) -> None:
        self._database = database
        self._reference = reference

    def enqueue(
        self,
        queue: str,
        body: Body,
        *,
        key: str | None = None,
        group: str | None = None,
        ack_id: str | None = None,
        **options: Any,
    ) -> int:
        """Stores a message and returns its id, or that of the message which already has the key.

        The options are `priority`, `delay`, `at`, `headers`, and the policy options.
        """
        chunks = [[make_draft(body, key, group, ack_id)]]
        envelope = _envelope(queue, **options)
        return self._database.write(staging.send, self._reference, envelope, chunks).ids[0]

    def enqueue_many(
        self, queue: str, bodies: Iterable[Body], *, group: str | None = None, **options: Any
    ) -> list[int]:
        """Stores all of the bodies or none, and returns their ids."""
        if isinstance(bodies, Body):
            raise InvalidInput(
                "enqueue_many takes a list of bodies", remedy="enqueue takes a single one"
            )
        envelope = _envelope(queue, **options)
        with Spool(make_draft(body, None, group) for body in bodies) as spool:
            return self._database.write(staging.send, self._reference, envelope, spool).ids

    def receive(
        self,
        queue: str,
        *,
        limit: int = 1,
        lease: Duration = receiving.DEFAULT_LEASE,
        wait: Duration | None = 0,
    ) -> list[Message]:
        """Takes up to `limit` messages. `wait=None` waits for the first one for ever."""
        claims = receiving.receive(
            self._database,
            check_queue(queue),
            limit=parse_integer(limit, 1),
            lease=parse_positive_duration(lease),
            wait=None if wait is None else parse_duration(wait),
            tx=self._reference,
        )
        return [to_message(each.message, each.body, each.message.receipt) for each in claims]

    def ack(
        self, *messages: Message | str | int, ack_id: str | None = None, missing_ok: bool = False
    ) -> None:
        """Marks done: received messages, receipts, ids, or the message with an ack id."""
        targets = [_target(message) for message in messages]
        if ack_id is not None:
            targets.append(Target(ack_id=check_label(ack_id, "ack id")))
        if self._reference is None:
            self._database.write(acks.ack, targets, missing_ok)
        else:
            self._database.write(commit.stage_acks, self._reference, targets, missing_ok)


class Transaction(_Messaging):
    """As a context manager, it commits at the end of the block, or rolls back on an exception."""

    def __init__(self, database: Database, reference: str) -> None:
        super().__init__(database, reference)
        self.id = reference
        self._ended = False

    def sql(self, statement: str, *parameters: Parameter) -> None:
        """Stages one write to your own tables in the store's database."""
        self._database.write(statements.stage, self.id, statement, parameters)

    def extend(self, duration: Duration) -> None:
        self._database.write(staging.extend, self.id, parse_positive_duration(duration))

    def commit(self) -> None:
        """Raises RolledBack if it could not, or OutcomeUnknown; calling again then finds out."""
        self._ended = True
        commit.commit(self._database, self.id)

    def rollback(self, *, after: Duration = 0) -> None:
        delay = parse_duration(after)
        self._ended = True
        self._database.write(rollback.rollback, self.id, after=delay)

    def __enter__(self) -> Self:
        self._ended = False
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._ended:
            return
        if error_type is None:
            self.commit()
        else:
            with suppress(ReliqError):  # The block's error matters more; the timeout rolls back.
                self.rollback()


class Store(_Messaging):
    """An open store. Threads may share one; a forked child must open its own."""

    @classmethod
    def open(cls, location: str | os.PathLike[str] | None = None) -> Self:
        """Opens a path or a postgresql:// URL, creating the store; by default, the CLI's."""
        return cls(Database.open(location), None)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def transaction(self, timeout: Duration | None = tx_rows.DEFAULT_TIMEOUT) -> Transaction:
        """Begins a transaction, which is rolled back if it is idle for `timeout`."""
        seconds = None if timeout is None else parse_positive_duration(timeout)
        return self.join(self._database.write(tx_rows.begin, seconds).name)

    def join(self, transaction: str) -> Transaction:
        """A transaction that was begun elsewhere, by its id or its session's name."""
        return Transaction(self._database, check_name(transaction, "transaction"))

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
        found = self._database.read(inspection.inspect, receipts.parse_id(str(message_id)))
        return to_message(found.message, found.body)

    def replay(self, message_id: int, *, force: bool = False) -> None:
        self._intervene(message_id, lambda c, found: replay_messages(c, found, force=force))

    def cancel(self, message_id: int) -> None:
        self._intervene(message_id, acks.cancel)

    def _intervene(self, message_id: int, operation: Callable[..., Batch]) -> None:
        selector = Selector(ids=[receipts.parse_id(str(message_id))])
        for batch in batching.in_batches(self._database, selector, operation):
            for _, reason in batch.skipped:
                raise Conflict(f"message {message_id} was left as it is: {reason}")

    def count(self, queue: str | None = None, *, state: str | None = None) -> int:
        selector = Selector(states=() if state is None else [one_of(*STATES)(state)])
        counts = selection.count_by(self._database, selector, "queue")
        return counts.total() if queue is None else counts[queue]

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
        wait: Duration | None = None,
        lease: Duration = 30,
    ) -> bool:
        """Calls `action(last_version)` unless the task has succeeded at this version or higher.

        Returns whether it ran here. While another caller runs it, this one waits.
        """
        seconds = parse_positive_duration(lease)
        request = TaskRequest(check_name(task, "task id"), parse_version(version), None, seconds)
        return run_once(
            self._database, request, None if wait is None else parse_duration(wait), action
        )


def _envelope(
    queue: str,
    *,
    priority: int = 0,
    delay: Duration | None = None,
    at: datetime | str | None = None,
    headers: Mapping[str, str] | None = None,
    **options: Any,
) -> Envelope:
    moment = None if at is None else parse_time(at)
    return make_envelope(
        queue, priority=priority, delay=delay, at=moment, headers=headers, options=options
    )


def _target(message: Message | str | int) -> Target:
    named = (message.receipt or message.id) if isinstance(message, Message) else message
    return receipts.parse_target(str(named))


def _receipt(message: Message | str) -> Target:
    return receipts.parse_receipt(str(message.receipt if isinstance(message, Message) else message))
