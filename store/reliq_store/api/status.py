"""What `Store.status` hands out. Fields are named as the keys of `reliq status --json` are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from reliq_store.api.results import optional_datetime
from reliq_store.api.schedules import Schedule, to_schedule
from reliq_store.features.transactions.tx_rows import TransactionState
from reliq_store.model.dates import to_datetime
from reliq_store.model.states import STATES, State
from reliq_store.model.times import END_OF_TIME
from reliq_store.reports import status as query
from reliq_store.storage.database import Database


@dataclass(kw_only=True)
class QueueStatus:
    """How many messages a queue has in each state, and what holds it up."""

    name: str
    ready: int
    scheduled: int
    running: int
    waiting: int
    staged: int
    held: int
    done: int
    dead: int
    cancelled: int
    overdue: float | None  # seconds since its oldest due work or timer was due
    paused: bool
    paused_until: datetime | None  # None while paused: until it is resumed
    downtime_until: datetime | None
    open_breakers: list[str]
    workers: int
    unattended: bool  # a worker could run its messages now, but there is none
    abandoned: bool  # a `retry` or `map` was killed, and its messages are not yet cancelled


@dataclass(kw_only=True)
class ErrorStatus:
    """The dead messages of one fault whose last line of stderr is alike."""

    error: str  # that line, with # for numbers and ids, as the selector `error` takes it
    messages: int
    example_id: int
    caller: str | None  # "retry" or "map", if they are all of one, so that no selector replays them


@dataclass(kw_only=True)
class FaultStatus:
    """The messages of one queue that are dead, or wait to retry, with the same fault."""

    queue: str
    state: State
    fault: str
    messages: int
    is_sample: bool  # there may be more
    first_at: datetime
    last_at: datetime
    example_id: int
    stderr: str  # the last line of the example's
    at_most_once: bool  # some of the latest dead are, so a replay needs force
    errors: list[ErrorStatus] = field(default_factory=list)  # the commonest
    examined: int = 0  # how many of the latest dead those were counted in
    caller: str | None = None  # as for an error


@dataclass(kw_only=True)
class RunningStatus:
    """A message that is running."""

    id: int
    queue: str
    attempts: int
    actor: str
    started_at: datetime


@dataclass(kw_only=True)
class ScriptStatus:
    """A message whose script is at a step."""

    id: int
    queue: str
    state: State
    step: str
    step_state: str
    wake_at: datetime | None
    answer_with: str | None  # the words after `reliq` that would end its await


@dataclass(kw_only=True)
class WorkerStatus:
    """A live worker."""

    actor: str
    host: str
    pid: int
    queues: list[str]  # empty: all that it can serve
    slots: int
    started_at: datetime


@dataclass(kw_only=True)
class TransactionStatus:
    """An open transaction."""

    id: str
    state: TransactionState
    session: str | None
    actor: str
    created_at: datetime
    expires_at: datetime | None


@dataclass(kw_only=True)
class Status:
    """The store at one moment."""

    store: str
    exists: bool
    at: datetime
    totals: dict[State, int]
    queues: list[QueueStatus]
    faults: list[FaultStatus]  # the commonest, dead before retrying
    running: list[RunningStatus]  # those that have run longest
    workers: list[WorkerStatus]
    transactions: list[TransactionStatus]
    schedules: list[Schedule]
    tasks: dict[str, int]  # by state
    outbox: int  # rows that are not yet messages
    scripts: list[ScriptStatus]  # the newest that are at a step


def read_status(database: Database, patterns: Sequence[str]) -> Status:
    seen = database.read(query.look, patterns)
    return Status(
        store=database.backend.name,
        exists=database.backend.exists,
        at=to_datetime(seen.now),
        totals={state: seen.total(state) for state in STATES},
        queues=[_queue(queue) for queue in seen.queues],
        faults=[_fault(fault) for fault in seen.faults],
        running=[
            RunningStatus(
                id=one.id,
                queue=one.queue,
                attempts=one.attempts,
                actor=one.actor,
                started_at=to_datetime(one.started_at),
            )
            for one in seen.running
        ],
        workers=[
            WorkerStatus(
                actor=worker.actor,
                host=worker.host,
                pid=worker.pid,
                queues=worker.queues,
                slots=worker.slots,
                started_at=to_datetime(worker.started_at),
            )
            for worker in seen.workers
        ],
        transactions=[
            TransactionStatus(
                id=tx.name,
                state=tx.state,
                session=tx.session,
                actor=tx.actor,
                created_at=to_datetime(tx.created_at),
                expires_at=optional_datetime(tx.expires_at),
            )
            for tx in seen.transactions
        ],
        schedules=[to_schedule(summary) for summary in seen.schedules],
        tasks=seen.tasks,
        outbox=seen.outbox,
        scripts=[
            ScriptStatus(
                id=at.id,
                queue=at.queue,
                state=at.state,
                step=at.step,
                step_state=at.step_state,
                wake_at=optional_datetime(at.wake_at),
                answer_with=at.answer,
            )
            for at in seen.scripts
        ],
    )


def _queue(queue: query.QueueStatus) -> QueueStatus:
    resumes_at = None if queue.paused_until == END_OF_TIME else queue.paused_until
    return QueueStatus(
        name=queue.name,
        **{str(state): count for state, count in queue.counts.items()},
        overdue=queue.overdue,
        paused=queue.paused_until is not None,
        paused_until=optional_datetime(resumes_at),
        downtime_until=optional_datetime(queue.down_until),
        open_breakers=queue.open_breakers,
        workers=queue.workers,
        unattended=queue.is_unattended(),
        abandoned=queue.is_abandoned,
    )


def _fault(fault: query.Fault) -> FaultStatus:
    return FaultStatus(
        queue=fault.queue,
        state=fault.state,
        fault=fault.fault,
        messages=fault.messages,
        is_sample=fault.is_sample,
        first_at=to_datetime(fault.first_at),
        last_at=to_datetime(fault.last_at),
        example_id=fault.example_id,
        stderr=fault.stderr,
        at_most_once=fault.at_most_once,
        errors=[ErrorStatus(**error._asdict()) for error in fault.errors],
        examined=fault.examined,
        caller=fault.caller,
    )
