"""The actions. Each is first planned, for a person to see, and then does only what was planned.

They call the operations that the commands call, and leave all running to the workers.
"""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from reliq_cli.console.queries import FILTERS, Query, flag
from reliq_cli.console.views import messages
from reliq_store.admin import batching, moving
from reliq_store.features.calls import callers
from reliq_store.features.consumers import acks
from reliq_store.features.schedules import admin, schedule_rows
from reliq_store.features.steps import questions, step_rows
from reliq_store.features.steps.model import APPROVED, REJECTED
from reliq_store.model.errors import Conflict
from reliq_store.model.findings import as_argument
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.selectors import Batch, Selector
from reliq_store.model.text import check_name, check_queue, parse_id, plural, quoted
from reliq_store.queue import queues
from reliq_store.queue.replay import replay
from reliq_store.reports import browsing, steps
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches, noted

MOST_MESSAGES = 50_000
_SEARCH_SECONDS = 5
_GLANCE_SECONDS = 0.25  # for a search of text, until a person asks for the longer one
_SAMPLE = 3
_CHANGED = "it has changed since the page was drawn"


@dataclass
class Outcome:
    text: str = ""
    changed: int = 0
    skipped: int = 0
    reasons: list[tuple[int, str]] = field(default_factory=list)  # for the first that were
    error: str | None = None
    message_id: int | None = None  # of a message that it made
    command: str = ""


@dataclass
class Plan:
    action: str
    subject: str
    effect: str
    verb: str  # the words after `reliq`, before any option from the form
    words: str  # and those after
    back: str  # the page to return to
    do: Callable[[Database, Query, Outcome], None]  # it is given the form
    size: int = 1
    sample: list[messages.Row] = field(default_factory=list)
    warnings: Sequence[str] = ()
    further: str | None = None  # the page that searches for longer
    spent_step: str | None = None

    def command(self, reliq: str, form: Query) -> str:
        options = [flag(k, v) for k, v in form.only(("to", "note", "from-step")).pairs]
        options += ["--force"] * bool(form.get("force"))
        return " ".join(filter(None, [reliq, self.verb, *options, self.words]))


_ON_MESSAGES = {
    "replay": ("replayed", "A worker runs each again. Steps that have finished are skipped."),
    "cancel": ("cancelled", "A running handler is stopped. A replay brings a message back."),
    "undo": ("cancelled", "Each is cancelled, and a worker undoes its steps, last first."),
    "move": ("moved", "Each keeps its state and history, and comes under the new queue's policy."),
}


def _plan_on_messages(database: Database, action: str, query: Query) -> Plan:
    query.refuse_others(*FILTERS, "id", "version", "search")
    selector = query.selector()
    if action == "replay":
        selector = batching.replay_selector(selector)
    elif action != "move":
        selector = batching.cancel_selector(selector)
    reads_text = selector.error or selector.grep or selector.body_grep or selector.headers
    is_glance = reads_text and not query.get("search")
    seconds = _GLANCE_SECONDS if is_glance else _SEARCH_SECONDS
    matches, stopped_at = found = browsing.survey(database, selector, MOST_MESSAGES, None, seconds)
    has_further = is_glance and stopped_at and len(matches) < MOST_MESSAGES
    warnings = list(_left_out(database, query, selector, found))
    back, subject, spent_step = query.only(FILTERS).at("/messages"), None, None
    if len(selector.ids) == 1:
        message = database.read(Snapshot.message, selector.ids[0])
        back, subject = f"/messages/{message.id}", f"message {message.id}"
        if query.get("version") not in (None, str(browsing.version(message))):
            raise Conflict(f"{subject} has changed since the page was drawn: it is {message.state}")
        if action == "replay" and message.route == CALLER_ROUTE:
            warnings.append("A retry or map call ran it, but this hands it to a worker.")
        at = database.read(steps.position_of, message)
        spent_step = (
            at.step if action == "replay" and at and at.has_failed and at.is_spent else None
        )
    ids, versions = array("q", (m.id for m in matches)), array("L", map(browsing.version, matches))

    def do(database: Database, form: Query, outcome: Outcome) -> None:
        done = _ON_MESSAGES[action][0]
        outcome.text = f"nothing was {done}"
        for batch in _change(database, action, dict(zip(ids, versions, strict=True)), form):
            outcome.changed += len(batch.changed)
            outcome.skipped += len(batch.skipped)
            outcome.reasons += batch.skipped[: _SAMPLE - len(outcome.reasons)]
            if outcome.changed:
                outcome.text = f"{done} {plural(outcome.changed, 'message')}"
                outcome.text += ", and queued the undos for a worker" * (action == "undo")

    sample = matches[:_SAMPLE]
    return Plan(
        action,
        subject or plural(len(matches), "message"),
        _ON_MESSAGES[action][1],
        "cancel --undo" if action == "undo" else action,
        query.words() or "--all",
        back,
        do,
        len(matches),
        messages.rows(database, sample, database.read(browsing.errors_of, sample)),
        warnings,
        query.but(search="longer").at(f"/confirm/{action}") if has_further else None,
        spent_step,
    )


def _left_out(
    database: Database, query: Query, selector: Selector, found: browsing.Survey
) -> Iterator[str]:
    """What a person may have meant, and the plan does not take."""
    if selector.states and not query.get("state"):
        yield f"With no state chosen, this means those that are {', '.join(selector.states)}."
    if found.stopped_at:
        yield f"Ids below {found.stopped_at} were not searched. The command takes every match."
    elif selector.without_callers and not found.matches:
        with_callers = selector._replace(without_callers=False)
        if browsing.survey(database, with_callers, 1, None, 0).matches:
            yield "What retry and map left is replayed only one by one, or by calling them again."


def _change(
    database: Database, action: str, versions: dict[int, int], form: Query
) -> Iterator[Batch]:
    operation: batching.Operation = partial(acks.cancel, undo=action == "undo")
    if action == "replay":
        operation = partial(replay, force=bool(form.get("force")), from_step=form.get("from-step"))
    elif action == "move":
        to = check_queue(form.get("to") or "")
        operation = partial(moving.move, to=to, staying={})
    elif action == "undo":  # Or the undos would wait out a killed caller's lease.
        database.write(callers.expire_exited)

    def if_unchanged(change: UnitOfWork, found: list[MessageRow]) -> Batch:
        stale = {m.id: _CHANGED for m in found if browsing.version(m) != versions[m.id]}
        batch = operation(change, [message for message in found if message.id not in stale])
        return Batch(batch.changed, sorted([*batch.skipped, *stale.items()]))

    everything = Selector()
    present = {
        m.id
        for ids in batches(list(versions))
        for m in database.read(browsing.among, everything, ids)
    }
    yield Batch([], [(n, "it has been deleted") for n in versions if n not in present])
    if present:  # A selector without ids would mean every message.
        yield from batching.in_batches(
            database,
            Selector(ids=sorted(present)),
            noted(if_unchanged, form.get("note")),
            pages=moving.in_group_order if action == "move" else batching.id_pages,
        )


def _plan_on_queue(database: Database, action: str, name: str) -> Plan:
    database.read(queues.require, check_queue(name))

    def do(database: Database, form: Query, outcome: Outcome) -> None:
        if action == "pause":
            database.write(noted(queues.pause, form.get("note")), name, None)
        else:
            database.write(noted(queues.resume, form.get("note")), name)
        outcome.text = f"{action}d the queue {name}"

    effect = "Nothing more starts in it. Running handlers finish, and enqueue still works."
    effect = effect if action == "pause" else "Workers take its messages again."
    return Plan(action, f"the queue {name}", effect, f"queue {action}", as_argument(name), "/", do)


_ON_SCHEDULES = {
    "pause": "It fires no more ticks. Runs that are already enqueued are left to finish.",
    "resume": "It fires ticks again, from now on.",
    "run": "One run is enqueued now, for a worker.",
}


def _plan_on_schedule(database: Database, action: str, query: Query) -> Plan:
    if action != "run" and query.get("schedule") is None:
        return _plan_on_queue(database, action, query.require("queue"))
    name = check_name(query.require("schedule"))
    database.read(schedule_rows.require, name)

    def change(change: UnitOfWork) -> int | None:
        schedule_rows.require(change, name)  # Once it has gone, its name would count as a glob.
        if action == "run":
            return admin.run_now(change, name, None)
        if action == "pause":
            admin.pause(change, name, None)
        else:
            admin.resume(change, name)
        return None

    def do(database: Database, form: Query, outcome: Outcome) -> None:
        outcome.message_id = database.write(noted(change, form.get("note")))
        outcome.text = f"{'enqueued a run of' if action == 'run' else f'{action}d'} {name}"

    back, effect = Query().but(name=name).at("/job"), _ON_SCHEDULES[action]
    verb = f"schedule {action}"
    return Plan(action, f"the schedule {name}", effect, verb, as_argument(name), back, do)


def _plan_answer(database: Database, action: str, query: Query) -> Plan:
    message_id, name = parse_id(query.require("id")), check_name(query.require("step"), most=10**5)

    def asking(view: Snapshot, locking: str = "") -> questions.Asking:
        message, step = view.message(message_id, locking), step_rows.named(view, message_id, name)
        if not (step and questions.is_asking(view, message, step)):
            raise Conflict(f"message {message_id} is no longer asking at {quoted(name)}")
        return questions.asking_at(view, step)

    asked = database.read(asking)

    def answer(change: UnitOfWork) -> None:
        if asking(change, "FOR UPDATE").question != asked.question:
            raise Conflict(f"message {message_id} has asked again since the page was drawn")
        questions.answer(change, message_id, APPROVED if action == "approve" else REJECTED, name)

    def do(database: Database, form: Query, outcome: Outcome) -> None:
        database.write(noted(answer, form.get("note")))
        outcome.text = f"{APPROVED if action == 'approve' else REJECTED} message {message_id}"

    starter = asked.question.starter if action == "approve" else None
    return Plan(
        action,
        f"message {message_id}",
        asked.question.text,
        action,
        asked.words,
        f"/messages/{message_id}",
        do,
        warnings=[f"{starter} started it, so another person must approve."] if starter else [],
    )


PLANNERS = {
    **dict.fromkeys(_ON_MESSAGES, _plan_on_messages),
    **dict.fromkeys(_ON_SCHEDULES, _plan_on_schedule),
    **dict.fromkeys(("approve", "reject"), _plan_answer),
}
