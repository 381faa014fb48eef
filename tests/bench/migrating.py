"""Migrating a large store from the last format."""

import os
import subprocess
import time

from bench.measuring import TEXT, Result, reliq, require, verdict
from reliq_store import Store
from support.samples import outside, restore

MOST_RATIO, MOST_MEGABYTES = 12, 150
FIRST_ID = 100  # past the sample's own


def old_store(path, count):
    """Half of the messages are done, each with an attempt, and every one has a log entry."""
    ids = f"WITH n(id) AS (SELECT {FIRST_ID} UNION ALL SELECT id + 1 FROM n LIMIT {count})"
    restore(path)
    outside(
        path,
        "INSERT INTO reliq_queues (name) VALUES ('bench')",
        f"""{ids} INSERT INTO reliq_messages
            (id, nonce, queue, state, size, attempts, created_at, queued_at, finished_at)
            SELECT id, id, 'bench', CASE id % 2 WHEN 1 THEN 'done' ELSE 'ready' END, {len(TEXT)},
                   id % 2, id, id, nullif(id % 2, 0) * id FROM n""",
        f"{ids} INSERT INTO reliq_bodies SELECT id, CAST('{TEXT}' AS BLOB) FROM n",
        f"""{ids} INSERT INTO reliq_attempts (message_id, attempt, started_at, finished_at, outcome)
            SELECT id, 1, id, id, 'succeeded' FROM n WHERE id % 2""",
        f"""{ids} INSERT INTO reliq_journal (at, actor, event, queue, first_id, last_id, state)
            SELECT id, 'me@host:1', 'enqueue', 'bench', id, id, 'ready' FROM n""",
    )


def growth(run):
    few, many, peaks = run.scaled(100_000), run.scaled(1_000_000), []

    def seconds(count):
        old_store(path := str(run.new_path()), count)
        started = time.perf_counter()
        with subprocess.Popen(reliq(path, "migrate"), stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        took = time.perf_counter() - started
        require("exit status", status, 0)
        peaks.append(usage.ru_maxrss / (1e6 if os.uname().sysname == "Darwin" else 1e3))
        with Store.open(path) as store:
            require("messages", store.count("bench"), count)
        os.unlink(path)
        return took

    found = run.in_turn({"few": lambda: seconds(few), "many": lambda: seconds(many)}, 3)
    ratio = found["many"] / found["few"]
    yield Result(
        f"`migrate`, {many:,} messages",
        f"{found['many']:.1f} s, {max(peaks):.0f} MB",
        f"{few:,}: {found['few']:.1f} s",
        f"{ratio:.1f}",
        f"at most {MOST_RATIO}, under {MOST_MEGABYTES} MB",
        verdict(ratio <= MOST_RATIO and max(peaks) < MOST_MEGABYTES),
    )
