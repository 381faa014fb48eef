-- Saved variables and masked output.

-- The files outside the store that a message's command needs, as step 0, or the undo of one of its
-- steps. A file's path can be spelled in several ways, so it is known by the path's last part.
CREATE TABLE reliq_saved_files (
    message_id INTEGER NOT NULL,
    step INTEGER NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (message_id, step, name)
) WITHOUT ROWID;
CREATE INDEX reliq_saved_names ON reliq_saved_files (name);

-- 1 if a secret was taken out of its stdout.
ALTER TABLE reliq_attempts ADD COLUMN is_masked INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reliq_steps ADD COLUMN is_masked INTEGER NOT NULL DEFAULT 0;
-- How much shorter masking has made the stream, up to this piece's end.
ALTER TABLE reliq_output ADD COLUMN shortened_by INTEGER;
