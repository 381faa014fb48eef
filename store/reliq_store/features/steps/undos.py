"""Undoing a message's steps. Each undo is a stored command, and they run as one group."""

import json
from collections.abc import Mapping, Sequence

from reliq_store.features.steps import step_rows
from reliq_store.features.steps.model import ScriptRow, StepRow
from reliq_store.model.rows import CALLER_ROUTE, TURN_LOCK_PREFIX, MessageRow, StoredCommand
from reliq_store.model.states import CANCELLED, DEAD, DONE, FINISHED
from reliq_store.model.text import to_json
from reliq_store.policy.settings import AT_LEAST_ONCE
from reliq_store.queue import chores, groups, replay
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

# An undo shares its message's queue, so that the same workers serve it, but not these options.
_OPTIONS = {
    "delivery": AT_LEAST_ONCE,
    "off": ["ack_timeout", "await_ack", "fallback", "reply_to", "transaction", "ttl"],
}
# Those that have started, unless their undos have succeeded or have yet to be tried.
_TO_UNDO = """undo IS NOT NULL AND runs > 0 AND (state || '' <> 'undone' OR (
    SELECT its.state || '' <> 'done' AND (its.finished_at IS NOT NULL OR its.failures > 0)
    FROM reliq_messages AS its WHERE its.id = undo_id))"""
# Of a step whose undo has not ended. Not a join, for which PostgreSQL may read every message.
UNENDED = """undo_id IS NOT NULL
    AND (SELECT its.finished_at IS NULL FROM reliq_messages AS its WHERE its.id = undo_id)"""
# Of a message that has such a step.
IS_BEING_UNDONE = f"""EXISTS (
    SELECT 1 FROM reliq_steps WHERE message_id = reliq_messages.id AND {UNENDED})"""
_DEFAULT_QUEUE = "default"
_PER_UNDO = 10  # what each counts against a commit's share


def _group(message_id: int) -> str:
    return f"the undos of message {message_id}"


def _queue_for(view: Snapshot, message: MessageRow) -> str:
    is_served = message.route != CALLER_ROUTE and not view.queue(message.queue).owner
    return message.queue if is_served else _DEFAULT_QUEUE


def undo(
    change: UnitOfWork, messages: Sequence[MessageRow], overtaken: Mapping[int, str] = {}
) -> None:
    """For locked messages that are dead or cancelled.

    The undos of one that was `overtaken` under a lock ask for that lock, which refuses them.
    """
    for message in step_rows.with_steps(change, messages):
        policy = change.policy(message)
        script = step_rows.script_row(change, message)
        names = [policy.lock, *script.holds]
        # The lock of a schedule's turn stays held for them anyway.
        if message.schedule and str(policy.lock).startswith(TURN_LOCK_PREFIX):
            names = [*script.holds, policy.lock]
        name = overtaken.get(message.id) or next(filter(None, names), None)
        lock = {"lock": name, "lock_slots": policy.lock_slots if name == policy.lock else 1}
        script = script._replace(
            undo_from=step_rows.last_position(change, message.id),
            undo_queue=_queue_for(change, message),
            umask=message.umask,
            undo_lock=to_json(lock) if name else None,
        )
        step_rows.save(change, script)
        queue_more(change, script, message)


def queue_more(change: UnitOfWork, script: ScriptRow, message: MessageRow | None) -> None:
    """A share of the undos that are yet to be queued. The message is locked, or else gone."""
    if not script.undo_from:
        return
    left = script.undo_from
    options = to_json(_OPTIONS | json.loads(script.undo_lock or "{}"))
    started = f"""message_id = ? AND position > ? AND position <= ? AND occurrence + 0 > 0
                  AND {_TO_UNDO} ORDER BY position DESC"""
    # Each comes after the run that took its row.
    runs = "message_id = ? AND occurrence = 0"
    earlier: dict[int, list[StepRow]] = {}
    for run in step_rows.select(
        change, f"{runs} AND {_TO_UNDO} ORDER BY position", script.message_id
    ):
        earlier.setdefault(run.parent, []).append(run)
    while left and (most := min(left, chores.room(change) // _PER_UNDO)):
        steps = step_rows.select(change, started, script.message_id, left - most, left)
        steps += [run for at in range(left - most + 1, left + 1) for run in earlier.get(at, ())]
        steps.sort(key=_order, reverse=True)
        change.effort += _PER_UNDO * len(steps) + most - len(steps)
        for step in steps:
            _queue(change, script, step, options)
            if message:
                change.log_messages("undo", message.queue, [message.id], message.state, step.name)
        left -= most
    query = "UPDATE reliq_scripts SET undo_from = ? WHERE message_id = ?"
    change.sql.run(query, (left or None, script.message_id))
    chores.postpone(change, "undos", [script.message_id] if left else ())


def _order(step: StepRow) -> tuple[int, int, int]:
    return (step.position, 1, 0) if step.occurrence else (step.parent, 0, step.position)


def go_on(change: UnitOfWork, ids: list[int]) -> None:
    """The next share. The steps of a message that is gone were kept only for this."""
    present = {message.id: message for message in change.locked(ids)}
    for script in step_rows.scripts(change, ids):
        queue_more(change, script, present.get(script.message_id))
    step_rows.delete_remains(change, [i for i in ids if i not in present])


def _queue(change: UnitOfWork, script: ScriptRow, step: StepRow, options: str) -> None:
    undo_id = _run_again(change, step) or _enqueue(change, script, step, options)
    change.sql.run(
        """UPDATE reliq_steps SET state = 'undone', undo_id = ?
           WHERE message_id = ? AND position = ?""",
        (undo_id, *step[:2]),
    )
    if step.occurrence:
        step_rows.reopen_parents(change, step)


def _run_again(change: UnitOfWork, step: StepRow) -> int | None:
    """The message of an undo that has failed, unless that is gone or can't be replayed."""
    for undo in change.locked([step.undo_id] if step.undo_id else []):
        is_pending = undo.finished_at is None
        if replay.replay(change, [undo], force=True).changed or is_pending:
            return undo.id
    return None


def _enqueue(change: UnitOfWork, script: ScriptRow, step: StepRow, options: str) -> int:
    envelope = Envelope(
        str(script.undo_queue),
        headers=to_json({"undoes": f"step {step.name} of message {step.message_id}"}),
        options=options,
        command=StoredCommand.from_json(str(step.undo)),
        umask=script.umask,
        undo_of=step.message_id,
    )
    draft = (b"", None, _group(step.message_id), None)
    return enqueue(change, envelope, [[draft]]).ids[0]


def note_ended(change: UnitOfWork, undos: Sequence[MessageRow]) -> None:
    """So that a failure is still known once its message has been deleted."""
    for undo in (each for each in undos if each.state in FINISHED):
        state = "undone" if undo.state == DONE else "undo-failed"
        change.sql.run("UPDATE reliq_steps SET state = ? WHERE undo_id = ?", (state, undo.id))


def has_any(view: Snapshot, message_id: int) -> bool:
    return bool(step_rows.select(view, f"message_id = ? AND {_TO_UNDO} LIMIT 1", message_id))


def unqueued(view: Snapshot, ids: list[int]) -> list[int]:
    """Those of the messages that have undos yet to be queued."""
    found = step_rows.scripts(view, ids) if ids else []
    return [script.message_id for script in found if script.undo_from]


def unfinished(view: Snapshot, ids: list[int]) -> dict[int, list[int]]:
    """By message: its undos that have not ended, in the order in which they run."""
    if not ids:
        return {}
    query = f"SELECT message_id, undo_id FROM reliq_steps WHERE message_id = ANY(?) AND {UNENDED}"
    found: dict[int, list[int]] = {}
    for message_id, undo_id in sorted(view.sql.rows(query, (ids,))):
        found.setdefault(message_id, []).append(undo_id)
    return found


def are_under_way(view: Snapshot, message_id: int) -> bool:
    ids = [message_id]
    return bool(unfinished(view, ids) or left_by_caller(view, message_id) or unqueued(view, ids))


def script_of(change: UnitOfWork, message: MessageRow) -> MessageRow | None:
    """The message, locked, whose step this one undoes. None if it is gone, or this is no undo."""
    return next(iter(change.locked([message.undo_of])), None) if message.undo_of else None


def is_current(view: Snapshot, undo: MessageRow, script: MessageRow) -> bool:
    """Whether the script has stopped, and its step is still as the undo found it."""
    return script.state in (DEAD, CANCELLED) and bool(
        step_rows.select(view, "message_id = ? AND undo_id = ?", script.id, undo.id)
    )


def left_by_caller(view: Snapshot, message_id: int) -> list[int]:
    """The unfinished undos of a `retry`, or of an item of a `map`, whose message may be gone."""
    query = "SELECT id FROM reliq_messages WHERE group_id = ? AND place IS NOT NULL ORDER BY place"
    group_id = groups.group_id(_DEFAULT_QUEUE, _group(message_id))
    return [undo_id for (undo_id,) in view.sql.rows(query, (group_id,))]
