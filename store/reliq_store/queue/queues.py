"""Queues' settings, and the store's defaults, which are kept as one more queue's."""

import json
from collections.abc import Iterator, Sequence

from reliq_store import lazy
from reliq_store.model.errors import Conflict, InvalidInput, NotFound
from reliq_store.model.rows import NOTICES
from reliq_store.model.states import SCHEDULED, WAITING
from reliq_store.model.text import quoted, to_json
from reliq_store.model.times import END_OF_TIME, format_duration, micros
from reliq_store.policy.effective import check_level, find_conflict
from reliq_store.policy.settings import LOCK_SETTINGS, SETTINGS, Settings, amended, flag_of
from reliq_store.storage.unit_of_work import DEFAULTS, Queue, Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.queue import setting_changes

# The owners that run their own messages. That of a `map --step` is "step".
CALLERS = ("retry", "map", "step")
CLAIMABLE = "state = 'ready' AND blocked = 0"
PARKED = "(state = 'scheduled' OR state = 'waiting' OR state = 'staged' OR state = 'held')"
RETAINED = "(state = 'done' OR state = 'cancelled')"
# The conditions of partial indexes, which between them hold every message.
UNFINISHED = ("state = 'running'", CLAIMABLE, PARKED, "blocked = 1")
FINISHED = (RETAINED, "state = 'dead'")


def ensure(change: UnitOfWork, name: str, *, has_commands: bool = False) -> None:
    if change.find_queue(name) is None:
        change.sql.run("INSERT INTO reliq_queues (name) VALUES (?) ON CONFLICT DO NOTHING", (name,))
        change.forget_queues()
    if has_commands and not change.queue(name).has_commands:
        change.sql.run("UPDATE reliq_queues SET has_commands = 1 WHERE name = ?", (name,))
        change.forget_queues()


def create_owned(change: UnitOfWork, name: str, owner: str, settings: Settings) -> None:
    """Makes a queue for a `retry`, a `map` or a schedule, or gives its queue new settings."""
    if (queue := change.find_queue(name)) and queue.owner != owner:
        raise Conflict(
            f"there is already an ordinary queue {quoted(name)}", remedy="choose another name"
        )
    check_level(settings)
    change.sql.run(
        """INSERT INTO reliq_queues (name, owner, settings) VALUES (?, ?, ?)
           ON CONFLICT (name)
           DO UPDATE SET settings = excluded.settings, next_start_at = NULL""",
        (name, owner, to_json(settings)),
    )
    change.forget_queues()
    if conflict := conflict_in(change, name):
        raise InvalidInput(conflict)
    if queue:
        _note_urls(change, name, json.loads(queue.settings), settings)


def _note_urls(change: UnitOfWork, name: str, before: Settings, after: Settings) -> None:
    old, new = before.get("notify") or [], after.get("notify") or []
    if added := [url for url in new if url not in old]:
        change.features.on_urls_added(change, name, added, [url for url in old if url not in new])


def refuse_if_callers(view: Snapshot, name: str) -> None:
    if owner := "notify" if name == NOTICES else view.queue(name).owner:
        raise Conflict(
            f"the queue {quoted(name)} belongs to reliq {owner}", remedy="choose another queue"
        )


def listed(view: Snapshot) -> list[Queue]:
    """The items of a `map --step` are part of their script, and show as no queue."""
    return [queue for queue in view.all_queues() if queue.owner != "step"]


def drop(change: UnitOfWork, name: str) -> None:
    """For a queue that has no messages."""
    change.sql.run("DELETE FROM reliq_queues WHERE name = ?", (name,))
    for table in ("reliq_breakers", "reliq_keys", "reliq_maps"):
        change.sql.run(f"DELETE FROM {table} WHERE queue = ?", (name,))
    change.forget_queues()


def ids_in(view: Snapshot, name: str, indexed: Sequence[str], most: int) -> list[int]:
    """In one statement, as another commit may move a message from one index to another."""
    parts = [f"SELECT id FROM reliq_messages WHERE {each} AND queue = ?" for each in indexed]
    rows = view.sql.rows(f"{' UNION ALL '.join(parts)} LIMIT ?", (*[name] * len(parts), most))
    return [message_id for (message_id,) in rows]


def is_empty(view: Snapshot, name: str) -> bool:
    return not ids_in(view, name, (*FINISHED, *UNFINISHED), 1)


def with_messages(
    view: Snapshot, indexed: str, *, after: str = "", start: str = ""
) -> Iterator[str]:
    """The queues that have messages in a partial index, in order, at one lookup each.

    `indexed` is the condition of an index that begins with the queue.
    """
    comparison, name = (">=", start) if start else (">", after)
    select = f"SELECT queue FROM reliq_messages WHERE {indexed} AND queue"
    while name := view.sql.value(f"{select} {comparison} ? ORDER BY queue LIMIT 1", (name,)):
        yield name
        comparison = ">"


def require(view: Snapshot, name: str) -> Queue:
    queue = view.find_queue(name)
    if queue is None:
        raise NotFound(
            f"there is no queue {quoted(name)}", remedy="reliq queue list shows what there is"
        )
    return queue


def configure(change: UnitOfWork, name: str, settings: Settings, unset: Sequence[str] = ()) -> None:
    """Changes some options of a queue, or with the name DEFAULTS, of the store."""
    change.sql.lock(["settings"])
    replace_settings(
        change, name, amended(json.loads(change.queue(name).settings), settings, unset)
    )
    if conflict := conflict_in(change, name):
        raise InvalidInput(conflict)


def replace_settings(change: UnitOfWork, name: str, settings: Settings) -> None:
    check_level(settings)
    for option in settings.keys() & LOCK_SETTINGS:
        cause = f"{flag_of(option)} is for one retry, run or schedule"
        raise InvalidInput(cause, remedy="a queue has --concurrency")
    if "label" in settings:
        raise InvalidInput("--label is for one retry, run or map")
    refuse_if_callers(change, name)
    ensure(change, name)
    before: Settings = json.loads(change.queue(name).settings)
    changed = [option for option in SETTINGS if before.get(option) != settings.get(option)]
    if not changed:
        return
    stored = to_json(dict(sorted(settings.items())))
    change.sql.run("UPDATE reliq_queues SET settings = ? WHERE name = ?", (stored, name))
    change.forget_queues()
    if "rate" in changed:
        change.sql.run("UPDATE reliq_queues SET next_start_at = NULL WHERE name = ?", (name,))
    if "breaker" in changed:
        change.sql.run("DELETE FROM reliq_breakers WHERE queue = ?", (name,))
    if "ttl" in changed and (ttl := change.queue_policy(name).ttl):
        _bring_expiries_forward(change, name, micros(ttl))
    _note_urls(change, name, before, settings)
    change.log("configure", setting_changes.describe(changed, before, settings), queue=name or None)


def _bring_expiries_forward(change: UnitOfWork, name: str, ttl: int) -> None:
    """For messages that no claim will look at soon. The timer checks each one's own policy."""
    names = [queue.name for queue in change.all_queues()] if name == DEFAULTS else [name]
    for queue in names:
        for state in (SCHEDULED, WAITING):
            change.sql.run(
                f"""UPDATE reliq_messages SET expires_at = queued_at + ?
                    WHERE state = '{state}' AND queue = ?
                    AND coalesce(expires_at, ?) > queued_at + ?""",
                (ttl, queue, END_OF_TIME, ttl),
            )


def conflict_in(view: Snapshot, name: str) -> str | None:
    policy = view.queue_policy(name)
    return find_conflict(policy, policy.handlers())


def conflicts(view: Snapshot) -> dict[str, str]:
    """By queue. A change to the defaults can bring one to a queue that was sound."""
    return {q.name: why for q in view.all_queues() if (why := conflict_in(view, q.name))}


def pause(change: UnitOfWork, name: str, seconds: float | None) -> None:
    ensure(change, name)
    until = END_OF_TIME if seconds is None else change.now + micros(seconds)
    change.sql.run("UPDATE reliq_queues SET paused_until = ? WHERE name = ?", (until, name))
    change.log("pause", None if seconds is None else f"for {format_duration(seconds)}", queue=name)


def resume(change: UnitOfWork, name: str) -> None:
    if require(change, name).paused_until is not None:
        change.sql.run("UPDATE reliq_queues SET paused_until = NULL WHERE name = ?", (name,))
        change.log("resume", queue=name)


def paused_until(queue: Queue, now: int) -> int | None:
    return queue.paused_until if queue.paused_until and queue.paused_until > now else None
