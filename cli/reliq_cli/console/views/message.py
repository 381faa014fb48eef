"""One message: what happened to it. Each list is bounded, so that any message opens at once."""

from collections import deque
from itertools import chain, islice

from reliq_cli.console.views import messages
from reliq_cli.output.policy_summary import policy_summary
from reliq_store.features.history import recording
from reliq_store.features.steps import questions, step_rows, undos
from reliq_store.features.steps.model import StepRow
from reliq_store.model.dates import parse_time
from reliq_store.model.outcomes import FAILED
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Selector
from reliq_store.model.states import CANCELLED, DEAD, DONE, IN_TRANSACTION, QUEUED, RUNNING, WAITING
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.policy.hiding import Hiding
from reliq_store.queue.output import STDOUT, Excerpt
from reliq_store.reports import attempts, browsing, hidden, inspection, log, steps
from reliq_store.reports.attempts import Attempt
from reliq_store.reports.inspection import Inspection
from reliq_store.storage.database import Database
from reliq_store.tuples import NamedTuple

STEPS_A_PAGE = 100
_ATTEMPTS_A_PAGE = 20
_TAIL_BYTES = (64 << 10, 2 << 10)  # of the first attempt that is shown, and of the others
_REPORTED_TAIL_BYTES = (8 << 10, 1 << 10)
_BODY_BYTES = 16 << 10
_MOST_EVENTS = 50
_MOST_RELATIVES = 10
_EVENTS = ("enqueue", "stage", "publish", "replay", "transform", "move", "cancel", "answer")


class Moment(NamedTuple):
    """An attempt, or else something that was done to the message."""

    at: int
    attempt: Attempt | None = None
    entry: log.LogEntry | None = None


class Message(NamedTuple):
    found: Inspection  # with only the start of its body
    version: int
    policy: list[tuple[str, str]]
    timeline: list[Moment]  # newest first
    attempts: list[int]  # the numbers of those in the timeline
    steps: list[StepRow]
    last_step: int
    step_errors: dict[int, Excerpt]  # by position
    asking: list[StepRow]
    failed_undos: list[messages.Row]  # of those steps: dead, or yet to be tried again
    relatives: dict[str, list[messages.Row]]  # by the filter that selects them
    job: str | None
    actions: list[str]
    steps_a_page: int = STEPS_A_PAGE


def read(
    database: Database,
    message_id: int,
    reliq: str,
    *,
    last_attempt: int | None = None,
    first_step: int | None = None,
    for_report: bool = False,
    with_body: bool = True,
) -> Message:
    hiding = messages.hiding_for(with_bodies=with_body)
    found = database.read(inspection.inspect, message_id, reliq)
    message = found.message
    found = found._replace(
        message=hidden.message(message, hiding),
        policy=hidden.policy(found.policy, hiding),
        body=found.body[: _BODY_BYTES * with_body],
        old_bodies=[],
    )
    last = min(last_attempt or message.attempts, message.attempts)
    tails = _REPORTED_TAIL_BYTES if for_report else _TAIL_BYTES
    made = database.read(attempts.newest, message, last, _ATTEMPTS_A_PAGE, tails)
    shown = [_shown(attempt, found.policy, hiding, for_report) for attempt in made]
    last_step = database.read(step_rows.last_position, message_id)
    after = min(first_step - 1, last_step) if first_step else max(0, last_step - STEPS_A_PAGE)
    taken = list(islice(steps.timeline(database, message, after), STEPS_A_PAGE))
    return Message(
        found=found,
        version=browsing.version(message),
        policy=list(policy_summary(found.policy)),
        timeline=_timeline(database, message_id, shown),
        attempts=[attempt.row.attempt for attempt in made],
        steps=taken,
        last_step=last_step,
        step_errors={
            step.position: Excerpt(0, database.read(steps.stderr_of, step)).last(tails[1])
            for step in taken
            if step.state in ("failed", "interrupted")
        },
        asking=[step for step in taken if database.read(questions.is_asking, message, step)],
        failed_undos=_failed_undos(database, taken),
        relatives={
            "parent-of": _relatives(database, Selector(parent_of=message_id), with_body),
            "child-of": _relatives(database, Selector(child_of=message_id), with_body),
        },
        job=database.read(recording.job_of, message),
        actions=_actions(message, bool(last_step) and database.read(undos.has_any, message_id)),
    )


def _shown(attempt: Attempt, policy: Policy, hiding: Hiding, for_report: bool) -> Attempt:
    row, tails = attempt
    handler = None if row.handler in (None, OWN_COMMAND.spec) else hiding.handler(str(row.handler))
    # A result is kept exactly, secrets and all. A success fails for want of an ack or a commit.
    if for_report and (row.outcome != FAILED or policy.await_ack or row.fault == "rollback"):
        tails = tails | {STDOUT: Excerpt()}
    return Attempt(row._replace(handler=handler), tails)


def _timeline(database: Database, message_id: int, made: list[Attempt]) -> list[Moment]:
    pages = log.pages(database, log.Filter(message_id, events=_EVENTS))
    entries = deque(chain.from_iterable(pages), _MOST_EVENTS)
    moments = [Moment(parse_time(entry.at), entry=entry) for entry in entries]
    moments += [Moment(attempt.row.started_at, attempt) for attempt in reversed(made)]
    return sorted(moments, key=lambda moment: moment.at)[::-1]


def _failed_undos(database: Database, taken: list[StepRow]) -> list[messages.Row]:
    ids = [step.undo_id for step in taken if step.undo_id]
    matches = database.read(browsing.among, Selector(), ids) if ids else []
    error_of = database.read(browsing.errors_of, matches) if matches else {}
    failed = [match for match in matches if match.id in error_of][:_MOST_RELATIVES]
    return messages.rows(database, failed, error_of, with_bodies=False)


def _relatives(database: Database, selector: Selector, with_bodies: bool) -> list[messages.Row]:
    matches = browsing.survey(database, selector, _MOST_RELATIVES).matches
    return messages.rows(database, matches, {}, with_bodies=with_bodies)


def _actions(message: MessageRow, has_undos: bool) -> list[str]:
    """Those that its state allows. The operation may still refuse, and then says why."""
    state = message.state
    allowed = {
        "replay": state in (DEAD, CANCELLED, DONE, "scheduled", WAITING),
        "cancel": state in (*QUEUED, RUNNING, WAITING, DEAD),
        "undo": has_undos and state not in IN_TRANSACTION,
        "move": state not in (RUNNING, *IN_TRANSACTION),
    }
    return [name for name in allowed if allowed[name]]
