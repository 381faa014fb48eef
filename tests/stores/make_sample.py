"""Makes the samples of the current format: a SQLite store, an export and PostgreSQL's rows.

    PYTHONPATH=tests python -m stores.make_sample

Run it once for each new format. The samples of released formats are never made again.
"""

import os
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from reliq_store import Store
from reliq_store.admin.transfer.backup import backup
from reliq_store.admin.transfer.exporting import export_to
from reliq_store.features.alerts.tallies import Tally
from reliq_store.features.calls import foreground, maps, remembered, retries
from reliq_store.features.schedules import admin as schedule_admin
from reliq_store.features.steps import checkpoints, questions, step_rows, waiting
from reliq_store.features.steps.additions import Additions
from reliq_store.features.steps.checkpoints import Ending, Place, StepRequest
from reliq_store.features.steps.model import Hold, ScriptRow
from reliq_store.features.tasks import lock as task_lock
from reliq_store.features.transactions import sessions, staging
from reliq_store.model.fingerprints import (
    FileState,
    Fingerprint,
    Reading,
    Script,
    digest,
    of_arguments,
)
from reliq_store.model.outcomes import FAILED, SUCCEEDED, Outcome
from reliq_store.model.rows import DIGESTS_IN_USE, StoredCommand
from reliq_store.model.text import to_json
from reliq_store.queue import holders
from reliq_store.queue.drafts import make_draft, make_envelope
from reliq_store.queue.queues import pause
from reliq_store.queue.receipts import Target
from reliq_store.queue.settle import settle
from reliq_store.storage.backend import FORMAT
from reliq_store.storage.unit_of_work import noted, on_behalf_of
from stores.past_work import add_past_work
from support.contents import imported
from support.postgres import Cluster
from support.rig import Rig, holder_of, run_schedule

EVERY_BYTE = bytes(range(256))
ODD_TEXT = 'é😀 \x1b[31m[bold]=1+1 "\\\n'
LIFETIME = "36000d"
COMMAND = StoredCommand(["printf", "a b", "\udcff"], "/", {"PATH": "/bin"}, host="sample-host")
EVERY_FACT = Fingerprint(
    *(of_arguments([b"put"]), {"REGION": digest(b"eu")}, "sample-host", "/srv/app", "."),
    *({"a.tgz": digest(b"abc")}, Reading(3, True, digest(b"abc")), Script("put", digest(b""))),
    *([FileState("a.tgz", 3, 10**15)], ["name", "size"], 1),
)


def fill(store):
    """Leaves every kind of record, and a message in every state. Nothing in it ever lapses."""
    _queues(store)
    _finished_messages(store)
    _unfinished_messages(store)
    _transactions(store)
    _tasks(store)
    _callers(store)
    _schedules(store)
    _jobs(store)
    _steps(store)
    _live_output(store)
    _repairs(store)
    _remembered_work(store)
    _lock_waiter(store)
    _moved_job(store)
    add_past_work(store, COMMAND)
    _digests(store)
    _outbox(store)
    # The last id goes to a message that is gone, so only the counter remembers it.
    with store.transaction() as tx:
        tx.enqueue("out", b"dropped")
        tx.rollback()


def _queues(store):
    store.set_defaults(jitter=0.5)
    store._database.write(pause, "paused ☃", None)
    store.set_queue("mail", retries="forever", delays="1s,1m", breaker=3, rate="1000000/s")
    store.set_queue("mail", keep="forever")
    store.set_queue("hooks", handler="https://example.com/a", fallback=["cat"], tz="UTC")
    store.set_queue("hooks", proxy="env", output_limit="1MiB", undo_on_death=True, timeout="off")
    store.set_queue("streams", handler="stream:./serve", in_flight=8, python="/usr/bin/python3")
    store.set_queue("hooks", downtime=["0 2 * * * for 1h"], http_header=["X-Token: ${TOKEN}"])


def _finished_messages(store):
    store.enqueue("mail", EVERY_BYTE, headers={"to": ODD_TEXT}, key="k1", key_for="forever")
    store.ack(*store.receive("mail"))
    store.enqueue("mail", ODD_TEXT, priority=-5, dead_to="deaths")
    (message,) = store.receive("mail", wait=60)
    outcome = Outcome(FAILED, "exit:7", ODD_TEXT.encode(), EVERY_BYTE, final=True)
    store._database.write(_end_as_a_worker, message.id, outcome)
    store.cancel(store.enqueue("mail", b""))


def _unfinished_messages(store):
    database = store._database
    store.enqueue_many("line", [b"head", b"blocked"], group="g")
    store.receive("line", lease=LIFETIME)
    store.enqueue("later", b"later", delay=LIFETIME, key="k2", headers={"retryAckInterval": "500"})
    store.enqueue("acks", b"sent", ack_id="order-1", await_ack=True, ack_timeout=LIFETIME)
    (message,) = store.receive("acks")
    database.write(_end_as_a_worker, message.id, Outcome(SUCCEEDED))
    envelope = make_envelope("default", command=COMMAND, delay=LIFETIME)
    database.write(staging.send, None, envelope, [[(b"", None, None, None)]])


def _end_as_a_worker(change, message_id, outcome):
    change.sql.run("UPDATE reliq_messages SET handler = './send' WHERE id = ?", (message_id,))
    settle(change, [(change.message(message_id), outcome)])


def _transactions(store):
    database = store._database
    with store.transaction() as tx:
        tx.enqueue("in", b"to be held")
    tx = store.transaction(timeout=None)
    tx.receive("in")
    tx.enqueue("out", b"staged")
    tx.sql("INSERT INTO orders VALUES (?, ?)", 2**62, ODD_TEXT)
    undo = make_envelope("default", command=COMMAND._replace(host=None))
    database.write(staging.stage_compensation, tx.id, undo, (b"", None, None, None))
    database.write(sessions.open_session, "nightly", 36000 * 86400.0)
    database.write(staging.join, store.transaction(timeout=None).id, "nested-atomic")
    store.join("nightly").enqueue("out", b"in a session")


def _tasks(store):
    store.once("add-index", lambda last: None, version="1.10")
    store.once("assets", lambda last: None, revision="9fceb02")
    store.once("beta", lambda last: None, version="2.0.0-rc.1")
    with suppress(ZeroDivisionError):
        store.once("backfill", lambda last: 1 / 0)
    request = task_lock.TaskRequest(
        "migrate", "2", '["./migrate"]', holder_of(store._database, 5, 36000 * 86400.0)
    )
    task_lock.acquire(store._database, request, 0, print)


def _callers(store):
    write, lease = store._database.write, 36000 * 86400.0
    options = {"lock": "api"}
    envelope = make_envelope(retries.KEPT_QUEUE, command=COMMAND, umask=0o027, options=options)
    write(
        retries.start,
        retries.RetryRequest(holder_of(store._database, 1, lease), envelope, b"", True, "deploy"),
    )
    request = maps.MapRequest(
        holder_of(store._database, 2, lease), ["convert", "{}"], {"retries": 0}, "thumbs"
    )
    write(maps.start, request)
    write(maps.add, request, [b"a.png", b"b.png"], ["a", "b"])


def _schedules(store):
    store.set_schedule(
        "backup",
        "@daily",
        tz="UTC",
        command=COMMAND.argv,
        env={"PATH": "/bin"},
        host="sample-host",
        stdin=EVERY_BYTE,
    )
    store.set_schedule("report", "every 1h", tz="Europe/Paris", queue="reports", alert_to="ops")
    store.pause_schedule("*")
    store.cancel(run_schedule(store, "report"))


def _jobs(store):
    def run(change, outcome, path):
        envelope = make_envelope(
            "default", command=COMMAND._replace(host=None), options={"label": "sync ☃"}
        )
        started = foreground.start(change, envelope, make_draft(b""), holder)
        around = to_json(
            {"folder": "/", "PATH": path, "commit": "9f" * 20, "script": None, "stdout": "log"}
        )
        outcome = outcome._replace(usage=(1500, 8 << 20), surroundings=around)
        foreground.finish(change, started.claim, outcome, keeps_failure=False, keeps_success=True)
        holders.release(change, holder.token)

    holder = holder_of(store._database, 6)
    store._database.write(run, Outcome(SUCCEEDED), "/opt/bin:/bin")
    store._database.write(run, Outcome(FAILED, "exit:127", stderr=ODD_TEXT.encode()), "/bin")


def _steps(store):
    write, script = store._database.write, store._database.read(retries.find, "deploy")
    place = Place(Target(script.id, script.token))
    request = StepRequest(place, "build", work=Fingerprint(of_arguments([b"make"])), undo=COMMAND)
    step = checkpoints.start(store._database, request).step
    write(checkpoints.finish, place, step, Ending(stdout=EVERY_BYTE))
    write(waiting.begin, place, waiting.Wait(36000 * 86400.0, queue="approvals", key="v1"), None)
    write(waiting.begin, place, waiting.Wait(question=ODD_TEXT, other_person=True), None)
    store.enqueue("merge", b"after the deploy", needs=[script.id], needs_finished=[2], group="g")
    row = ScriptRow(script.id, 2**62, undo_queue="default", umask=0o22, undo_lock='{"lock":"api"}')
    write(step_rows.save, row.with_holds({"db": Hold(1, "00000000000000ab")}))


def _live_output(store):
    running = store._database.read(retries.find, "deploy")
    pieces = [(running.id, running.attempts, "stdout", start, EVERY_BYTE) for start in (0, 256)]
    columns = ("message_id", "attempt", "stream", "start", "data")
    store._database.write(lambda change: change.sql.insert("reliq_output", columns, pieces))


def _repairs(store):
    def record(change):
        columns = ("message_id", "position", "attempts", "replaced_at", "actor", "body")
        old_body = (2, 1, 1, change.now, change.actor, EVERY_BYTE)
        change.sql.insert("reliq_old_bodies", columns, [old_body])
        change.sql.run("UPDATE reliq_task_runs SET message_id = 2 WHERE task = 'backfill'")
        change.sql.run(
            "UPDATE reliq_journal SET from_queue = 'in', note = ?, on_behalf_of = 'ci' "
            "WHERE first_id = 3",
            (ODD_TEXT,),
        )

    store._database.write(record)


def _remembered_work(store):
    """A script with saved variables, a step that fed a CI job, and a map as a step."""
    database, lease = store._database, 36000 * 86400.0
    command = COMMAND._replace(variables="/saved/variables-1", stdin="/saved/stdin-1")
    work = Fingerprint(of_arguments([b"release"]), host="sample-host", folder="/")
    envelope = make_envelope(retries.KEPT_QUEUE, command=command)
    request = retries.RetryRequest(holder_of(database, 7, lease), envelope, b"", True, "release")
    database.write(retries.start, request._replace(work=work, keep_for=int(lease * 10**6)))
    script = database.read(retries.find, "release")
    place = Place(Target(script.id, script.token))
    tag = checkpoints.start(database, StepRequest(place, "tag", work=work, undo=command)).step
    additions = Additions({"GITHUB_OUTPUT": "tag=v1\n"}, announces=True, saved="/saved/secrets-1")
    ending = Ending(stdout=b"***", is_masked=True, additions=additions)
    database.write(checkpoints.note_retry, tag, "exit:1")
    database.write(checkpoints.finish, place, tag, ending)
    step = checkpoints.start(database, StepRequest(place, "upload", kind="map")).step
    upload = maps.MapRequest(holder_of(database, 8, lease), ["put", "{}"], {}, step.uid, step=step)
    database.write(maps.start, upload)
    (item,) = database.write(maps.add, upload, [b"a.tgz"], ["a"])
    database.write(remembered.save, item.id, EVERY_FACT)
    database.write(maps.add, upload, [b"b.tgz"], ["b"])
    database.write(waiting.begin, place, waiting.Wait(question="Go on?"), None)
    with on_behalf_of("ci"):
        database.write(noted(questions.answer, ODD_TEXT), script.id, "approved")
    _set(store, "messages", f"id = {item.id}", listed_at=database.clock())
    _set(store, "steps", "name = 'tag'", first_done_at=database.clock(), passed_under="1.1")
    _set(store, "attempts", "message_id = 2", additions=additions.to_json(), note=ODD_TEXT)
    _set(store, "holders", "token = 7", guardian=2)


def _set(store, table, condition, **columns):
    """For what only real processes, or a moment between two commits, would leave."""
    query = f"UPDATE reliq_{table} SET {', '.join(f'{c} = ?' for c in columns)} WHERE {condition}"
    assert store._database.write(lambda change: change.sql.run(query, (*columns.values(),)))


def _lock_waiter(store):
    options = {"lock": "api", "lock_slots": 1, "lock_wait": LIFETIME, "idle_timeout": "1h"}
    options |= {"notify": ["env:OPS"], "remind": "4h"}
    envelope = make_envelope("deploys", command=COMMAND._replace(host=None), options=options)
    store._database.write(staging.send, None, envelope, [[(b"", None, None, None)]])
    own_clock, rig = store._database.clock, Rig(store)
    store._database.clock = own_clock
    assert not rig.claim(queues=["deploys"])


def _moved_job(store):
    """A schedule that was imported from a crontab and renamed, and a run that was unusual."""
    pings = {"ping_start": "https://example.com/start", "ping_fail": "https://example.com/fail"}
    store.set_schedule("dump-1a2b", "@daily", tz="UTC", queue="reports", **pings)
    store.pause_schedule("dump-1a2b")

    def record(change):
        schedule_admin.rename(change, "dump-1a2b", "dump")
        change.sql.run(
            "UPDATE reliq_schedules SET imported_variables = ? WHERE name = 'dump'", ('["LANG"]',)
        )
        change.sql.run("UPDATE reliq_runs SET is_unusual = 1 WHERE job = 'sync ☃' AND number = 1")
        change.sql.run("UPDATE reliq_jobs SET is_told = 1 WHERE name = 'sync ☃'")

    store._database.write(record)
    owed = {"ping_start_for": 1, "ping_fail_for": 2, "forgotten_tick_at": 10**15}
    _set(store, "schedules", "name = 'dump'", replaced_queued_at=10**15, **owed)


def _digests(store):
    def record(change):
        deaths = Tally(2, {"exit:7": 2}, "sample-host", "refused").to_json()
        row = ("mail", "env:OPS", change.now + 36000 * 86400 * 10**6, deaths, 5)
        change.sql.insert("reliq_digests", ("queue", "url", "due_at", "deaths", "unread"), [row])
        change.begin_use(DIGESTS_IN_USE)

    store._database.write(record)


def _outbox(store):
    """Last, as the next claim would take its rows."""
    columns = ("queue", "body", "body_bytes", "key", "group_name", "headers", "priority", "delay")
    rows = [
        ("from-outbox", ODD_TEXT, None, "k", "g", '{"a": "b"}', 3, 0.5),
        ("from-outbox", None, EVERY_BYTE, None, None, None, None, None),
    ]
    store._database.write(lambda change: change.sql.insert("reliq_outbox", columns, rows))


def add_users_table(store):
    """The table that the sample's open transaction writes to."""
    database = store._database
    database.write(lambda change: change.sql.run("CREATE TABLE orders (n BIGINT, note TEXT)"))


def _postgres_rows(export):
    """The statements that fill an empty PostgreSQL store with what importing the export does."""
    with Cluster() as cluster:
        imported(cluster.url, export)
        options = ["--data-only", "--column-inserts", "--rows-per-insert=1000", cluster.url]
        dump = subprocess.check_output([cluster.programs / "pg_dump", *options]).decode()
    # Without pg_dump's comments, settings and schema, they fit any server and schema.
    dump = re.sub(r"(?m)^(--.*|SET .*|\\.*|SELECT pg_catalog.set_config.*|)\n", "", dump)
    return dump.replace("public.reliq_", "reliq_")


def main():
    name = Path(__file__).resolve().with_name(f"format-{FORMAT}")
    os.chdir("/")  # Handlers remember the folder that they were set in.
    with tempfile.TemporaryDirectory() as folder, Store.open(f"{folder}/sample.db") as store:
        store._database.actor = "user@sample-host:1"
        add_users_table(store)
        fill(store)
        # Otherwise this machine alone would see that their process has gone.
        elsewhere = "UPDATE reliq_holders SET host = 'sample-host', pid = 1, pid_space = 'sample'"
        store._database.write(lambda change: change.sql.run(elsewhere))
        export_to(store._database, f"{name}.jsonl", lambda *_: None, replace=True)
        backup(store._database, f"{name}.db", lambda *_: None, replace=True)
    with closing(sqlite3.connect(f"{name}.db")) as copy:
        copy.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM")
    rows = _postgres_rows(Path(f"{name}.jsonl").read_bytes())
    Path(f"{name}.sql").write_text(f"-- A PostgreSQL store's rows, from {name.name}.jsonl.\n{rows}")


if __name__ == "__main__":
    main()
