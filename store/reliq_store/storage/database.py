"""An open store, on which operations are run: each as one snapshot or one commit."""

import os
import pwd
import time
from _thread import RLock
from collections.abc import Callable
from typing import Concatenate, ParamSpec, Self, TypeVar

from reliq_store.messages import groups
from reliq_store.model.errors import STORE_TROUBLE, OutcomeUnknown, RolledBack
from reliq_store.model.rows import this_host
from reliq_store.model.text import storable
from reliq_store.storage import location as locations
from reliq_store.storage.backend import PATIENCE_SECONDS, Backend
from reliq_store.storage.unit_of_work import Doomed, Snapshot, UnitOfWork

P = ParamSpec("P")
T = TypeVar("T")


class Database:
    def __init__(self, backend: Backend, location: str) -> None:
        self.backend = backend
        self.location = location  # may hold a password; `backend.name` is for showing
        self.clock: Callable[[], int] = backend.now
        self.patience = PATIENCE_SECONDS
        # By the monotonic clock. No lease from the last write counts from before this.
        self.write_began_at = 0.0
        # Called after a commit with the messages whose failures await a policy service.
        self.on_questions: Callable[[list[int]], None] = lambda ids: None
        self.actor = storable(f"{_user()}@{this_host()}:{os.getpid()}")
        self._one_thread = RLock()

    @classmethod
    def open(cls, location: str | os.PathLike[str] | None = None, *, create: bool = True) -> Self:
        located = locations.locate(location)
        return cls(locations.connect(located, create=create), located)

    def close(self) -> None:
        with self._one_thread:
            self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(
        self, operation: Callable[Concatenate[Snapshot, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self._one_thread:
            return self.backend.read(
                lambda: operation(Snapshot(self.backend, self.clock()), *args, **kwargs)
            )

    def write(
        self, operation: Callable[Concatenate[UnitOfWork, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def work() -> tuple[T, list[int]]:
            self.write_began_at = time.monotonic()
            change = UnitOfWork(self.backend, self.clock, self.actor)
            result = operation(change, *args, **kwargs)
            see_to_consequences(change)
            change.write_journal()
            return result, change.policy_requests

        try:
            with self._one_thread:
                result, policy_requests = self.backend.write(work, self.patience)
        except Doomed as doomed:
            # The write that found this out was undone, so the rollback needs a commit of its own.
            self.write(_abandon, doomed)
            raise RolledBack(str(doomed)) from None
        if policy_requests:
            self.on_questions(policy_requests)
        return result


def record_ending(write: Callable[[], T], what: str) -> T:
    """The work has happened, so its record is worth retrying, and "try again" would mislead."""
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return write()
        except STORE_TROUBLE as trouble:
            if time.monotonic() >= give_up_at:
                raise OutcomeUnknown(f"{what}, but that may not be recorded: {trouble}") from None
            time.sleep(0.25)


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container may run as a user that it has no name for.
        return str(os.getuid())


def _abandon(change: UnitOfWork, doomed: Doomed) -> None:
    change.abandoned_transactions[doomed.tx_id] = doomed.reason


def see_to_consequences(change: UnitOfWork) -> None:
    if change.abandoned_transactions:
        # Imported late: it brings in every ending, and most short-lived commands need none.
        from reliq_store.transactions.rollback import roll_back_abandoned

        roll_back_abandoned(change)
    groups.advance(change)
