"""Circuit breakers: enough failures in a row stop a handler's calls, until one probe succeeds."""

from reliq_store.model.rows import MessageRow
from reliq_store.model.times import micros
from reliq_store.policy.effective import Policy
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple


class OpenBreaker(NamedTuple):
    failures: int
    open_until: int
    probe_id: int | None  # the probe that is running now

    def admits_probe(self, now: int) -> bool:
        return self.open_until <= now and self.probe_id is None


def open_in(view: Snapshot, queue: str, policy: Policy) -> dict[str, OpenBreaker]:
    """The queue's handlers whose breakers are open."""
    if policy.breaker is None:
        return {}
    rows = view.sql.rows(
        """SELECT handler, failures, failed_at,
                  (SELECT id FROM reliq_messages AS probe WHERE probe.id = breaker.probe_id
                   AND probe.state || '' = 'running' AND probe.handler = breaker.handler)
           FROM reliq_breakers AS breaker WHERE queue = ? AND failures >= ?""",
        (queue, policy.breaker),
    )
    cooldown = micros(policy.breaker_cooldown)
    return {handler: OpenBreaker(count, at + cooldown, probe) for handler, count, at, probe in rows}


def send_probe(change: UnitOfWork, message: MessageRow, handler: str) -> None:
    change.sql.run(
        "UPDATE reliq_breakers SET probe_id = ? WHERE queue = ? AND handler = ?",
        (message.id, message.queue, handler),
    )


def observe(change: UnitOfWork, message: MessageRow, threshold: int, *, failed: bool) -> None:
    change.sql.lock([f"queue {message.queue}"])
    which = (message.queue, message.handler)
    row = "FROM reliq_breakers WHERE queue = ? AND handler = ?"
    before = change.sql.value(f"SELECT failures {row}", which) or 0
    if failed:
        change.sql.run(
            """INSERT INTO reliq_breakers (queue, handler, failures, failed_at) VALUES (?, ?, ?, ?)
               ON CONFLICT (queue, handler)
               DO UPDATE SET failures = excluded.failures, failed_at = excluded.failed_at""",
            (*which, before + 1, change.now),
        )
        if before + 1 == threshold:
            change.log("breaker-open", message.handler, queue=message.queue)
    elif before:
        change.sql.run(f"DELETE {row}", which)
        if before >= threshold:
            change.log("breaker-close", message.handler, queue=message.queue)
