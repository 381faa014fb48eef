"""What the pages and the report hold."""

import html
import re

import pytest

from reliq_cli.console import colours
from reliq_cli.console.views import overview
from reliq_store.queue.output import Excerpt
from support.command import Reliq, wait_until
from support.console import MARKUP, Console, kill, words
from support.samples import outside

SECRET = "hunter2-0123456789"


def crawl(console):
    """Every page that links lead to, but for further filters."""
    pages, waiting = {}, ["/"]
    while waiting:
        if (path := waiting.pop()) not in pages:
            response = console.ask("GET", path)
            assert response.status == 200, (path, words(response.text))
            is_page = "text/html" in response.headers["content-type"]
            pages[path] = response.text if is_page else ""
            links = map(html.unescape, re.findall(r'href="(/[^"]*)"', pages[path]))
            waiting += [n for n in links if not ("?" in path and "/messages?" in n)]
    return pages


def test_users_text_stays_text_and_secrets_stay_hidden(reliq):
    fail = reliq.script("fail.sh", 'cat; printf "%s\\377\\342\\200\\256\\n" "$1" >&2; exit 1')
    words_after = ("--retries", 0, "--", fail, MARKUP, "--password", SECRET)
    reliq("run", "--later", "-q", MARKUP, "--header", f"note={MARKUP}", *words_after)
    reliq("schedule", "set", MARKUP, "0 2 * * *", *words_after)
    reliq("schedule", "run", MARKUP)
    reliq("worker", "--drain", status=None)
    reliq.store.set_queue("hook", handler=f"true --token={SECRET}")
    reliq.store.enqueue("hook", MARKUP, headers={"api-token": SECRET}, key=MARKUP)
    (dead,) = kill(reliq.store, "mail", [MARKUP], fault=MARKUP)
    console = Console(reliq)
    told = console.act(console.plan("move", id=dead), to=MARKUP, name=MARKUP, note=MARKUP)
    assert "--note '<img src=x" in told

    pages = crawl(console) | {"report": reliq("report", "--body", "-o", "-").out}

    assert {"/messages/1", "/messages/3", "/jobs"} <= pages.keys()
    for path, page in pages.items():
        assert not re.search(r"<img|\u202e| style=|<script>", page), path
        assert SECRET not in page, path
    for path in ("/", "/messages", "/messages/1", f"/messages/{dead}", "/jobs", "report"):
        assert MARKUP in words(pages[path]), path
    raw = console.ask("GET", "/messages/3/body")
    assert (raw.text, raw.headers["content-type"]) == (MARKUP, "text/plain; charset=utf-8")
    console.stop()


def test_a_bad_request_gets_a_page_that_says_so(reliq_on_each):
    kill(reliq_on_each.store, "mail", ["a"])
    console = Console(reliq_on_each)
    for path, status, told in [
        ("/messages/99", 404, "no message 99"),
        ("/messages/" + "9" * 30, 404, "no message"),
        ("/messages/x", 400, "not a message id"),
        ("/messages/1?step=-1", 400, "not a whole number"),
        (f"/messages/1?step={2**63 - 1}&attempt={2**63 - 1}", 200, "Attempt 1"),
        ("/messages/1/output?stream=stdout&attempt=7", 404, "no attempt 7"),
        ("/messages/1/output?stream=body", 400, "not one of"),
        ("/messages?state=gone", 400, "not one of"),
        ("/messages?since=soon", 400, "not a duration"),
        ("/messages?header=x", 400, "K=V"),
        ("/messages?qeueu=mail", 400, "no filter 'qeueu'"),
        ("/messages?before=" + "9" * 30, 400, "not a whole number"),
        ("/messages?key=%00", 400, "without NUL"),
        ("/messages?child-of=99", 404, "no message 99"),
        ("/messages?" + "queue=a&" * 200, 400, "more than 100"),
        (
            "/messages?queue=%00%ff&fault=%00%ff&grep=%00%ff&body-grep=%ff",
            200,
            "No message matches",
        ),
        ("/messages?state=dead&fault=%00%ff&error=%00%ff", 200, "No message matches"),
        ("/find?id=nobody", 404, "nobody"),
        ("/job?name=nobody", 404, "no job"),
        ("/job?name=%00", 400, "not printable"),
        ("/jobs?from=99", 200, "Jobs"),
        ("/confirm/enqueue", 404, "no action"),
        ("/confirm/replay?qeueu=mail", 400, "no filter"),
        ("/confirm/pause?queue=nobody", 404, "no queue"),
        ("/confirm/approve?id=1&step=ask", 409, "no longer asking"),
        ("/static/..%2Froutes.py", 404, "no such page"),
    ]:
        assert told in words(console.page(path, status)), path
    console.stop()


def test_a_store_that_appears_later_is_shown(reliq):
    console = Console(reliq)
    assert "There is no store here yet" in console.page("/")
    assert not (reliq.folder / "reliq.db").exists()

    kill(reliq.store, "mail", ["a"])

    assert "1 thing needs you" in console.page("/")
    first = console.ask("GET", "/messages/1", **{"Reliq-Seen": "nothing"})
    same = {"Reliq-Seen": first.headers["reliq-tag"]}
    assert console.ask("GET", "/messages/1", **same).status == 204
    reliq.store.cancel(1)
    wait_until(lambda: "It was cancelled" in console.ask("GET", "/messages/1", **same).text)


@pytest.mark.direct("it restarts the server")
def test_a_page_says_when_the_server_is_down_and_then_recovers(
    postgres_cluster, postgres_url, tmp_path
):
    with Reliq(postgres_url, tmp_path) as reliq:
        reliq.store.enqueue("mail", "a")
        console = Console(reliq)
        ticket = console.plan("cancel", id=1)
        postgres_cluster.stop()
        try:
            assert "This page keeps trying" in console.page("/", 503)
            assert "Cancelled" not in console.act(ticket)
        finally:
            postgres_cluster.start()
        assert "Message 1 ready" in words(console.page("/messages/1"))
        console.stop()


def test_a_lock_is_stuck_once_someone_has_waited_long(reliq):
    for _ in range(2):
        reliq.start("lock", "deploy", "--", "sleep", 600)
    wait_until(lambda: [lock for lock in reliq.store.status().locks if lock.waiters])
    database = reliq.store._database

    assert overview.read(database, overview.new_activity()).troubles == 0
    now = database.clock()
    reliq.store._database.write(
        lambda change: change.sql.run("UPDATE reliq_locks SET since = ?", (now - 600_000_000,))
    )
    assert "deploy has 1 waiter, the first for 10m" in words(reliq("report", "-o", "-").out)


def test_work_that_nothing_takes_needs_a_person_whatever_the_cause(store, database):
    def stalled():
        return [queue.name for queue in overview.read(database, overview.new_activity()).stalled]

    for queue in ("forgotten", "received", "limited"):
        store.enqueue_many(queue, ["a", "b"])
    assert stalled() == []
    store.ack(store.receive("received")[0])
    store.set_queue("limited", rate="1/d")
    store.snooze(store.receive("limited")[0], "1h")
    query = "UPDATE reliq_messages SET due_at = due_at - 3600000000 WHERE state = 'ready'"
    database.write(lambda change: change.sql.run(query))

    assert stalled() == ["forgotten"]


def test_a_crowded_overview_tells_each_cause_once_and_says_what_it_covers(inside, reliq):
    for number in range(12):
        reliq.store.set_queue(f"idle-{number}", handler="true")
        reliq.store.enqueue_many(f"idle-{number}", ["a"])
        reliq.store.enqueue_many(f"paused-{number}", ["a"])
        reliq.store.pause(f"paused-{number}")
        kill(reliq.store, "mail", ["a"], fault=f"cause:{number}")
    reliq.store.set_queue("calm", retries=1)

    whole = words(inside("report", "-o", "-").out)

    assert "22 things need you" in whole  # the worker, 12 queues, 8 causes, and the other causes
    assert all(text in whole for text in ("No worker is running", "and 9 more queues"))
    assert all(f"paused-{n} has had work due" in whole for n in range(12))
    assert all(f"cause:{n} (nothing" in whole.partition("messages Id")[0] for n in range(12))
    assert "Nothing needs you in calm" in words(inside("report", "-q", "calm", "-o", "-").out)


def test_a_report_has_no_result_and_no_body_unless_asked(reliq_on_each):
    reliq = reliq_on_each
    handler = 'read n _; echo "stdout:$n"; echo "stderr:$n" >&2; exit $n'
    reliq.store.set_queue("work", handler=handler, retries=0)
    reliq.store.enqueue_many("work", ["0 private", "1 private"])
    kill(reliq.store, "other", ["elsewhere"])
    reliq.store.set_queue("sent", handler=handler, await_ack=True, ack_timeout="10ms", retries=0)
    sent = reliq.store.enqueue("sent", "0")
    reliq("worker", "--drain", "work", "sent", status=None)
    reliq("wait", sent, status=1)
    assert [(a.outcome, a.stdout) for a in reliq.store.history(sent)] == [("failed", b"stdout:0\n")]
    reliq("map", "--name", "items", "--retries", 0, "false", input="private item\n", status=None)
    path = reliq.folder / "report.html"

    reliq("report", "-o", path)
    plain = path.read_text()
    reliq("report", "-q", "work", "--body", "-o", path)
    chosen = path.read_text()

    assert all(text in plain for text in ("stdout:1", "stderr:1", "stderr:0", "other"))
    assert "private" not in plain
    assert "map/items" in plain
    assert "1 private" in chosen
    assert "stdout:0" not in plain + chosen
    assert "in other" not in chosen
    targets = set(re.findall(r' id="(.*?)"', plain))
    assert {link[1:] for link in re.findall(r'(?:href|src)="(.*?)"', plain)} <= targets


def test_a_report_has_no_argument_unless_asked_and_names_its_selection(inside, reliq):
    command = ("--retries", 0, "--", "sh", "-c", "exit 1", SECRET)
    inside("run", "--later", "--env", "MODE=x", *command)
    inside("schedule", "set", "backup", "0 2 * * *", *command)
    inside("queue", "set", "hook", "--handler", f"false {SECRET}", "--retries", 0)
    reliq.store.enqueue("hook", SECRET)
    reliq("worker", "--drain", status=None)
    reliq.start("lock", "deploy", "--", "sh", "-c", "sleep 600", SECRET)
    wait_until(lambda: reliq.store.status().locks)

    assert SECRET not in inside("report", "-o", "-").out
    assert inside("report", "--body", "-o", "-").out.count(SECRET) >= 6
    selectors = ("-q", "hook", "--state", "dead", "--body-grep", SECRET, "--since", "1h")
    part = words(inside("report", *selectors, "-o", "-").out)
    assert re.search(r"part of the store: queues hook · states dead · since 2.* \*\*\*", part)
    assert SECRET not in part
    assert "There are no jobs" not in part


def test_trouble_that_is_not_yet_a_death_is_told(inside, reliq):
    store = reliq.store
    store.set_queue("down", handler="false", interval="1h")
    store.set_queue("blip", handler="false", interval="1h")
    store.set_queue("mixed", handler="cat >&2; false", retries=0)
    store.set_queue("default", interval="1h")
    store.enqueue_many("down", list("abc"))
    store.enqueue("blip", "a")
    store.enqueue_many("mixed", list("vwxyz"))
    script = "reliq step s --undo 'echo cannot >&2; exit 9' -- true; exit 1"
    undone = int(inside("run", "--later", "--retries", 0, "--", "sh", "-c", script).out)
    reliq("worker", "--drain", status=None)
    reliq("cancel", "--undo", undone, status=None)

    page = words(inside("report", "-o", "-").out)

    assert "3 things need you" in page
    assert re.search("Failing ?exit:1 in down", page)
    assert "1 retrying exit:1 in blip" in page
    assert "2other errors" in page
    assert re.search("Undo failing ?exit:9 in default", page)
    assert f"An undo is failing. Message {undone + 1} has made 1 attempt: exit:9 cannot" in page


def test_a_report_is_refused_a_bad_place_or_message(inside, reliq):
    reliq.store.enqueue("mail", "a")
    assert "add -o FILE" in inside("report", status=2).err
    assert "store's own files" in inside("report", "-o", reliq.location, status=2).err
    assert "check its folder" in inside("report", "-o", "no/such.html", status=2).err
    inside("report", 99, "-o", "report.html", status=3)
    assert not (reliq.folder / "report.html").exists()


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (b"\x1b[1;31mbad\x1b[22m red\x1b[m.", [[("bad", "bold fg1"), (" red", "fg1"), (".", "")]]),
        (b"\x1b[92ma\r\nb\x1b[39mc\n", [[("a", "fg2")], [("b", "fg2"), ("c", "")]]),
        (b"\x1b[38;5;196ma\x1b[48;2;0;0;200mb", [[("a", "fg1"), ("b", "fg1 bg4")]]),
        (b"\x1b[33m10%\r\x1b[K99%", [[("99%", "fg3")]]),
        (b"\x1b]8;;http://example.com\x07link\x1b]8;;\x07", [[("link", "")]]),
        (b"\x1b[" + b"9" * 5000 + b"mx\x1b[38m", [[("x", "")]]),
    ],
    ids=range(6),
)
def test_colours_become_classes(output, expected):
    assert [line.pieces for line in colours.lines(Excerpt(0, output), 10)] == expected


def test_a_line_keeps_its_offset_as_more_comes():
    whole = Excerpt(0, b"one\ntwo\nthree\n")
    assert (
        colours.lines(whole.last(12), 10) == colours.lines(whole, 2) == colours.lines(whole, 9)[1:]
    )


def test_a_report_has_no_result_of_a_success_that_was_rolled_back(reliq):
    outside(reliq.location, "CREATE TABLE orders (n UNIQUE)", "INSERT INTO orders VALUES (1)")
    handler = "echo res''ult-of-it; reliq tx sql 'INSERT INTO orders VALUES (1)'"
    reliq.store.set_queue("q", handler=handler, delivery="exactly-once", retries=0)
    reliq.store.enqueue("q", "x")
    reliq("worker", "--drain")
    assert [(a.fault, a.stdout) for a in reliq.store.history(1)] == [
        ("rollback", b"result-of-it\n")
    ]
    assert "result-of-it" not in reliq("report", "-o", "-").out
