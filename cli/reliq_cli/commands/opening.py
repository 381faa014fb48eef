"""How commands open the store, and the remarks that several of them make about it."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack

from reliq_cli.arguments.declarations import Call
from reliq_cli.output.streams import complain, say
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput, ReliqError, StoreFailure
from reliq_store.model.rows import working_folder
from reliq_store.model.text import quoted, to_json
from reliq_store.opening import open_database, stand_in
from reliq_store.policy.settings import parse_settings
from reliq_store.storage.database import Database, Listener
from reliq_store.storage.location import is_postgres, locate
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot

with lazy.imports():
    import shlex

    from reliq_cli.worker import inline
    from reliq_store.policy import warnings


class CommandListener(Listener):
    def on_policy_requests(self, database: Database, message_ids: list[int]) -> None:
        inline.ask_about(database, message_ids)

    def on_upgrade(self, text: str) -> None:
        complain(text)

    def on_outage(self, outage: ReliqError) -> None:
        say(f"{outage.cause}; waiting for it")


def open_store(
    call: Call, *, create: bool = False, writes: bool = False, silent: bool = False
) -> Database:
    """Only a command that adds something creates the store. For the rest, none is an empty one.

    One that writes migrates an older store at once, as it may read before its first write.
    """
    with ExitStack() as stack:
        database = open_database(call.db, create=create, listener=CommandListener())
        stack.enter_context(database)
        if create or writes:
            database.migrate()
        stack.pop_all()
    if not database.backend.exists and not silent:
        say(f"there is no store at {database.backend.name} yet, so it counts as empty")
    return database


def open_for_caller(call: Call, *, keeps: bool) -> Database:
    """For `retry` and `map`. One that keeps nothing can do without the default store."""
    if keeps or call.db is not None or "RELIQ_DB" in os.environ:
        return open_store(call, create=True)
    try:
        with ExitStack() as stack:
            database = stack.enter_context(open_store(call, create=True))
            database.write(lambda change: change.sql.run("DELETE FROM reliq_holders WHERE FALSE"))
            stack.pop_all()
            return database
    except StoreFailure as failure:
        complain(f"{failure.cause}; going on without a store")
        return stand_in("no store", CommandListener())


def say_if_in_transaction(call: Call, verb: str) -> None:
    """For writes that can't be staged."""
    if (tx := call.transaction()) is not None:
        say(f"{verb} takes effect at once; it is not part of {tx}")


def refuse_if_in_transaction(call: Call, what: str = "command") -> None:
    """For verbs that run something at once."""
    if (tx := call.transaction()) is not None:
        cause = f"a {what} that has run can't be rolled back with {tx}"
        raise InvalidInput(cause, remedy="unset RELIQ_TX")


def warn_about_options(
    database: Database, queue: str, given: Mapping[str, object], *, has_key: bool = True
) -> None:
    """Names each policy option of a call that can't do what was meant."""
    if given.keys() <= {"label"}:  # It clashes with nothing, and must cost a call little.
        return

    settings = parse_settings(given, working_folder, for_queue=True)
    policy = database.read(Snapshot.queue_policy, queue, to_json(settings))
    for text in warnings.about(settings, policy, has_key=has_key, for_queue=queue != DEFAULTS):
        say(text)
    if (
        "dead_to" in settings
        and not database.read(Snapshot.queue_policy, settings["dead_to"]).handler
    ):
        say(
            f"the queue {quoted(settings['dead_to'])} has no handler, so nobody will hear of a "
            "death; give it one with reliq queue set, or receive from it"
        )


def command_prefix(call: Call) -> str:
    """How a suggested command begins, so that it acts on this call's store."""
    if call.db is None:
        return "reliq"
    location = locate(call.db)
    # A password must not be shown, and the URL without it might not work.
    may_be_secret = is_postgres(location) and re.search(r"://.*:.*@|\?.*(password|%)", location)
    return "reliq --db " + ('"$URL"' if may_be_secret else shlex.quote(location))
