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

-- A 0.1 worker checks the format only when it starts, but must register before it claims.
CREATE TRIGGER reliq_refuse_old_workers BEFORE INSERT ON reliq_workers
WHEN NEW.format IS NULL AND (SELECT value FROM reliq_meta WHERE name = 'format') <> '1'
BEGIN SELECT RAISE(ABORT, 'it has a newer format than this worker reads; upgrade reliq'); END;
