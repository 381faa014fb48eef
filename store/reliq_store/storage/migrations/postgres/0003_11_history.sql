-- Jobs and their runs, in place of the outcomes that schedules kept.

ALTER TABLE reliq_attempts ADD COLUMN cpu BIGINT;
ALTER TABLE reliq_attempts ADD COLUMN peak_memory BIGINT;
-- JSON, for the command of a job.
ALTER TABLE reliq_attempts ADD COLUMN surroundings TEXT COLLATE "C";

CREATE TABLE reliq_jobs (
    name TEXT COLLATE "C" PRIMARY KEY,
    last_number BIGINT NOT NULL,
    is_told BIGINT NOT NULL,  -- of an unusual run, since the last usual one
    last_success TEXT COLLATE "C"  -- JSON: what a failure is compared with
);

-- `Run` explains the columns.
CREATE TABLE reliq_runs (
    job TEXT COLLATE "C" NOT NULL,
    number BIGINT NOT NULL,
    at BIGINT NOT NULL,
    outcome TEXT COLLATE "C" NOT NULL,
    message_id BIGINT,
    scheduled_at BIGINT,
    attempts BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    duration BIGINT,
    cpu BIGINT,
    peak_memory BIGINT,
    fault TEXT COLLATE "C",
    detail TEXT COLLATE "C",
    host TEXT COLLATE "C",
    git_commit TEXT COLLATE "C",
    is_unusual BIGINT NOT NULL,
    changes TEXT COLLATE "C",
    PRIMARY KEY (job, number)
);

INSERT INTO reliq_jobs (name, last_number, is_told) SELECT name, runs, 0 FROM reliq_schedules WHERE runs > 0;

-- An outcome had no time but its tick, and no count of attempts.
INSERT INTO reliq_runs
    (job, number, at, outcome, message_id, scheduled_at, attempts, failures, duration, fault, detail, is_unusual)
SELECT schedule, number, scheduled_at, outcome, message_id, scheduled_at, 0, 0, duration,
       CASE WHEN outcome = 'failed' THEN detail END, CASE WHEN outcome <> 'failed' THEN detail END, 0
FROM reliq_schedule_runs;
DROP TABLE reliq_schedule_runs;

ALTER TABLE reliq_schedules DROP COLUMN runs;
ALTER TABLE reliq_schedules ADD COLUMN forgotten_tick_at BIGINT;

-- When a step, or an item of it, was last retried in place, and after what.
ALTER TABLE reliq_steps ADD COLUMN retried_at BIGINT;
ALTER TABLE reliq_steps ADD COLUMN retried_fault TEXT COLLATE "C";
