"""How locks are written in an export."""

from typing import get_args

from reliq_store.features.locks import messages
from reliq_store.features.locks.tickets import TicketState
from reliq_store.model.rows import LOCKS_IN_USE
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork


class _Tickets(Kind):
    def before_import(self, change: UnitOfWork, source: Snapshot) -> None:
        tables = ("reliq_locks", "reliq_lock_turns")
        if any(source.sql.value(f"SELECT 1 FROM {table} LIMIT 1") for table in tables):
            change.begin_use(LOCKS_IN_USE)
        # A command that had yet to stop kept its lock, and will never tell this store of its end.
        ended = """SELECT message_id FROM reliq_locks WHERE message_id IS NOT NULL AND NOT EXISTS
                   (SELECT 1 FROM reliq_messages WHERE id = message_id AND finished_at IS NULL)"""
        messages.review_later(change, [message_id for (message_id,) in source.sql.rows(ended)])


TICKET = _Tickets(
    "lock",
    "reliq_locks",
    """name place state slots slot? owner label within holder? message? work? lane? actor since
       due_at?""",
    {
        "place slots slot work": v.ID,
        "state": v.choice(*get_args(TicketState)),
        "owner label within lane": v.TEXT,
        "since": v.TIME,
    },
    key_length=2,
    columns={"work": "work_id"},
)

TURN = Kind(
    "lock-turn",
    "reliq_lock_turns",
    "name work label excused",
    {"work": v.ID, "label excused": v.TEXT},
    columns={"work": "work_id"},
)

KINDS = (TICKET, TURN)
