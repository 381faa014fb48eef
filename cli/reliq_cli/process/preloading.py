"""Loads the modules that short commands leave until they need them.

A process that runs for long may have another release installed over it, and must not mix the two.
"""

from contextlib import suppress
from functools import cache
from importlib import import_module

_PACKAGES = (
    "features.schedules",
    "features.steps",
    "features.transactions",
    "features.waits",
    "queue",
)
_MODULES = (
    "reliq_cli.process.guardian.server",
    "reliq_store.reports.steps",
    "reliq_store.storage.sqlite.user_sql",
)


@cache
def preload() -> None:
    # On a host that is short of something, a module is loaded only when it is needed.
    with suppress(OSError, MemoryError, ImportError):
        from pkgutil import iter_modules

        for package in (import_module(f"reliq_store.{name}") for name in _PACKAGES):
            for module in iter_modules(package.__path__, f"{package.__name__}."):
                import_module(module.name)
        for name in _MODULES:
            import_module(name)
