"""Approvals: a step that waits until a person approves or rejects it.

The answer is written on the step's row, for the one run that asked. The script then takes it, as
it would the end of any other wait.
"""

import shlex

from reliq_store import lazy
from reliq_store.features.steps import checkpoints, step_rows
from reliq_store.features.steps.checkpoints import Ending
from reliq_store.features.steps.model import REJECTED, Question, StepRow, Verdict
from reliq_store.features.waits import wakeups
from reliq_store.model import limits, masking, secrets
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.states import QUEUED, RUNNING
from reliq_store.model.text import quoted, storable
from reliq_store.queue import holders
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, person
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.alerts import events

# It begins with the condition of the partial index that it is to use.
_WAITING = "state <> 'done' AND state || '' = 'waiting' AND kind = 'ask'"
WHICH_WAIT = "reliq status lists the questions that wait"


class Asking(NamedTuple):
    message: MessageRow
    step: StepRow
    question: Question

    @property
    def words(self) -> str:
        """What follows `approve` or `reject` to answer it."""
        is_usual = self.step.name == "ask"
        return f"{self.message.id}" + ("" if is_usual else f" --step={shlex.quote(self.step.name)}")


def asking_at(view: Snapshot, step: StepRow) -> Asking:
    question = step.asked()
    assert question
    return Asking(view.message(step.message_id), step, question)


def check_text(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InvalidInput("the question must be text, and not empty")
    if len(text) > limits.NOTE_CHARACTERS:
        raise InvalidInput(f"the question is longer than {limits.NOTE_CHARACTERS:,} characters")
    return storable(text)


def pose(change: UnitOfWork, step: StepRow, text: str, *, other_person: bool) -> StepRow:
    """The one place where a question is asked. A script that starts again does not ask again."""
    message = change.message(step.message_id)
    shown, _ = masking.mask(text.encode(), secrets.of_command({}) | secrets.announced())
    question = Question(shown.decode(errors="replace"), f"{step.runs} {step.work.arguments}")
    earlier = step.asked()
    if earlier and earlier.run == question.run and bool(earlier.starter) >= other_person:
        return step
    if other_person:
        question = question._replace(starter=_starter(change, message.id))
    change.log_messages("ask", message.queue, [message.id], RUNNING, step.name)
    is_new = not (earlier and earlier.run == question.run)
    if is_new and change.policy(message).notify:
        events.post_question(change, message, question.text, Asking(message, step, question).words)
    return _save(change, step, question)


def _starter(view: Snapshot, message_id: int) -> str:
    """Whoever last set it going. Once the log has lost that, whoever runs it."""
    query = """SELECT on_behalf_of, actor FROM reliq_journal
               WHERE first_id BETWEEN ? AND ? AND last_id >= ?
               AND event IN ('enqueue', 'stage', 'replay') ORDER BY id DESC LIMIT 1"""
    rows = view.sql.rows(query, (message_id - limits.BATCH, message_id, message_id))
    return _who(*rows[0]) if rows else _who(person(), str(view.message(message_id).actor))


def _who(named: str | None, actor: str) -> str:
    return storable(named) if named else actor.rpartition("@")[0]


def _save(change: UnitOfWork, step: StepRow, question: Question) -> StepRow:
    query = "UPDATE reliq_steps SET question = ? WHERE message_id = ? AND position = ?"
    change.sql.run(query, (question.to_json(), *step[:2]))
    return step._replace(question=question.to_json())


def ending(view: Snapshot, step: StepRow) -> Ending | None:
    """None until it is answered."""
    for now in step_rows.select(view, "message_id = ? AND position = ?", *step[:2]):
        if (question := now.asked()) and question.verdict:
            note = (question.note or "").encode()
            is_rejected = question.verdict == REJECTED
            return Ending("failed", REJECTED, note) if is_rejected else Ending(stdout=note)
    return None


def is_asking(view: Snapshot, message: MessageRow, step: StepRow) -> bool:
    question = step.asked()
    if not question or question.verdict or step.state != "waiting":
        return False
    if step.wake_at is not None and step.wake_at <= view.now:
        return False
    if message.state != RUNNING:
        return message.state in QUEUED and message.route != CALLER_ROUTE
    if message.route == CALLER_ROUTE:  # No worker will resume it if its caller has been killed.
        callers = holders.processes(view, [message.holder or 0])
        if not any(each.expires_at > view.now and not each.is_gone() for each in callers):
            return False
    return not checkpoints.is_abandoned(step, message)


def waiting(view: Snapshot, most: int) -> list[Asking]:
    """The questions that are being asked now, oldest first."""
    unfinished = "(SELECT finished_at IS NULL FROM reliq_messages WHERE id = message_id)"
    steps = step_rows.select(view, f"{_WAITING} AND {unfinished} ORDER BY started_at LIMIT ?", most)
    found = (asking_at(view, step) for step in steps)
    return [each for each in found if is_asking(view, each.message, each.step)]


def answer(
    change: UnitOfWork, message_id: int, verdict: Verdict, step_name: str | None = None
) -> Asking:
    """The commit's note goes to the script."""
    message = change.message(message_id, "FOR UPDATE")
    step = _chosen(change, message, step_name)
    question, who = asking_at(change, step).question, _who(person(), change.actor)
    if verdict != REJECTED and question.starter and who.casefold() == question.starter.casefold():
        cause = f"{quoted(who)} started message {message.id}, so another person must approve it"
        raise Conflict(cause)
    step = _save(change, step, question._replace(verdict=verdict, by=who, note=change.note))
    detail = f"{step.name}: {verdict}"
    change.log_messages("answer", message.queue, [message.id], message.state, detail)
    wakeups.resume(change, [message])
    return asking_at(change, step)


def _chosen(view: Snapshot, message: MessageRow, name: str | None) -> StepRow:
    steps = step_rows.select(view, f"message_id = ? AND {_WAITING} ORDER BY position", message.id)
    asking = [step for step in steps if is_asking(view, message, step)]
    chosen = [step for step in asking if name in (None, step.name)]
    if len(chosen) == 1:
        return chosen[0]
    if not asking:
        raise Conflict(
            f"message {message.id} is not asking anything now, and no answer is kept for later",
            remedy=WHICH_WAIT,
        )
    names = ", ".join(quoted(step.name) for step in asking)
    cause = f"is not asking at {quoted(name)}" if name else "is asking several questions"
    raise Conflict(f"message {message.id} {cause}", remedy=f"give --step one of: {names}")
