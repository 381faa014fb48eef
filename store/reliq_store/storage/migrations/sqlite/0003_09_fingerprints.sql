-- Fingerprints, and the end of implicit checkpoints.

-- For a named `retry` or an item of a named `map`: its fingerprint, the `retry`'s own --keep, and
-- when the item was last in its map's input.
ALTER TABLE reliq_messages ADD COLUMN fingerprint TEXT;
ALTER TABLE reliq_messages ADD COLUMN keep_for INTEGER;
ALTER TABLE reliq_messages ADD COLUMN listed_at INTEGER;

-- RENAME COLUMN would fail beside any view of an application's that is broken.
ALTER TABLE reliq_steps RENAME TO reliq_old_steps;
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
    fingerprint TEXT NOT NULL,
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
    is_masked INTEGER NOT NULL DEFAULT 0,
    question TEXT,
    first_done_at INTEGER,
    passed_under TEXT,
    stderr BLOB,
    stdout BLOB,
    PRIMARY KEY (message_id, position)
);
INSERT INTO reliq_steps
    SELECT message_id, position, parent, label, occurrence, name, kind, state, nonce,
           '{"arguments":"' || arguments || '"}', runs, attempt, token, passed_in, process, at_most_once,
           started_at, finished_at, wake_at, fault, undo, undo_id, is_cut, is_masked, question, NULL, NULL,
           stderr, stdout
    FROM reliq_old_steps;
DROP TABLE reliq_old_steps;
CREATE UNIQUE INDEX reliq_step_names ON reliq_steps (message_id, parent, label, occurrence)
    WHERE occurrence > 0;
CREATE INDEX reliq_passed_steps ON reliq_steps (message_id, parent, label, passed_in, occurrence)
    WHERE passed_in <> 0;
CREATE INDEX reliq_open_steps ON reliq_steps (message_id, position) WHERE state <> 'done';
CREATE INDEX reliq_earlier_runs ON reliq_steps (message_id, position) WHERE occurrence = 0;
CREATE INDEX reliq_step_undos ON reliq_steps (undo_id) WHERE undo_id IS NOT NULL;
-- An unnamed `retry` or `map` was a step. No call reaches these again.
UPDATE reliq_steps SET kind = 'step', state = 'superseded' WHERE kind IN ('retry', 'map');

ALTER TABLE reliq_maps ADD COLUMN fingerprint TEXT;
-- When the last call that read all of its input began.
ALTER TABLE reliq_maps ADD COLUMN listed_at INTEGER;
-- For `map --step`: the message and the position of its step.
ALTER TABLE reliq_maps ADD COLUMN script_id INTEGER;
ALTER TABLE reliq_maps ADD COLUMN step INTEGER;
CREATE INDEX reliq_step_maps ON reliq_maps (script_id) WHERE script_id IS NOT NULL;
-- The map of such a step was named by the step's uid, and got the time 1 once the step had gone.
-- With no step, it is deleted.
UPDATE reliq_maps SET script_id = 0, step = 0, succeeded_at = NULL
    WHERE succeeded_at = 1 OR queue IN (
        SELECT 'map/' || printf('%016x', nonce) || '-' || message_id || '-' || occurrence
        FROM reliq_steps WHERE state = 'superseded');
