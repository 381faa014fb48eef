"""`inspect`."""

from contextlib import suppress

from reliq_cli.arguments.declarations import Call, argument, command, switch
from reliq_cli.arguments.options import JSON
from reliq_cli.commands.looking import SHOW_SECRETS, store_time
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output import streams
from reliq_cli.output.message_report import write_inspection, write_inspection_json
from reliq_cli.output.step_report import timeline
from reliq_store import lazy
from reliq_store.features.transactions.tx_rows import parse_tx_id
from reliq_store.model.errors import InvalidInput, NotFound
from reliq_store.model.text import check_name, parse_id, quoted
from reliq_store.policy.hiding import Hiding
from reliq_store.reports import hidden, inspection, steps

with lazy.imports():
    from reliq_cli.output import transaction_report
    from reliq_store.features.calls import names
    from reliq_store.reports import transactions


class InspectCall(Call):
    id = argument(
        "ID",
        "A message's id or name, a transaction's id (such as tx-12), or a session's name.",
        str,
    )
    raw = switch("--raw", "Print the body alone, exactly.")
    show_secrets = SHOW_SECRETS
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
    is_number = call.id.isascii() and call.id.isdigit()
    message_id = parse_id(call.id) if is_number else _named(call)
    if message_id is None:
        _inspect_transaction(call)
        return
    with open_store(call) as database:
        if call.raw:
            streams.write_bytes(database.read(inspection.read_message, message_id)[1])
            return
        reliq = command_prefix(call)
        found = database.read(inspection.inspect, message_id, reliq)
        history = inspection.attempts(database, message_id)
        if not call.show_secrets:
            hiding = Hiding()
            found = found._replace(
                message=hidden.message(found.message, hiding),
                policy=hidden.policy(found.policy, hiding),
            )
            history = (a._replace(handler=a.handler and hiding.handler(a.handler)) for a in history)
        taken = steps.timeline(database, found.message)
        if call.json:
            write_inspection_json(found, history, taken)
        else:
            lines = timeline(
                taken,
                lambda step: database.read(steps.stderr_of, step),
                found.now,
                found.message,
                reliq,
            )
            write_inspection(found, history, list(lines), reliq, with_values=call.show_secrets)


def _named(call: InspectCall) -> int | None:
    if parse_tx_id(call.id) is None:
        with open_store(call, silent=True) as database, suppress(InvalidInput, NotFound):
            return database.read(names.resolve, names.check_reference(call.id))
    return None


def _inspect_transaction(call: InspectCall) -> None:
    is_id = parse_tx_id(call.id) is not None
    no_body = InvalidInput("a transaction has no body", remedy="drop --raw")
    if is_id and call.raw:
        raise no_body
    with open_store(call, silent=not is_id) as database:
        try:
            tx, operations = database.read(transactions.show, check_name(call.id))
        except (InvalidInput, NotFound):
            if is_id:
                raise
            raise InvalidInput(
                f"{quoted(call.id)} is not a message, a transaction id or an open session",
                remedy="give one such as 17 or tx-12, or see reliq session list",
            ) from None
        now = store_time(database)
    if call.raw:
        raise no_body
    transaction_report.write_transaction(tx, operations, now, as_json=call.json)
