-- What a step, or the attempt of a named `retry`, added to the files of a CI job, as JSON.
ALTER TABLE reliq_steps ADD COLUMN additions TEXT COLLATE "C";
ALTER TABLE reliq_attempts ADD COLUMN additions TEXT COLLATE "C";
