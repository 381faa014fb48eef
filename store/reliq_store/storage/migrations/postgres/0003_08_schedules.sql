-- More pings for schedules, and what a later import needs. `ScheduleRow` explains the columns.

ALTER TABLE reliq_schedules ADD COLUMN ping_start TEXT COLLATE "C";
ALTER TABLE reliq_schedules ADD COLUMN ping_fail TEXT COLLATE "C";
ALTER TABLE reliq_schedules ADD COLUMN ping_start_for BIGINT;
ALTER TABLE reliq_schedules ADD COLUMN ping_fail_for BIGINT;
ALTER TABLE reliq_schedules ADD COLUMN first_name TEXT COLLATE "C";
ALTER TABLE reliq_schedules ADD COLUMN imported_variables TEXT COLLATE "C";

DROP INDEX reliq_pings;
CREATE INDEX reliq_pings ON reliq_schedules (name)
    WHERE coalesce(ping_start_for, ping_for, ping_fail_for) IS NOT NULL;
CREATE INDEX reliq_renamed_schedules ON reliq_schedules (first_name) WHERE first_name IS NOT NULL;
