"""What is true of a sound queue after every commit, each as a query for what breaks it."""

from reliq_store.model import limits
from reliq_store.model.rows import CALLER_ROUTE
from reliq_store.model.states import STATES, WAITS_FOR_PARENTS
from reliq_store.queue.keys import LIVE

MESSAGES = "SELECT id FROM reliq_messages AS message WHERE "
_FINISHED = "state IN ('done', 'dead', 'cancelled')"
AWAITS_PARENTS = f"(state = 'scheduled' AND coalesce(reason, '') = '{WAITS_FOR_PARENTS}')"
ORPHANED = "NOT EXISTS (SELECT 1 FROM reliq_messages WHERE reliq_messages.id = {})"

# Each query gives the ids or names of the offenders.
INVARIANTS = {
    "a message is in an unknown state": f"{MESSAGES} state NOT IN {STATES}",
    "a message has no body, or one of the wrong size": f"""{MESSAGES} size <> coalesce(
        length(body), (SELECT length(body) FROM reliq_bodies WHERE id = message.id), -1)""",
    "a message is in no queue": f"""{MESSAGES} NOT EXISTS (
        SELECT 1 FROM reliq_queues WHERE name = queue AND name <> '')""",
    "a stored command's queue is not marked as having any": f"""{MESSAGES} command IS NOT NULL
        AND route <> '{CALLER_ROUTE}'
        AND EXISTS (SELECT 1 FROM reliq_queues WHERE name = queue AND has_commands = 0)""",
    "a message's state disagrees with its finishing time": f"""{MESSAGES}
        ({_FINISHED}) <> (finished_at IS NOT NULL)""",
    "a message has no due time, so no timer would reach it": f"""{MESSAGES}
        state IN ('ready', 'scheduled', 'running', 'waiting') AND due_at IS NULL
        AND NOT EXISTS (SELECT 1 FROM reliq_holders AS held WHERE held.token = holder)""",
    "a message is in progress without an attempt": f"""{MESSAGES}
        state IN ('running', 'held') AND (token IS NULL OR started_at IS NULL OR attempts < 1)""",
    "a dead message has no fault": f"{MESSAGES} state = 'dead' AND fault IS NULL",
    "a message's history disagrees with its count of attempts": f"""{MESSAGES}
        attempts - CASE WHEN state IN ('running', 'held') THEN 1 ELSE 0 END
        <> (SELECT count(*) FROM reliq_attempts WHERE message_id = message.id)""",
    "a message awaits a policy service but is not scheduled": f"""{MESSAGES}
        policy_request IS NOT NULL AND state <> 'scheduled'""",
    "a message's place in its group disagrees with its state": f"""{MESSAGES}
        (group_id IS NOT NULL AND {LIVE} AND NOT {AWAITS_PARENTS}) <> (place IS NOT NULL)
        OR (place IS NULL AND blocked <> 0)""",
    "a group's head is blocked, or a message behind it is not": f"""{MESSAGES}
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
        WHERE {ORPHANED.format("reliq_bodies.id")}""",
    "a history has lost its message": f"""SELECT DISTINCT message_id FROM reliq_attempts
        WHERE {ORPHANED.format("message_id")}""",
    "an old body is of no message": f"""SELECT DISTINCT message_id FROM reliq_old_bodies
        WHERE {ORPHANED.format("message_id")}""",
    "a log entry has a bad range of messages": f"""SELECT id FROM reliq_journal
        WHERE (first_id IS NULL) <> (last_id IS NULL)
        OR last_id - first_id NOT BETWEEN 0 AND {limits.BATCH - 1}""",
}
