"""How schedules are written in an export."""

from typing import get_args

from reliq_store.features.schedules.model import Missed, Overlap
from reliq_store.policy.recurrence import check_when
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

SCHEDULE = Kind(
    "schedule",
    "reliq_schedules",
    {
        "name": v.NAME,
        "when": v.Type(check_when),
        "tz": v.NAME,
        "overlap": v.choice(*get_args(Overlap)),
        "missed": v.choice(*get_args(Missed)),
        "spread": v.SECONDS,
        "late_after": v.SECONDS,
        "alert_to?": v.NAME,
        "ping?": v.TEXT,
        "queue?": v.NAME,
        "command?": v.COMMAND,
        "umask?": v.UMASK,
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
    "schedule-body", "reliq_schedule_bodies", {"schedule": v.NAME, "body": v.BYTES}, page_rows=4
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
)

KINDS = (SCHEDULE, SCHEDULE_BODY, SCHEDULE_RUN)
