"""Replies and death notices, posted in the commit that finishes their message."""

import json
from collections.abc import Sequence
from itertools import groupby

from reliq_store.model import limits
from reliq_store.model.outcomes import ACKNOWLEDGED, Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.secrets import program_in, start_of
from reliq_store.model.states import DEAD
from reliq_store.model.stderr import last_error_line
from reliq_store.model.text import plural, storable, to_json
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.queue import history
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.storage.unit_of_work import UnitOfWork


def post(change: UnitOfWork, finished: Sequence[tuple[MessageRow, Policy, Outcome]]) -> None:
    for message, policy, outcome in finished:
        died = message.state == DEAD
        targets = [policy.reply_to, policy.dead_to if died else None]
        for queue, _ in groupby(filter(None, targets)):
            body, headers = _fault(change, message) if died else _result(change, message, outcome)
            inherited = message.header_values().items()
            own = {name: value for name, value in inherited if not _is_about_request(name)}
            headers = own | {"reliq-request": str(message.id)} | headers
            envelope = Envelope(queue, headers=to_json(headers), is_reply=True)
            enqueue(change, envelope, [[(body, None, None, None)]])


def _is_about_request(header: str) -> bool:
    describes_body = header.lower() in ("content-type", "content-encoding", "content-length")
    is_own = header.startswith("retry") or header in ("reliq-fault", "reliq-truncated")
    return describes_body or is_own


def _result(
    change: UnitOfWork, message: MessageRow, outcome: Outcome
) -> tuple[bytes, dict[str, str]]:
    result = outcome.stdout if outcome.result is None else outcome.result
    truncated = len(result) > limits.BODY_BYTES
    if outcome.kind == ACKNOWLEDGED:
        result, truncated, _ = history.kept_stdout(change, message.id)
    marks = {"reliq-truncated": "true"} if truncated else {}
    return result[-limits.BODY_BYTES :], {"reliq-status": "ok"} | marks


def _fault(change: UnitOfWork, message: MessageRow) -> tuple[bytes, dict[str, str]]:
    """It may be mailed or posted to a chat, so it has no arguments, and no handler's line."""
    command, stderr = message.stored_command(), history.last_stderr(change, message)
    program, handler = program_in(command.argv) if command else None, message.handler
    description = {
        "id": message.id,
        "uid": message.uid,
        "queue": message.queue,
        "fault": message.fault,
        "reason": message.reason,
        "attempts": message.attempts,
        "handler": handler and (handler if handler == OWN_COMMAND.spec else start_of(handler)),
        "stderr": stderr.decode(errors="replace"),
        "command": [program] if program else None,
        "text": _death_text(message, program, stderr),
    }
    headers = {"reliq-status": "fault", "reliq-fault": str(message.fault)}
    # A byte of a command that isn't UTF-8 becomes a JSON escape.
    return json.dumps(description, ensure_ascii=False).encode(errors="backslashreplace"), headers


def _death_text(message: MessageRow, program: str | None, stderr: bytes) -> str:
    named = f" ({storable(program)})" if program else ""
    text = (
        f"Message {message.id} in {message.queue}{named} died with {message.fault} after "
        f"{plural(message.attempts, 'attempt')}: {last_error_line(stderr) or message.reason}"
    )
    return " ".join(text.split())
