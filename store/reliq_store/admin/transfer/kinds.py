"""The export format: each kind of record, and the columns that it stands for.

The names on the left are a promise to files that users keep. When a column changes, map it here.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from reliq_store.admin.transfer import values as v
from reliq_store.model.errors import InvalidInput
from reliq_store.model.states import STATES
from reliq_store.model.steps import StepKind, StepState
from reliq_store.model.text import quoted
from reliq_store.policy.recurrence import check_when
from reliq_store.policy.settings import DELIVERIES
from reliq_store.transactions.tx_rows import ACTIVE, COMMITTED, MARKED_ROLLBACK, ROLLED_BACK

VERSION = 2
HEADER = "reliq-export"
END = "end"

# The header gives the last id of each, which may be that of a row long deleted.
NUMBERED = {
    "message": "reliq_messages",
    "transaction": "reliq_transactions",
    "log": "reliq_journal",
}


class Field(NamedTuple):
    name: str
    type: v.Type
    required: bool


class Kind:
    """Fields are named as their columns are, but for `columns`. One ending in ? may be absent."""

    def __init__(
        self,
        name: str,
        table: str,
        fields: dict[str, v.Type],
        *,
        key_length: int = 1,
        columns: dict[str, str] | None = None,
        added: Sequence[str] = (),  # the columns that version 1 lacks
    ) -> None:
        self.added = added
        self.name = name
        self.table = table
        self.fields = [Field(n.removesuffix("?"), t, n[-1] != "?") for n, t in fields.items()]
        self.columns = [(columns or {}).get(field.name, field.name) for field in self.fields]
        self.key = self.columns[:key_length]
        self._known = {"type", *(field.name for field in self.fields)}

    def dump(self, row: Sequence[Any]) -> dict[str, Any]:
        record = {"type": self.name}
        for (name, (_, dump), _), value in zip(self.fields, row, strict=True):
            if value is not None and (written := dump(value) if dump else value) is not None:
                record[name] = written
        return record

    def load(self, record: dict[str, Any]) -> list[Any]:
        if not self._known.issuperset(record):
            unknown = min(record.keys() - self._known)
            raise InvalidInput(f"the {self.name} has an unknown field, {quoted(unknown)}")
        row = []
        try:
            for name, (load, _), required in self.fields:
                value = record.get(name)
                if value is None and required:
                    raise InvalidInput("it is missing")
                row.append(None if value is None else load(value))
        except InvalidInput as error:
            raise error.within(f"the {self.name}'s {name}") from None
        return row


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
        "owned_settings?": v.OPTIONS,
    },
    added=["owner"],
)

# Its `size` and most routes are derived. Its body has a table of its own, and must come last.
MESSAGE = Kind(
    "message",
    "reliq_messages",
    {
        "id": v.ID,
        "nonce": v.TOKEN,
        "queue": v.NAME,
        "state": v.choice(*STATES),
        "priority": v.whole(-(2**31), 2**31 - 1),
        "notice": v.FLAG,
        "key?": v.LABEL,
        "ack_id?": v.LABEL,
        "group?": v.LABEL,
        "line?": v.TEXT,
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
        "question?": v.choice("open", "taken"),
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
        "foreground?": v.FOREGROUND,
        "body": v.BYTES,
    },
    columns={"group": "group_name", "tx": "tx_id", "foreground": "lane"},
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

OUTPUT = Kind(
    "output",
    "reliq_output",
    {
        "message": v.ID,
        "attempt": v.ID,
        "stream": v.choice("stdout", "stderr"),
        "start": v.COUNT,
        "data": v.BYTES,
    },
    key_length=4,
    columns={"message": "message_id"},
    added=["message_id"],
)

OLD_BODY = Kind(
    "old-body",
    "reliq_old_bodies",
    {
        "message": v.ID,
        "position": v.ID,
        "attempts": v.COUNT,
        "replaced_at": v.TIME,
        "actor": v.TEXT,
        "body": v.BYTES,
    },
    key_length=2,
    columns={"message": "message_id"},
    added=["message_id"],
)

CALLER = Kind(
    "caller",
    "reliq_callers",
    {
        "token": v.TOKEN,
        "queue": v.NAME,
        "message?": v.ID,
        "temporary": v.FLAG,
        "actor": v.TEXT,
        "pid": v.ID,
        "pid_space": v.TEXT,
        "expires_at": v.TIME,
    },
    columns={"message": "message_id", "temporary": "is_temporary"},
    added=["token"],
)

MAP = Kind("map", "reliq_maps", {"queue": v.NAME, "command": v.ARGV, "succeeded_at?": v.TIME})

SCHEDULE = Kind(
    "schedule",
    "reliq_schedules",
    {
        "name": v.NAME,
        "when": v.Type(check_when),
        "tz": v.NAME,
        "overlap": v.choice("skip", "queue", "replace", "allow"),
        "missed": v.choice("latest", "skip", "all"),
        "spread": v.SECONDS,
        "late_after": v.SECONDS,
        "alert_to?": v.NAME,
        "ping?": v.TEXT,
        "queue?": v.NAME,
        "command?": v.COMMAND,
        "umask?": v.whole(0, 0o777),
        "options": v.OPTIONS,
        "next_tick_at?": v.TIME,
        "last_tick_at?": v.TIME,
        "due_at?": v.TIME,
        "paused_until?": v.TIME,
        "runs": v.COUNT,
        "failing": v.FLAG,
        "last_success_at?": v.TIME,
        "last_skip_at?": v.TIME,
        "last_missed?": v.ID,
        "alerted?": v.TEXT,
        "ping_for?": v.ID,
    },
    columns={"when": "recurrence", "failing": "is_failing", "last_missed": "last_missed_id"},
)

SCHEDULE_BODY = Kind(
    "schedule-body", "reliq_schedule_bodies", {"schedule": v.NAME, "body": v.BYTES}
)

SCHEDULE_RUN = Kind(
    "schedule-run",
    "reliq_schedule_runs",
    {
        "schedule": v.NAME,
        "number": v.ID,
        "scheduled_at": v.TIME,
        "outcome": v.choice("succeeded", "failed", "cancelled", "skipped", "missed"),
        "message?": v.ID,
        "duration?": v.SECONDS,
        "detail?": v.TEXT,
    },
    key_length=2,
    columns={"message": "message_id"},
)

STEP = Kind(
    "step",
    "reliq_steps",
    {
        "message": v.ID,
        "position": v.ID,
        "parent": v.COUNT,
        "label": v.TEXT,
        "occurrence": v.ID,
        "name": v.TEXT,
        "kind": v.choice(*get_args(StepKind)),
        "state": v.choice(*get_args(StepState)),
        "nonce": v.TOKEN,
        "arguments": v.TEXT,
        "runs": v.COUNT,
        "attempt": v.ID,
        "token": v.TOKEN,
        "passed_in": v.TOKEN,
        "process": v.TEXT,
        "at_most_once": v.FLAG,
        "started_at": v.TIME,
        "finished_at?": v.TIME,
        "wake_at?": v.TIME,
        "fault?": v.TEXT,
        "undo?": v.COMMAND,
        "undo_message?": v.ID,
        "cut": v.FLAG,
        "stderr?": v.BYTES,
        "stdout?": v.BYTES,
    },
    key_length=2,
    columns={"message": "message_id", "undo_message": "undo_id", "cut": "is_cut"},
)

WAIT = Kind(
    "wait",
    "reliq_waits",
    {
        "message": v.ID,
        "step": v.COUNT,
        "parent": v.COUNT,
        "must_succeed": v.FLAG,
        "state": v.choice("open", "met", "broken"),
        "queue?": v.NAME,
        "key?": v.TEXT,
    },
    key_length=3,
    columns={"message": "message_id", "parent": "parent_id"},
)

WAKEUP = Kind("wakeup", "reliq_wakeups", {"parent": v.ID}, columns={"parent": "parent_id"})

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
        "owner?": v.TOKEN,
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
        "token?": v.TOKEN,
        "lease_until?": v.TIME,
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

# Its rows are checked only when they become messages.
OUTBOX = Kind(
    "outbox",
    "reliq_outbox",
    {
        "id": v.whole(-(2**63), 2**63 - 1),
        "queue?": v.TEXT,
        "body?": v.TEXT,
        "body_bytes?": v.BYTES,
        "key?": v.TEXT,
        "group?": v.TEXT,
        "headers?": v.TEXT,
        "priority?": v.whole(-(2**31), 2**31 - 1),
        "delay?": v.NUMBER,
        "created_at?": v.TIME,
    },
    columns={"group": "group_name"},
    added=["id"],
)

KINDS = (
    QUEUE,
    MESSAGE,
    ATTEMPT,
    OUTPUT,
    OLD_BODY,
    CALLER,
    MAP,
    SCHEDULE,
    SCHEDULE_BODY,
    SCHEDULE_RUN,
    STEP,
    WAIT,
    WAKEUP,
    KEY,
    BREAKER,
    TRANSACTION,
    OPERATION,
    SESSION,
    TASK,
    TASK_RUN,
    OUTBOX,
    LOG,
)
