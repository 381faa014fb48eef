"""Listening, and serving until a signal comes."""

import gc
import socket
from ipaddress import ip_address
from urllib.parse import quote

import uvicorn

from reliq_cli.console import routes
from reliq_cli.console.guard import Guard
from reliq_cli.console.pages import Site
from reliq_cli.output import streams
from reliq_store import lazy
from reliq_store.model.errors import ReliqError

_IDLE_CONNECTION_SECONDS = 30
_LAST_REQUESTS_SECONDS = 5
# Each page leaves cycles that hold all that it showed. A command collects far less often.
_OBJECTS_BETWEEN_COLLECTIONS = 2000, 2, 2


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = f"can't listen on {host}:{port}: {str(error.strerror).partition(' (')[0]}"
        raise ReliqError(cause, remedy="give --listen another address") from None
    # Connections inherit it. Without it, a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def serve(
    listener: socket.socket,
    name: str,
    token: str,
    location: str | None,
    reliq: str,
    *,
    read_only: bool,
) -> None:
    """`name` is the host as it was given, and `reliq` is how a command for this store begins."""
    address, port = listener.getsockname()[:2]
    is_everywhere = ip_address(address).is_unspecified
    names = {name, address}
    if is_everywhere:
        name = socket.gethostname()
        names.add(name)
    site = Site(location, reliq, read_only=read_only)
    application = routes.application(site)
    guard = Guard(application, token, names, is_everywhere=is_everywhere, read_only=read_only)
    config = uvicorn.Config(
        guard,
        http="h11",
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,  # It would hold the token.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_CONNECTION_SECONDS,
        timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
    )
    lazy.load_ahead()
    site.warm_up()
    gc.freeze()
    gc.set_threshold(*_OBJECTS_BETWEEN_COLLECTIONS)
    host = f"[{name}]" if ":" in name else name
    secret = quote(token, safe="", errors="surrogateescape")
    streams.write_lines([f"http://{host}:{port}/?token={secret}"])
    uvicorn.Server(config).run([listener])
