-- One holder for all that had a lease of its own. An older release's process has no known pid.

CREATE TABLE reliq_holders (
    token BIGINT PRIMARY KEY,
    actor TEXT COLLATE "C" NOT NULL,
    host TEXT COLLATE "C" NOT NULL,
    pid BIGINT NOT NULL,
    pid_space TEXT COLLATE "C" NOT NULL,
    expires_at BIGINT NOT NULL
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
    holder BIGINT PRIMARY KEY,
    queues TEXT COLLATE "C" NOT NULL,
    slots BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    stopped_firing BIGINT
);
DROP TABLE reliq_lingering;
CREATE TABLE reliq_lingering (
    message_id BIGINT NOT NULL,
    token BIGINT NOT NULL,
    queue TEXT COLLATE "C" NOT NULL,
    group_id TEXT COLLATE "C",
    is_cancelled BIGINT NOT NULL,
    holder BIGINT NOT NULL,
    PRIMARY KEY (message_id, token)
);

-- Calls of `retry` and `map` that are under way.
CREATE TABLE reliq_calls (
    holder BIGINT PRIMARY KEY,
    queue TEXT COLLATE "C" NOT NULL,
    message_id BIGINT,
    is_temporary BIGINT NOT NULL,
    is_ending BIGINT NOT NULL DEFAULT 0,
    is_sole BIGINT NOT NULL DEFAULT 0
);
INSERT INTO reliq_calls SELECT token, queue, message_id, is_temporary, 0, 0 FROM reliq_callers;
DROP TABLE reliq_callers;

ALTER TABLE reliq_tasks RENAME token TO holder;
ALTER TABLE reliq_tasks DROP lease_until;
CREATE INDEX reliq_held_tasks ON reliq_tasks (holder) WHERE holder IS NOT NULL;

-- An owner was an `atomic`, whose transaction had a timeout, or else an exactly-once attempt.
ALTER TABLE reliq_transactions RENAME owner TO claim;
ALTER TABLE reliq_transactions ADD holder BIGINT;
UPDATE reliq_transactions SET holder = claim, claim = NULL, expires_at = NULL
    WHERE claim IS NOT NULL AND timeout IS NOT NULL;

CREATE OR REPLACE VIEW reliq_view_transactions AS
SELECT 'tx-' || id AS tx, state, reason, session, actor, operations,
    to_char((to_timestamp(created_at / 1000000) + created_at % 1000000 * interval '1 microsecond')
        AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS created_at,
    to_char((to_timestamp(expires_at / 1000000) + expires_at % 1000000 * interval '1 microsecond')
        AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS expires_at,
    to_char((to_timestamp(finished_at / 1000000) + finished_at % 1000000 * interval '1 microsecond')
        AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS finished_at
FROM (SELECT id, state, reason, session, tx.actor, operations, created_at, finished_at,
          coalesce(tx.expires_at, held.expires_at) AS expires_at
      FROM reliq_transactions AS tx LEFT JOIN reliq_holders AS held ON token = holder) AS tx;
