"""Workers that post to real servers."""

import base64
import json
import time
from email.utils import formatdate

import pytest
import trustme
from standardwebhooks import Webhook, WebhookVerificationError

from support.attempts import faults, history, retry_delay, state
from support.command import wait_until
from support.server import SLOW_BODY, SLOW_HEADERS, Reply, Server

KEY = "whsec_" + base64.b64encode(b"a signing key of enough bytes").decode()
TOKEN = "token-8c1f2e"
SECRETS = {"HOOK_KEY": KEY, "HOOK_TOKEN": TOKEN}
DECLARED = {"http_header": "Authorization: Bearer ${HOOK_TOKEN}", "sign_secret_env": "HOOK_KEY"}


@pytest.fixture
def server():
    with Server().start() as started:
        yield started


def test_messages_outlast_an_outage_and_then_share_a_connection(reliq):
    with Server() as server:
        reliq.store.set_queue("hooks", handler=server.url, retries="forever", delays="100ms")
        bodies = [b"%d" % n for n in range(10)]
        ids = reliq.store.enqueue_many("hooks", bodies)
        worker = reliq.start("worker", "--until-empty")
        wait_until(lambda: all("net:refused" in faults(reliq, n) for n in ids))
        server.start()
        log = worker.communicate()[1]

    assert worker.returncode == 0
    assert b"net:refused" in log
    assert sorted(request.body for request in server.requests) == bodies
    assert len({request.client_port for request in server.requests}) == 1
    assert reliq.store.count(state="done") == 10


def test_bodies_types_and_results_pass_through(reliq, server):
    server.respond = lambda request: Reply(200, request.body * 300)
    reliq.store.set_queue("hooks", handler=server.url, reply_to="replies")
    binary = bytes(range(256))
    reliq.store.enqueue("hooks", binary)
    reliq.store.enqueue("hooks", "[1]")
    reliq.store.enqueue("hooks", "a,b", headers={"content-type": "text/csv", "private": "x"})
    broken = reliq.store.enqueue("hooks", "x", headers={"Content-Type": "a/b\r\nX-Evil: 1"})
    reliq("worker", "--drain")

    assert [(r.body, r.headers["Content-Type"]) for r in server.requests] == [
        (binary, "application/octet-stream"),
        (b"[1]", "application/json"),
        (b"a,b", "text/csv"),
    ]
    assert "private" not in server.requests[2].headers
    assert reliq.store.receive("replies")[0].body == binary * 300
    assert (state(reliq, broken), faults(reliq, broken)) == ("dead", ["config"])


def test_retry_after_is_a_floor_under_the_backoff(reliq, server):
    delays = {
        "3000": 3000,
        "5": 600,
        formatdate(time.time() + 7200, usegmt=True): 7200,
        formatdate(time.time() - 7200, usegmt=True): 600,
        "junk": 600,
        str(365 * 86400): 86400,
    }
    server.respond = lambda request: Reply(
        429, b"slow down", {"Retry-After": request.body.decode()}
    )
    reliq.store.set_queue("hooks", handler=server.url, interval="10m", jitter=0)
    ids = reliq.store.enqueue_many("hooks", delays)
    reliq("worker", "--drain")

    assert [retry_delay(reliq, n) for n in ids] == pytest.approx(list(delays.values()), abs=120)
    [attempt] = reliq.json("inspect", ids[0])["history"]
    assert (attempt["fault"], attempt["handler"]) == ("http:429", server.url)
    assert "slow down" in attempt["stderr"]


def test_slow_drips_and_redirects_fail_only_their_own_messages(reliq, server):
    replies = {
        b"headers": SLOW_HEADERS,
        b"body": SLOW_BODY,
        b"moved": Reply(307, headers={"Location": f"{server.url}/elsewhere"}),
        b"fine": Reply(200, b"thanks"),
    }
    server.respond = lambda request: replies[request.body]
    reliq.store.set_queue("hooks", handler=f"{server.url}/in", retries=0)
    slow = reliq.store.enqueue_many("hooks", [b"headers", b"body"], timeout="300ms")
    moved, fine = reliq.store.enqueue_many("hooks", [b"moved", b"fine"])
    reliq("worker", "--until-empty", status=1)

    assert [faults(reliq, n) for n in (*slow, moved)] == [["timeout"], ["timeout"], ["http:307"]]
    assert b"/elsewhere" in history(reliq, moved)[0].stderr
    assert {request.path for request in server.requests} == {"/in"}
    assert history(reliq, fine)[0].stdout == b"thanks"


def test_fallbacks_take_over_in_turn_and_filters_end_retries(reliq, server):
    server.respond = lambda request: Reply(200 if request.path == "/last" else int(request.body))
    with Server() as down:
        chain = [f"{server.url}/first", down.url, f"{server.url}/last"]
        reliq("queue", "set", "hooks", "--handler", chain[0], "--fallback", chain[1],
              "--fallback", chain[2], "--fallback-after", 2, "--interval", 0,
              "--no-retry-on", "http:4*")  # fmt: skip
        busy, refused = reliq.store.enqueue_many("hooks", ["503", "404"])
        reliq("worker", "--until-empty", status=1)

    assert [(attempt.handler, attempt.fault) for attempt in history(reliq, busy)] == [
        *[(chain[0], "http:503")] * 2,
        *[(chain[1], "net:refused")] * 2,
        (chain[2], None),
    ]
    assert (state(reliq, refused), faults(reliq, refused)) == ("dead", ["http:404"])


def test_tls_is_verified(reliq):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(reliq.folder / "ca.pem")
    with Server(authority.issue_cert("127.0.0.1")).start() as server:
        reliq.store.set_queue("hooks", handler=server.url, interval="1h")
        message = reliq.store.enqueue("hooks", "x")
        reliq("worker", "--drain")
        assert server.requests == []
        reliq.store.replay(message)
        reliq("worker", "--drain", env={"SSL_CERT_FILE": str(reliq.folder / "ca.pem")})
    assert faults(reliq, message) == ["net:tls", None]


def test_requests_are_signed_and_secrets_are_kept_nowhere(reliq, server):
    echo = f"bad credentials: {TOKEN} {KEY}".encode()
    server.answer(Reply(401, echo), Reply(200, echo))
    reliq.store.set_queue("hooks", handler=server.url, interval=0, reply_to="replies", **DECLARED)
    message = reliq.store.enqueue("hooks", '{"n": 1}')
    worker = reliq("worker", "--until-empty", "-v", env=SECRETS)

    assert faults(reliq, message) == ["http:401", None]
    for request in server.requests:
        assert request.headers["Authorization"] == f"Bearer {TOKEN}"
        assert request.headers["webhook-id"] == reliq.store.get(message).uid
        assert Webhook(KEY).verify(request.body, dict(request.headers)) == {"n": 1}
        with pytest.raises(WebhookVerificationError):
            Webhook(KEY).verify(b'{"n": 2}', dict(request.headers))
    # Read by another process: closing the file here would drop this one's SQLite locks.
    kept = worker.stdout + worker.stderr + reliq.shell("cat reliq.db reliq.db-wal").stdout
    assert b"bad credentials" in kept
    assert TOKEN.encode() not in kept
    assert KEY[6:].encode() not in kept


def test_a_worker_that_lacks_a_secret_skips_the_queue_and_says_so(reliq, server):
    reliq.store.set_queue("signed", handler=server.url, **DECLARED)
    reliq.store.set_queue("plain", handler=server.url)
    signed, plain = reliq.store.enqueue("signed", "a"), reliq.store.enqueue("plain", "b")
    worker = reliq("worker", "--drain", env={"HOOK_KEY": KEY}, status=75)

    assert "HOOK_TOKEN" in worker.err
    assert "signed" in worker.err
    assert (state(reliq, signed), history(reliq, signed)) == ("ready", [])
    assert state(reliq, plain) == "done"


def test_secrets_go_only_to_urls_that_the_queue_declares(reliq, server):
    def respond(request):
        if request.path.endswith("policy"):
            answer = {"retry": True, "interval": 0, "handler": f"{server.url}/answered"}
            return Reply(200, json.dumps(answer).encode())
        return Reply(503 if request.path == "/declared" else 200)

    server.respond = respond
    reliq.store.set_queue("hooks", handler=f"{server.url}/declared", interval=0, **DECLARED)
    reliq.store.enqueue("hooks", "a", policy=f"{server.url}/own-policy")
    reliq.store.enqueue("hooks", "b", fallback=f"{server.url}/own-fallback", fallback_after=1)
    reliq("worker", "--until-empty", env=SECRETS)

    seen = {
        (r.path, "Authorization" in r.headers, "webhook-signature" in r.headers)
        for r in server.requests
    }
    assert seen == {
        ("/declared", True, True),
        ("/own-policy", False, False),
        ("/answered", False, False),
        ("/own-fallback", False, False),
    }
