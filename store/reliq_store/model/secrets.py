"""What counts as a secret."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from reliq_store.model.rows import MASKED_NAMES

HIDDEN = "***"
_ANNOUNCED = "RELIQ_ANNOUNCED"  # the files in which their guardians keep `::add-mask::` values
# A shorter value, such as a version or a region, would match all over innocent output.
SHORTEST = 6
# Its group is the password. A port and a comma are more likely a row of a table.
URL_PASSWORD = r"""://[^\s:/?#"<>]{0,256}+:(?![0-9]++[,;|])([^\s/?#"<>]{1,512})@"""

# In place of a user's name, as git and Sentry take one: long, and with a digit.
URL_TOKEN = r"://((?=[A-Za-z_-]*+[0-9])[\w-]{16,})@"
# As in `Server=db;Password=VALUE` and `host=db password=VALUE`.
_SETTING = r"""(?<![^;\s])(\w++)=(?!["']?\$)('[^']*+'|"[^"]*+"|[^;\s]++)"""

_ENDS_A_WORD = ("TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY")
_WORDS = {"PASS", "AUTH", "AUTHORIZATION", "CREDENTIAL", "CREDENTIALS", "COOKIE", "WEBHOOK", "JWT"}
_LATER_WORDS = {"KEY", "KEYS", "PWD", "PAT", "PW"}
_SAYS_WHERE = {"FILE", "PATH", "DIR", "SOCK"}


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether the name of a variable, or of a header, suggests that its value is a secret."""
    words = name.upper().replace("-", "_").split("_")
    return words[-1] not in _SAYS_WHERE and (
        not _WORDS.isdisjoint(words)
        or not _LATER_WORDS.isdisjoint(words[1:])
        or any(word.rstrip("0123456789").endswith(_ENDS_A_WORD) for word in words)
    )


def in_urls(text: str) -> list[str]:
    """The passwords of its URLs, and their parameters with names that suggest a secret."""
    if "://" not in text:
        return []
    parameters = re.findall(r"""[?&]([\w-]++)=([^&#\s"']++)""", text)
    named = [value for name, value in parameters if is_secret_name(f"_{name}")]
    return re.findall(URL_PASSWORD, text) + re.findall(f"https?{URL_TOKEN}", text) + named


def _in_connection_string(text: str) -> list[str]:
    return [
        value.strip("'\"")
        for name, value in (re.findall(_SETTING, text) if "=" in text else ())
        if is_secret_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)) or name in ("Pwd", "pwd")
    ]


def of_command(env: Mapping[str, str | None], words: Iterable[str] = ()) -> frozenset[bytes]:
    """Every spelling of the secrets in this process's variables, in `env`, and in the words."""
    names = f"{os.environ.get(MASKED_NAMES, '')} {env.get(MASKED_NAMES) or ''}"
    values = [value for word in words for value in in_urls(word) + _in_connection_string(word)]
    values += _in_variables(env.items(), names)
    return _of_process(tuple(os.environb.items()), names).union(*map(spellings, values))


def of_variables(variables: Mapping[bytes, bytes]) -> frozenset[bytes]:
    """Every spelling of the secrets of another process, which has these."""
    names = os.fsdecode(variables.get(MASKED_NAMES.encode(), b""))
    return _of_process(tuple(variables.items()), names)


def announced() -> frozenset[bytes]:
    """Every spelling of those that the commands around this process have named in their output."""
    values = []
    for path in filter(None, os.environ.get(_ANNOUNCED, "").split(":")):
        with suppress(OSError), open(path, "rb") as file:
            values += os.fsdecode(file.read()).split("\n")
    return frozenset().union(*map(spellings, values))


@lru_cache(maxsize=8)
def _of_process(variables: tuple[tuple[bytes, bytes], ...], names: str) -> frozenset[bytes]:
    decoded = [(os.fsdecode(name), os.fsdecode(value)) for name, value in variables]
    return frozenset().union(*map(spellings, _in_variables(decoded, names)))


def _in_variables(variables: Iterable[tuple[str, str | None]], names: str) -> list[str]:
    values, masked = [], names.split()
    for name, value in variables:
        if value and len(value) >= SHORTEST:
            values += [value] if name in masked or is_secret_name(name) else []
            values += in_urls(value) + _in_connection_string(value)
    return values


@lru_cache(maxsize=1024)
def spellings(value: str) -> frozenset[bytes]:
    """As a program may repeat it: whole or by the line, bare, in JSON, in a URL or in a trace."""
    value = value.strip()
    parts = {value, *map(str.strip, value.splitlines())}
    if value.startswith(("Bearer ", "Basic ", "Token ")):
        parts.add(value.split()[-1])
    found = set()
    for part in parts:
        if len(part) >= SHORTEST:
            plain = part.encode(errors="surrogateescape")
            found.add(plain)
            if not plain.replace(b"-", b"").replace(b"_", b"").isalnum():
                in_json = json.dumps(part)[1:-1].encode()
                in_url = re.sub(rb"[^\w.~-]", lambda byte: b"%%%02X" % ord(byte[0]), plain)
                found |= {in_json, in_json.replace(b"/", b"\\/")}
                found.add(plain.replace(b"'", b"'\\''"))
                found |= {in_url, in_url.replace(b"%2F", b"/")}
    return frozenset(found)


def start_of(handler: str) -> str:
    """A URL's host, or a command's program: a token can be anywhere in the rest."""
    if url := re.fullmatch(r"(?is)(https?://)(?:[^/?#]*@)?([^/?#]*)/?(.*)", handler):
        return url[1] + url[2] + (f"/{HIDDEN}" if url[3] else "")
    program = re.match(r"[\w./:~+-]+(?=\s|$)", handler)
    if program is None:
        return HIDDEN
    return handler if program[0] == handler else f"{program[0]} {HIDDEN}"


def program_in(argv: Sequence[str]) -> str:
    """By mistake, the first word may be a variable for the program, or a whole line of shell."""
    if variable := re.match(r"\w+=", argv[0]):
        return variable[0] + HIDDEN
    return start_of(argv[0]) if len(argv) == 1 and " " in argv[0] else argv[0]


def host_of(destination: str) -> str:
    """All that may be shown of a `--notify` URL. Many services have a token in a host's place."""
    if re.fullmatch(r"env:\w+", destination):
        return destination
    host = r"localhost|[0-9]{1,3}(?:\.[0-9]{1,3}){3}|\[[0-9a-f:]+\]|(?:[a-z0-9-]+\.)+[a-z]{2,12}"
    # Before an @ that comes later, what looks like a host may be a user and a password's start.
    url = re.match(
        rf"(\w+://)(?:(?:[^/?#]*@|(?![^/?#:]*+:[^?]*@))((?:{host})(?::[0-9]+)?)(?=[/?#]|$))?",
        destination,
    )
    if url is None:
        return HIDDEN
    return f"{url[1]}{url[2]}/{HIDDEN}" if url[2] else url[1] + HIDDEN
