"""The script that an unnamed `retry` or `map` is in, and to which the steps beneath it belong."""

import os
from collections.abc import Mapping

from reliq_cli.process.environment import SCRIPT_FOLDER, STEP_RUN
from reliq_store.features.steps.model import StepRow
from reliq_store.model.errors import InvalidInput
from reliq_store.model.states import RUNNING
from reliq_store.queue.receipts import parse_receipt
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

# It starts with the receipt that it was set beside, so it lapses for any other attempt beneath.
_SCRIPT = "RELIQ_SCRIPT"
_INHERITED = ("RELIQ_STEP", "RELIQ_STEP_UID", STEP_RUN, SCRIPT_FOLDER)


class Script(NamedTuple):
    receipt: str
    items: str = ""  # as in a `Place`
    retries: str = ""

    def in_item(self, key: str) -> "Script":
        return self._replace(items=f"{self.items} {key}".lstrip())

    def in_attempt(self, message_id: int, attempt: int) -> "Script":
        return self._replace(retries=f"{self.retries} {message_id}.{attempt}".lstrip())

    def adopting(self, env: Mapping[str, str | None]) -> dict[str, str | None]:
        """The variables of an inner call's attempt, so that its steps are this script's."""
        own = {name: value for name, value in env.items() if name not in _INHERITED}
        return own | self.beside(str(env["RELIQ_RECEIPT"]))

    def beside(self, receipt: str) -> dict[str, str]:
        """The variable that gives this script the steps of the attempt with that receipt."""
        return {_SCRIPT: ";".join([receipt, *self])}


def inside(step: StepRow) -> dict[str, str]:
    """The variables of a step's command."""
    run = f"{step.position}-{step.token:016x}"
    return {"RELIQ_STEP": step.name, "RELIQ_STEP_UID": step.uid, STEP_RUN: run}


def of_process() -> Script | None:
    receipt = os.environ.get("RELIQ_RECEIPT")
    inner, *outer = os.environ.get(_SCRIPT, "").split(";")
    if inner == receipt and len(outer) == len(Script._fields):
        return Script(*outer)
    return Script(receipt) if receipt else None


def of_call(database: Database) -> Script | None:
    """None if its attempt is over or is another store's, so that the call is a script itself."""
    if (script := of_process()) is None:
        return None
    try:
        attempt = parse_receipt(script.receipt)
    except InvalidInput:
        return None
    found = database.read(Snapshot.messages, "id = ?", (attempt.id,))
    return script if any(m.state == RUNNING and m.token == attempt.token for m in found) else None
