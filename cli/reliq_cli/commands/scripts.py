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

with lazy.imports():
    import signal

    from reliq_cli.ci import report as reporting
    from reliq_store.features.steps import additions, revisits
    from reliq_store.queue import lingering

_LOOK_SECONDS = 0.5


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


def write_again(database: Database, report: "reporting.Report", step: StepRow) -> None:
    """What it added to the files of its CI job when it ran."""
    kept = database.read(additions.of_step, step)
    report.write_again(kept, f"step {quoted(step.name)}", revisits.starting_from(step))


def skip(reached: Reached, *, needs_output: bool) -> int:
    name = quoted(reached.step.name)
    if needs_output and (reached.step.is_cut or reached.step.is_masked):
        flaw = "was not kept whole" if reached.step.is_cut else "was kept with a secret masked"
        raise ReliqError(
            f"step {name} is done, but its output {flaw}",
            remedy=revisits.starting_from(reached.step),
        )
    streams.say("; ".join(filter(None, [f"step {name} is already done; skipped", reached.remark])))
    streams.write_bytes(reached.stdout or b"")
    return 0
