"""Receiving messages, for a consumer that is not a worker."""

from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.errors import NotFound, OutcomeUnknown, RolledBack, StoreFailure, Unavailable
from reliq_store.model.rows import new_token
from reliq_store.model.text import quoted
from reliq_store.model.times import END_OF_TIME
from reliq_store.queue import timers
from reliq_store.queue.claim import Claim, Claimant, claim
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.storage.waiter import Waiter
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.transactions import tx_rows, using

DEFAULT_LEASE = 300.0


class _Look(NamedTuple):
    claims: list[Claim]
    idle_seconds: float  # zero: the store may hold more than one look could reach


def receive(
    database: Database,
    queue: str,
    *,
    limit: int = 1,
    lease: float = DEFAULT_LEASE,
    wait: float | None = 0,
    tx: str | None = None,
) -> list[Claim]:
    """Leases up to `limit` messages, or holds them in `tx`. Waits only for the first."""
    with Waiter(database, wait) as waiter:
        look = _commit_look(database, queue, limit, lease, tx)
        while not look.claims and (not look.idle_seconds or waiter.pause(look.idle_seconds)):
            try:
                look = _commit_look(database, queue, limit, lease, tx)
            except NotFound:  # Only a session can have gone since the first look.
                raise RolledBack(f"session {quoted(tx)} was closed, and rolled back") from None
        return look.claims


def _commit_look(database: Database, queue: str, limit: int, lease: float, tx: str | None) -> _Look:
    """A lost commit that took no message leaves nothing in doubt, so it counts as an outage."""
    looks: list[_Look] = []

    def look(change: UnitOfWork) -> _Look:
        looks.append(_look(change, queue, limit, lease, tx))
        return looks[-1]

    try:
        return database.write(look)
    except OutcomeUnknown:
        if not database.backend.spans_hosts or any(each.claims for each in looks):
            raise
        cause = f"the connection to {database.backend.name} was lost"
        raise Unavailable(cause, remedy="try again") from None


def _look(change: UnitOfWork, queue: str, limit: int, lease: float, reference: str | None) -> _Look:
    wake_at = timers.sweep(change).next_at
    if change.policy_requests:  # They are made after this commit, and a lease would be running.
        return _Look([], 0)
    tx = using.use(change, reference) if reference is not None else None
    claimant = Claimant(new_token(), None, lease, tx_id=tx.id if tx else None)
    claimed = claim(change, queue, claimant, min(limit, limits.OPERATIONS_PER_TRANSACTION + 1))
    if claimed.unknown and not claimed.batches:
        cause = f"queue {quoted(queue)} needs what is unknown here: {', '.join(claimed.unknown)}"
        raise StoreFailure(cause, remedy="upgrade reliq")
    claims = [first for first, *_ in claimed.batches]
    if tx:
        received = [tx_rows.Operation("receive", queue, each.message.id) for each in claims]
        tx_rows.add_operations(change, tx, received)
        # A blocked receive is not idle: it comes back in time to keep its transaction alive.
        wake_at = min(wake_at, change.now + tx.timeout // 3 if tx.timeout else END_OF_TIME)
    if claimed.throttle and claimed.throttle.until:
        wake_at = min(wake_at, claimed.throttle.until)
    return _Look(claims, 0 if claimed.look_again else timers.seconds_until(change, wake_at))
