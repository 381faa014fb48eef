"""Settings and commands as they are shown: with `***` for each part that may be a secret."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from reliq_store.model import secrets
from reliq_store.model.rows import MASKED_NAMES
from reliq_store.model.secrets import HIDDEN, SHORTEST, is_secret_name
from reliq_store.policy.handlers import is_url
from reliq_store.policy.settings import SETTINGS, VARIABLE_REFERENCE

_URL = r"""(?<=\w)://[^\s'"<>]++"""
# What a person would name a part of a path: `hooks`, `v2`, `sendMessage`, `404`.
_WORD = r"(?=.{,19}$)[A-Za-z][a-z]{,14}([A-Z][a-z]{2,})*[0-9]{,2}|[0-9]{,5}|[A-Z]{,5}"
_MOST_SECRET_PARAMETERS = 20  # Each takes a pass over the query, so with more all of it is hidden.
_VALUE = r"""'[^']*+'|"[^"]*+"|[^\s'"&;]++"""
_NAMED_VALUES = (
    rf"(?<![\w-])([\w-]++)(=)({_VALUE})",
    rf"(?<![\w-])(--[\w-]++|-u)( ++)(?!-)({_VALUE})",
    r"""(?:^|(?<=['"]))([\w-]++)(: ++)([^'"\n]++)""",  # a header, as curl takes it
)


class Hiding:
    """Besides what looks like a secret, it knows those of this process's variables and of `env`."""

    def __init__(
        self, env: Mapping[str, str | None] | None = None, *, knows_values: bool = True
    ) -> None:
        self._known = secrets.of_command(env or {}) if knows_values else frozenset()

    def setting(self, option: str, text: str) -> str:
        """One value of a policy option, as users write it."""
        if option == "http_header":
            name, _, value = text.partition(":")
            rest = re.sub(VARIABLE_REFERENCE, "", value).strip().lower()
            return text if rest in ("", "bearer", "basic", "token") else f"{name}: {HIDDEN}"
        if option == "notify":
            return secrets.host_of(text)
        if option == "alternate":
            name, equals, handler = text.partition("=")
            return name + equals + self.handler(handler)
        return self.handler(text) if SETTINGS[option].names_handler else text

    def handler(self, spec: str) -> str:
        if is_url(spec):
            spec = re.sub(r"(?s)([?#]).+", rf"\1{HIDDEN}", spec)
        return self.line(spec)

    def words(self, argv: Sequence[str]) -> list[str]:
        return [self.word(before, word) for before, word in pairwise(["", *argv])]

    def word(self, before: str, word: str) -> str:
        is_value = before.startswith("-") and "=" not in before and not word.startswith("-")
        return HIDDEN if is_value and _is_secret(before, word) else self.line(word)

    def variable(self, name: str, value: str, masked: str = "") -> str:
        """`masked` is the `RELIQ_MASK` that was stored beside it."""
        is_named = name in f"{masked} {os.environ.get(MASKED_NAMES, '')}".split()
        return HIDDEN if value and (is_named or is_secret_name(name)) else self.line(value)

    def line(self, text: str) -> str:
        """A known secret in an unlikely place hides all of it, so `apply` can tell the mark."""
        if len(text) < SHORTEST:
            return text
        if "://" in text:
            text = re.sub(_URL, _in_url, text)
        for pattern in _NAMED_VALUES if re.search(r"=|\s", text) else ():
            text = re.sub(pattern, _named_value, text)
        data = text.encode(errors="surrogateescape")
        return HIDDEN if any(secret in data for secret in self._known) else text


def _in_url(url: re.Match[str]) -> str:
    is_http = url.string[max(0, url.start() - 5) : url.start()].lower().endswith(("http", "https"))
    text = re.sub(r"^(://[^:/?#]*+:)[^/?#$]+@", rf"\1{HIDDEN}@", url[0])
    text = re.sub(f"^{secrets.URL_TOKEN}", f"://{HIDDEN}@", text) if is_http else text
    parts = re.fullmatch(r"(://[^/?#]*)([^?#]*)(.*)", text)
    assert parts
    host, path, query = parts.groups()
    if is_http:
        path = "/".join(HIDDEN if _is_token(part) else part for part in path.split("/"))
    values = {value for value in secrets.in_urls(f"://{query}") if not value.startswith("$")}
    if len(values) > _MOST_SECRET_PARAMETERS:
        return host + path + query[0] + HIDDEN
    for value in sorted(values, key=len, reverse=True):  # One may be the start of another.
        query = query.replace(f"={value}", f"={HIDDEN}")
    return host + path + query


def _is_token(part: str) -> bool:
    is_plain = all(re.fullmatch(_WORD, word) for word in re.split(r"[-_.;)]", part))
    return len(part) >= SHORTEST and not is_plain and not part.startswith(("$", "{"))


def _named_value(found: re.Match[str]) -> str:
    name, between, value = found.groups()
    if _is_secret(name, value.strip("'\"")):
        return name + between + HIDDEN
    # The value may itself be a command line.
    inner = re.sub(found.re, _named_value, value[1:]) if value[0] in "'\"" else value[1:]
    return name + between + value[0] + inner


def _is_secret(name: str, value: str) -> bool:
    if len(value) < SHORTEST or re.fullmatch(r"(?s)(\w+ )?\$[({A-Z_].*", value):
        return False
    if name in ("-u", "--user"):
        return len(value.partition(":")[2]) >= SHORTEST and "://" not in value
    if name.startswith("-"):  # `--password-stdin` takes no password, and reliq's `--key` none.
        name = name.lstrip("-")
        return is_secret_name(name) and is_secret_name("_" + name.rpartition("-")[2])
    return is_secret_name(name)
