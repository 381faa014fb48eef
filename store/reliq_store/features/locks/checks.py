"""What `doctor` checks of locks."""

from collections.abc import Iterator

from reliq_store.features.locks import line, tickets
from reliq_store.features.locks.tickets import NOT_WAITING
from reliq_store.model.findings import WARNING, Finding
from reliq_store.model.states import WAITS_FOR_LOCK
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Snapshot

INVARIANTS = {
    "a lock has more holders than slots": """SELECT name FROM reliq_locks AS newest
        WHERE state = 'held' AND slot = place AND slots < (
            SELECT count(DISTINCT slot) FROM reliq_locks
            WHERE name = newest.name AND slot = place AND since < newest.since) + 1""",
    "a lock has lost its holder": """SELECT name FROM reliq_locks
        WHERE message_id IS NULL AND holder NOT IN (SELECT token FROM reliq_holders)""",
    "a message waits for a lock, and is not in its line": f"""SELECT id FROM reliq_messages
        WHERE state = 'scheduled' AND reason = '{WAITS_FOR_LOCK}' AND NOT EXISTS (
            SELECT 1 FROM reliq_locks WHERE message_id = id AND reliq_locks.state = 'waiting')""",
}


def check(view: Snapshot, reliq: str) -> Iterator[Finding]:
    """Of locks that others wait for, while no process is at work for their holders."""
    is_wanted = "name IN (SELECT name FROM reliq_locks WHERE state <> 'held')"
    idle = f"{NOT_WAITING} AND state = 'held' AND {line.AT_WORK} IS NULL AND {is_wanted}"
    for ticket in tickets.select(view, f"{idle} ORDER BY name, place"):
        summary = f"others wait for lock {quoted(ticket.name)}, held by {ticket.label}"
        remedy = f"{reliq} inspect {ticket.message_id} says why that is not running"
        yield Finding(WARNING, "work", summary, remedy)
