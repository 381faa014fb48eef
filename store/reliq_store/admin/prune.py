"""Deleting selected finished messages, a bounded batch a commit."""

from collections.abc import Iterator

from reliq_store.admin.retention import forget_old_records
from reliq_store.features.locks import order, tickets
from reliq_store.features.steps import undos
from reliq_store.features.waits import waits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Batch, Selector
from reliq_store.model.states import CANCELLED, DEAD, DONE, FINISHED
from reliq_store.model.text import plural
from reliq_store.queue import chores, keys, removal
from reliq_store.reports import selection
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches, noted


def prune_selector(selector: Selector) -> Selector:
    for state in selector.states:
        if state not in FINISHED:
            raise InvalidInput(
                f"prune deletes only finished messages, not {state} ones",
                remedy="reliq cancel ends those",
            )
    if selector.ids or selector.states:
        return selector
    return selector._replace(states=(DONE, CANCELLED))


def prune(
    database: Database, selector: Selector, *, dry_run: bool = False, note: str | None = None
) -> Iterator[Batch]:
    """Searches outside the gate, then deletes those that still match."""
    selector = prune_selector(selector)
    database.read(selection.require_all, selector.ids)
    for page in selection.pages(database, selector):
        if dry_run:
            yield database.read(_sort_out, page, selector)
            continue
        for ids in removal.portions(((r.id, r.size) for r in page), removal.BYTES_PER_COMMIT):
            yield database.write(noted(_delete, note), selector, ids)
            chores.do_all(database)
    while not dry_run and database.write(forget_old_records):
        pass
    for turns in () if dry_run else batches(database.read(order.unneeded_turns)):
        database.write(order.forget_turns, turns)


def _delete(change: UnitOfWork, selector: Selector, ids: list[int]) -> Batch:
    removal.lock_removals(change)
    found = selection.among(change, selector, ids, "FOR UPDATE")
    batch = _sort_out(change, found, selector)
    for message in found:
        # Its work never succeeded and can no longer be replayed, so it must be free to come again.
        if message.key and message.state == DEAD and message.id in batch.changed:
            keys.release_key(change, message)
    if batch.changed:
        removal.remove(change, batch.changed)
        change.log("prune", plural(len(batch.changed), "message"))
    return batch


def _sort_out(view: Snapshot, messages: list[MessageRow], selector: Selector) -> Batch:
    batch, needed = Batch([], []), waits.needed(view, [message.id for message in messages])
    undoing = undos.unfinished(view, [message.id for message in messages if message.name])
    for message in messages:
        if message.state not in FINISHED:
            batch.skipped.append((message.id, f"it is {message.state}, not finished"))
        elif message.state == DEAD and DEAD not in selector.states:
            batch.skipped.append((message.id, "it is dead; --state dead deletes it"))
        elif message.id in needed:
            batch.skipped.append((message.id, "an unfinished or dead message needs it"))
        elif message.has_lock and tickets.select(view, "work_id = ?", message.id):
            batch.skipped.append(
                (message.id, "it keeps its lock until its undos or its command end")
            )
        elif message.id in undoing:
            batch.skipped.append((message.id, "its name must not run again until its undos end"))
        elif (script := _script_of(view, message)) and script not in batch.changed:
            batch.skipped.append((message.id, f"it is part of a step of message {script}"))
        else:
            batch.changed.append(message.id)
    return batch


def _script_of(view: Snapshot, item: MessageRow) -> int | None:
    """For an item of a `map --step`. That script would run it again if it were forgotten."""
    if view.queue(item.queue).owner != "step":
        return None
    query = """SELECT id FROM reliq_messages
               WHERE id = (SELECT script_id FROM reliq_maps WHERE queue = ?)"""
    script: int | None = view.sql.value(query, (item.queue,))
    return script
