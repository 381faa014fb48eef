"""How one-time tasks are written in an export."""

from reliq_store.features.tasks.versions import parse_recorded
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

TASK = Kind(
    "task",
    "reliq_tasks",
    {
        "id": v.NAME,
        "version?": v.Type(parse_recorded),
        "command?": v.ARGV,
        "runs": v.COUNT,
        "holder?": v.TOKEN,
        "message?": v.ID,
    },
)

TASK_RUN = Kind(
    "task-run",
    "reliq_task_runs",
    {
        "task": v.NAME,
        "run": v.ID,
        "version?": v.Type(parse_recorded),
        "command?": v.ARGV,
        "actor": v.TEXT,
        "started_at": v.TIME,
        "finished_at?": v.TIME,
        "outcome": v.NAME,
        "fault?": v.TEXT,
        "message?": v.ID,
    },
    key_length=2,
)

KINDS = (TASK, TASK_RUN)
