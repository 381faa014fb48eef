-- The rows of a PostgreSQL store that release 0.2 imported from half-done-2.jsonl.
INSERT INTO reliq_attempts (message_id, attempt, started_at, finished_at, handler, actor, outcome, fault, note, stdout, stderr, stdout_size, stderr_size) VALUES
	(1, 1, 1735627318027566, 1735627323182185, '(stored command)', 'root@sample-host:19094', 'suspended', NULL, NULL, '\x', '\x72656c69713a2077616974696e67206174202761776169742f617070726f76616c73273b20616e7377657220776974683a2072656c697120656e717565756520617070726f76616c7320414e535745520a', NULL, NULL),
	(2, 1, 1735627323796597, 1735627323992048, '(stored command)', 'root@sample-host:19184', 'failed', 'exit:1', NULL, '\x', '\x', NULL, NULL),
	(5, 1, 1735627324116235, 1735627324149764, '(stored command)', 'root@sample-host:19200', 'succeeded', NULL, NULL, '\x6120627920302e320a', '\x', NULL, NULL),
	(6, 1, 1735627324150624, 1735627324154249, '(stored command)', 'root@sample-host:19200', 'failed', 'exit:1', NULL, '\x', '\x', NULL, NULL);
INSERT INTO reliq_bodies (id, body) VALUES
	(1, '\x'),
	(2, '\x'),
	(3, '\x'),
	(4, '\x'),
	(5, '\x61'),
	(6, '\x62'),
	(7, '\x737461676564');
INSERT INTO reliq_journal (id, at, actor, event, queue, first_id, last_id, state, detail, tx_id, task, xact, from_queue, note, on_behalf_of) VALUES
	(1, 1735627317878539, 'root@sample-host:19088', 'enqueue', 'scripts', 1, 1, 'ready', NULL, NULL, NULL, '735', NULL, NULL, NULL),
	(2, 1735627317942309, 'root@sample-host:19092', 'upgrade', NULL, NULL, NULL, NULL, 'format 2, for --undo-on-death', NULL, NULL, '735', NULL, NULL, NULL),
	(3, 1735627317942309, 'root@sample-host:19092', 'enqueue', 'undone', 2, 2, 'ready', NULL, NULL, NULL, '735', NULL, NULL, NULL),
	(4, 1735627318027566, 'root@sample-host:19094', 'claim', 'scripts', 1, 1, 'running', 'attempt 1', NULL, NULL, '735', NULL, NULL, NULL),
	(5, 1735627318123626, 'root@sample-host:19099', 'step', 'scripts', 1, 1, 'running', 'build: done', NULL, NULL, '735', NULL, NULL, NULL),
	(6, 1735627323182185, 'root@sample-host:19104', 'suspend', 'scripts', 1, 1, 'scheduled', 'its script is suspended', NULL, NULL, '735', NULL, NULL, NULL),
	(7, 1735627323796597, 'root@sample-host:19184', 'claim', 'undone', 2, 2, 'running', 'attempt 1', NULL, NULL, '735', NULL, NULL, NULL),
	(8, 1735627323912307, 'root@sample-host:19189', 'step', 'undone', 2, 2, 'running', 'one: done', NULL, NULL, '735', NULL, NULL, NULL),
	(9, 1735627323987814, 'root@sample-host:19194', 'step', 'undone', 2, 2, 'running', 'two: exit:1', NULL, NULL, '735', NULL, NULL, NULL),
	(10, 1735627323992048, 'root@sample-host:19184', 'fail', 'undone', 2, 2, 'dead', 'exit:1', NULL, NULL, '735', NULL, NULL, NULL),
	(11, 1735627323992048, 'root@sample-host:19184', 'enqueue', 'undone', 3, 3, 'ready', NULL, NULL, NULL, '735', NULL, NULL, NULL),
	(12, 1735627323992048, 'root@sample-host:19184', 'undo', 'undone', 2, 2, 'dead', 'two', NULL, NULL, '735', NULL, NULL, NULL),
	(13, 1735627323992048, 'root@sample-host:19184', 'enqueue', 'undone', 4, 4, 'ready', NULL, NULL, NULL, '735', NULL, NULL, NULL),
	(14, 1735627323992048, 'root@sample-host:19184', 'undo', 'undone', 2, 2, 'dead', 'one', NULL, NULL, '735', NULL, NULL, NULL),
	(15, 1735627324113135, 'root@sample-host:19200', 'enqueue', 'map/letters', 5, 6, 'ready', NULL, NULL, NULL, '735', NULL, NULL, NULL),
	(16, 1735627324116235, 'root@sample-host:19200', 'claim', 'map/letters', 5, 5, 'running', 'attempt 1', NULL, NULL, '735', NULL, NULL, NULL),
	(17, 1735627324150624, 'root@sample-host:19200', 'succeed', 'map/letters', 5, 5, 'done', NULL, NULL, NULL, '735', NULL, NULL, NULL),
	(18, 1735627324150624, 'root@sample-host:19200', 'claim', 'map/letters', 6, 6, 'running', 'attempt 1', NULL, NULL, '735', NULL, NULL, NULL),
	(19, 1735627324154249, 'root@sample-host:19200', 'fail', 'map/letters', 6, 6, 'dead', 'exit:1', NULL, NULL, '735', NULL, NULL, NULL),
	(20, 1735627324255330, 'root@sample-host:19209', 'configure', 'mail', NULL, NULL, NULL, '--handler unset -> echo ***', NULL, NULL, '735', NULL, NULL, NULL),
	(21, 1735627324302011, 'root@sample-host:19212', 'begin', NULL, NULL, NULL, 'active', NULL, 1, NULL, '735', NULL, NULL, NULL),
	(22, 1735627324349502, 'root@sample-host:19213', 'stage', 'mail', 7, 7, 'staged', NULL, 1, NULL, '735', NULL, NULL, NULL),
	(23, 1735627324465911, 'root@sample-host:19215', 'configure', 'schedule/tick', NULL, NULL, NULL, 'schedule tick: created, for @hourly in UTC', NULL, NULL, '735', NULL, NULL, NULL);
INSERT INTO reliq_maps (queue, command, succeeded_at) VALUES
	('map/letters', '["sh","-c","test \"$0\" = a && echo \"$0 by 0.2\" ||\n    { test -e \"$WORK/ready\" && echo \"$0 now\"; }","{}"]', NULL);
INSERT INTO reliq_messages (id, nonce, queue, lane, state, priority, size, notice, key, ack_id, group_name, line, place, blocked, attempts, failures, fault, reason, token, tx_id, handler, actor, delivery, alternate, question, plain_due_at, earliest_at, created_at, queued_at, started_at, due_at, expires_at, finished_at, options, headers, command, umask, name, schedule) VALUES
	(1, 4642912511321478130, 'scripts', '*', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, 'its script is suspended', NULL, NULL, '(stored command)', 'root@sample-host:19094', 'at-least-once', NULL, NULL, NULL, NULL, 1735627317878539, 1735627317878539, 1735627318027566, 253402300799000000, NULL, NULL, NULL, NULL, '{"argv":["sh","-ec","\n    \"$BIN/reliq\" step build -- sh -c \"echo built >> \\$WORK/notes; echo v1\" > \"$WORK/tag\"\n    answer=$(\"$BIN/reliq\" await approvals)\n    echo \"$answer $(cat \"$WORK/tag\")\" >> \"$WORK/notes\""],"folder":"/","env":{"PATH":"/usr/bin:/bin"},"env_file":null,"host":null,"task":null}', 18, NULL, NULL),
	(2, 3231080906207389765, 'undone', '*', 'dead', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'root@sample-host:19184', 'at-least-once', NULL, NULL, NULL, NULL, 1735627317942309, 1735627317942309, 1735627323796597, NULL, NULL, 1735627323992048, '{"retries":0,"undo_on_death":true}', NULL, '{"argv":["sh","-ec","\n    \"$BIN/reliq\" step one --undo \"echo undid one >> \\$WORK/notes\" -- true\n    \"$BIN/reliq\" step two --undo \"echo undid two >> \\$WORK/notes\" -- false"],"folder":"/","env":{"PATH":"/usr/bin:/bin"},"env_file":null,"host":null,"task":null}', 18, NULL, NULL),
	(3, 368799170425895547, 'undone', '*', 'ready', 0, 0, 0, NULL, NULL, 'the undos of message 2', 'undone
the undos of message 2', 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1735627323992048, 1735627323992048, NULL, 1735627323992048, NULL, NULL, '{"delivery":"at-least-once","off":["ack_timeout","await_ack","fallback","reply_to","transaction","ttl"]}', '{"undoes":"step two of message 2"}', '{"argv":["/bin/sh","-c","echo undid two >> $WORK/notes"],"folder":"/","env":{"PATH":"/usr/bin:/bin:/tmp/v02/bin","RELIQ_STEP":"two","RELIQ_STEP_UID":"5ee4b5ca0f8a797e-2-1"},"env_file":null,"host":null,"task":null}', 18, NULL, NULL),
	(4, 7869423460214548969, 'undone', '*', 'ready', 0, 0, 0, NULL, NULL, 'the undos of message 2', 'undone
the undos of message 2', 2, 1, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1735627323992048, 1735627323992048, NULL, 1735627323992048, NULL, NULL, '{"delivery":"at-least-once","off":["ack_timeout","await_ack","fallback","reply_to","transaction","ttl"]}', '{"undoes":"step one of message 2"}', '{"argv":["/bin/sh","-c","echo undid one >> $WORK/notes"],"folder":"/","env":{"PATH":"/usr/bin:/bin:/tmp/v02/bin","RELIQ_STEP":"one","RELIQ_STEP_UID":"427f5975b23e3bd5-2-1"},"env_file":null,"host":null,"task":null}', 18, NULL, NULL),
	(5, 5539474824014485542, 'map/letters', '!', 'done', 0, 1, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 4093113763375036891, NULL, '(stored command)', 'root@sample-host:19200', 'at-least-once', NULL, NULL, NULL, NULL, 1735627324113135, 1735627324113135, 1735627324116235, NULL, NULL, 1735627324149764, NULL, NULL, NULL, NULL, 'map/letters ca978112ca1bbdcafac231b39a23dc4d#1', NULL),
	(6, 5539474824014485542, 'map/letters', '!', 'dead', 0, 1, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'root@sample-host:19200', 'at-least-once', NULL, NULL, NULL, NULL, 1735627324113135, 1735627324113135, 1735627324150624, NULL, NULL, 1735627324154249, NULL, NULL, NULL, NULL, 'map/letters 3e23e8160039594a33894f6564e1b134#1', NULL),
	(7, 3795828981902653494, 'mail', '', 'staged', 0, 6, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1735627324349502, 1735627324349502, NULL, 1735627324349502, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_meta (name, value) VALUES
	('migrations', '2'),
	('format', '2'),
	('waits', '1'),
	('awaits', '1');
INSERT INTO reliq_operations (tx_id, "position", kind, queue, message_id, token, statement, parameters) VALUES
	(1, 1, 'enqueue', 'mail', 7, NULL, NULL, NULL);
INSERT INTO reliq_outbox (id, queue, body, body_bytes, key, group_name, headers, priority, delay, created_at) VALUES
	(1, 'mail', 'from the outbox', NULL, NULL, NULL, NULL, NULL, NULL, 1798699324477999);
INSERT INTO reliq_queues (name, settings, paused_until, next_start_at, has_commands, owner, owned_settings) VALUES
	('', '{}', NULL, NULL, 0, NULL, NULL),
	('mail', '{"handler":["echo \"mail $(cat)\" >> \"$WORK/notes\"","/"]}', NULL, NULL, 0, NULL, NULL),
	('map/letters', '{}', NULL, NULL, 0, 'map', '{"retries":0,"output_limit":16777216}'),
	('schedule/tick', '{}', NULL, NULL, 1, 'schedule', '{"retries":0}'),
	('scripts', '{}', NULL, NULL, 1, NULL, NULL),
	('undone', '{}', NULL, NULL, 1, NULL, NULL);
INSERT INTO reliq_schedules (name, recurrence, tz, overlap, missed, spread, late_after, alert_to, ping, queue, command, umask, options, next_tick_at, last_tick_at, due_at, paused_until, runs, is_failing, last_success_at, last_skip_at, last_missed_id, alerted, ping_for) VALUES
	('tick', '@hourly', 'UTC', 'skip', 'latest', 0, 600000000, NULL, NULL, NULL, '{"argv":["sh","-c","echo ticked >> \"$WORK/notes\""],"folder":"/","env":{"PATH":"/usr/bin:/bin"},"env_file":null,"host":null,"task":null}', 18, '{}', 1735628400000000, NULL, 1735628400000000, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_scripts (message_id, seed, forgotten_from, undo_from, undo_queue, umask) VALUES
	(2, 3231080906207389765, NULL, NULL, 'undone', 18);
INSERT INTO reliq_steps (message_id, "position", parent, label, occurrence, name, kind, state, nonce, arguments, runs, attempt, token, passed_in, process, at_most_once, started_at, finished_at, wake_at, fault, undo, undo_id, is_cut, stderr, stdout) VALUES
	(1, 1, 0, 'build', 1, 'build', 'step', 'done', 2976001717424669850, '0434edd58f20e873 270d7bb5d0d48f9a 6e1987845eeb38c4', 1, 1, 2394814247750421801, 2200123893559191412, '19099 311bf5c1-a0d8-4d73-b596-f2baaed7c219 pid:[4026531836]', 0, 1735627318108630, 1735627318123626, NULL, NULL, NULL, NULL, 0, '\x', '\x76310a'),
	(1, 2, 0, 'await/approvals', 1, 'await/approvals', 'await', 'waiting', 8900730887303397332, '0c0e08fcb2a8c2fc', 1, 1, 9137264480412031768, 0, '19104 311bf5c1-a0d8-4d73-b596-f2baaed7c219 pid:[4026531836]', 0, 1735627318177189, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL),
	(2, 1, 0, 'one', 1, 'one', 'step', 'undone', 4791646890581965781, 'f56975c80364f63f', 1, 1, 4353002682294842905, 5259819702643570720, '19189 311bf5c1-a0d8-4d73-b596-f2baaed7c219 pid:[4026531836]', 0, 1735627323894013, 1735627323912307, NULL, NULL, '{"argv":["/bin/sh","-c","echo undid one >> $WORK/notes"],"folder":"/","env":{"PATH":"/usr/bin:/bin:/tmp/v02/bin","RELIQ_STEP":"one","RELIQ_STEP_UID":"427f5975b23e3bd5-2-1"},"env_file":null,"host":null,"task":null}', 4, 0, '\x', '\x'),
	(2, 2, 0, 'two', 1, 'two', 'step', 'undone', 6837790013704010110, '8cb95ad818059778', 1, 1, 5875776185949515795, 0, '19194 311bf5c1-a0d8-4d73-b596-f2baaed7c219 pid:[4026531836]', 0, 1735627323969312, 1735627323987814, NULL, 'exit:1', '{"argv":["/bin/sh","-c","echo undid two >> $WORK/notes"],"folder":"/","env":{"PATH":"/usr/bin:/bin:/tmp/v02/bin","RELIQ_STEP":"two","RELIQ_STEP_UID":"5ee4b5ca0f8a797e-2-1"},"env_file":null,"host":null,"task":null}', 3, 0, '\x', '\x');
INSERT INTO reliq_transactions (id, state, reason, session, owner, actor, operations, timeout, created_at, expires_at, finished_at, nested) VALUES
	(1, 'active', NULL, NULL, NULL, 'root@sample-host:19212', 1, NULL, 1735627324302011, NULL, NULL, NULL);
INSERT INTO reliq_waits (message_id, step, parent_id, must_succeed, state, queue, key) VALUES
	(1, 2, 0, 0, 'open', 'approvals', '');
SELECT pg_catalog.setval('reliq_journal_id_seq', 23, true);
SELECT pg_catalog.setval('reliq_messages_id_seq', 7, true);
SELECT pg_catalog.setval('reliq_outbox_id_seq', 1, true);
SELECT pg_catalog.setval('reliq_transactions_id_seq', 1, true);
