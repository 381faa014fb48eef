"""What is true of a sound store after every commit, each as a query for what breaks it."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from reliq_store.model import limits
from reliq_store.model.errors import StoreFailure
from reliq_store.model.rows import CALLER_ROUTE, StoredCommand
from reliq_store.model.states import STATES, WAITS_FOR_PARENTS
from reliq_store.queue.keys import LIVE
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot

_EXAMPLES = 5
_MESSAGES = "SELECT id FROM reliq_messages AS message WHERE "
_FINISHED = "state IN ('done', 'dead', 'cancelled')"
_WAITS_FOR_PARENTS = f"(state = 'scheduled' AND coalesce(reason, '') = '{WAITS_FOR_PARENTS}')"
_ORPHANED = "NOT EXISTS (SELECT 1 FROM reliq_messages WHERE reliq_messages.id = {})"

# Each query gives the ids or names of the offenders.
INVARIANTS = {
    "a message is in an unknown state": f"{_MESSAGES} state NOT IN {STATES}",
    "a message has no body, or one of the wrong size": f"""{_MESSAGES} size <> coalesce(
        length(body), (SELECT length(body) FROM reliq_bodies WHERE id = message.id), -1)""",
    "a message is in no queue": f"""{_MESSAGES} NOT EXISTS (
        SELECT 1 FROM reliq_queues WHERE name = queue AND name <> '')""",
    "a stored command's queue is not marked as having any": f"""{_MESSAGES} command IS NOT NULL
        AND route <> '{CALLER_ROUTE}'
        AND EXISTS (SELECT 1 FROM reliq_queues WHERE name = queue AND has_commands = 0)""",
    "a message's state disagrees with its finishing time": f"""{_MESSAGES}
        ({_FINISHED}) <> (finished_at IS NOT NULL)""",
    "a message has no due time, so no timer would reach it": f"""{_MESSAGES}
        state IN ('ready', 'scheduled', 'running', 'waiting') AND due_at IS NULL
        AND NOT EXISTS (SELECT 1 FROM reliq_holders AS held WHERE held.token = holder)""",
    "a message is in progress without an attempt": f"""{_MESSAGES}
        state IN ('running', 'held') AND (token IS NULL OR started_at IS NULL OR attempts < 1)""",
    "a dead message has no fault": f"{_MESSAGES} state = 'dead' AND fault IS NULL",
    "a message is staged or held outside an open transaction": f"""{_MESSAGES}
        state IN ('staged', 'held') AND NOT EXISTS (
            SELECT 1 FROM reliq_transactions AS tx
            WHERE tx.id = tx_id AND tx.finished_at IS NULL)""",
    "a message's history disagrees with its count of attempts": f"""{_MESSAGES}
        attempts - CASE WHEN state IN ('running', 'held') THEN 1 ELSE 0 END
        <> (SELECT count(*) FROM reliq_attempts WHERE message_id = message.id)""",
    "a message awaits a policy service but is not scheduled": f"""{_MESSAGES}
        policy_request IS NOT NULL AND state <> 'scheduled'""",
    "a message's place in its group disagrees with its state": f"""{_MESSAGES}
        (group_id IS NOT NULL AND {LIVE} AND NOT {_WAITS_FOR_PARENTS}) <> (place IS NOT NULL)
        OR (place IS NULL AND blocked <> 0)""",
    "a group's head is blocked, or a message behind it is not": f"""{_MESSAGES}
        place IS NOT NULL AND (blocked = 0) <> (place = (
            SELECT min(place) FROM reliq_messages
            WHERE group_id = message.group_id AND place IS NOT NULL))""",
    "two messages have one place in a group": """SELECT max(id) FROM reliq_messages
        WHERE place IS NOT NULL GROUP BY group_id, place HAVING count(*) > 1""",
    "two unfinished messages have one key": f"""SELECT max(id) FROM reliq_messages
        WHERE key IS NOT NULL AND {LIVE} GROUP BY queue, key HAVING count(*) > 1""",
    "two unfinished messages have one ack id": f"""SELECT max(id) FROM reliq_messages
        WHERE ack_id IS NOT NULL AND {LIVE} GROUP BY ack_id HAVING count(*) > 1""",
    "a body has lost its message": f"""SELECT id FROM reliq_bodies
        WHERE {_ORPHANED.format("reliq_bodies.id")}""",
    "a history has lost its message": f"""SELECT DISTINCT message_id FROM reliq_attempts
        WHERE {_ORPHANED.format("message_id")}""",
    "an old body is of no message": f"""SELECT DISTINCT message_id FROM reliq_old_bodies
        WHERE {_ORPHANED.format("message_id")}""",
    "a transaction's state disagrees with its finishing time": """
        SELECT 'tx-' || id FROM reliq_transactions
        WHERE NOT (state IN ('active', 'marked-rollback') AND finished_at IS NULL
                   OR state IN ('committed', 'rolled-back') AND finished_at IS NOT NULL)""",
    "an open transaction has lost operations": """
        SELECT 'tx-' || id FROM reliq_transactions WHERE finished_at IS NULL
        AND operations <> (SELECT count(*) FROM reliq_operations WHERE tx_id = id)""",
    "an open transaction has lost a message that it staged or holds": """
        SELECT DISTINCT 'tx-' || tx.id FROM reliq_transactions AS tx
        JOIN reliq_operations ON reliq_operations.tx_id = tx.id
        WHERE tx.finished_at IS NULL AND kind IN ('enqueue', 'receive', 'on-rollback')
        AND NOT EXISTS (SELECT 1 FROM reliq_messages AS message WHERE message.id = message_id
                        AND message.tx_id = tx.id AND message.state IN ('staged', 'held'))""",
    "a staged statement has lost its text": """SELECT DISTINCT 'tx-' || tx_id FROM reliq_operations
        WHERE kind = 'sql' AND (statement IS NULL OR parameters IS NULL)""",
    "a message of retry or map is unfinished, and has no caller": f"""{_MESSAGES}
        route = '{CALLER_ROUTE}' AND finished_at IS NULL AND NOT EXISTS (
            SELECT 1 FROM reliq_calls AS caller WHERE caller.queue = message.queue
            AND coalesce(caller.message_id, message.id) = message.id)""",
    "a message waits for parents, but has none to wait for": f"""{_MESSAGES} {_WAITS_FOR_PARENTS}
        AND NOT EXISTS (SELECT 1 FROM reliq_waits
                        WHERE message_id = message.id AND step = 0 AND state = 'open')""",
    "a message has not learnt that its parent finished": """SELECT message_id FROM reliq_waits
        JOIN reliq_messages AS parent ON parent.id = parent_id
        WHERE reliq_waits.state = 'open' AND finished_at IS NOT NULL
        AND parent_id NOT IN (SELECT message_id FROM reliq_chores WHERE kind = 'children')""",
    "a step or a wait has lost its message": f"""SELECT DISTINCT message_id
        FROM (SELECT message_id FROM reliq_steps UNION SELECT message_id FROM reliq_waits
              UNION SELECT message_id FROM reliq_scripts) AS owners
        WHERE {_ORPHANED.format("message_id")}
        AND message_id NOT IN (SELECT message_id FROM reliq_chores WHERE kind <> 'children')""",
    "the undoing of a message's steps was cut short": """SELECT message_id FROM reliq_scripts
        WHERE undo_from IS NOT NULL
        AND (undo_queue IS NULL
             OR message_id NOT IN (SELECT message_id FROM reliq_chores WHERE kind = 'undos'))""",
    "a call or an open transaction has lost its holder": """SELECT holder
        FROM (SELECT holder FROM reliq_calls UNION ALL
              SELECT holder FROM reliq_transactions WHERE finished_at IS NULL) AS work
        WHERE holder IS NOT NULL AND holder NOT IN (SELECT token FROM reliq_holders)""",
    "a session has lost its transaction": """SELECT name FROM reliq_sessions
        WHERE NOT EXISTS (SELECT 1 FROM reliq_transactions WHERE id = tx_id AND session = name)""",
    "a task's lock disagrees with its last run": """SELECT id FROM reliq_tasks
        WHERE (holder IS NOT NULL) <> EXISTS (
            SELECT 1 FROM reliq_task_runs
            WHERE task = id AND run = runs AND outcome = 'running')""",
    "a log entry has a bad range of messages": f"""SELECT id FROM reliq_journal
        WHERE (first_id IS NULL) <> (last_id IS NULL)
        OR last_id - first_id NOT BETWEEN 0 AND {limits.BATCH - 1}""",
}


class Breach(NamedTuple):
    rule: str
    offenders: int
    examples: list[str]

    def __str__(self) -> str:
        more = self.offenders - len(self.examples)
        return f"{self.rule}: {', '.join(self.examples)}" + (f" and {more:,} more" if more else "")


def breaches(view: Snapshot) -> list[Breach]:
    """Empty for a sound store. It reads every message, so its time grows with the store."""
    found = []
    for rule, query in INVARIANTS.items():
        rows = view.sql.rows(
            f"SELECT *, count(*) OVER () FROM ({query}) AS offenders ORDER BY 1 LIMIT {_EXAMPLES}"
        )
        if rows:
            found.append(Breach(rule, rows[0][1], [str(offender) for offender, _ in rows]))
    names = [DEFAULTS, *(queue.name for queue in view.all_queues())]
    if unreadable := [name or "the defaults" for name in names if not _has_policy(view, name)]:
        found.append(Breach("settings can't be read", len(unreadable), unreadable[:_EXAMPLES]))
    if garbled := [str(message_id) for message_id in _garbled_messages(view)]:
        rule = "a message's options, headers or command can't be read"
        found.append(Breach(rule, len(garbled), garbled[:_EXAMPLES]))
    return found


def _garbled_messages(view: Snapshot) -> Iterator[int]:
    query = f"""SELECT id, options, headers, command FROM reliq_messages
                WHERE id > ? AND coalesce(options, headers, command) IS NOT NULL
                ORDER BY id LIMIT {limits.BATCH}"""
    after = 0
    while rows := view.sql.rows(query, (after,)):
        # The messages of one enqueue share all three.
        garbled = {texts for texts in {row[1:] for row in rows} if not _are_readable(*texts)}
        yield from (row[0] for row in rows if row[1:] in garbled)
        after = rows[-1][0]


def _are_readable(options: str | None, headers: str | None, command: str | None) -> bool:
    try:
        if command is not None:
            StoredCommand.from_json(command)
        return all(isinstance(json.loads(t), dict) for t in (options, headers) if t is not None)
    except (ValueError, TypeError, RecursionError):
        return False


def _has_policy(view: Snapshot, queue: str) -> bool:
    try:
        view.queue_policy(queue)
    except (ValueError, TypeError, StoreFailure):
        return False
    return True
