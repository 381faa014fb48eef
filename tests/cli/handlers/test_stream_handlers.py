"""`stream:` handlers: the examples, the protocol, and every way of breaking it."""

import json
import shlex
import sys
from base64 import b64encode
from pathlib import Path

import pytest

from reliq_cli.handlers import stream_link
from support.attempts import faults, history, retry_delay, state
from support.command import is_alive, wait_until
from support.tools import need

EXAMPLES = Path(__file__).parents[3] / "examples"
# It runs each body as Python, and answers with the value unless that is None.
HANDLER = """
import json, os, sys, time

def raw(data):
    os.write(3, data.encode() if isinstance(data, str) else data)

def line(message, **fields):
    return json.dumps({"receipt": message["receipt"], "outcome": "ok", **fields}) + "\\n"

held = []
for text in sys.stdin:
    m = json.loads(text)
    with open("pids", "a") as pids:
        print(os.getpid(), file=pids)
    answer = eval(m.get("body", "{'result': text}"))
    if answer is not None:
        raw(line(m, **answer))
open("ended", "w")
"""
HOLD = "held.append(m)"


@pytest.fixture
def jobs(reliq, monkeypatch):
    (reliq.folder / "handler.py").write_text(HANDLER)
    monkeypatch.chdir(reliq.folder)
    handler = f"stream:exec {shlex.quote(sys.executable)} -SEu handler.py"
    reliq.store.set_queue("jobs", handler=handler, interval="1h", jitter=0)
    return lambda *bodies, **options: reliq.store.enqueue_many("jobs", bodies, **options)


def results(reliq):
    replies = reliq.store.receive("results", limit=100)
    return [r.body for r in sorted(replies, key=lambda r: int(r.headers["reliq-request"]))]


def pids(reliq):
    path = reliq.folder / "pids"
    return path.read_text().split() if path.exists() else []


@pytest.mark.parametrize(
    ("needs", "command"),
    [("jq", "bash stream.sh"), ("node", "node stream.js"), ("perl", "perl stream.pl")],
)
def test_the_examples(reliq, needs, command):
    need(needs)
    settings = ("--handler", f"stream:{command}", "--reply-to", "results")
    reliq("queue", "set", "shout", *settings, cwd=EXAMPLES)
    text = 'a "b" \\ $(c)\n\u2028 ☃ 😀'
    reliq.store.enqueue_many("shout", [text, "x" * 70_000, b"\xff"])
    reliq("worker", "shout", "--drain")

    assert results(reliq)[:2] == [text.upper().encode(), b"X" * 70_000]
    assert history(reliq, 1)[0].stdout == b"message 1\n" + text.upper().encode()
    assert (state(reliq, 3), faults(reliq, 3)) == ("dead", ["no-text"])


def test_one_process_gets_each_message_as_a_line_and_ends_with_its_input(reliq, jobs):
    binary = b64encode(bytes(range(256))).decode()
    first, _ = jobs(b"\xff\0", f"dict(result_base64={binary!r}, new=1)", headers={"to": "é\u2028"})
    reliq.store.set_queue("jobs", reply_to="results")
    reliq("worker", "jobs", "--drain")

    line, result = results(reliq)
    request, uid = json.loads(line.decode("ascii")), reliq.store.get(first).uid
    assert request.pop("receipt").startswith(f"r{first}-")
    assert request == {
        "id": first,
        "uid": uid,
        "queue": "jobs",
        "attempt": 1,
        "ack_id": uid,
        "headers": {"to": "é\u2028"},
        "body_base64": "/wA=",
    }
    assert result == bytes(range(256))
    assert len(set(pids(reliq))) == 1
    assert (reliq.folder / "ended").exists()


def test_the_outcomes(reliq, jobs):
    failed, snoozed, dead, stale = jobs(
        "print('said') or dict(outcome='fail', fault='smtp:450', error='busy', after=60)",
        "dict(outcome='snooze', after=120)",
        "dict(outcome='dead', fault=None)",
        "raw(line({'receipt': 'r1-0'}, outcome='dead') + '\\n') or {}",
    )
    reliq("worker", "--drain")
    [attempt] = history(reliq, failed)
    assert (attempt.fault, attempt.stdout, attempt.stderr) == ("smtp:450", b"said\n", b"busy\n")
    assert (retry_delay(reliq, failed), retry_delay(reliq, snoozed)) == (60, 120)
    assert history(reliq, snoozed)[0].outcome == "snoozed"
    assert (state(reliq, dead), faults(reliq, dead)) == ("dead", ["nack"])
    assert (state(reliq, stale), history(reliq, stale)[0].stdout or b"") == ("done", b"")
    assert len(set(pids(reliq))) == 1


def test_exactly_once_adds_a_transaction_that_commits_with_the_answer(reliq, jobs):
    stage = "os.system('reliq enqueue next x --tx ' + m['tx']) or dict(outcome={!r})"
    jobs(stage.format("ok"), stage.format("fail"), delivery="exactly-once")
    reliq("worker", "jobs", "--drain")
    assert reliq.store.count("next") == 1


BAD = {
    "garbage": ("raw(b'\\xff hello\\n')", "hello"),
    "no object": ("raw('[' * 100000 + '\\n')", "no JSON object"),
    "no receipt": ("""raw('{"outcome": "ok"}\\n')""", "with a receipt"),
    "outcome": ("dict(outcome='fine')", "'fine'"),
    "result": ("dict(result=5)", '"result" must be a string'),
    "base64": ("dict(result_base64='?')", "not base64"),
    "after": ("dict(outcome='fail', after=-1)", '"after"'),
    "snooze": ("dict(outcome='snooze')", '"after"'),
    "fault": ("dict(outcome='fail', fault='\\x1b[2J')", "not printable"),
    "twice": ("raw(line(m) * 2)", "answered twice"),
    "endless": ("[raw(b'x' * 65536) for _ in iter(int, 1)]", "more than 32 MiB"),
    "closed": ("os.close(3)", "closed descriptor 3"),
    "stdout": ("print(line(m), end='')", "descriptor 3"),
    "stdout and exit": ("print(line(m), end='') or sys.exit()", "descriptor 3"),
}


def test_a_bad_answer_fails_its_message_by_name_and_the_next_gets_a_new_process(reliq, jobs):
    ids = jobs(*(body for body, _ in BAD.values()), "{}")
    reliq("worker", "--drain")
    for message, (name, (_, cause)) in zip(ids, BAD.items(), strict=False):
        [attempt] = history(reliq, message)
        assert attempt.fault == "protocol", name
        assert cause in attempt.stderr.decode().splitlines()[-1], name
    assert faults(reliq, ids[-1]) == [None]
    assert len(set(pids(reliq))) == len(ids)


def test_logging_the_answer_on_stdout_too_is_no_fault(reliq, jobs):
    [message] = jobs("print(line(m)) or time.sleep(0.1) or {}")
    reliq("worker", "--drain")
    assert faults(reliq, message) == [None]


def test_one_that_never_reads_or_floods_holds_up_no_other_queue(reliq, inside, monkeypatch):
    monkeypatch.setattr(stream_link, "READ_SECONDS", 1)
    reliq.store.set_queue("deaf", handler="stream:sleep 600", retries=0)
    reliq.store.set_queue("loud", handler="stream:yes", retries=0, timeout=0.5)
    reliq.store.set_queue("other", handler="true")
    deaf, loud = reliq.store.enqueue("deaf", b"x" * 3_000_000), reliq.store.enqueue("loud", "x")
    other = reliq.store.enqueue("other", "x")
    inside("worker", "--drain", "-j", 3)

    assert [faults(reliq, n) for n in (deaf, loud, other)] == [["protocol"], ["timeout"], [None]]
    assert b"has not read its stdin" in history(reliq, deaf)[0].stderr
    assert b"never read it" in history(reliq, loud)[0].stderr
    assert history(reliq, other)[0].finished_at < history(reliq, deaf)[0].finished_at


def test_the_timeout_of_one_that_has_never_answered_asks_whether_it_flushes(reliq, jobs):
    silent, _, slow = jobs("None", "{}", "None", timeout="1s")
    reliq("worker", "--drain")
    assert [faults(reliq, n) for n in (silent, slow)] == [["timeout"]] * 2
    assert history(reliq, silent)[0].stderr.endswith(b"does it flush descriptor 3?\n")
    assert not history(reliq, slow)[0].stderr


def test_one_that_cannot_start_or_exits_without_answering_fails(reliq):
    expected = {"no-such-program": "spawn", "read line": "exit:0", "exit 3": "exit:3"}
    for command in expected:
        reliq.store.set_queue(command, handler=f"stream:{command}", retries=0)
    ids = [reliq.store.enqueue(command, "x") for command in expected]
    reliq("worker", "--drain")
    assert [faults(reliq, n) for n in ids] == [[fault] for fault in expected.values()]


@pytest.mark.parametrize("status", [0, 1])
def test_one_may_exit_between_messages(reliq, jobs, status):
    ids = jobs(*[f"raw(line(m)) or time.sleep(0.2) or sys.exit({status})"] * 2)
    reliq("worker", "--drain")
    assert [faults(reliq, n) for n in ids] == [[None], [None]]


def test_messages_in_flight_share_a_process_and_are_answered_in_any_order(reliq, jobs):
    reliq.store.set_queue("jobs", in_flight=3, reply_to="results")
    release = "[raw(line(h, result=str(h['id']))) for h in held[::-1]] and {'result': shared}"
    jobs(HOLD, HOLD, release.replace("shared", "os.environ['RELIQ_SHARED']"))
    reliq("worker", "jobs", "--drain", "-j", 3)
    assert results(reliq) == [b"1", b"2", b"1"]
    assert len(set(pids(reliq))) == 1


def test_a_crash_fails_all_in_flight_and_each_has_its_last_words(reliq, jobs):
    reliq.store.set_queue("jobs", in_flight=3)
    ids = jobs(HOLD, HOLD, "sys.exit('out of luck')")
    reliq("worker", "--drain", "-j", 3)
    ends = [(a.fault, a.stderr) for n in ids for a in history(reliq, n)]
    assert ends == [("exit:1", b"out of luck\n")] * 3


@pytest.mark.parametrize(
    ("trouble", "timeout", "fault"),
    [("None", "1s", "timeout"), ("dict(outcome='?')", None, "protocol")],
)
def test_a_restart_over_one_costs_the_others_no_retry(reliq, jobs, trouble, timeout, fault):
    reliq.store.set_queue("jobs", in_flight=3, retries=0)
    [bystander] = jobs("{} if m['attempt'] > 1 else None")
    [fragile] = jobs("None", delivery="at-most-once")
    [culprit] = jobs(trouble, timeout=timeout)
    reliq("worker", "--drain", "-j", 3)
    assert [attempt.outcome for attempt in history(reliq, bystander)] == [
        "interrupted",
        "succeeded",
    ]
    assert (state(reliq, fragile), faults(reliq, culprit)) == ("dead", [fault])


def test_its_output_is_live_and_it_dies_with_its_worker(reliq, jobs):
    [message] = jobs("print('working')")
    worker = reliq.start("worker")
    wait_until(lambda: (seen := history(reliq, message)) and seen[0].stdout == b"working\n")
    worker.kill()
    wait_until(lambda: not is_alive(pids(reliq)[0]))


def test_it_can_be_a_policy_service(reliq, jobs):
    answer = """jq -c '{receipt, outcome: "ok", result: ({retry: false} | tojson)}' >&3"""
    need("jq")
    service = "stream:" + answer.replace("-c", "-c --unbuffered")
    [message] = jobs("dict(outcome='fail')", policy=service)
    reliq("worker", "--drain")
    assert state(reliq, message) == "dead"


def test_bad_and_useless_settings_are_named(inside):
    for words in (("--handler", "stream: "), ("--in-flight", 0), ("--python", "")):
        inside("queue", "set", "q", *words, status=2)
    assert "no effect" in inside("queue", "set", "q", "--handler", "cat", "--in-flight", 2).err


@pytest.mark.parametrize(
    ("trouble", "timeout", "fault"),
    [("os._exit(1)", None, "exit:1"), ("None", "1s", "timeout"), ("raw('?\\n')", None, "protocol")],
)
def test_what_is_claimed_ahead_is_sent_in_turn_and_spends_no_retry(
    reliq, jobs, trouble, timeout, fault
):
    ids = jobs(*["{}"] * 200)
    [culprit] = jobs(trouble, timeout=timeout)
    ids += jobs(*["{}"] * 200, "{} # " + "x" * 200_000, "{}")
    reliq("worker", "--drain")
    assert faults(reliq, culprit) == [fault]
    assert (reliq.store.count(state="done"), len(pids(reliq))) == (len(ids), len(ids) + 1)
    assert {reliq.store.get(n).attempts for n in ids} == {1}


def test_garbage_behind_a_good_answer_costs_what_was_claimed_ahead_nothing(reliq, jobs):
    ids = jobs(*(["{}"] * 30 + ["raw(line(m) + '?\\n')"]) * 3, "{}")
    reliq("worker", "--drain")
    assert [faults(reliq, n) for n in ids] == [[None]] * len(ids)
    assert len(set(pids(reliq))) == 4


@pytest.mark.parametrize(
    "on_sigterm",
    [
        "[raw(line(h, outcome='fail')) for h in held] and os._exit(0)",
        "time.sleep(2) or os._exit(0)",
    ],
    ids=["fails what it has", "outlasts their timeouts"],
)
def test_how_it_takes_a_restart_costs_the_others_no_retry(reliq, jobs, on_sigterm):
    reliq.store.set_queue("jobs", in_flight=2, retries=0)
    trap = f"__import__('signal').signal(15, lambda *_: {on_sigterm})"
    [bystander] = jobs(f"{{}} if m['attempt'] > 1 else [{trap}] and {HOLD}", timeout="2.5s")
    [culprit] = jobs("None", timeout="1s")
    reliq("worker", "--drain", "-j", 2)
    assert [each.outcome for each in history(reliq, bystander)] == ["interrupted", "succeeded"]
    assert faults(reliq, culprit) == ["timeout"]
