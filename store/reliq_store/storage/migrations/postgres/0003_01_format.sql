-- One format number.

DELETE FROM reliq_meta WHERE name = 'migrations';

DROP FUNCTION reliq_refuse_old_workers CASCADE;

UPDATE reliq_queues SET settings = owned_settings WHERE owned_settings IS NOT NULL;
ALTER TABLE reliq_queues DROP COLUMN owned_settings;
