-- Columns that had more than one meaning.

-- What a change to a message has left for later commits. A wakeup stood for any of the three.
CREATE TABLE reliq_chores (
    kind TEXT COLLATE "C" NOT NULL,
    message_id BIGINT NOT NULL,
    PRIMARY KEY (kind, message_id)
);
INSERT INTO reliq_chores SELECT kind, parent_id FROM reliq_wakeups,
    (SELECT 'children' AS kind UNION SELECT 'undos' UNION SELECT 'steps') AS kinds;
DROP TABLE reliq_wakeups;

-- Format 1 marked output that it cut to 64 KiB, but kept no size.
UPDATE reliq_attempts SET stdout_size = length(stdout) WHERE stdout_size IS NULL AND length(stdout) = 65568
    AND substr(stdout, 1, 31) = '[reliq: earlier output was cut]'::bytea;
UPDATE reliq_attempts SET stderr_size = length(stderr) WHERE stderr_size IS NULL AND length(stderr) = 65568
    AND substr(stderr, 1, 31) = '[reliq: earlier output was cut]'::bytea;
