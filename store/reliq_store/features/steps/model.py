"""The steps of a message's script, as the store keeps them."""

import json
from typing import Final, Literal

from reliq_store import lazy
from reliq_store.model.rows import MessageRow, has_exited
from reliq_store.model.text import to_json
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.model import fingerprints

StepKind = Literal["step", "sleep", "await", "ask", "map"]
# Superseded: it ran on input that has changed since, or other work has taken its name.
StepState = Literal[
    "running", "waiting", "done", "failed", "interrupted", "superseded", "undone", "undo-failed"
]

# As it is shown: the store calls a step undone while its undo is queued, too.
ShownState = StepState | Literal["undoing"]

WAITS: tuple[StepKind, ...] = ("sleep", "await", "ask")

Verdict = Literal["approved", "rejected"]
APPROVED: Final = "approved"
REJECTED: Final = "rejected"  # also the fault of that step


class Question(NamedTuple):
    """What an `ask` asks, and its answer."""

    text: str
    run: str  # which run of the step asked it, and with what arguments
    starter: str | None = None  # who may not approve it
    verdict: Verdict | None = None
    by: str | None = None
    note: str | None = None

    def to_json(self) -> str:
        return to_json({name: value for name, value in self._asdict().items() if value})


class StepRow(NamedTuple):
    """One row of `reliq_steps`, less its output."""

    message_id: int
    position: int  # in order of first start
    parent: int  # the position of the step that it is inside, or 0
    label: str  # as the script gave it
    occurrence: int  # 0 for an earlier run of its `parent`, which is kept for its own undo
    name: str  # PARENT/LABEL#OCCURRENCE
    kind: StepKind
    state: ShownState
    nonce: int  # it makes the uid
    fingerprint: str
    runs: int
    attempt: int  # in which it last started
    token: int  # of that run
    passed_in: int  # the token of the attempt, or parent's run, that last got past it
    process: str  # that runs it: a pid, and where that has its meaning
    at_most_once: int
    started_at: int
    finished_at: int | None = None
    wake_at: int | None = None  # a sleep's deadline, or an await's timeout
    fault: str | None = None
    undo: str | None = None  # a StoredCommand
    undo_id: int | None = None  # the message that runs it
    is_cut: int = 0  # 1 if its stdout was not kept whole
    is_masked: int = 0  # 1 if a secret was taken out of that
    question: str | None = None  # of an ask
    first_done_at: int | None = None  # once it has started again after a success
    passed_under: str | None = None  # the attempts of unnamed `retry` calls that it started in

    @property
    def work(self) -> "fingerprints.Fingerprint":
        return fingerprints.Fingerprint.from_json(self.fingerprint)

    @property
    def done_at(self) -> int | None:
        """When it first succeeded. A step that started later may have used its result."""
        return self.first_done_at or (None if self.fault else self.finished_at)

    def is_live(self, message: MessageRow) -> bool:
        """Whether some process may still be running it, or waiting in it."""
        if self.state not in ("running", "waiting") or self.attempt != message.attempts:
            return False
        pid, _, space = self.process.partition(" ")
        return not has_exited(int(pid), space)

    def asked(self) -> Question | None:
        return Question(**json.loads(self.question)) if self.question else None

    @property
    def uid(self) -> str:
        """Without the position, which steps in parallel may swap if their starts are lost."""
        return f"{self.nonce:016x}-{self.message_id}-{self.occurrence}"


class Hold(NamedTuple):
    """When a script last had a step inside a `lock`."""

    attempt: int
    owner: str  # of that call's ticket


class ScriptRow(NamedTuple):
    """One row of `reliq_scripts`. A message gets one when steps are forgotten, undone or locked."""

    message_id: int
    seed: int  # of its new steps' nonces; until there is a row, the message's own nonce
    forgotten_from: int | None = None  # the steps from this position on are yet to be deleted
    undo_from: int | None = None  # those from this position back are yet to have their undos queued
    undo_queue: str | None = None
    umask: int | None = None  # for the undos, which may outlast the message
    undo_lock: str | None = None  # likewise: the options that give them its lock, as JSON
    lock_holds: str | None = None  # `holds`, as JSON

    @property
    def holds(self) -> dict[str, Hold]:
        """By the name of the lock, in the order in which it first took them."""
        return {name: Hold(*hold) for name, *hold in json.loads(self.lock_holds or "[]")}

    def with_holds(self, holds: dict[str, Hold]) -> "ScriptRow":
        listed = [[name, *hold] for name, hold in holds.items()]
        return self._replace(lock_holds=to_json(listed) if listed else None)


STEP_COLUMNS = ", ".join(StepRow._fields)
