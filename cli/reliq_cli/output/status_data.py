"""The status, for programs: as JSON, and in Prometheus's text format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from typing import Any

from reliq_cli.output import schedule_status
from reliq_cli.output.documents import record_document
from reliq_store.model.states import STATES
from reliq_store.reports.status_records import QueueStatus, Status

_QUEUE_GAUGES: dict[str, tuple[str, Callable[[QueueStatus], float]]] = {
    "overdue_seconds": ("Age of the oldest overdue work or timer.", lambda q: q.overdue or 0),
    "queue_paused": ("1 while the queue is paused.", lambda q: int(q.paused)),
    "queue_in_downtime": ("1 during a downtime window.", lambda q: int(bool(q.downtime_until))),
    "queue_open_breakers": ("Handlers whose breakers are open.", lambda q: len(q.open_breakers)),
    "queue_workers": ("Live workers that serve the queue.", lambda q: q.workers),
}


def document(status: Status) -> dict[str, Any]:
    def nested(record: object) -> Any:
        if not is_dataclass(record):
            return record
        return {
            key: list(map(nested, value)) if isinstance(value, list) else value
            for key, value in record_document(record).items()
        }

    return dict(nested(status))


def metrics(status: Status) -> Iterator[str]:
    yield from _gauge("store_exists", "0 if there is no store.", [({}, int(status.exists))])
    counts = [
        ({"queue": queue.name, "state": state}, getattr(queue, state))
        for queue in status.queues
        for state in STATES
    ]
    yield from _gauge("messages", "Messages in the store.", counts)
    for name, (meaning, value) in _QUEUE_GAUGES.items():
        yield from _gauge(name, meaning, [({"queue": q.name}, value(q)) for q in status.queues])
    for gauge in schedule_status.gauges(status) if status.schedules else ():
        yield from _gauge(*gauge)
    yield from _gauge("workers", "Live workers.", [({}, len(status.workers))])
    yield from _gauge("open_transactions", "Open transactions.", [({}, len(status.transactions))])
    tasks = [({"state": state}, count) for state, count in sorted(status.tasks.items())]
    yield from _gauge("tasks", "One-time tasks.", tasks)
    yield from _gauge("questions", "Questions that wait.", [({}, len(status.questions))])
    waiters = [({"lock": lock.name}, len(lock.waiters)) for lock in status.locks]
    yield from _gauge("lock_waiters", "Those that wait for a lock.", waiters)
    yield from _gauge("outbox_rows", "Rows that wait in the outbox.", [({}, status.outbox)])


def _gauge(
    name: str, meaning: str, samples: Iterable[tuple[dict[str, str], float]]
) -> Iterator[str]:
    yield f"# HELP reliq_{name} {meaning}"
    yield f"# TYPE reliq_{name} gauge"
    for labels, value in samples:
        pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels.items())
        yield f"reliq_{name}{{{pairs}}} {value}" if pairs else f"reliq_{name} {value}"


def _escaped(label: str) -> str:
    return label.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
