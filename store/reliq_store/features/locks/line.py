"""A lock's line: joining it, leaving it, and calling whoever is next.

A lock is never handed over. The next waiter is called, and takes it in a commit of its own. So one
that is suspended, cut off or without a worker holds up the others only until its call runs out.
"""

from reliq_store import lazy
from reliq_store.features.locks import tickets
from reliq_store.features.locks.tickets import NOT_WAITING, WAITING, Ticket
from reliq_store.model.rows import LOCKS_IN_USE, MessageRow
from reliq_store.model.states import READY, SCHEDULED, WAITS_FOR_LOCK
from reliq_store.model.times import SECOND
from reliq_store.queue import holders
from reliq_store.queue.holders import Process
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.features.locks import deadlocks

CALL = 5 * SECOND
# For a query of `reliq_locks`: the holder whose process is at work for a ticket, if any is.
AT_WORK = """coalesce(
    (SELECT holder FROM reliq_messages WHERE id = reliq_locks.message_id),
    (SELECT holder FROM reliq_lingering WHERE message_id = reliq_locks.message_id LIMIT 1),
    reliq_locks.holder)"""


def guard(change: UnitOfWork) -> None:
    """Call it before reading tickets to change them. It covers all locks, as deadlocks do."""
    change.begin_use(LOCKS_IN_USE)
    change.sql.lock(["locks"])
    change.catch_up()


def join(change: UnitOfWork, ticket: Ticket) -> Ticket:
    """Returns it held, or in line. If it would wait for ever, it leaves and raises Conflict."""
    last = "SELECT place FROM reliq_locks WHERE name = ? ORDER BY place DESC LIMIT 1"
    place = 1 + (change.sql.value(last, (ticket.name,)) or 0)
    ticket = ticket._replace(place=place, actor=change.actor, since=change.now)
    change.sql.insert("reliq_locks", Ticket._fields, [ticket])
    if outer := tickets.around_this_process(change, ticket.name):
        # With a ticket of its own, it keeps the slot if it outlasts the call around it.
        return tickets.save(change, ticket._replace(state="held", slot=outer[0].slot))
    return _refuse_deadlock(change, _advance(change, ticket.name, ticket) or ticket)


def _refuse_deadlock(change: UnitOfWork, ticket: Ticket) -> Ticket:
    if ticket.within and not ticket.is_held and (deadlock := deadlocks.find(change, ticket)):
        leave(change, [ticket])
        raise deadlock
    return ticket


def ask_again(change: UnitOfWork, ticket: Ticket) -> Ticket:
    """For a waiter that is at hand. One that was passed over comes back to its place."""
    if ticket.is_held:
        return ticket
    was_away = ticket.state == "passed"
    if ticket.state != "waiting":
        ticket = tickets.save(change, ticket._replace(state="waiting", due_at=None))
    ticket = _advance(change, ticket.name, ticket) or ticket
    return _refuse_deadlock(change, ticket) if was_away else ticket


def change_lane(change: UnitOfWork, ticket: Ticket, lane: str) -> None:
    if lane != ticket.lane:
        query = "UPDATE reliq_locks SET lane = ? WHERE name = ? AND place = ?"
        change.sql.run(query, (lane, ticket.name, ticket.place))
        _advance(change, ticket.name)


def leave(change: UnitOfWork, leaving: list[Ticket]) -> None:
    for ticket in leaving:
        query = "DELETE FROM reliq_locks WHERE name = ? AND place = ?"
        change.sql.run(query, (ticket.name, ticket.place))
        if not ticket.is_held:
            _ring(change, ticket)
        elif ticket.slot == ticket.place:
            change.log("lock", f"{ticket.name}, by {ticket.label}", state="freed")
    for name in sorted({ticket.name for ticket in leaving}):
        _advance(change, name)


def _advance(change: UnitOfWork, name: str, at_hand: Ticket | None = None) -> Ticket | None:
    """Calls as many as have room, in order. Returns `at_hand` if that now holds the lock."""
    others = tickets.under_way(change, name)
    taken = before = tickets.slots_taken(others)
    unserved = [ticket.lane for ticket in others if ticket.state == "passed" and ticket.lane]
    first = f"""name = ? AND {WAITING} AND (place = ? OR NOT (coalesce(lane, '') = ANY(?)))
                ORDER BY place LIMIT 1"""
    place, held = at_hand.place if at_hand else 0, None
    # One that is called must still have room when it comes, though a later one allows more slots.
    limits = [ticket.slots for ticket in others if ticket.state == "called"]
    while found := tickets.select(change, first, name, place, unserved):
        if taken >= min([found[0].slots, *limits]):
            break
        if at_hand and found[0].place == place:
            held = at_hand._replace(state="held", slot=place, actor=change.actor, since=change.now)
            change.log("lock", f"{name}, by {tickets.save(change, held).label}", state="held")
        elif found[0].lane and not change.sql.value("SELECT 1 FROM reliq_workers LIMIT 1"):
            _wake(change, found[0]._replace(state="passed"))
            unserved.append(found[0].lane)
            continue
        else:
            _wake(change, found[0]._replace(state="called", due_at=change.now + CALL))
            limits.append(found[0].slots)
        taken += 1
    if found and (taken > before or not at_hand):  # The first that waits watches those ahead.
        watcher = f"name = ? AND {WAITING} AND holder + 0 IS NOT NULL ORDER BY place LIMIT 1"
        for ticket in tickets.select(change, watcher, name):
            _ring(change, ticket)
    return held


def _wake(change: UnitOfWork, ticket: Ticket) -> None:
    tickets.save(change, ticket)
    _ring(change, ticket)
    for message in change.locked([ticket.message_id] if ticket.message_id else []):
        if message.state == SCHEDULED and message.reason == WAITS_FOR_LOCK:
            change.move([message], "due", READY, due_at=change.now, reason=None)


def _ring(change: UnitOfWork, ticket: Ticket) -> None:
    if token := ticket.holder:
        change.after_commit.append(lambda database: database.ring(token))


def pass_over(change: UnitOfWork) -> list[MessageRow]:
    """Those whose calls have run out. As a timer, it fails no message."""
    guard(change)
    late = tickets.select(change, "due_at <= ?", change.now)
    for ticket in late:
        tickets.save(change, ticket._replace(state="passed", due_at=None))
    for name in sorted({ticket.name for ticket in late}):
        _advance(change, name)
    return []


def free(change: UnitOfWork, token: int) -> None:
    """What a process has for itself. What it has for a message goes when that does."""
    own = "holder = ? AND message_id IS NULL"
    if tickets.select(change, own, token):
        guard(change)
        leave(change, tickets.select(change, own, token))


def processes(view: Snapshot, condition: str, *parameters: object) -> list[Process]:
    """Those at work for the tickets that meet the condition."""
    rows = view.sql.rows(f"SELECT {AT_WORK} FROM reliq_locks WHERE {condition}", parameters)
    return holders.processes(view, [token for (token,) in rows if token])


def expire_gone(change: UnitOfWork) -> bool:
    """So that nobody waits out the lease of a holder that is known to be gone. True if any is."""
    gone = [p.token for p in processes(change, NOT_WAITING) if p.expires_at and p.is_gone()]
    if gone:
        holders.expire(change, gone)
    return bool(gone)
