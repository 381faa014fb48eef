"""Replacing a message's body, and keeping the one that it had."""

from collections.abc import Sequence
from itertools import groupby

from reliq_store.model.rows import BODY, MessageRow
from reliq_store.queue import bodies
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple


class OldBody(NamedTuple):
    """One row of `reliq_old_bodies`, less its key."""

    attempts: int  # how many had been made by then
    replaced_at: int
    actor: str
    body: bytes


def replace(change: UnitOfWork, edits: Sequence[tuple[MessageRow, bytes]]) -> None:
    """For locked messages that are not running."""
    for message, body in edits:
        change.sql.run(
            f"""INSERT INTO reliq_old_bodies
                   (message_id, position, attempts, replaced_at, actor, body)
               SELECT id, (SELECT count(*) + 1 FROM reliq_old_bodies WHERE message_id = id),
                   ?, ?, ?, {BODY}
               FROM reliq_messages WHERE id = ?""",
            (message.attempts, change.now, change.actor, message.id),
        )
        bodies.replace(change.sql, message.id, body)
    for (queue, state), alike in groupby((m for m, _ in edits), lambda m: (m.queue, m.state)):
        change.log_messages("transform", queue, [message.id for message in alike], state)


def of_message(view: Snapshot, message_id: int) -> list[OldBody]:
    """Oldest first."""
    query = f"SELECT {', '.join(OldBody._fields)} FROM reliq_old_bodies WHERE message_id = ?"
    return [OldBody(*row) for row in view.sql.rows(f"{query} ORDER BY position", (message_id,))]
