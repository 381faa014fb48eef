"""The commits around one run of a step."""

import os
from _blake2 import blake2b
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from reliq_store import lazy
from reliq_store.features.steps import step_rows
from reliq_store.features.steps.model import WAITS, StepKind, StepRow, StepState
from reliq_store.model import limits
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.rows import MessageRow, StoredCommand, has_exited, new_token, pid_space
from reliq_store.model.states import RUNNING
from reliq_store.model.text import quoted
from reliq_store.queue.receipts import Target
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    import shlex

    from reliq_store.features.calls import callers
    from reliq_store.features.variables import needs
    from reliq_store.model import outcomes
    from reliq_store.queue import history, lingering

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
_NEW_WORK_AFTER = ("done", "undone")


class Suspended(BaseException):
    """The attempt is over, and the message will start again when its wait is."""


class Place(NamedTuple):
    """Where in a script a call is made."""

    attempt: Target
    parent: int = 0  # the position of the step that it is inside, and the token of that run
    parent_token: int = 0

    def inside(self, step: StepRow) -> "Place":
        return Place(self.attempt, step.position, step.token)

    @property
    def token(self) -> int:
        return self.parent_token or self.attempt.token or 0


class StepRequest(NamedTuple):
    place: Place
    label: str
    kind: StepKind = "step"
    arguments: Sequence[bytes] = ()
    any_arguments: bool = False
    at_most_once: bool = False
    undo: StoredCommand | None = None
    has_lost_result: bool = False  # what it creates is gone
    needs_output: bool = False  # so that a success whose stdout was cut won't do

    @property
    def may_be_lost(self) -> bool:
        """Whether the next attempt would do the same if its start, or its skip, left no trace."""
        return self.kind == "step" and not (self.at_most_once or self.undo or self.has_lost_result)


class Reached(NamedTuple):
    step: StepRow
    stdout: bytes | None = None  # of a step that is behind the script; None: run it


def current_message(view: Snapshot, place: Place, locking: str = "") -> MessageRow:
    """Raises unless the attempt, and the step that the call is inside, are still running."""
    attempt = place.attempt
    message = next(iter(view.messages(f"id = ? {locking}", (attempt.id,))), None)
    if message is None or message.state != RUNNING or message.token != attempt.token:
        if message and _is_suspending(view, message, attempt):
            raise Suspended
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


@cache
def _process(pid: int) -> str:
    return f"{pid} {pid_space()}"


def is_live(step: StepRow, message: MessageRow) -> bool:
    """Whether some process may still be running it, or waiting in it."""
    if step.state not in ("running", "waiting") or step.attempt != message.attempts:
        return False
    pid, _, space = step.process.partition(" ")
    return not has_exited(int(pid), space)


def is_abandoned(step: StepRow, message: MessageRow) -> bool:
    """A wait of an earlier attempt is not: this attempt may not have got there yet."""
    is_expected = step.state == "waiting" and step.attempt < message.attempts and not step.parent
    return not (is_expected or is_live(step, message))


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
    """
    place = request.place
    message = current_message(change, place, "FOR UPDATE")
    key = (message.id, place.parent, request.label)
    seed, forgotten_from, passed, known, last = change.sql.rows(
        _PROGRESS, (message.id, message.id, *key, place.token, *key, message.id)
    )[0]
    if forgotten_from:
        step_rows.delete_forgotten(change, step_rows.script_row(change, message))
        return None
    parent = _running(change, message, place.parent, place.parent_token) if place.parent else None
    occurrence = 1 + (passed or 0)
    same = f"{_SAME_NAME} AND occurrence = ?"
    for step in (
        step_rows.select(change, same, *key, occurrence) if occurrence <= (known or 0) else ()
    ):
        _check_repeat(step, message, request)
        is_kept = step.state == "failed" and step.kind in WAITS
        if is_kept or (step.state == "done" and not request.has_lost_result):
            _check_arguments(step, request)
            if (
                not (step.is_cut and request.needs_output)
                or step.at_most_once
                or request.at_most_once
            ):
                return _pass(change, step, request)
            step = step._replace(state="interrupted")  # The same work, so it keeps its uid.
        _check_restart(step, request)
        if step.state in _NEW_WORK_AFTER and not step_rows.delete_inside(change, step):
            return None
        return Reached(_restart(change, message, step, request))
    seed = message.nonce if seed is None else seed
    nonce = _nonce(seed, parent.nonce if parent else 0, occurrence, request.label)
    return Reached(_add(change, message, parent, 1 + (last or 0), occurrence, nonce, request))


def _nonce(*facts: object) -> int:
    """Not random, so that a step whose start a power cut has lost gets the same uid again."""
    text = " ".join(map(str, facts)).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(text, digest_size=8).digest()) >> 1


def _check_repeat(step: StepRow, message: MessageRow, request: StepRequest) -> None:
    name = f"step {quoted(step.name)}"
    if is_live(step, message):
        cause = f"{name} is already running in this attempt"
        raise Conflict(cause, remedy="give steps that run at once different names")
    if step.kind != request.kind and (step.state == "done" or step.kind in WAITS):
        raise Conflict(f"{name} was a {step.kind} before", remedy=starting_from(step))


def starting_from(step: StepRow) -> str:
    return f"reliq replay {step.message_id} --from-step {shlex.quote(step.name)} runs it again"


def fingerprints(arguments: Sequence[bytes]) -> list[str]:
    """Not from hashlib, which takes longer to import than a skipped step may."""
    return [blake2b(each, digest_size=8).hexdigest() for each in arguments]


def _check_arguments(step: StepRow, request: StepRequest) -> None:
    before, now = step.arguments.split(), fingerprints(request.arguments)
    if before != now and not request.any_arguments:
        differences = (n for n, (a, b) in enumerate(zip(before, now, strict=False)) if a != b)
        position = next(differences, min(len(before), len(now)))
        raise Conflict(
            f"step {quoted(step.name)} succeeded with other arguments (number {position} differs)",
            remedy=starting_from(step) + ("" if step.kind in WAITS else ", or --any-args skips it"),
        )


def _pass(change: UnitOfWork, step: StepRow, request: StepRequest) -> Reached:
    change.sql.run(f"UPDATE reliq_steps SET passed_in = ? {_ROW}", (request.place.token, *step[:2]))
    return Reached(
        step, change.sql.value(f"SELECT stdout FROM reliq_steps {_ROW}", step[:2]) or b""
    )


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
        *(message.id, position, request.place.parent, request.label, occurrence, name),
        kind=request.kind,
        state="waiting" if request.kind in WAITS else "running",
        nonce=nonce,
        arguments=" ".join(fingerprints(request.arguments)),
        runs=1,
        attempt=message.attempts,
        token=new_token(),
        passed_in=0,
        process=_process(os.getpid()),
        at_most_once=int(request.at_most_once),
        started_at=change.now,
    )
    if request.undo:
        step = step._replace(undo=_stored_undo(change, message, step, request))
    change.sql.insert("reliq_steps", StepRow._fields, [step])
    return step


def _check_restart(step: StepRow, request: StepRequest) -> None:
    if step.runs and (step.at_most_once or request.at_most_once):
        cause = f"step {quoted(step.name)} is at-most-once, and has already started"
        raise Conflict(cause, remedy=f"find out how far it got; {starting_from(step)}")


def _restart(
    change: UnitOfWork, message: MessageRow, step: StepRow, request: StepRequest
) -> StepRow:
    is_new_work = step.state in _NEW_WORK_AFTER
    if is_new_work:
        callers.release_for_step(change, step.uid)
    goes_on = step.state == "waiting"
    step = step._replace(
        kind=request.kind,
        state="waiting" if request.kind in WAITS else "running",
        nonce=_nonce(step.nonce) if is_new_work else step.nonce,
        arguments=" ".join(fingerprints(request.arguments)),
        runs=step.runs + (not goes_on),
        attempt=message.attempts,
        token=new_token(),
        passed_in=0,
        process=_process(os.getpid()),
        at_most_once=int(request.at_most_once),
        started_at=step.started_at if goes_on else change.now,
        finished_at=None,
        fault=None,
        undo_id=None,
        is_cut=0,
        is_masked=0,
    )
    earlier = None if is_new_work else step.undo
    step = step._replace(undo=_stored_undo(change, message, step, request) or earlier)
    assignments = ", ".join(f"{column} = ?" for column in StepRow._fields[2:])
    query = f"UPDATE reliq_steps SET {assignments}, stdout = NULL {_ROW}"
    change.sql.run(query, (*step[2:], *step[:2]))
    return step


def _stored_undo(
    change: UnitOfWork, message: MessageRow, step: StepRow, request: StepRequest
) -> str | None:
    """It gets the variables that the script was stored with, and those of its step."""
    if (undo := request.undo) is None:
        return None
    if script := message.stored_command():
        undo = undo._replace(env=script.env | undo.env, env_file=script.env_file, host=script.host)
        # Its caller's variables are on one host only.
        undo = undo if script.host else undo._replace(variables=None)
    env = undo.env | {"RELIQ_STEP": step.name, "RELIQ_STEP_UID": step.uid}
    if undo.saved_files:
        needs.replace(change, message.id, undo, step.position)
    return undo._replace(env=env).to_json()


def next_run(change: UnitOfWork, place: Place, step: StepRow) -> StepRow:
    """For a retry in place, which holds the step while it waits."""
    message = current_message(change, place, "FOR UPDATE")
    token = new_token()
    if not change.sql.run(
        """UPDATE reliq_steps SET state = 'running', token = ?, runs = runs + 1, finished_at = NULL
           WHERE message_id = ? AND position = ? AND token = ?""",
        (token, message.id, step.position, step.token),
    ):
        raise Conflict(f"step {quoted(step.name)} was started by another call in this attempt")
    return step._replace(token=token)


class Ending(NamedTuple):
    state: StepState = "done"
    fault: str | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    is_cut: bool = False
    has_started: bool = True  # False if the host was too short to start it
    is_masked: bool = False


def finish(change: UnitOfWork, place: Place, step: StepRow, ending: Ending) -> None:
    message = current_message(change, place, "FOR UPDATE")
    is_passed = ending.state == "done" or step.kind in WAITS
    was_running = change.sql.run(
        """UPDATE reliq_steps SET state = ?, fault = ?, finished_at = ?, passed_in = ?,
                                  runs = runs - ?, is_cut = ?, is_masked = ?,
                                  stdout = ?, stderr = ?
           WHERE message_id = ? AND position = ? AND token = ?
           AND state || '' IN ('running', 'waiting')""",
        (
            *(ending.state, ending.fault, change.now, place.token if is_passed else 0),
            *(
                int(not ending.has_started),
                int(ending.is_cut),
                int(ending.is_masked),
                ending.stdout,
            ),
            *(ending.stderr[-limits.OUTPUT_BYTES :], message.id, step.position, step.token),
        ),
    )
    if not was_running:
        raise _run_is_over(message)
    detail = f"{step.name}: {ending.fault or ending.state}"
    change.log_messages("step", message.queue, [message.id], RUNNING, detail)
