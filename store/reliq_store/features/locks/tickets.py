"""Tickets: the rows of `reliq_locks`, one for each holder of a lock and each waiter."""

import os
from collections.abc import Sequence
from typing import Literal

from reliq_store.model.rows import HELD_LOCKS, MessageRow
from reliq_store.model.text import plural, quoted
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

# A waiter is `called` when its turn comes, and `passed` over if it does not come for it in time.
TicketState = Literal["waiting", "called", "passed", "held"]

# These have the conditions of partial indexes.
NOT_WAITING = "state <> 'waiting'"
WAITING = "state = 'waiting'"
_NAMED_HOLDERS = 3


class Ticket(NamedTuple):
    name: str
    slots: int  # It may hold the lock when fewer than this many do.
    owner: str  # by which calls inside it know it: a holder's token, or a message's uid
    label: str  # what it is, for people
    within: str = ""  # the owners that can't go on while it waits
    holder: int | None = None  # the process that waits for it; without a message, also its lease
    message_id: int | None = None
    work_id: int | None = None  # that message, or the script whose step it undoes
    lane: str | None = None  # Messages that the same workers serve are passed over together.
    place: int = 0  # in order of arrival
    state: TicketState = "waiting"
    slot: int | None = None  # once held: its place, or that of the holder that it is inside
    actor: str = ""
    since: int = 0  # when it began to wait, or to hold
    due_at: int | None = None  # when its call runs out

    @property
    def is_held(self) -> bool:
        return self.state == "held"

    def describe(self) -> str:
        return self.label if self.message_id else f"{self.label} under {self.actor}"


def label_of(message: MessageRow) -> str:
    if message.undo_of:
        return f"the undos of message {message.undo_of}"
    if message.schedule:
        return f"message {message.id} (schedule {quoted(message.schedule)})"
    owner, _, name = (message.name or "").partition(" ")
    if owner == "retry":
        return f"message {message.id} ({quoted(name)})"
    return f"message {message.id}" + (owner and f" (of {quoted(owner)})")


def select(view: Snapshot, condition: str, *parameters: object) -> list[Ticket]:
    query = f"SELECT {', '.join(Ticket._fields)} FROM reliq_locks WHERE {condition}"
    return [Ticket(*row) for row in view.sql.rows(query, parameters)]


def save(change: UnitOfWork, ticket: Ticket) -> Ticket:
    columns = ", ".join(f"{column} = ?" for column in Ticket._fields)
    query = f"UPDATE reliq_locks SET {columns} WHERE name = ? AND place = ?"
    change.sql.run(query, (*ticket, ticket.name, ticket.place))
    return ticket


def under_way(view: Snapshot, name: str) -> list[Ticket]:
    """All but the waiting ones, which may be many."""
    return select(view, f"name = ? AND {NOT_WAITING} ORDER BY place", name)


def slots_taken(tickets: Sequence[Ticket]) -> int:
    return len({t.slot or t.place for t in tickets if t.state in ("held", "called")})


def enclosing() -> list[str]:
    """The owners that this process is part of."""
    return os.environ.get(HELD_LOCKS, "").split()


def around_this_process(view: Snapshot, name: str) -> list[Ticket]:
    owners = enclosing()
    held = f"name = ? AND {NOT_WAITING} AND state = 'held' AND owner = ANY(?)"
    return select(view, held, name, owners) if owners else []


def outermost(view: Snapshot) -> list[Ticket]:
    """For each lock that is held around this process."""
    held = f"{NOT_WAITING} AND state = 'held' AND owner = ANY(?) ORDER BY name, place DESC"
    return list({ticket.name: ticket for ticket in select(view, held, enclosing())}.values())


def why_busy(view: Snapshot, name: str) -> str:
    tickets = under_way(view, name)
    holders = [ticket for ticket in tickets if ticket.is_held]
    ahead = holders or [ticket for ticket in tickets if ticket.state == "called"]
    if not ahead:
        return f"lock {quoted(name)} has earlier waiters"
    named = ", ".join(ticket.describe() for ticket in ahead[:_NAMED_HOLDERS])
    more = f" and {plural(left, 'other')}" if (left := len(ahead) - _NAMED_HOLDERS) > 0 else ""
    return f"lock {quoted(name)} is {'held by' if holders else 'passing to'} {named}{more}"


def why_waiting(view: Snapshot, message: MessageRow) -> str:
    return why_busy(view, str(view.policy(message).lock))
