-- What a step, or the attempt of an item or a named `retry`, gave the job around it, as JSON.
ALTER TABLE reliq_steps ADD COLUMN additions TEXT;
ALTER TABLE reliq_attempts ADD COLUMN additions TEXT;
