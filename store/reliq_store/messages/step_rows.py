"""What becomes of a message's steps when it is replayed."""

from collections.abc import Sequence

from reliq_store.messages import queues, removal
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DONE, FINISHED, SUSPENDED
from reliq_store.model.steps import STEP_COLUMNS, StepRow
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches


def select(view: Snapshot, condition: str, *parameters: object) -> list[StepRow]:
    query = f"SELECT {STEP_COLUMNS} FROM reliq_steps WHERE {condition}"
    return [StepRow(*row) for row in view.sql.rows(query, parameters)]


def named(view: Snapshot, message_id: int, name: str) -> StepRow | None:
    found = select(view, "message_id = ? AND name = ? ORDER BY position LIMIT 1", message_id, name)
    return found[0] if found else None


def with_steps(view: Snapshot, messages: Sequence[MessageRow]) -> list[MessageRow]:
    if view.sql.format < 2 or not messages:
        return []
    query = """SELECT id FROM reliq_messages WHERE id = ANY(?)
               AND EXISTS (SELECT 1 FROM reliq_steps WHERE message_id = id)"""
    ids = {found for (found,) in view.sql.rows(query, ([message.id for message in messages],))}
    return [message for message in messages if message.id in ids]


def prepare_replay(
    change: UnitOfWork, messages: Sequence[MessageRow], *, fresh: bool, from_step: str | None
) -> None:
    """Call it for locked messages, before they move."""
    for message in with_steps(change, messages):
        if from_step is not None and (step := named(change, message.id, from_step)):
            reopen_parents(change, step)
            forget(change, "message_id = ? AND position >= ?", message.id, step.position)
        elif fresh or message.state == DONE:
            forget(change, "message_id = ?", message.id)
        if message.state in FINISHED:
            _reset_awaits(change, message.id)
        elif message.reason == SUSPENDED:  # It is being hurried, and would only go back to sleep.
            query = """UPDATE reliq_steps SET wake_at = ?
                       WHERE message_id = ? AND state = 'waiting' AND kind = 'sleep'"""
            change.sql.run(query, (change.now, message.id))


def _reset_awaits(change: UnitOfWork, message_id: int) -> None:
    """Lets those that did not succeed wait afresh.

    Not those that a later occurrence made good, or its message would be taken in vain. The first
    of a name keeps its row: that holds its position, and keeps what it awaits from being pruned.
    """
    unmet: dict[tuple[int, str], list[StepRow]] = {}
    for step in select(change, "message_id = ? AND kind = 'await' ORDER BY occurrence", message_id):
        if step.state == "done":
            unmet.pop((step.parent, step.label), None)
        else:
            unmet.setdefault((step.parent, step.label), []).append(step)
    for first, *later in unmet.values():
        change.sql.run(
            """UPDATE reliq_steps SET state = 'interrupted', passed_in = 0, wake_at = NULL,
               fault = NULL, finished_at = NULL WHERE message_id = ? AND position = ?""",
            first[:2],
        )
        for positions in batches([step.position for step in later]):
            forget(change, "message_id = ? AND position = ANY(?)", message_id, positions)


def forget(change: UnitOfWork, condition: str, *parameters: object) -> None:
    """Deletes the steps that meet the condition, and their waits."""
    chosen = f"SELECT message_id, position FROM reliq_steps WHERE {condition}"
    change.sql.run(f"DELETE FROM reliq_waits WHERE (message_id, step) IN ({chosen})", parameters)
    calls = select(change, f"{condition} AND kind IN ('retry', 'map')", *parameters)
    for call in calls:
        release_call(change, call)
    change.sql.run(f"DELETE FROM reliq_steps WHERE {condition}", parameters)


def forget_inside(change: UnitOfWork, step: StepRow) -> None:
    for child in select(change, "message_id = ? AND parent = ?", step.message_id, step.position):
        forget_inside(change, child)
    forget(change, "message_id = ? AND parent = ?", step.message_id, step.position)


def release_call(change: UnitOfWork, step: StepRow) -> None:
    """Of what an unnamed `retry` or `map` kept for the step's sake, a `retry`'s own queue goes.

    Its arguments may hold secrets. The rest is left to retention.
    """
    for call in change.messages("name = ? FOR UPDATE", (f"retry {step.uid}",)):
        if change.queue(call.queue).owner != "retry":
            continue
        if call.finished_at is None:  # It goes when its caller ends.
            query = "UPDATE reliq_callers SET is_temporary = 1 WHERE message_id = ?"
            change.sql.run(query, (call.id,))
        else:
            removal.remove(change, [call.id])
            queues.drop(change, call.queue)
    change.sql.run("UPDATE reliq_messages SET name = NULL WHERE name = ?", (f"retry {step.uid}",))
    change.sql.run("UPDATE reliq_maps SET succeeded_at = 1 WHERE queue = ?", (f"map/{step.uid}",))


def reopen_parents(change: UnitOfWork, step: StepRow) -> None:
    """For a step that must run again, which it can't while a step around it is skipped."""
    while step.parent:
        key = (step.message_id, step.parent)
        (step,) = select(change, "message_id = ? AND position = ?", *key)
        query = """UPDATE reliq_steps SET state = 'interrupted'
                   WHERE message_id = ? AND position = ? AND state = 'done'"""
        change.sql.run(query, key)
