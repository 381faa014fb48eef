"""What an operator does to locked messages: replay and cancel."""

from itertools import groupby
from typing import NamedTuple

from reliq_store.messages import admission, keys, queues
from reliq_store.messages.next_state import is_at_most_once
from reliq_store.messages.settle import settle
from reliq_store.model import rows as model
from reliq_store.model.rows import Outcome, Record
from reliq_store.model.states import (
    CANCELLED,
    DONE,
    FINISHED,
    IN_TRANSACTION,
    READY,
    SCHEDULED,
    WAITING,
)
from reliq_store.storage.unit_of_work import Change

_NO_QUESTION = {"question": None, "plain_due_at": None, "earliest_at": None}
_FRESH_START = {"failures": 0, "fault": None, "alternate": None, "delivery": None}


class Batch(NamedTuple):
    changed: list[int]
    skipped: list[tuple[int, str]]  # each with the reason


def replay(
    change: Change, records: list[Record], *, force: bool = False, to: str | None = None
) -> Batch:
    reasons = {r.id: why for r in records if (why := _why_not_replay(change, r, force))}
    for queue, same_queue in groupby(records, lambda record: to or record.queue):
        willing = [record for record in same_queue if record.id not in reasons]
        reasons |= {r.record.id: r.reason for r in admission.screen(change, willing, queue)}
        willing = [record for record in willing if record.id not in reasons]
        if to and willing:
            queues.ensure(change, to, has_commands=any(record.command for record in willing))
        _make_ready(change, willing, queue)
    return Batch([r.id for r in records if r.id not in reasons], sorted(reasons.items()))


def _why_not_replay(change: Change, record: Record, force: bool) -> str | None:
    if record.state not in (SCHEDULED, WAITING, *FINISHED):
        return f"it is {'already ' if record.state == READY else ''}{record.state}"
    if force or record.state == SCHEDULED:
        return None
    if record.state == DONE:
        return "it is done; --force runs it again"
    if is_at_most_once(record, change.policy(record)):
        return "it is at-most-once and may have run; --force runs it again"
    return None


def _make_ready(change: Change, records: list[Record], queue: str) -> None:
    arriving = [r for r in records if r.state in FINISHED or r.queue != queue]
    hurried = [r for r in records if r.state not in FINISHED and r.queue == queue]
    for record in arriving:
        if record.key:
            keys.release_key(change, record)
    cleared = {"token": None, "reason": None} | _NO_QUESTION
    change.move(hurried, "replay", READY, None, due_at=change.now, **cleared)
    admission.admit(change, arriving, "replay", queue=queue, **cleared, **_FRESH_START)


def cancel(change: Change, records: list[Record]) -> Batch:
    skipped = [(r.id, "it is already done") for r in records if r.state == DONE]
    skipped += [(r.id, f"it is in tx-{r.tx_id}") for r in records if r.state in IN_TRANSACTION]
    willing = [r for r in records if r.state not in (DONE, CANCELLED, *IN_TRANSACTION)]
    settle(change, [(record, Outcome(model.WITHDRAWN)) for record in willing])
    return Batch([record.id for record in willing], sorted(skipped))
