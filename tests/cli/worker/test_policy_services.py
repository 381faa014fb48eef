"""Retry-policy services of every kind, good and bad, asked by real workers."""

import json
import threading
from xml.etree import ElementTree

import pytest

from reliq_cli.worker.policy_wire import NAMESPACE
from support.attempts import faults, history, inspected, retry_delay, state
from support.command import is_alive, wait_until
from support.server import Reply, Server

FAIL = "echo broken >&2; exit 7"


@pytest.fixture(autouse=True)
def _handlers_run_in_the_test_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with Server().start() as started:
        yield started


def answering(**answer):
    """A shell service that keeps its questions in the file `asked`."""
    return f"cat >> asked; echo '{json.dumps(answer)}'"


def asked(reliq):
    return [json.loads(line) for line in (reliq.folder / "asked").read_text().splitlines()]


def test_a_script_overrules_the_retry_count_and_the_backoff(reliq_on_each):
    reliq = reliq_on_each
    service = answering(retry=True, interval=5000)
    reliq.store.set_queue("mail", handler=FAIL, policy=service, retries=0)
    kept = reliq.store.enqueue("mail", "x", headers={"to": "ops"})
    refused = reliq.store.enqueue("mail", "x", retries=9, policy="""echo '{"retry": false}'""")
    reliq("worker", "--drain")

    question = {"fault": "exit:7", "id": kept, "queue": "mail", "attempts": 1, "handler": FAIL}
    assert asked(reliq) == [question | {"headers": {"to": "ops"}, "stderr": "broken\n"}]
    assert retry_delay(reliq, kept) == pytest.approx(5000, abs=60)
    assert state(reliq, refused) == "dead"
    assert "policy service" in inspected(reliq, refused).why


def test_a_service_overrules_neither_filters_nor_at_most_once_nor_the_ttl(reliq):
    reliq.store.set_queue("mail", handler=FAIL, policy=answering(retry=True, interval="1h"))
    filtered = reliq.store.enqueue("mail", "x", no_retry_on="exit:*")
    once = reliq.store.enqueue("mail", "x", delivery="at-most-once")
    kept = reliq.store.enqueue("mail", "x")
    worker = reliq.start("worker", "--until-empty")
    wait_until(lambda: any(attempt.note for attempt in history(reliq, kept)))
    assert [question["id"] for question in asked(reliq)] == [kept]
    assert [state(reliq, n) for n in (filtered, once)] == ["dead", "dead"]

    # However soon the service is asked, its answer would keep this one for an hour.
    brief = reliq.store.enqueue("mail", "x", ttl="1s")
    reliq.store.cancel(kept)
    assert worker.wait() == 1
    assert (state(reliq, brief), reliq.store.get(brief).fault) == ("dead", "expired")


def test_a_python_service_chooses_an_alternate_that_lasts_until_it_is_changed(reliq):
    (reliq.folder / "rules.py").write_text(
        "def decide(message):\n"
        "    print('thinking')\n"
        "    choice = {1: 'night', 3: 'fallback-1'}.get(message.json()['attempts'])\n"
        "    return {'retry': True, 'interval': 0, 'handler': choice}\n"
    )
    reliq.store.set_queue(
        "mail",
        handler="exit 1",
        alternate="night=exit 2",
        fallback="true",
        policy="python:rules:decide",
        retries=0,
    )
    message = reliq.store.enqueue("mail", "x")
    reliq("worker", "--until-empty", cwd="/")
    assert faults(reliq, message) == ["exit:1", "exit:2", "exit:2", None]


def test_a_soap_service_fails_over_to_a_url(reliq, server):
    answer = f"""<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>
        <retryCheckOutput xmlns="{NAMESPACE}"><retry>yes</retry><interval>0</interval>
        <EndpointReference xmlns="http://www.w3.org/2005/08/addressing">
        <Address>{server.url}/spare</Address></EndpointReference>
        </retryCheckOutput></s:Body></s:Envelope>"""
    server.answer(Reply(503), Reply(200, answer.encode()), Reply())
    reliq.store.set_queue(
        "mail", handler=f"{server.url}/main", policy=f"{server.url}/policy", policy_format="xml"
    )
    message = reliq.store.enqueue("mail", "letter")
    reliq("worker", "--until-empty")

    _, question, resent = server.requests
    assert question.headers["Content-Type"].startswith("text/xml")
    assert [child.text for child in ElementTree.fromstring(question.body)] == [
        *("http:503", str(message), "mail", f"/mail/{message}"),
        *("0", "primary", f"{server.url}/main"),
    ]
    assert (resent.path, resent.body) == ("/spare", b"letter")


def test_it_is_asked_about_a_nack_a_crash_and_an_ack_timeout(reliq):
    reliq.store.set_queue("mail", handler="true", policy=answering(retry=False))
    nacked = reliq.store.enqueue("mail", "x")
    reliq.store.nack(reliq.store.receive("mail")[0], fault="{urn:billing}Busy")
    crashed = reliq.store.enqueue("mail", "x")
    reliq.store.receive("mail", lease="1ms")
    unacknowledged = reliq.store.enqueue("mail", "x", await_ack=True, ack_timeout="50ms")
    reliq("worker", "--until-empty", status=1)

    assert sorted((question["id"], question["fault"]) for question in asked(reliq)) == [
        (nacked, "{urn:billing}Busy"),
        (crashed, "crash"),
        (unacknowledged, "ack-timeout"),
    ]
    assert reliq.store.count(state="dead") == 3


def test_run_and_nack_ask_without_a_worker(reliq):
    reliq.store.set_defaults(policy=answering(retry=True, interval=5000))
    reliq("run", "--id-file", "id", "--", "false")
    pulled = reliq.store.enqueue("pulled", "x")
    reliq("nack", reliq.store.receive("pulled")[0].receipt)

    assert [question["fault"] for question in asked(reliq)] == ["exit:1", "nack"]
    for message in (int((reliq.folder / "id").read_text()), pulled):
        assert retry_delay(reliq, message) == pytest.approx(5000, abs=60)


def test_a_bad_service_loses_no_message_and_runs_nothing_new(reliq, server):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    (reliq.folder / "bomb").write_text(f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e12;</a>')
    (reliq.folder / "rules.py").write_text("import os\ndef crash(message): os._exit(3)\n")
    server.answer(Reply(500, b'{"retry": false}'))
    naming = {"retry": True, "interval": 0}
    troubles = [
        ({"policy": """echo '{"retry": false}'; exit 3"""}, "exit:3"),
        ({"policy": "kill -KILL $$"}, "signal:KILL"),
        ({"policy": "./no-such-service"}, "policy service"),
        ({"policy": "python:rules:crash"}, "policy service"),
        ({"policy": server.url}, "http:500"),
        ({"policy": "true"}, "answered nothing"),
        ({"policy": "echo perhaps"}, "answered nonsense"),
        ({"policy": "head -c 20000000 /dev/zero"}, "policy service"),
        ({"policy": "cat bomb", "policy_format": "xml"}, "entities is refused"),
        ({"policy": answering(**naming, handler="touch intruder")}, "not allowed"),
        ({"policy": answering(**naming, handler="python:rules:crash")}, "not allowed"),
    ]
    reliq.store.set_queue("mail", handler=FAIL, interval="1h", jitter=0)
    ids = [reliq.store.enqueue("mail", "x", **options) for options, _ in troubles]
    reliq("worker", "--drain")

    for message, (options, trouble) in zip(ids, troubles, strict=True):
        [attempt] = history(reliq, message)
        assert trouble in attempt.note, options
        assert "the plain policy decided" in attempt.note
        assert retry_delay(reliq, message) == 3600
    assert not (reliq.folder / "intruder").exists()
    assert "answered nonsense" in reliq("inspect", ids[6]).out


def test_a_hanging_service_is_stopped_and_holds_up_nothing_else(reliq):
    reliq.store.set_queue("mail", handler="grep -q good", interval="1h", jitter=0)
    stuck = reliq.store.enqueue("mail", "bad", policy="echo $$ > pid; exec sleep 600")
    worker = reliq.start("worker", "--drain")
    pid_file = reliq.folder / "pid"
    pid = int(wait_until(lambda: pid_file.exists() and pid_file.read_text()))

    other = reliq.store.enqueue("mail", "good")
    wait_until(lambda: state(reliq, other) == "done")
    assert "policy service is to decide" in inspected(reliq, stuck).why

    assert worker.wait() == 0
    assert "the plain policy decided" in history(reliq, stuck)[0].note
    assert retry_delay(reliq, stuck) == 3600
    wait_until(lambda: not is_alive(pid))


def test_the_failure_is_recorded_before_the_service_is_asked(reliq, server):
    released = threading.Event()
    server.respond = lambda request: released.wait() and Reply(200, b'{"retry": false}')
    reliq.store.set_queue("mail", handler=FAIL, policy=server.url)
    message = reliq.store.enqueue("mail", "x")
    worker = reliq.start("worker", "--drain")
    wait_until(lambda: server.requests)
    assert (state(reliq, message), faults(reliq, message)) == ("scheduled", ["exit:7"])

    reliq.store.ack(message)
    released.set()
    assert worker.wait() == 0
    assert state(reliq, message) == "done"
