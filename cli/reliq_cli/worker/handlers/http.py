"""URL handlers: one POST, bounded in time and in size.

The deadline is an alarm signal, so this runs in the main thread of a process of its own.
"""

import errno
import signal
import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.client import CONTINUE, HTTPException, HTTPResponse, IncompleteRead

import urllib3
from urllib3.connection import HTTPConnection
from urllib3.exceptions import DecodeError, HTTPError, InvalidHeader, LocationValueError

from reliq_cli import __version__
from reliq_cli.worker.handlers.http_secrets import Secrets, UnusableSecret, is_header_value
from reliq_store.model import limits
from reliq_store.model.outcomes import FAILED, SUCCEEDED, Outcome
from reliq_store.model.text import parse_json, quoted
from reliq_store.model.times import format_duration

CUT_MARK = b"\n[reliq: the rest of the response was cut]\n"
ERROR_BYTES = 4096
_LONGEST_ALARM = 10**8  # seconds; macOS refuses more
_FRAMING_HEADERS = ("Content-Length", "Transfer-Encoding")
_SOCKET_FAULTS = {
    errno.ECONNREFUSED: "net:refused",
    errno.EHOSTUNREACH: "net:unreachable",
    errno.ENETUNREACH: "net:unreachable",
    errno.ETIMEDOUT: "timeout",
}


class _FinalResponse(HTTPResponse):
    """http.client passes over a 100, but would take a 102 or a 103 for the answer, and leave the
    real one on the connection for the next message."""

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, CONTINUE if status < 200 else status, reason


HTTPConnection.response_class = _FinalResponse
_pool = urllib3.PoolManager(num_pools=32, retries=False, timeout=None)
_retry_rules = urllib3.Retry(retry_after_max=limits.RETRY_AFTER_SECONDS)


class _Overdue(BaseException):
    """Not an Exception, so that nothing in urllib3 mistakes it for an error of its own."""


def post(
    url: str,
    body: bytes,
    *,
    uid: str,
    content_type: str | None,
    header_templates: Sequence[str],
    secret_variable: str | None,
    timeout: float,
    result_limit: int,
) -> Outcome:
    """Sends the body once. Every way in which that can fail is an outcome, not an exception."""
    if content_type and not is_header_value(content_type):
        problem = f"the Content-Type {quoted(content_type)} must be printable ASCII on one line"
        return _failure("config", problem)._replace(final=True, reason=problem)
    try:
        secrets = Secrets(header_templates, secret_variable)
    except UnusableSecret as error:
        # Not final: the message is sound, and a worker with a mended environment can send it.
        return _failure("config", str(error))
    headers = _headers(body, uid, content_type, secrets)
    refusal = None
    try:
        with _deadline(timeout), _exchange(url, body, headers) as response:
            if 200 <= response.status < 300:
                return Outcome(SUCCEEDED, stdout=_read(response, result_limit, secrets))
            refusal = _refusal(response, secrets)
            return refusal._replace(stderr=refusal.stderr + _read(response, ERROR_BYTES, secrets))
    except _Overdue:
        _pool.clear()
        problem = f"no complete response within {format_duration(timeout)}"
        return refusal or _failure("timeout", problem)
    except (HTTPError, HTTPException, OSError) as error:
        return refusal or _failure(*_diagnose(error))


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


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """Socket timeouts start afresh with every byte, so they would never end a slow drip."""

    def expire(*_: object) -> None:
        raise _Overdue

    previous = signal.signal(signal.SIGALRM, expire)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_ALARM))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@contextmanager
def _exchange(
    url: str, body: bytes, headers: urllib3.HTTPHeaderDict
) -> Iterator[urllib3.BaseHTTPResponse]:
    response = _pool.urlopen(
        "POST", url, body=body, headers=headers, redirect=False, preload_content=False
    )
    try:
        yield response
    finally:
        # A response that was read to its end has already given its connection back. Any other
        # connection is closed, or what is left on it would answer the next message.
        response.close()
        response.release_conn()


def _read(response: urllib3.BaseHTTPResponse, limit: int, secrets: Secrets) -> bytes:
    """The start of the body. The limit applies after decompression, and includes the mark."""
    wanted = limit + secrets.longest + 1
    data = bytearray()
    while len(data) < wanted and (piece := response.read(min(wanted - len(data), 1 << 20))):
        data += piece
    if len(data) <= limit:
        return secrets.hide(bytes(data), limit)
    return (secrets.hide(bytes(data), max(0, limit - len(CUT_MARK))) + CUT_MARK)[:limit]


def _refusal(response: urllib3.BaseHTTPResponse, secrets: Secrets) -> Outcome:
    line = f"HTTP {response.status} {response.reason or ''}".strip()
    if 300 <= response.status < 400 and "Location" in response.headers:
        line += f"; redirects are not followed (to {response.headers['Location']})"
    shown = secrets.hide(" ".join(line.split()).encode(), ERROR_BYTES)
    floor = retry_after(response.headers.get("Retry-After", ""))
    return Outcome(FAILED, f"http:{response.status}", stderr=shown + b"\n", floor=floor)


def _diagnose(error: BaseException) -> tuple[str, str]:
    """The fault and its explanation. It quotes no response, which might repeat a secret."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, socket.gaierror):
            return "net:dns", f"the host's name could not be resolved: {cause.strerror}"
        if isinstance(cause, LocationValueError):
            return "net:dns", "the URL does not name a valid host"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "net:tls", f"the server's certificate is not trusted: {cause.verify_message}"
        if isinstance(cause, ssl.SSLError):
            return "net:tls", f"TLS failed: {cause.reason or cause.strerror}"
        if isinstance(cause, OSError) and cause.errno in _SOCKET_FAULTS:
            return _SOCKET_FAULTS[cause.errno], f"could not reach the server: {cause.strerror}"
        if isinstance(cause, ConnectionError | IncompleteRead):
            return "net:reset", "the connection was closed before the response was complete"
        if isinstance(cause, OSError):
            return "net:error", f"the request failed: {cause.strerror}"
        if isinstance(cause, HTTPException | DecodeError):
            break
        cause = cause.__cause__ or cause.__context__
    return "net:protocol", "the response is not valid HTTP"


def _failure(fault: str, problem: str) -> Outcome:
    return Outcome(FAILED, fault, stderr=f"{problem}\n".encode())
