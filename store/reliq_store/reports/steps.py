"""Where a script has got to, and what a message waits for."""

import shlex
from collections.abc import Callable, Iterator, Sequence

from reliq_store import lazy
from reliq_store.features.steps import step_rows
from reliq_store.features.steps.model import ShownState, StepRow
from reliq_store.features.waits import waits
from reliq_store.model.dates import when
from reliq_store.model.findings import as_argument
from reliq_store.model.rows import CALLER_ROUTE, LOCKS_IN_USE, MessageRow
from reliq_store.model.states import (
    CANCELLED,
    DEAD,
    DEPENDENCY_FAULT,
    DONE,
    RUNNING,
    SCHEDULED,
    SUSPENDED,
    WAITS_FOR_PARENTS,
    State,
)
from reliq_store.model.text import plural, quoted
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.locks import order
    from reliq_store.features.steps import questions, undos
    from reliq_store.queue import next_state

Suggest = Callable[[str], str]  # makes a command of the words after `reliq`

_PAGE = 1000
_NAMED_PARENTS = 5
_ROW = "message_id = ? AND position = ?"


class Position(NamedTuple):
    """The step that a message is at."""

    id: int
    queue: str
    state: State
    step: str
    step_state: ShownState
    wake_at: int | None
    answer: str | None  # the words after `reliq` that would end its await
    is_spent: bool  # it is at-most-once, and has had its one start
    attempt: int  # in which it last started

    @property
    def has_failed(self) -> bool:
        return self.step_state in ("failed", "interrupted")


def shown_state(step: StepRow, message: MessageRow) -> ShownState:
    """A crash records nothing, so a step that it cut short is still stored as running."""
    is_current = message.state == RUNNING and step.attempt == message.attempts
    is_cut_short = (step.state == "running" and not is_current) or (
        step.state == "waiting" and message.finished_at is not None
    )
    return "interrupted" if is_cut_short else step.state


def timeline(database: Database, message: MessageRow, after: int = 0) -> Iterator[StepRow]:
    condition = f"message_id = ? AND position > ? ORDER BY position LIMIT {_PAGE}"
    while page := database.read(step_rows.select, condition, message.id, after):
        undos = database.read(_undo_states, [step.undo_id for step in page if step.undo_id])
        for step in page:
            yield step._replace(state=undos.get(step.undo_id or 0) or shown_state(step, message))
        after = page[-1].position


def _undo_states(view: Snapshot, ids: list[int]) -> dict[int, ShownState]:
    """Of the undos that have not succeeded."""
    query = "SELECT id, finished_at FROM reliq_messages WHERE id = ANY(?) AND state || '' <> 'done'"
    rows = view.sql.rows(query, (ids,)) if ids else []
    return {undo_id: "undo-failed" if finished_at else "undoing" for undo_id, finished_at in rows}


def stderr_of(view: Snapshot, step: StepRow) -> bytes:
    return view.sql.value(f"SELECT stderr FROM reliq_steps WHERE {_ROW}", step[:2]) or b""


def position_of(view: Snapshot, message: MessageRow) -> Position | None:
    if message.state in (DONE, CANCELLED) or not message.attempts:
        return None
    latest = "ORDER BY state = 'waiting' DESC, started_at DESC LIMIT 1"
    unfinished = """message_id = ? AND state <> 'done' AND passed_in = 0
                    AND state || '' NOT IN ('superseded', 'undone', 'undo-failed')"""
    steps = step_rows.select(view, f"{unfinished} {latest}", message.id)
    if not steps:
        last = "message_id = ? AND occurrence + 0 > 0 ORDER BY position DESC LIMIT 1"
        steps = step_rows.select(view, last, message.id)
    for step in steps:
        state = shown_state(step, message)
        wake_at, answer = (
            (step.wake_at, answer_to(view, step)) if state == "waiting" else (None, None)
        )
        is_spent = bool(step.at_most_once and step.runs and step.kind != "map")
        return Position(
            *(message.id, message.queue, message.state, step.name, state, wake_at, answer),
            *(is_spent, step.attempt),
        )
    return None


def positions(view: Snapshot, messages: Sequence[MessageRow]) -> dict[int, Position]:
    found = (position_of(view, message) for message in step_rows.with_steps(view, messages))
    return {position.id: position for position in found if position}


def answer_to(view: Snapshot, step: StepRow) -> str | None:
    """The words after `reliq` that would end this await or ask."""
    if question := step.asked():
        return None if question.verdict else f"approve {questions.asking_at(view, step).words}"
    query = "SELECT queue, key FROM reliq_waits WHERE message_id = ? AND step = ? AND parent_id = 0"
    for queue, key in view.sql.rows(query, step[:2]):
        option = f"--key{'=' if key.startswith('-') else ' '}{shlex.quote(key)} " if key else ""
        is_odd = queue.startswith("-")
        words = f"{option}{as_argument(queue)} " if is_odd else f"{shlex.quote(queue)} {option}"
        return f"enqueue {words}ANSWER"
    return None


def under_way(view: Snapshot, queues: list[str], most: int) -> list[Position]:
    """The newest scripts that are at a step which has not succeeded."""
    query = """SELECT DISTINCT message_id FROM reliq_steps WHERE state <> 'done' AND EXISTS (
                   SELECT 1 FROM reliq_messages WHERE id = message_id AND queue || '' = ANY(?)
                   AND reliq_messages.state || '' NOT IN ('done', 'cancelled'))
               ORDER BY message_id DESC LIMIT ?"""
    ids = [found for (found,) in view.sql.rows(query, (queues, most))]
    return list(positions(view, view.messages("id = ANY(?) ORDER BY id", (ids,))).values())


def explain(view: Snapshot, message: MessageRow, suggest: Suggest) -> str | None:
    """For a message that a step or a parent holds up."""
    if message.state == SCHEDULED and message.reason == WAITS_FOR_PARENTS:
        return f"it waits for {_open_parents(view, message.id, waits.DEPENDENCY)}"
    if message.state == DEAD and message.fault == DEPENDENCY_FAULT:
        return f"it is dead: {message.reason}; {_revival(view, message.id, suggest)}"
    position = position_of(view, message)
    if position is None or position.step_state != "waiting":
        return None
    if message.state != RUNNING and message.reason != SUSPENDED:
        return None
    why = f"{'it waits' if message.state == RUNNING else SUSPENDED} at {quoted(position.step)}"
    step = step_rows.named(view, message.id, position.step)
    if step and step.kind == "await" and not position.answer:
        why += f", for {_open_parents(view, message.id, step.position)}"
    if step and (question := step.asked()):
        if question.verdict:
            return f"it was {question.verdict} at {quoted(position.step)}, and is about to go on"
        why += f", to ask {quoted(question.text)}"
    if position.wake_at is not None:
        why += f", which ends {when(position.wake_at, view.now)}"
    return why + (f"; {suggest(position.answer)} answers it" if position.answer else "")


def _open_parents(view: Snapshot, message_id: int, step: int) -> str:
    rows = "FROM reliq_waits WHERE message_id = ? AND state = 'open' AND step = ?"
    count = view.sql.value(f"SELECT count(*) {rows}", (message_id, step))
    query = f"SELECT parent_id {rows} ORDER BY parent_id LIMIT {_NAMED_PARENTS}"
    named = ", ".join(str(parent_id) for (parent_id,) in view.sql.rows(query, (message_id, step)))
    more = f" and {plural(count - _NAMED_PARENTS, 'other')}" if count > _NAMED_PARENTS else ""
    return f"message{'s' if count > 1 else ''} {named}{more}"


def _revival(view: Snapshot, message_id: int, suggest: Suggest) -> str:
    """It begins with the ancestor whose own failure killed it, or whose parent is gone."""
    while failed := waits.failed_parents(view, message_id):
        parent, state, fault = failed[0]
        if state is None:
            force = suggest(f"replay {message_id} --force")
            return f"message {parent} is gone, so only {force} revives it"
        message_id = parent
        if (state, fault) != (DEAD, DEPENDENCY_FAULT):
            break
    return f"{suggest(replay_words(view, view.message(message_id)))} revives it"


def why_too_late(view: Snapshot, message: MessageRow) -> str | None:
    """If it is a script that a plain replay would not resume, as its lock has had later work."""
    return order.why_too_late(view, message) if LOCKS_IN_USE in view.sql.meta else None


def next_undo(view: Snapshot, message_id: int) -> int | None:
    """The first of its undos that has not ended."""
    return min(undos.unfinished(view, [message_id]).get(message_id, ()), default=None)


def replay_words(view: Snapshot, message: MessageRow) -> str:
    """The words after `reliq` that run a dead or cancelled message again, and aren't refused."""
    words = f"replay {message.id}"
    is_revived = message.fault == DEPENDENCY_FAULT and not message.attempts
    if next_state.is_at_most_once(message, view.policy(message)) and not is_revived:
        words += " --force"
    if message.route == CALLER_ROUTE:  # Whoever uses `retry` may have no worker.
        words += " --run"
    if (at := position_of(view, message)) and at.has_failed and at.is_spent:
        words += f" --from-step={shlex.quote(at.step)}"
    return words
