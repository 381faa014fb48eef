"""`lock`: run a command while holding a named lock."""

import os
from contextlib import closing, suppress
from functools import partial

from reliq_cli.arguments.declarations import argument, command, option
from reliq_cli.arguments.options import CMD, parse_count
from reliq_cli.commands.attempting import StdoutOptions
from reliq_cli.commands.opening import open_store
from reliq_cli.foreground.attempt import CutOff, Foreground, Terms
from reliq_cli.foreground.stdin import Stdin
from reliq_cli.output.streams import complain, say
from reliq_cli.process import spawning
from reliq_store import lazy
from reliq_store.features.locks import calls
from reliq_store.features.locks.tickets import Ticket
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput, Unavailable
from reliq_store.model.rows import HELD_LOCKS
from reliq_store.model.text import check_name, storable
from reliq_store.model.times import parse_duration
from reliq_store.queue.holders import Holder, parse_lease
from reliq_store.storage.database import Database
from reliq_store.storage.outages import Deadline

with lazy.imports():
    from reliq_store.features.locks import watch

_LEAVING_SECONDS = 2.0


class LockCall(StdoutOptions):
    name = argument("NAME", "The lock's name.", lambda text: check_name(text, "lock's name"))
    argv = CMD
    slots = option("--slots", "N", "Start when fewer than this hold it.", parse_count, default="1")
    wait = option("--wait", "DUR", "Wait no longer; then exit 75. 0 doesn't wait.", parse_duration)
    lease = option(
        "--lease", "DUR", "If it is cut off, how soon the lock is free.", parse_lease, default="30s"
    )


@command(
    "lock",
    examples=["reliq lock db -- ./vacuum.sh", "reliq lock --slots 3 --wait 10m gpu -- ./train.sh"],
)
def lock(call: LockCall) -> int:
    """Run a command while holding a named lock.

    It exits with the command's status. Waiters go in order of arrival, on every host that shares
    the store. A call inside the holder passes at once, and one that would deadlock exits 4.

    Under reliq retry the lock is free between attempts, and a script whose steps ran inside it
    can't resume once other work has. reliq retry --lock NAME holds it throughout.

    If reliq is killed, so is the command. The lock is then free at once for waiters on the same
    host, and for others when the lease ends.
    """
    if not call.argv[0]:
        raise InvalidInput("the command's name is empty", remedy="is a variable unset?")
    stdout = call.stdout()
    with open_store(call, create=True) as database:
        holder = Holder(database, call.lease)
        # Arguments may hold secrets, and so may a line of shell that was given as the program.
        path = call.argv[0] if call.argv[1:] else call.argv[0].partition(" ")[0]
        program = storable(os.path.basename(path))
        ticket = calls.ticket_for(holder, call.name, call.slots, program)
        env = {
            "RELIQ_DB": database.location,
            HELD_LOCKS: f"{ticket.within} {ticket.owner}".lstrip(),
        }
        with Foreground(database, holder, Stdin(), stdout) as foreground:
            try:
                if not _acquire(foreground, database, holder, ticket, Deadline(call.wait)):
                    return 128 + (foreground.signal or 0)
                ended = foreground.attempt(
                    lambda: spawning.Spawn(call.argv, env, output=spawning.INHERIT),
                    Terms(is_own=lambda change: calls.is_own(change, holder)),
                ).ended
            except BaseException:
                foreground.release()  # The command must be gone before the lock is.
                raise
            finally:
                with suppress(*STORE_TROUBLE):  # Waiters see that it has gone, or its lease ends.
                    leave = partial(calls.leave, holder=holder)
                    database.commit(leave, patience=_LEAVING_SECONDS, synced=False)
    if ended.cause == spawning.SHORTAGE:
        complain(ended.why_not_started)
    elif ended.cause == spawning.STOPPED and not foreground.signal:
        complain("the command was stopped, as its lease ran out and the lock was freed")
        return foreground.status or 1
    return foreground.status


def _acquire(
    foreground: Foreground, database: Database, holder: Holder, ticket: Ticket, deadline: Deadline
) -> bool:
    """False if a signal came first."""

    def take() -> str | None:
        # A crash that loses this commit also ends the command.
        done = database.commit(partial(calls.take, holder=holder, wanted=ticket), synced=False)
        if done.policy_requests:
            database.listener.on_policy_requests(database, done.policy_requests)
        return done.result

    def keep_guardian(is_first: bool) -> None:
        """Starting one would delay the handover, and a long line can do without."""
        (foreground.prepare if is_first else foreground.release)()

    foreground.prepare()
    signals = foreground.defer_signals()
    try:
        if (why := foreground.outlast(take, deadline) if deadline.left() != 0 else take()) is None:
            return True
        if deadline.left() != 0:
            say(f"{why}; waiting for it")
        with closing(watch.Watch(database, holder)) as line:
            while why:
                if deadline.left() == 0:
                    raise Unavailable(why, remedy="try again later, or wait longer")
                line.pause(deadline.at_most(holder.lease), signals.fileno(), keep_guardian)
                if foreground.heed_signals():
                    return False
                why = foreground.outlast(take, deadline)
        foreground.prepare()
        if not holder.has_stored_guardian:  # Others must know when its command has gone.
            return _acquire(foreground, database, holder, ticket, deadline)
    except CutOff as outage:
        if not foreground.signal:
            raise Unavailable(f"gave up waiting for the store: {outage}") from None
    return not foreground.signal
