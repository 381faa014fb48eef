"""What a database must supply. Everything else is written once, above this interface.

Operations write SQL in PostgreSQL's dialect with `?` parameters, keeping to what SQLite also
understands, plus these forms that the SQLite backend rewrites:

    column = ANY(?)                       the parameter is a list
    unnest(?::text[]) AS given(value)     likewise
    FOR UPDATE [SKIP LOCKED]
    octet_length(column)

States are written into the SQL, never bound, so that both planners can use the partial indexes.
`column || ''` and `column + 0` hide a column from them, where its index would be the wrong one.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from reliq_store import lazy
from reliq_store.model.errors import StoreFailure, StoreGone, Unavailable
from reliq_store.storage import topics

with lazy.imports():
    import logging

T = TypeVar("T")

FORMAT = 3
PATIENCE_SECONDS = 30.0
_MIGRATION_PAUSE_SECONDS = 0.2
USER_SQL_SECONDS = 5.0
USER_SQL_RULE = (
    "only INSERT, UPDATE, DELETE, CREATE TABLE and CREATE INDEX on your own tables are allowed, "
    "not reliq's tables or transaction control"
)


class StatementFailed(Exception):
    """A statement of the user's own failed, and the enclosing write must not commit."""


class Locked(Unavailable):
    """The store is there, but another program holds it."""


class Busy(Locked):
    """The store is held by another of reliq's writes, which is making progress."""


class Patience:
    """How long one write may wait for others.

    At PATIENCE_SECONDS it counts from the holder's last progress, so no write is too long to wait
    for. A caller that asks for less has other things to do, and gets its answer on time.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._ends_at = time.monotonic() + seconds
        self._saw_progress = False

    def left(self) -> float:
        return self._ends_at - time.monotonic()

    def note_progress(self) -> None:
        if self.seconds >= PATIENCE_SECONDS:
            self._ends_at = time.monotonic() + self.seconds
        else:
            self._saw_progress = True

    def exhausted(self, store_name: str) -> Unavailable:
        cause = f"{store_name} stayed locked for {self.seconds:g}s"
        if self._saw_progress:
            return Busy(f"{cause}, by a long write", remedy="try again")
        return Locked(cause, remedy="try again, or end the program holding it")


def _meta(sql: "Backend") -> dict[str, str]:
    return dict(sql.rows("SELECT name, value FROM reliq_meta"))


def warn(text: str) -> None:
    """Unless the program has set up logging, this is one line on stderr."""
    logging.getLogger("reliq_store").warning(text)


class Notifier(ABC):
    """Becomes readable soon after another thread's commit. It can miss one, so poll as well."""

    @abstractmethod
    def fileno(self) -> int | None:
        """What to wait on just now; None while there is nothing."""

    @abstractmethod
    def clear(self) -> bool:
        """Takes the notifications so far, without blocking, and says whether there were any."""

    @abstractmethod
    def close(self) -> None: ...


class Backend(ABC):
    """One connection. The methods from `now` on are for use inside `read` or `write`."""

    name: str  # for messages, so without any password
    kind: str  # the name of its folder of migrations
    spans_hosts: bool
    # Where each page of a commit counts, the row of a message that is enqueued alone stands for its
    # first log entry, until the next write of another kind puts that in the journal.
    logs_in_rows = False
    log = "reliq_journal"  # what to select the whole log from, under that name
    format = 0  # as last seen; 0 while there is no store
    meta: Mapping[str, str] = {}  # the rows of `reliq_meta`
    exists = True  # False for the empty stand-in of a store that isn't there
    _concerned = topics.NONE  # by the current write

    @abstractmethod
    def open(self, *, create: bool) -> bool:
        """Connects, changing no store that exists. False, with nothing open, if there is none."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def read(self, work: Callable[[], T]) -> T:
        """Runs `work` on one snapshot."""

    @abstractmethod
    def write(self, work: Callable[[], T], patience: float) -> T:
        """Runs `work` and syncs it, all or nothing. It may be undone and run again."""

    @abstractmethod
    def identify(self) -> None:
        """Inside a read or a write, finds out afresh whether there is a store, and its format."""

    @abstractmethod
    def readable(self) -> "Backend":
        """Where the store can be read in today's format, without being changed."""

    @abstractmethod
    def write_migration(self, then: Callable[[], None], patience: Patience) -> bool:
        """One try at `migrate`."""

    @abstractmethod
    def vacuum(self) -> None:
        """Makes the space of deleted rows free again."""

    @abstractmethod
    def notifier(self, wanted: int = topics.ALL) -> Notifier:
        """It tells only of commits that concern one of these topics."""

    @abstractmethod
    def bell(self, token: int) -> Notifier:
        """It tells of no commit, but only that `ring` was called with this token."""

    @abstractmethod
    def ring(self, token: int) -> None:
        """Outside a write. It never fails, and wakes no other listener."""

    @abstractmethod
    def now(self) -> int:
        """The time by the one clock that all users of the store share."""

    @abstractmethod
    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def raw_rows(
        self, texts: Sequence[str], rest: str, parameters: Sequence[Any] = ()
    ) -> list[Any]:
        """Selects `texts`, then the rest of a query. Text comes as bytes, which may be any."""

    @abstractmethod
    def run(self, statement: str, parameters: Sequence[Any] = (), *, is_plain: bool = False) -> int:
        """Returns how many rows changed. A plain one sets no timer, and makes nothing ready."""

    @abstractmethod
    def insert(
        self,
        table: str,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any] | None = None,
    ) -> None:
        """Adds rows in bulk. `shared` gives further columns, with one value for all rows."""

    @abstractmethod
    def new_ids(self, table: str, count: int) -> Sequence[int]:
        """Ascending ids that the table has never had. Insert them before asking again."""

    @abstractmethod
    def last_id(self, table: str) -> int:
        """The highest id that the table has ever been given, or 0."""

    @abstractmethod
    def skip_ids(self, table: str, last: int) -> None:
        """Makes sure that the table's new ids come after `last`."""

    @abstractmethod
    def lock_format(self) -> None:
        """Waits for the writes that have checked the format, and holds up others' checks."""

    @abstractmethod
    def lock_store(self) -> None:
        """Excludes every other writer until the commit, however long that takes."""

    @abstractmethod
    def lock(self, names: Iterable[str], *, shared: bool = False) -> None:
        """Excludes other writers that lock any of these names, unless both share the lock."""

    @abstractmethod
    def try_lock(self, name: str) -> bool:
        """As `lock`, but False at once if another writer has it."""

    @abstractmethod
    def journal_mark(self) -> str:
        """Stands for all the journal entries that this read can see."""

    @abstractmethod
    def journal_until(self, mark: str) -> tuple[str, list[Any]]:
        """A condition on `reliq_journal`, with its parameters, for the entries within the mark."""

    @abstractmethod
    def journal_since(self, mark: str) -> list[int]:
        """The ids of the entries that this read can see beyond the mark, in ascending order."""

    @abstractmethod
    def check_user_sql(self, statement: str, parameters: Sequence[Any]) -> None:
        """Raises InvalidInput for a statement that `run_user_sql` would never allow."""

    @abstractmethod
    def run_user_sql(self, statements: Iterable[tuple[str, Sequence[Any]]]) -> None:
        """Runs users' writes, kept from reliq's tables, within USER_SQL_SECONDS in all."""

    def write_unsynced(self, work: Callable[[], T], patience: float) -> T:
        """As `write`, but until a later one syncs, a crash that also ends this process may undo it.

        A server can crash alone, so there it is synced all the same.
        """
        return self.write(work, patience)

    def incarnation(self) -> str:
        """It changes whenever the store may have been restored under this connection."""
        return ""

    def notify(self, concerned: int = topics.ALL) -> None:
        """Notifies other connections that want any of these topics, once this write commits."""
        self._concerned |= concerned

    def journal_enqueues(self) -> None:
        """Only where it `logs_in_rows`."""
        raise NotImplementedError

    def settings(self, read: Callable[..., T], *arguments: Hashable) -> T:
        """For a `read` of `reliq_meta` or `reliq_queues` alone, whose answer may be cached."""
        return read(self, *arguments)

    def outlook(self, statement: str, parameters: tuple[Hashable, ...] = ()) -> list[Any]:
        """As `rows`, for what is due. They may be from before plain statements and log entries."""
        return self.rows(statement, parameters)

    def erase_deleted(self) -> None:
        """From now on, what this connection deletes leaves no copy in the store's file."""
        if self.kind == "sqlite":
            self.value("PRAGMA secure_delete = ON")

    def migrate(self, seconds: float, then: Callable[[], None] = lambda: None) -> bool:
        """Brings the store to today's format and runs `then`, in one commit. False if it had it."""
        patience = Patience(seconds)
        while True:
            try:
                return self.write_migration(then, patience)
            except Unavailable as error:
                if patience.left() <= 0:
                    raise error.within(f"{self.name} can't be migrated yet") from None
                time.sleep(_MIGRATION_PAUSE_SECONDS)
            finally:  # It may have been undone.
                self.format = 0
                with suppress(Unavailable):
                    self.read(self.identify)

    def is_outdated(self) -> bool:
        if self.format < FORMAT:
            self.read(self.identify)  # Another process may have migrated it.
        return self.format < FORMAT

    def check_format(self) -> None:
        """Every write does, as another process may have raised it since the store was opened."""
        self._note_meta(self.settings(_meta))

    def _note_meta(self, meta: Mapping[str, str]) -> None:
        try:
            self.meta, self.format = meta, int(meta["format"])
        except (KeyError, ValueError):
            cause = f"{self.name} is damaged, as it has no format number"
            raise StoreFailure(cause, remedy="restore a backup") from None
        if self.format > FORMAT:
            raise StoreGone(
                f"{self.name} has format {self.format}, but this reliq reads up to {FORMAT}",
                remedy="upgrade reliq",
            )

    def value(self, statement: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(statement, parameters)
        return rows[0][0] if rows else None
