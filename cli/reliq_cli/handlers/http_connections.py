"""Connections for URL calls: direct or through a proxy, and kept briefly for reuse."""

import base64
import encodings.idna  # noqa: F401 (loaded now, as a later import could lack a descriptor)
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import CONTINUE, HTTPResponse
from typing import Any
from urllib.parse import unquote, unquote_to_bytes
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from urllib3.connection import HTTPConnection, HTTPSConnection, ProxyConfig
from urllib3.exceptions import LocationValueError
from urllib3.util import Url, create_urllib3_context, parse_url

from reliq_cli.handlers.http_secrets import UnusableSecret
from reliq_store.tuples import NamedTuple

# Servers often close an idle connection after 5 seconds, and a NAT may drop one without a word.
IDLE_SECONDS = 4.0
_CONNECT_SECONDS = 5.0  # for an address that is not the host's last
_PORTS = {"http": 80, "https": 443}

Watch = Callable[[int], None]  # is given each socket's descriptor, before anything waits on it


class Route(NamedTuple):
    """Where a connection leads. Calls with equal routes can use the same one."""

    origin: Url
    proxy: Url | None

    @property
    def is_forwarded(self) -> bool:
        """The proxy reads the request itself. With https it only carries a tunnel."""
        return self.proxy is not None and self.origin.scheme == "http"

    def proxy_headers(self) -> dict[str, str]:
        if not self.proxy or not self.proxy.auth:
            return {}
        user, _, password = self.proxy.auth.partition(":")
        token = base64.b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
        return {"Proxy-Authorization": f"Basic {token}"}

    def proxy_secrets(self) -> list[str]:
        if not self.proxy or not self.proxy.auth:
            return []
        password = self.proxy.auth.rpartition(":")[2]
        tokens = [value.split()[-1] for value in self.proxy_headers().values()]
        return [password, unquote(password), *tokens]


def route_to(url: Url, proxy: str | None) -> Route:
    """`proxy` is the queue's option: a URL, or "env"."""
    origin = Url(url.scheme, host=url.host, port=_port(url))
    if proxy != "env":
        return Route(origin, _parse_proxy(proxy, "--proxy") if proxy else None)
    variables = getproxies_environment()
    name = next((name for name in (origin.scheme, "all") if name in variables), None)
    spellings = (origin.netloc, _host(origin))
    if name is None or any(proxy_bypass_environment(each, variables) for each in spellings):
        return Route(origin, None)
    return Route(origin, _parse_proxy(variables[name], f"${name}_proxy"))


def _parse_proxy(text: str, source: str) -> Url:
    try:
        url = parse_url(text if "://" in text else f"http://{text}")
    except LocationValueError:
        url = Url()
    if url.scheme not in _PORTS or not url.host:
        raise UnusableSecret(f"{source} must be an http:// or https:// URL")
    return url


def _host(url: Url) -> str:
    return (url.host or "").strip("[]")


def _port(url: Url) -> int:
    return url.port or _PORTS[str(url.scheme)]


class _FinalResponse(HTTPResponse):
    """http.client passes over a 100, but would take a 102 or a 103 for the answer, and leave the
    real one on the connection for the next message."""

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, CONTINUE if status < 200 else status, reason


class _Plain(HTTPConnection):
    """Takes a socket that is already connected."""

    response_class = _FinalResponse
    connected: socket.socket

    def _new_conn(self) -> socket.socket:
        return self.connected


class _Secure(_Plain, HTTPSConnection):
    pass


class Connections:
    """Safe to share between threads."""

    def __init__(self) -> None:
        # One for all connections: each copy of the authorities takes about a megabyte.
        self.tls = create_urllib3_context()
        self.tls.load_default_certs()
        self._lock = threading.Lock()
        self._idle: dict[Route, list[tuple[float, HTTPConnection]]] = {}  # the oldest first

    @property
    def has_idle(self) -> bool:
        return bool(self._idle)

    def open(self, route: Route, deadline: float, watch: Watch) -> HTTPConnection:
        peer = route.proxy or route.origin
        host, port = _host(peer), _port(peer)
        if "https" in (route.origin.scheme, peer.scheme):
            config = route.proxy and ProxyConfig(self.tls, False, None, None)
            connection: _Plain = _Secure(
                host,
                port,
                timeout=None,
                ssl_context=self.tls,
                proxy=route.proxy,
                proxy_config=config,
            )
        else:
            connection = _Plain(host, port, timeout=None)
        if route.proxy and not route.is_forwarded:
            origin, headers = route.origin, route.proxy_headers()
            connection.set_tunnel(_host(origin), origin.port, headers, str(peer.scheme))
        connection.connected = _connect(host, port, deadline, watch)
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        return connection

    def reuse(self, route: Route) -> HTTPConnection | None:
        self.close_stale()
        with self._lock:
            while self._idle.get(route):
                _, connection = self._idle[route].pop()
                if connection.is_connected:
                    return connection
                connection.close()
        return None

    def keep(self, route: Route, connection: HTTPConnection) -> None:
        with self._lock:
            self._idle.setdefault(route, []).append((time.monotonic(), connection))

    def close_stale(self, seconds: float = IDLE_SECONDS) -> None:
        with self._lock:
            cutoff = time.monotonic() - seconds
            for route, idle in list(self._idle.items()):
                while idle and idle[0][0] <= cutoff:
                    idle.pop(0)[1].close()
                if not idle:
                    del self._idle[route]


def _connect(host: str, port: int, deadline: float, watch: Watch) -> socket.socket:
    """Tries each of the host's addresses, leaving time for those that follow."""
    try:
        addresses = socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM)
    except UnicodeError:
        raise LocationValueError(host) from None
    for position, (family, _, _, _, address) in enumerate(addresses[:-1]):
        share = (deadline - time.monotonic()) / (len(addresses) - position)
        with suppress(OSError):
            return _connect_to(family, address, min(max(share, 0.001), _CONNECT_SECONDS), watch)
    family, _, _, _, address = addresses[-1]
    return _connect_to(family, address, None, watch)


def _connect_to(
    family: int, address: tuple[Any, ...], timeout: float | None, watch: Watch
) -> socket.socket:
    connecting = socket.socket(family, socket.SOCK_STREAM)
    try:
        watch(connecting.fileno())
        connecting.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connecting.settimeout(timeout)
        connecting.connect(address)
        connecting.settimeout(None)
    except BaseException:
        connecting.close()
        raise
    return connecting
