"""Keeping an earlier script from going on, or being undone, on top of later work.

For each lock of one slot, `reliq_lock_turns` has the work that last started under it, and the
scripts that have been allowed to go out of order since. A message with `--lock` takes its turn when
it is claimed. A `lock` has no turn of its own: a script takes one when it reaches a step inside it.

Work that starts inside other work has no turn either, and is listed as excused in that work's.
The work around it may be a wrapper that is new for each call. So a turn also lists those of the
turn before, each with a mark, and they may go on inside it.
"""

import json
from collections.abc import Sequence

from reliq_store.features.locks import line, tickets
from reliq_store.features.locks.tickets import Ticket
from reliq_store.features.steps import step_rows
from reliq_store.features.steps.model import Hold, ScriptRow
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.states import RUNNING
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

_LAST = "SELECT work_id, label, excused FROM reliq_lock_turns WHERE name = ?"
_EXCUSE = "UPDATE reliq_lock_turns SET excused = excused || ? WHERE name = ?"
_BEFORE = "<"
_WAY_ON = "--out-of-order goes ahead anyway"
_OR_AFRESH = "but skips its finished steps, and --fresh starts it over"


def note_start(change: UnitOfWork, name: str, message: MessageRow) -> None:
    if is_inside_work(change, name, message):
        _join_turn(change, name, message)
        return
    own, listed = message.undo_of or message.id, []
    for last, _, text in change.sql.rows(_LAST, (name,)):
        excused = [each for each in text.split() if not each.startswith(_BEFORE)]
        before = text.replace(_BEFORE, "").split() if last == own else [last, *excused]
        listed = [f"{_BEFORE}{each}" for each in dict.fromkeys(before)]
        # Those that were excused together stay so, as is all inside them. Other work is news.
        if str(own) in excused:
            listed = [each for each in excused if each != str(own)]
    change.sql.run(
        """INSERT INTO reliq_lock_turns VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE
           SET work_id = excluded.work_id, label = excluded.label, excused = excluded.excused""",
        (name, own, tickets.label_of(message), " ".join(listed)),
    )


def _join_turn(change: UnitOfWork, name: str, message: MessageRow) -> None:
    """Only what a later call can come back to, and no handler's message, as those may be many."""
    own = message.undo_of or message.id
    may_return = message.command and (message.name or message.route != CALLER_ROUTE)
    for last, _, text in change.sql.rows(_LAST, (name,)) if may_return else ():
        if last != own and str(own) not in text.split():
            line.guard(change)
            change.sql.run(_EXCUSE, (f" {own}", name))


def is_inside_work(view: Snapshot, name: str, message: MessageRow) -> bool:
    """What a message does under its lock is part of its turn, as is what a script does."""
    around = tickets.around_this_process(view, name)
    if not around or any(ticket.work_id for ticket in around):
        return bool(around)
    last = "id = (SELECT work_id FROM reliq_lock_turns WHERE name = ?) AND id <> ?"
    for other in view.messages(last, (name, message.id)):
        hold = step_rows.script_row(view, other).holds.get(name)
        return other.state == RUNNING and any(hold == (other.attempts, t.owner) for t in around)
    return False


def take_turns(change: UnitOfWork, message: MessageRow, *, is_revisit: bool) -> str | None:
    """For a script that has reached a step, under each `lock` around that. Or else why not."""
    script = step_rows.script_row(change, message)
    holds = script.holds
    for ticket in tickets.outermost(change):
        name, hold = ticket.name, Hold(message.attempts, ticket.owner)
        earlier = holds.get(name)
        if ticket.slots > 1 or hold == earlier:
            continue
        if is_inside_work(change, name, message):
            _join_turn(change, name, message)
            continue
        line.guard(change)
        # A script may free a lock and take it again for its next steps.
        resumes = earlier and (is_revisit or earlier.attempt != hold.attempt)
        if resumes and (why := _why_overtaken(change, name, message)):
            return f"{why}; {_WAY_ON}, {_OR_AFRESH}"
        note_start(change, name, message)
        if not _has_peers(change, message, ticket):
            holds[name] = hold
    if holds != script.holds:
        step_rows.save(change, script.with_holds(holds))
    return None


def _has_peers(view: Snapshot, message: MessageRow, ticket: Ticket) -> bool:
    """The items of a map have no order, and nor have the messages of a worker inside a `lock`."""
    if view.queue(message.queue).owner in ("map", "step"):
        return True
    is_workers = "SELECT 1 FROM reliq_workers WHERE holder = ?"
    is_outside = ticket.since <= (message.started_at or 0)
    return is_outside and bool(view.sql.value(is_workers, (message.holder,)))


def under_locks(view: Snapshot, messages: Sequence[MessageRow]) -> list[MessageRow]:
    """Those that have `--lock`, or have had steps inside a `lock`."""
    scripts = step_rows.scripts(view, [message.id for message in messages]) if messages else []
    inside = {script.message_id for script in scripts if script.holds}
    return [message for message in messages if message.has_lock or message.id in inside]


def _names(view: Snapshot, message: MessageRow) -> list[str]:
    policy = view.policy(message)
    own = [policy.lock] if policy.lock and policy.lock_slots == 1 else []
    scripts = step_rows.scripts(view, [message.undo_of or message.id])
    return [*own, *(name for script in scripts for name in script.holds)]


def keep_former_lock(change: UnitOfWork, message: MessageRow) -> None:
    """Before a script gets other options. It stays a script of the lock that its steps had."""
    policy = change.policy(message)
    if policy.lock and policy.lock_slots == 1 and step_rows.with_steps(change, [message]):
        script = step_rows.script_row(change, message)
        step_rows.save(change, script.with_holds({policy.lock: Hold(0, "")} | script.holds))


def overtaken_locks(view: Snapshot, messages: Sequence[MessageRow]) -> dict[int, str]:
    """By id: a lock of the message's under which other work has started since."""
    return {
        message.id: name
        for message in under_locks(view, messages)
        for name in _names(view, message)
        if _why_overtaken(view, name, message)
    }


def why_too_late(view: Snapshot, message: MessageRow, kept: str | None = None) -> str | None:
    """For a script that is to be resumed or undone, or for one of its undos."""
    if not (message.undo_of or step_rows.select(view, "message_id = ? LIMIT 1", message.id)):
        return None
    why = why_overtaken(view, message, kept)
    return why and f"{why}; {_WAY_ON}"


def why_not_resume(view: Snapshot, message: MessageRow) -> str | None:
    why = why_too_late(view, message)
    return why and (why if message.undo_of else f"{why}, {_OR_AFRESH}")


def why_overtaken(view: Snapshot, message: MessageRow, kept: str | None = None) -> str | None:
    """Names the work that has had one of its locks since it did, but for one that it has `kept`."""
    names = (name for name in _names(view, message) if name != kept)
    return next(filter(None, (_why_overtaken(view, name, message) for name in names)), None)


def _why_overtaken(view: Snapshot, name: str, message: MessageRow) -> str | None:
    own = message.undo_of or message.id
    for last, label, text in view.sql.rows(_LAST, (name,)):
        if last == own or str(own) in text.split():
            return None
        if is_inside_work(view, name, message):
            before = [each[1:] for each in text.split() if each.startswith(_BEFORE)]
            since = min(ticket.since for ticket in tickets.around_this_process(view, name))
            if not before or str(own) in before or message.created_at >= since:
                return None
            label = f"message {before[0]}"
        verb = "have" if label.startswith("the undos") else "has"
        return f"{label} {verb} started under lock {quoted(name)} since"
    return None


def excuse(change: UnitOfWork, messages: Sequence[MessageRow]) -> None:
    """They may follow the work that has started so far, but none that starts later."""
    for message in under_locks(change, messages):
        for name in _names(change, message):
            line.guard(change)  # Even one whose turn it is, for the sake of the scripts inside it.
            change.sql.run(_EXCUSE, (f" {message.undo_of or message.id}", name))


def unneeded_turns(view: Snapshot) -> list[tuple[str, int]]:
    """Those of locks that no stored work has had, each with its work. It reads every message."""
    query = """SELECT name, work_id FROM reliq_lock_turns
               WHERE NOT EXISTS (SELECT 1 FROM reliq_messages WHERE id = work_id)"""
    if not (turns := view.sql.rows(query)):
        return []
    options = """SELECT options FROM reliq_messages WHERE options LIKE ?
                 UNION SELECT undo_lock FROM reliq_scripts WHERE undo_lock IS NOT NULL"""
    in_use = {json.loads(each).get("lock") for (each,) in view.sql.rows(options, ('%"lock":%',))}
    for (holds,) in view.sql.rows("SELECT DISTINCT lock_holds FROM reliq_scripts"):
        in_use.update(ScriptRow(0, 0, lock_holds=holds).holds)
    return [(name, work_id) for name, work_id in turns if name not in in_use]


def forget_turns(change: UnitOfWork, turns: Sequence[tuple[str, int]]) -> None:
    """One that other work has taken meanwhile stays."""
    for turn in turns:
        change.sql.run("DELETE FROM reliq_lock_turns WHERE name = ? AND work_id = ?", turn)
