"""The current schema. The migrations build it, and a test shows that the two agree.

`MessageRow` explains the columns of `reliq_messages`. Each hot query has a partial index that holds
only its candidates, so it costs the same whatever else the store holds.
"""

import re
from typing import NamedTuple

# Each backend fills in its own column types.
SCHEMA = """
-- 'format' says who may open the store, and 'migrations' how many of those have run, if over one.
CREATE TABLE reliq_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- The row with the empty name holds the store's defaults. A queue's owner is the command that it
-- belongs to, if any. A `retry` or `map` keeps options in owned_settings, which 0.1 ignores.
CREATE TABLE reliq_queues (
    name TEXT PRIMARY KEY,
    settings TEXT NOT NULL DEFAULT '{{}}',
    paused_until {int},
    next_start_at {int},
    has_commands {int} NOT NULL DEFAULT 0,
    owner TEXT,
    owned_settings TEXT
);

CREATE TABLE reliq_messages (
    id {serial},
    nonce {int} NOT NULL,
    queue TEXT NOT NULL,
    lane TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL,
    priority {int} NOT NULL DEFAULT 0,
    size {int} NOT NULL,
    notice {int} NOT NULL DEFAULT 0,
    key TEXT,
    ack_id TEXT,
    group_name TEXT,
    line TEXT,
    place {int},
    blocked {int} NOT NULL DEFAULT 0,
    attempts {int} NOT NULL DEFAULT 0,
    failures {int} NOT NULL DEFAULT 0,
    fault TEXT,
    reason TEXT,
    token {int},
    tx_id {int},
    handler TEXT,
    actor TEXT,
    delivery TEXT,
    alternate TEXT,
    question TEXT,
    plain_due_at {int},
    earliest_at {int},
    created_at {int} NOT NULL,
    queued_at {int} NOT NULL,
    started_at {int},
    due_at {int},
    expires_at {int},
    finished_at {int},
    options TEXT,
    headers TEXT,
    command TEXT,
    umask {int},
    name TEXT,
    schedule TEXT
);
CREATE INDEX reliq_claimable ON reliq_messages (queue, lane, priority DESC, id, due_at)
    WHERE state = 'ready' AND blocked = 0;
CREATE INDEX reliq_timers ON reliq_messages (due_at)
    WHERE state = 'scheduled' OR state = 'waiting';
CREATE INDEX reliq_leases ON reliq_messages (due_at) WHERE state = 'running';
CREATE INDEX reliq_expiries ON reliq_messages (expires_at)
    WHERE expires_at IS NOT NULL AND state <> 'running' AND state <> 'held';
CREATE INDEX reliq_parked ON reliq_messages (queue, state, lane, due_at)
    WHERE state = 'scheduled' OR state = 'waiting' OR state = 'staged' OR state = 'held';
CREATE INDEX reliq_dead ON reliq_messages (queue, fault, finished_at) WHERE state = 'dead';
CREATE INDEX reliq_retained ON reliq_messages (queue, state, finished_at)
    WHERE state = 'done' OR state = 'cancelled';
CREATE INDEX reliq_blocked ON reliq_messages (queue, state, lane) WHERE blocked = 1;
CREATE INDEX reliq_lines ON reliq_messages (line, place) WHERE place IS NOT NULL;
CREATE INDEX reliq_questions ON reliq_messages (id) WHERE question = 'open';
CREATE INDEX reliq_ack_ids ON reliq_messages (ack_id) WHERE ack_id IS NOT NULL;
CREATE UNIQUE INDEX reliq_live_keys ON reliq_messages (queue, key)
    WHERE key IS NOT NULL AND finished_at IS NULL AND state <> 'staged';

CREATE TABLE reliq_bodies (id {int} PRIMARY KEY, body {bytes} NOT NULL);

-- Attempts that have ended. The one in progress is described by its message's row.
-- A stream's size is given only if some of it was cut.
CREATE TABLE reliq_attempts (
    message_id {int} NOT NULL,
    attempt {int} NOT NULL,
    started_at {int} NOT NULL,
    finished_at {int} NOT NULL,
    handler TEXT,
    actor TEXT,
    outcome TEXT NOT NULL,
    fault TEXT,
    note TEXT,
    stdout {bytes},
    stderr {bytes},
    stdout_size {int},
    stderr_size {int},
    PRIMARY KEY (message_id, attempt)
);

-- Handlers that still run, although their attempt has ended.
CREATE TABLE reliq_lingering (
    message_id {int} NOT NULL,
    token {int} NOT NULL,
    queue TEXT NOT NULL,
    group_id TEXT,
    is_cancelled {int} NOT NULL,
    due_at {int} NOT NULL,
    PRIMARY KEY (message_id, token)
);

-- What running attempts have printed so far, in pieces. `start` counts the bytes before each.
CREATE TABLE reliq_output (
    message_id {int} NOT NULL,
    attempt {int} NOT NULL,
    stream TEXT NOT NULL,
    start {int} NOT NULL,
    data {bytes} NOT NULL,
    PRIMARY KEY (message_id, attempt, stream, start)
);

-- Keys that outlast their message.
CREATE TABLE reliq_keys (
    queue TEXT NOT NULL,
    key TEXT NOT NULL,
    message_id {int} NOT NULL,
    held_until {int} NOT NULL,
    PRIMARY KEY (queue, key)
);
CREATE INDEX reliq_key_timers ON reliq_keys (held_until);

CREATE TABLE reliq_breakers (
    queue TEXT NOT NULL,
    handler TEXT NOT NULL,
    failures {int} NOT NULL,
    failed_at {int} NOT NULL,
    probe_id {int},
    PRIMARY KEY (queue, handler)
);

-- A worker's format is the newest that it reads. Those of 0.1 leave it NULL.
CREATE TABLE reliq_workers (
    token {int} PRIMARY KEY,
    actor TEXT NOT NULL,
    host TEXT NOT NULL,
    pid {int} NOT NULL,
    queues TEXT NOT NULL,
    slots {int} NOT NULL,
    started_at {int} NOT NULL,
    expires_at {int} NOT NULL,
    format {int},
    stopped_firing {int}
);

CREATE TABLE reliq_transactions (
    id {serial},
    state TEXT NOT NULL,
    reason TEXT,
    session TEXT,
    owner {int},
    actor TEXT NOT NULL,
    operations {int} NOT NULL,
    timeout {int},
    created_at {int} NOT NULL,
    expires_at {int},
    finished_at {int},
    nested TEXT
);
CREATE INDEX reliq_open_transactions ON reliq_transactions (expires_at) WHERE finished_at IS NULL;
CREATE INDEX reliq_ended_transactions ON reliq_transactions (finished_at)
    WHERE finished_at IS NOT NULL;

CREATE TABLE reliq_operations (
    tx_id {int} NOT NULL,
    position {int} NOT NULL,
    kind TEXT NOT NULL,
    queue TEXT,
    message_id {int},
    token {int},
    statement TEXT,
    parameters TEXT,
    PRIMARY KEY (tx_id, position)
);

CREATE TABLE reliq_sessions (name TEXT PRIMARY KEY, tx_id {int} NOT NULL, opened_at {int} NOT NULL);

CREATE TABLE reliq_tasks (
    id TEXT PRIMARY KEY,
    version TEXT,
    command TEXT,
    runs {int} NOT NULL DEFAULT 0,
    token {int},
    lease_until {int},
    message_id {int}
);
CREATE INDEX reliq_task_leases ON reliq_tasks (lease_until) WHERE token IS NOT NULL;

CREATE TABLE reliq_task_runs (
    task TEXT NOT NULL,
    run {int} NOT NULL,
    version TEXT,
    command TEXT,
    actor TEXT NOT NULL,
    started_at {int} NOT NULL,
    finished_at {int},
    outcome TEXT NOT NULL,
    fault TEXT,
    message_id {int},
    PRIMARY KEY (task, run)
);

CREATE UNIQUE INDEX reliq_names ON reliq_messages (name) WHERE name IS NOT NULL;

-- Calls of `retry` and `map` that are under way.
CREATE TABLE reliq_callers (
    token {int} PRIMARY KEY,
    queue TEXT NOT NULL,
    message_id {int},
    is_temporary {int} NOT NULL,
    actor TEXT NOT NULL,
    pid {int} NOT NULL,
    pid_space TEXT NOT NULL,
    expires_at {int} NOT NULL
);
CREATE INDEX reliq_caller_leases ON reliq_callers (expires_at);

CREATE TABLE reliq_maps (queue TEXT PRIMARY KEY, command TEXT NOT NULL, succeeded_at {int});

-- The bodies that `replay --transform` replaced, each after this many attempts.
CREATE TABLE reliq_old_bodies (
    message_id {int} NOT NULL,
    position {int} NOT NULL,
    attempts {int} NOT NULL,
    replaced_at {int} NOT NULL,
    actor TEXT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (message_id, position)
);

CREATE INDEX reliq_open_runs ON reliq_messages (schedule, finished_at)
    WHERE schedule IS NOT NULL AND notice = 0 AND state <> 'done' AND state <> 'cancelled';
CREATE INDEX reliq_punctual ON reliq_messages (queue, lane, id)
    WHERE schedule IS NOT NULL AND (notice = 1 OR command IS NOT NULL)
    AND state = 'ready' AND blocked = 0;

CREATE TABLE reliq_schedules (
    name TEXT PRIMARY KEY,
    recurrence TEXT NOT NULL,
    tz TEXT NOT NULL,
    overlap TEXT NOT NULL,
    missed TEXT NOT NULL,
    spread {int} NOT NULL,
    late_after {int} NOT NULL,
    alert_to TEXT,
    ping TEXT,
    queue TEXT,
    command TEXT,
    umask {int},
    options TEXT NOT NULL,
    next_tick_at {int},
    last_tick_at {int},
    due_at {int},
    paused_until {int},
    runs {int} NOT NULL,
    is_failing {int} NOT NULL,
    last_success_at {int},
    last_skip_at {int},
    last_missed_id {int},
    alerted TEXT,
    ping_for {int}
);
CREATE INDEX reliq_schedule_timers ON reliq_schedules (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX reliq_pings ON reliq_schedules (ping_for) WHERE ping_for IS NOT NULL;

CREATE TABLE reliq_schedule_bodies (schedule TEXT PRIMARY KEY, body {bytes} NOT NULL);

CREATE TABLE reliq_schedule_runs (
    schedule TEXT NOT NULL,
    number {int} NOT NULL,
    scheduled_at {int} NOT NULL,
    outcome TEXT NOT NULL,
    message_id {int},
    duration {int},
    detail TEXT,
    PRIMARY KEY (schedule, number)
);
-- The steps of each message's script. `StepRow` explains the columns.
CREATE TABLE reliq_steps (
    message_id {int} NOT NULL,
    position {int} NOT NULL,
    parent {int} NOT NULL,
    label TEXT NOT NULL,
    occurrence {int} NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    nonce {int} NOT NULL,
    arguments TEXT NOT NULL,
    runs {int} NOT NULL,
    attempt {int} NOT NULL,
    token {int} NOT NULL,
    passed_in {int} NOT NULL,
    process TEXT NOT NULL,
    at_most_once {int} NOT NULL,
    started_at {int} NOT NULL,
    finished_at {int},
    wake_at {int},
    fault TEXT,
    undo TEXT,
    undo_id {int},
    is_cut {int} NOT NULL,
    stderr {bytes},
    stdout {bytes},
    PRIMARY KEY (message_id, position)
);
CREATE UNIQUE INDEX reliq_step_names ON reliq_steps (message_id, parent, label, occurrence)
    WHERE occurrence > 0;
CREATE INDEX reliq_passed_steps ON reliq_steps (message_id, parent, label, passed_in, occurrence)
    WHERE passed_in <> 0;
CREATE INDEX reliq_open_steps ON reliq_steps (message_id, position) WHERE state <> 'done';

-- `ScriptRow` explains the columns.
CREATE TABLE reliq_scripts (
    message_id {int} PRIMARY KEY,
    seed {int} NOT NULL,
    forgotten_from {int},
    undo_from {int},
    undo_queue TEXT,
    umask {int}
);

-- What messages wait for. Step 0 stands for their parents, and parent 0 for a queue and a key.
CREATE TABLE reliq_waits (
    message_id {int} NOT NULL,
    step {int} NOT NULL,
    parent_id {int} NOT NULL,
    must_succeed {int} NOT NULL,
    state TEXT NOT NULL,
    queue TEXT,
    key TEXT,
    PRIMARY KEY (message_id, step, parent_id)
){clustered};
CREATE INDEX reliq_children ON reliq_waits (parent_id, must_succeed, state);
CREATE INDEX reliq_unmet_waits ON reliq_waits (message_id, state, step, parent_id);
CREATE INDEX reliq_awaits ON reliq_waits (queue, state, key, message_id) WHERE queue IS NOT NULL;

-- Messages whose latest change has yet to reach all their children, steps or undos.
CREATE TABLE reliq_wakeups (parent_id {int} PRIMARY KEY);

-- Other programs insert here, so its columns are a stable interface.
CREATE TABLE reliq_outbox (
    id {serial},
    queue TEXT,
    body TEXT,
    body_bytes {bytes},
    key TEXT,
    group_name TEXT,
    headers TEXT,
    priority {int},
    delay {real},
    created_at {stamp}
);

-- One row can stand for the same change to a run of messages, from first_id to last_id.
CREATE TABLE reliq_journal (
    id {serial},
    at {int} NOT NULL,
    actor TEXT NOT NULL,
    event TEXT NOT NULL,
    queue TEXT,
    first_id {int},
    last_id {int},
    state TEXT,
    detail TEXT,
    tx_id {int},
    task TEXT,
    from_queue TEXT,
    note TEXT,
    on_behalf_of TEXT
);
CREATE INDEX reliq_journal_messages ON reliq_journal (first_id) WHERE first_id IS NOT NULL;
CREATE INDEX reliq_journal_transactions ON reliq_journal (tx_id) WHERE tx_id IS NOT NULL;
CREATE INDEX reliq_journal_tasks ON reliq_journal (task) WHERE task IS NOT NULL;
CREATE INDEX reliq_journal_loose ON reliq_journal (at)
    WHERE first_id IS NULL AND tx_id IS NULL AND task IS NULL
"""


class Column(NamedTuple):
    type: str
    default: str  # as SQL


def columns() -> dict[str, dict[str, Column]]:
    """By table, and then by name."""
    column = r"(\w+) (TEXT|\{\w+\})(?: NOT NULL DEFAULT ([^,\n]+))?"
    return {
        table: {
            name: Column(re.sub("serial|stamp", "int", kind), default.format() or "NULL")
            for name, kind, default in re.findall(column, definition)
        }
        for table, definition in re.findall(r"CREATE TABLE (\w+) (.*?);", SCHEMA, re.DOTALL)
    }


def tables() -> list[str]:
    return re.findall(r"CREATE TABLE (\w+)", SCHEMA)
