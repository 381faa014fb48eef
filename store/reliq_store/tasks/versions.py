"""Versions: numbers joined by dots or commas, of any length."""

import re

from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted


def parse_version(value: object) -> str:
    """The version as it is recorded: as it was given, with dots."""
    if not isinstance(value, str | int) or not re.fullmatch(r"[0-9]+([.,][0-9]+)*", str(value)):
        raise InvalidInput(
            f"{quoted(value)} is not a version",
            remedy="write numbers joined by dots, such as 1 or 1.2.10",
        )
    return str(value).replace(",", ".")


def rank(version: str) -> list[tuple[int, str]]:
    """A sort key. Digits are compared as text, as `int` refuses very long numbers."""
    numbers = [number.lstrip("0") for number in version.split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    return [(len(number), number) for number in numbers]


def covers(recorded: str | None, wanted: str) -> bool:
    return recorded is not None and rank(recorded) >= rank(wanted)
