"""`reject`: answer a script's question with no."""

from reliq_cli.arguments.declarations import command
from reliq_cli.commands.approve import AnswerCall, answer
from reliq_store.features.steps.model import REJECTED


@command("reject", examples=["reliq reject api-v6 --note 'not on a Friday'"])
def reject(call: AnswerCall) -> None:
    """Make a script's reliq ask exit 1.

    The answer is for the run that is asking now. If none is, it exits 4, and nothing is kept for a
    later one. Anyone may reject, even under --other-person.
    """
    answer(call, "reject", REJECTED)
