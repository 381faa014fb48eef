"""`tx` and `session`."""

from reliq_cli.arguments.declarations import Argument, Call, Option, command
from reliq_cli.arguments.options import JSON, LISTING, TX, output_format, transaction
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.commands.transaction import IDLE_TIMEOUT, REFERENCE, named_transaction
from reliq_cli.output import streams
from reliq_cli.output import transaction_report as report
from reliq_cli.output.tables import write_list
from reliq_store.queries import transactions as reports
from reliq_store.transactions import sessions, statements, tx_rows

_STATES = (tx_rows.ACTIVE, tx_rows.MARKED_ROLLBACK, tx_rows.COMMITTED, tx_rows.ROLLED_BACK)
_SESSION = Argument("name", "NAME", "The session's name.", sessions.check_session_name)


@command(
    "tx list",
    Option("--state", "STATE", "Only those in this state.", repeatable=True, choices=_STATES),
    *LISTING,
    examples=["reliq tx list --state active"],
)
def list_transactions(call: Call) -> None:
    """List transactions, in order of id.

    The outcome of one that has ended is kept for at least 7 days.
    """
    form = output_format(call)
    with open_store(call) as database:
        now = database.read(lambda view: view.now)
        rows = (report.transaction_row(tx, now) for tx in reports.every(database, call.state))
        write_list(report.TRANSACTIONS, rows, form)


@command("tx show", REFERENCE, JSON, TX, examples=["reliq tx show tx-12"])
def show(call: Call) -> None:
    """Show a transaction's state, reason and operations."""
    show_transaction(call, named_transaction(call))


def show_transaction(call: Call, reference: str) -> None:
    with open_store(call) as database:
        tx, operations, now = database.read(lambda v: (*reports.show(v, reference), v.now))
    if call.json:
        streams.write_json(report.transaction_document(tx, operations))
    else:
        report.write_transaction(tx, operations, now)


@command(
    "tx sql",
    Argument("statement", "STATEMENT", "One SQL statement, with a ? for each parameter."),
    Argument("parameters", "PARAM", "Its parameters, as text.", required=False, many=True),
    TX,
    examples=["reliq tx sql 'INSERT INTO orders (id, total) VALUES (?, ?)' -- 1041 -25.00"],
)
def sql(call: Call) -> None:
    """Stage a write to your own tables.

    The tables must be in the store's database. The statement runs at the commit, and if it fails
    there, the whole transaction is rolled back. It can't touch reliq's tables or control
    transactions. Put -- before parameters that may start with a dash.
    """
    reference = named_transaction(call)
    with open_store(call) as database:
        database.write(statements.stage, reference, call.statement, call.parameters)


@command(
    "session open",
    _SESSION,
    IDLE_TIMEOUT,
    TX,
    examples=["reliq session open loader && export RELIQ_TX=loader"],
)
def open_session(call: Call) -> None:
    """Open a name that always has an active transaction.

    The name works wherever a transaction's id does, and commit and rollback start its next
    transaction. An empty one never expires. After an expiry every use exits 5, until a commit or a
    rollback clears it. Exit 4 if the session is already open.
    """
    if transaction(call) != call.name:
        say_if_in_transaction(call, "session open")
    with open_store(call, create=True) as database:
        database.write(sessions.open_session, call.name, call.timeout)


@command("session close", _SESSION, TX, examples=["reliq session close loader"])
def close_session(call: Call) -> None:
    """Roll a session back and close it.

    Any process may close it. A receive that is blocked in it ends with exit 5.
    """
    if transaction(call) != call.name:
        say_if_in_transaction(call, "session close")
    with open_store(call) as database:
        database.write(sessions.close_session, call.name)


@command("session list", *LISTING, examples=["reliq session list"])
def list_sessions(call: Call) -> None:
    """List the open sessions, each with its transaction."""
    form = output_format(call)
    with open_store(call) as database:
        current, now = database.read(lambda view: (reports.of_sessions(view), view.now))
    write_list(report.SESSIONS, (report.session_row(tx, now) for tx in current), form)


COMMANDS = (list_transactions, show, sql, open_session, close_session, list_sessions)
