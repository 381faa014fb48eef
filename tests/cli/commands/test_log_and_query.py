import csv
import io
import json
import signal

from support.command import wait_until

FORMULA = "=cmd|'/c calc'!A1 [bold]"


def test_log_keeps_text_as_text(reliq):
    reliq.store.enqueue(FORMULA, "x")
    reliq.store.nack(reliq.store.receive(FORMULA)[0], fault="@SUM(1)\u202e", dead=True)
    entries = reliq.json("log", "--id", 1)
    assert [(e["event"], e["state"], e["queue"]) for e in entries] == [
        ("enqueue", "ready", FORMULA),
        ("claim", "running", FORMULA),
        ("fail", "dead", FORMULA),
    ]
    *_, death = csv.DictReader(io.StringIO(reliq("log", "--format", "csv").out))
    assert (death["queue"], death["detail"]) == ("'" + FORMULA, r"'@SUM(1)\u202e")
    *_, line = reliq("log", "--since", "1h").out.splitlines()
    assert FORMULA in line
    assert line.isprintable()
    reliq("log", "--id", 2, status=3)


def test_follow_prints_each_change_as_it_happens(reliq_on_each):
    reliq = reliq_on_each
    follower = reliq.start("log", "--follow", "--json", "-q", "mail")
    assert b"no store" in follower.stderr.readline()
    for _ in range(2):
        reliq.store.enqueue("other", "x")
        sent = reliq.store.enqueue("mail", "x")
        assert json.loads(follower.stdout.readline())["id"] == sent


def test_query_shows_bodies_safely(reliq):
    reliq.store.enqueue_many("a", ["=1+1\x1b[2J", b"\xff"])
    select = "SELECT body AS _body FROM reliq_view_messages WHERE queue = ? ORDER BY id"
    assert reliq.json("query", select, "a") == [
        {"_body": "=1+1\x1b[2J"},
        {"_body": {"base64": "/w=="}},
    ]
    assert reliq("query", select, "a", "--format", "csv").out.splitlines()[1] == r"'=1+1\x1b[2J"
    assert "only read" in reliq("query", "DELETE FROM reliq_messages", status=2).err


def test_ctrl_c_ends_an_endless_query(reliq):
    reliq.store.enqueue("a", "x")
    reliq.store.close()
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    running = reliq.start("query", endless, start_new_session=True)
    wait_until((reliq.folder / "reliq.db-shm").exists)
    running.send_signal(signal.SIGINT)
    assert running.wait() == 130
    assert b"Traceback" not in running.stderr.read()
