"""How steps are written in an export."""

from typing import get_args

from reliq_store.features.steps.model import StepKind, StepState
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

STEP = Kind(
    "step",
    "reliq_steps",
    """message position parent label occurrence name kind state nonce arguments runs attempt
       token passed_in process at_most_once started_at finished_at? wake_at? fault? undo?
       undo_message? cut masked stderr? stdout?""",
    {
        "label name arguments process": v.TEXT,
        "occurrence undo_message": v.ID,
        "kind": v.choice(*get_args(StepKind)),
        "state": v.choice(*get_args(StepState)),
        "passed_in": v.TOKEN,
        "at_most_once cut masked": v.FLAG,
        "undo": v.COMMAND,
    },
    key_length=2,
    columns={"undo_message": "undo_id", "cut": "is_cut", "masked": "is_masked"},
    page_rows=200,
)

SCRIPT = Kind(
    "script",
    "reliq_scripts",
    "message seed forgotten_from? undo_from? undo_queue? umask?",
    {"seed": v.TOKEN, "forgotten_from undo_from": v.ID, "undo_queue": v.NAME},
)

KINDS = (STEP, SCRIPT)
