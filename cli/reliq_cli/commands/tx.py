"""`tx`."""

from typing import get_args

from reliq_cli.arguments.declarations import argument, command, many, repeated
from reliq_cli.arguments.options import JSON, ListOptions, NamesTransaction, TxOption
from reliq_cli.commands.opening import open_admin
from reliq_cli.output import transaction_report as report
from reliq_cli.output.tables import write_list
from reliq_store.api.admin import TransactionState

_STATES = get_args(TransactionState)


class TxListCall(ListOptions):
    state = repeated("--state", "STATE", "Only those in this state.", str, choices=_STATES)


@command("tx list", examples=["reliq tx list --state active"])
def list_transactions(call: TxListCall) -> None:
    """List transactions, in order of id.

    The outcome of one that has ended is kept for at least 7 days.
    """
    form = call.output_format()
    with open_admin(call) as store:
        now = store.now()
        rows = (report.transaction_row(tx, now) for tx in store.transactions(call.state))
        write_list(report.TRANSACTIONS, rows, form)


class TxShowCall(NamesTransaction):
    json = JSON


@command("tx show", examples=["reliq tx show tx-12"])
def show(call: TxShowCall) -> None:
    """Show a transaction's state, reason and operations."""
    reference = call.named_transaction()
    with open_admin(call) as store:
        tx, operations = store.transaction_report(reference)
        now = store.now()
    report.write_transaction(tx, operations, now, as_json=call.json)


class TxSqlCall(TxOption):
    statement = argument("STATEMENT", "One SQL statement, with a ? for each parameter.", str)
    parameters = many("PARAM", "Its parameters, as text.", str)


@command(
    "tx sql",
    examples=["reliq tx sql 'INSERT INTO orders (id, total) VALUES (?, ?)' -- 1041 -25.00"],
)
def sql(call: TxSqlCall) -> None:
    """Stage a write to your own tables.

    The tables must be in the store's database. The statement runs at the commit, and if it fails
    there, the whole transaction is rolled back. It can't touch reliq's tables or control
    transactions. Put -- before parameters that may start with a dash.
    """
    reference = call.named_transaction()
    with open_admin(call) as store:
        store.join(reference).sql(call.statement, *call.parameters)


COMMANDS = (list_transactions, show, sql)
