"""Replaying messages with new bodies. Each body is made outside any write, as that may be slow."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from reliq_store.admin.batching import Operation
from reliq_store.model import limits
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.selectors import Batch, Selector
from reliq_store.queue import old_bodies
from reliq_store.reports import selection
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.tuples import NamedTuple

_SECONDS_PER_COMMIT = 1

# Given a message's id and body, it returns the new body, or as text why there is none.
Transform = Callable[[int, bytes], bytes | str]


class _Edit(NamedTuple):
    old: bytes
    new: bytes


def replay_transformed(
    database: Database,
    selector: Selector,
    replay: Operation,
    transform: Transform,
    *,
    limit: int | None,
    dry_run: bool,
) -> Iterator[Batch]:
    """A message gets its new body in the commit that replays it, or is left as it was."""

    def rehearse(change: UnitOfWork, ids: list[int]) -> Batch:
        return replay(change, selection.among(change, selector, ids, "FOR UPDATE"))

    database.read(selection.require_all, selector.ids)
    commit = database.dry_run if dry_run else database.write
    left = limits.LARGEST_ID if limit is None else limit
    for page in selection.pages(database, selector):
        # The transform is not run for those that the replay would skip.
        rehearsal = database.dry_run(partial(rehearse, ids=[message.id for message in page]))
        yield Batch([], rehearsal.skipped)
        willing = set(rehearsal.changed)
        bodies = selection.with_bodies(
            database, (message for message in page if message.id in willing), limits.BODY_BYTES
        )
        while left:
            edits, failures = _next_edits(bodies, transform, left)
            if not edits and not failures:
                break
            batch = commit(partial(_apply, selector=selector, replay=replay, edits=edits))
            left -= len(batch.changed)
            yield Batch(batch.changed, sorted(batch.skipped + failures))
        if not left:
            return


def _next_edits(
    bodies: Iterator[tuple[MessageRow, bytes]], transform: Transform, most: int
) -> tuple[dict[int, _Edit], list[tuple[int, str]]]:
    """Enough for one commit, and why each of the others has none."""
    edits, failures, size = {}, [], 0
    deadline = time.monotonic() + _SECONDS_PER_COMMIT
    for message, old in bodies:
        if message.route == CALLER_ROUTE and message.finished_at is None:
            failures.append((message.id, "the call that made it is still at work on it"))
        elif isinstance(new := transform(message.id, old), str):
            failures.append((message.id, new))
        else:
            edits[message.id] = _Edit(old, new)
            size += len(old) + len(new)
        if len(edits) == most or size >= limits.BODY_BYTES or time.monotonic() >= deadline:
            break
    return edits, failures


def _apply(
    change: UnitOfWork, selector: Selector, replay: Operation, edits: dict[int, _Edit]
) -> Batch:
    altered = {message_id for message_id, edit in edits.items() if edit.new != edit.old}
    found = selection.among(change, selector, list(edits), "FOR UPDATE")
    current = change.bodies([message.id for message in found])
    stale = {message.id for message in found if current[message.id] != edits[message.id].old}
    batch = replay(change, [message for message in found if message.id not in stale])
    altered.intersection_update(batch.changed)
    old_bodies.replace(change, [(m, edits[m.id].new) for m in found if m.id in altered])
    overtaken = [(message_id, "its body was changed meanwhile") for message_id in stale]
    return Batch(batch.changed, batch.skipped + overtaken)
