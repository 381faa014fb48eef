import csv
import io
import json
import os
import pty
import re

from reliq_store.features.consumers import acks
from reliq_store.model import outcomes
from reliq_store.queue import receipts
from support.memory import measured

HOSTILE = "=cmd|[bold]x[/] <b>\x1b[2J\x9b\u202e\r\n\ttail"
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def fail(store, queue, fault, stderr=b""):
    (message,) = store.receive(queue)
    outcome = outcomes.Outcome(outcomes.FAILED, fault, stderr=stderr)
    store._database.write(acks.nack, receipts.parse_receipt(message.receipt), outcome)


def on_terminal(reliq, *args, env):
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "80", "NO_COLOR": "", **env}
    process = reliq.start(*args, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    try:
        while data := os.read(ours, 65536):
            shown += data
    except OSError:
        pass  # Linux's way to say that the other end is closed.
    os.close(ours)
    assert process.wait() == 0
    return shown.decode()


def test_selectors_and_counts(reliq, inside):
    store = reliq.store
    for queue, fault in (("mail", "http:503"), ("mail", "http:404"), ("m*", "http:503")):
        store.enqueue(queue, "x", retries=0)
        fail(store, queue, fault, f"said {fault} in {queue}".encode())
    store.enqueue("jobs", "y", key="k", headers={"a": "b"})

    def ids(*args):
        return [int(line) for line in inside("list", *args, "--format", "ids").out.split()]

    assert ids("m*") == [3]
    assert ids("-q", "m*", "--fault", "http:5*") == [1, 3]
    assert ids("--state", "dead", "--limit", 2, "--since", "1h") == [1, 2]
    assert ids("--grep", "404 in") == [2]
    assert ids("--key", "k", "--header", "a=b") == [4]
    assert ids("--older-than", "2001-01-01") == []
    assert inside("list", "mail", "--count").out == "2\n"
    assert inside.json("list", "--state", "dead", "--count-by", "fault") == [
        {"fault": "http:503", "count": 2},
        {"fault": "http:404", "count": 1},
    ]


def test_hostile_text_stays_text_in_every_format(reliq, inside):
    reliq.store.enqueue("=q|[red]", HOSTILE, key=HOSTILE, headers={"h": HOSTILE}, retries=0)
    fail(reliq.store, "=q|[red]", "@fault", HOSTILE.encode() + bytes(range(256)))
    forms = ("table", "json", "jsonl", "csv", "tsv", "markdown")
    out = {form: inside("list", "--body", "--format", form).out for form in forms}
    out |= {"report": inside("inspect", 1).out, "document": inside("inspect", 1, "--json").out}
    assert [form for form, text in out.items() if ACTIVE.search(text)] == []
    assert json.loads(out["json"]) == [json.loads(out["jsonl"])]
    assert json.loads(out["jsonl"])["body"] == HOSTILE
    assert json.loads(out["document"])["history"][0]["stderr"].startswith(HOSTILE)
    for form, dialect in (("csv", "excel"), ("tsv", "excel-tab")):
        (row,) = csv.DictReader(io.StringIO(out[form]), dialect=dialect)
        assert {row[name][0] for name in ("queue", "key", "fault", "body")} == {"'"}
    assert len(out["table"].splitlines()) == 2
    assert len(re.findall(r"(?<!\\)\|", out["markdown"].splitlines()[2])) == 9
    assert "<b>" not in out["markdown"]
    assert "body" not in inside.json("list")[0]


def test_only_a_terminal_cuts_the_table_short_and_says_so(reliq):
    reliq.store.enqueue_many("q", ["[bold]x\x1b[2J"] * 2100)
    reliq.store.cancel(1)
    shown = on_terminal(reliq, "list", env={"NO_COLOR": "1"})
    assert "only the first 100" in shown
    assert "[bold]x" in shown
    assert set(re.findall(r"\x1b\[([0-9;]*.)", shown)) <= {"0m", "1m", "2m"}
    assert len(reliq("list").out.splitlines()) == 2101
    cut = reliq.shell("{ reliq list --format jsonl; echo $? >&2; } | head -n 1")
    assert (json.loads(cut.out)["id"], cut.err) == (1, "0\n")


def test_large_bodies_are_read_only_when_asked_for_and_then_one_at_a_time(reliq, inside):
    store = reliq.store
    store.enqueue_many("q", (b"x" * 2_000_000 for _ in range(40)))
    exported = measured(reliq, "reliq list --body --format jsonl | wc -c")
    assert int(exported.out) > 80_000_000
    assert exported.peak < 70
    # With the bodies gone, a command that still works can't have read them.
    store._database.write(lambda change: change.sql.run("DELETE FROM reliq_bodies"))
    assert inside("list").out.count("(1.9 MiB)") == 40
    assert len(inside.json("list")) == 40
    assert inside("cancel", "--all").out == inside("replay", "--state", "cancelled").out != ""


def test_inspect_tells_the_whole_story_in_80_columns(reliq, inside):
    store = reliq.store
    store.set_queue("mail", retries=2, interval=0, handler="./send.sh")
    store.enqueue("mail", "Dear " * 500, group="ada")
    for stderr in (b"refused\n", b"refused\n", b"noise\n" * 100 + b"the real cause\n"):
        fail(store, "mail", "exit:7", stderr)
    report = inside("inspect", 1).out
    assert report.startswith("Message 1 in mail: dead\n")
    assert report.endswith("  | the real cause\n")
    assert max(map(len, report.splitlines())) <= 80
    assert report.count("failed with exit:7") == 3
    assert " ".join(report.split()).count("reliq replay 1") == 1
    for part in ("reliq replay 1", "./send.sh", "inspect 1 --raw", "| refused", "last 30 lines"):
        assert part in " ".join(report.split())
    document = inside.json("inspect", 1)
    assert (document["policy"]["retries"], document["policy"]["max_interval"]) == (2, 3600)
    assert "dead" in document["why"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", document["finished_at"])
    keys = {"attempt", "started_at", "finished_at", "handler", "outcome", "fault", "stdout"}
    assert [keys < set(attempt) for attempt in document["history"]] == [True] * 3
    inside("inspect", 2, status=3)
