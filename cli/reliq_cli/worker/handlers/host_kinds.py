"""The kinds of host: how each is started, and what it is sent for a call."""

from collections.abc import Callable
from typing import Any, NamedTuple

from reliq_cli.process.spawning import own_argv
from reliq_cli.worker.handlers.call import Call
from reliq_store.policy.handlers import Handler

_HTTP_TIMEOUT = 30.0


class HostKind(NamedTuple):
    """Hosts of equal kinds can stand in for each other."""

    argv: tuple[str, ...]
    folder: str | None  # the handler's; None if the host runs only reliq's own code
    encode: Callable[[Call], Any]
    in_flight: float = 1  # how many batches one host takes at once
    # Such a host times its calls out, cancels one on request, and says when each has begun.
    # With any other, the worker ends a call by stopping the host.
    supervises_calls: bool = False
    default_timeout: float | None = None


def kind_for(handler: Handler) -> HostKind | None:
    """None for a handler that runs as a command."""
    if handler.is_python:
        argv = own_argv("reliq_cli.worker.handlers.python_host", handler.spec)
        return HostKind(tuple(argv), handler.folder, _python_request)
    return _HTTP if handler.is_url else None


def _python_request(call: Call) -> tuple[Any, ...]:
    message, uid = call.message, call.message.uid
    fields = (
        message.id,
        uid,
        message.queue,
        call.body,
        message.header_values(),
        message.attempts,
        message.token and message.receipt,
        message.ack_id or uid,
        message.tx_id and f"tx-{message.tx_id}",
    )
    return fields, call.result_limit


def _http_request(call: Call) -> tuple[Any, ...]:
    assert call.http
    timeout = call.timeout or _HTTP_TIMEOUT
    return call.handler.spec, call.body, timeout, call.result_limit, *call.http


_HTTP = HostKind(
    tuple(own_argv("reliq_cli.worker.handlers.http_host")),
    None,
    _http_request,
    in_flight=float("inf"),
    supervises_calls=True,
    default_timeout=_HTTP_TIMEOUT,
)
