"""`replay`, `cancel` and `wait`."""

from collections.abc import Iterable
from functools import partial

from reliq_cli.arguments.declarations import (
    command,
    option,
    switch,
)
from reliq_cli.arguments.options import (
    DRY_RUN,
    TxOption,
    parse_count,
)
from reliq_cli.arguments.selectors import (
    ALL,
    IDS,
    Selectors,
)
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output.progress import Progress
from reliq_cli.output.streams import complain, say, write_ids
from reliq_store.admin import batching
from reliq_store.dispatch import acks
from reliq_store.messages.replay import replay as replay_messages
from reliq_store.model.errors import InvalidInput, Unavailable
from reliq_store.model.rows import Batch
from reliq_store.model.states import FINISHED
from reliq_store.model.text import check_queue, plural
from reliq_store.model.times import format_duration, parse_duration
from reliq_store.queries import wait as awaiting

_FAILED = 1
_CONFLICT = 4
_NAMED_FAILURES = 10


class ReplayCall(TxOption, Selectors):
    ids = IDS
    all = ALL
    force = switch("--force", "Also replay done and at-most-once messages.")
    to = option("--to", "QUEUE", "Move them to this queue.", check_queue)
    limit = option("--limit", "N", "At most this many.", parse_count)
    run = switch("--run", "Also work them now; exit 1 unless all succeed.")
    dry_run = DRY_RUN


@command(
    "replay",
    examples=[
        "reliq replay 17 --run",
        "reliq replay -q mail --fault 'http:5*' --since 2h --dry-run",
        "reliq replay --all",
    ],
)
def replay(call: ReplayCall) -> int:
    """Run dead or finished messages again.

    A finished message becomes ready with its history, a fresh retry budget and TTL, and its first
    handler. One that is scheduled, or waits for an ack, becomes due now. Selectors without
    --state, and --all, mean the dead ones.

    It prints the ids. If it must skip any, it names them, replays the rest, and exits 4.
    """
    chosen = batching.replay_selector(call.selector_for_change(call.ids, call.all))
    if call.run and call.dry_run:
        raise InvalidInput(
            "--dry-run changes nothing, so it can't --run", remedy="drop one of them"
        )
    say_if_in_transaction(call, "replay")
    operation = partial(replay_messages, force=call.force, to=call.to)
    with open_store(call) as database:
        batches = batching.in_batches(
            database, chosen, operation, limit=call.limit, dry_run=call.dry_run
        )
        ids, status = _report(batches, "replayed", call.dry_run)
        if call.run and ids:
            from reliq_cli.worker.inline import run_inline

            return status if run_inline(database, ids) else _FAILED
    return status


class CancelCall(TxOption, Selectors):
    ids = IDS
    all = ALL
    dry_run = DRY_RUN


@command(
    "cancel", examples=["reliq cancel 17", "reliq cancel -q mail --state dead --older-than 30d"]
)
def cancel(call: CancelCall) -> int:
    """Cancel messages, and stop their running handlers.

    Selectors without --state, and --all, mean the unfinished ones. Given ids or --state dead, it
    also dismisses dead messages. reliq replay brings a cancelled message back.

    It prints the ids. If any is done or in a transaction, it names it, cancels the rest, and
    exits 4.
    """
    chosen = batching.cancel_selector(call.selector_for_change(call.ids, call.all))
    say_if_in_transaction(call, "cancel")
    with open_store(call) as database:
        batches = batching.in_batches(database, chosen, acks.cancel, dry_run=call.dry_run)
        return _report(batches, "cancelled", call.dry_run)[1]


def _report(batches: Iterable[Batch], done: str, dry_run: bool) -> tuple[list[int], int]:
    """Prints each batch once it is committed. Returns the changed ids, and the exit status."""
    changed: list[int] = []
    status = 0
    with Progress("checked" if dry_run else done) as progress:
        for batch in batches:
            progress.hide()
            write_ids(batch.changed)
            changed += batch.changed
            for message_id, reason in batch.skipped:
                complain(f"message {message_id} was not {done}: {reason}")
                status = _CONFLICT
            progress.advance(len(batch.changed))
    if dry_run:
        say(f"{plural(len(changed), 'message')} would be {done}; nothing was changed")
    elif not changed and not status:
        say(f"there was no message to be {done}")
    return changed, status


class WaitCall(Selectors):
    ids = IDS
    timeout = option("--timeout", "DUR", "Give up after this long, and exit 75.", parse_duration)


@command(
    "wait",
    examples=[
        'reliq wait "$(reliq enqueue builds main)" --timeout 10m',
        "reliq wait -q 'deploy-*' --since 1h",
    ],
)
def wait(call: WaitCall) -> int:
    """Block until messages are finished.

    Exit 0 if all are done, and 1 if any is dead or cancelled. It runs nothing: a worker must.

    It waits for the messages that match when it starts, which with no ids or selector is all of
    them. That includes those that died long ago; --since leaves them out.
    """
    with open_store(call) as database, Progress("finished") as progress:

        def show(finished: int, total: int) -> None:
            progress.total = total
            progress.advance(finished - progress.done)

        unfinished, failed = awaiting.wait(database, call.selector(call.ids), call.timeout, show)
    for message_id, state in failed[:_NAMED_FAILURES]:
        where = f"; see reliq inspect {message_id}" if state in FINISHED else ""
        complain(f"message {message_id} is {state}{where}")
    if len(failed) > _NAMED_FAILURES:
        complain(f"{len(failed) - _NAMED_FAILURES:,} more did not succeed; see reliq list")
    if unfinished:
        raise Unavailable(
            f"gave up after {format_duration(call.timeout or 0)} with "
            f"{plural(len(unfinished), 'message')} unfinished",
            remedy=f"see reliq inspect {unfinished[0]}",
        )
    return _FAILED if failed else 0


COMMANDS = (replay, cancel, wait)
