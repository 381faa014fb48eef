"""A named `retry` that finds its name in use, or done."""

from contextlib import suppress
from functools import partial

from reliq_cli.foreground import readings
from reliq_cli.foreground.attempt import Foreground
from reliq_cli.output import streams
from reliq_cli.output.streams import say
from reliq_cli.process import environment
from reliq_store import lazy
from reliq_store.features.calls import remembered, retries
from reliq_store.features.calls.retries import RetryRequest
from reliq_store.model.errors import Conflict, InvalidInput, ReliqError
from reliq_store.model.fingerprints import Fingerprint
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DEAD, DONE
from reliq_store.model.text import quoted
from reliq_store.queue import history
from reliq_store.storage.database import Database
from reliq_store.storage.outages import Deadline, outlast
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.storage.waiter import Waiter

with lazy.imports():
    from reliq_cli.ci import withheld
    from reliq_cli.process import input_files
    from reliq_store.features.steps import additions


def await_other(
    database: Database, request: RetryRequest, started: retries.Start
) -> RetryRequest | None:
    """Once the other call has succeeded or gone, what to ask for next. None if the TTL ran out."""
    message, name = started.progress.message, quoted(request.name)
    if message.uid in environment.enclosing_messages():
        cause = f"{name} is the call that this one runs inside, so it would wait for itself"
        raise Conflict(cause, remedy="give the inner call another name")
    where = f"message {message.id} in {database.backend.name}"
    say(f"{name} is running under {started.holder}, as {where}; waiting for it")
    envelope = request.envelope
    ttl = database.read(Snapshot.queue_policy, envelope.queue, envelope.options).ttl
    deadline = Deadline(ttl or None)
    is_held = partial(database.read, retries.is_held_elsewhere, message.id)
    with Waiter(database, None) as waiter:
        while outlast(is_held, deadline, database.listener.on_outage):
            if deadline.left() == 0:
                return None
            waiter.pause(deadline.left())
    if ttl:
        request = retries.with_ttl(request, max(deadline.at_most(ttl), 0.001))
    for ended in database.read(lambda view: view.messages("id = ?", (message.id,))):
        if ended.state == DEAD:
            cause = f"{name} failed with {ended.fault} while this call waited for it"
            raise ReliqError(cause, remedy="call again to retry")
        request = request._replace(fresh=request.fresh and ended.state != DONE)
    return request


def inputs_now(database: Database, request: RetryRequest) -> dict[str, str] | None:
    """None if they can no longer be read."""
    with suppress(InvalidInput):
        return input_files.digests(request.inputs, database.location)
    return None


def share_success(
    database: Database,
    request: RetryRequest,
    message: MessageRow,
    foreground: Foreground,
    overtaken: str | None,  # by later work under its lock, as a deploy is before a rollback
) -> None:
    stdin, stdout = foreground.stdin, foreground.stdout
    name, before = quoted(request.name), database.read(remembered.of_name, message)
    now = Fingerprint(stdin=before.stdin and readings.repeat(stdin, before.stdin, may_run=False))
    if why := now.changes_since(before).among("stdin"):
        cause = f"{name} has already succeeded as message {message.id}, but {why}"
        raise Conflict(cause, remedy="--fresh runs this command, or choose another name")
    if foreground.report:
        added = database.read(additions.of_last_attempt, message.id)
        remedy = "--from-step or --fresh runs it again"
        added, _ = withheld.give_again(added, database.location, name, remedy)
        foreground.report.write_again(added, name, remedy)
    has_inputs = request.work and request.work.inputs
    unchecked = None if has_inputs else database.read(remembered.unchecked_inputs, message)
    done = f"{name} is already done, as message {message.id} in {database.backend.name}"
    say(f"{done}; {unchecked}" if unchecked else done)
    if overtaken:
        streams.complain(f"{overtaken}; --fresh runs {name} again")
    if stdout.is_result:
        kept = database.read(history.kept_stdout, message.id)
        if kept.is_cut or kept.is_masked:
            flaw = "was not kept whole" if kept.is_cut else "was kept with a secret masked"
            cause = f"its output {flaw}, so none is printed"
            raise ReliqError(cause, remedy="--fresh runs it again")
        streams.write_bytes(kept.data)
