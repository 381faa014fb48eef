-- Locks and approvals.

-- A row for each holder of a lock, and each waiter. `Ticket` explains the columns.
CREATE TABLE reliq_locks (
    name TEXT NOT NULL,
    place INTEGER NOT NULL,
    state TEXT NOT NULL,
    slots INTEGER NOT NULL,
    slot INTEGER,
    owner TEXT NOT NULL,
    label TEXT NOT NULL,
    within TEXT NOT NULL,
    holder INTEGER,
    message_id INTEGER,
    work_id INTEGER,
    lane TEXT,
    actor TEXT NOT NULL,
    since INTEGER NOT NULL,
    due_at INTEGER,
    PRIMARY KEY (name, place)
) WITHOUT ROWID;
CREATE INDEX reliq_locks_under_way ON reliq_locks (name, place, state) WHERE state <> 'waiting';
CREATE INDEX reliq_lock_calls ON reliq_locks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX reliq_lock_holders ON reliq_locks (holder) WHERE holder IS NOT NULL;
CREATE INDEX reliq_lock_messages ON reliq_locks (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX reliq_lock_work ON reliq_locks (work_id) WHERE work_id IS NOT NULL;

-- The work that last started under each lock of one slot.
CREATE TABLE reliq_lock_turns (
    name TEXT PRIMARY KEY,
    work_id INTEGER NOT NULL,
    label TEXT NOT NULL,
    excused TEXT NOT NULL
) WITHOUT ROWID;

-- The pid of the process that kills a holder's commands.
ALTER TABLE reliq_holders ADD COLUMN guardian INTEGER;

-- The options that give a script's undos its lock.
ALTER TABLE reliq_scripts ADD COLUMN undo_lock TEXT;
-- Each `lock` that it has had a step inside, as JSON.
ALTER TABLE reliq_scripts ADD COLUMN lock_holds TEXT;

-- What an `ask` asks, and its answer, as JSON.
ALTER TABLE reliq_steps ADD COLUMN question TEXT;
