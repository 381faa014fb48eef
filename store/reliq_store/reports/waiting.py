"""For the status: who holds and waits for each lock, and which questions wait for a person."""

from collections.abc import Container
from itertools import groupby

from reliq_store.features.locks import line, tickets
from reliq_store.features.locks.tickets import Ticket
from reliq_store.features.steps import questions as asking
from reliq_store.model import limits
from reliq_store.model.dates import optional_datetime, to_datetime
from reliq_store.reports.status_records import LockStatus, LockUser, QuestionStatus
from reliq_store.storage.unit_of_work import Snapshot


def locks(view: Snapshot) -> list[LockStatus]:
    """Without the processes that the next caller would find gone."""
    processes = line.processes(view, "holder IS NOT NULL AND message_id IS NULL")
    gone = {each.token for each in processes if each.expires_at <= view.now or each.is_gone()}
    present = [t for t in tickets.select(view, "TRUE ORDER BY name, place") if t.holder not in gone]
    found = []
    for name, group in groupby(present, lambda ticket: ticket.name):
        own = list(group)
        by_slot: dict[int | None, Ticket] = {}  # A call inside a holder is part of that.
        for ticket in (each for each in own if each.is_held):
            by_slot.setdefault(ticket.slot, ticket)
        waiters = [_user(ticket) for ticket in own if not ticket.is_held]
        holders = list(map(_user, by_slot.values()))
        found.append(LockStatus(name=name, holders=holders, waiters=waiters))
    return found


def _user(ticket: Ticket) -> LockUser:
    return LockUser(
        label=ticket.describe(),
        id=ticket.message_id,
        actor=ticket.actor,
        slots=ticket.slots,
        since=to_datetime(ticket.since),
    )


def questions(view: Snapshot, queues: Container[str]) -> list[QuestionStatus]:
    return [
        QuestionStatus(
            id=each.message.id,
            queue=each.message.queue,
            step=each.step.name,
            text=each.question.text,
            asked_at=to_datetime(each.step.started_at),
            ends_at=optional_datetime(each.step.wake_at),
            not_by=each.question.starter,
            answer_with=each.words,
        )
        for each in asking.waiting(view, limits.BATCH)
        if each.message.queue in queues
    ]
