"""`ack`, `nack` and `extend`."""

from reliq_cli.arguments.declarations import (
    argument,
    command,
    many,
    option,
    optional,
    repeated,
    switch,
)
from reliq_cli.arguments.options import TxOption
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output.streams import say
from reliq_store.dispatch import acks
from reliq_store.messages.receipts import Target, parse_receipt, parse_target
from reliq_store.model import outcomes
from reliq_store.model.errors import InvalidInput, NotFound
from reliq_store.model.outcomes import Outcome
from reliq_store.model.states import DEAD
from reliq_store.model.text import check_label, check_name
from reliq_store.model.times import parse_duration, parse_positive_duration
from reliq_store.transactions import staging


def _parse_ack_id(text: str) -> Target:
    return Target(ack_id=check_label(text, "ack id"))


_ACK_ID = option("--ack-id", "X", "Find the message by its correlation id.", _parse_ack_id)


class AckCall(TxOption):
    targets = many("RECEIPT|ID", "The messages.", parse_target)
    ack_id = repeated("--ack-id", "X", "Find the message by its correlation id.", _parse_ack_id)
    missing_ok = switch("--missing-ok", "Exit 0 even if there is no such message.")


@command(
    "ack",
    examples=['reliq ack "$receipt"', "reliq ack --ack-id order-1041 --missing-ok"],
    aliases=["acknowledge"],
)
def ack(call: AckCall) -> None:
    """Mark messages done.

    It marks all of them or none, and repeating it is harmless. In a transaction it is staged.

    Exit 3 if a message is unknown. Exit 4 if a receipt's attempt is over, or a message was never
    attempted, was cancelled, or is in someone else's transaction.
    """
    targets = [*call.targets, *call.ack_id]
    if not targets:
        raise InvalidInput("say which message: give a receipt, an id or --ack-id")
    tx = call.transaction()
    with open_store(call) as database:
        if tx is None:
            database.write(acks.ack, targets, call.missing_ok)
        else:
            from reliq_store.transactions.commit import stage_acks

            database.write(stage_acks, tx, targets, call.missing_ok)


class NackCall(TxOption):
    receipt = optional("RECEIPT", "From reliq receive, or RELIQ_RECEIPT.", parse_receipt)
    ack_id = _ACK_ID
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
    with open_store(call) as database:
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


class ExtendCall(TxOption):
    holder = argument(
        "RECEIPT|TX",
        "A receipt, a transaction or a session.",
        lambda text: check_name(text, "receipt or transaction"),
    )
    duration = argument("DUR", "How long from now it is to last.", parse_positive_duration)


@command("extend", examples=['reliq extend "$receipt" 10m', 'reliq extend "$RELIQ_TX" 1h'])
def extend(call: ExtendCall) -> None:
    """Renew a lease or a transaction.

    Exit 4 if the receipt's attempt is over, and 5 if the transaction was rolled back.
    """
    try:
        receipt = parse_receipt(call.holder)
    except InvalidInput:
        _extend_transaction(call)
        return
    say_if_in_transaction(call, "extend")
    with open_store(call) as database:
        database.write(acks.extend, receipt, call.duration)


def _extend_transaction(call: ExtendCall) -> None:
    with open_store(call) as database:
        try:
            database.write(staging.extend, call.holder, call.duration)
        except NotFound:
            if call.holder.isdigit():
                raise InvalidInput("a lease is extended by its receipt, not by an id") from None
            raise


COMMANDS = (ack, nack, extend)
