"""The commits of a process that holds a lock for itself, for as long as its holder lasts."""

from reliq_store import lazy
from reliq_store.features.locks import line, tickets
from reliq_store.features.locks.tickets import Ticket
from reliq_store.queue import holders
from reliq_store.queue.holders import Holder
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.queue import timers


def ticket_for(holder: Holder, name: str, slots: int, label: str) -> Ticket:
    within = " ".join(tickets.enclosing())
    return Ticket(name, slots, f"{holder.token:016x}", label, within, holder.token)


def take(change: UnitOfWork, holder: Holder, wanted: Ticket) -> str | None:
    """Joins the line, or stays in it. None once it holds the lock, and until then, why not."""
    holder.renew(change)
    line.guard(change)
    own = tickets.select(change, "holder = ?", holder.token)
    ticket = line.ask_again(change, own[0]) if own else line.join(change, wanted)
    has_swept = False
    while not ticket.is_held and (line.expire_gone(change) or not has_swept):
        has_swept = bool(timers.sweep(change))
        (ticket,) = tickets.select(change, "holder = ?", holder.token)
        ticket = line.ask_again(change, ticket)
    return None if ticket.is_held else tickets.why_busy(change, wanted.name)


def is_own(view: Snapshot, holder: Holder) -> bool:
    return any(ticket.is_held for ticket in tickets.select(view, "holder = ?", holder.token))


def leave(change: UnitOfWork, holder: Holder) -> None:
    holders.release(change, holder.token)  # Its row first, in the order that a sweep locks them.
    line.free(change, holder.token)
