"""The attempts of each message."""

from collections.abc import Sequence
from typing import NamedTuple

from reliq_store.model import outcomes
from reliq_store.model.outcomes import CUT_MARK, Outcome, tail
from reliq_store.model.rows import AttemptRow, MessageRow
from reliq_store.model.states import IN_PROGRESS, RUNNING, WAITING
from reliq_store.model.text import storable
from reliq_store.policy.effective import Policy
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

SENT = "sent"  # the handler succeeded, and the message went on to wait for an ack


def write_endings(
    change: UnitOfWork, endings: Sequence[tuple[MessageRow, Policy, Outcome, str]]
) -> None:
    """Records each outcome, given the message as it was and the state that it goes to."""
    plain: dict[tuple[str, str | None, str | None], list[tuple[object, ...]]] = {}
    detailed = []
    for message, policy, outcome, next_state in endings:
        name = SENT if next_state == WAITING else outcome.kind
        if message.state == WAITING:
            fault = outcome.fault or None
            change.sql.run(
                """UPDATE reliq_attempts SET outcome = ?, fault = ?, finished_at = ?
                   WHERE message_id = ? AND attempt = ?""",
                (
                    outcomes.FAILED if fault else name,
                    fault,
                    change.now,
                    message.id,
                    message.attempts,
                ),
            )
        elif message.state in IN_PROGRESS and outcome.kind != outcomes.UNSTARTED:
            row = (message.id, message.attempts, message.started_at)
            if outcome.fault or outcome.stdout or outcome.stderr or outcome.reason:
                output = (tail(s, policy.output_limit) for s in (outcome.stdout, outcome.stderr))
                details = (outcome.fault, outcome.reason, *output)
                detailed.append((*row, message.handler, message.actor, name, *details))
            else:
                plain.setdefault((name, message.handler, message.actor), []).append(row)
    columns = ("message_id", "attempt", "started_at")
    for (name, handler, actor), rows in plain.items():
        shared = {"handler": handler, "actor": actor, "outcome": name, "finished_at": change.now}
        change.sql.insert("reliq_attempts", columns, rows, shared)
    if detailed:
        more = ("handler", "actor", "outcome", "fault", "note", "stdout", "stderr")
        change.sql.insert("reliq_attempts", columns + more, detailed, {"finished_at": change.now})


def add_output(change: UnitOfWork, message_id: int, attempt: int, outcome: Outcome) -> None:
    """Keeps what a handler printed, although something else settled its attempt first."""
    if outcome.stdout or outcome.stderr:
        change.sql.run(
            "UPDATE reliq_attempts SET stdout = ?, stderr = ? WHERE message_id = ? AND attempt = ?",
            (tail(outcome.stdout), tail(outcome.stderr), message_id, attempt),
        )


def add_note(change: UnitOfWork, message: MessageRow, note: str) -> None:
    change.sql.run(
        """UPDATE reliq_attempts SET note = coalesce(note || '; ', '') || ?
           WHERE message_id = ? AND attempt = ?""",
        (storable(note), message.id, message.attempts),
    )


def find_attempt(view: Snapshot, message_id: int, attempt: int) -> AttemptRow | None:
    found = _attempts(view, "message_id = ? AND attempt = ?", (message_id, attempt))
    return found[0] if found else None


class KeptOutput(NamedTuple):
    data: bytes
    is_cut: bool


def kept_stdout(view: Snapshot, message_id: int) -> KeptOutput:
    """That of the latest attempt to have ended."""
    query = "SELECT stdout FROM reliq_attempts WHERE message_id = ? ORDER BY attempt DESC LIMIT 1"
    kept: bytes = view.sql.value(query, (message_id,)) or b""
    return KeptOutput(kept.removeprefix(CUT_MARK), kept.startswith(CUT_MARK))


def last_stderr(view: Snapshot, message: MessageRow) -> bytes:
    """That of the latest attempt to have ended."""
    attempt = find_attempt(view, message.id, message.attempts - (message.state in IN_PROGRESS))
    return (attempt and attempt.stderr) or b""


def all_attempts(view: Snapshot, message: MessageRow) -> list[AttemptRow]:
    attempts = _attempts(view, "message_id = ? ORDER BY attempt", (message.id,))
    if message.state in IN_PROGRESS and message.started_at is not None:
        ongoing = (
            message.attempts,
            message.started_at,
            None,
            message.handler,
            message.actor,
            RUNNING,
        )
        attempts.append(AttemptRow(*ongoing, fault=None, note=None, stdout=None, stderr=None))
    return attempts


def _attempts(view: Snapshot, condition: str, parameters: Sequence[int]) -> list[AttemptRow]:
    query = f"SELECT {', '.join(AttemptRow._fields)} FROM reliq_attempts WHERE {condition}"
    return [AttemptRow(*row) for row in view.sql.rows(query, parameters)]
