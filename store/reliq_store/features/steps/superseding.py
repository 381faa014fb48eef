"""Steps whose results no longer stand, as work that they followed is to be done on other input.

Such a step runs again, as new work. It keeps its row, and so its undo, and if it is at-most-once,
the fact that it has started.
"""

from collections.abc import Iterable

from reliq_store.features.steps import step_rows
from reliq_store.features.steps.model import StepRow
from reliq_store.features.waits import wakeups
from reliq_store.model.rows import MessageRow
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches

_FALLEN = ("superseded", "undone", "undo-failed")
_STANDING = f"message_id = ? AND state || '' NOT IN {_FALLEN}"


def everything(change: UnitOfWork, message_id: int) -> None:
    _supersede(change, message_id, step_rows.select(change, _STANDING, message_id))


def questions(change: UnitOfWork, message_id: int) -> int:
    """Returns how many there are. A step that is done keeps those inside it, as it is skipped."""
    asked = step_rows.select(change, f"{_STANDING} AND kind = 'ask'", message_id)
    _supersede(change, message_id, asked)
    return len(asked)


def inside(change: UnitOfWork, step: StepRow) -> None:
    standing = (each for each in descendants(change, step) if each.state not in _FALLEN)
    _supersede(change, step.message_id, standing)


def of_item(view: Snapshot, map_step: StepRow, item: str) -> list[StepRow]:
    """The standing steps of a map's item, whatever its input. Their labels start `ITEM.INPUT `."""
    own = f"{_STANDING} AND parent = ? AND label > ? AND label < ? AND occurrence > 0"
    return step_rows.select(view, own, *map_step[:2], f"{item}.", f"{item}/")


def these(change: UnitOfWork, steps: Iterable[StepRow]) -> None:
    for step in steps:
        inside(change, step)
        _supersede(change, step.message_id, [step])


def after(change: UnitOfWork, message: MessageRow, step: StepRow, *, and_inside: bool) -> int:
    """Those that started after the step ended, but for what this attempt has reached already.

    So a step's producer in a pipeline stands, though it started again. Returns how many there are.
    """
    steps = step_rows.select(change, f"{_STANDING} ORDER BY position", message.id)
    live = {each.token for each in steps if each.is_live(message)} - {step.token}
    tokens, done_at = {message.token, *live}, step.done_at
    inner = {each.position for each in descendants(change, step)}

    def is_stale(each: StepRow) -> bool:
        if each.position in inner:
            return and_inside
        is_reached = each.token in live or each.passed_in in tokens
        return bool(done_at and each.started_at >= done_at) and not is_reached

    stale = [each for each in steps if each.position != step.position and is_stale(each)]
    _supersede(change, message.id, stale)
    return sum(each.position not in inner for each in stale)


def descendants(view: Snapshot, step: StepRow) -> list[StepRow]:
    found: list[StepRow] = []
    level = [step.position]
    while level:
        children = "message_id = ? AND parent = ANY(?) AND occurrence > 0"
        rows = [
            row
            for parents in batches(level)
            for row in step_rows.select(view, children, step.message_id, parents)
        ]
        found, level = found + rows, [row.position for row in rows]
    return found


def _supersede(change: UnitOfWork, message_id: int, steps: Iterable[StepRow]) -> None:
    positions = []
    for step in steps:
        positions.append(step.position)
        if step.kind == "await" and step.state == "waiting":
            wakeups.stop_awaiting(change, [message_id], step.position)
    for batch in batches(positions):
        key = (message_id, batch)
        change.sql.run("DELETE FROM reliq_waits WHERE message_id = ? AND step = ANY(?)", key)
        change.sql.run(
            """UPDATE reliq_steps SET state = 'superseded', passed_in = 0, wake_at = NULL,
               question = NULL WHERE message_id = ? AND position = ANY(?)""",
            key,
        )
