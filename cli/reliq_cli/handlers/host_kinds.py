"""The kinds of host: how each is started, and how it is spoken to."""

import os
from functools import lru_cache

from reliq_cli.handlers.line_link import PythonLink
from reliq_cli.handlers.links import HTTP_TIMEOUT, HttpLink, Link
from reliq_cli.handlers.shell import shell_argv
from reliq_cli.handlers.stream_link import StreamLink
from reliq_cli.process.spawning import own_argv
from reliq_store.policy.handlers import Handler
from reliq_store.tuples import NamedTuple

_PYTHON_MAIN = os.path.join(os.path.dirname(os.path.abspath(__file__)), "python_main.py")


class HostKind(NamedTuple):
    """Hosts of equal kinds can stand in for each other."""

    argv: tuple[str, ...]
    folder: str | None  # the handler's; None if the host runs only reliq's own code
    link: type[Link]
    in_flight: float = 1  # how many batches one host takes at once
    is_own: bool = True  # It is reliq's program, so a failure to start is no fault of a message's.
    # Such a host times its calls out, cancels one on request, and says when each has begun.
    # With any other, the worker ends a call by stopping the host.
    supervises_calls: bool = False
    default_timeout: float | None = None


_HTTP = HostKind(
    tuple(own_argv("reliq_cli.handlers.http_host")),
    None,
    HttpLink,
    in_flight=float("inf"),
    supervises_calls=True,
    default_timeout=HTTP_TIMEOUT,
)


@lru_cache(maxsize=256)
def kind_for(handler: Handler, in_flight: int, python: str | None) -> HostKind | None:
    """None for a handler that runs as a command."""
    if handler.is_stream:
        argv = shell_argv(handler.command)
        return HostKind(argv, handler.folder, StreamLink, in_flight, is_own=False)
    if handler.is_python:
        host = [python, _PYTHON_MAIN] if python else own_argv("reliq_cli.handlers.python_host")
        return HostKind((*host, handler.spec), handler.folder, PythonLink, in_flight, not python)
    return _HTTP if handler.is_url else None
