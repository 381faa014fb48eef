"""The store's format, which says only which releases may open it.

It rises at the first use of something that an older release would mishandle.
"""

from reliq_store.model.errors import Conflict
from reliq_store.model.rows import has_exited
from reliq_store.storage.unit_of_work import UnitOfWork

_FIRST_RELEASE = {2: "0.2"}
_OLD_WORKERS = "FROM reliq_workers WHERE coalesce(format, 1) < ?"


def require(change: UnitOfWork, needed: int, feature: str, *, logs: bool = True) -> None:
    """Call it in the write that stores the feature, so that both happen or neither does."""
    if change.sql.format >= needed:
        return
    change.sql.lock_format()
    # This waits for any old worker that is registering, and the number then keeps others out.
    query = "UPDATE reliq_meta SET value = ? WHERE name = 'format' AND CAST(value AS INTEGER) < ?"
    was_raised = change.sql.run(query, (str(needed), needed))
    change.sql.format = needed
    if not was_raised:
        return
    release = f"reliq {_FIRST_RELEASE[needed]}"
    if live := _live_old_workers(change, needed):
        raise Conflict(
            f"{feature} needs format {needed}, which would break the workers older than {release} "
            f"that are running: {', '.join(live)}",
            remedy="upgrade and restart them first",
        )
    change.sql.run(f"DELETE {_OLD_WORKERS}", (needed,))
    if logs:
        change.log("upgrade", f"format {needed}, for {feature}")
    change.upgrade = (
        f"{change.sql.name} now has format {needed}, for {feature}; "
        f"only {release} and later can open it"
    )


def _live_old_workers(change: UnitOfWork, needed: int) -> list[str]:
    query = f"SELECT actor, host, pid, expires_at {_OLD_WORKERS} ORDER BY started_at FOR UPDATE"
    return [
        actor
        for actor, host, pid, expires_at in change.sql.rows(query, (needed,))
        if expires_at > change.now and not has_exited(host, pid)
    ]
