"""What a status holds. Fields are named as the keys of `reliq status --json` are."""

from dataclasses import dataclass, field
from datetime import datetime

from reliq_store.features.transactions.tx_rows import TransactionState
from reliq_store.model.states import State
from reliq_store.reports.schedules import Schedule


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
    spent_step: str | None  # the at-most-once step that the example died in
    is_overtaken: bool  # Later work has had the example's lock, so it can't simply go on.
    next_undo: int | None  # of the example, which can't go on before its undos have ended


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
    spent_step: str | None = None  # likewise
    is_overtaken: bool = False  # likewise
    next_undo: int | None = None  # likewise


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
class LabelStatus:
    """A label that has not succeeded since it last failed."""

    name: str
    failed_at: datetime
    error: str | None


@dataclass(kw_only=True)
class QuestionStatus:
    """A question that waits for an answer."""

    id: int
    queue: str
    step: str
    text: str
    asked_at: datetime
    ends_at: datetime | None
    not_by: str | None  # who may not approve it
    answer_with: str  # the words after `reliq approve` or `reliq reject`


@dataclass(kw_only=True)
class LockUser:
    """A holder of a lock, or a waiter."""

    label: str
    id: int | None  # of its message, unless it is a `reliq lock`
    actor: str
    slots: int
    since: datetime


@dataclass(kw_only=True)
class LockStatus:
    """A lock that is held or waited for."""

    name: str
    holders: list[LockUser]
    waiters: list[LockUser]  # in order of arrival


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
    failing_labels: list[LabelStatus]  # the latest failure first
    tasks: dict[str, int]  # by state
    outbox: int  # rows that are not yet messages
    scripts: list[ScriptStatus]  # the newest that are at a step
    questions: list[QuestionStatus]  # the oldest
    locks: list[LockStatus]
