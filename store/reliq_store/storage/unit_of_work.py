"""What every operation is given: a snapshot to read, or a change to make and journal."""

import os
from _thread import _local
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, Unpack

from reliq_store.model import limits
from reliq_store.model.errors import ReliqError, no_such_message
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import (
    BODY,
    HOLDER_EXPIRY,
    MESSAGE_COLUMNS,
    NOTICES,
    Columns,
    MessageRow,
    StoredCommand,
)
from reliq_store.model.states import Chore, Event, Replay, State, Transition, check_transition
from reliq_store.model.text import check_note, storable
from reliq_store.policy.effective import Policy, resolve
from reliq_store.storage import topics
from reliq_store.storage.backend import Backend
from reliq_store.storage.sqlite.leases import Leases
from reliq_store.tuples import NamedTuple

P = ParamSpec("P")
T = TypeVar("T")
Messages = Sequence[MessageRow]

DEFAULTS = ""  # the name of the queue row that holds the store's defaults

# In microseconds; under the time that a holder of the shortest lease keeps to spare.
_RENEWAL_SLACK = 5000
_SELECT_MESSAGES = f"SELECT {', '.join(MESSAGE_COLUMNS)} FROM reliq_messages WHERE ".replace(
    " due_at,", f" CASE WHEN holder IS NULL THEN due_at ELSE coalesce(due_at, {HOLDER_EXPIRY}) END,"
)
_JOURNAL_COLUMNS = (
    "event",
    "queue",
    "first_id",
    "last_id",
    "state",
    "detail",
    "tx_id",
    "task",
    "from_queue",
)
_acting = _local()


class Abort(Exception):
    """Undoes a write. The database then commits `instead`, and raises `error`."""

    def __init__(self, error: ReliqError, instead: Callable[["UnitOfWork"], None]) -> None:
        self.error = error
        self.instead = instead


class Queue(NamedTuple):
    name: str
    settings: str = "{}"
    paused_until: int | None = None
    has_commands: int = 0
    owner: str | None = None


def _queues_where(sql: Backend, condition: str, *parameters: Any) -> list[Queue]:
    query = f"SELECT {', '.join(Queue._fields)} FROM reliq_queues WHERE {condition}"
    return [Queue(*row) for row in sql.rows(query, parameters)]


class Snapshot:
    """The store at one moment."""

    def __init__(self, sql: Backend, features: "Features", now: int) -> None:
        self.sql = sql
        self.features = features
        self.now = now
        self._queues: dict[str, Queue | None] = {}

    def find_queue(self, name: str) -> Queue | None:
        if name not in self._queues:
            self._queues[name] = None
            self._load_queues("name IN ('', ?)", name)
        return self._queues[name]

    def queue(self, name: str) -> Queue:
        return self._queues.get(name) or self.find_queue(name) or Queue(name)

    def all_queues(self) -> list[Queue]:
        return sorted(queue for queue in self._load_queues("TRUE") if queue.name != DEFAULTS)

    def _load_queues(self, condition: str, *parameters: Any) -> list[Queue]:
        queues = self.sql.settings(_queues_where, condition, *parameters)
        for queue in queues:
            self._queues[queue.name] = queue
        return queues

    def forget_queues(self) -> None:
        self._queues.clear()

    def queue_policy(self, name: str, options: str | None = None, command: bool = False) -> Policy:
        """The queue's policy; or with `options`, that of a message which has them."""
        settings = self.queue(name).settings
        # No default that is meant for work, such as --retries 0, may cost a notice.
        defaults = None if name == NOTICES else self.find_queue(DEFAULTS)
        return resolve(defaults.settings if defaults else "{}", settings, options, command)

    def policy(self, message: MessageRow) -> Policy:
        return self.queue_policy(message.queue, message.options, message.command is not None)

    def messages(self, condition: str, parameters: Sequence[Any] = ()) -> list[MessageRow]:
        return [MessageRow(row) for row in self.sql.rows(_SELECT_MESSAGES + condition, parameters)]

    def message(self, message_id: int, locking: str = "") -> MessageRow:
        found = self.messages(f"id = ? {locking}", (message_id,))
        if not found:
            raise no_such_message(message_id)
        return found[0]

    def bodies(self, ids: list[int]) -> dict[int, bytes]:
        """A damaged store may lack one."""
        rows = self.sql.rows(f"SELECT id, {BODY} FROM reliq_messages WHERE id = ANY(?)", (ids,))
        return {message_id: body for message_id, body in rows if body is not None}


class Timer(NamedTuple):
    """Something that falls due. Whichever command sweeps next applies a batch of it."""

    next_at: str  # a query for when the first is due
    # It returns the messages that it failed, or None if other commits had locked all that is due.
    apply: Callable[["UnitOfWork"], list[MessageRow] | None]


class Features(Protocol):
    """All that the queue tells the features, or asks of them. `features.table` is the one."""

    def timers(self, view: Snapshot) -> tuple[Timer, ...]: ...
    def before_timers(self, change: "UnitOfWork") -> None: ...
    def take_lock(
        self, change: "UnitOfWork", message: MessageRow, holder: int | None, *, stays: bool
    ) -> Outcome | bool: ...
    def on_step_inside_lock(
        self, change: "UnitOfWork", message: MessageRow, *, is_revisit: bool
    ) -> str | None: ...
    def on_handlers_gone(self, change: "UnitOfWork", ids: list[int]) -> None: ...
    def on_moved(self, change: "UnitOfWork", moved: Messages, event: Transition) -> None: ...
    def on_ready(self, change: "UnitOfWork", queue: str, ids: Sequence[int]) -> None: ...
    def on_stored(
        self, change: "UnitOfWork", ids: Sequence[int], command: StoredCommand
    ) -> None: ...
    def on_finished(self, change: "UnitOfWork", finished: list[MessageRow]) -> None: ...
    def on_urls_added(
        self, change: "UnitOfWork", queue: str, added: list[str], lost: list[str]
    ) -> None: ...
    def on_removed(self, change: "UnitOfWork", ids: list[int], *, dropped: bool) -> None: ...
    def on_replay(self, change: "UnitOfWork", messages: Messages, how: Replay) -> None: ...
    def on_chore(self, change: "UnitOfWork", chore: Chore, ids: list[int]) -> None: ...
    def has_worker(self, view: Snapshot, message: MessageRow) -> bool: ...
    def is_only_suspended(self, view: Snapshot, token: int) -> bool: ...
    def on_holder_lapsed(self, change: "UnitOfWork", token: int, at: int) -> bool | None: ...
    def why_not_replay(
        self, change: "UnitOfWork", messages: Messages, how: Replay, known: dict[int, str]
    ) -> dict[int, str]: ...
    def lock_parents(
        self, change: "UnitOfWork", parents: Sequence[tuple[int, bool]]
    ) -> tuple[bool, Callable[[Sequence[int]], None]]: ...
    def is_needed(self, view: Snapshot, message_id: int) -> bool: ...
    def with_unmet_parents(self, view: Snapshot, ids: list[int]) -> Collection[int]: ...
    def begin_for_attempt(self, change: "UnitOfWork", token: int) -> int: ...
    def end_for_attempt(self, change: "UnitOfWork", tx_id: int, failure: str | None) -> None: ...


class UnitOfWork(Snapshot):
    """One commit in the making."""

    def __init__(
        self,
        sql: Backend,
        features: Features,
        clock: Callable[[], int],
        actor: str,
        leases: Leases | None = None,
        only_enqueues: bool = False,
    ) -> None:
        super().__init__(sql, features, clock())
        self._clock = clock
        self._leases = leases
        self._renewed_at = 0
        self.actor = actor
        # For the caller to act on, once this has committed.
        self.policy_requests: list[int] = []
        self.after_commit: list[Callable[[Any], None]] = []  # each is given the Database
        self.renewals: dict[int, Callable[[UnitOfWork], None]] = {}  # of its own holders, by token
        self.acting_for: int | None = None  # the transaction that the log credits, if no other
        self.note: str | None = None  # the user's reason, for the log
        self.effort = 0  # how much of its share of chores it has used
        self._deferred: dict[Callable[[UnitOfWork, list[Any]], None], list[Any]] = {}
        self._journal: list[tuple[Any, ...]] = []
        self._concerned = topics.NONE
        self._may_log_in_row = sql.logs_in_rows
        if not only_enqueues:
            self._apply_renewals()
            self._journal_enqueues()

    def _journal_enqueues(self) -> None:
        """Before anything else happens to those messages, or enters the log after them."""
        if self._may_log_in_row:
            self._may_log_in_row = False
            self.sql.journal_enqueues()

    def catch_up(self) -> None:
        """Call it after waiting for a lock: a lease or a rate must count from the wait's end."""
        self.now = max(self.now, self._clock())
        self._apply_renewals()

    def _apply_renewals(self) -> None:
        """After reading the clock, so that none that was left before then is missed."""
        if self._leases and self.now - self._renewed_at > _RENEWAL_SLACK:
            self._renewed_at = self.now
            self._leases.apply_renewals()

    def messages(self, condition: str, parameters: Sequence[Any] = ()) -> list[MessageRow]:
        found = super().messages(condition, parameters)
        self.catch_up()  # Or one that was written meanwhile would seem to be from the future.
        return found

    def before_commit(self, action: Callable[["UnitOfWork", list[T]], None], item: T) -> None:
        """Has `action` called before the commit, once, with every item registered for it."""
        self._deferred.setdefault(action, []).append(item)

    def run_deferred(self) -> bool:
        """False if there was nothing to do."""
        had_any = bool(self._deferred)
        while self._deferred:
            self._journal_enqueues()
            action = next(iter(self._deferred))
            action(self, self._deferred.pop(action))
        return had_any

    def begin_use(self, feature: str) -> None:
        """Notes it in `reliq_meta`. Until then, no commit looks for that feature's rows."""
        if feature not in self.sql.meta:
            self.sql.lock_format()  # This waits for the commits that will not look.
            query = "INSERT INTO reliq_meta VALUES (?, '1') ON CONFLICT DO NOTHING"
            self.sql.run(query, (feature,))
            self.sql.meta = {**self.sql.meta, feature: "1"}

    def chance(self) -> float:
        return int.from_bytes(os.urandom(4)) / 2**32

    def locked(self, ids: list[int]) -> list[MessageRow]:
        return self.messages("id = ANY(?) ORDER BY id FOR UPDATE", (ids,)) if ids else []

    def move(
        self,
        messages: Sequence[MessageRow],
        event: Transition,
        state: State,
        detail: str | None = None,
        **columns: Unpack[Columns],
    ) -> None:
        """Makes one transition on locked messages, guarded by their state and token."""
        assignments = "".join(f", {column} = ?" for column in columns)
        alike: dict[tuple[State, int | None, str, int | None], list[MessageRow]] = {}
        for message in messages:
            traits = (message.state, message.token, message.queue, message.tx_id)
            alike.setdefault(traits, []).append(message)
        for (before, token, queue, tx_id), group in alike.items():
            check_transition(event, before, state)
            ids = [message.id for message in group]
            # The state is hidden from the planner, which must go by id and not by a state's index.
            changed = self.sql.run(
                f"UPDATE reliq_messages SET state = '{state}'{assignments} "
                f"WHERE id = ANY(?) AND state || '' = '{before}' AND coalesce(token, -1) = ?",
                (*columns.values(), ids, -1 if token is None else token),
            )
            if changed != len(ids):
                raise AssertionError(f"{event} found message {ids[0]} changed while it was locked")
            to, tx_id = columns.get("queue", queue), columns.get("tx_id") or tx_id
            self.log_messages(event, to, ids, state, detail, tx_id, None if to == queue else queue)
        for message in messages:
            message.__dict__.update(columns, state=state)
        self.features.on_moved(self, messages, event)

    def log_messages(
        self,
        event: Event,
        queue: str,
        ids: Iterable[int],
        state: str,
        detail: str | None = None,
        tx_id: int | None = None,
        from_queue: str | None = None,
    ) -> None:
        if event not in ("claim", "step"):
            self._concerned |= self._topics_of(queue)
            self._concerned |= self._topics_of(from_queue) if from_queue else topics.NONE
        for first, last in _runs(ids):
            self._journal.append(
                (
                    event,
                    queue,
                    first,
                    last,
                    state,
                    detail,
                    tx_id or self.acting_for,
                    None,
                    from_queue,
                )
            )

    def log_new(self, queue: str, ids: Sequence[int], state: str, tx_id: int | None) -> str | None:
        """Call it just before inserting these messages, with the result as their `sender`."""
        is_alone = self._may_log_in_row and len(ids) == 1 and tx_id is None
        if is_alone and ids[0] % limits.LOGGED_IN_ROWS and not person():
            self._concerned |= self._topics_of(queue)
            return self.actor
        self._journal_enqueues()
        self.log_messages("enqueue" if tx_id is None else "stage", queue, ids, state, None, tx_id)
        return None

    def _topics_of(self, name: str) -> int:
        queue, defaults = self._queues.get(name), self._queues.get(DEFAULTS)
        # In doubt it counts as workable, which costs less than a query or parsing the settings.
        if not queue or not defaults or queue.has_commands:
            return topics.of_queue(name) | topics.WORKABLE
        has_handler = '"handler"' in queue.settings or '"handler"' in defaults.settings
        return topics.of_queue(name) | (topics.WORKABLE if has_handler else topics.NONE)

    def log(
        self,
        event: Event,
        detail: str | None = None,
        *,
        queue: str | None = None,
        state: str | None = None,
        tx_id: int | None = None,
        task: str | None = None,
    ) -> None:
        """Journals a change to something other than a message."""
        self._concerned = topics.ALL
        self._journal.append((event, queue, None, None, state, detail, tx_id, task, None))

    def write_journal(self) -> None:
        if self._journal:
            self._journal_enqueues()
            entries = [(self.now, self.actor, *entry) for entry in self._journal]
            shared = {"note": self.note} if self.note else {}
            if named := person():
                shared["on_behalf_of"] = storable(named[: limits.NAME_CHARACTERS])
            self.sql.insert("reliq_journal", ("at", "actor", *_JOURNAL_COLUMNS), entries, shared)
            self._journal = []
        if self._concerned:
            self.sql.notify(self._concerned)
            self._concerned = topics.NONE


def person() -> str | None:
    """Whom this process acts for, if that is known."""
    named: str | None = getattr(_acting, "name", None)
    return named or os.environ.get("RELIQ_ACTOR") or os.environ.get("SUDO_USER")


@contextmanager
def on_behalf_of(name: str) -> Iterator[None]:
    """For a process that serves several people. It holds for this thread only."""
    _acting.name = name
    try:
        yield
    finally:
        _acting.name = None


def noted(
    operation: Callable[Concatenate[UnitOfWork, P], T], note: str | None
) -> Callable[Concatenate[UnitOfWork, P], T]:
    """The same operation, with the note on all that it logs."""
    checked = check_note(note)

    def run(change: UnitOfWork, /, *args: P.args, **kwargs: P.kwargs) -> T:
        change.note = checked
        return operation(change, *args, **kwargs)

    return run


def _runs(ids: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Runs of consecutive ids. None is longer than a batch, which bounds a search by id."""
    if (
        isinstance(ids, list)
        and 0 < len(ids) <= limits.BATCH
        and ids == list(range(ids[0], ids[0] + len(ids)))
    ):
        yield ids[0], ids[-1]  # The usual case, without a step for each.
        return
    first = last = -2
    for current in ids:
        if current != last + 1 or current - first >= limits.BATCH:
            if first > 0:
                yield first, last
            first = current
        last = current
    if first > 0:
        yield first, last


def among(ids: list[int]) -> tuple[str, tuple[object, ...]]:
    """A condition for these distinct, sorted ids, and its parameters. A range is the quicker."""
    if ids[-1] - ids[0] == len(ids) - 1:
        return "id BETWEEN ? AND ?", (ids[0], ids[-1])
    return "id = ANY(?)", (ids,)


def batches(items: Sequence[T]) -> Iterator[list[T]]:
    for start in range(0, len(items), limits.BATCH):
        yield list(items[start : start + limits.BATCH])
