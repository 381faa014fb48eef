"""Checks on users' text, and safe ways to repeat it."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput, no_such_message

_CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"


def quoted(value: object) -> str:
    """A short, single-line form of a value, for an error message."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def storable(text: str) -> str:
    """Text that every backend accepts: no NUL, and no stray bytes from the command line."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_name(name: object, what: str = "name", most: int = limits.NAME_CHARACTERS) -> str:
    if not isinstance(name, str) or not name:
        raise InvalidInput(f"the {what} must be text, and not empty")
    if len(name) > most:
        raise InvalidInput(f"the {what} is longer than {most} characters")
    if not name.isprintable() and re.search(_CONTROLS, name):
        raise InvalidInput(f"the {what} {quoted(name)} has a character that is not printable")
    return name


def check_queue(name: object) -> str:
    return check_name(name, "queue name")


def check_label(label: object, what: str) -> str:
    """A key, a group or an ack id."""
    if not isinstance(label, str) or not label:
        raise InvalidInput(f"the {what} must be text, and not empty")
    if storable(label) != label:
        raise InvalidInput(f"the {what} {quoted(label)} must be UTF-8 text without NUL")
    if len(label.encode()) > limits.LABEL_BYTES:
        raise InvalidInput(
            f"the {what} is longer than {limits.LABEL_BYTES} bytes", remedy="use a hash"
        )
    return label


def parse_id(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,40}", text):
        raise InvalidInput(f"{quoted(text)} is not a message id, which is a whole number")
    if int(text) > limits.LARGEST_ID:
        raise no_such_message(text)
    return int(text)


def check_note(note: object) -> str | None:
    """An empty one is none, so that a script can pass on a variable that is not set."""
    if not isinstance(note, str | None):
        raise InvalidInput("the note must be text")
    if note and len(note) > limits.NOTE_CHARACTERS:
        raise InvalidInput(f"the note is longer than {limits.NOTE_CHARACTERS:,} characters")
    return storable(note) if note else None


def check_header_text(headers: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(headers, Mapping):
        raise InvalidInput("the headers must be a mapping of names to text")
    for name, value in headers.items():
        check_name(name, "header name")
        if not isinstance(value, str) or storable(value) != value:
            raise InvalidInput(f"the header {quoted(name)} must be UTF-8 text without NUL")
    return dict(headers)


def check_headers(headers: Mapping[str, str]) -> dict[str, str]:
    checked = check_header_text(headers)
    if len(json.dumps(checked, ensure_ascii=False).encode()) > limits.HEADER_BYTES:
        raise InvalidInput("the headers are larger than 64 KiB", remedy="move the data to the body")
    return checked


def is_digits(text: str) -> bool:
    """Whether it is 1 to 20 of the digits 0 to 9."""
    return text.isascii() and text.isdigit() and len(text) <= 20


def parse_integer(value: object, least: int = 0, most: int = 2**31 - 1) -> int:
    number = value
    if isinstance(value, str) and is_digits(value[1:] if value.startswith(("-", "+")) else value):
        number = int(value)
    if type(number) is not int or not least <= number <= most:
        raise InvalidInput(f"{quoted(value)} is not a whole number from {least} to {most}")
    return number


def parse_size(value: object) -> int:
    """Bytes, from a number or text such as `64KiB`, `64K` or `1MB`."""
    size = re.fullmatch(
        r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?(?:([kmg])(ib|b)?|b)?", str(value).lower()
    )
    if not size or isinstance(value, bool):
        raise InvalidInput(f"{quoted(value)} is not a size", remedy="write 4096, 64KiB or 1MiB")
    base = 1000 if size[3] == "b" else 1024
    return int(float(size[1]) * base ** " kmg".index(size[2] or " "))


def format_size(size: int) -> str:
    """In the form that `parse_size` reads."""
    for unit, bits in (("MiB", 20), ("KiB", 10)):
        if size and not size % (1 << bits):
            return f"{size >> bits}{unit}"
    return str(size)


def to_json(value: object) -> str:
    """The stored form. It is ASCII, so that arguments which aren't UTF-8 survive in it."""
    return json.dumps(value, separators=(",", ":"))


def parse_json(document: str | bytes, **hooks: Any) -> Any:
    """JSON from outside. Raises ValueError if it is malformed or nested too deeply."""
    try:
        value = json.loads(document, parse_constant=_refuse_constant, **hooks)
    except RecursionError:
        raise InvalidInput(_TOO_DEEP) from None
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return value
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise InvalidInput(_TOO_DEEP)


_TOO_DEEP = f"the JSON is nested more than {limits.JSON_DEPTH} deep"


def _refuse_constant(name: str) -> None:
    raise InvalidInput(f"{name} is not JSON")


def one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if value not in choices:
            raise InvalidInput(f"{quoted(value)} is not one of {', '.join(choices)}")
        return str(value)

    return parse
