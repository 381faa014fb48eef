"""Durable messages, transactions and one-time tasks. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING

from reliq_store import lazy
from reliq_store.model.errors import (
    Conflict,
    InvalidInput,
    NotFound,
    OutcomeUnknown,
    ReliqError,
    RolledBack,
    StoreFailure,
    TaskFailed,
    Unavailable,
)

with lazy.imports():
    from reliq_store.api import results, schedules, status, store

if TYPE_CHECKING:
    from reliq_store.api.messaging import Transaction
    from reliq_store.api.results import Attempt, LogEntry, Message, PruneResult, WaitResult
    from reliq_store.api.schedules import Schedule
    from reliq_store.api.status import (
        ErrorStatus,
        FaultStatus,
        QueueStatus,
        RunningStatus,
        ScriptStatus,
        Status,
        TransactionStatus,
        WorkerStatus,
    )
    from reliq_store.api.store import Store

__all__ = [
    "Attempt",
    "Conflict",
    "ErrorStatus",
    "FaultStatus",
    "InvalidInput",
    "LogEntry",
    "Message",
    "NotFound",
    "OutcomeUnknown",
    "PruneResult",
    "QueueStatus",
    "ReliqError",
    "RolledBack",
    "RunningStatus",
    "Schedule",
    "ScriptStatus",
    "Status",
    "Store",
    "StoreFailure",
    "TaskFailed",
    "Transaction",
    "TransactionStatus",
    "Unavailable",
    "WaitResult",
    "WorkerStatus",
]


def __getattr__(name: str) -> object:
    # The interface brings in every operation; a command in a shell script needs only its own.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return next(getattr(m, name) for m in (store, results, schedules, status) if hasattr(m, name))
