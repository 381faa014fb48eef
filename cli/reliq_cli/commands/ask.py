"""`ask`: wait for a person's approval, inside a script."""

from contextlib import ExitStack, closing
from functools import partial

from reliq_cli.arguments.declarations import Call, argument, command, option, switch
from reliq_cli.commands.opening import command_prefix
from reliq_cli.commands.pauses import STEP_NAME, pausing
from reliq_cli.foreground.prompt import Prompt
from reliq_cli.output import streams
from reliq_store import lazy
from reliq_store.features.steps import questions
from reliq_store.features.steps.model import REJECTED
from reliq_store.features.steps.waiting import TIMEOUT, Wait
from reliq_store.model.errors import Unavailable
from reliq_store.model.rows import CALLER_ROUTE
from reliq_store.model.text import quoted
from reliq_store.model.times import parse_duration
from reliq_store.storage.outages import Deadline, outlast
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    from reliq_cli.worker import telling


class AskCall(Call):
    text = argument("QUESTION", "What to ask.", questions.check_text)
    timeout = option("--timeout", "DUR", "Give up after this long, and exit 75.", parse_duration)
    other_person = switch("--other-person", "Refuse an approval from whoever started the run.")
    name = STEP_NAME


@command("ask", examples=['reliq ask "Deploy $tag to production?" --timeout 2d --other-person'])
def ask(call: AskCall) -> int:
    """Wait for a person's approval, inside a script.

    It exits 0 after reliq approve and 1 after reliq reject, and prints the answer's note. In the
    foreground it also takes y or n at the terminal, unless --other-person. A later attempt gets
    the same answer at once, and a replay asks again unless it was approved and no step has been
    undone since. --other-person goes by RELIQ_ACTOR, SUDO_USER or the user, so it guards against
    slips, and not forgery.

    Under a worker it suspends the script, as reliq await does.
    """
    wait = Wait(call.timeout, question=call.text, other_person=call.other_person)
    with pausing(call, "ask", wait, call.name) as (database, pause), ExitStack() as stack:
        prompt = None
        if step := pause.pending:
            asking = outlast(partial(database.read, questions.asking_at, step), Deadline(None))
            who = "another person can answer" if call.other_person else "answer"
            streams.complain(f"waiting for approval: {asking.question.text}")
            streams.complain(
                f"{who} with: {command_prefix(call)} approve {asking.words} (or reject)"
            )
            if (
                asking.message.route == CALLER_ROUTE
                and database.read(Snapshot.policy, asking.message).notify
            ):
                telling.send_untried(database)
            if not call.other_person:
                prompt = stack.enter_context(closing(Prompt(database, asking)))
        step, note, *_ = pause.until_over(prompt.attend) if prompt else pause.until_over()
    if step.fault == TIMEOUT:
        raise Unavailable(f"nobody answered {quoted(step.name)}", remedy="a replay asks again")
    question = step.asked()
    assert question
    tell = streams.complain if step.fault else streams.say
    tell(f"{quoted(step.name)} was {question.verdict} by {question.by}")
    streams.write_bytes(note + b"\n" if note else b"")
    return int(step.fault == REJECTED)
