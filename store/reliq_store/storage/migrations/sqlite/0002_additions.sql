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

-- A 0.1 worker checks the format only when it starts, but must register before it claims.
CREATE TRIGGER reliq_refuse_old_workers BEFORE INSERT ON reliq_workers
WHEN NEW.format IS NULL AND (SELECT value FROM reliq_meta WHERE name = 'format') <> '1'
BEGIN SELECT RAISE(ABORT, 'it has a newer format than this worker reads; upgrade reliq'); END;
