"""The records of an older export, as today's. It does for them what the SQL does for a store."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

Record = dict[str, Any]

_RENAMED = {"notice": "reply", "line": "group_id", "question": "policy_request"}
_ORPHAN_IMPLICIT_MAPS = """
    UPDATE reliq_maps SET script_id = 0, step = 0, succeeded_at = NULL
    WHERE succeeded_at = 1 OR queue IN (
        SELECT 'map/' || printf('%016x', nonce) || '-' || message_id || '-' || occurrence
        FROM reliq_steps WHERE state = 'superseded')"""
_CUT_MARK = "[reliq: earlier output was cut]\n"


def upgraded(record: Record, version: int) -> Iterable[Record]:
    return _to_version_3(record) if version < 3 else [record]


def statements_after(version: int) -> list[str]:
    """For what one record alone can't tell. They run on SQLite, once all are loaded."""
    return [_ORPHAN_IMPLICIT_MAPS] if version < 3 else []


def _to_version_3(record: Record) -> Iterator[Record]:
    """Of version 1 or 2. It checks nothing, as every record that it gives is checked."""
    match record:
        case {"type": "queue", "owned_settings": _}:
            record["settings"] = record.pop("owned_settings")
        case {"type": "message"}:
            record = {_RENAMED.get(name, name): value for name, value in record.items()}
            undo = re.fullmatch("the undos of message ([0-9]{1,15})", str(record.get("group")))
            if undo and "command" in record:
                record["undo_of"] = int(undo[1])
        case {"type": "step"}:
            record["masked"] = False
            record["fingerprint"] = {"arguments": record.pop("arguments", None)}
            if record.get("kind") in ("retry", "map"):
                record |= {"kind": "step", "state": "superseded"}
        case {"type": "attempt"}:
            record["masked"] = False
            for stream in ("stdout", "stderr"):
                if str(record.get(stream)).startswith(_CUT_MARK):
                    record.setdefault(f"{stream}_size", len(_CUT_MARK) + (64 << 10))
        case {"type": "caller", "token": token}:
            process = {name: record.pop(name, None) for name in ("actor", "pid", "pid_space")}
            yield _holder(record.pop("token"), record.pop("expires_at", None)) | process
            record |= {"type": "call", "holder": token, "ending": False}
        case {"type": "schedule", "name": name, "runs": _}:
            if runs := record.pop("runs"):
                yield {"type": "job", "name": name, "last_number": runs, "told": False}
        case {"type": "schedule-run", "schedule": _, "scheduled_at": tick}:
            record |= {"type": "job-run", "job": record.pop("schedule"), "at": tick}
            record |= {"attempts": 0, "failures": 0, "unusual": False}
            if record.get("outcome") == "failed" and "detail" in record:
                record["fault"] = record.pop("detail")
        case {"type": "wakeup", "parent": message_id}:
            for kind in ("children", "undos", "steps"):
                yield {"type": "chore", "kind": kind, "message": message_id}
            return
        case {"type": "transaction", "owner": token, "timeout": _}:
            record["holder"], expires_at = record.pop("owner"), record.pop("expires_at", None)
            if "finished_at" not in record:
                yield _holder(token, expires_at) | {"actor": record.get("actor")}
        case {"type": "transaction", "owner": _}:
            record["claim"] = record.pop("owner")
        case {"type": "task", "token": token}:
            record["holder"] = record.pop("token")
            yield _holder(token, record.pop("lease_until", None))
    yield record


def _holder(token: object, expires_at: object) -> Record:
    unknown = {"actor": "", "host": "", "pid": 0, "pid_space": ""}
    return {"type": "holder", "token": token, "expires_at": expires_at, **unknown}
