"""The undo that is stored with a step, through the step's skips and later runs."""

from reliq_store.features.steps import step_rows, superseding
from reliq_store.features.steps.model import StepRow
from reliq_store.features.variables import needs
from reliq_store.model.rows import MessageRow, StoredCommand, this_host
from reliq_store.storage.unit_of_work import UnitOfWork


def stored(change: UnitOfWork, message: MessageRow, step: StepRow, undo: StoredCommand) -> str:
    """It gets the variables that the script was stored with, and those of its step."""
    if script := message.stored_command():
        undo = undo._replace(env=script.env | undo.env, env_file=script.env_file, host=script.host)
        # Its caller's variables are on one host only.
        undo = undo if script.host else undo._replace(variables=None)
    env = undo.env | {"RELIQ_STEP": step.name, "RELIQ_STEP_UID": step.uid}
    needs.replace(change, message.id, undo, step.position)
    return undo._replace(env=env).to_json()


def move(change: UnitOfWork, message: MessageRow, step: StepRow, here: StoredCommand) -> None:
    """For a step that is passed. It keeps the command that was stored for the work that it did."""
    if step.undo:
        here = here._replace(argv=StoredCommand.from_json(step.undo).argv)
    _save(change, step, stored(change, message, step, here))


def move_inside(change: UnitOfWork, message: MessageRow, step: StepRow) -> None:
    """No call reaches the steps inside one that is passed, so only their host can be made this.

    With other variables than its step's, an undo could hit something else. If those are not here,
    it fails and names `--worker-env`.
    """
    for inner in superseding.descendants(change, step):
        undo = StoredCommand.from_json(inner.undo) if inner.undo else None
        if undo and undo.host not in (None, this_host()):
            _save(change, inner, stored(change, message, inner, undo._replace(host=this_host())))


def _save(change: UnitOfWork, step: StepRow, undo: str) -> None:
    if undo != step.undo:
        query = "UPDATE reliq_steps SET undo = ? WHERE message_id = ? AND position = ?"
        change.sql.run(query, (undo, *step[:2]))


def keep_earlier(
    change: UnitOfWork,
    message: MessageRow,
    step: StepRow,
    undo: StoredCommand | None,
    *,
    is_other_work: bool,
) -> None:
    """Before a step starts again with this undo. An earlier one that it can't stand for is kept."""
    if not (step.undo and step.runs) or step.state == "undone":
        return
    earlier = StoredCommand.from_json(step.undo)
    if undo and not is_other_work:
        # From one attempt to the next, the same undo may move to other variables or another host.
        is_loop = step.attempt == message.attempts and undo.variables != earlier.variables
        is_elsewhere = undo.folder != earlier.folder and step.work.host == this_host()
        if undo.argv == earlier.argv and not (is_elsewhere or (is_loop and earlier.variables)):
            return
    copy = step._replace(
        position=step_rows.last_position(change, message.id) + 1,
        parent=step.position,
        occurrence=0,
        state="undo-failed" if step.state == "undo-failed" else "superseded",
        passed_in=0,
    )
    change.sql.insert("reliq_steps", StepRow._fields, [copy])
    needs.replace(change, message.id, earlier, copy.position)
