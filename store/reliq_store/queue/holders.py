"""Holders: the processes that have work in hand.

A holder is one row of `reliq_holders`: a token, a process and an expiry. Claims, tasks,
transactions, calls and workers point to it, so one write renews them all. Once it has lapsed, a
sweep takes them back and deletes it. A holder that was only asleep can come back under its token,
and then learns from each piece of work whether that is still its own.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from reliq_store.model.errors import STORE_TROUBLE, Conflict, InvalidInput, RolledBack, Unavailable
from reliq_store.model.rows import has_exited, new_token, pid_space, this_host
from reliq_store.model.times import micros, parse_duration
from reliq_store.storage.database import Database, T
from reliq_store.storage.outages import record_ending
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

SHORTEST_LEASE = 0.1
# For a query of `reliq_messages`, with a token: the claims that end when that holder does.
CLAIMS = "state = 'running' AND due_at IS NULL AND holder = ?"
_RENEW = """INSERT INTO reliq_holders (token, actor, host, pid, pid_space, guardian, expires_at)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (token)
            DO UPDATE SET guardian = excluded.guardian, expires_at = excluded.expires_at"""


class Process(NamedTuple):
    """A holder, as others see it."""

    token: int
    pid: int
    pid_space: str
    guardian: int | None
    expires_at: int

    def is_gone(self) -> bool:
        """Known to be, and its commands with it, as its guardian kills them before it exits."""
        pids = (self.pid, self.guardian or self.pid)
        return all(has_exited(pid, self.pid_space) for pid in pids)


def processes(view: Snapshot, tokens: list[int]) -> list[Process]:
    query = f"SELECT {', '.join(Process._fields)} FROM reliq_holders WHERE token = ANY(?)"
    return [Process(*row) for row in view.sql.rows(query, (tokens,))] if tokens else []


def parse_lease(value: object) -> float:
    seconds = parse_duration(value)
    if seconds < SHORTEST_LEASE:
        raise InvalidInput("a lease under 100ms can't be renewed in time")
    return seconds


class Holder:
    """This process as a holder. Its times are by the monotonic clock."""

    def __init__(self, database: Database, lease: float) -> None:
        self.token, self.lease = new_token(), lease
        self.ends = 0.0  # when its commands must be dead, with time to spare
        self.renew_at = 0.0  # when to call `keep`
        self.patience = min(lease / 10, 2.0)  # what a write may wait, and leave time to renew
        self.guardian: int | None = None  # the pid of the one that starts its commands
        self._stored_guardian: int | None = None
        self._database = database
        self._fresh_until = 0.0

    def hold(self, change: UnitOfWork) -> bool:
        """Call it in each commit that takes work. True if it had to renew, so may have lapsed."""
        # The store's clock may have run on while this one stood still, as in a laptop's sleep.
        # Where writers overlap, the lock keeps a sweep away, and waits out a commit in doubt.
        expiry = "SELECT expires_at FROM reliq_holders WHERE token = ? FOR UPDATE"
        is_fresh = time.monotonic() < self._fresh_until and self.has_stored_guardian
        found = change.sql.outlook(expiry, (self.token,)) if is_fresh else []
        if found and found[0][0] > change.now:
            change.renewals[self.token] = self.renew
            return False
        self.renew(change)
        return True

    @property
    def has_stored_guardian(self) -> bool:
        return self.guardian in (None, self._stored_guardian)

    def renew(self, change: UnitOfWork) -> None:
        began_at = time.monotonic()

        def note(_: Database) -> None:
            self._note_renewal(began_at)
            self._stored_guardian = self.guardian

        change.after_commit.append(note)
        change.renewals[self.token] = self.renew
        change.catch_up()
        process = (change.actor, this_host(), os.getpid(), pid_space(), self.guardian)
        change.sql.run(_RENEW, (self.token, *process, change.now + micros(self.lease)))

    def _note_renewal(self, at: float) -> None:
        self.ends = at + self.lease * 0.9
        self.renew_at = self._fresh_until = at + self.lease / 3

    def keep(self, is_own: Callable[[UnitOfWork], bool]) -> bool:
        """Renews if that is due. False once `is_own` says, or raises, that the work was taken.

        If the store can't be reached, `renew_at` is soon and `ends` stays as it was.
        """

        def renew(change: UnitOfWork) -> bool:
            self.renew(change)
            return is_own(change)

        if time.monotonic() < self.renew_at:
            return True
        try:
            with suppress(*STORE_TROUBLE):
                return self.trying(lambda: self._database.commit(renew)).result
            return True
        except (RolledBack, Conflict):
            return False
        finally:
            self.renew_at = max(self.renew_at, time.monotonic() + min(0.25, self.patience))

    def trying(self, write: Callable[[], T]) -> T:
        """One try at a write. It waits only briefly for a locked store, and costs no lease."""
        try:
            with self._database.waiting_at_most(self.patience):
                return write()
        except Unavailable:
            at = time.monotonic()
            has_left = at >= self._fresh_until and self._database.leave_renewal(
                self.token, self.lease
            )
            if has_left and time.monotonic() < self.ends:
                self._note_renewal(at)
            raise

    def record(self, write: Callable[[], T], what: str) -> T:
        """As `record_ending`, keeping the lease for as long as that takes."""
        return record_ending(partial(self.trying, write), what, self.lease)


def let_lapse(change: UnitOfWork, holder: Holder, in_hand: list[int]) -> None:
    """Gives its other claims a deadline: an error made it lose track of them, started or not."""
    query = (
        f"UPDATE reliq_messages SET due_at = ?, holder = NULL WHERE {CLAIMS} AND NOT id = ANY(?)"
    )
    change.sql.run(query, (change.now + micros(holder.lease), holder.token, in_hand))


def release(change: UnitOfWork, token: int) -> bool:
    """For a holder whose work is over. False if it still has some, and so is left to lapse."""
    if change.sql.spans_hosts:
        # A commit in doubt may be adding claims, which a DELETE that waited for it would not see.
        change.sql.rows("SELECT 1 FROM reliq_holders WHERE token = ? FOR UPDATE", (token,))
    query = f"""DELETE FROM reliq_holders WHERE token = ?
                AND NOT EXISTS (SELECT 1 FROM reliq_messages WHERE {CLAIMS})
                AND NOT EXISTS (SELECT 1 FROM reliq_lingering WHERE holder = ?)"""
    return bool(change.sql.run(query, (token, token, token)))


def expire(change: UnitOfWork, tokens: list[int], at: int = 0) -> None:
    """Leaves what they hold to the first sweep from then on."""
    change.sql.run("UPDATE reliq_holders SET expires_at = ? WHERE token = ANY(?)", (at, tokens))
