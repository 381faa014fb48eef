"""The views that users query. Unlike the tables, they keep their columns from format to format."""

import re
from collections.abc import Callable

# Each backend has its own way to write TIME(column), a moment in RFC 3339, and HEX(column).
VIEWS = {
    "reliq_view_messages": """
        SELECT message.id, HEX(nonce) || '-' || message.id AS uid, queue, state, priority, key,
               group_name, coalesce(ack_id, HEX(nonce) || '-' || message.id) AS ack_id, attempts,
               fault, reason, handler, 'tx-' || tx_id AS tx, TIME(created_at) AS created_at,
               TIME(due_at) AS due_at, TIME(finished_at) AS finished_at,
               coalesce(headers, '{}') AS headers, size, body
        FROM reliq_messages AS message
        LEFT JOIN reliq_bodies AS stored ON stored.id = message.id""",
    "reliq_view_attempts": """
        SELECT message_id, queue, attempt, TIME(ended.started_at) AS started_at,
               TIME(ended.finished_at) AS finished_at,
               (ended.finished_at - ended.started_at) / 1000000.0 AS seconds,
               ended.handler, ended.actor, outcome, ended.fault, note, stdout, stderr
        FROM reliq_attempts AS ended JOIN reliq_messages AS message ON message.id = message_id""",
    "reliq_view_queues": """
        SELECT name, settings, TIME(paused_until) AS paused_until
        FROM reliq_queues WHERE name <> ''""",
    "reliq_view_transactions": """
        SELECT 'tx-' || id AS tx, state, reason, session, actor, operations,
               TIME(created_at) AS created_at, TIME(expires_at) AS expires_at,
               TIME(finished_at) AS finished_at
        FROM reliq_transactions""",
    "reliq_view_tasks": "SELECT id AS task, version, runs FROM reliq_tasks",
    "reliq_view_task_runs": """
        SELECT task, run, version, actor, TIME(started_at) AS started_at,
               TIME(finished_at) AS finished_at, outcome, fault
        FROM reliq_task_runs""",
    "reliq_view_log": """
        SELECT entry.id AS seq, TIME(at) AS at, entry.actor, event, message.id AS message_id,
               entry.queue, entry.state, detail, 'tx-' || entry.tx_id AS tx, task
        FROM reliq_journal AS entry
        LEFT JOIN reliq_messages AS message ON message.id BETWEEN first_id AND last_id
        WHERE first_id IS NULL OR message.id IS NOT NULL""",
}


def definitions(**spellings: Callable[[str], str]) -> dict[str, str]:
    """Each view's SELECT, given the backend's SQL for TIME and HEX."""
    return {
        name: re.sub(r"(TIME|HEX)\(([\w.]+)\)", lambda call: spellings[call[1]](call[2]), select)
        for name, select in VIEWS.items()
    }
