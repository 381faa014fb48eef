-- Released with format 1. Never change this file.

CREATE TABLE reliq_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO reliq_meta VALUES ('format', '1');

-- The row with the empty name holds the store's defaults.
CREATE TABLE reliq_queues (
    name TEXT PRIMARY KEY,
    settings TEXT NOT NULL DEFAULT '{}',
    paused_until INTEGER,
    next_start_at INTEGER,
    has_commands INTEGER NOT NULL DEFAULT 0
);
INSERT INTO reliq_queues (name) VALUES ('');

CREATE TABLE reliq_messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    nonce INTEGER NOT NULL,
    queue TEXT NOT NULL,
    lane TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL,
    priority INTEGER NOT NULL DEFAULT 0,
    size INTEGER NOT NULL,
    notice INTEGER NOT NULL DEFAULT 0,
    key TEXT,
    ack_id TEXT,
    group_name TEXT,
    line TEXT,
    place INTEGER,
    blocked INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    fault TEXT,
    reason TEXT,
    token INTEGER,
    tx_id INTEGER,
    handler TEXT,
    actor TEXT,
    delivery TEXT,
    alternate TEXT,
    question TEXT,
    plain_due_at INTEGER,
    earliest_at INTEGER,
    created_at INTEGER NOT NULL,
    queued_at INTEGER NOT NULL,
    started_at INTEGER,
    due_at INTEGER,
    expires_at INTEGER,
    finished_at INTEGER,
    options TEXT,
    headers TEXT,
    command TEXT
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

CREATE TABLE reliq_bodies (id INTEGER PRIMARY KEY, body BLOB NOT NULL);

-- Attempts that have ended. The one in progress is described by its message's row.
CREATE TABLE reliq_attempts (
    message_id INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    finished_at INTEGER NOT NULL,
    handler TEXT,
    actor TEXT,
    outcome TEXT NOT NULL,
    fault TEXT,
    note TEXT,
    stdout BLOB,
    stderr BLOB,
    PRIMARY KEY (message_id, attempt)
);

-- Keys that outlast their message.
CREATE TABLE reliq_keys (
    queue TEXT NOT NULL,
    key TEXT NOT NULL,
    message_id INTEGER NOT NULL,
    held_until INTEGER NOT NULL,
    PRIMARY KEY (queue, key)
);
CREATE INDEX reliq_key_timers ON reliq_keys (held_until);

CREATE TABLE reliq_breakers (
    queue TEXT NOT NULL,
    handler TEXT NOT NULL,
    failures INTEGER NOT NULL,
    failed_at INTEGER NOT NULL,
    probe_id INTEGER,
    PRIMARY KEY (queue, handler)
);

CREATE TABLE reliq_workers (
    token INTEGER PRIMARY KEY,
    actor TEXT NOT NULL,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    queues TEXT NOT NULL,
    slots INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);

CREATE TABLE reliq_transactions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL,
    reason TEXT,
    session TEXT,
    owner INTEGER,
    actor TEXT NOT NULL,
    operations INTEGER NOT NULL,
    timeout INTEGER,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    finished_at INTEGER
);
CREATE INDEX reliq_open_transactions ON reliq_transactions (expires_at) WHERE finished_at IS NULL;
CREATE INDEX reliq_ended_transactions ON reliq_transactions (finished_at)
    WHERE finished_at IS NOT NULL;

CREATE TABLE reliq_operations (
    tx_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    queue TEXT,
    message_id INTEGER,
    token INTEGER,
    statement TEXT,
    parameters TEXT,
    PRIMARY KEY (tx_id, position)
);

CREATE TABLE reliq_sessions (name TEXT PRIMARY KEY, tx_id INTEGER NOT NULL, opened_at INTEGER NOT NULL);

CREATE TABLE reliq_tasks (
    id TEXT PRIMARY KEY,
    version TEXT,
    command TEXT,
    runs INTEGER NOT NULL DEFAULT 0,
    token INTEGER,
    lease_until INTEGER,
    message_id INTEGER
);

CREATE TABLE reliq_task_runs (
    task TEXT NOT NULL,
    run INTEGER NOT NULL,
    version TEXT,
    command TEXT,
    actor TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    finished_at INTEGER,
    outcome TEXT NOT NULL,
    fault TEXT,
    PRIMARY KEY (task, run)
);

-- One row can stand for the same change to a run of messages, from first_id to last_id.
CREATE TABLE reliq_journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    event TEXT NOT NULL,
    queue TEXT,
    first_id INTEGER,
    last_id INTEGER,
    state TEXT,
    detail TEXT,
    tx_id INTEGER,
    task TEXT
);
CREATE INDEX reliq_journal_messages ON reliq_journal (first_id) WHERE first_id IS NOT NULL;
CREATE INDEX reliq_journal_transactions ON reliq_journal (tx_id) WHERE tx_id IS NOT NULL;
CREATE INDEX reliq_journal_tasks ON reliq_journal (task) WHERE task IS NOT NULL;
CREATE INDEX reliq_journal_loose ON reliq_journal (at)
    WHERE first_id IS NULL AND tx_id IS NULL AND task IS NULL;

CREATE VIEW "reliq_view_messages" AS 
        SELECT message.id, printf('%016x', nonce) || '-' || message.id AS uid, queue, state, priority, key,
               group_name, coalesce(ack_id, printf('%016x', nonce) || '-' || message.id) AS ack_id, attempts,
               fault, reason, handler, 'tx-' || tx_id AS tx, strftime('%Y-%m-%dT%H:%M:%S', created_at / 1000000, 'unixepoch') || printf('.%06dZ', created_at % 1000000) AS created_at,
               strftime('%Y-%m-%dT%H:%M:%S', due_at / 1000000, 'unixepoch') || printf('.%06dZ', due_at % 1000000) AS due_at, strftime('%Y-%m-%dT%H:%M:%S', finished_at / 1000000, 'unixepoch') || printf('.%06dZ', finished_at % 1000000) AS finished_at,
               coalesce(headers, '{}') AS headers, size, body
        FROM reliq_messages AS message
        LEFT JOIN reliq_bodies AS stored ON stored.id = message.id;

CREATE VIEW "reliq_view_attempts" AS 
        SELECT message_id, queue, attempt, strftime('%Y-%m-%dT%H:%M:%S', ended.started_at / 1000000, 'unixepoch') || printf('.%06dZ', ended.started_at % 1000000) AS started_at,
               strftime('%Y-%m-%dT%H:%M:%S', ended.finished_at / 1000000, 'unixepoch') || printf('.%06dZ', ended.finished_at % 1000000) AS finished_at,
               (ended.finished_at - ended.started_at) / 1000000.0 AS seconds,
               ended.handler, ended.actor, outcome, ended.fault, note, stdout, stderr
        FROM reliq_attempts AS ended JOIN reliq_messages AS message ON message.id = message_id;

CREATE VIEW "reliq_view_queues" AS 
        SELECT name, settings, strftime('%Y-%m-%dT%H:%M:%S', paused_until / 1000000, 'unixepoch') || printf('.%06dZ', paused_until % 1000000) AS paused_until
        FROM reliq_queues WHERE name <> '';

CREATE VIEW "reliq_view_transactions" AS 
        SELECT 'tx-' || id AS tx, state, reason, session, actor, operations,
               strftime('%Y-%m-%dT%H:%M:%S', created_at / 1000000, 'unixepoch') || printf('.%06dZ', created_at % 1000000) AS created_at, strftime('%Y-%m-%dT%H:%M:%S', expires_at / 1000000, 'unixepoch') || printf('.%06dZ', expires_at % 1000000) AS expires_at,
               strftime('%Y-%m-%dT%H:%M:%S', finished_at / 1000000, 'unixepoch') || printf('.%06dZ', finished_at % 1000000) AS finished_at
        FROM reliq_transactions;

CREATE VIEW "reliq_view_tasks" AS SELECT id AS task, version, runs FROM reliq_tasks;

CREATE VIEW "reliq_view_task_runs" AS 
        SELECT task, run, version, actor, strftime('%Y-%m-%dT%H:%M:%S', started_at / 1000000, 'unixepoch') || printf('.%06dZ', started_at % 1000000) AS started_at,
               strftime('%Y-%m-%dT%H:%M:%S', finished_at / 1000000, 'unixepoch') || printf('.%06dZ', finished_at % 1000000) AS finished_at, outcome, fault
        FROM reliq_task_runs;

CREATE VIEW "reliq_view_log" AS 
        SELECT entry.id AS seq, strftime('%Y-%m-%dT%H:%M:%S', at / 1000000, 'unixepoch') || printf('.%06dZ', at % 1000000) AS at, entry.actor, event, message.id AS message_id,
               entry.queue, entry.state, detail, 'tx-' || entry.tx_id AS tx, task
        FROM reliq_journal AS entry
        LEFT JOIN reliq_messages AS message ON message.id BETWEEN first_id AND last_id
        WHERE first_id IS NULL OR message.id IS NOT NULL;
