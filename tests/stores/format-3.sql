-- A PostgreSQL store's rows, from format-3.jsonl.
INSERT INTO reliq_attempts (message_id, attempt, started_at, finished_at, handler, actor, outcome, fault, note, stdout, stderr, stdout_size, stderr_size, is_masked, cpu, peak_memory, surroundings, additions) VALUES
	(1, 1, 1798712820405656, 1798712820408978, NULL, 'user@sample-host:1', 'acknowledged', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(2, 1, 1798712820416860, 1798712820420852, './send', 'user@sample-host:1', 'failed', 'exit:7', NULL, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(8, 1, 1798712820456863, 1798712820460564, './send', 'user@sample-host:1', 'sent', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(18, 1, 1798712820825399, 1798712820825771, '(stored command)', 'user@sample-host:1', 'succeeded', NULL, NULL, '\x', '\x', NULL, NULL, 0, 1500, 8388608, '{"folder":"/","PATH":"/opt/bin:/bin","commit":"9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f","script":null}', NULL),
	(23, 1, 1798624800000000, 1798624800000000, '(stored command)', 'user@sample-host:1', 'suspended', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(24, 1, 1798624800000000, 1798624800000000, '(stored command)', 'user@sample-host:1', 'failed', 'exit:1', NULL, '\x5b72656c69713a206561726c696572206f757470757420776173206375745d0a69747320656e64', '\x5b72656c69713a206561726c696572206f757470757420776173206375745d0a69747320656e64', 1048583, 1048583, 0, NULL, NULL, NULL, NULL),
	(28, 1, 1798632060000000, 1798632061000000, '(stored command)', 'user@sample-host:1', 'succeeded', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(29, 1, 1798632061000000, 1798632061000000, '(stored command)', 'user@sample-host:1', 'failed', 'exit:1', NULL, '\x', '\x', NULL, NULL, 0, NULL, NULL, NULL, NULL);
INSERT INTO reliq_bodies (id, body) VALUES
	(3, '\x7b226964223a20322c2022756964223a2022376163623266346234336665623865362d32222c20227175657565223a20226d61696c222c20226661756c74223a2022657869743a37222c2022726561736f6e223a2022697420776173206465636c617265642064656164206279206e61636b202d2d64656164222c2022617474656d707473223a20312c202268616e646c6572223a20222e2f73656e64222c2022737464657272223a20225c75303030305c75303030315c75303030325c75303030335c75303030345c75303030355c75303030365c75303030375c625c745c6e5c75303030625c665c725c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c75303031625c75303031635c75303031645c75303031655c753030316620215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd222c2022636f6d6d616e64223a206e756c6c2c202274657874223a20224d657373616765203220696e206d61696c2064696564207769746820657869743a37206166746572203120617474656d70743a205c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c753030316220215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd227d');
INSERT INTO reliq_breakers (queue, handler, failures, failed_at, probe_id) VALUES
	('mail', './send', 1, 1798712820420852, NULL);
INSERT INTO reliq_calls (holder, queue, message_id, is_temporary, is_ending, is_sole) VALUES
	(1, 'retry/calls', 14, 0, 0, 0),
	(2, 'map/thumbs', NULL, 0, 0, 0),
	(4, 'map/000000000000', NULL, 1, 0, 0),
	(7, 'retry/calls', 21, 0, 0, 0),
	(8, 'map/348fb91116465700-21-1', NULL, 0, 0, 0);
INSERT INTO reliq_chores (kind, message_id) VALUES
	('steps', 23),
	('undos', 24);
INSERT INTO reliq_digests (queue, url, due_at, deaths, unread) VALUES
	('mail', 'env:OPS', 4909112821136288, '{"count":2,"kinds":{"exit:7":2},"host":"sample-host","stderr":"refused"}', 5);
INSERT INTO reliq_holders (token, actor, host, pid, pid_space, expires_at, guardian) VALUES
	(1, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909112820725095, NULL),
	(2, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909112820740799, NULL),
	(4, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909024800000000, NULL),
	(5, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909112820722596, NULL),
	(7, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909112820903597, NULL),
	(8, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909112820933030, NULL),
	(6627745895792091725, 'user@sample-host:1', 'sample-host', 1, 'sample', 1798641091000000, NULL);
INSERT INTO reliq_jobs (name, last_number, is_told, last_success) VALUES
	('report', 1, 0, NULL),
	('sync', 3, 0, '{"host":"sample-host","user":"user","duration":1.0}'),
	('sync ☃', 2, 1, '{"host":"sample-host","user":"user","memory":8388608,"folder":"/","PATH":"/opt/bin:/bin","commit":"9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f","script":null,"duration":0.000372}');
INSERT INTO reliq_journal (id, at, actor, event, queue, first_id, last_id, state, detail, tx_id, task, xact, from_queue, note, on_behalf_of) VALUES
	(1, 1798712820364952, 'user@sample-host:1', 'configure', NULL, NULL, NULL, NULL, '--jitter unset -> 0.5', NULL, NULL, '726', NULL, NULL, NULL),
	(2, 1798712820368399, 'user@sample-host:1', 'pause', 'paused ☃', NULL, NULL, NULL, NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(3, 1798712820372839, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--retries unset -> forever; --delays unset -> 1s,1m; --rate unset -> 1000000/s; --breaker unset -> 3', NULL, NULL, '726', NULL, NULL, NULL),
	(4, 1798712820376434, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--keep unset -> forever', NULL, NULL, '726', NULL, NULL, NULL),
	(5, 1798712820380900, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--handler unset -> https://example.com/***; --fallback unset -> cat; --tz unset -> UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(6, 1798712820384716, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--output-limit unset -> 1MiB; --undo-on-death unset -> True; --off unset -> timeout; --proxy unset -> env', NULL, NULL, '726', NULL, NULL, NULL),
	(7, 1798712820388564, 'user@sample-host:1', 'configure', 'streams', NULL, NULL, NULL, '--handler unset -> stream:./serve; --in-flight unset -> 8; --python unset -> /usr/bin/python3', NULL, NULL, '726', NULL, NULL, NULL),
	(8, 1798712820394753, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--downtime unset -> 0 2 * * * for 1h; --http-header unset -> X-Token: ***', NULL, NULL, '726', NULL, NULL, NULL),
	(9, 1798712820396398, 'user@sample-host:1', 'enqueue', 'mail', 1, 1, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(10, 1798712820405656, 'user@sample-host:1', 'claim', 'mail', 1, 1, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(11, 1798712820408978, 'user@sample-host:1', 'ack', 'mail', 1, 1, 'done', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(12, 1798712820412539, 'user@sample-host:1', 'enqueue', 'mail', 2, 2, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(13, 1798712820416860, 'user@sample-host:1', 'claim', 'mail', 2, 2, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(14, 1798712820420852, 'user@sample-host:1', 'fail', 'mail', 2, 2, 'dead', 'exit:7', NULL, NULL, '726', NULL, NULL, NULL),
	(15, 1798712820420852, 'user@sample-host:1', 'enqueue', 'deaths', 3, 3, 'ready', NULL, NULL, NULL, '726', 'in', 'é😀 [31m[bold]=1+1 "\
', 'ci'),
	(16, 1798712820432488, 'user@sample-host:1', 'enqueue', 'mail', 4, 4, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(17, 1798712820437614, 'user@sample-host:1', 'cancel', 'mail', 4, 4, 'cancelled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(18, 1798712820440709, 'user@sample-host:1', 'enqueue', 'line', 5, 6, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(19, 1798712820444662, 'user@sample-host:1', 'claim', 'line', 5, 5, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(20, 1798712820448672, 'user@sample-host:1', 'enqueue', 'later', 7, 7, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(21, 1798712820452557, 'user@sample-host:1', 'enqueue', 'acks', 8, 8, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(22, 1798712820456863, 'user@sample-host:1', 'claim', 'acks', 8, 8, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(23, 1798712820460564, 'user@sample-host:1', 'succeed', 'acks', 8, 8, 'waiting', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(24, 1798712820464504, 'user@sample-host:1', 'enqueue', 'default', 9, 9, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(25, 1798712820468403, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(26, 1798712820473639, 'user@sample-host:1', 'stage', 'in', 10, 10, 'staged', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(27, 1798712820477048, 'user@sample-host:1', 'publish', 'in', 10, 10, 'ready', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(28, 1798712820477048, 'user@sample-host:1', 'commit', NULL, NULL, NULL, 'committed', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(29, 1798712820484506, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(30, 1798712820488865, 'user@sample-host:1', 'claim', 'in', 10, 10, 'held', 'attempt 1', 2, NULL, '726', NULL, NULL, NULL),
	(31, 1798712820492508, 'user@sample-host:1', 'stage', 'out', 11, 11, 'staged', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(32, 1798712820496616, 'user@sample-host:1', 'stage', NULL, NULL, NULL, NULL, 'sql', 2, NULL, '726', NULL, NULL, NULL),
	(33, 1798712820500448, 'user@sample-host:1', 'stage', 'default', 12, 12, 'staged', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(34, 1798712820508517, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', 'session nightly', 3, NULL, '726', NULL, NULL, NULL),
	(35, 1798712820512404, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 4, NULL, '726', NULL, NULL, NULL),
	(36, 1798712820520444, 'user@sample-host:1', 'stage', 'out', 13, 13, 'staged', NULL, 3, NULL, '726', NULL, NULL, NULL),
	(37, 1798712820525862, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1.10', NULL, 'add-index', '726', NULL, NULL, NULL),
	(38, 1798712820531830, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'add-index', '726', NULL, NULL, NULL),
	(39, 1798712820541182, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'revision 9fceb02', NULL, 'assets', '726', NULL, NULL, NULL),
	(40, 1798712820574926, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'assets', '726', NULL, NULL, NULL),
	(41, 1798712820639847, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2.0.0-rc.1', NULL, 'beta', '726', NULL, NULL, NULL),
	(42, 1798712820701157, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'beta', '726', NULL, NULL, NULL),
	(43, 1798712820710692, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1', NULL, 'backfill', '726', NULL, NULL, NULL),
	(44, 1798712820713926, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'failed', 'python:ZeroDivisionError', NULL, 'backfill', '726', NULL, NULL, NULL),
	(45, 1798712820722596, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2', NULL, 'migrate', '726', NULL, NULL, NULL),
	(46, 1798712820726754, 'user@sample-host:1', 'enqueue', 'retry/calls', 14, 14, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(47, 1798712820726754, 'user@sample-host:1', 'lock', NULL, NULL, NULL, 'held', 'api, by message 14 (''deploy'')', NULL, NULL, '726', NULL, NULL, NULL),
	(48, 1798712820726754, 'user@sample-host:1', 'claim', 'retry/calls', 14, 14, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(49, 1798712820747440, 'user@sample-host:1', 'enqueue', 'map/thumbs', 15, 16, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(50, 1798712820754122, 'user@sample-host:1', 'configure', 'schedule/backup', NULL, NULL, NULL, 'schedule backup: created, for @daily in UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(51, 1798712820774028, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule report: created, for every 1h in Europe/Paris', NULL, NULL, '726', NULL, NULL, NULL),
	(52, 1798712820785422, 'user@sample-host:1', 'pause', 'schedule/backup', NULL, NULL, NULL, 'schedule backup', NULL, NULL, '726', NULL, NULL, NULL),
	(53, 1798712820785422, 'user@sample-host:1', 'pause', 'reports', NULL, NULL, NULL, 'schedule report', NULL, NULL, '726', NULL, NULL, NULL),
	(54, 1798712820796384, 'user@sample-host:1', 'enqueue', 'reports', 17, 17, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(55, 1798712820805412, 'user@sample-host:1', 'cancel', 'reports', 17, 17, 'cancelled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(56, 1798712820825771, 'user@sample-host:1', 'enqueue', 'default', 18, 18, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(57, 1798712820825771, 'user@sample-host:1', 'claim', 'default', 18, 18, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(58, 1798712820825771, 'user@sample-host:1', 'succeed', 'default', 18, 18, 'done', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(62, 1798712820867566, 'user@sample-host:1', 'step', 'retry/calls', 14, 14, 'running', 'build: done', NULL, NULL, '726', NULL, NULL, NULL),
	(63, 1798712820886770, 'user@sample-host:1', 'ask', 'retry/calls', 14, 14, 'running', 'ask', NULL, NULL, '726', NULL, NULL, NULL),
	(64, 1798712820887967, 'user@sample-host:1', 'enqueue', 'merge', 20, 20, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(65, 1798712820908121, 'user@sample-host:1', 'enqueue', 'retry/calls', 21, 21, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(66, 1798712820908121, 'user@sample-host:1', 'claim', 'retry/calls', 21, 21, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(67, 1798712820918920, 'user@sample-host:1', 'step', 'retry/calls', 21, 21, 'running', 'tag: done', NULL, NULL, '726', NULL, NULL, NULL),
	(68, 1798712820940730, 'user@sample-host:1', 'enqueue', 'map/348fb91116465700-21-1', 22, 22, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(69, 1798712820948929, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule dump-1a2b: created, for @daily in UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(70, 1798712820956820, 'user@sample-host:1', 'pause', 'reports', NULL, NULL, NULL, 'schedule dump-1a2b', NULL, NULL, '726', NULL, NULL, NULL),
	(71, 1798712820969109, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule dump: renamed from dump-1a2b', NULL, NULL, '726', NULL, NULL, NULL),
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
	(101, 1798712821142555, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(102, 1798712821148513, 'user@sample-host:1', 'stage', 'out', 34, 34, 'staged', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(103, 1798712821152490, 'user@sample-host:1', 'drop', 'out', 34, 34, 'dropped', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(104, 1798712821152490, 'user@sample-host:1', 'rollback', NULL, NULL, NULL, 'rolled-back', 'rollback was called', 5, NULL, '726', NULL, NULL, NULL);
INSERT INTO reliq_keys (queue, key, message_id, held_until) VALUES
	('mail', 'k1', 1, 253402300799000000);
INSERT INTO reliq_lock_turns (name, work_id, label, excused) VALUES
	('api', 14, 'message 14 (''deploy'')', '');
INSERT INTO reliq_locks (name, place, state, slots, slot, owner, label, within, holder, message_id, work_id, lane, actor, since, due_at) VALUES
	('api', 1, 'held', 1, 1, '66353f8b451115f1-14', 'message 14 (''deploy'')', '', 1, 14, 14, NULL, 'user@sample-host:1', 1798712820726754, NULL);
INSERT INTO reliq_maps (queue, command, succeeded_at, fingerprint, listed_at, script_id, step) VALUES
	('map/348fb91116465700-21-1', '["put","{}"]', NULL, '{}', NULL, 21, 2),
	('map/thumbs', '["convert","{}"]', NULL, '{}', NULL, NULL, NULL),
	('map/zip', '["gzip","{}"]', 1798624800000000, '{}', 1798624800000000, NULL, NULL);
INSERT INTO reliq_messages (id, nonce, queue, route, state, priority, size, is_reply, key, ack_id, group_name, group_id, place, blocked, attempts, failures, fault, reason, token, tx_id, handler, actor, delivery, alternate, policy_request, plain_due_at, earliest_at, created_at, queued_at, started_at, due_at, expires_at, finished_at, options, headers, command, umask, name, schedule, undo_of, holder, sender, body, fingerprint, keep_for, listed_at) VALUES
	(1, 4211916773436214283, 'mail', '', 'done', 0, 256, 0, 'k1', NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 8404955359078265257, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798712820396398, 1798712820396398, 1798712820405656, NULL, NULL, 1798712820408978, '{"key_for":-1}', '{"to":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, NULL),
	(2, 8848217893209290982, 'mail', '', 'dead', -5, 26, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:7', 'it was declared dead by nack --dead', NULL, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798712820412539, 1798712820412539, 1798712820416860, NULL, NULL, 1798712820420852, '{"dead_to":"deaths"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a', NULL, NULL, NULL),
	(4, 8996227435978294159, 'mail', '', 'cancelled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820432488, 1798712820432488, NULL, NULL, NULL, 1798712820437614, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(5, 8337988971328612043, 'line', '', 'running', 0, 4, 0, NULL, NULL, 'g', 'line
g', 1, 0, 1, 0, NULL, NULL, 4679624287352099960, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798712820440709, 1798712820440709, 1798712820444662, 4909112820444662, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x68656164', NULL, NULL, NULL),
	(6, 8337988971328612043, 'line', '', 'ready', 0, 7, 0, NULL, NULL, 'g', 'line
g', 2, 1, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820440709, 1798712820440709, NULL, 1798712820440709, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x626c6f636b6564', NULL, NULL, NULL),
	(7, 8350081433285430640, 'later', '', 'scheduled', 0, 5, 0, 'k2', NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820448672, 1798712820448672, NULL, 4909112820448672, NULL, NULL, '{"ack_timeout":0.5,"interval":0.5,"backoff":"fixed","jitter":0.0}', '{"retryAckInterval":"500"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x6c61746572', NULL, NULL, NULL),
	(8, 8680439555268150495, 'acks', '', 'waiting', 0, 4, 0, NULL, 'order-1', NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 2771088536812687321, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798712820452557, 1798712820452557, 1798712820456863, 4909112820460564, NULL, NULL, '{"await_ack":true,"ack_timeout":3110400000.0}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x73656e74', NULL, NULL, NULL),
	(9, 6868564677230258140, 'default', 'sample-host', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820464504, 1798712820464504, NULL, 4909112820464504, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(10, 4594773280987934061, 'in', '', 'held', 0, 10, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 2278272625498864036, 2, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798712820473639, 1798712820477048, 1798712820488865, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x746f2062652068656c64', NULL, NULL, NULL),
	(11, 4379689431357043670, 'out', '', 'staged', 0, 6, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820492508, 1798712820492508, NULL, 1798712820492508, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x737461676564', NULL, NULL, NULL),
	(12, 6383707474827156301, 'default', '*', 'staged', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820500448, 1798712820500448, NULL, 1798712820500448, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(13, 2678243023015360989, 'out', '', 'staged', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820520444, 1798712820520444, NULL, 1798712820520444, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x696e20612073657373696f6e', NULL, NULL, NULL),
	(14, 7364862633026065905, 'retry/calls', '!', 'running', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 3882622996504806446, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798712820724404, 1798712820724404, 1798712820726754, NULL, NULL, NULL, '{"retries":3,"interval":1.0,"lock":"api"}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', 23, 'retry deploy', NULL, NULL, 1, NULL, '\x', NULL, NULL, NULL),
	(15, 7802245320409029757, 'map/thumbs', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820747440, 1798712820747440, NULL, 1798712820747440, NULL, NULL, NULL, NULL, NULL, NULL, 'map/thumbs a', NULL, NULL, NULL, NULL, '\x612e706e67', NULL, NULL, NULL),
	(16, 7802245320409029757, 'map/thumbs', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820747440, 1798712820747440, NULL, 1798712820747440, NULL, NULL, NULL, NULL, NULL, NULL, 'map/thumbs b', NULL, NULL, NULL, NULL, '\x622e706e67', NULL, NULL, NULL),
	(17, 327476492868873402, 'reports', '', 'cancelled', 0, 0, 0, NULL, NULL, 'schedule/report', 'reports
schedule/report', NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820796384, 1798712820796384, NULL, NULL, NULL, 1798712820805412, NULL, '{"reliq-schedule":"report","reliq-scheduled-at":"2026-12-31T11:27:00+01:00"}', NULL, NULL, NULL, 'report', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(18, 6444253109379268511, 'default', '*', 'done', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 8593371275936713962, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798712820824312, 1798712820824312, 1798712820825399, NULL, NULL, 1798712820825771, '{"label":"sync \u2603"}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(20, 6054443617255907177, 'merge', '', 'scheduled', 0, 16, 0, NULL, NULL, 'g', 'merge
g', NULL, 0, 0, 0, NULL, 'it waits for other messages', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820887967, 1798712820887967, 1798712820887967, NULL, 253402300799000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x616674657220746865206465706c6f79', NULL, NULL, NULL),
	(21, 915776199034645613, 'retry/calls', '!', 'running', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 4000579254222322255, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798712820903099, 1798712820903099, 1798712820908121, NULL, NULL, NULL, '{"retries":3,"interval":1.0}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null,"variables":"/saved/variables-1","stdin":"/saved/stdin-1"}', NULL, 'retry release', NULL, NULL, 7, NULL, '\x', '{"arguments":"fd6751c91a00f3da","host":"sample-host","folder":"/"}', 3110400000000000, NULL),
	(22, 8120501008370110008, 'map/348fb91116465700-21-1', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820940730, 1798712820940730, NULL, 1798712820940730, NULL, NULL, NULL, NULL, NULL, NULL, 'map/348fb91116465700-21-1 a', NULL, NULL, NULL, NULL, '\x612e74677a', NULL, NULL, NULL),
	(23, 3501448969529743263, 'scripts', '*', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, 'its script is suspended', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798624800000000, 1798624800000000, 1798624800000000, 4909024800000000, NULL, NULL, NULL, NULL, '{"argv":["true"],"folder":"/","env":{},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(24, 297009617054747295, 'scripts', '*', 'dead', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798624800000000, 1798624800000000, 1798624800000000, NULL, NULL, 1798624800000000, '{"retries":0}', NULL, '{"argv":["true"],"folder":"/","env":{},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(25, 5635599140976290196, 'after-scripts', '', 'dead', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'dependency', 'it needs message 24, which did not succeed', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798624800000000, 1798624800000000, NULL, NULL, NULL, 1798624800000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x646965732077697468206974', NULL, NULL, NULL),
	(26, 1071424782206140255, 'scripts', '*', 'ready', 0, 0, 0, NULL, NULL, 'the undos of message 24', 'scripts
the undos of message 24', 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798624800000000, 1798624800000000, NULL, 1798624800000000, NULL, NULL, '{"delivery":"at-least-once","off":["ack_timeout","await_ack","fallback","reply_to","transaction","ttl"]}', '{"undoes":"step stage of message 24"}', '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"stage","RELIQ_STEP_UID":"77b644519b5dd27c-24-1"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, 24, NULL, NULL, '\x', NULL, NULL, NULL),
	(27, 3755517669942927180, 'ops', '', 'ready', 0, 201, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798632060000000, 1798632060000000, NULL, 1798632060000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T11:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226c617465222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431313a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206973206c6174653a20612072756e20746861742077617320647565203168316d2061676f20686173206e6f742073746172746564227d', NULL, NULL, NULL),
	(28, 1884240605862210563, 'schedule/sync', '*', 'done', 0, 0, 0, NULL, NULL, 'schedule/sync', 'schedule/sync
schedule/sync', NULL, 0, 1, 0, NULL, NULL, 5349345631918505420, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798632060000000, 1798632060000000, 1798632060000000, NULL, NULL, 1798632061000000, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T11:00:00+00:00"}', '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, NULL, 'sync', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(29, 3047071362567096647, 'schedule/sync', '*', 'dead', 0, 0, 0, NULL, NULL, 'schedule/sync', 'schedule/sync
schedule/sync', NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798632060000000, 1798632060000000, 1798632061000000, NULL, NULL, 1798632061000000, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T12:00:00+00:00"}', '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, NULL, 'sync', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(30, 6352372765380518824, 'ops', '', 'ready', 0, 178, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798632061000000, 1798632061000000, NULL, 1798632061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T11:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20227265636f7665726564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431313a30303a30302b30303a3030222c20226964223a2032382c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e6320686173207265636f766572656420286d65737361676520323829227d', NULL, NULL, NULL),
	(31, 811713105110885350, 'ops', '', 'ready', 0, 184, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798632061000000, 1798632061000000, NULL, 1798632061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T12:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226661696c6564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431323a30303a30302b30303a3030222c20226964223a2032392c20226661756c74223a2022657869743a31222c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206661696c6564207769746820657869743a3120286d65737361676520323929227d', NULL, NULL, NULL),
	(32, 8344486715163434965, 'ops', '', 'ready', 0, 202, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798641061000000, 1798641061000000, NULL, 1798641061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T13:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226c617465222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431333a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206973206c6174653a20612072756e2074686174207761732064756520316833316d2061676f20686173206e6f742073746172746564227d', NULL, NULL, NULL),
	(33, 7254549601753315543, 'ops', '', 'ready', 0, 196, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798641061000000, 1798641061000000, NULL, 1798641061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T14:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a2022736b6970706564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431343a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e6320736b697070656420612072756e2c206173206e6f20776f726b657220666972656420697420696e2074696d65227d', NULL, NULL, NULL),
	(3, 2578332572706853378, 'deaths', '', 'ready', 0, 1474, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798712820420852, 1798712820420852, NULL, 1798712820420852, NULL, NULL, NULL, '{"reliq-request":"2","reliq-status":"fault","reliq-fault":"exit:7"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_meta (name, value) VALUES
	('format', '3'),
	('digests', '1'),
	('locks', '1'),
	('waits', '1'),
	('awaits', '1');
INSERT INTO reliq_old_bodies (message_id, "position", attempts, replaced_at, actor, body) VALUES
	(2, 1, 1, 1798712820900233, 'user@sample-host:1', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff');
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
', NULL, 'k', 'g', '{"a": "b"}', 3, 0.5, 1798712821140016),
	(2, 'from-outbox', NULL, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, NULL, NULL, NULL, 1798712821140016);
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
	('mail', '{"breaker":3,"delays":[1.0,60.0],"keep":-1,"rate":"1000000/s","retries":-1}', NULL, 1798712820406861, 0, NULL),
	('map/000000000000', '{}', NULL, NULL, 0, 'map'),
	('map/348fb91116465700-21-1', '{}', NULL, NULL, 0, 'step'),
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
	('report', 1, 1798712820805412, 'cancelled', 17, 1798712820000000, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL),
	('sync', 1, 1798632061000000, 'succeeded', 28, 1798628400000000, 1, 0, 1000000, NULL, NULL, NULL, NULL, 'sample-host', NULL, 0, NULL),
	('sync', 2, 1798632061000000, 'failed', 29, 1798632000000000, 1, 1, 0, NULL, NULL, 'exit:1', NULL, 'sample-host', NULL, 0, '[["duration",1.0,0.0]]'),
	('sync', 3, 1798641061000000, 'missed', NULL, 1798639200000000, 0, 0, NULL, NULL, NULL, NULL, '2 ticks since 2026-12-30T13:00:00+00:00', NULL, NULL, 0, NULL),
	('sync ☃', 1, 1798712820825771, 'succeeded', 18, NULL, 1, 0, 372, 1500, 8388608, NULL, NULL, 'sample-host', '9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f', 1, NULL),
	('sync ☃', 2, 1798712820837753, 'failed', 19, NULL, 1, 1, 344, 1500, 8388608, 'exit:127', 'é😀 [bold]=#+# "\', 'sample-host', '9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f', 0, '[["PATH","/opt/bin:/bin","/bin"]]');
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
INSERT INTO reliq_scripts (message_id, seed, forgotten_from, undo_from, undo_queue, umask, undo_lock) VALUES
	(14, 4611686018427387904, NULL, NULL, 'default', 18, '{"lock":"api"}'),
	(23, 1, 1000, NULL, NULL, NULL, NULL),
	(24, 297009617054747295, NULL, 1, 'scripts', NULL, NULL);
INSERT INTO reliq_sessions (name, tx_id, opened_at) VALUES
	('nightly', 3, 1798712820508517);
INSERT INTO reliq_steps (message_id, "position", parent, label, occurrence, name, kind, state, nonce, fingerprint, runs, attempt, token, passed_in, process, at_most_once, started_at, finished_at, wake_at, fault, undo, undo_id, is_cut, stderr, stdout, is_masked, question, first_done_at, passed_under, retried_at, retried_fault, additions) VALUES
	(14, 1, 0, 'build', 1, 'build', 'step', 'done', 5640081927380718163, '{"arguments":"cb7a343a0aa3e8b9"}', 1, 1, 8728215158363882992, 3882622996504806446, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798712820860810, 1798712820867566, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"build","RELIQ_STEP_UID":"4e4598a169a0d253-14-1"},"env_file":null,"host":"sample-host","task":null}', NULL, 0, '\x', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(14, 2, 0, 'await/approvals/v1', 1, 'await/approvals/v1', 'await', 'waiting', 2537556811751062221, '{"arguments":"0c0e08fcb2a8c2fc 1c8a073540fe0bda"}', 1, 1, 1218406119022994728, 0, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798712820876603, NULL, 4909112820876603, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(14, 3, 0, 'ask', 1, 'ask', 'ask', 'waiting', 8263870823934699584, '{"arguments":"22052c8debde2ad8"}', 1, 1, 3686414045288388364, 0, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798712820884608, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, '{"text":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n","run":"1 22052c8debde2ad8","starter":"user"}', NULL, NULL, NULL, NULL, NULL),
	(21, 1, 0, 'tag', 1, 'tag', 'step', 'done', 5874575173934111880, '{"arguments":"fd6751c91a00f3da","host":"sample-host","folder":"/"}', 1, 1, 8635338252456362736, 4000579254222322255, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798712820912706, 1798712820918920, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"tag","RELIQ_STEP_UID":"5186aefef0abdc88-21-1"},"env_file":null,"host":"sample-host","task":null,"variables":"/saved/variables-1","stdin":"/saved/stdin-1"}', NULL, 0, '\x', '\x2a2a2a', 1, NULL, NULL, NULL, 1798712820916375, 'exit:1', '{"texts": {"GITHUB_OUTPUT": "tag=v1\n"}, "announces": true, "saved": "/saved/secrets-1"}'),
	(21, 2, 0, 'upload', 1, 'upload', 'map', 'running', 3787449294681167616, '{"arguments":""}', 1, 1, 7465676138030261198, 0, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798712820928576, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(23, 1, 0, 'sleep', 1, 'sleep', 'sleep', 'waiting', 8346133106926360180, '{"arguments":""}', 1, 1, 2100919945326422133, 0, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, NULL, 4909024800000000, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 1, 0, 'copy', 1, 'copy', 'step', 'done', 5113304201922132289, '{"arguments":""}', 1, 1, 3046370983457156031, 484739208424424675, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, 1798624800000000, NULL, NULL, NULL, NULL, 0, '\x', '\x6669727374', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 2, 0, 'copy', 2, 'copy#2', 'step', 'done', 3199462038809737193, '{"arguments":""}', 1, 1, 6118116213543912250, 484739208424424675, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, 1798624800000000, NULL, NULL, NULL, NULL, 1, '\x', '\x7365636f6e64', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 3, 0, 'stage', 1, 'stage', 'step', 'undone', 8626157253564420732, '{"arguments":""}', 1, 1, 6486135475867170231, 484739208424424675, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, 1798624800000000, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"stage","RELIQ_STEP_UID":"77b644519b5dd27c-24-1"},"env_file":null,"host":null,"task":null}', 26, 0, '\x', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 4, 3, 'upload', 1, 'stage/upload', 'step', 'done', 7651138880184486791, '{"arguments":""}', 1, 1, 6859834538298913930, 6486135475867170231, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798624800000000, 1798624800000000, NULL, NULL, NULL, NULL, 0, '\x', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 5, 0, 'pay', 1, 'pay', 'step', 'failed', 7039467132053419202, '{"arguments":""}', 1, 1, 1226248752434653464, 0, '22932 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 1, 1798624800000000, 1798624800000000, NULL, 'exit:3', NULL, NULL, 0, '\x6465636c696e65640a', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_task_runs (task, run, version, command, actor, started_at, finished_at, outcome, fault, message_id) VALUES
	('add-index', 1, '1.10', NULL, 'user@sample-host:1', 1798712820525699, 1798712820531830, 'succeeded', NULL, NULL),
	('assets', 1, 'revision:9fceb02', NULL, 'user@sample-host:1', 1798712820541084, 1798712820574926, 'succeeded', NULL, NULL),
	('backfill', 1, '1', NULL, 'user@sample-host:1', 1798712820710596, 1798712820713926, 'failed', 'python:ZeroDivisionError', 2),
	('beta', 1, '2.0.0-rc.1', NULL, 'user@sample-host:1', 1798712820639744, 1798712820701157, 'succeeded', NULL, NULL),
	('migrate', 1, '2', '["./migrate"]', 'user@sample-host:1', 1798712820719949, NULL, 'running', NULL, NULL);
INSERT INTO reliq_tasks (id, version, command, runs, holder, message_id) VALUES
	('add-index', '1.10', NULL, 1, NULL, NULL),
	('assets', 'revision:9fceb02', NULL, 1, NULL, NULL),
	('backfill', NULL, NULL, 1, NULL, NULL),
	('beta', '2.0.0-rc.1', NULL, 1, NULL, NULL),
	('migrate', NULL, NULL, 1, 5, NULL);
INSERT INTO reliq_transactions (id, state, reason, session, claim, actor, operations, timeout, created_at, expires_at, finished_at, nested, holder) VALUES
	(1, 'committed', NULL, NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798712820468403, 1798713120473639, 1798712820477048, NULL, NULL),
	(2, 'active', NULL, NULL, NULL, 'user@sample-host:1', 4, NULL, 1798712820484506, NULL, NULL, NULL, NULL),
	(3, 'active', NULL, 'nightly', NULL, 'user@sample-host:1', 1, 3110400000000000, 1798712820508517, 4909112820520444, NULL, NULL, NULL),
	(4, 'active', NULL, NULL, NULL, 'user@sample-host:1', 0, NULL, 1798712820512404, NULL, NULL, 'nested-atomic', NULL),
	(5, 'rolled-back', 'rollback was called', NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798712821142555, 1798713121148513, 1798712821152490, NULL, NULL);
INSERT INTO reliq_waits (message_id, step, parent_id, must_succeed, state, queue, key) VALUES
	(14, 2, 0, 0, 'open', 'approvals', 'v1'),
	(20, 0, 2, 0, 'met', NULL, NULL),
	(20, 0, 14, 1, 'open', NULL, NULL),
	(25, 0, 24, 1, 'broken', NULL, NULL);
SELECT pg_catalog.setval('reliq_journal_id_seq', 104, true);
SELECT pg_catalog.setval('reliq_messages_id_seq', 34, true);
SELECT pg_catalog.setval('reliq_outbox_id_seq', 2, true);
SELECT pg_catalog.setval('reliq_transactions_id_seq', 5, true);
