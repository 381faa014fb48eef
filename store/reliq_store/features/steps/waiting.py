"""The commits of a sleep, await or ask: it begins, is looked at, and may suspend its message."""

from collections.abc import Iterator, Sequence

from reliq_store import lazy
from reliq_store.features.steps import checkpoints, step_rows
from reliq_store.features.steps.checkpoints import Ending, Place, Reached, StepRequest
from reliq_store.features.steps.model import StepRow
from reliq_store.features.waits import answers, waits, wakeups
from reliq_store.model import limits, outcomes
from reliq_store.model.errors import Conflict
from reliq_store.model.fingerprints import Fingerprint, of_arguments
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DEPENDENCY_FAULT
from reliq_store.model.times import END_OF_TIME, SECOND, micros
from reliq_store.policy.handlers import Handler
from reliq_store.queue import lingering
from reliq_store.queue.next_state import is_at_most_once
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.steps import questions

TIMEOUT = "timeout"
_ROWS = "FROM reliq_waits WHERE message_id = ? AND step = ?"
_UNDER_WAY = "message_id = ? AND state <> 'done' AND state IN ('running', 'waiting')"


class Wait(NamedTuple):
    """With no queue, ids or question, it is a sleep."""

    seconds: float | None = None
    until: int | None = None
    queue: str | None = None
    key: str | None = None
    ids: Sequence[int] = ()
    question: str | None = None
    other_person: bool = False  # than its script's starter must approve it

    def request(self, place: Place, name: str | None) -> StepRequest:
        if self.question is not None:
            return StepRequest(place, name or "ask", "ask", _about([self.question]))
        if self.queue is None and not self.ids:
            return StepRequest(place, name or "sleep", "sleep")
        parts = [part for part in (self.queue, self.key) if part]
        subject = [*parts, *([",".join(map(str, sorted(self.ids)))] if self.ids else [])]
        label = name or "/".join(["await", *parts])
        return StepRequest(place, label, "await", _about(subject))


def _about(words: Sequence[str]) -> Fingerprint:
    return Fingerprint(of_arguments(word.encode() for word in words))


def begin(change: UnitOfWork, place: Place, wait: Wait, name: str | None) -> Reached | None:
    reached = checkpoints.reach(change, wait.request(place, name))
    if reached is None or reached.stdout is not None:
        return reached
    step = reached.step
    wake_at = wait.until if wait.seconds is None else step.started_at + micros(wait.seconds)
    if step.wake_at is None and wake_at is not None:
        query = "UPDATE reliq_steps SET wake_at = ? WHERE message_id = ? AND position = ?"
        change.sql.run(query, (wake_at, *step[:2]))
        step = step._replace(wake_at=wake_at)
    change.sql.run(f"DELETE {_ROWS}", step[:2])
    if wait.question is not None:
        step = questions.pose(change, step, wait.question, other_person=wait.other_person)
    elif wait.queue is not None:
        row = (*step[:2], 0, 0, "open", wait.queue, wait.key or "")
        columns = ("message_id", "step", "parent_id", "must_succeed", "state", "queue", "key")
        waits.begin_use(change, for_queue=True)
        change.sql.insert("reliq_waits", columns, [row])
        if not wait.key:
            answers.pass_keyed(change, wait.queue)
    elif wait.ids:
        needs = waits.look_up(change, [(parent_id, True) for parent_id in set(wait.ids)])
        unfinished = [i for need in needs if need.state == "open" for i in need.parent_ids]
        _refuse_deadlock(change, step.message_id, unfinished)
        waits.add(change, [step.message_id], step.position, needs)
    return look(change, place, step)


def _refuse_deadlock(change: UnitOfWork, message_id: int, awaited: list[int]) -> None:
    """Follows what waits for the message, and what waits for those, in search of an awaited one."""
    if not awaited:
        return
    change.sql.lock(["cycle"])  # Two scripts may be about to await each other.
    wanted, seen = set(awaited), {message_id}
    edge = [message_id, *_about_to_join(change, message_id, awaited)]
    searched: dict[str, int] = {}
    while edge:
        if found := wanted.intersection(edge):
            what = "itself" if message_id in found else f"{min(found)}, which waits for it"
            raise Conflict(f"message {message_id} can't await {what}")
        behind: set[int] = set()
        for ids in batches(edge):
            behind.update(_waiting_for(change, ids), _later_members(change, ids, searched))
        edge = list(behind - seen)
        seen |= behind


def _about_to_join(view: Snapshot, message_id: int, ids: list[int]) -> list[int]:
    """Those that will go behind the message in its group, once their parents are ready."""
    own = view.message(message_id)
    if not own.group_name:
        return []
    query = """SELECT id FROM reliq_messages
               WHERE id = ANY(?) AND place IS NULL AND queue || '' = ? AND group_name = ?"""
    group = (own.queue, own.group_name)
    return [i for batch in batches(ids) for (i,) in view.sql.rows(query, (batch, *group))]


def _waiting_for(view: Snapshot, ids: list[int]) -> list[int]:
    query = f"""SELECT message_id FROM reliq_waits AS wait
                WHERE parent_id = ANY(?) AND state = 'open' AND (step = {waits.DEPENDENCY} OR (
                    SELECT state FROM reliq_steps
                    WHERE message_id = wait.message_id AND position = step) = 'waiting')"""
    return [message_id for (message_id,) in view.sql.rows(query, (ids,))]


def _later_members(view: Snapshot, ids: list[int], searched: dict[str, int]) -> Iterator[int]:
    """`searched` has the earliest place that was met in each group, so that none is read twice."""
    places = (
        "SELECT group_id, place FROM reliq_messages WHERE id = ANY(?) AND place + 0 IS NOT NULL"
    )
    query = "SELECT id FROM reliq_messages WHERE group_id = ? AND place > ? AND place < ?"
    for group_id, place in view.sql.rows(places, (ids,)):
        if place < (end := searched.get(group_id, limits.LARGEST_ID)):
            searched[group_id] = place
            yield from (later for (later,) in view.sql.rows(query, (group_id, place, end)))


def _awaited_queue(view: Snapshot, step: StepRow) -> tuple[str, str] | None:
    rows = view.sql.rows(f"SELECT queue, key {_ROWS} AND parent_id = 0", step[:2])
    return rows[0] if rows else None


def is_over(view: Snapshot, step: StepRow) -> bool:
    if step.wake_at is not None and step.wake_at <= view.now:
        return True
    if step.kind == "sleep":
        return False
    if step.kind == "ask":
        return questions.ending(view, step) is not None
    if awaited := _awaited_queue(view, step):
        return answers.next_answer(view, *awaited) is not None
    has_rows = view.sql.value(f"SELECT 1 {_ROWS} LIMIT 1", step[:2])
    return bool(has_rows) and not wakeups.has_open(view, *step[:2])


def look(change: UnitOfWork, place: Place, step: StepRow) -> Reached:
    """Ends the wait if it is over. A message is acknowledged in the commit that records it."""
    checkpoints.current_message(change, place, "FOR UPDATE")
    ending = _ending(change, step)
    if ending is None:
        return Reached(step)
    checkpoints.finish(change, place, step, ending)
    (step,) = step_rows.select(change, "message_id = ? AND position = ?", *step[:2])
    wakeups.stop_awaiting(change, [step.message_id], step.position)
    return Reached(step, ending.stdout)


def _ending(change: UnitOfWork, step: StepRow) -> Ending | None:
    is_due = step.wake_at is not None and step.wake_at <= change.now
    if step.kind == "sleep":
        return Ending() if is_due else None
    if step.kind == "ask":
        if ending := questions.ending(change, step):
            return ending
    elif awaited := _awaited_queue(change, step):
        if answer := answers.next_answer(change, *awaited, "FOR UPDATE"):
            settle(change, [(answer, Outcome(outcomes.ACKNOWLEDGED))])
            return Ending(stdout=change.bodies([answer.id])[answer.id])
    elif not wakeups.has_open(change, *step[:2]):
        query = f"SELECT parent_id {_ROWS} AND state = 'broken' ORDER BY parent_id LIMIT 1"
        failed = change.sql.value(query, step[:2])
        return Ending("failed", f"{DEPENDENCY_FAULT}:{failed}") if failed else Ending()
    return Ending("failed", TIMEOUT) if is_due else None


def may_suspend(view: Snapshot, message: MessageRow, *, in_process: bool) -> bool:
    """`in_process` is for a Python handler, which unwinds. Any other's process is killed."""
    if message.handler is None or message.tx_id or is_at_most_once(message, view.policy(message)):
        return False
    if not in_process and not Handler(message.handler, "").is_command:
        return False
    query = "SELECT 1 FROM reliq_workers WHERE holder = ?"
    return bool(view.sql.value(query, (message.holder,)))


def is_busy(view: Snapshot, message: MessageRow) -> bool:
    """Whether another part of the script runs a step, or has a wait that it can go on from."""
    return any(
        not checkpoints.is_abandoned(step, message)
        and (step.state == "running" or is_over(view, step))
        for step in step_rows.select(view, _UNDER_WAY, message.id)
    )


def suspend(change: UnitOfWork, place: Place, *, in_process: bool) -> bool:
    """False if the script has something to do after all."""
    query = "SELECT queue FROM reliq_waits WHERE message_id = ? AND queue IS NOT NULL"
    awaited = change.sql.rows(query, (place.attempt.id,))
    change.sql.lock(answers.lock_name(queue) for (queue,) in awaited)
    message = checkpoints.current_message(change, place, "FOR UPDATE")
    looked_at = change.now
    if is_busy(change, message):
        return False
    deadlines = []
    for step in step_rows.select(change, _UNDER_WAY, message.id):
        if not checkpoints.is_abandoned(step, message):
            deadlines.append(step.wake_at or 0)
        elif step.state == "waiting":
            _abandon(change, step)
    query = "UPDATE reliq_waits SET state = 'open' WHERE message_id = ? AND queue IS NOT NULL"
    change.sql.run(query, (message.id,))
    wake_at = min((at for at in deadlines if at > looked_at), default=END_OF_TIME)
    delay = None if wake_at == END_OF_TIME else max(0, wake_at - change.now) / SECOND
    endings = [(message, Outcome(outcomes.SUSPENDED, delay=delay))]
    lingering.add(change, endings, kills=not in_process)
    settle(change, endings)
    return True


def give_up(change: UnitOfWork, place: Place, step: StepRow) -> None:
    """For a wait that its script has cancelled."""
    checkpoints.current_message(change, place, "FOR UPDATE")
    _abandon(change, step)


def _abandon(change: UnitOfWork, step: StepRow) -> None:
    """Or the script would be woken for a message that it will not take, in place of another."""
    query = "UPDATE reliq_steps SET state = 'interrupted' WHERE message_id = ? AND position = ?"
    change.sql.run(query, step[:2])
    wakeups.stop_awaiting(change, [step.message_id], step.position)
