"""How one-time tasks are written in an export."""

from reliq_store.features.tasks.versions import parse_recorded
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind

TASK = Kind(
    "task",
    "reliq_tasks",
    "id version? command? runs holder? message?",
    {"id": v.NAME, "version": v.Type(parse_recorded), "command": v.ARGV},
)

TASK_RUN = Kind(
    "task-run",
    "reliq_task_runs",
    "task run version? command? actor started_at finished_at? outcome fault? message?",
    {"run": v.ID, "version": v.Type(parse_recorded), "command": v.ARGV},
    key_length=2,
)

KINDS = (TASK, TASK_RUN)
