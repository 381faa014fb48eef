-- Jobs and their runs, in place of the outcomes that schedules kept.

ALTER TABLE reliq_attempts ADD COLUMN cpu INTEGER;
ALTER TABLE reliq_attempts ADD COLUMN peak_memory INTEGER;
-- JSON, for the command of a job.
ALTER TABLE reliq_attempts ADD COLUMN surroundings TEXT;

CREATE TABLE reliq_jobs (
    name TEXT PRIMARY KEY,
    last_number INTEGER NOT NULL,
    is_told INTEGER NOT NULL,  -- of an unusual run, since the last usual one
    last_success TEXT  -- JSON: what a failure is compared with
);

-- `Run` explains the columns.
CREATE TABLE reliq_runs (
    job TEXT NOT NULL,
    number INTEGER NOT NULL,
    at INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    message_id INTEGER,
    scheduled_at INTEGER,
    attempts INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    duration INTEGER,
    cpu INTEGER,
    peak_memory INTEGER,
    fault TEXT,
    detail TEXT,
    host TEXT,
    git_commit TEXT,
    is_unusual INTEGER NOT NULL,
    changes TEXT,
    PRIMARY KEY (job, number)
) WITHOUT ROWID;

INSERT INTO reliq_jobs (name, last_number, is_told) SELECT name, runs, 0 FROM reliq_schedules WHERE runs > 0;

-- An outcome had no time but its tick, and no count of attempts.
INSERT INTO reliq_runs
    (job, number, at, outcome, message_id, scheduled_at, attempts, failures, duration, fault, detail, is_unusual)
SELECT schedule, number, scheduled_at, outcome, message_id, scheduled_at, 0, 0, duration,
       CASE WHEN outcome = 'failed' THEN detail END, CASE WHEN outcome <> 'failed' THEN detail END, 0
FROM reliq_schedule_runs;
DROP TABLE reliq_schedule_runs;

-- To drop `runs`, as DROP COLUMN takes SQLite 3.35.
ALTER TABLE reliq_schedules RENAME TO reliq_old_schedules;
CREATE TABLE reliq_schedules (
    name TEXT PRIMARY KEY,
    recurrence TEXT NOT NULL,
    tz TEXT NOT NULL,
    overlap TEXT NOT NULL,
    missed TEXT NOT NULL,
    spread INTEGER NOT NULL,
    late_after INTEGER NOT NULL,
    alert_to TEXT,
    ping TEXT,
    queue TEXT,
    command TEXT,
    umask INTEGER,
    options TEXT NOT NULL,
    next_tick_at INTEGER,
    last_tick_at INTEGER,
    due_at INTEGER,
    paused_until INTEGER,
    is_failing INTEGER NOT NULL,
    last_success_at INTEGER,
    last_skip_at INTEGER,
    last_missed_id INTEGER,
    alerted TEXT,
    ping_for INTEGER,
    ping_start TEXT,
    ping_fail TEXT,
    ping_start_for INTEGER,
    ping_fail_for INTEGER,
    first_name TEXT,
    imported_variables TEXT,
    alerted_at INTEGER,
    replaced_queued_at INTEGER,
    forgotten_tick_at INTEGER
);
INSERT INTO reliq_schedules
SELECT name, recurrence, tz, overlap, missed, spread, late_after, alert_to, ping, queue, command, umask,
       options, next_tick_at, last_tick_at, due_at, paused_until, is_failing, last_success_at,
       last_skip_at, last_missed_id, alerted, ping_for, ping_start, ping_fail, ping_start_for,
       ping_fail_for, first_name, imported_variables, alerted_at, replaced_queued_at, NULL
FROM reliq_old_schedules;
DROP TABLE reliq_old_schedules;
CREATE INDEX reliq_schedule_timers ON reliq_schedules (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX reliq_pings ON reliq_schedules (name)
    WHERE coalesce(ping_start_for, ping_for, ping_fail_for) IS NOT NULL;
CREATE INDEX reliq_renamed_schedules ON reliq_schedules (first_name) WHERE first_name IS NOT NULL;

-- When a step, or an item of it, was last retried in place, and after what.
ALTER TABLE reliq_steps ADD COLUMN retried_at INTEGER;
ALTER TABLE reliq_steps ADD COLUMN retried_fault TEXT;
