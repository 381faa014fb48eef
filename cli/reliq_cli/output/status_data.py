"""The status, for programs: as JSON, and in Prometheus's text format."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from reliq_store.model.states import STATES
from reliq_store.model.times import END_OF_TIME, format_time
from reliq_store.queries.status import QueueStatus, Status

_QUEUE_GAUGES: dict[str, tuple[str, Callable[[QueueStatus], float]]] = {
    "overdue_seconds": ("Age of the oldest overdue work or timer.", lambda q: q.overdue or 0),
    "queue_paused": ("1 while the queue is paused.", lambda q: int(bool(q.paused_until))),
    "queue_in_downtime": ("1 during a downtime window.", lambda q: int(bool(q.down_until))),
    "queue_open_breakers": ("Handlers whose breakers are open.", lambda q: len(q.open_breakers)),
    "queue_workers": ("Live workers that serve the queue.", lambda q: q.workers),
}


def document(status: Status, store: str, exists: bool) -> dict[str, Any]:
    return {
        "store": store,
        "exists": exists,
        "at": format_time(status.now),
        "totals": {state: status.total(state) for state in STATES},
        "queues": [_queue_document(queue) for queue in status.queues],
        "faults": [_with_times(fault._asdict()) for fault in status.faults],
        "running": [_with_times(running._asdict()) for running in status.running],
        "workers": [_with_times(worker._asdict()) for worker in status.workers],
        "transactions": [
            _with_times(
                {"id": tx.name, "state": tx.state, "session": tx.session, "actor": tx.actor}
                | {"created_at": tx.created_at, "expires_at": tx.expires_at}
            )
            for tx in status.transactions
        ],
        "tasks": status.tasks,
    }


def _with_times(fields: dict[str, Any]) -> dict[str, Any]:
    return {k: format_time(v) if k.endswith("_at") else v for k, v in fields.items()}


def _queue_document(queue: QueueStatus) -> dict[str, Any]:
    resumes_at = None if queue.paused_until == END_OF_TIME else queue.paused_until
    return {
        "name": queue.name,
        **{str(state): count for state, count in queue.counts.items()},
        "overdue": queue.overdue,
        "paused": queue.paused_until is not None,
        "paused_until": format_time(resumes_at),
        "downtime_until": format_time(queue.down_until),
        "open_breakers": queue.open_breakers,
        "workers": queue.workers,
    }


def metrics(status: Status, exists: bool) -> Iterator[str]:
    yield from _gauge("store_exists", "0 if there is no store.", [({}, int(exists))])
    counts = [
        ({"queue": queue.name, "state": state}, count)
        for queue in status.queues
        for state, count in queue.counts.items()
    ]
    yield from _gauge("messages", "Messages in the store.", counts)
    for name, (meaning, value) in _QUEUE_GAUGES.items():
        yield from _gauge(name, meaning, [({"queue": q.name}, value(q)) for q in status.queues])
    yield from _gauge("workers", "Live workers.", [({}, len(status.workers))])
    yield from _gauge("open_transactions", "Open transactions.", [({}, len(status.transactions))])
    tasks = [({"state": state}, count) for state, count in sorted(status.tasks.items())]
    yield from _gauge("tasks", "One-time tasks.", tasks)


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
