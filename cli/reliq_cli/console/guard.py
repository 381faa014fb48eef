"""What every request must pass, and every response carries. It wraps all routes, known or not."""

import hashlib
import hmac
import re
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import parse_qsl, quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # Under `no-referrer`, a form's Origin would be null.
    "X-Content-Type-Options": "nosniff",
}
_READS = ("GET", "HEAD")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Guard:
    def __init__(
        self,
        application: ASGIApp,
        token: str,
        names: Iterable[str],
        *,
        is_everywhere: bool,
        read_only: bool,
    ) -> None:
        """`names` are this server's. One that listens everywhere also answers to any address."""
        self._application = application
        self._pass = _digest(token)
        self._names = {name.lower() for name in (*names, *_LOOPBACK)}
        self._is_everywhere = is_everywhere
        self._read_only = read_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) or self._application
        await answer(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if not self._is_own(host):
            return _refusal(403, "This console does not answer to that host name.")
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "This request came from another site.")
        query = parse_qsl(request.scope["query_string"].decode("latin-1"), errors="surrogateescape")
        # A browser shares cookies between ports, and each tunnel has its own.
        cookie = "reliq-console" + "".join(f"-{port}" for port in re.findall(r":([0-9]+)$", host))
        has_cookie = self._admits(request.cookies.get(cookie, ""))
        token = dict(query).get("token") if request.method in _READS else None
        if token and (has_cookie or self._admits(_digest(token))):
            return self._sign_in(request.scope["path"], query, cookie)
        if not has_cookie:
            return _refusal(401, "Open the URL that reliq console printed. It has the token.")
        if self._read_only and request.method not in _READS:
            return _refusal(403, "This console is read-only, so nothing was done. Go back.")
        return None

    def _is_own(self, host: str) -> bool:
        """At any port, as a tunnel may have another. A foreign name is how DNS rebinding shows."""
        found = re.fullmatch(r"(?:\[([^]]+)\]|([^:]+))(?::[0-9]{1,5})?", host.lower())
        name = found[1] or found[2] if found else ""
        return name in self._names or (self._is_everywhere and _is_address(name))

    def _admits(self, digest: str) -> bool:
        return hmac.compare_digest(digest.encode(), self._pass.encode())

    def _sign_in(self, path: str, query: list[tuple[str, str]], cookie: str) -> Response:
        rest = urlencode([pair for pair in query if pair[0] != "token"], errors="surrogateescape")
        here = "/" + quote(path.lstrip("/"))  # With two slashes it would name another host.
        response = RedirectResponse(f"{here}?{rest}" if rest else here, 303)
        # Not `strict`, under which a link from a chat or a mail would arrive without it.
        response.set_cookie(cookie, self._pass, httponly=True, samesite="lax")
        return response


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogateescape")).hexdigest()


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _refusal(status: int, text: str) -> Response:
    return PlainTextResponse(text + "\n", status)
