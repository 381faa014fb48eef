"""`session`."""

from reliq_cli.arguments.declarations import argument, command
from reliq_cli.arguments.options import IDLE_TIMEOUT, ListOptions, TxOption
from reliq_cli.commands.looking import store_time
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import transaction_report as report
from reliq_cli.output.tables import write_list
from reliq_store.features.transactions import sessions
from reliq_store.reports import transactions

_SESSION = argument("NAME", "The session's name.", sessions.check_session_name)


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
    with open_store(call, writes=True) as database:
        database.write(sessions.close_session, call.name)


@command("session list", examples=["reliq session list"])
def list_sessions(call: ListOptions) -> None:
    """List the open sessions, each with its transaction."""
    form = call.output_format()
    with open_store(call) as database:
        current, now = database.read(transactions.of_sessions), store_time(database)
    write_list(report.SESSIONS, (report.session_row(tx, now) for tx in current), form)
