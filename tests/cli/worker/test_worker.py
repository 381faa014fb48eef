"""The worker with shell handlers."""

import json
import os

from support.command import is_alive, wait_until


def lines_of(path):
    return path.read_text().split() if path.exists() else []


def test_a_handler_gets_the_body_and_its_variables_but_not_the_workers_transaction(reliq):
    reliq.script("h.sh", "cat > body; env > env; echo result")
    reliq("queue", "set", "q", "--handler", "./h.sh")
    message = reliq.store.enqueue("q", bytes(range(256)), headers={"név": "a b"}, ack_id="x1")

    done = reliq("worker", "--drain", env={"RELIQ_TX": "tx-9"}, cwd="/")

    assert (done.out, done.err) == ("", "")
    assert (reliq.folder / "body").read_bytes() == bytes(range(256))
    lines = (reliq.folder / "env").read_text().splitlines()
    env = dict(line.split("=", 1) for line in lines if line.startswith("RELIQ_"))
    assert not env.pop("RELIQ_RECEIPT").isdigit()
    assert env.pop("RELIQ_ANNOUNCED")
    assert json.loads(env.pop("RELIQ_HEADERS")) == {"név": "a b"}
    assert env == {
        "RELIQ_DB": reliq.location,
        "RELIQ_ID": str(message),
        "RELIQ_UID": reliq.store.get(message).uid,
        "RELIQ_QUEUE": "q",
        "RELIQ_ATTEMPT": "1",
        "RELIQ_ACK_ID": "x1",
        "RELIQ_SCRIPT_FOLDER": str(reliq.folder),
    }
    assert reliq.json("inspect", message)["history"][0]["stdout"] == "result\n"


def test_until_empty_stays_through_retries_and_reports_a_death(reliq_on_each):
    reliq, store = reliq_on_each, reliq_on_each.store
    store.set_queue("q", handler='[ "$RELIQ_ATTEMPT" -ge "$(cat)" ]', retries=2, interval=0.05)
    lucky, doomed = store.enqueue_many("q", ["3", "4"])

    done = reliq("worker", "--until-empty", "--log-format", "json", status=1)

    assert [(m.state, m.attempts) for m in map(store.get, (lucky, doomed))] == [
        ("done", 3),
        ("dead", 3),
    ]
    *events, verdict = done.err.splitlines()
    assert [json.loads(event)["fault"] for event in events] == ["exit:1"] * 5
    assert "1 message died" in verdict
    reliq("worker", "--until-empty", "--no-strict")


def test_drain_leaves_what_is_not_due_and_a_limit_stops_early(reliq):
    store = reliq.store
    store.set_queue("q", handler="true")
    store.enqueue_many("q", ["a", "b", "c"])
    later = store.enqueue("q", "d", delay="1h")

    reliq("worker", "--until-empty", "--max-messages", 2, "-j", 4, status=75)
    assert store.count(state="done") == 2
    reliq("worker", "--drain")
    assert (store.count(state="done"), store.get(later).state) == (3, "scheduled")
    reliq("worker", "--until-empty", "--max-time", "100ms", status=75)


def test_queues_take_turns(reliq):
    for queue in "ab":
        reliq.store.enqueue_many(queue, ["x"] * 3)
    reliq("worker", "a", "b", "--drain", "--handler", 'echo "$RELIQ_QUEUE" >> order')
    assert lines_of(reliq.folder / "order") == list("ababab")


def test_jobs_run_side_by_side(reliq):
    reliq.store.enqueue_many("q", ["x"] * 3)
    meet = 'touch "at$RELIQ_ID"; until [ -e at1 -a -e at2 -a -e at3 ]; do sleep 0.02; done'
    reliq("worker", "q", "-j", 3, "--drain", "--handler", meet)
    assert reliq.store.count(state="done") == 3


def test_faults_are_named(reliq):
    handlers = {"exit:7": "exit 7", "signal:KILL": "kill -9 $$", "spawn": "./missing.sh"}
    for fault, handler in handlers.items():
        reliq.store.set_queue(fault, handler=handler, retries=0)
    ids = [reliq.store.enqueue(fault, "x") for fault in handlers]
    reliq("worker", "--drain")
    assert [reliq.store.get(each).fault for each in ids] == list(handlers)


def test_a_flood_of_output_or_an_unread_body_does_no_harm(reliq):
    store = reliq.store
    store.set_queue("loud", handler="head -c 1000000000 /dev/zero; echo end; exit 1", retries=0)
    store.set_queue("deaf", handler="true")
    loud, deaf = store.enqueue("loud", "x"), store.enqueue("deaf", b"x" * 5_000_000)

    reliq.shell("ulimit -d 400000; exec reliq worker --drain")

    assert (store.get(loud).fault, store.get(deaf).state) == ("exit:1", "done")
    kept = reliq.json("inspect", loud)["history"][0]["stdout"]
    assert kept.startswith("[reliq: earlier output was cut]")
    assert kept.endswith("end\n")
    assert len(kept) < 66_000


def test_a_timeout_kills_a_tree_that_ignores_sigterm(reliq):
    reliq.script("h.sh", "trap '' TERM; sleep 600 & echo $! $$ > pids; wait")
    reliq.store.set_queue("q", handler=f"{reliq.folder}/h.sh", timeout=1, retries=0)
    message = reliq.store.enqueue("q", "x")
    reliq("worker", "q", "--handler", "./h.sh", "--drain")
    assert reliq.store.get(message).fault == "timeout"
    assert [is_alive(pid) for pid in lines_of(reliq.folder / "pids")] == [False, False]


def test_cancel_stops_a_running_handler(reliq_on_each):
    reliq = reliq_on_each
    message = reliq.store.enqueue("q", "x")
    worker = reliq.start("worker", "q", "--drain", "--handler", "echo $$ > pid; exec sleep 600")
    (pid,) = wait_until(lambda: lines_of(reliq.folder / "pid"))
    reliq.store.cancel(message)
    assert worker.wait() == 0
    assert (is_alive(pid), reliq.store.get(message).state) == (False, "cancelled")


def test_single_yields_to_a_live_worker_but_not_to_a_killed_one(reliq):
    store = reliq.store
    store.set_queue(
        "q", handler="echo $RELIQ_ID >> " + str(reliq.folder / "ran") + "; sleep $(cat)"
    )
    store.enqueue("q", "600")
    first = reliq.start("worker", "--single")
    wait_until(lambda: lines_of(reliq.folder / "ran"))
    second = store.enqueue("q", "0")

    reliq("worker", "q", "--single", "--drain")
    assert store.get(second).state == "ready"
    first.kill()
    first.wait()
    reliq("worker", "q", "--single", "--drain")
    assert store.get(second).state == "done"


def test_an_idle_worker_picks_up_a_new_queue(reliq):
    reliq.start("worker")
    wait_until(lambda: os.path.isdir(reliq.location + "-bells"))
    reliq.store.set_queue("new", handler="true")
    message = reliq.store.enqueue("new", "x")
    reliq("wait", message, "--timeout", 60)
    assert reliq.store.get(message).state == "done"


def test_a_queue_without_a_handler_is_not_silently_ignored(reliq):
    reliq.store.enqueue("q", "x")
    assert "no handler" in reliq("worker", "q", "--until-empty", status=2).err
    assert "--handler" in reliq("worker", "--handler", "true", status=2).err


def test_32_producers_and_4_workers_run_each_message_once(reliq):
    handler = 'echo "$(cat)" >> ran'
    workers = [reliq.start("worker", "q", "--handler", handler) for _ in range(4)]
    producers = [reliq.start("enqueue", "q", f"m{n}") for n in range(32)]

    assert [(p.wait(), p.stderr.read()) for p in producers] == [(0, b"")] * 32
    wait_until(lambda: reliq.store.count(state="done") == 32)
    for worker in workers:
        worker.terminate()
    assert [worker.communicate()[1] for worker in workers] == [b""] * 4
    assert sorted(lines_of(reliq.folder / "ran")) == sorted(f"m{n}" for n in range(32))


def test_a_missing_secret_matters_only_while_its_queue_has_work(reliq):
    reliq.store.set_queue("q", handler="http://127.0.0.1:9/", sign_secret_env="HOOK_KEY")
    assert reliq("worker", "--until-empty").err == ""
    reliq.store.enqueue("q", "x", delay="1h")
    assert "HOOK_KEY" in reliq("worker", "--until-empty", status=75).err
    reliq("worker", "--drain")
    reliq.store.enqueue("q", "x")
    assert "HOOK_KEY" in reliq("worker", "--drain", status=75).err


def test_a_death_at_the_claim_is_logged(reliq):
    reliq.store.enqueue("q", "x", delivery="exactly-once")
    logged = reliq("worker", "q", "--drain", "--handler", "http://127.0.0.1:9/").err
    assert "dead after config" in logged


def test_drain_does_not_wait_for_a_slot_that_a_transaction_holds(reliq):
    reliq.store.set_queue("q", handler="true", concurrency=1)
    _, second = reliq.store.enqueue_many("q", ["a", "b"])
    reliq.store.transaction(timeout=None).receive("q")
    reliq("worker", "--drain")
    assert reliq.store.get(second).state == "ready"


def test_python_handlers_are_imported_once_and_get_to_flush_their_files(reliq, monkeypatch):
    monkeypatch.chdir(reliq.folder)
    for n in range(6):
        text = f"out = open('out{n}', 'a'); out.write('start ')\ndef run(m): out.write('x ')\n"
        (reliq.folder / f"jobs{n}.py").write_text(text)
        reliq.store.set_queue(f"q{n}", handler=f"python:jobs{n}:run", concurrency=1)
        reliq.store.enqueue_many(f"q{n}", ["a", "b"])
    reliq("worker", "--drain")
    assert [lines_of(reliq.folder / f"out{n}") for n in range(6)] == [["start", "x", "x"]] * 6


def test_a_worker_for_one_id_attempts_it_alone(reliq):
    reliq.store.set_queue("q", handler="true")
    first, second = reliq.store.enqueue_many("q", ["a", "b"])
    logged = reliq("worker", "--id", second, "-v", "--log-format", "json").err
    assert (json.loads(logged)["id"], reliq.store.get(first).state) == (second, "ready")


def test_a_worker_that_stays_for_a_paused_queue_says_so(reliq):
    reliq("run", "--later", "true")
    reliq("queue", "pause", "default")
    worker = reliq.start("worker", "--until-empty")
    assert b"is paused" in worker.stderr.readline()
    reliq("queue", "resume", "default")
    assert worker.wait() == 0
