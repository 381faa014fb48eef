"""Health checks on the outbox."""

from collections.abc import Iterator

from reliq_store.features.outbox import outbox
from reliq_store.model.findings import OK, WARNING, Finding
from reliq_store.model.text import plural
from reliq_store.model.times import SECOND, roughly
from reliq_store.storage.sqlite import checkpoints
from reliq_store.storage.unit_of_work import Snapshot

_LATE_SECONDS = 10


def check(view: Snapshot, reliq: str) -> Iterator[Finding]:
    if queues := outbox.waiting(view).values():
        seconds = (view.now - min(queue.since for queue in queues)) / SECOND
        rows = plural(sum(queue.rows for queue in queues), "row")
        summary = f"{rows} waiting, the oldest for {roughly(seconds)}"
        if seconds < _LATE_SECONDS:
            yield Finding(OK, "outbox", summary)
        else:
            remedy = f"{reliq} worker --drain takes them, as does any claim or wait"
            yield Finding(WARNING, "outbox", summary, remedy)
    if view.sql.kind == "sqlite" and view.sql.last_id("reliq_outbox"):
        summary = "other programs write to this file, and doctor can't see their SQLite's version"
        yield Finding(OK, "outbox", f"{summary}; {checkpoints.REMEDY}")
