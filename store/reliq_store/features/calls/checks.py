"""What `doctor` checks of the calls of `retry` and `map`."""

from collections.abc import Iterator

from reliq_store.features.calls import callers
from reliq_store.model.findings import WARNING, Finding
from reliq_store.model.rows import CALLER_ROUTE
from reliq_store.queue.invariants import MESSAGES
from reliq_store.storage.unit_of_work import Snapshot

INVARIANTS = {
    "a message of retry or map is unfinished, and has no caller": f"""{MESSAGES}
        route = '{CALLER_ROUTE}' AND finished_at IS NULL AND NOT EXISTS (
            SELECT 1 FROM reliq_calls AS caller WHERE caller.queue = message.queue
            AND coalesce(caller.message_id, message.id) = message.id)""",
    "a call has lost its holder": """SELECT holder FROM reliq_calls
        WHERE holder NOT IN (SELECT token FROM reliq_holders)""",
}


def check(view: Snapshot, reliq: str) -> Iterator[Finding]:
    for caller in callers.select(view, "expires_at <= ?", view.now):
        summary = f"a retry or map under {caller.actor} was killed, or stopped answering"
        remedy = f"{reliq} worker --drain cancels its work, as does any claim"
        yield Finding(WARNING, "work", summary, remedy)
