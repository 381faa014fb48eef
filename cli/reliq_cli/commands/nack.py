"""`nack`."""

from reliq_cli.arguments.declarations import command, option, optional, switch
from reliq_cli.arguments.options import TxOption
from reliq_cli.commands.ack import parse_ack_id
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output.streams import say
from reliq_store.features.consumers import acks
from reliq_store.model import outcomes
from reliq_store.model.errors import InvalidInput
from reliq_store.model.outcomes import Outcome
from reliq_store.model.states import DEAD
from reliq_store.model.text import check_name
from reliq_store.model.times import parse_duration
from reliq_store.queue.receipts import parse_receipt


class NackCall(TxOption):
    receipt = optional("RECEIPT", "From reliq receive, or RELIQ_RECEIPT.", parse_receipt)
    ack_id = option("--ack-id", "X", "Find the message by its correlation id.", parse_ack_id)
    fault = option(
        "--fault", "NAME", "What went wrong. Default: nack.", lambda t: check_name(t, "fault")
    )
    after = option(
        "--after", "DUR", "Retry after this long, in place of the backoff.", parse_duration
    )
    dead = switch("--dead", "Never retry.")
    snooze = option("--snooze", "DUR", "Put it off, spending no retry.", parse_duration)


@command(
    "nack",
    examples=[
        'reliq nack "$receipt" --fault smtp:451 --after 10m',
        'reliq nack "$RELIQ_RECEIPT" --snooze 1h',
        "reliq nack --ack-id order-1041 --dead",
    ],
)
def nack(call: NackCall) -> None:
    """Record a failure, and apply the retry policy.

    A handler may call it on its own message, and that outcome stands whatever it then exits with.

    Exit 4 if the receipt's attempt is over, or for --snooze on an at-most-once message.
    """
    target = call.receipt or call.ack_id
    if target is None or (call.receipt and call.ack_id):
        raise InvalidInput("say which message: give either a receipt or --ack-id")
    outcome = _outcome(call)
    say_if_in_transaction(call, "nack")
    with open_store(call, writes=True) as database:
        message = database.write(acks.nack, target, outcome)
    if message.state == DEAD and not call.dead:
        say(f"message {message.id} is dead: {message.reason}")


def _outcome(call: NackCall) -> Outcome:
    if call.snooze is not None:
        if call.dead or call.after is not None or call.fault:
            raise InvalidInput("--snooze is no failure, so it takes no --fault, --after or --dead")
        return Outcome(outcomes.SNOOZED, delay=call.snooze)
    if call.dead and call.after is not None:
        raise InvalidInput(
            "--dead never retries, so it takes no --after", remedy="drop one of them"
        )
    return Outcome(outcomes.FAILED, call.fault or "nack", delay=call.after, final=call.dead)
