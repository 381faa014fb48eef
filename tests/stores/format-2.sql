-- The rows of a PostgreSQL store that release 0.2 imported from format-2.jsonl.
INSERT INTO reliq_attempts (message_id, attempt, started_at, finished_at, handler, actor, outcome, fault, note, stdout, stderr, stdout_size, stderr_size) VALUES
	(1, 1, 1798552111160720, 1798552111162793, NULL, 'user@sample-host:1', 'acknowledged', NULL, NULL, NULL, NULL, NULL, NULL),
	(2, 1, 1798552111165282, 1798552111166409, './send', 'user@sample-host:1', 'failed', 'exit:7', NULL, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL),
	(8, 1, 1798552111177621, 1798552111178748, './send', 'user@sample-host:1', 'sent', NULL, NULL, NULL, NULL, NULL, NULL),
	(19, 1, 1798462800000000, 1798462800000000, '(stored command)', 'user@sample-host:1', 'suspended', NULL, NULL, NULL, NULL, NULL, NULL),
	(20, 1, 1798462800000000, 1798462800000000, '(stored command)', 'user@sample-host:1', 'failed', 'exit:1', NULL, '\x5b72656c69713a206561726c696572206f757470757420776173206375745d0a69747320656e64', '\x5b72656c69713a206561726c696572206f757470757420776173206375745d0a69747320656e64', 1048583, 1048583),
	(24, 1, 1798470060000000, 1798470061000000, '(stored command)', 'user@sample-host:1', 'succeeded', NULL, NULL, NULL, NULL, NULL, NULL),
	(25, 1, 1798470061000000, 1798470061000000, '(stored command)', 'user@sample-host:1', 'failed', 'exit:1', NULL, '\x', '\x', NULL, NULL);
INSERT INTO reliq_bodies (id, body) VALUES
	(1, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff'),
	(2, '\xc3a9f09f9880201b5b33316d5b626f6c645d3d312b3120225c0a'),
	(3, '\x7b226964223a20322c2022756964223a2022366635653836663436663864333663342d32222c20227175657565223a20226d61696c222c20226661756c74223a2022657869743a37222c2022726561736f6e223a2022697420776173206465636c617265642064656164206279206e61636b202d2d64656164222c2022617474656d707473223a20312c202268616e646c6572223a20222e2f73656e64222c2022737464657272223a20225c75303030305c75303030315c75303030325c75303030335c75303030345c75303030355c75303030365c75303030375c625c745c6e5c75303030625c665c725c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c75303031625c75303031635c75303031645c75303031655c753030316620215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd222c2022636f6d6d616e64223a206e756c6c2c202274657874223a20224d657373616765203220696e206d61696c2064696564207769746820657869743a37206166746572203120617474656d70743a205c75303030655c75303030665c75303031305c75303031315c75303031325c75303031335c75303031345c75303031355c75303031365c75303031375c75303031385c75303031395c75303031615c753030316220215c22232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7fefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbdefbfbd227d'),
	(4, '\x'),
	(5, '\x68656164'),
	(6, '\x626c6f636b6564'),
	(7, '\x6c61746572'),
	(8, '\x73656e74'),
	(9, '\x'),
	(10, '\x746f2062652068656c64'),
	(11, '\x737461676564'),
	(12, '\x'),
	(13, '\x696e20612073657373696f6e'),
	(14, '\x'),
	(15, '\x612e706e67'),
	(16, '\x622e706e67'),
	(17, '\x'),
	(18, '\x616674657220746865206465706c6f79'),
	(19, '\x'),
	(20, '\x'),
	(21, '\x646965732077697468206974'),
	(22, '\x'),
	(23, '\x7b226576656e74223a20226c617465222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d32385431343a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206973206c6174653a20612072756e20746861742077617320647565203168316d2061676f20686173206e6f742073746172746564227d'),
	(24, '\x'),
	(25, '\x'),
	(26, '\x7b226576656e74223a20227265636f7665726564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d32385431343a30303a30302b30303a3030222c20226964223a2032342c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e6320686173207265636f766572656420286d65737361676520323429227d'),
	(27, '\x7b226576656e74223a20226661696c6564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d32385431353a30303a30302b30303a3030222c20226964223a2032352c20226661756c74223a2022657869743a31222c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206661696c6564207769746820657869743a3120286d65737361676520323529227d'),
	(28, '\x7b226576656e74223a20226c617465222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d32385431363a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e63206973206c6174653a20612072756e2074686174207761732064756520316833316d2061676f20686173206e6f742073746172746564227d'),
	(29, '\x7b226576656e74223a2022736b6970706564222c20227363686564756c65223a202273796e63222c20227363686564756c65645f6174223a2022323032362d31322d32385431373a30303a30302b30303a3030222c20226964223a206e756c6c2c20226661756c74223a206e756c6c2c2022737464657272223a2022222c202274657874223a20227363686564756c652073796e6320736b697070656420612072756e2c206173206e6f20776f726b657220666972656420697420696e2074696d65227d');
INSERT INTO reliq_breakers (queue, handler, failures, failed_at, probe_id) VALUES
	('mail', './send', 1, 1798552111166409, NULL);
INSERT INTO reliq_callers (token, queue, message_id, is_temporary, actor, pid, pid_space, expires_at) VALUES
	(1, 'retry/calls', 14, 0, 'user@sample-host:1', 18263, '6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 4908952111208274),
	(2, 'map/thumbs', NULL, 0, 'user@sample-host:1', 18263, '6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 4908952111213344),
	(4, 'map/000000000000', NULL, 1, 'user@sample-host:1', 18263, '6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 4908862800000000);
INSERT INTO reliq_journal (id, at, actor, event, queue, first_id, last_id, state, detail, tx_id, task, xact, from_queue, note, on_behalf_of) VALUES
	(1, 1798552111143006, 'user@sample-host:1', 'configure', NULL, NULL, NULL, NULL, '--jitter unset -> 0.5', NULL, NULL, '731', NULL, NULL, NULL),
	(2, 1798552111144675, 'user@sample-host:1', 'pause', 'paused ☃', NULL, NULL, NULL, NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(3, 1798552111146038, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--retries unset -> forever; --delays unset -> 1s,1m; --rate unset -> 1000000/s; --breaker unset -> 3', NULL, NULL, '731', NULL, NULL, NULL),
	(4, 1798552111147288, 'user@sample-host:1', 'configure', 'mail', NULL, NULL, NULL, '--keep unset -> forever', NULL, NULL, '731', NULL, NULL, NULL),
	(5, 1798552111148655, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--handler unset -> https://example.com/***; --fallback unset -> cat; --tz unset -> UTC', NULL, NULL, '731', NULL, NULL, NULL),
	(6, 1798552111150435, 'user@sample-host:1', 'upgrade', NULL, NULL, NULL, NULL, 'format 2, for --proxy', NULL, NULL, '731', NULL, NULL, NULL),
	(7, 1798552111150435, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--output-limit unset -> 1MiB; --undo-on-death unset -> True; --off unset -> timeout; --proxy unset -> env', NULL, NULL, '731', NULL, NULL, NULL),
	(8, 1798552111154542, 'user@sample-host:1', 'configure', 'streams', NULL, NULL, NULL, '--handler unset -> stream:./serve; --in-flight unset -> 8; --python unset -> /usr/bin/python3', NULL, NULL, '731', NULL, NULL, NULL),
	(9, 1798552111157412, 'user@sample-host:1', 'configure', 'hooks', NULL, NULL, NULL, '--downtime unset -> 0 2 * * * for 1h; --http-header unset -> X-Token: ***', NULL, NULL, '731', NULL, NULL, NULL),
	(10, 1798552111158620, 'user@sample-host:1', 'enqueue', 'mail', 1, 1, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(11, 1798552111160720, 'user@sample-host:1', 'claim', 'mail', 1, 1, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(12, 1798552111162793, 'user@sample-host:1', 'ack', 'mail', 1, 1, 'done', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(13, 1798552111164120, 'user@sample-host:1', 'enqueue', 'mail', 2, 2, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(14, 1798552111165282, 'user@sample-host:1', 'claim', 'mail', 2, 2, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(15, 1798552111166409, 'user@sample-host:1', 'fail', 'mail', 2, 2, 'dead', 'exit:7', NULL, NULL, '731', NULL, NULL, NULL),
	(16, 1798552111166409, 'user@sample-host:1', 'enqueue', 'deaths', 3, 3, 'ready', NULL, NULL, NULL, '731', 'in', 'é😀 [31m[bold]=1+1 "\
', 'ci'),
	(17, 1798552111169147, 'user@sample-host:1', 'enqueue', 'mail', 4, 4, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(18, 1798552111170752, 'user@sample-host:1', 'cancel', 'mail', 4, 4, 'cancelled', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(19, 1798552111172066, 'user@sample-host:1', 'enqueue', 'line', 5, 6, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(20, 1798552111173502, 'user@sample-host:1', 'claim', 'line', 5, 5, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(21, 1798552111174610, 'user@sample-host:1', 'enqueue', 'later', 7, 7, 'scheduled', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(22, 1798552111175771, 'user@sample-host:1', 'enqueue', 'acks', 8, 8, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(23, 1798552111177621, 'user@sample-host:1', 'claim', 'acks', 8, 8, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(24, 1798552111178748, 'user@sample-host:1', 'succeed', 'acks', 8, 8, 'waiting', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(25, 1798552111179975, 'user@sample-host:1', 'enqueue', 'default', 9, 9, 'scheduled', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(26, 1798552111181085, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 1, NULL, '731', NULL, NULL, NULL),
	(27, 1798552111181803, 'user@sample-host:1', 'stage', 'in', 10, 10, 'staged', NULL, 1, NULL, '731', NULL, NULL, NULL),
	(28, 1798552111183603, 'user@sample-host:1', 'publish', 'in', 10, 10, 'ready', NULL, 1, NULL, '731', NULL, NULL, NULL),
	(29, 1798552111183603, 'user@sample-host:1', 'commit', NULL, NULL, NULL, 'committed', NULL, 1, NULL, '731', NULL, NULL, NULL),
	(30, 1798552111184976, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 2, NULL, '731', NULL, NULL, NULL),
	(31, 1798552111185849, 'user@sample-host:1', 'claim', 'in', 10, 10, 'held', 'attempt 1', 2, NULL, '731', NULL, NULL, NULL),
	(32, 1798552111187227, 'user@sample-host:1', 'stage', 'out', 11, 11, 'staged', NULL, 2, NULL, '731', NULL, NULL, NULL),
	(33, 1798552111188294, 'user@sample-host:1', 'stage', NULL, NULL, NULL, NULL, 'sql', 2, NULL, '731', NULL, NULL, NULL),
	(34, 1798552111190359, 'user@sample-host:1', 'stage', 'default', 12, 12, 'staged', NULL, 2, NULL, '731', NULL, NULL, NULL),
	(35, 1798552111191703, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', 'session nightly', 3, NULL, '731', NULL, NULL, NULL),
	(36, 1798552111192573, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 4, NULL, '731', NULL, NULL, NULL),
	(37, 1798552111194129, 'user@sample-host:1', 'stage', 'out', 13, 13, 'staged', NULL, 3, NULL, '731', NULL, NULL, NULL),
	(38, 1798552111196814, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1.10', NULL, 'add-index', '731', NULL, NULL, NULL),
	(39, 1798552111198847, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'add-index', '731', NULL, NULL, NULL),
	(40, 1798552111200179, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'revision 9fceb02', NULL, 'assets', '731', NULL, NULL, NULL),
	(41, 1798552111201367, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'assets', '731', NULL, NULL, NULL),
	(42, 1798552111202617, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2.0.0-rc.1', NULL, 'beta', '731', NULL, NULL, NULL),
	(43, 1798552111203722, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'succeeded', NULL, NULL, 'beta', '731', NULL, NULL, NULL),
	(44, 1798552111204696, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 1', NULL, 'backfill', '731', NULL, NULL, NULL),
	(45, 1798552111205880, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'failed', 'python:ZeroDivisionError', NULL, 'backfill', '731', NULL, NULL, NULL),
	(46, 1798552111206937, 'user@sample-host:1', 'task', NULL, NULL, NULL, 'running', 'version 2', NULL, 'migrate', '731', NULL, NULL, NULL),
	(47, 1798552111209996, 'user@sample-host:1', 'enqueue', 'retry/calls', 14, 14, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(48, 1798552111209996, 'user@sample-host:1', 'claim', 'retry/calls', 14, 14, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(49, 1798552111213681, 'user@sample-host:1', 'enqueue', 'map/thumbs', 15, 16, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(50, 1798552111215881, 'user@sample-host:1', 'configure', 'schedule/backup', NULL, NULL, NULL, 'schedule backup: created, for @daily in UTC', NULL, NULL, '731', NULL, NULL, NULL),
	(51, 1798552111218811, 'user@sample-host:1', 'configure', 'reports', NULL, NULL, NULL, 'schedule report: created, for every 1h in Europe/Paris', NULL, NULL, '731', NULL, NULL, NULL),
	(52, 1798552111221312, 'user@sample-host:1', 'pause', 'schedule/backup', NULL, NULL, NULL, 'schedule backup', NULL, NULL, '731', NULL, NULL, NULL),
	(53, 1798552111221312, 'user@sample-host:1', 'pause', 'reports', NULL, NULL, NULL, 'schedule report', NULL, NULL, '731', NULL, NULL, NULL),
	(54, 1798552111222379, 'user@sample-host:1', 'enqueue', 'reports', 17, 17, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(55, 1798552111224638, 'user@sample-host:1', 'cancel', 'reports', 17, 17, 'cancelled', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(56, 1798552111228353, 'user@sample-host:1', 'step', 'retry/calls', 14, 14, 'running', 'build: done', NULL, NULL, '731', NULL, NULL, NULL),
	(57, 1798552111230834, 'user@sample-host:1', 'enqueue', 'merge', 18, 18, 'scheduled', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(58, 1798462800000000, 'user@sample-host:1', 'enqueue', 'scripts', 19, 19, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(59, 1798462800000000, 'user@sample-host:1', 'claim', 'scripts', 19, 19, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(60, 1798462800000000, 'user@sample-host:1', 'suspend', 'scripts', 19, 19, 'scheduled', 'its script is suspended', NULL, NULL, '731', NULL, NULL, NULL),
	(61, 1798462800000000, 'user@sample-host:1', 'enqueue', 'scripts', 20, 20, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(62, 1798462800000000, 'user@sample-host:1', 'claim', 'scripts', 20, 20, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(63, 1798462800000000, 'user@sample-host:1', 'enqueue', 'after-scripts', 21, 21, 'scheduled', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(64, 1798462800000000, 'user@sample-host:1', 'step', 'scripts', 20, 20, 'running', 'copy: done', NULL, NULL, '731', NULL, NULL, NULL),
	(65, 1798462800000000, 'user@sample-host:1', 'step', 'scripts', 20, 20, 'running', 'copy#2: done', NULL, NULL, '731', NULL, NULL, NULL),
	(66, 1798462800000000, 'user@sample-host:1', 'step', 'scripts', 20, 20, 'running', 'stage/upload: done', NULL, NULL, '731', NULL, NULL, NULL),
	(67, 1798462800000000, 'user@sample-host:1', 'step', 'scripts', 20, 20, 'running', 'stage: done', NULL, NULL, '731', NULL, NULL, NULL),
	(68, 1798462800000000, 'user@sample-host:1', 'step', 'scripts', 20, 20, 'running', 'pay: exit:3', NULL, NULL, '731', NULL, NULL, NULL),
	(69, 1798462800000000, 'user@sample-host:1', 'fail', 'scripts', 20, 20, 'dead', 'exit:1', NULL, NULL, '731', NULL, NULL, NULL),
	(70, 1798462800000000, 'user@sample-host:1', 'reject', 'after-scripts', 21, 21, 'dead', 'dependency', NULL, NULL, '731', NULL, NULL, NULL),
	(71, 1798462800000000, 'user@sample-host:1', 'enqueue', 'scripts', 22, 22, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(72, 1798462800000000, 'user@sample-host:1', 'undo', 'scripts', 20, 20, 'dead', 'stage', NULL, NULL, '731', NULL, NULL, NULL),
	(73, 1798462800000000, 'user@sample-host:1', 'configure', 'schedule/sync', NULL, NULL, NULL, 'schedule sync: created, for @hourly in UTC', NULL, NULL, '731', NULL, NULL, NULL),
	(74, 1798470060000000, 'user@sample-host:1', 'enqueue', 'ops', 23, 23, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(75, 1798470060000000, 'user@sample-host:1', 'enqueue', 'schedule/sync', 24, 24, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(76, 1798470060000000, 'user@sample-host:1', 'enqueue', 'schedule/sync', 25, 25, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(77, 1798470060000000, 'user@sample-host:1', 'claim', 'schedule/sync', 24, 24, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(78, 1798470061000000, 'user@sample-host:1', 'succeed', 'schedule/sync', 24, 24, 'done', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(79, 1798470061000000, 'user@sample-host:1', 'enqueue', 'ops', 26, 26, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(80, 1798470061000000, 'user@sample-host:1', 'claim', 'schedule/sync', 25, 25, 'running', 'attempt 1', NULL, NULL, '731', NULL, NULL, NULL),
	(81, 1798470061000000, 'user@sample-host:1', 'fail', 'schedule/sync', 25, 25, 'dead', 'exit:1', NULL, NULL, '731', NULL, NULL, NULL),
	(82, 1798470061000000, 'user@sample-host:1', 'enqueue', 'ops', 27, 27, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(83, 1798470061000000, 'user@sample-host:1', 'configure', 'schedule/sync', NULL, NULL, NULL, 'schedule sync: overlap skip -> replace, missed all -> skip', NULL, NULL, '731', NULL, NULL, NULL),
	(84, 1798479061000000, 'user@sample-host:1', 'enqueue', 'ops', 28, 28, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(85, 1798479061000000, 'user@sample-host:1', 'skip', 'schedule/sync', NULL, NULL, NULL, 'schedule sync missed 2026-12-28T17:00:00+00:00: 2 ticks since 2026-12-28T16:00:00+00:00', NULL, NULL, '731', NULL, NULL, NULL),
	(86, 1798479061000000, 'user@sample-host:1', 'enqueue', 'ops', 29, 29, 'ready', NULL, NULL, NULL, '731', NULL, NULL, NULL),
	(87, 1798552111282632, 'user@sample-host:1', 'begin', NULL, NULL, NULL, 'active', NULL, 5, NULL, '731', NULL, NULL, NULL),
	(88, 1798552111283487, 'user@sample-host:1', 'stage', 'out', 30, 30, 'staged', NULL, 5, NULL, '731', NULL, NULL, NULL),
	(89, 1798552111284885, 'user@sample-host:1', 'drop', 'out', 30, 30, 'dropped', NULL, 5, NULL, '731', NULL, NULL, NULL),
	(90, 1798552111284885, 'user@sample-host:1', 'rollback', NULL, NULL, NULL, 'rolled-back', 'rollback was called', 5, NULL, '731', NULL, NULL, NULL);
INSERT INTO reliq_keys (queue, key, message_id, held_until) VALUES
	('mail', 'k1', 1, 253402300799000000);
INSERT INTO reliq_maps (queue, command, succeeded_at) VALUES
	('map/thumbs', '["convert","{}"]', NULL),
	('map/zip', '["gzip","{}"]', 1798462800000000);
INSERT INTO reliq_messages (id, nonce, queue, lane, state, priority, size, notice, key, ack_id, group_name, line, place, blocked, attempts, failures, fault, reason, token, tx_id, handler, actor, delivery, alternate, question, plain_due_at, earliest_at, created_at, queued_at, started_at, due_at, expires_at, finished_at, options, headers, command, umask, name, schedule) VALUES
	(1, 2211578643191443657, 'mail', '', 'done', 0, 256, 0, 'k1', NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 5493642962232172334, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798552111158620, 1798552111158620, 1798552111160720, NULL, NULL, 1798552111162793, '{"key_for":-1}', '{"to":"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"}', NULL, NULL, NULL, NULL),
	(2, 8024999970422470340, 'mail', '', 'dead', -5, 26, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:7', 'it was declared dead by nack --dead', NULL, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798552111164120, 1798552111164120, 1798552111165282, NULL, NULL, 1798552111166409, '{"dead_to":"deaths"}', NULL, NULL, NULL, NULL, NULL),
	(3, 5223821913731958853, 'deaths', '', 'ready', 0, 1474, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111166409, 1798552111166409, NULL, 1798552111166409, NULL, NULL, NULL, '{"reliq-request":"2","reliq-status":"fault","reliq-fault":"exit:7"}', NULL, NULL, NULL, NULL),
	(4, 4599932727072693464, 'mail', '', 'cancelled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111169147, 1798552111169147, NULL, NULL, NULL, 1798552111170752, NULL, NULL, NULL, NULL, NULL, NULL),
	(5, 8228084917300188000, 'line', '', 'running', 0, 4, 0, NULL, NULL, 'g', 'line
g', 1, 0, 1, 0, NULL, NULL, 4163442405553792822, NULL, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798552111172066, 1798552111172066, 1798552111173502, 4908952111173502, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(6, 8228084917300188000, 'line', '', 'ready', 0, 7, 0, NULL, NULL, 'g', 'line
g', 2, 1, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111172066, 1798552111172066, NULL, 1798552111172066, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(7, 4564228901015568348, 'later', '', 'scheduled', 0, 5, 0, 'k2', NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111174610, 1798552111174610, NULL, 4908952111174610, NULL, NULL, '{"ack_timeout":0.5,"interval":0.5,"backoff":"fixed","jitter":0.0}', '{"retryAckInterval":"500"}', NULL, NULL, NULL, NULL),
	(8, 5290359050378977078, 'acks', '', 'waiting', 0, 4, 0, NULL, 'order-1', NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 5429412236965172830, NULL, './send', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798552111175771, 1798552111175771, 1798552111177621, 4908952111178748, NULL, NULL, '{"await_ack":true,"ack_timeout":3110400000.0}', NULL, NULL, NULL, NULL, NULL),
	(9, 2243434887182433444, 'default', 'sample-host', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111179975, 1798552111179975, NULL, 4908952111179975, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', NULL, NULL, NULL),
	(10, 4247358129305528186, 'in', '', 'held', 0, 10, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 5794167159278586400, 2, NULL, 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798552111181803, 1798552111183603, 1798552111185849, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(11, 8513790262950422575, 'out', '', 'staged', 0, 6, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111187227, 1798552111187227, NULL, 1798552111187227, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(12, 6567530413171654004, 'default', '*', 'staged', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111190359, 1798552111190359, NULL, 1798552111190359, NULL, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL),
	(13, 3613557379705844382, 'out', '', 'staged', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111194129, 1798552111194129, NULL, 1798552111194129, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(14, 7888959372491300449, 'retry/calls', '!', 'running', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, NULL, 2838110931878479253, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798552111208274, 1798552111208274, 1798552111209996, 4908952111209996, NULL, NULL, '{"retries":3,"interval":1.0}', NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', 23, 'retry deploy', NULL),
	(15, 1203609777597115977, 'map/thumbs', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111213681, 1798552111213681, NULL, 1798552111213681, NULL, NULL, NULL, NULL, NULL, NULL, 'map/thumbs a', NULL),
	(16, 1203609777597115977, 'map/thumbs', '!', 'ready', 0, 5, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111213681, 1798552111213681, NULL, 1798552111213681, NULL, NULL, NULL, NULL, NULL, NULL, 'map/thumbs b', NULL),
	(17, 2015978442194340882, 'reports', '', 'cancelled', 0, 0, 0, NULL, NULL, 'schedule/report', 'reports
schedule/report', NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111222379, 1798552111222379, NULL, NULL, NULL, 1798552111224638, NULL, '{"reliq-schedule":"report","reliq-scheduled-at":"2026-12-29T14:48:31+01:00"}', NULL, NULL, NULL, 'report'),
	(18, 5159953772702870347, 'merge', '', 'scheduled', 0, 16, 0, NULL, NULL, 'g', 'merge
g', NULL, 0, 0, 0, NULL, 'it waits for other messages', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798552111230834, 1798552111230834, 1798552111230834, NULL, 253402300799000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(19, 7372300340052276086, 'scripts', '*', 'scheduled', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, NULL, 'its script is suspended', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798462800000000, 1798462800000000, 1798462800000000, 4908862800000000, NULL, NULL, NULL, NULL, '{"argv":["true"],"folder":"/","env":{},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL),
	(20, 4795681820611478674, 'scripts', '*', 'dead', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798462800000000, 1798462800000000, 1798462800000000, NULL, NULL, 1798462800000000, '{"retries":0}', NULL, '{"argv":["true"],"folder":"/","env":{},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL),
	(21, 2758850986803908510, 'after-scripts', '', 'dead', 0, 12, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'dependency', 'it needs message 20, which did not succeed', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798462800000000, 1798462800000000, NULL, NULL, NULL, 1798462800000000, NULL, NULL, NULL, NULL, NULL, NULL),
	(22, 4252449543265482198, 'scripts', '*', 'ready', 0, 0, 0, NULL, NULL, 'the undos of message 20', 'scripts
the undos of message 20', 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798462800000000, 1798462800000000, NULL, 1798462800000000, NULL, NULL, '{"delivery":"at-least-once","off":["ack_timeout","await_ack","fallback","reply_to","transaction","ttl"]}', '{"undoes":"step stage of message 20"}', '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"stage","RELIQ_STEP_UID":"51415089aaaba8c5-20-1"},"env_file":null,"host":null,"task":null}', NULL, NULL, NULL),
	(23, 8381236619554283757, 'ops', '', 'ready', 0, 201, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798470060000000, 1798470060000000, NULL, 1798470060000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-28T14:00:00+00:00"}', NULL, NULL, NULL, 'sync'),
	(24, 9208756316943090315, 'schedule/sync', '*', 'done', 0, 0, 0, NULL, NULL, 'schedule/sync', 'schedule/sync
schedule/sync', NULL, 0, 1, 0, NULL, NULL, 7992169734404226925, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798470060000000, 1798470060000000, 1798470060000000, NULL, NULL, 1798470061000000, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-28T14:00:00+00:00"}', '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, NULL, 'sync'),
	(25, 771647556163828671, 'schedule/sync', '*', 'dead', 0, 0, 0, NULL, NULL, 'schedule/sync', 'schedule/sync
schedule/sync', NULL, 0, 1, 1, 'exit:1', 'no retries are left (--retries 0)', NULL, NULL, '(stored command)', 'user@sample-host:1', 'at-least-once', NULL, NULL, NULL, NULL, 1798470060000000, 1798470060000000, 1798470061000000, NULL, NULL, 1798470061000000, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-28T15:00:00+00:00"}', '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, NULL, 'sync'),
	(26, 3102036569360899980, 'ops', '', 'ready', 0, 178, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798470061000000, 1798470061000000, NULL, 1798470061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-28T14:00:00+00:00"}', NULL, NULL, NULL, 'sync'),
	(27, 7138911099074111314, 'ops', '', 'ready', 0, 184, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798470061000000, 1798470061000000, NULL, 1798470061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-28T15:00:00+00:00"}', NULL, NULL, NULL, 'sync'),
	(28, 4757019621327302271, 'ops', '', 'ready', 0, 202, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798479061000000, 1798479061000000, NULL, 1798479061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-28T16:00:00+00:00"}', NULL, NULL, NULL, 'sync'),
	(29, 5966038350870788538, 'ops', '', 'ready', 0, 196, 1, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798479061000000, 1798479061000000, NULL, 1798479061000000, NULL, NULL, NULL, '{"reliq-schedule":"sync","reliq-scheduled-at":"2026-12-28T17:00:00+00:00"}', NULL, NULL, NULL, 'sync');
INSERT INTO reliq_meta (name, value) VALUES
	('migrations', '2'),
	('format', '2'),
	('waits', '1'),
	('awaits', '1');
INSERT INTO reliq_old_bodies (message_id, "position", attempts, replaced_at, actor, body) VALUES
	(2, 1, 1, 1798552111234099, 'user@sample-host:1', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff');
INSERT INTO reliq_operations (tx_id, "position", kind, queue, message_id, token, statement, parameters) VALUES
	(1, 1, 'enqueue', 'in', 10, NULL, NULL, NULL),
	(2, 1, 'receive', 'in', 10, NULL, NULL, NULL),
	(2, 2, 'enqueue', 'out', 11, NULL, NULL, NULL),
	(2, 3, 'sql', NULL, NULL, NULL, 'INSERT INTO orders VALUES (?, ?)', '[4611686018427387904,"\u00e9\ud83d\ude00 \u001b[31m[bold]=1+1 \"\\\n"]'),
	(2, 4, 'on-rollback', 'default', 12, NULL, NULL, NULL),
	(3, 1, 'enqueue', 'out', 13, NULL, NULL, NULL),
	(5, 1, 'enqueue', 'out', 30, NULL, NULL, NULL);
INSERT INTO reliq_outbox (id, queue, body, body_bytes, key, group_name, headers, priority, delay, created_at) VALUES
	(1, 'from-outbox', 'é😀 [31m[bold]=1+1 "\
', NULL, 'k', 'g', '{"a": "b"}', 3, 0.5, 1798552111282003),
	(2, 'from-outbox', NULL, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', NULL, NULL, NULL, NULL, NULL, 1798552111282003);
INSERT INTO reliq_output (message_id, attempt, stream, start, data) VALUES
	(14, 1, 'stdout', 0, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff'),
	(14, 1, 'stdout', 256, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff');
INSERT INTO reliq_queues (name, settings, paused_until, next_start_at, has_commands, owner, owned_settings) VALUES
	('', '{"jitter":0.5}', NULL, NULL, 0, NULL, NULL),
	('acks', '{}', NULL, NULL, 0, NULL, NULL),
	('after-scripts', '{}', NULL, NULL, 0, NULL, NULL),
	('deaths', '{}', NULL, NULL, 0, NULL, NULL),
	('default', '{}', NULL, NULL, 1, NULL, NULL),
	('hooks', '{"downtime":["0 2 * * * for 1h"],"fallback":[["cat","/"]],"handler":["https://example.com/a","/"],"http_header":["X-Token: ${TOKEN}"],"off":["timeout"],"output_limit":1048576,"proxy":"env","tz":"UTC","undo_on_death":true}', NULL, NULL, 0, NULL, NULL),
	('in', '{}', NULL, NULL, 0, NULL, NULL),
	('later', '{}', NULL, NULL, 0, NULL, NULL),
	('line', '{}', NULL, NULL, 0, NULL, NULL),
	('mail', '{"breaker":3,"delays":[1.0,60.0],"keep":-1,"rate":"1000000/s","retries":-1}', NULL, 1798552111160722, 0, NULL, NULL),
	('map/000000000000', '{}', NULL, NULL, 0, 'map', '{}'),
	('map/thumbs', '{}', NULL, NULL, 0, 'map', '{"retries":0}'),
	('map/zip', '{}', NULL, NULL, 0, 'map', '{"retries":0}'),
	('merge', '{}', NULL, NULL, 0, NULL, NULL),
	('ops', '{}', NULL, NULL, 0, NULL, NULL),
	('out', '{}', NULL, NULL, 0, NULL, NULL),
	('paused ☃', '{}', 253402300799000000, NULL, 0, NULL, NULL),
	('reports', '{}', NULL, NULL, 0, NULL, NULL),
	('retry/calls', '{}', NULL, NULL, 0, NULL, NULL),
	('schedule/backup', '{}', NULL, NULL, 1, 'schedule', '{"retries":0}'),
	('schedule/sync', '{}', NULL, NULL, 1, 'schedule', '{"retries":0,"timeout":60.0}'),
	('scripts', '{}', NULL, NULL, 1, NULL, NULL),
	('streams', '{"handler":["stream:./serve","/"],"in_flight":8,"python":"/usr/bin/python3"}', NULL, NULL, 0, NULL, NULL);
INSERT INTO reliq_schedule_bodies (schedule, body) VALUES
	('backup', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff');
INSERT INTO reliq_schedule_runs (schedule, number, scheduled_at, outcome, message_id, duration, detail) VALUES
	('report', 1, 1798552111000000, 'cancelled', 17, NULL, NULL),
	('sync', 1, 1798466400000000, 'succeeded', 24, 1000000, NULL),
	('sync', 2, 1798470000000000, 'failed', 25, NULL, 'exit:1'),
	('sync', 3, 1798477200000000, 'missed', NULL, NULL, '2 ticks since 2026-12-28T16:00:00+00:00');
INSERT INTO reliq_schedules (name, recurrence, tz, overlap, missed, spread, late_after, alert_to, ping, queue, command, umask, options, next_tick_at, last_tick_at, due_at, paused_until, runs, is_failing, last_success_at, last_skip_at, last_missed_id, alerted, ping_for) VALUES
	('backup', '@daily', 'UTC', 'skip', 'latest', 0, 600000000, NULL, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":"sample-host","task":null}', NULL, '{}', NULL, NULL, NULL, 253402300799000000, 0, 0, NULL, NULL, NULL, NULL, NULL),
	('report', 'every 1h', 'Europe/Paris', 'skip', 'latest', 0, 600000000, 'ops', NULL, 'reports', NULL, NULL, '{}', NULL, NULL, NULL, 253402300799000000, 1, 0, NULL, NULL, NULL, NULL, NULL),
	('sync', '@hourly', 'UTC', 'replace', 'skip', 60000000, 300000000, 'ops', 'https://example.com/ping', NULL, '{"argv":["./sync"],"folder":"/","env":{"PATH":"/bin"},"env_file":null,"host":null,"task":null}', 23, '{"timeout":60.0}', 1798480800000000, 1798477200000000, 1798480827604404, NULL, 3, 1, 1798470061000000, 1798479061000000, 25, 'failed late skipped', 24);
INSERT INTO reliq_scripts (message_id, seed, forgotten_from, undo_from, undo_queue, umask) VALUES
	(14, 4611686018427387904, NULL, NULL, 'default', 18),
	(19, 1, 1000, NULL, NULL, NULL),
	(20, 4795681820611478674, NULL, 1, 'scripts', NULL);
INSERT INTO reliq_sessions (name, tx_id, opened_at) VALUES
	('nightly', 3, 1798552111191703);
INSERT INTO reliq_steps (message_id, "position", parent, label, occurrence, name, kind, state, nonce, arguments, runs, attempt, token, passed_in, process, at_most_once, started_at, finished_at, wake_at, fault, undo, undo_id, is_cut, stderr, stdout) VALUES
	(14, 1, 0, 'build', 1, 'build', 'step', 'done', 8724101302657379428, 'cb7a343a0aa3e8b9', 1, 1, 8387397328801913751, 2838110931878479253, '18263 6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 0, 1798552111227099, 1798552111228353, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"build","RELIQ_STEP_UID":"79123be9996a6c64-14-1"},"env_file":null,"host":"sample-host","task":null}', NULL, 0, '\x', '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff'),
	(14, 2, 0, 'await/approvals/v1', 1, 'await/approvals/v1', 'await', 'waiting', 1992889211753062905, '0c0e08fcb2a8c2fc 1c8a073540fe0bda', 1, 1, 8461117141964247775, 0, '18263 6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 0, 1798552111229315, NULL, 4908952111229315, NULL, NULL, NULL, 0, NULL, NULL),
	(19, 1, 0, 'sleep', 1, 'sleep', 'sleep', 'waiting', 7129342607329878093, '', 1, 1, 6749046708171769740, 0, '18263 6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 0, 1798462800000000, NULL, 4908862800000000, NULL, NULL, NULL, 0, NULL, NULL),
	(20, 1, 0, 'copy', 1, 'copy', 'step', 'done', 79113417166264113, '', 1, 1, 4854918191422577339, 8112087868615964146, '18263 6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 0, 1798462800000000, 1798462800000000, NULL, NULL, NULL, NULL, 0, '\x', '\x6669727374'),
	(20, 2, 0, 'copy', 2, 'copy#2', 'step', 'done', 1183624861797381665, '', 1, 1, 2949263598698913356, 8112087868615964146, '18263 6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 0, 1798462800000000, 1798462800000000, NULL, NULL, NULL, NULL, 1, '\x', '\x7365636f6e64'),
	(20, 3, 0, 'stage', 1, 'stage', 'step', 'undone', 5855049542762473669, '', 1, 1, 8328523296406182341, 8112087868615964146, '18263 6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 0, 1798462800000000, 1798462800000000, NULL, NULL, '{"argv":["printf","a b","\udcff"],"folder":"/","env":{"PATH":"/bin","RELIQ_STEP":"stage","RELIQ_STEP_UID":"51415089aaaba8c5-20-1"},"env_file":null,"host":null,"task":null}', 22, 0, '\x', '\x'),
	(20, 4, 3, 'upload', 1, 'stage/upload', 'step', 'done', 4506181314230944282, '', 1, 1, 938469002378593665, 8328523296406182341, '18263 6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 0, 1798462800000000, 1798462800000000, NULL, NULL, NULL, NULL, 0, '\x', '\x'),
	(20, 5, 0, 'pay', 1, 'pay', 'step', 'failed', 3629742787091241409, '', 1, 1, 2143369955883404850, 0, '18263 6776c32d-bf58-47af-b18e-1910942c815e pid:[4026531836]', 1, 1798462800000000, 1798462800000000, NULL, 'exit:3', NULL, NULL, 0, '\x6465636c696e65640a', '\x');
INSERT INTO reliq_task_runs (task, run, version, command, actor, started_at, finished_at, outcome, fault, message_id) VALUES
	('add-index', 1, '1.10', NULL, 'user@sample-host:1', 1798552111196814, 1798552111198847, 'succeeded', NULL, NULL),
	('assets', 1, 'revision:9fceb02', NULL, 'user@sample-host:1', 1798552111200179, 1798552111201367, 'succeeded', NULL, NULL),
	('backfill', 1, '1', NULL, 'user@sample-host:1', 1798552111204696, 1798552111205880, 'failed', 'python:ZeroDivisionError', 2),
	('beta', 1, '2.0.0-rc.1', NULL, 'user@sample-host:1', 1798552111202617, 1798552111203722, 'succeeded', NULL, NULL),
	('migrate', 1, '2', '["./migrate"]', 'user@sample-host:1', 1798552111206937, NULL, 'running', NULL, NULL);
INSERT INTO reliq_tasks (id, version, command, runs, token, lease_until, message_id) VALUES
	('add-index', '1.10', NULL, 1, NULL, NULL, NULL),
	('assets', 'revision:9fceb02', NULL, 1, NULL, NULL, NULL),
	('backfill', NULL, NULL, 1, NULL, NULL, NULL),
	('beta', '2.0.0-rc.1', NULL, 1, NULL, NULL, NULL),
	('migrate', NULL, NULL, 1, 8078442745087072873, 4908952111206937, NULL);
INSERT INTO reliq_transactions (id, state, reason, session, owner, actor, operations, timeout, created_at, expires_at, finished_at, nested) VALUES
	(1, 'committed', NULL, NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798552111181085, 1798552411181803, 1798552111183603, NULL),
	(2, 'active', NULL, NULL, NULL, 'user@sample-host:1', 4, NULL, 1798552111184976, NULL, NULL, NULL),
	(3, 'active', NULL, 'nightly', NULL, 'user@sample-host:1', 1, 3110400000000000, 1798552111191703, 4908952111194129, NULL, NULL),
	(4, 'active', NULL, NULL, NULL, 'user@sample-host:1', 0, NULL, 1798552111192573, NULL, NULL, 'nested-atomic'),
	(5, 'rolled-back', 'rollback was called', NULL, NULL, 'user@sample-host:1', 1, 300000000, 1798552111282632, 1798552411283487, 1798552111284885, NULL);
INSERT INTO reliq_waits (message_id, step, parent_id, must_succeed, state, queue, key) VALUES
	(14, 2, 0, 0, 'open', 'approvals', 'v1'),
	(18, 0, 2, 0, 'met', NULL, NULL),
	(18, 0, 14, 1, 'open', NULL, NULL),
	(21, 0, 20, 1, 'broken', NULL, NULL);
INSERT INTO reliq_wakeups (parent_id) VALUES
	(19),
	(20);
SELECT pg_catalog.setval('reliq_journal_id_seq', 90, true);
SELECT pg_catalog.setval('reliq_messages_id_seq', 30, true);
SELECT pg_catalog.setval('reliq_outbox_id_seq', 2, true);
SELECT pg_catalog.setval('reliq_transactions_id_seq', 5, true);
