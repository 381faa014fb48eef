"""The attempts of each message."""

from collections.abc import Sequence

from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import IN_PROGRESS, RUNNING, WAITING
from reliq_store.model.text import storable
from reliq_store.policy.effective import Policy
from reliq_store.queue import output
from reliq_store.queue.output import Excerpt
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

SENT = "sent"  # the handler succeeded, and the message went on to wait for an ack
_OUTPUT_COLUMNS = ("stdout", "stdout_size", "stderr", "stderr_size", "is_masked")


class AttemptRow(NamedTuple):
    """One row of `reliq_attempts`, less its message's id."""

    attempt: int
    started_at: int
    finished_at: int | None
    handler: str | None
    actor: str | None
    outcome: str
    fault: str | None
    note: str | None
    stdout: bytes | None
    stderr: bytes | None
    cpu: int | None = None  # microseconds
    peak_memory: int | None = None


def write_endings(
    change: UnitOfWork, endings: Sequence[tuple[MessageRow, Policy, Outcome, str]]
) -> None:
    """Records each outcome, given the message as it was and the state that it goes to."""
    plain: dict[tuple[str, str | None, str | None], list[tuple[object, ...]]] = {}
    detailed = []
    saved = output.take_pieces(change, (m for m, _, _, _ in endings if m.state == RUNNING))
    for message, _, outcome, next_state in endings:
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
            pieces = saved.get(message.id)
            said = outcome.fault or outcome.stdout or outcome.stderr or outcome.reason
            used = outcome.usage or (None, None)
            if said or pieces or outcome.surroundings:
                details = (
                    outcome.fault,
                    outcome.reason,
                    *_to_store(change, message, outcome, pieces),
                )
                who = (message.handler, message.actor)
                detailed.append((*row, *used, *who, name, outcome.surroundings, *details))
            else:
                plain.setdefault((name, message.handler, message.actor), []).append(row + used)
    columns = ("message_id", "attempt", "started_at", "cpu", "peak_memory")
    for (name, handler, actor), rows in plain.items():
        shared = {"handler": handler, "actor": actor, "outcome": name, "finished_at": change.now}
        change.sql.insert("reliq_attempts", columns, rows, shared)
    if detailed:
        more = ("handler", "actor", "outcome", "surroundings", "fault", "note", *_OUTPUT_COLUMNS)
        change.sql.insert("reliq_attempts", columns + more, detailed, {"finished_at": change.now})


def write_silent_successes(change: UnitOfWork, running: str, parameters: Sequence[object]) -> None:
    """For the messages that meet a condition, whose handlers have succeeded with no output."""
    change.sql.run(
        f"""INSERT INTO reliq_attempts
                (message_id, attempt, started_at, finished_at, handler, actor, outcome)
            SELECT id, attempts, started_at, ?, handler, actor, '{outcomes.SUCCEEDED}'
            FROM reliq_messages WHERE {running}""",
        (change.now, *parameters),
        is_plain=True,
    )


def _to_store(
    view: Snapshot, message: MessageRow, outcome: Outcome, pieces: Sequence[Excerpt] | None = None
) -> list[object]:
    """The `_OUTPUT_COLUMNS`. The pieces stand in where the handler's worker could not report."""
    sizes = [view.policy(message).output_limit] * 2
    may_be_whole = outcome.kind == outcomes.SUCCEEDED and outcome.offsets[0] <= 0
    is_long = may_be_whole and len(outcome.stdout) > sizes[0]
    if is_long and (message.name or view.features.is_needed(view, message.id)):
        sizes[0] = limits.BODY_BYTES  # It will be read again.
    columns: list[object] = []
    for number, own in enumerate(output.excerpts_of(outcome)):
        excerpt = pieces[number] if pieces and not own.data else own
        columns += excerpt.last(sizes[number]).stored()
    return [*columns, int(outcome.is_masked)]


def add_output(change: UnitOfWork, message_id: int, attempt: int, outcome: Outcome) -> None:
    """Keeps what a handler printed and used, although something else settled its attempt first."""
    if outcome.usage:
        change.sql.run(
            """UPDATE reliq_attempts SET cpu = ?, peak_memory = ?, surroundings = ?
               WHERE message_id = ? AND attempt = ?""",
            (*outcome.usage, outcome.surroundings, message_id, attempt),
        )
    if outcome.stdout or outcome.stderr:
        assignments = ", ".join(f"{column} = ?" for column in _OUTPUT_COLUMNS)
        change.sql.run(
            f"UPDATE reliq_attempts SET {assignments} WHERE message_id = ? AND attempt = ?",
            (*_to_store(change, change.message(message_id), outcome), message_id, attempt),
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
    is_masked: bool = False


def kept_stdout(view: Snapshot, message_id: int) -> KeptOutput:
    """That of the latest attempt to have ended."""
    query = """SELECT stdout, stdout_size, is_masked FROM reliq_attempts
               WHERE message_id = ? ORDER BY attempt DESC LIMIT 1"""
    [(data, size, is_masked)] = view.sql.rows(query, (message_id,)) or [(None, None, 0)]
    kept = Excerpt.from_stored(data or b"", size)
    return KeptOutput(kept.data, kept.is_cut, bool(is_masked))


def has_exact_stdout(view: Snapshot, message_id: int, attempt: int) -> bool:
    """Whether the attempt has succeeded, and its stdout was kept with no masking."""
    query = """SELECT outcome FROM reliq_attempts
               WHERE message_id = ? AND attempt = ? AND is_masked = 0"""
    outcome = view.sql.value(query, (message_id, attempt))
    return outcome in (outcomes.SUCCEEDED, SENT, outcomes.ACKNOWLEDGED)


def with_cut_stdout(view: Snapshot, ids: list[int]) -> set[int]:
    """Those whose latest attempt printed more than was kept."""
    query = """SELECT id FROM reliq_messages JOIN reliq_attempts ON message_id = id
               WHERE id = ANY(?) AND attempt = attempts AND stdout_size > 0"""
    sized = view.sql.rows(query, (ids,))
    return {message_id for (message_id,) in sized if kept_stdout(view, message_id).is_cut}


def ongoing_attempt(view: Snapshot, message: MessageRow) -> AttemptRow:
    """Of a message in progress, with its output so far. An attempt gets its row when it ends."""
    assert message.started_at is not None
    stdout, stderr = (
        output.read(view, message, message.attempts, stream).stored()[0] or None
        for stream in output.STREAMS
    )
    return AttemptRow(
        attempt=message.attempts,
        started_at=message.started_at,
        finished_at=None,
        handler=message.handler,
        actor=message.actor,
        outcome=RUNNING,
        fault=None,
        note=None,
        stdout=stdout,
        stderr=stderr,
    )


def last_stderr(view: Snapshot, message: MessageRow) -> bytes:
    """That of the latest attempt to have ended."""
    attempt = find_attempt(view, message.id, message.attempts - (message.state in IN_PROGRESS))
    return (attempt and attempt.stderr) or b""


def _attempts(view: Snapshot, condition: str, parameters: Sequence[int]) -> list[AttemptRow]:
    query = f"SELECT {', '.join(AttemptRow._fields)} FROM reliq_attempts WHERE {condition}"
    return [AttemptRow(*row) for row in view.sql.rows(query, parameters)]
