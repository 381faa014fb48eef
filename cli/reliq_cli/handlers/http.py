"""One URL call: a POST, bounded in time and in size."""

import errno
import os
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from http.client import HTTPException, IncompleteRead

import urllib3
from urllib3.connection import HTTPConnection
from urllib3.exceptions import DecodeError, InvalidHeader, LocationValueError
from urllib3.util import parse_url

from reliq_cli import __version__
from reliq_cli.handlers.http_connections import Connections, route_to
from reliq_cli.handlers.http_secrets import Secrets, UnusableSecret, is_header_value
from reliq_cli.process import shortage
from reliq_store.model import limits
from reliq_store.model.outcomes import (
    FAILED,
    INTERRUPTED,
    RESPONSE_CUT_MARK,
    SUCCEEDED,
    UNSTARTED,
    Outcome,
)
from reliq_store.model.text import parse_json, quoted
from reliq_store.model.times import format_duration
from reliq_store.tuples import NamedTuple

ERROR_BYTES = 4096
_FRAMING_HEADERS = ("Content-Length", "Transfer-Encoding")
_SOCKET_FAULTS = {
    errno.ECONNREFUSED: "net:refused",
    errno.EHOSTUNREACH: "net:unreachable",
    errno.ENETUNREACH: "net:unreachable",
    errno.ETIMEDOUT: "timeout",
}
# OpenSSL's codes for the checks that Python 3.13 turned on (X509_V_FLAG_X509_STRICT).
_STRICT_CHECKS = range(78, 94)
_STRICT_REMEDY = (
    "Python 3.13 and later apply RFC 5280 strictly, so reissue the certificates: an authority needs"
    " critical basicConstraints and keyUsage=keyCertSign, and all need key identifiers"
)
_retry_rules = urllib3.Retry(retry_after_max=limits.RETRY_AFTER_SECONDS)


class Request(NamedTuple):
    url: str
    body: bytes
    timeout: float
    result_limit: int
    uid: str
    content_type: str | None = None
    header_templates: Sequence[str] = ()
    secret_variable: str | None = None
    proxy: str | None = None
    may_repeat: bool = True
    method: str = "POST"


class _Aborted(Exception):
    pass


class Exchange:
    """One thread runs it, and another may end it early, with `expire` or `cancel`.

    A socket's own timeout starts afresh with every byte, so it would never end a slow drip.
    Instead, the other thread shuts the socket down.
    """

    def __init__(
        self, request: Request, connections: Connections, before_sending: Callable[[], None]
    ) -> None:
        self._request, self._connections = request, connections
        self._before_sending = before_sending
        self.deadline = time.monotonic() + request.timeout
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._has_run = self._is_sent = self._is_aborted = False
        self._peer = "server"
        self._refusal: Outcome | None = None

    def run(self) -> Outcome:
        """Sends the body once. Every way in which that can fail is an outcome."""
        self._has_run = True
        try:
            return self._post()
        except UnusableSecret as error:
            # Not final: a worker with a corrected environment can send the message.
            return _failure("config", str(error))
        except Exception as error:
            if not self._is_sent and (lack := shortage.behind(error) or shortage.of_descriptors()):
                return shortage.outcome(lack)
            return self._refusal or _failure(*_diagnose(error, self._peer))
        finally:
            self._unwatch()

    def expire(self) -> Outcome:
        self._abort()
        if not self._has_run:
            return shortage.outcome(shortage.THREADS)
        problem = f"no complete response within {format_duration(self._request.timeout)}"
        return self._refusal or _failure("timeout", problem)

    def cancel(self) -> Outcome:
        self._abort()
        return Outcome(INTERRUPTED if self._is_sent else UNSTARTED)

    def _post(self) -> Outcome:
        request = self._request
        if request.content_type and not is_header_value(request.content_type):
            shown = quoted(request.content_type)
            problem = f"the Content-Type {shown} must be printable ASCII on one line"
            return _failure("config", problem)._replace(final=True, reason=problem)
        url = parse_url(request.url)
        route = route_to(url, request.proxy)
        self._peer = "proxy" if route.proxy else "server"
        secrets = Secrets(request.header_templates, request.secret_variable, route.proxy_secrets())
        headers = _headers(request.body, request.uid, request.content_type, secrets)
        target = url.request_uri
        if route.is_forwarded:
            target = f"http://{url.netloc}{target}"
            headers.update(route.proxy_headers())
        # An idle connection may have been dropped unnoticed, which only a retry can make up for.
        idle = self._connections.reuse(route) if request.may_repeat else None
        connection = idle or self._connections.open(route, self.deadline, self._watch)
        is_clean = False
        try:
            if idle:
                self._watch(connection.sock.fileno())
            with closing(self._send(connection, target, headers)) as response:
                outcome = self._receive(response, secrets)
                # Anything left unread on the connection would answer the next message.
                is_clean = response.isclosed() and not connection.is_closed
            return outcome
        finally:
            self._unwatch()
            if is_clean and request.may_repeat and not self._is_aborted:
                self._connections.keep(route, connection)
            else:
                connection.close()

    def _send(
        self, connection: HTTPConnection, target: str, headers: urllib3.HTTPHeaderDict
    ) -> urllib3.HTTPResponse:
        with self._lock:
            if self._is_aborted:
                raise _Aborted
            self._is_sent = True
        self._before_sending()
        # A server may answer and close without reading the whole body.
        with suppress(BrokenPipeError, ConnectionResetError):
            method, body = self._request.method, self._request.body
            connection.request(method, target, body, headers, preload_content=False)
        return connection.getresponse()

    def _receive(self, response: urllib3.HTTPResponse, secrets: Secrets) -> Outcome:
        if 200 <= response.status < 300:
            return Outcome(SUCCEEDED, stdout=_read(response, self._request.result_limit, secrets))
        refusal = self._refusal = _refusal(response, secrets)
        return refusal._replace(stderr=refusal.stderr + _read(response, ERROR_BYTES, secrets))

    def _watch(self, descriptor: int) -> None:
        """Keeps a duplicate, as the original's number may be closed and reused at any moment."""
        self._unwatch()
        with self._lock:
            if self._is_aborted:
                raise _Aborted
            self._socket = socket.socket(fileno=os.dup(descriptor))

    def _unwatch(self) -> None:
        with self._lock:
            if self._socket:
                self._socket.close()
                self._socket = None

    def _abort(self) -> None:
        with self._lock, suppress(OSError):
            self._is_aborted = True
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)


def retry_after(header: str) -> float:
    """The seconds that a Retry-After header asks for, up to the cap. Junk asks for none."""
    with suppress(InvalidHeader, ValueError, OverflowError):
        return _retry_rules.parse_retry_after(header)
    return 0


def _headers(
    body: bytes, uid: str, content_type: str | None, secrets: Secrets
) -> urllib3.HTTPHeaderDict:
    headers = urllib3.HTTPHeaderDict(secrets.headers)
    for name in _FRAMING_HEADERS:
        headers.discard(name)
    headers.setdefault("User-Agent", f"reliq/{__version__}")
    headers["Content-Type"] = content_type or headers.get("Content-Type") or _type_of(body)
    headers["webhook-id"] = uid
    headers["webhook-timestamp"] = timestamp = str(int(time.time()))
    if signatures := secrets.sign(uid, timestamp, body):
        headers["webhook-signature"] = signatures
    return headers


def _type_of(body: bytes) -> str:
    try:
        parse_json(body.decode(), parse_int=str)  # int() refuses thousands of digits; JSON doesn't
    except ValueError:
        return "application/octet-stream"
    return "application/json"


def _read(response: urllib3.BaseHTTPResponse, limit: int, secrets: Secrets) -> bytes:
    """The start of the body. The limit applies after decompression, and includes the mark."""
    wanted = limit + 1
    data = bytearray()
    while len(data) < wanted and (piece := response.read(min(wanted - len(data), 1 << 20))):
        data += piece
    if len(data) <= limit:
        return secrets.hide(bytes(data), limit)
    room = max(0, limit - len(RESPONSE_CUT_MARK))
    return (secrets.hide(bytes(data), room) + RESPONSE_CUT_MARK)[:limit]


def _refusal(response: urllib3.BaseHTTPResponse, secrets: Secrets) -> Outcome:
    line = f"HTTP {response.status} {response.reason or ''}".strip()
    if 300 <= response.status < 400 and "Location" in response.headers:
        line += f"; redirects are not followed (to {response.headers['Location']})"
    shown = secrets.hide(" ".join(line.split()).encode(), ERROR_BYTES)
    floor = retry_after(response.headers.get("Retry-After", ""))
    return Outcome(FAILED, f"http:{response.status}", stderr=shown + b"\n", floor=floor)


def _diagnose(error: BaseException, peer: str) -> tuple[str, str]:
    """The fault and its explanation. It quotes no response, which might repeat a secret."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, socket.gaierror):
            return "net:dns", f"the host's name could not be resolved: {cause.strerror}"
        if isinstance(cause, LocationValueError):
            return "net:dns", "the URL does not name a valid host"
        if isinstance(cause, ssl.SSLCertVerificationError):
            problem = f"the server's certificate is not trusted: {cause.verify_message}"
            is_strict = cause.verify_code in _STRICT_CHECKS
            return "net:tls", f"{problem}; {_STRICT_REMEDY}" if is_strict else problem
        if isinstance(cause, ssl.SSLError):
            return "net:tls", f"TLS failed: {cause.reason or cause.strerror}"
        if isinstance(cause, OSError) and cause.errno in _SOCKET_FAULTS:
            return _SOCKET_FAULTS[cause.errno], f"could not reach the {peer}: {cause.strerror}"
        if isinstance(cause, ConnectionError | IncompleteRead):
            return "net:reset", "the connection was closed before the response was complete"
        if refused := re.match(r"Tunnel connection failed: (\d+)", str(cause)):
            return "net:proxy", f"the proxy refused to connect, with HTTP {refused[1]}"
        if isinstance(cause, MemoryError):
            return "net:error", "the worker ran out of memory after it sent the request"
        if isinstance(cause, OSError):
            return "net:error", f"the request failed: {cause.strerror}"
        if isinstance(cause, HTTPException | DecodeError):
            break
        cause = cause.__cause__ or cause.__context__
    return "net:protocol", "the response is not valid HTTP"


def _failure(fault: str, problem: str) -> Outcome:
    return Outcome(FAILED, fault, stderr=f"{problem}\n".encode())
