"""The JSON lines in which stream handlers get calls, and they and Python hosts give answers."""

import json
from binascii import a2b_base64, b2a_base64
from json.encoder import encode_basestring_ascii as _string
from typing import Any

from reliq_cli.handlers.call import Call
from reliq_store.model import outcomes
from reliq_store.model.errors import InvalidInput
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.text import check_name, quoted
from reliq_store.model.times import parse_duration

LINE_BYTES = 32 << 20  # room for the largest result, in base64
_DECLARED_DEAD = "its handler declared it dead"


def receipt_of(message: MessageRow) -> str:
    """A policy request is about a message that has none, but its answer must be matched too."""
    return message.receipt if message.token else f"policy-{message.id}-{message.attempts}"


def request(call: Call, receipt: str) -> str:
    """In ASCII, which no reader splits in the wrong place. `json.dumps` would be a third slower."""
    message, uid, headers = call.message, call.message.uid, call.message.headers or "{}"
    if not (headers.isascii() and headers.isprintable()):
        headers = json.dumps(json.loads(headers))
    tx = f',"tx":"tx-{message.tx_id}"' if message.tx_id else ""
    return (
        f'{{"receipt":"{receipt}","id":{message.id},"uid":"{uid}","queue":{_string(message.queue)},'
        f'"attempt":{message.attempts},"ack_id":{_string(message.ack_id or uid)},'
        f'"headers":{headers},{_body(call.body)}{tx}}}\n'
    )


def _body(body: bytes) -> str:
    try:
        return f'"body":{_string(body.decode())}'
    except UnicodeDecodeError:
        return f'"body_base64":"{b2a_base64(body, newline=False).decode()}"'


def parse_line(line: bytes) -> dict[str, Any] | None:
    """None unless it is a JSON object."""
    try:
        fields = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


def outcome_of(answer: dict[str, Any], result_limit: int) -> Outcome:
    """Raises InvalidInput if it is no answer. A key whose value is null counts as absent."""
    name, result = answer.get("outcome"), _result(answer)[-result_limit - 1 :]
    error = _text(answer, "error")
    said = Outcome(outcomes.SUCCEEDED, None, result, error and error.removesuffix(b"\n") + b"\n")
    if name == "ok":
        return said
    try:
        after = None if answer.get("after") is None else parse_duration(answer["after"])
    except InvalidInput as refusal:
        raise InvalidInput(f'in "after", {refusal.cause}') from None
    if name == "snooze":
        if after is None:
            raise InvalidInput('a snooze needs "after", in seconds')
        return said._replace(kind=outcomes.SNOOZED, delay=after)
    if name not in ("fail", "dead"):
        raise InvalidInput(f'"outcome" is {quoted(name)}, and not ok, fail, snooze or dead')
    fault = "nack" if answer.get("fault") is None else check_name(answer["fault"], "fault")
    failure = said._replace(kind=outcomes.FAILED, fault=fault)
    if name == "dead":
        return failure._replace(final=True, reason=_DECLARED_DEAD)
    return failure._replace(delay=after)


def _text(answer: dict[str, Any], key: str) -> bytes:
    value = answer.get(key)
    if not isinstance(value, str | None):
        raise InvalidInput(f'"{key}" must be a string')
    return (value or "").encode(errors="backslashreplace")


def _result(answer: dict[str, Any]) -> bytes:
    if answer.get("result_base64") is None:
        return _text(answer, "result")
    encoded = b"".join(_text(answer, "result_base64").split())  # Many encoders break lines.
    try:
        return a2b_base64(encoded, strict_mode=True)
    except ValueError:
        raise InvalidInput('"result_base64" is not base64') from None
