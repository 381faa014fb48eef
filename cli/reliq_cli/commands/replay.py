"""`replay`."""

from collections.abc import Iterator
from functools import partial

from reliq_cli.arguments.declarations import command, option, switch
from reliq_cli.arguments.options import (
    DRY_RUN,
    FROM_STEP,
    JSON,
    NOTE,
    OUT_OF_ORDER,
    TxOption,
    parse_count,
    parse_slots,
)
from reliq_cli.arguments.selectors import ALL, IDS, Selectors
from reliq_cli.commands import CONFLICT
from reliq_cli.commands.looking import queue_names, say_if_no_queue
from reliq_cli.commands.opening import command_prefix, open_store, say_if_in_transaction
from reliq_cli.output import streams
from reliq_cli.output.changes import difference, say_if_new_queue, write_batches
from reliq_store import lazy
from reliq_store.admin import batching, transforming
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Batch, Selector, to_selector
from reliq_store.model.text import check_queue
from reliq_store.queue.replay import replay as replay_messages
from reliq_store.reports import selection
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork, noted

with lazy.imports():
    from reliq_cli.process import transform
    from reliq_cli.worker import inline, plan
    from reliq_store.features.variables import needs


class ReplayCall(TxOption, Selectors):
    ids = IDS
    all = ALL
    force = switch("--force", "Also replay done, at-most-once and waiting messages.")
    to = option("--to", "QUEUE", "Move them to this queue.", check_queue)
    fresh = switch("--fresh", "Forget their steps. Otherwise finished steps are skipped.")
    from_step = FROM_STEP
    out_of_order = OUT_OF_ORDER
    limit = option("--limit", "N", "At most this many.", parse_count)
    run = switch("--run", "Also work them now; exit 1 unless all succeed.")
    jobs = option("--jobs", "N", "With --run: how many at a time.", parse_slots, short="-j")
    transform = option(
        "--transform", "COMMAND", "A shell command that reads each body, and prints a new one.", str
    )
    worker_env = switch("--worker-env", "From now on, run them without their callers' variables.")
    allow_empty = switch("--allow-empty", "With --transform: take no output for an empty body.")
    note = NOTE
    dry_run = DRY_RUN
    json = JSON


@command(
    "replay",
    examples=[
        "reliq replay 17 --run",
        "reliq replay -q mail --fault 'http:5*' --since 2h --dry-run",
        "reliq replay -q mail --transform 'sed s/@old/@new/' --note 'new domain'",
        "reliq replay --all --run -j 4",
    ],
)
def replay(call: ReplayCall) -> int:
    """Run dead or finished messages again.

    A finished message becomes ready with its history, a fresh retry budget and TTL, and its first
    handler. One that is scheduled, or waits for an ack, becomes due now. Selectors without
    --state, and --all, mean the dead ones.

    With --transform a message keeps its uid, and inspect shows its old body. One for which the
    command fails, or prints nothing, is skipped. --dry-run runs the command too, and shows each
    difference. Of a stored command, only the stdin changes.

    It prints the ids. If it must skip any, it names them, replays the rest, and exits 4.
    --json prints one object instead, with ids, skipped and dry_run.
    """
    call.require_choice(call.ids, call.all)
    if call.run and call.dry_run:
        raise InvalidInput(
            "--dry-run changes nothing, so it can't --run", remedy="drop one of them"
        )
    if call.fresh and call.from_step is not None:
        raise InvalidInput("--fresh forgets every step", remedy="drop it, or drop --from-step")
    if call.jobs and not call.run:
        raise InvalidInput("--jobs is for --run", remedy="add that, or drop --jobs")
    if call.transform is not None and not call.transform.strip():
        raise InvalidInput("--transform is empty, and would empty every body")
    if call.allow_empty and not call.transform:
        raise InvalidInput("--allow-empty is for --transform", remedy="add that, or drop it")
    say_if_in_transaction(call, "replay")
    selector = batching.replay_selector(to_selector(call.ids, call.selection()))
    with open_store(call, writes=not call.dry_run) as database:
        known = queue_names(database) if call.to else []
        say_if_no_queue(database, call.queue)
        ids, skipped = write_batches(
            _replay(call, database, selector),
            "replayed",
            dry_run=call.dry_run,
            as_json=call.json,
            with_bar=not call.transform,
        )
        if not (call.ids or ids or skipped):
            _say_if_passed_over(call, database, selector)
        if call.to and ids:
            say_if_new_queue(call.to, known, dry_run=call.dry_run)
        slots = call.jobs or 1
        if call.run and ids and not inline.run_inline(database, ids, plan.Plan(slots=slots)):
            return 1
    return CONFLICT if skipped else 0


def _replay(call: ReplayCall, database: Database, selector: Selector) -> Iterator[Batch]:
    def how(change: UnitOfWork, messages: list[MessageRow]) -> Batch:
        batch = replay_messages(
            change,
            messages,
            force=call.force,
            to=call.to,
            fresh=call.fresh,
            from_step=call.from_step,
            out_of_order=call.out_of_order,
        )
        if call.worker_env:
            needs.drop_variables(change, change.locked(batch.changed))
        return batch

    operation, limit, dry_run = noted(how, call.note), call.limit, call.dry_run
    if not call.transform:
        return batching.in_batches(database, selector, operation, limit=limit, dry_run=dry_run)
    return transforming.replay_transformed(
        database, selector, operation, partial(_transform, call), limit=limit, dry_run=dry_run
    )


def _say_if_passed_over(call: ReplayCall, database: Database, selector: Selector) -> None:
    if page := next(selection.pages(database, selector._replace(without_callers=False)), None):
        streams.say(
            "selectors pass over what retry and map left; call those again, "
            f"or give an id, as in {command_prefix(call)} replay {page[0].id}"
        )


def _transform(call: ReplayCall, message_id: int, body: bytes) -> bytes | str:
    new = transform.run_transform(str(call.transform), body)
    # A lone newline is what `echo "$nothing"` prints.
    if isinstance(new, bytes) and not new.strip() and body.strip() and not call.allow_empty:
        return "the transform printed nothing; --allow-empty takes that for the new body"
    if call.dry_run and isinstance(new, bytes):
        lines = difference(message_id, body, new)
        if call.json:
            streams.log_line("\n".join(lines))
        else:
            streams.write_lines(lines)
    return new
