"""The attempts of each message."""

from collections.abc import Sequence

from reliq_store.model import rows as model
from reliq_store.model.rows import Attempt, Outcome, Record, tail
from reliq_store.model.states import IN_PROGRESS, RUNNING, WAITING
from reliq_store.model.text import storable
from reliq_store.storage.unit_of_work import Change, Snapshot

SENT = "sent"  # the handler succeeded, and the message went on to wait for an ack


def write_endings(change: Change, endings: Sequence[tuple[Record, Outcome, str]]) -> None:
    """Records each outcome, given the record as it was and the state that it goes to."""
    plain: dict[tuple[str, str | None, str | None], list[tuple[object, ...]]] = {}
    detailed = []
    for record, outcome, next_state in endings:
        name = SENT if next_state == WAITING else outcome.kind
        if record.state == WAITING:
            fault = outcome.fault or None
            change.sql.run(
                """UPDATE reliq_attempts SET outcome = ?, fault = ?, finished_at = ?
                   WHERE message_id = ? AND attempt = ?""",
                (model.FAILED if fault else name, fault, change.now, record.id, record.attempts),
            )
        elif record.state in IN_PROGRESS and outcome.kind != model.UNSTARTED:
            row = (record.id, record.attempts, record.started_at)
            if outcome.fault or outcome.stdout or outcome.stderr or outcome.reason:
                output = (tail(outcome.stdout), tail(outcome.stderr))
                details = (outcome.fault, outcome.reason, *output)
                detailed.append((*row, record.handler, record.actor, name, *details))
            else:
                plain.setdefault((name, record.handler, record.actor), []).append(row)
    columns = ("message_id", "attempt", "started_at")
    for (name, handler, actor), rows in plain.items():
        shared = {"handler": handler, "actor": actor, "outcome": name, "finished_at": change.now}
        change.sql.insert("reliq_attempts", columns, rows, shared)
    if detailed:
        more = ("handler", "actor", "outcome", "fault", "note", "stdout", "stderr")
        change.sql.insert("reliq_attempts", columns + more, detailed, {"finished_at": change.now})


def add_output(change: Change, message_id: int, attempt: int, outcome: Outcome) -> None:
    """Keeps what a handler printed, although something else settled its attempt first."""
    if outcome.stdout or outcome.stderr:
        change.sql.run(
            "UPDATE reliq_attempts SET stdout = ?, stderr = ? WHERE message_id = ? AND attempt = ?",
            (tail(outcome.stdout), tail(outcome.stderr), message_id, attempt),
        )


def add_note(change: Change, record: Record, note: str) -> None:
    change.sql.run(
        """UPDATE reliq_attempts SET note = coalesce(note || '; ', '') || ?
           WHERE message_id = ? AND attempt = ?""",
        (storable(note), record.id, record.attempts),
    )


def find_attempt(view: Snapshot, message_id: int, attempt: int) -> Attempt | None:
    found = _attempts(view, "message_id = ? AND attempt = ?", (message_id, attempt))
    return found[0] if found else None


def last_stderr(view: Snapshot, record: Record) -> bytes:
    """That of the latest attempt to have ended."""
    attempt = find_attempt(view, record.id, record.attempts - (record.state in IN_PROGRESS))
    return (attempt and attempt.stderr) or b""


def all_attempts(view: Snapshot, record: Record) -> list[Attempt]:
    attempts = _attempts(view, "message_id = ? ORDER BY attempt", (record.id,))
    if record.state in IN_PROGRESS and record.started_at is not None:
        ongoing = (record.attempts, record.started_at, None, record.handler, record.actor, RUNNING)
        attempts.append(Attempt(*ongoing, fault=None, note=None, stdout=None, stderr=None))
    return attempts


def _attempts(view: Snapshot, condition: str, parameters: Sequence[int]) -> list[Attempt]:
    query = f"SELECT {', '.join(Attempt._fields)} FROM reliq_attempts WHERE {condition}"
    return [Attempt(*row) for row in view.sql.rows(query, parameters)]
