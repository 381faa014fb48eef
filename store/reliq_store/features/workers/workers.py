"""The register of running workers."""

import json
import os
from collections.abc import Sequence

from reliq_store.model.rows import has_exited, this_host
from reliq_store.model.text import to_json
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple


class WorkerRow(NamedTuple):
    actor: str
    host: str
    pid: int
    queues: list[str]  # empty: all that it can
    slots: int
    started_at: int

    def serves(self, queue: str) -> bool:
        return not self.queues or queue in self.queues


def alive(view: Snapshot, condition: str = "TRUE") -> list[WorkerRow]:
    query = f"""SELECT pid_space, {", ".join(WorkerRow._fields)}
                FROM reliq_holders JOIN reliq_workers ON holder = token
                WHERE expires_at > ? AND {condition} ORDER BY started_at"""
    workers = [(space, WorkerRow(*row)) for space, *row in view.sql.rows(query, (view.now,))]
    return [
        w._replace(queues=json.loads(str(w.queues)))
        for space, w in workers
        if not has_exited(w.pid, space)
    ]


def find_rival(change: UnitOfWork, queues: Sequence[str]) -> WorkerRow | None:
    """A worker that leaves nothing for one with these queues to do."""
    change.sql.lock(["workers"])
    # One with this very pid was an earlier run, as in a container that has restarted.
    others = [
        w
        for w in alive(change, "stopped_firing IS NULL")
        if (w.host, w.pid) != (this_host(), os.getpid())
    ]

    def covers(worker: WorkerRow, queue: str) -> bool:
        if change.sql.spans_hosts and change.queue(queue).has_commands:
            return worker.host == this_host() and worker.serves(queue)
        is_workable = change.queue(queue).has_commands or change.queue_policy(queue).handler
        return queue in worker.queues or bool(is_workable and not worker.queues)

    if not queues:
        return next((w for w in others if not w.queues and w.host == this_host()), None)
    rivals = [next((w for w in others if covers(w, queue)), None) for queue in queues]
    return rivals[0] if all(rivals) else None


def check_in(change: UnitOfWork, token: int, queues: Sequence[str], slots: int) -> None:
    change.sql.run(
        """INSERT INTO reliq_workers (holder, queues, slots, started_at) VALUES (?, ?, ?, ?)
           ON CONFLICT DO NOTHING""",
        (token, to_json(list(queues)), slots, change.now),
    )


def note_stopped_firing(change: UnitOfWork, token: int) -> None:
    """From then on it is nobody's rival, as only another worker will fire the schedules."""
    query = (
        "UPDATE reliq_workers SET stopped_firing = 1 WHERE holder = ? AND stopped_firing IS NULL"
    )
    change.sql.run(query, (token,))


def check_out(change: UnitOfWork, token: int) -> None:
    change.sql.run("DELETE FROM reliq_workers WHERE holder = ?", (token,))
