"""The export format: each kind of record, and the columns that it stands for.

The names on the left are a promise to files that users keep. When a column changes, map it here.
"""

from reliq_store.admin.transfer import kinds_2
from reliq_store.admin.transfer import values as v
from reliq_store.admin.transfer.records import Kind
from reliq_store.features.transactions.tx_rows import (
    ACTIVE,
    COMMITTED,
    MARKED_ROLLBACK,
    ROLLED_BACK,
)
from reliq_store.model.states import STATES
from reliq_store.policy.settings import DELIVERIES

VERSION = 3
HEADER = "reliq-export"
END = "end"

# The header gives the last id of each, which may be that of a row long deleted.
NUMBERED = {
    "message": "reliq_messages",
    "transaction": "reliq_transactions",
    "log": "reliq_journal",
}


QUEUE = Kind(
    "queue",
    "reliq_queues",
    {
        "name": v.NAME_OR_EMPTY,
        "settings": v.OPTIONS,
        "paused_until?": v.TIME,
        "next_start_at?": v.TIME,
        "has_commands": v.FLAG,
        "owner?": v.choice("retry", "map", "schedule"),
    },
    added=["owner"],
)

# Its `size` and most routes are derived. Its body must come last.
MESSAGE = Kind(
    "message",
    "reliq_messages",
    {
        "id": v.ID,
        "nonce": v.TOKEN,
        "queue": v.NAME,
        "state": v.choice(*STATES),
        "priority": v.whole(-(2**31), 2**31 - 1),
        "reply": v.FLAG,
        "key?": v.LABEL,
        "ack_id?": v.LABEL,
        "group?": v.LABEL,
        "group_id?": v.TEXT,
        "place?": v.ID,
        "blocked": v.FLAG,
        "attempts": v.COUNT,
        "failures": v.COUNT,
        "fault?": v.TEXT,
        "reason?": v.TEXT,
        "token?": v.TOKEN,
        "tx?": v.ID,
        "handler?": v.TEXT,
        "actor?": v.TEXT,
        "delivery?": v.choice(*DELIVERIES),
        "alternate?": v.TEXT,
        "policy_request?": v.choice("open", "taken"),
        "plain_due_at?": v.TIME,
        "earliest_at?": v.TIME,
        "created_at": v.TIME,
        "queued_at": v.TIME,
        "started_at?": v.TIME,
        "due_at?": v.TIME,
        "expires_at?": v.TIME,
        "finished_at?": v.TIME,
        "options?": v.OPTIONS,
        "headers?": v.HEADERS,
        "command?": v.COMMAND,
        "umask?": v.whole(0, 0o777),
        "name?": v.TEXT,
        "schedule?": v.NAME,
        "undo_of?": v.ID,
        "holder?": v.TOKEN,
        "foreground?": v.FOREGROUND,
        "body": v.BYTES,
    },
    columns={"group": "group_name", "tx": "tx_id", "reply": "is_reply", "foreground": "route"},
    added=["umask"],
)

ATTEMPT = Kind(
    "attempt",
    "reliq_attempts",
    {
        "message": v.ID,
        "attempt": v.ID,
        "started_at": v.TIME,
        "finished_at": v.TIME,
        "handler?": v.TEXT,
        "actor?": v.TEXT,
        "outcome": v.NAME,
        "fault?": v.TEXT,
        "note?": v.TEXT,
        "stdout?": v.BYTES,
        "stderr?": v.BYTES,
        "stdout_size?": v.COUNT,
        "stderr_size?": v.COUNT,
    },
    key_length=2,
    added=["stdout_size", "stderr_size"],
    columns={"message": "message_id"},
)

KEY = Kind(
    "key",
    "reliq_keys",
    {"queue": v.NAME, "key": v.LABEL, "message": v.ID, "held_until": v.TIME},
    key_length=2,
    columns={"message": "message_id"},
)

BREAKER = Kind(
    "breaker",
    "reliq_breakers",
    {"queue": v.NAME, "handler": v.TEXT, "failures": v.COUNT, "failed_at": v.TIME, "probe?": v.ID},
    key_length=2,
    columns={"probe": "probe_id"},
)

TRANSACTION = Kind(
    "transaction",
    "reliq_transactions",
    {
        "id": v.ID,
        "state": v.choice(ACTIVE, MARKED_ROLLBACK, COMMITTED, ROLLED_BACK),
        "reason?": v.TEXT,
        "session?": v.NAME,
        "holder?": v.TOKEN,
        "claim?": v.TOKEN,
        "actor": v.TEXT,
        "operations": v.COUNT,
        "timeout?": v.SECONDS,
        "created_at": v.TIME,
        "expires_at?": v.TIME,
        "finished_at?": v.TIME,
        "nested?": v.TEXT,
    },
    added=["nested"],
)

OPERATION = Kind(
    "operation",
    "reliq_operations",
    {
        "tx": v.ID,
        "position": v.ID,
        "kind": v.choice("enqueue", "receive", "ack", "sql", "on-rollback"),
        "queue?": v.NAME,
        "message?": v.ID,
        "token?": v.TOKEN,
        "statement?": v.TEXT,
        "parameters?": v.PARAMETERS,
    },
    key_length=2,
    columns={"tx": "tx_id", "message": "message_id"},
)

SESSION = Kind(
    "session",
    "reliq_sessions",
    {"name": v.NAME, "tx": v.ID, "opened_at": v.TIME},
    columns={"tx": "tx_id"},
)

TASK = Kind(
    "task",
    "reliq_tasks",
    {
        "id": v.NAME,
        "version?": v.VERSION,
        "command?": v.ARGV,
        "runs": v.COUNT,
        "holder?": v.TOKEN,
        "message?": v.ID,
    },
    columns={"message": "message_id"},
)

TASK_RUN = Kind(
    "task-run",
    "reliq_task_runs",
    {
        "task": v.NAME,
        "run": v.ID,
        "version?": v.VERSION,
        "command?": v.ARGV,
        "actor": v.TEXT,
        "started_at": v.TIME,
        "finished_at?": v.TIME,
        "outcome": v.NAME,
        "fault?": v.TEXT,
        "message?": v.ID,
    },
    key_length=2,
    columns={"message": "message_id"},
    added=["message_id"],
)

LOG = Kind(
    "log",
    "reliq_journal",
    {
        "id": v.ID,
        "at": v.TIME,
        "actor": v.TEXT,
        "event": v.NAME,
        "queue?": v.NAME,
        "first_message?": v.ID,
        "last_message?": v.ID,
        "state?": v.NAME,
        "detail?": v.TEXT,
        "tx?": v.ID,
        "task?": v.NAME,
        "from_queue?": v.NAME,
        "note?": v.TEXT,
        "on_behalf_of?": v.TEXT,
    },
    added=["from_queue", "note", "on_behalf_of"],
    columns={"first_message": "first_id", "last_message": "last_id", "tx": "tx_id"},
)

KINDS = (
    QUEUE,
    MESSAGE,
    ATTEMPT,
    kinds_2.OUTPUT,
    kinds_2.OLD_BODY,
    kinds_2.HOLDER,
    kinds_2.CALL,
    kinds_2.MAP,
    kinds_2.SCHEDULE,
    kinds_2.SCHEDULE_BODY,
    kinds_2.SCHEDULE_RUN,
    kinds_2.STEP,
    kinds_2.SCRIPT,
    kinds_2.WAIT,
    kinds_2.CHORE,
    KEY,
    BREAKER,
    TRANSACTION,
    OPERATION,
    SESSION,
    TASK,
    TASK_RUN,
    kinds_2.OUTBOX,
    LOG,
)
