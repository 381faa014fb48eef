"""Deleting a queue, and on request its messages, a bounded batch a commit."""

import glob

from reliq_store.features.calls import callers
from reliq_store.features.consumers import acks
from reliq_store.features.waits import answers
from reliq_store.model.errors import Conflict
from reliq_store.model.selectors import Selector
from reliq_store.model.states import IN_TRANSACTION, STATES, State
from reliq_store.model.text import plural, quoted
from reliq_store.queue import chores, queues, removal, timers
from reliq_store.reports import selection
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, noted


def remove_queue(database: Database, name: str, *, force: bool, note: str | None) -> int:
    """Returns how many messages went with it."""
    database.read(queues.require, name)
    database.write(_end_dead_callers)
    database.read(_refuse_if_in_use, name)
    deleted = 0
    if force:
        for page in selection.pages(database, Selector(queues=[glob.escape(name)])):
            for ids in removal.portions(((m.id, m.size) for m in page), removal.BYTES_PER_COMMIT):
                deleted += database.write(noted(_delete_messages, note), name, ids)
                chores.do_all(database)
    else:
        database.read(_refuse_unless_empty, name, "move them, or add --force to delete them too")
    database.write(noted(_drop, note), name)
    return deleted


def _end_dead_callers(change: UnitOfWork) -> None:
    callers.expire_exited(change)
    timers.end_holders(change)


def _count(view: Snapshot, name: str, states: tuple[State, ...]) -> int:
    selector = Selector(queues=[glob.escape(name)], states=states)
    return selection.count_in_sql(view, selector, "queue")[name]


def _refuse_if_in_use(view: Snapshot, name: str) -> None:
    queue = f"the queue {quoted(name)}"
    if view.queue(name).owner == "schedule":
        raise Conflict(f"{queue} belongs to a schedule", remedy="reliq schedule rm removes that")
    for caller in callers.select(view, "queue = ? AND expires_at > ?", name, view.now):
        raise Conflict(
            f"{queue} is in use by a retry or map, under {caller.actor}",
            remedy="stop that call, or wait for it",
        )
    if count := _count(view, name, IN_TRANSACTION):
        raise Conflict(
            f"{queue} has {plural(count, 'message')} in open transactions",
            remedy="commit them or roll them back first",
        )


def _refuse_unless_empty(view: Snapshot, name: str, remedy: str) -> None:
    if count := _count(view, name, STATES):
        raise Conflict(f"the queue {quoted(name)} has {plural(count, 'message')}", remedy=remedy)


def _delete_messages(change: UnitOfWork, name: str, ids: list[int]) -> int:
    removal.lock_removals(change)
    found = [message for message in change.locked(ids) if message.queue == name]
    _refuse_if_in_use(change, name)
    acks.cancel(change, [message for message in found if message.finished_at is None])
    change.run_deferred()
    removal.remove(change, [message.id for message in found])
    if found:
        change.log("prune", plural(len(found), "message"), queue=name)
    return len(found)


def _drop(change: UnitOfWork, name: str) -> None:
    # An enqueue takes no lock on its queue, and must not leave a message in one that is gone.
    change.sql.lock_store()
    _refuse_if_in_use(change, name)
    _refuse_unless_empty(change, name, "they have just arrived; stop what sends them first")
    if change.find_queue(name):
        queues.drop(change, name)
        answers.drop_cursor(change, name)
        change.log("remove", queue=name)
