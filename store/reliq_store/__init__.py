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
    from reliq_store.api import store
    from reliq_store.reports import status_records

if TYPE_CHECKING:
    from reliq_store.api.messaging import Transaction
    from reliq_store.api.results import Attempt, Message, PruneResult, WaitResult
    from reliq_store.api.store import Store
    from reliq_store.reports.log import LogEntry
    from reliq_store.reports.schedules import Schedule
    from reliq_store.reports.status_records import (
        ErrorStatus,
        FaultStatus,
        LabelStatus,
        LockStatus,
        LockUser,
        QuestionStatus,
        QueueStatus,
        RunningStatus,
        ScriptStatus,
        Status,
        TransactionStatus,
        WorkerStatus,
    )

__all__ = [
    "Attempt",
    "Conflict",
    "ErrorStatus",
    "FaultStatus",
    "InvalidInput",
    "LabelStatus",
    "LockStatus",
    "LockUser",
    "LogEntry",
    "Message",
    "NotFound",
    "OutcomeUnknown",
    "PruneResult",
    "QuestionStatus",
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
    return getattr(store if hasattr(store, name) else status_records, name)
