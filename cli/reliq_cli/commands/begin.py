"""`begin`."""

from reliq_cli.arguments.declarations import Call, command
from reliq_cli.arguments.options import IDLE_TIMEOUT
from reliq_cli.commands.opening import open_store
from reliq_cli.output.streams import write_lines
from reliq_store.features.transactions import tx_rows


class BeginCall(Call):
    timeout = IDLE_TIMEOUT


@command(
    "begin",
    examples=["RELIQ_TX=$(reliq begin) && export RELIQ_TX", "tx=$(reliq begin --timeout 1h)"],
)
def begin(call: BeginCall) -> None:
    """Begin a transaction and print its id.

    Give the id to other commands with --tx or RELIQ_TX. Then enqueue, receive, ack, run --later
    and tx sql are staged until reliq commit. A transaction spans processes, survives crashes, and
    holds no database lock while it is open.
    """
    with open_store(call, create=True) as database:
        write_lines([database.write(tx_rows.begin, call.timeout).name])
