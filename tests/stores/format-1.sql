-- The rows of a PostgreSQL store that release 0.1 imported from format-1.jsonl.
INSERT INTO reliq_attempts (message_id, attempt, started_at, finished_at, handler, actor, outcome, fault, note, stdout, stderr) VALUES
	(1, 1, 1798248875859273, 1798248875860219, NULL, 'user@sample-host:1', 'acknowledged', NULL, NULL, NULL, NULL),
	(2, 1, 1798248875861551, 1798248875862192, './send', 'user@sample-host:1', 'failed', 'exit:7', NULL, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff'),
	(8, 1, 1798248875867374, 1798248875867963, './send', 'user@sample-host:1', 'sent', NULL, NULL, NULL, NULL);
INSERT INTO reliq_bodies (id, body) VALUES
	(1, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff'),
	(2, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a'),
	(3, '\x7b226964223a20322c2022756964223a2022376432343335383432613261353365352d32222c20227175657565223a20226d61696c222c20226661756c74223a2022657869743a37222c2022726561736f6e223a2022697420776173206465636c617265642064656164206279206e61636b202d2d64656164222c2022617474656d707473223a20312c202268616e646c6572223a20222e2f73656e64222c2022737464657272223a20225c75303030305c75303030315c75303030325c75303030335c75303030345c75303030355c75303030365c75303030375c625c745c6e5c75303030625c665c725c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c75303031625c75303031635c75303031645c75303031655c753030316620215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd227d'),
	(4, '\x'),
	(5, '\x68656164'),
	(6, '\x626c6f636b6564'),
	(7, '\x6c61746572'),
	(8, '\x73656e74'),
	(9, '\x'),
	(10, '\x746f2062652068656c64'),
	(11, '\x737461676564'),
	(12, '\x'),
	(13, '\x696e20612073657373696f6e');
INSERT INTO reliq_breakers (queue, handler, failures, failed_at, probe_id) VALUES
	('mail', './send', 1, 1798248875862192, NULL);
INSERT INTO reliq_journal (id, at, actor, event, queue, first_id, last_id, state, detail, tx_id, task, xact) VALUES
	(1, 1798248875851604, 'user@sample-host:1', 'configure', NULL, NULL, NULL, NULL, '--jitter', NULL, NULL, '727'),
	(2, 1798248875852372, 'user@sample-host:1', 'pause', 'paused ☃', NULL, NULL, NULL, NULL, NULL, NULL, '727'),
	(3, 1798248875853249, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--retries --delays --rate --breaker', NULL, NULL, '727'),
	(4, 1798248875854571, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--keep', NULL, NULL, '727'),
	(5, 1798248875855689, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--handler --fallback --tz', NULL, NULL, '727'),
	(6, 1798248875857240, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--downtime --http-header', NULL, NULL, '727'),
	(7, 1798248875858005, 'user@sample-host:1', 'enqueue', 'mail', 1, 1, 'ready', NULL, NULL, NULL, '727'),
	(8, 1798248875859273, 'user@sample-host:1', 'claim', 'mail', 1, 1, 'running', 'attempt 1', NULL, NULL, '727'),
	(9, 1798248875860219, 'user@sample-host:1', 'ack', 'mail', 1, 1, 'done', NULL, NULL, NULL, '727'),
	(10, 1798248875860893, 'user@sample-host:1', 'enqueue', 'mail', 2, 2, 'ready', NULL, NULL, NULL, '727'),
	(11, 1798248875861551, 'user@sample-host:1', 'claim', 'mail', 2, 2, 'running', 'attempt 1', NULL, NULL, '727'),
	(12, 1798248875862192, 'user@sample-host:1', 'fail', 'mail', 2, 2, 'dead', 'exit:7', NULL, NULL, '727'),
	(13, 1798248875862192, 'user@sample-host:1', 'enqueue', 'deaths', 3, 3, 'ready', NULL, NULL, NULL, '727'),
	(14, 1798248875863150, 'user@sample-host:1', 'enqueue', 'mail', 4, 4, 'ready', NULL, NULL, NULL, '727'),
	(15, 1798248875863974, 'user@sample-host:1', 'cancel', 'mail', 4, 4, 'cancelled', NULL, NULL, NULL, '727'),
	(16, 1798248875864587, 'user@sample-host:1', 'enqueue', 'line', 5, 6, 'ready', NULL, NULL, NULL, '727'),
	(17, 1798248875865359, 'user@sample-host:1', 'claim', 'line', 5, 5, 'running', 'attempt 1', NULL, NULL, '727'),
	(18, 1798248875866016, 'user@sample-host:1', 'enqueue', 'later', 7, 7, 'scheduled', NULL, NULL, NULL, '727'),
	(19, 1798248875866596, 'user@sample-host:1', 'enqueue', 'acks', 8, 8, 'ready', NULL, NULL, NULL, '727'),
	(20, 1798248875867374, 'user@sample-host:1', 'claim', 'acks', 8, 8, 'running', 'attempt 1', NULL, NULL, '727'),
	(21, 1798248875867963, 'user@sample-host:1', 'succeed', 'acks', 8, 8, 'waiting', NULL, NULL, NULL, '727'),
	(22, 1798248875868581, 'user@sample-host:1', 'enqueue', 'default', 9, 9, 'scheduled', NULL, NULL, NULL, '727'),
	(23, 1798248875869259, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 1, NULL, '727'),
	(24, 1798248875869758, 'user@sample-host:1', 'stage', 'in', 10, 10, 'staged', NULL, 1, NULL, '727'),
	(25, 1798248875870898, 'user@sample-host:1', 'publish', 'in', 10, 10, 'ready', NULL, 1, NULL, '727'),
	(26, 1798248875870898, 'user@sample-host:1', 'commit', NULL, NULL, NULL, 'committed', NULL, 1, NULL, '727'),
	(27, 1798248875871844, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 2, NULL, '727'),
	(28, 1798248875872489, 'user@sample-host:1', 'claim', 'in', 10, 10, 'held', 'attempt 1', 2, NULL, '727'),
	(29, 1798248875873321, 'user@sample-host:1', 'stage', 'out', 11, 11, 'staged', NULL, 2, NULL, '727'),
	(30, 1798248875873910, 'user@sample-host:1', 'stage', NULL, NULL, NULL, NULL, 'sql', 2, NULL, '727'),
	(31, 1798248875875924, 'user@sample-host:1', 'stage', 'default', 12, 12, 'staged', NULL, 2, NULL, '727'),
	(32, 1798248875876577, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', 'session nightly', 3, NULL, '727'),
	(33, 1798248875877095, 'user@sample-host:1', 'stage', 'out', 13, 13, 'staged', NULL, 3, NULL, '727'),
	(34, 1798248875878072, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1.10', NULL, 'add-index', '727'),
	(35, 1798248875879005, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'add-index', '727'),
	(36, 1798248875879652, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1', NULL, 'backfill', '727'),
	(37, 1798248875880248, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'failed', 'python:ZeroDivisionError', NULL, 'backfill', '727'),
	(38, 1798248875880738, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2', NULL, 'migrate', '727'),
	(39, 1798248875881127, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 4, NULL, '727'),
	(40, 1798248875881514, 'user@sample-host:1', 'stage', 'out', 14, 14, 'staged', NULL, 4, NULL, '727'),
	(41, 1798248875882057, 'user@sample-host:1', 'drop', 'out', 14, 14, 'dropped', NULL, 4, NULL, '727'),
	(42, 1798248875882057, 'user@sample-host:1', 'rollback', NULL, NULL, NULL, 'rolled-back', 'rollback was called', 4, NULL, '727');
INSERT INTO reliq_keys (queue, key, message_id, held_until) VALUES
	('mail', 'k1', 1, 253402300799000000);
INSERT INTO reliq_messages (id, nonce, queue, lane, state, priority, size, notice, key, ack_id, group_name, line, place, blocked, attempts, failures, fault, reason, token, tx_id, handler, actor, delivery, alternate, question, plain_due_at, earliest_at, created_at, queued_at, started_at, due_at, expires_at, finished_at, options, headers, command) VALUES
	(1, 6565486126461273900, 'mail', '', 'done', 0, 256, 0, 'k1', NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 3407189931878263067, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798248875858005, 1798248875858005, 1798248875859273, NULL, NULL, 1798248875860219, '{"key_for":-1}', '{"to":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"}', NULL),
	(2, 9017391195661947877, 'mail', '', 'dead', -5, 26, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:7', 'it was declared dead by nack --dead', NULL, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798248875860893, 1798248875860893, 1798248875861551, NULL, NULL, 1798248875862192, '{"dead_to":"deaths"}', NULL, NULL),
	(3, 8098443750273889651, 'deaths', '', 'ready', 0, 827, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798248875862192, 1798248875862192, NULL, 1798248875862192, NULL, NULL, NULL, '{"reliq-request":"2","reliq-status":"fault","reliq-fault":"exit:7"}', NULL),
	(4, 3214759058281201077, 'mail', '', 'cancelled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798248875863150, 1798248875863150, NULL, NULL, NULL, 1798248875863974, NULL, NULL, NULL),
	(5, 2385337573538782822, 'line', '', 'running', 0, 4, 0, NULL, NULL, 'g', 'line
g', 1, 0, 1, 0, NULL, NULL, 4253735404795848252, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798248875864587, 1798248875864587, 1798248875865359, 4908648875865359, NULL, NULL, NULL, NULL, NULL),
	(6, 2385337573538782822, 'line', '', 'ready', 0, 7, 0, NULL, NULL, 'g', 'line
g', 2, 1, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798248875864587, 1798248875864587, NULL, 1798248875864587, NULL, NULL, NULL, NULL, NULL),
	(7, 8027071314873600469, 'later', '', 'scheduled', 0, 5, 0, 'k2', NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798248875866016, 1798248875866016, NULL, 4908648875866016, NULL, NULL, '{"ack_timeout":0.5,"interval":0.5,"backoff":"fixed","jitter":0.0}', '{"retryAckInterval":"500"}', NULL),
	(8, 4524909922953579245, 'acks', '', 'waiting', 0, 4, 0, NULL, 'order-1', NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 1946552788326023815, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798248875866596, 1798248875866596, 1798248875867374, 4908648875867963, NULL, NULL, '{"await_ack":true,"ack_timeout":3110400000.0}', NULL, NULL),
	(9, 1775023920422914034, 'default', 'sample-host', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798248875868581, 1798248875868581, NULL, 4908648875868581, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}'),
	(10, 5380595607148036865, 'in', '', 'held', 0, 10, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 2313823054195888130, 2, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798248875869758, 1798248875870898, 1798248875872489, NULL, NULL, NULL, NULL, NULL, NULL),
	(11, 4846769644617778820, 'out', '', 'staged', 0, 6, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798248875873321, 1798248875873321, NULL, 1798248875873321, NULL, NULL, NULL, NULL, NULL),
	(12, 2371636445663030610, 'default', '*', 'staged', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798248875875924, 1798248875875924, NULL, 1798248875875924, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}'),
	(13, 1448210333827596228, 'out', '', 'staged', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798248875877095, 1798248875877095, NULL, 1798248875877095, NULL, NULL, NULL, NULL, NULL);
INSERT INTO reliq_meta (name, value) VALUES
	('format', '1');
INSERT INTO reliq_operations (tx_id, "position", kind, queue, message_id, token, statement, parameters) VALUES
	(1, 1, 'enqueue', 'in', 10, NULL, NULL, NULL),
	(2, 1, 'receive', 'in', 10, NULL, NULL, NULL),
	(2, 2, 'enqueue', 'out', 11, NULL, NULL, NULL),
	(2, 3, 'sql', NULL, NULL, NULL, 'INSERT INTO orders VALUES (?, ?)', '[4611686018427387904,"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"]'),
	(2, 4, 'on-rollback', 'default', 12, NULL, NULL, NULL),
	(3, 1, 'enqueue', 'out', 13, NULL, NULL, NULL),
	(4, 1, 'enqueue', 'out', 14, NULL, NULL, NULL);
INSERT INTO reliq_queues (name, settings, paused_until, next_start_at, has_commands) VALUES
	('', '{"jitter":0.5}', NULL, NULL, 0),
	('acks', '{}', NULL, NULL, 0),
	('deaths', '{}', NULL, NULL, 0),
	('default', '{}', NULL, NULL, 1),
	('hooks', '{"downtime":["0 2 * * * for 1h"],"fallback":[["cat","/"]],"handler":["https://example.com/a","/"],"http_header":["X-Token: ${TOKEN}"],"tz":"UTC"}', NULL, NULL, 0),
	('in', '{}', NULL, NULL, 0),
	('later', '{}', NULL, NULL, 0),
	('line', '{}', NULL, NULL, 0),
	('mail', '{"breaker":3,"delays":[1.0,60.0],"keep":-1,"rate":"1000000/s","retries":-1}', NULL, 1798248875859275, 0),
	('out', '{}', NULL, NULL, 0),
	('paused ☃', '{}', 253402300799000000, NULL, 0);
INSERT INTO reliq_sessions (name, tx_id, opened_at) VALUES
	('nightly', 3, 1798248875876577);
INSERT INTO reliq_task_runs (task, run, version, command, actor, started_at, finished_at, outcome, fault) VALUES
	('add-index', 1, '1.10', NULL, 'user@sample-host:1', 1798248875878072, 1798248875879005, 'succeeded', NULL),
	('backfill', 1, '1', NULL, 'user@sample-host:1', 1798248875879652, 1798248875880248, 'failed', 'python:ZeroDivisionError'),
	('migrate', 1, '2', '["./migrate"]', 'user@sample-host:1', 1798248875880738, NULL, 'running', NULL);
INSERT INTO reliq_tasks (id, version, command, runs, token, lease_until, message_id) VALUES
	('add-index', '1.10', NULL, 1, NULL, NULL, NULL),
	('backfill', NULL, NULL, 1, NULL, NULL, NULL),
	('migrate', NULL, NULL, 1, 5139413343421799273, 4908648875880738, NULL);
INSERT INTO reliq_transactions (id, state, reason, session, owner, actor, operations, timeout, created_at, expires_at, finished_at) VALUES
	(1, 'committed', NULL, NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798248875869259, 1798249175869758, 1798248875870898),
	(2, 'active', NULL, NULL, NULL, 'user@sample-host:1', 4, NULL, 1798248875871844, NULL, NULL),
	(3, 'active', NULL, 'nightly', NULL, 'user@sample-host:1', 1, 3110400000000000, 1798248875876577, 4908648875877095, NULL),
	(4, 'rolled-back', 'rollback was called', NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798248875881127, 1798249175881514, 1798248875882057);
SELECT pg_catalog.setval('reliq_journal_id_seq', 42, true);
SELECT pg_catalog.setval('reliq_messages_id_seq', 14, true);
SELECT pg_catalog.setval('reliq_transactions_id_seq', 4, true);
