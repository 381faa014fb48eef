"""What messages have died of, and what those that are to be retried last failed with."""

from collections import Counter
from collections.abc import Iterable, Mapping

from reliq_store.model import limits
from reliq_store.model.dates import to_datetime
from reliq_store.model.rows import CALLER_ROUTE
from reliq_store.model.states import DEAD, SCHEDULED, State
from reliq_store.model.stderr import last_error_line
from reliq_store.queue.next_state import is_at_most_once
from reliq_store.reports import errors, steps
from reliq_store.reports.status_records import ErrorStatus, FaultStatus
from reliq_store.storage.unit_of_work import Snapshot

_SAMPLED_DEATHS = 50
_MOST_ERRORS = 3
# A fault's errors are counted in full up to this many messages, and past that in the latest batch.
_MOST_COUNTED = 5000
_FROM_QUEUE = "FROM reliq_messages WHERE queue = ?"
_DEAD_OF_FAULT = f"{_FROM_QUEUE} AND state = 'dead' AND fault = ?"


def commonest(
    view: Snapshot, deaths: Counter[tuple[str, str]], scheduled: Mapping[str, int], most: int
) -> list[FaultStatus]:
    """Up to `most` of each kind. Deaths are counted by queue and fault, the rest by queue."""
    retrying = [each for queue, n in scheduled.items() if n for each in _retrying(view, queue, n)]
    retrying.sort(key=lambda fault: -fault.messages)
    dead = [_dead(view, *which, count) for which, count in deaths.most_common(most)]
    shown = dead + retrying[:most]
    for fault in shown:
        fault.stderr = _last_stderr_line(view, fault.example_id)
    return shown


def _dead(view: Snapshot, queue: str, fault: str, count: int) -> FaultStatus:
    query = f"SELECT finished_at, id, route {_DEAD_OF_FAULT} ORDER BY finished_at {{}} LIMIT ?"
    ((first_at, *_),) = view.sql.rows(query.format("ASC"), (queue, fault, 1))
    examined = count if count <= _MOST_COUNTED else limits.BATCH
    latest = view.sql.rows(query.format("DESC"), (queue, fault, examined))
    last_at, example_id, _ = latest[0]
    routes = {message_id: route for _, message_id, route in latest}
    sample = view.messages("id = ANY(?)", (list(routes)[:_SAMPLED_DEATHS],))

    def caller_of(ids: Iterable[int]) -> str | None:
        if any(routes[message_id] != CALLER_ROUTE for message_id in ids):
            return None
        return "map" if view.queue(queue).owner == "map" else "retry"

    commonest = _by_error(view, list(routes))[:_MOST_ERRORS]
    found = _fault(queue, DEAD, fault, count, first_at, last_at, example_id)
    found.at_most_once = any(is_at_most_once(message, view.policy(message)) for message in sample)
    found.errors = [
        ErrorStatus(
            error=error,
            messages=len(ids),
            example_id=ids[0],
            caller=caller_of(ids),
            spent_step=_spent_step(view, ids[0]),
            is_overtaken=bool(steps.why_too_late(view, view.message(ids[0]))),
            next_undo=steps.next_undo(view, ids[0]),
        )
        for error, ids in commonest
    ]
    found.examined, found.caller = examined, caller_of(routes)
    found.spent_step = _spent_step(view, example_id)
    found.is_overtaken = bool(steps.why_too_late(view, view.message(example_id)))
    found.next_undo = steps.next_undo(view, example_id)
    return found


def _spent_step(view: Snapshot, message_id: int) -> str | None:
    at = steps.position_of(view, view.message(message_id))
    return at.step if at and at.has_failed and at.is_spent else None


def _by_error(view: Snapshot, ids: list[int]) -> list[tuple[str, list[int]]]:
    """Each error with its ids, which keep their order. The commonest comes first."""
    error_of = errors.of_messages(view, ids)
    alike: dict[str, list[int]] = {}
    for message_id in ids:
        alike.setdefault(error_of[message_id], []).append(message_id)
    return sorted(alike.items(), key=lambda pair: (-len(pair[1]), pair[0]))


def _retrying(view: Snapshot, queue: str, scheduled: int) -> list[FaultStatus]:
    """No index has these faults, so they come from a batch of the queue's scheduled messages."""
    rows = view.sql.rows(
        f"""SELECT sample.fault, count(*), min(first.finished_at), max(last.finished_at), max(id)
            FROM (SELECT id, fault, attempts, failures {_FROM_QUEUE} AND state = 'scheduled'
                  LIMIT {limits.BATCH}) AS sample
            JOIN reliq_attempts AS first
                ON first.message_id = id AND first.attempt = attempts - failures + 1
            JOIN reliq_attempts AS last ON last.message_id = id AND last.attempt = attempts
            WHERE sample.fault IS NOT NULL GROUP BY sample.fault""",
        (queue,),
    )
    return [_fault(queue, SCHEDULED, *row, is_sample=scheduled > limits.BATCH) for row in rows]


def _fault(
    queue: str,
    state: State,
    fault: str,
    count: int,
    first_at: int,
    last_at: int,
    example_id: int,
    *,
    is_sample: bool = False,
) -> FaultStatus:
    return FaultStatus(
        queue=queue,
        state=state,
        fault=fault,
        messages=count,
        is_sample=is_sample,
        first_at=to_datetime(first_at),
        last_at=to_datetime(last_at),
        example_id=example_id,
        stderr="",
        at_most_once=False,
    )


def _last_stderr_line(view: Snapshot, message_id: int) -> str:
    query = "SELECT stderr FROM reliq_attempts WHERE message_id = ? ORDER BY attempt DESC LIMIT 1"
    return last_error_line(view.sql.value(query, (message_id,)) or b"")
