"""`approve`: answer a script's question with yes. `reject` shares all but the verdict."""

from reliq_cli.arguments.declarations import Call, argument, command, option
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import streams
from reliq_store.features.calls import names
from reliq_store.features.steps import questions
from reliq_store.features.steps.model import APPROVED, Verdict
from reliq_store.features.steps.questions import Asking
from reliq_store.model.errors import Conflict, NotFound
from reliq_store.model.text import check_note
from reliq_store.storage.unit_of_work import UnitOfWork, noted


class AnswerCall(Call):
    message = argument("ID|NAME", "The script's message, or its --name.", names.check_reference)
    step = option("--step", "NAME", "Which question, if it is asking several.", str)
    note = option("--note", "TEXT", "For the script, which prints it, and the log.", check_note)


def answer(call: AnswerCall, verb: str, verdict: Verdict) -> None:
    def record(change: UnitOfWork) -> Asking:
        return questions.answer(change, names.resolve(change, call.message), verdict, call.step)

    say_if_in_transaction(call, verb)
    with open_store(call, writes=True) as database:
        try:
            asked = database.write(noted(record, call.note))
        except NotFound as missing:
            raise Conflict(missing.cause, remedy=questions.WHICH_WAIT) from None
    streams.say(f"{verdict} message {asked.message.id}: {asked.question.text}")


@command("approve", examples=["reliq approve api-v6 --note 'staging looks right'"])
def approve(call: AnswerCall) -> None:
    """Let a script go on from its reliq ask.

    The answer is for the run that is asking now. If none is, it exits 4, and nothing is kept for a
    later one. reliq status lists the questions that wait.
    """
    answer(call, "approve", APPROVED)
