-- Only additions, which reliq 0.1 ignores.

INSERT INTO reliq_meta VALUES ('migrations', '2');

ALTER TABLE reliq_messages ADD COLUMN umask INTEGER;
ALTER TABLE reliq_workers ADD COLUMN format INTEGER;
ALTER TABLE reliq_transactions ADD COLUMN nested TEXT;
CREATE INDEX reliq_task_leases ON reliq_tasks (lease_until) WHERE token IS NOT NULL;

CREATE TABLE reliq_lingering (
    message_id INTEGER NOT NULL,
    token INTEGER NOT NULL,
    queue TEXT NOT NULL,
    group_id TEXT,
    is_cancelled INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    PRIMARY KEY (message_id, token)
);
ALTER TABLE reliq_messages ADD COLUMN name TEXT;
ALTER TABLE reliq_queues ADD COLUMN owner TEXT;
ALTER TABLE reliq_queues ADD COLUMN owned_settings TEXT;
CREATE UNIQUE INDEX reliq_names ON reliq_messages (name) WHERE name IS NOT NULL;

CREATE TABLE reliq_callers (
    token INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    message_id INTEGER,
    is_temporary INTEGER NOT NULL,
    actor TEXT NOT NULL,
    pid INTEGER NOT NULL,
    pid_space TEXT NOT NULL,
    expires_at INTEGER NOT NULL
);

CREATE TABLE reliq_maps (queue TEXT PRIMARY KEY, command TEXT NOT NULL, succeeded_at INTEGER);
CREATE INDEX reliq_caller_leases ON reliq_callers (expires_at);
ALTER TABLE reliq_attempts ADD COLUMN stdout_size INTEGER;
ALTER TABLE reliq_attempts ADD COLUMN stderr_size INTEGER;

CREATE TABLE reliq_output (
    message_id INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    stream TEXT NOT NULL,
    start INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (message_id, attempt, stream, start)
);

ALTER TABLE reliq_journal ADD COLUMN from_queue TEXT;
ALTER TABLE reliq_journal ADD COLUMN note TEXT;
ALTER TABLE reliq_journal ADD COLUMN on_behalf_of TEXT;
ALTER TABLE reliq_task_runs ADD COLUMN message_id INTEGER;

CREATE TABLE reliq_old_bodies (
    message_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    replaced_at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (message_id, position)
);
ALTER TABLE reliq_messages ADD COLUMN schedule TEXT;
ALTER TABLE reliq_workers ADD COLUMN stopped_firing INTEGER;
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
    spread INTEGER NOT NULL,
    late_after INTEGER NOT NULL,
    alert_to TEXT,
    ping TEXT,
    queue TEXT,
    command TEXT,
    umask INTEGER,
    options TEXT NOT NULL,
    next_tick_at INTEGER,
    last_tick_at INTEGER,
    due_at INTEGER,
    paused_until INTEGER,
    runs INTEGER NOT NULL,
    is_failing INTEGER NOT NULL,
    last_success_at INTEGER,
    last_skip_at INTEGER,
    last_missed_id INTEGER,
    alerted TEXT,
    ping_for INTEGER
);
CREATE INDEX reliq_schedule_timers ON reliq_schedules (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX reliq_pings ON reliq_schedules (ping_for) WHERE ping_for IS NOT NULL;

CREATE TABLE reliq_schedule_bodies (schedule TEXT PRIMARY KEY, body BLOB NOT NULL);

CREATE TABLE reliq_schedule_runs (
    schedule TEXT NOT NULL,
    number INTEGER NOT NULL,
    scheduled_at INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    message_id INTEGER,
    duration INTEGER,
    detail TEXT,
    PRIMARY KEY (schedule, number)
);

CREATE TABLE reliq_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue TEXT,
    body TEXT,
    body_bytes BLOB,
    key TEXT,
    group_name TEXT,
    headers TEXT,
    priority INTEGER,
    delay REAL,
    created_at INTEGER DEFAULT (CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER))
);
CREATE TABLE reliq_steps (
    message_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    parent INTEGER NOT NULL,
    label TEXT NOT NULL,
    occurrence INTEGER NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    nonce INTEGER NOT NULL,
    arguments TEXT NOT NULL,
    runs INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    token INTEGER NOT NULL,
    passed_in INTEGER NOT NULL,
    process TEXT NOT NULL,
    at_most_once INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    finished_at INTEGER,
    wake_at INTEGER,
    fault TEXT,
    undo TEXT,
    undo_id INTEGER,
    is_cut INTEGER NOT NULL,
    stderr BLOB,
    stdout BLOB,
    PRIMARY KEY (message_id, position)
);
CREATE UNIQUE INDEX reliq_step_names ON reliq_steps (message_id, parent, label, occurrence)
    WHERE occurrence > 0;
CREATE INDEX reliq_passed_steps ON reliq_steps (message_id, parent, label, passed_in, occurrence)
    WHERE passed_in <> 0;
CREATE INDEX reliq_open_steps ON reliq_steps (message_id, position) WHERE state <> 'done';

CREATE TABLE reliq_scripts (
    message_id INTEGER PRIMARY KEY,
    seed INTEGER NOT NULL,
    forgotten_from INTEGER,
    undo_from INTEGER,
    undo_queue TEXT,
    umask INTEGER
);

CREATE TABLE reliq_waits (
    message_id INTEGER NOT NULL,
    step INTEGER NOT NULL,
    parent_id INTEGER NOT NULL,
    must_succeed INTEGER NOT NULL,
    state TEXT NOT NULL,
    queue TEXT,
    key TEXT,
    PRIMARY KEY (message_id, step, parent_id)
) WITHOUT ROWID;
CREATE INDEX reliq_children ON reliq_waits (parent_id, must_succeed, state);
CREATE INDEX reliq_unmet_waits ON reliq_waits (message_id, state, step, parent_id);
CREATE INDEX reliq_awaits ON reliq_waits (queue, state, key, message_id) WHERE queue IS NOT NULL;

CREATE TABLE reliq_wakeups (parent_id INTEGER PRIMARY KEY);

-- A 0.1 worker checks the format only when it starts, but must register before it claims.
CREATE TRIGGER reliq_refuse_old_workers BEFORE INSERT ON reliq_workers
WHEN NEW.format IS NULL AND (SELECT value FROM reliq_meta WHERE name = 'format') <> '1'
BEGIN SELECT RAISE(ABORT, 'it has a newer format than this worker reads; upgrade reliq'); END;
