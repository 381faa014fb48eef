-- The manual's words for the columns, and one row for a small message. `MessageRow` explains them.

ALTER TABLE reliq_messages RENAME lane TO route;
ALTER TABLE reliq_messages RENAME notice TO is_reply;
ALTER TABLE reliq_messages RENAME line TO group_id;
ALTER TABLE reliq_messages RENAME question TO policy_request;
ALTER TABLE reliq_messages ADD undo_of BIGINT, ADD holder BIGINT, ADD sender TEXT COLLATE "C", ADD body BYTEA;
ALTER INDEX reliq_lines RENAME TO reliq_groups;
ALTER INDEX reliq_questions RENAME TO reliq_policy_requests;

-- An undo was known only by the name of its group.
UPDATE reliq_messages SET undo_of = CAST(substr(group_name, 22) AS BIGINT)
    WHERE command IS NOT NULL AND headers LIKE '{"undoes":%'
    AND group_name ~ '^the undos of message [0-9]{1,18}$';

CREATE OR REPLACE VIEW reliq_view_messages AS
SELECT id, uid, queue, state, priority, key, group_name, coalesce(ack_id, uid) AS ack_id, attempts,
    fault, reason, handler, 'tx-' || tx_id AS tx,
    to_char((to_timestamp(created_at / 1000000) + created_at % 1000000 * interval '1 microsecond')
        AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS created_at,
    to_char((to_timestamp(due_at / 1000000) + due_at % 1000000 * interval '1 microsecond')
        AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS due_at,
    to_char((to_timestamp(finished_at / 1000000) + finished_at % 1000000 * interval '1 microsecond')
        AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS finished_at,
    coalesce(headers, '{}') AS headers, size,
    coalesce(body, (SELECT body FROM reliq_bodies WHERE id = message.id)) AS body
FROM (SELECT id, lpad(to_hex(nonce), 16, '0') || '-' || id AS uid,
          queue, state, priority, key, group_name, ack_id, attempts, fault, reason, handler, tx_id,
          coalesce(due_at, (SELECT expires_at FROM reliq_holders AS held WHERE held.token = holder))
              AS due_at,
          created_at, finished_at, headers, size, body
      FROM reliq_messages) AS message;
