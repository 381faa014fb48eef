"""Imports that wait until they are used, as importing is most of a short command's work.

    with lazy.imports():
        import tempfile
        from reliq_store.features.steps import undos

Each name must be a module, which is loaded when one of its attributes is first read. These are
ordinary import statements, so mypy and the import rules see them like any others.

`importlib.util.LazyLoader` would not do: before Python 3.12.3 two threads can race through it, and
a module that it fails to load, as for want of a descriptor, stays broken.
"""

import builtins
import sys
from _thread import allocate_lock, get_ident
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

declared: list[str] = []  # the names of the modules, loaded or not
_ONE_BLOCK = allocate_lock()
# The rest is needed only at a command's start, or is slow to load and seldom used.
_NEEDED_LATER = (
    *(f"reliq_store.{part}." for part in ("features", "model", "policy", "queue", "reports")),
    "reliq_store.storage.sqlite.user_sql",
    "reliq_cli.process.",
)


class _Module:
    def __init__(self, name: str) -> None:
        declared.append(name)
        self.__name = name
        self.__loaded: ModuleType | None = None

    def __getattr__(self, attribute: str) -> Any:
        self.__loaded = self.__loaded or import_module(self.__name)
        return getattr(self.__loaded, attribute)


@contextmanager
def imports() -> Iterator[None]:
    def declare(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if get_ident() != thread:
            return eager(name, globals, locals, fromlist, level)
        if not fromlist:
            return _Module(name)
        return SimpleNamespace(**{each: _Module(f"{name}.{each}") for each in fromlist})

    with _ONE_BLOCK:
        thread, eager = get_ident(), builtins.__import__
        builtins.__import__ = declare
        try:
            yield
        finally:
            builtins.__import__ = eager


def load_ahead() -> None:
    """For a process that runs for long, and so may have another release installed over it."""
    with suppress(OSError, MemoryError, ImportError):  # Each is tried again when it is needed.
        while declared:
            if (name := declared.pop()).startswith(_NEEDED_LATER) and name not in sys.modules:
                import_module(name)
