-- A PostgreSQL store's rows, from format-3.jsonl.
INSERT INTO reliq_attempts (message_id, attempt, started_at, finished_at, handler, actor, outcome, fault, note, stdout, stderr, stdout_size, stderr_size, is_masked, cpu, peak_memory, surroundings, additions) VALUES
	(1, 1, 1798713007059306, 1798713007067919, NULL, 'user@sample-host:1', 'acknowledged', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(2, 1, 1798713007080856, 1798713007082606, './send', 'user@sample-host:1', 'failed', 'exit:7', NULL, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(8, 1, 1798713007141384, 1798713007144461, './send', 'user@sample-host:1', 'sent', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(18, 1, 1798713007318277, 1798713007318650, '(stored command)', 'user@sample-host:1', 'succeeded', NULL, NULL, '\x', '\x', NULL, NULL, 0, 1500, 8388608, '{"folder":"/","PATH":"/opt/bin:/bin","commit":"9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f","script":null}', NULL),
	(23, 1, 1798624800000000, 1798624800000000, '(stored command)', 'user@sample-host:1', 'suspended', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(24, 1, 1798624800000000, 1798624800000000, '(stored command)', 'user@sample-host:1', 'failed', 'exit:1', NULL, '\x5b72656c69713a206561726c696572206f757470757420776173206375745d0a69747320656e64', '\x5b72656c69713a206561726c696572206f757470757420776173206375745d0a69747320656e64', 1048583, 1048583, 0, NULL, NULL, NULL, NULL),
	(28, 1, 1798632060000000, 1798632061000000, '(stored command)', 'user@sample-host:1', 'succeeded', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(29, 1, 1798632061000000, 1798632061000000, '(stored command)', 'user@sample-host:1', 'failed', 'exit:1', NULL, '\x', '\x', NULL, NULL, 0, NULL, NULL, NULL, NULL);
INSERT INTO reliq_bodies (id, body) VALUES
	(3, '\x7b226964223a20322c2022756964223a2022353863373035613465383639343961652d32222c20227175657565223a20226d61696c222c20226661756c74223a2022657869743a37222c2022726561736f6e223a2022697420776173206465636c617265642064656164206279206e61636b202d2d64656164222c2022617474656d707473223a20312c202268616e646c6572223a20222e2f73656e64222c2022737464657272223a20225c75303030305c75303030315c75303030325c75303030335c75303030345c75303030355c75303030365c75303030375c625c745c6e5c75303030625c665c725c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c75303031625c75303031635c75303031645c75303031655c753030316620215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd222c2022636f6d6d616e64223a206e756c6c2c202274657874223a20224d657373616765203220696e206d61696c2064696564207769746820657869743a37206166746572203120617474656d70743a205c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c753030316220215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd227d');
INSERT INTO reliq_breakers (queue, handler, failures, failed_at, probe_id) VALUES
	('mail', './send', 1, 1798713007082606, NULL);
INSERT INTO reliq_calls (holder, queue, message_id, is_temporary, is_ending, is_sole) VALUES
	(1, 'retry/calls', 14, 0, 0, 0),
	(2, 'map/thumbs', NULL, 0, 0, 0),
	(4, 'map/000000000000', NULL, 1, 0, 0),
	(7, 'retry/calls', 21, 0, 0, 0),
	(8, 'map/13c82937d6a8a1dc-21-1', NULL, 0, 0, 0);
INSERT INTO reliq_chores (kind, message_id) VALUES
	('steps', 23),
	('undos', 24);
INSERT INTO reliq_digests (queue, url, due_at, deaths, unread) VALUES
	('mail', 'env:OPS', 4909113007514470, '{"count":2,"kinds":{"exit:7":2},"host":"sample-host","stderr":"refused"}', 5);
INSERT INTO reliq_holders (token, actor, host, pid, pid_space, expires_at, guardian) VALUES
	(1, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909113007265611, NULL),
	(2, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909113007280273, NULL),
	(4, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909024800000000, NULL),
	(5, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909113007263244, NULL),
	(7, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909113007362669, NULL),
	(8, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909113007377922, NULL),
	(575151625458973982, 'user@sample-host:1', 'sample-host', 1, 'sample', 1798641091000000, NULL);
INSERT INTO reliq_jobs (name, last_number, is_told, last_success) VALUES
	('report', 1, 0, NULL),
	('sync', 3, 0, '{"host":"sample-host","user":"user","duration":1.0}'),
	('sync ☃', 2, 1, '{"host":"sample-host","user":"user","memory":8388608,"folder":"/","PATH":"/opt/bin:/bin","commit":"9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f","script":null,"duration":0.000373}');
INSERT INTO reliq_journal (id, at, actor, event, queue, first_id, last_id, state, detail, tx_id, task, xact, from_queue, note, on_behalf_of) VALUES
	(1, 1798713007001480, 'user@sample-host:1', 'configure', NULL, NULL, NULL, NULL, '--jitter unset -> 0.5', NULL, NULL, '726', NULL, NULL, NULL),
	(2, 1798713007008557, 'user@sample-host:1', 'pause', 'paused ☃', NULL, NULL, NULL, NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(3, 1798713007010338, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--retries unset -> forever; --delays unset -> 1s,1m; --rate unset -> 1000000/s; --breaker unset -> 3', NULL, NULL, '726', NULL, NULL, NULL),
	(4, 1798713007013313, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--keep unset -> forever', NULL, NULL, '726', NULL, NULL, NULL),
	(5, 1798713007021057, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--handler unset -> https://example.com/***; --fallback unset -> cat; --tz unset -> UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(6, 1798713007028991, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--output-limit unset -> 1MiB; --undo-on-death unset -> True; --off unset -> timeout; --proxy unset -> env', NULL, NULL, '726', NULL, NULL, NULL),
	(7, 1798713007032595, 'user@sample-host:1', 'configure', 'streams', NULL, NULL, NULL, '--handler unset -> stream:./serve; --in-flight unset -> 8; --python unset -> /usr/bin/python3', NULL, NULL, '726', NULL, NULL, NULL),
	(8, 1798713007040397, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--downtime unset -> 0 2 * * * for 1h; --http-header unset -> X-Token: ***', NULL, NULL, '726', NULL, NULL, NULL),
	(9, 1798713007052715, 'user@sample-host:1', 'enqueue', 'mail', 1, 1, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(10, 1798713007059306, 'user@sample-host:1', 'claim', 'mail', 1, 1, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(11, 1798713007067919, 'user@sample-host:1', 'ack', 'mail', 1, 1, 'done', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(12, 1798713007076604, 'user@sample-host:1', 'enqueue', 'mail', 2, 2, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(13, 1798713007080856, 'user@sample-host:1', 'claim', 'mail', 2, 2, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(14, 1798713007082606, 'user@sample-host:1', 'fail', 'mail', 2, 2, 'dead', 'exit:7', NULL, NULL, '726', NULL, NULL, NULL),
	(15, 1798713007082606, 'user@sample-host:1', 'enqueue', 'deaths', 3, 3, 'ready', NULL, NULL, NULL, '726', 'in', 'é😀 [31m[bold]=1+1 "\
', 'ci'),
	(16, 1798713007097085, 'user@sample-host:1', 'enqueue', 'mail', 4, 4, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(17, 1798713007099739, 'user@sample-host:1', 'cancel', 'mail', 4, 4, 'cancelled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(18, 1798713007112921, 'user@sample-host:1', 'enqueue', 'line', 5, 6, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(19, 1798713007115183, 'user@sample-host:1', 'claim', 'line', 5, 5, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(20, 1798713007123252, 'user@sample-host:1', 'enqueue', 'later', 7, 7, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(21, 1798713007129491, 'user@sample-host:1', 'enqueue', 'acks', 8, 8, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(22, 1798713007141384, 'user@sample-host:1', 'claim', 'acks', 8, 8, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(23, 1798713007144461, 'user@sample-host:1', 'succeed', 'acks', 8, 8, 'waiting', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(24, 1798713007148348, 'user@sample-host:1', 'enqueue', 'default', 9, 9, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(25, 1798713007156431, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(26, 1798713007159051, 'user@sample-host:1', 'stage', 'in', 10, 10, 'staged', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(27, 1798713007161529, 'user@sample-host:1', 'publish', 'in', 10, 10, 'ready', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(28, 1798713007161529, 'user@sample-host:1', 'commit', NULL, NULL, NULL, 'committed', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(29, 1798713007174446, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(30, 1798713007180801, 'user@sample-host:1', 'claim', 'in', 10, 10, 'held', 'attempt 1', 2, NULL, '726', NULL, NULL, NULL),
	(31, 1798713007186383, 'user@sample-host:1', 'stage', 'out', 11, 11, 'staged', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(32, 1798713007188801, 'user@sample-host:1', 'stage', NULL, NULL, NULL, NULL, 'sql', 2, NULL, '726', NULL, NULL, NULL),
	(33, 1798713007200623, 'user@sample-host:1', 'stage', 'default', 12, 12, 'staged', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(34, 1798713007206626, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', 'session nightly', 3, NULL, '726', NULL, NULL, NULL),
	(35, 1798713007212421, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 4, NULL, '726', NULL, NULL, NULL),
	(36, 1798713007217550, 'user@sample-host:1', 'stage', 'out', 13, 13, 'staged', NULL, 3, NULL, '726', NULL, NULL, NULL),
	(37, 1798713007225941, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1.10', NULL, 'add-index', '726', NULL, NULL, NULL),
	(38, 1798713007239658, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'add-index', '726', NULL, NULL, NULL),
	(39, 1798713007244201, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'revision 9fceb02', NULL, 'assets', '726', NULL, NULL, NULL),
	(40, 1798713007247353, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'assets', '726', NULL, NULL, NULL),
	(41, 1798713007250521, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2.0.0-rc.1', NULL, 'beta', '726', NULL, NULL, NULL),
	(42, 1798713007253660, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'beta', '726', NULL, NULL, NULL),
	(43, 1798713007256652, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1', NULL, 'backfill', '726', NULL, NULL, NULL),
	(44, 1798713007259887, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'failed', 'python:ZeroDivisionError', NULL, 'backfill', '726', NULL, NULL, NULL),
	(45, 1798713007263244, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2', NULL, 'migrate', '726', NULL, NULL, NULL),
	(46, 1798713007276327, 'user@sample-host:1', 'enqueue', 'retry/calls', 14, 14, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(47, 1798713007276327, 'user@sample-host:1', 'lock', NULL, NULL, NULL, 'held', 'api, by message 14 (''deploy'')', NULL, NULL, '726', NULL, NULL, NULL),
	(48, 1798713007276327, 'user@sample-host:1', 'claim', 'retry/calls', 14, 14, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(49, 1798713007283912, 'user@sample-host:1', 'enqueue', 'map/thumbs', 15, 16, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(50, 1798713007286892, 'user@sample-host:1', 'configure', 'schedule/backup', NULL, NULL, NULL, 'schedule backup: created, for @daily in UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(51, 1798713007291591, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule report: created, for every 1h in Europe/Paris', NULL, NULL, '726', NULL, NULL, NULL),
	(52, 1798713007295468, 'user@sample-host:1', 'pause', 'schedule/backup', NULL, NULL, NULL, 'schedule backup', NULL, NULL, '726', NULL, NULL, NULL),
	(53, 1798713007295468, 'user@sample-host:1', 'pause', 'reports', NULL, NULL, NULL, 'schedule report', NULL, NULL, '726', NULL, NULL, NULL),
	(54, 1798713007298452, 'user@sample-host:1', 'enqueue', 'reports', 17, 17, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(55, 1798713007302985, 'user@sample-host:1', 'cancel', 'reports', 17, 17, 'cancelled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(56, 1798713007318650, 'user@sample-host:1', 'enqueue', 'default', 18, 18, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(57, 1798713007318650, 'user@sample-host:1', 'claim', 'default', 18, 18, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(58, 1798713007318650, 'user@sample-host:1', 'succeed', 'default', 18, 18, 'done', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(62, 1798713007344132, 'user@sample-host:1', 'step', 'retry/calls', 14, 14, 'running', 'build: done', NULL, NULL, '726', NULL, NULL, NULL),
	(63, 1798713007352267, 'user@sample-host:1', 'ask', 'retry/calls', 14, 14, 'running', 'ask', NULL, NULL, '726', NULL, NULL, NULL),
	(64, 1798713007354066, 'user@sample-host:1', 'enqueue', 'merge', 20, 20, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(65, 1798713007363115, 'user@sample-host:1', 'enqueue', 'retry/calls', 21, 21, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(66, 1798713007363115, 'user@sample-host:1', 'claim', 'retry/calls', 21, 21, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(67, 1798713007369544, 'user@sample-host:1', 'step', 'retry/calls', 21, 21, 'running', 'tag: done', NULL, NULL, '726', NULL, NULL, NULL),
	(68, 1798713007379378, 'user@sample-host:1', 'enqueue', 'map/13c82937d6a8a1dc-21-1', 22, 22, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(69, 1798713007382285, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule dump-1a2b: created, for @daily in UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(70, 1798713007391518, 'user@sample-host:1', 'pause', 'reports', NULL, NULL, NULL, 'schedule dump-1a2b', NULL, NULL, '726', NULL, NULL, NULL),
	(71, 1798713007395912, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule dump: renamed from dump-1a2b', NULL, NULL, '726', NULL, NULL, NULL),
	(72, 1798624800000000, 'user@sample-host:1', 'enqueue', 'scripts', 23, 23, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(73, 1798624800000000, 'user@sample-host:1', 'claim', 'scripts', 23, 23, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(74, 1798624800000000, 'user@sample-host:1', 'suspend', 'scripts', 23, 23, 'scheduled', 'its script is suspended', NULL, NULL, '726', NULL, NULL, NULL),
	(75, 1798624800000000, 'user@sample-host:1', 'enqueue', 'scripts', 24, 24, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(76, 1798624800000000, 'user@sample-host:1', 'claim', 'scripts', 24, 24, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(77, 1798624800000000, 'user@sample-host:1', 'enqueue', 'after-scripts', 25, 25, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(78, 1798624800000000, 'user@sample-host:1', 'step', 'scripts', 24, 24, 'running', 'copy: done', NULL, NULL, '726', NULL, NULL, NULL),
	(79, 1798624800000000, 'user@sample-host:1', 'step', 'scripts', 24, 24, 'running', 'copy#2: done', NULL, NULL, '726', NULL, NULL, NULL),
	(80, 1798624800000000, 'user@sample-host:1', 'step', 'scripts', 24, 24, 'running', 'stage/upload: done', NULL, NULL, '726', NULL, NULL, NULL),
	(81, 1798624800000000, 'user@sample-host:1', 'step', 'scripts', 24, 24, 'running', 'stage: done', NULL, NULL, '726', NULL, NULL, NULL),
	(82, 1798624800000000, 'user@sample-host:1', 'step', 'scripts', 24, 24, 'running', 'pay: exit:3', NULL, NULL, '726', NULL, NULL, NULL),
	(83, 1798624800000000, 'user@sample-host:1', 'fail', 'scripts', 24, 24, 'dead', 'exit:1', NULL, NULL, '726', NULL, NULL, NULL),
	(84, 1798624800000000, 'user@sample-host:1', 'reject', 'after-scripts', 25, 25, 'dead', 'dependency', NULL, NULL, '726', NULL, NULL, NULL),
	(85, 1798624800000000, 'user@sample-host:1', 'enqueue', 'scripts', 26, 26, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(86, 1798624800000000, 'user@sample-host:1', 'undo', 'scripts', 24, 24, 'dead', 'stage', NULL, NULL, '726', NULL, NULL, NULL),
	(87, 1798624800000000, 'user@sample-host:1', 'configure', 'schedule/sync', NULL, NULL, NULL, 'schedule sync: created, for @hourly in UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(88, 1798632060000000, 'user@sample-host:1', 'enqueue', 'ops', 27, 27, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(89, 1798632060000000, 'user@sample-host:1', 'enqueue', 'schedule/sync', 28, 28, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(90, 1798632060000000, 'user@sample-host:1', 'enqueue', 'schedule/sync', 29, 29, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(91, 1798632060000000, 'user@sample-host:1', 'claim', 'schedule/sync', 28, 28, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(92, 1798632061000000, 'user@sample-host:1', 'succeed', 'schedule/sync', 28, 28, 'done', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(93, 1798632061000000, 'user@sample-host:1', 'enqueue', 'ops', 30, 30, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(94, 1798632061000000, 'user@sample-host:1', 'claim', 'schedule/sync', 29, 29, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(95, 1798632061000000, 'user@sample-host:1', 'fail', 'schedule/sync', 29, 29, 'dead', 'exit:1', NULL, NULL, '726', NULL, NULL, NULL),
	(96, 1798632061000000, 'user@sample-host:1', 'enqueue', 'ops', 31, 31, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(97, 1798632061000000, 'user@sample-host:1', 'configure', 'schedule/sync', NULL, NULL, NULL, 'schedule sync: overlap skip -> replace, missed all -> skip', NULL, NULL, '726', NULL, NULL, NULL),
	(98, 1798641061000000, 'user@sample-host:1', 'enqueue', 'ops', 32, 32, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(99, 1798641061000000, 'user@sample-host:1', 'skip', 'schedule/sync', NULL, NULL, NULL, 'schedule sync missed 2026-12-30T14:00:00+00:00: 2 ticks since 2026-12-30T13:00:00+00:00', NULL, NULL, '726', NULL, NULL, NULL),
	(100, 1798641061000000, 'user@sample-host:1', 'enqueue', 'ops', 33, 33, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(101, 1798713007517903, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(102, 1798713007518873, 'user@sample-host:1', 'stage', 'out', 34, 34, 'staged', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(103, 1798713007522187, 'user@sample-host:1', 'drop', 'out', 34, 34, 'dropped', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(104, 1798713007522187, 'user@sample-host:1', 'rollback', NULL, NULL, NULL, 'rolled-back', 'rollback was called', 5, NULL, '726', NULL, NULL, NULL);
INSERT INTO reliq_keys (queue, key, message_id, held_until) VALUES
	('mail', 'k1', 1, 253402300799000000);
INSERT INTO reliq_lock_turns (name, work_id, label, excused) VALUES
	('api', 14, 'message 14 (''deploy'')', '');
INSERT INTO reliq_locks (name, place, state, slots, slot, owner, label, within, holder, message_id, work_id, lane, actor, since, due_at) VALUES
	('api', 1, 'held', 1, 1, '26904fc3510c846f-14', 'message 14 (''deploy'')', '', 1, 14, 14, NULL, 'user@sample-host:1', 1798713007276327, NULL);
INSERT INTO reliq_maps (queue, command, succeeded_at, fingerprint, listed_at, script_id, step) VALUES
	('map/13c82937d6a8a1dc-21-1', '["put","{}"]', NULL, '{}', NULL, 21, 2),
	('map/thumbs', '["convert","{}"]', NULL, '{}', NULL, NULL, NULL),
	('map/zip', '["gzip","{}"]', 1798624800000000, '{}', 1798624800000000, NULL, NULL);
INSERT INTO reliq_messages (id, nonce, queue, route, state, priority, size, is_reply, key, ack_id, group_name, group_id, place, blocked, attempts, failures, fault, reason, token, tx_id, handler, actor, delivery, alternate, policy_request, plain_due_at, earliest_at, created_at, queued_at, started_at, due_at, expires_at, finished_at, options, headers, command, umask, name, schedule, undo_of, holder, sender, body, fingerprint, keep_for, listed_at) VALUES
	(1, 2375711092813272424, 'mail', '', 'done', 0, 256, 0, 'k1', NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 9172208540591454876, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798713007052715, 1798713007052715, 1798713007059306, NULL, NULL, 1798713007067919, '{"key_for":-1}', '{"to":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, NULL),
	(2, 6397088001535068590, 'mail', '', 'dead', -5, 26, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:7', 'it was declared dead by nack --dead', NULL, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798713007076604, 1798713007076604, 1798713007080856, NULL, NULL, 1798713007082606, '{"dead_to":"deaths"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a', NULL, NULL, NULL),
	(4, 2040881139718323336, 'mail', '', 'cancelled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007097085, 1798713007097085, NULL, NULL, NULL, 1798713007099739, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(5, 8512402266463198956, 'line', '', 'running', 0, 4, 0, NULL, NULL, 'g', 'line
g', 1, 0, 1, 0, NULL, NULL, 2001034426874191469, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798713007112921, 1798713007112921, 1798713007115183, 4909113007115183, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x68656164', NULL, NULL, NULL),
	(6, 8512402266463198956, 'line', '', 'ready', 0, 7, 0, NULL, NULL, 'g', 'line
g', 2, 1, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007112921, 1798713007112921, NULL, 1798713007112921, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x626c6f636b6564', NULL, NULL, NULL),
	(7, 3189791283211371878, 'later', '', 'scheduled', 0, 5, 0, 'k2', NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007123252, 1798713007123252, NULL, 4909113007123252, NULL, NULL, '{"ack_timeout":0.5,"interval":0.5,"backoff":"fixed","jitter":0.0}', '{"retryAckInterval":"500"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x6c61746572', NULL, NULL, NULL),
	(8, 8862486215652067699, 'acks', '', 'waiting', 0, 4, 0, NULL, 'order-1', NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 2297466920233910773, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798713007129491, 1798713007129491, 1798713007141384, 4909113007144461, NULL, NULL, '{"await_ack":true,"ack_timeout":3110400000.0}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x73656e74', NULL, NULL, NULL),
	(9, 1493341451189387449, 'default', 'sample-host', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007148348, 1798713007148348, NULL, 4909113007148348, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(10, 7353489464142625037, 'in', '', 'held', 0, 10, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 5994993385815100440, 2, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798713007159051, 1798713007161529, 1798713007180801, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x746f2062652068656c64', NULL, NULL, NULL),
	(11, 677583512873112308, 'out', '', 'staged', 0, 6, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007186383, 1798713007186383, NULL, 1798713007186383, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x737461676564', NULL, NULL, NULL),
	(12, 1243450929370775175, 'default', '*', 'staged', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007200623, 1798713007200623, NULL, 1798713007200623, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(13, 4054784810177175145, 'out', '', 'staged', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007217550, 1798713007217550, NULL, 1798713007217550, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x696e20612073657373696f6e', NULL, NULL, NULL),
	(14, 2778808670384587887, 'retry/calls', '!', 'running', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 4266598289850766620, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798713007264943, 1798713007264943, 1798713007276327, NULL, NULL, NULL, '{"retries":3,"interval":1.0,"lock":"api"}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', 23, 'retry deploy', NULL, NULL, 1, NULL, '\x', NULL, NULL, NULL),
	(15, 5154808741606506243, 'map/thumbs', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007283912, 1798713007283912, NULL, 1798713007283912, NULL, NULL, NULL, NULL, NULL, NULL, 'map/thumbs a', NULL, NULL, NULL, NULL, '\x612e706e67', NULL, NULL, NULL),
	(16, 5154808741606506243, 'map/thumbs', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007283912, 1798713007283912, NULL, 1798713007283912, NULL, NULL, NULL, NULL, NULL, NULL, 'map/thumbs b', NULL, NULL, NULL, NULL, '\x622e706e67', NULL, NULL, NULL),
	(17, 3897821533801067, 'reports', '', 'cancelled', 0, 0, 0, NULL, NULL, 'schedule/report', 'reports
schedule/report', NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007298452, 1798713007298452, NULL, NULL, NULL, 1798713007302985, NULL, '{"reliq-schedule":"report","reliq-scheduled-at":"2026-12-31T11:30:07+01:00"}', NULL, NULL, NULL, 'report', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(18, 4147534922155198504, 'default', '*', 'done', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 6491435819232057056, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798713007317094, 1798713007317094, 1798713007318277, NULL, NULL, 1798713007318650, '{"label":"sync \u2603"}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(20, 7575717548162218064, 'merge', '', 'scheduled', 0, 16, 0, NULL, NULL, 'g', 'merge
g', NULL, 0, 0, 0, NULL, 'it waits for other messages', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007354066, 1798713007354066, 1798713007354066, NULL, 253402300799000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x616674657220746865206465706c6f79', NULL, NULL, NULL),
	(21, 9062947036114139449, 'retry/calls', '!', 'running', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 3730708642032175728, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798713007362156, 1798713007362156, 1798713007363115, NULL, NULL, NULL, '{"retries":3,"interval":1.0}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null,"variables":"/saved/variables-1","stdin":"/saved/stdin-1"}', NULL, 'retry release', NULL, NULL, 7, NULL, '\x', '{"arguments":"fd6751c91a00f3da","host":"sample-host","folder":"/"}', 3110400000000000, NULL),
	(22, 6638657501148101601, 'map/13c82937d6a8a1dc-21-1', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007379378, 1798713007379378, NULL, 1798713007379378, NULL, NULL, NULL, NULL, NULL, NULL, 'map/13c82937d6a8a1dc-21-1 a', NULL, NULL, NULL, NULL, '\x612e74677a', NULL, NULL, NULL),
	(23, 2526775346652920707, 'scripts', '*', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, 'its script is suspended', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798624800000000, 1798624800000000, 1798624800000000, 4909024800000000, NULL, NULL, NULL, NULL, '{"argv":["true"],"folder":"/","env":{},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(24, 8773049550174145073, 'scripts', '*', 'dead', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798624800000000, 1798624800000000, 1798624800000000, NULL, NULL, 1798624800000000, '{"retries":0}', NULL, '{"argv":["true"],"folder":"/","env":{},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(25, 3333874153901728564, 'after-scripts', '', 'dead', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'dependency', 'it needs message 24, which did not succeed', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798624800000000, 1798624800000000, NULL, NULL, NULL, 1798624800000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x646965732077697468206974', NULL, NULL, NULL),
	(26, 6008587876235322508, 'scripts', '*', 'ready', 0, 0, 0, NULL, NULL, 'the undos of message 24', 'scripts
the undos of message 24', 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798624800000000, 1798624800000000, NULL, 1798624800000000, NULL, NULL, '{"delivery":"at-least-once","off":["ack_timeout","await_ack","fallback","reply_to","transaction","ttl"]}', '{"undoes":"step stage of message 24"}', '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"stage","RELIQ_STEP_UID":"7c78c9b84587f30f-24-1"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, 24, NULL, NULL, '\x', NULL, NULL, NULL),
	(27, 846458447061350436, 'ops', '', 'ready', 0, 201, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798632060000000, 1798632060000000, NULL, 1798632060000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T11:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226c617465222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431313a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206973206c6174653a20612072756e20746861742077617320647565203168316d2061676f20686173206e6f742073746172746564227d', NULL, NULL, NULL),
	(28, 5225946886475594318, 'schedule/sync', '*', 'done', 0, 0, 0, NULL, NULL, 'schedule/sync', 'schedule/sync
schedule/sync', NULL, 0, 1, 0, NULL, NULL, 3956336980205021769, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798632060000000, 1798632060000000, 1798632060000000, NULL, NULL, 1798632061000000, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T11:00:00+00:00"}', '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, NULL, 'sync', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(29, 1327579643649392304, 'schedule/sync', '*', 'dead', 0, 0, 0, NULL, NULL, 'schedule/sync', 'schedule/sync
schedule/sync', NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798632060000000, 1798632060000000, 1798632061000000, NULL, NULL, 1798632061000000, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T12:00:00+00:00"}', '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, NULL, 'sync', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(30, 2231449721415975345, 'ops', '', 'ready', 0, 178, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798632061000000, 1798632061000000, NULL, 1798632061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T11:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20227265636f7665726564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431313a30303a30302b30303a3030222c20226964223a2032382c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e6320686173207265636f766572656420286d65737361676520323829227d', NULL, NULL, NULL),
	(31, 5159606178939947188, 'ops', '', 'ready', 0, 184, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798632061000000, 1798632061000000, NULL, 1798632061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T12:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226661696c6564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431323a30303a30302b30303a3030222c20226964223a2032392c20226661756c74223a2022657869743a31222c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206661696c6564207769746820657869743a3120286d65737361676520323929227d', NULL, NULL, NULL),
	(32, 832652181601653897, 'ops', '', 'ready', 0, 202, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798641061000000, 1798641061000000, NULL, 1798641061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T13:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226c617465222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431333a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206973206c6174653a20612072756e2074686174207761732064756520316833316d2061676f20686173206e6f742073746172746564227d', NULL, NULL, NULL),
	(33, 715097309966206386, 'ops', '', 'ready', 0, 196, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798641061000000, 1798641061000000, NULL, 1798641061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T14:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a2022736b6970706564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431343a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e6320736b697070656420612072756e2c206173206e6f20776f726b657220666972656420697420696e2074696d65227d', NULL, NULL, NULL),
	(3, 1695214100341059131, 'deaths', '', 'ready', 0, 1474, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798713007082606, 1798713007082606, NULL, 1798713007082606, NULL, NULL, NULL, '{"reliq-request":"2","reliq-status":"fault","reliq-fault":"exit:7"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_meta (name, value) VALUES
	('format', '3'),
	('digests', '1'),
	('locks', '1'),
	('waits', '1'),
	('awaits', '1');
INSERT INTO reliq_old_bodies (message_id, "position", attempts, replaced_at, actor, body) VALUES
	(2, 1, 1, 1798713007360057, 'user@sample-host:1', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff');
INSERT INTO reliq_operations (tx_id, "position", kind, queue, message_id, token, statement, parameters) VALUES
	(1, 1, 'enqueue', 'in', 10, NULL, NULL, NULL),
	(2, 1, 'receive', 'in', 10, NULL, NULL, NULL),
	(2, 2, 'enqueue', 'out', 11, NULL, NULL, NULL),
	(2, 3, 'sql', NULL, NULL, NULL, 'INSERT INTO orders VALUES (?, ?)', '[4611686018427387904,"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"]'),
	(2, 4, 'on-rollback', 'default', 12, NULL, NULL, NULL),
	(3, 1, 'enqueue', 'out', 13, NULL, NULL, NULL),
	(5, 1, 'enqueue', 'out', 34, NULL, NULL, NULL);
INSERT INTO reliq_outbox (id, queue, body, body_bytes, key, group_name, headers, priority, delay, created_at) VALUES
	(1, 'from-outbox', 'é😀 [31m[bold]=1+1 "\
', NULL, 'k', 'g', '{"a": "b"}', 3, 0.5, 1798713007515992),
	(2, 'from-outbox', NULL, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, NULL, NULL, NULL, 1798713007515992);
INSERT INTO reliq_output (message_id, attempt, stream, start, data, shortened_by) VALUES
	(14, 1, 'stdout', 0, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL),
	(14, 1, 'stdout', 256, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL);
INSERT INTO reliq_queues (name, settings, paused_until, next_start_at, has_commands, owner) VALUES
	('', '{"jitter":0.5}', NULL, NULL, 0, NULL),
	('acks', '{}', NULL, NULL, 0, NULL),
	('after-scripts', '{}', NULL, NULL, 0, NULL),
	('deaths', '{}', NULL, NULL, 0, NULL),
	('default', '{}', NULL, NULL, 1, NULL),
	('hooks', '{"downtime":["0 2 * * * for 1h"],"fallback":[["cat","/"]],"handler":["https://example.com/a","/"],"http_header":["X-Token: ${TOKEN}"],"off":["timeout"],"output_limit":1048576,"proxy":"env","tz":"UTC","undo_on_death":true}', NULL, NULL, 0, NULL),
	('in', '{}', NULL, NULL, 0, NULL),
	('later', '{}', NULL, NULL, 0, NULL),
	('line', '{}', NULL, NULL, 0, NULL),
	('mail', '{"breaker":3,"delays":[1.0,60.0],"keep":-1,"rate":"1000000/s","retries":-1}', NULL, 1798713007070857, 0, NULL),
	('map/000000000000', '{}', NULL, NULL, 0, 'map'),
	('map/13c82937d6a8a1dc-21-1', '{}', NULL, NULL, 0, 'step'),
	('map/thumbs', '{"retries":0}', NULL, NULL, 0, 'map'),
	('map/zip', '{"retries":0}', NULL, NULL, 0, 'map'),
	('merge', '{}', NULL, NULL, 0, NULL),
	('ops', '{}', NULL, NULL, 0, NULL),
	('out', '{}', NULL, NULL, 0, NULL),
	('paused ☃', '{}', 253402300799000000, NULL, 0, NULL),
	('reports', '{}', NULL, NULL, 0, NULL),
	('retry/calls', '{}', NULL, NULL, 0, NULL),
	('schedule/backup', '{"retries":0}', NULL, NULL, 1, 'schedule'),
	('schedule/sync', '{"retries":0,"timeout":60.0}', NULL, NULL, 1, 'schedule'),
	('scripts', '{}', NULL, NULL, 1, NULL),
	('streams', '{"handler":["stream:./serve","/"],"in_flight":8,"python":"/usr/bin/python3"}', NULL, NULL, 0, NULL);
INSERT INTO reliq_runs (job, number, at, outcome, message_id, scheduled_at, attempts, failures, duration, cpu, peak_memory, fault, detail, host, git_commit, is_unusual, changes) VALUES
	('report', 1, 1798713007302985, 'cancelled', 17, 1798713007000000, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL),
	('sync', 1, 1798632061000000, 'succeeded', 28, 1798628400000000, 1, 0, 1000000, NULL, NULL, NULL, NULL, 'sample-host', NULL, 0, NULL),
	('sync', 2, 1798632061000000, 'failed', 29, 1798632000000000, 1, 1, 0, NULL, NULL, 'exit:1', NULL, 'sample-host', NULL, 0, '[["duration",1.0,0.0]]'),
	('sync', 3, 1798641061000000, 'missed', NULL, 1798639200000000, 0, 0, NULL, NULL, NULL, NULL, '2 ticks since 2026-12-30T13:00:00+00:00', NULL, NULL, 0, NULL),
	('sync ☃', 1, 1798713007318650, 'succeeded', 18, NULL, 1, 0, 373, 1500, 8388608, NULL, NULL, 'sample-host', '9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f', 1, NULL),
	('sync ☃', 2, 1798713007324893, 'failed', 19, NULL, 1, 1, 1279, 1500, 8388608, 'exit:127', 'é😀 [bold]=#+# "\', 'sample-host', '9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f', 0, '[["PATH","/opt/bin:/bin","/bin"]]');
INSERT INTO reliq_saved_files (message_id, step, name, path) VALUES
	(21, 0, 'stdin-1', '/saved/stdin-1'),
	(21, 0, 'variables-1', '/saved/variables-1'),
	(21, 1, 'stdin-1', '/saved/stdin-1'),
	(21, 1, 'variables-1', '/saved/variables-1'),
	(21, 100002, 'secrets-1', '/saved/secrets-1');
INSERT INTO reliq_schedule_bodies (schedule, body) VALUES
	('backup', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff');
INSERT INTO reliq_schedules (name, recurrence, tz, overlap, missed, spread, late_after, alert_to, ping, queue, command, umask, options, next_tick_at, last_tick_at, due_at, paused_until, is_failing, last_success_at, last_skip_at, last_missed_id, alerted, ping_for, ping_start, ping_fail, ping_start_for, ping_fail_for, first_name, imported_variables, alerted_at, replaced_queued_at, forgotten_tick_at) VALUES
	('backup', '@daily', 'UTC', 'skip', 'latest', 0, 600000000, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', NULL, '{}', NULL, NULL, NULL, 253402300799000000, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('dump', '@daily', 'UTC', 'skip', 'latest', 0, 600000000, NULL, NULL, 'reports', NULL, NULL, '{}', NULL, NULL, NULL, 253402300799000000, 0, NULL, NULL, NULL, NULL, NULL, 'https://example.com/start', 'https://example.com/fail', NULL, NULL, 'dump-1a2b', '["LANG"]', NULL, NULL, NULL),
	('report', 'every 1h', 'Europe/Paris', 'skip', 'latest', 0, 600000000, 'ops', NULL, 'reports', NULL, NULL, '{}', NULL, NULL, NULL, 253402300799000000, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('sync', '@hourly', 'UTC', 'replace', 'skip', 60000000, 300000000, 'ops', 'https://example.com/ping', NULL, '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, '{"timeout":60.0}', 1798642800000000, 1798639200000000, 1798642827604404, NULL, 1, 1798632061000000, 1798641061000000, 29, 'failed late skipped', 28, NULL, NULL, NULL, NULL, NULL, NULL, 1798641061000000, NULL, NULL);
INSERT INTO reliq_scripts (message_id, seed, forgotten_from, undo_from, undo_queue, umask, undo_lock, lock_holds) VALUES
	(14, 4611686018427387904, NULL, NULL, 'default', 18, '{"lock":"api"}', '[["db",1,"00000000000000ab"]]'),
	(23, 1, 1000, NULL, NULL, NULL, NULL, NULL),
	(24, 8773049550174145073, NULL, 1, 'scripts', NULL, NULL, NULL);
INSERT INTO reliq_sessions (name, tx_id, opened_at) VALUES
	('nightly', 3, 1798713007206626);
INSERT INTO reliq_steps (message_id, "position", parent, label, occurrence, name, kind, state, nonce, fingerprint, runs, attempt, token, passed_in, process, at_most_once, started_at, finished_at, wake_at, fault, undo, undo_id, is_cut, stderr, stdout, is_masked, question, first_done_at, passed_under, retried_at, retried_fault, additions) VALUES
	(14, 1, 0, 'build', 1, 'build', 'step', 'done', 7707078464724726967, '{"arguments":"cb7a343a0aa3e8b9"}', 1, 1, 791982841078246028, 4266598289850766620, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798713007337746, 1798713007344132, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"build","RELIQ_STEP_UID":"6af50b07a1faf4b7-14-1"},"env_file":null,"host":"sample-host","task":null}', NULL, 0, '\x', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(14, 2, 0, 'await/approvals/v1', 1, 'await/approvals/v1', 'await', 'waiting', 6263416657011451623, '{"arguments":"0c0e08fcb2a8c2fc 1c8a073540fe0bda"}', 1, 1, 5322291247268542444, 0, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798713007345307, NULL, 4909113007345307, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(14, 3, 0, 'ask', 1, 'ask', 'ask', 'waiting', 4905615568008335394, '{"arguments":"22052c8debde2ad8"}', 1, 1, 6145046985218620639, 0, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798713007348314, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, '{"text":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n","run":"1 22052c8debde2ad8","starter":"user"}', NULL, NULL, NULL, NULL, NULL),
	(21, 1, 0, 'tag', 1, 'tag', 'step', 'done', 8280702356455899220, '{"arguments":"fd6751c91a00f3da","host":"sample-host","folder":"/"}', 1, 1, 767575986511527400, 3730708642032175728, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798713007367302, 1798713007369544, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"tag","RELIQ_STEP_UID":"72eaf6eb8f4b4054-21-1"},"env_file":null,"host":"sample-host","task":null,"variables":"/saved/variables-1","stdin":"/saved/stdin-1"}', NULL, 0, '\x', '\x2a2a2a', 1, NULL, NULL, NULL, 1798713007368717, 'exit:1', '{"texts": {"GITHUB_OUTPUT": "tag=v1\n"}, "announces": true, "saved": "/saved/secrets-1"}'),
	(21, 2, 0, 'upload', 1, 'upload', 'map', 'running', 1425434601864077788, '{"arguments":""}', 1, 1, 172445391368506632, 0, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798713007376176, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(23, 1, 0, 'sleep', 1, 'sleep', 'sleep', 'waiting', 8592270295856722539, '{"arguments":""}', 1, 1, 3762120190100919171, 0, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, NULL, 4909024800000000, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 1, 0, 'copy', 1, 'copy', 'step', 'done', 8134490584957051027, '{"arguments":""}', 1, 1, 4535167891800738707, 9116967998059239143, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, 1798624800000000, NULL, NULL, NULL, NULL, 0, '\x', '\x6669727374', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 2, 0, 'copy', 2, 'copy#2', 'step', 'done', 741448090084575597, '{"arguments":""}', 1, 1, 1999657830848313483, 9116967998059239143, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, 1798624800000000, NULL, NULL, NULL, NULL, 1, '\x', '\x7365636f6e64', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 3, 0, 'stage', 1, 'stage', 'step', 'undone', 8969140451186045711, '{"arguments":""}', 1, 1, 6667862070383722840, 9116967998059239143, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, 1798624800000000, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"stage","RELIQ_STEP_UID":"7c78c9b84587f30f-24-1"},"env_file":null,"host":null,"task":null}', 26, 0, '\x', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 4, 3, 'upload', 1, 'stage/upload', 'step', 'done', 3561532577333243243, '{"arguments":""}', 1, 1, 1128464245908906576, 6667862070383722840, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, 1798624800000000, NULL, NULL, NULL, NULL, 0, '\x', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 5, 0, 'pay', 1, 'pay', 'step', 'failed', 8365005314436698908, '{"arguments":""}', 1, 1, 5599243705328595991, 0, '30188 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 1, 1798624800000000, 1798624800000000, NULL, 'exit:3', NULL, NULL, 0, '\x6465636c696e65640a', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_task_runs (task, run, version, command, actor, started_at, finished_at, outcome, fault, message_id) VALUES
	('add-index', 1, '1.10', NULL, 'user@sample-host:1', 1798713007225721, 1798713007239658, 'succeeded', NULL, NULL),
	('assets', 1, 'revision:9fceb02', NULL, 'user@sample-host:1', 1798713007244113, 1798713007247353, 'succeeded', NULL, NULL),
	('backfill', 1, '1', NULL, 'user@sample-host:1', 1798713007256564, 1798713007259887, 'failed', 'python:ZeroDivisionError', 2),
	('beta', 1, '2.0.0-rc.1', NULL, 'user@sample-host:1', 1798713007250441, 1798713007253660, 'succeeded', NULL, NULL),
	('migrate', 1, '2', '["./migrate"]', 'user@sample-host:1', 1798713007263152, NULL, 'running', NULL, NULL);
INSERT INTO reliq_tasks (id, version, command, runs, holder, message_id) VALUES
	('add-index', '1.10', NULL, 1, NULL, NULL),
	('assets', 'revision:9fceb02', NULL, 1, NULL, NULL),
	('backfill', NULL, NULL, 1, NULL, NULL),
	('beta', '2.0.0-rc.1', NULL, 1, NULL, NULL),
	('migrate', NULL, NULL, 1, 5, NULL);
INSERT INTO reliq_transactions (id, state, reason, session, claim, actor, operations, timeout, created_at, expires_at, finished_at, nested, holder) VALUES
	(1, 'committed', NULL, NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798713007156431, 1798713307159051, 1798713007161529, NULL, NULL),
	(2, 'active', NULL, NULL, NULL, 'user@sample-host:1', 4, NULL, 1798713007174446, NULL, NULL, NULL, NULL),
	(3, 'active', NULL, 'nightly', NULL, 'user@sample-host:1', 1, 3110400000000000, 1798713007206626, 4909113007217550, NULL, NULL, NULL),
	(4, 'active', NULL, NULL, NULL, 'user@sample-host:1', 0, NULL, 1798713007212421, NULL, NULL, 'nested-atomic', NULL),
	(5, 'rolled-back', 'rollback was called', NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798713007517903, 1798713307518873, 1798713007522187, NULL, NULL);
INSERT INTO reliq_waits (message_id, step, parent_id, must_succeed, state, queue, key) VALUES
	(14, 2, 0, 0, 'open', 'approvals', 'v1'),
	(20, 0, 2, 0, 'met', NULL, NULL),
	(20, 0, 14, 1, 'open', NULL, NULL),
	(25, 0, 24, 1, 'broken', NULL, NULL);
SELECT pg_catalog.setval('reliq_journal_id_seq', 104, true);
SELECT pg_catalog.setval('reliq_messages_id_seq', 34, true);
SELECT pg_catalog.setval('reliq_outbox_id_seq', 2, true);
SELECT pg_catalog.setval('reliq_transactions_id_seq', 5, true);
