"""How each type of column is written in an export, and checked when it is read back."""

import base64
import json
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from reliq_store.model.dates import format_time, parse_time
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import CALLER_ROUTE, StoredCommand
from reliq_store.model.text import (
    check_header_text,
    check_label,
    check_name,
    one_of,
    quoted,
    storable,
    to_json,
)
from reliq_store.model.times import SECOND, micros, parse_duration
from reliq_store.policy.settings import FOREVER, SETTINGS
from reliq_store.tuples import NamedTuple

# The largest integer that every reader of JSON keeps exact.
LARGEST = 2**53 - 1

_LONGEST_TEXT_BYTES = 1 << 20
_BINARY = re.compile(b"[\x00-\x08\x0b\x0c\x0e-\x1a]")


class Type(NamedTuple):
    """Neither function is given None."""

    load: Callable[[Any], Any]
    dump: Callable[[Any], Any] | None = None  # None: as it is stored


def _require(holds: object, value: object, what: str) -> None:
    if not holds:
        raise InvalidInput(f"{quoted(value)} is not {what}")


def whole(least: int, most: int = LARGEST) -> Type:
    def load(value: Any) -> Any:
        if type(value) is not int or not least <= value <= most:
            raise InvalidInput(f"{quoted(value)} is not a whole number from {least} to {most}")
        return value

    return Type(load)


def choice(*choices: str) -> Type:
    return Type(one_of(*choices))


def _flag(value: Any) -> int:
    _require(isinstance(value, bool), value, "true or false")
    return int(value)


def _number(value: Any) -> float:
    is_number = type(value) in (int, float) and abs(value) <= sys.float_info.max
    _require(is_number, value, "a number")
    return float(value)


def _text(value: Any) -> Any:
    _require(isinstance(value, str) and storable(value) == value, value, "UTF-8 text without NUL")
    return value


def _time(value: Any) -> int:
    _require(isinstance(value, str) and value.endswith("Z"), value, "an RFC 3339 time in UTC")
    return _parse_time(value)


# Neighbouring records mostly have the same times.
_parse_time = lru_cache(maxsize=256)(parse_time)


def _token(value: Any) -> int:
    is_token = isinstance(value, str) and re.fullmatch("[0-7][0-9a-f]{15}", value)
    _require(is_token, value, "16 hexadecimal digits, the first below 8")
    return int(value, 16)


def _settings(value: Any) -> str:
    _require(isinstance(value, dict), value, "an object")
    return _checked_settings(to_json(value))


@lru_cache(maxsize=256)
def _checked_settings(stored: str) -> str:
    for name, value in json.loads(stored).items():
        _require(name in SETTINGS, name, "a policy option")
        setting = SETTINGS[name]
        _require(isinstance(value, list) or not setting.repeatable, value, f"a list, for {name}")
        for item in value if setting.repeatable else [value]:
            if setting.names_handler:
                _require(_are_words(item) and len(item) == 2, item, "a handler and its folder")
                item = item[0]
            parsed = setting.parse("forever" if item == FOREVER else item)
            _require(parsed == item, item, f"in the stored form of {name}")
    return stored


def _are_words(value: Any) -> bool:
    """Text that can be given to a process. It may hold bytes that aren't UTF-8."""
    return isinstance(value, list) and all(
        isinstance(word, str) and not re.search("[\0\ud800-\udc7f\udd00-\udfff]", word)
        for word in value
    )


def _headers(value: Any) -> str:
    _require(isinstance(value, dict), value, "an object")
    # Of any size, as a reply adds its own to the most that its request may have.
    return to_json(check_header_text(value))


def _command(value: Any) -> str:
    fields = StoredCommand._fields[:6]
    is_command = isinstance(value, dict) and {*fields} <= {*value} <= {*StoredCommand._fields}
    _require(is_command, value, f"an object with {', '.join(fields)}")
    argv, folder, env, env_file, host, task, *saved = StoredCommand(**value)
    _require(argv and _are_words(argv), argv, "a list of arguments")
    _require(isinstance(env, dict) and _are_words([*env, *env.values()]), "env", "an environment")
    _require(_are_words([folder]), folder, "a folder")
    _require(env_file is None or _are_words([env_file]), env_file, "a path")
    _require(all(name is None or _are_words([name]) for name in saved), saved, "paths")
    if host is not None:
        _text(host)
    if task is not None:
        _require(_are_words(task) and len(task) == 2, task, "a task's id and version")
        check_name(task[0], "task id")
    return to_json(value)


def _is_fact(name: str, fact: Any) -> bool:
    match name, fact:
        case ("stdin", [int(), bool(), str()]) | ("script", [str(), str()]) | ("number", int()):
            return True
        case "files", list():
            return all(type(f) is list and list(map(type, f)) == [str, int, int] for f in fact)
        case "columns", list():
            return all(isinstance(each, str) for each in fact)
        case "env" | "inputs", dict():
            return all(isinstance(each, str) for each in fact.values())
    return name in ("arguments", "host", "folder", "subfolder") and isinstance(fact, str)


def _fingerprint(value: Any) -> str:
    is_whole = isinstance(value, dict) and all(_is_fact(*each) for each in value.items())
    _require(is_whole, value, "a fingerprint")
    return to_json(value)


def _argv(value: Any) -> str:
    _require(_are_words(value), value, "a list of arguments")
    return to_json(value)


def _dump_bytes(data: bytes) -> str | dict[str, str]:
    # Escapes can make text six times as long, so base64 also bounds the length of a line.
    if len(data) <= _LONGEST_TEXT_BYTES and not _BINARY.search(data):
        try:
            return data.decode()
        except UnicodeDecodeError:
            pass
    return {"base64": base64.b64encode(data).decode()}


def _load_bytes(value: Any) -> bytes:
    try:
        if isinstance(value, str):
            return value.encode()
        if isinstance(value, dict) and list(value) == ["base64"]:
            return base64.b64decode(value["base64"], validate=True)
    except (ValueError, TypeError):
        pass
    raise InvalidInput('it is neither text nor {"base64": "..."}')


ID = whole(1)
COUNT = whole(0)
FLAG = Type(_flag, bool)
NUMBER = Type(_number)
TEXT = Type(_text)
NAME = Type(check_name)
NAME_OR_EMPTY = Type(lambda value: value if value == "" else check_name(value))
LABEL = Type(lambda value: check_label(value, "value"))
TIME = Type(_time, lru_cache(maxsize=256)(format_time))
SECONDS = Type(lambda value: micros(parse_duration(value)), lambda span: span / SECOND)
TOKEN = Type(_token, "{:016x}".format)
BYTES = Type(_load_bytes, _dump_bytes)
OPTIONS = Type(_settings, json.loads)
HEADERS = Type(_headers, json.loads)
COMMAND = Type(_command, json.loads)
FINGERPRINT = Type(_fingerprint, json.loads)
ARGV = Type(_argv, json.loads)
UMASK = whole(0, 0o777)
PRIORITY = whole(-(2**31), 2**31 - 1)
FOREGROUND = Type(
    lambda value: CALLER_ROUTE if _flag(value) else None,
    lambda route: route == CALLER_ROUTE or None,
)
