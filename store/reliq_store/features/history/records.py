"""How jobs and their runs are written in an export."""

import json
from typing import Any, get_args

from reliq_store.features.history.failures import COMPARED
from reliq_store.features.history.runs import RunOutcome
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted, to_json
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind


def _is_fact(what: object, value: object) -> bool:
    if what in ("duration", "memory"):
        return isinstance(value, int | float) and 0 <= value <= v.LARGEST
    if what == "stdout":
        return value == "log"
    return what in COMPARED and (isinstance(value, str) or (value is None and what != "PATH"))


def _facts(value: Any) -> str:
    if not (isinstance(value, dict) and all(_is_fact(*each) for each in value.items())):
        raise InvalidInput(f"{quoted(value)} is not what is known of a run")
    for what in value.keys() & {"host", "commit"}:  # They go into columns of their own.
        v.TEXT.load(value[what] or "")
    return to_json(value)


def _is_change(value: object) -> bool:
    match value:
        case [what, before, now]:
            return _is_fact(what, before) and _is_fact(what, now)
    return False


def _changes(value: Any) -> str:
    if not (isinstance(value, list) and all(map(_is_change, value))):
        raise InvalidInput(f"{quoted(value)} is not a list of changes")
    return to_json(value)


FACTS = v.Type(_facts, json.loads)

KINDS = (
    Kind(
        "job",
        "reliq_jobs",
        "name last_number told last_success?",
        {"last_number": v.ID, "told": v.FLAG, "last_success": FACTS},
        columns={"told": "is_told"},
    ),
    Kind(
        "job-run",
        "reliq_runs",
        """job number at outcome message? scheduled_at? attempts failures duration? cpu?
           peak_memory? fault? detail? host? commit? unusual changes?""",
        {
            "job": v.NAME,
            "number": v.ID,
            "outcome": v.choice(*get_args(RunOutcome)),
            "duration cpu": v.SECONDS,
            "peak_memory": v.COUNT,
            "host commit": v.TEXT,
            "unusual": v.FLAG,
            "changes": v.Type(_changes, json.loads),
        },
        key_length=2,
        columns={"commit": "git_commit", "unusual": "is_unusual"},
    ),
)
