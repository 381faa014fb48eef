"""Who may use the console."""

import re
import socket

import pytest

from reliq_cli.commands import console as command
from reliq_cli.console.routes import ROUTES
from support.console import Console, kill

EXAMPLES = {"id": "1", "action": "replay", "name": "console.css"}


def every_route():
    for route in ROUTES:
        for method in route.methods:
            yield method, route.path.format(**EXAMPLES)
    yield from (("GET", "/no/such/page"), ("POST", "/no/such/page"), ("DELETE", "/"))


def test_every_route_refuses_strangers_and_every_write_is_a_post(reliq):
    (dead,) = kill(reliq.store, "mail", ["x"])
    console, viewer = Console(reliq), Console(reliq, "--read-only")
    port = console.address.partition(":")[2]
    form = {"ticket": console.plan("replay", id=dead), "name": "ops"}
    before = list(reliq.store.log())
    strangers = [
        (401, {"Cookie": None}),
        (401, {"Cookie": f"reliq-console-{port}=guess"}),
        (401, {"Cookie": viewer.cookie}),
        (403, {"Host": f"other.example:{port}"}),
        (403, {"Host": f"localhost.other.example:{port}"}),
        (403, {"Host": ""}),
        (403, {"Origin": "http://other.example"}),
        (403, {"Origin": viewer.origin}),
        (403, {"Origin": "null"}),
    ]

    for method, path in every_route():
        sent = form if method == "POST" else None
        for status, headers in strangers:
            response = console.ask(method, path, sent, **headers)
            assert response.status == status, (method, path, headers)
            assert "default-src 'none'" in response.headers["content-security-policy"]
        assert console.ask(method, f"{path}?token=guess", sent, Cookie=None).status == 401
        if method in ("GET", "HEAD"):
            response = console.ask(method, path)
            assert response.status in (200, 400, 404)
            assert "unsafe" not in response.headers["content-security-policy"]
        else:
            assert viewer.ask(method, path, sent).status == 403
    assert console.ask("GET", f"/act?ticket={form['ticket']}&name=ops").status == 405

    assert list(reliq.store.log()) == before
    assert "/confirm/" not in viewer.page("/") + viewer.page(f"/messages/{dead}")
    assert "Replayed 1 message" in console.act(form["ticket"])
    console.stop()


def test_the_token_becomes_a_cookie_and_leaves_the_url(reliq):
    console = Console(reliq, env={"RELIQ_CONSOLE_TOKEN": "a fixed token; with & in it"})
    token = console.url.partition("?")[2]
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=a%20fixed\S+", console.url)

    response = console.ask("GET", f"/messages?state=dead&{token}", Cookie=None)

    assert (response.status, response.headers["location"]) == (303, "/messages?state=dead")
    assert "HttpOnly" in response.headers["set-cookie"]
    assert console.ask("GET", f"//other.example/?{token}").headers["location"] == "/other.example/"
    assert console.ask("POST", f"/act?{token}", Cookie=None).status == 401
    assert console.ask("GET", "/?token=of+an+earlier+start").headers["location"] == "/"

    tunnel = {"Host": "localhost:9000"}
    cookie = console.ask("GET", f"/?{token}", Cookie=None, **tunnel).headers["set-cookie"]
    assert cookie.startswith("reliq-console-9000=")
    assert console.ask("GET", "/", Cookie=cookie.partition(";")[0], **tunnel).status == 200


@pytest.mark.parametrize("address", ["8080", "localhost", ":80", "localhost:70000", "a..b:1"])
def test_a_bad_address_is_refused(inside, address):
    assert "not a host and a port" in inside("console", "--listen", address, status=2).err


def test_it_does_not_start_without_its_port_a_token_or_its_extra(inside, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "already in use" in inside("console", "--listen", address, status=1).err
    monkeypatch.setenv("RELIQ_CONSOLE_TOKEN", "")
    assert "RELIQ_CONSOLE_TOKEN is empty" in inside("console", status=2).err
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    assert "extra console" in inside("console", status=2).err
    assert "extra console" in inside("report", "-o", "-", status=2).err
