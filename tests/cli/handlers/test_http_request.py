"""One POST, against a real server."""

import base64
import gzip
import json
import os
import socket
import ssl
import threading
import time
import tracemalloc
from email.utils import formatdate
from urllib.parse import quote

import pytest
import trustme
from cryptography import x509
from hypothesis import example, given, settings
from hypothesis import strategies as st
from standardwebhooks import Webhook

from reliq_cli.handlers import http, http_connections
from reliq_cli.handlers.http_connections import Connections
from reliq_cli.handlers.http_secrets import Secrets
from reliq_store.model.outcomes import FAILED, SUCCEEDED
from support.server import SLOW_BODY, SLOW_HEADERS, Reply, Server, endless, raw, tunnel

KEY = "whsec_" + base64.b64encode(bytes(range(200, 232))).decode()
OLD_KEY = "whsec_" + base64.b64encode(b"o" * 25).decode().rstrip("=")
TOKEN = 'tok/en+"4711"'
BEARER = ["Authorization: ${AUTH}"]


CONNECTIONS = Connections()


@pytest.fixture
def server():
    with Server().start() as started:
        yield started
    CONNECTIONS.close_stale(0)


def post(url, body=b"{}", connections=CONNECTIONS, **options):
    """Runs the call in a thread and times it, as the host does."""
    usual = {"uid": "u-1", "timeout": 60, "result_limit": 1000}
    request = http.Request(url, body, **usual | options)
    exchange, outcomes = http.Exchange(request, connections, lambda: None), []
    thread = threading.Thread(target=lambda: outcomes.append(exchange.run()))
    thread.start()
    thread.join(request.timeout)
    outcome = exchange.expire() if thread.is_alive() else outcomes[0]
    thread.join()
    return outcome


def test_bodies_arrive_exactly_with_their_type_over_one_connection(server):
    cases = [
        (b'{"a": 1}', None, "application/json"),
        (b"9" * 5000, None, "application/json"),
        (b"NaN", None, "application/octet-stream"),
        ("{}".encode("utf-16"), None, "application/octet-stream"),
        (b"[" * 100_000, None, "application/octet-stream"),
        (bytes(range(256)), None, "application/octet-stream"),
        (b"", None, "application/octet-stream"),
        (b"{}", "text/csv; charset=utf-8", "text/csv; charset=utf-8"),
    ]
    server.answer(Reply(500, b"no"), Reply(204), Reply(201, b"made"))
    outcomes = [post(f"{server.url}/in?a=1", body, content_type=t) for body, t, _ in cases]

    assert [(r.body, r.headers["Content-Type"]) for r in server.requests] == [
        (body, expected) for body, _, expected in cases
    ]
    assert [(o.kind, o.fault, o.stdout, o.stderr) for o in outcomes[:3]] == [
        (FAILED, "http:500", b"", b"HTTP 500 Internal Server Error\nno"),
        (SUCCEEDED, None, b"", b""),
        (SUCCEEDED, None, b"made", b""),
    ]
    assert len({(r.client_port, r.path) for r in server.requests}) == 1
    assert server.requests[0].path == "/in?a=1"
    assert server.requests[0].headers["webhook-id"] == "u-1"
    assert "webhook-signature" not in server.requests[0].headers


@pytest.mark.parametrize("content_type", ["a/b\r\nX-Evil: 1", "a/b\n", "a/\N{SNOWMAN}"])
def test_a_content_type_cannot_add_a_header(server, content_type):
    outcome = post(server.url, content_type=content_type)
    assert (outcome.fault, outcome.final, server.requests) == ("config", True, [])


def test_declared_headers_are_expanded_once_and_cannot_break_the_framing(server, monkeypatch):
    monkeypatch.setenv("A", "${B}\\1\n")
    monkeypatch.setenv("B", "two")
    templates = ["X-Pair: ${A}-${B} $B", "Content-Length: 1", "content-type: a/b", "Webhook-Id: x"]
    post(server.url, b"body", header_templates=templates)
    [request] = server.requests
    assert request.headers["X-Pair"] == "${B}\\1-two $B"
    assert request.headers.get_all("Content-Type") == ["a/b"]
    assert request.headers.get_all("webhook-id") == ["u-1"]
    assert request.body == b"body"


def test_every_key_of_a_rotation_verifies(server, monkeypatch):
    monkeypatch.setenv("KEYS", f"{KEY} {OLD_KEY}")
    post(server.url, b'{"n": 1}', secret_variable="KEYS")
    [request] = server.requests
    for key in (KEY, OLD_KEY):
        assert Webhook(key).verify(request.body, dict(request.headers)) == {"n": 1}


@pytest.mark.parametrize(
    ("value", "options"),
    [
        ("hunter2\r\nX-Evil: 1", {"header_templates": BEARER}),
        ("hunter2\udcff", {"header_templates": BEARER}),
        ("", {"header_templates": BEARER}),
        ("hunter2!", {"secret_variable": "AUTH"}),
        ("whsec_", {"secret_variable": "AUTH"}),
    ],
)
def test_a_malformed_secret_is_named_but_not_shown_or_sent(server, monkeypatch, value, options):
    monkeypatch.setenv("AUTH", value)
    outcome = post(server.url, **options)
    assert (outcome.fault, outcome.final, server.requests) == ("config", False, [])
    assert b"$AUTH" in outcome.stderr
    assert "hunter2" not in repr(outcome)


def test_a_secret_that_the_server_repeats_is_hidden(server, monkeypatch):
    monkeypatch.setenv("AUTH", f"Bearer {TOKEN}")
    monkeypatch.setenv("KEY", KEY)
    echo = f"{TOKEN} {json.dumps(TOKEN)} {quote(TOKEN, safe='')} {KEY} {KEY[6:]}".encode()
    replies = [
        Reply(200, echo),
        Reply(401, echo),
        Reply(302, headers={"Location": f"/login?with={quote(TOKEN)}"}),
        raw(b"HTTP/1.1 403 " + echo + b"\r\n\r\n"),
        raw(echo + b"\r\n\r\n"),
        raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + echo + b"\r\n"),
    ]
    server.answer(*replies)
    outcomes = [post(server.url, header_templates=BEARER, secret_variable="KEY") for _ in replies]
    assert server.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"
    assert outcomes[0].stdout == b'*** "***" *** *** ***'
    assert "4711" not in repr(outcomes)
    assert KEY[6:20] not in repr(outcomes)


@given(st.lists(st.sampled_from([b"ABCDEFGHIJKL", b"x", b"yyyyy"])), st.integers(0, 60))
def test_no_part_of_a_secret_survives_a_cut(pieces, limit):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTH", "ABCDEFGHIJKL")
        secrets = Secrets(BEARER, None)
    shown = secrets.hide(b"".join(pieces)[: limit + 1], limit)
    assert len(shown) <= limit
    assert shown == shown.lower()


def test_retry_after_is_a_floor_of_at_most_a_day(server):
    def floor(value):
        server.answer(Reply(429, headers={"Retry-After": value}))
        outcome = post(server.url)
        assert outcome.fault == "http:429"
        return outcome.floor

    assert floor("120") == 120
    assert 3500 < floor(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert floor(formatdate(time.time() - 3600, usegmt=True)) == 0
    assert [floor(junk) for junk in ("soon", "-5", "", "1e9")] == [0, 0, 0, 0]
    assert floor(str(365 * 86400)) == floor("Fri, 31 Dec 9999 23:59:59 GMT") == 86400


@given(st.text() | st.builds("Mon, {} Jan {} {}:00 {:+}".format, *[st.integers()] * 4))
@example("9" * 5000)
def test_any_retry_after_is_within_bounds(header):
    assert 0 <= http.retry_after(header) <= 86400


@pytest.mark.parametrize("reply", [SLOW_HEADERS, SLOW_BODY], ids=["headers", "body"])
def test_the_deadline_covers_the_whole_request(server, reply):
    server.answer(reply)
    outcome = post(server.url, timeout=0.2, result_limit=1 << 20)
    assert (outcome.fault, outcome.stderr) == ("timeout", b"no complete response within 200ms\n")
    server.answer(Reply(200, b"next"))
    assert post(server.url).stdout == b"next"


def test_responses_are_bounded_even_when_endless_or_compressed(server):
    bomb = gzip.compress(bytes(1 << 20)) * 200
    server.answer(
        endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 4096),
        Reply(200, bomb, {"Content-Encoding": "gzip"}),
        Reply(500, bomb, {"Content-Encoding": "gzip"}),
        Reply(200, b"x" * 1000),
    )
    tracemalloc.start()
    unending, compressed, refused, exact = (post(server.url) for _ in range(4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 10 << 20
    for outcome in (unending, compressed):
        assert (outcome.kind, len(outcome.stdout)) == (SUCCEEDED, 1000)
        assert outcome.stdout.endswith(http.RESPONSE_CUT_MARK)
    assert len(refused.stderr) < http.ERROR_BYTES + 100
    assert exact.stdout == b"x" * 1000


@pytest.mark.parametrize(
    ("response", "fault"),
    [
        (b"", "net:reset"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", "net:reset"),
        (b"HTTP/1.1 503 Busy\r\nContent-Length: 9\r\n\r\nhalf", "http:503"),
        (b"220 mail is spoken here\r\n", "net:protocol"),
        (b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nnot gzip", "net:protocol"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 1, 2\r\n\r\nxx", "net:protocol"),
    ],
)
def test_a_broken_response_has_a_fault(server, response, fault):
    server.answer(raw(response))
    assert post(server.url).fault == fault
    assert len(server.requests) == 1


def test_interim_responses_are_passed_over(server):
    interim = b"HTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    server.answer(raw(interim + b"HTTP/1.1 200 OK\r\n\r\nfinal"))
    assert post(server.url).stdout == b"final"


def test_a_server_that_cannot_be_reached_has_a_fault(server, monkeypatch):
    with Server() as down:
        assert post(down.url).fault == "net:refused"
    assert post(server.url.replace("http:", "https:")).fault == "net:tls"

    def no_such_name(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    assert post(server.url).fault == "net:dns"
    assert post(f"http://{'a' * 64}.invalid/").fault == "net:dns"


def test_a_certificate_must_be_trusted_and_name_the_host(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with (
        Server(authority.issue_cert("127.0.0.1")).start() as right,
        Server(authority.issue_cert("other.invalid")).start() as wrong,
    ):
        assert post(right.url).fault == "net:tls"
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        trusting = Connections()
        assert post(wrong.url, connections=trusting).fault == "net:tls"
        assert right.requests == wrong.requests == []
        assert post(right.url, connections=trusting).kind == SUCCEEDED
    trusting.close_stale(0)


FRAGMENTS = st.sampled_from(
    [
        b"\r\n",
        b"Transfer-Encoding: chunked\r\n",
        b"Content-Encoding: gzip\r\n",
        b"Content-Encoding: deflate, gzip\r\n",
        b"Content-Length: ",
        b"Retry-After: ",
        b"Location: http://[",
        b"-5\r\n",
        b"3\r\n",
        b"f" * 30 + b"\r\n",
    ]
)
STATUS_LINES = st.sampled_from(
    [b"HTTP/1.1 %d X\r\n" % n for n in (101, 103, 200, 307, 503)] + [b""]
)


@settings(max_examples=200)
@given(STATUS_LINES, st.lists(FRAGMENTS | st.binary(max_size=8), max_size=8))
def test_any_response_is_an_outcome(server, status_line, fragments):
    server.answer(raw(status_line + b"".join(fragments)))
    outcome = post(server.url, result_limit=50)
    assert (outcome.kind == SUCCEEDED) == (outcome.fault is None)
    assert outcome.fault != "timeout"
    assert len(outcome.stdout) <= 50


@pytest.fixture
def proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Server().start() as started:
        yield started


def with_password(url):
    return url.replace("://", "://user:p%40ss-4711@")


BASIC = base64.b64encode(b"user:p@ss-4711").decode()


def test_a_proxy_forwards_http_and_its_password_stays_hidden(server, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", with_password(proxy.url))
    proxy.answer(Reply(407, f"not p@ss-4711 or {BASIC}".encode()), Reply())
    refused = post(f"{server.url}/in?a=1#part", proxy="env")
    post(server.url, proxy=proxy.url)

    from_env, named = proxy.requests
    assert from_env.path == f"{server.url}/in?a=1"
    assert from_env.headers["Host"] == server.url.removeprefix("http://")
    assert from_env.headers["Proxy-Authorization"] == f"Basic {BASIC}"
    assert "Proxy-Authorization" not in named.headers
    assert refused.stderr.endswith(b"not *** or ***")
    assert server.requests == []


def test_no_proxy_exempts_a_host(server, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("NO_PROXY", "other.invalid, 127.0.0.1")
    post(server.url, proxy="env")
    assert (len(server.requests), proxy.requests) == (1, [])


@pytest.mark.parametrize("proxy_speaks_tls", [False, True])
@pytest.mark.usefixtures("proxy")
def test_https_goes_through_a_tunnel(monkeypatch, proxy_speaks_tls):
    authority, connections = trustme.CA(), Connections()
    authority.configure_trust(connections.tls)
    certificate = authority.issue_cert("127.0.0.1")
    with (
        Server(certificate).start() as origin,
        Server(certificate if proxy_speaks_tls else None).start() as proxy,
    ):
        monkeypatch.setenv("https_proxy", with_password(proxy.url))
        proxy.answer(raw(b"HTTP/1.1 407 not p@ss-4711\r\n\r\n"), tunnel)
        refused, *sent = (post(origin.url, connections=connections, proxy="env") for _ in range(3))
        connections.close_stale(0)

    assert refused.fault == "net:proxy"
    assert refused.stderr == b"the proxy refused to connect, with HTTP 407\n"
    assert [outcome.kind for outcome in sent] == [SUCCEEDED] * 2
    assert [r.headers["Proxy-Authorization"] for r in proxy.requests] == [f"Basic {BASIC}"] * 2
    assert [r.headers["Proxy-Authorization"] for r in origin.requests] == [None] * 2


def test_a_proxy_that_is_down_or_malformed_is_named(server, proxy, monkeypatch):
    with Server() as down:
        assert b"could not reach the proxy" in post(server.url, proxy=down.url).stderr
    monkeypatch.setenv("http_proxy", "socks5://user:hunter2@127.0.0.1:1")
    outcome = post(server.url, proxy="env")
    assert outcome.fault == "config"
    assert outcome.stderr == b"$http_proxy must be an http:// or https:// URL\n"


def resolve_to(monkeypatch, *addresses):
    asked = []

    def getaddrinfo(host, *_):
        asked.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", address) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return asked


def test_an_address_that_never_answers_leaves_time_for_the_next(server, monkeypatch):
    monkeypatch.setattr(http_connections, "_CONNECT_SECONDS", 0.2)
    # Once a listener's backlog is full, further connections get no answer.
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as silent,
        socket.create_connection(silent.getsockname()),
    ):
        resolve_to(monkeypatch, silent.getsockname(), server.socket.getsockname())
        assert post("http://two.invalid/", timeout=20).kind == SUCCEEDED


def test_an_international_name_is_looked_up_and_sent_in_ascii(server, monkeypatch):
    asked = resolve_to(monkeypatch, server.socket.getsockname())
    assert post("http://Straße.invalid/é").kind == SUCCEEDED
    [request] = server.requests
    assert asked == [request.headers["Host"]] == ["xn--strae-oqa.invalid"]
    assert request.path == "/%C3%A9"


def test_a_connection_that_has_been_idle_for_long_is_not_reused(server, monkeypatch):
    post(server.url)
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + http_connections.IDLE_SECONDS)
    post(server.url)
    monkeypatch.undo()
    assert len({request.client_port for request in server.requests}) == 2
    CONNECTIONS.close_stale(-2 * http_connections.IDLE_SECONDS)


def test_an_authority_without_key_usage_gets_the_remedy(monkeypatch):
    add = x509.CertificateBuilder.add_extension

    def add_but_key_usage(builder, extension, critical):
        skips = isinstance(extension, x509.KeyUsage)
        return builder if skips else add(builder, extension, critical)

    monkeypatch.setattr(x509.CertificateBuilder, "add_extension", add_but_key_usage)
    authority, connections = trustme.CA(), Connections()
    authority.configure_trust(connections.tls)
    connections.tls.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13
    with Server(authority.issue_cert("127.0.0.1")).start() as server:
        outcome = post(server.url, connections=connections)
    assert outcome.fault == "net:tls"
    assert b"keyUsage=keyCertSign" in outcome.stderr
