-- Fingerprints, and the end of implicit checkpoints.

-- For a named `retry` or an item of a named `map`: its fingerprint, the `retry`'s own --keep, and
-- when the item was last in its map's input.
ALTER TABLE reliq_messages ADD COLUMN fingerprint TEXT COLLATE "C";
ALTER TABLE reliq_messages ADD COLUMN keep_for BIGINT;
ALTER TABLE reliq_messages ADD COLUMN listed_at BIGINT;

ALTER TABLE reliq_steps RENAME COLUMN arguments TO fingerprint;
UPDATE reliq_steps SET fingerprint = '{"arguments":"' || fingerprint || '"}';
ALTER TABLE reliq_steps ADD COLUMN first_done_at BIGINT;
ALTER TABLE reliq_steps ADD COLUMN passed_under TEXT COLLATE "C";
CREATE INDEX reliq_earlier_runs ON reliq_steps (message_id, position) WHERE occurrence = 0;
CREATE INDEX reliq_step_undos ON reliq_steps (undo_id) WHERE undo_id IS NOT NULL;
-- An unnamed `retry` or `map` was a step. No call reaches these again.
UPDATE reliq_steps SET kind = 'step', state = 'superseded' WHERE kind IN ('retry', 'map');

ALTER TABLE reliq_maps ADD COLUMN fingerprint TEXT COLLATE "C";
-- When the last call that read all of its input began.
ALTER TABLE reliq_maps ADD COLUMN listed_at BIGINT;
-- For `map --step`: the message and the position of its step.
ALTER TABLE reliq_maps ADD COLUMN script_id BIGINT;
ALTER TABLE reliq_maps ADD COLUMN step BIGINT;
CREATE INDEX reliq_step_maps ON reliq_maps (script_id) WHERE script_id IS NOT NULL;
-- The map of such a step was named by the step's uid, and got the time 1 once the step had gone.
-- With no step, it is deleted.
UPDATE reliq_maps SET script_id = 0, step = 0, succeeded_at = NULL
    WHERE succeeded_at = 1 OR queue IN (
        SELECT 'map/' || lpad(to_hex(nonce), 16, '0') || '-' || message_id || '-' || occurrence
        FROM reliq_steps WHERE state = 'superseded');
