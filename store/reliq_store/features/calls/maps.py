"""The commits of a `map`: a queue of its own, with one message for each item.

A named map keeps its queue. Each item there has a name made from its text, which is how a later
call knows the ones that have succeeded.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from reliq_store.features.calls import callers
from reliq_store.model import limits
from reliq_store.model.errors import Conflict
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DONE
from reliq_store.model.text import quoted, to_json
from reliq_store.model.times import micros
from reliq_store.policy.settings import FOREVER, Settings
from reliq_store.queue import history, queues, removal, timers
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.holders import Holder
from reliq_store.queue.replay import replay
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork


class MapRequest(NamedTuple):
    holder: Holder
    template: list[str]  # the command
    settings: Settings
    name: str | None = None
    fresh: bool = False
    is_sole: bool = False  # It has no name by which another call could take its items.
    needs_output: bool = False  # so an item whose stdout was cut is not done

    @property
    def queue(self) -> str:
        return f"map/{self.holder.token:016x}"[:16] if self.name is None else f"map/{self.name}"


class Added(NamedTuple):
    id: int
    is_done: bool = False  # by an earlier call
    is_withheld: bool = False  # It is at-most-once, and an earlier call started it.


def start(change: UnitOfWork, request: MapRequest) -> bool | None:
    """Whether it resumes an earlier call; or None if that needs another commit first."""
    queue, is_temporary = request.queue, request.name is None
    if is_temporary:
        change.sql.erase_deleted()
    callers.expire_exited(change)
    timers.sweep(change)
    change.sql.lock([f"name {queue}"])
    for other in callers.select(change, "queue = ?", queue):
        if other.expires_at <= change.now:
            return None
        raise Conflict(
            f"map {quoted(request.name)} is running under {other.actor}",
            remedy="wait for that call, or choose another name",
        )
    earlier = change.sql.value("SELECT command FROM reliq_maps WHERE queue = ?", (queue,))
    if earlier and request.fresh:
        if _remove_batch(change, queue):
            return None
        earlier = None
    if earlier and json.loads(earlier) != request.template:
        raise Conflict(
            f"map {quoted(request.name)} was started with another command",
            remedy="--fresh starts over with this one, or choose another name",
        )
    queues.create_owned(change, queue, "map", request.settings)
    if not is_temporary:
        change.sql.run("DELETE FROM reliq_maps WHERE queue = ?", (queue,))
        change.sql.insert("reliq_maps", ("queue", "command"), [(queue, to_json(request.template))])
    callers.register(
        change, request.holder, queue, is_temporary=is_temporary, is_sole=request.is_sole
    )
    return earlier is not None


def add(
    change: UnitOfWork, request: MapRequest, items: Sequence[bytes], keys: Sequence[str] = ()
) -> list[Added]:
    """Makes up to a batch of items ready. A named map gives a key for each."""
    callers.require(change, request.holder)
    envelope = Envelope(request.queue, is_callers=True)
    if request.name is None:
        ids = enqueue(change, envelope, [[(item, None, None, None) for item in items]]).ids
        return [Added(message_id) for message_id in ids]
    names = [f"{request.queue} {key}" for key in keys]
    known = {m.name: m for m in change.messages("name = ANY(?) FOR UPDATE", (names,))}
    policy = change.queue_policy(request.queue)
    added, resumed = {}, []
    done = [message.id for message in known.values() if message.state == DONE]
    cut = history.with_cut_stdout(change, done) if request.needs_output and done else ()
    for message in known.values():
        if message.state == DONE and not (
            message.id in cut and callers.may_resume(message, policy)
        ):
            added[message.name] = Added(message.id, is_done=True)
        elif callers.may_resume(message, policy):
            added[message.name] = Added(message.id)
            resumed.append(message)
        else:
            added[message.name] = Added(message.id, is_withheld=True)
    replay(change, resumed, force=True, by_caller=True)
    new = {name: item for name, item in zip(names, items, strict=True) if name not in known}
    if new:
        ids = enqueue(change, envelope, [[(item, None, None, None) for item in new.values()]]).ids
        for name, message_id in zip(new, ids, strict=True):
            change.sql.run("UPDATE reliq_messages SET name = ? WHERE id = ?", (name, message_id))
            added[name] = Added(message_id)
    return [added[name] for name in names]


def items(view: Snapshot, ids: list[int]) -> list[MessageRow]:
    return view.messages("id = ANY(?)", (ids,))


def stored_stdout(view: Snapshot, message_id: int) -> history.KeptOutput:
    """An item that was deleted since it was skipped must not pass for one that printed nothing."""
    if not items(view, [message_id]):
        return history.KeptOutput(b"", is_cut=True)
    return history.kept_stdout(view, message_id)


def forget(change: UnitOfWork, ids: list[int]) -> None:
    """For the done items of a map without a name, so that a long one stays small."""
    removal.remove(change, [m.id for m in change.locked(ids) if m.state == DONE])


def succeed(change: UnitOfWork, request: MapRequest) -> None:
    query = "UPDATE reliq_maps SET succeeded_at = ? WHERE queue = ?"
    change.sql.run(query, (change.now, request.queue))


def remove_expired(change: UnitOfWork) -> bool:
    """A batch of a map whose work succeeded over `--keep` ago. True if there may be more."""
    query = "SELECT queue, succeeded_at FROM reliq_maps WHERE succeeded_at IS NOT NULL"
    for queue, succeeded_at in change.sql.rows(query):
        keep = change.queue_policy(queue).keep
        has_expired = keep != FOREVER and succeeded_at + micros(keep) <= change.now
        if has_expired and _remove_if_unused(change, queue):
            return True
    return remove_released(change)


def remove_released(change: UnitOfWork) -> bool:
    """Likewise, of a map that was a step which is now forgotten."""
    return any(_remove_if_unused(change, queue) for queue in callers.released_maps(change))


def _remove_if_unused(change: UnitOfWork, queue: str) -> bool:
    change.sql.lock([f"name {queue}"])
    unused = """SELECT 1 FROM reliq_maps WHERE queue = ?
                AND (succeeded_at IS NOT NULL OR is_released = 1)
                AND queue NOT IN (SELECT queue FROM reliq_calls)"""
    if not change.sql.value(unused, (queue,)):
        return False
    if not _remove_batch(change, queue):
        queues.drop(change, queue)
    return True


def _remove_batch(change: UnitOfWork, queue: str) -> bool:
    """True if there were any to remove."""
    found = [
        message_id
        for finished in (queues.RETAINED, "state = 'dead'")
        for (message_id,) in change.sql.rows(
            f"SELECT id FROM reliq_messages WHERE {finished} AND queue = ? LIMIT ? FOR UPDATE",
            (queue, limits.BATCH // 2),
        )
    ]
    removal.remove(change, found)
    return bool(found)
