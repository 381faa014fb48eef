"""The parameters of a staged statement, which are kept as JSON until the commit."""

import json
from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence

from reliq_store.errors import InvalidInput
from reliq_store.text import storable, to_json

Parameter = str | bytes | int | float | None
_INT64 = range(-(2**63), 2**63)


def encode(parameters: Sequence[Parameter]) -> str:
    for value in parameters:
        if not isinstance(value, Parameter) or (type(value) is int and value not in _INT64):
            raise InvalidInput("a parameter must be text, bytes, a 64-bit integer, a float or None")
        if isinstance(value, str) and storable(value) != value:
            raise InvalidInput("a parameter that is text must be UTF-8 without NUL")
    return to_json([_wrapped(value) if isinstance(value, bytes) else value for value in parameters])


def _wrapped(value: bytes) -> dict[str, str]:
    return {"base64": b2a_base64(value, newline=False).decode()}


def decode(stored: str) -> list[Parameter]:
    return [a2b_base64(v["base64"]) if isinstance(v, dict) else v for v in json.loads(stored)]
