"""What a step, an item or a named `retry` gave the job around it, which a skip must give again.

That is what it added to files such as GITHUB_OUTPUT, and the secrets that it announced.
"""

import json
from collections.abc import Mapping

from reliq_store import lazy
from reliq_store.features.steps.model import StepRow
from reliq_store.model.rows import MessageRow
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.variables import needs


class Additions(NamedTuple):
    texts: Mapping[str, str] = {}  # by the variable that names the file
    flaw: str | None = None  # why the store may not have those
    announces: bool = False
    saved: str | None = None  # the path of a private file, with all that the store may not have

    def to_json(self) -> str:
        """In ASCII, as a text may stand for bytes that aren't UTF-8."""
        kept = self._replace(texts={}) if self.flaw else self
        return json.dumps({name: value for name, value in kept._asdict().items() if value})


def from_json(text: str | None) -> Additions | None:
    return Additions(**json.loads(text)) if text else None


def of_last_attempt(view: Snapshot, message_id: int) -> Additions | None:
    query = """SELECT additions FROM reliq_attempts WHERE message_id = ?
               ORDER BY attempt DESC LIMIT 1"""
    return from_json(view.sql.value(query, (message_id,)))


def save_with_attempt(change: UnitOfWork, message: MessageRow, added: Additions) -> None:
    query = "UPDATE reliq_attempts SET additions = ? WHERE message_id = ? AND attempt = ?"
    change.sql.run(query, (added.to_json(), message.id, message.attempts))
    if added.saved:
        needs.replace_secrets(change, message.id, added.saved)


def save_with_step(change: UnitOfWork, step: StepRow, added: Additions) -> None:
    query = "UPDATE reliq_steps SET additions = ? WHERE message_id = ? AND position = ?"
    change.sql.run(query, (added.to_json(), *step[:2]))
    if added.saved:
        needs.replace_secrets(change, step.message_id, added.saved, step.position)
