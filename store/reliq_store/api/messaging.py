"""Sending, receiving and acknowledging: at once, or staged in a transaction."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, Self, overload

from reliq_store.api import outbox
from reliq_store.api.results import Message, to_message
from reliq_store.features.consumers import acks, receiving
from reliq_store.features.transactions import commit, rollback, staging, statements
from reliq_store.features.transactions.statements import Parameter
from reliq_store.model.dates import Duration, parse_time
from reliq_store.model.errors import InvalidInput, ReliqError
from reliq_store.model.text import check_label, check_queue, parse_integer
from reliq_store.model.times import parse_duration, parse_positive_duration
from reliq_store.queue import receipts
from reliq_store.queue.drafts import Draft, Envelope, Spool, make_draft, make_envelope
from reliq_store.queue.enqueue import commit_alone
from reliq_store.queue.receipts import Target
from reliq_store.storage.database import Database

Body = bytes | str

_NOT_POLICY_OPTIONS = {"priority", "delay", "headers", "needs", "needs_finished"}


class Messaging:
    """What can be done both at once and inside a transaction."""

    def __init__(self, database: Database, reference: str | None) -> None:
        self._database = database
        self._reference = reference
        self._outbox = outbox.Outbox(database)

    @overload
    def enqueue(
        self, queue: str, body: Body, *, connection: None = None, **options: Any
    ) -> int: ...

    @overload
    def enqueue(self, queue: str, body: Body, *, connection: object, **options: Any) -> None: ...

    def enqueue(
        self,
        queue: str,
        body: Body,
        *,
        key: str | None = None,
        group: str | None = None,
        ack_id: str | None = None,
        connection: object = None,
        **options: Any,
    ) -> int | None:
        """Stores a message and returns its id, or that of the message which already has the key.

        The options are `priority`, `delay`, `at`, `headers`, `needs`, `needs_finished`, and the
        policy options.

        With a `sqlite3` or `psycopg` connection to the store's database, it inserts into the outbox
        on that connection instead, never commits, and returns None.
        """
        draft = make_draft(body, key, group, ack_id)
        if connection is not None:
            self._insert_into_outbox(connection, queue, draft, options | {"ack_id": ack_id})
            return None
        envelope = _envelope(queue, **options) if options else Envelope(check_queue(queue))
        if self._reference is None:
            return commit_alone(self._database, envelope, [[draft]]).ids[0]
        return self._database.write(staging.send, self._reference, envelope, [[draft]]).ids[0]

    def _insert_into_outbox(
        self, connection: object, queue: str, draft: Draft, options: dict[str, Any]
    ) -> None:
        if self._reference is not None:
            raise InvalidInput(
                "a message can't be in both reliq's transaction and the connection's",
                remedy="call Store.enqueue, or leave out the connection",
            )
        given = {name: value for name, value in options.items() if value is not None}
        if others := sorted(given.keys() - outbox.OPTIONS):
            raise InvalidInput(
                f"the outbox has no column for {', '.join(others)}",
                remedy="set a policy option on the queue instead",
            )
        self._outbox.insert(connection, _envelope(queue, **given), draft)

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


class Transaction(Messaging):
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


def _envelope(queue: str, *, at: datetime | str | None = None, **options: Any) -> Envelope:
    own = {name: options.pop(name) for name in _NOT_POLICY_OPTIONS & options.keys()}
    return make_envelope(queue, at=None if at is None else parse_time(at), options=options, **own)


def _target(message: Message | str | int) -> Target:
    named = (message.receipt or message.id) if isinstance(message, Message) else message
    return receipts.parse_target(str(named))
