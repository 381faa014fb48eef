-- The manual's words for the columns, and one row for a small message. `MessageRow` explains them.

ALTER TABLE reliq_messages RENAME TO reliq_old_messages;
CREATE TABLE reliq_messages (
    id INTEGER PRIMARY KEY,
    nonce INTEGER NOT NULL,
    queue TEXT NOT NULL,
    route TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL,
    priority INTEGER NOT NULL DEFAULT 0,
    size INTEGER NOT NULL,
    is_reply INTEGER NOT NULL DEFAULT 0,
    key TEXT,
    ack_id TEXT,
    group_name TEXT,
    group_id TEXT,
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
    policy_request TEXT,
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
    command TEXT,
    umask INTEGER,
    name TEXT,
    schedule TEXT,
    undo_of INTEGER,
    holder INTEGER,
    sender TEXT,
    body BLOB
);
INSERT INTO reliq_messages SELECT *, NULL, NULL, NULL, NULL FROM reliq_old_messages;

-- No id may be given twice. AUTOINCREMENT sees to that by writing a page at every insert.
INSERT INTO reliq_meta SELECT 'last_gone_id', coalesce(max(seq), 0) FROM sqlite_sequence
    WHERE name = 'reliq_old_messages';
CREATE TRIGGER reliq_keep_last_id AFTER DELETE ON reliq_messages
WHEN NOT EXISTS (SELECT 1 FROM reliq_messages WHERE id > OLD.id) BEGIN
    UPDATE reliq_meta SET value = OLD.id
    WHERE name = 'last_gone_id' AND CAST(value AS INTEGER) < OLD.id; END;
DROP TABLE reliq_old_messages;

-- Each hot query has a partial index that holds only its candidates.
CREATE INDEX reliq_claimable ON reliq_messages (queue, route, priority DESC, id, due_at)
    WHERE state = 'ready' AND blocked = 0;
CREATE INDEX reliq_timers ON reliq_messages (due_at)
    WHERE state = 'scheduled' OR state = 'waiting';
CREATE INDEX reliq_leases ON reliq_messages (due_at) WHERE state = 'running';
CREATE INDEX reliq_expiries ON reliq_messages (expires_at)
    WHERE expires_at IS NOT NULL AND state <> 'running' AND state <> 'held';
CREATE INDEX reliq_parked ON reliq_messages (queue, state, route, due_at)
    WHERE state = 'scheduled' OR state = 'waiting' OR state = 'staged' OR state = 'held';
CREATE INDEX reliq_dead ON reliq_messages (queue, fault, finished_at) WHERE state = 'dead';
CREATE INDEX reliq_retained ON reliq_messages (queue, state, finished_at)
    WHERE state = 'done' OR state = 'cancelled';
CREATE INDEX reliq_blocked ON reliq_messages (queue, state, route) WHERE blocked = 1;
CREATE INDEX reliq_groups ON reliq_messages (group_id, place) WHERE place IS NOT NULL;
CREATE INDEX reliq_policy_requests ON reliq_messages (id) WHERE policy_request = 'open';
CREATE INDEX reliq_ack_ids ON reliq_messages (ack_id) WHERE ack_id IS NOT NULL;
CREATE UNIQUE INDEX reliq_live_keys ON reliq_messages (queue, key)
    WHERE key IS NOT NULL AND finished_at IS NULL AND state <> 'staged';
CREATE UNIQUE INDEX reliq_names ON reliq_messages (name) WHERE name IS NOT NULL;
CREATE INDEX reliq_open_runs ON reliq_messages (schedule, finished_at)
    WHERE schedule IS NOT NULL AND is_reply = 0 AND state <> 'done' AND state <> 'cancelled';
CREATE INDEX reliq_punctual ON reliq_messages (queue, route, id)
    WHERE schedule IS NOT NULL AND (is_reply = 1 OR command IS NOT NULL)
    AND state = 'ready' AND blocked = 0;

-- The log's entries for the newest messages that have a `sender`, as the journal will have them.
CREATE VIEW reliq_unlogged AS
SELECT (SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'reliq_journal')
        + row_number() OVER (ORDER BY id) AS id,
    created_at AS at, sender AS actor, 'enqueue' AS event, queue, id AS first_id, id AS last_id,
    state, NULL AS detail, NULL AS tx_id, NULL AS task, NULL AS from_queue, NULL AS note,
    NULL AS on_behalf_of
FROM reliq_messages WHERE id > (SELECT max(id) FROM reliq_messages) - 100 AND sender IS NOT NULL;

DROP VIEW reliq_view_log;
CREATE VIEW reliq_view_log AS
SELECT entry.id AS seq,
    strftime('%Y-%m-%dT%H:%M:%S', at / 1000000, 'unixepoch')
        || printf('.%06dZ', at % 1000000) AS at,
    entry.actor, event, message.id AS message_id, entry.queue, entry.state, detail,
    'tx-' || entry.tx_id AS tx, task
FROM (SELECT * FROM reliq_journal UNION ALL SELECT * FROM reliq_unlogged) AS entry
LEFT JOIN reliq_messages AS message ON message.id BETWEEN first_id AND last_id
WHERE first_id IS NULL OR message.id IS NOT NULL;

-- An undo was known only by the name of its group.
UPDATE reliq_messages SET undo_of = CAST(substr(group_name, 22) AS INTEGER)
    WHERE command IS NOT NULL AND headers LIKE '{"undoes":%'
    AND group_name GLOB 'the undos of message [0-9]*';

DROP VIEW reliq_view_messages;
CREATE VIEW reliq_view_messages AS
SELECT id, uid, queue, state, priority, key, group_name, coalesce(ack_id, uid) AS ack_id, attempts,
    fault, reason, handler, 'tx-' || tx_id AS tx,
    strftime('%Y-%m-%dT%H:%M:%S', created_at / 1000000, 'unixepoch')
        || printf('.%06dZ', created_at % 1000000) AS created_at,
    strftime('%Y-%m-%dT%H:%M:%S', due_at / 1000000, 'unixepoch')
        || printf('.%06dZ', due_at % 1000000) AS due_at,
    strftime('%Y-%m-%dT%H:%M:%S', finished_at / 1000000, 'unixepoch')
        || printf('.%06dZ', finished_at % 1000000) AS finished_at,
    coalesce(headers, '{}') AS headers, size,
    coalesce(body, (SELECT body FROM reliq_bodies WHERE id = message.id)) AS body
FROM (SELECT id, printf('%016x', nonce) || '-' || id AS uid,
          queue, state, priority, key, group_name, ack_id, attempts, fault, reason, handler, tx_id,
          coalesce(due_at, (SELECT expires_at FROM reliq_holders AS held WHERE held.token = holder))
              AS due_at,
          created_at, finished_at, headers, size, body
      FROM reliq_messages) AS message;
