-- Locks and approvals.

-- A row for each holder of a lock, and each waiter. `Ticket` explains the columns.
CREATE TABLE reliq_locks (
    name TEXT COLLATE "C" NOT NULL,
    place BIGINT NOT NULL,
    state TEXT COLLATE "C" NOT NULL,
    slots BIGINT NOT NULL,
    slot BIGINT,
    owner TEXT COLLATE "C" NOT NULL,
    label TEXT COLLATE "C" NOT NULL,
    within TEXT COLLATE "C" NOT NULL,
    holder BIGINT,
    message_id BIGINT,
    work_id BIGINT,
    lane TEXT COLLATE "C",
    actor TEXT COLLATE "C" NOT NULL,
    since BIGINT NOT NULL,
    due_at BIGINT,
    PRIMARY KEY (name, place)
);
CREATE INDEX reliq_locks_under_way ON reliq_locks (name, place, state) WHERE state <> 'waiting';
CREATE INDEX reliq_lock_calls ON reliq_locks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX reliq_lock_holders ON reliq_locks (holder) WHERE holder IS NOT NULL;
CREATE INDEX reliq_lock_messages ON reliq_locks (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX reliq_lock_work ON reliq_locks (work_id) WHERE work_id IS NOT NULL;

-- The work that last started under each lock of one slot.
CREATE TABLE reliq_lock_turns (
    name TEXT COLLATE "C" PRIMARY KEY,
    work_id BIGINT NOT NULL,
    label TEXT COLLATE "C" NOT NULL,
    excused TEXT COLLATE "C" NOT NULL
);

-- The pid of the process that kills a holder's commands.
ALTER TABLE reliq_holders ADD COLUMN guardian BIGINT;

-- The options that give a script's undos its lock.
ALTER TABLE reliq_scripts ADD COLUMN undo_lock TEXT COLLATE "C";
-- Each `lock` that it has had a step inside, as JSON.
ALTER TABLE reliq_scripts ADD COLUMN lock_holds TEXT COLLATE "C";

-- What an `ask` asks, and its answer, as JSON.
ALTER TABLE reliq_steps ADD COLUMN question TEXT COLLATE "C";
