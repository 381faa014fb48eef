"""The commits around one run of a step."""

import os
from collections.abc import Callable

from reliq_store import lazy
from reliq_store.features.steps import step_rows
from reliq_store.features.steps.model import WAITS, StepRow, StepState
from reliq_store.features.steps.requests import IN_BATCH, OWN_BATCH, new_nonce, this_process
from reliq_store.features.steps.requests import Place as Place
from reliq_store.features.steps.requests import Reached as Reached
from reliq_store.features.steps.requests import StepRequest as StepRequest
from reliq_store.model import limits
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.fingerprints import Reading
from reliq_store.model.rows import HELD_LOCKS, MessageRow, new_token
from reliq_store.model.states import DEAD, OUT_OF_ORDER, RUNNING
from reliq_store.model.text import quoted
from reliq_store.queue.receipts import Target
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.steps import additions as added
    from reliq_store.features.steps import revisits, undo_commands
    from reliq_store.model import outcomes
    from reliq_store.queue import history, lingering, settle

_ROW = "WHERE message_id = ? AND position = ?"
# Each ends with the condition of the partial index that it is to use.
_SAME_NAME = "message_id = ? AND parent = ? AND label = ? AND occurrence > 0"
_PASSED = "message_id = ? AND parent = ? AND label = ? AND passed_in = ? AND passed_in <> 0"
# How far a script has got. One statement is quicker than five.
_PROGRESS = f"""SELECT
    (SELECT seed FROM reliq_scripts WHERE message_id = ?),
    (SELECT forgotten_from FROM reliq_scripts WHERE message_id = ?),
    (SELECT occurrence FROM reliq_steps WHERE {_PASSED} ORDER BY occurrence DESC LIMIT 1),
    (SELECT occurrence FROM reliq_steps WHERE {_SAME_NAME} ORDER BY occurrence DESC LIMIT 1),
    (SELECT position FROM reliq_steps WHERE message_id = ? ORDER BY position DESC LIMIT 1)"""


class Suspended(BaseException):
    """The attempt is over, and the message will start again when its wait is."""


def current_message(view: Snapshot, place: Place, locking: str = "") -> MessageRow:
    """Raises unless the attempt, and the step that the call is inside, are still running."""
    attempt = place.attempt
    message = next(iter(view.messages(f"id = ? {locking}", (attempt.id,))), None)
    if message is None or message.state != RUNNING or message.token != attempt.token:
        if message and _is_suspending(view, message, attempt):
            raise Suspended
        if message and (message.state, message.fault) == (DEAD, OUT_OF_ORDER):
            raise Conflict(f"message {message.id} can't go on: {message.reason}")
        raise Conflict(
            f"the attempt in RELIQ_RECEIPT is over, or is not one of {view.sql.name}",
            remedy="start the script again with reliq retry or reliq replay",
        )
    return message


def is_over(view: Snapshot, place: Place) -> bool:
    """Whether the attempt has ended, so that nothing of a step in it could be recorded."""
    try:
        current_message(view, place)
    except (Conflict, Suspended):
        return True
    return False


def _is_suspending(view: Snapshot, message: MessageRow, attempt: Target) -> bool:
    if (attempt.id, attempt.token) not in {each[:2] for each in lingering.current(view)}:
        return False
    ended = history.find_attempt(view, message.id, message.attempts)
    return ended is not None and ended.outcome == outcomes.SUSPENDED


def _running(view: Snapshot, message: MessageRow, position: int, token: int) -> StepRow:
    for step in step_rows.select(view, "message_id = ? AND position = ?", message.id, position):
        if step.token == token and step.state in ("running", "waiting"):
            return step
    raise _run_is_over(message)


def _run_is_over(message: MessageRow) -> Conflict:
    return Conflict(f"that run of a step of message {message.id} is over")


def is_abandoned(step: StepRow, message: MessageRow) -> bool:
    """A wait of an earlier attempt is not: this attempt may not have got there yet."""
    is_expected = step.state == "waiting" and step.attempt < message.attempts and not step.parent
    return not (is_expected or step.is_live(message))


def start(database: Database, request: StepRequest) -> Reached:
    """Commits `reach`. The step's end is synced, and that covers all that came before it."""
    synced = not request.may_be_lost
    return until_reached(
        lambda: database.commit(lambda change: reach(change, request), synced=synced).result
    )


def until_reached(write: Callable[[], Reached | None]) -> Reached:
    while (reached := write()) is None:
        pass
    return reached


def reach(change: UnitOfWork, request: StepRequest) -> Reached | None:
    """Passes the step if it is behind the script, and otherwise starts it.

    None if the commit went on deleting old steps that are in its way, so that it needs another.
    None too if it ended the script for being out of order, which the next commit then raises.
    """
    place = request.place
    if request.is_guarded and IN_BATCH in place.items:
        cause = "a batch may have other items next time, so a step in it could start twice"
        raise InvalidInput(
            cause, remedy="drop -n and -X, or give the map --delivery at-most-once in its place"
        )
    if request.undo and OWN_BATCH in place.items:
        cause = "a batch's items are remembered one by one, so an undo would leave some as done"
        raise InvalidInput(cause, remedy="drop -n and -X, or drop --undo")
    message = current_message(change, place, "FOR UPDATE")
    key = (message.id, place.parent, request.key)
    if place.retries:
        _rewind(change, place, key)
    seed, forgotten_from, passed, known, last = change.sql.rows(
        _PROGRESS, (message.id, message.id, *key, place.token, *key, message.id)
    )[0]
    if forgotten_from:
        step_rows.delete_forgotten(change, step_rows.script_row(change, message))
        return None
    parent = _running(change, message, place.parent, place.parent_token) if place.parent else None
    occurrence = 1 + (passed or 0)
    is_revisit = occurrence <= (known or 0)
    if os.environ.get(HELD_LOCKS) and (
        why := change.features.on_step_inside_lock(change, message, is_revisit=is_revisit)
    ):
        refusal = outcomes.Outcome(outcomes.FAILED, OUT_OF_ORDER, final=True, reason=why)
        settle.interrupt(change, [(message, refusal)])
        return None
    same = f"{_SAME_NAME} AND occurrence = ?"
    for step in step_rows.select(change, same, *key, occurrence) if is_revisit else ():
        return revisits.reach(change, message, step, request)
    seed = message.nonce if seed is None else seed
    nonce = new_nonce(seed, parent.nonce if parent else 0, occurrence, request.key)
    return Reached(_add(change, message, parent, 1 + (last or 0), occurrence, nonce, request))


def _rewind(change: UnitOfWork, place: Place, key: tuple[int, int, str]) -> None:
    """Each attempt of a `retry` in the script comes to the occurrences that its first came to."""
    attempts = dict(each.split(".") for each in place.retries.split())
    query = f"SELECT position, passed_under FROM reliq_steps WHERE {_PASSED}"
    for position, under in change.sql.rows(query, (*key, place.token)):
        earlier = (each.partition(".") for each in (under or "").split())
        if any(attempts.get(call, attempt) != attempt for call, _, attempt in earlier):
            change.sql.run(f"UPDATE reliq_steps SET passed_in = 0 {_ROW}", (key[0], position))


def _add(
    change: UnitOfWork,
    message: MessageRow,
    parent: StepRow | None,
    position: int,
    occurrence: int,
    nonce: int,
    request: StepRequest,
) -> StepRow:
    name = f"{parent.name}/" if parent else ""
    name += request.label + (f"#{occurrence}" if occurrence > 1 else "")
    if position > limits.STEPS_PER_MESSAGE:
        raise InvalidInput("a message has at most 100,000 steps", remedy="split the work")
    if len(name) > limits.STEP_NAME_CHARACTERS:
        cause = "the names of a step and those around it exceed 1,000 characters"
        raise InvalidInput(cause, remedy="shorten them; an await with a long key needs --name")
    step = StepRow(
        *(message.id, position, request.place.parent, request.key, occurrence, name),
        kind=request.kind,
        state="waiting" if request.kind in WAITS else "running",
        nonce=nonce,
        fingerprint=request.work._replace(stdin=None).to_json(),
        passed_under=request.place.retries or None,
        runs=1,
        attempt=message.attempts,
        token=new_token(),
        passed_in=0,
        process=this_process(os.getpid()),
        at_most_once=int(request.is_guarded),
        started_at=change.now,
    )
    if request.undo:
        step = step._replace(undo=undo_commands.stored(change, message, step, request.undo))
    change.sql.insert("reliq_steps", StepRow._fields, [step])
    return step


def next_run(change: UnitOfWork, place: Place, step: StepRow, fault: str | None) -> StepRow:
    """For a retry in place, which holds the step while it waits."""
    message = current_message(change, place, "FOR UPDATE")
    token = new_token()
    if not change.sql.run(
        """UPDATE reliq_steps SET state = 'running', token = ?, runs = runs + 1, finished_at = NULL
           WHERE message_id = ? AND position = ? AND token = ?""",
        (token, message.id, step.position, step.token),
    ):
        raise Conflict(f"step {quoted(step.name)} was started by another call in this attempt")
    note_retry(change, step, fault)
    return step._replace(token=token)


def note_retry(change: UnitOfWork, step: StepRow, fault: str | None) -> None:
    """So that the run of its job counts as flaky, though no attempt of the script failed."""
    query = f"UPDATE reliq_steps SET retried_at = ?, retried_fault = ? {_ROW}"
    change.sql.run(query, (change.now, fault, *step[:2]))


class Ending(NamedTuple):
    state: StepState = "done"
    fault: str | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    is_cut: bool = False
    has_started: bool = True  # False if the host was too short to start it
    is_masked: bool = False
    stdin: Reading | None = None
    additions: "added.Additions | None" = None


def finish(change: UnitOfWork, place: Place, step: StepRow, ending: Ending) -> None:
    message = current_message(change, place, "FOR UPDATE")
    is_passed = ending.state == "done" or step.kind in WAITS
    was_running = change.sql.run(
        """UPDATE reliq_steps SET state = ?, fault = ?, finished_at = ?, passed_in = ?,
                                  runs = runs - ?, is_cut = ?, is_masked = ?,
                                  fingerprint = ?, stdout = ?, stderr = ?
           WHERE message_id = ? AND position = ? AND token = ?
           AND state || '' IN ('running', 'waiting')""",
        (
            *(ending.state, ending.fault, change.now, place.token if is_passed else 0),
            *(
                int(not ending.has_started),
                int(ending.is_cut),
                int(ending.is_masked),
                step.work._replace(stdin=ending.stdin).to_json()
                if ending.stdin
                else step.fingerprint,
                ending.stdout,
            ),
            *(ending.stderr[-limits.OUTPUT_BYTES :], message.id, step.position, step.token),
        ),
    )
    if not was_running:
        raise _run_is_over(message)
    if ending.additions:
        added.save_with_step(change, step, ending.additions)
    detail = f"{step.name}: {ending.fault or ending.state}"
    change.log_messages("step", message.queue, [message.id], RUNNING, detail)
