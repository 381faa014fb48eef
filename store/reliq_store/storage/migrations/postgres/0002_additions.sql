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

-- A 0.1 worker checks the format only when it starts, but must register before it claims.
CREATE FUNCTION reliq_refuse_old_workers() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF (SELECT value FROM reliq_meta WHERE name = 'format' FOR SHARE) <> '1' THEN
        RAISE 'it has a newer format than this worker reads; upgrade reliq'; END IF; RETURN NEW; END $$;
CREATE TRIGGER reliq_refuse_old_workers BEFORE INSERT ON reliq_workers
    FOR EACH ROW WHEN (NEW.format IS NULL) EXECUTE FUNCTION reliq_refuse_old_workers();
