"""The outbox, as the commands show and serve it."""

import base64
import re
from contextlib import closing
from pathlib import Path

from standardwebhooks import Webhook

from support.application import connect, insert
from support.command import wait_until
from support.server import Reply, Server

MANUAL = Path(__file__).parents[2] / "man" / "transactions.md"


def commit_rows(location, count, **row):
    with closing(connect(location)) as app:
        for _ in range(count):
            insert(app, **row)
        app.commit()


def test_status_and_doctor_count_rows_and_leave_them(reliq_on_each, location):
    reliq = reliq_on_each
    reliq.store.set_queue("q", handler="true")
    commit_rows(location, 2, queue="q", body="x", created_at=1)
    assert re.search("Outbox +2 rows waiting", reliq("status", "--max-age", "1m", status=1).out)
    findings = reliq.json("doctor")["findings"]
    (late,) = [f for f in findings if (f["check"], f["level"]) == ("outbox", "warning")]
    assert late["summary"].startswith("2 rows waiting")
    assert "reliq_outbox_rows 2\n" in reliq("status", "--format", "prometheus").out
    assert reliq.json("status")["outbox"] == 2


def test_a_worker_reaches_its_rows_behind_those_of_other_queues(reliq_on_each, location):
    reliq_on_each.store.set_queue("q", handler="true")
    for done, mode in enumerate(["--drain", "--until-empty"], 1):
        commit_rows(location, 4100, queue="other", body="x")
        commit_rows(location, 1, queue="q", body="x")
        reliq_on_each("worker", "q", mode)
        assert reliq_on_each.store.count("q", state="done") == done


def test_an_idle_worker_finds_a_row(reliq_on_each, location):
    store = reliq_on_each.store
    store.set_queue("q", handler="true")
    reliq_on_each.start("worker")
    wait_until(lambda: store.status().workers)
    commit_rows(location, 1, queue="q", body="x")
    wait_until(lambda: store.count(state="done"))


def test_the_recipe_sends_a_signed_webhook_from_a_commit(reliq):
    (recipe,) = re.findall(r"^```bash\n(.*?)^```", MANUAL.read_text(), re.DOTALL | re.MULTILINE)
    secret = "whsec_" + base64.b64encode(b"a key of twenty-four bytes").decode()
    reliq.store.set_defaults(interval="10ms")
    with Server().start() as server:
        server.answer(Reply(503), Reply())
        reliq.shell(f"set -eu\n{recipe}", env={"HOOK_URL": server.url, "HOOK_SECRET": secret})
    refused, accepted = server.requests
    event = Webhook(secret).verify(accepted.body, dict(accepted.headers))
    assert event == {"type": "order.created", "id": 19, "item": "chair"}
    assert accepted.headers["Content-Type"] == "application/json"
    assert accepted.headers["webhook-id"] == refused.headers["webhook-id"]
