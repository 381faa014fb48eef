"""The fingerprints of names and items, and whether a named `retry` is the work that it was."""

import os
from collections.abc import Sequence

from reliq_store.features.calls import expiry
from reliq_store.features.steps import step_rows, superseding
from reliq_store.model import fingerprints
from reliq_store.model.errors import Conflict
from reliq_store.model.fingerprints import OTHER_WORK, Fingerprint, Reading
from reliq_store.model.rows import MessageRow, this_host
from reliq_store.model.states import DONE
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork


def of(view: Snapshot, ids: Sequence[int]) -> dict[int, Fingerprint]:
    query = "SELECT id, fingerprint FROM reliq_messages WHERE id = ANY(?)"
    return {key: Fingerprint.from_json(text) for key, text in view.sql.rows(query, (list(ids),))}


def save(change: UnitOfWork, message_id: int, work: Fingerprint) -> None:
    query = "UPDATE reliq_messages SET fingerprint = ? WHERE id = ?"
    change.sql.run(query, (work.to_json(), message_id))


def save_stdin(change: UnitOfWork, message_id: int, stdin: Reading) -> None:
    for work in of(change, [message_id]).values():
        save(change, message_id, work._replace(stdin=stdin))


def note_inputs(change: UnitOfWork, message_id: int, now: Fingerprint | None) -> None:
    """For work that is skipped, and has no record of them. A later change must not go unnoticed."""
    if now and now.inputs and (before := of(change, [message_id])[message_id]).inputs is None:
        save(change, message_id, before._replace(inputs=now.inputs))


def note_other_inputs(change: UnitOfWork, claimed: MessageRow, now: dict[str, str] | None) -> None:
    """They have changed since the call began. Steps of earlier attempts had the old ones."""
    for work in of(change, [claimed.id]).values():
        is_whole = now and not step_rows.with_steps(change, [claimed])
        save(
            change,
            claimed.id,
            work._replace(inputs=now) if is_whole else work.with_unknown_inputs(),
        )


def of_name(view: Snapshot, message: MessageRow) -> Fingerprint:
    """A message of format 2 has only its command to tell by."""
    work, command = of(view, [message.id]).get(message.id, Fingerprint()), message.stored_command()
    if work.arguments is not None or command is None:
        return work
    work = work._replace(arguments=fingerprints.of_arguments(map(os.fsencode, command.argv)))
    if command.host != this_host():
        return work
    folder = fingerprints.digest(os.fsencode(os.path.realpath(command.folder)))
    return work._replace(host=command.host, folder=folder)


def has_expired(view: Snapshot, message: MessageRow) -> bool:
    own = view.sql.value("SELECT keep_for FROM reliq_messages WHERE id = ?", (message.id,))
    keep = expiry.keep_of(view, message.queue) if own is None else own
    is_kept = keep is None or (message.finished_at or 0) + keep > view.now
    return message.state == DONE and not is_kept


def other_call(change: UnitOfWork, message: MessageRow, work: Fingerprint) -> str | None:
    """For a script that goes on: what to say if this call differs. No answer stands for it."""
    why = work.changes_since(of_name(change, message)).among("arguments", "env")
    if not (why and step_rows.with_steps(change, [message])):
        return None
    asks = ", and its questions are asked again" * bool(superseding.questions(change, message.id))
    return f"{why}, but its finished steps stay done{asks}; --fresh starts over"


def unchecked_inputs(view: Snapshot, message: MessageRow) -> str | None:
    """What to say of a script that is done, and so does not come to its steps' `--input`."""
    has_inputs = """message_id = ? AND fingerprint LIKE ? ORDER BY position LIMIT 1"""
    for step in step_rows.select(view, has_inputs, message.id, '%"inputs":{"%'):
        return f"the --input of step {quoted(step.name)} is not compared unless retry has it too"
    return None


def new_input(
    view: Snapshot,
    message: MessageRow,
    work: Fingerprint,
    *,
    is_skipped: bool,
    assume_same: bool,
    at_most_once: bool,
) -> str | None:
    """What makes the call start afresh, if anything. Raises if it is other work."""
    name = quoted(str(message.name).partition(" ")[2])
    changes = work.changes_since(of_name(view, message), assume_same=assume_same)
    why_afresh = changes.among("inputs")
    if is_skipped:
        why = changes.among(*OTHER_WORK) or (None if why_afresh else changes.among("script"))
    else:
        why = changes.among("folder")
    if why:
        state = "has already succeeded" if message.state == DONE else "was started"
        remedy = "--fresh runs this command, or choose another name"
        remedy += "; --assume-same takes it for the same work" * (why == changes.among("folder"))
        raise Conflict(f"{name} {state} as message {message.id}, but {why}", remedy=remedy)
    if why_afresh and message.attempts:
        spent = "message_id = ? AND at_most_once = 1 AND runs > 0 LIMIT 1"
        steps = step_rows.select(view, spent, message.id) if message.state == DONE else []
        if at_most_once or steps:
            what = f"step {quoted(steps[0].name)} of {name}" if steps else name
            cause = f"{what} is at-most-once and has run, but {why_afresh}"
            raise Conflict(cause, remedy="--fresh runs it again")
    return why_afresh
