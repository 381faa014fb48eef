"""Real programs' failures, as `status` tells them apart."""

import shutil
import socket
import sys
from contextlib import ExitStack

import pytest

from support.server import Reply, Server


@pytest.fixture
def closed_ports():
    """Two that are ours, and refuse connections."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(2)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        yield [each.getsockname()[1] for each in sockets]


@pytest.fixture
def url():
    """It answers /STATUS/ANYTHING with that status."""
    with Server().start() as server:
        server.respond = lambda request: Reply(int(request.path.split("/")[1]))
        yield server.url


def check(reliq, program, causes):
    """`causes` maps part of each error to commands that must share it, and share no other."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    reliq("queue", "set", "q", "--retries", 0, "--handler", "sh || exit 1")
    for commands in causes.values():
        for command in commands:
            reliq.store.enqueue("q", command)
    reliq("worker", "--drain", "-j", 2, env={"no_proxy": "*", "LC_ALL": "C"})
    rows = reliq.json("list", "--state", "dead", "--count-by", "error")
    assert len(rows) == len(causes), rows
    status = reliq("status").out
    for part, commands in causes.items():
        [row] = [row for row in rows if part in row["error"]]
        assert row["count"] == len(commands)
        assert len(list(reliq.store.list("q", error=row["error"]))) == len(commands)
        assert part in status


def test_curl(reliq, url, closed_ports):
    causes = {
        "error: 404": [f"curl -f -d x {url}/404/{order}" for order in (1, 2)],
        "error: 503": [f"curl -f -d x {url}/503/1"],
        "Failed to connect": [f"curl http://127.0.0.1:{port}" for port in closed_ports],
    }
    check(reliq, "curl", causes)


def test_python(reliq, url, closed_ports):
    post = f"""{sys.executable} -c 'import urllib.request as r; r.urlopen("%s", b"x")'"""
    causes = {
        "HTTP Error 404": [post % f"{url}/404/{order}" for order in (1, 2)],
        "HTTP Error 503": [post % f"{url}/503/1"],
        "Connection refused": [post % f"http://127.0.0.1:{port}" for port in closed_ports],
    }
    check(reliq, sys.executable, causes)


def test_node(reliq, closed_ports):
    first, second = closed_ports
    causes = {
        "connect ECONNREFUSED": [
            f"""node -e 'fetch("http://127.0.0.1:{first}")'""",
            f"""node -e 'require("net").connect({second}, "127.0.0.1")'""",
        ],
        "Cannot find module": ["""node -e 'require("left-out")'"""],
        "no stock for order": [
            f"""node -e 'throw Error("no stock for order {n}")'""" for n in (7, 404)
        ],
    }
    check(reliq, "node", causes)


def test_psql_on_postgres(reliq, postgres_url, closed_ports):
    table = "CREATE TEMP TABLE t (id int PRIMARY KEY)"
    twice = f"psql -X '{postgres_url}' -c '{table}; INSERT INTO t VALUES (ID), (ID)'"
    causes = {
        "duplicate key": [twice.replace("ID", n) for n in "12"],
        "does not exist": [f"psql -X '{postgres_url}' -c 'SELECT * FROM left_out'"],
        "Connection refused": [f"psql -X -h 127.0.0.1 -p {port}" for port in closed_ports],
    }
    check(reliq, "psql", causes)
