"""`ack`."""

from reliq_cli.arguments.declarations import command, many, repeated, switch
from reliq_cli.arguments.options import TxOption
from reliq_cli.commands.opening import open_store
from reliq_store import lazy
from reliq_store.features.consumers import acks
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_label
from reliq_store.queue.receipts import Target, parse_target

with lazy.imports():
    from reliq_store.features.transactions import commit


def parse_ack_id(text: str) -> Target:
    return Target(ack_id=check_label(text, "ack id"))


class AckCall(TxOption):
    targets = many("RECEIPT|ID", "The messages.", parse_target)
    ack_id = repeated("--ack-id", "X", "Find the message by its correlation id.", parse_ack_id)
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
    with open_store(call, writes=True) as database:
        if tx is None:
            database.write(acks.ack, targets, call.missing_ok)
        else:
            database.write(commit.stage_acks, tx, targets, call.missing_ok)
