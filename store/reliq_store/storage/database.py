"""An open store, on which operations are run: each as one snapshot or one commit."""

import os
import pwd
from _thread import RLock
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Concatenate, Generic, ParamSpec, Self, TypeVar

from reliq_store.model.errors import ReliqError, StoreGone
from reliq_store.model.rows import this_host
from reliq_store.model.text import storable
from reliq_store.storage.backend import FORMAT, PATIENCE_SECONDS, Backend, warn
from reliq_store.storage.sqlite.leases import Leases
from reliq_store.storage.unit_of_work import Abort, Features, Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

P = ParamSpec("P")
T = TypeVar("T")


class Commit(NamedTuple, Generic[T]):
    result: T
    policy_requests: list[int]  # the messages whose failures now await a policy service


class Listener:
    """What the program that opened the store does after a commit. This one is a library's."""

    def on_policy_requests(self, database: "Database", message_ids: list[int]) -> None:
        """A library starts no handler, so it leaves them to a worker."""

    def on_upgrade(self, text: str) -> None:
        warn(text)

    def on_outage(self, outage: ReliqError) -> None:
        """A caller that is prepared to wait has begun to wait for the store to come back."""


class Database:
    """`reliq_store.opening` makes one."""

    def __init__(
        self, backend: Backend, features: Features, location: str, listener: Listener | None = None
    ) -> None:
        self.backend = backend
        self.features = features
        self.location = location  # may hold a password; `backend.name` is for showing
        self.listener = listener or Listener()
        self.clock: Callable[[], int] = backend.now
        self.actor = storable(f"{_user()}@{this_host()}:{os.getpid()}")
        self.at_close: list[Callable[[], None]] = []  # run while it can still be used
        self._one_thread = RLock()
        self._patience = PATIENCE_SECONDS
        self._is_closed = self._is_closing = False
        self._close_pipe: tuple[int, int] | None = None
        self._leases = Leases(backend) if backend.exists and not backend.spans_hosts else None

    def close(self) -> None:
        with self._one_thread:
            self.end_waits()
            while self.at_close:
                self.at_close.pop(0)()
            if not self._is_closed:
                self._is_closed = True
                self.backend.close()

    def end_waits(self) -> None:
        """The first half of closing: it ends every wait, but reads and writes still work."""
        with self._one_thread:
            self._is_closing = True
            pipe, self._close_pipe = self._close_pipe, None
            for descriptor in pipe or ():
                os.close(descriptor)

    def close_signal(self) -> int:
        """A new descriptor, for the caller to close, which polls as ready after `end_waits`."""
        with self._one_thread:
            self.require_open(to_wait=True)
            self._close_pipe = self._close_pipe or os.pipe()
            return os.dup(self._close_pipe[0])

    def require_open(self, *, to_wait: bool = False) -> None:
        if self._is_closed or (to_wait and self._is_closing):
            raise StoreGone(f"{self.backend.name} was closed", remedy="open it again to use it")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(
        self, operation: Callable[Concatenate[Snapshot, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self._one_thread:
            self.require_open()
            sql = self.backend.readable()
            return sql.read(
                lambda: operation(Snapshot(sql, self.features, self.clock()), *args, **kwargs)
            )

    def read_as_it_is(self, work: Callable[[Backend], T]) -> T:
        """For what works alike on every format."""
        with self._one_thread:
            self.require_open()
            return self.backend.read(lambda: work(self.backend))

    def migrate(self, patience: float = PATIENCE_SECONDS) -> bool:
        """As the first write to an older store does. False if it has today's format."""

        def log() -> None:
            change = UnitOfWork(self.backend, self.features, self.clock, self.actor)
            change.log("upgrade", f"format {FORMAT}")
            change.write_journal()

        with self._one_thread:
            self.require_open()
            has_migrated = self.backend.is_outdated() and self.backend.migrate(patience, log)
        if has_migrated:
            self.listener.on_upgrade(
                f"{self.backend.name} now has format {FORMAT}, which older releases can't open"
            )
        return has_migrated

    def write(
        self, operation: Callable[Concatenate[UnitOfWork, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Commits the operation, and hands any policy requests that it made to the listener."""
        done = self.commit(lambda change: operation(change, *args, **kwargs))
        if done.policy_requests:
            self.listener.on_policy_requests(self, done.policy_requests)
        return done.result

    def commit(
        self,
        operation: Callable[[UnitOfWork], T],
        *,
        patience: float | None = None,
        synced: bool = True,
        only_enqueues: bool = False,
    ) -> Commit[T]:
        """For a caller that holds a lease, and so chooses how long to wait and when to ask.

        An operation that `only_enqueues` changes no earlier message, and so may write a single row.
        """

        leases = self._leases

        def work() -> "tuple[T, UnitOfWork]":  # Unquoted, it is built for each commit.
            self.backend.check_format()
            if leases:
                leases.begin()
            change = UnitOfWork(
                self.backend, self.features, self.clock, self.actor, leases, only_enqueues
            )
            result = operation(change)
            change.run_deferred()
            change.write_journal()
            if leases:
                leases.before_commit()
            return result, change

        if self.backend.format < FORMAT:
            self.migrate(patience or self._patience)
        try:
            with self._one_thread:
                self.require_open()
                write = self.backend.write if synced else self.backend.write_unsynced
                result, change = write(work, self._patience if patience is None else patience)
                if leases:
                    leases.after_commit()
        except Abort as abort:
            self.write(abort.instead)
            raise abort.error from None
        for action in change.after_commit:
            action(self)
        return Commit(result, change.policy_requests)

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """For this thread's writes within the block, if the store is locked."""
        with self._one_thread:
            before, self._patience = self._patience, seconds
            try:
                yield
            finally:
                self._patience = before

    def ring(self, token: int) -> None:
        with self._one_thread:
            self.backend.ring(token)

    def leave_renewal(self, token: int, seconds: float) -> bool:
        """Renews a holder without waiting to write. False if that can't be done."""
        return bool(self._leases and self._leases.leave_renewal(token, seconds))

    def dry_run(self, operation: Callable[[UnitOfWork], T]) -> T:
        """What the operation would return. It leaves the store as it is."""
        results: list[T] = []

        def work() -> None:
            sql.check_format()
            results.append(operation(UnitOfWork(sql, self.features, self.clock, self.actor)))
            raise _Undo

        with self._one_thread, suppress(_Undo):
            self.require_open()
            sql = self.backend.readable()
            sql.write(work, PATIENCE_SECONDS)
        return results[-1]


class _Undo(Exception):
    pass


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container may run as a user that it has no name for.
        return str(os.getuid())
