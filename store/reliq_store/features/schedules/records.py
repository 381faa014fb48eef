"""How schedules are written in an export."""

from typing import get_args

from reliq_store.features.schedules.model import Missed, Overlap
from reliq_store.policy.recurrence import check_when
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

SCHEDULE = Kind(
    "schedule",
    "reliq_schedules",
    """name when tz overlap missed spread late_after alert_to? ping? ping_start? ping_fail?
       queue? command? umask? options next_tick_at? last_tick_at? due_at? paused_until?
       failing last_success_at? last_skip_at? last_missed? alerted? alerted_at?
       replaced_queued_at? ping_for? ping_start_for? ping_fail_for? first_name?
       imported_variables? forgotten_tick_at?""",
    {
        "when": v.Type(check_when),
        "tz alert_to first_name": v.NAME,
        "overlap": v.choice(*get_args(Overlap)),
        "missed": v.choice(*get_args(Missed)),
        "spread late_after": v.SECONDS,
        "ping ping_start ping_fail alerted": v.TEXT,
        "failing": v.FLAG,
        "last_missed ping_for ping_start_for ping_fail_for": v.ID,
        "imported_variables": v.ARGV,
    },
    columns={"when": "recurrence", "failing": "is_failing", "last_missed": "last_missed_id"},
)

SCHEDULE_BODY = Kind("schedule-body", "reliq_schedule_bodies", "schedule body", page_rows=4)

KINDS = (SCHEDULE, SCHEDULE_BODY)
