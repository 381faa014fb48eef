-- Notices, digests and reminders.

-- A URL has been told of deaths in a queue, and hears of no more until `due_at`.
CREATE TABLE reliq_digests (
    queue TEXT COLLATE "C" NOT NULL,
    url TEXT COLLATE "C" NOT NULL,
    due_at BIGINT NOT NULL,
    deaths TEXT COLLATE "C",  -- since then: a `Tally`, as JSON
    unread BIGINT,  -- how many more, once that is full
    PRIMARY KEY (queue, url)
);
CREATE INDEX reliq_digests_due ON reliq_digests (due_at);

ALTER TABLE reliq_schedules ADD COLUMN alerted_at BIGINT;
ALTER TABLE reliq_schedules ADD COLUMN replaced_queued_at BIGINT;

DROP INDEX reliq_punctual;
CREATE INDEX reliq_punctual ON reliq_messages (queue, route, id)
    WHERE (schedule IS NOT NULL AND (is_reply = 1 OR command IS NOT NULL) OR queue || '' = 'reliq/notices')
    AND state = 'ready' AND blocked = 0;
