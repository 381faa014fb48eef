"""What the verbs that are called inside a message's script have in common."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self

from reliq_cli.arguments.declarations import Call
from reliq_cli.commands.opening import open_store
from reliq_cli.output import streams
from reliq_cli.process.environment import STEP_RUN
from reliq_store import lazy
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import Ending, Place, Reached, StepRequest, Suspended
from reliq_store.features.steps.model import StepKind
from reliq_store.model.errors import STORE_TROUBLE, Conflict, InvalidInput, ReliqError
from reliq_store.model.text import quoted
from reliq_store.queue.receipts import parse_receipt
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    import signal

    from reliq_store.features.calls import callers
    from reliq_store.queue import history, lingering

_LOOK_SECONDS = 0.5


def current_place() -> Place | None:
    if not (receipt := os.environ.get("RELIQ_RECEIPT")):
        return None
    inside = os.environ.get(STEP_RUN)
    run = inside and re.fullmatch(r"([0-9]{1,9})-([0-7][0-9a-f]{15})", inside)
    return Place(parse_receipt(receipt), *((int(run[1]), int(run[2], 16)) if run else ()))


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


def skip(reached: Reached, *, needs_output: bool) -> int:
    name = quoted(reached.step.name)
    if needs_output and (reached.step.is_cut or reached.step.is_masked):
        flaw = "was not kept whole" if reached.step.is_cut else "was kept with a secret masked"
        raise ReliqError(
            f"step {name} is done, but its output {flaw}",
            remedy=checkpoints.starting_from(reached.step),
        )
    streams.say(f"step {name} is already done; skipped")
    streams.write_bytes(reached.stdout or b"")
    return 0


class CallStep(NamedTuple):
    """A `retry` or `map` in a script. It gets a name, by which the next attempt resumes it."""

    database: Database
    place: Place
    reached: Reached

    @classmethod
    def reach(
        cls, database: Database, kind: StepKind, argv: Sequence[str], *, needs_output: bool = False
    ) -> Self | None:
        """None if no step can be taken here. Unlike `step`, the call then works without one."""
        with suppress(Conflict, InvalidInput):
            if (place := current_place()) and database.backend.exists:
                arguments = [os.fsencode(word) for word in argv]
                (digest,) = checkpoints.fingerprints([b"\0".join(arguments)])
                program = re.sub(r"[^\w.-]", "", os.path.basename(argv[0]), flags=re.ASCII)[:40]
                request = StepRequest(
                    place,
                    f"{kind}/{program}-{digest[:8]}",
                    kind,
                    arguments,
                    needs_output=needs_output,
                )
                try:
                    return cls(database, place, checkpoints.start(database, request))
                except Suspended:
                    await_death(database, place)
        return None

    @property
    def name(self) -> str:
        return self.reached.step.uid

    def finish(self, status: int, message_id: int | None = None) -> None:
        """With a `retry`'s message, whose output the step takes over."""

        def record(change: UnitOfWork) -> None:
            ending = Ending("failed", f"exit:{status}") if status else Ending()
            if message_id is not None and not status:
                stdout, is_cut, is_masked = history.kept_stdout(change, message_id)
                ending = Ending(stdout=stdout, is_cut=is_cut, is_masked=is_masked)
                callers.release_for_step(change, self.reached.step.uid)
            checkpoints.finish(change, self.place, self.reached.step, ending)

        if self.reached.stdout is None:
            with suppress(
                Conflict
            ):  # The attempt is over, and the next finds the call by its name.
                self.database.write(record)
