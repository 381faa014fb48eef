"""Ending attempts, each of which may have a transaction of its own."""

from collections.abc import Sequence

from reliq_store import lazy
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import RUNNING
from reliq_store.queue import lingering
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.features.transactions import rollback


def end_attempts(change: UnitOfWork, endings: Sequence[tuple[MessageRow, Outcome]]) -> None:
    """Settles each message, and rolls back its attempt's transaction unless that succeeded."""
    for message, outcome in endings:
        if message.tx_id and message.state == RUNNING and outcome.kind != outcomes.SUCCEEDED:
            reason = f"its attempt at message {message.id} ended: {outcome.fault or outcome.kind}"
            change.before_commit(rollback.roll_back_if_open, (message.tx_id, reason))
    settle(change, endings)


def interrupt_attempts(change: UnitOfWork, endings: Sequence[tuple[MessageRow, Outcome]]) -> None:
    """As `end_attempts`, by someone other than their worker, whose handlers may run on."""
    lingering.add(change, endings)
    end_attempts(change, endings)
