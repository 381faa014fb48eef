"""`extend`."""

from reliq_cli.arguments.declarations import argument, command
from reliq_cli.arguments.options import TxOption
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_store.features.consumers import acks
from reliq_store.features.transactions import staging
from reliq_store.model.errors import InvalidInput, NotFound
from reliq_store.model.text import check_name
from reliq_store.model.times import parse_positive_duration
from reliq_store.queue.receipts import parse_receipt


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
    with open_store(call, writes=True) as database:
        database.write(acks.extend, receipt, call.duration)


def _extend_transaction(call: ExtendCall) -> None:
    with open_store(call, writes=True) as database:
        try:
            database.write(staging.extend, call.holder, call.duration)
        except NotFound:
            if call.holder.isdigit():
                raise InvalidInput("a lease is extended by its receipt, not by an id") from None
            raise
