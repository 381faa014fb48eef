"""`inspect`."""

from reliq_cli.arguments.declarations import Call, argument, command, switch
from reliq_cli.arguments.options import JSON
from reliq_cli.commands.opening import open_store
from reliq_cli.commands.tx import show_transaction
from reliq_cli.output import streams
from reliq_cli.output.message_report import inspection_document, write_inspection
from reliq_store.messages.receipts import parse_id
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted
from reliq_store.queries import inspection
from reliq_store.storage.database import Database
from reliq_store.transactions.sessions import current_transactions
from reliq_store.transactions.tx_rows import parse_tx_id


class InspectCall(Call):
    id = argument(
        "ID", "A message's id, a transaction's (such as tx-12), or a session's name.", str
    )
    raw = switch("--raw", "Print the body alone, exactly.")
    json = JSON


@command(
    "inspect",
    examples=["reliq inspect 17", "reliq inspect 17 --raw > letter.eml", "reliq inspect tx-12"],
)
def inspect(call: InspectCall) -> None:
    """Show a message, why it is not running, and every attempt.

    The report has the start of the body, the policy in effect, and the end of each attempt's
    output. --json has all that the store keeps of them. Exit 3 if there is no such message.
    A number always means a message; tx show takes a session with such a name.
    """
    if call.raw and call.json:
        raise InvalidInput("--raw and --json both say what to print", remedy="drop one of them")
    if not (call.id.isascii() and call.id.isdigit()):
        _require_transaction_or_session(call)
        if call.raw:
            raise InvalidInput("a transaction has no body", remedy="drop --raw")
        show_transaction(call, call.id, call.json)
        return
    message_id = parse_id(call.id)
    with open_store(call) as database:
        found = database.read(inspection.inspect, message_id)
    if call.raw:
        streams.write_bytes(found.body)
    elif call.json:
        streams.write_json(inspection_document(found))
    else:
        write_inspection(found)


def _require_transaction_or_session(call: InspectCall) -> None:
    if parse_tx_id(call.id) is not None:
        return
    with Database.open(call.db, create=False) as database:
        if all(tx.session != call.id for tx in database.read(current_transactions)):
            raise InvalidInput(
                f"{quoted(call.id)} is not a message id, a transaction id or an open session",
                remedy="give one such as 17 or tx-12, or see reliq session list",
            )


COMMANDS = (inspect,)
