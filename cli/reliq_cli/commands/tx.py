"""`tx` and `session`."""

from reliq_cli.arguments.declarations import Call, argument, command, many, repeated
from reliq_cli.arguments.options import JSON, ListOptions, NamesTransaction, TxOption
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.commands.transaction import IDLE_TIMEOUT
from reliq_cli.output import streams
from reliq_cli.output import transaction_report as report
from reliq_cli.output.tables import write_list
from reliq_store.queries import transactions as reports
from reliq_store.transactions import sessions, statements, tx_rows

_STATES = (tx_rows.ACTIVE, tx_rows.MARKED_ROLLBACK, tx_rows.COMMITTED, tx_rows.ROLLED_BACK)
_SESSION = argument("NAME", "The session's name.", sessions.check_session_name)


class TxListCall(ListOptions):
    state = repeated("--state", "STATE", "Only those in this state.", str, choices=_STATES)


@command("tx list", examples=["reliq tx list --state active"])
def list_transactions(call: TxListCall) -> None:
    """List transactions, in order of id.

    The outcome of one that has ended is kept for at least 7 days.
    """
    form = call.output_format()
    with open_store(call) as database:
        now = database.read(lambda view: view.now)
        rows = (report.transaction_row(tx, now) for tx in reports.every(database, call.state))
        write_list(report.TRANSACTIONS, rows, form)


class TxShowCall(NamesTransaction):
    json = JSON


@command("tx show", examples=["reliq tx show tx-12"])
def show(call: TxShowCall) -> None:
    """Show a transaction's state, reason and operations."""
    show_transaction(call, call.named_transaction(), call.json)


def show_transaction(call: Call, reference: str, as_json: bool) -> None:
    with open_store(call) as database:
        tx, operations, now = database.read(lambda v: (*reports.show(v, reference), v.now))
    if as_json:
        streams.write_json(report.transaction_document(tx, operations))
    else:
        report.write_transaction(tx, operations, now)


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
    with open_store(call) as database:
        database.write(statements.stage, reference, call.statement, call.parameters)


class SessionOpenCall(TxOption):
    name = _SESSION
    timeout = IDLE_TIMEOUT


@command("session open", examples=["reliq session open loader && export RELIQ_TX=loader"])
def open_session(call: SessionOpenCall) -> None:
    """Open a name that always has an active transaction.

    The name works wherever a transaction's id does, and commit and rollback start its next
    transaction. An empty one never expires. After an expiry every use exits 5, until a commit or a
    rollback clears it. Exit 4 if the session is already open.
    """
    if call.transaction() != call.name:
        say_if_in_transaction(call, "session open")
    with open_store(call, create=True) as database:
        database.write(sessions.open_session, call.name, call.timeout)


class SessionCloseCall(TxOption):
    name = _SESSION


@command("session close", examples=["reliq session close loader"])
def close_session(call: SessionCloseCall) -> None:
    """Roll a session back and close it.

    Any process may close it. A receive that is blocked in it ends with exit 5.
    """
    if call.transaction() != call.name:
        say_if_in_transaction(call, "session close")
    with open_store(call) as database:
        database.write(sessions.close_session, call.name)


@command("session list", examples=["reliq session list"])
def list_sessions(call: ListOptions) -> None:
    """List the open sessions, each with its transaction."""
    form = call.output_format()
    with open_store(call) as database:
        current, now = database.read(lambda view: (reports.of_sessions(view), view.now))
    write_list(report.SESSIONS, (report.session_row(tx, now) for tx in current), form)


COMMANDS = (list_transactions, show, sql, open_session, close_session, list_sessions)
