"""Replies and death notices, posted in the commit that finishes their message."""

import json
from collections.abc import Sequence
from itertools import groupby

from reliq_store.messages import history
from reliq_store.messages.drafts import Envelope
from reliq_store.messages.enqueue import enqueue
from reliq_store.model import limits
from reliq_store.model.rows import ACKNOWLEDGED, CUT_MARK, Outcome, Record
from reliq_store.model.states import DEAD
from reliq_store.model.text import to_json
from reliq_store.policy.effective import Policy
from reliq_store.storage.unit_of_work import Change


def post(change: Change, finished: Sequence[tuple[Record, Policy, Outcome]]) -> None:
    for record, policy, outcome in finished:
        died = record.state == DEAD
        targets = [policy.reply_to, policy.dead_to if died else None]
        for queue, _ in groupby(filter(None, targets)):
            body, headers = _fault(change, record) if died else _result(change, record, outcome)
            inherited = record.header_values().items()
            own = {name: value for name, value in inherited if not _is_about_request(name)}
            headers = own | {"reliq-request": str(record.id)} | headers
            envelope = Envelope(queue, headers=to_json(headers), notice=True)
            enqueue(change, envelope, [[(body, None, None, None)]])


def _is_about_request(header: str) -> bool:
    return header.startswith("retry") or header in ("reliq-fault", "reliq-truncated")


def _result(change: Change, record: Record, outcome: Outcome) -> tuple[bytes, dict[str, str]]:
    result = outcome.stdout if outcome.result is None else outcome.result
    truncated = len(result) > limits.BODY_BYTES
    if outcome.kind == ACKNOWLEDGED:
        attempt = history.find_attempt(change, record.id, record.attempts)
        kept = (attempt and attempt.stdout) or b""
        truncated = len(kept) > limits.OUTPUT_BYTES
        result = kept[len(CUT_MARK) :] if truncated else kept
    marks = {"reliq-truncated": "true"} if truncated else {}
    return result[-limits.BODY_BYTES :], {"reliq-status": "ok"} | marks


def _fault(change: Change, record: Record) -> tuple[bytes, dict[str, str]]:
    description = {
        "id": record.id,
        "uid": record.uid,
        "queue": record.queue,
        "fault": record.fault,
        "reason": record.reason,
        "attempts": record.attempts,
        "handler": record.handler,
        "stderr": history.last_stderr(change, record).decode(errors="replace"),
    }
    headers = {"reliq-status": "fault", "reliq-fault": str(record.fault)}
    return json.dumps(description, ensure_ascii=False).encode(), headers
