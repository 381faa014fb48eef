"""Reading, forgetting and deleting a message's steps.

Steps are forgotten at once, by a mark in `reliq_scripts`, and deleted a share a commit.
"""

from collections.abc import Sequence

from reliq_store import lazy
from reliq_store.features.steps.model import STEP_COLUMNS, ScriptRow, StepRow
from reliq_store.model.rows import MessageRow, new_token
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches

with lazy.imports():
    from reliq_store.queue import chores

_REMEMBERED = """NOT EXISTS (
    SELECT 1 FROM reliq_scripts AS script
    WHERE script.message_id = reliq_steps.message_id AND forgotten_from <= position)"""
_SELECT_STEPS = f"SELECT {STEP_COLUMNS} FROM reliq_steps WHERE {_REMEMBERED} AND "
_SELECT_SCRIPTS = f"SELECT {', '.join(ScriptRow._fields)} FROM reliq_scripts WHERE "
_SIZE = " + ".join(f"coalesce(length({each}), 0)" for each in ("stdout", "stderr", "additions"))
_INSIDE = """WITH RECURSIVE inside (at) AS (
    SELECT position FROM reliq_steps WHERE message_id = ? AND position = ?
    UNION ALL
    SELECT position FROM inside CROSS JOIN reliq_steps
    WHERE message_id = ? AND parent = at AND occurrence > 0)"""
# What counts against a commit's share, besides one for each row.
_BYTES_PER_ROW = 16 << 10


def select(view: Snapshot, condition: str, *parameters: object) -> list[StepRow]:
    return [StepRow(*row) for row in view.sql.rows(_SELECT_STEPS + condition, parameters)]


def scripts(view: Snapshot, ids: list[int]) -> list[ScriptRow]:
    """For those of the messages that have a row."""
    rows = view.sql.rows(_SELECT_SCRIPTS + "message_id = ANY(?) ORDER BY message_id", (ids,))
    return [ScriptRow(*row) for row in rows]


def script_row(view: Snapshot, message: MessageRow) -> ScriptRow:
    rows = view.sql.rows(_SELECT_SCRIPTS + "message_id = ?", (message.id,))
    return ScriptRow(*(rows[0] if rows else (message.id, message.nonce)))


def save(change: UnitOfWork, script: ScriptRow) -> None:
    change.sql.run("DELETE FROM reliq_scripts WHERE message_id = ?", (script.message_id,))
    change.sql.insert("reliq_scripts", ScriptRow._fields, [script])


def named(view: Snapshot, message_id: int, name: str) -> StepRow | None:
    found = select(view, "message_id = ? AND name = ? ORDER BY position LIMIT 1", message_id, name)
    return found[0] if found else None


def last_position(view: Snapshot, message_id: int) -> int:
    query = "SELECT position FROM reliq_steps WHERE message_id = ? ORDER BY position DESC LIMIT 1"
    return view.sql.value(query, (message_id,)) or 0


def with_steps(view: Snapshot, messages: Sequence[MessageRow]) -> list[MessageRow]:
    if not messages:
        return []
    query = """SELECT id FROM reliq_messages WHERE id = ANY(?)
               AND (SELECT 1 FROM reliq_steps WHERE message_id = id LIMIT 1) = 1"""
    ids = {found for (found,) in view.sql.rows(query, ([message.id for message in messages],))}
    return [message for message in messages if message.id in ids]


def reset_awaits(change: UnitOfWork, message_id: int) -> None:
    """Lets those that did not succeed wait afresh.

    Not those that a later occurrence made good, or its message would be taken in vain. The first
    of a name keeps its row: that holds its position, and keeps what it awaits from being pruned.
    """
    awaits = f"""SELECT parent, label, position, state FROM reliq_steps
                 WHERE {_REMEMBERED} AND message_id = ? AND kind IN ('await', 'ask')
                 AND state || '' <> 'superseded'
                 ORDER BY position"""
    unmet: dict[tuple[int, str], list[int]] = {}
    for parent, label, position, state in change.sql.rows(awaits, (message_id,)):
        if state == "done":
            unmet.pop((parent, label), None)
        else:
            unmet.setdefault((parent, label), []).append(position)
    for firsts in batches([positions[0] for positions in unmet.values()]):
        change.sql.run(
            """UPDATE reliq_steps SET state = 'interrupted', passed_in = 0, wake_at = NULL,
               fault = NULL, finished_at = NULL WHERE message_id = ? AND position = ANY(?)""",
            (message_id, firsts),
        )
    for later in batches([each for positions in unmet.values() for each in positions[1:]]):
        _delete(change, message_id, later)


def forget(change: UnitOfWork, message: MessageRow, position: int) -> None:
    """That step and the later ones. The new seed gives those that start from now on new uids."""
    script = ScriptRow(message.id, new_token(), forgotten_from=position)
    if position > 1:
        script = script._replace(lock_holds=script_row(change, message).lock_holds)
    save(change, script)
    delete_forgotten(change, script)


def delete_forgotten(change: UnitOfWork, script: ScriptRow) -> None:
    """A share of them, for a locked message."""
    if script.forgotten_from and _delete_from(change, [script.message_id], script.forgotten_from):
        query = "UPDATE reliq_scripts SET forgotten_from = NULL WHERE message_id = ?"
        change.sql.run(query, (script.message_id,))


def delete_remains(change: UnitOfWork, ids: list[int]) -> None:
    """The steps and waits of deleted messages. Steps stay until their undos are queued."""
    undoing = {script.message_id for script in scripts(change, ids) if script.undo_from}
    ids = [message_id for message_id in ids if message_id not in undoing]
    if ids and _delete_from(change, ids, 0):
        change.sql.run("DELETE FROM reliq_scripts WHERE message_id = ANY(?)", (ids,))


def go_on_deleting(change: UnitOfWork, ids: list[int]) -> None:
    """The next share of these messages' steps: the forgotten ones, or all if a message is gone."""
    present = [message.id for message in change.locked(ids)]
    for script in scripts(change, present):
        delete_forgotten(change, script)
    delete_remains(change, sorted(set(ids).difference(present)))


def _delete_from(change: UnitOfWork, ids: list[int], position: int) -> bool:
    """A share of these messages' steps and waits from there on. It postpones the rest."""
    key = "message_id, step, parent_id"
    rows = f"SELECT {key} FROM reliq_waits WHERE message_id = ANY(?) AND step >= ? LIMIT ?"
    most = chores.room(change) + 1
    deleted = change.sql.run(
        f"DELETE FROM reliq_waits WHERE ({key}) IN ({rows})", (ids, position, most)
    )
    change.effort += deleted
    query = f"""SELECT message_id, position, {_SIZE} FROM reliq_steps
                WHERE message_id = ANY(?) AND position >= ? LIMIT ?"""
    is_over = deleted < most and _delete_share(
        change, change.sql.rows(query, (ids, position, chores.room(change) + 1))
    )
    chores.postpone(change, "steps", () if is_over else ids)
    return is_over


def has_binding_inside(view: Snapshot, step: StepRow) -> bool:
    """Whether a step inside it is yet to be undone, or must not start twice."""
    query = f"""{_INSIDE} SELECT 1 FROM inside CROSS JOIN reliq_steps
                WHERE message_id = ? AND position = at AND at > ? AND runs > 0
                AND (at_most_once = 1 OR (undo IS NOT NULL AND state || '' <> 'undone')) LIMIT 1"""
    own = step.message_id
    return bool(view.sql.value(query, (own, step.position, own, own, step.position)))


def delete_inside(change: UnitOfWork, step: StepRow) -> bool:
    """For a step that is to do new work. False if some are left, and then the earliest are."""
    query = f"""{_INSIDE}
                SELECT message_id, position, {_SIZE} FROM reliq_steps
                WHERE message_id = ? AND position IN (
                    SELECT at FROM inside WHERE at > ? ORDER BY at DESC LIMIT ?)"""

    own = step.message_id
    parameters = (own, step.position, own, own, step.position, chores.room(change) + 1)
    return _delete_share(change, sorted(change.sql.rows(query, parameters), reverse=True))


def _delete_share(change: UnitOfWork, steps: Sequence[tuple[int, int, int]]) -> bool:
    """Given each one's key and size. True if the commit had room for all."""
    chosen: dict[int, list[int]] = {}
    for message_id, position, size in steps:
        if not chores.room(change):
            break
        change.effort += 1 + size // _BYTES_PER_ROW
        chosen.setdefault(message_id, []).append(position)
    for message_id, positions in chosen.items():
        _delete(change, message_id, positions)
    return sum(map(len, chosen.values())) == len(steps)


def _delete(change: UnitOfWork, message_id: int, positions: list[int]) -> None:
    key = (message_id, positions)
    change.sql.run("DELETE FROM reliq_waits WHERE message_id = ? AND step = ANY(?)", key)
    change.sql.run("DELETE FROM reliq_steps WHERE message_id = ? AND position = ANY(?)", key)


def reopen_parents(change: UnitOfWork, step: StepRow) -> None:
    """For a step that must run again, which it can't while a step around it is skipped."""
    while step.parent:
        key = (step.message_id, step.parent)
        (step,) = select(change, "message_id = ? AND position = ?", *key)
        if step.kind == "map" or step.state == "done":  # A map would skip the item that it is in.
            state = "superseded" if step.kind == "map" else "interrupted"
            query = "UPDATE reliq_steps SET state = ? WHERE message_id = ? AND position = ?"
            change.sql.run(query, (state, *key))
