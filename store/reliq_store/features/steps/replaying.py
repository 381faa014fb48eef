"""What a replay does to a message's steps, and when they or its undos forbid one."""

from collections.abc import Sequence

from reliq_store.features.steps import step_rows, superseding, undos
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DONE, FINISHED, SUSPENDED, Replay
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import UnitOfWork

_UNDONE = """message_id = ? AND occurrence + 0 > 0
             AND state || '' IN ('undone', 'undo-failed') LIMIT 1"""


def why_steps_forbid(
    change: UnitOfWork, messages: Sequence[MessageRow], from_step: str | None
) -> dict[int, str]:
    ids = [message.id for message in messages]
    reasons = dict.fromkeys(undos.unqueued(change, ids), "its undos are still being queued")
    reasons |= {
        message_id: f"its undos have not ended; message {undo_ids[0]} is the next"
        for message_id, undo_ids in undos.unfinished(change, ids).items()
    }
    if from_step is not None:
        without = (m.id for m in messages if not step_rows.named(change, m.id, from_step))
        reasons |= dict.fromkeys(
            without, f"it has no step {quoted(from_step)}; reliq inspect lists its steps"
        )
    return reasons


def why_undos_clash(
    change: UnitOfWork, messages: Sequence[MessageRow], *, force: bool
) -> dict[int, str]:
    """An undo that ran beside or after its script's next attempt would undo the new work."""
    reasons = {}
    for undo in messages:
        if undo.state in FINISHED and (script := undos.script_of(change, undo)):
            if force or undos.is_current(change, undo, script):
                reasons[script.id] = f"its undo, message {undo.id}, must end first"
            else:
                since = f"it undoes a step of message {script.id}, which has been replayed since"
                reasons[undo.id] = f"{since}; --force runs it anyway"
    return {m.id: reasons[m.id] for m in messages if m.id in reasons}


def prepare(change: UnitOfWork, messages: Sequence[MessageRow], how: Replay) -> None:
    """Call it for locked messages, before they move."""
    scripted = {message.id for message in step_rows.with_steps(change, messages)}
    if how.fresh:
        # A power cut may have lost the only step's start, and its uid must change all the same.
        scripted.update(message.id for message in messages if message.attempts)
    for message in (each for each in messages if each.id in scripted):
        if how.from_step is not None and (
            step := step_rows.named(change, message.id, how.from_step)
        ):
            step_rows.reopen_parents(change, step)
            step_rows.forget(change, message, step.position)
        elif how.fresh or message.state == DONE:
            step_rows.forget(change, message, 1)
        if message.state in FINISHED:
            if step_rows.select(change, _UNDONE, message.id):  # An approval was for that work.
                superseding.questions(change, message.id)
            step_rows.reset_awaits(change, message.id)
        elif message.reason == SUSPENDED:  # It is being hurried, and would only go back to sleep.
            query = """UPDATE reliq_steps SET wake_at = ?
                       WHERE message_id = ? AND state = 'waiting' AND kind = 'sleep'"""
            change.sql.run(query, (change.now, message.id))
