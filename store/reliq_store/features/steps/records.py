"""How steps are written in an export."""

import json
import re
from typing import Any, get_args

from reliq_store.features.steps.additions import Additions
from reliq_store.features.steps.model import Hold, Question, ScriptRow, StepKind, StepState, Verdict
from reliq_store.model.errors import InvalidInput
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind


def _question(value: Any) -> str:
    if not (isinstance(value, dict) and {"text", "run"} <= {*value} <= {*Question._fields}):
        raise InvalidInput("it is not an object with text and run, and at most an answer")
    if "verdict" in value:
        v.choice(*get_args(Verdict)).load(value["verdict"])
    return Question(**{name: v.TEXT.load(text) for name, text in value.items()}).to_json()


def _additions(value: Any) -> str:
    if not (isinstance(value, dict) and value and {*value} <= {*Additions._fields}):
        raise InvalidInput("it is not an object with some of texts, flaw, announces and saved")
    texts = value.get("texts", {})
    if not (isinstance(texts, dict) and all(map(_stands_for_bytes, texts.values()))):
        raise InvalidInput("its texts are not an object of strings")
    flaw, saved = value.get("flaw"), value.get("saved")
    if not all(each is None or _stands_for_bytes(each) for each in (flaw, saved)):
        raise InvalidInput("its flaw or its saved file is not a string")
    return Additions(texts, flaw, bool(v.FLAG.load(value.get("announces", False))), saved).to_json()


def _lock_holds(listed: Any) -> str | None:
    if not (isinstance(listed, list) and all(isinstance(h, list) and len(h) == 3 for h in listed)):
        raise InvalidInput("it is not a list of a lock, an attempt and an owner for each")
    holds = {v.NAME.load(name): Hold(v.COUNT.load(n), v.TEXT.load(by)) for name, n, by in listed}
    return ScriptRow(0, 0).with_holds(holds).lock_holds


def _stands_for_bytes(text: Any) -> bool:
    return isinstance(text, str) and not re.search("[\ud800-\udc7f\udd00-\udfff]", text)


ADDITIONS = v.Type(_additions, json.loads)

STEP = Kind(
    "step",
    "reliq_steps",
    """message position parent label occurrence name kind state nonce fingerprint runs attempt
       token passed_in process at_most_once started_at finished_at? wake_at? fault? undo?
       undo_message? cut masked stderr? stdout? question? first_done_at? passed_under?
       additions? retried_at? retried_fault?""",
    {
        "label name process passed_under retried_fault": v.TEXT,
        "occurrence": v.COUNT,
        "undo_message": v.ID,
        "kind": v.choice(*get_args(StepKind)),
        "state": v.choice(*get_args(StepState)),
        "passed_in": v.TOKEN,
        "at_most_once cut masked": v.FLAG,
        "undo": v.COMMAND,
        "additions": ADDITIONS,
        "question": v.Type(_question, json.loads),
    },
    key_length=2,
    columns={"undo_message": "undo_id", "cut": "is_cut", "masked": "is_masked"},
    page_rows=200,
)

SCRIPT = Kind(
    "script",
    "reliq_scripts",
    "message seed forgotten_from? undo_from? undo_queue? umask? undo_lock? lock_holds?",
    {
        "seed": v.TOKEN,
        "forgotten_from undo_from": v.ID,
        "undo_queue": v.NAME,
        "undo_lock": v.OPTIONS,
        "lock_holds": v.Type(_lock_holds, json.loads),
    },
)

KINDS = (STEP, SCRIPT)
