-- A PostgreSQL store's rows, from format-3.jsonl.
INSERT INTO reliq_attempts (message_id, attempt, started_at, finished_at, handler, actor, outcome, fault, note, stdout, stderr, stdout_size, stderr_size, is_masked, cpu, peak_memory, surroundings, additions) VALUES
	(1, 1, 1798721498984994, 1798721498986859, NULL, 'user@sample-host:1', 'acknowledged', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(2, 1, 1798721498989590, 1798721498990858, './send', 'user@sample-host:1', 'failed', 'exit:7', 'é😀 [31m[bold]=1+1 "\
', '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, 0, NULL, NULL, NULL, '{"texts": {"GITHUB_OUTPUT": "tag=v1\n"}, "announces": true, "saved": "/saved/secrets-1"}'),
	(8, 1, 1798721499004131, 1798721499005124, './send', 'user@sample-host:1', 'sent', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(18, 1, 1798721499071902, 1798721499072507, '(stored command)', 'user@sample-host:1', 'succeeded', NULL, NULL, '\x', '\x', NULL, NULL, 0, 1500, 8388608, '{"folder":"/","PATH":"/opt/bin:/bin","commit":"9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f","script":null,"stdout":"log"}', NULL),
	(25, 1, 1798632000000000, 1798632000000000, '(stored command)', 'user@sample-host:1', 'suspended', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(26, 1, 1798632000000000, 1798632000000000, '(stored command)', 'user@sample-host:1', 'failed', 'exit:1', NULL, '\x5b72656c69713a206561726c696572206f757470757420776173206375745d0a69747320656e64', '\x5b72656c69713a206561726c696572206f757470757420776173206375745d0a69747320656e64', 1048583, 1048583, 0, NULL, NULL, NULL, NULL),
	(30, 1, 1798639260000000, 1798639261000000, '(stored command)', 'user@sample-host:1', 'succeeded', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL),
	(31, 1, 1798639261000000, 1798639261000000, '(stored command)', 'user@sample-host:1', 'failed', 'exit:1', NULL, '\x', '\x', NULL, NULL, 0, NULL, NULL, NULL, NULL);
INSERT INTO reliq_bodies (id, body) VALUES
	(3, '\x7b226964223a20322c2022756964223a2022313531346135303963623866646336322d32222c20227175657565223a20226d61696c222c20226661756c74223a2022657869743a37222c2022726561736f6e223a2022697420776173206465636c617265642064656164206279206e61636b202d2d64656164222c2022617474656d707473223a20312c202268616e646c6572223a20222e2f73656e64222c2022737464657272223a20225c75303030305c75303030315c75303030325c75303030335c75303030345c75303030355c75303030365c75303030375c625c745c6e5c75303030625c665c725c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c75303031625c75303031635c75303031645c75303031655c753030316620215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd222c2022636f6d6d616e64223a206e756c6c2c202274657874223a20224d657373616765203220696e206d61696c2064696564207769746820657869743a37206166746572203120617474656d70743a205c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c753030316220215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd227d');
INSERT INTO reliq_breakers (queue, handler, failures, failed_at, probe_id) VALUES
	('mail', './send', 1, 1798721498990858, NULL);
INSERT INTO reliq_calls (holder, queue, message_id, is_temporary, is_ending, is_sole) VALUES
	(1, 'retry/calls', 14, 0, 0, 0),
	(2, 'map/thumbs', NULL, 0, 0, 0),
	(4, 'map/000000000000', NULL, 1, 0, 0),
	(7, 'retry/calls', 21, 0, 0, 0),
	(8, 'map/7d180a386ce0b9ae-21-1', NULL, 0, 0, 0);
INSERT INTO reliq_chores (kind, message_id) VALUES
	('steps', 25),
	('undos', 26);
INSERT INTO reliq_digests (queue, url, due_at, deaths, unread) VALUES
	('mail', 'env:OPS', 4909121499380151, '{"count":2,"kinds":{"exit:7":2},"host":"sample-host","stderr":"refused"}', 5);
INSERT INTO reliq_holders (token, actor, host, pid, pid_space, expires_at, guardian) VALUES
	(1, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909121499045537, NULL),
	(2, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909121499051372, NULL),
	(4, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909032000000000, NULL),
	(5, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909121499042858, NULL),
	(7, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909121499113497, 2),
	(8, 'user@sample-host:1', 'sample-host', 1, 'sample', 4909121499135102, NULL),
	(4672171005427941018, 'user@sample-host:1', 'sample-host', 1, 'sample', 1798721529192946, NULL),
	(7599904466496948850, 'user@sample-host:1', 'sample-host', 1, 'sample', 1798648291000000, NULL);
INSERT INTO reliq_jobs (name, last_number, is_told, last_success) VALUES
	('report', 1, 0, NULL),
	('sync', 3, 0, '{"host":"sample-host","user":"user","duration":1.0}'),
	('sync ☃', 2, 1, '{"host":"sample-host","user":"user","memory":8388608,"folder":"/","PATH":"/opt/bin:/bin","commit":"9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f","script":null,"stdout":"log","duration":0.000605}');
INSERT INTO reliq_journal (id, at, actor, event, queue, first_id, last_id, state, detail, tx_id, task, xact, from_queue, note, on_behalf_of) VALUES
	(1, 1798721498970203, 'user@sample-host:1', 'configure', NULL, NULL, NULL, NULL, '--jitter unset -> 0.5', NULL, NULL, '726', NULL, NULL, NULL),
	(2, 1798721498971900, 'user@sample-host:1', 'pause', 'paused ☃', NULL, NULL, NULL, NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(3, 1798721498973143, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--retries unset -> forever; --delays unset -> 1s,1m; --rate unset -> 1000000/s; --breaker unset -> 3', NULL, NULL, '726', NULL, NULL, NULL),
	(4, 1798721498974404, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--keep unset -> forever', NULL, NULL, '726', NULL, NULL, NULL),
	(5, 1798721498975655, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--handler unset -> https://example.com/***; --fallback unset -> cat; --tz unset -> UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(6, 1798721498977540, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--output-limit unset -> 1MiB; --undo-on-death unset -> True; --off unset -> timeout; --proxy unset -> env', NULL, NULL, '726', NULL, NULL, NULL),
	(7, 1798721498978616, 'user@sample-host:1', 'configure', 'streams', NULL, NULL, NULL, '--handler unset -> stream:./serve; --in-flight unset -> 8; --python unset -> /usr/bin/python3', NULL, NULL, '726', NULL, NULL, NULL),
	(8, 1798721498981462, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--downtime unset -> 0 2 * * * for 1h; --http-header unset -> X-Token: ***', NULL, NULL, '726', NULL, NULL, NULL),
	(9, 1798721498982689, 'user@sample-host:1', 'enqueue', 'mail', 1, 1, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(10, 1798721498984994, 'user@sample-host:1', 'claim', 'mail', 1, 1, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(11, 1798721498986859, 'user@sample-host:1', 'ack', 'mail', 1, 1, 'done', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(12, 1798721498988377, 'user@sample-host:1', 'enqueue', 'mail', 2, 2, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(13, 1798721498989590, 'user@sample-host:1', 'claim', 'mail', 2, 2, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(14, 1798721498990858, 'user@sample-host:1', 'fail', 'mail', 2, 2, 'dead', 'exit:7', NULL, NULL, '726', NULL, NULL, NULL),
	(15, 1798721498990858, 'user@sample-host:1', 'enqueue', 'deaths', 3, 3, 'ready', NULL, NULL, NULL, '726', 'in', 'é😀 [31m[bold]=1+1 "\
', 'ci'),
	(16, 1798721498995821, 'user@sample-host:1', 'enqueue', 'mail', 4, 4, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(17, 1798721498997513, 'user@sample-host:1', 'cancel', 'mail', 4, 4, 'cancelled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(18, 1798721498998935, 'user@sample-host:1', 'enqueue', 'line', 5, 6, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(19, 1798721499000423, 'user@sample-host:1', 'claim', 'line', 5, 5, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(20, 1798721499001573, 'user@sample-host:1', 'enqueue', 'later', 7, 7, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(21, 1798721499002663, 'user@sample-host:1', 'enqueue', 'acks', 8, 8, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(22, 1798721499004131, 'user@sample-host:1', 'claim', 'acks', 8, 8, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(23, 1798721499005124, 'user@sample-host:1', 'succeed', 'acks', 8, 8, 'waiting', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(24, 1798721499006219, 'user@sample-host:1', 'enqueue', 'default', 9, 9, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(25, 1798721499007424, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(26, 1798721499008812, 'user@sample-host:1', 'stage', 'in', 10, 10, 'staged', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(27, 1798721499011217, 'user@sample-host:1', 'publish', 'in', 10, 10, 'ready', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(28, 1798721499011217, 'user@sample-host:1', 'commit', NULL, NULL, NULL, 'committed', NULL, 1, NULL, '726', NULL, NULL, NULL),
	(29, 1798721499012749, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(30, 1798721499013879, 'user@sample-host:1', 'claim', 'in', 10, 10, 'held', 'attempt 1', 2, NULL, '726', NULL, NULL, NULL),
	(31, 1798721499015394, 'user@sample-host:1', 'stage', 'out', 11, 11, 'staged', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(32, 1798721499016985, 'user@sample-host:1', 'stage', NULL, NULL, NULL, NULL, 'sql', 2, NULL, '726', NULL, NULL, NULL),
	(33, 1798721499018881, 'user@sample-host:1', 'stage', 'default', 12, 12, 'staged', NULL, 2, NULL, '726', NULL, NULL, NULL),
	(34, 1798721499024146, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', 'session nightly', 3, NULL, '726', NULL, NULL, NULL),
	(35, 1798721499024958, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 4, NULL, '726', NULL, NULL, NULL),
	(36, 1798721499026306, 'user@sample-host:1', 'stage', 'out', 13, 13, 'staged', NULL, 3, NULL, '726', NULL, NULL, NULL),
	(37, 1798721499029101, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1.10', NULL, 'add-index', '726', NULL, NULL, NULL),
	(38, 1798721499031218, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'add-index', '726', NULL, NULL, NULL),
	(39, 1798721499032728, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'revision 9fceb02', NULL, 'assets', '726', NULL, NULL, NULL),
	(40, 1798721499033932, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'assets', '726', NULL, NULL, NULL),
	(41, 1798721499037591, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2.0.0-rc.1', NULL, 'beta', '726', NULL, NULL, NULL),
	(42, 1798721499039156, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'beta', '726', NULL, NULL, NULL),
	(43, 1798721499040627, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1', NULL, 'backfill', '726', NULL, NULL, NULL),
	(44, 1798721499041778, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'failed', 'python:ZeroDivisionError', NULL, 'backfill', '726', NULL, NULL, NULL),
	(45, 1798721499042858, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2', NULL, 'migrate', '726', NULL, NULL, NULL),
	(46, 1798721499047388, 'user@sample-host:1', 'enqueue', 'retry/calls', 14, 14, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(47, 1798721499047388, 'user@sample-host:1', 'lock', NULL, NULL, NULL, 'held', 'api, by message 14 (''deploy'')', NULL, NULL, '726', NULL, NULL, NULL),
	(48, 1798721499047388, 'user@sample-host:1', 'claim', 'retry/calls', 14, 14, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(49, 1798721499052572, 'user@sample-host:1', 'enqueue', 'map/thumbs', 15, 16, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(50, 1798721499054228, 'user@sample-host:1', 'configure', 'schedule/backup', NULL, NULL, NULL, 'schedule backup: created, for @daily in UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(51, 1798721499056791, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule report: created, for every 1h in Europe/Paris', NULL, NULL, '726', NULL, NULL, NULL),
	(52, 1798721499058755, 'user@sample-host:1', 'pause', 'schedule/backup', NULL, NULL, NULL, 'schedule backup', NULL, NULL, '726', NULL, NULL, NULL),
	(53, 1798721499058755, 'user@sample-host:1', 'pause', 'reports', NULL, NULL, NULL, 'schedule report', NULL, NULL, '726', NULL, NULL, NULL),
	(54, 1798721499059840, 'user@sample-host:1', 'enqueue', 'reports', 17, 17, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(55, 1798721499062382, 'user@sample-host:1', 'cancel', 'reports', 17, 17, 'cancelled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(56, 1798721499072507, 'user@sample-host:1', 'enqueue', 'default', 18, 18, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(57, 1798721499072507, 'user@sample-host:1', 'claim', 'default', 18, 18, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(58, 1798721499072507, 'user@sample-host:1', 'succeed', 'default', 18, 18, 'done', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(62, 1798721499084223, 'user@sample-host:1', 'step', 'retry/calls', 14, 14, 'running', 'build: done', NULL, NULL, '726', NULL, NULL, NULL),
	(63, 1798721499090356, 'user@sample-host:1', 'ask', 'retry/calls', 14, 14, 'running', 'ask', NULL, NULL, '726', NULL, NULL, NULL),
	(64, 1798721499092484, 'user@sample-host:1', 'enqueue', 'merge', 20, 20, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(65, 1798721499113917, 'user@sample-host:1', 'enqueue', 'retry/calls', 21, 21, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(66, 1798721499113917, 'user@sample-host:1', 'claim', 'retry/calls', 21, 21, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(67, 1798721499126149, 'user@sample-host:1', 'step', 'retry/calls', 21, 21, 'running', 'tag: done', NULL, NULL, '726', NULL, NULL, NULL),
	(68, 1798721499138608, 'user@sample-host:1', 'enqueue', 'map/7d180a386ce0b9ae-21-1', 22, 22, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(69, 1798721499160582, 'user@sample-host:1', 'enqueue', 'map/7d180a386ce0b9ae-21-1', 23, 23, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(70, 1798721499164942, 'user@sample-host:1', 'ask', 'retry/calls', 21, 21, 'running', 'ask', NULL, NULL, '726', NULL, NULL, NULL),
	(71, 1798721499169335, 'user@sample-host:1', 'answer', 'retry/calls', 21, 21, 'running', 'ask: approved', NULL, NULL, '726', NULL, 'é😀 [31m[bold]=1+1 "\
', 'ci'),
	(72, 1798721499188936, 'user@sample-host:1', 'enqueue', 'deploys', 24, 24, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(73, 1798721499195430, 'user@sample-host:1', 'defer', 'deploys', 24, 24, 'scheduled', 'lock ''api'' is held by message 14 (''deploy'')', NULL, NULL, '726', NULL, NULL, NULL),
	(74, 1798721499200705, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule dump-1a2b: created, for @daily in UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(75, 1798721499204416, 'user@sample-host:1', 'pause', 'reports', NULL, NULL, NULL, 'schedule dump-1a2b', NULL, NULL, '726', NULL, NULL, NULL),
	(76, 1798721499209902, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule dump: renamed from dump-1a2b', NULL, NULL, '726', NULL, NULL, NULL),
	(77, 1798632000000000, 'user@sample-host:1', 'enqueue', 'scripts', 25, 25, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(78, 1798632000000000, 'user@sample-host:1', 'claim', 'scripts', 25, 25, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(79, 1798632000000000, 'user@sample-host:1', 'suspend', 'scripts', 25, 25, 'scheduled', 'its script is suspended', NULL, NULL, '726', NULL, NULL, NULL),
	(80, 1798632000000000, 'user@sample-host:1', 'enqueue', 'scripts', 26, 26, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(81, 1798632000000000, 'user@sample-host:1', 'claim', 'scripts', 26, 26, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(82, 1798632000000000, 'user@sample-host:1', 'enqueue', 'after-scripts', 27, 27, 'scheduled', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(83, 1798632000000000, 'user@sample-host:1', 'step', 'scripts', 26, 26, 'running', 'copy: done', NULL, NULL, '726', NULL, NULL, NULL),
	(84, 1798632000000000, 'user@sample-host:1', 'step', 'scripts', 26, 26, 'running', 'copy#2: done', NULL, NULL, '726', NULL, NULL, NULL),
	(85, 1798632000000000, 'user@sample-host:1', 'step', 'scripts', 26, 26, 'running', 'stage/upload: done', NULL, NULL, '726', NULL, NULL, NULL),
	(86, 1798632000000000, 'user@sample-host:1', 'step', 'scripts', 26, 26, 'running', 'stage: done', NULL, NULL, '726', NULL, NULL, NULL),
	(87, 1798632000000000, 'user@sample-host:1', 'step', 'scripts', 26, 26, 'running', 'pay: exit:3', NULL, NULL, '726', NULL, NULL, NULL),
	(88, 1798632000000000, 'user@sample-host:1', 'fail', 'scripts', 26, 26, 'dead', 'exit:1', NULL, NULL, '726', NULL, NULL, NULL),
	(89, 1798632000000000, 'user@sample-host:1', 'reject', 'after-scripts', 27, 27, 'dead', 'dependency', NULL, NULL, '726', NULL, NULL, NULL),
	(90, 1798632000000000, 'user@sample-host:1', 'enqueue', 'scripts', 28, 28, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(91, 1798632000000000, 'user@sample-host:1', 'undo', 'scripts', 26, 26, 'dead', 'stage', NULL, NULL, '726', NULL, NULL, NULL),
	(92, 1798632000000000, 'user@sample-host:1', 'configure', 'schedule/sync', NULL, NULL, NULL, 'schedule sync: created, for @hourly in UTC', NULL, NULL, '726', NULL, NULL, NULL),
	(93, 1798639260000000, 'user@sample-host:1', 'enqueue', 'ops', 29, 29, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(94, 1798639260000000, 'user@sample-host:1', 'enqueue', 'schedule/sync', 30, 30, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(95, 1798639260000000, 'user@sample-host:1', 'enqueue', 'schedule/sync', 31, 31, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(96, 1798639260000000, 'user@sample-host:1', 'claim', 'schedule/sync', 30, 30, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(97, 1798639261000000, 'user@sample-host:1', 'succeed', 'schedule/sync', 30, 30, 'done', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(98, 1798639261000000, 'user@sample-host:1', 'enqueue', 'ops', 32, 32, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(99, 1798639261000000, 'user@sample-host:1', 'claim', 'schedule/sync', 31, 31, 'running', 'attempt 1', NULL, NULL, '726', NULL, NULL, NULL),
	(100, 1798639261000000, 'user@sample-host:1', 'fail', 'schedule/sync', 31, 31, 'dead', 'exit:1', NULL, NULL, '726', NULL, NULL, NULL),
	(101, 1798639261000000, 'user@sample-host:1', 'enqueue', 'ops', 33, 33, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(102, 1798639261000000, 'user@sample-host:1', 'configure', 'schedule/sync', NULL, NULL, NULL, 'schedule sync: overlap skip -> replace, missed all -> skip', NULL, NULL, '726', NULL, NULL, NULL),
	(103, 1798648261000000, 'user@sample-host:1', 'enqueue', 'ops', 34, 34, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(104, 1798648261000000, 'user@sample-host:1', 'skip', 'schedule/sync', NULL, NULL, NULL, 'schedule sync missed 2026-12-30T16:00:00+00:00: 2 ticks since 2026-12-30T15:00:00+00:00', NULL, NULL, '726', NULL, NULL, NULL),
	(105, 1798648261000000, 'user@sample-host:1', 'enqueue', 'ops', 35, 35, 'ready', NULL, NULL, NULL, '726', NULL, NULL, NULL),
	(106, 1798721499387471, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(107, 1798721499396440, 'user@sample-host:1', 'stage', 'out', 36, 36, 'staged', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(108, 1798721499404446, 'user@sample-host:1', 'drop', 'out', 36, 36, 'dropped', NULL, 5, NULL, '726', NULL, NULL, NULL),
	(109, 1798721499404446, 'user@sample-host:1', 'rollback', NULL, NULL, NULL, 'rolled-back', 'rollback was called', 5, NULL, '726', NULL, NULL, NULL);
INSERT INTO reliq_keys (queue, key, message_id, held_until) VALUES
	('mail', 'k1', 1, 253402300799000000);
INSERT INTO reliq_lock_turns (name, work_id, label, excused) VALUES
	('api', 14, 'message 14 (''deploy'')', '');
INSERT INTO reliq_locks (name, place, state, slots, slot, owner, label, within, holder, message_id, work_id, lane, actor, since, due_at) VALUES
	('api', 1, 'held', 1, 1, '1fe0a6b6af2886d1-14', 'message 14 (''deploy'')', '', 1, 14, 14, NULL, 'user@sample-host:1', 1798721499047388, NULL),
	('api', 2, 'waiting', 1, NULL, '637525741298c343-24', 'message 24', '', NULL, 24, 24, '* deploys', 'user@sample-host:1', 1798721499194372, NULL);
INSERT INTO reliq_maps (queue, command, succeeded_at, fingerprint, listed_at, script_id, step) VALUES
	('map/7d180a386ce0b9ae-21-1', '["put","{}"]', NULL, '{}', NULL, 21, 2),
	('map/thumbs', '["convert","{}"]', NULL, '{}', NULL, NULL, NULL),
	('map/zip', '["gzip","{}"]', 1798632000000000, '{}', 1798632000000000, NULL, NULL);
INSERT INTO reliq_messages (id, nonce, queue, route, state, priority, size, is_reply, key, ack_id, group_name, group_id, place, blocked, attempts, failures, fault, reason, token, tx_id, handler, actor, delivery, alternate, policy_request, plain_due_at, earliest_at, created_at, queued_at, started_at, due_at, expires_at, finished_at, options, headers, command, umask, name, schedule, undo_of, holder, sender, body, fingerprint, keep_for, listed_at) VALUES
	(1, 299232263744015473, 'mail', '', 'done', 0, 256, 0, 'k1', NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 4892590287043629292, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798721498982689, 1798721498982689, 1798721498984994, NULL, NULL, 1798721498986859, '{"key_for":-1}', '{"to":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, NULL),
	(2, 1519020435819191394, 'mail', '', 'dead', -5, 26, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:7', 'it was declared dead by nack --dead', NULL, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798721498988377, 1798721498988377, 1798721498989590, NULL, NULL, 1798721498990858, '{"dead_to":"deaths"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a', NULL, NULL, NULL),
	(4, 873836982003229101, 'mail', '', 'cancelled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721498995821, 1798721498995821, NULL, NULL, NULL, 1798721498997513, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(5, 7588648306362582805, 'line', '', 'running', 0, 4, 0, NULL, NULL, 'g', 'line
g', 1, 0, 1, 0, NULL, NULL, 3268395089824447138, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798721498998935, 1798721498998935, 1798721499000423, 4909121499000423, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x68656164', NULL, NULL, NULL),
	(6, 7588648306362582805, 'line', '', 'ready', 0, 7, 0, NULL, NULL, 'g', 'line
g', 2, 1, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721498998935, 1798721498998935, NULL, 1798721498998935, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x626c6f636b6564', NULL, NULL, NULL),
	(7, 1602210103778135112, 'later', '', 'scheduled', 0, 5, 0, 'k2', NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499001573, 1798721499001573, NULL, 4909121499001573, NULL, NULL, '{"ack_timeout":0.5,"interval":0.5,"backoff":"fixed","jitter":0.0}', '{"retryAckInterval":"500"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x6c61746572', NULL, NULL, NULL),
	(8, 8399769472617388521, 'acks', '', 'waiting', 0, 4, 0, NULL, 'order-1', NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 8142907609088560247, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798721499002663, 1798721499002663, 1798721499004131, 4909121499005124, NULL, NULL, '{"await_ack":true,"ack_timeout":3110400000.0}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x73656e74', NULL, NULL, NULL),
	(9, 2428336398191404969, 'default', 'sample-host', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499006219, 1798721499006219, NULL, 4909121499006219, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(10, 642896659521391863, 'in', '', 'held', 0, 10, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 3258520252039127293, 2, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798721499008812, 1798721499011217, 1798721499013879, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x746f2062652068656c64', NULL, NULL, NULL),
	(11, 4524257863121172064, 'out', '', 'staged', 0, 6, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499015394, 1798721499015394, NULL, 1798721499015394, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x737461676564', NULL, NULL, NULL),
	(12, 2770162011596359176, 'default', '*', 'staged', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499018881, 1798721499018881, NULL, 1798721499018881, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(13, 8730665670904151700, 'out', '', 'staged', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499026306, 1798721499026306, NULL, 1798721499026306, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x696e20612073657373696f6e', NULL, NULL, NULL),
	(14, 2297019113511880401, 'retry/calls', '!', 'running', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 5620976691407406211, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798721499044559, 1798721499044559, 1798721499047388, NULL, NULL, NULL, '{"retries":3,"interval":1.0,"lock":"api"}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', 23, 'retry deploy', NULL, NULL, 1, NULL, '\x', NULL, NULL, NULL),
	(15, 2875004160419073711, 'map/thumbs', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499052572, 1798721499052572, NULL, 1798721499052572, NULL, NULL, NULL, NULL, NULL, NULL, 'map/thumbs a', NULL, NULL, NULL, NULL, '\x612e706e67', NULL, NULL, NULL),
	(16, 2875004160419073711, 'map/thumbs', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499052572, 1798721499052572, NULL, 1798721499052572, NULL, NULL, NULL, NULL, NULL, NULL, 'map/thumbs b', NULL, NULL, NULL, NULL, '\x622e706e67', NULL, NULL, NULL),
	(17, 8765995119243316106, 'reports', '', 'cancelled', 0, 0, 0, NULL, NULL, 'schedule/report', 'reports
schedule/report', NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499059840, 1798721499059840, NULL, NULL, NULL, 1798721499062382, NULL, '{"reliq-schedule":"report","reliq-scheduled-at":"2026-12-31T13:51:39+01:00"}', NULL, NULL, NULL, 'report', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(18, 3487030040148705537, 'default', '*', 'done', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 2962437915478210489, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798721499070586, 1798721499070586, 1798721499071902, NULL, NULL, 1798721499072507, '{"label":"sync \u2603"}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(20, 705536628432148816, 'merge', '', 'scheduled', 0, 16, 0, NULL, NULL, 'g', 'merge
g', NULL, 0, 0, 0, NULL, 'it waits for other messages', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499092484, 1798721499092484, 1798721499092484, NULL, 253402300799000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x616674657220746865206465706c6f79', NULL, NULL, NULL),
	(21, 4136904314425010, 'retry/calls', '!', 'running', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 2972602436637795239, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798721499112974, 1798721499112974, 1798721499113917, NULL, NULL, NULL, '{"retries":3,"interval":1.0}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null,"variables":"/saved/variables-1","stdin":"/saved/stdin-1"}', NULL, 'retry release', NULL, NULL, 7, NULL, '\x', '{"arguments":"fd6751c91a00f3da","host":"sample-host","folder":"/"}', 3110400000000000, NULL),
	(22, 7439990357112592118, 'map/7d180a386ce0b9ae-21-1', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499138608, 1798721499138608, NULL, 1798721499138608, NULL, NULL, NULL, NULL, NULL, NULL, 'map/7d180a386ce0b9ae-21-1 a', NULL, NULL, NULL, NULL, '\x612e74677a', '{"arguments":"7230e8be1de42cb9","env":{"REGION":"af04e8109bedace923254c1db8f6e79a"},"host":"sample-host","folder":"/srv/app","subfolder":".","inputs":{"a.tgz":"cf4ab791c62b8d2b2109c90275287816"},"stdin":[3,true,"cf4ab791c62b8d2b2109c90275287816"],"script":["put","cae66941d9efbd404e4d88758ea67670"],"files":[["a.tgz",3,1000000000000000]],"columns":["name","size"],"number":1}', NULL, 1798721499172140),
	(23, 6085591047592758668, 'map/7d180a386ce0b9ae-21-1', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499160582, 1798721499160582, NULL, 1798721499160582, NULL, NULL, NULL, NULL, NULL, NULL, 'map/7d180a386ce0b9ae-21-1 b', NULL, NULL, NULL, NULL, '\x622e74677a', NULL, NULL, NULL),
	(24, 7166675562488447811, 'deploys', '*', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, 'it waits for its lock', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721499188936, 1798721499188936, NULL, 4909121499194372, NULL, NULL, '{"lock":"api","lock_slots":1,"lock_wait":3110400000.0,"idle_timeout":3600.0,"notify":["env:OPS"],"remind":14400.0}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(25, 5436052300581376860, 'scripts', '*', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, 'its script is suspended', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798632000000000, 1798632000000000, 1798632000000000, 4909032000000000, NULL, NULL, NULL, NULL, '{"argv":["true"],"folder":"/","env":{},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(26, 7783752687984951638, 'scripts', '*', 'dead', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798632000000000, 1798632000000000, 1798632000000000, NULL, NULL, 1798632000000000, '{"retries":0}', NULL, '{"argv":["true"],"folder":"/","env":{},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(27, 3516209926843399435, 'after-scripts', '', 'dead', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'dependency', 'it needs message 26, which did not succeed', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798632000000000, 1798632000000000, NULL, NULL, NULL, 1798632000000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x646965732077697468206974', NULL, NULL, NULL),
	(28, 1309120999395830120, 'scripts', '*', 'ready', 0, 0, 0, NULL, NULL, 'the undos of message 26', 'scripts
the undos of message 26', 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798632000000000, 1798632000000000, NULL, 1798632000000000, NULL, NULL, '{"delivery":"at-least-once","off":["ack_timeout","await_ack","fallback","reply_to","transaction","ttl"]}', '{"undoes":"step stage of message 26"}', '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"stage","RELIQ_STEP_UID":"49f71717d58cda72-26-1"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL, 26, NULL, NULL, '\x', NULL, NULL, NULL),
	(29, 259303964015247153, 'ops', '', 'ready', 0, 201, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798639260000000, 1798639260000000, NULL, 1798639260000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T13:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226c617465222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431333a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206973206c6174653a20612072756e20746861742077617320647565203168316d2061676f20686173206e6f742073746172746564227d', NULL, NULL, NULL),
	(30, 5402009019081729036, 'schedule/sync', '*', 'done', 0, 0, 0, NULL, NULL, 'schedule/sync', 'schedule/sync
schedule/sync', NULL, 0, 1, 0, NULL, NULL, 768849840280087579, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798639260000000, 1798639260000000, 1798639260000000, NULL, NULL, 1798639261000000, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T13:00:00+00:00"}', '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, NULL, 'sync', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(31, 2477979052810250639, 'schedule/sync', '*', 'dead', 0, 0, 0, NULL, NULL, 'schedule/sync', 'schedule/sync
schedule/sync', NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798639260000000, 1798639260000000, 1798639261000000, NULL, NULL, 1798639261000000, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T14:00:00+00:00"}', '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, NULL, 'sync', NULL, NULL, NULL, '\x', NULL, NULL, NULL),
	(32, 8431534728249464647, 'ops', '', 'ready', 0, 178, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798639261000000, 1798639261000000, NULL, 1798639261000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T13:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20227265636f7665726564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431333a30303a30302b30303a3030222c20226964223a2033302c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e6320686173207265636f766572656420286d65737361676520333029227d', NULL, NULL, NULL),
	(33, 4483766418076047766, 'ops', '', 'ready', 0, 184, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798639261000000, 1798639261000000, NULL, 1798639261000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T14:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226661696c6564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431343a30303a30302b30303a3030222c20226964223a2033312c20226661756c74223a2022657869743a31222c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206661696c6564207769746820657869743a3120286d65737361676520333129227d', NULL, NULL, NULL),
	(34, 2249848905087775697, 'ops', '', 'ready', 0, 202, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798648261000000, 1798648261000000, NULL, 1798648261000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T15:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a20226c617465222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431353a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206973206c6174653a20612072756e2074686174207761732064756520316833316d2061676f20686173206e6f742073746172746564227d', NULL, NULL, NULL),
	(35, 2137103415303150184, 'ops', '', 'ready', 0, 196, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798648261000000, 1798648261000000, NULL, 1798648261000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-30T16:00:00+00:00"}', NULL, NULL, NULL, 'sync', NULL, NULL, NULL, '\x7b226576656e74223a2022736b6970706564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d33305431363a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e6320736b697070656420612072756e2c206173206e6f20776f726b657220666972656420697420696e2074696d65227d', NULL, NULL, NULL),
	(3, 1369890661338926566, 'deaths', '', 'ready', 0, 1474, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798721498990858, 1798721498990858, NULL, 1798721498990858, NULL, NULL, NULL, '{"reliq-request":"2","reliq-status":"fault","reliq-fault":"exit:7"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_meta (name, value) VALUES
	('format', '3'),
	('digests', '1'),
	('locks', '1'),
	('waits', '1'),
	('awaits', '1');
INSERT INTO reliq_old_bodies (message_id, "position", attempts, replaced_at, actor, body) VALUES
	(2, 1, 1, 1798721499105522, 'user@sample-host:1', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff');
INSERT INTO reliq_operations (tx_id, "position", kind, queue, message_id, token, statement, parameters) VALUES
	(1, 1, 'enqueue', 'in', 10, NULL, NULL, NULL),
	(2, 1, 'receive', 'in', 10, NULL, NULL, NULL),
	(2, 2, 'enqueue', 'out', 11, NULL, NULL, NULL),
	(2, 3, 'sql', NULL, NULL, NULL, 'INSERT INTO orders VALUES (?, ?)', '[4611686018427387904,"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"]'),
	(2, 4, 'on-rollback', 'default', 12, NULL, NULL, NULL),
	(3, 1, 'enqueue', 'out', 13, NULL, NULL, NULL),
	(5, 1, 'enqueue', 'out', 36, NULL, NULL, NULL);
INSERT INTO reliq_outbox (id, queue, body, body_bytes, key, group_name, headers, priority, delay, created_at) VALUES
	(1, 'from-outbox', 'é😀 [31m[bold]=1+1 "\
', NULL, 'k', 'g', '{"a": "b"}', 3, 0.5, 1798721499383993),
	(2, 'from-outbox', NULL, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, NULL, NULL, NULL, 1798721499383993);
INSERT INTO reliq_output (message_id, attempt, stream, start, data, shortened_by) VALUES
	(14, 1, 'stdout', 0, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL),
	(14, 1, 'stdout', 256, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL);
INSERT INTO reliq_queues (name, settings, paused_until, next_start_at, has_commands, owner) VALUES
	('', '{"jitter":0.5}', NULL, NULL, 0, NULL),
	('acks', '{}', NULL, NULL, 0, NULL),
	('after-scripts', '{}', NULL, NULL, 0, NULL),
	('deaths', '{}', NULL, NULL, 0, NULL),
	('default', '{}', NULL, NULL, 1, NULL),
	('deploys', '{}', NULL, NULL, 1, NULL),
	('hooks', '{"downtime":["0 2 * * * for 1h"],"fallback":[["cat","/"]],"handler":["https://example.com/a","/"],"http_header":["X-Token: ${TOKEN}"],"off":["timeout"],"output_limit":1048576,"proxy":"env","tz":"UTC","undo_on_death":true}', NULL, NULL, 0, NULL),
	('in', '{}', NULL, NULL, 0, NULL),
	('later', '{}', NULL, NULL, 0, NULL),
	('line', '{}', NULL, NULL, 0, NULL),
	('mail', '{"breaker":3,"delays":[1.0,60.0],"keep":-1,"rate":"1000000/s","retries":-1}', NULL, 1798721498984996, 0, NULL),
	('map/000000000000', '{}', NULL, NULL, 0, 'map'),
	('map/7d180a386ce0b9ae-21-1', '{}', NULL, NULL, 0, 'step'),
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
	('report', 1, 1798721499062382, 'cancelled', 17, 1798721499000000, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL),
	('sync', 1, 1798639261000000, 'succeeded', 30, 1798635600000000, 1, 0, 1000000, NULL, NULL, NULL, NULL, 'sample-host', NULL, 0, NULL),
	('sync', 2, 1798639261000000, 'failed', 31, 1798639200000000, 1, 1, 0, NULL, NULL, 'exit:1', NULL, 'sample-host', NULL, 0, '[["duration",1.0,0.0]]'),
	('sync', 3, 1798648261000000, 'missed', NULL, 1798646400000000, 0, 0, NULL, NULL, NULL, NULL, '2 ticks since 2026-12-30T15:00:00+00:00', NULL, NULL, 0, NULL),
	('sync ☃', 1, 1798721499072507, 'succeeded', 18, NULL, 1, 0, 605, 1500, 8388608, NULL, NULL, 'sample-host', '9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f', 1, NULL),
	('sync ☃', 2, 1798721499075865, 'failed', 19, NULL, 1, 1, 358, 1500, 8388608, 'exit:127', 'é😀 [bold]=#+# "\', 'sample-host', '9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f9f', 0, '[["PATH","/opt/bin:/bin","/bin"]]');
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
	('dump', '@daily', 'UTC', 'skip', 'latest', 0, 600000000, NULL, NULL, 'reports', NULL, NULL, '{}', NULL, NULL, NULL, 253402300799000000, 0, NULL, NULL, NULL, NULL, NULL, 'https://example.com/start', 'https://example.com/fail', 1, 2, 'dump-1a2b', '["LANG"]', NULL, 1000000000000000, 1000000000000000),
	('report', 'every 1h', 'Europe/Paris', 'skip', 'latest', 0, 600000000, 'ops', NULL, 'reports', NULL, NULL, '{}', NULL, NULL, NULL, 253402300799000000, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	('sync', '@hourly', 'UTC', 'replace', 'skip', 60000000, 300000000, 'ops', 'https://example.com/ping', NULL, '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, '{"timeout":60.0}', 1798650000000000, 1798646400000000, 1798650027604404, NULL, 1, 1798639261000000, 1798648261000000, 31, 'failed late skipped', 30, NULL, NULL, NULL, NULL, NULL, NULL, 1798648261000000, NULL, NULL);
INSERT INTO reliq_scripts (message_id, seed, forgotten_from, undo_from, undo_queue, umask, undo_lock, lock_holds) VALUES
	(14, 4611686018427387904, NULL, NULL, 'default', 18, '{"lock":"api"}', '[["db",1,"00000000000000ab"]]'),
	(25, 1, 1000, NULL, NULL, NULL, NULL, NULL),
	(26, 7783752687984951638, NULL, 1, 'scripts', NULL, NULL, NULL);
INSERT INTO reliq_sessions (name, tx_id, opened_at) VALUES
	('nightly', 3, 1798721499024146);
INSERT INTO reliq_steps (message_id, "position", parent, label, occurrence, name, kind, state, nonce, fingerprint, runs, attempt, token, passed_in, process, at_most_once, started_at, finished_at, wake_at, fault, undo, undo_id, is_cut, stderr, stdout, is_masked, question, first_done_at, passed_under, retried_at, retried_fault, additions) VALUES
	(14, 1, 0, 'build', 1, 'build', 'step', 'done', 3243222606806852521, '{"arguments":"cb7a343a0aa3e8b9"}', 1, 1, 6995377959901530058, 5620976691407406211, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798721499082253, 1798721499084223, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"build","RELIQ_STEP_UID":"2d023dc70e3d23a9-14-1"},"env_file":null,"host":"sample-host","task":null}', NULL, 0, '\x', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(14, 2, 0, 'await/approvals/v1', 1, 'await/approvals/v1', 'await', 'waiting', 3413690839714935024, '{"arguments":"0c0e08fcb2a8c2fc 1c8a073540fe0bda"}', 1, 1, 7219640590278015815, 0, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798721499085259, NULL, 4909121499085259, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(14, 3, 0, 'ask', 1, 'ask', 'ask', 'waiting', 5248638162181525498, '{"arguments":"22052c8debde2ad8"}', 1, 1, 6792867402260093033, 0, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798721499086877, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, '{"text":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n","run":"1 22052c8debde2ad8","starter":"user"}', NULL, NULL, NULL, NULL, NULL),
	(21, 1, 0, 'tag', 1, 'tag', 'step', 'done', 4142297044670992053, '{"arguments":"fd6751c91a00f3da","host":"sample-host","folder":"/"}', 1, 1, 8488576133053380488, 2972602436637795239, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798721499115494, 1798721499126149, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"tag","RELIQ_STEP_UID":"397c65371dc3ceb5-21-1"},"env_file":null,"host":"sample-host","task":null,"variables":"/saved/variables-1","stdin":"/saved/stdin-1"}', NULL, 0, '\x', '\x2a2a2a', 1, NULL, 1798721499175118, '1.1', 1798721499124447, 'exit:1', '{"texts": {"GITHUB_OUTPUT": "tag=v1\n"}, "announces": true, "saved": "/saved/secrets-1"}'),
	(21, 2, 0, 'upload', 1, 'upload', 'map', 'running', 9013965891643161006, '{"arguments":""}', 1, 1, 5718575555655712237, 0, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798721499132409, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(21, 3, 0, 'ask', 1, 'ask', 'ask', 'waiting', 5974009824331425935, '{"arguments":"649b5dd145d88f1f"}', 1, 1, 8141586449918026816, 0, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798721499164429, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, '{"text":"Go on?","run":"1 649b5dd145d88f1f","verdict":"approved","by":"ci","note":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"}', NULL, NULL, NULL, NULL, NULL),
	(25, 1, 0, 'sleep', 1, 'sleep', 'sleep', 'waiting', 7944969301974483406, '{"arguments":""}', 1, 1, 520898312034689788, 0, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798632000000000, NULL, 4909032000000000, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(26, 1, 0, 'copy', 1, 'copy', 'step', 'done', 4694286322452925614, '{"arguments":""}', 1, 1, 43737453725872960, 4098906237369420878, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798632000000000, 1798632000000000, NULL, NULL, NULL, NULL, 0, '\x', '\x6669727374', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(26, 2, 0, 'copy', 2, 'copy#2', 'step', 'done', 4348780514458001339, '{"arguments":""}', 1, 1, 6935174094118485145, 4098906237369420878, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798632000000000, 1798632000000000, NULL, NULL, NULL, NULL, 1, '\x', '\x7365636f6e64', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(26, 3, 0, 'stage', 1, 'stage', 'step', 'undone', 5329754075150735986, '{"arguments":""}', 1, 1, 4553836792534713412, 4098906237369420878, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798632000000000, 1798632000000000, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"stage","RELIQ_STEP_UID":"49f71717d58cda72-26-1"},"env_file":null,"host":null,"task":null}', 28, 0, '\x', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(26, 4, 3, 'upload', 1, 'stage/upload', 'step', 'done', 7218674117219270174, '{"arguments":""}', 1, 1, 7613974460940829865, 4553836792534713412, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 0, 1798632000000000, 1798632000000000, NULL, NULL, NULL, NULL, 0, '\x', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL),
	(26, 5, 0, 'pay', 1, 'pay', 'step', 'failed', 2098273609128491608, '{"arguments":""}', 1, 1, 4318800111501645468, 0, '31523 bc59f01e-a29e-40d8-b0bb-947b34ff2350 pid:[4026531836]', 1, 1798632000000000, 1798632000000000, NULL, 'exit:3', NULL, NULL, 0, '\x6465636c696e65640a', '\x', 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_task_runs (task, run, version, command, actor, started_at, finished_at, outcome, fault, message_id) VALUES
	('add-index', 1, '1.10', NULL, 'user@sample-host:1', 1798721499028877, 1798721499031218, 'succeeded', NULL, NULL),
	('assets', 1, 'revision:9fceb02', NULL, 'user@sample-host:1', 1798721499032629, 1798721499033932, 'succeeded', NULL, NULL),
	('backfill', 1, '1', NULL, 'user@sample-host:1', 1798721499040533, 1798721499041778, 'failed', 'python:ZeroDivisionError', 2),
	('beta', 1, '2.0.0-rc.1', NULL, 'user@sample-host:1', 1798721499037521, 1798721499039156, 'succeeded', NULL, NULL),
	('migrate', 1, '2', '["./migrate"]', 'user@sample-host:1', 1798721499042770, NULL, 'running', NULL, NULL);
INSERT INTO reliq_tasks (id, version, command, runs, holder, message_id) VALUES
	('add-index', '1.10', NULL, 1, NULL, NULL),
	('assets', 'revision:9fceb02', NULL, 1, NULL, NULL),
	('backfill', NULL, NULL, 1, NULL, NULL),
	('beta', '2.0.0-rc.1', NULL, 1, NULL, NULL),
	('migrate', NULL, NULL, 1, 5, NULL);
INSERT INTO reliq_transactions (id, state, reason, session, claim, actor, operations, timeout, created_at, expires_at, finished_at, nested, holder) VALUES
	(1, 'committed', NULL, NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798721499007424, 1798721799008812, 1798721499011217, NULL, NULL),
	(2, 'active', NULL, NULL, NULL, 'user@sample-host:1', 4, NULL, 1798721499012749, NULL, NULL, NULL, NULL),
	(3, 'active', NULL, 'nightly', NULL, 'user@sample-host:1', 1, 3110400000000000, 1798721499024146, 4909121499026306, NULL, NULL, NULL),
	(4, 'active', NULL, NULL, NULL, 'user@sample-host:1', 0, NULL, 1798721499024958, NULL, NULL, 'nested-atomic', NULL),
	(5, 'rolled-back', 'rollback was called', NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798721499387471, 1798721799396440, 1798721499404446, NULL, NULL);
INSERT INTO reliq_waits (message_id, step, parent_id, must_succeed, state, queue, key) VALUES
	(14, 2, 0, 0, 'open', 'approvals', 'v1'),
	(20, 0, 2, 0, 'met', NULL, NULL),
	(20, 0, 14, 1, 'open', NULL, NULL),
	(27, 0, 26, 1, 'broken', NULL, NULL);
SELECT pg_catalog.setval('reliq_journal_id_seq', 109, true);
SELECT pg_catalog.setval('reliq_messages_id_seq', 36, true);
SELECT pg_catalog.setval('reliq_outbox_id_seq', 2, true);
SELECT pg_catalog.setval('reliq_transactions_id_seq', 5, true);
