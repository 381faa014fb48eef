"""How commands open the store, and the remarks that several of them make about it."""

from reliq_cli.arguments.declarations import Call
from reliq_cli.output.streams import complain, say
from reliq_store.model.text import quoted
from reliq_store.storage.database import Database, Listener
from reliq_store.storage.location import is_postgres, locate
from reliq_store.storage.unit_of_work import Snapshot


class _Listener(Listener):
    def on_policy_requests(self, database: Database, message_ids: list[int]) -> None:
        from reliq_cli.worker.inline import ask_about

        ask_about(database, message_ids)

    def on_upgrade(self, text: str) -> None:
        complain(text)


def open_store(call: Call, *, create: bool = False) -> Database:
    """Only a command that adds something creates the store. For the rest, none is an empty one."""
    database = Database.open(call.db, create=create, listener=_Listener())
    if not database.backend.exists:
        say(f"there is no store at {database.backend.name} yet, so it counts as empty")
    return database


def say_if_in_transaction(call: Call, verb: str) -> None:
    """For writes that can't be staged."""
    if (tx := call.transaction()) is not None:
        say(f"{verb} takes effect at once; it is not part of {tx}")


def warn_if_deaths_go_unheard(database: Database, dead_to: object) -> None:
    if dead_to and not database.read(Snapshot.queue_policy, str(dead_to)).handler:
        say(
            f"the queue {quoted(dead_to)} has no handler, so nobody will hear of a death; "
            "give it one with reliq queue set, or receive from it"
        )


def command_prefix(call: Call) -> str:
    """How a suggested command begins, so that it acts on this call's store."""
    import shlex

    if call.db is None:
        return "reliq"
    location = locate(call.db)
    # The whole URL may hold a password, and a part of it may name another store.
    return "reliq --db " + ('"$URL"' if is_postgres(location) else shlex.quote(location))
