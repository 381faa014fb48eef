-- Only additions, which reliq 0.1 ignores.

INSERT INTO reliq_meta VALUES ('migrations', '2');

ALTER TABLE reliq_messages ADD COLUMN umask BIGINT;
ALTER TABLE reliq_workers ADD COLUMN format BIGINT;
ALTER TABLE reliq_transactions ADD COLUMN nested TEXT COLLATE "C";
CREATE INDEX reliq_task_leases ON reliq_tasks (lease_until) WHERE token IS NOT NULL;

CREATE TABLE reliq_lingering (
    message_id BIGINT NOT NULL,
    token BIGINT NOT NULL,
    queue TEXT COLLATE "C" NOT NULL,
    group_id TEXT COLLATE "C",
    is_cancelled BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    PRIMARY KEY (message_id, token)
);
ALTER TABLE reliq_messages ADD COLUMN name TEXT COLLATE "C";
ALTER TABLE reliq_queues ADD COLUMN owner TEXT COLLATE "C";
ALTER TABLE reliq_queues ADD COLUMN owned_settings TEXT COLLATE "C";
CREATE UNIQUE INDEX reliq_names ON reliq_messages (name) WHERE name IS NOT NULL;

CREATE TABLE reliq_callers (
    token BIGINT PRIMARY KEY,
    queue TEXT COLLATE "C" NOT NULL,
    message_id BIGINT,
    is_temporary BIGINT NOT NULL,
    actor TEXT COLLATE "C" NOT NULL,
    pid BIGINT NOT NULL,
    pid_space TEXT COLLATE "C" NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE reliq_maps (queue TEXT COLLATE "C" PRIMARY KEY, command TEXT COLLATE "C" NOT NULL, succeeded_at BIGINT);
CREATE INDEX reliq_caller_leases ON reliq_callers (expires_at);
ALTER TABLE reliq_attempts ADD COLUMN stdout_size BIGINT;
ALTER TABLE reliq_attempts ADD COLUMN stderr_size BIGINT;

CREATE TABLE reliq_output (
    message_id BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    stream TEXT COLLATE "C" NOT NULL,
    start BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (message_id, attempt, stream, start)
);

ALTER TABLE reliq_journal ADD COLUMN from_queue TEXT COLLATE "C";
ALTER TABLE reliq_journal ADD COLUMN note TEXT COLLATE "C";
ALTER TABLE reliq_journal ADD COLUMN on_behalf_of TEXT COLLATE "C";
ALTER TABLE reliq_task_runs ADD COLUMN message_id BIGINT;

CREATE TABLE reliq_old_bodies (
    message_id BIGINT NOT NULL,
    position BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    replaced_at BIGINT NOT NULL,
    actor TEXT COLLATE "C" NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (message_id, position)
);
ALTER TABLE reliq_messages ADD COLUMN schedule TEXT COLLATE "C";
ALTER TABLE reliq_workers ADD COLUMN stopped_firing BIGINT;
CREATE INDEX reliq_open_runs ON reliq_messages (schedule, finished_at)
    WHERE schedule IS NOT NULL AND notice = 0 AND state <> 'done' AND state <> 'cancelled';
CREATE INDEX reliq_punctual ON reliq_messages (queue, lane, id)
    WHERE schedule IS NOT NULL AND (notice = 1 OR command IS NOT NULL)
    AND state = 'ready' AND blocked = 0;

CREATE TABLE reliq_schedules (
    name TEXT COLLATE "C" PRIMARY KEY,
    recurrence TEXT COLLATE "C" NOT NULL,
    tz TEXT COLLATE "C" NOT NULL,
    overlap TEXT COLLATE "C" NOT NULL,
    missed TEXT COLLATE "C" NOT NULL,
    spread BIGINT NOT NULL,
    late_after BIGINT NOT NULL,
    alert_to TEXT COLLATE "C",
    ping TEXT COLLATE "C",
    queue TEXT COLLATE "C",
    command TEXT COLLATE "C",
    umask BIGINT,
    options TEXT COLLATE "C" NOT NULL,
    next_tick_at BIGINT,
    last_tick_at BIGINT,
    due_at BIGINT,
    paused_until BIGINT,
    runs BIGINT NOT NULL,
    is_failing BIGINT NOT NULL,
    last_success_at BIGINT,
    last_skip_at BIGINT,
    last_missed_id BIGINT,
    alerted TEXT COLLATE "C",
    ping_for BIGINT
);
CREATE INDEX reliq_schedule_timers ON reliq_schedules (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX reliq_pings ON reliq_schedules (ping_for) WHERE ping_for IS NOT NULL;

CREATE TABLE reliq_schedule_bodies (schedule TEXT COLLATE "C" PRIMARY KEY, body BYTEA NOT NULL);

CREATE TABLE reliq_schedule_runs (
    schedule TEXT COLLATE "C" NOT NULL,
    number BIGINT NOT NULL,
    scheduled_at BIGINT NOT NULL,
    outcome TEXT COLLATE "C" NOT NULL,
    message_id BIGINT,
    duration BIGINT,
    detail TEXT COLLATE "C",
    PRIMARY KEY (schedule, number)
);

-- A 0.1 worker checks the format only when it starts, but must register before it claims.
CREATE FUNCTION reliq_refuse_old_workers() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF (SELECT value FROM reliq_meta WHERE name = 'format' FOR SHARE) <> '1' THEN
        RAISE 'it has a newer format than this worker reads; upgrade reliq'; END IF; RETURN NEW; END $$;
CREATE TRIGGER reliq_refuse_old_workers BEFORE INSERT ON reliq_workers
    FOR EACH ROW WHEN (NEW.format IS NULL) EXECUTE FUNCTION reliq_refuse_old_workers();
