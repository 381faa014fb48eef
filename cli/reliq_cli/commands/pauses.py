"""What `sleep`, `await` and `ask` have in common."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reliq_cli.arguments.declarations import Call, option
from reliq_cli.commands.opening import command_prefix
from reliq_cli.commands.scripts import open_script
from reliq_cli.output import streams
from reliq_cli.process.environment import held_by_callers, is_under_anothers_lock
from reliq_store import lazy
from reliq_store.features.steps.checkpoints import Reached
from reliq_store.features.steps.model import StepRow
from reliq_store.features.steps.pausing import LONGEST_SLEEP_IN_PLACE, Pause
from reliq_store.features.steps.waiting import Wait
from reliq_store.model.dates import when
from reliq_store.model.errors import STORE_TROUBLE
from reliq_store.model.text import check_name, quoted
from reliq_store.model.times import SECOND
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    from reliq_store.reports import steps

STEP_NAME = option("--name", "NAME", "Its name as a step.", check_name)


@contextmanager
def pausing(
    call: Call, verb: str, wait: Wait, name: str | None
) -> Iterator[tuple[Database, Pause]]:
    with open_script(call, verb) as (database, place):
        # Killing the script would fail a `once` that it is inside, or free a call's lock.
        in_place = bool(held_by_callers()) or is_under_anothers_lock(place.attempt.id)
        yield database, Pause(database, place, wait, name, in_place=in_place)


def wait_out(call: Call, verb: str, wait: Wait, name: str | None) -> Reached:
    with pausing(call, verb, wait, name) as (database, pause):
        with suppress(*STORE_TROUBLE):  # The wait itself outlasts an outage.
            if pause.pending and (remark := database.read(_remark, pause.pending, call)):
                streams.say(remark)
        return pause.until_over()


def _remark(view: Snapshot, step: StepRow, call: Call) -> str | None:
    """Without one, a script that waits looks like one that hangs. A short sleep needs none."""
    if step.kind == "sleep" and (step.wake_at or 0) - view.now <= LONGEST_SLEEP_IN_PLACE * SECOND:
        return None

    remark = f"waiting at {quoted(step.name)}"
    if step.wake_at is not None:
        remark += f", which ends {when(step.wake_at, view.now)}"
    answer = steps.answer_to(view, step)
    return f"{remark}; answer with: {command_prefix(call)} {answer}" if answer else remark
