"""The commits of a `map`: a queue of its own, with one message for each item.

A named map keeps its queue. Each item there has a name made from its text, which is how a later
call knows the ones that have succeeded.
"""

import json
import os
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from reliq_store.features.calls import callers, expiry, item_steps, remembered
from reliq_store.features.steps import revisits, superseding
from reliq_store.features.steps.model import StepRow
from reliq_store.model import limits
from reliq_store.model.errors import Conflict
from reliq_store.model.fingerprints import OTHER_WORK, Changes, Fingerprint, of_arguments
from reliq_store.model.rows import MessageRow, has_exited
from reliq_store.model.states import DONE, FINISHED
from reliq_store.model.text import quoted, to_json
from reliq_store.model.times import SECOND
from reliq_store.policy.settings import AT_MOST_ONCE, Settings
from reliq_store.queue import bodies, history, queues, removal, timers
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.holders import Holder
from reliq_store.queue.replay import replay
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

ROW = "row"  # among the inputs of a row that has a key: the rest of it


class MapRequest(NamedTuple):
    holder: Holder
    template: list[str]  # the command
    settings: Settings
    name: str | None = None
    fresh: bool = False
    is_sole: bool = False  # It has no name by which another call could take its items.
    needs_output: bool = False  # so an item whose stdout was cut is not done
    work: Fingerprint = Fingerprint()
    assume_same: bool = False
    step: StepRow | None = None  # for --step, whose uid is the name
    redo: Sequence[str] = ()  # patterns of the items to forget first

    @property
    def queue(self) -> str:
        return f"map/{self.holder.token:016x}"[:16] if self.name is None else f"map/{self.name}"


class Added(NamedTuple):
    id: int
    is_done: bool = False  # by an earlier call
    withheld: str | None = None  # why it counts as failed, and is not started again
    change: str | None = None  # since then, for which it runs again
    refusal: str | None = None  # why it is neither skipped nor run: "is done, but ..."
    is_guarded: bool = False  # It is refused for being at-most-once, which only --redo lifts.
    is_new: bool = False  # No earlier run stands for it.

    @property
    def is_to_run(self) -> bool:
        return not (self.is_done or self.withheld or self.refusal)


class Started(NamedTuple):
    at: int
    resumes: bool = False
    new_script: str | None = None  # how the script differs from that of the items which are done
    new_input: str | None = None  # for which they all run again


class Redone(NamedTuple):
    items: int
    last: str | None  # the name to go on after; None at the end


def start(change: UnitOfWork, request: MapRequest) -> Started | str | None:
    """Anything but `Started` needs another commit first. Text says why all the items run again."""
    queue, is_temporary = request.queue, request.name is None
    if is_temporary:
        change.sql.erase_deleted()
    callers.expire_exited(change)
    timers.sweep(change)
    change.sql.lock([f"name {queue}"])
    for other in callers.select(change, "queue = ?", queue):
        # The guardian of a call that was killed takes a moment to end its commands.
        if other.expires_at <= change.now or has_exited(other.pid, other.pid_space):
            return None
        raise Conflict(
            f"{_title(request)} is running under {other.actor}",
            remedy="wait for that call, or choose another name",
        )
    if not is_temporary:
        item_steps.refuse_while_undoing(change, queue, _title(request))
        if expiry.remove_items(change, queue):
            return None
    before = None if is_temporary else _earlier(change, queue)
    changes = Changes()
    if before and not request.fresh:
        changes = request.work.changes_since(before, assume_same=request.assume_same)
        _refuse_other_work(request, changes)
    queues.create_owned(change, queue, "step" if request.step else "map", request.settings)
    why = changes.among("inputs")
    if why:
        _refuse_if_spent(change, request, why)
        if expiry.remove_all(change, queue, unless=item_steps.KEEPS_UNDOS):
            return why
        item_steps.supersede_all(change, queue)
    elif request.fresh and expiry.remove_all(change, queue):
        return None
    new_script = changes.among("script")
    if not is_temporary:
        _register(change, request, before or Fingerprint(), has_new_script=bool(new_script))
    callers.register(
        change, request.holder, queue, is_temporary=is_temporary, is_sole=request.is_sole
    )
    return Started(change.now, before is not None, new_script, why)


def _refuse_if_spent(view: Snapshot, request: MapRequest, why: str) -> None:
    step = item_steps.spent_in(view, request.queue)
    if step or view.queue_policy(request.queue).delivery == AT_MOST_ONCE:
        what = f"step {quoted(step)} of {_title(request)}" if step else _title(request)
        cause = f"{what} is at-most-once and has run, but {why}"
        raise Conflict(cause, remedy=how_to_start_over(request))


def _title(request: MapRequest) -> str:
    return f"step {quoted(request.step.name)}" if request.step else f"map {quoted(request.name)}"


def how_to_start_over(request: MapRequest) -> str:
    if request.step:
        return revisits.starting_from(request.step)
    return "--fresh runs every item again"


def _earlier(view: Snapshot, queue: str) -> Fingerprint | None:
    """That of the map's last call, if any of its items is remembered."""
    query = "SELECT command, fingerprint FROM reliq_maps WHERE queue = ?"
    has_items = queues.ids_in(view, queue, queues.FINISHED, 1)
    for command, stored in view.sql.rows(query, (queue,)) if has_items else ():
        arguments = of_arguments(map(os.fsencode, json.loads(command)))
        return Fingerprint.from_json(stored)._replace(arguments=arguments)
    return None


def _refuse_other_work(request: MapRequest, changes: Changes) -> None:
    if why := changes.among(*OTHER_WORK):
        other = "--assume-same goes on" if why == changes.among("folder") else "choose another name"
        cause = f"{_title(request)} was started before, but {why}"
        raise Conflict(cause, remedy=f"{how_to_start_over(request)}, or {other}")
    if (why := changes.among("columns")) and not changes.among("inputs"):
        raise Conflict(
            f"{_title(request)} was started before, but {why}, which changes every row",
            remedy=f"give it the columns that it had, or {how_to_start_over(request)}",
        )


def _register(
    change: UnitOfWork, request: MapRequest, before: Fingerprint, *, has_new_script: bool
) -> None:
    """An empty input has no header, and must not make the columns forgotten."""
    script = before.script if has_new_script else request.work.script
    columns = request.work.columns or before.columns
    work = request.work._replace(script=script, columns=columns).to_json()
    step = request.step[:2] if request.step else (None, None)
    change.sql.run(
        """INSERT INTO reliq_maps (queue, command, fingerprint, script_id, step)
           VALUES (?, ?, ?, ?, ?) ON CONFLICT (queue) DO UPDATE SET succeeded_at = NULL,
           command = excluded.command, fingerprint = excluded.fingerprint""",
        (request.queue, to_json(request.template), work, *step),
    )


def is_redone(request: MapRequest, label: str) -> bool:
    return any(pattern == label or fnmatchcase(label, pattern) for pattern in request.redo)


def redo(
    change: UnitOfWork,
    request: MapRequest,
    after: str,
    label: Callable[[bytes], str],
) -> Redone:
    """Forgets those whose labels match, of the next batch of items by name."""
    callers.require(change, request.holder)
    query = (
        "SELECT id, name, size FROM reliq_messages WHERE name > ? AND name < ? AND queue || '' = ?"
    )
    bounds = (after or f"{request.queue} ", f"{request.queue}!", request.queue)
    rows = change.sql.rows(f"{query} ORDER BY name LIMIT {limits.BATCH} FOR UPDATE", bounds)
    ids = next(removal.portions(((row[0], row[2]) for row in rows), removal.BYTES_PER_COMMIT), [])
    texts = {key: label(body) for key, body in change.bodies(ids).items()} if ids else {}
    chosen = [i for i in ids if is_redone(request, texts[i])]
    removal.remove(change, chosen)
    return Redone(len(chosen), rows[len(ids) - 1][1] if ids else None)


def add(
    change: UnitOfWork,
    request: MapRequest,
    items: Sequence[bytes],
    keys: Sequence[str] = (),
    works: Sequence[Fingerprint] = (),
) -> list[Added]:
    """Makes up to a batch of items ready. A named map gives a key and a fingerprint for each."""
    callers.require(change, request.holder)
    envelope = Envelope(request.queue, is_callers=True)
    if request.name is None:
        ids = enqueue(change, envelope, [[(item, None, None, None) for item in items]]).ids
        return [Added(message_id) for message_id in ids]
    names = [f"{request.queue} {key}" for key in keys]
    known = change.messages("name = ANY(?) FOR UPDATE", (names,))
    work_of = dict(zip(names, works or [Fingerprint()] * len(names), strict=True))
    item_of = dict(zip(names, items, strict=True))
    added, changed = _go_on(change, request, known, work_of) if known else ({}, {})
    for name, kept in added.items():
        if kept.is_new:
            bodies.replace(change.sql, kept.id, item_of[name])
            _set_work(change, kept.id, name, work_of[name])
    new = {name: item for name, item in item_of.items() if name not in added}
    if new:
        ids = enqueue(change, envelope, [[(item, None, None, None) for item in new.values()]]).ids
        for name, message_id in zip(new, ids, strict=True):
            _set_work(change, message_id, name, work_of[name])
            added[name] = Added(message_id, change=changed.get(name), is_new=True)
    if any(each.is_new for each in added.values()) and request.step and request.step.done_at:
        script = change.message(request.step.message_id, "FOR UPDATE")
        superseding.after(change, script, request.step, and_inside=False)
    return [added[name] for name in names]


def _set_work(change: UnitOfWork, message_id: int, name: str, work: Fingerprint) -> None:
    stored = work._replace(files=None).to_json() if work.inputs else None
    query = "UPDATE reliq_messages SET name = ?, fingerprint = ? WHERE id = ?"
    change.sql.run(query, (name, stored, message_id))


def done_if_all_new(view: Snapshot, request: MapRequest, keys: Sequence[str]) -> int:
    """How many items are done, if it knows none of these; otherwise 0."""
    names = [f"{request.queue} {key}" for key in keys]
    if view.sql.value("SELECT 1 FROM reliq_messages WHERE name = ANY(?) LIMIT 1", (names,)):
        return 0
    query = "SELECT count(*) FROM reliq_messages WHERE state = 'done' AND queue = ?"
    return int(view.sql.value(query, (request.queue,)))


def _go_on(
    change: UnitOfWork,
    request: MapRequest,
    known: list[MessageRow],
    work_of: dict[str, Fingerprint],
) -> tuple[dict[str, Added], dict[str, str]]:
    """By name: the items that stand, and why each of the others was forgotten."""
    policy, ids = change.queue_policy(request.queue), [message.id for message in known]
    change.sql.run("UPDATE reliq_messages SET listed_at = ? WHERE id = ANY(?)", (change.now, ids))
    before = remembered.of(change, ids)
    cut = history.with_cut_stdout(change, ids) if request.needs_output else ()
    spent, with_undos = item_steps.spent(change, ids), item_steps.with_undos(change, ids)
    added, changed, resumed, stale = {}, {}, [], []
    for message in known:
        name, may_run = str(message.name), callers.may_resume(message, policy)
        now = _with_files_that_are_gone(work_of[name], before[message.id])
        new_input, other_work = _item_changes(before[message.id], now, request)
        may_repeat = may_run and message.id not in spent
        if new_input and message.id in spent:
            step = f"its at-most-once step {quoted(spent[message.id])}"
            why = f"has started {step}, but {new_input}"
            added[name] = Added(message.id, refusal=why, is_guarded=True)
        elif new_input and may_run and message.id in with_undos:
            item_steps.start_afresh(change, message.id)
            added[name] = Added(message.id, change=new_input, is_new=True)
            resumed.append(message)
        elif new_input and may_run:
            changed[name] = new_input
            stale.append(message.id)
        elif message.state == DONE and (new_input or other_work):
            why = f"is done, but {new_input or other_work}"
            why += ", and it is at-most-once" if new_input else ""
            added[name] = Added(message.id, refusal=why, is_guarded=bool(new_input))
        elif message.state == DONE and not (message.id in cut and may_repeat):
            added[name] = Added(message.id, is_done=True)
            if now.inputs and now.inputs != before[message.id].inputs:
                # For a later change to show.
                work = before[message.id]._replace(inputs=now.inputs)
                remembered.save(change, message.id, work)
        elif may_run:
            added[name] = Added(message.id)
            resumed.append(message)
        else:
            added[name] = Added(message.id, withheld="it is at-most-once and may have run")
    refused = dict(replay(change, resumed, force=True, by_caller=True).skipped)
    for message in resumed:
        if message.id in refused and message.state in FINISHED:
            added[str(message.name)] = Added(message.id, withheld=refused[message.id])
    removal.remove(change, stale)
    return added, changed


def _with_files_that_are_gone(now: Fingerprint, before: Fingerprint) -> Fingerprint:
    """A row with a key has an input besides its files, so their absence would seem a change."""
    if now.inputs and list(now.inputs) == [ROW]:
        return now._replace(inputs=(before.inputs or {}) | now.inputs)
    return now


def _item_changes(
    before: Fingerprint, now: Fingerprint, request: MapRequest
) -> tuple[str | None, str | None]:
    """A change in its `--input`; and one in its number, or in another file that it names."""
    inputs, files = dict(now.inputs or {}), now.files or []
    undeclared = now._replace(files=[file for file in files if file.path not in inputs])
    # Where there is no digest of a file as the item left it, its size and time must tell.
    undigested = [f for f in files if f.path in inputs and f.path not in (before.inputs or {})]
    for file in undigested:
        del inputs[file.path]
    declared = now._replace(inputs=inputs, files=undigested)
    return (
        declared.changes_since(before).among("inputs", "file"),
        undeclared.changes_since(before, assume_same=request.assume_same).among("file", "number"),
    )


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


def conclude(
    change: UnitOfWork, request: MapRequest, *, listed_at: int | None, is_done: bool, has_run: bool
) -> None:
    """`listed_at` is the call's start, if it read all its input. The script that ran is now its."""
    change.sql.run(
        """UPDATE reliq_maps SET succeeded_at = ?, listed_at = coalesce(?, listed_at),
           fingerprint = coalesce(?, fingerprint) WHERE queue = ?""",
        (
            *(change.now if is_done else None, listed_at),
            *(request.work.to_json() if has_run else None, request.queue),
        ),
    )


def effort(view: Snapshot, message_id: int) -> tuple[int | None, float | None]:
    """An item's attempts, and the seconds that the last one took."""
    for message in items(view, [message_id]):
        last = history.find_attempt(view, message_id, message.attempts)
        if last and last.finished_at:
            return message.attempts, round(max(0, last.finished_at - last.started_at) / SECOND, 3)
        return message.attempts, None
    return None, None


def done_but_dropped(view: Snapshot, request: MapRequest, started_at: int) -> int:
    """How many done items of the last whole input this call has not read. Ask before `conclude`."""
    query = """SELECT count(*) FROM reliq_messages WHERE state = 'done' AND queue = ?
               AND coalesce(listed_at, created_at) < ? AND coalesce(listed_at, created_at)
                   >= (SELECT coalesce(listed_at, 0) FROM reliq_maps WHERE queue = ?)"""
    return int(view.sql.value(query, (request.queue, started_at, request.queue)))
