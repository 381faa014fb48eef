"""How handlers are named."""

import re

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted, storable
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from urllib import parse

STREAM = "stream:"


class Handler(NamedTuple):
    spec: str
    folder: str  # where it was named, and so where it runs

    @property
    def is_url(self) -> bool:
        return is_url(self.spec)

    @property
    def is_python(self) -> bool:
        return self.spec.startswith("python:")

    @property
    def is_stream(self) -> bool:
        return self.spec.startswith(STREAM)

    @property
    def is_command(self) -> bool:
        """Whether each message gets a process of its own."""
        return not (self.is_url or self.is_python or self.is_stream)

    @property
    def is_long_lived(self) -> bool:
        """Whether one process of it takes message after message."""
        return self.is_python or self.is_stream

    @property
    def command(self) -> str:
        """That of a shell or stream handler."""
        return self.spec.removeprefix(STREAM).strip()


# Stands for each message's own command, where a queue's handler would stand.
OWN_COMMAND = Handler("(stored command)", "")
# That of the queue of notices: reliq's own program, which sends one.
NOTIFIER = Handler("(notifier)", "/")


def is_url(spec: str) -> bool:
    return spec[:8].lower().startswith(("http://", "https://"))


def check_handler(spec: object) -> str:
    if not isinstance(spec, str) or not spec.strip() or storable(spec) != spec:
        raise InvalidInput(
            f"{quoted(spec)} is not a handler",
            remedy="give a command, a URL, python:module:function or stream:COMMAND",
        )
    if is_url(spec):
        check_url(spec, "use --http-header 'Authorization: ${VAR}'")
    elif spec.startswith("python:") and not re.fullmatch(r"python:\w[\w.]*:\w[\w.]*", spec):
        raise InvalidInput(f"{quoted(spec)} is not of the form python:module:function")
    elif spec.strip() == STREAM:
        raise InvalidInput(f"{quoted(spec)} names no command", remedy="write stream:COMMAND")
    return spec


def check_python(path: object) -> str:
    if not isinstance(path, str) or not path.strip() or not path.isprintable():
        raise InvalidInput(f"{quoted(path)} is not a path", remedy="give one like .venv/bin/python")
    return path


def check_url(url: str, for_secrets: str) -> str:
    """`for_secrets` is the remedy for a URL with a user or password."""
    try:
        parts = parse.urlsplit(url)
        valid = parts.hostname and parts.port != 0 and url.isprintable() and " " not in url
    except ValueError:
        valid = False
    if re.match(r"\w+://[^/?#]*@", url):
        cause = "the URL would be stored, so it can't hold a user or password"
        raise InvalidInput(cause, remedy=for_secrets)
    if not valid:
        raise InvalidInput(f"{quoted(url)} is not a valid URL")
    return url


def check_proxy(value: object) -> str:
    # The value is not repeated, as it may hold a password.
    if value == "env":
        return "env"
    if not isinstance(value, str) or not is_url(value):
        raise InvalidInput("it is not a proxy", remedy="write http://HOST:PORT, or env")
    for_secrets = "use --proxy env, and set HTTPS_PROXY or HTTP_PROXY for the worker"
    if "@" in value:
        cause = "a proxy's URL would be stored, so it can't hold a user or password"
        raise InvalidInput(cause, remedy=for_secrets)
    return check_url(value, for_secrets)
