-- One format number. Tables are built anew to lose a column, as DROP COLUMN came with SQLite 3.35.

DELETE FROM reliq_meta WHERE name = 'migrations';

-- The row with the empty name holds the store's defaults. A queue's owner is the command that it
-- belongs to, if any.
ALTER TABLE reliq_queues RENAME TO reliq_old_queues;
CREATE TABLE reliq_queues (
    name TEXT PRIMARY KEY,
    settings TEXT NOT NULL DEFAULT '{}',
    paused_until INTEGER,
    next_start_at INTEGER,
    has_commands INTEGER NOT NULL DEFAULT 0,
    owner TEXT
);
INSERT INTO reliq_queues
    SELECT name, coalesce(owned_settings, settings), paused_until, next_start_at, has_commands, owner
    FROM reliq_old_queues;
DROP TABLE reliq_old_queues;
