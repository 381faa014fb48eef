"""Durable messages, transactions and one-time tasks. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from reliq_store.api.results import Message
    from reliq_store.api.store import Store, Transaction

__all__ = [
    "Conflict",
    "InvalidInput",
    "Message",
    "NotFound",
    "OutcomeUnknown",
    "ReliqError",
    "RolledBack",
    "Store",
    "StoreFailure",
    "TaskFailed",
    "Transaction",
    "Unavailable",
]


def __getattr__(name: str) -> object:
    # The interface brings in every operation; a command in a shell script needs only its own.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from reliq_store.api import store as api

    return getattr(api, name)
