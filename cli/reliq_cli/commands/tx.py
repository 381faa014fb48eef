"""`tx`."""

from typing import get_args

from reliq_cli.arguments.declarations import argument, command, many, repeated
from reliq_cli.arguments.options import JSON, ListOptions, NamesTransaction, TxOption
from reliq_cli.commands.looking import store_time
from reliq_cli.commands.opening import open_store
from reliq_cli.output import transaction_report as report
from reliq_cli.output.tables import write_list
from reliq_store.features.transactions import statements
from reliq_store.features.transactions.tx_rows import TransactionState
from reliq_store.reports import transactions

_STATES = get_args(TransactionState)


class TxListCall(ListOptions):
    state = repeated("--state", "STATE", "Only those in this state.", str, choices=_STATES)


@command("tx list", examples=["reliq tx list --state active"])
def list_transactions(call: TxListCall) -> None:
    """List transactions, in order of id.

    The outcome of one that has ended is kept for at least 7 days.
    """
    form = call.output_format()
    with open_store(call) as database:
        now = store_time(database)
        rows = (report.transaction_row(tx, now) for tx in transactions.every(database, call.state))
        write_list(report.TRANSACTIONS, rows, form)


class TxShowCall(NamesTransaction):
    json = JSON


@command("tx show", examples=["reliq tx show tx-12"])
def show(call: TxShowCall) -> None:
    """Show a transaction's state, reason and operations."""
    reference = call.named_transaction()
    with open_store(call) as database:
        tx, operations = database.read(transactions.show, reference)
        now = store_time(database)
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
    with open_store(call, writes=True) as database:
        database.write(statements.stage, reference, call.statement, call.parameters)
