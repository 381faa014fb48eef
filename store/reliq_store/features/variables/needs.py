"""Which messages need which saved files, and deleting the files that none does."""

import os
import sys
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from reliq_store.features.variables import files
from reliq_store.model import limits
from reliq_store.model.errors import STORE_TROUBLE
from reliq_store.model.rows import MessageRow, StoredCommand
from reliq_store.model.text import storable
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches

_SWEEP_SECONDS = 3600
_LOCKED_AT_ONCE = 32


def save(database: Database, data: bytes) -> str:
    """Returns the path of a file with this data, for a command that is stored before closing."""
    path, release = files.hold(database, data)

    def at_close() -> None:
        release()
        # After such an error, the commit that needs the file may still be on its way.
        if not isinstance(sys.exception(), (*STORE_TROUBLE, KeyboardInterrupt)):
            collect(database, [path])
            _sweep_if_due(database, os.path.dirname(path))

    database.at_close.append(at_close)
    return path


def add(change: UnitOfWork, ids: Iterable[int], command: StoredCommand, step: int = 0) -> None:
    """For new messages with this command; or with `step`, for one whose step has it as its undo."""
    paths = {os.path.basename(path): storable(path) for path in command.saved_files}
    rows = [(message_id, step, *file) for message_id in ids for file in paths.items()]
    change.sql.insert("reliq_saved_files", ("message_id", "step", "name", "path"), rows)


def replace(change: UnitOfWork, message_id: int, command: StoredCommand, step: int = 0) -> None:
    """As `add`, where there may have been another command."""
    _delete(change, "message_id = ? AND step = ?", (message_id, step))
    add(change, [message_id], command, step)


def replace_secrets(change: UnitOfWork, message_id: int, path: str, step: int = 0) -> None:
    """The file that a skip of the message, or of its step, needs."""
    slot = limits.STEPS_PER_MESSAGE + 1 + step  # The lower ones are of its command and its undos.
    _delete(change, "message_id = ? AND step = ?", (message_id, slot))
    row = (message_id, slot, os.path.basename(path), storable(path))
    change.sql.insert("reliq_saved_files", ("message_id", "step", "name", "path"), [row])


def set_command(change: UnitOfWork, message_id: int, command: StoredCommand) -> None:
    """The one way to change a locked message's command."""
    query = "UPDATE reliq_messages SET command = ? WHERE id = ?"
    change.sql.run(query, (command.to_json(), message_id))
    replace(change, message_id, command)


def release(change: UnitOfWork, ids: list[int]) -> None:
    """For those of the messages that are gone, and have no undos yet to be queued."""
    condition = """message_id = ANY(?)
        AND (SELECT 1 FROM reliq_messages WHERE id = message_id) IS NULL
        AND (SELECT undo_from FROM reliq_scripts AS script
             WHERE script.message_id = reliq_saved_files.message_id) IS NULL"""
    _delete(change, condition, (ids,))


def _delete(change: UnitOfWork, condition: str, parameters: Sequence[object]) -> None:
    rows = f"FROM reliq_saved_files WHERE {condition}"
    if paths := [path for (path,) in change.sql.rows(f"SELECT DISTINCT path {rows}", parameters)]:
        change.sql.run(f"DELETE {rows}", parameters)
        change.after_commit.append(partial(collect, paths=paths))


def drop_variables(change: UnitOfWork, messages: Iterable[MessageRow]) -> None:
    """These locked messages' commands will get only their workers'."""
    for message in messages:
        if (command := message.stored_command()) and command.variables:
            set_command(change, message.id, command._replace(variables=None))


def drop_undos_variables(change: UnitOfWork, ids: list[int]) -> None:
    """As will the undos of these locked messages' steps, whether or not they are queued yet."""
    query = """SELECT message_id, position, undo, undo_id FROM reliq_steps
               WHERE message_id = ANY(?) AND undo IS NOT NULL"""
    for message_id, position, stored, undo_id in change.sql.rows(query, (ids,)):
        undo = StoredCommand.from_json(stored)._replace(variables=None)
        change.sql.run(
            "UPDATE reliq_steps SET undo = ? WHERE message_id = ? AND position = ?",
            (undo.to_json(), message_id, position),
        )
        replace(change, message_id, undo, position)
        drop_variables(change, change.locked([undo_id] if undo_id else []))


def _unneeded(view: Snapshot, paths: Collection[str]) -> list[str]:
    query = """SELECT given.value FROM unnest(?::text[]) AS given(value)
               WHERE (SELECT 1 FROM reliq_saved_files WHERE name = given.value LIMIT 1) IS NULL"""
    rows = view.sql.rows(query, ([storable(os.path.basename(path)) for path in paths],))
    names = {name for (name,) in rows}
    return [path for path in paths if os.path.basename(path) in names]


def collect(database: Database, paths: Sequence[str]) -> None:
    """Deletes those that no message or caller needs. What it can't is left for `sweep`."""
    with suppress(OSError, *STORE_TROUBLE):
        own = files.deletable(database, paths)
        for start in range(0, len(own), _LOCKED_AT_ONCE):
            with ExitStack() as locks:
                chosen = own[start : start + _LOCKED_AT_ONCE]
                if locked := [p for p in chosen if files.lock(p, locks)]:
                    for path in database.read(_unneeded, locked):
                        os.unlink(path)


def sweep(database: Database) -> None:
    """Deletes this user's files that were left by a crash, or by another host or user."""
    with suppress(OSError, *STORE_TROUBLE):
        for paths in batches(files.every_path(database)):
            collect(database, database.read(_unneeded, paths))


def _sweep_if_due(database: Database, folder: str) -> None:
    """For a host that has callers, but no worker."""
    stamp = f"{folder}/{files.KEY}"
    with suppress(OSError):
        if abs(time.time() - os.stat(stamp).st_mtime) > _SWEEP_SECONDS:
            os.utime(stamp)
            sweep(database)
