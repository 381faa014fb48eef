"""What the verbs that are called inside a message's script have in common."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reliq_cli.arguments.declarations import Call
from reliq_cli.commands.opening import open_store
from reliq_cli.output import streams
from reliq_cli.process import enclosing
from reliq_cli.process.environment import STEP_RUN
from reliq_store import lazy
from reliq_store.features.steps.checkpoints import Place, Reached, Suspended
from reliq_store.features.steps.model import StepRow
from reliq_store.model.errors import STORE_TROUBLE, Conflict, InvalidInput, ReliqError
from reliq_store.model.text import quoted
from reliq_store.queue.receipts import parse_receipt
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    import shlex
    import signal

    from reliq_cli.ci import report as reporting
    from reliq_cli.ci import withheld
    from reliq_store.features.steps import revisits
    from reliq_store.queue import lingering

_LOOK_SECONDS = 0.5
_MASKED_ANNOUNCEMENT = rb"(?m)^[ \t]*::add-mask::\*\*\*\r?(?:\n|\Z)"


def current_place() -> Place | None:
    if not (script := enclosing.of_process()):
        return None
    inside = os.environ.get(STEP_RUN)
    run = inside and re.fullmatch(r"([0-9]{1,9})-([0-7][0-9a-f]{15})", inside)
    parent = (int(run[1]), int(run[2], 16)) if run else (0, 0)
    return Place(parse_receipt(script.receipt), *parent, script.items, script.retries)


@contextmanager
def open_script(call: Call, verb: str) -> Iterator[tuple[Database, Place]]:
    how = "start the script with: reliq retry --name NAME -- ./script.sh"
    if (place := current_place()) is None:
        raise InvalidInput(f"{verb} works only inside a message's script", remedy=how)
    if (tx := call.transaction()) is not None:
        raise InvalidInput(
            f"{verb} can't be rolled back with {tx}", remedy="call it outside the transaction"
        )
    with open_store(call, writes=True, silent=True) as database:
        if not database.backend.exists:
            raise Conflict(
                f"RELIQ_RECEIPT is of another store: {database.backend.name} is not there"
            )
        try:
            yield database, place
        except Suspended:
            await_death(database, place)


def await_death(database: Database, place: Place) -> None:
    """Any exit status would let the script go on, so this waits to be killed along with it."""
    attempt = (place.attempt.id, place.attempt.token)
    while True:
        time.sleep(_LOOK_SECONDS)
        with suppress(*STORE_TROUBLE):
            if attempt not in {handler[:2] for handler in database.read(lingering.current)}:
                signal.raise_signal(signal.SIGKILL)  # It had left the script's process group.


def skip(
    database: Database, reached: Reached, report: "reporting.Report | None", *, needs_output: bool
) -> int:
    """Gives the script, and the job around it, what the step gave them when it ran."""
    step, stdout, result = reached.step, reached.stdout or b"", None
    what = f"step {quoted(step.name)}"
    if kept := reached.additions:
        remedy = database.read(_how_to_run_again, step)
        kept, result = withheld.give_again(kept, database.location, what, remedy)
        if report:
            report.write_again(kept, what, remedy)
        stdout = stdout if needs_output else re.sub(_MASKED_ANNOUNCEMENT, b"", stdout)
    if needs_output and (step.is_cut or (step.is_masked and result is None)):
        flaw = "was not kept whole" if step.is_cut else "was kept with a secret masked"
        remedy = database.read(_how_to_run_again, step)
        raise ReliqError(f"{what} is done, but its output {flaw}", remedy=remedy)
    streams.say("; ".join(filter(None, [f"{what} is already done; skipped", reached.remark])))
    streams.write_bytes(result if needs_output and result else stdout)
    return 0


def _how_to_run_again(view: Snapshot, step: StepRow) -> str:
    if (view.message(step.message_id).name or "").startswith("retry "):
        return f"the same call with --from-step {shlex.quote(step.name)} runs it again"
    return revisits.starting_from(step)
