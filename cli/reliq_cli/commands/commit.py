"""`commit`."""

from reliq_cli.arguments.declarations import command
from reliq_cli.arguments.options import NamesTransaction
from reliq_cli.commands.opening import open_store
from reliq_store.features.transactions.commit import commit as commit_transaction


@command("commit", examples=["reliq commit", "reliq commit tx-12"])
def commit(call: NamesTransaction) -> None:
    """Apply all that a transaction staged, at once.

    It also acknowledges every message that the transaction received. A session goes on with its
    next transaction.

    Committing again exits 0, which is how to learn the result after an exit 6. Exit 5 if the
    transaction expired, was rolled back, or is refused now.
    """
    reference = call.named_transaction()
    with open_store(call, writes=True) as database:
        commit_transaction(database, reference)
