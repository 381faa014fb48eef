"""`replay`."""

from reliq_cli.arguments.declarations import (
    command,
    option,
    switch,
)
from reliq_cli.arguments.options import (
    DRY_RUN,
    JSON,
    TxOption,
    parse_count,
)
from reliq_cli.arguments.selectors import (
    ALL,
    IDS,
    Selectors,
)
from reliq_cli.commands.opening import open_admin, say_if_in_transaction
from reliq_cli.output.changes import write_batches
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_queue

_FAILED = 1
_CONFLICT = 4


class ReplayCall(TxOption, Selectors):
    ids = IDS
    all = ALL
    force = switch("--force", "Also replay done and at-most-once messages.")
    to = option("--to", "QUEUE", "Move them to this queue.", check_queue)
    limit = option("--limit", "N", "At most this many.", parse_count)
    run = switch("--run", "Also work them now; exit 1 unless all succeed.")
    dry_run = DRY_RUN
    json = JSON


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
    --json prints one object instead, with ids, skipped and dry_run.
    """
    call.require_choice(call.ids, call.all)
    if call.run and call.dry_run:
        raise InvalidInput(
            "--dry-run changes nothing, so it can't --run", remedy="drop one of them"
        )
    say_if_in_transaction(call, "replay")
    with open_admin(call) as store:
        batches = store.replay_many(
            call.ids,
            call.selection(),
            force=call.force,
            to=call.to,
            limit=call.limit,
            dry_run=call.dry_run,
        )
        ids, skipped = write_batches(batches, "replayed", dry_run=call.dry_run, as_json=call.json)
        if call.run and ids:
            from reliq_cli.worker.inline import run_inline

            if not run_inline(store.database, ids):
                return _FAILED
    return _CONFLICT if skipped else 0


COMMANDS = (replay,)
