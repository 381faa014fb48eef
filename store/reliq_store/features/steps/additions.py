"""What a step, or a named `retry`, added to the files of a CI job, such as GITHUB_OUTPUT."""

import json
from collections.abc import Mapping

from reliq_store.features.steps.model import StepRow
from reliq_store.model.rows import MessageRow
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple


class Additions(NamedTuple):
    texts: Mapping[str, str] = {}  # by the variable that names the file
    flaw: str | None = None  # why they were not kept

    def to_json(self) -> str:
        """In ASCII, as a text may stand for bytes that aren't UTF-8."""
        return json.dumps({name: value for name, value in self._asdict().items() if value})


def _from_json(text: str | None) -> Additions | None:
    return Additions(**json.loads(text)) if text else None


def of_step(view: Snapshot, step: StepRow) -> Additions | None:
    query = "SELECT additions FROM reliq_steps WHERE message_id = ? AND position = ?"
    return _from_json(view.sql.value(query, step[:2]))


def of_last_attempt(view: Snapshot, message_id: int) -> Additions | None:
    query = """SELECT additions FROM reliq_attempts WHERE message_id = ?
               ORDER BY attempt DESC LIMIT 1"""
    return _from_json(view.sql.value(query, (message_id,)))


def save_with_attempt(change: UnitOfWork, message: MessageRow, added: Additions) -> None:
    query = "UPDATE reliq_attempts SET additions = ? WHERE message_id = ? AND attempt = ?"
    change.sql.run(query, (added.to_json(), message.id, message.attempts))
