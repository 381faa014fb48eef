"""Coming to a step that has run before: it is passed, refused or started again."""

import os

from reliq_store import lazy
from reliq_store.features.steps import step_rows
from reliq_store.features.steps.model import WAITS, StepRow
from reliq_store.features.steps.requests import Reached, StepRequest, new_nonce, this_process
from reliq_store.model.errors import Conflict
from reliq_store.model.fingerprints import NEW_INPUT, OTHER_WORK, Changes, Reading
from reliq_store.model.rows import MessageRow, new_token
from reliq_store.model.text import plural, quoted
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    import shlex

    from reliq_store.features.steps import additions, superseding, undo_commands

_ROW = "WHERE message_id = ? AND position = ?"
_UNDONE = ("undone", "undo-failed")


def reach(
    change: UnitOfWork, message: MessageRow, step: StepRow, request: StepRequest
) -> Reached | None:
    _check_repeat(step, message, request)
    before = step.work
    lenient = request.assume_same or request.any_arguments
    changes = request.work.changes_since(before, assume_same=lenient)
    is_done = step.state == "done" or (step.state == "failed" and step.kind in WAITS)
    if is_done and not request.has_lost_result:
        _refuse_other_work(step, request, changes)
    if step.state == "superseded" or before.stdin == Reading():
        changes.pop("stdin", None)
    elif before.stdin and not request.work.stdin and "inputs" not in changes:
        return Reached(step, to_compare=before.stdin)
    new_input = changes.among(*NEW_INPUT)
    # The same work again, which keeps its uid. A `map` passes its items by itself.
    is_repeated = step.kind == "map" or (
        step.is_cut and request.needs_output and not (step.at_most_once or request.at_most_once)
    )
    if is_done and not (new_input or request.has_lost_result or is_repeated):
        return _pass(change, message, step, request, changes)
    is_same_map = step.kind == request.kind == "map"  # whose queue refuses other work
    if step.done_at and step.state != "superseded" and not (request.any_arguments or is_same_map):
        # Its success was undone or lost, and what followed that must not stand for other work.
        new_input = new_input or changes.among(*OTHER_WORK)
    _check_restart(step, request, new_input)
    if new_input:
        later = superseding.after(change, message, step, and_inside=True)
        remark = f"step {quoted(step.name)} runs again, as {new_input}"
        remark += f"; so will {plural(later, 'later step')}" if later else ""
        step = _restart(change, message, step, request, is_new_work=True, is_other_work=True)
        return Reached(step, remark=remark)
    is_gone = step.state in _UNDONE or (step.state == "done" and request.has_lost_result)
    if is_gone and step_rows.has_binding_inside(change, step):
        superseding.inside(change, step)
    elif is_gone and not step_rows.delete_inside(change, step):
        return None
    if step.kind == "map":  # No call comes to the steps of the items that it skips.
        _move_inner_undos(change, message, step, request)
    why = _why_undone(change, step) if step.state in _UNDONE else _why_again(step, request)
    is_stale = step.state == "superseded"
    is_new = is_gone or is_stale
    step = _restart(change, message, step, request, is_new_work=is_new, is_other_work=is_stale)
    return Reached(step, remark=why and f"step {quoted(step.name)} runs again, as {why}")


def start_item(
    change: UnitOfWork,
    map_step: StepRow,
    items: str,
    shown: str,
    *,
    may_differ: bool,
    is_redone: bool,
) -> str:
    """Supersedes its steps for other input. Returns the `items` of its steps' `Place`."""
    earlier = superseding.of_item(change, map_step, items.rpartition(".")[0])
    if earlier and not (may_differ or is_redone):
        return earlier[0].label[: len(items)]
    stale = [step for step in earlier if is_redone or not step.label.startswith(f"{items} ")]
    for step in stale:
        if step.at_most_once and step.runs and not is_redone:
            cause = f"step {quoted(step.name)} is at-most-once and has run, but {shown} has changed"
            raise Conflict(cause, remedy="find out how far it got; --redo GLOB runs it again")
    superseding.these(change, stale)
    return items


def _why_undone(change: UnitOfWork, step: StepRow) -> str | None:
    """Only if a later step stays done, as that may have checked what the undo has removed."""
    later = """message_id = ? AND position > ? AND parent + 0 = ? AND kind = 'step'
               AND state || '' = 'done' AND undo IS NULL ORDER BY position LIMIT 1"""
    for each in step_rows.select(change, later, step.message_id, step.position, step.parent):
        return (
            f"it was undone; {quoted(each.name)} has no undo, so it stays done unless --from-step"
        )
    return None


def _why_again(step: StepRow, request: StepRequest) -> str | None:
    if step.state != "done" or step.kind == "map":
        return None
    return (
        "what it --creates is gone" if request.has_lost_result else "its output was not kept whole"
    )


def starting_from(step: StepRow) -> str:
    return f"reliq replay {step.message_id} --from-step {shlex.quote(step.name)} runs it again"


def _check_repeat(step: StepRow, message: MessageRow, request: StepRequest) -> None:
    name = f"step {quoted(step.name)}"
    if step.is_live(message):
        cause = f"{name} is already running in this attempt"
        raise Conflict(cause, remedy="give steps that run at once different names")
    if (
        step.kind != request.kind
        and step.state != "superseded"
        and (step.state == "done" or step.kind in WAITS)
    ):
        raise Conflict(f"{name} was a {step.kind} before", remedy=starting_from(step))


def _refuse_other_work(step: StepRow, request: StepRequest, changes: Changes) -> None:
    if why := changes.among("folder") if request.any_arguments else changes.among(*OTHER_WORK):
        remedy = starting_from(step)
        why = "its question has changed" if step.kind == "ask" else why
        if step.kind == "step" and "arguments" in changes:
            remedy += ", or --any-args skips it"
        elif changes.keys().isdisjoint(("arguments", "env")):
            remedy += ", or --assume-same skips it"
        raise Conflict(f"step {quoted(step.name)} is done, but {why}", remedy=remedy)


def _pass(
    change: UnitOfWork, message: MessageRow, step: StepRow, request: StepRequest, changes: Changes
) -> Reached:
    place = request.place
    query = f"UPDATE reliq_steps SET passed_in = ?, passed_under = ? {_ROW}"
    change.sql.run(query, (place.token, place.retries or None, *step[:2]))
    if request.work.inputs and step.work.inputs is None:  # A later change must not go unnoticed.
        work = step.work._replace(inputs=request.work.inputs).to_json()
        change.sql.run(f"UPDATE reliq_steps SET fingerprint = ? {_ROW}", (work, *step[:2]))
    if request.undo:
        undo_commands.move(change, message, step, request.undo)
    _move_inner_undos(change, message, step, request)
    query = f"SELECT stdout, additions FROM reliq_steps {_ROW}"
    [(stdout, added)] = change.sql.rows(query, step[:2])
    mended = changes.among("script")
    remark = f"{mended}, and {starting_from(step)}" if mended else _unchecked(change, step)
    return Reached(step, stdout or b"", remark, None, added and additions.from_json(added))


def _unchecked(change: UnitOfWork, step: StepRow) -> str | None:
    """A step that is passed does not come to the `--input` of those inside it."""
    if step.work.inputs:
        return None
    has_inputs = "message_id = ? AND parent = ? AND occurrence > 0 AND fingerprint LIKE ? LIMIT 1"
    for inner in step_rows.select(change, has_inputs, *step[:2], '%"inputs":{"%'):
        return f"the --input of {quoted(inner.name)} is not compared unless this step has it too"
    return None


def _move_inner_undos(
    change: UnitOfWork, message: MessageRow, step: StepRow, request: StepRequest
) -> None:
    if request.work.host and change.sql.spans_hosts:
        undo_commands.move_inside(change, message, step)


def _check_restart(step: StepRow, request: StepRequest, new_input: str | None) -> None:
    is_stale = new_input or step.state == "superseded"
    is_guarded = request.at_most_once or (request.has_at_most_once_items and is_stale)
    is_same_map = step.kind == request.kind == "map"  # whose items guard themselves
    if step.runs and (is_guarded or (step.at_most_once and not is_same_map)):
        cause = f"step {quoted(step.name)} is at-most-once, and has already started"
        if is_stale:
            cause += f", but {new_input or 'a step before or around it has run again since'}"
        raise Conflict(cause, remedy=f"find out how far it got; {starting_from(step)}")


def _restart(
    change: UnitOfWork,
    message: MessageRow,
    step: StepRow,
    request: StepRequest,
    *,
    is_new_work: bool,
    is_other_work: bool,
) -> StepRow:
    """New work gets a new uid. Other work also leaves what the earlier run did to be undone."""
    if step.undo and (request.undo or is_new_work):
        undo_commands.keep_earlier(change, message, step, request.undo, is_other_work=is_other_work)
    goes_on = step.state == "waiting"
    step = step._replace(
        kind=request.kind,
        state="waiting" if request.kind in WAITS else "running",
        nonce=new_nonce(step.nonce) if is_new_work else step.nonce,
        fingerprint=request.work._replace(stdin=None).to_json(),
        passed_under=request.place.retries or None,
        first_done_at=step.done_at,
        runs=step.runs + (not goes_on),
        attempt=message.attempts,
        token=new_token(),
        passed_in=0,
        process=this_process(os.getpid()),
        at_most_once=int(request.is_guarded),
        started_at=step.started_at if goes_on else change.now,
        finished_at=None,
        fault=None,
        undo_id=None,
        is_cut=0,
        is_masked=0,
    )
    if request.undo:
        step = step._replace(undo=undo_commands.stored(change, message, step, request.undo))
    elif is_new_work:
        step = step._replace(undo=None)
    assignments = ", ".join(f"{column} = ?" for column in StepRow._fields[2:])
    query = f"UPDATE reliq_steps SET {assignments}, stdout = NULL, additions = NULL {_ROW}"
    change.sql.run(query, (*step[2:], *step[:2]))
    return step
