"""Whether a new waiter would wait for ever."""

from collections import deque

from reliq_store.features.locks import tickets
from reliq_store.features.locks.tickets import Ticket
from reliq_store.model.errors import Conflict
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Snapshot


def find(view: Snapshot, waiter: Ticket) -> Conflict | None:
    """Plays the lines forward: a holder ends once no call inside it waits.

    Only a call that joins a line, or comes back to it, can close a cycle, so that one is told.
    """
    everyone = tickets.select(view, "state <> 'passed' ORDER BY name, place")
    held = [ticket for ticket in everyone if ticket.is_held]
    lines: dict[str, deque[Ticket]] = {}
    for ticket in (each for each in everyone if not each.is_held):
        lines.setdefault(ticket.name, deque()).append(ticket)
    has_moved = True
    while has_moved:
        stuck = {owner for line in lines.values() for t in line for owner in t.within.split()}
        held, has_moved = [ticket for ticket in held if ticket.owner in stuck], False
        for name, line in lines.items():
            taken = tickets.slots_taken([ticket for ticket in held if ticket.name == name])
            while line and taken < line[0].slots:
                line.popleft()
                has_moved = True
    if waiter not in lines[waiter.name]:
        return None
    rival = next(ticket for ticket in held if ticket.name == waiter.name)
    wanted = next(t for line in lines.values() for t in line if rival.owner in t.within.split())
    return Conflict(
        f"deadlock: lock {quoted(waiter.name)} is held by {rival.describe()}, which waits for "
        f"lock {quoted(wanted.name)}, and that can't be freed while this call waits",
        remedy="take locks in the same order everywhere",
    )
