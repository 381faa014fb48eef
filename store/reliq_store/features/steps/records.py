"""How steps are written in an export."""

from typing import get_args

from reliq_store.features.steps.model import StepKind, StepState
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

STEP = Kind(
    "step",
    "reliq_steps",
    {
        "message": v.ID,
        "position": v.ID,
        "parent": v.COUNT,
        "label": v.TEXT,
        "occurrence": v.ID,
        "name": v.TEXT,
        "kind": v.choice(*get_args(StepKind)),
        "state": v.choice(*get_args(StepState)),
        "nonce": v.TOKEN,
        "arguments": v.TEXT,
        "runs": v.COUNT,
        "attempt": v.ID,
        "token": v.TOKEN,
        "passed_in": v.TOKEN,
        "process": v.TEXT,
        "at_most_once": v.FLAG,
        "started_at": v.TIME,
        "finished_at?": v.TIME,
        "wake_at?": v.TIME,
        "fault?": v.TEXT,
        "undo?": v.COMMAND,
        "undo_message?": v.ID,
        "cut": v.FLAG,
        "stderr?": v.BYTES,
        "stdout?": v.BYTES,
    },
    key_length=2,
    columns={"undo_message": "undo_id", "cut": "is_cut"},
    page_rows=200,
)

SCRIPT = Kind(
    "script",
    "reliq_scripts",
    {
        "message": v.ID,
        "seed": v.TOKEN,
        "forgotten_from?": v.ID,
        "undo_from?": v.ID,
        "undo_queue?": v.NAME,
        "umask?": v.UMASK,
    },
)

KINDS = (STEP, SCRIPT)
