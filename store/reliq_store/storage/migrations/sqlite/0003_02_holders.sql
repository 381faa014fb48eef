-- One holder for all that had a lease of its own. An older release's process has no known pid.

CREATE TABLE reliq_holders (
    token INTEGER PRIMARY KEY,
    actor TEXT NOT NULL,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    pid_space TEXT NOT NULL,
    expires_at INTEGER NOT NULL
);
CREATE INDEX reliq_holder_leases ON reliq_holders (expires_at);
INSERT INTO reliq_holders
    SELECT token, actor, '', pid, pid_space, expires_at FROM reliq_callers
    UNION ALL
    SELECT token, '', '', 0, '', lease_until FROM reliq_tasks WHERE token IS NOT NULL
    UNION ALL
    SELECT owner, '', '', 0, '', expires_at FROM reliq_transactions
    WHERE finished_at IS NULL AND owner IS NOT NULL AND expires_at IS NOT NULL;

-- Older workers can write no more, and the migration has waited for their handlers.
DROP TABLE reliq_workers;
CREATE TABLE reliq_workers (
    holder INTEGER PRIMARY KEY,
    queues TEXT NOT NULL,
    slots INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    stopped_firing INTEGER
);
DROP TABLE reliq_lingering;
CREATE TABLE reliq_lingering (
    message_id INTEGER NOT NULL,
    token INTEGER NOT NULL,
    queue TEXT NOT NULL,
    group_id TEXT,
    is_cancelled INTEGER NOT NULL,
    holder INTEGER NOT NULL,
    PRIMARY KEY (message_id, token)
);

-- Calls of `retry` and `map` that are under way.
CREATE TABLE reliq_calls (
    holder INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    message_id INTEGER,
    is_temporary INTEGER NOT NULL,
    is_ending INTEGER NOT NULL DEFAULT 0,
    is_sole INTEGER NOT NULL DEFAULT 0
);
INSERT INTO reliq_calls SELECT token, queue, message_id, is_temporary, 0, 0 FROM reliq_callers;
DROP TABLE reliq_callers;

ALTER TABLE reliq_tasks RENAME TO reliq_old_tasks;
CREATE TABLE reliq_tasks (
    id TEXT PRIMARY KEY,
    version TEXT,
    command TEXT,
    runs INTEGER NOT NULL DEFAULT 0,
    holder INTEGER,
    message_id INTEGER
);
INSERT INTO reliq_tasks SELECT id, version, command, runs, token, message_id FROM reliq_old_tasks;
DROP TABLE reliq_old_tasks;
CREATE INDEX reliq_held_tasks ON reliq_tasks (holder) WHERE holder IS NOT NULL;

-- An owner was an `atomic`, whose transaction had a timeout, or else an exactly-once attempt.
ALTER TABLE reliq_transactions RENAME TO reliq_old_transactions;
CREATE TABLE reliq_transactions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL,
    reason TEXT,
    session TEXT,
    claim INTEGER,
    actor TEXT NOT NULL,
    operations INTEGER NOT NULL,
    timeout INTEGER,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    finished_at INTEGER,
    nested TEXT,
    holder INTEGER
);
UPDATE sqlite_sequence SET name = 'reliq_transactions' WHERE name = 'reliq_old_transactions';
INSERT INTO reliq_transactions SELECT *, NULL FROM reliq_old_transactions;
DROP TABLE reliq_old_transactions;
CREATE INDEX reliq_open_transactions ON reliq_transactions (expires_at) WHERE finished_at IS NULL;
CREATE INDEX reliq_ended_transactions ON reliq_transactions (finished_at)
    WHERE finished_at IS NOT NULL;
UPDATE reliq_transactions SET holder = claim, claim = NULL, expires_at = NULL
    WHERE claim IS NOT NULL AND timeout IS NOT NULL;

DROP VIEW reliq_view_transactions;
CREATE VIEW reliq_view_transactions AS
SELECT 'tx-' || id AS tx, state, reason, session, actor, operations,
    strftime('%Y-%m-%dT%H:%M:%S', created_at / 1000000, 'unixepoch')
        || printf('.%06dZ', created_at % 1000000) AS created_at,
    strftime('%Y-%m-%dT%H:%M:%S', expires_at / 1000000, 'unixepoch')
        || printf('.%06dZ', expires_at % 1000000) AS expires_at,
    strftime('%Y-%m-%dT%H:%M:%S', finished_at / 1000000, 'unixepoch')
        || printf('.%06dZ', finished_at % 1000000) AS finished_at
FROM (SELECT id, state, reason, session, tx.actor, operations, created_at, finished_at,
          coalesce(tx.expires_at, held.expires_at) AS expires_at
      FROM reliq_transactions AS tx LEFT JOIN reliq_holders AS held ON token = holder) AS tx;
