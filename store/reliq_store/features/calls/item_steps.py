"""An item of a named `map` may be a script. Its steps then limit how it can be run again."""

from reliq_store.features.steps import superseding, undos
from reliq_store.model.errors import Conflict
from reliq_store.model.rows import new_token
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

_SPENT = "at_most_once = 1 AND runs > 0"
# Of a row of `reliq_messages`. As with a named `retry`, only a success may lose its undos.
KEEPS_UNDOS = """(state || '' <> 'done' AND EXISTS (
    SELECT 1 FROM reliq_steps WHERE message_id = reliq_messages.id AND undo IS NOT NULL))"""


def spent(view: Snapshot, ids: list[int]) -> dict[int, str]:
    """By item: the name of an at-most-once step that it has started."""
    query = f"SELECT message_id, name FROM reliq_steps WHERE message_id = ANY(?) AND {_SPENT}"
    return dict(view.sql.rows(query, (ids,))) if ids else {}


def spent_in(view: Snapshot, queue: str) -> str | None:
    """The name of an at-most-once step that any item has started."""
    query = f"""SELECT step.name FROM reliq_messages AS item JOIN reliq_steps AS step
                ON message_id = id WHERE item.name > ? AND item.name < ? AND queue || '' = ?
                AND {_SPENT} LIMIT 1"""
    name: str | None = view.sql.value(query, (f"{queue} ", f"{queue}!", queue))
    return name


def with_undos(view: Snapshot, ids: list[int]) -> set[int]:
    query = f"SELECT id FROM reliq_messages WHERE id = ANY(?) AND {KEEPS_UNDOS}"
    return {found for (found,) in view.sql.rows(query, (ids,))} if ids else set()


def supersede_all(change: UnitOfWork, queue: str) -> None:
    """For the items that were left, for their undos, when the others were forgotten."""
    query = "SELECT id FROM reliq_messages WHERE name > ? AND name < ? AND queue || '' = ?"
    for (item,) in change.sql.rows(query, (f"{queue} ", f"{queue}!", queue)):
        start_afresh(change, item)


def start_afresh(change: UnitOfWork, item: int) -> None:
    """It is other work now, so it gets another uid, and its steps keep only their undos."""
    change.sql.run("UPDATE reliq_messages SET nonce = ? WHERE id = ?", (new_token(), item))
    superseding.everything(change, item)


def refuse_while_undoing(view: Snapshot, queue: str, title: str) -> None:
    """An undo that ran after its item's next run would undo the new work."""
    query = f"""SELECT min(undo_id) FROM reliq_steps WHERE {undos.UNENDED}
                AND (SELECT queue FROM reliq_messages WHERE id = message_id) = ?"""
    if undo := view.sql.value(query, (queue,)):
        raise Conflict(
            f"{title} has undos that have not ended, of which message {undo} is the first",
            remedy="reliq worker default --drain runs them",
        )
