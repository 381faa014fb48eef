"""The kinds of record that version 2 of the export format added."""

from typing import get_args

from reliq_store.admin.transfer import values as v
from reliq_store.admin.transfer.records import Kind
from reliq_store.features.steps.model import StepKind, StepState
from reliq_store.model.states import Chore
from reliq_store.policy.recurrence import check_when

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

HOLDER = Kind(
    "holder",
    "reliq_holders",
    {
        "token": v.TOKEN,
        "actor": v.TEXT,
        "host": v.TEXT,
        "pid": v.COUNT,
        "pid_space": v.TEXT,
        "expires_at": v.TIME,
    },
)
CALL = Kind(
    "call",
    "reliq_calls",
    {"holder": v.TOKEN, "queue": v.NAME, "message?": v.ID, "temporary": v.FLAG, "ending": v.FLAG},
    columns={"message": "message_id", "temporary": "is_temporary", "ending": "is_ending"},
)

MAP = Kind(
    "map",
    "reliq_maps",
    {"queue": v.NAME, "command": v.ARGV, "succeeded_at?": v.TIME, "released": v.FLAG},
    columns={"released": "is_released"},
)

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

SCRIPT = Kind(
    "script",
    "reliq_scripts",
    {
        "message": v.ID,
        "seed": v.TOKEN,
        "forgotten_from?": v.ID,
        "undo_from?": v.ID,
        "undo_queue?": v.NAME,
        "umask?": v.whole(0, 0o777),
    },
    columns={"message": "message_id"},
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

CHORE = Kind(
    "chore",
    "reliq_chores",
    {"kind": v.choice(*get_args(Chore)), "message": v.ID},
    key_length=2,
    columns={"message": "message_id"},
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
